"""Registers as small memories, and the lanes that instructions cut from them and from UB."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ututil_dumps.base.dtypes import is_bool
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.lanes import tensor_at
from ututil_simulators.emulator.machine.memory import POISON, Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Picked, Strided
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import Buffer

VL = 256  # bytes in a register, and bits in a mask
_SPARE_NUMBERS = 4096  # past those that reg_types.h hands out

Index = range | np.ndarray  # some lanes, by number
_Function = TypeVar("_Function", bound=Callable[..., Any])


def numbers(index: Index) -> np.ndarray:
    return np.arange(index.start, index.stop, index.step) if isinstance(index, range) else index


def spread(index: Index, step: int, first: int = 0) -> Index:
    """Lane `first + step * i` for each lane `i`."""
    if isinstance(index, range):
        return range(first + step * index.start, first + step * index.stop, step * index.step)
    return first + step * index


class Row:
    """A row of evenly spaced elements. Indexing it with lane numbers gives an operand."""

    def __init__(self, operand: Strided) -> None:
        self.all, self.count, self.dtype = operand, operand.shape[0], operand.dtype
        self._pitch = operand.strides[0] if operand.strides else operand.dtype.itemsize
        # Listeners cache their work by operand, so the same lanes give the same one.
        self._cut: dict[range, Operand] = {range(self.count): operand}

    def __getitem__(self, index: Index) -> Operand:
        row = self.all
        if not isinstance(index, range):
            return Picked(row.memory, row.start, row.dtype, row.first + index * self._pitch, row.buffer)
        if index not in self._cut:
            self._cut[index] = self.grid((len(index),), (index.step,), index.start)
        return self._cut[index]

    def grid(self, shape: tuple[int, ...], steps: tuple[int, ...], first: int = 0) -> Strided:
        row, strides = self.all, tuple(step * self._pitch for step in steps)
        skip = row.first - row.start + first * self._pitch
        return Strided(row.memory, row.start, row.dtype, shape, strides, row.buffer, skip)


@api_type
class RegisterName(NamedTuple):
    """A register as a kernel passes it; see reg_types.h."""

    kind: str
    line: int
    number: int
    part: int
    is_new: bool
    dtype: np.dtype
    width: int  # 2 for RegTraitNumTwo


@api_type
class UbPointer(NamedTuple):
    address: int
    dtype: np.dtype


class Storage:
    """The bytes behind one declaration. A pair is kept as whole elements; a mask has a byte for each bit."""

    def __init__(self, name: RegisterName) -> None:
        title, data = f"the {name.kind} of line {name.line}", np.full(2 * VL, POISON, np.uint8)
        self.memory = Memory("REG", title, "local", len(data), data, (name.number + 1) * len(data))
        self.rows: dict[tuple[np.dtype, int, int], Row] = {}
        self.stale = False  # it has been declared anew, and still holds what its last life left
        self.fixed = False  # a mask that depends on no data

    def bytes(self, count: int) -> Strided:
        key = UNSIGNED[1], 0, count
        if key not in self.rows:
            self.rows[key] = Row(Strided(self.memory, 0, UNSIGNED[1], (count,)))
        return self.rows[key].all

    def renew(self) -> None:
        self.memory.data[:] = POISON
        self.memory, self.rows, self.stale = replace(self.memory), {}, False


class Register:
    """A RegTensor, a MaskReg or an UnalignReg. An instruction reads its sources before it writes."""

    def __init__(self, storage: Storage, name: RegisterName) -> None:
        self.storage, self.is_mask, self.line = storage, name.kind == "MaskReg", name.line
        self.dtype = UNSIGNED[1] if is_bool(name.dtype) else name.dtype
        self.size = VL * name.width
        self.count = self.size // self.dtype.itemsize
        self._part = name.part if name.width == 1 else 0

    def read(self, dtype: np.dtype | None = None) -> Row:
        if self.storage.stale:
            self.storage.renew()
        return self._lanes(dtype)

    def write(self, dtype: np.dtype | None = None) -> Row:
        """For an instruction that sets every lane, or has read those it keeps."""
        if self.storage.stale and self._part:
            self.storage.renew()
        self.storage.stale = self.storage.fixed = False
        return self._lanes(dtype)

    def _lanes(self, dtype: np.dtype | None) -> Row:
        dtype = self.dtype if dtype is None else dtype
        key, size = (dtype, self._part, self.size), dtype.itemsize
        if key not in self.storage.rows:
            if self._part and size != 4:
                raise Fault("unsupported", f"half of a RegTraitNumTwo register as {dtype} is not emulated")
            pitch, skip = (2 * size, (self._part - 1) * size) if self._part else (size, 0)
            row = Strided(self.storage.memory, 0, dtype, (self.size // size,), (pitch,), None, skip)
            self.storage.rows[key] = Row(row)
        return self.storage.rows[key]


@dataclass(frozen=True)
class Address:
    """A typed place in UB."""

    core: Core
    start: int
    dtype: np.dtype

    def lanes(self, count: int, dtype: np.dtype | None = None, skip: int = 0) -> Row:
        """`count` elements, from `skip` bytes on."""
        dtype = self.dtype if dtype is None else dtype
        stop = self.start + skip + count * dtype.itemsize
        buffer = self.core.state(RegisterFile).holder(self.core, self.start, stop)
        return Row(Strided(self.core.memory("UB"), self.start, dtype, (count,), None, buffer, skip))


class RegisterFile:
    """One core's registers."""

    storage_type = Storage

    def __init__(self) -> None:
        self._storage: dict[tuple[str, int, int], Storage] = {}
        self._registers: dict[RegisterName, Register] = {}

    def find(self, name: RegisterName) -> Register:
        register = self._registers.get(name)
        if register is None:
            if name[:3] not in self._storage:
                self._storage[name[:3]] = self.storage_type(name)
            register = self._registers[name] = Register(self._storage[name[:3]], name)
        if name.is_new:
            register.storage.stale, register.storage.fixed = True, False
        return register

    def holder(self, core: Core, start: int, stop: int) -> Buffer | None:
        """A pointer does not tell its buffer. Where pools share the place, take the likeliest."""
        ub = core.memory("UB")
        holders = [
            each
            for each in core.buffers[-128:]
            if each.start <= start < each.start + each.size and each.memory is ub
        ]
        if len(holders) < 2:
            return holders[0] if holders else None
        return max(
            holders, key=lambda each: (each.state != "free", stop <= each.start + each.size, each.index)
        )

    def spare(self, like: Register, number: int) -> Register:
        """Room for the old value of a register that an instruction both reads and writes."""
        kind, width = "MaskReg" if like.is_mask else "RegTensor", like.size // VL
        return self.find(RegisterName(kind, like.line, _SPARE_NUMBERS + number, 0, False, like.dtype, width))


def register_instruction(
    *names: str, types: str | None = None, **rules: Any
) -> Callable[[_Function], _Function]:
    """Register `Reg::name`. The function gets each register as a Register, each pointer as an Address."""

    def register(function: _Function) -> _Function:
        @functools.wraps(function)
        def run(core: Core, *arguments: Any, **options: Any) -> Any:
            find = core.state(RegisterFile).find
            resolved = [
                find(each)
                if type(each) is RegisterName
                else _address(core, each)
                if type(each) is UbPointer
                else each
                for each in arguments
            ]
            return function(core, *resolved, **options)

        rules["types"] = types and {"950": types}
        instruction(*(f"Reg::{name}" for name in names), cost="register", **rules)(run)
        return function

    return register


def _address(core: Core, pointer: UbPointer) -> Address:
    dtype = UNSIGNED[1] if is_bool(pointer.dtype) else pointer.dtype
    start = tensor_at(core, pointer.address, dtype).start
    return Address(core, start - (start >> 31 << 32), dtype)


@instruction("Reg::TooManyRegisters")
def too_many_registers(core: Core) -> None:
    raise Fault("unsupported", f"more than {_SPARE_NUMBERS} registers at once are not emulated")
