"""The example operators, and what a sweep learns from host code."""

import json

from tests.conftest import ROOT

ELEMENTWISE = ROOT / "examples/elementwise"


def test_the_elementwise_examples_pass(ututil):
    done = ututil(
        "run", ELEMENTWISE, "--case", "float32,gradient,near_zero", "--block-dim", 3, "--json", "-j1"
    )
    cases = json.loads(done.stdout)["cases"]
    assert [each["status"] for each in cases] == ["passed"] * 11
    assert ututil("run", ELEMENTWISE / "tests/test_xlog1py_impl.py", "-j1").returncode == 0


def test_declared_limits_are_probed_and_a_missing_refusal_fails(tmp_path, ututil):
    # This case says that three dimensions are too many, but the operator takes eight.
    (tmp_path / "test_xlog1py_impl.py").write_text(
        f"""
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt
import numpy as np

ut_case = AscendcOpUt("xlog1py")
roles = "input", "input", "output"
params = [{{"param_type": role, "dtype": "float32", "shape": [4, 64]}} for role in roles]
for name, rank in (("narrow", 2), ("true", 8)):
    ut_case.add_precision_case("all", {{
        "case_name": name,
        "params": params,
        "calc_expect_func": lambda x, y, z: x["value"] * np.log1p(y["value"]),
        "kernel": {str(ELEMENTWISE / "op_kernel/xlog1py.cpp")!r},
        "sweep": {{"max_rank": rank, "shapes": False, "refusals": {{"missing": 161001, "rank": 161002}}}},
    }})
"""
    )
    done = ututil("sweep", "--case", "all", "--only", "dtypes,invalid", "--all", "--json", "-j1")
    document = json.loads(done.stdout)
    narrow, true = document["sweeps"]
    (failure,) = narrow["failures"]
    assert "should have refused" in failure["result"]["message"] and failure["reproduced"]
    assert not true["failures"] and true["coverage"][0]["passed"] == 3  # one for each declared dtype
    refusers = {
        each["name"].rpartition(": ")[2][:-1]: each["refused_by"]
        for each in document["cases"]
        if each["name"].startswith(true["case"] + "[")
    }
    assert refusers["9 dimensions"] == "tiling"
    for purpose in ("y is missing", "x alone is float16", "int32 is not declared", "z is FRACTAL_NZ"):
        assert refusers[purpose] == "OpDef"
