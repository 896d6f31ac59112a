"""Vector addressing: which elements a count, or a mask with repeats and strides, selects."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from simulators.emulator.core import Core
from simulators.emulator.events import Effect
from simulators.emulator.memory import BLOCK
from simulators.emulator.operands import Operand
from simulators.emulator.registry import api_type
from simulators.emulator.tensors import Tensor

REPEAT_BYTES = 256
ALL_LANES = (1 << 128) - 1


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


@dataclass
class MaskRegister:
    """Per-core state. In counter mode the low word is a total count and the repeat count is ignored."""

    bits: int = ALL_LANES
    counter: bool = False

    def set(self, mask: int | Sequence[int], width: int) -> None:
        """From a count, or from the words [low, high] of a bit pattern."""
        if isinstance(mask, Sequence):
            self.bits = int(mask[0]) | (int(mask[1]) << 64 if len(mask) > 1 else 0)
        else:
            self.bits = int(mask) if self.counter else (1 << max(0, min(int(mask), width))) - 1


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
        repeat, lane = self.indices()
        block, within = np.divmod(lane * size, BLOCK)
        return tensor.picked((repeat * repeat_stride + block * block_stride) * BLOCK + within)

    def indices(self) -> tuple[np.ndarray, np.ndarray]:
        """The repeat and the lane of each selected element; they broadcast to the shape that `of` gives."""
        if self.total is not None:
            return np.divmod(np.arange(self.total), self.width)
        return np.arange(self.repeats)[:, None], _set_bits(self.active)[None, :]


@functools.lru_cache(maxsize=1024)
def _set_bits(pattern: int) -> np.ndarray:
    return np.array([lane for lane in range(pattern.bit_length()) if pattern >> lane & 1], np.int64)


def lane_width(tensors: Sequence[Tensor]) -> int:
    """The widest type decides how many lanes a repeat has."""
    return REPEAT_BYTES // max(tensor.dtype.itemsize for tensor in tensors)


def masked_lanes(core: Core, width: int, mask: Any, repeats: int, set_mask: bool = True) -> Lanes:
    """Load the mask register as a masked call does, and read the lanes from it."""
    register = core.state(MaskRegister)
    if set_mask:
        register.set(mask, width)
    every = (1 << width) - 1
    if register.counter:
        total = register.bits & 0xFFFF_FFFF
        # More elements than UB has bytes cannot be in bounds, so any such count stands for them all.
        total = min(total, core.chip.ub + 1)
        return Lanes(width, -(-total // width), every, total)
    return Lanes(width, int(repeats) & 0xFF, register.bits & every)


def counted(core: Core, count: int, set_mask: bool = True) -> int:
    """The element count of a count-form call, which leaves the mask all ones and in normal mode."""
    register = core.state(MaskRegister)
    if not set_mask:
        return register.bits & 0xFFFF_FFFF
    register.bits, register.counter = ALL_LANES, False
    return count


def lane_operands(
    core: Core, tensors: Sequence[Tensor], extent: Sequence[Any], set_mask: bool
) -> list[Operand]:
    """The operands of a call that ends in `count` or in `mask, repeats, params`; the destination is first."""
    if len(extent) == 1:
        count = counted(core, extent[0], set_mask)
        return [tensor.span(count) for tensor in tensors]
    mask, repeats, params = extent
    lanes = masked_lanes(core, lane_width(tensors), mask, repeats, set_mask)
    return [lanes.of(tensor, *strides) for tensor, strides in zip(tensors, params.strides, strict=False)]


def run_lanewise(
    core: Core,
    compute: Callable[..., Any],
    dst: Operand,
    sources: Sequence[Operand],
    flow: Literal["lanes", "bits", "select"] = "lanes",
) -> None:
    """Run `dst = compute(*sources)` on the vector pipe, repeat by repeat where one feeds the next."""
    if len(dst.shape) == 2 and dst.shape[0] > 1 and any(_feeds_back(dst, source) for source in sources):
        rows = range(dst.shape[0])
        core.execute(
            "V", *[Effect(dst.row(i), tuple(each.row(i) for each in sources), compute, flow) for i in rows]
        )
    else:
        core.execute("V", Effect(dst, tuple(sources), compute, flow))


def _feeds_back(dst: Operand, source: Operand) -> bool:
    """Whether a later repeat may read what an earlier one wrote, as an accumulation with stride 0 does."""
    if source.memory is not dst.memory or source.high <= dst.low or dst.high <= source.low:
        return False
    if dst.contiguous and source.contiguous:
        return (dst.low, dst.high) != (source.low, source.high)
    written = dst.offsets()
    return not np.array_equal(written, source.offsets()) or len(np.unique(written)) < written.size
