"""Changes that would make a launch faster. Each is tried on the steps, and is given only if it pays."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import msgspec

from ututil_dumps.base.manifest import LoneTile, Reserved, SourceLine
from ututil_simulators.chips import KIB
from ututil_simulators.emulator.estimate.launch import TimedLaunch
from ututil_simulators.emulator.estimate.reading import Reader
from ututil_simulators.emulator.estimate.records import Advice, AdviceKind
from ututil_simulators.emulator.estimate.schedule import schedule
from ututil_simulators.emulator.estimate.steps import Step
from ututil_simulators.emulator.machine.trace import QUEUE_FLAGS

# Less than this is within the error of the estimate.
LEAST_SHARE = 0.05
LEAST_MICROSECONDS = 0.3
_GOOD_COPY = 16 * KIB  # from here on, the vendor's guide finds that a copy uses the bandwidth well
_SMALL_COPY = 4 * KIB
_LOOP = 4  # turns on one core
_SCALAR_LOOP = 64  # accesses on one core
_LANES = 64


class _Change(NamedTuple):
    at: SourceLine | Reserved | LoneTile
    message: str
    cycles: float  # of the launch after it


def _with(launch: TimedLaunch, changed: dict[int, Step]) -> float:
    return launch.cycles_with([changed.get(number, step) for number, step in enumerate(launch.steps)])


def _costliest(costs: Iterable[tuple[int, float]]) -> list[int]:
    totals: dict[int, float] = defaultdict(float)
    for key, cost in costs:
        totals[key] += cost
    return sorted(totals, key=lambda key: -totals[key])


def _also(places: Iterable[SourceLine | Reserved | LoneTile]) -> str:
    others = list(dict.fromkeys(f"{PurePath(each.file).name}:{each.line}" for each in places))[1:5]
    return f" The same holds at {', '.join(others)}." * bool(others)


def _waited(launch: TimedLaunch, number: int) -> float:
    return launch.times.starts[number] - launch.times.frees[launch.steps[number].before]


def _single_buffer(launch: TimedLaunch) -> _Change | None:
    reuses, steps = launch.work.reuses, launch.steps
    if not reuses:
        return None
    order = _costliest((steps[each.step].pc, _waited(launch, each.step)) for each in reuses)
    by_pc = {steps[each.step].pc: each for each in reuses}
    buffers = {(each.space, each.index + QUEUE_FLAGS): each for each in launch.manifest.memory_use.buffers}
    places = [buffers.get((by_pc[pc].space, by_pc[pc].flag)) or launch.source(pc) for pc in order]
    memory = launch.peak(by_pc[order[0]].space)
    more = sum(each.size for each in set(places) if isinstance(each, Reserved)) or memory.peak
    message = "One buffer is used for every tile, so the next tile waits until it is free. Use two in turn"
    message += (
        "." if memory.peak + more <= memory.capacity else f", with smaller tiles to fit {memory.space}."
    )
    changed = {each.step: replace(steps[each.step], after=(each.earlier,)) for each in reuses}
    return _Change(places[0], message + _also(places), _with(launch, changed))


def _lone_tile(launch: TimedLaunch) -> _Change | None:
    use = launch.manifest.memory_use
    if not use.lone_tiles:
        return None
    doubled = msgspec.structs.replace(launch.manifest, memory_use=msgspec.structs.replace(use, lone_tiles=()))
    steps = Reader(doubled, launch.chip, launch.timing).read(launch.run).steps
    message = (
        "The Matmul object cannot load into L1 while it multiplies. "
        "In its tiling, make depthA1 twice stepKa, and depthB1 twice stepKb."
    )
    return _Change(use.lone_tiles[0], message + _also(use.lone_tiles), launch.cycles_with(steps))


def _small_copy(launch: TimedLaunch) -> _Change | None:
    small = {
        number: step
        for number, step in enumerate(launch.steps)
        if len(step.transfers) == 1 and step.transfers[0].size <= _SMALL_COPY
    }
    turns = Counter((step.core, step.pc) for step in small.values())
    changed = {}
    for number, step in small.items():
        if (count := turns[step.core, step.pc]) >= _LOOP:
            size = step.transfers[0].size
            joined = min(count, _GOOD_COPY / size)
            moving = size / launch.timing.rates["GM", "UB"]
            busy = min(step.busy, max(step.busy / joined, moving))
            changed[number] = replace(
                step, busy=busy, latency=step.latency / joined, delay=step.delay / joined
            )
    if not changed:
        return None
    order = _costliest(
        (step.pc, launch.times.ends[number] - launch.times.starts[number]) for number, step in changed.items()
    )
    core, count = max(((core, n) for (core, pc), n in turns.items() if pc == order[0]), key=lambda at: at[1])
    size = next(step.transfers[0].size for step in small.values() if (step.core, step.pc) == (core, order[0]))
    message = (
        f"A core makes this copy {count:,} times, with at most {size:,} bytes each. "
        f"Move more at a time, up to {_GOOD_COPY // KIB} KiB."
    )
    places = list(map(launch.source, order))
    return _Change(places[0], message + _also(places), _with(launch, changed))


def _turns(launch: TimedLaunch) -> int:
    """The most times that one core stores to GM at one line: the parts into which its work divides."""
    stores = Counter(
        (step.core, step.pc) for step in launch.steps if step.transfers and step.transfers[0].written
    )
    return max(stores.values(), default=1)


def _one_turn(launch: TimedLaunch) -> float:
    """No division of the work ends before a first tile has been loaded, computed and stored."""
    stores = zip(launch.steps, launch.times.ends, strict=True)
    return min((end for step, end in stores if step.transfers and step.transfers[0].written), default=0)


def _idle_cores(launch: TimedLaunch) -> _Change | None:
    used, slots, timing = launch.blocks, launch.work.slots, launch.timing
    best: _Change | None = None
    most = min(slots, used * _turns(launch))
    # Each core adds to the launch, so a small kernel is best on some of them.
    for blocks in sorted({min(most, 4 * used), most} - {used}) if most > used else ():
        part = used / blocks
        shared = replace(timing, memory_rate=timing.memory_rate * part, l2_rate=timing.l2_rate * part)
        first = _one_turn(launch)
        cycles = launch.launch_of(blocks) + first + (schedule(launch.steps, shared).cycles - first) * part
        if best is None or cycles < best.cycles:
            message = f"The launch uses {used} of the chip's {slots} cores. Divide the work among {blocks}."
            best = _Change(launch.source(launch.steps[0].pc), message, cycles)
    return best


def _imbalance(launch: TimedLaunch) -> _Change | None:
    """By work, and not by time: equal cores that queue for the memory end at different times."""
    cores, loads = launch.work.cores, defaultdict[tuple[int, str, str], float](float)
    for step in launch.steps:
        core = cores[step.core]
        loads[core.block % launch.work.slots, core.name.partition(".")[2], step.pipe] += step.busy
    (slot, unit, pipe), most = max(loads.items(), key=lambda each: each[1])
    peers = {(core.block % launch.work.slots, core.name.partition(".")[2]) for core in cores}
    peers = {peer for peer in peers if ("cube" in peer[1]) == ("cube" in unit)}
    mean = sum(loads[*peer, pipe] for peer in peers) / len(peers)
    if not most or not launch.path:
        return None
    first, whole = _one_turn(launch), launch.times.cycles
    even = max(first + (whole - first) * mean / most, launch.times.memory_busy + first)
    name = ".".join(filter(None, (f"core{slot}", unit)))
    message = f"{name} has {most / mean:.2f} times the mean work of a core. Divide the work evenly"
    waves = launch.blocks > launch.work.slots
    message += f", into a multiple of {launch.work.slots} blocks." if waves else "."
    return _Change(launch.source(launch.path[0][0][0]), message, launch.launch_cycles + even)


def _barrier(launch: TimedLaunch) -> _Change | None:
    barriers = [(number, step) for number, step in enumerate(launch.steps) if step.kind == "barrier"]
    if not barriers:
        return None
    places = list(map(launch.source, _costliest((step.pc, _waited(launch, n)) for n, step in barriers)))
    without = Reader(launch.manifest, launch.chip, launch.timing, only_hazards=True).read(launch.run)
    message = (
        "This barrier stops every pipe. Use a queue, or a flag between the two pipes that share the data."
    )
    return _Change(places[0], message + _also(places), launch.cycles_with(without.steps))


def _bank_conflict(launch: TimedLaunch) -> _Change | None:
    slowed = {number: step for number, step in enumerate(launch.steps) if step.conflict}
    if not slowed:
        return None
    places = list(map(launch.source, _costliest((step.pc, step.conflict) for step in slowed.values())))
    message = (
        "The data blocks that this call uses together lie in the same banks of UB. "
        "Move one source by 256 bytes, or make the stride an odd number of data blocks."
    )
    changed = {number: replace(step, busy=step.busy - step.conflict) for number, step in slowed.items()}
    return _Change(places[0], message + _also(places), _with(launch, changed))


def _scalar_loop(launch: TimedLaunch) -> _Change | None:
    counts: Counter[tuple[int, int]] = Counter()
    for step in launch.steps:
        if step.accesses:
            counts[step.core, step.pc] += step.accesses
    changed = {
        number: replace(step, busy=step.busy / _LANES)
        for number, step in enumerate(launch.steps)
        if step.accesses and counts[step.core, step.pc] >= _SCALAR_LOOP
    }
    if not changed:
        return None
    order = _costliest((step.pc, step.busy) for step in changed.values())
    count = max(count for (_, pc), count in counts.items() if pc == order[0])
    message = (
        f"A core reads or writes {count:,} elements one by one, from this line on. "
        "Use vector calls and copies on whole tiles."
    )
    places = list(map(launch.source, order))
    return _Change(places[0], message + _also(places), _with(launch, changed))


_KINDS: list[tuple[AdviceKind, Callable[[TimedLaunch], _Change | None]]] = [
    ("single-buffer", _single_buffer),
    ("single-buffer", _lone_tile),
    ("small-copy", _small_copy),
    ("idle-cores", _idle_cores),
    ("imbalance", _imbalance),
    ("barrier", _barrier),
    ("bank-conflict", _bank_conflict),
    ("scalar-loop", _scalar_loop),
]


def advise(launch: TimedLaunch) -> list[Advice]:
    """The most useful first. The savings do not add up: each is for one change alone."""
    advice = []
    for kind, try_change in _KINDS:
        if change := try_change(launch):
            saved = launch.cycles - change.cycles
            if saved >= LEAST_SHARE * launch.cycles and launch.microseconds(saved) >= LEAST_MICROSECONDS:
                advice.append(
                    Advice(
                        kind=kind,
                        file=change.at.file,
                        line=change.at.line,
                        callers=change.at.callers,
                        message=change.message,
                        saves_microseconds=launch.microseconds(saved),
                        saves_share=round(saved / launch.cycles, 4),
                    )
                )
    return sorted(advice, key=lambda each: -each.saves_share)
