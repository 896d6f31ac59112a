"""The library's elementwise calls: `name(dst, *inputs, [scratch], [count])`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.sync.queues import Pipe
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.lanes import REPEAT_BYTES, counted, library_scratch
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.functions import OF_ONE, OF_TWO, swiglu, swish
from ututil_simulators.emulator.numerics.lanewise import UNARY, Compute, as_scalar, with_overflow_mode

# By their sizing functions, these need scratch space for half only.
_FLOAT_NEEDS_NONE = ("Log2", "Floor", "Ceil", "Round", "Trunc", "Frac")
_NEED_NONE = ("Log", "Log10", "Silu", "Swish")
_IN_PLACE = ("Log", "Log10", "Gelu", "FasterGelu", "FasterGeluV2", "Floor", "Ceil", "Round", "Trunc")
_MAY_REUSE = ("Sin", "Cos", "Lgamma", "Exp")  # for float; the others' isReuseSource is reserved


def require_stack(core: Core, scratch: Tensor | None) -> None:
    """Without a scratch tensor, a call takes its space from what TPipe has left."""
    if scratch is not None or core.chip.library_in_registers:
        return
    if core.chip.ub - core.state(Pipe).used.get("UB", 0) <= REPEAT_BYTES:
        core.report(
            "capacity",
            f"{core.call} needs scratch space, but InitBuffer has taken all of UB",
            buffer="UB",
            fix="Leave some of UB free, or pass a sharedTmpBuffer.",
        )


def _overlaps(one: Operand, others: Sequence[Operand]) -> bool:
    return any(max(one.low, other.low) < min(one.high, other.high) for other in others)


def require_apart(core: Core, dst: Operand, sources: Sequence[Operand]) -> None:
    if not core.chip.library_in_registers and _overlaps(dst, sources):
        core.report(
            "invalid-argument",
            f"{core.call} is not documented to work in place, so the chip's result may differ from this one",
            "warning",
            fix="Give the result a buffer of its own.",
        )


def _require_own_scratch(core: Core, scratch: Tensor, length: int, operands: Sequence[Operand]) -> None:
    used = scratch.ReinterpretCast(np.uint8).span(min(length, scratch.length))
    if not core.chip.library_in_registers and _overlaps(used, operands):
        core.report(
            "invalid-argument",
            f"the scratch space of {core.call} overlaps an operand, so the chip's result may differ",
            "warning",
            fix="Give sharedTmpBuffer a buffer of its own.",
        )


def reused(core: Core, source: Operand, result: Operand) -> list[Effect]:
    """A call that may work in its source leaves arbitrary values there. The 950 works in registers."""
    return [] if core.chip.library_in_registers or _overlaps(result, [source]) else [Effect(source, (), None)]


def elementwise(
    core: Core,
    compute: Compute,
    dst: Tensor,
    inputs: Sequence[Any],
    rest: Sequence[Any],
    isReuseSource: bool = False,
) -> None:
    """`inputs` are tensors and scalars. Without a count, the first tensor's size is taken."""
    tensors = [each for each in inputs if isinstance(each, Tensor)]
    scratch = next((each for each in rest if isinstance(each, Tensor)), None)
    count = counted(core, next((each for each in rest if each is not scratch), tensors[0].GetSize()))

    def apply(*arrays: np.ndarray) -> np.ndarray:
        loaded = iter(arrays)
        return compute(*(next(loaded) if isinstance(each, Tensor) else each for each in inputs))

    target, sources = dst.span(count), tuple(each.span(count) for each in tensors)
    if core.call in _NEED_NONE or (core.call in _FLOAT_NEEDS_NONE and dst.dtype == np.float32):
        scratch = None
    else:
        require_stack(core, scratch)
    if core.call not in _IN_PLACE:
        require_apart(core, target, sources)
    if scratch is not None:
        _require_own_scratch(core, scratch, target.high - target.low, (target, *sources))
    spoilt = library_scratch(core, scratch, target.high - target.low, target)
    if isReuseSource and core.call in _MAY_REUSE and dst.dtype == np.float32:
        spoilt += reused(core, sources[0], target)
    core.execute("V", Effect(target, sources, with_overflow_mode(core, dst.dtype, apply)), *spoilt)


def register_function(name: str, compute: Compute, count: int) -> None:
    """A call with `count` inputs."""

    @instruction(name)
    def run(core: Core, dst: Tensor, *arguments: Any, **options: bool) -> None:
        inputs = [
            each if isinstance(each, Tensor) else as_scalar(each, dst.dtype) for each in arguments[:count]
        ]
        elementwise(core, compute, dst, inputs, arguments[count:], **options)


for _count, _table in enumerate((OF_ONE, OF_TWO), 1):
    for _name, _compute in _table.items():
        register_function(_name, _compute, _count)


@instruction("ExpSeries")
def run_exp_series(core: Core, dst: Tensor, src: Tensor, *rest: Any, **options: bool) -> None:
    """The library's Exp, which has the name of the vector unit's."""
    core.call = "Exp"
    elementwise(core, UNARY["Exp"], dst, (src,), rest, **options)


@instruction("Swish")
def run_swish(core: Core, dst: Tensor, src: Tensor, count: int, beta: Any, **options: bool) -> None:
    elementwise(core, swish, dst, (src, as_scalar(beta, dst.dtype)), (count,), **options)


@instruction("SwiGLU")
def run_swiglu(
    core: Core, dst: Tensor, a: Tensor, gate: Tensor, beta: float, *rest: Any, **options: bool
) -> None:
    elementwise(core, swiglu, dst, (a, gate, beta), rest, **options)


@instruction("ClampMax", "ClampMin")
def clamp(core: Core, dst: Tensor, src: Tensor, *rest: Any, **options: bool) -> None:
    *scratch, bound, count = rest
    limit = np.minimum if core.call == "ClampMax" else np.maximum
    elementwise(core, limit, dst, (src, as_scalar(bound, dst.dtype)), (*scratch, count), **options)
