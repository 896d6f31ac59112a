"""What drains L0C: Fixpipe, and the forms of DataCopy that do the same."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_small_float
from ututil_simulators.emulator.instructions.copy.copies import PIECE_LIMITS, DataCopyParams, data_copy_blocks
from ututil_simulators.emulator.instructions.copy.layout import (
    ONE,
    SIDE,
    Axis,
    Layout,
    cut,
    nd,
    nz,
    require_space,
)
from ututil_simulators.emulator.instructions.cube.mmad import MmadState
from ututil_simulators.emulator.instructions.cube.product import Finish, drain, order
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.modes import CopyState
from ututil_simulators.emulator.machine.partners import in_partner
from ututil_simulators.emulator.machine.registry import api_enum, api_type, instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import LocalTensor, Tensor

# The source and the destination types of each mode. With a V before its name, it has a word for each column.
_MODES = {
    "F322F16": ("float32", "float16"),
    "F322BF16": ("float32", "bfloat16"),
    "DEQF16": ("int32", "float16"),
    "REQ8": ("int32", "int8", "uint8"),
    "QF322B8_PRE": ("float32", "int8", "uint8"),
    "QS322BF16_PRE": ("int32", "bfloat16"),
    "QF322F16_PRE": ("float32", "float16"),
    "QF322BF16_PRE": ("float32", "bfloat16"),
    "QF322F32_PRE": ("float32", "float32"),
    "QF322FP8_PRE": ("float32", "float8_e4m3fn"),
    "QF322HIF8_PRE": ("float32", "hifloat8"),
    "QF322HIF8_PRE_HYBRID": ("float32", "hifloat8"),
}
_MODE_NAMES = ("NoQuant", *_MODES, *(f"V{name}" for name in _MODES if "Q" in name))
api_enum("QuantMode_t", " ".join(_MODE_NAMES))


@api_type
class FixpipeParamsV220(NamedTuple):
    """srcStride counts rows of 16 and srcNdStride fractals; dstStride, elements for ND and blocks for NZ."""

    nSize: int = 0
    mSize: int = 0
    srcStride: int = 0
    dstStride: int = 0
    reluEn: bool = False
    quantPre: str = "NoQuant"
    deqScalar: int = 0
    ndNum: int = 1
    srcNdStride: int = 0
    dstNdStride: int = 0
    unitFlag: int = 0
    isChannelSplit: bool = False


@api_type
class FixpipeParamsArch3510(FixpipeParamsV220):
    """srcNdStride counts rows of 16, and dstStride always elements."""


@api_type
class DataCopyCO12DstParams(NamedTuple):
    nSize: int = 0
    mSize: int = 0
    dstStride: int = 0
    srcStride: int = 0
    quantPre: str = "NoQuant"
    reluPre: int = 0
    channelSplit: bool = False
    nz2ndEn: bool = False
    unitFlag: int = 0


@api_type
class DataCopyEnhancedParams(NamedTuple):
    blockMode: str = "BLOCK_MODE_NORMAL"
    deqScale: str = "DEQ_NONE"
    isRelu: bool = False


@dataclass
class FixpipeState:
    """Registers that DataCopy from L0C reads, where Fixpipe has parameters."""

    matrices: tuple[int, int, int] = (1, 0, 0)
    word: int = 0
    words: Tensor | None = None


@instruction(
    "Fixpipe",
    cost="fixpipe",
    rest="[scales] params",
    waits=(
        Wait(
            "FIX", before=True, when=lambda call: call.chip.fixpipe_has_barrier or call["scales"] is not None
        ),
    ),
)
def fixpipe(
    core: Core,
    dst: Tensor,
    src: Tensor,
    *rest: Tensor | FixpipeParamsV220,
    format: str = "ROW_MAJOR",
    dualDstCtl: int = 0,
    subBlockId: int = 0,
    isToUB: bool | None = None,
    from_registers: bool = False,
) -> None:
    """`rest` is the parameters, after a tensor of quantisation words if the mode needs one."""
    *given, params = rest
    assert isinstance(params, FixpipeParamsV220)
    if not core.chip.has_fixpipe:
        raise Fault(
            "invalid-argument",
            f"{core.chip.name} has no Fixpipe",
            fix="Use DataCopy with BLOCK_MODE_MATRIX from CO1 to CO2, which gives NZ, and copy that to GM.",
        )
    require_space(core, "source", src, "L0C")
    require_space(core, "destination", dst, "GM", "L1", "UB")
    if not core.is_unit("cube"):
        return
    if from_registers:
        state = core.state(FixpipeState)
        count, src_step, dst_step = state.matrices
        params = params._replace(
            deqScalar=state.word, ndNum=count, srcNdStride=src_step, dstNdStride=dst_step
        )
        # The tensor API leaves the words' address unset, and puts them at 0.
        table = core.memory("FB")
        given = [state.words or LocalTensor(table, 0, np.dtype(np.uint64), table.size, "C2PIPE2GM")]
    _require_types(core, dst, src, params.quantPre)
    words = given[0].ReinterpretCast(np.uint64) if given and isinstance(given[0], Tensor) else None
    if params.quantPre.startswith("V") and not words:
        raise Fault("invalid-argument", f"{params.quantPre} needs a tensor of quantisation words")
    if core.chip.cores_share and dst.memory.space != "GM" and isToUB is (dst.memory.space == "L1"):
        raise Fault(
            "invalid-argument",
            f"{core.call} is given a tensor in {dst.memory.space}, but its config sends the result to "
            f"{'UB' if isToUB else 'L1'}",
            fix=f"Give it a FixpipeConfig whose isToUB is {str(not isToUB).lower()}.",
        )
    if dst.memory.space != "UB":
        effects = _drain(core, dst, src, params, format, words)
    elif dualDstCtl:
        half, skip = _halved(core, params, format, dualDstCtl)
        effects = _drain(core, in_partner(core, dst, 0), src, half, format, words)
        effects += _drain(core, in_partner(core, dst, 1), src[skip], half, format, words)
    else:
        effects = _drain(core, in_partner(core, dst, subBlockId), src, params, format, words)
    if params.unitFlag and effects:
        _take_unit_flags(core, effects, params.unitFlag)
    core.execute("FIX", *effects)


def _halved(core: Core, params: FixpipeParamsV220, format: str, mode: int) -> tuple[FixpipeParamsV220, int]:
    """What each vector core gets, and the elements of L0C from the first one's part to the second one's."""
    m, n = params.mSize, params.nSize
    if mode > 2 or format == "COLUMN_MAJOR":
        raise Fault("invalid-argument", f"{core.call} has no dualDstCtl {mode} for {format}")
    if m % 2 if mode == 1 else n % (2 * SIDE):
        rule = f"an even mSize, not {m}" if mode == 1 else f"an nSize that is a multiple of 32, not {n}"
        raise Fault(
            "invalid-argument", f"{core.call} with dualDstCtl {mode} needs {rule}", fix="Round it up."
        )
    if params.quantPre != "NoQuant" or params.reluEn:
        message = f"{core.call} with dualDstCtl supports neither quantPre nor reluEn"
        core.report("invalid-argument", message, "warning", fix="Write each vector core's half on its own.")
    if mode == 1:
        return params._replace(mSize=m // 2), m // 2 * SIDE
    return params._replace(nSize=n // 2), n // 2 * params.srcStride


def _drain(
    core: Core, dst: Tensor, src: Tensor, params: FixpipeParamsV220, format: str, words: Tensor | None
) -> list[Effect]:
    source = nz(params.mSize, params.nSize, src.dtype.itemsize, params.srcStride, SIDE)
    rows_apart = params.srcNdStride * (1 if isinstance(params, FixpipeParamsArch3510) else SIDE)
    count = 1 if format == "NZ" else params.ndNum
    src_matrices = Axis(count, rows_apart * source.rows.step)
    dst_matrices = Axis(count, params.dstNdStride * dst.dtype.itemsize)
    word = params.deqScalar if "Q" in params.quantPre.removeprefix("NoQ") else None
    finish = Finish(params.reluEn, word, core.state(CopyState).atomic, params.quantPre.endswith("HYBRID"))
    effects = []
    for target in _targets(dst.dtype.itemsize, params, format):
        columns = target.columns.first, target.columns.length
        if words and params.quantPre.startswith("V"):
            finish = finish._replace(words=cut(core, words, ONE, ONE, Axis(0, 8).part(*columns)))
        result = cut(core, src, src_matrices, source.rows, source.columns.part(*columns))
        effects.append(drain(core, cut(core, dst, dst_matrices, *target), result, finish))
    return effects


def _take_unit_flags(core: Core, effects: list[Effect], unit_flag: int) -> None:
    state = core.state(MmadState)
    if not state.ever_released:
        raise Fault(
            "deadlock",
            f"{core.call} waits forever for its unit flags: no Mmad with unitFlag 3 has set them",
            fix="Give unitFlag 3 to the last Mmad of the result, or 0 to both, with a flag between.",
        )
    order(core, "M", "FIX")
    if unit_flag == 3:
        read = [each for effect in effects for each in effect.sources if each.memory.space == "L0C"]
        state.released = [
            (low, high)
            for low, high in state.released
            if not any(e.low < high and low < e.high for e in read)
        ]


def _require_types(core: Core, dst: Tensor, src: Tensor, mode: str) -> None:
    if mode not in _MODE_NAMES:
        raise Fault("unsupported", f"{core.call} with {mode} is not emulated")
    if is_small_float(dst.dtype) and not any(dst.dtype.name in each for each in core.chip.cube_types):
        raise Fault("invalid-argument", f"{core.chip.name} has no {mode}")
    source, *targets = _MODES.get(mode.removeprefix("V"), (src.dtype.name, src.dtype.name))
    if src.dtype.name != source or dst.dtype.name not in targets:
        fitting = [
            name
            for name, types in _MODES.items()
            if types[0] == src.dtype.name and dst.dtype.name in types[1:]
        ]
        fitting = ["NoQuant"] if src.dtype == dst.dtype else fitting
        fix = f"Set quantPre to QuantMode_t::{fitting[0]}." if fitting else None
        if fitting and "Q" in fitting[0].removeprefix("NoQ"):
            fix = f"Use QuantMode_t::{fitting[0]}, with the scale's float bits in deqScalar: 0x3F800000 is 1."
        message = f"{core.call} with quantPre {mode} cannot turn {src.dtype} into {dst.dtype}"
        raise Fault("invalid-argument", message, fix=fix)


def _targets(size: int, params: FixpipeParamsV220, format: str) -> list[Layout]:
    """The destination's layout, in two parts where its last columns lie differently."""
    m, n = params.mSize, params.nSize
    if format == "ROW_MAJOR":
        return [nd(m, n, size, params.dstStride)]
    if format == "COLUMN_MAJOR":
        return [nd(n, m, size, params.dstStride).transposed]
    # Bytes merge two strips of 16 into one; floats can be split into strips of 8.
    width = 2 * SIDE if size == 1 else SIDE // 2 if params.isChannelSplit and size == 4 else SIDE
    jump = params.dstStride * (size if isinstance(params, FixpipeParamsArch3510) else BLOCK)
    columns = Axis(n, size, width, jump)
    if size > 1 or not 0 < n % width <= SIDE:
        return [Layout(Axis(m, width * size), columns)]
    merged = n - n % width
    return [
        Layout(Axis(m, width), columns.part(0, merged)),
        Layout(Axis(m, SIDE), columns.part(merged, n - merged)),
    ]


@instruction("DataCopy", form=DataCopyCO12DstParams, cost="fixpipe")
def copy_from_l0c(core: Core, dst: Tensor, src: Tensor, params: DataCopyCO12DstParams) -> None:
    kind = FixpipeParamsArch3510 if core.chip.fixpipe_params_3510 and params.nz2ndEn else FixpipeParamsV220
    sizes = params.nSize, params.mSize, params.srcStride, params.dstStride
    record = kind(*sizes, bool(params.reluPre), params.quantPre)
    record = record._replace(unitFlag=params.unitFlag, isChannelSplit=params.channelSplit)
    fixpipe(core, dst, src, record, format="ROW_MAJOR" if params.nz2ndEn else "NZ", from_registers=True)


@instruction("SetFixpipeNz2ndFlag")
def set_matrices(core: Core, count: int, source_stride: int, target_stride: int) -> None:
    core.state(FixpipeState).matrices = count, source_stride, target_stride


@instruction("SetFixpipePreQuantFlag")
def set_word(core: Core, word: int) -> None:
    core.state(FixpipeState).word = word


@instruction("SetFixPipeConfig")
def set_words(core: Core, words: Tensor, isUnitFlag: bool = False) -> None:
    if words.memory.space == "FB":
        core.state(FixpipeState).words = words
    if isUnitFlag:
        state = core.state(MmadState)
        state.released, state.ever_released = [], False


@instruction("DataCopy", form=DataCopyEnhancedParams, cost="copy", limits=PIECE_LIMITS)
def copy_enhanced(
    core: Core, dst: Tensor, src: Tensor, params: DataCopyParams, extra: DataCopyEnhancedParams
) -> None:
    """How the 910A and the 310P drain L0C: through the vector unit, in fractals or in rows of them."""
    if "L0C" not in (src.memory.space, dst.memory.space) and dst.dtype == src.dtype:
        return data_copy_blocks(core, dst, src, params)
    if core.chip.has_fixpipe:
        raise Fault(
            "invalid-argument",
            f"{core.chip.name} has no DataCopy between L0C and UB",
            fix="Use Fixpipe, or run on Ascend910A or Ascend310P3.",
        )
    if extra.deqScale != "DEQ_NONE" or extra.blockMode not in ("BLOCK_MODE_MATRIX", "BLOCK_MODE_VECTOR"):
        raise Fault("unsupported", f"DataCopy with {extra.blockMode} and {extra.deqScale} is not emulated")
    length = SIDE * SIDE if extra.blockMode == "BLOCK_MODE_MATRIX" else SIDE

    def pieces(tensor: Tensor, gap: int) -> tuple[Axis, ...]:
        size, in_l0c = tensor.dtype.itemsize, tensor.memory.space == "L0C"
        step = (SIDE * SIDE if in_l0c else length) * size
        pitch = params.blockLen * step + gap * (step if in_l0c else BLOCK)
        return Axis(params.blockCount, pitch), Axis(params.blockLen, step), Axis(length, size)

    target, source = (
        cut(core, dst, *pieces(dst, params.dstStride)),
        cut(core, src, *pieces(src, params.srcStride)),
    )
    return core.execute("V", drain(core, target, source, Finish(extra.isRelu)))
