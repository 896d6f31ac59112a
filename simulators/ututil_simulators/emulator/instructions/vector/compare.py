"""Compare, which writes one bit for each element, and Select, which reads them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.chips import KIB
from ututil_simulators.emulator.instructions.declarations import (
    ANY,
    B32,
    EVERY_CHIP,
    FLOATS,
    LIBRARY,
    NUMBERS,
    ONE_DATA_BLOCK,
    RESETS_MASK,
    VECTOR,
    WORDS,
    takes_compare_register,
)
from ututil_simulators.emulator.instructions.highlevel.library import reused
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, unchanged
from ututil_simulators.emulator.machine.lanes import (
    BinaryRepeatParams,
    Lanes,
    counted_lanes,
    lane_width,
    masked_lanes,
    run_lanewise,
    tensor_at,
    written_lanes,
)
from ututil_simulators.emulator.machine.memory import local_memory
from ututil_simulators.emulator.machine.modes import CompareBits
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_enum, api_type, instruction
from ututil_simulators.emulator.machine.rules import Leaves, Wait
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import COMPARISONS, as_scalar, comparison

api_enum("CMPMODE", " ".join(COMPARISONS))
api_enum("SELMODE", "VSEL_CMPMASK_SPR VSEL_TENSOR_SCALAR_MODE VSEL_TENSOR_TENSOR_MODE")
BYTE = np.dtype(np.uint8)


class CompareRegister:
    """128 bits that one form of Compare writes and that the forms of Select without a mask read."""

    SIZE = 16

    def __init__(self) -> None:
        self.tensor = Tensor(local_memory("REG", self.SIZE), 0, BYTE, self.SIZE, "REG")


def _register(core: Core) -> Tensor:
    """For a call that reads it."""
    if other := core.state(CompareBits).overwritten_by:
        core.report(
            "uninitialized",
            f"{core.call} reads the compare register, which {other} has overwritten with its own data",
            fix=f"Move the Compare or SetCmpMask that sets it after {other}.",
        )
    return core.state(CompareRegister).tensor


def _in_software(call: PreparedCall) -> bool:
    return call.chip.registers_in_software


_SETS_REGISTER = Leaves(CompareBits, {"overwritten_by": None})
_BETWEEN_BARRIERS = Wait("ALL", before=True, when=_in_software), Wait("ALL", when=_in_software)
_BITS_THROUGH_UB = Wait("S", "V", before=True, when=lambda call: call.chip.masks_pass_through_ub)


def _int32_by_eq(call: PreparedCall) -> tuple[str, str] | None:
    if call.chip.int32_compares_eq_only and call["mode"] != "EQ" and call.typed.dtype == np.int32:
        # A Cast to float32 would make neighbours equal from 2**24 on.
        fix = "Compare Min(a, b) with a by EQ, which holds where a <= b. Use Max for a >= b."
        if call["mode"] == "NE":
            fix = "Compare by EQ, and invert the mask with Not."
        elif call["mode"] in ("LT", "GT"):
            extreme = "Max" if call["mode"] == "LT" else "Min"
            fix = f"Compare {extreme}(a, b) with a by EQ, and invert the mask with Not."
        return f"compares int32 by EQ only, not by {call['mode']}", fix
    return None


_COMPARE = replace(
    VECTOR,
    rest="dst src0 src1 mode count | dst src0 src1 mode mask repeats params | src0 src1 mode mask params",
    typed="src0 src1",
    requires=_int32_by_eq,
    waits=(
        Wait("S", "V", before=True, when=lambda call: _in_software(call) and call["dst"] is None),
        Wait("V", "S", when=lambda call: _in_software(call) and call["dst"] is None),
    ),
    leaves=(_SETS_REGISTER._replace(when=lambda call: call["dst"] is None),),
)
_NEWER = {"910B": f"i32 {FLOATS}", "950": f"{NUMBERS} f64"}


@instruction("Compare", like=_COMPARE, types={EVERY_CHIP: FLOATS} | _NEWER)
@instruction(
    "Compares", "CompareScalar", like=_COMPARE, types={"310P": FLOATS, "310B": f"i16 u16 f16 {B32}"} | _NEWER
)
def compare(core: Core, *arguments: Any, isSetMask: bool = True, scalarTensorIndex: int = 1) -> None:
    """Without `dst`, it compares one repeat into the compare register."""
    into_register = isinstance(arguments[2], str)
    if into_register:
        a, b, mode, mask, params = arguments
        arguments = (core.state(CompareRegister).tensor, a, b, mode, mask, 1, params)
    dst, a, b, mode, *extent = arguments
    if core.call != "Compare" and isinstance(a, Tensor) and isinstance(b, Tensor):
        # The 950 takes the scalar from a tensor's first element.
        scalar = core.read_addresses((a, b)[scalarTensorIndex].span(1))[0]
        a, b = (a, scalar) if scalarTensorIndex else (scalar, b)
    tensors = [each for each in (a, b) if isinstance(each, Tensor)]
    width, test = lane_width(tensors), comparison(core, mode)
    sources: list[Operand]
    if len(extent) == 1:
        count = _compared_count(core, extent[0], width)
        sources, positions = [each.span(count) for each in tensors], np.arange(count)
    else:
        mask, repeats, params = extent
        # Where the mask is not heeded, it is not set either.
        lanes = masked_lanes(
            core, width, mask, repeats, isSetMask and (into_register or core.chip.compare_heeds_mask)
        )
        if not core.chip.compare_heeds_mask:
            lanes = Lanes(width, int(repeats) & 0xFF, (1 << width) - 1)
        sources = [
            lanes.of(each, *strides) for each, strides in zip(tensors, params.strides[1:], strict=False)
        ]
        repeat, lane = lanes.indices()
        positions = repeat * width + lane
    if len(tensors) == 2:
        compute = test
    else:
        value = as_scalar(b if tensors[0] is a else a, tensors[0].dtype)
        compute = (lambda x: test(x, value)) if tensors[0] is a else (lambda x: test(value, x))
    core.execute("V", Effect(dst.bits(positions), tuple(sources), compute))


def _compared_count(core: Core, count: int, width: int) -> int:
    if count <= 0 or count % width == 0 or core.chip.compare_heeds_mask:
        return count
    core.report(
        "truncation",
        f"{core.call} handles whole groups of {width}, so it skips the last {count % width} of {count}",
        "warning",
        fix=f"Round the count up to a multiple of {width}, and size the buffers for it.",
    )
    return count - count % width


@instruction(
    "SetCmpMask",
    cost="vector",
    alignment={"src": lambda size: CompareRegister.SIZE},
    waits=_BETWEEN_BARRIERS,
    leaves=(_SETS_REGISTER,),
)
def set_compare_mask(core: Core, src: Tensor) -> None:
    register, source = core.state(CompareRegister).tensor, src.ReinterpretCast(BYTE)
    core.execute(
        "V", Effect(register.span(register.length), (source.span(register.length),), unchanged, "bits")
    )


@instruction(
    "GetCmpMask", cost="vector", alignment={"dst": lambda size: CompareRegister.SIZE}, waits=_BETWEEN_BARRIERS
)
def get_compare_mask(core: Core, dst: Tensor) -> None:
    register, target = _register(core), dst.ReinterpretCast(BYTE)
    core.execute(
        "V", Effect(target.span(register.length), (register.span(register.length),), unchanged, "bits")
    )


def _top_of_ub(call: PreparedCall) -> int:
    modes = "VSEL_TENSOR_SCALAR_MODE", "VSEL_TENSOR_TENSOR_MODE"
    return 8 * KIB if call.chip.select_needs_scratch and call["mode"] in modes else 0


_SELECTED = {EVERY_CHIP: WORDS, "950": ANY}


@instruction(
    "Select",
    like=VECTOR,
    rest="selMask src0 src1 mode count | selMask src0 src1 mode mask repeats params "
    "| src0 src1 repeats params",
    types=_SELECTED,
    borrows=_top_of_ub,
    waits=(_BITS_THROUGH_UB,),
    leaves=(takes_compare_register(lambda call: _top_of_ub(call) > 0),),
)
def select(
    core: Core, dst: Tensor, *arguments: Any, isSetMask: bool = True, selMode: str | None = None
) -> None:
    """Either source may be a scalar. The form without `selMask` reads the compare register."""
    if len(arguments) == 4:
        _select_by_registers(core, dst, *arguments, selMode)
        return
    bits, a, b, mode, *extent = arguments
    width, params = lane_width([dst]), BinaryRepeatParams()
    if len(extent) == 1:
        lanes = counted_lanes(core, width, extent[0])
    else:
        mask, repeats, params = extent
        lanes = masked_lanes(core, width, mask, repeats, isSetMask)
    advancing = mode != "VSEL_CMPMASK_SPR" or not (isinstance(a, Tensor) and isinstance(b, Tensor))
    _select(core, dst, bits, a, b, lanes, params, advancing)


def _select_by_registers(
    core: Core, dst: Tensor, first: Tensor, second: Tensor, repeats: int, params: Any, mode: str | None
) -> None:
    """The compare register holds the bits, the scalar or the address of the bits, according to the mode."""
    register = _register(core)
    lanes = masked_lanes(core, lane_width([dst]), 0, repeats, set_mask=False)
    if mode == "VSEL_CMPMASK_SPR":
        _select(core, dst, register, first, second, lanes, params, advancing=False)
    elif mode == "VSEL_TENSOR_TENSOR_MODE":
        address = core.read_addresses(register.ReinterpretCast(np.uint32).span(1)).item()
        _select(core, dst, tensor_at(core, address, BYTE), first, second, lanes, params, advancing=True)
    else:
        scalar = core.read_addresses(register.ReinterpretCast(dst.dtype).span(1))[0]
        _select(core, dst, first, second, scalar, lanes, params, advancing=True)


def _select(
    core: Core, dst: Tensor, bits: Tensor, a: Any, b: Any, lanes: Lanes, params: Any, advancing: bool
) -> None:
    target = written_lanes(core, lanes, dst, *params.strides[0])
    if advancing and lanes.total is not None:
        positions = np.arange(lanes.total)
    else:
        repeat, lane = lanes.indices()
        positions = repeat * (lanes.width if advancing else 0) + lane
    picks = bits.bits(positions)
    if not isinstance(b, Tensor):
        other = as_scalar(b, dst.dtype)
        sources = [picks, lanes.of(a, *params.strides[1])]
        run_lanewise(core, lambda pick, x: np.where(pick, x, other), target, sources, "select")
    elif isinstance(a, Tensor):
        sources = [picks, lanes.of(a, *params.strides[1]), lanes.of(b, *params.strides[2])]
        run_lanewise(core, np.where, target, sources, "select")
    else:
        first, sources = as_scalar(a, dst.dtype), [picks, lanes.of(b, *params.strides[2])]
        run_lanewise(core, lambda pick, x: np.where(pick, first, x), target, sources)


@api_type
class SelectWithBytesMaskShapeInfo(NamedTuple):
    firstAxis: int = 0
    srcLastAxis: int = 0
    maskLastAxis: int = 0


@instruction(
    "Select",
    "SelectWithBytesMask",
    form=SelectWithBytesMaskShapeInfo,
    like=LIBRARY,
    types=_SELECTED,
    scratch=ONE_DATA_BLOCK,
    leaves=(RESETS_MASK, takes_compare_register()),
)
def select_by_bytes(
    core: Core,
    dst: Tensor,
    a: Any,
    b: Any,
    mask: Tensor,
    scratch: Tensor,
    shape: SelectWithBytesMaskShapeInfo,
    isReuseMask: bool = True,
) -> None:
    """The library's form: one mask element for each element, where 0 takes `a`. One side is a scalar."""
    rows, columns, pitch = shape
    src, scalar = (a, as_scalar(b, dst.dtype)) if isinstance(a, Tensor) else (b, as_scalar(a, dst.dtype))
    target = dst.strided((rows, columns))
    picks = mask.strided((rows, columns), (pitch * mask.dtype.itemsize, mask.dtype.itemsize))
    effect = Effect(
        target,
        (picks, src.strided((rows, columns))),
        lambda pick, x: np.where((pick == 0) == (src is a), x, scalar),
    )
    spoilt = reused(core, picks, target) if isReuseMask and pitch != columns and rows > 1 else []
    core.execute("V", effect, *spoilt)
