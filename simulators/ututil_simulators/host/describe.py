"""Builds an operator's host code and reads its OpDef into a record."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import sources_in_order
from ututil_simulators.ascendc.libraries import with_libraries
from ututil_simulators.chips import Chip
from ututil_simulators.host.layout import Layout
from ututil_simulators.host.names import from_ge_type, squash
from ututil_simulators.host.opdef import Attribute, Operator, Parameter
from ututil_simulators.host.project import (
    auto_sync,
    find_entry_file,
    find_project,
    pick_operator,
)
from ututil_simulators.host.protocol import run_host
from ututil_simulators.host.siblings import sibling_include_dirs
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.dependencies import possible_includes
from ututil_simulators.toolchain.source import read_source

MAX_COMBINATIONS = 100_000
_KINDS: dict[int, Any] = {1: "optional", 3: "dynamic"}  # by the value of ops::Option

Noted = dict[str, Any]  # what the OpDef's calls left, as runtime/registry.cpp notes them


def find_operator(
    kernel: Path,
    chip: Chip,
    include_dirs: Sequence[Path] = (),
    defines: Mapping[str, str] | None = None,
    libraries: Sequence[Path] = (),
) -> Operator | None:
    """The project of a kernel file or an operator's folder; None if it has no host code."""
    project = find_project(kernel, chip)
    entry = None if kernel.is_dir() else kernel.resolve()
    if project is None:
        return None
    from ututil_simulators.host.build import HostBuild
    from ututil_simulators.host.headers import INCLUDE
    from ututil_simulators.host.sources import declared_operators, host_sources, inference_sources

    build = HostBuild(project, include_dirs, defines or {}, libraries)
    if not (sources := host_sources(build, entry)):
        return None
    inferring = [
        path for name in sorted(declared_operators(sources)) for path in inference_sources(build, name)
    ]
    inference_error = None
    try:
        built = build.build(with_inference := list(dict.fromkeys([*sources, *inferring])))
        sources = with_inference
    except InputError as error:
        if set(inferring) <= set(sources):
            raise
        # A case that gives its outputs can run without it.
        built, inference_error = build.build(sources), str(error)
    noted = _choose(run_host(built.path, "describe").operators or [], project.folder, entry)
    configs = noted["registered_configs"] | noted["configs"]
    config = configs.get(chip.soc, {})
    try:
        entry = entry or find_entry_file(project, noted["name"], config.get("opFile.value"))
    except InputError:
        if config:
            raise
        raise wrong_chip(project.folder, noted["name"], tuple(configs), chip) from None

    own_folders = (*project.kernel_include_dirs(), *sibling_include_dirs(project))
    macros = {**project.hints.kernel_defines, **(defines or {})}
    whole = with_libraries(
        Kernel(entry, include_dirs=(*include_dirs, *own_folders), defines=macros, libraries=tuple(libraries))
    )
    if scheme := _unread_scheme(whole, chip, {path.resolve() for path in built.sources}):
        built = build.build([*sources, scheme])

    inputs, outputs = _parameters(noted, config)
    read = dict.fromkeys(path.resolve() for path in built.sources)
    return Operator(
        name=noted["name"],
        inputs=inputs,
        outputs=outputs,
        attrs=tuple(_attribute(name, each) for name, each in noted["attrs"].items()),
        socs=tuple(configs),
        kernel=entry,
        library=built.path,
        sources=tuple(
            path
            for path in read
            if not any(map(path.is_relative_to, (INCLUDE.parent, built.path.parent.resolve())))
        ),
        libraries=tuple(dict.fromkeys([*whole.libraries, *build.libraries])),
        tiling_structs=msgspec.convert(noted["structs"], dict[str, Layout]),
        kernel_include_dirs=tuple(each for each in whole.include_dirs if each not in include_dirs),
        kernel_defines=project.hints.kernel_defines,
        auto_sync=auto_sync(project, noted["name"], chip),
        has_tiling=noted["has_tiling"],
        infers=noted["infers"],
        inference_error=inference_error,
        strict_formats=noted.get("strict_formats", False),
        launch_when_empty=noted["launch_when_empty"],
    )


def _unread_scheme(kernel: Kernel, chip: Chip, read: set[Path]) -> Path | None:
    """A tiling function may set a template key as a bare number, without the header that explains it."""
    headers = possible_includes([kernel.path], (kernel.path.parent, *kernel.include_dirs))[1:]
    schemes = {path for path in headers if "ASCENDC_TPL_ARGS_DECL" in read_source(path)}
    if not schemes or schemes & read:
        return None
    return next((path for path in sources_in_order(kernel, chip) if path in schemes), None)


def wrong_chip(where: Path, op_type: str, socs: Sequence[str], chip: Chip) -> InputError:
    return InputError(
        f"{where}: {op_type} has no code for {chip.name}; its OpDef declares {', '.join(socs) or 'no chip'}. "
        "Choose the chip with --soc"
    )


def _choose(operators: list[Noted], folder: Path, kernel: Path | None) -> Noted:
    by_name = {noted["name"]: noted for noted in operators}
    if not operators:
        raise InputError(f"{folder / 'op_host'}: no OpDef is registered with OP_ADD")
    if len(operators) == 1:
        return operators[0]
    if name := pick_operator(by_name, kernel or folder):
        return by_name[name]
    for noted in operators:
        files = [squash(config.get("opFile.value", "")) for config in noted["configs"].values()]
        if kernel and squash(kernel.stem) in files:
            return noted
    raise InputError(
        f"{folder} holds several operators ({', '.join(by_name)}); "
        "name the kernel file of one with --kernel, such as op_kernel/add_custom.cpp for AddCustom"
    )


def _attribute(name: str, noted: Noted) -> Attribute:
    kind, default = noted.get("type", "int"), noted.get("default")
    if default is not None and kind.endswith("float"):
        # The shortest decimal that is the same float32: 0.1, not 0.10000000149.
        default = np.array(default, np.float32).astype(str).astype(float).tolist()
    is_required = noted.get("required", True) and default is None
    return Attribute(name, kind, is_required, default, noted.get("version", 0))


def _parameters(noted: Noted, config: Noted) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
    """Inputs and outputs, with this chip's own declarations laid over the common ones."""
    declared = {
        (side, name): _overlay(each, config.get(side, {}).get(name, {}))
        for side in ("inputs", "outputs")
        for name, each in (config.get(side, {}) | noted[side] if not noted[side] else noted[side]).items()
    }
    columns = _combinations(noted["name"], declared)

    def parameter(side: str, index: int, name: str) -> Parameter:
        each = declared[side, name]
        by_registration = side == "inputs" and noted["value_depend"] >> index & 1
        return Parameter(
            name,
            _KINDS.get(each.get("option", 0), "required"),
            tuple(map(from_ge_type, columns[side, name, "dtype"])),
            tuple(columns[side, name, "format"]),
            bool(each.get("value_depend") or by_registration),
            tuple(each.get("initial", ())),
            each.get("computed_shape", False),
            each.get("given_as", "array" if each.get("value_depend") else "tensor"),
            each.get("takes_strides", False),
            from_ge_type(each.get("to_dtype", "")),
            each.get("to_input", ""),
            each.get("version", 0),
        )

    inputs, outputs = (
        tuple(parameter(side, index, name) for index, name in enumerate(n for s, n in declared if s == side))
        for side in ("inputs", "outputs")
    )
    return inputs, outputs


def _overlay(common: Noted, own: Noted) -> Noted:
    """A chip that declares dtypes or formats replaces the common ones, in whichever way either is given."""
    replaced = tuple(aspect for aspect in ("dtype", "format") if any(key.startswith(aspect) for key in own))
    return {key: value for key, value in common.items() if not key.startswith(replaced)} | own


def _combinations(
    op_type: str, declared: dict[tuple[str, str], Noted]
) -> dict[tuple[str, str, str], list[str]]:
    """A column of equal length for each dtype and format. DataType and Format give their items in step,
    DataTypeList and FormatList go with everything, and Follow copies an input's column."""
    aspects = [(*key, aspect) for key in declared for aspect in ("dtype", "format")]
    in_step = {key: items for key in aspects if (items := declared[key[:2]].get(f"{key[2]}s"))}
    crossed = {key: items for key in aspects if (items := declared[key[:2]].get(f"{key[2]}_list"))}
    steps = max(map(len, in_step.values()), default=1)
    if steps * math.prod(map(len, crossed.values())) > MAX_COMBINATIONS:
        raise InputError(
            f"the OpDef of {op_type} allows over {MAX_COMBINATIONS} dtype and format combinations"
        )
    columns: dict[tuple[str, str, str], list[str]] = {key: [] for key in aspects}
    for step, *choices in itertools.product(range(steps), *crossed.values()):
        row = {key: items[min(step, len(items) - 1)] for key, items in in_step.items()}
        for key, item in (row | dict(zip(crossed, choices, strict=True))).items():
            columns[key].append(item)
    for side, name, aspect in aspects:
        if leader := declared[side, name].get(f"{aspect}_follows"):
            columns[side, name, aspect] = columns.get(("inputs", leader, aspect), [])
    return columns
