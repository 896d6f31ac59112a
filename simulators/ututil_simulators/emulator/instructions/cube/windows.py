"""LoadData's convolution form, which unrolls a filter's windows over an NC1HWC0 map into a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.copy.layout import SIDE, Layout, cut, nz, require_space, zz
from ututil_simulators.emulator.instructions.cube.loads import move
from ututil_simulators.emulator.instructions.cube.mmad import right_layout
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import LocalTensor, Tensor
from ututil_simulators.emulator.numerics.lanewise import INT4


@api_type
class LoadData3DParamsV2(NamedTuple):
    """The matrix has a row for each window and a column for each of its taps and channels."""

    padList: Sequence[int] = (0, 0, 0, 0)  # left, right, top, bottom
    l1H: int = 0
    l1W: int = 0
    channelSize: int = 0
    kExtension: int = 0
    mExtension: int = 0
    kStartPt: int = 0
    mStartPt: int = 0
    strideW: int = 1
    strideH: int = 1
    filterW: int = 1
    filterH: int = 1
    dilationFilterW: int = 1
    dilationFilterH: int = 1
    enTranspose: bool = False
    enSmallK: bool = False
    padValue: Any = 0
    filterSizeW: bool = False
    filterSizeH: bool = False


@api_type
class LoadDataRepeatParam(NamedTuple):
    """The repeats of one load make up one matrix. Their stride counts fractals of the unrolled source."""

    repeatStride: int = 0
    repeatTime: int = 1
    repeatMode: int = 0  # 0 goes down the rows, 1 along the columns
    dstStride: int = 0  # on the 950, the fractals in a strip of the destination


@dataclass
class FeatureMap:
    height: int = 0
    width: int = 0
    padding: Sequence[int] = (0, 0, 0, 0)
    pad_value: Any = 0
    boundary: int = 0  # past this address, a load goes on at the start of L1
    repeat: LoadDataRepeatParam = LoadDataRepeatParam()  # noqa: RUF009


@instruction("SetFmatrix", "Load3DSetFMatrixCal")
def set_feature_map(
    core: Core, height: int, width: int, padding: Sequence[int], side: str = "FMATRIX_LEFT"
) -> None:
    if side != "FMATRIX_LEFT":
        raise Fault("unsupported", f"SetFmatrix with {side} is not emulated")
    state = core.state(FeatureMap)
    state.height, state.width, state.padding = height, width, padding


@instruction("SetLoadDataPaddingValue")
def set_padding_value(core: Core, value: Any) -> None:
    core.state(FeatureMap).pad_value = value


@instruction("SetLoadDataBoundary")
def set_boundary(core: Core, boundary: int) -> None:
    core.state(FeatureMap).boundary = boundary


@instruction("SetLoadDataRepeat")
def set_repeat(core: Core, params: LoadDataRepeatParam) -> None:
    core.state(FeatureMap).repeat = params


@instruction("LoadDataWithStride", cost="cube-load")
@instruction("LoadData", form=LoadData3DParamsV2, cost="cube-load")
def load_windows(
    core: Core,
    dst: Tensor,
    src: Tensor,
    params: LoadData3DParamsV2,
    isSetFMatrix: bool = True,
    isSetPadding: bool = True,
) -> None:
    require_space(core, "source", src, "L1")
    require_space(core, "destination", dst, "L0A", "L0B")
    if isSetFMatrix:
        set_feature_map(core, params.l1H, params.l1W, params.padList)
    if isSetPadding:
        set_padding_value(core, params.padValue)
    state, size = core.state(FeatureMap), dst.dtype.itemsize
    per_block = BLOCK // size
    params = params._replace(
        filterW=params.filterW + 256 * params.filterSizeW, filterH=params.filterH + 256 * params.filterSizeH
    )
    taps = params.filterH * params.filterW
    if not (
        state.height
        and state.width
        and taps
        and params.channelSize
        and params.mExtension
        and params.kExtension
        and state.repeat.repeatTime
    ):
        return
    if dst.dtype == INT4 or params.enSmallK or (params.channelSize % per_block and taps > 1):
        raise Fault(
            "unsupported",
            "LoadData3DParamsV2 is not emulated for int4b_t, enSmallK, or part of a block of channels",
        )

    repeat, to_right = state.repeat, dst.memory.space == "L0B"
    rows = params.mStartPt + np.arange(align_up(params.mExtension, per_block if to_right else SIDE))
    columns = params.kStartPt + np.arange(align_up(params.kExtension, per_block))
    steps = np.arange(repeat.repeatTime)[:, None] * repeat.repeatStride
    if repeat.repeatMode:
        columns = (steps * per_block + columns).ravel()
    else:
        rows = (steps * SIDE + rows).ravel()
    layout = _destination(core, params, len(rows), len(columns), size, to_right)
    targets = cut(core, dst, *layout).offsets() - dst.start
    offsets, inside = _window_offsets(state, params, rows, columns, size)
    if state.boundary:  # the map may then lie in two buffers
        offsets = (src.start + offsets) % state.boundary
        src = LocalTensor(src.memory, 0, src.dtype, state.boundary, src.position)
    effects = [move(dst.picked(targets[inside]), src.picked(offsets[inside]))]
    if not inside.all():
        effects.append(Effect(dst.picked(targets[~inside]), (), lambda value=state.pad_value: value))
    core.execute("MTE1", *effects)


def _destination(core: Core, params: LoadData3DParamsV2, m: int, k: int, size: int, to_right: bool) -> Layout:
    """On its way to L0B the matrix is always transposed."""
    repeat, per_block = core.state(FeatureMap).repeat, BLOCK // size
    transposes = to_right or params.enTranspose
    if core.chip.l0a_by_columns:
        height = repeat.dstStride
        if core.call == "LoadData":  # it works out a stride of its own
            height = -(-(params.kExtension if params.enTranspose else params.mExtension) // SIDE)
        return nz(k, m, size, height * SIDE).transposed if transposes else nz(m, k, size, height * SIDE)
    if to_right:
        return right_layout(m, k, size)
    if transposes:
        return zz(k, m, size, m // per_block).transposed
    if repeat.repeatMode and repeat.repeatTime > 1 and m > SIDE:
        raise Fault("unsupported", "LoadData of over 16 rows, repeated along K, is not emulated on this chip")
    return zz(m, k, size, k // per_block)


def _window_offsets(
    state: FeatureMap, params: LoadData3DParamsV2, rows: np.ndarray, columns: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where each element of the matrix lies in the map, and whether it does rather than in the padding."""
    left, right, top, _ = state.padding
    reach = params.dilationFilterW * (params.filterW - 1) + 1
    across = max((state.width + left + right - reach) // max(params.strideW, 1) + 1, 1)
    down, along = np.divmod(rows[:, None], across)
    strip, channel = np.divmod(columns, BLOCK // size)
    plane, tap = np.divmod(strip, params.filterH * params.filterW)
    y = down * params.strideH - top + tap // params.filterW * params.dilationFilterH
    x = along * params.strideW - left + tap % params.filterW * params.dilationFilterW
    inside = (y >= 0) & (y < state.height) & (x >= 0) & (x < state.width)
    return ((plane * state.height + y) * state.width + x) * BLOCK + channel * size, inside
