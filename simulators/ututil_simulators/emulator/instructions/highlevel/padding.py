"""The library's padding of rows to whole data blocks, and its removal."""

from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    DATA_BLOCK_OR_STACK,
    LIBRARY,
    LIBRARY_CHIPS,
    RESETS_MASK,
    WORDS,
    in_steps,
    passes_scalars,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, WithScalar, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.modes import MaskRegister
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Leaves, Scratch
from ututil_simulators.emulator.machine.tensors import Tensor


@api_type
class PadParams(NamedTuple):
    leftPad: int = 0
    rightPad: int = 0
    padValue: int = 0


def _in_place(call: PreparedCall) -> bool:
    """Rows of whole data blocks are copied, and their ends filled under a mask."""
    return call["width"] * call["src"].dtype.itemsize % BLOCK == 0


def _filled_lanes(call: PreparedCall) -> int:
    kept = BLOCK // call["src"].dtype.itemsize - (call["width"] - call["validWidth"])
    return (1 << call["params"].rightPad) - 1 << max(kept, 0)


@instruction(
    "Pad",
    like=LIBRARY,
    types={LIBRARY_CHIPS: WORDS},
    scratch=Scratch(lambda call, first: 0 if _in_place(call) else BLOCK, from_stack=True),
    waits=passes_scalars(lambda call: call.chip.brcb_in_software and not _in_place(call)),
    leaves=(
        RESETS_MASK,
        Leaves(MaskRegister, {"bits": _filled_lanes}, lambda call: in_steps(call) and _in_place(call)),
    ),
)
def pad(
    core: Core,
    dst: Tensor,
    src: Tensor,
    params: PadParams,
    height: int,
    width: int,
    scratch: Tensor | None = None,
    *,
    validWidth: int = 0,
) -> None:
    """Rows that are whole data blocks already keep their width, and get the value after their valid part."""
    size, (left, right, value) = src.dtype.itemsize, params
    pitch = align_up(width * size) // size
    kept = width if pitch > width else validWidth
    if not height or not 0 < kept < pitch or left + kept + right > pitch or (left and pitch == width):
        message = f"Pad cannot put {left} and {right} elements around {kept}, in {height} rows of {pitch}"
        raise Fault("invalid-argument", message)
    strides, filler = (pitch * size, size), WithScalar(unchanged, np.array([value]).astype(dst.dtype)[0])
    source = src.strided((height, kept), (width * size, size))
    effects = [Effect(dst.strided((height, kept), strides, left * size), (source,), unchanged, "bits")]
    rest = left + kept + right
    for start, count, compute in (
        (0, left, filler),
        (left + kept, right, filler),
        (rest, pitch - rest, None),
    ):
        if count:
            effects.append(Effect(dst.strided((height, count), strides, start * size), (), compute))
    core.execute("V", *effects)


@instruction(
    "UnPad",
    like=LIBRARY,
    types={LIBRARY_CHIPS: WORDS},
    scratch=DATA_BLOCK_OR_STACK,
    waits=passes_scalars(lambda call: call.chip.brcb_in_software),
)
def unpad(
    core: Core,
    dst: Tensor,
    src: Tensor,
    height: int,
    width: int,
    scratch: Tensor | None = None,
    *,
    rightPad: int,
) -> None:
    """The documents say that leftPad has no effect."""
    size = src.dtype.itemsize
    if not height or not width or width * size % BLOCK or not 0 < rightPad * size < BLOCK:
        message = (
            f"UnPad takes under 32 bytes off rows of whole data blocks, not {rightPad} of {width} elements"
        )
        raise Fault("invalid-argument", message)
    shape = (height, width - rightPad)
    core.execute(
        "V", Effect(dst.strided(shape), (src.strided(shape, (width * size, size)),), unchanged, "bits")
    )
