"""A call is prepared once, and running its plan again loses nothing."""

import numpy as np
import pytest

from tests.api.bench import clean, full, kinds, random, run, same
from tests.emulator.harness import run_cpp
from ututil import ascendc as ac
from ututil_simulators.emulator.checks.alignment import AlignmentCheck
from ututil_simulators.emulator.machine.core import Core

X = random("f4", 256)
TILES = """
extern "C" __global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR y) {
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 256);
    auto tile = buffer.Get<float>();
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
    to.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
    for (int i = 0; i < 4; i++) {
        DataCopy(tile, from[64 * (3 - i)], 64);
        PipeBarrier<PIPE_ALL>();
        Muls(tile, tile, 0.5f * i, 64);
        Duplicate(tile.ReinterpretCast<int32_t>()[56], -i, 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(to[64 * i + (i == 3) * 8], tile, 64);
        PipeBarrier<PIPE_ALL>();
    }
}
"""


@pytest.fixture
def work(monkeypatch):
    """The names of the calls that were worked out afresh, and of those whose operands were checked."""
    fresh, checked = [], []
    execute, check = Core.execute, AlignmentCheck.on_new_call
    monkeypatch.setattr(Core, "execute", lambda core, *rest: fresh.append(core.call) or execute(core, *rest))
    monkeypatch.setattr(
        AlignmentCheck, "on_new_call", lambda *all: checked.append(all[2].name) or check(*all)
    )
    return fresh, checked


def test_a_tile_loop_is_prepared_once_and_its_last_copy_is_still_out_of_bounds(tmp_path, work):
    result = run_cpp(tmp_path, TILES, {"x": X}, {"y": ("f4", 256)})
    assert work == (["DataCopy", "Muls", "Duplicate", "DataCopy"],) * 2
    expected = X.reshape(4, 64)[::-1] * np.arange(4, dtype="f4")[:, None] / 2
    tiles = result.outputs["y"].reshape(4, 64)
    same(tiles[:3, :56], expected[:3, :56])
    same(tiles.view("i4")[:3, 56], [0, -1, -2])
    same(tiles[3, 8:], expected[3, :56])
    assert "DataCopy writes" in next(each.message for each in result.findings if each.kind == "out-of-bounds")


def test_a_python_kernel_reuses_a_call_for_another_scalar_and_offset(work):
    def calls(t):
        for number in range(4):
            ac.DataCopy(t.tile, t.gm.x[64 * number], 64)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.Axpy(t.y, t.tile, number + 1, 64)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopy(t.gm.sums[64 * number], t.y, 64)
            ac.PipeBarrier(ac.PIPE_ALL)

    result = clean(calls, x=X, tile=full("f4", 64), y=full("f4", 64, 0), sums=0 * X)
    np.testing.assert_allclose(result.y, np.arange(1, 5) @ X.reshape(4, 64), atol=1e-5)
    assert work[0][4:] == ["DataCopy", "Axpy", "DataCopy"]  # after the bench's own copies


def test_a_plan_is_not_followed_under_another_mask():
    def calls(t):
        for lanes in (8, 8, 3):
            ac.SetVectorMask(lanes)
            ac.Adds(t.y, t.y, 1, 0, 1, ac.UnaryRepeatParams(), isSetMask=False)

    same(clean(calls, y=full("f4", 9, 0)).y, [3, 3, 3, 2, 2, 2, 2, 2, 0])


def test_a_plan_leaves_the_mask_as_the_call_does():
    def calls(t):
        for _ in range(3):
            ac.ResetMask()
            ac.Abs(t.x, t.x, 2, 1, ac.UnaryRepeatParams())
            ac.Adds(t.y, t.y, 1, 0, 1, ac.UnaryRepeatParams(), isSetMask=False)

    same(clean(calls, x=X, y=full("f4", 64, 0)).y, [3, 3] + [0] * 62)


def test_a_plan_is_not_followed_under_another_atomic_mode():
    def calls(t):
        for atomic in (False, False, True, True):
            ac.SetAtomicAdd(np.float32) if atomic else ac.SetAtomicNone()
            ac.DataCopy(t.gm.y, t.x, 8)
            ac.PipeBarrier(ac.PIPE_ALL)
        ac.SetAtomicNone()
        ac.DataCopy(t.y, t.gm.y, 8)

    same(clean(calls, x=full("f4", 8, 2), y=full("f4", 8, 0)).y, [6] * 8)


def test_a_fault_is_counted_each_time():
    def calls(t):
        for _ in range(3):
            ac.Abs(t.y[1], t.x, 8)

    assert [(each.kind, each.count) for each in run(calls, x=X, y=X).findings] == [("misaligned", 3)]


def test_keywords_name_operands_in_any_order():
    def calls(t):
        ac.Sub(count=64, src1=t.x[64], src0=t.x, dst=t.y)
        ac.Muls(t.y[64], t.x, scalarValue=2, mask=64, repeatTime=1, repeatParams=ac.UnaryRepeatParams())
        ac.Brcb(dst=t.y[128], src=t.x, repeats=1, params=ac.BrcbRepeatParams(1, 8))
        ac.DataCopy(t.y[192], t.x, params=ac.DataCopyParams(1, 8))

    same(clean(calls, x=X, y=X).y, np.concatenate([X[:64] - X[64:128], 2 * X[:64], X[:8].repeat(8), X[:64]]))


def test_operands_given_by_keyword_are_checked():
    assert kinds(run(lambda t: ac.Abs(dst=t.y[1], src=t.x, count=8), x=X, y=X)) == ["misaligned"]


@pytest.mark.parametrize("keywords", [{"cuont": 8}, {"count": 8, "dst": None}, {"count": 8, "calCount": 8}])
def test_a_wrong_keyword_is_told_what_the_call_takes(keywords):
    (finding,) = run(lambda t: ac.Abs(t.y, t.x, **keywords), x=X, y=X).findings
    assert finding.message == f"Abs cannot take {', '.join(keywords)} after 2 other arguments"
    assert finding.fix.startswith("It takes (dst, src, count) or (dst, src, mask, repeats, params)")
