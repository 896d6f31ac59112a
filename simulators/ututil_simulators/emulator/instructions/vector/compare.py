"""Compare, which writes one bit for each element, and Select, which reads them."""

from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.copy.copies import unchanged
from ututil_simulators.emulator.instructions.highlevel.library import reused
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.lanes import (
    BinaryRepeatParams,
    Lanes,
    counted,
    counted_lanes,
    lane_width,
    library_scratch,
    masked_lanes,
    run_lanewise,
    tensor_at,
    written_lanes,
)
from ututil_simulators.emulator.machine.memory import BLOCK, local_memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.registry import api_enum, api_type, instruction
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


@instruction("Compare", "Compares", "CompareScalar")
def compare(core: Core, *arguments: Any, isSetMask: bool = True, scalarTensorIndex: int = 1) -> None:
    """`dst, a, b, mode, extent`; or `a, b, mode, mask, params`, one repeat into the compare register."""
    if isinstance(arguments[2], str):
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
        lanes = masked_lanes(core, width, mask, repeats, isSetMask)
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
    count = counted(core, count)
    if count <= 0 or count % width == 0 or core.chip.compare_heeds_mask:
        return count
    core.report(
        "truncation",
        f"{core.call} handles whole groups of {width}, so it skips the last {count % width} of {count}",
        "warning",
        fix=f"Round the count up to a multiple of {width}, and size the buffers for it.",
    )
    return count - count % width


@instruction("SetCmpMask")
def set_compare_mask(core: Core, src: Tensor) -> None:
    register, source = core.state(CompareRegister).tensor, src.ReinterpretCast(BYTE)
    core.execute(
        "V", Effect(register.span(register.length), (source.span(register.length),), unchanged, "bits")
    )


@instruction("GetCmpMask")
def get_compare_mask(core: Core, dst: Tensor) -> None:
    register, target = core.state(CompareRegister).tensor, dst.ReinterpretCast(BYTE)
    core.execute(
        "V", Effect(target.span(register.length), (register.span(register.length),), unchanged, "bits")
    )


@instruction("Select")
def select(
    core: Core, dst: Tensor, *arguments: Any, isSetMask: bool = True, selMode: str | None = None
) -> None:
    """`bits, a, b, mode, extent`, where `b` may be a scalar; or one of the forms that read the registers."""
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
    register = core.state(CompareRegister).tensor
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


@instruction("Select", "SelectWithBytesMask", form=SelectWithBytesMaskShapeInfo)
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
    counted(core, 0)
    src, scalar = (a, as_scalar(b, dst.dtype)) if isinstance(a, Tensor) else (b, as_scalar(a, dst.dtype))
    target = dst.strided((rows, columns))
    picks = mask.strided((rows, columns), (pitch * mask.dtype.itemsize, mask.dtype.itemsize))
    effect = Effect(
        target,
        (picks, src.strided((rows, columns))),
        lambda pick, x: np.where((pick == 0) == (src is a), x, scalar),
    )
    spoilt = reused(core, picks, target) if isReuseMask and pitch != columns and rows > 1 else []
    core.execute("V", effect, *spoilt, *library_scratch(core, scratch, BLOCK, target))
