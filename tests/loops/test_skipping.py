"""Skipping a loop's repeated turns must change nothing but the time."""

import os
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.emulator.harness import launch_of
from tests.faults.test_faults import KERNELS, SUITE
from tests.loops import mixed
from tests.loops.both_ways import run_both_ways
from tests.loops.programs import (
    DOUBLE,
    IN,
    OUT,
    TEMP,
    TURNS,
    Code,
    Op,
    Z,
    launch_for,
    random_launch,
    tile_loop,
)
from ututil_dumps.formats.emulated import instruction_head
from ututil_simulators.device.device import Device
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.lines import TurnLines


@pytest.mark.parametrize(
    ("make", "seeds", "kinds"),
    [
        (random_launch, 40, "none pipe-race out-of-bounds use-after-free crash"),
        (partial(random_launch, soc="950"), 10, "none pipe-race"),
        (mixed.random_launch, 24, "none pipe-race out-of-bounds uninitialized"),
    ],
    ids=["float on the 910B", "half and registers on the 950", "mixed blocks"],
)
def test_random_kernels_give_the_same_either_way(make, seeds, kinds):
    found_after_skipping = set()
    for seed in range(int(os.environ.get("UTUTIL_TEST_SEEDS", seeds))):
        try:
            result, share = run_both_ways(make(seed), explain=seed % 4 == 0)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error
        if share:
            found_after_skipping.update({finding.kind for finding in result.findings} or ["none"])

    assert found_after_skipping >= set(kinds.split())


def test_the_fault_suite_gives_the_same_either_way():
    for kernel in KERNELS:
        x, options = np.arange(1, kernel.options.get("length", 256) + 1, dtype=np.float32), kernel.options
        launch = launch_of(
            SUITE,
            {"x": x},
            {"z": (x.dtype, x.shape)},
            block_dim=options.get("cores", 1),
            auto_sync=bool(options.get("auto_sync", 1)),
            workspace=4096,
            kernel_args=[len(x), kernel.number, True],
        )
        assert run_both_ways(launch)[0].findings, kernel.name


@pytest.mark.parametrize("interleaved", [False, True])
def test_most_of_a_tile_loop_is_skipped_and_its_values_are_right(interleaved):
    turns = 1200  # more than the log holds
    ops = [op._replace(last=turns) for op in tile_loop([DOUBLE, Op(Code.BARRIER, 1)])]
    launch = launch_for(ops, cores=2, turns=turns, interleaved=interleaved)

    result, share = run_both_ways(launch)

    assert (result.findings, share > 0.95) == ([], True)
    np.testing.assert_array_equal(result.outputs["z"], 2 * launch.inputs[0].data)


@pytest.mark.parametrize(
    ("late", "kind"),
    [
        (Op(Code.LOAD, TEMP, Z, shift=-64), "pipe-race"),  # the last turn's store may not be over
        (Op(Code.LOAD, TEMP, Z, shift=-640), None),  # but an earlier one is
        (Op(Code.STORE, OUT, Z, shift=-64 * (TURNS + 9)), "core-race"),
        (Op(Code.ADD, OUT, OUT, TEMP), "uninitialized"),
        (Op(Code.LOAD, IN), "pipe-race"),
    ],
)
def test_one_late_turn_is_judged_against_the_skipped_ones(late, kind):
    ops = tile_loop([DOUBLE, late.only_in(TURNS - 3)._replace(core=1)])

    result, share = run_both_ways(launch_for(ops, cores=2))

    assert share > 0.5
    assert kind in [finding.kind for finding in result.findings] if kind else not result.findings


def test_a_listener_that_knows_nothing_of_skipping_hears_every_instruction():
    names = Counter()

    class Names(Listener):
        def on_instruction(self, event):
            names[event.name] += 1

    Device().launch(launch_for(tile_loop([DOUBLE])), [Names])

    assert names == {"DataCopy": 2 * TURNS, "Add": TURNS}


def test_a_check_whose_state_grows_hears_every_turn(monkeypatch):
    class Thirtieth(Listener):
        count = 0

        def on_alloc(self, core, buffer):
            self.count += 1
            if self.count == 60:
                core.report("capacity", "the sixtieth")

    monkeypatch.setattr("ututil_simulators.device.device.CHECKS", (Thirtieth,))

    result, _ = run_both_ways(launch_for(tile_loop([DOUBLE])))

    assert [finding.message for finding in result.findings] == ["the sixtieth"]


def test_a_device_knows_which_bytes_the_skipped_turns_wrote():
    device, launch = Device(), launch_for([op._replace(last=30) for op in tile_loop([DOUBLE])])
    z = device.empty("z", launch.outputs[0].dtype, launch.outputs[0].shape)

    assert device.launch(replace(launch, outputs=[z])).findings == []

    np.testing.assert_array_equal(device.written(z.at, z.nbytes), np.arange(z.nbytes) < 30 * 256)


def heard_cores(launch):
    """The blocks of which the listeners heard any instruction one by one."""
    blocks = set()

    class Blocks(Listener):
        def on_instruction(self, event):
            blocks.add(event.core.core_id.block)

        def on_repeats(self, core, repeats):
            pass

    Device().launch(launch, [Blocks])
    return blocks


def test_cores_that_repeat_an_earlier_one_are_not_heard_but_their_warnings_count():
    ops = tile_loop([DOUBLE, Op(Code.ESTIMATE, OUT, OUT), Op(Code.PRINT, core=3).only_in(30)])
    launch = launch_for(ops, cores=6)

    (finding,) = run_both_ways(launch)[0].findings

    assert (finding.count, finding.cores) == (6 * TURNS, [0, 1, 2, 3, 4, 5])
    assert heard_cores(launch) == {0, 3}


def test_a_core_that_leaves_the_tape_late_has_the_results_in_its_registers():
    last_sum = Op(Code.LAST_SUM, core=2).only_in(TURNS - 1)
    middle = [DOUBLE, Op(Code.SUM, TEMP, IN, TEMP + 1), last_sum, Op(Code.MULS, OUT, OUT)]
    launch = launch_for(tile_loop(middle), cores=3)

    result, _ = run_both_ways(launch)

    x = launch.inputs[0].data[-64:]
    np.testing.assert_allclose(result.outputs["z"][-64:], 2 * x * x.sum(), rtol=1e-4)
    assert (result.findings, heard_cores(launch)) == ([], {0, 2})


@given(start=st.sampled_from([0, 999_000, 9_999_000]), late=st.integers(0, 1200), count=st.integers(0, 40))
@settings(derandomize=True, max_examples=40, deadline=None)
def test_lines_in_bulk_are_as_lines_one_by_one(start, late, count):
    templates = [instruction_head(4, "VEC", name) + "ARG:%%08d\n" for name in ("Add", "Exp", "Muls")]
    ticks, start = [1, 2, 9], start + late

    text = TurnLines(templates, ticks, 11).text(start, count) % ()

    lines = [
        (line, start + 11 * turn + tick)
        for turn in range(count)
        for line, tick in zip(templates, ticks, strict=True)
    ]
    assert text.decode() == "".join(line % (tick, tick) for line, tick in lines)


def test_a_sum_is_read_from_its_register_anew_in_each_skipped_turn():
    middle = [Op(Code.SUM, TEMP, IN, TEMP + 1), Op(Code.LAST_SUM), Op(Code.MULS, OUT, IN)]
    launch = launch_for(tile_loop(middle), cores=3)

    result, share = run_both_ways(launch)

    x = launch.inputs[0].data.reshape(-1, 64)
    np.testing.assert_allclose(result.outputs["z"].reshape(x.shape), x * x.sum(1)[:, None], atol=1e-5)
    assert share > 0.9


def test_an_endless_loop_on_a_tape_meets_the_limit_at_the_same_line(monkeypatch):
    monkeypatch.setattr("ututil_simulators.emulator.machine.machine.MAX_INSTRUCTIONS", 20_000)
    ops = [op._replace(last=1 << 30) for op in tile_loop([DOUBLE]) if op.code not in (Code.LOAD, Code.STORE)]
    launch = launch_for(ops)
    launch.inputs[2].data[1] = 1 << 30  # the turns

    result, share = run_both_ways(launch)

    assert (result.findings[0].kind, share > 0.9) == ("unsupported", True)
