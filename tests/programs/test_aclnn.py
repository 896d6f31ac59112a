"""The aclnn layer, on the scaled_add example: generated from its OpDef, and with an op_api/ of ours."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import ROOT
from ututil.cases.loading import load_cases
from ututil.cases.production import ttk_aclnn
from ututil.running.execute import run_case
from ututil.running.job import Job, Listed
from ututil.running.listing import as_listed
from ututil.running.programs.launches import ProgramRun
from ututil.settings import load_settings
from ututil_simulators.chips import find_chip
from ututil_simulators.runtime.aclnn.steps import CopyStep, View, copy_elements
from ututil_simulators.runtime.build import Program

SOURCES = Path(__file__).parent / "sources"
GOLDENS = """
__golden__ = {"aclnn": {"aclnnScaledAdd": "add", "aclnnShift": "shift"}}
def add(x1, x2, alpha, out, **kwargs): return (x1 + alpha * x2.astype("f4")).astype(out.dtype)
def shift(self, order, value, out): return self.transpose(order) + 2 * value
"""
ROW = {
    "api_name": "aclnnScaledAdd",
    "tensor_view_shapes": ((5, 8),) * 3,
    "tensor_dtypes": ("float32",),
    "attributes": {"alpha": 2.0},
    "output_tensor_indexes": (2,),
}
TRANSPOSED = {"tensor_view_strides": ((1, 5),)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return shutil.copytree(ROOT / "examples/scaled_add", tmp_path_factory.mktemp("aclnn") / "scaled_add")


@pytest.fixture
def generated(built, tmp_path, monkeypatch):
    """One folder for all tests, so that its host code and its kernel are built once."""
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(built / "op_api", ignore_errors=True)
    return built


@pytest.fixture
def by_hand(generated):
    (generated / "op_api").mkdir()
    for source in SOURCES.glob("aclnn_by_hand.*"):
        shutil.copy2(source, generated / "op_api")
    return generated


def test_the_example_is_a_case_and_passes_only_if_it_compares(ututil, generated):
    example = generated / "examples/test_aclnn_scaled_add.cpp"
    blind = example.read_text().replace("std::fabs(y[i] - x[i] - 0.5f * x[i % side * side + i / side])", "0")
    example.with_name("test_aclnn_blind.cpp").write_text(blind)
    cases = json.loads(ututil("run", example.parent, "--json", "-j1").stdout)["cases"]
    statuses = {case["name"]: case["status"] for case in cases}
    assert statuses == {"test_aclnn_scaled_add": "passed", "test_aclnn_blind": "not compared"}

    done = ututil("diff", "model", "--case", "test_aclnn_scaled_add", "--explain", "y[0,1]", "--json")
    assert float(json.loads(done.stdout)["cases"][0]["explained"]["trace"]["value"]) == 1 + 0.5 * 50


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        ("none", None),
        ("unfilled", "uninitialized"),
        ("short", "out-of-bounds"),
        ("twice", "use-after-free"),
        ("early", "stream-race"),
    ],
)
def test_error_codes_and_mistakes_of_a_caller(generated, mistake, kind):
    source, chip = SOURCES / "aclnn_mistakes.cpp", find_chip("910B1")
    case = Listed(file=source, name="call", short_name="call", op_type="call")
    run = ProgramRun(
        Job(case=case, name="call", soc=chip.name, mode="pv"), load_settings(), lambda n, _: str(n)
    )
    executable = run.build(Program((source,), chip, operators=(generated,)))
    with Path("said").open("w") as said, Path("errors").open("w") as errors:
        run.run(executable, ["call", mistake], None, [None, said.fileno(), errors.fileno()])
    assert Path("said").read_text() == "161001 161002 561002 0 "
    assert "x2 is int32, and may be float32, float16" in Path("errors").read_text()
    kinds = [finding.kind for result in run.finish() for finding in result.findings]
    assert kinds[:1] == ([kind] if kind else [])


def run_file(path):
    settings = load_settings()
    cases = load_cases(path, settings)
    return {
        case.name: run_case(case, Job(case=listed, name=case.name, soc="Ascend910B1", mode="pv"), settings)
        for case, listed in zip(cases, as_listed(path, cases, settings), strict=True)
    }


EXECUTOR = """
import torch
from atk.tasks.api_execute import register
from atk.tasks.api_execute.base_api import BaseApi

@register("shift")
class Shift(BaseApi):
    def init_by_input_data(self, input_data):
        if self.device == "pyaclnn":
            input_data.kwargs["input"] = input_data.kwargs["input"].npu().to(torch.device("npu:0"))

    def __call__(self, input_data, with_output=False):
        given = input_data.kwargs
        return given["input"].permute(given["dims"]) + 2 * given["by"]
"""


def test_atk_calls_that_do_more_than_launch_go_through_the_function(by_hand):
    pytest.importorskip("torch")

    def tensor(name, shape):
        return {"name": name, "type": "tensor", "dtype": "fp16", "shape": shape, "range_values": [-1, 1]}

    def add(function, alpha):
        scale = {"name": "alpha", "type": "attr", "dtype": "double", "range_values": alpha}
        inputs = [tensor("", [5, 8]), tensor("", [8]), scale]
        return {"name": function, "aclnn_name": "ScaledAdd", "inputs": inputs}

    order = [{"name": "dims", "type": "attrs", "dtype": "int", "range_values": axis} for axis in (2, 0, 1)]
    by = {"name": "by", "type": "scalar", "dtype": "fp16", "range_values": [1, 2]}
    shift = {"aclnn_name": "Shift", "api_type": "shift", "inputs": [tensor("input", [2, 3, 4]), order, by]}
    calls = [add("torch.add", 0.5), shift, add("torch.sub", 0.5), add("torch.add", 99)]
    calls.append(shift | {"inputs": [*shift["inputs"], by | {"name": "more"}]})
    (by_hand / "tests/st/executor.py").write_text(EXECUTOR)
    path = by_hand / "tests/st/atk_calls.json"
    path.write_text(json.dumps(calls))
    try:
        assert "no parameter for more" in load_cases(path, load_settings())[0].skip
        path.write_text(json.dumps(calls[:4]))
        results = run_file(path)
    finally:
        path.unlink()
    statuses = [results[f"calls_{number}"].status for number in range(4)]
    assert statuses == ["passed", "passed", "failed", "skipped"]
    assert "l0op::Elsewhere" in results["calls_3"].message


def test_ttk_rows_go_through_a_function_written_by_hand(by_hand, monkeypatch):
    monkeypatch.setattr(ttk_aclnn, "to_torch", np.array)  # these goldens need no torch
    (by_hand / "tests/assets/aclnn.py").write_text(GOLDENS)
    rows = {
        "plain": {},
        "strided": TRANSPOSED,
        "cast": {
            "tensor_view_shapes": ((5, 8), (8,), (5, 8)),
            "tensor_dtypes": ("int8", "float32", "float16"),
        },
        "shift": {
            "api_name": "aclnnShift",
            "tensor_view_shapes": ((2, 3, 4), (4, 2, 3)),
            "attributes": {"order": [2, 0, 1], "value": 1.5},
            "scalar_dtypes": ("float32",),
            "output_tensor_indexes": (1,),
        },
        "no_contiguous": TRANSPOSED | {"attributes": {"alpha": 7.0}},
        "null": {"tensor_view_shapes": ((5, 8), None, (5, 8))},
        "dtype": {"tensor_dtypes": ("int32",)},
        "lacking": {"attributes": {"alpha": 99.0}},
    }
    table = [ROW | row | {"testcase_name": name} for name, row in rows.items()]
    path = by_hand / "tests/st/ttk_aclnn_scaled_add.csv"
    with path.open("w") as file:
        writer = csv.DictWriter(file, list({key: 0 for row in table for key in row}))
        writer.writeheader()
        writer.writerows(table)
    results = run_file(path)
    assert {name for name in rows if results[name].status == "passed"} == {
        "plain",
        "strided",
        "cast",
        "shift",
    }
    assert not results["no_contiguous"].outputs[0].passed
    assert "161001: x2 is null (aclnn_by_hand.cpp:" in results["null"].message
    assert "161002: x1 is DT_INT32" in results["dtype"].message
    assert "l0op::Elsewhere is not emulated" in results["lacking"].findings[0].message


def test_the_sweep_finds_a_missing_contiguous(ututil, by_hand):
    (by_hand / "ututil.toml").write_text(
        '[[case]]\nname = "seven"\nkernel = "."\nattrs = {alpha = 7.0}\ngolden = "sum.py:add"\n'
        'sweep = {dtypes = ["float32"], shapes = false}\n'
        'inputs = [{name = "x1", dtype = "float32", shape = [5, 8]},\n'
        '          {name = "x2", dtype = "float32", shape = [5, 8]}]\n'
        'outputs = [{name = "y", dtype = "float32", shape = [5, 8]}]\n'
    )
    (by_hand / "sum.py").write_text("def add(x1, x2, alpha): return x1 + alpha * x2\n")
    done = ututil("sweep", by_hand / "ututil.toml", "--only", "layouts", "--all", "--json", "-j1")
    statuses = {
        case["name"].rpartition(": ")[2][:-1]: case["status"] for case in json.loads(done.stdout)["cases"][1:]
    }
    assert statuses == {
        "every other element of the storage": "failed",
        "the axes reversed in memory": "failed",
        "three elements into the storage": "passed",
    }
    assert 'layout = \\"gapped\\"' in done.stdout


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-5, 5)), max_size=3), st.integers(0, 99))
def test_a_copy_follows_strides_casts_and_keeps_what_is_unwritten(axes, unwritten):
    shape, strides = tuple(size for size, _ in axes), tuple(stride for _, stride in axes)
    packed = tuple(stride // 8 for stride in np.empty(shape).strides)
    source = View(0, 50, "DT_INT16", shape, strides, "ND", shape, "ND", 0)
    target = View(1, 0, "DT_FLOAT", shape, packed, "ND", shape, "ND", 0)
    storage, span = np.arange(100, dtype=np.int16), slice(source.span.start, source.span.stop)
    result = np.zeros(len(target.span), np.uint8), np.zeros(len(target.span), bool)
    given = storage.view(np.uint8)[span], (storage != unwritten).repeat(2)[span]
    copy_elements(CopyStep("Cast", source, target), given, result)
    places = [50 + int(np.dot(index, strides)) for index in np.ndindex(shape)]
    assert result[0].view(np.float32).tolist() == places
    assert result[1][::4].tolist() == [place != unwritten for place in places]
