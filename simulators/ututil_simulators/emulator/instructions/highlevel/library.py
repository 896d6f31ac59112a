"""The library's elementwise calls: `name(dst, *inputs, [scratch], [count])`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    EVERY_CHIP,
    FLOATS,
    FROM_310P,
    LIBRARY,
    LIBRARY_CHIPS,
    WORDS,
)
from ututil_simulators.emulator.instructions.highlevel.scratch import for_elements
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Rules, Scratch
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.formulas import IN_FLOAT, IN_OWN_TYPE, widened
from ututil_simulators.emulator.numerics.functions import OF_ONE, OF_TWO, swiglu, swish
from ututil_simulators.emulator.numerics.lanewise import UNARY, Compute, as_scalar, with_overflow_mode

_RESULT_SIZED = Scratch(
    lambda call, first: first.dst.high - first.dst.low, from_stack=True, apart=True, least=for_elements
)
_UNLESS_FLOAT = _RESULT_SIZED._replace(
    size=lambda call, first: 0 if first.dst.dtype == np.float32 else _RESULT_SIZED.size(call, first)
)
_FUNCTION = replace(LIBRARY, overlap="apart", scratch=_RESULT_SIZED)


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


def _formula(core: Core, name: str) -> Compute | None:
    if name in IN_OWN_TYPE:
        return widened(IN_OWN_TYPE[name]) if core.chip.library_in_registers else IN_OWN_TYPE[name]
    return widened(IN_FLOAT[name]) if name in IN_FLOAT else None


def register_function(
    name: str, compute: Compute, inputs: str, may_reuse: bool = False, like: Rules = _FUNCTION, **rules: Any
) -> None:
    """`inputs` are their names. Unless `may_reuse`, the call's isReuseSource is reserved."""
    count = len(inputs.split())

    @instruction(name, like=like, rest=f"{inputs} [scratch] [count]", **rules)
    def run(core: Core, dst: Tensor, *rest: Any, isReuseSource: bool = False, exact: bool = False) -> None:
        given = [each if isinstance(each, Tensor) else as_scalar(each, dst.dtype) for each in rest[:count]]
        formula = None if exact else _formula(core, name)
        elementwise(core, formula or compute, dst, given, may_reuse and isReuseSource)


def _functions(names: str, **rules: Any) -> None:
    for name in names.split():
        register_function(name, (OF_ONE | OF_TWO)[name], "src" if name in OF_ONE else "src0 src1", **rules)


# Those that need no scratch space, or none for float, are known from their sizing functions.
_functions("Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Erf Erfc Digamma Fmod GeGLU")
_functions("Tanh", overlap="lanes")  # as Sigmoid, it is right in place on devices
_functions("Sin Cos Lgamma", may_reuse=True)
_functions("Gelu FasterGelu FasterGeluV2", overlap="lanes")
_functions("Log Log10", overlap="lanes", scratch=None)
_functions("Log2 Frac", scratch=_UNLESS_FLOAT)
_functions("Ceil Round Trunc", overlap="lanes", scratch=_UNLESS_FLOAT)
_functions("Floor", types={FROM_310P: FLOATS}, overlap="lanes", scratch=_UNLESS_FLOAT)
_functions("Silu", scratch=None)
_functions("Sigmoid", overlap="lanes", types={f"910A {LIBRARY_CHIPS}": FLOATS})
_functions("Sign", types={LIBRARY_CHIPS: FLOATS, "950": f"{FLOATS} i64"})
_functions("Power", types={LIBRARY_CHIPS: f"i32 {FLOATS}", "950": f"i8 u8 {WORDS}"})
_functions("ReGlu", types={"310P": FLOATS, "910B 950": f"{FLOATS} bf16"})
_functions("Hypot", types={"950": f"{FLOATS} bf16"})
_functions("Xor", types={FROM_310P: "i16 u16"}, algebra="difference")
# The library's Exp has the name of the vector unit's.
register_function(
    "ExpSeries", UNARY["Exp"], "src", may_reuse=True, shown_as="Exp", types={EVERY_CHIP: FLOATS}
)


@instruction("Swish", like=_FUNCTION, scratch=None)
def run_swish(
    core: Core, dst: Tensor, src: Tensor, count: int, beta: Any, isReuseSource: bool = False
) -> None:
    elementwise(core, swish, dst, (src, as_scalar(beta, dst.dtype)))


@instruction("SwiGLU", like=_FUNCTION, rest="[scratch] [count]")
def run_swiglu(
    core: Core, dst: Tensor, src0: Tensor, src1: Tensor, beta: float, *rest: Any, isReuseSource: bool = False
) -> None:
    elementwise(core, swiglu, dst, (src0, src1, beta))


@instruction("ClampMax", "ClampMin", like=_FUNCTION, rest="[scratch] scalar count")
def clamp(core: Core, dst: Tensor, src: Tensor, *rest: Any, isReuseSource: bool = False) -> None:
    limit = np.minimum if core.call == "ClampMax" else np.maximum
    elementwise(core, limit, dst, (src, as_scalar(core.prepared["scalar"], dst.dtype)))
