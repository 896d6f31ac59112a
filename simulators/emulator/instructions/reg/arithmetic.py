"""Lanewise instructions between registers. The arithmetic itself is that of the memory instructions."""

from typing import Any

import ml_dtypes
import numpy as np

from simulators.emulator.core import Core
from simulators.emulator.events import Effect
from simulators.emulator.instructions.reg.masking import active_lanes, destination, masked, spared
from simulators.emulator.instructions.reg.registers import UNSIGNED, VL, Register, register_instruction
from simulators.emulator.numerics import (
    BINARY,
    BITWISE,
    UNARY,
    Compute,
    comparison,
    precisely,
    shift_left,
    shift_right,
    with_overflow_mode,
)
from simulators.emulator.rounding import convert


def is_floating(dtype: np.dtype) -> bool:
    return dtype.kind == "f" or dtype == ml_dtypes.bfloat16


def _with_scalar(compute: Compute, operands: tuple[Any, ...]) -> tuple[Compute, tuple[Register, ...]]:
    """Bind a last operand that is no register."""
    if isinstance(operands[-1], Register):
        return compute, operands
    return (lambda *values: compute(*values, operands[-1])), operands[:-1]


def run_lanes(
    core: Core,
    dst: Register,
    mask: Register | None,
    mode: str,
    operands: tuple[Any, ...],
    compute: Compute,
    flow: str = "lanes",
) -> None:
    compute, registers = _with_scalar(compute, operands)
    active = active_lanes(mask, min(dst.count, registers[0].count))
    sources = [each.read()[active.on] for each in registers]
    core.execute("V", *masked(active, destination(dst, mode), sources, compute, mode == "MERGING", flow))


def lanewise(name: str, compute: Compute, accumulates: bool = False) -> None:
    @register_instruction(name)
    def run(core: Core, dst: Register, mask: Register, mode: str, *operands: Any) -> None:
        operands = (dst, *operands) if accumulates else operands
        run_lanes(core, dst, mask, mode, operands, with_overflow_mode(core, dst.dtype, compute))


def without_subnormals(compute: Compute, dtype: np.dtype) -> Compute:
    """Subnormal operands and results become zero."""
    if not is_floating(dtype):
        return compute
    smallest = ml_dtypes.finfo(dtype).smallest_normal

    def flushed(values: np.ndarray) -> np.ndarray:
        return np.where(np.abs(values) < smallest, np.copysign(dtype.type(0), values), values)

    return lambda *values: flushed(compute(*map(flushed, values)).astype(dtype))


def flushing(name: str, compute: Compute) -> None:
    @register_instruction(name)
    def run(
        core: Core, dst: Register, mask: Register, mode: str, *operands: Register, subnormals: bool
    ) -> None:
        chosen = compute if subnormals else without_subnormals(compute, dst.dtype)
        run_lanes(core, dst, mask, mode, operands, with_overflow_mode(core, dst.dtype, chosen))


def bitwise(name: str, compute: Compute) -> None:
    @register_instruction(name)
    def run(core: Core, dst: Register, mask: Register, mode: str, *operands: Register) -> None:
        if dst.is_mask:
            run_lanes(core, dst, mask, mode, operands, lambda *values: compute(*values) & 1)
        else:
            run_lanes(core, dst, mask, mode, operands, compute, "bits")


def _fused(compute: Compute) -> Compute:
    """A floating product is not rounded before the sum."""
    exact = precisely(compute)
    return lambda *values: (exact if is_floating(values[0].dtype) else compute)(*values)


def _ordering_zeros(extreme: Compute, signs: Compute) -> Compute:
    """-0 counts as less than +0. Equal values differ in that sign at most, so their bits can be combined."""
    return lambda a, b: np.where(a == b, signs(a, np.asarray(b)), extreme(a, b))


def _leaky(a: np.ndarray, slope: Any) -> np.ndarray:
    return np.where(np.signbit(a), a * slope, a)


_BINARY = BINARY | {
    "Max": _ordering_zeros(BINARY["Max"], BITWISE["And"]),
    "Min": _ordering_zeros(BINARY["Min"], BITWISE["Or"]),
}
for _name in ("Abs", "Neg", "Relu"):
    lanewise(_name, UNARY[_name])
for _name in ("Add", "Sub", "Mul", "Max", "Min"):
    lanewise(_name, _BINARY[_name])
for _name in ("Add", "Mul", "Max", "Min"):
    lanewise(f"{_name}s", _BINARY[_name])
for _name in ("Exp", "Ln", "Sqrt"):
    flushing(_name, UNARY[_name])
for _name, _compute in BITWISE.items():
    bitwise(_name, _compute)
for _name, _compute in (("ShiftLeft", shift_left), ("ShiftRight", shift_right)):
    lanewise(_name, _compute)
    lanewise(f"{_name}s", _compute)
flushing("Div", BINARY["Div"])
flushing("Log", UNARY["Ln"])
flushing("Log2", precisely(np.log2))
flushing("Log10", precisely(np.log10))
lanewise("Prelu", _leaky)
lanewise("LeakyRelu", _leaky)
lanewise("AbsSub", lambda a, b: np.abs(a - b))
lanewise("Axpy", lambda old, a, factor: a * factor + old, accumulates=True)
lanewise("MulAddDst", _fused(lambda old, a, b: a * b + old), accumulates=True)
lanewise("MulDstAdd", _fused(lambda old, a, b: old * a + b), accumulates=True)


@register_instruction("Truncate")
def truncate(core: Core, dst: Register, mask: Register, mode: str, src: Register, rounding: str) -> None:
    rounding = "CAST_RINT" if rounding == "CAST_NONE" else rounding
    compute = with_overflow_mode(core, dst.dtype, lambda a: np.copysign(convert(a, a.dtype, rounding), a))
    run_lanes(core, dst, mask, mode, (src,), compute)


@register_instruction("Compare", "Compares")
def compare(core: Core, dst: Register, mask: Register, test: str, *operands: Any) -> None:
    """A lane's share of the mask gets the result in its lowest bit, and zero in the others."""
    compute, registers = _with_scalar(comparison(core, test), operands)
    count = registers[0].count
    active = active_lanes(mask, count)
    sources = [each.read()[active.on] for each in registers]
    core.execute("V", *masked(active, dst.write(UNSIGNED[VL // count]), sources, compute))


@register_instruction("Select")
def select(core: Core, dst: Register, mask: Register, a: Register, b: Register) -> None:
    sources = mask.read()[range(0, VL, VL // dst.count)], a.read().all, b.read().all
    core.execute("V", Effect(dst.write().all, sources, np.where, "select"))


@register_instruction("Mull")
def multiply_long(
    core: Core, low: Register, high: Register, mask: Register, a: Register, b: Register
) -> None:
    active, wide = active_lanes(mask, a.count), np.dtype(f"{a.dtype.kind}8")
    factors, effects = spared(core, (a, b), low)
    sources = [each.read()[active.on] for each in factors]
    effects += masked(active, low.write(), sources, np.multiply)
    effects += masked(active, high.write(), sources, lambda x, y: x.astype(wide) * y >> 8 * x.itemsize)
    core.execute("V", *effects)


@register_instruction("AddC", "SubC")
def add_with_carry(core: Core, dst: Register, carry: Register, mask: Register, *operands: Register) -> None:
    """A difference is the sum with the complement, so there a carry means that nothing was borrowed."""
    subtracts, word = core.call == "Reg::SubC", UNSIGNED[4]
    active = active_lanes(mask, dst.count)
    (a, b, *carried), effects = spared(core, operands, dst)
    sources = [a.read(word)[active.on], b.read(word)[active.on]]
    sources += [each.read(word)[active.on] for each in carried]

    def total(x: np.ndarray, y: np.ndarray, bit: Any = subtracts) -> np.ndarray:
        return x.astype(np.uint64) + (~y if subtracts else y) + (np.asarray(bit, word) & 1)

    effects += masked(active, dst.write(word), sources, total)
    effects += masked(active, carry.write(word), sources, lambda *values: total(*values) >> 32)
    core.execute("V", *effects)
