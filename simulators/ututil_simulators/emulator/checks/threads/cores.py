"""A thread touches bytes of GM that another core touches too, and nothing orders the two.

Beside the usual means, blocks order their work with a fence: one writes, calls asc_threadfence and updates a
flag, and the other sees that flag with an atomic operation or a volatile load.
"""

import numpy as np

from ututil_simulators.emulator.checks.core_race import shared_traffic
from ututil_simulators.emulator.checks.state.clocks import Clocks
from ututil_simulators.emulator.checks.state.history import READ, UPDATE, WRITE, Actor, Clash
from ututil_simulators.emulator.checks.state.places import describe
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.threads import ATOMICS, LOADS, Kind, ThreadAccesses, ThreadBatch

_FIXES = {
    True: "Give each block its own elements: check that the index includes blockIdx. To combine values, "
    "use an atomic operation.",
    False: "Use two launches, or call asc_threadfence() between the writes and the flag that announces them.",
}


class ThreadCoreCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._alone = machine.launch.block_dim * len(machine.core_ids) == 1
        # By core: the ticks of its last fence, the last that a flag followed, and its last look at a flag.
        self._fenced: dict[CoreId, int] = {}
        self._announced: dict[CoreId, int] = {}
        self._looked: dict[CoreId, int] = {}

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        if self._alone:
            return
        shared = [each for each in batch.accesses if each.memory.space == "GM"]
        tick, core_id = self.machine.tick, core.core_id
        fences = [int(each.orders[0]) for each in batch.marks if each.kind == Kind.FENCE]
        flags = [int(each.orders[-1]) for each in shared if each.kind in (*ATOMICS, Kind.VOLATILE_STORE)]
        if flags and core_id in self._fenced:
            self._announced[core_id] = self._fenced[core_id]
        if fences:
            self._fenced[core_id] = tick
            if flags and min(fences) < max(flags):
                self._announced[core_id] = tick
        if any(each.kind in (*ATOMICS, Kind.VOLATILE_LOAD) for each in shared):
            self._looked[core_id] = tick
        updated = [each.operand for each in shared if each.kind in ATOMICS]
        for each in shared:
            # A look at a flag, or the first read of a compare-and-swap loop, expects others to update it.
            self._access(each, each.kind == Kind.VOLATILE_LOAD or any(map(each.operand.overlaps, updated)))
        for each in shared:
            if each.values is not None:
                each.operand.store(each.operand.load(), shared_traffic(each.memory).stored)

    def _access(self, each: ThreadAccesses, expects_updates: bool) -> None:
        event, operand, traffic = each.event, each.operand, shared_traffic(each.memory)
        core_id, clocks = event.core.core_id, event.core.state(Clocks)
        kind = READ if each.kind in LOADS else UPDATE if each.kind in ATOMICS else WRITE
        if kind == READ and expects_updates:
            kind = UPDATE

        def is_unordered(actor: Actor, tick: int) -> bool:
            return not (
                actor.core_id is core_id
                or tick <= self._announced.get(actor.core_id, 0) <= self._looked.get(core_id, 0)
                or clocks.knows("V", actor.core_id, actor.pipe, tick)
                or tick in clocks.polled
            )

        for history, other_kind in traffic.rivals[kind]:
            if each.kind == Kind.VOLATILE_LOAD and other_kind == READ:
                continue
            near = history.tick and history.near_others(operand, core_id)
            if near and (clash := history.find(operand, is_unordered)):
                _report(each, clash, kind, other_kind)
        # A flag may be polled for long before it is set.
        if each.kind != Kind.VOLATILE_LOAD:
            traffic.own[kind].add(event, operand)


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
