"""Chooses, with no case, one of the builds that CANN makes of an operator's kernel."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_simulators.ascendc.build import read_kernel
from ututil_simulators.ascendc.entries import choose_entry
from ututil_simulators.chips import Chip
from ututil_simulators.host.opdef import Operator
from ututil_simulators.host.tiling import configure_kernel, with_tiling_structs
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.source import closing, split_list
from ututil_simulators.toolchain.structs import cpp_type

_KERNEL_TYPES = {
    0: "AIV_ONLY",
    1: "AIC_ONLY",
    4: "MIX_AIV_1_0",
    5: "MIX_AIC_1_0",
    6: "MIX_AIC_1_1",
    7: "MIX_AIC_1_2",
}
_TESTED_KEY = re.compile(r"\b0UL == \( ?(\d+)[uUlL]* ?\)")  # TILING_KEY_IS, expanded with the key at 0


class Variant(NamedTuple):
    kernel: Kernel
    tiling_key: int
    dtypes: dict[str, str]  # by parameter


def representative(operator: Operator, kernel: Kernel, chip: Chip) -> Variant:
    """The OpDef's first combination of dtypes, with the first key that the kernel tests or selects."""
    parameters = [each for each in (*operator.inputs, *operator.outputs) if each.dtypes]
    rows = zip(*(each.dtypes for each in parameters), strict=False)
    combination = next((index for index, row in enumerate(rows) if set(row) <= ELEMENT_TYPES.keys()), 0)
    dtypes = {each.name: each.dtypes[combination] for each in parameters}
    kernel = configure_kernel(operator, replace(kernel, path=operator.kernel), combination)

    listing = replace(kernel, defines={**kernel.defines, "UTUTIL_LIST_KEYS": "1"})
    scan = read_kernel(listing, chip)
    key = next(map(int, _TESTED_KEY.findall(scan.code)), 0)
    struct = None
    if choose_entry(kernel.path, scan.entries, kernel.entry_name).is_template and not kernel.entry_arguments:
        kernel, struct = _with_first_selection(operator, kernel, scan.code, dtypes)
    return Variant(with_tiling_structs(operator, kernel, key, struct), key, dtypes)


def _calls(code: str, name: str) -> Iterator[tuple[str, str]]:
    """The pattern's group and the text between the parentheses, for each call of a macro."""
    for match in re.finditer(rf"\b{name} ?\(", code):
        yield match[1], code[match.end() : closing(code, match.end() - 1)]


def _with_first_selection(
    operator: Operator, kernel: Kernel, code: str, dtypes: dict[str, str]
) -> tuple[Kernel, str | None]:
    """The kernel's own preprocessing is read, because many list their selections by dtype with #if."""
    declared = next(_calls(code, "(ASCENDC_TPL_ARGS_DECL)"), ("", ""))[1]
    selected = next(_calls(code, "(ASCENDC_TPL_ARGS_SEL)"), ("", ""))[1]
    values: dict[str, str] = {}
    defines, struct = dict(kernel.defines), None
    for text, role in ((declared, "DECL"), (selected, "SEL")):
        for kind, listed in _calls(text, rf"ASCENDC_TPL_(\w+)_{role}"):
            name, *given = split_list(listed)
            if kind == "TILING_STRUCT":
                struct = name
            elif kind.endswith("KERNEL_TYPE") and (number := (given or [name])[0]).isdecimal():
                defines["UTUTIL_KERNEL_TYPE"] = f"KERNEL_TYPE_{_KERNEL_TYPES.get(int(number), '')}"
            if kind == "UINT":
                mode, *given = given[role == "DECL" :]
                given = given if mode == "1" else given[1:]  # ranges come after their count
            if given and (role == "DECL" or name in values):
                values[name] = _type_for(operator, given[0], dtypes) if kind == "DATATYPE" else given[0]
    return replace(kernel, template_args=tuple(values.values()), defines=defines), struct


def _type_for(operator: Operator, value: str, dtypes: dict[str, str]) -> str:
    if match := re.fullmatch(r"ASCENDC_TPL_(INPUT|OUTPUT) ?\( ?(\d+) ?\)", value):
        parameters = operator.inputs if match[1] == "INPUT" else operator.outputs
        names = [each.name for each in parameters[int(match[2]) :] if each.name in dtypes]
        return cpp_type(dtypes[names[0]]) if names else value
    spelled = value.removeprefix("C_").removeprefix("ge::")
    named = (name for name, each in ELEMENT_TYPES.items() if spelled in (each.cann, str(each.cann_number)))
    return next(map(cpp_type, named), value)
