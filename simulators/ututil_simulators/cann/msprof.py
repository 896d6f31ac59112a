"""Runs one launch on a toolkit without op_ut_run: `bisheng` builds a program, and `msprof` simulates it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.names import MSPROF_LOG_NAME, is_simulator_name
from ututil_simulators.cann.direct_launch import SOURCE_NAME, output_file, write_program
from ututil_simulators.cann.outcome import cause_of_death, crashed, last_error, read_output
from ututil_simulators.cann.process import run_supervised
from ututil_simulators.cann.toolkit import Toolkit
from ututil_simulators.launch import Launch, LaunchResult, flatten


def run_with_msprof(toolkit: Toolkit, launch: Launch, dump_dir: Path, timeout: float | None) -> LaunchResult:
    dump_dir.mkdir(parents=True, exist_ok=True)
    log = dump_dir / MSPROF_LOG_NAME
    libraries = [str(toolkit.simulators / launch.chip.name / "lib"), toolkit.env.get("LD_LIBRARY_PATH")]
    env = {**toolkit.env, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries))}
    # msprof refuses folders that others can write to, and a temporary one is private.
    with tempfile.TemporaryDirectory(prefix="ututil-cann-") as name, log.open("wb") as output:
        scratch = Path(name)

        def run(*command: str) -> int:
            try:
                return run_supervised(list(command), scratch, env, output, output, timeout)
            except subprocess.TimeoutExpired:
                raise InputError(
                    f"{command[0]} timed out after {timeout:g} s; its output is in {log}"
                ) from None

        write_program(scratch, launch)
        program, results = scratch / "launch", scratch / "results"
        if run("bisheng", SOURCE_NAME, "-o", program.name, *_compiler_flags(launch)):
            raise InputError(f"bisheng did not build the kernel: {_first_error(log)}\nIts output is in {log}")
        program.chmod(0o700)
        options = [f"--soc-version={launch.chip.name}", f"--output={results}", "--dump=on"]
        status = run("msprof", "op", "simulator", *options, str(program), str(scratch))
        for path in results.glob("OPPROF_*/**/dump/*"):
            if path.is_file() and is_simulator_name(path.name):
                shutil.move(path, dump_dir / path.name)

        if cause := cause_of_death(status):
            return crashed(launch, cause, log)
        tensors = flatten(launch.outputs)
        # msprof can exit 0 after its program died, so the outputs are what shows that the kernel ended.
        if status or not all(output_file(scratch, index).exists() for index in range(len(tensors))):
            raise InputError(f"msprof did not run the kernel to its end: {last_error(log)}\nSee {log}")
        outputs = {
            tensor.name: read_output(output_file(scratch, index), tensor, log)
            for index, tensor in enumerate(tensors)
        }
    return LaunchResult(outputs, launch.block_dim)


def _compiler_flags(launch: Launch) -> list[str]:
    kernel = launch.kernel
    flags = [f"--npu-arch=dav-{launch.chip.npu_arch}", "--run-mode=sim", "-g"]
    flags += [] if launch.auto_sync else ["--cce-auto-sync=off"]
    return flags + [f"-I{folder.absolute()}" for folder in (kernel.path.parent, *kernel.include_dirs)]


def _first_error(log: Path) -> str:
    with log.open(encoding="utf-8", errors="replace") as lines:
        return next((line.strip() for line in lines if "error:" in line), None) or last_error(log)
