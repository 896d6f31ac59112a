"""DataCopy and DataCopyPad, and the atomic modes that change how they write GM."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.copy.layout import require_space
from ututil_simulators.emulator.instructions.copy.loop_mode import looped
from ututil_simulators.emulator.instructions.declarations import COPY, SIGNED
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.modes import CopyState, Padding
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.partners import in_partner
from ututil_simulators.emulator.machine.registry import api_enum, api_type, instruction
from ututil_simulators.emulator.machine.rules import Limit, Wait
from ututil_simulators.emulator.machine.tensors import Tensor

COPY_PIPES = {
    ("GM", "UB"): "MTE2",
    ("GM", "L1"): "MTE2",
    ("UB", "GM"): "MTE3",
    ("UB", "L1"): "MTE3",
    ("L1", "GM"): "MTE3",
    ("L1", "UB"): "MTE1",
    ("UB", "UB"): "V",
}
_TABLES = ("BT", "FB")  # the cube's bias and scale tables, whose copies count in units of their own
api_enum("PaddingMode", "Normal Compact")


@api_type
class DataCopyParams(NamedTuple):
    """For DataCopy the length and gaps count blocks; DataCopyPad reads them like DataCopyExtParams."""

    blockCount: int = 1
    blockLen: int = 0
    srcStride: int = 0
    dstStride: int = 0


@api_type
class DataCopyExtParams(NamedTuple):
    """The length is in bytes; a gap is in bytes in GM and in blocks on chip."""

    blockCount: int = 1
    blockLen: int = 0
    srcStride: int = 0
    dstStride: int = 0
    rsv: int = 0


@api_type
class DataCopyPadExtParams(NamedTuple):
    isPad: bool = False
    leftPadding: int = 0
    rightPadding: int = 0
    paddingValue: Any = 0


@api_type
class DataCopyPadParams(DataCopyPadExtParams):
    """The older struct, whose paddingValue is a bit pattern."""


_SPLIT, _FILL = "Split the copy into several.", "Pad by at most 32 bytes, and fill the rest with Duplicate."
PIECE_LIMITS = Limit("params.blockCount", 4095, _SPLIT), Limit("params.blockLen", (1 << 21) - 1, _SPLIT)
_PAD_LIMITS = tuple(
    Limit(f"pad.{side}Padding", lambda call: BLOCK // call["dst"].dtype.itemsize, _FILL)
    for side in ("left", "right")
)
# The vendor's samples drain L0C straight after a copy to the scale table, with no barrier.
_SCALES_ARRIVE = Wait("FIX", when=lambda call: call["dst"].memory.space == "FB")


def copy_pipe(core: Core, dst: Tensor, src: Tensor) -> str:
    path = src.memory.space, dst.memory.space
    if path not in COPY_PIPES:
        raise Fault("unsupported", f"this form of {core.call} from {path[0]} to {path[1]} is not emulated")
    return COPY_PIPES[path]


def copy_effect(core: Core, dst: Operand, src: Operand) -> Effect:
    """A plain copy, or an update where it goes to GM while an atomic mode is on."""
    if dst.memory.space == "GM" and (update := core.state(CopyState).atomic):
        return Effect(dst, (dst, src), update, atomic=True)
    return Effect(dst, (src,), unchanged, "bits")


def _same_type(core: Core, dst: Tensor, src: Tensor) -> tuple[Tensor, Tensor]:
    """Copies move bytes, except that an atomic update computes in the type that switched it on."""
    if dst.memory.space == "GM" and (state := core.state(CopyState)).atomic:
        return dst.ReinterpretCast(state.atomic_dtype), src.ReinterpretCast(state.atomic_dtype)
    return dst, (src if src.dtype == dst.dtype else src.ReinterpretCast(dst.dtype))


def _across(core: Core, dst: Tensor, src: Tensor, sub_block: int = 0) -> Tensor:
    """A copy between UB and L1 writes to another core."""
    between = {dst.memory.space, src.memory.space} == {"UB", "L1"}
    return in_partner(core, dst, sub_block) if between else dst


def _rows(tensor: Tensor, rows: int, length: int, pitch: int, skip: int = 0) -> Operand:
    """`rows` pieces of `length` bytes, `pitch` bytes from start to start."""
    size = tensor.dtype.itemsize
    return tensor.strided((rows, length // size), (pitch, size), skip)


def _copy_to_table(core: Core, dst: Tensor, src: Tensor, extent: int | DataCopyParams) -> None:
    """DataCopy from L1 to the bias or the quantisation table, which count blocks of their own."""
    require_space(core, "source", src, "L1")
    is_bias, size = dst.memory.space == "BT", src.dtype.itemsize
    unit = core.chip.bias_copy_block if is_bias else core.chip.quant_copy_block
    if isinstance(extent, DataCopyParams):
        pieces, length, gaps = extent.blockCount, extent.blockLen * unit, (extent.srcStride, extent.dstStride)
    else:
        pieces, length, gaps = 1, extent * size // BLOCK * BLOCK, (0, 0)
    if is_bias and size == 2:
        dst = dst.ReinterpretCast(np.float32)  # the table widens as it loads
    shape, wide = (pieces, length // size), dst.dtype.itemsize
    source = src.strided(shape, (length + gaps[0] * BLOCK, size))
    target = dst.strided(shape, (shape[1] * wide + gaps[1] * unit, wide))
    flow: Any = "bits" if dst.dtype == src.dtype else "lanes"
    core.execute("MTE1" if is_bias else "FIX", Effect(target, (source,), unchanged, flow))


@instruction("DataCopy", like=COPY, drops_tail=True, waits=(_SCALES_ARRIVE,))
@looped
def data_copy(core: Core, dst: Tensor, src: Tensor, count: int) -> None:
    """Copies whole blocks only: a tail of less than 32 bytes is dropped."""
    if dst.memory.space in _TABLES:
        _copy_to_table(core, dst, src, count)
        return
    length = count * src.dtype.itemsize // BLOCK * BLOCK
    dst, src = _same_type(core, _across(core, dst, src), src)
    count = length // dst.dtype.itemsize
    core.execute(copy_pipe(core, dst, src), copy_effect(core, dst.span(count), src.span(count)))


@instruction("DataCopy", form=DataCopyParams, like=COPY, limits=PIECE_LIMITS, waits=(_SCALES_ARRIVE,))
@looped
def data_copy_blocks(
    core: Core, dst: Tensor, src: Tensor, params: DataCopyParams, subBlockId: int = 0
) -> None:
    if dst.memory.space in _TABLES:
        _copy_to_table(core, dst, src, params)
        return
    dst, src = _same_type(core, _across(core, dst, src, subBlockId), src)
    length = params.blockLen * BLOCK
    target = _rows(dst, params.blockCount, length, length + params.dstStride * BLOCK)
    source = _rows(src, params.blockCount, length, length + params.srcStride * BLOCK)
    core.execute(copy_pipe(core, dst, src), copy_effect(core, target, source))


@instruction("DataCopyPad", like=COPY, limits=PIECE_LIMITS + _PAD_LIMITS)
@looped
def data_copy_pad(
    core: Core,
    dst: Tensor,
    src: Tensor,
    params: DataCopyExtParams | DataCopyParams,
    pad: DataCopyPadExtParams = DataCopyPadExtParams(),  # noqa: B008
    mode: str = "Normal",
) -> None:
    if not core.chip.has_copy_pad:
        core.stop_unless_waived(
            Fault(
                "invalid-argument",
                f"{core.chip.name} has no DataCopyPad",
                fix="Use DataCopy, with the count rounded up to a multiple of 32 bytes.",
            )
        )
    pipe = copy_pipe(core, dst, src)
    dst, src = _same_type(core, dst, src)
    rows, length, compact = params.blockCount, params.blockLen, mode == "Compact"
    if compact and not core.chip.copy_pad_compacts:
        message = f"{core.chip.name} has no PaddingMode::Compact"
        core.report("invalid-argument", message, fix="Copy the pieces as one, or pad each to 32 bytes.")
    if length % dst.dtype.itemsize:
        message = (
            f"{core.call}'s blockLen is {length} bytes, which is no whole number of {dst.dtype} elements"
        )
        core.report(
            "invalid-argument", message, "warning", fix="blockLen counts bytes: multiply by sizeof(T)."
        )
        dst, src = dst.ReinterpretCast(np.uint8), src.ReinterpretCast(np.uint8)
    if src.memory.space == "GM":
        source = _rows(src, rows, length, length + params.srcStride)
        core.execute(pipe, *_padded(core, dst, source, params, pad, compact))
    elif dst.memory.space == "GM":
        source = _rows(src, rows, length, length if compact else align_up(length) + params.srcStride * BLOCK)
        core.execute(pipe, copy_effect(core, _rows(dst, rows, length, length + params.dstStride), source))
    else:
        raise Fault("unsupported", "DataCopyPad between on-chip memories is not emulated")


def _padded(
    core: Core, dst: Tensor, source: Operand, params: Any, pad: DataCopyPadExtParams, compact: bool
) -> list[Effect]:
    """Each piece fills whole blocks on chip: left padding, the data, then right padding and filler."""
    rows, length, size = params.blockCount, params.blockLen, dst.dtype.itemsize
    if not rows or not length:
        return []
    if compact:
        left, pitch = 0, length
        margins = [_rows(dst, 1, -rows * length % BLOCK, 0, rows * length)]
    else:
        left = pad.leftPadding * size
        filled = align_up(left + length + pad.rightPadding * size)
        pitch = filled + params.dstStride * BLOCK
        margins = [
            _rows(dst, rows, left, pitch),
            _rows(dst, rows, filled - left - length, pitch, left + length),
        ]
    data = _rows(dst, rows, length, pitch, left)
    effects = [Effect(data, (source,), unchanged, "bits")]

    given = Padding(pad.paddingValue, isinstance(pad, DataCopyPadParams))
    padding = given if pad.isPad else core.state(CopyState).padding
    value = padding.value if padding else None
    if padding and padding.raw:
        value = np.array([value], np.uint64).view(dst.dtype)[0]
    # The 950's copy has a switch between a constant and the first element, and its kernels rely on that.
    constant = pad.leftPadding or pad.rightPadding or compact or (pad.isPad and core.chip.is_pad_fills_tail)
    for margin in margins:
        if margin.low == margin.high:
            continue
        if not constant:
            effects.append(Effect(margin, (_rows(dst, rows, size, pitch),), unchanged, "bits"))
        else:
            effects.append(Effect(margin, (), None if value is None else lambda: value))
    return effects


@instruction("SetPadValue")
def set_pad_value(core: Core, value: Any, raw: bool = False) -> None:
    core.state(CopyState).padding = Padding(value, raw)


# What the copies that follow can compute in.
_ATOMIC_TYPES = {"910A": "f32", "310P": "i16 f16 f32", "310B": SIGNED, "910B 950": "i8 i16 i32 f16 bf16 f32"}


def _atomic_mode(name: str, update: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
    @instruction(name, types=_ATOMIC_TYPES)
    def switch_on(core: Core, dtype: Any) -> None:
        state = core.state(CopyState)
        state.atomic, state.atomic_dtype, state.atomic_rules = update, np.dtype(dtype), core.prepared.rules


_atomic_mode("SetAtomicAdd", np.add)
_atomic_mode("SetAtomicMax", np.maximum)
_atomic_mode("SetAtomicMin", np.minimum)


@instruction("SetAtomicType")
def set_atomic_type(core: Core, dtype: Any) -> None:
    core.state(CopyState).atomic_dtype = np.dtype(dtype)


@instruction("SetAtomicNone", "DisableDmaAtomic")
def set_atomic_none(core: Core) -> None:
    core.state(CopyState).atomic = None
