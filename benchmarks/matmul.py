"""A 1024 x 1024 x 1024 half product through the Matmul object, against NumPy's float32 product."""

import os
import tempfile
from pathlib import Path

# One thread for both sides, as in `ututil run`'s workers. NumPy reads these when it is imported.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from table import best_of, row

from ututil import matmul_tiling
from ututil_simulators.chips import DEFAULT_CHIP, find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel, Launch, Tensor

SIDE, CORES, TARGET = 1024, 8, 10
KERNEL = """
#include "kernel_operator.h"
#define ASCENDC_CUBE_ONLY
#include "lib/matmul_intf.h"
using namespace AscendC;
template <typename T> using InGm = MatmulType<TPosition::GM, CubeFormat::ND, T>;

__global__ __cube__ void product(GM_ADDR a, GM_ADDR b, GM_ADDR c, TCubeTiling tiling) {
    TPipe pipe;
    Matmul<InGm<half>, InGm<half>, InGm<float>> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    int down = tiling.M / tiling.singleCoreM;
    int row = GetBlockIdx() % down * tiling.singleCoreM, column = GetBlockIdx() / down * tiling.singleCoreN;
    GlobalTensor<half> left, right;
    GlobalTensor<float> result;
    left.SetGlobalBuffer((__gm__ half*)a + row * tiling.Ka);
    right.SetGlobalBuffer((__gm__ half*)b + column);
    result.SetGlobalBuffer((__gm__ float*)c + row * tiling.N + column);
    mm.SetTensorA(left);
    mm.SetTensorB(right);
    mm.IterateAll(result);
    mm.End();
}
"""


def main() -> None:
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, SIDE, SIDE)).astype(np.float16)
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    baseline = best_of(lambda: wide_a @ wide_b, repeats=10)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "product.cpp")
        path.write_text(KERNEL)
        launch = Launch(
            Kernel(path),
            find_chip(DEFAULT_CHIP),
            CORES,
            [Tensor("a", a.dtype, a.shape, a), Tensor("b", b.dtype, b.shape, b)],
            [Tensor("c", wide_a.dtype, a.shape)],
            tiling=matmul_tiling(SIDE, SIDE, SIDE, cores=CORES),
        )

        def run():
            return emulate(launch, Path(tempfile.mkdtemp(dir=scratch)))

        result = run()  # also compiles it
        assert not result.findings, result.findings
        np.testing.assert_allclose(result.outputs["c"], wide_a @ wide_b, atol=1e-3)
        seconds = best_of(run, repeats=5)
    row(
        f"1024³ half product through `Matmul`, {CORES} cores, checks and dumps on",
        f"{seconds * 1000:.0f} ms ({seconds / baseline:.1f}×)",
        f"NumPy's float32 product, also on one thread: {baseline * 1000:.0f} ms",
        f"within {TARGET}×",
        seconds <= TARGET * baseline,
    )


if __name__ == "__main__":
    main()
