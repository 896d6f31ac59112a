"""KernelBench-style tasks."""

import json
import os
import shutil

import numpy as np
import pytest

from tests.conftest import ROOT
from ututil.running.torch_tasks.rule import compare_result

TASK = """import torch
batch_size, width = 4096, 1 << 19
class Model(torch.nn.Module):
    def __init__(self, alpha):
        super().__init__()
        self.alpha, self.x2 = alpha, torch.nn.Parameter(torch.randn(batch_size, width))
    def forward(self, x):
        return x + self.alpha * self.x2
def get_inputs():
    return [torch.randn(batch_size, width)]
def get_init_inputs():
    return [0.5]
"""
EXTENSION = """#include <torch/library.h>
#include "pytorch_npu_helper.hpp"
at::Tensor add(const at::Tensor& a, const at::Tensor& b, double alpha, int64_t mistake) {
    at::Tensor y = at::empty_like(a);
    if (mistake == 1) EXEC_NPU_CMD(aclnnScaledAdd, b, a, alpha, y);
    else if (mistake == 2) EXEC_NPU_CMD(aclnnScaledAdd, a, b, float(alpha), y);
    else if (mistake == 3) EXEC_NPU_CMD(aclnnScaledAdd, a, b, y);
    else EXEC_NPU_CMD(aclnnScaledAdd, a, b, alpha, y);
    return y;
}
TORCH_LIBRARY(mine, m) { m.def("add(Tensor a, Tensor b, float alpha, int mistake) -> Tensor"); }
TORCH_LIBRARY_IMPL(mine, PrivateUse1, m) { m.impl("add", &add); }
"""
CANDIDATE = """import torch_npu
class ModelNew(Model):
    def forward(self, x):
        return {}
"""
# Torch's headers take most of a minute to compile the first time.
slow = pytest.mark.skipif(not os.environ.get("UTUTIL_TEST_EXTENSIONS"), reason="set UTUTIL_TEST_EXTENSIONS=1")


@pytest.fixture
def operator(tmp_path):
    pytest.importorskip("torch")
    for part in ("op_host", "op_kernel"):
        shutil.copytree(ROOT / "examples/scaled_add" / part, tmp_path / part)


def cases(ututil, *paths):
    done = ututil("run", *paths, "--json", "-j", 1, timeout=900)
    return {case["name"]: case for case in json.loads(done.stdout)["cases"]}


def test_a_task_with_nothing_beside_it_is_skipped_without_running(ututil, tmp_path):
    (tmp_path / "lonely.py").write_bytes(b"\xef\xbb\xbf" + f"{TASK}1 / 0\n".replace("\n", "\r\n").encode())
    case = cases(ututil)["lonely"]
    assert case["status"] == "skipped" and "neither an operator" in case["message"]


def test_a_long_sum_may_exceed_the_cap_only_within_the_tolerance():
    golden = np.linspace(1, 8000, 1000, dtype=np.float32)
    values = golden * np.float32(1 + 1e-5)
    assert compare_result(values, golden)[1].reasons == []
    values[3] += 0.02
    assert compare_result(values, golden)[1].reasons


@pytest.mark.parametrize(("dtype", "passes"), [(np.float32, False), (np.float16, True)])
def test_only_float32_may_have_no_outlier(dtype, passes):
    golden = np.linspace(1, 2, 1000).astype(dtype)
    values = golden.copy()
    values[3] += 0.004
    assert (not compare_result(values, golden)[1].reasons) == passes


def test_sizes_inside_get_inputs_are_reduced_unless_the_model_has_them_too(tmp_path):
    sizes = pytest.importorskip("ututil.running.torch_tasks.sizes")
    task = TASK.replace("4096, 1 << 19", "1, 1").replace("return [0.5]", "channels = 64; return [0.5]")
    task = task.replace("super().__init__()", "super().__init__(); self.unsized = torch.nn.LazyLinear(4)")
    own = "batch, channels = 32, 64; length = 4096; return [torch.randn(batch, channels, length)]"
    (tmp_path / "task.py").write_text(task.replace("return [torch.randn(batch_size, width)]", own))
    smallest = sizes.TaskFile(tmp_path / "task.py").sizes()[0]
    assert smallest.changes == ("batch = 8 (of 32)", "length = 256 (of 4096)")


def test_an_operator_is_judged_against_the_model(ututil, tmp_path, operator):
    (tmp_path / "right.py").write_text(TASK)
    (tmp_path / "wrong.py").write_text(TASK.replace("x + self.alpha * self.x2", "self.x2 + self.alpha * x"))
    literal = TASK.replace("[torch.randn(batch_size, width)]", "[torch.randn(4096, 512)]")
    (tmp_path / "literal.py").write_text(literal.replace("4096, 1 << 19", "1, 1"))
    found = cases(ututil)
    assert found["right"]["status"] == "passed"
    assert "batch_size = 8 (of 4096), width = 16384 (of 524288)" in found["right"]["notes"][-1]
    assert "at the full size, blocks 0, 3 of 4 ran in part" in found["right"]["notes"][-2]
    assert (found["literal"]["status"], found["literal"]["refused_by"]) == ("failed", "tiling")
    assert (found["wrong"]["status"], found["wrong"]["notes"][-1]) == (
        "failed",
        "the full size shows this fault too",
    )
    assert found["wrong"]["outputs"][0]["first_mismatch"]["line"] == 37


@pytest.mark.parametrize(
    ("written", "changed", "status", "says"),
    [
        ("first[start]", "first[start % (1 << 22)]", "failed", "at the full size, y[8, "),
        (
            "2 * TILE * sizeof(T))",
            "2 * TILE * sizeof(T) + data.count / 64)",
            "failed",
            "at the full size, TPipe.Init",
        ),
        ("start < data.count;", "start < 1 << 23;", "passed", "all blocks ran, and 8,388,608 of 8,388,608"),
    ],
    ids=["offset", "buffer", "fixed_size"],
)
def test_the_full_size_decides(ututil, tmp_path, operator, written, changed, status, says):
    kernel = tmp_path / "op_kernel/scaled_add.cpp"
    kernel.write_text(kernel.read_text().replace(written, changed))
    # With the wrong offset, the task is so large that no block ends.
    (tmp_path / "task.py").write_text(TASK if "%" in changed else TASK.replace("1 << 19", "2048"))
    case = cases(ututil)["task"]
    assert case["status"] == status and says in f"{case['message']} {case['notes']}"
    assert ("it passes with batch_size" in case["notes"][0]) == (status == "failed")


@slow
def test_an_extension_has_bugs_of_its_own(ututil, tmp_path, operator):
    (tmp_path / "binding.cpp").write_text(EXTENSION)
    call = "torch.ops.mine.add(x.to('npu'), self.x2, self.alpha, {})"
    bodies = {"right": call.format(0), "swapped": call.format(1), "single": call.format(2)}
    bodies |= {"after": f"-{call.format(0)}", "idle": "super().forward(x)", "short": call.format(3)}
    for name, body in bodies.items():
        (tmp_path / f"{name}.py").write_text(TASK.replace("4096, 1 << 19", "4, 100") + CANDIDATE.format(body))
    found = cases(ututil)
    assert [found[name]["status"] for name in bodies] == ["passed", *["failed"] * 3, "error", "failed"]
    assert found["short"]["findings"][0]["message"].endswith("reads garbage for alpha")
    assert found["swapped"]["outputs"][0]["first_mismatch"]["line"] == 37
    assert (found["single"]["findings"][0]["line"], found["single"]["findings"][0]["kind"]) == (
        6,
        "invalid-argument",
    )
    assert "launched no kernel" in found["idle"]["message"]


@slow
def test_a_direct_launch(ututil):
    pytest.importorskip("torch")
    case = cases(ututil, ROOT / "examples/torch_task")["scale"]
    assert (case["status"], len(case["outputs"][0]["cores"])) == ("passed", 8)


UNIT_TEST = """
import torch
from torch_npu.testing.testcase import TestCase, run_tests
import scale_ops

class Scale(TestCase):
    def test_doubles(self):
        x = torch.rand(8, 2048)
        y = scale_ops.scale(x.npu(), 2.0).cpu()
        self.{}
"""


@slow
def test_a_file_of_torch_npu_tests(ututil, tmp_path):
    pytest.importorskip("torch")
    shutil.copytree(ROOT / "examples/torch_task/csrc", tmp_path, dirs_exist_ok=True)
    checks = {"right": "assertRtolEqual(2 * x, y)", "wrong": "assertRtolEqual(y, 3 * x)"}
    checks |= {"asserts": "assertTrue(y.sum() < 0)", "blind": "assertTrue(True)"}
    for name, check in checks.items():
        (tmp_path / f"{name}.py").write_text(UNIT_TEST.format(check))
    found = cases(ututil)
    assert [found[name]["status"] for name in checks] == ["passed", "failed", "failed", "error"]
    assert sum(core["elements"] for core in found["right"]["outputs"][0]["cores"]) == 8 * 2048
