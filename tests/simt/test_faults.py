"""Runs each kernel of faults.cpp twice: with its fault, and fixed."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

from tests.advice.following import advice_above
from ututil_simulators.chips import find_chip
from ututil_simulators.device.device import Device
from ututil_simulators.launch import Kernel, Launch, Tensor

SUITE = Path(__file__).with_name("faults.cpp")
THREADS = 64


@dataclass
class Faulty:
    name: str
    number: int
    options: dict[str, str]
    advice: str | None  # which its twin follows
    mark: tuple[str, str, int] = ("", "", 0)  # severity, kind and line
    other_lines: list[int] = field(default_factory=list)


def read_suite():
    kernels, lines = [], SUITE.read_text().splitlines()
    # A kernel with `at=name` has its finding in the scalar code, at the line that ends in that name.
    named = {line.rpartition("// ")[2]: number for number, line in enumerate(lines, 1)}
    for number, line in enumerate(lines, 1):
        if head := re.match(r"THREADS\((\w+)", line):
            kernels.append(
                Faulty(
                    head[1], len(kernels), dict(re.findall(r"(\w+)=(\w+)", line)), advice_above(lines, number)
                )
            )
        if mark := re.search(r"// (error|warning): ([\w-]+)$", line):
            kernels[-1].mark = mark[1], mark[2], named.get(kernels[-1].options.get("at"), number)
        elif line.endswith("// other"):
            kernels[-1].other_lines.append(number)
    return kernels


KERNELS = read_suite()
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)


@pytest.fixture(scope="module")
def run():
    device, source = Device(), Kernel(SUITE, defines={"KERNELS": ",".join(each.name for each in KERNELS)})

    def launch(kernel, faulty):
        cores = int(kernel.options.get("cores", 1))
        x, count = np.arange(1, cores * THREADS + 1, dtype=np.float32), np.zeros(64, np.int32)
        inputs = [Tensor("x", x.dtype, x.shape, x)]
        outputs = [Tensor("z", x.dtype, x.shape), Tensor("count", count.dtype, count.shape, count)]
        chip, arguments = find_chip("Ascend950"), [kernel.number, faulty]
        options = {"workspace": 4096, "auto_sync": kernel.options.get("auto_sync") != "0"}
        return x, device.launch(Launch(source, chip, cores, inputs, outputs, (), arguments, **options))

    return launch


@each_kernel
def test_the_fault_is_found_at_its_line(run, kernel):
    x, result = run(kernel, faulty=True)

    severity, kind, line = kernel.mark
    found = [each for each in result.findings if each.severity == severity]
    assert (found[0].kind, found[0].line) == (kind, line)
    assert {each.line for each in result.findings if each.severity == "error"} <= {line}
    assert found[0].fix and kernel.advice in (None, found[0].fix)
    if severity == "warning":
        assert np.array_equal(result.outputs["z"], 2 * x)
    if kernel.other_lines:
        assert [found[0].other.line] == kernel.other_lines
    if kind == "thread-race":
        assert None is not found[0].thread != found[0].other.thread is not None


@each_kernel
def test_the_fixed_twin_is_right_and_clean(run, kernel):
    x, result = run(kernel, faulty=False)

    assert result.findings == []
    assert np.array_equal(result.outputs["z"], 2 * x)
