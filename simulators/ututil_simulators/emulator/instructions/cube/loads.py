"""What fills L1, L0A and L0B."""

from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_packed
from ututil_simulators.emulator.instructions.copy.layout import FRACTAL, SIDE, Axis, cut, nz, require_space
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import Tensor


@api_type
class LoadData2DParams(NamedTuple):
    """Everything counts fractals."""

    startIndex: int = 0
    repeatTimes: int = 0
    srcStride: int = 0
    sid: int = 0
    dstGap: int = 0
    ifTranspose: bool = False
    addrMode: int = 0


@api_type
class LoadData2DParamsV2(NamedTuple):
    """A rectangle of an Nz matrix, in fractals."""

    mStartPosition: int = 0
    kStartPosition: int = 0
    mStep: int = 0
    kStep: int = 0
    srcStride: int = 0
    dstStride: int = 0
    ifTranspose: bool = False
    sid: int = 0


@api_type
class LoadData2dTransposeParams(NamedTuple):
    """The source counts squares, which are two fractals unless the type has 16 bits; the gaps, fractals."""

    startIndex: int = 0
    repeatTimes: int = 0
    srcStride: int = 0
    dstGap: int = 0
    dstFracGap: int = 0
    addrMode: int = 0


@api_type
class LoadData2dTransposeParamsV2(NamedTuple):
    """Everything counts fractals."""

    startIndex: int = 0
    repeatTimes: int = 0
    srcStride: int = 0
    dstGap: int = 0
    dstFracGap: int = 0
    srcFracGap: int = 0


@api_type
class InitConstValueParams(NamedTuple):
    repeatTimes: int = 0
    blockNum: int = 0
    dstGap: int = 0
    initValue: Any = 0


def move(dst: Operand, src: Operand) -> Effect:
    return Effect(dst, (src,), unchanged, "bits")


def _load_pipe(core: Core, dst: Tensor, src: Tensor) -> str:
    require_space(core, "source", src, "L1", "GM")
    from_gm = src.memory.space == "GM"
    require_space(core, "destination", dst, "L0A", "L0B", *(["L1"] if from_gm else []))
    return "MTE2" if from_gm else "MTE1"


@instruction("LoadData", cost="cube-load")
def load_fractals(core: Core, dst: Tensor, src: Tensor, params: LoadData2DParams) -> None:
    pipe, size = _load_pipe(core, dst, src), dst.dtype.itemsize
    if params.ifTranspose and (size != 2 or pipe != "MTE1"):
        fix = "Copy the matrix to L1 first."
        if size != 2:
            fix = "Load it from L1 with LoadDataWithTranspose."
            if not core.chip.has_fixpipe:  # the older cubes lack that call too
                fix = "Transpose the matrix before it reaches L1."
        raise Fault("invalid-argument", "LoadData transposes only 16-bit types, and only from L1", fix=fix)
    gap = params.dstGap if core.chip.load_heeds_dst_gap else 0
    stride = -params.srcStride if params.addrMode else params.srcStride
    shape, within = (params.repeatTimes, SIDE, BLOCK // size), (BLOCK, size)
    source = src.strided(
        shape,
        (stride * FRACTAL, *(within[::-1] if params.ifTranspose else within)),
        params.startIndex * FRACTAL,
    )
    core.execute(pipe, move(dst.strided(shape, ((gap + 1) * FRACTAL, *within)), source))


@instruction("LoadData", form=LoadData2DParamsV2, cost="cube-load")
def load_rectangle(core: Core, dst: Tensor, src: Tensor, params: LoadData2DParamsV2) -> None:
    if not core.chip.has_load_2d_v2:
        raise Fault("invalid-argument", f"{core.chip.name} has no LoadData with LoadData2DParamsV2")
    pipe, size = _load_pipe(core, dst, src), dst.dtype.itemsize
    skip = (params.kStartPosition * abs(params.srcStride) + params.mStartPosition) * FRACTAL
    if is_packed(dst.dtype):
        dst, src = dst.ReinterpretCast(np.uint8), src.ReinterpretCast(np.uint8)
        if params.ifTranspose:
            core.execute(pipe, _transposed_halves(core, dst, src, params, skip))
            return
    rows, columns = params.mStep * SIDE, params.kStep * BLOCK // size
    source = nz(rows, columns, size, params.srcStride * SIDE)
    target = nz(rows, columns, size, params.dstStride * SIDE)
    if params.ifTranspose:
        if rows * size % BLOCK or columns % SIDE:
            raise Fault(
                "invalid-argument", f"LoadData cannot transpose {rows} x {columns} into whole fractals"
            )
        target = nz(columns, rows, size, params.dstStride * SIDE).transposed
    core.execute(pipe, move(cut(core, dst, *target), cut(core, src, *source, skip=skip)))


def _transposed_halves(core: Core, dst: Tensor, src: Tensor, params: LoadData2DParamsV2, skip: int) -> Effect:
    """Of a 4-bit type. Each new byte takes its halves from two neighbouring rows."""
    rows, columns = params.mStep * SIDE, params.kStep * 2 * BLOCK
    if rows % (2 * BLOCK):
        raise Fault("invalid-argument", f"LoadData cannot transpose {rows} x {columns} into whole fractals")
    across = nz(rows, columns, 1, params.srcStride * SIDE).packed.columns
    pairs = [cut(core, src, across, Axis(rows // 2, 2 * BLOCK), skip=skip + row * BLOCK) for row in (0, 1)]
    shift = np.resize(np.array([0, 4], np.uint8), (columns, 1))
    target = cut(core, dst, *nz(columns, rows // 2, 1, params.dstStride * SIDE))
    return Effect(target, tuple(pairs), lambda low, high: low >> shift & 15 | high >> shift << 4)


@instruction("LoadDataWithTranspose", cost="cube-load")
def load_transposed(
    core: Core, dst: Tensor, src: Tensor, params: LoadData2dTransposeParams | LoadData2dTransposeParamsV2
) -> None:
    """Fractals join into a square, one above the other for bytes and side by side for 32-bit types."""
    require_space(core, "source", src, "L1")
    if is_packed(dst.dtype):
        raise Fault("unsupported", f"LoadDataWithTranspose of {dst.dtype} is not emulated")
    size = dst.dtype.itemsize
    side, apart = max(SIDE, BLOCK // size), (params.dstFracGap + 1) * FRACTAL
    if isinstance(params, LoadData2dTransposeParamsV2):
        unit, stride, joined = FRACTAL, params.srcStride, (params.srcFracGap + 1) * FRACTAL
    else:
        unit, stride, joined = side * side * size, params.srcStride * (-1 if params.addrMode else 1), FRACTAL
    square = Axis(side, size, BLOCK // size, joined), Axis(side, BLOCK, SIDE, joined)
    source = cut(core, src, Axis(params.repeatTimes, stride * unit), *square, skip=params.startIndex * unit)
    target = cut(
        core,
        dst,
        Axis(params.repeatTimes, (params.dstGap + 1) * FRACTAL),
        Axis(side, BLOCK, SIDE, apart),
        Axis(side, size, BLOCK // size, apart),
    )
    core.execute(_load_pipe(core, dst, src), move(target, source))


@instruction("BroadCastVecToMM", cost="cube-load", types={"310P": "f16 f32 i32"})
def repeat_rows(
    core: Core, dst: Tensor, src: Tensor, blockCount: int, blockLen: int, srcGap: int, dstGap: int
) -> None:
    """Every 16 elements become all the rows of a fractal of L0C."""
    require_space(core, "source", src, "UB")
    require_space(core, "destination", dst, "L0C")
    shape, size = (blockCount, blockLen, SIDE, SIDE), src.dtype.itemsize
    row = SIDE * size
    source = src.strided(shape, (blockLen * row + srcGap * BLOCK, row, 0, size))
    core.execute(
        "V", move(dst.strided(shape, ((blockLen + dstGap) * SIDE * row, SIDE * row, row, size)), source)
    )


@instruction("InitConstValue", cost="cube-load")
def init_constant(core: Core, dst: Tensor, params: InitConstValueParams) -> None:
    require_space(core, "destination", dst, "L1", "L0A", "L0B")
    in_l1, size = dst.memory.space == "L1", dst.dtype.itemsize
    unit = BLOCK if in_l1 else FRACTAL
    length, gap = params.blockNum * unit, params.dstGap * unit
    if not core.chip.fill_heeds_blocks:
        length, gap = FRACTAL, 0
    target = dst.strided((params.repeatTimes, length // size), (length + gap, size))
    core.execute("MTE2" if in_l1 else "MTE1", Effect(target, (), lambda: params.initValue))
