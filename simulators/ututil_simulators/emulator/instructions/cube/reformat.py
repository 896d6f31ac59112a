"""DataCopy's forms that turn ND into NZ on the way in, and back on the way out."""

from typing import NamedTuple

from ututil_simulators.chips.chip import KIB
from ututil_simulators.emulator.instructions.copy.copies import copy_effect, copy_pipe
from ututil_simulators.emulator.instructions.copy.layout import SIDE, Axis, Layout, cut, nd, nz, require_space
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.partners import in_partner
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import Tensor


@api_type
class Nd2NzParams(NamedTuple):
    """dstNzC0Stride and dstNzNStride count blocks; the rest, elements."""

    ndNum: int = 0
    nValue: int = 0
    dValue: int = 0
    srcNdMatrixStride: int = 0
    srcDValue: int = 0
    dstNzC0Stride: int = 0
    dstNzNStride: int = 0
    dstNzMatrixStride: int = 0


@api_type
class Dn2NzParams(NamedTuple):
    """As Nd2NzParams, but the source lies column after column, srcDValue elements apart."""

    dnNum: int = 0
    nValue: int = 0
    dValue: int = 0
    srcDnMatrixStride: int = 0
    srcDValue: int = 0
    dstNzC0Stride: int = 0
    dstNzNStride: int = 0
    dstNzMatrixStride: int = 0


@api_type
class Nz2NdParamsFull(NamedTuple):
    """srcNdMatrixStride counts 256 elements and srcNStride 16; strips are 16 wide in every type."""

    ndNum: int = 1
    nValue: int = 0
    dValue: int = 0
    srcNdMatrixStride: int = 1
    srcNStride: int = 0
    dstDStride: int = 0
    dstNdMatrixStride: int = 1


def _through_ub(call: PreparedCall) -> bool:
    spaces = call["src"].memory.space, call["dst"].memory.space
    return call.chip.nd_to_nz_through_ub and spaces == ("GM", "L1")


@instruction(
    "DataCopy",
    form=Nd2NzParams,
    cost="copy",
    borrows=lambda call: 8 * KIB * _through_ub(call),
    waits=(
        Wait("MTE3", "MTE2", before=True, when=_through_ub),
        *(
            Wait(first, second, when=_through_ub)
            for first, second in (("MTE2", "V"), ("V", "MTE3"), ("MTE3", "MTE2"))
        ),
    ),
)
def nd_to_nz(core: Core, dst: Tensor, src: Tensor, params: Nd2NzParams) -> None:
    require_space(core, "destination", dst, "L1", "UB")
    if (src.memory.space, dst.memory.space) == ("UB", "L1") and core.core_id.unit == "vector":
        dst = in_partner(core, dst)
        if core.chip.cores_share:  # the library rearranges it with vector work first
            core.imply_wait("V", "MTE3")
    _into_nz(core, dst, src, params, nd(params.nValue, params.dValue, src.dtype.itemsize, params.srcDValue))


@instruction("DataCopy", form=Dn2NzParams, cost="copy")
def dn_to_nz(core: Core, dst: Tensor, src: Tensor, params: Dn2NzParams) -> None:
    require_space(core, "destination", dst, "L1")
    stored = nd(params.dValue, params.nValue, src.dtype.itemsize, params.srcDValue)
    _into_nz(core, dst, src, Nd2NzParams(*params), stored.transposed)


def _into_nz(core: Core, dst: Tensor, src: Tensor, params: Nd2NzParams, layout: Layout) -> None:
    """A row's last block is filled up with zeros."""
    size, rows, columns = src.dtype.itemsize, params.nValue, params.dValue
    matrices = Axis(params.ndNum, params.srcNdMatrixStride * size)
    source = cut(core, src, matrices, *layout)
    outer = Axis(params.ndNum, params.dstNzMatrixStride * size), Axis(rows, params.dstNzNStride * BLOCK)
    across = nz(rows, columns, size, params.dstNzC0Stride).columns
    effects = [copy_effect(core, cut(core, dst, *outer, across), source)]
    if spare := -columns % across.group:
        effects.append(Effect(cut(core, dst, *outer, across.part(columns, spare)), (), lambda: 0))
    core.execute(copy_pipe(core, dst, src), *effects)


@instruction("DataCopy", form=Nz2NdParamsFull, cost="copy")
def nz_to_nd(core: Core, dst: Tensor, src: Tensor, params: Nz2NdParamsFull) -> None:
    require_space(core, "destination", dst, "GM")
    size, shape = src.dtype.itemsize, (params.nValue, params.dValue)
    matrices = Axis(params.ndNum, params.srcNdMatrixStride * SIDE * SIDE * size)
    source = cut(core, src, matrices, *nz(*shape, size, params.srcNStride, SIDE))
    matrices = Axis(params.ndNum, params.dstNdMatrixStride * size)
    target = cut(core, dst, matrices, *nd(*shape, size, params.dstDStride))
    core.execute(copy_pipe(core, dst, src), copy_effect(core, target, source))
