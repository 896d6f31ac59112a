"""Which bytes of its outputs a launch stored, at a cost that does not grow with the outputs' size."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.turns import Repeats
from ututil_simulators.launch import flatten


class Store(NamedTuple):
    starts: np.ndarray
    stops: np.ndarray
    block: int
    site: Site


@dataclass(eq=False)
class Stores:
    """To one output."""

    data: np.ndarray  # its bytes
    made: list[Store] = field(default_factory=list)
    is_atomic: bool = False
    is_read: bool = False

    def ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """Starts and stops: sorted, disjoint and merged."""
        starts = np.concatenate([np.zeros(0, np.int64), *(each.starts for each in self.made)])
        stops = np.concatenate([np.zeros(0, np.int64), *(each.stops for each in self.made)])
        return _merged(starts.clip(0, len(self.data)), stops.clip(0, len(self.data)))

    @property
    def total(self) -> int:
        starts, stops = self.ranges()
        return int((stops - starts).sum())

    @property
    def are_final(self) -> bool:
        """Whether a value is stored only when it is ready. Tails may overlap a little."""
        stored = sum(int((each.stops - each.starts).sum()) for each in self.made)
        return not self.is_read and not self.is_atomic and stored <= 1.5 * self.total

    def last_at(self, offset: int) -> Store | None:
        found = (each for each in self.made[::-1] if ((each.starts <= offset) & (offset < each.stops)).any())
        return next(found, None)


def _merged(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not len(starts):
        return starts, stops
    order = starts.argsort(kind="stable")
    starts, stops = starts[order], np.maximum.accumulate(stops[order])
    gaps = np.flatnonzero(starts[1:] > stops[:-1])
    return starts[np.append(0, gaps + 1)], stops[np.append(gaps, -1)]


class StoreListener(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine, stores: dict[str, Stores]) -> None:
        """`stores` gains each output by name. They must begin their memories."""
        super().__init__(machine)
        self._of: dict[Memory, Stores] = {}
        for tensor in flatten(machine.launch.outputs):
            found = Stores(machine.gm.bytes_of(tensor))
            stores[tensor.name] = self._of.setdefault(machine.gm.tensors[tensor.name], found)

    def _add(self, operand: Operand, core: Core, site: Site) -> None:
        self._of[operand.memory].made.append(Store(*operand.ranges(), core.core_id.block, site))

    def on_instruction(self, event: Event) -> None:
        for effect in event.effects:
            if stores := self._of.get(effect.dst.memory):
                stores.is_atomic |= effect.atomic
                self._add(effect.dst, event.core, event.site)
            for source in effect.sources:
                if stores := self._of.get(source.memory):
                    stores.is_read = True

    on_thread_event = on_instruction

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        for move in repeats.turn.moves:
            if move.written and (stores := self._of.get(move.operand.memory)):
                shifts = np.asarray(repeats.shifts[move], np.int64)[:, None]
                starts, stops = ((shifts + each).ravel() for each in move.operand.ranges())
                stores.made.append(Store(*_merged(starts, stops), core.core_id.block, move.event.site))

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if stores := self._of.get(accesses.memory):
            stores.is_read |= not accesses.written.all()
            for place in np.unique(accesses.places[accesses.written]).tolist():
                chosen = accesses.written & (accesses.places == place)
                starts = accesses.offsets[chosen].astype(np.int64)
                ranges = _merged(starts, starts + accesses.sizes[chosen])
                stores.made.append(Store(*ranges, core.core_id.block, accesses.site(place)))
