"""Runs one launch through op_ut_run: one process, one fresh folder, one generated case."""

import math
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.names import CANN_LOG_NAME
from ututil_dumps.formats.ut_report import REPORT_NAME, read_report
from ututil_simulators.cann.fit import Entry, check_fit
from ututil_simulators.cann.process import run_supervised
from ututil_simulators.cann.toolkit import Toolkit
from ututil_simulators.launch import Kernel, Launch, LaunchResult, Tensor, flatten
from ututil_simulators.toolchain.compiler import include_line

# Not the operator's own name, which op_ut_run would look up among Python modules and built-in operators.
_OP_TYPE = "ututil_launch"
_FULL_NAME = f"{_OP_TYPE}_pre_static_case"
_CASE_FILE = "test_ututil_impl.py"
# The user's own case file is never given to op_ut_run, which would draw other random inputs.
_CASE_TEXT = """\
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt


def echo(*params):
    # op_ut_run saves outputs only after a golden has run. ututil does the comparing.
    return [param["value"] for param in params if param["param_type"] == "output"]


ut_case = AscendcOpUt({op_type!a})
ut_case.add_precision_case("all", {{"case_name": "case", "calc_expect_func": echo, "params": {params!a}}})
"""


def run_on_cann(
    toolkit: Toolkit, launch: Launch, mode: str, dump_dir: Path, timeout: float | None = None
) -> LaunchResult:
    """Leave the dumps and op_ut_run's log in `dump_dir`, and return the outputs unjudged.

    Raises InputError if the kernel did not compile or op_ut_run did not run it. A simulator that dies
    is a `crash` finding.
    """
    entry = check_fit(launch)
    dump_dir.mkdir(parents=True, exist_ok=True)
    log = dump_dir / CANN_LOG_NAME
    with tempfile.TemporaryDirectory(prefix="ututil-cann-") as name:
        scratch = Path(name)
        _write_case(scratch, launch)
        # Through this link dumps land in place as they are written, and outlast a kill.
        link = scratch / "model" / mode / _OP_TYPE / _FULL_NAME
        link.parent.mkdir(parents=True)
        link.symlink_to(dump_dir.resolve())
        command = [
            str(toolkit.op_ut_run),
            f"--case_files={_CASE_FILE}",
            f"--case_name={_FULL_NAME}",
            f"--soc_version={launch.chip.name}",
            f"--simulator_mode={mode}",
            f"--simulator_lib_path={toolkit.simulators}",
            f"--ascendc_op_path={_kernel_file(scratch, launch.kernel, entry)}",
            f"--block_dim={launch.block_dim}",
        ]
        try:
            with log.open("wb") as output:
                env = _environment(toolkit, launch.kernel)
                status = run_supervised(command, scratch, env, output, output, timeout)
        except subprocess.TimeoutExpired:
            raise InputError(f"op_ut_run timed out after {timeout:g} s; its output is in {log}") from None
        if status < 0:
            message = f"CANN's simulator died ({signal.strsignal(-status)}); its output is in {log}"
            return LaunchResult({}, launch.block_dim, findings=[Finding(kind="crash", message=message)])
        _require_case(scratch / "report" / REPORT_NAME, toolkit, launch, mode, log)
        data = scratch / "data" / _OP_TYPE / launch.chip.name
        outputs = {
            tensor.name: _read_output(data / f"{_FULL_NAME}_output{index}.bin", tensor, log)
            for index, tensor in enumerate(flatten(launch.outputs))
        }
    return LaunchResult(outputs, launch.block_dim, findings=_cube_only_build(toolkit, launch, outputs))


def _write_case(scratch: Path, launch: Launch) -> None:
    params = []
    for index, tensor in enumerate(flatten(launch.inputs)):
        param, name = _param(tensor), f"input{index}.bin"
        with (scratch / name).open("wb") as file:
            np.asarray(tensor.data, tensor.dtype).tofile(file)
            file.truncate(math.prod(param["shape"]) * np.dtype(param["dtype"]).itemsize)
        params.append(param | {"param_type": "input", "data_path": name})
    params += [_param(tensor) | {"param_type": "output"} for tensor in flatten(launch.outputs)]
    (scratch / _CASE_FILE).write_text(_CASE_TEXT.format(op_type=_OP_TYPE, params=params))


def _param(tensor: Tensor) -> dict[str, Any]:
    """The kernel sees only bytes, so what op_ut_run would reject is declared as something of equal size."""
    dtype, shape = tensor.dtype, list(tensor.shape) or [1]
    size = math.prod(shape) * dtype.itemsize
    is_plain = issubclass(dtype.type, np.integer | np.floating)  # which those of ml_dtypes are not
    if not is_plain or (tensor.size or 0) > size:
        dtype, shape = np.dtype(np.uint8), [max(size, tensor.size or 0)]
    return {"dtype": dtype.name, "shape": shape, "format": "ND", "ori_shape": shape, "ori_format": "ND"}


def _kernel_file(scratch: Path, kernel: Kernel, entry: Entry) -> Path:
    """The kernel itself, or a file around it where op_ut_run would lack its defines or miss its entry."""
    path = kernel.path.absolute()
    if entry.found_by_op_ut_run and not kernel.defines:
        return path
    text = f'#if 0\nextern "C" __global__ __aicore__ void {entry.name}();\n#endif\n'
    text += "".join(f"#define {name} {value}\n" for name, value in kernel.defines.items())
    wrapper = scratch / f"{entry.name}.cpp"
    wrapper.write_bytes(os.fsencode(text + include_line(path)))
    return wrapper


def _environment(toolkit: Toolkit, kernel: Kernel) -> dict[str, str]:
    # op_ut_run dies without LD_LIBRARY_PATH, and a dying simulator would take buffered output with it.
    env = {"LD_LIBRARY_PATH": str(toolkit.home / "lib64"), **toolkit.env, "PYTHONUNBUFFERED": "1"}
    if kernel.include_dirs:  # op_ut_run has no flag for these, but ccec is a Clang
        folders = [str(folder.absolute()) for folder in kernel.include_dirs]
        env["CPATH"] = os.pathsep.join(filter(None, [*folders, env.get("CPATH")]))
    return env


def _require_case(report: Path, toolkit: Toolkit, launch: Launch, mode: str, log: Path) -> None:
    """op_ut_run exits 0 whatever happened, so only a report of exactly our case shows that it ran."""
    cases = read_report(report) if report.exists() else []
    ran = [(case.name, case.soc) for case in cases]
    if not cases:
        failure = f"op_ut_run ran no case: {_last_error(log)}"
    elif ran != [(_FULL_NAME, launch.chip.name)]:
        failure = f"op_ut_run reported {', '.join(' on '.join(pair) for pair in ran)} instead of our one case"
    elif breakdown := cases[0].breakdown:
        failure = breakdown
    else:
        return
    if lack := toolkit.lacks(launch.chip.name, mode):
        failure += f"\nCANN is at {toolkit.home}, but {lack} (see `ututil doctor`)"
    raise InputError(f"{failure}\nIts output is in {log}")


def _last_error(log: Path) -> str:
    """The most telling line near the end of op_ut_run's output."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 65536))
        lines = file.read().decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if line.partition(":")[0].endswith("Error")]
    errors = errors or [line for line in lines if "[ERROR]" in line or "FATAL" in line]
    return (errors or lines or ["it printed nothing"])[-1]


def _read_output(path: Path, tensor: Tensor, log: Path) -> np.ndarray:
    count = math.prod(tensor.shape)
    if not path.is_file() or path.stat().st_size < count * tensor.dtype.itemsize:
        raise InputError(f"op_ut_run did not save all of output {tensor.name}; its output is in {log}")
    return np.fromfile(path, tensor.dtype, count).reshape(tensor.shape)


def _cube_only_build(toolkit: Toolkit, launch: Launch, outputs: dict[str, np.ndarray]) -> list[Finding]:
    """Outputs start as zeros, so here zeros prove neither that the kernel is wrong nor that it is right."""
    target = toolkit.compiler_target(launch.chip.name)
    if not toolkit.builds_for_cube_only(launch.chip.name) or any(output.any() for output in outputs.values()):
        return []
    message = (
        f"every output is zero, and on {launch.chip.name} op_ut_run builds for the cube core alone "
        f"({target}), so a vector kernel may not have run at all"
    )
    fix = "try --soc Ascend910A, or --simulator emulator"
    return [Finding(kind="unsupported", message=message, fix=fix)]
