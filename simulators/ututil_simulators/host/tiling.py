"""Completes a launch by calling the operator's tiling function."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.reach import Key
from ututil_simulators.chips import Chip
from ututil_simulators.host.arguments import match_attrs, match_tensors
from ututil_simulators.host.describe import wrong_chip
from ututil_simulators.host.layout import Layout, declare, read_values, with_value
from ututil_simulators.host.names import from_ge_type, ge_enumerator, is_arch_folder
from ututil_simulators.host.opdef import Operator, Parameter
from ututil_simulators.host.plain_structs import plain_layout
from ututil_simulators.host.protocol import Answers, encode_call, refusal, run_host
from ututil_simulators.launch import Argument, Kernel, Launch, Tensor, flatten
from ututil_simulators.toolchain import coverage
from ututil_simulators.toolchain.dependencies import possible_includes
from ututil_simulators.toolchain.source import read_source
from ututil_simulators.toolchain.structs import cpp_type


class Tiled(NamedTuple):
    launch: Launch
    values: dict[str, Any]  # the tiling struct's fields, for the report


def apply_tiling(operator: Operator, launch: Launch, changes: Mapping[str, int] | None = None) -> Tiled:
    """`launch.block_dim` is the core count that the tiling function is told. Raises Refusal.

    The result has 0 blocks where CANN would not start the kernel, because every output is empty.
    `changes` overwrite fields that the function has set.
    """
    require_tiling(operator, launch.chip)
    updated = [] if operator.outputs else _updated_inputs(operator, launch)
    inputs, outputs, combination = match_tensors(operator, launch.inputs, [] if updated else launch.outputs)
    launch = replace(launch, inputs=inputs, outputs=outputs)
    call = encode_call(operator, launch, match_attrs(operator, launch.attrs))
    answers = run_host(operator.library, "tile", call)
    if measurement := coverage.measurement():
        file = os.path.normpath(launch.kernel.path.absolute())
        measurement.known.keys.update(Key(file, int(key)) for key in answers.selected_keys.split())
    if answers.status:
        raise refusal(answers, "tiling")

    block_dim = answers.block_dim
    if not any(math.prod(tensor.shape) for tensor in flatten(outputs)) and operator.outputs:
        block_dim = block_dim if operator.launch_when_empty else 0
    elif block_dim == 0:
        raise InputError(f"the tiling function of {operator.name} left the block count at 0; see SetBlockDim")
    outputs = [_prefill(*pair, combination) for pair in zip(operator.outputs, outputs, strict=True)]

    sources = {parameter.name: argument for parameter, argument in zip(operator.inputs, inputs, strict=True)}
    outputs = [
        _in_place(output, sources.get(each.name))
        for each, output in zip(operator.outputs, outputs, strict=True)
    ]

    if _keeps_state(operator):
        launch = replace(launch, inputs=[_as_state(each) for each in inputs])

    if any(each.computed_shape for each in operator.outputs):
        pairs = zip(operator.outputs, outputs, strict=True)
        computed = flatten([output for each, output in pairs if each.computed_shape])
        words = np.zeros(9 * max(len(computed), 1), np.uint64)  # for each, a rank and up to 8 dimensions
        outputs.append(Tensor("output shapes", words.dtype, words.shape, words))

    data = bytes.fromhex(answers.data)
    layout = _registered_struct(operator, answers.key)
    if answers.plain_struct:
        layout = plain_layout(operator.library, answers.plain_struct)
    for name, value in (changes or {}).items():
        data = with_value(layout, data, name, value)
    kernel = with_tiling_structs(
        operator, configure_kernel(operator, launch.kernel, combination), answers.key, answers.selected_struct
    )
    if answers.kernel_type:
        kernel = replace(kernel, defines={"UTUTIL_KERNEL_TYPE": answers.kernel_type, **kernel.defines})
    completed = replace(
        launch,
        kernel=replace(kernel, template_args=_template_args(kernel, launch.chip, answers)),
        outputs=[*outputs, *updated],
        block_dim=block_dim,
        workspace=max(answers.workspace - launch.chip.system_workspace, 0),
        tiling=data,
        tiling_key=answers.key,
        starts_together=answers.schedule_mode == 1,
        auto_sync=launch.auto_sync and operator.auto_sync,
    )
    return Tiled(completed, read_values(layout, data) if layout else {})


def require_tiling(operator: Operator, chip: Chip) -> None:
    if not operator.has_tiling:
        if chip.soc not in operator.socs:
            raise wrong_chip(operator.kernel, operator.name, operator.socs, chip)
        raise InputError(
            f"{operator.kernel}: the host code registers no tiling function for {operator.name}; "
            "register one, or give the case a `tiling`"
        )


def _registered_struct(operator: Operator, tiling_key: int) -> Layout | None:
    structs = operator.tiling_structs
    return structs.get(f"{operator.name}_{tiling_key}", structs.get(operator.name))


def with_tiling_structs(operator: Operator, kernel: Kernel, tiling_key: int, selected: str | None) -> Kernel:
    """The kernel with the structs that CANN generates for it. A template key may have `selected` one."""
    registered = _registered_struct(operator, tiling_key)
    named = f"#define UTUTIL_TILING_STRUCT {registered.name}\n" if registered else ""
    if selected:
        named += "#undef GET_TILING_DATA\n"
        named += f"#define GET_TILING_DATA(...) GET_TILING_DATA_WITH_STRUCT({selected}, __VA_ARGS__)\n"
    own = _kernels_own_structs(operator, kernel)
    structs = (each for each in operator.tiling_structs.values() if each.name not in own)
    return replace(kernel, prelude=declare(structs) + named)


def _kernels_own_structs(operator: Operator, kernel: Kernel) -> set[str]:
    """Those that the kernel registers and defines, under a name that some host code has too."""
    names = {each.name for each in operator.tiling_structs.values()}
    code = read_source(operator.kernel) if names else ""
    names &= set(re.findall(r"\bREGISTER_TILING_DEFAULT\((\w+)\)", code))
    headers = possible_includes([operator.kernel], kernel.include_dirs) if names else []
    # Where the file chooses by chip, one chip's header tells nothing about the others.
    texts = (
        read_source(each) for each in headers if "#if" not in code or not is_arch_folder(each.parent.name)
    )
    return names & {name for text in texts for name in re.findall(r"\b(?:struct|class) (\w+)\s*\{", text)}


def configure_kernel(operator: Operator, kernel: Kernel, combination: int) -> Kernel:
    """The kernel with the include folders and macros that CANN's build gives it. The user's own win."""
    defines = dict(operator.kernel_defines)
    named = {parameter.name.upper(): parameter for parameter in operator.inputs}
    for parameter in operator.outputs:
        name = parameter.name.upper()
        named[f"{name}_REF" if name in named else name] = parameter  # in place of the input of that name
    for name, parameter in named.items():
        if parameter.dtypes:
            dtype = parameter.dtypes[combination]
            defines[f"DTYPE_{name}"] = cpp_type(dtype)
            defines[f"ORIG_DTYPE_{name}"] = ge_enumerator(dtype)
        if parameter.formats:
            defines[f"FORMAT_{name}"] = f"FORMAT_{parameter.formats[combination]}"
    return replace(
        kernel,
        include_dirs=(*kernel.include_dirs, *operator.kernel_include_dirs),
        defines=defines | dict(kernel.defines),
        libraries=tuple(dict.fromkeys((*kernel.libraries, *operator.libraries))),
    )


def _prefill(parameter: Parameter, output: Argument, combination: int) -> Argument:
    """An output with an InitValue is filled before the kernel starts. aclnn does so without SetNeedAtomic."""
    if not parameter.initial or output is None:
        return output
    value = parameter.initial[combination if combination < len(parameter.initial) else 0]
    filled = [replace(each, data=np.full(each.shape, value).astype(each.dtype)) for each in flatten([output])]
    return filled if isinstance(output, list) else filled[0]


def _in_place(output: Argument, source: Argument) -> Argument:
    """An output that the OpDef names like an input is that input's memory."""
    tensors, sources = flatten([output]), flatten([source])
    if not tensors or len(tensors) != len(sources):
        return output
    marked = [replace(tensor, in_place_of=each.name) for tensor, each in zip(tensors, sources, strict=True)]
    return marked if isinstance(output, list) else marked[0]


def _keeps_state(operator: Operator) -> bool:
    """An optimizer such as ApplyAdadelta declares one output in place, and updates its other inputs too."""
    in_place = {each.name for each in operator.inputs} & {each.name for each in operator.outputs}
    return not operator.outputs or bool(in_place and "Apply" in operator.name)


def _as_state(argument: Argument) -> Argument:
    marked = [replace(tensor, is_state=True) for tensor in flatten([argument])]
    return marked if isinstance(argument, list) else next(iter(marked), None)


def _updated_inputs(operator: Operator, launch: Launch) -> list[Tensor]:
    """An operator without outputs works on its inputs, and a case's outputs say on which."""
    inputs = {tensor.name: tensor for tensor in flatten(launch.inputs)}
    updated = []
    for output in flatten(launch.outputs):
        source = inputs.get(output.name.removesuffix("_out"))
        if source is None or (source.dtype, source.shape) != (output.dtype, output.shape):
            raise InputError(
                f"{operator.name} declares no outputs, so the case's output {output.name} must have the "
                f"name, dtype and shape of the input that it updates ({', '.join(inputs)})"
            )
        updated.append(replace(output, in_place_of=source.name, is_argument=False))
    return updated


def _template_args(kernel: Kernel, chip: Chip, answers: Answers) -> tuple[str, ...]:
    """What the tiling key stands for, where the entry is a template that the case leaves open."""
    has_scheme = answers.bad_key is not None or answers.template_arguments
    if kernel.entry_arguments or not has_scheme or not _entry_is_template(kernel, chip, answers.key):
        return kernel.template_args
    if answers.bad_key is not None:
        raise InputError(f"tiling key {answers.key} selects no kernel: {answers.bad_key}")
    return tuple(
        cpp_type(from_ge_type(value)) if isinstance(value, str) else str(value)
        for value in answers.template_arguments.values()
    )


def _entry_is_template(kernel: Kernel, chip: Chip, tiling_key: int) -> bool:
    from ututil_simulators.ascendc.entries import choose_entry
    from ututil_simulators.ascendc.scan import scan_kernel

    if kernel.path.suffix.lower() == ".py":
        return False
    try:
        return choose_entry(
            kernel.path, scan_kernel(kernel, chip, tiling_key).entries, kernel.entry_name
        ).is_template
    except (
        InputError
    ):  # the simulator says why, or has headers that we lack; with such keys it is the usual form
        return True
