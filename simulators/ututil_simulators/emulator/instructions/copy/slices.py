"""The form of DataCopy that cuts slices from a tensor of several dimensions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.copy.copies import copy_effect, copy_pipe
from ututil_simulators.emulator.instructions.declarations import COPY
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import Tensor


@api_type
class SliceInfo(NamedTuple):
    """Pieces along one axis, from `startIndex` to `endIndex` inclusive, with gaps of `stride` elements."""

    startIndex: int = 0
    endIndex: int = 0
    stride: int = 0
    burstLen: int = 1  # of a piece: blocks on the innermost axis, and 1 on the others
    shapeValue: int = 0  # the axis's whole length


def _offsets(tensor: Tensor, axes: Sequence[SliceInfo]) -> np.ndarray:
    size = tensor.dtype.itemsize
    offsets, pitch = np.zeros(1, np.int64), size
    for number, axis in enumerate(axes):
        length = axis.burstLen * (1 if number else BLOCK // size)
        if not length or axis.endIndex > max(axis.shapeValue, tensor.memory.size):
            raise Fault("invalid-argument", f"DataCopy is given an impossible slice, {axis}")
        starts = np.arange(axis.startIndex, axis.endIndex - length + 2, length + axis.stride)
        indices = (starts[:, None] + np.arange(length)).ravel()
        offsets = (indices[:, None] * pitch + offsets).ravel()
        pitch *= axis.shapeValue
    return offsets


@instruction("DataCopy", form=tuple, like=COPY)
@instruction("DataCopy", form=list, like=COPY)
def copy_slices(
    core: Core,
    dst: Tensor,
    src: Tensor,
    dst_axes: Sequence[SliceInfo],
    src_axes: Sequence[SliceInfo],
    rank: int = 1,
) -> None:
    """The innermost axis comes first."""
    written, read = _offsets(dst, dst_axes[:rank]), _offsets(src, src_axes[:rank])
    if len(written) != len(read):
        raise Fault(
            "invalid-argument",
            f"DataCopy's slices have {len(read)} source elements for {len(written)} places",
        )
    core.execute(copy_pipe(core, dst, src), copy_effect(core, dst.picked(written), src.picked(read)))
