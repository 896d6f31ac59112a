"""The 950's DataCopy of up to five dimensions, from GM to UB."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.findings import Party
from ututil_simulators.emulator.instructions.copy.copies import copy_pipe
from ututil_simulators.emulator.instructions.declarations import COPY, one_element
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, Site, unchanged
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import Tensor

_CACHE_BYTES, _CACHED_READS = 32 * 1024, 16
_FIELD_BITS = {"loopSrcStride": 40, "loopDstStride": 20, "loopSize": 20}


@api_type
class NdDmaLoopInfo(NamedTuple):
    """The innermost dimension comes first. Strides count elements."""

    loopSrcStride: Sequence[int]
    loopDstStride: Sequence[int]
    loopSize: Sequence[int]
    loopLpSize: Sequence[int]
    loopRpSize: Sequence[int]


class _Axis(NamedTuple):
    source_stride: int
    target_stride: int
    length: int
    left: int
    right: int

    @property
    def padded(self) -> int:
        return self.left + self.length + self.right


@instruction("DataCopy", form=NdDmaLoopInfo, like=COPY, alignment={"dst": one_element})
def data_copy_nd(
    core: Core, dst: Tensor, src: Tensor, loops: NdDmaLoopInfo, filler: int = 0, nearest: bool = False
) -> None:
    """Padding repeats the nearest element, or is the element whose bits are `filler`."""
    # The strides of a dimension of one element are never used, and kernels leave anything in them.
    axes = [axis for axis in map(_Axis, *loops) if axis.padded != 1 or not axis.length][::-1]
    if not all(axis.length for axis in axes):
        return
    size = dst.dtype.itemsize
    _require_in_range(core, axes, dst.memory.size // size)
    strides = tuple(axis.target_stride * size for axis in axes)
    lengths, padded = tuple(axis.length for axis in axes), tuple(axis.padded for axis in axes)
    source: Operand = src.strided(lengths or (1,), tuple(axis.source_stride * size for axis in axes) or None)
    target, effects = dst.strided(padded or (1,), strides or None), []
    if lengths != padded and nearest:
        edges = [np.clip(np.arange(axis.padded) - axis.left, 0, axis.length - 1) for axis in axes]
        source = src.picked(source.offsets()[np.ix_(*edges)] - src.start)
    elif lengths != padded:
        value = np.array([filler], np.uint64).view(dst.dtype)[0]
        effects.append(Effect(target, (), lambda: value))
        target = dst.strided(lengths, strides, sum(axis.left * axis.target_stride for axis in axes) * size)
    if src.memory.role != "input":  # which nothing changes
        _read_through_cache(core, source)
    core.execute(copy_pipe(core, dst, src), *effects, Effect(target, (source,), unchanged, "bits"))


class _Read(NamedTuple):
    operand: Operand
    values: np.ndarray
    site: Site


class _Cache(deque[_Read]):
    """The last reads of this form of copy, which has a cache of its own that no write updates."""


def _read_through_cache(core: Core, source: Operand) -> None:
    cache = core.state(_Cache)
    core.regular &= source.memory.role == "input"  # elsewhere the values may change, and so matter
    if source.low < 0 or source.high > len(source.memory.data):
        return
    for earlier in [each for each in cache if each.operand.overlaps(source)]:
        changed = earlier.operand.offsets()[_bits(earlier.operand) != earlier.values]
        if np.isin(source.offsets(), changed).any():
            core.report(
                "core-race",
                f"{core.call} may get old values of {source.memory.name} from the NDDMA cache",
                "warning",
                buffer=source.memory.name,
                other=Party(
                    "DataCopy reads them before they change", core.core_id.block, "MTE2", *earlier.site
                ),
                fix="Call NdDmaDci before this copy.",
            )
    cache.append(_Read(source, _bits(source).copy(), core.site))
    while len(cache) > _CACHED_READS or sum(each.values.nbytes for each in cache) > _CACHE_BYTES:
        cache.popleft()


def _bits(operand: Operand) -> np.ndarray:
    return operand.load().view(UNSIGNED[operand.dtype.itemsize])


@instruction("NdDmaDci")
def empty_cache(core: Core) -> None:
    core.state(_Cache).clear()


def _require_in_range(core: Core, axes: Sequence[_Axis], capacity: int) -> None:
    elements = 1
    for axis in axes:
        elements *= axis.padded
        for (field, bits), value in zip(_FIELD_BITS.items(), axis, strict=False):
            if value >> bits:
                core.stop_unless_waived(
                    Fault("invalid-argument", f"DataCopy's {field} is {value}; the most is {(1 << bits) - 1}")
                )
    if elements > capacity:
        raise Fault("out-of-bounds", f"DataCopy writes {elements} elements to UB, which holds {capacity}")
