"""Skipping a loop's repeated turns must change nothing but the time."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.emulator.harness import launch_of
from tests.faults.test_faults import KERNELS, SUITE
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
from ututil_simulators.device.device import Device
from ututil_simulators.emulator.machine.events import Listener


def test_random_kernels_give_the_same_either_way():
    found_after_skipping = Counter()
    for seed in range(100):
        try:
            result, share = run_both_ways(random_launch(seed))
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error
        if share:
            found_after_skipping.update({finding.kind for finding in result.findings} or ["none"])

    assert found_after_skipping["none"] >= 20
    assert set(found_after_skipping) >= {"pipe-race", "core-race", "out-of-bounds", "uninitialized", "crash"}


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
