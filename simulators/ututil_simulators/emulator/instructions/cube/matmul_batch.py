"""The Matmul object's batches: several whole products, whose matrices lie one after another."""

from ututil_simulators.emulator.instructions.cube.matmul_object import (
    Matmul,
    next_product,
    shapes_of,
    write_tile,
)
from ututil_simulators.emulator.instructions.cube.matmul_service import idles, on_cube
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor


@instruction("Matmul.IterateBatch", cost="matmul")
def iterate_batch(
    core: Core,
    matmul: Matmul,
    dst: Tensor,
    batchA: int,
    batchB: int,
    matrixStrideA: int = 0,
    matrixStrideB: int = 0,
    atomic: int = 0,
    isBiasBatch: bool = True,
    will_wait: bool = False,
    sync: bool = True,
) -> None:
    """Where one side has fewer matrices, each of them serves several neighbours of the other side."""
    if idles(core, matmul):
        return
    tiling, (a, b), bias = shapes_of(core, matmul).tiling, matmul.inputs, matmul.bias
    m, n, k, count = tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK, max(batchA, batchB)
    if a is None or b is None:
        raise Fault("invalid-argument", f"{core.call} before SetTensor{'B' if a else 'A'}")
    if min(batchA, batchB) < 1 or count % min(batchA, batchB):
        raise Fault(
            "invalid-argument",
            f"{core.call} is given batches of {batchA} and {batchB}; one must be a multiple of the other",
            fix="Pass both counts, or on a cube core call SetBatchNum first.",
        )
    plain = all(each.format == "ND" and each.pos == "GM" for each in matmul.types)
    whole = (tiling.M, tiling.N, tiling.Ka, tiling.Kb) == (m, n, k, k)
    if not (plain and whole and matrixStrideA in (0, m * k) and matrixStrideB in (0, k * n)):
        raise Fault("unsupported", f"{core.call} is emulated only for whole, adjacent ND matrices in GM")

    with on_cube(core, matmul, wait=sync, will_wait=will_wait) as cube:
        for index in range(count):
            matmul.restart()
            left, right = index * batchA // count, index * batchB // count
            matmul.inputs = [(a[0][left * m * k], a[1]), (b[0][right * k * n], b[1])]
            matmul.bias = bias[index * n] if bias and isBiasBatch else bias
            while next_product(cube, matmul):
                write_tile(cube, matmul, dst[index * m * n], atomic, False)
    matmul.inputs, matmul.bias = [a, b], bias
    matmul.restart()
