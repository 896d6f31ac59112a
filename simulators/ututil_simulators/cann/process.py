"""Runs a command so that none of its processes outlives the caller, even one ended by SIGKILL.

The caller starts this file as a supervisor and holds the other end of its stdin. However the caller
ends, the kernel closes that pipe, and the supervisor kills the command's process group.
Being run as a script, it imports only the standard library.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

_SIGNALLED = 128  # a shell's way to report death by signal N is this plus N
_CANNOT_START = 127


def run_supervised(
    command: list[str],
    scratch: Path,
    env: Mapping[str, str],
    stdout: BinaryIO,
    stderr: BinaryIO,
    timeout: float | None,
) -> int:
    """Run in `scratch`, which is deleted if the wait is abandoned.

    Returns the exit status, or minus the signal. Raises subprocess.TimeoutExpired.
    """
    supervisor = subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, str(scratch), *command],
        env=env,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,  # out of reach of whatever kills the caller's group
    )
    try:
        status = supervisor.wait(timeout)
    finally:
        supervisor.communicate()  # closes the pipe, and waits until all is killed
    return _SIGNALLED - status if _SIGNALLED < status < _SIGNALLED + signal.NSIG else status


def _supervise(scratch: str, command: list[str]) -> int:
    try:
        child = subprocess.Popen(command, cwd=scratch, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return _CANNOT_START
    abandoned = threading.Event()

    def kill_group(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)

    def watch_caller() -> None:
        os.read(0, 1)
        abandoned.set()
        kill_group()

    signal.signal(signal.SIGTERM, kill_group)
    threading.Thread(target=watch_caller, daemon=True).start()
    status = child.wait()
    kill_group()  # what the command left running
    if abandoned.is_set():
        shutil.rmtree(scratch, ignore_errors=True)
    return status if status >= 0 else _SIGNALLED - status


if __name__ == "__main__":
    sys.exit(_supervise(sys.argv[1], sys.argv[2:]))
