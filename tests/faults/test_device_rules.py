"""What a host compiler takes and the device's compiler refuses."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.emulator.harness import CPP_HEADER, launch_of
from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.whole_build import build_whole
from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel

KERNEL = Path(__file__).parent / "kernels" / "device_rules.cpp"
MARKED = {
    line: mark.groups()
    for line, text in enumerate(KERNEL.read_text().splitlines(), 1)
    if (mark := re.search(r"// (error|warning): (.*)", text))
}


def assert_marked(findings, marked):
    assert [(each.line, each.severity) for each in findings] == [(at, marked[at][0]) for at in marked]
    assert [each.message for each in findings if marked[each.line][1] not in each.message] == []


def test_each_breach_is_found_at_its_line_and_the_kernel_still_runs(compiler, tmp_path):
    result = emulate(launch_of(KERNEL, {}, {"z": (np.float32, (2,))}, kernel_args=[2]), tmp_path)

    assert_marked(sorted(result.findings, key=lambda each: each.line), MARKED)
    assert result.outputs["z"].tolist() == [7, 0]


def test_the_950_casts_between_float_and_unsigned():
    others = {line: mark for line, mark in MARKED.items() if "unsigned" not in mark[1]}
    assert_marked(build_whole(Kernel(KERNEL), find_chip("Ascend950")), others)


def kernel_with(folder, before, body):
    path = folder / "kernel.cpp"
    path.write_text(f"{CPP_HEADER}{before}\n__global__ __aicore__ void kernel(GM_ADDR z) {{\n{body}\n}}\n")
    return path


def test_a_container_is_named_though_it_cannot_be_linked(tmp_path):
    path = kernel_with(tmp_path, "#include <vector>", "std::vector<int> v(1);\nv[0] = *new int(2);")

    result = emulate(launch_of(path, {}, {"z": (np.float32, (2,))}), tmp_path)

    assert [each.source for each in result.findings] == ["std::vector<int> v(1);", "v[0] = *new int(2);"]
    assert "std::vector" in result.findings[0].message
    assert "no heap" in result.findings[1].message


def test_a_missing_definition_is_named_plainly_at_its_call(tmp_path):
    path = kernel_with(tmp_path, "namespace mine { __aicore__ void Absent(float); }", "mine::Absent(1);")

    with pytest.raises(InputError, match=r"kernel.cpp:\d+: mine::Absent\(float\) is declared but defined"):
        build_whole(Kernel(path), find_chip("Ascend910B1"))


def test_a_function_of_a_programs_host_half_is_named_as_such(tmp_path):
    path = kernel_with(tmp_path, "inline int two() { return 2; }\nint main() {}", "two();")

    with pytest.raises(InputError, match="two has no __aicore__"):
        build_whole(Kernel(path), find_chip("Ascend910B1"))
