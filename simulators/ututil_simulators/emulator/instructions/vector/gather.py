"""Instructions that move elements within UB: by mask, by offsets or by a pattern of bits."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    ALL_LANES_ON,
    ANY,
    FROM_310B,
    FROM_310P,
    NARROW,
    VECTOR,
    WORDS,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.lanes import (
    Lanes,
    counted,
    counted_lanes,
    lane_width,
    leave_lanes,
    masked_lanes,
    run_lanewise,
)
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.modes import MaskRegister
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Limit, Rules, Wait
from ututil_simulators.emulator.machine.tensors import Tensor

# GatherMask's built-in patterns keep the lanes at one position in each group: (group, position).
_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}


def _most_indexed(call: PreparedCall) -> int:
    """The count form keeps its number of whole repeats in 8 bits."""
    return 256 * lane_width([call["dst"]]) - 1 if call.chip.mask_in_hardware else 1 << 32


_INDEXED = Rules(
    "rearrange",
    rest="count | mask repeats repeatStride",
    limits=(Limit("count", _most_indexed, "Split the call into several of at most 255 repeats."),),
)


@api_type
class GatherRepeatParams(NamedTuple):
    dstBlkStride: int = 1
    dstRepStride: int = 8


@api_type
class GatherMaskParams(NamedTuple):
    src0BlockStride: int = 1
    repeatTimes: int = 0
    src0RepeatStride: int = 8
    src1RepeatStride: int = 8


@dataclass
class KeptCount:
    """The register in which GatherMask leaves its count."""

    count: int = 0


def _long_repeats(core: Core, count: int, repeats: int) -> Lanes:
    """Counter mode as Copy and GatherMask read it: the count is of each repeat, and may pass 256 bytes."""
    count = min(count, core.chip.ub + 1)
    return Lanes(count, repeats, (1 << count) - 1)


@instruction("Copy", like=VECTOR, types={FROM_310B: WORDS, "950": ANY})
def copy(core: Core, dst: Tensor, src: Tensor, *extent: Any, isSetMask: bool = True) -> None:
    if len(extent) == 1:
        count = counted(core, extent[0], lane_width([dst]))
        run_lanewise(core, unchanged, dst.span(count), [src.span(count)], "bits")
        return
    mask, repeats, params = extent
    lanes = masked_lanes(core, lane_width([dst]), mask, repeats, isSetMask)
    if lanes.total is not None:
        lanes = _long_repeats(core, lanes.total, repeats)
    target = lanes.of(dst, params.dstStride, params.dstRepeatSize)
    run_lanewise(core, unchanged, target, [lanes.of(src, params.srcStride, params.srcRepeatSize)], "bits")


def _addressed(core: Core, tensor: Tensor, offsets: Operand, base: int, unit: int) -> np.ndarray:
    """Byte offsets into a tensor, from a tensor of them. Addresses have 32 bits, so they wrap."""
    places = (core.read_addresses(offsets) + np.int64(base)).astype(np.int32).astype(np.int64)
    if (stray := places % unit).any():
        core.report(
            "misaligned",
            f"{core.call} is given the offset {places[stray != 0].flat[0]}, which is no multiple of {unit}",
            fix=f"Offsets count bytes: multiply element indices by {tensor.dtype.itemsize}.",
        )
    return places - stray


def _indexed(
    core: Core, plain: Tensor, table: Tensor, offsets: Tensor, base: int, extent: Any, set_mask: bool = True
) -> tuple[Operand, Operand, Operand]:
    """From `count` or `mask, repeats, stride`: the elements in order, those addressed, and the offsets."""
    offsets, width = offsets.ReinterpretCast(np.uint32), min(lane_width([plain]), 128)
    if len(extent) == 1:
        lanes = counted_lanes(core, width, extent[0])
        leave_lanes(core, extent[0] and (extent[0] % width or width))
        in_order = lanes.packed(plain)
    else:
        lanes = masked_lanes(core, width, extent[0], extent[1], set_mask)
        in_order = lanes.of(plain, 1, extent[2])
    indices = lanes.packed(offsets)
    return in_order, table.picked(_addressed(core, table, indices, base, table.dtype.itemsize)), indices


@instruction("Gather", like=_INDEXED, types={FROM_310P: WORDS, "310B": NARROW, "950": ANY})
def gather(
    core: Core, dst: Tensor, src: Tensor, offsets: Tensor, base: int, *extent: Any, isSetMask: bool = True
) -> None:
    """Offsets and the base count bytes."""
    target, source, indices = _indexed(core, dst, src, offsets, base, extent, isSetMask)
    core.execute("V", Effect(target, (source, indices), lambda values, _: values))


@instruction("Scatter", like=_INDEXED, types={"310P": WORDS, "310B": NARROW, "950": ANY})
def scatter(core: Core, dst: Tensor, src: Tensor, offsets: Tensor, base: int, *extent: Any) -> None:
    source, target, indices = _indexed(core, src, dst, offsets, base, extent)
    core.execute("V", Effect(target, (source, indices), lambda values, _: values))


@instruction("Gatherb", cost="rearrange", types={"910B": WORDS, "310B 950": ANY}, leaves=(ALL_LANES_ON,))
def gather_blocks(
    core: Core, dst: Tensor, src: Tensor, offsets: Tensor, repeats: int, params: GatherRepeatParams
) -> None:
    size, indices = dst.dtype.itemsize, offsets.ReinterpretCast(np.uint32).strided((repeats, 8, 1))
    source = src.picked(_addressed(core, src, indices, 0, BLOCK) + np.arange(0, BLOCK, size))
    target = dst.strided(
        source.shape, (params.dstRepStride * BLOCK, (params.dstBlkStride or 1) * BLOCK, size)
    )
    core.execute("V", Effect(target, (source, indices), lambda values, _: values))


@instruction(
    "GatherMask",
    cost="rearrange",
    types={FROM_310P: WORDS, "950": NARROW},
    overlap="anywhere",
    waits=(Wait("V", "S"),),
)
def gather_mask(
    core: Core,
    dst: Tensor,
    src: Tensor,
    pattern: Tensor | int,
    by_count: bool,
    count: int,
    params: GatherMaskParams,
    isSetMask: bool = True,
) -> int:
    """Packs the elements whose pattern bit is 1, and returns how many there are."""
    width, register = lane_width([src]), core.state(MaskRegister)
    if isSetMask:
        register.counter = False
    else:
        by_count, count = register.counter, register.bits & 0xFFFF_FFFF
    if not by_count:
        lanes = Lanes(width, params.repeatTimes, (1 << width) - 1)
    elif core.chip.gather_mask_counts_all_repeats:
        lanes = counted_lanes(core, width, count)
    else:
        lanes = _long_repeats(core, count, params.repeatTimes)
    if lanes.repeats * lanes.width > 16 * core.chip.ub:
        raise Fault("out-of-bounds", f"GatherMask is given {lanes.repeats} repeats of {lanes.width} elements")
    repeat, lane = np.broadcast_arrays(*lanes.indices())
    steering: tuple[Operand, ...] = ()
    if isinstance(pattern, Tensor):
        positions = repeat * params.src1RepeatStride * BLOCK * 8 + lane
        kept = core.read_addresses(pattern.bits(positions))
        steering = (pattern.bits(positions[kept]),)
    elif pattern in _PATTERNS:
        group, position = _PATTERNS[pattern]
        kept = lane % group == position
    else:
        raise Fault("invalid-argument", f"GatherMask has no pattern {pattern}; they run from 1 to 7")
    every = lanes.of(src, params.src0BlockStride, params.src0RepeatStride).offsets()
    source = src.picked(every[kept] - src.start)
    core.execute("V", Effect(dst.span(source.shape[0]), (source, *steering), lambda values, *_: values))
    core.state(KeptCount).count = source.shape[0]
    if isSetMask and core.chip.mask_in_hardware:
        register.bits = int(count)  # as a bit pattern now, and 0 in most calls
    return source.shape[0]


@instruction("GetGatherMaskRemainCount")
def get_kept_count(core: Core) -> int:
    return core.state(KeptCount).count
