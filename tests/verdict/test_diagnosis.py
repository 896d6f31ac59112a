"""Each fault gets its pattern and no other, from a trace and from the values alone."""

import numpy as np
import pytest

from tests.verdict.trees import Store, emulated_run, noise, tiled
from ututil.verdict.case import judge
from ututil.verdict.compare.rules import Rule
from ututil.verdict.outputs import judge_arrays

SIZE, CORES, TILE = 4096, 4, 128
GOOD, JUNK = noise(SIZE), noise(SIZE, seed=1)
SIGNED = GOOD - np.float32(5)
INDEX = np.arange(SIZE)
CORE = INDEX // (SIZE // CORES)
INTS = np.random.default_rng(2).integers(200, 30000, SIZE).astype(np.int32)


def steps(values, count):
    return (values.view(np.int32) + np.asarray(count, np.int32)).view(np.float32)


FAULTS = {
    "noise": (JUNK, GOOD, {}),
    "one core": (np.where(CORE == 2, JUNK, GOOD), GOOD, {"one-core": "Only core 2"}),
    "two cores": (np.where(CORE % 2, JUNK, GOOD), GOOD, {"some-cores": "cores 1, 3"}),
    "tile tails": (np.where(INDEX % TILE >= 120, JUNK, GOOD), GOOD, {"tail": "last 8 elements of each tile"}),
    "core tails": (
        np.where(INDEX % 1024 >= 1019, JUNK, GOOD),
        GOOD,
        {"tail": "last 5 elements of each core"},
    ),
    "the end": (
        np.where(INDEX >= SIZE - 9, JUNK, GOOD),
        GOOD,
        {"one-core": "core 3", "tail": "9 elements of the output"},
    ),
    "tile heads": (np.where(INDEX % TILE < 8, JUNK, GOOD), GOOD, {}),
    "shift": (np.roll(GOOD, 3), GOOD, {"shifted": "at i - 3"}),
    "shift within tiles": (np.roll(GOOD.reshape(-1, TILE), -8, 1).ravel(), GOOD, {"shifted": "at i + 8"}),
    "shifted ramp": (np.float32(INDEX + 16), np.float32(INDEX), {"shifted": "by 16 elements"}),
    "no block offset": (
        GOOD[INDEX % 1024],
        GOOD,
        {"some-cores": "except core 0", "other-core-slice": "core 0's slice"},
    ),
    "swapped cores": (GOOD[INDEX ^ 1024], GOOD, {"other-core-slice": "0 has 1's, 1 has 0's"}),
    "factor": (GOOD * np.float32(0.3), GOOD, {"constant-factor": "0.3 times"}),
    "factor near 1": (GOOD * np.float32(1.002), GOOD, {"constant-factor": "1.002 times"}),
    "sign": (-SIGNED, SIGNED, {"constant-factor": "opposite sign"}),
    "offset": (GOOD + np.float32(0.5), GOOD, {"bias": "too high by 0.5"}),
    "integer offset": (INTS - 1, INTS, {"bias": "too low by 1"}),
    "one-sided": (GOOD - JUNK / 100, GOOD, {"bias": "too low"}),
    "fill": (np.full(SIZE, 3, np.float32), GOOD, {"constant-value": "is 3"}),
    "nan": (np.where(GOOD > 8, np.nan, GOOD), GOOD, {"nan": "Every wrong value is NaN"}),
    "inf": (np.where(GOOD > 8, np.inf, GOOD), GOOD, {"overflow": "Inf"}),
    "saturation": (np.minimum(INTS, 255).astype(np.uint8), INTS, {"overflow": "limit of uint8"}),
    "wrap": (INTS.astype(np.int8).astype(np.int32), INTS, {"overflow": "at 8 bits"}),
    "rounding": (steps(SIGNED, INDEX % 5 - 2), SIGNED, {"rounding": "4 ULP"}),
    "truncation": (
        steps(SIGNED, -np.int32(JUNK > 5)),
        SIGNED,
        {"rounding": "Rounding alone", "bias": "too near 0"},
    ),
    "cancellation": (SIGNED + (JUNK - 5) / 2e7, SIGNED, {"rounding": "cancellation"}),
    "half precision": (
        GOOD.astype(np.float16).astype(np.float32),
        GOOD,
        {"rounding": "precision of float16"},
    ),
    "cast mode": (np.int32(GOOD), np.rint(GOOD), {"rounding": "exactly 1", "bias": "too low by 1"}),
    "rounding and one wild value": (np.where(INDEX == 4001, 50, steps(GOOD, INDEX % 2 * 2 - 1)), GOOD, {}),
}


def check(output, wanted):
    found = {pattern.kind: pattern.message for pattern in output.patterns}
    assert found.keys() == wanted.keys(), found
    assert all(words in found[kind] for kind, words in wanted.items()), found


@pytest.mark.parametrize("fault", FAULTS)
def test_patterns(tmp_path, fault):
    actual, expected, wanted = FAULTS[fault]
    run = emulated_run(tmp_path, actual, expected, tiled(SIZE, CORES, TILE), rule=Rule("exact"))
    check(judge(run).outputs[0], wanted)
    check(judge_arrays("z", actual, expected, Rule("exact"), CORES), wanted)


def test_patterns_that_need_the_stores(tmp_path):
    def diagnosed(actual, stores):
        return judge(emulated_run(tmp_path, actual, GOOD, stores)).outputs[0]

    short = [Store(core, core * 1024, 1008) for core in range(CORES)]
    actual = np.where(INDEX % 1024 < 1008, GOOD, 0)
    check(diagnosed(actual, short), {"never-written": "64 elements", "tail": "16 elements of each core"})
    check(diagnosed(actual, tiled(SIZE, CORES, TILE)), {"constant-value": "stored as 0", "tail": "each core"})
    check(judge_arrays("z", actual, GOOD, Rule("mixed")), {"never-written": "as if", "tail": "tile of 1,024"})
    check(
        diagnosed(GOOD[CORE * 1024 + INDEX % TILE], tiled(SIZE, CORES, TILE)), {"repeated-tile": "first tile"}
    )
    # With atomic adds the last writer is not the only one.
    atomic = [store._replace(atomic=True) for store in tiled(SIZE, CORES, TILE)]
    check(diagnosed(np.where(CORE == 2, JUNK, GOOD), atomic), {})


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64", "complex64"])
@pytest.mark.parametrize("size", [1, 3, 300])
def test_unrelated_values_are_not_said_to_have_moved(dtype, size):
    for seed in range(5):
        actual, expected = (
            np.random.default_rng(seed).integers(0, 2 if dtype == "bool" else 4, (2, size)).astype(dtype)
        )
        kinds = {pattern.kind for pattern in judge_arrays("z", actual, expected, Rule("exact"), 2).patterns}
        assert not kinds & {"shifted", "other-core-slice", "repeated-tile"}
