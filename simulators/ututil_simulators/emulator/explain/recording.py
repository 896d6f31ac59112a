"""The listener that keeps what every instruction and scalar access of a launch touched."""

import functools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ututil_simulators.chips import MIB
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, Fault, Listener, ScalarAccesses, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.threads import ThreadBatch

MOST_RECORDS = 1_000_000
PER_TICK = 1 << 16  # a moment is a tick times this, plus a place among the tick's effects or scalar accesses
_KEPT_BYTES = 256 * MIB
_NEIGHBOURS = 256  # values are wanted in runs of this many effects, since a trace mostly stays within a tile


@dataclass(eq=False, slots=True)
class Assignment:
    """One effect as it happened."""

    moment: int
    event: Event
    effect: Effect
    run: int  # what to ask the next replay for, if the values were not kept
    sources: list[np.ndarray] | None = None
    result: np.ndarray | None = None


@dataclass(eq=False)
class Scalars:
    """A batch of scalar accesses as it happened."""

    core: Core
    accesses: ScalarAccesses
    moments: np.ndarray
    sites: dict[int, Site]
    words: np.ndarray  # the first eight bytes at each access, once the whole batch was over


class Writes:
    """Every write to one memory, in order."""

    def __init__(self) -> None:
        self.records: list[Assignment | Scalars] = []

    @functools.cached_property
    def table(self) -> np.ndarray:
        """Rows of moment, low, high, index in `records` and index in a batch. Ask after the run."""
        parts: list[np.ndarray] = []
        plain = []
        for number, record in enumerate(self.records):
            if isinstance(record, Assignment):
                plain.append((record.moment, record.effect.dst.low, record.effect.dst.high, number, 0))
            else:
                stores = np.flatnonzero(record.accesses.written)
                low, sizes = record.accesses.offsets[stores], record.accesses.sizes[stores]
                columns = record.moments[stores], low, low + sizes, np.full_like(low, number), stores
                parts.append(np.stack(columns, axis=1))
        rows = np.concatenate([np.array(plain, np.int64).reshape(-1, 5), *parts])
        return np.ascontiguousarray(rows[np.argsort(rows[:, 0], kind="stable")].T)


class Recording(Listener):
    def __init__(self, machine: Machine, wanted: set[int]) -> None:
        super().__init__(machine)
        self.writes: dict[Memory, Writes] = defaultdict(Writes)
        self.scalars: dict[Core, list[Scalars]] = defaultdict(list)
        self.instruction_moments: dict[Core, list[int]] = defaultdict(list)
        self._wanted = wanted
        self._room = 0 if wanted else _KEPT_BYTES
        self._count = 0
        # The current instruction's effects that are still to come, last first.
        self._open: list[Assignment] = []

    def on_instruction(self, event: Event) -> None:
        moment = event.tick * PER_TICK
        self.instruction_moments[event.core].append(moment)
        for position, effect in enumerate(event.effects):
            record = Assignment(
                moment + min(position, PER_TICK - 1), event, effect, self._next() // _NEIGHBOURS
            )
            self.writes[effect.dst.memory].records.append(record)
            self._open.append(record)
        self._open.reverse()
        self._keep_sources()

    def on_effect(self, event: Event, effect: Effect) -> None:
        record = self._open.pop()
        if record.sources is not None:
            record.result = np.array(effect.dst.load())
            self._room -= record.result.nbytes + sum(values.nbytes for values in record.sources)
        self._keep_sources()

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        self._next(len(accesses.offsets) // 16 + 1)  # an access takes about a sixteenth of an effect's room
        data = accesses.memory.data
        words = data[np.minimum(accesses.offsets[:, None] + np.arange(8), len(data) - 1)]
        positions = np.arange(len(words)) if accesses.positions is None else accesses.positions
        sites = {place: accesses.site(place) for place in np.unique(accesses.places).tolist()}
        record = Scalars(core, accesses, accesses.tick * PER_TICK + positions, sites, words)
        self.scalars[core].append(record)
        if accesses.written.any():
            self.writes[accesses.memory].records.append(record)

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        for accesses in batch.as_scalars():
            self.on_scalars(core, accesses)

    def _keep_sources(self) -> None:
        if self._open and (self._room > 0 or self._open[-1].run in self._wanted):
            self._open[-1].sources = [np.array(source.load()) for source in self._open[-1].effect.sources]

    def _next(self, weight: int = 1) -> int:
        self._count += weight
        if self._count > MOST_RECORDS:
            raise Fault(
                "unsupported",
                f"a trace can follow {MOST_RECORDS:,} instructions; use a case with a smaller shape",
            )
        return self._count
