"""Times work here and in the first release, which it takes from this repository's history."""

import atexit
import functools
import io
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

RELEASE = "a5121f2"
_HERE = Path(__file__).absolute().parent


class Work(NamedTuple):
    """A launch with one output, in terms that both versions understand."""

    path: Path
    entry: str
    block_dim: int
    inputs: list[np.ndarray]
    expected: np.ndarray
    kernel_args: list[Any]
    idle_args: list[Any]  # with these it does no work, and only compiles
    tolerance: float = 0
    soc: str = "910B1"
    workspace: int | None = None


def seconds_here(work: Work, repeats: int = 5) -> float:
    """The least CPU time of a launch, with checks and dumps on and the kernel already compiled."""
    return _seconds(work, repeats, "ututil_simulators", "ututil_simulators.device.emulate")


def seconds_in_release(work: Work, repeats: int = 1) -> float:
    """Likewise, in a process that imports the release."""
    code = "import pickle, sys, released as r; work = pickle.load(sys.stdin.buffer); "
    code += f"print(r._seconds(work, {repeats}, 'simulators', 'simulators.emulator'))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([_release(), str(_HERE)])}
    command = [sys.executable, "-P", "-c", code]
    return float(subprocess.check_output(command, input=pickle.dumps(work), env=environment))


def command_environments(scratch: Path) -> tuple[dict[str, str], dict[str, str]]:
    """In these, `python -m ututil` is this version, and the release."""
    # An installed package has its bytecode, whatever this shell says.
    ours = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    ours["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    return ours, ours | {"PYTHONPATH": _release()}


@functools.cache
def _release() -> str:
    archive = subprocess.run(["git", "-C", _HERE.parent, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        sys.exit(f"the baseline is commit {RELEASE}, so this needs a clone with the whole history")
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder.name, filter="data")
    return folder.name


def launch_of(work: Work, arguments: list[Any], package: str = "ututil_simulators") -> Any:
    records = import_module(f"{package}.launch")
    chip = import_module(f"{package}.chips").find_chip(work.soc)
    inputs = [records.Tensor(f"x{index}", x.dtype, x.shape, x) for index, x in enumerate(work.inputs)]
    output = records.Tensor("z", work.expected.dtype, work.expected.shape)
    kernel = records.Kernel(work.path, work.entry)
    return records.Launch(
        kernel, chip, work.block_dim, inputs, [output], kernel_args=arguments, workspace=work.workspace
    )


def _seconds(work: Work, repeats: int, package: str, emulator: str) -> float:
    emulate, times = import_module(emulator).emulate, []
    for arguments in (work.idle_args, *[work.kernel_args] * repeats):
        launch = launch_of(work, arguments, package)
        with tempfile.TemporaryDirectory() as dump_dir:
            started = time.process_time()
            result = emulate(launch, Path(dump_dir))
            times.append(time.process_time() - started)
    assert not result.findings, result.findings
    assert np.abs(result.outputs["z"].astype(np.float32) - work.expected).max() <= work.tolerance
    return min(times[1:])
