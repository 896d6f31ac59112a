"""Lanewise vector instructions. Each ends in `count`, or in `mask, repeats, params`."""

from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.lanes import (
    ALL_LANES,
    MaskRegister,
    lane_operands,
    library_scratch,
    run_lanewise,
)
from ututil_simulators.emulator.machine.registry import api_enum, instruction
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
# On the 950 these flush subnormal numbers to zero, unless their config asks to keep them.
_FLUSHING = {"Exp", "Ln", "Sqrt", "Rsqrt", "Reciprocal", "Div"}


def _on_this_chip(core: Core, name: str, compute: Compute, dtype: np.dtype, subnormals: bool) -> Compute:
    if name in _FLUSHING and core.chip.flushes_subnormals and not subnormals:
        compute = without_subnormals(compute, dtype)
    return with_overflow_mode(core, dtype, compute)


def lanewise(name: str, compute: Compute, sources: int) -> None:
    """`name(dst, *sources, extent)`."""

    @instruction(name)
    def run(core: Core, *arguments: Any, isSetMask: bool = True, subnormals: bool = False) -> None:
        dst, *operands = lane_operands(core, arguments[: sources + 1], arguments[sources + 1 :], isSetMask)
        run_lanewise(core, _on_this_chip(core, name, compute, dst.dtype, subnormals), dst, operands)


def with_scalar(name: str, compute: Compute) -> None:
    """`name(dst, src, scalar, extent)`. The 950 also takes the scalar first, or in a tensor."""

    @instruction(name)
    def run(
        core: Core,
        dst: Tensor,
        a: Any,
        b: Any,
        *extent: Any,
        isSetMask: bool = True,
        scalarTensorIndex: int = 1,
    ) -> None:
        scalar_first = not isinstance(a, Tensor) or (isinstance(b, Tensor) and scalarTensorIndex == 0)
        src, scalar = (b, a) if scalar_first else (a, b)
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        ordered: Compute = (lambda x, y: compute(y, x)) if scalar_first else compute
        ordered = with_overflow_mode(core, dst.dtype, ordered)
        if isinstance(scalar, Tensor):
            run_lanewise(
                core, ordered, target, [source, scalar.strided(source.shape, (0,) * len(source.shape))]
            )
        else:
            value = as_scalar(scalar, src.dtype)
            run_lanewise(core, lambda x: ordered(x, value), target, [source])


def estimated(name: str, estimate: Compute, exact: Compute, remedy: str) -> None:
    @instruction(name)
    def run(
        core: Core, dst: Tensor, src: Tensor, *extent: Any, isSetMask: bool = True, subnormals: bool = False
    ) -> None:
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        compute = exact if core.chip.exact_reciprocal else estimate
        if compute is estimate:
            message = f"{name} is an estimate on {core.chip.name}, wrong by up to about 0.3%"
            core.report("truncation", message, "warning", fix=f"If the result must be closer, use {remedy}.")
        run_lanewise(core, _on_this_chip(core, name, compute, dst.dtype, subnormals), target, [source])


def bitwise(name: str, sources: int) -> None:
    @instruction(name)
    def run(core: Core, *arguments: Any, isSetMask: bool = True) -> None:
        tensors, extent = arguments[: sources + 1], arguments[sources + 1 :]
        if core.chip.bitwise_counts_16_bits and tensors[0].dtype.itemsize != 2:
            # This chip has only the 16-bit instruction, and the count is of those lanes whatever the type.
            tensors = tuple(tensor.ReinterpretCast(np.uint16) for tensor in tensors)
        dst, *operands = lane_operands(core, tensors, extent, isSetMask)
        run_lanewise(core, BITWISE[name], dst, operands, "bits")


def accumulating(compute: Compute, *names: str) -> None:
    """`dst = compute(dst, src0, src1)`, in the destination's type. The product is rounded before the sum."""

    @instruction(*names)
    def run(
        core: Core, dst: Tensor, src0: Tensor, src1: Tensor, *extent: Any, isSetMask: bool = True
    ) -> None:
        operands = lane_operands(core, (dst, src0, src1), extent, isSetMask)
        widened = with_overflow_mode(
            core, dst.dtype, lambda *values: compute(*(each.astype(dst.dtype, copy=False) for each in values))
        )
        run_lanewise(core, widened, operands[0], operands)


for _name, _compute in UNARY.items():
    lanewise(_name, _compute, sources=1)
for _name, _compute in BINARY.items():
    lanewise(_name, _compute, sources=2)
    with_scalar(f"{_name}s", _compute)
lanewise("AddRelu", lambda a, b: relu(a + b), sources=2)
lanewise("SubRelu", lambda a, b: relu(a - b), sources=2)
lanewise("AbsSub", abs_difference, sources=2)
lanewise("Prelu", leaky_relu, sources=2)
with_scalar("LeakyRelu", leaky_relu)
with_scalar("Ands", BITWISE["And"])
with_scalar("Ors", BITWISE["Or"])
estimated("Reciprocal", estimate_reciprocal, precisely(np.reciprocal), "Div")
estimated("Rsqrt", estimate_inverse_root, precisely(lambda a: 1 / np.sqrt(a)), "Sqrt and Div")
bitwise("And", sources=2)
bitwise("Or", sources=2)
bitwise("Not", sources=1)
accumulating(lambda dst, a, b: a * b + dst, "MulAddDst")
accumulating(lambda dst, a, b: a * dst + b, "FusedMulAdd")
accumulating(lambda dst, a, b: relu(a * dst + b), "MulAddRelu", "FusedMulAddRelu")


@instruction("ShiftLeft", "ShiftRight")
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


@instruction("Axpy")
def axpy(core: Core, dst: Tensor, src: Tensor, scalar: Any, *extent: Any, isSetMask: bool = True) -> None:
    """`dst += scalar * src`. The library's form takes a scratch tensor before the count."""
    factor = as_scalar(scalar, src.dtype).astype(dst.dtype)
    compute = with_overflow_mode(
        core, dst.dtype, lambda old, a: a.astype(dst.dtype, copy=False) * factor + old
    )
    if isinstance(extent[0], Tensor):
        scratch, count = extent
        target, source = lane_operands(core, (dst, src), (count,), set_mask=True)
        spoilt = library_scratch(core, scratch, count * src.dtype.itemsize, target)
        core.execute("V", Effect(target, (target, source), compute), *spoilt)
    else:
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        run_lanewise(core, compute, target, [target, source])


@instruction("SetVectorMask")
def set_vector_mask(core: Core, *mask: int, mode: str = "NORMAL") -> None:
    """Takes a count, or the high and the low word."""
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


@instruction("SetMaskNorm")
def set_mask_normal(core: Core) -> None:
    core.state(MaskRegister).counter = False
