"""Lanewise vector instructions. Each ends in `count`, or in `mask, repeats, params`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    B32,
    EVERY_CHIP,
    EXTENT,
    FLOATS,
    FROM_310B,
    FROM_310P,
    INTEGERS,
    LONG,
    NUMBERS,
    SIGNED,
    VECTOR,
    WORDS,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import WithScalar
from ututil_simulators.emulator.machine.lanes import lane_operands, run_lanewise
from ututil_simulators.emulator.machine.modes import ALL_LANES, COUNTER_MODE, Lasting, MaskRegister
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_enum, instruction
from ututil_simulators.emulator.machine.rules import Scratch
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import (
    BINARY,
    BITWISE,
    UNARY,
    Compute,
    abs_difference,
    as_scalar,
    estimate_inverse_root,
    estimate_reciprocal,
    leaky_relu,
    precisely,
    relu,
    shift_left,
    shift_right,
    with_overflow_mode,
    without_subnormals,
)

api_enum("MaskMode", "NORMAL COUNTER")
_WIDENING = "f16>f16 f32>f32 f16>f32"


def _on_this_chip(core: Core, compute: Compute, dtype: np.dtype, flushes: bool) -> Compute:
    """On the 950 some calls flush subnormal numbers to zero, unless their config asks to keep them."""
    if flushes and core.chip.flushes_subnormals:
        compute = without_subnormals(compute, dtype)
    return with_overflow_mode(core, dtype, compute)


def unary(name: str, compute: Compute, types: Mapping[str, str], flushes: bool = False, **rules: Any) -> None:
    @instruction(name, like=VECTOR, types=types, **rules)
    def run(
        core: Core, dst: Tensor, src: Tensor, *extent: Any, isSetMask: bool = True, subnormals: bool = False
    ) -> None:
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        run_lanewise(
            core, _on_this_chip(core, compute, dst.dtype, flushes and not subnormals), target, [source]
        )


def binary(
    name: str, compute: Compute, types: Mapping[str, str], flushes: bool = False, **rules: Any
) -> None:
    @instruction(name, like=VECTOR, types=types, **rules)
    def run(
        core: Core,
        dst: Tensor,
        src0: Tensor,
        src1: Tensor,
        *extent: Any,
        isSetMask: bool = True,
        subnormals: bool = False,
    ) -> None:
        target, *sources = lane_operands(core, (dst, src0, src1), extent, isSetMask)
        run_lanewise(
            core, _on_this_chip(core, compute, dst.dtype, flushes and not subnormals), target, sources
        )


def with_scalar(name: str, compute: Compute, types: Mapping[str, str], **rules: Any) -> None:
    """The 950 also takes the scalar first, or in a tensor."""

    @instruction(name, like=VECTOR, types=types, varying="scalar", **rules)
    def run(
        core: Core,
        dst: Tensor,
        src: Any,
        scalar: Any,
        *extent: Any,
        isSetMask: bool = True,
        scalarTensorIndex: int = 1,
    ) -> None:
        scalar_first = not isinstance(src, Tensor) or (isinstance(scalar, Tensor) and scalarTensorIndex == 0)
        if scalar_first:
            src, scalar = scalar, src
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        ordered: Compute = (lambda x, y: compute(y, x)) if scalar_first else compute
        ordered = with_overflow_mode(core, dst.dtype, ordered)
        if isinstance(scalar, Tensor):
            run_lanewise(
                core, ordered, target, [source, scalar.strided(source.shape, (0,) * len(source.shape))]
            )
        else:
            run_lanewise(core, WithScalar(ordered, as_scalar(scalar, src.dtype)), target, [source])


def estimated(name: str, estimate: Compute, exact: Compute, remedy: str, types: Mapping[str, str]) -> None:
    @instruction(name, like=VECTOR, types=types, cost="slow-vector")
    def run(
        core: Core, dst: Tensor, src: Tensor, *extent: Any, isSetMask: bool = True, subnormals: bool = False
    ) -> None:
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        compute = exact if core.chip.exact_reciprocal else estimate
        if compute is estimate:
            message = f"{name} is an estimate on {core.chip.name}, wrong by up to about 0.3%"
            core.report("truncation", message, "warning", fix=f"If the result must be closer, use {remedy}.")
        run_lanewise(core, _on_this_chip(core, compute, dst.dtype, not subnormals), target, [source])


def _masked_in_16_bits(call: PreparedCall) -> tuple[str, str] | None:
    wide = call["repeats"] is not None and call["dst"].dtype.itemsize > 2
    if wide and call.chip.bitwise_counts_16_bits:
        lack = f"has no {call.name} of {call['dst'].dtype} in the form with a mask"
        return lack, "ReinterpretCast the tensors to uint16_t, and count the mask in those."
    return None


def bitwise(name: str, names: str, types: Mapping[str, str], **rules: Any) -> None:
    """`names` are those of its tensors."""
    count = len(names.split())

    @instruction(name, like=VECTOR, types=types, rest=f"{names} count | {names} mask repeats params", **rules)
    def run(core: Core, *arguments: Any, isSetMask: bool = True) -> None:
        tensors, extent = arguments[:count], arguments[count:]
        if core.chip.bitwise_counts_16_bits and tensors[0].dtype.itemsize != 2:
            # This chip has only the 16-bit instruction, and the count is of those lanes whatever the type.
            tensors = tuple(tensor.ReinterpretCast(np.uint16) for tensor in tensors)
        dst, *operands = lane_operands(core, tensors, extent, isSetMask)
        run_lanewise(core, BITWISE[name], dst, operands, "bits")


def accumulating(name: str, compute: Compute, types: Mapping[str, str]) -> None:
    """`dst = compute(dst, src0, src1)`, in the destination's type. The product is rounded before the sum."""

    @instruction(name, like=VECTOR, types=types, typed="src0", overlap="updates")
    def run(
        core: Core, dst: Tensor, src0: Tensor, src1: Tensor, *extent: Any, isSetMask: bool = True
    ) -> None:
        operands = lane_operands(core, (dst, src0, src1), extent, isSetMask)
        widened = with_overflow_mode(
            core, dst.dtype, lambda *values: compute(*(each.astype(dst.dtype, copy=False) for each in values))
        )
        run_lanewise(core, widened, operands[0], operands)


_SUMS = {"910A": f"i32 {FLOATS}", FROM_310P: SIGNED}
_SCALED = {"910A": FLOATS, FROM_310P: SIGNED}
_BOUNDED = {FROM_310P: SIGNED, "950": f"i8 u8 {SIGNED} bf16 {LONG}"}
_RECTIFIED = {FROM_310P: f"i16 {FLOATS}", "310B": FLOATS, "950": f"i16 {FLOATS} {LONG}"}
_FUSED = {FROM_310P: FLOATS, "950": f"{FLOATS} bf16 {LONG}"}
_BITS = {EVERY_CHIP: "i16 u16", "910B": "i16 u16 i32 u32", "950": INTEGERS}

unary("Exp", UNARY["Exp"], {EVERY_CHIP: FLOATS}, flushes=True, cost="slow-vector")
unary("Ln", UNARY["Ln"], {EVERY_CHIP: FLOATS}, flushes=True, cost="slow-vector")
unary("Sqrt", UNARY["Sqrt"], {EVERY_CHIP: FLOATS}, flushes=True, cost="slow-vector")
unary("Abs", UNARY["Abs"], {EVERY_CHIP: FLOATS, "310B": f"i16 {FLOATS}", "950": f"i8 {SIGNED} i64"})
unary("Relu", UNARY["Relu"], {"910A": "f16", FROM_310P: f"i32 {FLOATS}", "950": f"i32 i64 {FLOATS}"})
unary("Neg", UNARY["Neg"], {"950": f"i8 {SIGNED} i64"})
estimated(
    "Reciprocal",
    estimate_reciprocal,
    precisely(np.reciprocal),
    "Div with a tensor of ones",
    {EVERY_CHIP: FLOATS, "950": f"{FLOATS} {LONG}"},
)
estimated(
    "Rsqrt", estimate_inverse_root, precisely(lambda a: 1 / np.sqrt(a)), "Sqrt and Div", {EVERY_CHIP: FLOATS}
)

binary("Add", BINARY["Add"], _SUMS | {"950": f"{NUMBERS} c64"}, overlap="accumulates")
binary("Sub", BINARY["Sub"], _SUMS | {"950": f"{NUMBERS} c64"}, overlap="accumulates", algebra="difference")
binary("Mul", BINARY["Mul"], _SUMS | {"950": f"{WORDS} {LONG} c64"}, overlap="accumulates", algebra="product")
binary(
    "Div",
    BINARY["Div"],
    {EVERY_CHIP: FLOATS, "950": f"i16 u16 f16 {B32} {LONG} c64"},
    flushes=True,
    cost="slow-vector",
)
binary("Max", BINARY["Max"], _SUMS | {"950": NUMBERS}, overlap="accumulates")
binary("Min", BINARY["Min"], _SUMS | {"950": NUMBERS}, overlap="accumulates")
binary("AddRelu", lambda a, b: relu(a + b), _RECTIFIED, overlap="accumulates")
binary("SubRelu", lambda a, b: relu(a - b), _RECTIFIED, overlap="accumulates")
binary("AbsSub", abs_difference, {"950": FLOATS})
binary("Prelu", leaky_relu, {"950": FLOATS})

with_scalar("Adds", BINARY["Add"], _SCALED | {"950": f"i8 u8 {SIGNED} bf16 {LONG} c64"})
with_scalar("Subs", BINARY["Sub"], {"950": f"{SIGNED} bf16 {LONG} c64"})
with_scalar("Muls", BINARY["Mul"], _SCALED | {"950": f"{SIGNED} bf16 {LONG} c64"}, algebra="product")
with_scalar("Divs", BINARY["Div"], {"950": f"{FLOATS} {LONG} c64"}, cost="slow-vector")
with_scalar("Maxs", BINARY["Max"], _BOUNDED)
with_scalar("Mins", BINARY["Min"], _BOUNDED)
with_scalar("LeakyRelu", leaky_relu, {FROM_310P: FLOATS})
with_scalar("Ands", BITWISE["And"], {"950": f"i16 u16 {LONG}"})
with_scalar("Ors", BITWISE["Or"], {"950": f"i16 u16 {LONG}"})

bitwise("And", "dst src0 src1", _BITS, algebra="and", requires=_masked_in_16_bits)
bitwise("Or", "dst src0 src1", _BITS, algebra="or", requires=_masked_in_16_bits)
bitwise("Not", "dst src", {EVERY_CHIP: "i16 u16", "950": f"{INTEGERS} {FLOATS}"})

accumulating(
    "MulAddDst",
    lambda dst, a, b: a * b + dst,
    {
        FROM_310P: _WIDENING,
        "310B": "f16>f16 f32>f32 i16>i16 u16>u16 i32>i32 u32>u32",
        "950": f"{_WIDENING} i64>i64 u64>u64",
    },
)
accumulating("FusedMulAdd", lambda dst, a, b: a * dst + b, _FUSED)
for _name in ("MulAddRelu", "FusedMulAddRelu"):
    accumulating(_name, lambda dst, a, b: relu(a * dst + b), _FUSED)


@instruction("ShiftLeft", "ShiftRight", like=VECTOR, types={FROM_310B: "i16 u16 i32 u32", "950": INTEGERS})
def shift(
    core: Core,
    dst: Tensor,
    src: Tensor,
    distance: Any,
    *extent: Any,
    isSetMask: bool = True,
    roundEn: bool = False,
) -> None:
    compute: Compute = shift_left if core.call == "ShiftLeft" else lambda a, b: shift_right(a, b, roundEn)
    if isinstance(distance, Tensor):
        target, *sources = lane_operands(core, (dst, src, distance), extent, isSetMask)
        run_lanewise(core, compute, target, sources)
    else:
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        run_lanewise(core, lambda a: compute(a, distance), target, [source])


@instruction(
    "Axpy",
    like=VECTOR,
    rest=f"{EXTENT} | scratch count",
    types={EVERY_CHIP: _WIDENING, "950": f"{_WIDENING} bf16>bf16 i64>i64 u64>u64"},
    typed="src",
    overlap="updates",
    scratch=Scratch(lambda call, first: call["count"] * call["src"].dtype.itemsize),
    varying="scalar",
)
def axpy(core: Core, dst: Tensor, src: Tensor, scalar: Any, *extent: Any, isSetMask: bool = True) -> None:
    """`dst += scalar * src`. The form with a scratch tensor is the library's."""

    def compute(old: np.ndarray, a: np.ndarray, factor: np.generic) -> np.ndarray:
        return a.astype(dst.dtype, copy=False) * factor.astype(dst.dtype) + old

    scaled = WithScalar(with_overflow_mode(core, dst.dtype, compute), as_scalar(scalar, src.dtype))
    if isinstance(extent[0], Tensor):
        extent, isSetMask = extent[1:], True
    target, source = lane_operands(core, (dst, src), extent, isSetMask)
    run_lanewise(core, scaled, target, [target, source])


@instruction("SetVectorMask", rest="count | high low")
def set_vector_mask(core: Core, *mask: int, mode: str = "NORMAL") -> None:
    register = core.state(MaskRegister)
    if len(mask) == 2:
        register.bits = mask[0] % 2**64 << 64 | mask[1] % 2**64
    else:
        register.bits = mask[0] if mode == "COUNTER" else (1 << max(0, min(mask[0], 128))) - 1


@instruction("ResetMask")
def reset_mask(core: Core) -> None:
    core.state(MaskRegister).bits = ALL_LANES


@instruction("SetMaskCount")
def set_mask_count(core: Core) -> None:
    core.state(MaskRegister).counter = True
    core.state(Lasting).switch(COUNTER_MODE, True, core.site, "SetMaskNorm and ResetMask")


@instruction("SetMaskNorm")
def set_mask_normal(core: Core) -> None:
    core.state(MaskRegister).counter = False
