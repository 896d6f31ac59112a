"""Gives each value of a schedule its row in the scratch memory, and makes the effects that a core runs."""

import functools
from dataclasses import replace

import numpy as np

from ututil_simulators.emulator.batches.rehearsal import Declined, all_bytes
from ututil_simulators.emulator.batches.schedule import Found, Schedule, Value, Work
from ututil_simulators.emulator.batches.stacking import rebound, stacked
from ututil_simulators.emulator.batches.steps import Role
from ututil_simulators.emulator.instructions.reg.masking import copied
from ututil_simulators.emulator.instructions.reg.registers import VL, RegisterFile, RegisterName, Storage
from ututil_simulators.emulator.instructions.reg.unaligned import Carries
from ututil_simulators.emulator.machine.batch import Batch, Group, Stream, buffer_number, span_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Strided

_SCRATCH_BYTES = 32 << 20  # only the pages in use take memory


class Scratch:
    """One for a launch. Findings name a register, so each sees the same bytes under its own name."""

    def __init__(self) -> None:
        self.whole = Memory(
            "REG", "registers", "argument", _SCRATCH_BYTES, np.zeros(_SCRATCH_BYTES, np.uint8)
        )
        self.named = functools.cache(self._named)

    def steady_state(self) -> None:
        """A batch writes each row before it reads it."""

    def _named(self, name: str) -> Memory:
        memory = replace(self.whole, name=name)
        memory.notes = self.whole.notes
        return memory


class Layout:
    def __init__(self, schedule: Schedule, scratch: Scratch) -> None:
        self.stream, self.last, self._scratch = schedule.stream, schedule.last, scratch
        self._found, self._carries, self._width = schedule.found, schedule.carries, schedule.width
        values = [value for _, value in schedule.taken]
        for group in schedule.groups:
            for index in range(len(group[0].writes)):
                values += [each.writes[index] for each in group]
        for row, value in enumerate(values):
            value.row = row
        if len(values) * self._width > _SCRATCH_BYTES:
            raise Declined("the values do not fit")
        self._groups = [self._group(group) for group in schedule.groups]
        self._in_ub = [number for number, group in enumerate(schedule.groups) if group[0].placed.in_ub]
        self._taken = [(name, self._row(value, self._width)) for name, value in schedule.taken]
        self._left: list[tuple[RegisterName, Operand]] = []
        self._flags: list[tuple[RegisterName, bool, bool]] = []
        for held in schedule.registers.values():
            size = held.form.defined.bit_length()
            whole = size >= VL and held.form.defined == all_bytes(size)
            if whole:
                self._left.append((held.name, self._row(held.value, size)))
            elif not held.form.stale and not self.stream.closes:
                raise Declined("a register is left set in part")
            self._flags.append((held.name, held.form.stale or not whole, held.form.fixed))
        self._bound: tuple[Core, Batch] | None = None
        self._storages: list[Storage] = []
        self._memories: list[Memory] = []

    def _row(self, value: Value, size: int) -> Operand:
        return Strided(self._scratch.whole, value.row * self._width, UNSIGNED[1], (size,))

    def _group(self, calls: list[Work]) -> Group:
        first, width = calls[0].placed, self._width
        step = first.step

        def operand(like: Operand, role: Role) -> Operand:
            index = role.slot
            if role.place == "UB":
                start = like.start
                placed = first.in_ub[index]
                shifts = [each.placed.in_ub[index].start - start for each in calls]
                return stacked(like, placed.memory, placed.buffer, shifts)
            rows = [(each.reads if role.place == "old" else each.writes)[index].row * width for each in calls]
            return stacked(like, self._scratch.named(like.memory.name), None, rows)

        effects = []
        for effect, roles in zip(step.effects, step.roles, strict=True):
            dst, *sources = map(operand, (effect.dst, *effect.sources), roles)
            effects.append(Effect(dst, tuple(sources), effect.compute, effect.flow))
        row = Strided(self._scratch.whole, 0, UNSIGNED[1], (width,))
        kept = [copied(operand(row, new), operand(row, old)) for old, new in step.kept]
        return Group(step.site, step.call, kept, effects, [each.position for each in calls])

    def fits(self, core: Core) -> bool:
        if self._carries and core.state(Carries):
            return False
        return all(Found.on(core, name) == found for name, found in self._found.items())

    def on(self, core: Core) -> Batch:
        if self._bound is None or self._bound[0] is not core:
            self._bound = core, self._bind(core)
            self._storages = [core.state(RegisterFile).find(name).storage for name, _, _ in self._flags]
            self._memories = []
        batch, memories = self._bound[1], [storage.memory for storage in self._storages]
        if memories != self._memories:  # a register gets a new one whenever it is read before it is set
            self._memories, find = memories, core.state(RegisterFile).find
            batch.taken = [copied(row, find(name).storage.bytes(row.shape[0])) for name, row in self._taken]
            batch.left = [copied(find(name).storage.bytes(row.shape[0]), row) for name, row in self._left]
        return batch

    def leave_flags(self) -> None:
        """On the core that it was last put on."""
        for storage, (_, stale, fixed) in zip(self._storages, self._flags, strict=True):
            storage.stale, storage.fixed = stale, fixed

    def _bind(self, core: Core) -> Batch:
        ub, groups = core.memory("UB"), list(self._groups)

        def own(operand: Operand) -> Operand:
            if operand.memory.space != "UB":
                return operand
            return rebound(operand, ub, operand.buffer and core.buffers[operand.buffer.index])

        for number in self._in_ub:
            effects = [
                Effect(own(each.dst), tuple(map(own, each.sources)), each.compute, each.flow)
                for each in groups[number].effects
            ]
            groups[number] = groups[number]._replace(effects=effects)
        loaded, stored = ([own(each) for each in spans] for spans in self.stream.note(_spans))
        find = core.state(RegisterFile).find
        return Batch(
            self.stream,
            groups,
            loaded,
            stored,
            [],
            [],
            lambda register: find(register.notes[RegisterName]).storage.memory,
        )


def _spans(stream: Stream) -> list[list[Operand]]:
    """The loaded and the stored bytes of each buffer."""
    by_buffer: list[dict[int, list[Operand]]] = [{}, {}]
    for access in stream.accesses:
        by_buffer[access.written].setdefault(buffer_number(access.operand), []).append(access.operand)
    return [[span_of(operands) for operands in each.values()] for each in by_buffer]
