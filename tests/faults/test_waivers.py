"""A waived error that would stop the kernel: it goes on, or the waiver says why it cannot apply."""

import json

import numpy as np
import pytest

from tests.advice import following
from tests.advice.test_cube import iterate_all, with_matmul
from tests.api import bench
from tests.cube.test_matmul import tiling_of
from ututil import ascendc as ac
from ututil.verdict.waivers import with_waiver
from ututil_dumps.base.manifest import Waiver

X = np.arange(1, 65, dtype=np.float32)


def halo(t):
    ac.DataCopy(t.z, t.gm.x[-8], 64)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.Adds(t.z, t.z[8], 0, 8)
    t.z.GetValue(0)


def store_before_the_start(t):
    ac.DataCopy(t.gm.z[-8], t.x, 64)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(t.z, t.gm.z, 64)


def copy_wholly_outside(t):
    ac.DataCopy(t.gm.z[1 << 20], t.x, 64)
    ac.Adds(t.z, t.x, 0, 64)


def buffer_with_an_unused_end(t):
    buffer = ac.TBuf()
    t.pipe.InitBuffer(buffer, 200 * 1024)
    ac.Adds(buffer.Get(np.float32), t.x, 0, 64)
    ac.Adds(t.z, buffer.Get(np.float32), 0, 64)


def tbuf_through_a_queue(t):
    queue = ac.TQue(ac.TPosition.VECIN, 1)
    t.pipe.InitBuffer(queue, 1, 32)
    for _ in range(2):
        ac.DataCopy(t.z, t.gm.x, 64)
        queue.EnQue(t.z)
        tile = queue.DeQue(np.float32)
        ac.Adds(tile, tile, 0, 64)
        queue.FreeTensor(tile)
        ac.PipeBarrier(ac.PIPE_ALL)


def event_ids_never_released(t):
    for _ in range(9):
        t.pipe.AllocEventID(ac.HardEvent.V_S)
    ac.Adds(t.z, t.x, 0, 64)


def mutex_ids_never_released(t):
    for _ in range(30):
        ac.AllocMutexID()
    ac.Adds(t.z, t.x, 0, 64)


def failed_assertion(t):
    ac.ascendc_assert(False)
    ac.Adds(t.z, t.x, 0, 64)


def undefined_result_that_is_dropped(t):
    ac.Adds(t.z, t.x, 0, -1)
    ac.Adds(t.z, t.x, 0, 64)


def run(calls, *kinds):
    waivers = [Waiver(kind, reason="meant") for kind in kinds]
    result = bench.run(calls, x=X, z=bench.full(np.float32, 64), options={"waivers": waivers})
    return result, [with_waiver(waivers, finding) for finding in result.findings]


@pytest.mark.parametrize(
    ("calls", "kind", "expected"),
    [
        (halo, "out-of-bounds", [*X[:8], *X[:56]]),
        (store_before_the_start, "out-of-bounds", [*X[8:], *[77] * 8]),
        (copy_wholly_outside, "out-of-bounds", X),
        (buffer_with_an_unused_end, "capacity", X),
        (tbuf_through_a_queue, "queue-misuse", X),
        (event_ids_never_released, "capacity", X),
        (mutex_ids_never_released, "capacity", X),
        (failed_assertion, "crash", X),
        (undefined_result_that_is_dropped, "invalid-argument", X),
    ],
)
def test_the_kernel_goes_on_only_if_the_error_is_waived(calls, kind, expected):
    assert [(each.kind, each.stopped) for each in run(calls)[1]] == [(kind, True)]

    result, findings = run(calls, kind)

    assert {(each.kind, each.waived, each.stopped) for each in findings} == {(kind, "meant", False)}
    bench.same(result.z, expected)


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("out-of-bounds", lambda t: ac.DataCopy(t.z, t.gm.x[-8], 64)),
        ("invalid-argument", lambda t: ac.Adds(t.z, t.x, 0, -1)),
    ],
)
def test_what_a_waived_call_leaves_is_arbitrary(kind, fault):
    _, findings = run(lambda t: (fault(t), t.z.GetValue(0)), kind)

    (error,) = [each for each in findings if each.fails_case]
    assert (error.kind, error.fix) == ("uninitialized", "Correct the call, and remove its waiver.")


@pytest.mark.parametrize(
    ("kind", "fault", "why"),
    [
        ("deadlock", lambda t: ac.WaitFlag(ac.HardEvent.V_S, 0), "the chip would hang here"),
        ("crash", lambda t: ac.Trap(), "the kernel ends here"),
        ("out-of-bounds", lambda t: ac.Adds(t.z[1 << 16], t.x, 0, 8), "the access lies outside"),
        ("queue-misuse", lambda t: ac.TQue(ac.TPosition.VECIN, 1).AllocTensor(np.float32), "nothing says"),
    ],
)
def test_a_waiver_that_cannot_apply_says_why(kind, fault, why):
    _, (finding,) = run(fault, kind)

    assert finding.fails_case
    assert f"the waiver cannot apply: {why}" in finding.message


def test_a_call_past_a_limit_of_the_chip_gives_its_usual_result():
    def padded(job):
        ac.DataCopyPad(tile := job.buffer(256), job.x, ac.DataCopyExtParams(1, 1024, 0, 0))
        following.wait()
        ac.Add(tile, tile, tile, 256)
        job.store(tile)

    waivers, large = [Waiver("invalid-argument"), Waiver("capacity")], (256, 256, 16)
    for outcome in (
        following.run(padded, soc="Ascend310P3", waivers=waivers),
        with_matmul(iterate_all, large, tiling_of(*large, large), waivers=waivers),
    ):
        assert [each.stopped for each in outcome.findings] == [False]
        bench.same(outcome.actual, outcome.expected)


KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void shifted(GM_ADDR x, GM_ADDR z, int32_t fault) {
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x), out.SetGlobalBuffer((__gm__ float*)z);
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 512);
    LocalTensor<float> tile = buffer.Get<float>();
    for (int64_t at = 0; at < 1024; at += 64) {
        DataCopy(tile, in[at - 8], 72);
        PipeBarrier<PIPE_ALL>();
        Adds(tile[8], tile[8], fault == 1 ? 1.0f : 0.0f, 64);
        Adds(tile[72], tile[8], 0.0f, fault == 3 ? -1 : 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(out[at], tile[8], 64);
        PipeBarrier<PIPE_ALL>();
    }
    if (fault == 2) WaitFlag<HardEvent::V_S>(0);
}
"""
CASE = """
[[case]]
name = "fault{0}"
kernel = "shifted.cpp"
block_dim = 1
kernel_args = [{0}]
inputs = [{{ name = "x", dtype = "float32", shape = [1024] }}]
outputs = [{{ name = "z", dtype = "float32", shape = [1024] }}]
golden = "golden.py:golden"
waive = [{{ kind = "out-of-bounds", line = 11 }}, {{ kind = "deadlock" }}, {{ kind = "invalid-argument" }}]
"""


def test_a_case_compares_its_values_or_fails_with_the_reason(ututil, tmp_path):
    (tmp_path / "shifted.cpp").write_text(KERNEL)
    (tmp_path / "golden.py").write_text("def golden(x):\n    return x\n")
    (tmp_path / "ututil.toml").write_text("".join(map(CASE.format, range(4))))

    right, wrong, hung, dropped = json.loads(ututil("run", "--json", "-j", "1").stdout)["cases"]

    assert [each["status"] for each in (right, wrong, hung, dropped)] == [
        "passed",
        "failed",
        "failed",
        "passed",
    ]
    assert [each["passed"] for each in right["outputs"] + wrong["outputs"]] == [True, False]
    assert "the waiver cannot apply: the chip would hang here" in hung["message"]
    assert "Adds" in ututil("diff", wrong["dump_dir"], "--explain", "z[70]").stdout
