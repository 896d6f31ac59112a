"""The Matmul object's batches: several whole products, with their matrices side by side or in turn."""

from collections.abc import Sequence
from typing import NamedTuple

from ututil_simulators.emulator.instructions.cube.matmul_object import (
    Matmul,
    next_product,
    shapes_of,
    write_tile,
)
from ututil_simulators.emulator.instructions.cube.matmul_service import idles, on_cube
from ututil_simulators.emulator.instructions.cube.tiles import Shapes
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import GlobalTensor, Tensor


@api_type
class BatchLayout(NamedTuple):
    """Each matrix has `s` rows of `d` elements. `mode` gives the order of the five axes."""

    mode: str = "NORMAL"
    b: int = 0
    s: int = 0
    n: int = 0
    g: int = 0
    d: int = 0

    @property
    def interleaves(self) -> bool:
        return self.mode in ("BSNGD", "SBNGD")

    @property
    def pitch(self) -> int:
        return self.n * self.g * self.d * (self.b if self.mode == "SBNGD" else 1)

    def start(self, index: int, size: int) -> int:
        """Of a matrix of `size` elements."""
        if not self.interleaves:
            return index * size
        whole, within = divmod(index, self.n * self.g) if self.mode == "BSNGD" else (0, index)
        return whole * self.s * self.pitch + within * self.d


_NORMAL = (BatchLayout(),) * 3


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
    layouts: Sequence[BatchLayout] = _NORMAL,
    turn: int = 0,
) -> None:
    """Where one side has fewer matrices, each of them serves several neighbours of the other side.

    `turn` is the number of earlier batches in the same tensors.
    """
    if idles(core, matmul):
        return
    shapes, (a, b), bias = shapes_of(core, matmul), matmul.inputs, matmul.bias
    tiling, count = shapes.tiling, max(batchA, batchB)
    m, n, k = tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK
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
        raise Fault(
            "unsupported", f"{core.call} is emulated only for whole ND matrices in GM, with no strides"
        )
    of_a, of_b, of_c = layouts
    _require_layouts(core, of_a, of_b, of_c)
    # A pitch stands where the whole matrix has the length of its stored rows.
    pitches = {"M" if a[1] else "Ka": of_a, "Kb" if b[1] else "N": of_b}
    widened = tiling._replace(**{name: each.pitch for name, each in pitches.items() if each.interleaves})

    # Where two of them lie in one tensor, a tape could not tell whose a matrix is.
    tensors = {
        each for each in (a[0], b[0], bias, dst, matmul.workspace, matmul.words) if isinstance(each, Tensor)
    }
    core.regular &= len({each.memory for each in tensors}) == len(tensors)
    with on_cube(core, matmul, wait=sync, will_wait=will_wait) as cube:
        matmul.shapes = Shapes(widened, of_c.pitch if of_c.interleaves else n)
        for index in range(turn * count, (turn + 1) * count):
            matmul.restart()
            left, right = (
                of_a.start(index * batchA // count, m * k),
                of_b.start(index * batchB // count, k * n),
            )
            matmul.inputs = [(a[0][left], a[1]), (b[0][right], b[1])]
            matmul.bias = bias[index * n] if bias and isBiasBatch else bias
            while next_product(cube, matmul):
                write_tile(cube, matmul, dst[of_c.start(index, m * n)], atomic, False)
    matmul.shapes, matmul.inputs, matmul.bias = shapes, [a, b], bias
    matmul.restart()


def _require_layouts(core: Core, a: BatchLayout, b: BatchLayout, c: BatchLayout) -> None:
    if a.mode == "NORMAL":
        return
    if min(*a[1:], *b[1:], *c[1:]) < 1:
        message = f"{core.call} with the layout {a.mode} finds no sizes for it in the tiling"
        raise Fault(
            "invalid-argument", message, fix="Call SetALayout, SetBLayout and SetCLayout on the host."
        )
    if not (a.n == b.n == c.n and c.g == max(a.g, b.g)):
        raise Fault(
            "unsupported", f"{core.call} that sums over G or N, or broadcasts along N, is not emulated"
        )


def _workspace(core: Core, matmul: Matmul) -> GlobalTensor:
    if not isinstance(matmul.workspace, GlobalTensor):
        raise Fault(
            "invalid-argument", f"{core.call} has no place for its results", fix="Call SetWorkspace first."
        )
    return matmul.workspace


@instruction("Matmul.IterateNBatch", cost="matmul")
def iterate_batches(
    core: Core,
    matmul: Matmul,
    batchLoop: int,
    batchA: int,
    batchB: int,
    layouts: Sequence[BatchLayout],
    atomic: int = 0,
    isBiasBatch: bool = True,
    isNBatch: bool = True,
    will_wait: bool = False,
    sync: bool = True,
) -> None:
    """Into the workspace. Unless one wait covers them all, each batch waits for its GetBatchTensorC."""
    if not isNBatch:
        message = f"{core.call} is compiled out, because of the config's isNBatch"
        raise Fault("invalid-argument", message, fix="Set isNBatch in its MatmulBatchParams.")
    dst = _workspace(core, matmul)
    for turn in range(batchLoop):
        answers = turn == batchLoop - 1 or not will_wait
        iterate_batch(
            core, matmul, dst, batchA, batchB, 0, 0, atomic, isBiasBatch, answers, sync, layouts, turn
        )


@instruction("Matmul.GetBatchTensorC", cost="sync")
def next_batch(core: Core, matmul: Matmul, batchA: int, batchB: int) -> GlobalTensor:
    tiling, results = shapes_of(core, matmul).tiling, _workspace(core, matmul)[matmul.written]
    matmul.written += max(batchA, batchB) * tiling.singleCoreM * tiling.singleCoreN
    if matmul.unfinished:
        core.receive_signals("ALL", [matmul.unfinished.pop(0)])
    return results
