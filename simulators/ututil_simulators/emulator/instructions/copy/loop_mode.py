"""The 950's two loops around DataCopy and DataCopyPad between GM and UB."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.modes import Lasting, Mode
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import Tensor

_PATHS = {("GM", "UB"): "OUT_TO_UB", ("UB", "GM"): "UB_TO_OUT"}
_MOST_ROUNDS = (1 << 21) - 1


@api_type
class LoopModeParams(NamedTuple):
    """Loop 1 is the inner one. Strides are in bytes, from start to start."""

    loop1Size: int = 0
    loop2Size: int = 0
    loop1SrcStride: int = 0
    loop1DstStride: int = 0
    loop2SrcStride: int = 0
    loop2DstStride: int = 0


@dataclass
class _Loops(Mode):
    """By direction, named as in the vendor's enum."""

    OUT_TO_UB: LoopModeParams | None = None
    UB_TO_OUT: LoopModeParams | None = None


@instruction("SetLoopModePara")
def set_loops(core: Core, loops: LoopModeParams, path: str) -> None:
    if max(loops.loop1Size, loops.loop2Size) > _MOST_ROUNDS:
        core.stop_unless_waived(
            Fault("invalid-argument", f"{core.call} takes loops of at most {_MOST_ROUNDS} rounds")
        )
    setattr(core.state(_Loops), path, loops)
    core.state(Lasting).switch(f"the loop mode of {path}", True, core.site, "ResetLoopModePara")


@instruction("ResetLoopModePara")
def reset_loops(core: Core, path: str) -> None:
    setattr(core.state(_Loops), path, None)
    core.state(Lasting).switch(f"the loop mode of {path}", False, core.site, "")


def _moved(tensor: Tensor, skip: int) -> Tensor:
    return tensor.ReinterpretCast(np.uint8)[skip].ReinterpretCast(tensor.dtype)


def looped(copy: Callable[..., None]) -> Callable[..., None]:
    """Repeat a copy as SetLoopModePara has asked for its direction."""

    @functools.wraps(copy)
    def run(core: Core, dst: Tensor, src: Tensor, *arguments: Any, **options: Any) -> None:
        loops = vars(core.state(_Loops)).get(_PATHS.get((src.memory.space, dst.memory.space), ""))
        if loops is None:
            copy(core, dst, src, *arguments, **options)
            return
        for outer, inner in np.ndindex(loops.loop2Size, loops.loop1Size):
            target = _moved(dst, outer * loops.loop2DstStride + inner * loops.loop1DstStride)
            source = _moved(src, outer * loops.loop2SrcStride + inner * loops.loop1SrcStride)
            copy(core, target, source, *arguments, **options)

    return run
