"""The library's normalisations of the rows of a matrix. They compute in float32."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    DATA_BLOCK_OR_STACK,
    FLOATS,
    LIBRARY,
    LIBRARY_CHIPS,
    RESETS_MASK,
    in_steps,
    passes_scalars,
    takes_compare_register,
)
from ututil_simulators.emulator.instructions.highlevel.scratch import for_norm
from ututil_simulators.emulator.instructions.highlevel.softmax import Rows, SoftMaxShapeInfo
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import tree_sum

_ROWS = DATA_BLOCK_OR_STACK._replace(least=for_norm, always=lambda call: call.name == "RmsNorm")


@api_type
class LayerNormPara(NamedTuple):
    aLength: int
    rLength: int
    rLengthWithPadding: int


def rows_of(core: Core, src: Tensor, para: LayerNormPara) -> Rows:
    count, length, pitch = para
    if not count or not 0 < length <= pitch or pitch * src.dtype.itemsize % BLOCK:
        raise Fault(
            "invalid-argument",
            f"{core.call} is given {count} rows of {length} elements, padded to {pitch}",
            fix="Fill in its tiling or its parameters, with rows padded to 32 bytes.",
        )
    return Rows(core, SoftMaxShapeInfo(count, pitch, count, length), nz=False, broadcast=False)


def mean_of(x: np.ndarray) -> np.ndarray:
    return tree_sum(x / np.float32(x.shape[-1]))


def variance_of(x: np.ndarray) -> np.ndarray:
    return mean_of(np.square(x - mean_of(x)))


def rstd_of(variance: np.ndarray, epsilon: Any) -> np.ndarray:
    return 1 / np.sqrt(variance + np.float32(epsilon))


def _affine(
    gamma: Tensor | None, beta: Tensor | None, length: int
) -> tuple[list[Operand], Callable[..., np.ndarray]]:
    """Those of the two that take part, and the function that applies them."""

    def apply(x: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        x = x if gamma is None else x * weights[0]
        return x if beta is None else x + weights[-1]

    return [each.strided((1, 1, length)) for each in (gamma, beta) if each is not None], apply


def _gives_rstd(call: PreparedCall) -> bool:
    """That form of LayerNorm ends in Normalize."""
    return call["isOutputRstd"] and not call.chip.library_in_registers


def _scales_by_scalars(call: PreparedCall) -> bool:
    """A basic block spreads its statistics with Brcb instead, if it has enough rows for their length."""
    para = call["para"]
    few = para.aLength <= max(8 * (call.name == "RmsNorm"), para.rLengthWithPadding // 64)
    return in_steps(call) and (few or not call["isBasicBlock"])


@instruction(
    "RmsNorm", like=LIBRARY, scratch=_ROWS, waits=(Wait("V", "S", before=True, when=_scales_by_scalars),)
)
def rms_norm(
    core: Core,
    dst: Tensor,
    src: Tensor,
    gamma: Tensor,
    epsilon: Any,
    para: LayerNormPara,
    scratch: Tensor | None = None,
    *,
    isBasicBlock: bool = False,
) -> None:
    rows = rows_of(core, src, para)
    sources = rows.source(src), gamma.strided((1, 1, para.rLength))
    rows.finish(dst, lambda x, g: x * rstd_of(mean_of(x * x), epsilon) * g, *sources)


@instruction(
    "LayerNorm",
    like=LIBRARY,
    types={LIBRARY_CHIPS: FLOATS, "950": f"{FLOATS} bf16"},
    scratch=_ROWS,
    waits=passes_scalars(_gives_rstd),
    leaves=(RESETS_MASK, takes_compare_register(lambda call: in_steps(call) and not call["isOutputRstd"])),
)
def layer_norm(
    core: Core,
    dst: Tensor,
    mean: Tensor,
    spread: Tensor,
    src: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: Any,
    para: LayerNormPara,
    scratch: Tensor | None = None,
    *,
    isOutputRstd: bool = True,
    isNoGamma: bool = False,
    isNoBeta: bool = False,
    isReuseSource: bool = False,
) -> None:
    """`spread` gets each row's variance, or the reciprocal of its standard deviation."""
    rows = rows_of(core, src, para)
    x = rows.source(src)
    weights, apply = _affine(None if isNoGamma else gamma, None if isNoBeta else beta, para.rLength)
    rows.set_statistic(mean, mean_of, x)
    rows.set_statistic(
        spread, lambda x: rstd_of(variance_of(x), epsilon) if isOutputRstd else variance_of(x), x
    )
    rows.finish(
        dst,
        lambda x, *rest: apply((x - mean_of(x)) * rstd_of(variance_of(x), epsilon), *rest),
        x,
        *weights,
        reuse=x if isReuseSource else None,
    )


@instruction(
    "DeepNorm", like=LIBRARY, scratch=_ROWS, waits=(Wait("V", "S", before=True, when=_scales_by_scalars),)
)
def deep_norm(
    core: Core,
    dst: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gx: Tensor,
    beta: Tensor,
    gamma: Tensor,
    alpha: Any,
    epsilon: Any,
    para: LayerNormPara,
    scratch: Tensor | None = None,
    *,
    isReuseSource: bool = False,
    isBasicBlock: bool = False,
) -> None:
    """The documents call its third output rstd, but the vendor's code and sample give the variance."""
    rows = rows_of(core, src, para)
    sources = rows.source(src), rows.source(gx)
    weights, apply = _affine(gamma, beta, para.rLength)

    def normalized(x: np.ndarray, g: np.ndarray, *rest: np.ndarray) -> np.ndarray:
        x = np.float32(alpha) * x + g
        return apply((x - mean_of(x)) * rstd_of(variance_of(x), epsilon), *rest)

    rows.set_statistic(mean, lambda x, g: mean_of(np.float32(alpha) * x + g), *sources)
    rows.set_statistic(variance, lambda x, g: variance_of(np.float32(alpha) * x + g), *sources)
    rows.finish(dst, normalized, *sources, *weights, reuse=sources[0] if isReuseSource else None)


@instruction(
    "Normalize",
    like=LIBRARY,
    types={LIBRARY_CHIPS: FLOATS, "950": f"{FLOATS} bf16"},
    scratch=_ROWS,
    waits=passes_scalars(),
)
def normalize(
    core: Core,
    dst: Tensor,
    rstd: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: Any,
    para: LayerNormPara,
    scratch: Tensor | None = None,
    *,
    isNoGamma: bool = False,
    isNoBeta: bool = False,
) -> None:
    rows = rows_of(core, src, para)
    weights, apply = _affine(None if isNoGamma else gamma, None if isNoBeta else beta, para.rLength)
    rows.set_statistic(rstd, lambda values: rstd_of(values, epsilon), rows.statistic(variance))
    sources = rows.source(src), rows.statistic(mean), rows.statistic(rstd), *weights
    rows.finish(dst, lambda x, m, r, *rest: apply((x - m) * r, *rest), *sources)
