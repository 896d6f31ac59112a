"""Stops a launch after so much work. Work is counted, not timed, so it always stops at the same place."""

import math
from dataclasses import dataclass

from ututil_simulators.emulator.machine.batch import Batch
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.threads import ThreadBatch
from ututil_simulators.emulator.machine.turns import Repeats

# Roughly the microseconds that the emulator needs.
_HEARD, _SKIPPED, _SCALAR, _BYTE = 100, 8, 0.1, 0.0005


@dataclass
class Effort:
    limit: float = math.inf
    limit_after_error: float = math.inf  # once a check has found one
    spent: float = 0
    has_stopped: bool = False  # the launch's `timeout` finding then comes from this


class EffortListener(Listener):
    def __init__(self, machine: Machine, effort: Effort) -> None:
        super().__init__(machine)
        self._effort, self._next_look = effort, effort.limit_after_error
        # Nobody hears of a loop's skipped turns before their end.
        self._last_tick = effort.limit / _SKIPPED
        if effort.limit < math.inf:
            machine.stop_after(int(self._last_tick))

    def _spend(self, amount: float) -> None:
        effort = self._effort
        effort.spent += amount
        if effort.spent > self._next_look:
            self._next_look = effort.spent + effort.limit_after_error
            effort.has_stopped |= any(each.fails_case for each in self.machine.findings.all())
        effort.has_stopped |= effort.spent > effort.limit
        if effort.has_stopped:
            self.machine.stop_at_next_tick()

    def on_instruction(self, event: Event) -> None:
        self._spend(
            _HEARD
            + _BYTE * sum(each.dst.high - each.dst.low for each in event.effects[:1] if each.dst.contiguous)
        )

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        self._spend(_SKIPPED * repeats.ticks)

    def on_batch(self, core: Core, batch: Batch) -> None:
        self._spend(_HEARD)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        self._spend(_HEARD + _SCALAR * len(accesses.offsets))

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        self._spend(_HEARD * len(batch.accesses))

    def on_finish(self, completed: bool) -> None:
        self._effort.has_stopped |= self.machine.tick > self._last_tick
        self._effort.has_stopped &= not completed
