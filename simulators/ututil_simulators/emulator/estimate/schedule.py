"""Gives each step its time. Pipes run side by side, and all cores' copies queue for L2 and the memory."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ututil_simulators.emulator.estimate.records import NoEstimate
from ututil_simulators.emulator.estimate.steps import NONE, Step, Transfer
from ututil_simulators.emulator.estimate.timing import Timing

_PAGE = 16  # bits. A read finds in L2 what the launch has written to the same page.


class _SharedMemory:
    """L2 is empty at first, and forgets the oldest data first. It knows a tile by its address."""

    def __init__(self, steps: Sequence[Step], timing: Timing) -> None:
        self.timing = timing
        tiles = {each.address: each.size for step in steps for each in step.transfers if each.cached}
        # While everything fits into L2, the launch ends before its writes have to reach the memory.
        self.writes_back = sum(tiles.values()) > timing.l2_size
        self.filled = 0
        self.stamps: dict[int, int] = {}  # `filled` at the time, by address or by the complement of a page
        self.l2_free = self.memory_free = self.memory_busy = 0.0

    def serve(self, transfer: Transfer, now: float) -> tuple[float, float]:
        """When the last byte has had its turn, and the latency of a miss."""
        address, size, written, cached = transfer
        timing, stamps, page = self.timing, self.stamps, ~(address >> _PAGE)
        oldest = self.filled - timing.l2_size
        is_held = stamps.get(address, oldest) > oldest or (not written and stamps.get(page, oldest) > oldest)
        if cached and not is_held:
            self.filled += size
            stamps[address] = self.filled
        if cached and written:
            stamps[page] = self.filled
        done = self.l2_free = max(self.l2_free, now) + size / timing.l2_rate
        if cached and (is_held or (written and not self.writes_back)):
            return done, 0
        self.memory_busy += size / timing.memory_rate
        self.memory_free = max(self.memory_free, now) + size / timing.memory_rate
        return max(done, self.memory_free), 0 if written else timing.miss_latency


@dataclass
class Schedule:
    """Each list has an entry for each step."""

    starts: list[float]
    frees: list[float]  # when its pipe can begin the next
    ends: list[float]  # when it and all before it on its pipe are done
    causes: list[int]  # the step that held it up
    memory_busy: float

    @property
    def cycles(self) -> float:
        return max(self.ends)

    def critical_path(self) -> Iterator[tuple[int, float, float]]:
        """From the end backwards: a step, the cycles that it took, and those spent to issue it."""
        step = self.ends.index(self.cycles)
        until = self.cycles
        while step != NONE:
            cause, start = self.causes[step], min(self.starts[step], until)
            begun = min(self.ends[cause], start) if cause != NONE else 0
            yield step, until - start, start - begun
            step, until = cause, begun


def schedule(steps: Sequence[Step], timing: Timing) -> Schedule:
    count = len(steps)
    starts, causes = [0.0] * count, [NONE] * count
    # The extra entry stands for NONE.
    frees, ends = [0.0] * (count + 1), [-1.0] * count + [0.0]
    following = [NONE] * (count + 1)
    for number, step in enumerate(steps):
        following[step.before] = number
    ready = [number for number, step in enumerate(steps) if step.before == NONE]
    parked: dict[int, list[int]] = {}  # by the step that they wait for
    copies: list[tuple[float, int]] = []  # they take their turns in order of time
    memory = _SharedMemory(steps, timing)

    def finish(number: int, free: float, end: float) -> None:
        frees[number], ends[number] = free, max(end, ends[steps[number].before])
        if number in parked:
            ready.extend(parked.pop(number))
        if following[number] != NONE:
            ready.append(following[number])

    while ready or copies:
        if not ready:
            start, number = heapq.heappop(copies)
            step = steps[number]
            free, miss = start + step.busy, 0.0
            for transfer in step.transfers:
                done, extra = memory.serve(transfer, start)
                free, miss = max(free, done), max(miss, extra)
            # A step whose latency was cut down stands for a part of a larger copy.
            finish(number, free, free + step.latency * (1 + miss / timing.copy_latency))
            continue
        number = ready.pop()
        step = steps[number]
        start, cause = frees[step.before], step.before
        for needed, delay in ((step.gate, step.delay), *((each, 0.0) for each in step.after)):
            if ends[needed] < 0:
                parked.setdefault(needed, []).append(number)
                break
            if ends[needed] + delay > start:
                start, cause = ends[needed] + delay, needed
        else:
            starts[number], causes[number] = start, cause
            if step.transfers:
                heapq.heappush(copies, (start, number))
            else:
                if step.kind != "work" and ends[step.before] > start:
                    causes[number] = step.before
                finish(number, start + step.busy, start + step.busy + step.latency)
    if parked:
        raise NoEstimate("its cores wait for each other in a circle")
    return Schedule(starts, frees[:count], ends[:count], causes, memory.memory_busy)
