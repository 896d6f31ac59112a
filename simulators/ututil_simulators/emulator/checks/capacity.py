"""Limits that InitBuffer cannot see: tensors held at once, and the top of UB that Select borrows."""

import numpy as np

from ututil_simulators.chips import KIB
from ututil_simulators.emulator.checks.state.taint import Cause, Causes, taint_of
from ututil_simulators.emulator.instructions.sync.queues import MAX_BUFFERS
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Strided
from ututil_simulators.emulator.machine.tensors import Buffer

_SELECT_SCRATCH = 8 * KIB
_SCRATCH_MODES = ("VSEL_TENSOR_SCALAR_MODE", "VSEL_TENSOR_TENSOR_MODE")


class CapacityCheck(Listener):
    def on_alloc(self, core: Core, buffer: Buffer) -> None:
        limit = core.chip.event_ids
        if len(core.buffers) <= limit:
            return
        held = [
            each
            for each in core.buffers[-MAX_BUFFERS:]
            if each.position == buffer.position and each.state not in ("free", "plain")
        ]
        if len(held) > limit:
            core.report(
                "capacity",
                f"{len(held)} tensors are allocated at {buffer.position} at once; "
                f"{core.chip.name} has events for {limit}",
                buffer=buffer.name,
                fix="Free tensors sooner, or put several into one buffer.",
            )

    def on_instruction(self, event: Event) -> None:
        if event.name != "Select" or not event.core.chip.select_needs_scratch:
            return
        if not any(isinstance(argument, str) and argument in _SCRATCH_MODES for argument in event.arguments):
            return
        ub = event.core.memory("UB")
        start = ub.size - _SELECT_SCRATCH
        for buffer in event.core.buffers[-MAX_BUFFERS:]:
            if buffer.memory is ub and buffer.start + buffer.size > start:
                message = f"Select uses the last 8 KiB of UB as scratch space, where the {buffer.name} lies"
                fix = f"Keep all buffers within {start // KIB} KiB."
                event.report("capacity", message, "warning", buffer=buffer.name, fix=fix)
                # An error follows if the buffer held something there that is still needed.
                cause = self.machine.state(Causes).number(
                    Cause.of(event, "capacity", message, buffer.name, fix)
                )
                taint_of(ub).mark(Strided(ub, start, np.dtype(np.uint8), (BLOCK,)), cause)
                return
