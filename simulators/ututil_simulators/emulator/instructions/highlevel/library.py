"""The library's elementwise calls: `name(dst, *inputs, [scratch], [count])`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import is_floating
from ututil_simulators.emulator.instructions.declarations import (
    EVERY_CHIP,
    FLOATS,
    FROM_310P,
    LIBRARY,
    LIBRARY_CHIPS,
    RESETS_MASK,
    WORDS,
    passes_scalars,
    takes_compare_register,
)
from ututil_simulators.emulator.instructions.highlevel.scratch import for_elements, for_power, for_series
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Rules, Scratch
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.formulas import (
    GELUS,
    IN_FLOAT,
    IN_OWN_TYPE,
    IN_REGISTERS,
    exp_series,
    swish,
    times_reciprocal,
    widened,
)
from ututil_simulators.emulator.numerics.functions import OF_ONE, OF_TWO
from ututil_simulators.emulator.numerics.lanewise import Compute, as_scalar, with_overflow_mode

_RESULT_SIZED = Scratch(
    lambda call, first: first.dst.high - first.dst.low, from_stack=True, apart=True, least=for_elements
)
_UNLESS_FLOAT = _RESULT_SIZED._replace(
    size=lambda call, first: 0 if first.dst.dtype == np.float32 else _RESULT_SIZED.size(call, first)
)
_FUNCTION = replace(LIBRARY, overlap="apart", scratch=_RESULT_SIZED)
_SELECTS = RESETS_MASK, takes_compare_register()


def _counts_bits(call: PreparedCall) -> bool:
    """An integer Power asks how many rounds its exponents need."""
    exponents = isinstance(call["src1"], Tensor)
    return exponents and not is_floating(call["dst"].dtype) and call["dst"].dtype.itemsize > 1


def reused(core: Core, source: Operand, result: Operand) -> list[Effect]:
    """A call that may work in its source leaves arbitrary values there. The 950 works in registers."""
    return [] if core.chip.library_in_registers or result.overlaps(source) else [Effect(source, (), None)]


def elementwise(
    core: Core, compute: Compute, dst: Tensor, inputs: Sequence[Any], reuses_source: bool = False
) -> None:
    """`inputs` are tensors and scalars. If the call has no count, the first tensor's size is taken."""
    tensors, count = [each for each in inputs if isinstance(each, Tensor)], core.prepared["count"]
    count = tensors[0].GetSize() if count is None else count

    def apply(*arrays: np.ndarray) -> np.ndarray:
        loaded = iter(arrays)
        return compute(*(next(loaded) if isinstance(each, Tensor) else each for each in inputs))

    target, sources = dst.span(count), tuple(each.span(count) for each in tensors)
    spoilt = reused(core, sources[0], target) if reuses_source and dst.dtype == np.float32 else []
    core.execute("V", Effect(target, sources, with_overflow_mode(core, dst.dtype, apply)), *spoilt)


def _formula(core: Core, name: str, dtype: np.dtype) -> Compute | None:
    if core.chip.library_in_registers and name in IN_REGISTERS:
        return IN_REGISTERS[name]
    return widened(IN_FLOAT[name]) if name in IN_FLOAT and is_floating(dtype) else IN_OWN_TYPE.get(name)


def register_function(
    name: str,
    compute: Compute | None,
    inputs: str,
    may_reuse: bool = False,
    like: Rules = _FUNCTION,
    **rules: Any,
) -> None:
    """`inputs` are their names. Unless `may_reuse`, the call's isReuseSource is reserved.

    `compute` is the exact function, for where the chip's formula is not known or not asked for.
    """
    count = len(inputs.split())

    @instruction(name, like=like, rest=f"{inputs} [scratch] [count]", **rules)
    def run(core: Core, dst: Tensor, *rest: Any, isReuseSource: bool = False, exact: bool = False) -> None:
        given = [each if isinstance(each, Tensor) else as_scalar(each, dst.dtype) for each in rest[:count]]
        formula = (exact and compute) or _formula(core, name, dst.dtype) or compute
        assert formula
        elementwise(core, formula, dst, given, may_reuse and isReuseSource)


def _functions(names: str, **rules: Any) -> None:
    for name in names.split():
        inputs = "src0 src1" if name in (*OF_TWO, "GeGLU") else "src"
        register_function(name, (OF_ONE | OF_TWO).get(name), inputs, **rules)


# Those that need no scratch space, or none for float, are known from their sizing functions.
_functions("Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Erf Erfc Fmod")
_functions("GeGLU", scratch=_UNLESS_FLOAT)
_functions(
    "Digamma",
    leaves=_SELECTS,
    scratch=_RESULT_SIZED._replace(always=lambda call: call["dst"].dtype.itemsize == 2),
)
_functions("Tanh", overlap="lanes")  # as Sigmoid, it is right in place on devices
_functions("Sin Cos", may_reuse=True)
_functions("Lgamma", may_reuse=True, leaves=_SELECTS)
_functions("Log Log10", overlap="lanes", scratch=None)
_functions("Log2 Frac", scratch=_UNLESS_FLOAT)
_functions("Ceil Round Trunc", overlap="lanes", scratch=_UNLESS_FLOAT)
_functions("Floor", types={FROM_310P: FLOATS}, overlap="lanes", scratch=_UNLESS_FLOAT)
_functions("Silu", scratch=None)
_functions("Sigmoid", overlap="lanes", types={f"910A {LIBRARY_CHIPS}": FLOATS})
_functions("Sign", types={LIBRARY_CHIPS: FLOATS, "950": f"{FLOATS} i64"}, leaves=_SELECTS)
_functions(
    "Power",
    types={LIBRARY_CHIPS: f"i32 {FLOATS}", "950": f"i8 u8 {WORDS}"},
    leaves=_SELECTS,
    scratch=_RESULT_SIZED._replace(least=for_power),
    waits=passes_scalars(_counts_bits),
)
_functions("ReGlu", types={"310P": FLOATS, "910B 950": f"{FLOATS} bf16"}, scratch=_UNLESS_FLOAT)
_functions("Hypot", types={"950": f"{FLOATS} bf16"})
_functions("Xor", types={FROM_310P: "i16 u16"}, algebra="difference")


@instruction(
    "ExpSeries",
    like=_FUNCTION,
    rest="[scratch] [count]",
    shown_as="Exp",
    types={EVERY_CHIP: FLOATS},
    scratch=_RESULT_SIZED._replace(least=for_series),
)
def run_exp_series(
    core: Core, dst: Tensor, src: Tensor, *rest: Any, isReuseSource: bool = False, terms: int = 10
) -> None:
    """The library's Exp has the name of the vector unit's."""
    elementwise(core, widened(partial(exp_series, terms=terms)), dst, (src,), isReuseSource)


@instruction(*GELUS, like=_FUNCTION, rest="[scratch] [count]", overlap="lanes")
def run_gelu(
    core: Core,
    dst: Tensor,
    src: Tensor,
    *rest: Any,
    highPrecision: bool = False,
    highPerformance: bool = False,
) -> None:
    estimates = highPerformance and not core.chip.exact_reciprocal
    formula = partial(GELUS[core.call], divide=times_reciprocal if estimates else np.divide)
    elementwise(core, widened(formula) if highPrecision else formula, dst, (src,))


@instruction("Swish", like=_FUNCTION, scratch=None)
def run_swish(
    core: Core, dst: Tensor, src: Tensor, count: int, beta: Any, isReuseSource: bool = False
) -> None:
    elementwise(core, swish, dst, (src, as_scalar(beta, dst.dtype)))


@instruction("SwiGLU", like=_FUNCTION, rest="[scratch] [count]", scratch=_UNLESS_FLOAT)
def run_swiglu(
    core: Core, dst: Tensor, src0: Tensor, src1: Tensor, beta: float, *rest: Any, isReuseSource: bool = False
) -> None:
    elementwise(core, widened(lambda a, gate: a * swish(gate, beta)), dst, (src0, src1))


@instruction("ClampMax", "ClampMin", like=_FUNCTION, rest="[scratch] scalar count")
def clamp(core: Core, dst: Tensor, src: Tensor, *rest: Any, isReuseSource: bool = False) -> None:
    limit = np.minimum if core.call == "ClampMax" else np.maximum
    elementwise(core, limit, dst, (src, as_scalar(core.prepared["scalar"], dst.dtype)))
