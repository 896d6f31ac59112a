"""Values that the threads' data cache would serve stale.

A plain load from GM brings a line of 128 bytes into its core's cache. Nothing that another core, a copy or
the scalar unit writes reaches that line until a dcci call drops it. The machine has no such cache, so its
values come out right where the chip's would not.
"""

import copy
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.checks.core_race import shared_traffic
from ututil_simulators.emulator.checks.state.clocks import PIPE, VECTOR, Clocks
from ututil_simulators.emulator.checks.state.history import UPDATE, WRITE, Actor, Clash, History
from ututil_simulators.emulator.checks.state.places import describe
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.checks.threads.order import ThreadOrder
from ututil_simulators.emulator.checks.threads.timeline import Moments, Touches
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.threads import Kind, Marks, ThreadAccesses, ThreadBatch
from ututil_simulators.emulator.machine.turns import Move

_LINE = 128
_LINES = 1024  # the largest cache; a line is taken to be gone once this many others have been loaded since
_MOST_KEPT = 1 << 18  # loads


class _Loaded(NamedTuple):
    loads: ThreadAccesses
    clocks: Clocks  # as they stood then

    @property
    def lines(self) -> np.ndarray:
        return (self.loads.offsets + self.loads.memory.pointer) // _LINE


class _Cache:
    """The loads that have gone through one core's cache, and the core's writes that went past it."""

    def __init__(self) -> None:
        self.loaded: deque[_Loaded] = deque()
        self.count = 0
        self.refreshes: list[Marks] = []
        self.bypassed: dict[Memory, History] = {}

    def forget_oldest(self) -> None:
        while self.count > _MOST_KEPT:
            self.count -= len(self.loaded.popleft().loads.offsets)
        if len(self.refreshes) > _LINES:
            del self.refreshes[: _LINES // 2]
            while self.loaded and self.loaded[0].loads.orders[0] < self.refreshes[0].orders[0]:
                self.count -= len(self.loaded.popleft().loads.offsets)

    def add(self, loaded: _Loaded) -> None:
        self.loaded.append(loaded)
        self.count += len(loaded.loads.offsets)
        if (memory := loaded.loads.memory) not in self.bypassed:
            self.bypassed[memory] = History(memory)

    def hits(self, now: _Loaded) -> Iterator[tuple[np.ndarray, _Loaded, Moments]]:
        """The rows whose line is there already, with the loads that brought it in."""
        own = [each for each in self.loaded if each.loads.memory is now.loads.memory]
        lines, times = now.lines, now.loads.orders
        first = min(each.loads.orders[0] for each in own)
        span = max(each.loads.orders[-1] for each in own) - first + 2
        low = min(each.lines.min() for each in own)

        def keys(lines: np.ndarray, times: np.ndarray) -> np.ndarray:
            return (lines - low) * span + np.clip(times - first + 1, 0, span - 1)

        # The search for the load that brought a line in begins at its last refresh.
        here, since = keys(lines, times), (lines - low) * span
        for marks in self.refreshes:
            if marks.details.any():
                dropped = np.sort(np.append(keys(marks.details // _LINE, marks.orders), -1))
                since = np.maximum(since, dropped[np.maximum(np.searchsorted(dropped, here) - 1, 0)])
            else:
                last = np.append(0, marks.orders)[np.searchsorted(marks.orders, times)]
                since = np.maximum(since, keys(lines, last))
        every = np.concatenate([keys(each.lines, each.loads.orders) for each in own])
        by_key = every.argsort()
        origins = by_key[np.searchsorted(every[by_key], since, "right")]
        start = 0
        for each in own:
            stop = start + len(each.loads.offsets)
            if len(rows := np.flatnonzero((start <= origins) & (origins < stop) & (every[origins] < here))):
                yield rows, each, Moments(each.loads.threads, each.loads.orders).at(origins[rows] - start)
            start = stop

    def may_keep(self, line: int, since: int, until: int) -> bool:
        lines = np.concatenate([each.lines for each in self.loaded])
        times = np.concatenate([each.loads.orders for each in self.loaded])
        used = np.sort(times[(lines == line) & (since <= times) & (times <= until)])
        return len(np.unique(lines[(used[-2] < times) & (times < until)])) < _LINES


class ThreadCacheCheck(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._order = machine.state(ThreadOrder)
        self._caches: dict[Core, _Cache] = {}

    def steady_state(self) -> None:
        """`allows_moves` has it hear all that changes it."""

    def allows_moves(self, core: Core, moves: Sequence[Move]) -> bool:
        cache = self._caches.get(core)
        return not cache or not any(move.written and move.operand.memory in cache.bypassed for move in moves)

    def on_instruction(self, event: Event) -> None:
        if self._caches and event.pipe != "V" and (cache := self._caches.get(event.core)):
            for dst in (effect.dst for effect in event.effects):
                if dst.memory in cache.bypassed and dst.low < dst.high:
                    cache.bypassed[dst.memory].add(event, dst)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if (cache := self._caches.get(core)) and accesses.memory in cache.bypassed:
            for event, operand, written, _ in scalar_groups(core, accesses):
                if written:
                    cache.bypassed[accesses.memory].add(event, operand)

    def on_core_end(self, core: Core) -> None:
        self._caches.pop(core, None)

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        cache, clocks = self._caches.get(core) or self._caches.setdefault(core, _Cache()), core.state(Clocks)
        cache.forget_oldest()
        cache.refreshes += [each for each in batch.marks if each.kind == Kind.REFRESH]
        then = copy.copy(clocks)
        then.local, then.remote = clocks.local.copy(), clocks.remote.copy()
        plain = [_Loaded(each, then) for each in batch.accesses if each.kind == Kind.LOAD]
        plain = [each for each in plain if each.loads.memory.space == "GM"]
        for each in plain:
            cache.add(each)
        for each in plain:
            if (writes := self._writes(core, cache, each)) and not self._tries_again(each.loads):
                self._check(cache, each, writes)

    def _tries_again(self, loads: ThreadAccesses) -> bool:
        return loads.is_poll or loads.event.site in self._order.peeks

    def _writes(self, core: Core, cache: _Cache, now: _Loaded) -> list[History]:
        """Those that may have come after a line did."""
        memory, operand = now.loads.memory, now.loads.operand
        own, traffic = cache.bypassed[memory], shared_traffic(memory)
        others = [traffic.own[kind] for kind in (WRITE, UPDATE)]
        others = [each for each in others if each.tick and each.near_others(operand, core.core_id)]
        if others and not self._order.has_flags:
            known = now.clocks.remote[VECTOR]
            loads = (each for each in cache.loaded if each.loads.memory is memory)
            others *= any(each.clocks.remote[VECTOR] is not known for each in loads)
        return others + [own] * (own.low < operand.high and operand.low < own.high)

    def _check(self, cache: _Cache, now: _Loaded, writes: list[History]) -> None:
        for rows, origin, moments in cache.hits(now):
            loads = now.loads.some(rows)
            missed = partial(self._was_missed, loads, origin.clocks, moments)
            for history in writes:
                if clash := history.find(loads.operand, missed):
                    row = int(
                        np.isin(loads.offsets[:, None] + np.arange(loads.size), clash.offsets).any(1).argmax()
                    )
                    if cache.may_keep(now.lines[rows[row]], moments.times[row], loads.orders[row]):
                        _report(loads, row, origin, clash)
                        return

    def _was_missed(
        self, loads: ThreadAccesses, then: Clocks, moments: Moments, actor: Actor, tick: int
    ) -> bool:
        """Whether the write may have come after the line."""
        core = loads.event.core
        if actor.core_id is core.core_id:
            return actor.pipe != "V" and tick > then.local[VECTOR][PIPE[actor.pipe]]
        touches = Touches(loads.offsets, loads.size, moments)
        return not (
            then.knows("V", actor.core_id, actor.pipe, tick)
            or self._order.is_handed_over(actor, tick, loads.memory, core, touches)
        )


def _report(loads: ThreadAccesses, row: int, origin: _Loaded, clash: Clash) -> None:
    thread, start, writer = int(loads.threads[row]), int(loads.offsets[row]), clash.actor
    loads.event.report(
        "pipe-race" if writer.core_id is loads.event.core.core_id else "core-race",
        f"thread {thread} may get old values for {describe(loads.operand, start, start + loads.size)} "
        f"from the threads' cache: line {origin.loads.event.site.line} may have loaded their line before "
        f"{writer.name} on {writer.core_id.label} wrote to it",
        buffer=loads.memory.name,
        thread=thread,
        other=writer.party("writes them"),
        fix="Load it with asc_ldcg or through a volatile pointer, or call asc_dcci_single or "
        "asc_dcci_entire first.",
    )
