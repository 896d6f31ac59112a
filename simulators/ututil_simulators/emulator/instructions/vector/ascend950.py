"""The tensor calls that only the Ascend 950 has."""

from dataclasses import replace
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    ANY,
    FLOATS,
    FULL_MASK,
    INTEGERS,
    NUMBERS,
    REARRANGE,
)
from ututil_simulators.emulator.instructions.highlevel.library import elementwise, register_function
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, unchanged
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Rules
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

_PLAIN = Rules("vector", reusable=True)
_COUNTED = replace(_PLAIN, leaves=(FULL_MASK,))


def _function(name: str, compute: Compute, inputs: str, types: str) -> None:
    register_function(name, compute, inputs, like=_COUNTED, types={"950": types})


_function("IsNan", np.isnan, "src", f"bool {FLOATS} bf16")
_function("IsInf", np.isinf, "src", f"bool {FLOATS} bf16")
_function("IsFinite", np.isfinite, "src", f"bool {FLOATS} bf16")
_function("Rint", OF_ONE["Round"], "src", FLOATS)
_function("LogicalNot", lambda a: a == 0, "src", "bool")
_function("BitwiseNot", BITWISE["Not"], "src", INTEGERS)
_function("Fma", fused_multiply_add, "src0 src1 src2", FLOATS)
_function("Clamp", lambda a, low, high: np.minimum(np.maximum(a, low), high), "src min max", NUMBERS)
_function("ExpSub", exp_of_difference, "src0 src1", FLOATS)


def _logic(name: str, join: Compute) -> None:
    _function(f"Bitwise{name}", BITWISE[name], "src0 src1", INTEGERS)
    _function(f"Logical{name}", lambda a, b: join(a != 0, b != 0), "src0 src1", "bool")


for _name, _join in _LOGIC.items():
    _logic(_name, _join)


@instruction("LogicalAnds", "LogicalOrs", like=_COUNTED, types={"950": "bool"})
def logic_with_scalar(
    core: Core, dst: Tensor, src0: Any, src1: Any, count: int, scalarTensorIndex: int = 1
) -> None:
    """Either source is the scalar. Of two tensors, one gives its first element."""
    index = (
        scalarTensorIndex
        if isinstance(src0, Tensor) == isinstance(src1, Tensor)
        else isinstance(src0, Tensor)
    )
    vector, scalar = (src0, src1) if index else (src1, src0)
    if isinstance(scalar, Tensor):
        scalar = core.read_addresses(scalar.span(1))[0]
    join = np.logical_and if core.call == "LogicalAnds" else np.logical_or
    core.execute("V", Effect(dst.span(count), (vector.span(count),), lambda x: join(x != 0, scalar != 0)))


@instruction("Where", like=_COUNTED, types={"950": ANY})
def where(core: Core, dst: Tensor, a: Any, b: Any, condition: Tensor, count: int) -> None:
    """Either choice may be a scalar."""
    if not isinstance(a, Tensor):
        first = as_scalar(a, dst.dtype)
        elementwise(core, lambda pick, other: np.where(pick, first, other), dst, (condition, b))
        return
    choices = [each.span(count) for each in (a, b) if isinstance(each, Tensor)]
    compute = (
        np.where if isinstance(b, Tensor) else lambda pick, x: np.where(pick, x, as_scalar(b, dst.dtype))
    )
    core.execute("V", Effect(dst.span(count), (condition.span(count), *choices), compute, "select"))


@instruction("Truncate", like=_COUNTED, types={"950": f"{FLOATS} bf16"})
def truncate(core: Core, dst: Tensor, src: Tensor, count: int, roundMode: str) -> None:
    elementwise(core, lambda values: convert(values, dst.dtype, roundMode), dst, (src,))


@instruction("SinCos", like=_PLAIN, rest="[scratch] count", types={"950": FLOATS}, typed="sines")
def sine_and_cosine(core: Core, sines: Tensor, cosines: Tensor, src: Tensor, *rest: Any) -> None:
    count = rest[-1]
    parts = (sines, OF_ONE["Sin"]), (cosines, OF_ONE["Cos"])
    core.execute("V", *[Effect(dst.span(count), (src.span(count),), compute) for dst, compute in parts])


@instruction("Mull", like=_PLAIN, types={"950": "i32 u32"}, typed="low")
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


@instruction("Interleave", like=REARRANGE, types={"950": NUMBERS}, typed="first")
def interleave(core: Core, first: Tensor, second: Tensor, a: Tensor, b: Tensor, count: int) -> None:
    half = count // 2
    effects = [
        Effect(_every_other(dst, half, side), (src[part * half].span(half),), unchanged, "bits")
        for part, dst in enumerate((first, second))
        for side, src in enumerate((a, b))
    ]
    core.execute("V", *effects)


@instruction("DeInterleave", like=REARRANGE, rest="src0 [src1] count", types={"950": NUMBERS}, typed="evens")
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
