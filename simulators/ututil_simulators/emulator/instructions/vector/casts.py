"""Cast, and the arithmetic that ends in one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import is_complex, is_packed, is_signed, is_small_float
from ututil_simulators.chips import KIB
from ututil_simulators.emulator.instructions.declarations import FROM_310P, VECTOR
from ututil_simulators.emulator.machine.control import (
    ONE_MODE_FOR_ALL,
    control_bits,
    saturates_floats,
    wraps_integers,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.lanes import (
    REPEAT_BYTES,
    Lanes,
    counted_lanes,
    lane_operands,
    masked_lanes,
    run_lanewise,
)
from ututil_simulators.emulator.machine.modes import Mode
from ututil_simulators.emulator.machine.registry import api_enum, instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics import small_floats
from ututil_simulators.emulator.numerics.lanewise import HALF, Compute, relu, with_overflow_mode
from ututil_simulators.emulator.numerics.rounding import ROUNDINGS, convert, converter
from ututil_simulators.emulator.numerics.small_floats import require_rounding, small_float_cast

api_enum("RoundMode", " ".join([*ROUNDINGS, "CAST_HYBRID"]))

_FIVE = "RINT FLOOR CEIL ROUND TRUNC"
_FIRST_CASTS = {
    "i8>f16 u8>f16 i16>f16 f16>f32 i32>f32": "NONE",
    "f16>i8 f16>u8": "NONE FLOOR CEIL ROUND TRUNC",
    # The reference prints the second of these as float to int64, on chips that have no int64.
    "f16>i32 f32>i32": _FIVE,
    "f32>f16": "NONE ODD",
}
_SECOND_CASTS = {
    "i8>f16 u8>f16 i16>f32 f16>f32 bf16>f32 i32>i16 i32>i64 i64>i32": "NONE",
    "i16>f16 f16>i8 f16>u8 i32>f32 i32>f16": f"NONE {_FIVE}",
    "f16>i16 f16>i32 bf16>i32 f32>i16 f32>i32 f32>i64 f32>bf16 f32>f32 i64>f32": _FIVE,
    "f32>f16": f"NONE {_FIVE} ODD",
}
_INT4_CASTS = {"i4>f16": "NONE", "f16>i4": f"NONE {_FIVE}"}
_CAST_ROWS = {
    "910A": _FIRST_CASTS,
    "310P": _FIRST_CASTS | {"f16>i4 i32>i16": "NONE", "f16>i16": "RINT", "i32>f16": f"NONE {_FIVE}"},
    "310B": _SECOND_CASTS,
    "910B": _SECOND_CASTS | _INT4_CASTS,
    "950": _SECOND_CASTS
    | _INT4_CASTS
    | {
        "i4>i16 i4>bf16 i8>i16 i8>i32 u8>u16 u8>u32 i16>i4 i16>u8 i16>i32 i16>u32 u16>u8 u16>u32": "NONE",
        "i32>u8 i32>u16 u32>u8 u32>i16 u32>u16": "NONE",
        "f16>bf16 bf16>f16 i64>f64 f64>bf16 f64>f32": _FIVE,
        "f64>i32 f64>i64": "TRUNC",
        "e4m3>f32 e5m2>f32 hif8>f16 hif8>f32 e2m1>bf16 e1m2>bf16": "NONE",
        "f32>e4m3 f32>e5m2": "RINT",
        "f16>hif8 f32>hif8": "ROUND HYBRID",
        "bf16>e2m1 bf16>e1m2": _FIVE,
    },
}
# By chip family and pair of types, Cast's rounding modes.
_ROUNDINGS = {
    family: {pair: tuple(modes.split()) for pairs, modes in rows.items() for pair in pairs.split()}
    for family, rows in _CAST_ROWS.items()
}
_CAST = replace(VECTOR, cost="cast", typed="src")


@dataclass
class DeqScale(Mode):
    """The register that scales a cast from int32 to half."""

    scale: float | None = None


@instruction("SetDeqScale")
def set_deq_scale(core: Core, scale: Any) -> None:
    core.state(DeqScale).scale = float(np.float16(scale))


def _dequantise(core: Core) -> Compute:
    scale = core.state(DeqScale).scale
    if scale is None and core.chip.deq_scale_must_be_set:
        core.report(
            "uninitialized",
            f"{core.call} from int32 to half multiplies by a scale that this core has not set",
            fix="Call SetDeqScale(half(1.0)) first.",
        )
    return lambda values: (values.astype(np.float64) * (1.0 if scale is None else scale)).astype(HALF)


@instruction(
    "Cast",
    like=_CAST,
    types={family: " ".join(pairs) for family, pairs in _ROUNDINGS.items()},
    roundings=_ROUNDINGS,
    waits=(
        Wait(
            "S",
            "V",
            before=True,
            when=lambda call: call.chip.masks_pass_through_ub and isinstance(call["mask"], Sequence),
        ),
    ),
)
def cast(core: Core, dst: Tensor, src: Tensor, mode: str, *extent: Any, isSetMask: bool = True) -> None:
    require_rounding(core, dst.dtype, mode)
    if is_complex(dst.dtype) or is_complex(src.dtype):
        raise Fault("unsupported", "Cast of complex numbers is not emulated")
    if is_packed(dst.dtype) or is_packed(src.dtype):
        _cast_nibbles(core, dst, src, mode, extent, isSetMask)
        return
    target, source = lane_operands(core, (dst, src), extent, isSetMask)
    if is_small_float(dst.dtype) or is_small_float(src.dtype):
        # The library asks for saturation, which counts once the global mode is off.
        saturates = saturates_floats(core) or not control_bits(core) & ONE_MODE_FOR_ALL
        run_lanewise(core, small_float_cast(core, dst.dtype, mode, saturates), target, [source])
        return
    scaled = src.dtype == np.int32 and dst.dtype == HALF
    compute = _dequantise(core) if scaled else converter(src.dtype, dst.dtype, mode, wraps_integers(core))
    run_lanewise(core, with_overflow_mode(core, dst.dtype, compute), target, [source])


def _cast_nibbles(core: Core, dst: Tensor, src: Tensor, mode: str, extent: Any, set_mask: bool) -> None:
    """A byte holds two values, the first in its low half. A pair is converted if its first value is."""
    packing = is_packed(dst.dtype)
    packed, plain = (dst, src) if packing else (src, dst)
    packed, size = packed.ReinterpretCast(np.uint8), plain.dtype.itemsize
    width = REPEAT_BYTES // size
    if len(extent) == 1:
        lanes, packed_strides, plain_strides = (
            counted_lanes(core, width, extent[0], set_mask),
            (1, width // 64),
            (1, 8),
        )
    else:
        lanes = masked_lanes(core, width, extent[0], extent[1], set_mask)
        packed_strides, plain_strides = extent[2].strides[:: 1 if packing else -1]
    even = sum(1 << pair for pair in range(width // 2) if lanes.active >> 2 * pair & 1)
    halved = Lanes(width // 2, lanes.repeats, even, lanes.total and (lanes.total + 1) // 2)
    firsts = halved.of(plain.ReinterpretCast(f"u{2 * size}"), *plain_strides).offsets() - plain.start
    offsets = firsts[..., None] + [0, size]
    if packing and lanes.total and lanes.total % 2:
        offsets[-1, 1] -= size  # the spare half of the last byte is nobody's, so its source may be unwritten
    pairs = plain.picked(offsets)
    places = halved.of(packed, *packed_strides).offsets()[..., None] - packed.start
    bytes_ = (dst if packing else src).picked(places)

    def pack(values: np.ndarray) -> np.ndarray:
        stored = small_floats.pack(values[..., :1], values[..., 1:], dst.dtype, mode, saturates=True)
        return stored.view(dst.dtype)

    def unpack(values: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [small_floats.unpack(values.view(np.uint8), half, src.dtype, dst.dtype) for half in (0, 1)], -1
        )

    core.execute("V", Effect(bytes_, (pairs,), pack) if packing else Effect(pairs, (bytes_,), unpack))


@instruction("CastDequant", "CastDeq", like=_CAST, types={"910B 950": "i32>f16"})
def cast_dequant(core: Core, dst: Tensor, src: Tensor, *extent: Any, isSetMask: bool = True) -> None:
    if src.dtype != np.int32:
        raise Fault("unsupported", f"{core.call} from {src.dtype} is not emulated")
    cast(core, dst, src, "CAST_NONE", *extent, isSetMask=isSetMask)


@instruction(
    "AddDeqRelu",
    like=_CAST,
    types={"310P 910B 950": "i32>f16"},
    typed="src0",
    borrows=lambda call: 8 * KIB * call.chip.select_needs_scratch,  # where Select has its own
)
def add_deq_relu(
    core: Core, dst: Tensor, src0: Tensor, src1: Tensor, *extent: Any, isSetMask: bool = True
) -> None:
    target, *sources = lane_operands(core, (dst, src0, src1), extent, isSetMask)
    scale = _dequantise(core)
    run_lanewise(core, with_overflow_mode(core, HALF, lambda x, y: relu(scale(x + y))), target, sources)


def then_cast(name: str, compute: Compute, types: Mapping[str, str]) -> None:
    @instruction(name, like=_CAST, types=types, typed="src0")
    def run(
        core: Core, dst: Tensor, src0: Tensor, src1: Tensor, *extent: Any, isSetMask: bool = True
    ) -> None:
        target, *sources = lane_operands(core, (dst, src0, src1), extent, isSetMask)
        # Integer sums saturate with the cast instead of wrapping before it.
        wide = np.int64 if is_signed(src0.dtype) else src0.dtype
        narrowed = with_overflow_mode(
            core, dst.dtype, lambda x, y: convert(compute(x.astype(wide), y.astype(wide)), dst.dtype)
        )
        run_lanewise(core, narrowed, target, sources)


_RECTIFIED = {
    FROM_310P: "f16>i8 i16>i8 f32>f16",
    "310B": "f16>i8 f32>f16",
    "950": "f16>i8 i16>i8 f32>f16 i64>f32 i64>i32",
}
then_cast("AddReluCast", lambda a, b: relu(a + b), _RECTIFIED)
then_cast("SubReluCast", lambda a, b: relu(a - b), _RECTIFIED)
then_cast("MulCast", np.multiply, {FROM_310P: "f16>i8 f16>u8", "950": "f16>i8 f16>u8 i64>f32 i64>i32"})


@instruction("ScalarCast")
def scalar_cast(core: Core, value: Any, dtype: Any, mode: str) -> np.generic:
    return convert(np.array([value], np.float32), np.dtype(dtype), mode)[0]
