"""What the Matmul object asks of its callers, beyond what its results show."""

from dataclasses import dataclass

import numpy as np

from ututil_dumps.base.dtypes import stored_size
from ututil_simulators.emulator.instructions.cube.tiles import MatmulType, TCubeTiling
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, unchanged
from ututil_simulators.emulator.machine.memory import local_memory
from ututil_simulators.emulator.machine.memory_use import LoneTiles
from ututil_simulators.emulator.machine.tensors import SPACES, LocalTensor, Tensor

# Our matmul_tiling.h notes in a reserved field whether A (bit 0) and B (bit 1) are transposed.
_TRANSPOSES_NOTED = 0x7A0000


@dataclass
class Holder:
    """The object whose operands are in L1, until its End."""

    matmul: object = None


def take_turn(core: Core, matmul: object) -> None:
    holder = core.state(Holder)
    if holder.matmul not in (None, matmul):
        core.report(
            "invalid-argument",
            f"{core.call} starts while another Matmul object still holds L1 and L0, which they share",
            "warning",
            fix="Call End() on the other object first.",
        )
    holder.matmul = matmul


def end_turn(core: Core, matmul: object) -> None:
    if core.state(Holder).matmul is matmul:
        core.state(Holder).matmul = None


def send_from_ub(core: Core, tensor: Tensor) -> None:
    """A vector core copies an operand out for its cube core, after its V work but not after its loads."""
    size = tensor.length
    # Only the reading counts, so the copy goes to a private place, as the object's own tile does.
    outside = LocalTensor(local_memory("L0C", size), 0, np.dtype(np.uint8), size, "CO1")
    core.imply_wait("V", "MTE3")
    source = tensor.ReinterpretCast(np.uint8).span(size)
    core.execute("MTE3", Effect(outside.span(size), (source,), unchanged, "bits"))
    core.imply_wait("MTE3", "S")


def through_ub(core: Core, scratch: Tensor | None, size: int) -> list[Effect]:
    """Without a fixpipe, a tile of this size passes through the tensor of SetLocalWorkspace."""
    if scratch is None:
        message = f"on {core.chip.name} Matmul needs scratch space in UB, and is given none"
        core.report(
            "invalid-argument",
            message,
            "warning",
            fix=f"First give SetLocalWorkspace a tensor of at least {size} bytes.",
        )
        return []
    return [Effect(scratch.ReinterpretCast(np.uint8).span(min(size, scratch.length)), (), None)]


def require_same_transpose(core: Core, tiling: TCubeTiling, index: int, transposed: bool) -> None:
    """The host notes its flags only for types whose layout in L1 depends on them."""
    if tiling.singleBatchN & ~3 == _TRANSPOSES_NOTED and bool(tiling.singleBatchN >> index & 1) != transposed:
        letter = "AB"[index]
        core.report(
            "invalid-argument",
            f"{letter} is {'' if transposed else 'not '}transposed, unlike in the host's Set{letter}Type; "
            "only half and bfloat16 allow that",
            "warning",
            fix=f"Give Set{letter}Type, the MatmulType and SetTensor{letter} the same flag.",
        )


def note_lone_tile(core: Core, types: tuple[MatmulType, ...], tiling: TCubeTiling) -> None:
    """For the estimate. Loading overlaps multiplying only if L1 holds two steps of each operand."""
    sides = (types[0], tiling.depthA1, tiling.stepKa), (types[1], tiling.depthB1, tiling.stepKb)
    steps = [step for kind, depth, step in sides if kind.pos == "GM" and 0 < depth < 2 * step]
    if steps and (depth := min(steps) * tiling.baseK) < tiling.singleCoreK:
        core.machine.state(LoneTiles)[core.site] = depth


def require_room_in_l1(core: Core, types: tuple[MatmulType, ...], tiling: TCubeTiling) -> None:
    """The library keeps depthA1 tiles of A there and depthB1 of B, unless the operand is there already."""
    planned = used = 0
    for kind, base, length, depth in (
        (types[0], tiling.baseM, tiling.singleCoreM, tiling.depthA1),
        (types[1], tiling.baseN, tiling.singleCoreN, tiling.depthB1),
    ):
        if SPACES.get(kind.pos) != "L1":
            dtype = np.dtype(kind.dtype)
            planned += stored_size(dtype, depth * base * tiling.baseK)
            used += stored_size(dtype, min(depth * base * tiling.baseK, length * tiling.singleCoreK))
    if planned > core.chip.l1:
        core.report(
            "capacity",
            f"the tiling's depthA1 = {tiling.depthA1} and depthB1 = {tiling.depthB1} "
            f"need {planned} bytes of L1, which holds {core.chip.l1}",
            "error" if used > core.chip.l1 else "warning",
            buffer="L1",
            fix="Use a smaller depthA1 or depthB1, with their stepKa and stepKb, or smaller tiles.",
        )
