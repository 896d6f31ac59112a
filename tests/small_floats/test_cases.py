"""Small floats and int4 in cases: their data, their rule, and the way through the command line."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.small_floats.reference import CPP, decoded
from ututil.cases.case import DataFile, Random
from ututil.cases.data import random_values, read_data_file
from ututil.cases.production.values import dtype_named
from ututil.sweep.values import VALUE_KINDS, special_values
from ututil.verdict.compare.files import read_golden, read_tensor
from ututil.verdict.compare.rules import RULE_NAMES, Rule
from ututil.verdict.outputs import judge_arrays
from ututil_dumps.base.dtypes import BFLOAT16, as_dtype, from_stored, to_stored

pytest.importorskip("en_dtypes")


def ladder(name):
    """The finite values in order, so that neighbours are one step apart."""
    values = decoded(name)
    return np.unique(values[np.isfinite(values)])


@given(st.lists(st.integers(-8, 7), max_size=9))
def test_two_values_share_a_byte_low_half_first(numbers):
    values = np.array(numbers, "int4")
    stored = to_stored(values)
    whole = sum(number % 16 * 16**place for place, number in enumerate(numbers))
    assert stored.tobytes() == whole.to_bytes((len(numbers) + 1) // 2, "little")
    assert from_stored(stored, values.dtype, values.shape).astype(int).tolist() == numbers


def test_a_file_of_four_bit_values_is_packed(tmp_path):
    (tmp_path / "x.bin").write_bytes(b"\x21\xf7")
    values = read_data_file(DataFile(tmp_path / "x.bin"), dtype_named("float4_e2m1"), (2, 2))
    assert values.astype(float).tolist() == [[0.5, 1], [6, -6]]


@pytest.mark.parametrize("name", CPP)
def test_random_values_stop_at_the_limits(name):
    source = Random("uniform", (-1e6, 1e6))
    values = random_values(source, np.dtype(name), (200,), np.random.default_rng(0))
    assert np.isfinite(values.astype(float)).all()


@pytest.mark.parametrize("name", CPP)
def test_a_sweep_has_only_the_special_values_that_a_type_holds(name):
    found = {kind: special_values(kind, np.dtype(name)).astype(float) for kind in VALUE_KINDS}
    assert bool(found.pop("infinities").size) == np.isinf(decoded(name)).any()
    assert bool(found.pop("nan").size) == np.isnan(decoded(name)).any()
    assert all(np.isfinite(each).all() for each in found.values())
    assert found["extremes"].max() == ladder(name)[-1]


@pytest.mark.parametrize("default", ["mixed", "ut", "st"])
@pytest.mark.parametrize("name", CPP)
def test_a_few_elements_may_be_one_step_off(name, default):
    steps = ladder(name)
    index = np.resize(np.arange(len(steps) - 2), 1000)

    def passes(count, by):
        actual = steps[index + by * (np.arange(1000) < count)].astype(name)
        return judge_arrays("y", actual, steps[index], Rule(default)).passed

    assert passes(0, 0)
    assert passes(10, 1)
    assert not passes(11, 1)
    assert not passes(1, 2)


@pytest.mark.parametrize("name", CPP)
def test_every_rule_takes_goldens_of_any_type(name):
    values = np.resize(ladder(name)[-6:], (8, 32))
    for rule in map(Rule, RULE_NAMES):
        for golden in (values, values.astype(BFLOAT16), values.astype(name)):
            actual = as_dtype(golden, np.dtype(name))
            assert judge_arrays("y", actual, golden, rule).passed
            assert not judge_arrays("y", actual[:, ::-1].copy(), golden, rule).passed


KERNEL = """
from ututil import ascendc as ac

def quant(x, y):
    buffer, first = ac.TBuf(), 256 * ac.GetBlockIdx()
    ac.TPipe().InitBuffer(buffer, 1024)
    wide, small = buffer.Get(x.dtype), buffer.Get("uint8")[512]
    ac.DataCopy(wide, x[first], 256)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.Cast(small.ReinterpretCast(y.dtype), wide, "CAST_TRUNC" if first else "CAST_RINT", 256)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(y.ReinterpretCast("uint8")[first // 2], small, 128)
"""
CASE = """
soc = "Ascend950"
[[case]]
name = "biased"
kernel = "quant.py"
block_dim = 2
inputs = [{ name = "x", dtype = "bfloat16", shape = [512], value = 2.75 }]
outputs = [{ name = "y", dtype = "float4_e2m1", shape = [512] }]
golden = "numpy.positive"
"""


def test_a_packed_output_names_the_core_that_rounds_wrongly(tmp_path, ututil):
    (tmp_path / "quant.py").write_text(KERNEL)
    (tmp_path / "ututil.toml").write_text(CASE)
    (output,) = json.loads(ututil("run", "--json").stdout)["cases"][0]["outputs"]
    assert [(core["elements"], core["mismatches"]) for core in output["cores"]] == [(256, 0), (256, 256)]
    first = output["first_mismatch"]
    assert (first["index"], first["actual"], first["expected"], first["line"]) == (256, 2, 3, 12)


def test_raw_files_to_compare_are_packed(tmp_path):
    (tmp_path / "y.bin").write_bytes(b"\x21\xf7")
    actual = read_tensor(tmp_path / "y.bin", np.dtype("int4"))
    assert actual.astype(int).tolist() == [1, 2, 7, -1]
    assert read_golden(tmp_path / "y.bin", actual, None).astype(int).tolist() == [1, 2, 7, -1]
