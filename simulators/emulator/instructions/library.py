"""The library's elementwise calls: `name(dst, *inputs, [scratch], [count])`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simulators.emulator.core import Core
from simulators.emulator.events import Effect
from simulators.emulator.functions import OF_ONE, OF_TWO, swiglu, swish
from simulators.emulator.instructions.queues import Pipe
from simulators.emulator.lanes import REPEAT_BYTES, counted, library_scratch
from simulators.emulator.numerics import Compute, as_scalar, with_overflow_mode
from simulators.emulator.operands import Operand
from simulators.emulator.registry import instruction
from simulators.emulator.tensors import Tensor

# By their sizing functions, these need scratch space for half only.
_FLOAT_NEEDS_NONE = ("Log2", "Floor", "Ceil", "Round", "Trunc", "Frac")
_NEED_NONE = ("Log", "Log10", "Silu", "Swish")
_IN_PLACE = ("Log", "Log10", "Gelu", "FasterGelu", "FasterGeluV2", "Floor", "Ceil", "Round", "Trunc")


def _require_stack(core: Core) -> None:
    """Without a scratch tensor, a call takes its space from what TPipe has left."""
    if core.chip.ub - core.state(Pipe).used.get("UB", 0) <= REPEAT_BYTES:
        core.report(
            "capacity",
            f"{core.call} needs scratch space, but InitBuffer has taken all of UB",
            "warning",
            buffer="UB",
            fix="Leave some of UB free, or pass a sharedTmpBuffer.",
        )


def _require_apart(core: Core, dst: Operand, sources: Sequence[Operand]) -> None:
    if any(dst.low < source.high and source.low < dst.high for source in sources):
        core.report(
            "invalid-argument",
            f"{core.call} is not documented to work in place, so the chip's result may differ from this one",
            "warning",
            fix="Give the result a buffer of its own.",
        )


def elementwise(
    core: Core, compute: Compute, dst: Tensor, inputs: Sequence[Any], rest: Sequence[Any]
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
    elif scratch is None and core.chip.family != "950":
        _require_stack(core)
    if core.call not in _IN_PLACE and core.chip.family != "950":
        _require_apart(core, target, sources)
    effect = Effect(target, sources, with_overflow_mode(core, dst.dtype, apply))
    core.execute("V", effect, *library_scratch(core, scratch, target.high - target.low, target))


def register_function(name: str, compute: Compute, count: int) -> None:
    """A call with `count` inputs."""

    @instruction(name)
    def run(core: Core, dst: Tensor, *arguments: Any) -> None:
        inputs = [
            each if isinstance(each, Tensor) else as_scalar(each, dst.dtype) for each in arguments[:count]
        ]
        elementwise(core, compute, dst, inputs, arguments[count:])


for _count, _table in enumerate((OF_ONE, OF_TWO), 1):
    for _name, _compute in _table.items():
        register_function(_name, _compute, _count)


@instruction("Swish")
def run_swish(core: Core, dst: Tensor, src: Tensor, count: int, beta: Any) -> None:
    elementwise(core, swish, dst, (src, as_scalar(beta, dst.dtype)), (count,))


@instruction("SwiGLU")
def run_swiglu(core: Core, dst: Tensor, a: Tensor, gate: Tensor, beta: float, *rest: Any) -> None:
    elementwise(core, swiglu, dst, (a, gate, beta), rest)


@instruction("ClampMax", "ClampMin")
def clamp(core: Core, dst: Tensor, src: Tensor, *rest: Any) -> None:
    *scratch, bound, count = rest
    limit = np.minimum if core.call == "ClampMax" else np.maximum
    elementwise(core, limit, dst, (src, as_scalar(bound, dst.dtype)), (*scratch, count))
