"""Matching a case to an OpDef. No compiler is involved."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.host.projects import output, tensor
from ututil_dumps.base.errors import InputError
from ututil_simulators.host import Attribute, Operator, Parameter, Refusal
from ututil_simulators.host.arguments import match_attrs, match_tensors


def parameter(name, kind="required"):
    return Parameter(name, kind, ("float16", "float32"), ("ND", "ND"))


OPERATOR = Operator(
    "Mix",
    (parameter("x1", "dynamic"), parameter("x2"), parameter("bias", "optional")),
    (parameter("y"),),
    (Attribute("axis", "int", True), Attribute("weights", "list_float", False, [0.5])),
    ("ascend910b",),
    Path("mix.cpp"),
    Path("host"),
)


def names(inputs, operator=OPERATOR):
    matched = match_tensors(operator, inputs, [output("out")]).inputs
    return [[t.name for t in each] if isinstance(each, list) else each and each.name for each in matched]


@given(st.permutations(["x2", "bias", "x10"]))
def test_declared_names_may_come_in_any_order(order):
    assert names([tensor(name) for name in order]) == [["x10"], "x2", "bias"]


def test_other_names_go_by_position_and_a_list_takes_the_spare_ones():
    assert names([tensor("a"), tensor("b")]) == [["a"], "b", None]
    assert names([*map(tensor, "abcd"), None]) == [["a", "b", "c"], "d", None]


def test_names_that_merely_resemble_declared_ones_go_by_position():
    operator = replace(OPERATOR, inputs=(parameter("x", "dynamic"), parameter("z")))
    assert names([[tensor("x1")], tensor("x2")], operator) == [["x1"], "x2"]


def test_too_many_tensors_are_the_cases_mistake():
    with pytest.raises(InputError, match=r"outputs \(a, b\) do not fit those of Mix \(y\)"):
        match_tensors(OPERATOR, [tensor("x1"), tensor("x2")], [output("a"), output("b")])


@pytest.mark.parametrize(
    ("second", "code", "message"),
    [
        (None, 161001, "x2 is required"),
        (tensor("x2", "int8"), 161002, "x2 is int8, and may be float16, float32"),
        (tensor("x2", "half"), 161002, "no declared combination has x1 float32, x2 float16"),
        (tensor("x2", format="FRACTAL_NZ"), 161002, "x2 has format FRACTAL_NZ, and may be ND"),
    ],
)
def test_opdef_refuses_with_aclnn_codes(second, code, message):
    with pytest.raises(Refusal, match=message) as caught:
        names([tensor("x1"), second])
    assert (caught.value.by, caught.value.code) == ("OpDef", code)


def test_nchw_counts_as_nd_unless_formats_are_strict():
    inputs = [tensor("x1"), tensor("x2", format="NCHW")]
    matched = match_tensors(OPERATOR, inputs, [output("y")])
    assert (matched.inputs[1].format, matched.inputs[1].ori_format, matched.combination) == ("ND", "NCHW", 1)
    with pytest.raises(Refusal, match="NCHW"):
        names(inputs, replace(OPERATOR, strict_formats=True))


def test_attributes_by_name_or_position_with_defaults():
    assert match_attrs(OPERATOR, [np.int32(-1)]) == [-1, [0.5]]
    assert match_attrs(OPERATOR, {"weights": np.arange(2), "Axis": "bfloat16"}) == [27, [0.0, 1.0]]
    with pytest.raises(Refusal, match="axis is required"):
        match_attrs(OPERATOR, {})


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ({"axes": 1}, "Did you mean axis"),
        ([1, [], 3], "has 2 attributes"),
        ([1.5], "declared int"),
        ([2**70], "declared int"),
        ([1, "heavy"], "declared list_float"),
    ],
)
def test_bad_attributes_are_named(attrs, message):
    with pytest.raises(InputError, match=message):
        match_attrs(OPERATOR, attrs)
