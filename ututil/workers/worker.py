"""The spawner's main loop, and the workers that it forks. Run by `ututil.workers.spawner`."""

import contextlib
import gc
import importlib
import os
import pickle
import resource
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Sequence
from typing import Any, NoReturn

from ututil.workers import progress
from ututil.workers.spawner import EXIT_CODE, LENGTH, REQUEST, START
from ututil_dumps.base.errors import InputError, describe_error


def _serve(connection: socket.socket) -> None:
    with connection.makefile("rb") as requests:
        reply: Any = None  # the first says that the worker is ready
        while True:
            body = pickle.dumps(reply)
            connection.sendall(LENGTH.pack(len(body)) + body)
            if not (header := requests.read(LENGTH.size)):
                return
            try:
                task, timeout = pickle.loads(requests.read(*LENGTH.unpack(header)))
                progress.start(timeout)
                reply = task()
            except Exception as error:
                reply = InputError(describe_error(error))


def _become_worker(connection: int, note: int, scratch: str) -> NoReturn:
    code = 1
    try:
        os.setpgid(0, 0)
        gc.enable()
        # A killed worker cannot remove its temporary files, nor its compiler's, so the spawner does.
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        for descriptor in (connection, note):
            os.set_inheritable(descriptor, False)
        progress.write_to(note)
        _serve(socket.socket(fileno=connection))
        code = 0
    except ConnectionError:
        pass
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(code)


def _stop(pid: int, scratch: str) -> int:
    """Kill a worker's process group, and clear up after it. Returns the worker's exit code."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    shutil.rmtree(scratch, ignore_errors=True)
    return os.waitstatus_to_exitcode(status)


def serve(descriptor: int, preload: Sequence[str]) -> NoReturn:
    control = socket.socket(fileno=descriptor)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    gc.disable()
    for module in preload:
        importlib.import_module(module)
    gc.freeze()  # the collector would touch, and so copy, every inherited page

    workers: dict[int, tuple[int, str]] = {}
    with contextlib.suppress(ConnectionError):
        while (message := socket.recv_fds(control, REQUEST.size, 2))[0]:
            (action, number), descriptors = REQUEST.unpack(message[0]), message[1]
            if action != START:
                control.sendall(EXIT_CODE.pack(_stop(*workers.pop(number))))
                continue
            scratch = tempfile.mkdtemp(prefix="ututil-")
            if not (pid := os.fork()):
                control.close()
                _become_worker(descriptors[0], descriptors[1], scratch)
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)  # on both sides, since either may run first
            workers[number] = pid, scratch
            for each in descriptors:
                os.close(each)
    for pid, scratch in workers.values():
        _stop(pid, scratch)
    os._exit(0)


if __name__ == "__main__":
    given, sys.argv[1:] = sys.argv[1:], []  # a case file may parse its arguments
    serve(int(given[0]), given[1:])
