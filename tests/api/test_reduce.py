"""Reductions: where their results go, and in what order they add."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.api.bench import clean, full, kinds, random, run, same
from ututil import ascendc as ac

WHOLE = np.rint(random("f4", 1024, low=-50, high=50))  # sums of these are exact in any order
MASKS = st.integers(0, 64).map(lambda count: (1 << count) - 1) | st.integers(0, 2**64 - 1)


def lanes_of(bits, repeat, block_stride, repeat_stride):
    """Each active lane of one float repeat, with its value."""
    place = lambda lane: (repeat * repeat_stride + lane // 8 * block_stride) * 8 + lane % 8  # noqa: E731
    return {lane: WHOLE[place(lane)] for lane in range(64) if bits >> lane & 1}


@given(
    st.sampled_from(
        [("ReducePairElem", 2, "SUM")] + [("ReduceDataBlock", 8, kind) for kind in ("SUM", "MAX", "MIN")]
    )
    | st.just(("ReduceRepeat", 64, "SUM")),
    MASKS,
    st.tuples(st.integers(0, 3), st.integers(1, 3), st.integers(0, 2), st.integers(0, 20)),
)
def test_each_group_of_lanes_gives_one_value(call, bits, extent):
    (name, group, kind), (repeats, dst_stride, *strides) = call, extent
    expected = full("f4", 320)
    for repeat in range(repeats):
        for number in range(64 // group):
            if values := [
                x for lane, x in lanes_of(bits, repeat, *strides).items() if lane // group == number
            ]:
                expected[repeat * dst_stride * (64 // group) + number] = {"SUM": sum, "MAX": max, "MIN": min}[
                    kind
                ](values)
    result = clean(
        lambda t: getattr(ac, name)(t.y, t.x, [bits, 0], *extent, reduceType=kind), x=WHOLE, y=full("f4", 320)
    )
    same(result.y, expected)


@given(
    st.sampled_from(["VALUE_INDEX", "INDEX_VALUE", "ONLY_VALUE", "ONLY_INDEX"]),
    MASKS,
    st.tuples(st.integers(0, 3), st.integers(1, 3), st.integers(0, 2), st.integers(0, 20)),
)
def test_a_repeats_extreme_and_its_index(order, bits, extent):
    repeats, dst_stride, *strides = extent
    expected = full("u4", 32)
    for repeat in range(repeats if bits else 0):
        values = lanes_of(bits, repeat, *strides)
        lane = max(values, key=values.get)
        parts = [
            {"VALUE": values[lane].view("u4"), "INDEX": lane}[part]
            for part in order.split("_")
            if part != "ONLY"
        ]
        expected[repeat * dst_stride * len(parts) :][: len(parts)] = parts
    result = clean(
        lambda t: ac.WholeReduceMax(t.y, t.x, [bits, 0], *extent, f"ORDER_{order}"),
        x=WHOLE,
        y=full("u4", 32).view("f4"),
    )
    same(result.y.view("u4"), expected)


def test_older_spellings_take_their_arguments_in_their_own_order():
    def calls(t):
        ac.BlockReduceSum(t.blocks, t.x, 2, 64, 1, 1, 8)
        ac.PairReduceSum(t.pairs, t.x, 2, 64, 1, 1, 8)
        ac.RepeatReduceSum(t.rows, t.x, 2, 10, 0, 1, 2, 4)
        ac.WholeReduceMin(t.least, t.x, 64, 2, 1, 1, 8, "ORDER_ONLY_VALUE")
        return ac.GetReduceMaxMinCount()

    x = WHOLE[:128]
    result = clean(
        calls, x=x, blocks=full("f4", 16), pairs=full("f4", 64), rows=full("f4", 3), least=full("f4", 2)
    )
    same(result.blocks, x.reshape(16, 8).sum(1))
    same(result.pairs, x[::2] + x[1::2])
    same(result.rows, [x[:10].sum(), 77, x[32:42].sum()])
    same(result.least, x.reshape(2, 64).min(1))
    assert (result.returned[0], result.returned.view("u4")[1]) == (x.min(), x.argmin())


def test_counter_mode_reduces_each_repeat_of_the_count_in_place():
    def calls(t):
        ac.SetMaskCount()
        ac.SetVectorMask(0, 130)
        ac.WholeReduceSum(t.x, t.x, 0, 1, 1, 1, 8, isSetMask=False)

    same(clean(calls, x=WHOLE).x[:4], [WHOLE[:64].sum(), WHOLE[64:128].sum(), WHOLE[128:130].sum(), WHOLE[3]])


def test_blocks_with_no_active_lane_are_filled_on_the_310b():
    result = clean(
        lambda t: ac.BlockReduceMax(t.y, t.x, 1, 32, 1, 1, 8), x=WHOLE, y=full("f4", 8), soc="310B1"
    )
    same(result.y, [*WHOLE[:32].reshape(4, 8).max(1), *[-np.inf] * 4])


def test_the_documented_saturating_tree():
    x = np.float16([60000, 60000, -30000, 100])
    result = clean(lambda t: ac.WholeReduceSum(t.x, t.x, 4, 1, 1, 1, 8), x=x, options={"saturate_half": True})
    assert result.x[0] == np.float16(65504) + np.float16(-29900)


@pytest.mark.parametrize(
    ("soc", "extent", "expected"),
    [("910B1", (512,), 2048), ("910B1", (128, 4, 8), 2050), ("310P3", (512,), 2050)],
)
def test_repeats_are_added_in_turn_or_as_a_tree(soc, extent, expected):
    x = full("f2", 512, 0)
    x[::128] = 2048, 0, 1, 1  # in half, 2048 + 1 is 2048
    result = clean(
        lambda t: ac.ReduceSum(t.y, t.x, t.work, *extent), x=x, y=full("f2", 2), work=full("f2", 16), soc=soc
    )
    same(result.y, [expected, 77])
    assert (result.work == 77).all() == (expected == 2048)


def test_the_sum_stays_in_a_register_and_the_repeats_may_pass_255():
    def calls(t):
        ac.ReduceSum(t.y, t.x, t.work, 1, 300, 0)
        ac.ReduceSum(t.y[1], t.x, t.work, 1000)
        return ac.GetAccVal()

    result = clean(calls, x=WHOLE, y=full("f4", 2), work=full("f4", 304))
    same([*result.y, result.returned], [300 * WHOLE[0], WHOLE[:1000].sum(), WHOLE[:1000].sum()])


@pytest.mark.parametrize(("count", "found"), [(8, []), (9, ["uninitialized"])])
def test_a_sum_of_arbitrary_values_is_a_finding_when_it_is_read_from_the_register(count, found):
    def calls(t):
        fresh = ac.TBuf()
        ac.GetTPipePtr().InitBuffer(fresh, 64)
        ac.Duplicate(fresh.Get(np.float32), 1, 8)
        ac.ReduceSum(t.y, fresh.Get(np.float32), t.work, count)
        return ac.GetAccVal()

    assert kinds(run(calls, y=full("f4", 8), work=full("f4", 8))) == found


@pytest.mark.parametrize("extent", [(500,), (100, 4, 8)])
def test_the_lowest_index_wins_and_is_stored_as_bits(extent):
    x = full("f2", 512, 1)
    x[[130, 300]], x[510] = 9, 99
    result = clean(
        lambda t: ac.ReduceMax(t.y, t.x, t.work, *extent, True), x=x, y=full("f2", 3), work=full("f2", 64)
    )
    assert (result.y[0], result.y.view("u2")[1], result.y[2]) == (9, 130, 77)


def test_a_tensor_may_be_its_own_scratch_and_destination():
    assert clean(lambda t: ac.ReduceMin(t.x, t.x, t.x, 1000), x=WHOLE).x[0] == WHOLE[:1000].min()


def test_scratch_that_is_too_small_is_out_of_bounds():
    result = run(lambda t: ac.ReduceMax(t.y, t.x, t.work, 1024), x=WHOLE, work=full("f4", 8), y=full("f4", 8))
    assert kinds(result) == ["out-of-bounds"]


@pytest.mark.parametrize(("pattern", "axis"), [("AR", 1), ("RA", 0)])
@pytest.mark.parametrize("name", ["Sum", "Max", "Min", "Mean", "Prod"])
def test_along_an_axis_of_padded_rows(name, pattern, axis):
    x = WHOLE[:32].reshape(4, 8)
    result = clean(
        lambda t: getattr(ac, f"Reduce{name}")(t.y, t.x, (4, 2), True, pattern=pattern), x=x, y=full("f4", 8)
    )
    expected = getattr(np, name.lower())(x[:, :2], axis)
    same(result.y, [*expected, *[77] * (8 - len(expected))])


def test_sum_and_mean_of_rows():
    def calls(t):
        ac.Sum(t.sums, t.x, ac.SumParams(2, 16, 3))
        ac.Mean(t.means, t.big, ac.MeanParams(1, 16, 4), accType=np.float32)

    x = np.pad(np.float16([[1, 2, 3], [4, 5, 6]]), ((0, 0), (0, 13)), constant_values=9)
    result = clean(calls, x=x, big=full("f2", 16, 60000), sums=full("f2", 2), means=full("f2", 1))
    same([*result.sums, *result.means], [6, 15, 60000])
