"""From a case to the launch that a simulator is given."""

import contextlib
import functools
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ututil.cases.case import Call, Case, map_slots
from ututil.cases.data import as_tensor
from ututil.cases.discovery import find_kernel
from ututil.cases.keys import plain
from ututil.cases.usercode import user_code
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import kernel_sources
from ututil_simulators.ascendc.libraries import with_libraries
from ututil_simulators.chips import Chip
from ututil_simulators.host import Operator, apply_tiling, find_operator
from ututil_simulators.host.matmul import with_matmul_tilings
from ututil_simulators.host.project import find_project
from ututil_simulators.launch import Argument, Kernel, Launch, flatten, three_axes

_BUILD_FILES = ("CMakeLists.txt", "scripts/kernel/binary_config/ascendc_config.json")


class Target(NamedTuple):
    """The code under test."""

    kernel: Kernel
    operator: Operator | None  # where host code does the tiling


def locate_kernel(case: Case, settings: Settings) -> Kernel:
    """The kernel as flags, case and settings give it. Its path may still be an operator's folder."""
    if case.is_backward:  # the flags and the settings name the forward kernel
        settings = msgspec.structs.replace(
            settings, kernel=None, entry=None, from_flags=settings.from_flags - {"kernel", "entry"}
        )
    path: Path = settings.pick("kernel", case.kernel) or find_kernel(case.op_type, case.file)
    if not path.exists():
        raise InputError(f"the kernel {path} does not exist")
    flagged = {
        name: value for name, value in settings.defines.items() if f"defines.{name}" in settings.from_flags
    }
    folders = (settings.include_dirs, case.include_dirs)
    first, second = folders if "include_dirs" in settings.from_flags else reversed(folders)
    return Kernel(
        path,
        settings.pick("entry", case.entry),
        tuple(case.template_args),
        (*first, *second),
        {**settings.defines, **case.defines, **flagged},
        order=tuple(case.order),
        libraries=(*case.libraries, *settings.libraries),
    )


@functools.lru_cache(maxsize=64)
def known_operator(
    path: Path,
    chip: Chip,
    include_dirs: tuple[Path, ...],
    defines: tuple[tuple[str, str], ...],
    libraries: tuple[Path, ...],
) -> Operator | None:
    """Checking the host build takes a third of a small case, so a worker does it once for each plan."""
    return find_operator(path, chip, include_dirs, dict(defines), libraries)


def find_target(case: Case, settings: Settings, chip: Chip) -> Target:
    kernel = locate_kernel(case, settings)
    operator = None
    if kernel.path.is_dir() or (case.tiling is None and kernel.path.suffix != ".py"):
        operator = known_operator(
            kernel.path, chip, kernel.include_dirs, tuple(kernel.defines.items()), kernel.libraries
        )
    if kernel.path.is_dir():
        if operator is None:
            if (kernel.path / "op_host").is_dir():
                raise InputError(f"no source in {kernel.path / 'op_host'} registers an operator with OP_ADD")
            raise InputError(f"the kernel {kernel.path} is a folder, and not an operator's with an op_host/")
        kernel = replace(kernel, path=operator.kernel)
    suitable = "pdb" if kernel.path.suffix == ".py" else "gdb"
    if settings.debugger not in (None, suitable):
        raise InputError(f"--{settings.debugger} cannot stop in {kernel.path.name}; use --{suitable}")
    if operator is None or case.tiling is not None:
        return Target(with_libraries(kernel), None)
    return Target(kernel, operator)


def target_sources(case: Case, settings: Settings, chip: Chip) -> set[Path]:
    """The kernel with its includes, and what the operator's host code is built from, even if it is broken."""
    kernel, found = locate_kernel(case, settings), set()
    if project := find_project(kernel.path, chip):
        found.update(project.files("op_host", (".cpp", ".cc", ".cxx", ".h", ".hpp")))
        # These give its include folders and options, and mark the root of its repository.
        folders = (
            project.folder / "op_host",
            project.folder / "op_kernel",
            project.folder,
            *project.ancestors,
        )
        folders += tuple(each.folder / part for each in project.dependencies for part in ("", "op_host"))
        found.update(filter(Path.is_file, (folder / name for folder in folders for name in _BUILD_FILES)))
        with contextlib.suppress(InputError):
            kernel, operator = find_target(case, settings, chip)
            if operator:
                found.update(operator.sources)
                kernel = replace(kernel, include_dirs=(*kernel.include_dirs, *operator.kernel_include_dirs))
    return found | {kernel.path} | kernel_sources(with_libraries(kernel), chip)


def own_tiling(call: Call, cores: int) -> Mapping[str, Any] | bytes | None:
    tiling = call.case.tiling
    if callable(tiling):
        with user_code(call.case.file.parent, "the case's tiling function failed"):
            tiling = tiling(call, cores)
    elif tiling is None:
        return None
    if not isinstance(tiling, Mapping | bytes):
        raise InputError(
            f"`tiling` must give a dict of the struct's fields, or its bytes, not {tiling!r:.80}"
        )
    return plain(tiling)


def core_count(case: Case, target: Target, settings: Settings, chip: Chip) -> int:
    """The cores to launch, or that a host tiling function is told of."""
    return settings.pick("block_dim", case.block_dim) or (chip.vector_cores if target.operator else 1)


def _one_by_one(case: Case, arguments: list[Argument]) -> list[Argument]:
    """As under op_ut_run, each tensor of a list is an argument of its own."""
    absent: list[Argument] = [None] if case.null_if_absent else []
    return [tensor for each in arguments for tensor in (absent if each is None else flatten([each]))]


def _with_changes(launch: Launch, changes: Mapping[str, int]) -> Launch:
    for name, value in changes.items():
        if isinstance(launch.tiling, Mapping) and name in launch.tiling:
            launch = replace(launch, tiling={**launch.tiling, name: value})
        elif isinstance(launch.kernel_args, Mapping) and name in launch.kernel_args:
            launch = replace(launch, kernel_args={**launch.kernel_args, name: value})
        else:
            raise InputError(f"--tiling: neither the case's `tiling` nor its `kernel_args` names {name}")
    return launch


def make_launch(
    case: Case, target: Target, inputs: list[Argument], settings: Settings, chip: Chip
) -> tuple[Launch, dict[str, Any]]:
    """The launch, and its tiling values for the report. Raises the host code's Refusal."""
    outputs = map_slots(lambda spec: as_tensor(spec, copy(spec.initial)), case.outputs)
    cores = core_count(case, target, settings, chip)
    launch = Launch(
        target.kernel,
        chip,
        cores,
        inputs,
        outputs,
        attrs=case.attrs,
        kernel_args=with_matmul_tilings(case.kernel_args, chip.name),
        workspace=case.workspace,
        tiling=with_matmul_tilings(own_tiling(Call(case, inputs, outputs), cores), chip.name),
        tiling_key=case.tiling_key or 0,
        threads=three_axes(case.threads) if case.threads else None,
        dynamic_ub=case.dynamic_ub,
        auto_sync=settings.pick("auto_sync", case.auto_sync),
        saturate_half=settings.pick("saturate_half", case.saturate_half),
        waivers=case.waivers,
        debugger=settings.debugger,
        skip_repeats=not settings.debugger,  # a skipped turn's values arrive late
    )
    if target.operator:
        launch, values = apply_tiling(target.operator, launch, settings.tiling_changes)
        overrides: dict[str, Any] = {"workspace": case.workspace, "tiling_key": case.tiling_key}
        return replace(
            launch, **{key: value for key, value in overrides.items() if value is not None}
        ), values
    launch = _with_changes(launch, settings.tiling_changes)
    if launch.tiling is None:
        launch = replace(launch, inputs=_one_by_one(case, inputs), outputs=_one_by_one(case, outputs))
    return launch, dict(launch.tiling) if isinstance(launch.tiling, Mapping) else {}
