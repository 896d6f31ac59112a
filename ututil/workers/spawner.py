"""The parent's end of the process that imports NumPy and the emulator once, and forks workers from itself.

This module imports little, so that the spawner can be started while the parent is still importing.
"""

import os
import socket
import struct
import sys
from typing import Protocol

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


class Process(Protocol):
    def kill(self) -> None: ...
    def wait(self) -> object: ...


class Spawner:
    """When this end closes, for whatever reason, the spawner kills every worker and exits."""

    def __init__(self, preload: tuple[str, ...], cwd: os.PathLike[str] | None = None) -> None:
        """`preload` names the modules to import before the first fork."""
        self.control, theirs = socket.socketpair()
        with theirs:
            self._process = self._begin(theirs.fileno(), preload, cwd)
        self._started = 0

    def _begin(self, control: int, preload: tuple[str, ...], cwd: os.PathLike[str] | None) -> Process:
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


early: list[Spawner] = []  # see `early.py`


def take_spawner(preload: tuple[str, ...], cwd: os.PathLike[str] | None) -> Spawner:
    return early.pop() if early and cwd is None else Spawner(preload, cwd)
