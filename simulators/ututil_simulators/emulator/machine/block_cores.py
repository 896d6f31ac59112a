"""Which cores make up one block of a launch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.chips import Chip
from ututil_simulators.emulator.machine.core import CoreId
from ututil_simulators.emulator.machine.registry import running_core


class CoreMix(NamedTuple):
    cube: int
    vector: int

    def core_ids(self, block: int, chip: Chip) -> Sequence[CoreId]:
        if not self.cube or not chip.split_cores:
            return [CoreId(block, f"core{block}")]
        vectors = [
            CoreId(block, f"core{block}.veccore{index}", "vector", index, self.vector)
            for index in range(self.vector)
        ]
        return [CoreId(block, f"core{block}.cubecore0", "cube"), *vectors]


VECTOR_ONLY, CUBE_ONLY, MIXED = CoreMix(0, 1), CoreMix(1, 0), CoreMix(1, 2)
KERNEL_TYPES = {
    "KERNEL_TYPE_AIV_ONLY": VECTOR_ONLY,
    "KERNEL_TYPE_MIX_AIV_1_0": VECTOR_ONLY,
    "KERNEL_TYPE_AIC_ONLY": CUBE_ONLY,
    "KERNEL_TYPE_MIX_AIC_1_0": CUBE_ONLY,
    "KERNEL_TYPE_MIX_AIC_1_1": CoreMix(1, 1),
    "KERNEL_TYPE_MIX_AIC_1_2": MIXED,
}


@dataclass
class Qualifiers:
    """What a core's entry is declared with."""

    vector_only: bool = False  # __vector__, for which the chip does not schedule cores together


def mix_with_cube(code: str) -> CoreMix:
    """For a kernel that multiplies and declares no type: vector cores too, if its code has work for them."""
    drives_from_vector = "REGIST_MATMUL_OBJ" in code and "ASCENDC_CUBE_ONLY" not in code
    uses_vector = re.search(
        r"\b(VECIN|VECOUT|VECCALC|ASCEND_IS_AIV|AIV|__DAV_\w*VEC__)\b|TBuf(<\s*>|\(\))", code
    )
    return MIXED if drives_from_vector or uses_vector else CUBE_ONLY


def python_core_mix(path: Path, declared: object) -> CoreMix:
    """`declared` is the Python kernel's module-level KERNEL_TASK_TYPE_DEFAULT."""
    if declared is None:
        code = re.sub(r"#.*", "", path.read_text(encoding="utf-8-sig", errors="replace"))
        return mix_with_cube(code) if re.search(r"\b(Mmad|Matmul|MatmulImpl)\(", code) else VECTOR_ONLY
    if str(declared) not in KERNEL_TYPES:
        raise InputError(
            f"{path}: {declared!r} is no kernel type.{did_you_mean(str(declared), KERNEL_TYPES)}"
        )
    return KERNEL_TYPES[str(declared)]


@dataclass(frozen=True)
class OnUnit:
    """ASCEND_IS_AIC or ASCEND_IS_AIV in a Python kernel: true on that kind of core."""

    unit: str

    def __bool__(self) -> bool:
        core = running_core()
        return core.chip.split_cores and core.core_id.unit == self.unit


class ServingEnded(BaseException):
    """Ends a Python kernel on a cube core, where REGIST_MATMUL_OBJ returns from a C++ one."""
