"""What a vector function has stored since its last barrier, and the loads that may overtake those stores."""

from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.checks.state.places import name_of, titled
from ututil_simulators.emulator.checks.state.taint import Cause, Causes, taint_of
from ututil_simulators.emulator.machine.batch import Access, Stream
from ututil_simulators.emulator.machine.events import Event, Site
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand, Picked

_FIX = "Put LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>() between the store and the load."


class Overtaking(NamedTuple):
    """Some lanes of a load."""

    source: Operand
    lanes: np.ndarray  # true for each
    store: Site

    def cause(self, event: Event) -> int:
        source, line = self.source, self.store.line
        message = f"{event.name} reads bytes of {titled(source)} that line {line} may not have stored yet"
        return event.core.machine.state(Causes).number(
            Cause.of(event, "pipe-race", message, name_of(source), _FIX)
        )

    def mark(self, event: Event, dst: Operand) -> None:
        lanes = Picked(dst.memory, 0, dst.dtype, dst.offsets()[self.lanes])
        taint_of(dst.memory).mark(lanes, self.cause(event))


class Stores:
    def __init__(self, ub: Memory) -> None:
        self._made: list[tuple[Site, Memory]] = []  # the line, and the register that it stored
        self._latest = np.zeros(len(ub.data), np.int32)  # for each byte, a position in `_made`, from 1
        self._ordered = 0  # how many of them lie before a barrier

    def add(self, site: Site, register: Memory, dst: Operand) -> None:
        self._made.append((site, register))
        self._latest[_bytes(dst)] = len(self._made)

    def barrier(self) -> None:
        self._ordered = len(self._made)

    def reach(self, operand: Operand) -> bool:
        return len(self._made) > self._ordered and bool(np.count_nonzero(self._latest[_bytes(operand)]))

    def overtaken(self, source: Operand, register: Memory) -> Iterator[Overtaking]:
        """By a load into this register."""
        if self.reach(source):
            latest = self._latest[source.offsets()]
            for position in np.unique(latest[latest > self._ordered]).tolist():
                site, stored = self._made[position - 1]
                if stored is not register:  # the chip keeps the uses of one register in order
                    yield Overtaking(source, latest == position, site)


def _bytes(operand: Operand) -> slice | np.ndarray:
    if operand.contiguous:
        return slice(operand.low, operand.high)
    return operand.offsets()[..., None] + np.arange(operand.dtype.itemsize)


def sections(stream: Stream) -> list[list[Access]]:
    """A batch's accesses from one barrier to the next."""
    parts: list[list[Access]] = [[] for _ in range(len(stream.barriers) + 1)]
    for access in stream.accesses:
        parts[bisect(stream.barriers, access.position)].append(access)
    return parts


def overtakings(stream: Stream) -> dict[int, list[Overtaking]]:
    """Within a batch, by the position of the load."""
    found: dict[int, list[Overtaking]] = {}
    if stream.accesses:
        stores = Stores(stream.accesses[0].operand.memory)
        for section in stream.note(sections):
            stores.barrier()
            for position, single, operand, written, register in section:
                if written:
                    stores.add(single.site, register, operand)
                else:
                    for each in stores.overtaken(operand, register):
                        found.setdefault(position, []).append(each)
    return found
