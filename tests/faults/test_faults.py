"""Runs each kernel of kernels/faults.cpp twice: with its fault, and mended."""

import functools
import re
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import pytest

from tests.advice.following import advice_above
from tests.emulator.harness import launch_of
from ututil_dumps.base.findings import Kind
from ututil_simulators.device.device import Device

SUITE = Path(__file__).with_name("kernels") / "faults.cpp"


class Faulty(NamedTuple):
    name: str
    number: int
    file: Path
    options: dict[str, int]
    marks: list[tuple[str, str, int]]  # severity, kind and line
    other_lines: list[int]
    advice: str | None  # which its twin follows


def read_suite():
    kernels = []
    for header in re.findall(r'#include "(\w+\.h)"', SUITE.read_text())[1:]:
        path = SUITE.with_name(header)
        lines = path.read_text().splitlines()
        for number, line in enumerate(lines, 1):
            if start := re.match(r"KERNEL\((\w+)", line):
                options = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}
                kernels.append(
                    Faulty(start[1], len(kernels), path, options, [], [], advice_above(lines, number))
                )
            elif mark := re.search(r"// (error|warning): ([\w-]+)$", line):
                kernels[-1].marks.append((mark[1], mark[2], number))
            elif line.endswith("// other"):
                kernels[-1].other_lines.append(number)
    return kernels


KERNELS = read_suite()
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)


@functools.cache
def device():
    """One for all, which reads the suite once."""
    return Device()


def run(folder, kernel, faulty):
    x = np.arange(1, kernel.options.get("length", 256) + 1, dtype=np.float32)
    launch = launch_of(
        SUITE,
        {"x": x},
        {"z": (x.dtype, x.shape)},
        block_dim=kernel.options.get("cores", 1),
        auto_sync=bool(kernel.options.get("auto_sync", 1)),
        workspace=4096,
        kernel_args=[len(x), kernel.number, faulty],
    )
    return x, device().launch(launch, dump_dir=folder)


@each_kernel
def test_the_fault_is_found_at_its_line_and_nothing_else_fails(tmp_path, kernel):
    _, result = run(tmp_path, kernel, faulty=True)

    ((severity, kind, line),) = kernel.marks
    found = [each for each in result.findings if each.severity == "error" or severity == "warning"]
    assert {(each.severity, Path(each.file), each.line) for each in found} == {(severity, kernel.file, line)}
    assert found[0].kind == kind
    assert all(each.fix for each in found)
    assert kernel.advice in (None, found[0].fix)
    if kernel.other_lines:
        assert [each.other.line for each in found] == kernel.other_lines


@each_kernel
def test_the_mended_twin_is_right_and_clean(tmp_path, kernel):
    x, result = run(tmp_path, kernel, faulty=False)

    assert result.findings == []
    np.testing.assert_array_equal(result.outputs["z"], 2 * x)


def test_the_suite_covers_every_kind_that_the_emulator_finds():
    errors = {kind for kernel in KERNELS for severity, kind, _ in kernel.marks if severity == "error"}
    assert errors == set(get_args(Kind)) - {
        "unsupported",
        "unwritten-output",
        "timeout",
        "host-access",
        "stream-race",
        "thread-race",
        "inference",
        "device-compiler",
    }


def test_repeats_across_tiles_and_cores_are_one_finding(tmp_path):
    kernel = next(each for each in KERNELS if each.name == "all_cores_write_the_first_slice")

    (finding,) = run(tmp_path, kernel, faulty=True)[1].findings

    assert (finding.count, finding.cores, finding.pipe, finding.buffer) == (3, [1, 2, 3], "MTE3", "z")
    assert (finding.other.core, finding.other.line) == (0, finding.line)
