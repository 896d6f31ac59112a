"""Lanewise instructions between registers. The arithmetic itself is that of the memory instructions."""

from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import FLOATS, INTEGERS, LONG
from ututil_simulators.emulator.instructions.reg.masking import (
    active_lanes,
    computed_lanes,
    destination,
    masked,
    spared,
)
from ututil_simulators.emulator.instructions.reg.registers import VL, Register, register_instruction
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Flow
from ututil_simulators.emulator.machine.operands import UNSIGNED
from ututil_simulators.emulator.numerics.functions import OF_ONE
from ututil_simulators.emulator.numerics.lanewise import (
    BINARY,
    BITWISE,
    UNARY,
    Compute,
    abs_difference,
    comparison,
    fused_multiply_add,
    high_product,
    leaky_relu,
    shift_left,
    shift_right,
    with_overflow_mode,
    without_subnormals,
)
from ututil_simulators.emulator.numerics.rounding import convert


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
    flow: Flow = "lanes",
) -> None:
    compute, registers = _with_scalar(compute, operands)
    active = computed_lanes(core, dst, mask, min(dst.count, registers[0].count))
    sources = [each.read()[active.on] for each in registers]
    core.execute("V", *masked(active, destination(dst, mode), sources, compute, mode == "MERGING", flow))


def lanewise(
    name: str,
    compute: Compute,
    sources: str,
    types: str,
    accumulates: bool = False,
    flow: Flow = "lanes",
    **rules: Any,
) -> None:
    @register_instruction(name, rest=sources, types=types, **rules)
    def run(core: Core, dst: Register, mask: Register, mode: str, *operands: Any) -> None:
        operands = (dst, *operands) if accumulates else operands
        run_lanes(core, dst, mask, mode, operands, with_overflow_mode(core, dst.dtype, compute), flow)


def flushing(name: str, compute: Compute, sources: str, types: str) -> None:
    @register_instruction(name, rest=sources, types=types)
    def run(
        core: Core, dst: Register, mask: Register, mode: str, *operands: Register, subnormals: bool
    ) -> None:
        chosen = compute if subnormals else without_subnormals(compute, dst.dtype)
        run_lanes(core, dst, mask, mode, operands, with_overflow_mode(core, dst.dtype, chosen))


def bitwise(name: str, compute: Compute, sources: str, **rules: Any) -> None:
    @register_instruction(name, rest=sources, **rules)
    def run(core: Core, dst: Register, mask: Register, mode: str, *operands: Register) -> None:
        if dst.is_mask:
            run_lanes(core, dst, mask, mode, operands, lambda *values: compute(*values) & 1, "bits")
        else:
            run_lanes(core, dst, mask, mode, operands, compute, "bits")


def _ordering_zeros(extreme: Compute, signs: Compute) -> Compute:
    """-0 counts as less than +0. Equal values differ in that sign at most, so their bits can be combined."""
    return lambda a, b: np.where(a == b, signs(a, np.asarray(b)), extreme(a, b))


_BINARY = BINARY | {
    "Max": _ordering_zeros(BINARY["Max"], BITWISE["And"]),
    "Min": _ordering_zeros(BINARY["Min"], BITWISE["Or"]),
}
_ONE, _TWO, _SCALAR = "src", "src0 src1", "src scalar"
_REALS, _WIDE = f"{INTEGERS} {FLOATS} bf16", f"i16 u16 i32 u32 {LONG} {FLOATS}"

lanewise("Abs", UNARY["Abs"], _ONE, f"i8 i16 i32 i64 {FLOATS}")
lanewise("Neg", UNARY["Neg"], _ONE, f"i8 i16 i32 i64 {FLOATS}")
lanewise("Relu", UNARY["Relu"], _ONE, f"i32 i64 {FLOATS}")
lanewise("Add", _BINARY["Add"], _TWO, f"{_REALS} c64")
lanewise("Adds", _BINARY["Add"], _SCALAR, f"{_REALS} c64")
lanewise("Sub", _BINARY["Sub"], _TWO, f"{_REALS} c64", algebra="difference")
lanewise("Mul", _BINARY["Mul"], _TWO, f"{_WIDE} bf16 c64", algebra="product")
lanewise("Muls", _BINARY["Mul"], _SCALAR, f"{_WIDE} c64", algebra="product")
for _name in ("Max", "Min"):
    lanewise(_name, _BINARY[_name], _TWO, _REALS)
    lanewise(f"{_name}s", _BINARY[_name], _SCALAR, _REALS)
for _name in ("Exp", "Ln", "Sqrt", "Log", "Log2", "Log10"):
    flushing(_name, (UNARY | OF_ONE)[_name], _ONE, FLOATS)
flushing("Div", BINARY["Div"], _TWO, f"{_WIDE} c64")
bitwise("And", BITWISE["And"], _TWO, algebra="and")
bitwise("Or", BITWISE["Or"], _TWO, algebra="or")
bitwise("Xor", BITWISE["Xor"], _TWO, algebra="difference")
bitwise("Not", BITWISE["Not"], _ONE)
for _name, _compute in (("ShiftLeft", shift_left), ("ShiftRight", shift_right)):
    lanewise(_name, _compute, _TWO, INTEGERS)
    lanewise(f"{_name}s", _compute, _SCALAR, INTEGERS, flow="shift")
lanewise("Prelu", leaky_relu, _TWO, FLOATS)
lanewise("LeakyRelu", leaky_relu, _SCALAR, FLOATS)
lanewise("AbsSub", abs_difference, _TWO, f"i64 {FLOATS}")
lanewise(
    "Axpy", lambda old, a, x: fused_multiply_add(a, x, old), _SCALAR, f"{LONG} {FLOATS}", accumulates=True
)
lanewise(
    "MulAddDst", lambda old, a, b: fused_multiply_add(a, b, old), _TWO, f"{_WIDE} bf16", accumulates=True
)
lanewise("MulDstAdd", fused_multiply_add, _TWO, f"{FLOATS} bf16", accumulates=True)


@register_instruction("Truncate", types=f"{FLOATS} bf16")
def truncate(core: Core, dst: Register, mask: Register, mode: str, src: Register, rounding: str) -> None:
    rounding = "CAST_RINT" if rounding == "CAST_NONE" else rounding
    compute = with_overflow_mode(core, dst.dtype, lambda a: np.copysign(convert(a, a.dtype, rounding), a))
    run_lanes(core, dst, mask, mode, (src,), compute)


@register_instruction("Compare", "Compares", rest=_TWO)
def compare(core: Core, dst: Register, mask: Register, test: str, *operands: Any) -> None:
    """A lane's share of the mask gets the result in its lowest bit, and zero in the others."""
    compute, registers = _with_scalar(comparison(core, test), operands)
    count = registers[0].count
    active = computed_lanes(core, dst, mask, count)
    sources = [each.read()[active.on] for each in registers]
    core.execute("V", *masked(active, dst.write(UNSIGNED[VL // count]), sources, compute))


@register_instruction("Select")
def select(core: Core, dst: Register, mask: Register, a: Register, b: Register) -> None:
    sources = mask.read()[range(0, VL, VL // dst.count)], a.read().all, b.read().all
    core.execute("V", Effect(dst.write().all, sources, np.where, "select"))


@register_instruction("Mull", types="i32 u32", typed="low")
def multiply_long(
    core: Core, low: Register, high: Register, mask: Register, a: Register, b: Register
) -> None:
    active = active_lanes(mask, a.count)
    factors, effects = spared(core, (a, b), low)
    sources = [each.read()[active.on] for each in factors]
    effects += masked(active, low.write(), sources, np.multiply)
    effects += masked(active, high.write(), sources, high_product)
    core.execute("V", *effects)


@register_instruction("AddC", "SubC", rest="src0 src1 [carryIn]", types="i32 u32")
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
