"""Operands that do not start where the hardware needs them to."""

import numpy as np

from ututil_simulators.emulator.checks.state.places import bounds_of, name_of, titled
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.tensors import LocalTensor

_ALIGNMENT = {"UB": 32, "L1": 32, "L0A": 512, "L0B": 512, "L0C": 64, "BT": 64, "FB": 64, "REG": 1}


class AlignmentCheck(Listener):
    def on_new_call(self, event: Event, call: PreparedCall) -> None:
        for name, tensor in call.operands.items():
            if type(tensor) is LocalTensor:
                own = call.rules.alignment.get(name)
                needed = own(tensor.dtype.itemsize) if own else _ALIGNMENT[tensor.memory.space]
                if tensor.start % needed:
                    _report(event, tensor, needed)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        telling = slice(1 if accesses.is_run else None)
        if not np.count_nonzero(accesses.offsets[telling] & (accesses.sizes[telling] - 1)):
            return
        for event, operand, _, members in scalar_groups(core, accesses):
            offsets, size = accesses.offsets[members], int(accesses.sizes[members][0])
            # Eight bytes may be a struct of two words, and other sizes are always structs.
            needed = min(size, 4) if size in (2, 4, 8) else 1
            if len(stray := offsets[offsets % needed != 0]):
                event.report(
                    "misaligned",
                    f"{event.name} of {size} bytes is at byte {stray[0] - bounds_of(operand)[0]} of "
                    f"{titled(operand)}, which is no multiple of {size}",
                    buffer=name_of(operand),
                    fix="Add an offset in elements after casting the pointer, or pad the data before it.",
                )


def _report(event: Event, tensor: LocalTensor, needed: int) -> None:
    operands = [operand for effect in event.effects for operand in (effect.dst, *effect.sources)]
    if any(each.low < each.high for each in operands):  # a call of length zero does nothing
        operand = tensor.span(0)
        event.report(
            "misaligned",
            f"{event.name} is given a tensor that starts at byte {tensor.start - bounds_of(operand)[0]} of "
            f"{titled(operand)}; it must start on a multiple of {needed}",
            buffer=name_of(operand),
            fix=f"Pad each row or part of the buffer to a multiple of {needed} bytes.",
        )
