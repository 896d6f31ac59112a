import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.msopst.entries import call_golden
from ututil.cases.case import specs
from ututil.cases.msopst import load_cases
from ututil.cases.scaffold import write_files
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_simulators.host import Attribute, Operator, Parameter

FORMATS = ("ND", "ND", "ND", "NCHW", "ND")
TYPES = ("float16", "float32", "float32", "float16", "complex32")
OPERATOR = Operator(
    "ScaleV2",
    inputs=(
        Parameter("x", "required", TYPES, FORMATS),
        Parameter("bias", "optional", TYPES, FORMATS),
        Parameter("w", "dynamic", ("int8", "int8", "int32", "int8", "int8"), ("ND",)),
    ),
    outputs=(Parameter("x", "required", TYPES, FORMATS),),
    attrs=(
        Attribute("lambda", "float", False, 0.5),
        Attribute("dims", "list_list_int", True),
        Attribute("mode", "string", False, 'a": [\n],'),
    ),
    socs=(),
    kernel=Path("scale_v2.cpp"),
    library=Path(),
)


def test_cases_are_exactly_the_opdefs_combinations(tmp_path):
    scaffold = write_files(OPERATOR, tmp_path / "st")
    cases = load_cases(scaffold.case_file, Settings())
    assert [[(t.name, t.dtype.name, t.format) for t in specs(case.inputs)] for case in cases] == [
        [("x", "float16", "ND"), ("w0", "int8", "ND")],
        [("x", "float32", "ND"), ("w0", "int8", "ND")],
        [("x", "float32", "ND"), ("w0", "int32", "ND")],
        [("x", "float16", "NCHW"), ("w0", "int8", "ND")],
    ]
    assert cases[0].attrs == {"lambda": 0.5, "dims": [[1]], "mode": 'a": [\n],'}
    assert (scaffold.sub_cases, len(json.loads(scaffold.case_file.read_text()))) == (4, 2)
    assert all(word in " ".join(scaffold.todo) for word in ("dims", "bias", "complex32"))
    with pytest.raises(InputError, match="NotImplementedError: write the golden of ScaleV2"):
        call_golden(cases[0])


@pytest.mark.parametrize("name", ["ScaleV2_case.json", "scale_v2_golden.py"])
def test_nothing_is_overwritten_or_half_written(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write_files(OPERATOR, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_operator_of_unknown_types_only(tmp_path):
    packed = (Parameter("x", "required", ("complex32",), ("ND",)),)
    with pytest.raises(InputError, match="complex32"):
        write_files(replace(OPERATOR, inputs=packed, outputs=packed), tmp_path)


def test_a_failed_write_leaves_nothing_in_the_way(tmp_path):
    (tmp_path / "st").mkdir()
    long_name = "Aa" * 100  # its case file's name fits the file system, and its golden's does not
    with pytest.raises(InputError, match="cannot write to"):
        write_files(replace(OPERATOR, name=long_name), tmp_path / "st")
    assert not list((tmp_path / "st").iterdir())
