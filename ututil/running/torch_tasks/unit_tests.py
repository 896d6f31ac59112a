"""Runs a file of tests that is written on torch_npu's TestCase, and collects what they compare."""

import sys
import types
import unittest
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ututil.running.torch_tasks.sizes import execute, parse


class Outcome(NamedTuple):
    pairs: list[tuple[Any, Any]]  # the tensors of each assertRtolEqual, in the test's order
    failure: str | None  # of another assertion


def run_unit_tests(path: Path) -> Outcome:
    """`torch_npu` must have its stand-in. What a test raises, other than a failed assertion, is raised."""
    pairs = []

    class TestCase(unittest.TestCase):
        def assertRtolEqual(self, x: Any, y: Any, *_: Any, **__: Any) -> None:
            pairs.append((torch.as_tensor(x).clone(), torch.as_tensor(y).clone()))

    for name in ("torch_npu.testing", "torch_npu.testing.testcase"):
        sys.modules[name] = types.ModuleType(name)
    vars(sys.modules["torch_npu.testing.testcase"]).update(TestCase=TestCase, run_tests=lambda: None)
    try:
        unittest.defaultTestLoader.loadTestsFromModule(execute(path, parse(path))).debug()
    except AssertionError as error:
        return Outcome(pairs, f"an assertion of {path.name} failed: {error}")
    return Outcome(pairs, None)
