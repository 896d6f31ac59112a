"""Runs one launch through op_ut_run: one process, one fresh folder, one generated case."""

import math
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import to_stored
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.names import OP_UT_RUN_LOG_NAME
from ututil_dumps.formats.ut_report import REPORT_NAME, read_report
from ututil_simulators.cann.fit import Entry, check_fit
from ututil_simulators.cann.outcome import cause_of_death, crashed, last_error, read_output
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


def run_with_op_ut_run(
    toolkit: Toolkit, launch: Launch, mode: str, dump_dir: Path, timeout: float | None
) -> LaunchResult:
    entry = check_fit(launch)
    dump_dir.mkdir(parents=True, exist_ok=True)
    log = dump_dir / OP_UT_RUN_LOG_NAME
    with tempfile.TemporaryDirectory(prefix="ututil-cann-") as name:
        scratch = Path(name)
        _write_case(scratch, launch)
        # Through this link dumps land in place as they are written, and outlast a kill.
        link = scratch / "model" / mode / _OP_TYPE / _FULL_NAME
        link.parent.mkdir(parents=True)
        link.symlink_to(dump_dir.resolve())
        command = [
            *([str(toolkit.python)] if toolkit.python else []),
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
        if cause := cause_of_death(status):
            return crashed(launch, cause, log)
        _require_case(scratch / "report" / REPORT_NAME, toolkit, launch, mode, log)
        data = scratch / "data" / _OP_TYPE / launch.chip.name
        outputs = {
            tensor.name: read_output(data / f"{_FULL_NAME}_output{index}.bin", tensor, log)
            for index, tensor in enumerate(flatten(launch.outputs))
        }
    return LaunchResult(outputs, launch.block_dim, findings=_cube_only_build(toolkit, launch, outputs))


def _write_case(scratch: Path, launch: Launch) -> None:
    params = []
    for index, tensor in enumerate(flatten(launch.inputs)):
        param, name = _param(tensor), f"input{index}.bin"
        with (scratch / name).open("wb") as file:
            to_stored(np.asarray(tensor.data, tensor.dtype)).tofile(file)
            file.truncate(math.prod(param["shape"]) * np.dtype(param["dtype"]).itemsize)
        params.append(param | {"param_type": "input", "data_path": name})
    params += [_param(tensor) | {"param_type": "output"} for tensor in flatten(launch.outputs)]
    (scratch / _CASE_FILE).write_text(_CASE_TEXT.format(op_type=_OP_TYPE, params=params))


def _param(tensor: Tensor) -> dict[str, Any]:
    """The kernel sees only bytes, so what op_ut_run would reject is declared as something of equal size."""
    dtype, shape = tensor.dtype, list(tensor.shape) or [1]
    size = tensor.nbytes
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
        failure = f"op_ut_run ran no case: {last_error(log)}"
    elif ran != [(_FULL_NAME, launch.chip.name)]:
        failure = f"op_ut_run reported {', '.join(' on '.join(pair) for pair in ran)} instead of our one case"
    elif breakdown := cases[0].breakdown:
        failure = breakdown
    else:
        return
    if lack := toolkit.lacks(launch.chip.name, mode):
        failure += f"\nCANN is at {toolkit.home}, but {lack} (see `ututil doctor`)"
    raise InputError(f"{failure}\nIts output is in {log}")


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
