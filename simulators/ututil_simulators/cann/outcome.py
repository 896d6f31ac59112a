"""Reading what a run of CANN's tools left: how it ended, its log and its outputs."""

import signal
from pathlib import Path

import numpy as np

from ututil_dumps.base.dtypes import from_stored
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_simulators.launch import Launch, LaunchResult, Tensor

_SIMULATOR_GAVE_UP = 255  # the simulator library calls exit(-1) inside the tool that loaded it


def cause_of_death(status: int) -> str | None:
    if status == _SIMULATOR_GAVE_UP:
        return f"exit status {status}"
    return signal.strsignal(-status) if status < 0 else None


def crashed(launch: Launch, cause: str, log: Path) -> LaunchResult:
    message = f"CANN's simulator died ({cause}); its output is in {log}"
    return LaunchResult({}, launch.block_dim, findings=[Finding(kind="crash", message=message)])


def last_error(log: Path) -> str:
    """The most telling line near the end of a tool's output."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 65536))
        lines = file.read().decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if line.partition(":")[0].endswith("Error")]
    errors = errors or [line for line in lines if "[ERROR]" in line or "FATAL" in line]
    return (errors or lines or ["it printed nothing"])[-1]


def read_output(path: Path, tensor: Tensor, log: Path) -> np.ndarray:
    if not path.is_file() or path.stat().st_size < tensor.nbytes:
        raise InputError(f"{log.stem} did not save all of output {tensor.name}; its output is in {log}")
    return from_stored(np.fromfile(path, np.uint8, tensor.nbytes), tensor.dtype, tensor.shape)
