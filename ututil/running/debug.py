"""`--pdb` and `--gdb`: one case in a process of its own, attached to the terminal, with no timeout."""

import bdb
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ututil_simulators
from ututil.results import CaseResult
from ututil.running.job import Job
from ututil.settings import Settings
from ututil.workers.spawner import python_command, worker_environment
from ututil_dumps.base.errors import InputError

_PRINTERS = Path(ututil_simulators.__file__).parent / "ascendc/tensors.gdb"
# The emulator calls `ututil_enter_kernel` just before the entry, once for each core.
_GDB_COMMANDS = (
    "set breakpoint pending on",
    "set print thread-events off",
    "set print inferior-events off",
    "set print frame-arguments presence",  # or every tensor is printed as a string
    "tbreak ututil_enter_kernel",
    "run",
    "finish",
    "step",  # into the function that unpacks the arguments
    "step",
)


def debug_job(job: Job, settings: Settings) -> CaseResult:
    with tempfile.TemporaryDirectory(prefix="ututil-debug-") as scratch:
        request, reply = Path(scratch, "request"), Path(scratch, "reply")
        request.write_bytes(pickle.dumps((job, settings)))
        command = [*python_command(__name__), str(request), str(reply)]
        if settings.debugger == "gdb":
            if not shutil.which("gdb"):
                raise InputError("--gdb needs gdb, which is not on PATH")
            commands = [f"--eval-command={line}" for line in _GDB_COMMANDS]
            command = ["gdb", "--quiet", "--init-command", str(_PRINTERS), *commands, "--args", *command]
        subprocess.run(command, stdout=None if sys.stdout.isatty() else 2, env=worker_environment())
        if not reply.exists():
            return job.result("error", "the debugger was left before the case had ended")
        return pickle.loads(reply.read_bytes())


def main() -> None:
    from ututil.running import tasks

    request, reply = map(Path, sys.argv[1:])
    job, settings = pickle.loads(request.read_bytes())
    try:
        result = tasks.run(job, settings)
    except (InputError, OSError) as error:
        result = job.result("error", str(error))
    except (bdb.BdbQuit, KeyboardInterrupt):
        return
    reply.write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    main()
