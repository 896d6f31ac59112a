"""The race check and the packing of stores, on random logs, against the definitions."""

import functools
from collections import defaultdict
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from ututil_simulators.emulator.checks.threads.order import ThreadOrdering
from ututil_simulators.emulator.checks.threads.race import ThreadRaceCheck
from ututil_simulators.emulator.machine.core import CoreId
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.sites import Site
from ututil_simulators.emulator.machine.thread_stores import store_rows
from ututil_simulators.emulator.machine.threads import Kind, Marks, ThreadAccesses, ThreadBatch, operand_at

MEMORY = Memory("GM", "y", "output", 4096, np.zeros(4096, np.uint8))


class FakeCore:
    def __init__(self):
        self.core_id = CoreId(0, "core0")
        self.machine = SimpleNamespace(state=functools.cache(lambda kind: kind()))


def batch_of(log, barriers, found, core=None):
    """`log` has a kind, size, offset and thread for each access, in order of time."""
    accesses = []
    for kind, size in sorted({row[:2] for row in log}):
        orders, offsets, threads = np.array(
            [(2 * order, *row[2:]) for order, row in enumerate(log) if row[:2] == (kind, size)]
        ).T
        event = SimpleNamespace(core=core, site=Site("k", kind), tick=1, name="")
        event.report = lambda *said, **_: found.append(said)
        operand, values = operand_at(MEMORY, offsets, size, None), orders.astype(np.uint64)
        accesses.append(
            ThreadAccesses(event, kind, operand, size, offsets, threads.astype(np.uint16), orders, values)
        )
    orders = 2 * np.array(barriers, np.int64) - 1
    return ThreadBatch(
        accesses, [Marks(Kind.BARRIER, Site("k", 0), orders * 0, orders, orders * 0)] * bool(barriers)
    )


def check_races(core, batch):
    checks = ThreadOrdering(core.machine), ThreadRaceCheck(core.machine)
    for check in checks:
        check.on_threads(core, batch)
    for check in checks:
        check.on_threads_end(core)


@pytest.mark.parametrize("kinds", [(Kind.LOAD, Kind.STORE), (Kind.STORE, Kind.UPDATE)])
def test_a_race_is_found_exactly_where_there_is_one(kinds):
    random, outcomes = np.random.default_rng(1), set()
    for _ in range(300):
        sizes, spread = random.choice([1, 4, 8], 6).tolist(), random.choice([1, 100])
        log = [
            (
                kinds[random.integers(2)],
                size,
                size * int(spread * random.integers(4)),
                int(random.integers(3)),
            )
            for size in sizes
        ]
        barriers, found = sorted(set(random.integers(1, 6, 2).tolist())), []
        core = FakeCore()
        check_races(core, batch_of(log, barriers, found, core))

        races = any(
            a[3] != b[3]
            and Kind.STORE in (a[0], b[0])
            and max(a[2], b[2]) < min(a[2] + a[1], b[2] + b[1])
            and not any(i < barrier <= j for barrier in barriers)
            for (i, a), (j, b) in combinations(enumerate(log), 2)
        )
        assert bool(found) == races, (log, barriers)
        outcomes.add(races)
    assert outcomes == {False, True}


def races_despite_flags(log):
    """By keeping, for each thread and flag, the set of accesses that it knows to be over."""
    over, passed_on, accesses = defaultdict(set), defaultdict(set), []
    for time, (kind, _, offset, thread) in enumerate(log):
        if kind == Kind.FENCE:
            passed_on[thread] |= over[thread]
        elif offset:
            over[thread] |= over["flag", offset]
            passed_on[thread] |= over["flag", offset]
            if kind == Kind.EXCHANGE:
                over["flag", offset] |= passed_on[thread]
        elif any(Kind.STORE in (kind, other) and when not in over[thread] for when, other in accesses):
            return True
        else:
            accesses.append((time, kind))
            over[thread].add(time)
    return False


def test_a_fence_orders_exactly_what_its_flag_hands_over():
    random, outcomes = np.random.default_rng(3), []
    for _ in range(200):
        # Each turn is one warp's: it waits, touches the data and hands over, but may forget or muddle a step.
        log, flag = [], 4
        for thread in (32 * random.integers(4, size=3)).tolist():
            awaited, flag = (flag if random.random() < 0.9 else 4), int(random.choice([4, 8, 12]))
            steps = [(Kind.VOLATILE_LOAD, awaited), (Kind(random.integers(2)), 0), (Kind.FENCE, 0)]
            steps = [each for each in (*steps, (Kind.EXCHANGE, flag)) if random.random() < 0.9]
            steps = steps if random.random() < 0.85 else [steps[i] for i in random.permutation(len(steps))]
            log += [(kind, 4, offset, thread) for kind, offset in steps]
        core, found = FakeCore(), []
        batch = batch_of(log, [], found, core)
        for each in [each for each in batch.accesses if each.kind == Kind.FENCE]:
            batch.accesses.remove(each)
            batch.marks.append(Marks(each.kind, each.event.site, each.threads, each.orders, each.offsets))
        check_races(core, batch)

        outcomes.append(races_despite_flags(log))
        assert bool(found) == outcomes[-1], log
    assert 40 < sum(outcomes) < 160


def test_the_packed_rows_give_each_address_its_last_thread():
    random = np.random.default_rng(2)
    for _ in range(200):
        log, kinds = [], (Kind.STORE, Kind.UPDATE)
        for kind, start, stride, thread, step, count in random.integers(
            0, [2, 40, 4, 9, 3, 9], (4, 6)
        ).tolist():
            log += [(kinds[kind], 4, 4 * (start + i * stride), thread + i * step) for i in range(count + 1)]

        rows = store_rows(batch_of(log, [], []))
        unpacked = [
            (row.start + i * row.stride, row.thread + i * row.step) for row in rows for i in range(row.pieces)
        ]
        assert sorted(unpacked) == sorted({offset: thread for _, _, offset, thread in log}.items())
