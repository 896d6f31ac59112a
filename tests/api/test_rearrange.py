"""Copies within UB, gathers, transposes, broadcasts and sorts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.api.bench import clean, full, kinds, random, run, same
from ututil import ascendc as ac

RAMP = np.arange(512, dtype=np.float32)


def test_copy_in_counter_mode_counts_each_repeat():
    def calls(t):
        ac.SetMaskCount()
        ac.Copy(t.y, t.x, [100, 0], 2, ac.CopyRepeatParams(1, 1, 16, 1))

    same(
        clean(calls, x=RAMP, y=full("f4", (2, 128))).y,
        [[*RAMP[start:][:100], *[77] * 28] for start in (0, 8)],
    )


def test_a_source_stride_of_zero_rereads():
    result = clean(
        lambda t: ac.Copy(t.y, t.x, 64, 2, ac.CopyRepeatParams(1, 0, 8, 1)), x=RAMP, y=full("f4", 128)
    )
    same(result.y, [*np.tile(RAMP[:8], 8), *np.tile(RAMP[8:16], 8)])


@given(st.lists(st.integers(0, 400), min_size=1, max_size=300), st.integers(0, 100))
def test_gather_offsets_count_bytes(indices, base):
    x, offsets = RAMP.astype("f2"), np.uint32(indices) * 2
    result = clean(
        lambda t: ac.Gather(t.y, t.x, t.at, base * 2, len(indices)), x=x, at=offsets, y=full("f2", 301)
    )
    same(result.y, [*(index + base for index in indices), *[77] * (301 - len(indices))])


def test_gather_by_mask_by_block_and_scatter():
    def calls(t):
        ac.Gather(t.y, t.x, t.at, 0, 2, 2, 1)
        ac.Gatherb(
            t.blocks.ReinterpretCast("u4"), t.x.ReinterpretCast("u4"), t.starts, 1, ac.GatherRepeatParams()
        )
        ac.Scatter(t.back, t.x, t.at, 0, 128)

    at, starts = np.arange(128, dtype="u4")[::-1] * 4, np.arange(8, dtype="u4")[::-1] * 32
    arrays = {"y": full("f4", 10), "blocks": full("f4", (8, 8)), "back": full("f4", 128)}
    result = clean(calls, x=RAMP, at=at, starts=starts, soc="950", **arrays)
    same(result.y, [127, 126, *[77] * 6, 63, 62])
    same(result.blocks, RAMP[:64].reshape(8, 8)[::-1])
    same(result.back, RAMP[:128][::-1])


@pytest.mark.parametrize(("offset", "kind"), [(3, "misaligned"), (4096, "out-of-bounds")])
def test_bad_gather_offsets(offset, kind):
    def calls(t):
        ac.Gather(t.y, t.x, t.at, 0, 1)
        t.y.GetValue(0)

    assert kinds(run(calls, x=RAMP, at=np.uint32([offset]), y=full("f4", 1))) == [kind]


@pytest.mark.parametrize(
    ("pattern", "kept"), [(1, np.s_[::2]), (2, np.s_[1::2]), (3, np.s_[::4]), (6, np.s_[3::4]), (7, np.s_[:])]
)
def test_gather_mask_patterns(pattern, kept):
    result = clean(
        lambda t: ac.GatherMask(t.y, t.x, pattern, False, 0, ac.GatherMaskParams(1, 2, 8, 0)),
        x=RAMP,
        y=full("f4", 129),
    )
    expected = RAMP[:128][kept]
    assert result.returned == len(expected)
    same(result.y[: len(expected) + 1], [*expected, 77])


def test_gather_mask_as_in_the_documents_figure():
    params, bits = ac.GatherMaskParams(1, 2, 8, 0), full("u4", 8, 0x99999999)
    result = clean(
        lambda t: ac.GatherMask(t.y, t.x, t.bits, True, 70, params), x=RAMP, bits=bits, y=full("f4", 70)
    )
    same(result.y, [start + lane for start in (0, 64) for lane in range(70) if lane % 4 in (0, 3)])


def test_transposes():
    def calls(t):
        ac.Transpose(t.square, t.square)
        ac.Transpose(t.last, t.image, t.scratch, ac.TransposeParamsExt(2, 3, 2, 4, "TRANSPOSE_NCHW2NHWC"))
        ac.Transpose(t.first, t.last, t.scratch, ac.TransposeParamsExt(2, 3, 2, 4, "TRANSPOSE_NHWC2NCHW"))

    square, image = RAMP[:256].astype("f2").reshape(16, 16), RAMP[:48].reshape(2, 3, 2, 4)
    arrays = {"last": full("f4", (2, 2, 4, 3)), "first": full("f4", image.shape), "scratch": full("u1", 4096)}
    result = clean(calls, square=square, image=image, **arrays)
    same(result.square, square.T)
    same(result.last, image.transpose(0, 2, 3, 1))
    same(result.first, image)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_sixteen_rows_become_columns(dtype):
    x, block = RAMP.astype(dtype).reshape(16, 32), 32 // np.dtype(dtype).itemsize

    def call(t):
        rows, blocks = [t.x[32 * i] for i in range(16)], [t.y[block * i] for i in range(16)]
        ac.TransDataTo5HD(blocks, rows, ac.TransDataTo5HDParams(False, False, 32 // block, 16, 1))

    same(clean(call, x=x, y=full(dtype, (32, 16))).y, x.T)


def test_bytes_move_by_half_blocks_and_one_repeat_starts_a_stride_in():
    def call(t):
        rows, blocks = [t.x[64 * i] for i in range(16)], [t.y[32 * i] for i in range(16)]
        ac.TransDataTo5HD(blocks, rows, ac.TransDataTo5HDParams(True, False, 1, 0, 1))

    x = random("i1", 16, 64, low=-100, high=70)
    same(clean(call, x=x, y=full("i1", (16, 32))).y, np.hstack([full("i1", (16, 16)), x[:, 32:48].T]))


@pytest.mark.parametrize("shape", [(3, 1), (1, 8)])
def test_broadcast(shape):
    x = RAMP[: max(shape)].reshape(shape)
    same(
        clean(lambda t: ac.Broadcast(t.y, t.x, (3, 8), shape), x=x, y=full("f4", (3, 8))).y,
        np.broadcast_to(x, (3, 8)),
    )


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("whole", [False, True])
def test_sorting_is_descending_and_stable(dtype, whole):
    def calls(t):
        ac.Sort(t.records, ac.Concat(t.x, t.scratch, 6), t.index, t.scratch, 3, whole)
        ac.Extract(t.x, t.index, t.records, 3)

    x, space = np.rint(random(dtype, 96)), full("u8", 96).view(dtype)
    result = clean(calls, x=x, index=np.arange(96, dtype="u4"), records=space, scratch=space)
    expected = sorted(range(96), key=lambda i: (0 if whole else i // 32, -x[i]))
    same([result.index, result.x], [expected, x[expected]])


def records(scores, first):
    return np.stack([np.float32(scores).view("u4"), np.arange(len(scores), dtype="u4") + first], 1).view("f4")


@pytest.mark.parametrize(
    ("stop", "taken", "counts"), [(False, [0, 10, 1, 11, 12, 13], [2, 4]), (True, [0, 10, 1], [2, 1])]
)
def test_merging_may_stop_when_a_list_is_used_up(stop, taken, counts):
    def calls(t):
        ac.MrgSort(t.y, ac.MrgSortSrcList(t.a, t.b), ac.MrgSort4Info([2, 4, 0, 0], stop, 3, 1))
        return ac.GetMrgSortResult()

    result = clean(calls, a=records([9, 5], 0), b=records([7, 5, 2, 1], 10), y=full("u4", (7, 2)).view("f4"))
    same(result.y.view("u4")[: len(taken) + 1, 1], [*taken, 77])
    same(result.returned, [*counts, 0, 0])


def test_merging_repeats_over_groups_of_four_lists():
    def calls(t):
        ac.Sort32(t.runs, t.x, t.index, 8)
        lists = ac.MrgSortSrcList(*(t.runs[64 * i] for i in range(4)))
        ac.MrgSort(t.y, lists, ac.MrgSort4Info([32] * 4, False, 15, 2))

    x, space = random("f4", 2, 128), full("f4", (2, 128, 2))
    same(clean(calls, x=x, index=np.arange(256, dtype="u4"), runs=space, y=space).y[..., 0], -np.sort(-x))
