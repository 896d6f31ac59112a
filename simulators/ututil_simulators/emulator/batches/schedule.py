"""Turns a log of register calls into groups that can each run as one NumPy call.

Every value that a register takes is kept apart, so only true dependences order the calls: a value's use comes
after its making, and accesses to the same bytes of UB keep their order. Each call gets the lowest level that
these allow, and the alike calls of one level are a group. No loop is ever recognised as such.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ututil_simulators.emulator.batches.rehearsal import (
    Declined,
    Form,
    LoggedCall,
    RegisterKey,
    StandIn,
    all_bytes,
)
from ututil_simulators.emulator.batches.stacking import stacked
from ututil_simulators.emulator.batches.steps import Role, Step
from ututil_simulators.emulator.instructions.reg.registers import VL, RegisterFile, RegisterName
from ututil_simulators.emulator.machine.batch import Access, Single, Stream, buffer_number
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Operand

_UNSET = Form()


class Value:
    """One value of a register."""

    __slots__ = ("content", "level", "row")

    def __init__(self, content: bytes | None = None) -> None:
        self.content = content  # if it depends on no data
        self.level = 0  # of the call that makes it
        self.row = -1


@dataclass(eq=False, slots=True)
class Held:
    """A register, at some point of the log."""

    name: RegisterName
    form: Form
    value: Value


class Found(NamedTuple):
    """How a register was before the first call."""

    stale: bool
    fixed: bytes | None  # the bits of a mask that depends on no data

    @classmethod
    def on(cls, core: Core, name: RegisterName) -> "Found":
        storage = core.state(RegisterFile).find(name).storage
        return cls(storage.stale, storage.memory.data[:VL].tobytes() if storage.fixed else None)


@dataclass(eq=False, slots=True)
class Placed:
    """A step at one address."""

    step: Step
    single: Single
    in_ub: list[Operand]
    likeness: int


class Work(NamedTuple):
    """One call that has effects."""

    position: int
    placed: Placed
    reads: list[Value]
    writes: list[Value]


class Steps:
    """A launch's steps under one setting of the modes. Each is rehearsed when it is first needed."""

    def __init__(self) -> None:
        self._looked_at: dict[Hashable, tuple[int, ...]] = {}
        self._known: dict[Hashable, Step] = {}

    def __len__(self) -> int:
        return len(self._known)

    def find(self, stand_in: StandIn, logged: LoggedCall, address: int, held: list[Held]) -> Step:
        key = logged, address % BLOCK, *[each.form for each in held]
        looked_at = self._looked_at.get(key)
        if looked_at is not None and (
            step := self._known.get((key, *[held[number].value.content for number in looked_at]))
        ):
            return step
        forms, contents = [each.form for each in held], [each.value.content for each in held]
        found = stand_in.rehearse(logged, address, forms, contents)
        step = Step(logged, address, forms, contents, found)
        if not found.carries and self._looked_at.setdefault(key, found.looked_at) == found.looked_at:
            self._known[key, *[contents[number] for number in found.looked_at]] = step
        return step


class Places(dict[tuple[Step, int], Placed]):
    """Steps at their addresses, on cores with the same buffers. The operands are those of any such core."""

    def __init__(self) -> None:
        self._likenesses: dict[Hashable, int] = {}

    def add(self, core: Core, step: Step, address: int) -> Placed:
        ub, shift, in_ub = core.memory("UB"), address - step.address, []
        for operand, _, _ in step.in_ub:
            if operand.low + shift < 0 or operand.high + shift > ub.size:
                raise Declined(f"{step.call.name} leaves UB")
            asked, holder = operand.buffer, core.state(RegisterFile).holder
            buffer = asked and holder(core, asked.start + shift, asked.start + asked.size + shift)
            in_ub.append(stacked(operand, ub, buffer, [shift]))
        effects = step.effects
        if in_ub:
            effects = [_with_ub(*each, in_ub) for each in zip(effects, step.roles, strict=True)]
        if step not in self._likenesses:
            self._likenesses[step] = self._number(step.likeness)
        likeness = self._number((self._likenesses[step], *map(buffer_number, in_ub)))
        placed = self[step, address] = Placed(step, Single(step.site, step.call, effects), in_ub, likeness)
        return placed

    def _number(self, likeness: Hashable) -> int:
        return self._likenesses.setdefault(likeness, len(self._likenesses) + 1)


class Schedule:
    def __init__(
        self,
        core: Core,
        stand_in: StandIn,
        steps: Steps,
        places: Places,
        log: Iterable[tuple[LoggedCall, int]],
        closes: bool,
    ) -> None:
        """Raises Declined if the calls must run one by one. It changes nothing on the core."""
        self.stream = Stream([], [], [], closes)
        self.found: dict[RegisterName, Found] = {}  # the schedule holds only where these are the same
        self.taken: list[tuple[RegisterName, Value]] = []
        self.registers: dict[RegisterKey, Held] = {}  # in the end, as the calls leave them
        self.width = VL  # of the widest register
        self.last: Step
        self._places = places
        stand_in.begin(core)
        work = []
        for position, (call, address) in enumerate(log):
            try:
                if each := self._follow(core, stand_in, steps, call, address):
                    work.append(each)
            except Declined as declined:
                declined.position = position
                raise
        self.carries = bool(stand_in.carries)
        if self.carries and (not closes or any(each.count for each in stand_in.carries.values())):
            raise Declined("an UnalignReg outlives the calls")
        self.width = max([self.width, *[each.placed.step.width for each in work]])
        self.groups = _grouped(work, self.stream.accesses)

    def _follow(
        self, core: Core, stand_in: StandIn, steps: Steps, logged: LoggedCall, address: int
    ) -> Work | None:
        registers, stream = self.registers, self.stream
        try:
            held = [registers[key] for key in logged.keys]
        except KeyError:
            held = [self._meet(core, name, name[:3] in logged.new) for name in logged.names]
        for key in logged.new:
            registers[key].form, registers[key].value = _UNSET, Value()
        self.last = step = steps.find(stand_in, logged, address, held)
        for number, form in step.reformed:
            held[number].form = form
        if not step.is_instruction:
            return None
        placed = self._places.get((step, address)) or self._places.add(core, step, address)
        position = len(stream.singles)
        stream.singles.append(placed.single)
        if step.is_barrier:
            stream.barriers.append(position)
        for operand, (_, written, register) in zip(placed.in_ub, step.in_ub, strict=True):
            if operand.low < operand.high:
                stream.accesses.append(Access(position, placed.single, operand, written, register))
        reads = [held[number].value for number in step.reads]
        given = tuple([each.content for each in reads if each.content is not None])
        if len(given) == len(reads) and not step.in_ub:
            writes = list(map(Value, step.constants(given)))
        else:
            writes = [Value() for _ in step.writes]
        for number, value in zip(step.writes, writes, strict=True):
            if number < len(held):
                held[number].value = value
        return Work(position, placed, reads, writes) if step.effects else None

    def _meet(self, core: Core, name: RegisterName, is_new: bool) -> Held:
        if name[:3] not in self.registers:
            held = self.registers[name[:3]] = Held(name, _UNSET, Value())
            if not is_new:
                found = self.found[name] = Found.on(core, name)
                if not found.stale:
                    size = 2 * VL if name.width > 1 or name.part else VL
                    held.form = Form(all_bytes(size), False, found.fixed is not None)
                    held.value.content, self.width = found.fixed, max(self.width, size)
                    self.taken.append((name, held.value))
        return self.registers[name[:3]]


def _with_ub(effect: Effect, roles: list[Role], in_ub: list[Operand]) -> Effect:
    dst, *sources = [
        in_ub[role.slot] if role.place == "UB" else operand
        for operand, role in zip((effect.dst, *effect.sources), roles, strict=True)
    ]
    return Effect(dst, tuple(sources), effect.compute, effect.flow)


def _grouped(work: Sequence[Work], accesses: Sequence[Access]) -> list[list[Work]]:
    # A cell is a stretch of UB within which no access begins or ends.
    edges = sorted({edge for each in accesses for edge in (each.operand.low, each.operand.high)})
    cell = {edge: number for number, edge in enumerate(edges)}
    stored, touched = [0] * len(edges), [0] * len(edges)  # the latest level for each cell
    groups: dict[tuple[int, int], list[Work]] = defaultdict(list)
    for number, each in enumerate(work):
        placed, level = each.placed, 0
        for value in each.reads:
            if value.level > level:
                level = value.level
        level += 1
        if placed.in_ub:
            spans = [
                (cell[operand.low], cell[operand.high], access.written)
                for operand, access in zip(placed.in_ub, placed.step.in_ub, strict=True)
                if operand.low < operand.high
            ]
            for low, high, written in spans:
                level = max(level, max((touched if written else stored)[low:high]) + 1)
            for low, high, written in spans:
                touched[low:high] = [level if level > earlier else earlier for earlier in touched[low:high]]
                if written:
                    stored[low:high] = [level] * (high - low)
        for value in each.writes:
            value.level = level
        groups[level, placed.likeness if placed.step.stacks else -number].append(each)
    return [groups[key] for key in sorted(groups, key=lambda key: key[0])]
