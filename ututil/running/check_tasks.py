"""What a worker does for `ututil check`: builds host code and kernel, with no case and no launch."""

from pathlib import Path

from ututil.running.checked import Checked
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.libraries import with_libraries
from ututil_simulators.ascendc.whole_build import build_whole
from ututil_simulators.chips import Chip, find_chip
from ututil_simulators.host import find_operator
from ututil_simulators.host.project import kernels_of, preferred_chip
from ututil_simulators.host.representative import representative
from ututil_simulators.host.tiling import require_tiling
from ututil_simulators.launch import Kernel, UnsupportedKernel


def check(path: Path, soc: str | None, settings: Settings) -> list[Checked]:
    """`path` is a kernel's file or an operator's folder. Without `soc`, a chip that it declares is taken."""
    chip = find_chip(soc) if soc else preferred_chip(path, find_chip(settings.soc[0]))
    return [_check_one(each, chip, settings) for each in kernels_of(path, chip)]


def _check_one(path: Path, chip: Chip, settings: Settings) -> Checked:
    result = Checked(path=path, soc=chip.name, stage="host")
    kernel = Kernel(
        path,
        settings.entry,
        include_dirs=settings.include_dirs,
        defines=settings.defines,
        libraries=settings.libraries,
    )
    try:
        operator = find_operator(path, chip, kernel.include_dirs, kernel.defines, kernel.libraries)
        if operator:
            result.op_type, result.kernel = operator.name, operator.kernel
            result.libraries = operator.libraries
            require_tiling(operator, chip)
            if operator.inference_error:
                raise InputError(operator.inference_error)
        elif path.is_dir():
            raise InputError(f"{path / 'op_host'}: no source file defines an OpDef")
        result.stage = "kernel"
        if operator:
            kernel, result.tiling_key, result.dtypes = representative(operator, kernel, chip)
        else:
            kernel = with_libraries(kernel)
        result.kernel, result.template_args = kernel.path, kernel.template_args
        result.libraries = kernel.libraries
        result.findings = build_whole(kernel, chip, result.tiling_key)
        if any(each.fails_case for each in result.findings):
            raise UnsupportedKernel(result.findings)
    except InputError as error:
        result.error = str(error)
        result.findings = error.findings if isinstance(error, UnsupportedKernel) else []
    else:
        result.status, result.stage = "passed", None
    return result
