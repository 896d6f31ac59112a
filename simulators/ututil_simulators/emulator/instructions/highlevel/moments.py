"""The library's further calls on means and variances: Welford's method, GroupNorm, BatchNorm, and the
gradients of LayerNorm. They compute in float32."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    DATA_BLOCK_OR_STACK,
    FLOATS,
    LIBRARY,
    LIBRARY_CHIPS,
    in_steps,
    one_element,
)
from ututil_simulators.emulator.instructions.highlevel.library import reused
from ututil_simulators.emulator.instructions.highlevel.normalization import (
    LayerNormPara,
    mean_of,
    rows_of,
    rstd_of,
    variance_of,
)
from ututil_simulators.emulator.instructions.highlevel.softmax import in_float
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import tree_sum

_MOMENTS = replace(LIBRARY, scratch=DATA_BLOCK_OR_STACK, overlap="anywhere")
_FLOATS_IN_BLOCK = BLOCK // 4
_FILL_IN = "Fill in its tiling with the host's tiling function."


@api_type
class WelfordUpdateParam(NamedTuple):
    rnLength: int
    abLength: int
    abComputeLength: int  # of which these take a new value
    nRec: float  # 1 / how many values each has seen, the new one included


@api_type
class WelfordFinalizePara(NamedTuple):
    rnLength: int
    abLength: int
    headCount: int
    headCountLength: int
    tailCount: int
    tailCountLength: int
    abRec: float
    rRec: float


@instruction(
    "WelfordUpdate", like=_MOMENTS, types={LIBRARY_CHIPS: FLOATS, "950": f"{FLOATS} bf16"}, typed="src"
)
def welford_update(
    core: Core,
    mean: Tensor,
    variance: Tensor,
    old_mean: Tensor,
    old_variance: Tensor,
    src: Tensor,
    para: WelfordUpdateParam,
    scratch: Tensor | None = None,
    *,
    isInplace: bool = False,
    isReuseSource: bool = False,
) -> None:
    """`variance` is a sum of squares, not yet divided. With `isInplace`, the lanes left out are copied."""
    count, share = para.abComputeLength, np.float32(para.nRec)
    if count > para.abLength:
        message = f"WelfordUpdate is given abComputeLength = {count}, above abLength = {para.abLength}"
        raise Fault("invalid-argument", message)

    def moved(x: np.ndarray, before: np.ndarray) -> np.ndarray:
        return before + (x - before) * share

    def squares(x: np.ndarray, before: np.ndarray, so_far: np.ndarray) -> np.ndarray:
        return so_far + (x - before) * (x - moved(x, before))

    x, before = src.span(count), old_mean.span(count)
    effects = [  # in this order, as the new means may replace the earlier ones
        Effect(variance.span(count), (x, before, old_variance.span(count)), in_float(squares)),
        Effect(mean.span(count), (x, before), in_float(moved)),
    ]
    if isInplace and (rest := para.abLength - count):
        effects += [
            Effect(
                new.strided((rest,), None, 4 * count),
                (old.strided((rest,), None, 4 * count),),
                unchanged,
                "bits",
            )
            for new, old in ((mean, old_mean), (variance, old_variance))
            if new.start != old.start
        ]
    if isReuseSource and src.dtype == np.float32:
        effects += reused(core, x, mean.span(count))
    core.execute("V", *effects)


@instruction(
    "WelfordFinalize",
    like=_MOMENTS,
    types={LIBRARY_CHIPS: "f32"},
    typed="mean",
    alignment={"mean": one_element, "variance": one_element},
)
def welford_finalize(
    core: Core,
    mean: Tensor,
    variance: Tensor,
    means: Tensor,
    squares: Tensor,
    para: WelfordFinalizePara,
    scratch: Tensor | None = None,
    *,
    counts: Tensor | None = None,
    share: float | None = None,
) -> None:
    """Joins the lanes of WelfordUpdate. `share` replaces rRec for the variance.

    Chips before the 950 clear the rest of each result's data block.
    """
    length, head, tail = para.abLength, para.headCountLength, para.tailCountLength
    in_registers, even = core.chip.library_in_registers, counts is None and not (tail and para.tailCount)
    if even and in_registers:
        length = head
    if not length or (counts is None and not even and head + tail != length):
        raise Fault(
            "invalid-argument",
            f"WelfordFinalize is given abLength = {para.abLength}, a head of {head} and a tail of {tail}",
            fix="Make headCountLength and tailCountLength add up to abLength.",
        )
    if not in_registers and (mean.start % BLOCK or variance.start % BLOCK):
        raise Fault("misaligned", f"on {core.chip.name} each result of WelfordFinalize starts a data block")
    seen = np.where(np.arange(length) < head, para.headCount, para.tailCount).astype(np.float32)
    fixed = np.float32(para.rnLength) if even else seen
    factor = np.float32(para.rRec if share is None else share)

    def joint_mean(each: np.ndarray, weights: Any = fixed) -> np.ndarray:
        return tree_sum(each * np.float32(para.abRec) if even else each * weights * np.float32(para.rRec))

    def joint_variance(sums: np.ndarray, each: np.ndarray, weights: Any = fixed) -> np.ndarray:
        return tree_sum((sums + np.square(each - joint_mean(each, weights)) * weights) * factor)

    sources = tuple(each.span(length) for each in (squares, means, counts) if each is not None)
    effects = [
        Effect(variance.span(1), sources, in_float(joint_variance)),
        Effect(mean.span(1), sources[1:], in_float(joint_mean)),
    ]
    if not in_registers:
        rests = (each.strided((_FLOATS_IN_BLOCK - 1,), None, 4) for each in (mean, variance))
        effects += [Effect(rest, (), lambda: 0) for rest in rests]
    core.execute("V", *effects)


def _normalize_sets(core: Core, members: np.ndarray, weights: np.ndarray) -> list[Effect]:
    """Each row of `members` holds the indices of one set, and `weights` each member's index in gamma."""
    call = core.prepared
    size, count = call["src"].dtype.itemsize, len(members)
    x = call["src"].picked(members[:, None] * size)
    affine = (call[name].picked(weights[:, None] * size) for name in ("gamma", "beta"))

    def normalized(x: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
        return ((x - mean_of(x)) * rstd_of(variance_of(x), call["epsilon"]) * gamma + beta).swapaxes(1, 2)

    target = call["dst"].picked(members[:, :, None] * size)
    return [
        Effect(call["mean"].strided((count, 1, 1)), (x,), in_float(mean_of)),
        Effect(call["variance"].strided((count, 1, 1)), (x,), in_float(variance_of)),
        Effect(target, (x, *affine), in_float(normalized)),
        *(reused(core, x, target) if call["isReuseSource"] and size == 4 else []),
    ]


@instruction(
    "GroupNorm",
    like=_MOMENTS,
    types={"910B 950": FLOATS},
    waits=(Wait("V", "S", before=True, when=in_steps),),
)
def group_norm(
    core: Core,
    dst: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: Any,
    batches: int,
    groups: int,
    channels: int,
    plane: int,
    pitch: int,
    scratch: Tensor | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """A group has `channels` planes of H x W elements, which lie `pitch` elements apart."""
    if not (batches and groups and channels and 0 < plane <= pitch):
        message = f"GroupNorm is given {batches} x {groups} groups of {channels} x {plane} elements"
        raise Fault("invalid-argument", message, fix=_FILL_IN)
    planes = np.arange(batches * groups * channels).repeat(plane).reshape(batches * groups, -1)
    members = planes * pitch + np.tile(np.arange(plane), channels)
    effects = _normalize_sets(core, members, planes % (groups * channels))
    if spare := pitch - plane:
        size = dst.dtype.itemsize
        padding = dst.strided((batches * groups * channels, spare), (pitch * size, size), plane * size)
        effects.append(Effect(padding, (), None))
    core.execute("V", *effects)


def _casts_for_scalars(call: PreparedCall) -> bool:
    """The scalar unit spreads gamma and beta. Those in float it reads without waiting."""
    return in_steps(call) and call["src"].dtype.itemsize == 2 and not call["isBasicBlock"]


@instruction("BatchNorm", like=_MOMENTS, waits=(Wait("V", "S", before=True, when=_casts_for_scalars),))
def batch_norm(
    core: Core,
    dst: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: Any,
    batches: int,
    features: int,
    scratch: Tensor | None = None,
    *,
    isBasicBlock: bool = False,
) -> None:
    """It normalises along the first axis, and gamma and beta run along that axis too."""
    if not batches or not features or features * src.dtype.itemsize % BLOCK:
        message = f"BatchNorm is given {batches} rows of {features} elements, and needs whole data blocks"
        raise Fault("invalid-argument", message, fix=_FILL_IN)
    along = np.arange(batches)[None]
    core.execute("V", *_normalize_sets(core, along * features + np.arange(features)[:, None], along))


@instruction(
    "LayerNormGrad",
    like=_MOMENTS,
    waits=(Wait("V", "S", before=True, when=lambda call: in_steps(call) and call["para"].aLength % 8 > 0),),
)
def layer_norm_gradient(
    core: Core,
    dst: Tensor,
    normalized: Tensor,
    grad: Tensor,
    src: Tensor,
    variance: Tensor,
    mean: Tensor,
    gamma: Tensor,
    epsilon: Any,
    para: LayerNormPara,
    scratch: Tensor | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """`dst` gets the gradient of the source, and `normalized` what LayerNormGradBeta needs."""
    rows = rows_of(core, src, para)
    x = rows.source(src)
    known = x, rows.statistic(mean), rows.statistic(variance)

    def gradient(x: np.ndarray, m: np.ndarray, v: np.ndarray, dy: np.ndarray, g: np.ndarray) -> np.ndarray:
        scaled, centred, rstd = dy * g, x - m, rstd_of(v, epsilon)
        of_variance = np.float32(-0.5) * tree_sum(scaled * centred) * rstd**3
        of_mean = -tree_sum(scaled * rstd) - 2 * of_variance * mean_of(centred)
        return scaled * rstd + (2 * of_variance * centred + of_mean) / np.float32(para.rLength)

    steps: list[tuple[Any, ...]] = [
        (dst, gradient, *known, rows.source(grad), gamma.strided((1, 1, para.rLength))),
        (normalized, lambda x, m, v: (x - m) * rstd_of(v, epsilon), *known),
    ]
    # Either result may replace a source, so the one that replaces `src` comes last.
    first, last = steps[::-1] if dst.start == src.start else steps
    rows.set_matrix(*first)
    spoils = isReuseSource and src.dtype == np.float32
    rows.finish(*last, reuse=x if spoils else None)


@instruction("LayerNormGradBeta", like=_MOMENTS, typed="grad")
def layer_norm_weight_gradients(
    core: Core,
    of_gamma: Tensor,
    of_beta: Tensor,
    normalized: Tensor,
    grad: Tensor,
    para: LayerNormPara,
    scratch: Tensor | None = None,
) -> None:
    rows_of(core, grad, para)
    count, _, width = para
    size = grad.dtype.itemsize
    dy, unit = (each.strided((width, count), (size, width * size)) for each in (grad, normalized))
    core.execute(
        "V",
        Effect(of_gamma.strided((width, 1)), (dy, unit), in_float(lambda dy, unit: tree_sum(dy * unit))),
        Effect(of_beta.strided((width, 1)), (dy,), in_float(tree_sum)),
    )
