"""How CANN spells chips and data types."""

import re

from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_simulators.chips import Chip

_SERIAL_NAMES = {"DT_BF16": "DT_BFLOAT16"}  # the one that the graph engine prints otherwise than it declares
_OURS = {_SERIAL_NAMES.get(each.cann, each.cann): name for name, each in ELEMENT_TYPES.items()}


def ge_enumerator(dtype: str) -> str:
    """DT_FLOAT for float32. A type of an OpDef that has no record keeps its name, in lower case."""
    return ELEMENT_TYPES[dtype].cann if dtype in ELEMENT_TYPES else f"DT_{dtype.upper()}"


def ge_type(dtype: str) -> str:
    """As the graph engine prints it."""
    return _SERIAL_NAMES.get(ge_enumerator(dtype), ge_enumerator(dtype))


def from_ge_type(name: str) -> str:
    return _OURS.get(name, name.removeprefix("DT_").lower())


def arch_folders(chip: Chip) -> tuple[str, ...]:
    """The subfolders in which a project keeps code for this chip alone."""
    return (*chip.arch_folders, chip.soc)


def is_arch_folder(name: str) -> bool:
    return re.fullmatch(r"arch\d+|ascend\d\w*", name) is not None


def squash(name: str) -> str:
    """The same for AddCustom and add_custom."""
    return name.replace("_", "").lower()
