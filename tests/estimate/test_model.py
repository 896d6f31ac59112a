"""The parts of the estimate, against arithmetic by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ututil_simulators.chips import find_chip
from ututil_simulators.emulator.estimate.costs import work_of
from ututil_simulators.emulator.estimate.schedule import schedule
from ututil_simulators.emulator.estimate.steps import NONE, Step, Transfer
from ututil_simulators.emulator.estimate.timing import timing_of

A2, A5 = (timing_of(find_chip(name)) for name in ("910B1", "950"))


@pytest.mark.parametrize(
    ("name", "pipe", "text", "timing", "cycles"),
    [
        ("Abs", "VEC", "DST:UB=0x0/float32/4096, SRC:UB=0x4000/float32/4096", A2, 64),
        ("Exp", "VEC", "DST:UB=0x0/float16/4096, SRC:UB=0x4000/float16/4096", A2, 128),
        ("Exp", "VEC", "DST:UB=0x0/float16/4096, SRC:UB=0x4000/float16/4096", A5, 256),
        # The eight data blocks of a repeat lie 16 apart, and so in one group of banks.
        ("Abs", "VEC", "DST:UB=0x0/float16/4x8x16/32x512x2, SRC:UB=0x4000/float16/4x8x16", A2, 32),
        ("Abs", "VEC", "DST:UB=0x0/float16/4x8x16/32x544x2, SRC:UB=0x4000/float16/4x8x16", A2, 4),
        ("LoadData", "MTE1", "DST:L0B=0x0/float16/8x256, SRC:L1=0x0/float16/8x256", A2, 32),
        (
            "Mmad",
            "CUBE",
            "DST:L0C=0x0/float32/32x64x1, SRC:L0A=0x0/float16/32x1x48, SRC:L0B=0x0/float16/1x64x48",
            A2,
            2 * 4 * 3,
        ),
    ],
)
def test_an_instruction_takes_the_documented_cycles(name, pipe, text, timing, cycles):
    assert work_of(name, pipe, text, timing).busy == cycles


def copies(addresses, size):
    """One read on each of as many cores."""
    return [
        Step(core, "MTE2", 0, "", "work", NONE, NONE, 0, transfers=(Transfer(address, size, False, True),))
        for core, address in enumerate(addresses)
    ]


def test_cores_share_the_memory_and_l2_serves_a_second_reader():
    size = 1 << 20
    apart = schedule(copies(range(0, 8 * size, size), size), A2)
    assert apart.cycles == pytest.approx(8 * size / A2.memory_rate)
    assert schedule(copies([0] * 8, size), A2).cycles == pytest.approx(8 * size / A2.l2_rate)


@given(
    st.lists(
        st.tuples(st.sampled_from("ABC"), st.integers(0, 50), st.integers(0, 9), st.integers(0, 40)),
        min_size=1,
    )
)
def test_no_step_begins_early_and_the_critical_path_covers_the_whole(drawn):
    steps, last = [], {}
    for number, (pipe, busy, latency, awaited) in enumerate(drawn):
        after = (awaited,) if awaited < number else ()
        steps.append(Step(0, pipe, 0, "", "work", last.get(pipe, NONE), NONE, 0, after, busy, latency))
        last[pipe] = number
    times = schedule(steps, A2)
    for step, start in zip(steps, times.starts, strict=True):
        on_pipe = times.starts[step.before] + steps[step.before].busy if step.before != NONE else 0
        assert start == max([on_pipe, *(times.ends[each] for each in step.after)])
    assert sum(own + issue for _, own, issue in times.critical_path()) == times.cycles
