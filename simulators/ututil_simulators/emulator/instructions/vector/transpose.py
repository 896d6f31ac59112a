"""Transposes of blocks and of image layouts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import B16, EVERY_CHIP, NARROW, REARRANGE
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.lanes import picked_from, tensor_at
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_enum, api_type, instruction
from ututil_simulators.emulator.machine.rules import Scratch, Wait
from ututil_simulators.emulator.machine.tensors import Tensor

api_enum("TransposeType", "TRANSPOSE_TYPE_NONE TRANSPOSE_ND2ND_B16 TRANSPOSE_NCHW2NHWC TRANSPOSE_NHWC2NCHW")
SIDE = 16


@api_type
class TransposeParamsExt(NamedTuple):
    nSize: int = 0
    cSize: int = 0
    hSize: int = 0
    wSize: int = 0
    transposeType: str = "TRANSPOSE_ND2ND_B16"


@api_type
class TransDataTo5HDParams(NamedTuple):
    dstHighHalf: bool = False
    srcHighHalf: bool = False
    repeatTimes: int = 1
    dstRepStride: int = 0
    srcRepStride: int = 0


def _scratch_size(call: PreparedCall, first: Effect) -> int:
    params = call["params"]
    return SIDE * BLOCK if params and "HW" in params.transposeType and params.cSize > 1 else 0


@instruction(
    "Transpose",
    like=REARRANGE,
    types={EVERY_CHIP: NARROW, "910A 310B": B16},
    overlap="anywhere",
    scratch=Scratch(_scratch_size, always=lambda call: True),
)
def transpose(
    core: Core,
    dst: Tensor,
    src: Tensor,
    scratch: Tensor | None = None,
    params: TransposeParamsExt | None = None,
) -> None:
    batches, channels, height, width, kind = params or TransposeParamsExt()
    shapes = {
        "TRANSPOSE_TYPE_NONE": (0, 0, 0),
        "TRANSPOSE_ND2ND_B16": (1, SIDE, SIDE),
        "TRANSPOSE_NCHW2NHWC": (batches, channels, height * width),
        "TRANSPOSE_NHWC2NCHW": (batches, height * width, channels),
    }
    if kind not in shapes:
        raise Fault("unsupported", f"Transpose with {kind} is not emulated")
    (batches, rows, columns), size = shapes[kind], src.dtype.itemsize
    target = dst.strided((batches, columns, rows))
    source = src.strided(target.shape, (rows * columns * size, size, columns * size))
    core.execute("V", Effect(target, (source,), unchanged, "bits"))


def _blocks(core: Core, given: Tensor | Sequence[Any], dtype: Any) -> list[Tensor]:
    """The sixteen blocks, from tensors, from their addresses, or from a tensor of addresses."""
    if isinstance(given, Tensor):
        given = core.read_addresses(given.span(SIDE)).tolist()
    blocks = [each if isinstance(each, Tensor) else tensor_at(core, each, np.dtype(dtype)) for each in given]
    if stray := [block.start for block in blocks if block.start % BLOCK]:
        core.report("misaligned", f"{core.call} is given a block at byte {stray[0]} of UB, no multiple of 32")
    return blocks


@instruction(
    "TransDataTo5HD",
    like=REARRANGE,
    overlap="anywhere",
    waits=(Wait("S", "V", before=True, when=lambda call: isinstance(call["dst"], Tensor)),),
)
def transpose_blocks(core: Core, dst: Any, src: Any, params: TransDataTo5HDParams, dtype: Any = None) -> None:
    """Each repeat takes sixteen blocks as the rows of a matrix, and writes its columns to sixteen others."""
    targets, sources = _blocks(core, dst, dtype), _blocks(core, src, dtype)
    size = sources[0].dtype.itemsize
    per_block = BLOCK // size
    # A single repeat starts one stride in.
    repeat = np.array([1]) if params.repeatTimes == 1 else np.arange(params.repeatTimes)
    repeat = repeat[:, None, None] * BLOCK
    column, row = np.indices((min(per_block, SIDE), SIDE))
    read, written = repeat * params.srcRepStride + column * size, repeat * params.dstRepStride
    if size == 1:
        block = column
        read, written = read + SIDE * params.srcHighHalf, written + SIDE * params.dstHighHalf + row
    else:
        block, within = np.divmod(column * SIDE + row, per_block)
        written = written + within * size
    effect = Effect(
        picked_from(targets, block, written), (picked_from(sources, row, read),), unchanged, "bits"
    )
    # Tensors of addresses are packed in place, into their first data block.
    packed = [
        Effect(each.span(BLOCK // each.dtype.itemsize), (), None)
        for each in (dst, src)
        if isinstance(each, Tensor)
    ]
    core.execute("V", effect, *packed)
