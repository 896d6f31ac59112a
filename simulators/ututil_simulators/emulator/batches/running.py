"""Runs a log of register calls as a batch, where that pays and every listener agrees to it."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from ututil_simulators.emulator.batches.layout import Layout, Scratch
from ututil_simulators.emulator.batches.rehearsal import Declined, LoggedCall, StandIn
from ututil_simulators.emulator.batches.schedule import Places, Schedule, Steps
from ututil_simulators.emulator.machine.control import Control
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Listener
from ututil_simulators.emulator.machine.modes import Mode

FEWEST_CALLS = 6
CALLS_FOR_A_NEW_ONE = 3  # a rehearsal costs about as much as this many calls run one by one
_REMEMBERED_CALLS = 100_000  # in all layouts
_CALLS_FOR_A_GROUP = 3  # which takes about as much memory as this many
_REMEMBERED_STEPS = 30_000  # and their places
_LAYOUTS_OF_A_LOG = 4
_MOST_PIECES = 5  # into which odd calls may cut a log


class Batches:
    """For one launch and one table of calls. Cores share what has been worked out."""

    def __init__(self, core: Core) -> None:
        self._modes: list[type[Mode]] = [Control]
        self._stand_in = StandIn(core, self._modes)
        self._steps: dict[Hashable, Steps] = defaultdict(Steps)
        self._places: dict[Hashable, Places] = defaultdict(Places)
        self._layouts: dict[Hashable, list[Layout] | int | None] = {}  # or how the log was declined
        self._remembered = 0
        self._seen: set[int] = set()
        hooks = core.hooks
        hearing = (*hooks.on_instruction, *hooks.on_effect, *hooks.on_vector_function)
        self._allowed = core.core_id.unit == "vector" and all(_knows_batches(h.__self__) for h in hearing)

    def run(
        self, core: Core, log: np.ndarray, calls: Mapping[int, LoggedCall], closes: bool
    ) -> Iterator[int]:
        """Each row of `log` is a key of `calls` and an offset in UB.

        Yields the rows that the caller must run one by one, each in its turn.
        """
        start = 0
        for _ in range(_MOST_PIECES if self._allowed else 0):
            layout = self._layout(core, log[start:], calls, closes)
            if not isinstance(layout, int):
                start = len(log) if layout and self._run(core, layout) else start
                break
            # A first turn may read a register that nothing has set, and a last one the end of UB.
            odd = start + layout
            layout = self._layout(core, log[start:odd], calls, False)
            yield from range(
                odd if isinstance(layout, Layout) and self._run(core, layout) else start, odd + 1
            )
            start = odd + 1
        yield from range(start, len(log))

    def _run(self, core: Core, layout: Layout) -> bool:
        if not core.machine.has_ticks(len(layout.stream.singles)):
            return False
        batch = layout.on(core)
        if not all(hook(core, batch) for hook in core.hooks.on_batch_offered):
            return False
        _carry_out(
            batch.effects
            if core.recalled is None
            else [each for each in batch.effects if each.dst.memory.space == "REG"]
        )
        layout.leave_flags()
        core.machine.tick += len(batch.stream.singles)
        for hook in core.hooks.on_batch:
            hook(core, batch)
        core.site, core.prepared = layout.last.site, layout.last.call
        core.call, core.arguments = core.prepared.name, core.prepared.arguments
        return True

    def _layout(
        self, core: Core, log: np.ndarray, calls: Mapping[int, LoggedCall], closes: bool
    ) -> Layout | int | None:
        """Failing that, the position of the first call that is in the way, if there is such a one."""
        if len(log) < FEWEST_CALLS:
            return None
        modes = tuple([tuple(vars(core.state(kind)).values()) for kind in self._modes])
        buffers = _buffers(core)
        key = log.tobytes(), closes, modes, buffers
        known = self._layouts.get(key, [])
        if not isinstance(known, list):
            return known
        for layout in known:
            if layout.fits(core):
                return layout
        numbers, addresses = log.T.tolist()
        new = set(numbers) - self._seen
        self._seen |= new
        if len(new) * CALLS_FOR_A_NEW_ONE > len(log):
            return None
        self._make_room(len(log))
        try:
            pairs = zip(map(calls.__getitem__, numbers), addresses, strict=True)
            schedule = Schedule(
                core, self._stand_in, self._steps[modes], self._places[buffers], pairs, closes
            )
            layout = Layout(schedule, core.machine.state(Scratch))
        except Declined as declined:
            self._layouts[key] = declined.position
            return declined.position
        self._remembered += _CALLS_FOR_A_GROUP * len(schedule.groups)
        self._layouts[key] = [layout, *known][:_LAYOUTS_OF_A_LOG]
        return layout if layout.fits(core) else None

    def _make_room(self, calls: int) -> None:
        self._remembered += calls
        if self._remembered > _REMEMBERED_CALLS:
            self._layouts.clear()
            self._remembered = calls
        if sum(map(len, self._steps.values())) + sum(map(len, self._places.values())) > _REMEMBERED_STEPS:
            self._steps.clear()
            self._places.clear()


def _knows_batches(listener: Listener) -> bool:
    kind = type(listener)
    return (
        listener.ignores_registers
        or kind.on_batch is not Listener.on_batch
        or kind.on_batch_offered is not Listener.on_batch_offered
    )


def _buffers(core: Core) -> Hashable:
    """All that decides which buffer a pointer is in."""
    ub = core.memory("UB")
    buffers = [each for each in core.buffers[-128:] if each.memory is ub]
    places = tuple([(each.start, each.size, each.index, each.position, each.site) for each in buffers])
    if all(first.start + first.size <= second.start for first, second in pairwise(buffers)):
        return places
    return places, *[each.state == "free" for each in buffers]


def _carry_out(effects: Sequence[Effect]) -> None:
    for effect in effects:
        assert effect.compute
        effect.dst.store(effect.compute(*[source.load() for source in effect.sources]))
