"""Instructions that fill a tensor from scalars."""

from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_integer
from ututil_simulators.chips import KIB
from ututil_simulators.emulator.instructions.declarations import (
    ANY,
    EVERY_CHIP,
    FROM_310P,
    LIBRARY,
    LIBRARY_CHIPS,
    REARRANGE,
    SIGNED,
    VECTOR,
    WORDS,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, WithScalar, unchanged
from ututil_simulators.emulator.machine.lanes import (
    counted,
    lane_operands,
    lane_width,
    leave_lanes,
    masked_lanes,
    written_lanes,
)
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.modes import ALL_LANES, MaskRegister
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Leaves, Wait
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import as_scalar

_EXTENT = "count | mask repeats blockStride repeatStride"


@api_type
class BrcbRepeatParams(NamedTuple):
    dstBlkStride: int = 1
    dstRepStride: int = 8


@instruction("Duplicate", like=VECTOR, rest=_EXTENT, types={EVERY_CHIP: WORDS, "950": ANY}, varying="scalar")
def duplicate(core: Core, dst: Tensor, scalar: Any, *extent: Any, isSetMask: bool = True) -> None:
    target: Operand
    if len(extent) == 1:
        (target,) = lane_operands(core, [dst], extent, isSetMask)
    else:
        mask, repeats, block_stride, repeat_stride = extent
        lanes = masked_lanes(core, lane_width([dst]), mask, repeats, isSetMask)
        target = written_lanes(core, lanes, dst, block_stride, repeat_stride)
    if isinstance(scalar, Tensor):
        core.execute("V", Effect(target, (scalar.span(1),), unchanged, "bits"))
    else:
        core.execute("V", Effect(target, (), WithScalar(unchanged, as_scalar(scalar, dst.dtype))))


def _by_scalars(call: PreparedCall) -> bool:
    return call.chip.brcb_in_software and call["params"].dstBlkStride > 1


@instruction(
    "Brcb",
    like=REARRANGE,
    types={"310P 910B": WORDS, "950": ANY},
    overlap="spreads",
    leaves=(Leaves(MaskRegister, {"bits": ALL_LANES}, lambda call: call.chip.mask_in_hardware),),
    waits=tuple(Wait(pipe, "S", before=True, when=_by_scalars) for pipe in ("MTE2", "V", "MTE3")),
    borrows=lambda call: 8 * KIB * (call.chip.brcb_in_software and not _by_scalars(call)),
)
def fill_blocks(core: Core, dst: Tensor, src: Tensor, repeats: int, params: BrcbRepeatParams) -> None:
    """Each of a repeat's eight source elements fills one block."""
    size, repeats = dst.dtype.itemsize, repeats & 0xFF
    strides = (params.dstRepStride * BLOCK, (params.dstBlkStride or 1) * BLOCK, size)
    target = dst.strided((repeats, 8, BLOCK // size), strides)
    core.execute("V", Effect(target, (src.strided((repeats, 8, 1)),), unchanged, "bits"))


@instruction(
    "CreateVecIndex", like=VECTOR, rest=_EXTENT, types={FROM_310P: SIGNED, "950": f"i8 {SIGNED} i64"}
)
def create_index(core: Core, dst: Tensor, first: Any, *extent: Any) -> None:
    if len(extent) == 1:
        (count,), width, per_block = extent, lane_width([dst]), BLOCK // dst.dtype.itemsize
        core.execute("V", Effect(dst.span(count), (), lambda: _terms(dst.dtype, first, 1, np.arange(count))))
        if count > per_block:  # it adds its way through the first repeat by data blocks, then by repeats
            step = width if count > width else per_block
            leave_lanes(core, count % step or step)
        return
    mask, repeats, block_stride, repeat_stride = extent
    lanes = masked_lanes(core, lane_width([dst]), mask, repeats)
    repeat, lane = lanes.indices()
    values = _terms(dst.dtype, first, 1, repeat * lanes.width + lane)
    core.execute(
        "V", Effect(written_lanes(core, lanes, dst, block_stride, repeat_stride), (), lambda: values)
    )


@instruction(
    "Arange", "ArithProgression", like=LIBRARY, types={LIBRARY_CHIPS: SIGNED, "950": f"{SIGNED} i64"}
)
def progression(core: Core, dst: Tensor, first: Any, step: Any, count: int) -> None:
    target = dst.span(counted(core, count))
    core.execute("V", Effect(target, (), lambda: _terms(dst.dtype, first, step, np.arange(count))))


def _terms(dtype: np.dtype, first: Any, step: Any, indices: np.ndarray) -> np.ndarray:
    wide = np.int64 if is_integer(dtype) else np.float64
    return (as_scalar(first, dtype).astype(wide) + as_scalar(step, dtype).astype(wide) * indices).astype(
        dtype
    )
