"""The library's running sums, and its search for the largest elements of each row."""

import math
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    ALWAYS_SCRATCH,
    LIBRARY,
    RESETS_MASK,
    in_steps,
    passes_scalars,
)
from ututil_simulators.emulator.instructions.highlevel.scratch import for_running_sum
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.modes import MaskRegister
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Leaves, Limit, Scratch
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import with_overflow_mode

_SORT_GROUP = 32


@api_type
class CumSumInfo(NamedTuple):
    outter: int = 0
    inner: int = 0


@api_type
class TopKInfo(NamedTuple):
    outter: int = 1
    inner: int = 0  # elements from row to row, all of which are searched
    n: int = 0


def _ends_counting(call: PreparedCall) -> bool:
    """One form does not switch counter mode off again."""
    half = call["src"].dtype.itemsize == 2
    return in_steps(call) and half and not call["isLastAxis"] and not call["outputLastRow"]


@instruction(
    "CumSum",
    like=LIBRARY,
    scratch=Scratch(
        lambda call, first: 0, from_stack=True, least=for_running_sum, always=lambda call: call["isLastAxis"]
    ),
    leaves=(
        RESETS_MASK,
        Leaves(MaskRegister, {"bits": lambda call: math.prod(call["info"]), "counter": True}, _ends_counting),
    ),
)
def running_sum(
    core: Core,
    dst: Tensor,
    last_row: Tensor,
    src: Tensor,
    info: CumSumInfo,
    scratch: Tensor | None = None,
    *,
    isLastAxis: bool = True,
    outputLastRow: bool = True,
) -> None:
    """Each sum counts as coming from its last term alone, so that padding spoils no earlier one."""
    row_bytes = info.inner * src.dtype.itemsize
    if not info.outter or not row_bytes or row_bytes % BLOCK:
        raise Fault("invalid-argument", f"CumSum needs rows of whole 32-byte blocks, and is given {info}")
    target = dst.strided(info)
    compute = with_overflow_mode(core, dst.dtype, lambda x: np.cumsum(x, int(isLastAxis), np.float32))
    effects = [Effect(target, (src.strided(info),), compute)]
    if outputLastRow:
        bottom = dst.strided((info.inner,), skip=(info.outter - 1) * row_bytes)
        effects.append(Effect(last_row.span(info.inner), (bottom,), unchanged, "bits"))
    core.execute("V", *effects)


def _most_rows(call: PreparedCall) -> int:
    """The small mode copies its first row of indices to the others in one call."""
    return 256 if call["isSmall"] and not call["isInitIndex"] and in_steps(call) else 1 << 32


@instruction(
    "TopK",
    like=LIBRARY,
    typed="values",
    overlap="apart",
    scratch=ALWAYS_SCRATCH,
    limits=(Limit("info.outter", _most_rows, "Search 256 rows at a time."),),
    waits=passes_scalars(lambda call: in_steps(call) and call["isSmall"]),
)
def top_k(
    core: Core,
    values: Tensor,
    indices: Tensor,
    src: Tensor,
    src_indices: Tensor,
    finished: Tensor,
    k: int,
    info: TopKInfo,
    isLargest: bool = True,
    scratch: Tensor | None = None,
    *,
    isInitIndex: bool = False,
    isHasfinish: bool = False,
    isSmall: bool = False,
) -> None:
    """NaN comes first and the earlier element wins a tie. Results are padded to blocks, unless `isSmall`."""
    rows, inner, n = info
    if not 1 <= k <= n <= inner or inner % _SORT_GROUP or (isSmall and inner != _SORT_GROUP):
        raise Fault(
            "invalid-argument",
            f"TopK is given k = {k}, n = {n} and inner = {inner}",
            fix="Keep 1 <= k <= n <= inner, where inner is a multiple of 32, and just 32 in the small mode. "
            "Pad each row to inner with values that sort last.",
        )

    def order(x: np.ndarray) -> np.ndarray:
        return np.lexsort((-x if isLargest else x, ~np.isnan(x)))[..., :k]

    def best(x: np.ndarray) -> np.ndarray:
        return np.take_along_axis(x, order(x), -1).swapaxes(1, 2)

    def places(x: np.ndarray, *rest: np.ndarray) -> np.ndarray:
        found = np.take_along_axis(rest[0], order(x), -1) if isInitIndex else order(x)
        return (np.where(rest[-1], n, found) if isHasfinish else found).swapaxes(1, 2)

    source = src.strided((rows, 1, inner))
    extras = [src_indices.strided((rows, 1, inner), (4 * inner * isSmall, 0, 4))] if isInitIndex else []
    extras += [finished.strided((rows, 1, 1))] if isHasfinish else []
    effects = []
    for dst, compute, sources in ((values, best, (source,)), (indices, places, (source, *extras))):
        size = dst.dtype.itemsize
        pitch = k * size if isSmall else align_up(k * size)
        effects.append(Effect(dst.strided((rows, k, 1), (pitch, size, 0)), sources, compute))
    core.execute("V", *effects)
