"""The MX scales of L0A and L0B, which lie in small memories beside them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.copy.layout import SIDE, Axis, Layout, require_space
from ututil_simulators.emulator.instructions.cube.loads import move
from ututil_simulators.emulator.instructions.cube.product import MX_GROUP, Matrix
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import BLOCK, Memory, local_memory
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import LocalTensor, Tensor

_SMALLER = 16  # a scale memory's size and addresses are its matrix memory's, divided by this


@api_type
class LoadData2DMxParams(NamedTuple):
    """Everything counts fractals of 16 x 2 scales; x runs along M or N, and y along K."""

    xStartPosition: int = 0
    yStartPosition: int = 0
    xStep: int = 0
    yStep: int = 0
    srcStride: int = 0
    dstStride: int = 0


@dataclass
class _SideMemories:
    by_name: dict[str, Memory] = field(default_factory=dict)


def beside(
    core: Core, matrix: Tensor, kind: str = "MX", smaller: int = _SMALLER, dtype: str = "float8_e8m0fnu"
) -> Tensor:
    """A matrix's place in a smaller memory that goes with its own."""
    memories, space = core.state(_SideMemories).by_name, matrix.memory.space
    if (name := f"{space}_{kind}") not in memories:
        memories[name] = replace(local_memory(space, matrix.memory.size // smaller), name=name)
    return LocalTensor(memories[name], matrix.start // smaller, np.dtype(dtype), 0, matrix.position)


@instruction("LoadDataScales", cost="cube-load")
def load_scales(core: Core, dst: Tensor, src: Tensor, params: LoadData2DMxParams) -> None:
    """The second half of a LoadData with scales. `dst` is the matrix that they belong to."""
    require_space(core, "scales", src, "L1")
    require_space(core, "destination", dst, "L0A", "L0B")
    shape = params.xStep, params.yStep * BLOCK
    skip = (params.xStartPosition * abs(params.srcStride) + params.yStartPosition) * BLOCK
    source = src.strided(shape, (params.srcStride * BLOCK, 1), skip)
    core.execute("MTE1", move(beside(core, dst).strided(shape, (params.dstStride * BLOCK, 1)), source))


def scales_of(core: Core, a: Tensor, b: Tensor, m: int, n: int, k: int) -> tuple[Matrix, Matrix]:
    """What an Mmad of these sizes reads."""
    if k % (2 * MX_GROUP):
        message = f"{core.call} with MX scales is given k = {k}, which is no multiple of {2 * MX_GROUP}"
        raise Fault(
            "invalid-argument",
            message,
            fix="Round k up to that, with zeros in the rest of A and B, and finite scales for them.",
        )
    if m == 1:
        raise Fault("unsupported", f"{core.call} with MX scales and A as a vector is not emulated")
    along_k, pitch = Axis(k, 1, 2, BLOCK, shared=MX_GROUP), k // (2 * MX_GROUP) * BLOCK
    return (
        Matrix(beside(core, a), Layout(Axis(m, 2, SIDE, pitch), along_k)),
        Matrix(beside(core, b), Layout(along_k, Axis(n, 2, SIDE, pitch))),
    )
