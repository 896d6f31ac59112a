"""The bytes of GM that a part touches. Parts are independent if none touches what another writes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand
from ututil_simulators.emulator.machine.turns import Repeats

_CACHE_LINE = 64  # which a scalar store writes back whole
_READ_ONLY = ("input", "argument")


class Marks(NamedTuple):
    """Of one memory: a byte that is not 0 for each of its bytes, or these packed into bits."""

    written: np.ndarray
    near: np.ndarray  # read, or in the cache line of a scalar store


class Footprint(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.marks: dict[Memory, Marks] = {}
        self.is_shared = False  # it updates bytes atomically, or writes an input, whose reads are not marked

    def steady_state(self) -> None:
        """It has no bearing on the run."""

    def on_instruction(self, event: Event) -> None:
        for effect in event.effects:
            self.is_shared |= effect.atomic and effect.dst.memory.space == "GM"
            self._mark(effect.dst, written=True)
            for source in effect.sources:
                self._mark(source, written=False)

    on_thread_event = on_instruction

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        for move in repeats.turn.moves:
            if self._marks_of(move.operand.memory, written=move.written):
                for operand in repeats.bytes_of(move):
                    self._mark(operand, written=move.written)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        stores = accesses.written
        if marks := self._marks_of(accesses.memory, written=bool(stores.any())):
            for size in np.unique(accesses.sizes).tolist():
                alike = accesses.sizes == size
                marks.near[accesses.offsets[alike & ~stores, None] + np.arange(size)] = 1
                stored = accesses.offsets[alike & stores, None] + np.arange(size)
                marks.written[stored] = 1
                marks.near.reshape(-1, _CACHE_LINE)[np.unique(stored // _CACHE_LINE)] = 1

    def _mark(self, operand: Operand, *, written: bool) -> None:
        if operand.low < operand.high and (marks := self._marks_of(operand.memory, written=written)):
            word = UNSIGNED[operand.dtype.itemsize]
            operand.store(np.iinfo(word).max, marks.written if written else marks.near, word)

    def _marks_of(self, memory: Memory, *, written: bool) -> Marks | None:
        if memory.space != "GM":
            return None
        if memory.role in _READ_ONLY:
            self.is_shared |= written
            return None
        if memory not in self.marks:
            length = -(-len(memory.data) // _CACHE_LINE) * _CACHE_LINE
            self.marks[memory] = Marks(np.zeros(length, np.uint8), np.zeros(length, np.uint8))
        return self.marks[memory]

    def packed(self) -> dict[int, Marks]:
        """By the memory's address, which is the same in every part."""
        return {memory.address: Marks(*map(np.packbits, marks)) for memory, marks in self.marks.items()}


def lie_apart(footprints: Iterable[dict[int, Marks]]) -> bool:
    earlier: dict[int, Marks] = {}
    for footprint in footprints:
        for address, own in footprint.items():
            if others := earlier.get(address):
                if (own.written & (others.written | others.near) | own.near & others.written).any():
                    return False
                own = Marks(own.written | others.written, own.near | others.near)
            earlier[address] = own
    return True
