"""The tensor calls that only the Ascend 950 has."""

from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.copy.copies import unchanged
from ututil_simulators.emulator.instructions.highlevel.library import elementwise, register_function
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.functions import OF_ONE
from ututil_simulators.emulator.numerics.lanewise import (
    BITWISE,
    Compute,
    as_scalar,
    exp_of_difference,
    fused_multiply_add,
    high_product,
)
from ututil_simulators.emulator.numerics.rounding import convert

_LOGIC: dict[str, Compute] = {"And": np.bitwise_and, "Or": np.bitwise_or, "Xor": np.bitwise_xor}

register_function("IsNan", np.isnan, 1)
register_function("IsInf", np.isinf, 1)
register_function("IsFinite", np.isfinite, 1)
register_function("Rint", OF_ONE["Round"], 1)
register_function("LogicalNot", lambda a: a == 0, 1)
register_function("BitwiseNot", BITWISE["Not"], 1)
register_function("Fma", fused_multiply_add, 3)
register_function("Clamp", lambda a, low, high: np.minimum(np.maximum(a, low), high), 3)
register_function("ExpSub", exp_of_difference, 2)


def _logic(name: str, join: Compute) -> None:
    register_function(f"Bitwise{name}", BITWISE[name], 2)
    register_function(f"Logical{name}", lambda a, b: join(a != 0, b != 0), 2)


for _name, _join in _LOGIC.items():
    _logic(_name, _join)


@instruction("Where")
def where(core: Core, dst: Tensor, a: Any, b: Any, condition: Tensor, count: int) -> None:
    """Either choice may be a scalar."""
    if not isinstance(a, Tensor):
        first = as_scalar(a, dst.dtype)
        elementwise(core, lambda pick, other: np.where(pick, first, other), dst, (condition, b), (count,))
        return
    choices = [each.span(count) for each in (a, b) if isinstance(each, Tensor)]
    compute = (
        np.where if isinstance(b, Tensor) else lambda pick, x: np.where(pick, x, as_scalar(b, dst.dtype))
    )
    core.execute("V", Effect(dst.span(count), (condition.span(count), *choices), compute, "select"))


@instruction("Truncate")
def truncate(core: Core, dst: Tensor, src: Tensor, count: int, roundMode: str) -> None:
    elementwise(core, lambda values: convert(values, dst.dtype, roundMode), dst, (src,), (count,))


@instruction("SinCos")
def sine_and_cosine(core: Core, sines: Tensor, cosines: Tensor, src: Tensor, *rest: Any) -> None:
    count = rest[-1]
    parts = (sines, OF_ONE["Sin"]), (cosines, OF_ONE["Cos"])
    core.execute("V", *[Effect(dst.span(count), (src.span(count),), compute) for dst, compute in parts])


@instruction("Mull")
def multiply_long(core: Core, low: Tensor, high: Tensor, a: Tensor, b: Tensor, count: int) -> None:
    sources = a.span(count), b.span(count)
    core.execute(
        "V",
        Effect(high.span(count), sources, high_product),
        Effect(low.span(count), sources, np.multiply),
    )


def _every_other(tensor: Tensor, count: int, first: int) -> Any:
    size = tensor.dtype.itemsize
    return tensor.strided((count,), (2 * size,), first * size)


@instruction("Interleave")
def interleave(core: Core, first: Tensor, second: Tensor, a: Tensor, b: Tensor, count: int) -> None:
    half = count // 2
    effects = [
        Effect(_every_other(dst, half, side), (src[part * half].span(half),), unchanged, "bits")
        for part, dst in enumerate((first, second))
        for side, src in enumerate((a, b))
    ]
    core.execute("V", *effects)


@instruction("DeInterleave")
def deinterleave(core: Core, evens: Tensor, odds: Tensor, *rest: Any) -> None:
    """From one source or two, each of `count` elements."""
    *sources, count = rest
    half = count // 2
    effects = [
        Effect(dst[part * half].span(half), (_every_other(src, half, side),), unchanged, "bits")
        for part, src in enumerate(sources)
        for side, dst in enumerate((evens, odds))
    ]
    core.execute("V", *effects)
