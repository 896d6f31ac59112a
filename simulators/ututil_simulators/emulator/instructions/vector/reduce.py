"""The vector unit's reductions: of each pair, block or repeat, and of a whole tensor."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    FLOATS,
    FROM_310P,
    FULL_MASK,
    NUMBERS,
    in_steps,
    one_element,
)
from ututil_simulators.emulator.instructions.highlevel.rows import reduce_axis
from ututil_simulators.emulator.instructions.highlevel.scratch import for_axis
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.lanes import (
    Groups,
    Lanes,
    counted_lanes,
    lane_groups,
    lane_width,
    leave_lanes,
    masked_lanes,
)
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.modes import MaskRegister
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_enum, instruction
from ututil_simulators.emulator.machine.rules import Condition, Rules, Scratch, Wait
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import (
    HALF,
    HALF_MAX,
    Compute,
    index_bits,
    tree_sum,
    tree_summer,
    with_overflow_mode,
)

api_enum("ReduceType", "SUM MAX MIN")
api_enum("ReduceOrder", "ORDER_VALUE_INDEX ORDER_INDEX_VALUE ORDER_ONLY_VALUE ORDER_ONLY_INDEX")
_FIND = {"MAX": np.ndarray.argmax, "MIN": np.ndarray.argmin}  # the lowest index of a tie, and any NaN


def _known_order(call: PreparedCall) -> tuple[str, str] | None:
    orders = [f"ORDER_{each}" for each in call.chip.reduce_orders]
    if call["order"] in (None, *orders) or call["reduceType"] == "SUM":
        return None
    return (
        f"has no {call.name} with {call['order']}",
        f"Use one of the orders that it has: {', '.join(orders)}.",
    )


_STRIDES = "dstStride blockStride repeatStride"
_PAIRS = Rules(
    "reduce",
    rest=f"mask repeats {_STRIDES}",
    types={"910A": "f16", FROM_310P: FLOATS},
    overlap="reduces",
    reusable=True,
)
# Their results are few, so the destination needs less alignment than a data block.
_BLOCKS = replace(_PAIRS, alignment={"dst": lambda size: 8 * size})
_REPEATS = replace(
    _PAIRS,
    rest=f"mask repeats {_STRIDES} [order]",
    types={"910A": "f16", FROM_310P: FLOATS, "950": NUMBERS},
    alignment={"dst": one_element},
    requires=_known_order,
)
# The form with a shape is the library's, along one axis.
_WHOLE = replace(
    _REPEATS,
    rest="scratch count [calIndex] | scratch mask repeats repeatStride [calIndex] | [scratch] shape padded",
    overlap="lanes",
    leaves=(FULL_MASK._replace(when=lambda call: call["shape"] is not None and in_steps(call)),),
)


# Gives a register's contents, which are seldom asked for. The operand is where the reduction also put its
# results, which is where checks have followed them.
_Held = tuple[Callable[[], np.ndarray], Operand]


@dataclass
class Accumulators:
    """The registers in which reductions leave their last result."""

    sum: _Held | None = None
    extreme: _Held | None = None  # the value, then its index as raw bits

    def steady_state(self) -> None:
        """They are values, which a skipped turn of a loop computes too."""


def _group_sums(core: Core, groups: Groups, dtype: np.dtype) -> Compute:
    add = with_overflow_mode(core, dtype, np.add)
    if groups.active is None:
        return lambda values: tree_sum(values.astype(dtype, copy=False), add)
    return lambda values: tree_sum(np.where(groups.active, values, 0).astype(dtype), add)  # type: ignore[arg-type]


def _reduce_groups(
    core: Core, kind: str, dst: Tensor, src: Tensor, group: int, extent: tuple[Any, ...], set_mask: bool
) -> None:
    """One value for each group of lanes. The destination's stride counts a repeat's worth of results."""
    mask, repeats, dst_stride, block_stride, repeat_stride = extent
    lanes = masked_lanes(core, lane_width([src]), mask, repeats, set_mask)
    groups, per_repeat = lane_groups(lanes, src, group, block_stride, repeat_stride), lanes.width // group
    slots = groups.repeat * dst_stride * per_repeat + groups.number
    compute: Compute
    if kind == "SUM":
        compute = _group_sums(core, groups, dst.dtype)
    else:
        extreme = functools.partial(np.max if kind == "MAX" else np.min, axis=-1, keepdims=True)
        compute = with_overflow_mode(core, dst.dtype, extreme)
    effects = [Effect(dst.picked(slots * dst.dtype.itemsize), (groups.source,), compute)]
    if core.chip.block_reduce_fills_masked and per_repeat > 1 and lanes.active:
        every = np.arange(lanes.repeats)[:, None] * dst_stride * per_repeat + np.arange(per_repeat)
        bound = HALF_MAX if core.chip.half_neutral_is_finite and dst.dtype == HALF else np.inf
        neutral = {"SUM": 0, "MAX": -bound, "MIN": bound}[kind]
        effects.append(
            Effect(dst.picked(np.setdiff1d(every, slots) * dst.dtype.itemsize), (), lambda: neutral)
        )
    core.execute("V", *effects)


@instruction("ReduceDataBlock", like=_BLOCKS)
def reduce_blocks(
    core: Core, dst: Tensor, src: Tensor, *extent: Any, reduceType: str, isSetMask: bool = True
) -> None:
    _reduce_groups(core, reduceType, dst, src, BLOCK // src.dtype.itemsize, extent, isSetMask)


@instruction("ReducePairElem", like=_PAIRS)
def reduce_pairs(
    core: Core, dst: Tensor, src: Tensor, *extent: Any, reduceType: str, isSetMask: bool = True
) -> None:
    _reduce_groups(core, reduceType, dst, src, 2, extent, isSetMask)


@instruction("ReduceRepeat", like=_REPEATS)
def reduce_repeats(
    core: Core,
    dst: Tensor,
    src: Tensor,
    *extent: Any,
    reduceType: str,
    isSetMask: bool = True,
    accumulate: bool = False,
) -> None:
    if accumulate:
        raise Fault("unsupported", "vcadd into the accumulator is not emulated; ReduceSum is")
    width, order = lane_width([src]), extent[5] if len(extent) > 5 else "ORDER_VALUE_INDEX"
    if reduceType == "SUM":
        _reduce_groups(core, reduceType, dst, src, width, extent[:5], isSetMask)
        return
    mask, repeats, dst_stride, *strides = extent[:5]
    groups = lane_groups(masked_lanes(core, width, mask, repeats, isSetMask), src, width, *strides)
    if order == "ORDER_ONLY_INDEX":
        dst = dst.ReinterpretCast(np.uint32)
    parts = 1 if "ONLY" in order else 2
    slots = (groups.repeat * dst_stride * parts + np.arange(parts)).reshape(-1, parts, 1)
    # A middle axis of length 1 lets both the value and the index depend on the whole repeat.
    source = groups.source
    if len(source.shape) == 2:
        source = src.picked(source.offsets()[:, None] - src.start)
    find, settle = _FIND[reduceType], with_overflow_mode(core, src.dtype, lambda value: value)

    def compute(values: np.ndarray) -> np.ndarray:
        if not values.size:
            return np.zeros(slots.shape, dst.dtype)
        at = find(values, axis=-1, keepdims=True)
        value = settle(np.take_along_axis(values, at, -1))
        lane = np.take_along_axis(groups.lanes.reshape(-1, 1, values.shape[-1]), at, -1)
        best = find(value)
        overall = groups.repeat.flat[best] * width + lane.flat[best]
        found = np.array([value.flat[best], index_bits(overall, src.dtype)])
        core.state(Accumulators).extreme = found.view, target
        index = index_bits(lane, dst.dtype)
        results = {"ORDER_VALUE_INDEX": [value, index], "ORDER_INDEX_VALUE": [index, value]}
        return np.concatenate(results.get(order, [value if order == "ORDER_ONLY_VALUE" else index]), 1)

    target = dst.picked(slots * dst.dtype.itemsize)
    core.execute("V", Effect(target, (source,), compute))


def _older_spellings(kind: str) -> None:
    """Before CANN 9.1 the operation was in the name, and most calls took the repeats before the mask."""

    @instruction(f"WholeReduce{kind.title()}", like=_REPEATS)
    def whole(core: Core, dst: Tensor, src: Tensor, *extent: Any, isSetMask: bool = True) -> None:
        reduce_repeats(core, dst, src, *extent, reduceType=kind, isSetMask=isSetMask)

    @instruction(f"BlockReduce{kind.title()}", like=_BLOCKS, rest=_STRIDES)
    def blocks(
        core: Core, dst: Tensor, src: Tensor, repeats: int, mask: Any, *strides: int, isSetMask: bool = True
    ) -> None:
        reduce_blocks(core, dst, src, mask, repeats, *strides, reduceType=kind, isSetMask=isSetMask)


for _kind in ("SUM", "MAX", "MIN"):
    _older_spellings(_kind)


@instruction("PairReduceSum", like=_PAIRS, rest=_STRIDES)
def pair_sums(
    core: Core, dst: Tensor, src: Tensor, repeats: int, mask: Any, *strides: int, isSetMask: bool = True
) -> None:
    reduce_pairs(core, dst, src, mask, repeats, *strides, reduceType="SUM", isSetMask=isSetMask)


@instruction("RepeatReduceSum", like=_REPEATS, rest="dstBlockStride blockStride dstStride repeatStride")
def repeat_sums(
    core: Core, dst: Tensor, src: Tensor, repeats: int, mask: Any, *strides: int, isSetMask: bool = True
) -> None:
    _unused, block_stride, dst_stride, repeat_stride = strides
    extent = mask, repeats, dst_stride, block_stride, repeat_stride
    reduce_repeats(
        core,
        dst,
        src,
        *extent,
        reduceType="SUM",
        isSetMask=isSetMask,
    )


def _whole_tensor(core: Core, src: Tensor, extent: tuple[Any, ...], set_mask: bool) -> tuple[Lanes, Operand]:
    """From `count`, or from `mask, repeats, repeat stride`, where the repeats may pass 255."""
    width = lane_width([src])
    if len(extent) == 1:
        lanes = counted_lanes(core, width, extent[0], set_mask)
        return lanes, lanes.of(src)
    mask, repeats, stride = extent
    lanes = masked_lanes(core, width, mask, 0, set_mask)
    if lanes.total is None:
        lanes = lanes._replace(repeats=min(repeats, core.chip.ub))
    return lanes, lanes.of(src, 1, stride)


def _adds_in_turn(call: PreparedCall) -> bool:
    """If so, the sum passes through the scalar unit, and needs no scratch space."""
    return call.chip.reduce_sum_in_turn and call["count"] is not None


def _repeats(call: PreparedCall, effect: Effect) -> float:
    """Of a whole tensor's reduction; the last may be a part."""
    shape = effect.sources[0].shape
    return shape[0] if len(shape) == 2 else shape[0] / lane_width([call["src"]])


def _partial_sums(call: PreparedCall, effect: Effect) -> int:
    unused = call["shape"] is not None or _adds_in_turn(call)
    return 0 if unused else math.ceil(_repeats(call, effect)) * call["dst"].dtype.itemsize


def _partial_extremes(call: PreparedCall, effect: Effect) -> int:
    """The first round leaves a value and an index for each whole repeat."""
    unused = call["shape"] is not None
    pair, repeats = 2 * call["dst"].dtype.itemsize, max(int(_repeats(call, effect)), 1)
    if unused or not call["calIndex"]:
        return 0 if unused else pair * repeats
    # To find the index again, each further round is kept too, from the next data block on.
    used = pair * repeats
    while repeats > 1:
        repeats = -(-2 * repeats // lane_width([call["src"]]))
        used = align_up(used) + pair * repeats
    return used


def _shape_of(call: PreparedCall) -> tuple[int, int]:
    """The whole repeats and the tail into which a call on a whole tensor is cut."""
    if call["count"] is None:
        return call["repeats"], 0
    repeats, tail = divmod(call["count"], lane_width([call["src"]]))
    return (repeats, tail) if repeats else (1, 0)


def _in_rounds(call: PreparedCall) -> bool:
    """Whether it is built from reductions of repeats, round after round."""
    return call["shape"] is None and not call.chip.library_in_registers and call["count"] != 0


def _sum_passes_scalar(call: PreparedCall) -> bool:
    if call.chip.registers_in_software:  # the accumulator is a variable, which takes a copy of the sum
        return call["count"] is not None and call["dst"].dtype.name in ("float16", "float32")
    return _in_rounds(call) and (call["count"] is not None or call["repeats"] <= lane_width([call["src"]]))


def _ends_in_scalar_unit(when: Condition) -> tuple[Wait, ...]:
    """The calls that follow then wait for the kernel's earlier scalar stores too."""
    stores = (Wait("S", pipe, when=lambda call: _in_rounds(call) and when(call)) for pipe in ("V", "MTE3"))
    return Wait("V", "S", when=when), *stores


def _extreme_passes_scalar(call: PreparedCall) -> bool:
    return _in_rounds(call) and not (call["calIndex"] and _shape_of(call) == (1, 0))


def _leave_last_round(core: Core, *, pairs: bool) -> None:
    """The mask stays as the last round set it. `pairs` is for values that alternate with their indices."""
    call = core.prepared
    if not _in_rounds(call) or not core.chip.mask_in_hardware:
        return
    (repeats, tail), width = _shape_of(call), lane_width([call["src"]])
    results = -(-repeats * (1 + pairs) // width)  # of the second round
    if tail or repeats <= 1:
        leave_lanes(core, 2 if tail else call["count"] or 0)
    elif pairs:
        lanes = repeats if results == 1 and call["calIndex"] else results
        core.state(MaskRegister).bits = int("01" * min(lanes, width // 2), 2)
    else:
        core.state(MaskRegister).bits = repeats if results == 1 else (1 << results) - 1


@instruction(
    "ReduceSum",
    like=_WHOLE,
    scratch=Scratch(_partial_sums, shrinks=False, from_stack=True, least=for_axis),
    waits=_ends_in_scalar_unit(_sum_passes_scalar),
)
def reduce_sum(core: Core, dst: Tensor, src: Tensor, *rest: Any, isSetMask: bool = True, **axis: Any) -> None:
    """A tree within each repeat. The repeats are added in turn or as a tree, by the form and the chip."""
    if axis:
        reduce_axis(core, dst, src, *rest, **axis)
        return
    _scratch, *extent = rest
    chip = core.chip
    lanes, source = _whole_tensor(
        core, src, tuple(extent), isSetMask or not chip.reduce_sum_heeds_is_set_mask
    )
    if source.low == source.high:
        return
    in_turn = _adds_in_turn(core.prepared)
    lanes_first = (
        chip.library_in_registers and lanes.total is not None and 256 <= source.high - source.low <= 1024
    )
    add = with_overflow_mode(core, dst.dtype, np.add)

    shape = lanes.repeats, lanes.width
    is_whole = (
        lanes.total == lanes.repeats * lanes.width and src.dtype == dst.dtype and len(source.shape) == 1
    )

    def compute(values: np.ndarray) -> np.ndarray:
        if is_whole:
            rows = values.reshape(shape)
        elif lanes.total is None:
            rows = np.zeros(shape, dst.dtype)
            rows[lanes.indices()] = values
        else:
            rows = np.zeros(shape, dst.dtype)
            rows.reshape(-1)[: lanes.total] = values
        if lanes_first:
            total = tree_sum(functools.reduce(add, rows), add)
        elif in_turn:
            sums = tree_sum(rows, add)
            total = (
                np.add.accumulate(sums[:, 0], 0, dst.dtype)[-1:]
                if add is np.add
                else functools.reduce(add, sums)
            )
        else:
            total = tree_sum(rows.reshape(-1), add)
        core.state(Accumulators).sum = total.view, target
        return total

    def compute_whole_rows(values: np.ndarray) -> np.generic:
        """The same, for the commonest form."""
        total = np.add.accumulate(row_sums(values))[-1]
        core.state(Accumulators).sum = total.flatten, target
        return total

    is_common = is_whole and in_turn and not lanes_first and add is np.add and dst.dtype in (HALF, np.float32)
    if is_common:
        row_sums = tree_summer(lanes.repeats * lanes.width, lanes.width, dst.dtype)
    if not in_turn:
        _leave_last_round(core, pairs=False)
    target = dst.strided((1,) * len(source.shape))
    core.execute("V", Effect(target, (source,), compute_whole_rows if is_common else compute))


@instruction(
    "ReduceMax",
    "ReduceMin",
    like=_WHOLE,
    scratch=Scratch(_partial_extremes, shrinks=False, from_stack=True, least=for_axis),
    waits=_ends_in_scalar_unit(_extreme_passes_scalar),
)
def reduce_extreme(
    core: Core, dst: Tensor, src: Tensor, *rest: Any, calIndex: bool = False, **axis: Any
) -> None:
    """Stores the value and, if asked, its index as raw bits."""
    if axis:
        reduce_axis(core, dst, src, *rest, **axis)
        return
    _scratch, *extent = rest
    if len(extent) % 2 == 0:
        calIndex = extent.pop()
    lanes, source = _whole_tensor(core, src, tuple(extent), set_mask=True)
    if source.low == source.high:
        return
    find, settle = _FIND[core.call[-3:].upper()], with_overflow_mode(core, dst.dtype, lambda value: value)
    _leave_last_round(core, pairs=True)
    # The index counts elements of the tensor, those between its repeats too.
    spaced = len(extent) > 1 and not core.chip.library_in_registers
    pitch = extent[2] * BLOCK // src.dtype.itemsize if spaced else lanes.width
    word, last_word = UNSIGNED[dst.dtype.itemsize], (1 << 8 * dst.dtype.itemsize) - 1
    target = dst.strided((1 + bool(calIndex), *(1,) * len(source.shape)))

    def with_index(value: Any, index: np.intp) -> np.ndarray:
        if lanes.total is None:
            repeat, lane = lanes.indices()
            index = (repeat * pitch + lane).flat[index]
        result = np.empty(2, dst.dtype)
        result[0], result.view(word)[1] = value, int(index) & last_word
        return result

    def compute(values: np.ndarray) -> Any:
        at = find(values)
        value = settle(values[at] if values.ndim == 1 else values.flat[at])
        core.state(Accumulators).extreme = functools.partial(with_index, value, at), target
        return with_index(value, at).reshape(target.shape) if calIndex else value

    core.execute("V", Effect(target, (source,), compute))


def _register(core: Core, held: _Held | None, source: str) -> np.ndarray:
    if held is None:
        raise Fault("uninitialized", f"{core.call} reads the result of {source}, which this core has not run")
    core.read_addresses(held[1])
    return held[0]()


@instruction(
    "GetReduceRepeatSumSpr",
    "GetAccVal",
    waits=(Wait("V", "S", before=True, when=lambda call: not call.chip.registers_in_software),),
)
def get_sum(core: Core) -> np.generic:
    return _register(core, core.state(Accumulators).sum, "ReduceSum").flat[0]


@instruction("GetReduceRepeatMaxMinSpr", "GetReduceMaxMinCount", waits=(Wait("V", "S", before=True),))
def get_extreme(core: Core, raw: bool = False) -> np.ndarray:
    """The value and its index, as raw bits, over all repeats of the last search."""
    found = _register(core, core.state(Accumulators).extreme, "a search for the largest or smallest value")
    # The register itself has a 32-bit word for each.
    return found.view(f"u{found.itemsize}").astype(np.uint32) if raw else found
