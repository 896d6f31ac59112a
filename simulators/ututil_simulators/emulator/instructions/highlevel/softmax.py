"""The library's SoftMax and its relatives, on the rows of a matrix. They compute in float32.

A row's statistics (its maximum, its sum) each fill one block, or one element without `broadcast`.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    DATA_BLOCK_OR_STACK,
    FLOATS,
    FROM_310P,
    LIBRARY,
    passes_scalars,
)
from ututil_simulators.emulator.instructions.highlevel.library import reused
from ututil_simulators.emulator.instructions.highlevel.scratch import for_softmax
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import Compute, tree_sum


@api_type
class SoftMaxShapeInfo(NamedTuple):
    srcM: int = 0
    srcK: int = 0  # elements from row to row
    oriSrcM: int = 0
    oriSrcK: int = 0  # of which these count


class Rows:
    """Builds the effects of one call. Sources have shape (m, 1, k), so a result depends on whole rows."""

    def __init__(self, core: Core, shape: SoftMaxShapeInfo, nz: bool, broadcast: bool = True) -> None:
        if nz:
            raise Fault("unsupported", f"{core.call} on the NZ format is not emulated")
        if not shape.srcM or not shape.srcK:
            raise Fault("invalid-argument", f"{core.call} is given no shape", fix="Pass a SoftMaxShapeInfo.")
        self._core, self._broadcast = core, broadcast
        self._rows, self._pitch, self._length = shape.srcM, shape.srcK, shape.oriSrcK or shape.srcK
        self._effects: list[Effect] = []

    def source(self, tensor: Tensor) -> Operand:
        size = tensor.dtype.itemsize
        return tensor.strided((self._rows, 1, self._length), (self._pitch * size, 0, size))

    def statistic(self, tensor: Tensor) -> Operand:
        return tensor.strided((self._rows, 1, 1), (BLOCK if self._broadcast else tensor.dtype.itemsize, 0, 0))

    def set_statistic(self, dst: Tensor, compute: Compute, *sources: Operand) -> None:
        copies = BLOCK // dst.dtype.itemsize if self._broadcast else 1
        self._effects.append(Effect(dst.strided((self._rows, copies, 1)), sources, in_float(compute)))

    def set_matrix(self, dst: Tensor, compute: Compute, *sources: Operand) -> Operand:
        """Its padding gets arbitrary values."""
        size, wide = dst.dtype.itemsize, in_float(compute)
        pitch, spare = self._pitch * size, self._pitch - self._length
        target = dst.strided((self._rows, self._length, 1), (pitch, size, 0))
        self._effects.append(Effect(target, sources, lambda *values: wide(*values).swapaxes(1, 2)))
        if spare:
            self._effects.append(
                Effect(dst.strided((self._rows, spare), (pitch, size), self._length * size), (), None)
            )
        return target

    def finish(self, dst: Tensor, compute: Compute, *sources: Operand, reuse: Operand | None = None) -> None:
        """The matrix is written last, as it may replace the source. `reuse` gets arbitrary values."""
        target = self.set_matrix(dst, compute, *sources)
        if reuse is not None:
            self._effects += reused(self._core, reuse, target)
        self.run()

    def run(self) -> None:
        self._core.execute("V", *self._effects)


def in_float(compute: Compute) -> Compute:
    return lambda *values: compute(*(each.astype(np.float32) for each in values))


def _remembered(compute: Compute) -> Compute:
    """A call's effects each begin with the same work on the whole matrix. They must not change its result."""
    last: dict[object, Any] = {"key": None}

    def remembering(x: np.ndarray) -> np.ndarray:
        if x.shape[-1] == 1:
            return compute(x)
        if last["key"] != (key := (x.shape, x.dtype, x.tobytes())):
            last.update(key=key, result=compute(x))
        return last["result"]

    return remembering


@_remembered
def _exp(x: np.ndarray) -> np.ndarray:
    return np.exp(x.astype(np.float64)).astype(np.float32)


@_remembered
def _peak(x: np.ndarray) -> np.ndarray:
    return x.max(-1, keepdims=True)


def _total(x: np.ndarray) -> np.ndarray:
    return tree_sum(_exp(x - _peak(x)))


def _split(core: Core, arguments: tuple[Any, ...]) -> tuple[tuple[Tensor, ...], SoftMaxShapeInfo]:
    """The tensors without the scratch space, and the shape."""
    return arguments[: -1 if core.prepared["scratch"] is None else -2], arguments[-1]


_SOFTMAX = replace(LIBRARY, types={FROM_310P: FLOATS}, scratch=DATA_BLOCK_OR_STACK)


def _spreads_by_scalars(call: PreparedCall) -> bool:
    """Without Brcb, the scalar unit spreads the statistics of short rows and of a single one."""
    rows, pitch, _, length = call["shape"]
    return (
        call.chip.brcb_in_software
        and call["broadcast"] is not False
        and (rows == 1 or (length or pitch) < 64)
    )


def _has_odd_rows(call: PreparedCall) -> bool:
    """Brcb spreads eight sums at a time, and the scalar unit the rest."""
    return call.chip.mask_in_hardware and call["shape"].srcM % 8 > 0


_REDUCING = replace(
    _SOFTMAX,
    scratch=DATA_BLOCK_OR_STACK._replace(
        least=for_softmax, always=lambda call: call.name != "SoftmaxFlashV2"
    ),
    waits=(Wait("V", "S", before=True, when=_spreads_by_scalars),),
)


@instruction("SoftMax", like=_REDUCING, rest="dst [sum max] src [scratch] shape")
@instruction("LogSoftMax", like=_REDUCING, rest="dst [sum max] src [scratch] shape", types=LIBRARY.types)
def softmax(core: Core, *arguments: Any, isDataFormatNZ: bool = False) -> None:
    """LogSoftMax takes the logarithm to base 10."""
    (dst, *statistics, src), shape = _split(core, arguments)
    rows = Rows(core, shape, isDataFormatNZ)
    x, last = rows.source(src), np.log10 if core.call == "LogSoftMax" else np.positive
    for tensor, compute in zip(statistics, (_total, _peak), strict=False):
        rows.set_statistic(tensor, compute, x)
    rows.finish(dst, lambda x: last(_exp(x - _peak(x)) / _total(x)), x)


@instruction("SimpleSoftMax", like=_SOFTMAX, rest="dst sum max src [scratch] shape")
def simple_softmax(core: Core, *arguments: Any, isDataFormatNZ: bool = False) -> None:
    (dst, total, peak, src), shape = _split(core, arguments)
    rows = Rows(core, shape, isDataFormatNZ)
    sources = rows.source(src), rows.statistic(peak), rows.statistic(total)
    rows.finish(dst, lambda x, most, whole: _exp(x - most) / whole, *sources)


@instruction(
    "SoftmaxFlashV2", like=_REDUCING, rest="dst [rowMax] sum max src expMax inSum inMax [scratch] shape"
)
def flash_softmax(
    core: Core, *arguments: Any, isUpdate: bool = False, isDataFormatNZ: bool = False, broadcast: bool = True
) -> None:
    """One block of FlashAttention-2."""
    (dst, *own_peak, total, peak, src, rescale, old_total, old_peak), shape = _split(core, arguments)
    rows = Rows(core, shape, isDataFormatNZ, broadcast)
    x = rows.source(src)
    if isUpdate:

        def joint(x: np.ndarray, old: np.ndarray) -> np.ndarray:
            return np.maximum(_peak(x), old)

        def joint_total(x: np.ndarray, old: np.ndarray, so_far: np.ndarray) -> np.ndarray:
            return _exp(old - joint(x, old)) * so_far + tree_sum(_exp(x - joint(x, old)))

        # In this order, because the new sum and maximum may replace the earlier ones.
        earlier = rows.statistic(old_peak)
        for tensor in own_peak:
            rows.set_statistic(tensor, _peak, x)
        rows.set_statistic(rescale, lambda x, old: _exp(old - joint(x, old)), x, earlier)
        rows.set_statistic(total, joint_total, x, earlier, rows.statistic(old_total))
        rows.set_statistic(peak, joint, x, earlier)
    else:
        rows.set_statistic(total, _total, x)
        rows.set_statistic(peak, _peak, x)
    rows.finish(dst, lambda x, most: _exp(x - most), x, rows.statistic(peak))


@api_type
class SoftMaxParams(NamedTuple):
    srcM: int = 0
    srcK: int = 0
    oriSrcM: int = 0
    oriSrcK: int = 0
    loopCnt: int = 1
    splitMeanCnt: int = 8
    alpha: float = 0.9375


def _part_means(x: np.ndarray) -> np.ndarray:
    """Eight for each row. Each has 64 of the first 512 elements, and 8 of every further 64."""
    lanes = tree_sum(x[..., :512].reshape(len(x), 64, 8))[..., 0]
    lanes = lanes + x[..., 512:].reshape(len(x), -1, 64).sum(1)
    return tree_sum(lanes.reshape(len(x), 1, 8, 8))[..., 0] / np.float32(x.shape[-1] // 8)


@instruction("SoftmaxFlashV3", like=_SOFTMAX, types={"910B 950": "f16"})
def shifted_flash_softmax(
    core: Core,
    dst: Tensor,
    mean: Tensor,
    total: Tensor,
    peak: Tensor,
    src: Tensor,
    rescale: Tensor,
    old_mean: Tensor,
    old_total: Tensor,
    old_peak: Tensor,
    params: SoftMaxParams,
    scratch: Tensor | None = None,
    *,
    isUpdate: bool = False,
) -> None:
    """One block of PASA, which shifts the scores by their means to keep them within half."""
    m, k, _, length, blocks, parts, alpha = params
    if k < 512 or k % 64 or length != k or parts != 8 or (isUpdate and not blocks):
        raise Fault(
            "invalid-argument",
            f"SoftmaxFlashV3 is given srcK = {k}, oriSrcK = {length}, "
            f"splitMeanCnt = {parts} and loopCnt = {blocks}",
            fix="Use unpadded rows of 64 x n elements, 512 at least, in 8 parts, and count loops from 1.",
        )
    rows, gain = Rows(core, SoftMaxShapeInfo(m, k, m, k), nz=False), np.float32(alpha / (1 - alpha))

    def results(x: np.ndarray, *old: np.ndarray) -> dict[str, np.ndarray]:
        local = _part_means(x)
        own = tree_sum(local) / np.float32(8)
        x = x - ((own - local) * gain).repeat(k // 8, -1)
        if not old:
            return {"mean": own, "peak": _peak(x), "total": _total(x), "dst": _exp(x - _peak(x))}
        joint = (own + old[0] * np.float32(blocks - 1)) / np.float32(blocks)
        shift, earlier = (own - joint) * gain, old[2] + (old[0] - joint) * gain
        most = np.maximum(shift + _peak(x), earlier)
        powers, factor = _exp(x - (most - shift)), _exp(earlier - most)
        so_far = factor * old[1] + tree_sum(powers)
        return {"mean": joint, "peak": most, "total": so_far, "rescale": factor, "dst": powers}

    # Every result may replace its source, so the first effect computes them all.
    kept: dict[str, np.ndarray] = {}

    def first(*values: np.ndarray) -> np.ndarray:
        kept.update(results(*values))
        return kept["total"]

    def later(name: str) -> Compute:
        return lambda *_: kept[name]

    sources = rows.source(src), *map(rows.statistic, (old_mean, old_total, old_peak) if isUpdate else ())
    rows.set_statistic(total, first, *sources)
    for name, tensor in {"mean": mean, "peak": peak, **({"rescale": rescale} if isUpdate else {})}.items():
        rows.set_statistic(tensor, later(name), *sources)
    rows.finish(dst, later("dst"), *sources)


@instruction(
    "SoftmaxGrad",
    "SoftmaxGradFront",
    like=_SOFTMAX,
    rest="dst grad src [scratch] shape",
    waits=passes_scalars(_has_odd_rows),
)
def softmax_gradient(
    core: Core, *arguments: Any, isFront: bool = False, isDataFormatNZ: bool = False
) -> None:
    (dst, gradient, src), shape = _split(core, arguments)
    rows = Rows(core, shape, isDataFormatNZ)
    sources = rows.source(gradient), rows.source(src)
    if isFront or core.call == "SoftmaxGradFront":
        rows.set_statistic(dst, lambda g, y: tree_sum(g * y), *sources)
        rows.run()
    else:
        rows.finish(dst, lambda g, y: (g - tree_sum(g * y)) * y, *sources)


@instruction("AdjustSoftMaxRes", like=LIBRARY, typed="result", waits=(Wait("V", "S", before=True),))
def adjust_result(
    core: Core,
    result: Tensor,
    peak: Tensor,
    bits: int,
    value: Any,
    shape: SoftMaxShapeInfo,
    isDataFormatNZ: bool = False,
    broadcast: bool = True,
) -> bool:
    """Fill each row whose maximum has these bits, and tell whether there is one."""
    word = np.dtype(f"u{peak.dtype.itemsize}")
    peaks = Rows(core, shape, isDataFormatNZ, broadcast).statistic(peak.ReinterpretCast(word))
    matrix = result.strided((shape.srcM, 1, shape.srcK))
    core.execute("V", Effect(matrix, (peaks, matrix), lambda most, x: np.where(most == bits, value, x)))
    return bool((peaks.load() == bits).any())
