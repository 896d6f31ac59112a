"""PhiloxRandom and DropOut."""

import numpy as np
import pytest

from tests.api.bench import clean, full, kinds, random, run, same
from ututil import ascendc as ac

TOP = 0xFFFFFFFF
# The known answers that the authors of Philox publish, for ten rounds of all zeros and of all ones.
OF_ZEROS = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
OF_ONES = [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]


def philox(dtype, key, counter, extent):
    def calls(t):
        ac.PhiloxRandom(t.y, key, counter, extent, rounds=10)

    return clean(calls, soc="Ascend950", y=full(dtype, 16)).y


def test_known_answers():
    same(philox("u4", [0, 0], [0] * 4, 3)[:4], [*OF_ZEROS[:3], 77])
    same(philox("u4", [TOP] * 2, [TOP] * 4, 4)[:4], OF_ONES)
    same(philox("f4", [0, 0], [0] * 4, 3)[:3], np.float32([0.31179297, 0.8263413, 0.6849456]))


def test_the_counter_carries_through_all_its_words():
    same(philox("u4", [0, 0], [TOP] * 4, 8)[4:8], OF_ZEROS)


def test_a_stride_skips_numbers():
    strided = philox("u4", [0, 0], [TOP - 2, TOP, TOP, TOP], ac.PhiloxRandomParams(12, 2, 4))
    same(strided[4:9], [*OF_ZEROS, 77])


def test_a_row_must_be_whole_counters():
    def calls(t):
        ac.PhiloxRandom(t.y, [0, 0], [0] * 4, ac.PhiloxRandomParams(8, 2, 6))

    with_fault = run(calls, soc="Ascend950", y=full("u4", 16))
    assert kinds(with_fault) == ["invalid-argument"]


KEPT = random("f4", 2, 16) > 0
BITS = np.packbits(KEPT, axis=1, bitorder="little")


@pytest.mark.parametrize(
    ("mask", "mode"),
    [
        (KEPT.astype("u1"), 0),
        (np.pad(KEPT.astype("u1"), ((0, 0), (0, 16)), constant_values=1), 0),
        (BITS, 0),
        (np.pad(BITS, ((0, 0), (0, 30)), constant_values=255), 4),
    ],
)
def test_drop_out_by_bytes_and_by_bits(mask, mode):
    def calls(t):
        ac.DropOut(t.y, t.x, t.mask, 0.25, ac.DropOutShapeInfo(2, 16, mask.shape[1]), dropOutMode=mode)

    x = random("f4", 2, 16, seed=1)
    same(clean(calls, x=x, mask=mask, y=np.empty_like(x)).y, x * KEPT * 4)
