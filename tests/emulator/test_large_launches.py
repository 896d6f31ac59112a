"""What lets part of a huge launch run: memory that repeats, a limit of effort, and a record of stores."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.emulator.harness import launch_of
from ututil_simulators.device.device import Device
from ututil_simulators.device.effort import Effort, EffortListener
from ututil_simulators.device.stores import StoreListener
from ututil_simulators.launch import Tensor

KERNEL = """\
from ututil import ascendc as ac

def kernel(x, y, tiles, step=128, mistake=""):
    pipe = ac.TPipe()
    buffer = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buffer, 256)
    tile = buffer.Get(x.dtype)
    for number in range(tiles):
        ac.DataCopy(tile, x[(1 << 30) + 64 * number], 64)
        if mistake != "race":
            ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy((x if mistake == "input" else y)[step * number], tile, 64)
        ac.PipeBarrier(ac.PIPE_ALL)
"""
PATTERN = np.arange(1, 1001, dtype=np.float32)


def run(tmp_path, effort, **arguments):
    (tmp_path / "kernel.py").write_text(KERNEL)
    device, stores = Device(), {}
    x = Tensor("x", PATTERN.dtype, (3 << 29,), at=device.repeat(PATTERN.view(np.uint8), 6 << 30, "x"))
    launch = launch_of(tmp_path / "kernel.py", {}, {"y": (np.float32, 1 << 20)}, kernel_args=arguments)
    listeners = [partial(EffortListener, effort=effort), partial(StoreListener, stores=stores)]
    return device.launch(replace(launch, inputs=[x]), listeners, dump_dir=tmp_path / "dumps"), stores["y"]


def test_gigabytes_repeat_and_the_stores_are_known(tmp_path):
    result, stores = run(tmp_path, Effort(), tiles=3)

    assert result.findings == [] and stores.are_final
    np.testing.assert_array_equal(stores.ranges(), [[0, 512, 1024], [256, 768, 1280]])
    np.testing.assert_array_equal(result.outputs["y"][128:192], ((1 << 30) + np.arange(64, 128)) % 1000 + 1)
    assert (stores.last_at(600).site.line, stores.last_at(300)) == (12, None)


def test_values_that_are_overwritten_are_not_final(tmp_path):
    assert not run(tmp_path, Effort(), tiles=3, step=0)[1].are_final


def test_a_repeating_input_may_not_be_overwritten(tmp_path):
    (finding,) = run(tmp_path, Effort(), tiles=1, mistake="input")[0].findings
    assert (finding.severity, finding.buffer) == ("error", "x")


@pytest.mark.parametrize(
    ("effort", "mistake", "stops"),
    [
        ({"limit": 2000}, "", True),
        ({"limit_after_error": 2000}, "", False),
        ({"limit_after_error": 2000}, "race", True),
    ],
)
def test_a_launch_stops_after_its_effort(tmp_path, effort, mistake, stops):
    effort = Effort(**effort)
    result, stores = run(tmp_path, effort, tiles=50, mistake=mistake)

    assert (effort.has_stopped, result.completed) == (stops, not stops)
    assert 0 < stores.total < 20 * 256 if stops else stores.total == 50 * 256
