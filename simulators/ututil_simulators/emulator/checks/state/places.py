"""The tensor or buffer that an operand belongs to."""

import numpy as np

from ututil_simulators.emulator.machine.events import BOUNDS_FIX
from ututil_simulators.emulator.machine.operands import Operand

_FIXES = {
    "workspace": "Make the workspace size that the host asks for agree with what the kernel uses.",
    "argument": "Make the kernel's tiling struct agree with the one that the host fills.",
    "local": "Give InitBuffer the size in bytes of the largest use, or shorten this one.",
}


def bounds_of(operand: Operand) -> tuple[int, int]:
    """The bytes of its memory that the operand may touch."""
    buffer = operand.buffer
    return (buffer.start, buffer.start + buffer.size) if buffer else (0, operand.memory.size)


def bounds_fix(operand: Operand) -> str:
    return _FIXES.get(operand.memory.role, BOUNDS_FIX)


def outside(operand: Operand) -> np.ndarray:
    """Which of its elements lie out of those bounds, wholly or in part."""
    (low, high), offsets = bounds_of(operand), operand.offsets()
    return (offsets < low) | (offsets + operand.dtype.itemsize > high)


def name_of(operand: Operand) -> str:
    return (operand.buffer or operand.memory).name


def describe(operand: Operand, low: int, high: int) -> str:
    """Bytes of the memory, counted from the start of the operand's tensor or buffer."""
    start, _ = bounds_of(operand)
    return f"bytes {low - start} to {high - start} of {titled(operand)}"


def titled(operand: Operand) -> str:
    """Its name as part of a sentence."""
    return f"the {operand.buffer.name}" if operand.buffer else operand.memory.name
