"""Builds and runs a small kernel, and exits with what went wrong, if anything did."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import DEFAULT_CHIP, find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel, Launch, Tensor

# A copy, a vector instruction, and arithmetic on a scalar half.
_KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void trial(GM_ADDR x, GM_ADDR y, half scale) {
    GlobalTensor<half> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    yGm.SetGlobalBuffer((__gm__ half*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 32);
    LocalTensor<half> values = buffer.Get<half>();
    DataCopy(values, xGm, 16);
    PipeBarrier<PIPE_ALL>();
    Muls(values, values, half(float(scale) + 0.5f), 16);
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, values, 16);
}
"""


def fault(folder: Path) -> str | None:
    x = np.arange(16, dtype=np.float16)
    inputs, outputs = [Tensor("x", x.dtype, x.shape, x)], [Tensor("y", x.dtype, x.shape)]
    kernel = Kernel(folder / "trial.cpp")
    kernel.path.write_text(_KERNEL)
    launch = Launch(kernel, find_chip(DEFAULT_CHIP), 1, inputs, outputs, kernel_args=[2.5])
    try:
        result = emulate(launch, folder / "dumps")
    except (InputError, OSError) as error:
        return str(error)
    if result.findings:
        return result.findings[0].message
    return None if np.array_equal(result.outputs["y"], 3 * x) else "its output is wrong"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(fault(Path(scratch)))
