"""Where a matrix's elements lie. In every layout, an offset is a row's part plus a column's part."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_packed
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.tensors import Tensor

SIDE = 16  # rows in a fractal; its columns fill one block, except in L0C, where there are 16 of them too
FRACTAL = SIDE * BLOCK
_REMEMBERED = 256


class Axis(NamedTuple):
    """Indices from `first`, `step` bytes apart; with a `group`, each group starts `jump` after the last."""

    length: int
    step: int
    group: int = 0
    jump: int = 0
    first: int = 0
    packed: bool = False  # two indices share a byte, and the other fields count bytes
    shared: int = 1  # so many indices in turn have the same element, as with an MX scale

    def part(self, first: int, length: int) -> "Axis":
        return self._replace(first=self.first + first, length=length)

    def indices(self) -> np.ndarray:
        return np.arange(self.first, self.first + self.length)

    def offsets(self) -> np.ndarray:
        indices = self.indices() // (2 if self.packed else self.shared)
        return (
            indices // self.group * self.jump + indices % self.group * self.step
            if self.group
            else indices * self.step
        )

    @property
    def is_even(self) -> bool:
        return (
            not self.packed
            and self.shared == 1
            and (not self.group or self.first + self.length <= self.group)
        )


ONE = Axis(1, 0)


class Layout(NamedTuple):
    rows: Axis
    columns: Axis

    @property
    def transposed(self) -> "Layout":
        return Layout(self.columns, self.rows)

    @property
    def packed(self) -> "Layout":
        """The same for a 4-bit type, given as if its elements were bytes."""
        return Layout(self.rows, self.columns._replace(packed=True))


def nd(rows: int, columns: int, size: int, pitch: int) -> Layout:
    """Row after row, `pitch` elements from start to start."""
    return Layout(Axis(rows, pitch * size), Axis(columns, size))


def nz(rows: int, columns: int, size: int, height: int, width: int = 0) -> Layout:
    """Strips of `width` columns (a block's worth unless given), each with room for `height` rows."""
    width = width or BLOCK // size
    return Layout(Axis(rows, width * size), Axis(columns, size, width, height * width * size))


def zz(rows: int, columns: int, size: int, across: int) -> Layout:
    """Fractals row after row, `across` of them in each."""
    return Layout(Axis(rows, BLOCK, SIDE, across * FRACTAL), Axis(columns, size, BLOCK // size, FRACTAL))


@dataclass
class _Operands:
    known: dict[tuple[object, ...], Operand] = field(default_factory=dict)

    def steady_state(self) -> None:
        """It only saves work."""


def cut(core: Core, tensor: Tensor, *axes: Axis, skip: int = 0) -> Operand:
    """The operand with these axes. Tile loops ask for the same few, and listeners cache by operand."""
    known = core.state(_Operands).known
    key = (tensor.memory, tensor.start, tensor.dtype, tensor.buffer, axes, skip)
    if key not in known:
        if len(known) >= _REMEMBERED:
            known.clear()
        known[key] = _cut(core, tensor, axes, skip)
    return known[key]


def _cut(core: Core, tensor: Tensor, axes: tuple[Axis, ...], skip: int) -> Operand:
    shape = tuple(axis.length for axis in axes)
    if all(axis.is_even for axis in axes):
        skip += sum(axis.first * axis.step for axis in axes)
        return tensor.strided(shape, tuple(axis.step for axis in axes), skip)
    # Before an offset is worked out for each of what may be billions.
    shared = max(axis.shared for axis in axes)
    if (count := int(np.prod(shape, dtype=object))) > 2 * shared * len(tensor.memory.data):
        raise Fault(
            "out-of-bounds",
            f"{core.call} touches {count} elements, more than {tensor.memory.name} holds",
            buffer=tensor.memory.name,
            fix="Check the sizes in the parameter struct.",
        )
    if is_packed(tensor.dtype):
        tensor = tensor.ReinterpretCast(np.uint8)
    return tensor.picked(sum(np.ix_(*(axis.offsets() for axis in axes)), np.array(skip)))


def require_space(core: Core, role: str, tensor: Tensor, *spaces: str) -> None:
    if tensor.memory.space not in spaces:
        raise Fault(
            "invalid-argument",
            f"{core.call} needs its {role} in {' or '.join(spaces)}, but it is in {tensor.memory.space}",
        )
