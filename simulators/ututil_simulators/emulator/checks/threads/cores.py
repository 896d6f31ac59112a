"""A thread touches bytes of GM that another core touches too, and nothing orders the two.

Beside the usual means, blocks order their work with a fence: one writes, calls asc_threadfence and updates a
flag, and the other sees that flag with an atomic operation or a volatile load.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ututil_simulators.emulator.checks.core_race import POLLED_BYTES, learn_from_flags, shared_traffic
from ututil_simulators.emulator.checks.state.clocks import Clocks
from ututil_simulators.emulator.checks.state.history import READ, UPDATE, WRITE, Actor, Clash
from ututil_simulators.emulator.checks.state.places import describe
from ututil_simulators.emulator.checks.threads.order import ThreadOrder, touches_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.threads import (
    ATOMICS,
    LOADS,
    UNCACHED_LOAD,
    Kind,
    ThreadAccesses,
    ThreadBatch,
)

_FIXES = {
    True: "Give each block its own elements: check that the index includes blockIdx. To combine values, "
    "use an atomic operation.",
    False: "Use two launches, or call asc_threadfence() between the writes and the flag that announces them. "
    "Wait for that flag with an atomic operation or a volatile load.",
}


class ThreadCoreCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._alone = machine.launch.block_dim * len(machine.core_ids) == 1
        self._order = machine.state(ThreadOrder)
        self._counters: set[Site] = set()  # atomic operations that change a value each time
        self._racing: set[tuple[Site, Site]] = set()

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        if self._alone:
            return
        shared = [each for each in batch.accesses if each.memory.space == "GM"]
        polls = [each for each in shared if each.is_poll]
        for each in polls:
            if each.operand.high - each.operand.low <= POLLED_BYTES:
                learn_from_flags(each.event, each.operand, shared_traffic(each.memory))
        for each in shared:
            if each not in polls:
                self._access(each)
        for each in shared:
            if each.values is not None:
                each.operand.store(each.operand.load(), shared_traffic(each.memory).stored)

    def _access(self, each: ThreadAccesses) -> None:
        core_id, traffic = each.event.core.core_id, shared_traffic(each.memory)
        kind = READ if each.kind in LOADS else UPDATE if each.kind in ATOMICS else WRITE
        if each.kind == Kind.UPDATE:
            self._counters.add(each.event.site)
        for history, other_kind in traffic.rivals[kind]:
            if history.tick and history.near_others(each.operand, core_id):
                for part, is_release in self._parts(each):
                    races = partial(self._races, part, is_release, other_kind)
                    if clash := history.find(part.operand, races):
                        self._racing.add((each.event.site, clash.actor.site))
                        _report(part, clash, kind, other_kind)
        traffic.own[kind].add(each.event, each.operand)

    def _parts(self, each: ThreadAccesses) -> Iterator[tuple[ThreadAccesses, bool]]:
        """The writes that directly follow a fence or unlock, and the other accesses."""
        timeline = self._order.timelines[each.event.core.core_id]
        releases = timeline.is_release(each.orders) if timeline.releases and each.writes else np.False_
        if releases.all() or not releases.any():
            yield each, bool(releases.any())
        else:
            yield from ((each.some(releases == value), value) for value in (False, True))

    def _races(
        self, each: ThreadAccesses, is_release: bool, other_kind: str, actor: Actor, tick: int
    ) -> bool:
        core, site, peeks = each.event.core, each.event.site, self._order.peeks
        clocks = core.state(Clocks)
        if (
            actor.core_id is core.core_id
            or clocks.knows("V", actor.core_id, actor.pipe, tick)
            or tick in clocks.polled
        ):
            return False
        # One of the two may be there to see the other come, as for a flag or a lock.
        uncached, other_uncached = each.kind == Kind.VOLATILE_LOAD, actor.name == UNCACHED_LOAD
        if is_release and (other_uncached or other_kind == UPDATE or actor.site in peeks):
            return False
        was_peek = actor.site in peeks or (other_uncached and each.kind != Kind.UPDATE)
        if each.kind in ATOMICS and other_kind == READ and was_peek:
            return False
        is_peek = site in peeks or (uncached and actor.pipe == "V" and actor.site not in self._counters)
        if each.kind in LOADS and other_kind == UPDATE and is_peek:
            return False
        are_looks = uncached or each.kind in ATOMICS or (each.kind in LOADS and site in peeks)
        if actor.site in self._order.unlocking and (are_looks or site in self._order.unlocking):
            return False
        return (site, actor.site) in self._racing or not self._order.is_handed_over(
            actor, tick, each.memory, core, touches_of(each), are_looks=are_looks
        )


def _report(each: ThreadAccesses, clash: Clash, kind: str, other_kind: str) -> None:
    memory, earlier = each.memory, clash.actor
    contested = np.sort(clash.offsets)
    first = int(
        (
            np.searchsorted(contested, each.offsets + each.size) > np.searchsorted(contested, each.offsets)
        ).argmax()
    )
    thread, start = int(each.threads[first]), int(each.offsets[first])
    harmless = (
        kind == other_kind == WRITE
        and earlier.pipe in ("S", "V")
        and np.array_equal(shared_traffic(memory).stored[contested], memory.data[contested])
    )
    each.event.report(
        "core-race",
        f"thread {thread} on {each.event.core.core_id.label} {each.verb} "
        f"{describe(each.operand, start, start + each.size)}, which {earlier.core_id.label} "
        f"{'also ' * (kind == other_kind)}{other_kind}; nothing orders the two"
        + "; both write the same values here"
        * harmless,
        "warning" if harmless else "error",
        buffer=memory.name,
        thread=thread,
        other=earlier.party(f"{other_kind} them"),
        fix=_FIXES[each.writes and other_kind != READ],
    )
