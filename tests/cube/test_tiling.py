"""matmul_tiling, against the constraints that the documents put on a TCubeTiling."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ututil import matmul_tiling
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip
from ututil_simulators.host.matmul import with_matmul_tilings

BYTES = {"int4": 0.5, "int8": 1, "float16": 2, "bfloat16": 2, "float32": 4}


@settings(max_examples=150, deadline=None)
@given(
    sizes=st.tuples(*[st.integers(1, 20_000)] * 3),
    dtype=st.sampled_from(sorted(BYTES)),
    cores=st.integers(1, 48),
    bias=st.booleans(),
    in_ub=st.booleans(),
    soc=st.sampled_from(["Ascend910B1", "Ascend310P3", "Ascend950"]),
)
def test_every_tiling_is_valid(sizes, dtype, cores, bias, in_ub, soc):
    (m, n, k), chip, size = sizes, find_chip(soc), BYTES[dtype]
    t = matmul_tiling(m, n, k, dtype, cores=cores, bias=bias, result_in_ub=in_ub, soc=soc)
    assert (t["M"], t["N"], t["Ka"], t["Kb"], t["singleCoreK"], t["isBias"]) == (m, n, k, k, k, bias)
    assert 0 < t["singleCoreM"] <= m and 0 < t["singleCoreN"] <= n
    assert t["usedCoreNum"] == math.ceil(m / t["singleCoreM"]) * math.ceil(n / t["singleCoreN"]) <= cores
    assert all(t[name] > 0 and t[name] % 16 == 0 for name in ("baseM", "baseN", "baseK"))
    assert t["baseK"] * size % 32 == 0
    left, right = (t[side] * t["baseK"] * size for side in ("baseM", "baseN"))
    assert left * t["dbL0A"] <= chip.l0a and right * t["dbL0B"] <= chip.l0b
    assert t["baseM"] * t["baseN"] * 4 * t["dbL0C"] <= chip.l0c
    assert not in_ub or t["baseM"] * t["baseN"] * 4 <= chip.ub
    assert left * t["depthA1"] + right * t["depthB1"] + bias * t["baseN"] * 4 <= chip.l1
    assert t["depthA1"] / (t["stepM"] * t["stepKa"]) in (1, 2)
    assert t["depthB1"] / (t["stepN"] * t["stepKb"]) in (1, 2)


def test_cores_get_whole_fixed_tiles():
    tiling = matmul_tiling(1024, 640, 256, cores=2, base=(128, 128, -1))
    assert [tiling[name] for name in ("singleCoreM", "singleCoreN", "baseM", "baseN")] == [512, 640, 128, 128]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": (256, 256, -1)}, "does not fit L0C"),
        ({"base": (20, -1, -1)}, "multiples of 16"),
        ({"base": (16, 16)}, "each of M, N and K"),
        ({"m": 0}, "must be positive"),
        ({"m": 2**31}, "whole numbers"),
        ({"cores": 0}, "core count"),
        ({"dtype": "float64"}, "does not multiply float64"),
        ({"rows": 4}, "rows"),
    ],
)
def test_an_impossible_request_says_why(options, message):
    with pytest.raises(InputError, match=message):
        with_matmul_tilings({"matmul_tiling": {"m": 512, "n": 512, "k": 512} | options}, "Ascend910B1")


def test_a_case_table_is_expanded_where_it_stands():
    given = [3, {"alpha": 0.5, "cube": {"matmul_tiling": {"m": 32, "n": 48, "k": 64}}}]
    assert with_matmul_tilings(given, "Ascend910B1") == [3, {"alpha": 0.5, "cube": matmul_tiling(32, 48, 64)}]
