"""Limits that InitBuffer cannot see: tensors held at once, and the part of UB that some calls borrow."""

import numpy as np

from ututil_simulators.chips import KIB
from ututil_simulators.emulator.checks.state.taint import Cause, Causes, taint_of
from ututil_simulators.emulator.machine.buffers import MAX_BUFFERS, Allocator
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.lanes import REPEAT_BYTES
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Strided
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.tensors import Buffer

_LEAVE_ROOM = "Leave more of UB free, or pass a sharedTmpBuffer."


def _check_reserve(event: Event) -> None:
    """A warning, since the vendor's samples use it. Its copies are enough to show that a kernel does."""
    chip, operands = (
        event.core.chip,
        [each for effect in event.effects for each in (effect.dst, *effect.sources)],
    )
    if end := max(
        (each.high for each in operands if each.memory.space == "UB" and each.high > chip.ub), default=0
    ):
        event.report(
            "capacity",
            f"{event.name} uses UB up to byte {end}, but {chip.name} keeps what lies past {chip.ub} "
            "for library calls and for registers that spill",
            "warning",
            buffer="UB",
            fix=f"Keep all tensors within {chip.ub // KIB} KiB.",
        )


class CapacityCheck(Listener):
    ignores_registers = True

    def on_alloc(self, core: Core, buffer: Buffer) -> None:
        limit = core.chip.event_ids
        if len(core.buffers) <= limit or (core.chip.queues_by_mutex and core.core_id.unit == "vector"):
            return
        held = [
            each
            for each in core.buffers[-MAX_BUFFERS:]
            if each.position == buffer.position and each.state not in ("free", "plain") and not each.given_up
        ]
        if len(held) > limit:
            core.report(
                "capacity",
                f"{len(held)} tensors are allocated at {buffer.position} at once; "
                f"{core.chip.name} has events for {limit}",
                buffer=buffer.name,
                fix="Free tensors sooner, or put several into one buffer.",
            )

    def on_new_effects(self, event: Event, call: PreparedCall) -> None:
        if call.chip.ub_reserve and event.pipe != "V":
            _check_reserve(event)
        scratch, tensor = call.rules.scratch, call["scratch"]
        if scratch and scratch.least and tensor and (least := scratch.least(call)) > tensor.length:
            message = (
                f"{event.name} needs at least {least} bytes of scratch space, and is given {tensor.length}"
            )
            fix = "Make sharedTmpBuffer as large as the minimum from the call's Get...TmpSize on the host."
            event.report("capacity", message, buffer="UB", fix=fix)

    def on_instruction(self, event: Event) -> None:
        """It depends on what InitBuffer has handed out by now, so a call that passed once may fail later."""
        call = event.core.prepared
        if call.rules.borrows and (size := call.rules.borrows(call)):
            self._check_top(event, size)
        elif call.rules.scratch and call.rules.scratch.from_stack and call["scratch"] is None:
            left = call.chip.ub - event.core.state(Allocator).used.get("UB", 0)
            if left <= REPEAT_BYTES and call.scratch_used(event.effects[0]):
                message = f"{event.name} needs scratch space, but InitBuffer has taken all of UB"
                event.report("capacity", message, buffer="UB", fix=_LEAVE_ROOM)
            elif call.rules.scratch.least and (least := call.rules.scratch.least(call)) > left:
                message = f"{event.name} needs at least {least} bytes of scratch space, and {left} are free"
                event.report("capacity", message, buffer="UB", fix=_LEAVE_ROOM)

    def _check_top(self, event: Event, size: int) -> None:
        ub = event.core.memory("UB")
        start = event.core.chip.ub - size
        for buffer in event.core.buffers[-MAX_BUFFERS:]:
            if buffer.memory is ub and buffer.start + buffer.size > start:
                message = (
                    f"{event.name} uses the last {size // KIB} KiB of UB as scratch space, "
                    f"where the {buffer.name} lies"
                )
                fix = f"Keep all buffers within {start // KIB} KiB."
                event.report("capacity", message, "warning", buffer=buffer.name, fix=fix)
                # An error follows if the buffer held something there that is still needed.
                cause = self.machine.state(Causes).number(
                    Cause.of(event, "capacity", message, buffer.name, fix)
                )
                taint_of(ub).mark(Strided(ub, start, np.dtype(np.uint8), (BLOCK,)), cause)
                return
