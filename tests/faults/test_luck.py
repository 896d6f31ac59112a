"""Kernels that no check faults, but whose values must not come out right by luck."""

import numpy as np
import pytest

from tests.emulator.harness import run_cpp
from ututil_simulators.toolchain.compiler import find_compiler

SOURCE = """
struct Unset { uint32_t count; float sum; };
constexpr SoftmaxConfig FIRST_FOUR = {true, 1, 4};

__global__ __aicore__ void kernel(GM_ADDR z) {
    Unset fields;
    ((__gm__ float*)z)[0] = fields.count, ((__gm__ float*)z)[1] = fields.sum;

    LocalTensor<float> row(TPosition::VECCALC, 0, 8);
    Duplicate(row, 1.0f, 8);
    SoftMax<float, false, false, FIRST_FOUR>(row, row, SoftMaxTiling{}, {1, 8, 1, 8});
    ((__gm__ float*)z)[2] = row.GetValue(0);
}
"""


@pytest.fixture
def z(tmp_path):
    return run_cpp(tmp_path, SOURCE, {}, {"z": ("float32", 3)}).outputs["z"]


def test_variables_that_were_never_set_hold_junk(z):
    if find_compiler().major_version < 12:
        pytest.skip("this compiler cannot fill them")
    assert not np.any(np.abs(z[:2]) < 2**31)


def test_a_constant_softmax_shape_overrules_the_calls(z):
    assert z[2] == 0.25
