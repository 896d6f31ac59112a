"""How CANN spells chips and data types."""

import re

from ututil_simulators.chips import Chip

_GE_TYPES = {"float32": "DT_FLOAT", "float64": "DT_DOUBLE"}
_ARCH_FOLDERS = {"910B": ("arch22", "arch32"), "950": ("arch35",), "310P": ("arch20",), "310B": ("arch30",)}


def ge_type(dtype: str) -> str:
    """The graph engine's name for a dtype: DT_FLOAT for float32."""
    return _GE_TYPES.get(dtype, f"DT_{dtype.upper()}")


def from_ge_type(name: str) -> str:
    ours = {theirs: ours for ours, theirs in _GE_TYPES.items()}
    return ours.get(name, name.removeprefix("DT_").lower())


def soc_name(chip: Chip) -> str:
    """As AddConfig takes it."""
    if chip.name.startswith("Ascend910_93"):
        return "ascend910_93"
    return "ascend910" if chip.family == "910A" else f"ascend{chip.family.lower()}"


def arch_folders(chip: Chip) -> tuple[str, ...]:
    """The subfolders in which a project keeps code for this chip alone."""
    return (*_ARCH_FOLDERS.get(chip.family, ()), soc_name(chip))


def is_arch_folder(name: str) -> bool:
    return re.fullmatch(r"arch\d+|ascend\d\w*", name) is not None


def squash(name: str) -> str:
    """The same for AddCustom and add_custom."""
    return name.replace("_", "").lower()
