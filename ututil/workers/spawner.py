"""The parent's end of the process that imports NumPy and the emulator once, and forks workers from itself.

This module imports little, so that the spawner can be started while the parent is still importing.
"""

import atexit
import contextlib
import io
import os
import signal
import socket
import struct
import sys
from typing import NamedTuple, Protocol

REQUEST = struct.Struct("=cI")  # START or STOP, and the worker's number
START, STOP = b"+", b"-"
EXIT_CODE = struct.Struct("=i")
LENGTH = struct.Struct("=Q")  # goes before each pickled message between the parent and a worker

_THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


def python_command(module: str) -> list[str]:
    # -P keeps the current folder off sys.path, where a user's `dumps.py` or `random.py` would shadow ours.
    # -u keeps what a case printed before its process died.
    return [sys.executable, "-P", "-u", "-m", module]


def worker_environment() -> dict[str, str]:
    """Cases are what runs in parallel, so BLAS gets one thread unless the user says otherwise."""
    return dict.fromkeys(_THREAD_COUNTS, "1") | dict(os.environ)


class _Process(Protocol):
    def kill(self) -> None: ...
    def wait(self) -> object: ...


class _Child(NamedTuple):
    pid: int

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> None:
        with contextlib.suppress(ChildProcessError):  # where SIGCHLD is ignored
            os.waitpid(self.pid, 0)


class Spawner:
    """When this end closes, for whatever reason, the spawner kills every worker and exits."""

    def __init__(self, preload: tuple[str, ...], cwd: os.PathLike[str] | None = None) -> None:
        """`preload` names the modules to import before the first fork."""
        self.control, theirs = socket.socketpair()
        with theirs:
            self._process = self._begin(theirs.fileno(), preload, cwd)
        self._started = 0

    def _begin(self, control: int, preload: tuple[str, ...], cwd: os.PathLike[str] | None) -> _Process:
        import subprocess

        return subprocess.Popen(
            [*python_command("ututil.workers.worker"), str(control), *preload],
            pass_fds=[control],
            stdin=subprocess.DEVNULL,
            stdout=2,  # users' prints must not reach a JSON document
            cwd=cwd,
            env=worker_environment(),
            start_new_session=True,  # Ctrl-C goes to the parent alone, which then stops the rest
        )

    def start(self) -> tuple[int, socket.socket, int]:
        """Ask for a worker. Returns its number, its socket, and the file in which it notes its progress."""
        import tempfile

        self._started += 1
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as note:
            socket.send_fds(
                self.control, [REQUEST.pack(START, self._started)], [theirs.fileno(), note.fileno()]
            )
            return self._started, ours, os.dup(note.fileno())

    def stop(self, number: int) -> int:
        """End a worker and all that it started. Returns its exit code, negative for a signal."""
        self.control.sendall(REQUEST.pack(STOP, number))
        reply = self.control.recv(EXIT_CODE.size, socket.MSG_WAITALL)
        if not reply:
            raise ConnectionError("the spawner has gone")
        return EXIT_CODE.unpack(reply)[0]

    def close(self) -> None:
        if self.control.fileno() < 0:
            return
        self.control.close()
        if not self._started:
            self._process.kill()  # rather than wait for its imports
        self._process.wait()


class _ForkedSpawner(Spawner):
    """For a parent that has only just started. This saves starting Python again, a tenth of a small run."""

    def _begin(self, control: int, preload: tuple[str, ...], cwd: os.PathLike[str] | None) -> _Process:
        if pid := os.fork():
            return _Child(pid)
        try:
            self.control.close()
            _become_as_if_started()
            from ututil.workers.worker import serve

            serve(control, preload)
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        finally:
            os._exit(1)


def _become_as_if_started() -> None:
    """All that `Spawner._begin` asks of a new process."""
    os.setsid()
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    os.environ.update(worker_environment())
    del sys.argv[1:]
    if not sys.flags.safe_path:
        del sys.path[0]
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        raw = io.FileIO(descriptor, "w", closefd=False)
        stream = io.TextIOWrapper(raw, sys.stderr.encoding, "backslashreplace", write_through=True)
        vars(sys).update({name: stream, f"__{name}__": stream})
    import ctypes

    libc = ctypes.CDLL(None)
    libc.setbuf(ctypes.c_void_p.in_dll(libc, "stdout"), None)


_early: list[Spawner] = []


def start_early(preload: tuple[str, ...]) -> None:
    """Start the next pool's spawner now, so that it imports NumPy while this process imports the rest.

    It is a fork of this process, which must have no threads yet.
    """
    _early.append(_ForkedSpawner(preload))
    atexit.register(_early[0].close)


def take_spawner(preload: tuple[str, ...], cwd: os.PathLike[str] | None) -> Spawner:
    return _early.pop() if _early and cwd is None else Spawner(preload, cwd)
