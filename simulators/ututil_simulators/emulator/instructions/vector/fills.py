"""Instructions that fill a tensor from scalars."""

from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_integer
from ututil_simulators.chips import KIB
from ututil_simulators.emulator.instructions.declarations import (
    ALL_LANES_ON,
    ANY,
    EVERY_CHIP,
    FROM_310P,
    LIBRARY,
    LIBRARY_CHIPS,
    REARRANGE,
    SIGNED,
    VECTOR,
    WORDS,
    in_steps,
    passes_scalars,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, WithScalar, unchanged
from ututil_simulators.emulator.machine.lanes import (
    lane_operands,
    lane_width,
    leave_lanes,
    masked_lanes,
    written_lanes,
)
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Wait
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
    leaves=(ALL_LANES_ON,),
    waits=(
        *(Wait(pipe, "S", before=True, when=_by_scalars) for pipe in ("MTE2", "MTE3")),
        *passes_scalars(_by_scalars),
    ),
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
        _progress(core, dst, first, 1, count, by_scalars=core.chip.mask_in_hardware)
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


def _one_block(call: PreparedCall) -> bool:
    return in_steps(call) and call["count"] * call["dst"].dtype.itemsize <= BLOCK


@instruction(
    "Arange",
    "ArithProgression",
    like=LIBRARY,
    types={LIBRARY_CHIPS: SIGNED, "950": f"{SIGNED} i64"},
    waits=(Wait("V", "S", before=True, when=_one_block),),
    leaves=(),
)
def progression(core: Core, dst: Tensor, first: Any, step: Any, count: int) -> None:
    """Built from masked additions, it fills its last data block to the end."""
    stepwise, width, per_block = in_steps(core.prepared), lane_width([dst]), BLOCK // dst.dtype.itemsize
    if stepwise and count > per_block:
        count = align_up(count, per_block)
        leave_lanes(core, (count % width or width) if count > width else per_block)
    _progress(core, dst, first, step, count, by_scalars=stepwise)


def _progress(core: Core, dst: Tensor, first: Any, step: Any, count: int, *, by_scalars: bool) -> None:
    """The scalar unit stores the first data block, and only auto-sync makes it wait for earlier work."""
    size, head = dst.dtype.itemsize, 0
    if by_scalars and not core.machine.launch.auto_sync:
        head = min(count, BLOCK // size)
        core.execute(
            "S", Effect(dst.span(head), (), lambda: _terms(dst.dtype, first, step, np.arange(head)), "bits")
        )
        core.imply_wait("S", "V")
    target = dst.strided((count - head,), skip=head * size)
    core.execute("V", Effect(target, (), lambda: _terms(dst.dtype, first, step, np.arange(head, count))))


def _terms(dtype: np.dtype, first: Any, step: Any, indices: np.ndarray) -> np.ndarray:
    wide = np.int64 if is_integer(dtype) else np.float64
    return (as_scalar(first, dtype).astype(wide) + as_scalar(step, dtype).astype(wide) * indices).astype(
        dtype
    )
