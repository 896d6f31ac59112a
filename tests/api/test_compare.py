"""Compare and Select."""

import operator

import numpy as np
import pytest

from tests.api.bench import clean, full, kinds, random, same
from ututil import ascendc as ac

A, B = (np.rint(random("f4", 128, seed=seed)) for seed in (1, 2))
BITS = random("u1", 32, low=0, high=256)
PICKS = np.array([BITS[index // 8] >> index % 8 & 1 for index in range(128)], bool)


def packed(truths):
    return [sum(int(bit) << place for place, bit in enumerate(byte)) for byte in np.reshape(truths, (-1, 8))]


@pytest.mark.parametrize("mode", ["LT", "GT", "EQ", "LE", "GE", "NE"])
def test_one_bit_for_each_element_lowest_first(mode):
    def calls(t):
        ac.Compare(t.pairs, t.a, t.b, mode, 128)
        ac.CompareScalar(t.old, t.a, 1, mode, 128)
        ac.Compares(t.new, t.a, 1, mode, 64, 2, ac.UnaryRepeatParams())

    result = clean(calls, a=A, b=B, pairs=full("u1", 17), old=full("u1", 16), new=full("u1", 16))
    test = getattr(operator, mode.lower())
    same(result.pairs, [*packed(test(A, B)), 77])
    same([result.old, result.new], [packed(test(A, 1))] * 2)


def test_ne_is_false_for_nan():
    assert (
        clean(
            lambda t: ac.Compare(t.y, t.a, t.a, "NE", 64), a=full("f4", 64, np.nan), y=full("u1", 8)
        ).y.sum()
        == 0
    )


def test_a_part_repeat_is_skipped_with_a_warning():
    result = clean(lambda t: ac.Compare(t.y, t.a, t.a, "EQ", 100), a=A, y=full("u1", 16))
    same(result.y, [255] * 8 + [77] * 8)
    assert kinds(result, "warning") == ["truncation"]


@pytest.mark.parametrize(("soc", "expected"), [("910B1", [255] * 8), ("310B1", [255] + [77] * 7)])
def test_the_mask_counts_on_some_chips_only(soc, expected):
    params = ac.BinaryRepeatParams()
    same(
        clean(lambda t: ac.Compare(t.y, t.a, t.a, "EQ", 8, 1, params), a=A, y=full("u1", 8), soc=soc).y,
        expected,
    )


@pytest.mark.parametrize("extent", [(100,), (36, 2, ac.BinaryRepeatParams())])
@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("VSEL_CMPMASK_SPR", np.where(np.tile(PICKS[:64], 2), A, B)),
        ("VSEL_TENSOR_SCALAR_MODE", np.where(PICKS, A, 9)),
        ("VSEL_TENSOR_TENSOR_MODE", np.where(PICKS, A, B)),
    ],
)
def test_select_modes(mode, expected, extent):
    def call(t):
        ac.Select(t.y, t.bits, t.a, 9 if "SCALAR" in mode else t.b, mode, *extent)

    active = np.arange(128) < 100 if len(extent) == 1 else np.arange(128) % 64 < 36
    same(clean(call, a=A, b=B, bits=BITS, y=full("f4", 128)).y, np.where(active, expected, 77))


def test_the_compare_register():
    def calls(t):
        params = ac.BinaryRepeatParams()
        ac.Compare(t.a, t.b, "LT", 64, params)
        ac.GetCmpMask(t.register)
        ac.Select(t.least, t.a, t.b, 1, params, selMode="VSEL_CMPMASK_SPR")
        ac.SetCmpMask(t.nine)
        ac.Select(t.y, t.bits, t.a, 2, params)

    arrays = {
        "register": full("u1", 16),
        "least": full("f4", 64),
        "nine": full("f4", 8, 9),
        "y": full("f4", 128),
    }
    result = clean(calls, a=A, b=B, bits=BITS, **arrays)
    same(result.register[:8], packed(A[:64] < B[:64]))
    same(result.least, np.minimum(A, B)[:64])
    same(result.y, np.where(PICKS, A, 9))


def test_select_by_bytes_takes_the_first_where_the_mask_is_zero():
    def calls(t):
        shape = ac.SelectWithBytesMaskShapeInfo(2, 8, 32)
        ac.Select(t.y, t.a, 9, t.mask, t.scratch, shape, isReuseMask=False)
        ac.SelectWithBytesMask(t.z, 9, t.a, t.mask, t.scratch, shape, isReuseMask=False)

    mask = PICKS[:64].astype("u1")
    result = clean(calls, a=A, mask=mask, scratch=full("u1", 64), y=full("f4", 16), z=full("f4", 16))
    used = mask.reshape(2, 32)[:, :8].ravel()
    same([result.y, result.z], [np.where(used, 9, A[:16]), np.where(used, A[:16], 9)])
