"""The library's calls on matrices: reductions along an axis, and Broadcast."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    ANY,
    LIBRARY,
    LIBRARY_CHIPS,
    NARROW,
    in_steps,
    passes_scalars,
)
from ututil_simulators.emulator.instructions.highlevel.library import reused
from ututil_simulators.emulator.instructions.highlevel.scratch import for_axis, for_row_sums
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.lanes import lane_width
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.modes import ALL_LANES, MaskRegister
from ututil_simulators.emulator.machine.operands import Strided
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Leaves, Scratch
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import tree_sum, with_overflow_mode


@api_type
class SumParams(NamedTuple):
    outter: int = 1
    inner: int = 0  # elements from row to row
    n: int = 0  # of which these count


@api_type
class MeanParams(SumParams):
    pass


def matrix(tensor: Tensor, rows: int, columns: int, pitch: int) -> Strided:
    """`pitch` counts elements from row to row."""
    size = tensor.dtype.itemsize
    return tensor.strided((rows, columns), (pitch * size, size))


def _along_last(function: Callable[..., np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: function(values, axis=-1, keepdims=True)


_REDUCERS = {
    "ReduceSum": tree_sum,
    "ReduceMean": lambda values: tree_sum(values) / values.dtype.type(values.shape[-1]),
    "ReduceProd": _along_last(np.prod),
    "ReduceMax": _along_last(np.max),
    "ReduceMin": _along_last(np.min),
    "ReduceAny": _along_last(np.max),
    "ReduceAll": _along_last(np.min),
}


_ALONG_AXIS = replace(
    LIBRARY,
    rest="[scratch] shape padded",
    scratch=Scratch(lambda call, first: 0, from_stack=True, least=for_axis),
)


def _folds_in_place(call: PreparedCall, pattern: str, row_bytes: int) -> bool:
    """Even in registers, a long row's tail is first added to its start, down to a power of two."""
    return (
        call.name in ("ReduceSum", "ReduceMean")
        and pattern == "AR"
        and row_bytes > 256
        and row_bytes.bit_count() > 1
    )


@instruction("ReduceMean", "ReduceProd", like=_ALONG_AXIS, types={"910B 950": "f32"})
@instruction("ReduceAny", "ReduceAll", like=_ALONG_AXIS, types={"910B 950": "u8 f32"})
def reduce_axis(
    core: Core, dst: Tensor, src: Tensor, *rest: Any, pattern: str, isReuseSource: bool = False
) -> None:
    """Pattern "AR" reduces each row, "RA" each column."""
    *_scratch, (rows, columns), padded = rest
    size = src.dtype.itemsize
    if not core.chip.row_reduce_needs_padding:
        padded = False  # it ignores the flag, and takes the shape as it is
    elif not padded and columns * size % BLOCK:
        raise Fault("invalid-argument", f"{core.call} on {core.chip.name} needs rows padded to 32 bytes")
    pitch = align_up(columns * size) if padded else columns * size
    shape, strides = ((rows, columns), (pitch, size)) if pattern == "AR" else ((columns, rows), (size, pitch))
    if shape[1]:
        compute = with_overflow_mode(core, dst.dtype, _REDUCERS[core.call])
        target, source = dst.strided((shape[0], 1)), src.strided(shape, strides)
        spoilt = reused(core, source, target) if isReuseSource else []
        if isReuseSource and _folds_in_place(core.prepared, pattern, columns * size):
            spoilt = [] if target.overlaps(source) else [Effect(source, (), None)]
        core.execute("V", Effect(target, (source,), compute), *spoilt)


def _last_count(call: PreparedCall) -> int:
    """Rows of several repeats leave their last count in the mask, where it is now a bit pattern."""
    width, count = lane_width([call["src"]]), call["params"].n
    if count <= width:
        return ALL_LANES
    while count > width:
        count = -(-count // width)
    return call["params"].outter if call.name == "Mean" else count


@instruction(
    "Sum",
    "Mean",
    like=LIBRARY,
    rest="[scratch] params",
    scratch=Scratch(lambda call, first: for_row_sums(call), always=lambda call: True),
    leaves=(Leaves(MaskRegister, {"bits": _last_count, "counter": False}, in_steps),),
)
def sum_rows(core: Core, dst: Tensor, src: Tensor, *rest: Any, accType: Any = None) -> None:
    params: SumParams = rest[-1]
    if not 1 <= params.n <= params.inner:
        raise Fault("invalid-argument", f"{core.call} is given n = {params.n} and inner = {params.inner}")
    reducer, wide = _REDUCERS["ReduceSum" if core.call == "Sum" else "ReduceMean"], accType or src.dtype
    compute = with_overflow_mode(core, dst.dtype, lambda values: reducer(values.astype(wide)))
    source = matrix(src, params.outter, params.n, params.inner)
    core.execute("V", Effect(dst.strided((params.outter, 1)), (source,), compute))


def _stretching_room(call: PreparedCall, first: Effect) -> int:
    have, want = call["src_shape"], call["dst_shape"]
    return BLOCK if len(want) == 2 and have[1] != want[1] and have[0] > 1 else 0


def _spreads_one(call: PreparedCall) -> bool:
    """A single element is read by the scalar unit."""
    return max(call["src_shape"]) == 1 < max(call["dst_shape"]) and not call.chip.library_in_registers


@instruction(
    "Broadcast",
    "BroadCast",
    like=LIBRARY,
    types={LIBRARY_CHIPS: NARROW, "950": ANY},
    overlap="apart",
    scratch=Scratch(_stretching_room, from_stack=True),
    waits=passes_scalars(_spreads_one),
)
def broadcast(
    core: Core,
    dst: Tensor,
    src: Tensor,
    dst_shape: Sequence[int],
    src_shape: Sequence[int],
    scratch: Tensor | None = None,
    axis: int | None = None,
) -> None:
    """Both shapes are packed, with no padding between rows."""
    if any(have not in (1, want) for have, want in zip(src_shape, dst_shape, strict=True)):
        raise Fault(
            "invalid-argument", f"{core.call} cannot stretch shape {list(src_shape)} to {list(dst_shape)}"
        )
    stretched = [index for index, have in enumerate(src_shape) if have != dst_shape[index]]
    # A single element is spread whatever the axis.
    if axis is not None and len(dst_shape) == 2 and max(src_shape) > 1 and stretched not in ([], [axis]):
        core.report(
            "invalid-argument",
            f"{core.call} is given axis {axis}, but its shapes differ along axis {stretched[0]}",
            fix=f"Make its third template argument {stretched[0]}.",
        )
    target, source = dst.strided(tuple(dst_shape)), src.strided(tuple(src_shape))
    core.execute("V", Effect(target, (source,), unchanged, "bits"))
