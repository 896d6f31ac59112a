"""Copies between GM and UB."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.api.bench import clean, full, kinds, run, same
from ututil import ascendc as ac

RAMP = np.arange(512, dtype=np.float32)
FEW = st.integers(0, 3)


def read_back(t):
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(t.y, t.gm.y, 512)


def test_a_count_is_rounded_down_to_blocks():
    same(run(lambda t: ac.DataCopy(t.y, t.gm.x, 23), x=RAMP, y=full("f4", 24)).y, [*range(16), *[77] * 8])


@given(FEW, FEW, FEW, FEW)
def test_lengths_and_gaps_count_blocks(pieces, length, src_gap, dst_gap):
    expected = full("f4", (64, 8))
    for piece in range(pieces):
        expected[piece * (length + dst_gap) :][:length] = RAMP.reshape(64, 8)[piece * (length + src_gap) :][
            :length
        ]
    params = ac.DataCopyParams(pieces, length, src_gap, dst_gap)
    same(clean(lambda t: ac.DataCopy(t.y, t.gm.x, params), x=RAMP, y=full("f4", (64, 8))).y, expected)


@given(FEW, st.integers(1, 20), FEW, FEW, FEW, FEW)
def test_each_padded_piece_fills_whole_blocks(pieces, length, src_gap, dst_gap, left, right):
    expected = []
    for piece in range(pieces):
        data = RAMP[piece * (length + src_gap) :][:length].tolist()
        filler = [-1 if left or right else data[0]] * (-(left + length + right) % 8)
        expected += [-1] * left + data + [-1] * right + filler + [77] * 8 * dst_gap
    params, pad = (
        ac.DataCopyExtParams(pieces, 4 * length, 4 * src_gap, dst_gap),
        ac.DataCopyPadExtParams(True, left, right, -1),
    )
    result = clean(lambda t: ac.DataCopyPad(t.y, t.gm.x, params, pad), x=RAMP, y=full("f4", 512))
    same(result.y, expected + [77] * (512 - len(expected)))


@given(FEW, st.integers(1, 20), FEW, FEW)
def test_only_the_exact_bytes_go_out(pieces, length, src_gap, dst_gap):
    def calls(t):
        ac.DataCopyPad(t.gm.y, t.x, ac.DataCopyExtParams(pieces, 4 * length, src_gap, 4 * dst_gap))
        read_back(t)

    expected = full("f4", 512)
    for piece in range(pieces):
        expected[piece * (length + dst_gap) :][:length] = RAMP[piece * (-(-length // 8) + src_gap) * 8 :][
            :length
        ]
    same(clean(calls, x=RAMP, y=full("f4", 512)).y, expected)


@pytest.mark.parametrize(("is_pad", "filler"), [(True, -1), (False, RAMP[3])])
def test_the_950_heeds_is_pad_with_no_left_or_right_padding(is_pad, filler):
    params, pad = ac.DataCopyExtParams(1, 12, 0, 0), ac.DataCopyPadExtParams(is_pad, 0, 0, -1)
    result = clean(lambda t: ac.DataCopyPad(t.y, t.gm.x[3], params, pad), x=RAMP, y=full("f4", 8), soc="950")
    same(result.y, [*RAMP[3:6], *[filler] * 5])


def test_padding_without_a_value_is_arbitrary_until_one_is_set():
    def calls(t, value):
        if value:
            ac.SetPadValue(value)
        ac.DataCopyPad(t.y, t.gm.x, ac.DataCopyExtParams(1, 4, 0, 0), ac.DataCopyPadExtParams(False, 0, 1, 0))
        return t.y.GetValue(1)

    assert kinds(run(lambda t: calls(t, None), x=RAMP, y=RAMP)) == ["uninitialized"]
    assert clean(lambda t: calls(t, 9), x=RAMP, y=RAMP).returned == 9


@pytest.mark.parametrize("soc", ["910A", "310P3"])
def test_older_chips_lack_the_padded_copy(soc):
    params = ac.DataCopyExtParams(1, 4, 0, 0)
    assert kinds(run(lambda t: ac.DataCopyPad(t.x, t.gm.x, params), x=RAMP, soc=soc)) == ["invalid-argument"]


@pytest.mark.parametrize(
    ("mode", "expected"), [("Add", RAMP + 77), ("Max", np.fmax(RAMP, 77)), ("Min", np.fmin(RAMP, 77))]
)
def test_atomic_modes_update_gm(mode, expected):
    def calls(t):
        getattr(ac, f"SetAtomic{mode}")(np.float32)
        ac.DataCopy(t.gm.y, t.x, 512)
        ac.DisableDmaAtomic()
        read_back(t)

    same(clean(calls, x=RAMP, y=full("f4", 512)).y, expected)


def test_the_documented_slice():
    src = [ac.SliceInfo(16, 70, 7, 3, 87), ac.SliceInfo(0, 2, 1, 1, 3)]
    dst = [ac.SliceInfo(0, 47, 0, 3, 48), ac.SliceInfo(0, 1, 0, 1, 2)]
    result = clean(lambda t: ac.DataCopy(t.y, t.gm.x, dst, src, 2), x=RAMP, y=full("f4", (2, 48)))
    same(result.y, RAMP[:261].reshape(3, 87)[::2, np.r_[16:40, 47:71]])
