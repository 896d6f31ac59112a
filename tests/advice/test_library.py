"""Advice about the arguments of library calls."""

import numpy as np

from tests.advice.following import Outcome, follows
from tests.api import bench
from ututil import ascendc as ac

ROWS = bench.random("f4", 4, 64)


def on_rows(call, expected, x=ROWS, rtol=1e-4, **arrays):
    """`call(t)` must leave `expected` at the start of t.y."""
    result = bench.run(call, x=x, y=bench.full(x.dtype, x.size), spare=bench.full("f4", 256), **arrays)
    actual = result.y[: np.size(expected)] if hasattr(result, "y") else None
    return Outcome(result.findings, actual, expected, rtol)


def normalised(x, axis):
    x = x.astype(float)
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 0.5)


@follows("Pass a SoftMaxShapeInfo.")
def test_softmax_without_a_shape(way):
    shape = ac.SoftMaxShapeInfo(4, 64, 4, 64) if way else ac.SoftMaxShapeInfo()
    return on_rows(lambda t: ac.SoftMax(t.y, t.x, shape), np.exp(ROWS) / np.exp(ROWS).sum(1, keepdims=True))


@follows("Fill in its tiling or its parameters, with rows padded to 32 bytes.")
def test_rows_that_are_not_padded(way):
    def call(t):
        ac.RmsNorm(t.y, t.x, t.ones, 0.5, ac.LayerNormPara(1, 61, 64 if way else 61))

    row = ROWS[0, :61]
    return on_rows(call, row / np.sqrt((row * row).mean() + 0.5), ones=np.ones(64, "f4"))


@follows("Make headCountLength and tailCountLength add up to abLength.")
def test_welford_with_parts_that_do_not_add_up(way):
    """Eight lanes have seen three values each, and eight have seen two."""
    lanes = [*ROWS[:3, :8].T, *ROWS[:2, 8:16].T]
    means, squares = np.float32([(each.mean(), each.var() * len(each)) for each in lanes]).T

    def call(t):
        para = ac.WelfordFinalizePara(3, 16, 3, 8, 2, 8 if way else 4, 1 / 16, 1 / 40)
        ac.WelfordFinalize(t.y, t.spare, t.means, t.squares, para)

    return on_rows(call, np.concatenate(lanes).mean(), means=means, squares=squares)


@follows(
    "Keep 1 <= k <= n <= inner, where inner is a multiple of 32, and just 32 in the small mode. "
    "Pad each row to inner with values that sort last."
)
def test_top_k_of_unpadded_rows(way):
    def call(t):
        indices, info = t.spare.ReinterpretCast(np.int32), ac.TopKInfo(1, 64 if way else 50, 50)
        for at in range(50, 64):
            t.x.SetValue(at, -np.inf)
        ac.TopK(t.y, indices, t.x, None, None, 8, info, True)

    return on_rows(call, np.sort(ROWS[0, :50])[:-9:-1])


@follows("Use unpadded rows of 64 x n elements, 512 at least, in 8 parts, and count loops from 1.")
def test_flash_softmax_of_short_rows(way):
    scores = bench.random("f2", 8, 8, 64)
    scores = np.concatenate([scores[..., :32], -scores[..., :32]], -1).reshape(8, 512)  # with means of zero

    def call(t):
        known, length = (t.spare, t.spare[64], t.spare[128]), 512 if way else 256
        ac.SoftmaxFlashV3(t.y, *known, t.x, t.rescale, *known, ac.SoftMaxParams(8, length, 8, length, 1))

    expected = np.exp(scores.astype(float) - scores.max(1, keepdims=True))
    return on_rows(call, expected, scores, 3e-3, rescale=bench.full("f2", 128))


@follows("Sort or merge it in parts, and merge those.")
def test_sort_of_256_repeats(way):
    scores = np.random.default_rng(0).permutation(8192).astype("f4")

    def call(t):
        indices, records = t.indices.ReinterpretCast(np.uint32), t.records
        for at in range(0, 8192, 4096 if way else 8192):
            ac.Sort32(records[2 * at], t.x[at], indices[at], 128 if way else 256)
        ac.Extract(t.y, indices, records, 128), ac.Extract(t.y[4096], indices, records[8192], 128)

    arrays = {"indices": np.arange(8192, dtype="i4"), "records": bench.full("f4", 16384)}
    return on_rows(call, -np.sort(-scores.reshape(-1, 32)), scores, **arrays)


@follows("Search 256 rows at a time.")
def test_small_top_k_of_many_rows(way):
    rows = bench.random("f4", 264, 32)

    def call(t):
        for first, count in [(0, 256), (256, 8)] if way else [(0, 264)]:
            tensors = t.y[first], t.indices[first], t.x[32 * first], None, None
            ac.TopK(*tensors, 1, ac.TopKInfo(count, 32, 32), True, isSmall=True)

    return on_rows(call, rows.max(1), rows, indices=bench.full("i4", 264))
