"""The records of chips and element types, against NumPy and against the C++ headers."""

import re
from pathlib import Path

import ml_dtypes
import msgspec
import numpy as np
import pytest

import ututil_simulators
from ututil_dumps.base.dtypes import DTYPES, is_floating, is_integer
from ututil_dumps.base.element_types import ELEMENT_TYPES, ElementType
from ututil_simulators.chips import Chip, find_chip

SOURCE = Path(ututil_simulators.__file__).parent

WITHOUT_INFO = ("bool", "complex32", "hifloat8", "float4_e1m2")  # in ml_dtypes


@pytest.mark.parametrize("name", [name for name in ELEMENT_TYPES if name not in WITHOUT_INFO])
def test_limits_are_numpys(name):
    record, dtype = ELEMENT_TYPES[name], np.dtype(name)
    limits, whole = record.limits, "int" in name
    assert (is_integer(dtype), is_floating(dtype)) == (whole, "float" in name)
    if whole:
        info = ml_dtypes.iinfo(dtype)
        assert (limits.min, limits.max, record.bits) == (info.min, info.max, info.bits)
        return
    info = ml_dtypes.finfo(dtype)
    assert record.bits == (4 if "float4" in name else 8 * dtype.itemsize)
    for figure in ("min", "max", "eps", "smallest_normal", "smallest_subnormal"):
        assert getattr(limits, figure) == float(getattr(info, figure)), figure


def test_cann_names_and_numbers_are_the_headers():
    header = (SOURCE / "host/include/shared/ututil_enums.h").read_text()
    declared = {
        f"DT_{name}": (int(a), int(b)) for name, a, b in re.findall(r"X\((\w+), (\d+), (\d+)\)", header)
    }
    for record in ELEMENT_TYPES.values():
        assert declared[record.cann] == (record.cann_number, record.bits)
    assert all(dtype.name == name for name, dtype in DTYPES.items())


def test_no_question_has_a_default_answer():
    assert not ElementType._field_defaults
    assert all(field.required for field in msgspec.structs.fields(Chip))


def test_no_code_branches_on_a_family():
    asking = re.compile(r"""\bfamily (==|!=|in|not in) [("]""")
    assert [path.name for path in SOURCE.rglob("*.py") if asking.search(path.read_text())] == []


@pytest.mark.parametrize(
    ("name", "soc", "cores"),
    [
        ("910b4-1", "ascend910b", 40),
        ("310B2", "ascend310b", 1),
        ("310B3", "ascend310b", 1),
        ("Ascend310P5", "ascend310p", 8),
        ("310P7", "ascend310p", 8),
        ("950PR_957b", "ascend950", 56),
        ("910_9372", "ascend910_93", 40),
    ],
)
def test_models(name, soc, cores):
    assert (find_chip(name).soc, find_chip(name).vector_cores) == (soc, cores)
