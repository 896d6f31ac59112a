"""What a rehearsed call reads and writes, and which calls are alike enough to run as one."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.batches.rehearsal import (
    Declined,
    Form,
    LoggedCall,
    Rehearsed,
    Watched,
    fill,
)
from ututil_simulators.emulator.batches.stacking import can_stack
from ututil_simulators.emulator.instructions.reg.registers import VL, RegisterName, UbPointer
from ututil_simulators.emulator.machine.events import Effect, unchanged
from ututil_simulators.emulator.machine.operands import Bits, Operand, Strided

_REMEMBERED_CONSTANTS = 4096


class Role(NamedTuple):
    """Where an operand lies: in UB, or in a register's value from before the call or after it."""

    place: str  # "UB", "old" or "new"
    slot: int  # in the step's `in_ub`, `reads` or `writes`


class InUb(NamedTuple):
    operand: Operand
    written: bool
    register: Watched


class Step:
    """Its registers are numbered as the call's `keys`, and any spare ones after them."""

    def __init__(
        self,
        logged: LoggedCall,
        address: int,
        forms: Sequence[Form],
        contents: Sequence[bytes | None],
        found: Rehearsed,
    ) -> None:
        self.site, self.call, self.address = logged.site, found.call, address
        self.effects: Sequence[Effect] = found.effects or ()
        self.is_instruction, self.is_barrier = found.effects is not None, found.is_barrier
        self.memories = list(found.memories)
        self.reads: list[int] = []
        self.writes: list[int] = []
        self.in_ub: list[InUb] = []
        self._defined = [form.defined for form in forms]
        self._written: dict[int, int] = {}  # the bytes so far
        self._reread: set[int] = set()  # those of which it reads old bytes after writing others
        self.roles = [self._follow(effect) for effect in self.effects]
        # The old value shows through where the call writes less than all of it.
        self.kept = [
            (self._reading(number), Role("new", index))
            for index, number in enumerate(self.writes)
            if self._defined[number] & ~self._written[number] or number in self._reread
        ]
        after = [
            Form(form.defined | self._written.get(number, 0), *flags)
            for number, (form, flags) in enumerate(zip(forms, found.flags, strict=True))
        ]
        self.reformed = [(number, form) for number, form in enumerate(after) if form != forms[number]]
        self.width = 2 * VL if logged.wide else VL
        self.stacks = all(map(can_stack, self.effects))
        self.likeness = self._likeness(tuple(contents[number] for number in found.looked_at))
        self._constants: dict[tuple[bytes, ...], list[bytes]] = {}
        if found.carries and any(effect.compute is not unchanged for effect in self.effects):
            raise Declined(f"{self.call.name} computes with an UnalignReg")

    def _follow(self, effect: Effect) -> list[Role]:
        """The roles of its destination and its sources."""
        dst, first = effect.dst, effect.sources[0] if effect.sources else effect.dst
        if effect.compute is None or effect.atomic:
            raise Declined(f"{self.call.name} leaves arbitrary values")
        if any(each.memory.space != "REG" for each in effect.sources[1:]):
            raise Declined(f"{self.call.name} computes with UB")
        sources = [self._source(each, dst) for each in effect.sources]
        if dst.memory.space != "REG":
            return [self._ub(dst, True, first), *sources]
        number = self._number(dst)
        if number not in self.writes:
            self.writes.append(number)
        self._written[number] = self._written.get(number, 0) | _bytes_of(dst)
        return [Role("new", self.writes.index(number)), *sources]

    def _source(self, source: Operand, dst: Operand) -> Role:
        if source.memory.space != "REG":
            return self._ub(source, False, dst)
        number = self._number(source)
        old = _bytes_of(source) & ~self._written.get(number, 0)
        if old & ~self._defined[number]:
            raise Declined(f"{source.memory.name} is read before it is set")
        if number not in self.writes:
            return self._reading(number)
        if old:
            self._reread.add(number)
        return Role("new", self.writes.index(number))

    def _reading(self, number: int) -> Role:
        if number not in self.reads:
            self.reads.append(number)
        return Role("old", self.reads.index(number))

    def _ub(self, operand: Operand, written: bool, other: Operand) -> Role:
        register = other.memory
        if operand.memory.space != "UB" or register.space != "REG" or not isinstance(register, Watched):
            raise Declined(f"{self.call.name} is no move between UB and a register")
        self.in_ub.append(InUb(operand, written, register))
        return Role("UB", len(self.in_ub) - 1)

    def _number(self, operand: Operand) -> int:
        memory: Any = operand.memory
        if memory not in self.memories:
            self.memories.append(memory)
            self._defined.append(0)
        return self.memories.index(memory)

    def _likeness(self, seen: tuple[bytes | None, ...]) -> Hashable:
        """Equal for steps that differ only in their address and in the numbers of their registers."""
        layouts = [
            (role, _layout(operand, self.address if role.place == "UB" else 0))
            for effect, roles in zip(self.effects, self.roles, strict=True)
            for operand, role in zip((effect.dst, *effect.sources), roles, strict=True)
        ]
        arguments = map(_unplaced, (*self.call.arguments, *self.call.options.values()))
        return self.site, self.call.instruction, seen, *arguments, *layouts, *self.kept

    def constants(self, given: tuple[bytes, ...]) -> list[bytes]:
        """What it writes, from the contents of what it reads. For a step that does not touch UB."""
        if given not in self._constants:
            if len(self._constants) > _REMEMBERED_CONSTANTS:
                self._constants.clear()
            for memory in self.memories:
                memory.known = True
            for number, content in zip(self.reads, given, strict=True):
                fill(self.memories[number], content)
            for effect in self.effects:
                assert effect.compute
                effect.dst.store(effect.compute(*[source.load() for source in effect.sources]))
            self._constants[given] = [
                self.memories[number]
                .raw[: (self._defined[number] | self._written[number]).bit_length()]
                .tobytes()
                for number in self.writes
            ]
        return self._constants[given]


def _bytes_of(operand: Operand) -> int:
    """A bit for each byte that it touches in its register."""
    if operand.contiguous:
        return (1 << operand.high) - (1 << operand.low)
    touched = np.zeros(2 * VL, bool)
    touched[np.add.outer(operand.offsets(), np.arange(operand.dtype.itemsize))] = True
    return int.from_bytes(np.packbits(touched, bitorder="little").tobytes(), "little")


def _layout(operand: Operand, origin: int) -> Hashable:
    places: Hashable
    if isinstance(operand, Strided):
        places = operand.first - origin, operand.strides
    elif isinstance(operand, Bits):
        places = operand.start - origin, operand.positions.tobytes()
    else:
        places = (operand.offsets() - origin).tobytes()
    return operand.memory.name, operand.dtype, operand.shape, places


def _unplaced(argument: Any) -> Hashable:
    if type(argument) is RegisterName:
        return argument._replace(number=0)
    if type(argument) is UbPointer:
        return argument.dtype
    return (argument.dtype, argument.tobytes()) if isinstance(argument, np.generic) else argument
