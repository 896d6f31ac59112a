"""Products whose B has two of every four elements along K, and an index of two bits for each."""

from ututil_simulators.emulator.instructions.copy.layout import FRACTAL, SIDE, Axis, Layout, require_space
from ututil_simulators.emulator.instructions.cube.loads import LoadData2DParams, move
from ututil_simulators.emulator.instructions.cube.product import Matrix
from ututil_simulators.emulator.instructions.cube.scales import beside
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor

_PER_BYTE = 4


@instruction("LoadDataWithSparse", cost="cube-load", types={"910B": "i8"})
def load_sparse(core: Core, dst: Tensor, src: Tensor, index: Tensor, params: LoadData2DParams) -> None:
    """The fractals are adjacent, whatever the strides say."""
    require_space(core, "destination", dst, "L0B")
    require_space(core, "source", src, "L1")
    require_space(core, "index", index, "L1")
    length, skip = params.repeatTimes * FRACTAL, params.startIndex * FRACTAL
    table = _table(core, dst)
    indices = index.ReinterpretCast(table.dtype)[skip // _PER_BYTE].span(length // _PER_BYTE)
    weights = move(dst.span(length), src[skip].span(length))
    core.execute("MTE1", weights, move(table.span(length // _PER_BYTE), indices))


def _table(core: Core, matrix: Tensor) -> Tensor:
    return beside(core, matrix, "INDEX", _PER_BYTE, "uint8")


def index_layout(k: int, n: int) -> Layout:
    """As the Zn of the `k` elements that B has, with a byte for every four."""
    width = BLOCK // _PER_BYTE
    return Layout(Axis(k, 1, width, align_up(n, SIDE) * width, shared=_PER_BYTE), Axis(n, width))


def indices_of(core: Core, b: Tensor, k: int, n: int) -> Matrix:
    return Matrix(_table(core, b), index_layout(k, n))
