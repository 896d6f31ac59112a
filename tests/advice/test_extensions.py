"""Advice about a torch extension's call of an aclnn function."""

import shutil

import msgspec
import pytest

from tests.advice.following import Outcome, follows
from tests.conftest import ROOT
from tests.python.test_tasks import CANDIDATE, EXTENSION, TASK, cases, slow
from ututil_dumps.base.findings import Finding

pytestmark = slow


def outcome(ututil, folder, x, mistake):
    pytest.importorskip("torch")
    for part in ("op_host", "op_kernel"):
        shutil.copytree(ROOT / "examples/scaled_add" / part, folder / part)
    (folder / "binding.cpp").write_text(EXTENSION.replace("empty_like(a)", "empty_like(b)"))
    call = f"torch.ops.mine.add({x}, self.x2, self.alpha, {mistake})"
    (folder / "task.py").write_text(TASK.replace("4096, 1 << 20", "4, 100") + CANDIDATE.format(call))
    case = cases(ututil)["task"]
    mismatches = [each["mismatches"] for each in case["outputs"]]  # against the task's own model
    return Outcome(msgspec.convert(case["findings"], list[Finding]), mismatches, [0])


@follows("Pass a variable of type double.")
def test_attribute_of_another_type(ututil, tmp_path, way):
    return outcome(ututil, tmp_path, "x.to('npu')", 0 if way else 2)


@follows("Pass x1.contiguous().")
def test_tensor_that_is_not_contiguous(ututil, tmp_path, way):
    return outcome(ututil, tmp_path, "x.to('npu').t().contiguous().t()" + ".contiguous()" * way, 0)


@follows("Pass each of these once, in that order.")
def test_attribute_left_out(ututil, tmp_path, way):
    return outcome(ututil, tmp_path, "x.to('npu')", 0 if way else 3)
