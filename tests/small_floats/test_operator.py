"""An operator with 4-bit tensors, through each way in: case files, the tools that read a run, and Python."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ututil as api
from ututil.cases.production.values import dtype_named
from ututil.verdict.compare.files import read_golden, read_output
from ututil_dumps.base.dtypes import BFLOAT16
from ututil_dumps.base.errors import InputError

en_dtypes = pytest.importorskip("en_dtypes")

OPERATOR = Path(__file__).with_name("recode")
E2M1, E1M2, BF16 = 40, 41, 27  # CANN's numbers
EXECUTOR = """
from atk.tasks.api_execute import register
from atk.tasks.api_execute.base_api import BaseApi

@register("own")
class Own(BaseApi):
    def __call__(self, input_data, with_output=False):
        return input_data.kwargs["x"].float()
"""


@pytest.fixture(scope="module")
def recode():
    return api.load(OPERATOR, soc="Ascend950")


@pytest.fixture
def cases(tmp_path):
    """Where the operator's case files go."""
    folder = shutil.copytree(OPERATOR, tmp_path / "recode") / "tests/st"
    folder.mkdir(parents=True)
    return folder


def msopst_case(name, mirror):
    tensor = {"format": "ND", "shape": [5, 101]}
    return {
        "case_name": name,
        "op": "Recode",
        "calc_expect_func_file": "golden.py:recode",
        "input_desc": [tensor | {"name": "x", "type": "bfloat16", "value_range": [-1.7, 1.7]}],
        "output_desc": [tensor | {"name": "y", "type": "float4_e2m1"}],
        "attr": [
            {"name": "dst_type", "type": "int", "value": E2M1},
            {"name": "mirror", "type": "int", "value": mirror},
        ],
    }


def test_from_an_msopst_file_to_the_page_and_a_sweep(cases, ututil, tmp_path):
    (cases / "golden.py").write_text("def recode(x, y, **attrs):\n    return [x['value'].astype('f4')]\n")
    (cases / "case.json").write_text(json.dumps([msopst_case("right", 0), msopst_case("wrong", 1)]))

    ututil("run", "recode", "--soc", "Ascend950", "-j", 1)
    right, wrong = json.loads(ututil("diff", "--json").stdout)["cases"]
    assert (right["status"], wrong["status"]) == ("passed", "failed")
    cores = [(core["elements"], core["mismatches"] > 0) for core in wrong["outputs"][0]["cores"]]
    assert cores == [(256, False), (249, True)]

    ututil("report", "-o", "page.html")
    assert "float4_e2m1fn [5, 101]" in (tmp_path / "page.html").read_text()

    shown = json.loads(ututil("show", "recode.cpp:22", "--case", "right*", "--json").stdout)
    source, result = (np.ravel(each["values"]) for each in shown["calls"][0]["tensors"])
    assert result.tolist() == source.astype("float4_e2m1fn").astype(float).tolist()

    swept = ututil("sweep", cases, "--case", "right", "--soc", "Ascend950", "--only", "dtypes", "--all")
    assert swept.returncode == 0, swept.stdout


def test_atk_calls_with_types_that_torch_lacks(cases, ututil):
    pytest.importorskip("torch")

    def call(dtype, dst_type, mirror):
        x = {"name": "x", "type": "tensor", "dtype": dtype, "shape": [510], "range_values": [-1.7, 1.7]}
        attrs = [
            {"name": name, "type": "attr", "dtype": "int", "range_values": value}
            for name, value in (("dst_type", dst_type), ("mirror", mirror))
        ]
        return {"name": "", "aclnn_name": "Recode", "api_type": "own", "inputs": [x, *attrs]}

    (cases / "executor.py").write_text(EXECUTOR)
    calls = [call("bf16", E1M2, 0), call("fp4e1m2", BF16, 0), call("fp4e1m2", BF16, 1)]
    (cases / "atk_aclnnRecode.json").write_text(json.dumps(calls))
    done = json.loads(ututil("run", "recode", "--soc", "Ascend950", "--all", "--json", "-j", 1).stdout)
    assert [case["status"] for case in done["cases"]] == ["passed", "passed", "failed"]


def test_numpy_arrays_of_an_odd_length_and_under_the_vendors_name(recode):
    x = np.array([0.25, -1.5, 1.75], BFLOAT16)
    y = recode(x, dst_type=E1M2)
    assert y.dtype.name == "float4_e1m2"
    assert y.astype(float).tolist() == [0.25, -1.5, 1.75]

    out = np.zeros(2, en_dtypes.float4_e2m1)
    recode(np.array([3, -6], BFLOAT16), dst_type=E2M1, out=out)
    assert out.astype(float).tolist() == [3, -6]
    api.assert_close(out, np.array([3, -6], en_dtypes.float4_e2m1))


def test_torch_keeps_two_values_in_an_element(recode):
    torch = pytest.importorskip("torch", "2.8")
    x = torch.tensor([[0.5, 1, 6, -6]], dtype=torch.bfloat16)

    y = recode(x, dst_type=E2M1)
    assert (y.dtype, y.view(torch.uint8).tolist()) == (torch.float4_e2m1fn_x2, [[0x21, 0xF7]])
    api.assert_close(y, x)
    recode(x.flip(1), dst_type=E2M1, out=y)
    assert y.view(torch.uint8).tolist() == [[0x7F, 0x12]]
    assert recode(x / 4, dst_type=E1M2).dtype == np.dtype("float4_e1m2")


@pytest.mark.parametrize("name", ["fp8e4m3", "float8_e5m2", "hifloat8", "float4_e2m1"])
def test_an_npy_file_does_not_name_these_types(tmp_path, name):
    dtype, file = dtype_named(name), tmp_path / "y.npy"
    np.save(file, np.array([0.5, -3], dtype))

    actual = read_output(file, file, dtype)
    assert (
        actual.astype(float).tolist() == read_golden(file, actual, None).astype(float).tolist() == [0.5, -3]
    )
    if name != "float8_e5m2":
        with pytest.raises(InputError, match="give --dtype"):
            read_output(file, file, None)
