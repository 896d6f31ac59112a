"""Vector addressing: which elements a count, or a mask with repeats and strides, selects."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, Flow
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.modes import ALL_LANES, MaskRegister
from ututil_simulators.emulator.machine.operands import Bits, Operand, Picked, Strided
from ututil_simulators.emulator.machine.registry import api_type
from ututil_simulators.emulator.machine.tensors import Tensor

REPEAT_BYTES = 256


@api_type
class UnaryRepeatParams(NamedTuple):
    dstBlkStride: int = 1
    srcBlkStride: int = 1
    dstRepStride: int = 8
    srcRepStride: int = 8

    @property
    def strides(self) -> list[tuple[int, int]]:
        """Block and repeat stride of each operand, the destination first."""
        return [(self.dstBlkStride, self.dstRepStride), (self.srcBlkStride, self.srcRepStride)]


@api_type
class BinaryRepeatParams(NamedTuple):
    dstBlkStride: int = 1
    src0BlkStride: int = 1
    src1BlkStride: int = 1
    dstRepStride: int = 8
    src0RepStride: int = 8
    src1RepStride: int = 8

    @property
    def strides(self) -> list[tuple[int, int]]:
        return list(zip(self[:3], self[3:], strict=True))


@api_type
class CopyRepeatParams(NamedTuple):
    dstStride: int = 1
    srcStride: int = 1
    dstRepeatSize: int = 8
    srcRepeatSize: int = 8


class Lanes(NamedTuple):
    """The lanes of a masked instruction: `active` of each repeat, or in counter mode the first `total`."""

    width: int  # lanes in a repeat
    repeats: int
    active: int  # as a bit pattern
    total: int | None = None

    def of(self, tensor: Tensor, block_stride: int = 1, repeat_stride: int = 8) -> Operand:
        """A tensor's selected elements: shape (repeats, active lanes), or (total,) in counter mode."""
        size = tensor.dtype.itemsize
        if self.total is not None:
            if block_stride == 1 and repeat_stride * BLOCK == self.width * size:
                return tensor.span(self.total)
        elif block_stride == 1 and self.active & (self.active + 1) == 0:
            return tensor.strided((self.repeats, self.active.bit_length()), (repeat_stride * BLOCK, size))
        return tensor.picked(_offsets(self, size, block_stride, repeat_stride))

    def packed(self, tensor: Tensor) -> Operand:
        """As `of`, for a tensor whose repeats follow one another without gaps."""
        return self.of(tensor, 1, self.width * tensor.dtype.itemsize // BLOCK)

    def indices(self) -> tuple[np.ndarray, np.ndarray]:
        """The repeat and the lane of each selected element; they broadcast to the shape that `of` gives."""
        if self.total is not None:
            return np.divmod(np.arange(self.total), self.width)
        return np.arange(self.repeats)[:, None], _set_bits(self.active)[None, :]


@functools.lru_cache(maxsize=64)
def _offsets(lanes: Lanes, size: int, block_stride: int, repeat_stride: int) -> np.ndarray:
    repeat, lane = lanes.indices()
    block, within = np.divmod(lane * size, BLOCK)
    return (repeat * repeat_stride + block * block_stride) * BLOCK + within


class Groups(NamedTuple):
    """A reduction's source, cut into the groups of lanes that give one result each, along the last axis."""

    source: Operand
    repeat: np.ndarray  # of each group; this and `number` broadcast to the source with a last axis of 1
    number: np.ndarray  # of each group within its repeat
    lanes: np.ndarray  # which lane of its repeat each element is
    # Where a mask leaves holes, the group's first active element stands in for them, and this is false.
    active: np.ndarray | None = None


def lane_groups(lanes: Lanes, tensor: Tensor, group: int, block_stride: int, repeat_stride: int) -> Groups:
    """The groups of `group` neighbouring lanes that have an active lane."""
    size, count = tensor.dtype.itemsize, lanes.active.bit_length()
    if lanes.total is None and block_stride == 1 and count and lanes.active == (1 << count) - 1:
        length = min(group, count)
        if count % length == 0:
            shape = (lanes.repeats, count // length, length)
            source = tensor.strided(shape, (repeat_stride * BLOCK, group * size, size))
            numbers = np.arange(count).reshape(1, -1, length)
            return Groups(source, np.arange(lanes.repeats)[:, None, None], numbers[..., :1] // group, numbers)
    active: np.ndarray = np.zeros((lanes.repeats, lanes.width), bool)
    active[lanes.indices()] = True
    active = active.reshape(lanes.repeats, lanes.width // group, group)
    repeat, number = (each[:, None] for each in np.nonzero(active.any(-1)))
    active = active[repeat[:, 0], number[:, 0]]
    lane = number * group + np.where(active, np.arange(group), active.argmax(-1, keepdims=True))
    block, within = np.divmod(lane * size, BLOCK)
    source_offsets = (repeat * repeat_stride + block * block_stride) * BLOCK + within
    return Groups(tensor.picked(source_offsets), repeat, number, lane, active)


@functools.lru_cache(maxsize=1024)
def _set_bits(pattern: int) -> np.ndarray:
    packed = np.frombuffer(pattern.to_bytes(pattern.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def lane_width(tensors: Sequence[Tensor]) -> int:
    """The widest type decides how many lanes a repeat has."""
    return REPEAT_BYTES // max(tensor.dtype.itemsize for tensor in tensors)


def masked_lanes(core: Core, width: int, mask: Any, repeats: int, set_mask: bool = True) -> Lanes:
    """Load the mask register as a masked call does, and read the lanes from it."""
    register = core.state(MaskRegister)
    if set_mask:
        register.set(mask, width)
        if register.counter and core.chip.mask_in_hardware and not isinstance(mask, Sequence) and mask > 1:
            core.report(
                "invalid-argument",
                f"{core.call} turns its mask of {mask} into a bit pattern in counter mode too, "
                f"so the chip sees a count of {(1 << min(int(mask), 32)) - 1}",
                fix="Give the count to SetVectorMask<T, MaskMode::COUNTER>, and call with isSetMask = false.",
            )
        if not register.counter and not isinstance(mask, Sequence) and not 0 <= mask <= width:
            core.report(
                "invalid-argument",
                f"{core.call} is given a mask of {mask}, but a repeat of this type has {width} lanes",
                "warning",
                fix="A mask counts the elements of one repeat; use more repeats for more elements.",
            )
    every = (1 << width) - 1
    if register.counter:
        total = register.bits & 0xFFFF_FFFF
        # More elements than UB has bytes cannot be in bounds, so any such count stands for them all.
        total = min(total, core.chip.ub + 1)
        return Lanes(width, -(-total // width), every, total)
    if not 0 <= repeats <= 0xFF:  # from a Python kernel; C++ has narrowed it already
        core.report(
            "truncation",
            f"{core.call} is given {repeats} repeats, but the field has 8 bits and holds {repeats & 0xFF}",
            fix="Split the call into several of at most 255 repeats.",
        )
    return Lanes(width, int(repeats) & 0xFF, register.bits & every)


def counted(core: Core, count: int, width: int) -> int:
    """The element count of a count-form call. In counter mode it ends on all ones and normal mode."""
    if not core.chip.counts_in_counter_mode:
        leave_lanes(core, count and (count % width or width))
    else:
        register = core.state(MaskRegister)
        register.bits, register.counter = ALL_LANES, False
    return count


def leave_lanes(core: Core, count: int) -> None:
    """For a count-form call that is built from masked ones, of which the last had this many lanes."""
    if core.chip.mask_in_hardware and count:
        core.state(MaskRegister).bits = (1 << int(count)) - 1


def counted_lanes(core: Core, width: int, count: int, set_mask: bool = True) -> Lanes:
    """The lanes of a count-form call. Without `set_mask` it is one repeat under the mask as it stands."""
    if not set_mask:
        return masked_lanes(core, width, 0, 1, set_mask=False)
    if not 0 <= counted(core, count, width) <= 2 * core.chip.ub:
        raise Fault("invalid-argument", f"{core.call} is given a count of {count}")
    return Lanes(width, -(-count // width), (1 << width) - 1, count)


def tensor_at(core: Core, address: int, dtype: np.dtype) -> Tensor:
    """The place in UB that GetPhyAddr named. Kernels often keep only the low 32 bits of an address."""
    ub = core.memory("UB")
    return Tensor(
        ub, address if address < ub.size else (address - ub.pointer) & 0xFFFF_FFFF, dtype, 0, "VECCALC"
    )


def picked_from(tensors: Sequence[Tensor], which: np.ndarray, offsets: np.ndarray) -> Operand:
    """Elements at byte offsets from several tensors of one memory; `which` tells each one's tensor."""
    first, starts = tensors[0], np.array([tensor.start for tensor in tensors])
    buffer = first.buffer if all(tensor.buffer is first.buffer for tensor in tensors) else None
    return Picked(first.memory, first.start, first.dtype, starts[which] + offsets, buffer)


def lane_operands(
    core: Core, tensors: Sequence[Tensor], extent: Sequence[Any], set_mask: bool
) -> list[Operand]:
    """The operands of a call that ends in `count` or in `mask, repeats, params`; the destination is first."""
    if len(extent) == 1 and set_mask:
        count = counted(core, extent[0], lane_width(tensors))
        return [tensor.span(count) for tensor in tensors]
    if len(extent) == 1:
        lanes = counted_lanes(core, lane_width(tensors), extent[0], set_mask)
        return [lanes.packed(tensor) for tensor in tensors]
    mask, repeats, params = extent
    lanes = masked_lanes(core, lane_width(tensors), mask, repeats, set_mask)
    (dst, *sources), (dst_strides, *strides) = tensors, params.strides
    read = [lanes.of(tensor, *each) for tensor, each in zip(sources, strides, strict=False)]
    return [written_lanes(core, lanes, dst, *dst_strides), *read]


def written_lanes(core: Core, lanes: Lanes, dst: Tensor, block_stride: int, repeat_stride: int) -> Operand:
    """A destination's block stride of 0 is undefined, except in the few calls that document it as 1."""
    if not block_stride and (lanes.total or lanes.active.bit_length()) * dst.dtype.itemsize > BLOCK:
        message = f"{core.call} is given a destination block stride of 0, which is undefined; 1 is used here"
        core.report("invalid-argument", message, "warning", fix="Set dstBlkStride to 1.")
    return lanes.of(dst, block_stride or 1, repeat_stride)


def run_lanewise(
    core: Core,
    compute: Callable[..., Any],
    dst: Operand,
    sources: Sequence[Operand],
    flow: Flow = "lanes",
) -> None:
    """Run `dst = compute(*sources)` on the vector pipe, repeat by repeat where one feeds the next."""
    # Only a count in counter mode gives one axis with gaps or repetitions.
    repeated = dst.shape[0] > 1 and (len(dst.shape) == 2 or not dst.contiguous)
    if repeated and any(_feeds_back(dst, source) for source in sources):
        width = REPEAT_BYTES // max(each.dtype.itemsize for each in (dst, *sources))
        repeats = zip(*(_each_repeat(each, width) for each in (dst, *sources)), strict=True)
        core.execute("V", *[Effect(target, tuple(read), compute, flow) for target, *read in repeats])
    else:
        core.execute("V", Effect(dst, tuple(sources), compute, flow))


def _each_repeat(operand: Operand, width: int) -> list[Operand]:
    if len(operand.shape) == 2:
        return [operand.row(index) for index in range(operand.shape[0])]
    cuts, memory, start = range(width, operand.shape[0], width), operand.memory, operand.start
    if isinstance(operand, Bits):
        return [Bits(memory, start, part, operand.buffer) for part in np.split(operand.positions, cuts)]
    return [
        Picked(memory, start, operand.dtype, part, operand.buffer)
        for part in np.split(operand.offsets(), cuts)
    ]


def _feeds_back(dst: Operand, source: Operand) -> bool:
    """Whether a later repeat may read what an earlier one wrote, as an accumulation with stride 0 does."""
    if source.memory is not dst.memory or source.high <= dst.low or dst.high <= source.low:
        return False
    if dst.contiguous and source.contiguous:
        return (dst.low, dst.high) != (source.low, source.high)
    if isinstance(dst, Strided) and isinstance(source, Strided) and dst.strides and len(dst.shape) == 2:
        in_place = (dst.first, dst.strides, dst.dtype) == (source.first, source.strides, source.dtype)
        if in_place and dst.strides[0] >= dst.shape[1] * dst.strides[1]:
            return False
    written = dst.offsets()
    return not np.array_equal(written, source.offsets()) or len(np.unique(written)) < written.size
