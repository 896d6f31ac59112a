"""An operator's own TTK rows, ATK calls and golden, on a copy of the scaled_add example."""

import csv
import json
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.conftest import ROOT
from ututil.cases import usercode
from ututil.cases.case import NotForKernel
from ututil.cases.loading import load_cases
from ututil.cases.production.layer import Layer, find_layer, map_arguments
from ututil.cases.production.subject import find_subject
from ututil.cases.reference import golden_of, input_arrays
from ututil.running import plan
from ututil.settings import Settings, load_settings
from ututil_dumps.base.errors import InputError

GOLDEN = (ROOT / "examples/scaled_add/tests/assets/golden.py").read_text()
ROW = {
    "testcase_name": "plain",
    "op_name": "scaled_add",
    "input_shapes": ((40,), (40,)),
    "input_dtypes": ("float32",),
    "output_shapes": ((40,),),
    "output_dtypes": ("float32",),
    "attributes": {"alpha": 2},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ops") / "scaled_add"
    return shutil.copytree(ROOT / "examples/scaled_add", folder, ignore=shutil.ignore_patterns("examples"))


@pytest.fixture
def operator(built):
    """One folder for all tests, so that it is built once."""
    shutil.rmtree(built / "tests")
    write(built / "tests/assets/golden.py", GOLDEN)
    usercode.forget()
    return built


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_rows(operator, *changes, folder="tests/st"):
    rows = [ROW | change for change in changes]
    path = write(operator / folder / "ttk_kernel_scaled_add.csv", "")
    with path.open("w") as file:
        writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def results(done):
    return {case["name"]: case for case in json.loads(done.stdout)["cases"]}


def test_the_example_runs_a_selection_and_counts_the_rest(ututil, operator):
    shutil.copytree(ROOT / "examples/scaled_add/tests/st", operator / "tests/st")
    cases = results(ututil("run", operator, "--json"))
    left_out = cases.pop("ttk_kernel_scaled_add.csv")
    assert left_out["status"] == "skipped"
    assert "4 of its 12 cases" in left_out["message"] and "--all" in left_out["message"]
    assert [case["status"] for case in cases.values()] == ["passed"] * 8
    assert list(cases)[:2] == ["float32_tail", "float16_tail"]


def test_all_runs_every_row_under_its_own_tolerance(ututil, operator):
    write(operator / "tests/assets/golden.py", GOLDEN.replace("(x1.dtype)", "(x1.dtype) * 1.01"))
    loose = [{"testcase_name": f"loose{n}", "precision_tolerances": ((0.02, 0),)} for n in range(8)]
    write_rows(operator, *loose, {"testcase_name": "tight", "precision_tolerances": ((0.005, 0),)})
    cases = results(ututil("run", operator, "--all", "--json"))
    assert [case["status"] for case in cases.values()] == ["passed"] * 8 + ["failed"]


def test_a_golden_alone_gets_cases_from_the_opdef(ututil, operator):
    cases = results(ututil("run", operator, "--json"))
    assert {name: case["status"] for name, case in cases.items()} == {
        f"scaled_add_{dtype}_{size}": "passed"
        for dtype in ("float32", "float16")
        for size in ("small", "large")
    }


def test_a_faulty_row_costs_only_itself(operator):
    path = write_rows(
        operator,
        {},
        {"testcase_name": "cell", "input_shapes": "((40,), (40,)"},
        {"testcase_name": "typo", "input_dtypes": ("flaot32",)},
        {"testcase_name": "off", "is_enabled": "FALSE"},
        {"testcase_name": "chip", "soc_series": ("-Ascend910B",)},
    )
    cases = {case.name: case.error or case.skip for case in load_cases(path, Settings())}
    assert cases["plain"] is None
    assert cases["cell"].startswith(f"{path}:3: input_shapes")
    assert "Did you mean float32" in cases["typo"]
    assert ("is_enabled" in cases["off"], "soc_series" in cases["chip"]) == (True, True)


def test_arch35_means_the_950(operator):
    path = write_rows(operator, {}, folder="tests/st/arch35")
    assert load_cases(path, Settings())[0].default_soc == "Ascend950"
    assert "arch35/" in load_cases(path, load_settings(soc="910B1"))[0].skip


def test_a_spec_gives_inputs_golden_and_tolerance(operator):
    spec = """
from ttk.utilities.dtypes import numpy_bfloat16

class ScaledAddTestSpec:
    tolerance = {"float32": {"standard": "binary_equal"}}

    def customize_inputs(x1, x2, **kwargs):
        return x1 * 0 + kwargs["input_ranges"][0][1], x2

    def golden(x1, x2, *, alpha, hint, input_dtypes):
        assert (numpy_bfloat16().__name__, input_dtypes) == ("bfloat16", ("float32", "float32"))
        return [x1 + alpha * x2 + hint]
"""
    write(operator / "tests/assets/golden.py", spec)
    row = {"attributes": {"alpha": 2, "x2": [3], "hint": 100, "#own": 1}, "input_data_ranges": ((1, 7),)}
    (case,) = load_cases(write_rows(operator, row), Settings())
    case = case.prepare(case, 0)
    assert (case.attrs, case.outputs[0].rule.name) == ({"alpha": 2}, "exact")
    assert golden_of(case, input_arrays(case, 0))["y"].tolist() == [7 + 2 * 3 + 100] * 40
    assert "ttk" not in sys.modules


OWN_COMPARE = """
import numpy as np

class ScaledAddTestSpec:
    def golden(x1, x2, *, alpha, testcase_name):
        y = x1 + alpha * x2
        return y if testcase_name == "strict" else (y + ("wrong" in testcase_name))[::-1]

    def pre_compare(y, expected):
        return np.sort(y), np.sort(expected)
"""
ASKS = """
    def compare(y, expected, compare_context):
        name = compare_context.csv_fields["testcase_name"]
        holds = "blind" in name or (np.allclose(y, expected, atol=1e-5) and name != "strict")
        return {"pass": holds, "precision": 50, "error_info": name}
"""


def test_the_assets_own_comparison_decides_if_it_can_fail(ututil, operator):
    names = ["reversed", "wrong", "strict", "blind_wrong"]
    write_rows(operator, *({"testcase_name": name} for name in names))
    write(operator / "tests/assets/golden.py", OWN_COMPARE)
    cases = results(ututil("run", operator, "--json", "-j1"))
    assert [cases[name]["status"] for name in names] == ["passed", "failed", "passed", "failed"]
    assert "after the operator's pre_compare" in cases["wrong"]["message"]

    write(operator / "tests/assets/golden.py", OWN_COMPARE + ASKS)
    cases = results(ututil("run", operator, "--json", "-j1"))
    assert [cases[name]["status"] for name in names] == ["passed", "failed", "failed", "failed"]
    assert "by the rule alone" in cases["reversed"]["notes"][0]
    assert "own compare fails it (strict)" in cases["strict"]["message"]


def test_a_golden_that_takes_no_guess_borrows_another_chips_rows(operator):
    golden = write(
        operator / "tests/assets/golden.py",
        GOLDEN.replace("    return", "    assert x1.size == 40\n    return"),
    )
    assert "no case could be guessed" in load_cases(golden, Settings())[0].skip
    others = [
        {"testcase_name": "dtype", "input_dtypes": ("int8",)},
        {"testcase_name": "special", "input_data_ranges": "((-inf, inf),)"},
    ]
    write_rows(operator, {"precision_tolerances": ((0, 0),)}, *others, folder="tests/st/arch35")
    (case,) = load_cases(golden, Settings())
    assert (case.name, case.default_soc, case.outputs[0].rule) == ("plain", "Ascend910B1", None)
    assert "another chip" in case.notes[0] and case.skip_if_refused


def test_a_file_of_huge_elementwise_rows_runs_a_smaller_copy(operator):
    shape = (120, 197, 16384)
    row = {"input_shapes": (shape, shape), "output_shapes": (shape,), "attributes": {}}
    cases = load_cases(write_rows(operator, row), Settings())
    assert [(case.name, case.is_extra, case.outputs[0].shape) for case in cases] == [
        ("plain_reduced", False, (1, 12, 16384)),
        ("plain", True, shape),
    ]


def test_a_missing_framework_is_named(operator, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    write(operator / "tests/assets/golden.py", f"import tensorflow\n{GOLDEN}")
    with pytest.raises(InputError, match="needs tensorflow, which is not installed"):
        load_cases(write_rows(operator, {}), Settings())


def test_an_aclnn_call_goes_to_the_kernel_only_as_it_is(operator):
    subject = find_subject(operator / "tests/assets/golden.py", Settings())
    assert find_layer(subject, "aclnnScaledAdd").is_generated
    x, by_hand = np.ones(4, np.float16), Layer("aclnnScaledAdd", is_generated=False)
    mapped = map_arguments(by_hand, subject.operator, [("alpha", 0.5), ("self", x), ("other", 2 * x)])
    assert (mapped.attrs, [spec.source[0] for spec in mapped.inputs]) == ({"alpha": 0.5}, [1, 2])
    for arguments, reason in [
        ([("self", x), ("other", x), ("alpha", 0.5), ("mode", "floor")], "not those of the kernel"),
        ([("weight", x), ("bias", x)], "not those of the kernel"),
        ([("self", x), ("other", x.astype(np.int8))], "not declared for float16, int8"),
    ]:
        with pytest.raises(NotForKernel, match=reason):
            map_arguments(by_hand, subject.operator, arguments)

    other = operator.parent / "by_hand"
    text = "int aclnnScaledAddGetWorkspaceSize() { l0op::ScaledAdd(l0op::Transpose(l0op::Contiguous(x))); }"
    write(other / "op_api/aclnn_scaled_add.cpp", text)
    with pytest.raises(NotForKernel, match="calls Transpose"):
        find_layer(replace(subject, folder=other), "aclnnScaledAdd")


def test_atk_calls_with_a_torch_function_or_an_executor(ututil, operator):
    pytest.importorskip("torch")
    executor = """
import torch_npu
from atk.tasks.api_execute import register
from atk.tasks.api_execute.base_api import BaseApi

@register("own")
class Own(BaseApi):
    def init_by_input_data(self, input_data):
        input_data.args[1] = input_data.args[1].abs()

    def __call__(self, input_data, with_output=False):
        return input_data.args[0] + input_data.kwargs["alpha"] * input_data.args[1]
"""

    def call(name, api_type, dtype="fp16"):
        tensor = {"name": "", "type": "tensor", "dtype": dtype, "shape": [3, 20], "range_values": [-1, 1]}
        alpha = {"name": "alpha", "type": "attr", "dtype": "double", "range_values": 0.5}
        return {
            "name": name,
            "aclnn_name": "ScaledAdd",
            "api_type": api_type,
            "inputs": [tensor, tensor, alpha],
        }

    calls = [
        call("torch.add", "function"),
        call("", "own"),
        call("torch.sub", "function"),
        call("", "own", "int8"),
    ]
    write(operator / "tests/st/executor_aclnnScaledAdd.py", executor)
    write(operator / "tests/st/atk_aclnnScaledAdd.json", json.dumps(calls))
    cases = results(ututil("run", operator, "--all", "--json", "-j", 1))
    statuses = [cases[f"aclnnScaledAdd_{number}"]["status"] for number in range(4)]
    assert statuses == ["passed", "passed", "failed", "skipped"]


def test_tests_that_may_compare_nothing_do_not_replace_the_golden(ututil, tmp_path):
    folder = shutil.copytree(
        ROOT / "examples/scaled_add", tmp_path / "scaled_add", ignore=shutil.ignore_patterns("st")
    )
    done = ututil("run", folder, "--case", "scaled_add_float32_small", "--json")
    assert [(case["name"], case["status"]) for case in json.loads(done.stdout)["cases"]] == [
        ("scaled_add_float32_small", "passed")
    ]


def test_a_data_script_still_runs_beside_its_gtest(tmp_path):
    script = write(tmp_path / "ut/data/gen_data.py", "")
    test = SimpleNamespace(file=tmp_path / "ut/test_kernel.cpp", reads=[script], kernel=tmp_path, skip=None)
    listings = {script: [], test.file: [test]}
    plan._prefer_written(listings, [])
    assert listings[script] == []
