"""The first spawner of a command, which is a fork of its process."""

import atexit
import contextlib
import io
import os
import signal
import sys
from typing import NamedTuple

from ututil.workers.spawner import Process, Spawner, early, worker_environment


class _Child(NamedTuple):
    pid: int

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> None:
        with contextlib.suppress(ChildProcessError):  # where SIGCHLD is ignored
            os.waitpid(self.pid, 0)


class _ForkedSpawner(Spawner):
    """For a parent that has only just started. This saves starting Python again, a tenth of a small run."""

    def _begin(self, control: int, preload: tuple[str, ...], cwd: os.PathLike[str] | None) -> Process:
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


def start_early(preload: tuple[str, ...]) -> None:
    """Start the next pool's spawner now, so that it imports NumPy while this process imports the rest.

    It is a fork of this process, which must have no threads yet.
    """
    early.append(_ForkedSpawner(preload))
    atexit.register(early[0].close)
