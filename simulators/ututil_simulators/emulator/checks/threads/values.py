"""Follows arbitrary values through threads.

A thread may load padding and drop it, so a load alone is no fault. The threads run again with other values
in those bytes, and each store that then differs is marked as arbitrary, for UninitializedCheck to follow on.
"""

from collections import Counter, defaultdict

import numpy as np

from ututil_dumps.base.findings import Severity
from ututil_simulators.emulator.checks.state.places import bounds_of, name_of, titled
from ututil_simulators.emulator.checks.state.taint import Cause, Causes, taint_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import POISON, align_up
from ututil_simulators.emulator.machine.threads import (
    LOADS,
    RAN_WILD,
    STORES,
    Kind,
    Team,
    ThreadAccesses,
    ThreadBatch,
    thread_party,
)

# Zero, and large numbers of both signs in every floating type: a test, a maximum or a minimum sees one.
_OTHER_VALUES = (0x00, 0x7B, 0xFB)
_ENOUGH = 4  # times that one cause has reached an output; its finding is made by then
_FIXES = {
    "local": "Write every element before a thread reads it, with asc_syncthreads() between the two.",
    "workspace": "The workspace starts with arbitrary contents: write or clear it before reading it.",
    "output": "An output starts with arbitrary contents on the chip: clear it first. If the caller does, "
    "give the case's output `initial = 0`.",
}
_OTHER_FIX = "Device memory starts with arbitrary contents: copy data into it or clear it first."
_NO_BYTES = np.zeros(0, np.int64)


class ThreadValueCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._causes = machine.state(Causes)
        # By core and cause, pointers to the arbitrary bytes that its threads have loaded. A lane has none.
        self._loaded: dict[Core, dict[int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
        self._proofs: Counter[object] = Counter()

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        stores = [each for each in batch.accesses if each.kind in (*STORES, Kind.EXCHANGE)]
        for each in batch.accesses:
            if each.kind not in STORES:
                self._check_loads(core, each, [store for store in stores if store.memory is each.memory])
        for each in batch.accesses:
            taint = taint_of(each.memory)
            if each in stores and not taint.is_known_clean(each.operand):
                taint.clear(each.operand)
            if each.kind not in LOADS and taint.written:
                taint.written.add(each.event, each.operand)
        for marks in batch.marks:
            if marks.kind == Kind.ABSENT_LANE:
                message = f"thread {marks.threads[0]} shuffles from a lane that is not active"
                fix = "Let all lanes of the warp make the call, and give the idle ones a neutral value."
                cause = Cause("uninitialized", message, marks.site, core.core_id.block, "V", "a lane", fix)
                self._loaded[core][self._causes.number(cause)].append(_NO_BYTES)

    def _check_loads(self, core: Core, loads: ThreadAccesses, stores: list[ThreadAccesses]) -> None:
        operand, memory, taint = loads.operand, loads.memory, taint_of(loads.memory)
        uncleared = taint.written is not None and not taint.written.covers(operand)
        if not uncleared and taint.is_known_clean(operand):
            return
        low, high = bounds_of(operand)
        if not uncleared and operand.high <= high and not taint.load(operand).any():
            return
        offsets = loads.offsets[:, None] + np.arange(loads.size)
        arbitrary = (taint.bits[offsets] != 0) | (offsets >= high)
        if uncleared and taint.written:
            arbitrary |= np.isin(offsets, taint.written.untouched(operand))
        rows, columns = np.nonzero(arbitrary & (offsets >= low) & (offsets < align_up(high)))
        offsets = offsets[rows, columns]
        unsound = _first_stores(offsets, stores) >= loads.orders[rows]
        rows, offsets = rows[unsound], offsets[unsound]
        if not len(rows):
            return
        numbers = np.where(taint.bits[offsets] != 0, taint.causes[offsets], 0)
        for number in np.unique(numbers).tolist():
            chosen = numbers == number
            cause = number or self._causes.number(_cause(loads, rows[chosen][0], offsets[chosen][0] >= high))
            self._loaded[core][cause].append(offsets[chosen] + memory.pointer)

    def on_threads_end(self, core: Core) -> None:
        for number, parts in self._loaded.pop(core, {}).items():
            cause = self._causes[number]
            if self._proofs[cause.site, cause.buffer] < _ENOUGH:
                self._try_other_values(core, cause, np.concatenate(parts))

    def on_finish(self, completed: bool) -> None:
        """Threads that never ended cannot be run again, but such a load is the likely reason."""
        for core, loaded in self._loaded.items():
            for number in loaded:
                self._report(core, self._causes[number], "and the threads never came to their end", "warning")

    def _try_other_values(self, core: Core, cause: Cause, pointers: np.ndarray) -> None:
        for value in _OTHER_VALUES:
            changed = core.state(Team).trial(core, pointers, value, POISON if len(pointers) else value)
            if changed == RAN_WILD:
                self._proofs[cause.site, cause.buffer] = _ENOUGH
                self._report(
                    core, cause, "which the threads use as an address, a count or a divisor", "error"
                )
            elif isinstance(changed, int):
                self._report(core, cause, "and whether the threads use them could not be told", "warning")
            for site, thread, operand in changed if isinstance(changed, list) else ():
                stored = cause
                if operand.memory.role in ("input", "output"):
                    stored = cause._replace(store=thread_party(core, site, thread, "stores them"))
                    self._proofs[cause.site, cause.buffer] += 1
                taint_of(operand.memory).mark(operand, self._causes.number(stored))
            if changed:
                return

    def _report(self, core: Core, cause: Cause, outcome: str, severity: Severity) -> None:
        message, details = f"{cause.message}, {outcome}", {"buffer": cause.buffer, "fix": cause.fix}
        self.machine.findings.add(
            cause.kind, message, core.core_id.block, cause.site, severity, pipe=cause.pipe, **details
        )


def _cause(loads: ThreadAccesses, row: int, is_outside: bool) -> Cause:
    start = f"thread {loads.threads[row]} {loads.verb}"
    name, title = name_of(loads.operand), titled(loads.operand)
    if is_outside:
        fix = "Test the index against the length."
        return Cause.of(loads.event, "out-of-bounds", f"{start} past the end of {title}", name, fix)
    fix = _OTHER_FIX if loads.memory.unwritten is not None else _FIXES.get(loads.memory.role, _OTHER_FIX)
    return Cause.of(
        loads.event, "uninitialized", f"{start} bytes of {title} that nothing has written", name, fix
    )


def _first_stores(offsets: np.ndarray, stores: list[ThreadAccesses]) -> np.ndarray:
    """For each of these bytes, the order of the first store to it; later than any access if there is none."""
    wanted, back = np.unique(offsets, return_inverse=True)
    first = np.full(len(wanted), np.iinfo(np.int64).max)
    for each in stores if len(wanted) else ():
        stored = each.offsets[:, None] + np.arange(each.size)
        at = np.minimum(np.searchsorted(wanted, stored), len(wanted) - 1)
        rows, columns = np.nonzero(wanted[at] == stored)
        np.minimum.at(first, at[rows, columns], each.orders[rows])
    return first[back]
