"""GM and on-chip memories as byte arrays, laid out so that a C++ kernel can share them."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ututil_simulators.chips import KIB

BLOCK = 32  # bytes: the unit of every on-chip address and of most lengths
# Memory that nothing has written holds this byte: NaN in every floating type, so it cannot pass for data.
POISON = 0xFF
# A copy may run this far past a GM tensor and go on, since the chip would; checks judge the harm.
GM_SLACK = 256 * KIB

Role = Literal["input", "output", "workspace", "system", "argument", "local", "freed", "unallocated"]


def align_up(value: int, unit: int = BLOCK) -> int:
    return -(-value // unit) * unit


@dataclass(eq=False, slots=True)
class Memory:
    """One allocation in GM, or one on-chip memory of one core."""

    space: str  # GM, UB, L1, L0A, L0B, L0C, BT, FB or REG
    name: str  # the tensor's name in GM, else the space
    role: Role
    size: int  # bytes that belong to it; in GM, `data` goes on for GM_SLACK more
    data: np.ndarray
    address: int = 0  # of its first byte, as dumps show it
    pointer: int = 0  # of its first byte in this process, or 0 if C++ cannot reach it
    # For a device's allocation that is not yet full: 0xFF for each byte of `data` that nothing has written.
    unwritten: np.ndarray | None = None
    repeats: np.ndarray | None = None  # the bytes that it held again and again when the launch began
    notes: dict[type, Any] = field(default_factory=dict, init=False)  # what each listener keeps about it


def local_memory(space: str, size: int) -> Memory:
    return Memory(space, space, "local", size, np.full(size, POISON, np.uint8))
