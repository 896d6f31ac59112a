"""Operands that do not start where the hardware needs them to."""

import re

import numpy as np

from ututil_simulators.emulator.checks.state.places import bounds_of, name_of, titled
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.instructions.copy.nd_copy import NdDmaLoopInfo
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.tensors import LocalTensor

_ALIGNMENT = {"UB": 32, "L1": 32, "L0A": 512, "L0B": 512, "L0C": 64, "BT": 64, "FB": 64, "REG": 1}
# Reductions write single results, so their destination needs less than a block.
_BY_ELEMENT = re.compile(r"(Whole|Repeat)?Reduce(Sum|Max|Min|Repeat)")
_BY_EIGHT_ELEMENTS = re.compile(r"BlockReduce(Sum|Max|Min)|ReduceDataBlock")


class AlignmentCheck(Listener):
    def on_instruction(self, event: Event) -> None:
        for argument in event.arguments:
            if type(argument) is LocalTensor and argument.start % _ALIGNMENT[argument.memory.space]:
                _check(event, argument)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if not np.count_nonzero(accesses.offsets & (accesses.sizes - 1)):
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
                    fix="Apply the offset after casting the pointer, or round it to the element's size.",
                )


def _check(event: Event, tensor: LocalTensor) -> None:
    operands = [operand for effect in event.effects for operand in (effect.dst, *effect.sources)]
    # Loads and stores of registers have rules of their own, and a call of length zero does nothing.
    if any(each.memory.space == "REG" for each in operands) or all(
        each.low == each.high for each in operands
    ):
        return
    needed = _ALIGNMENT[tensor.memory.space]
    if any(isinstance(argument, NdDmaLoopInfo) for argument in event.arguments):
        needed = tensor.dtype.itemsize  # the N-dimensional copy addresses UB by element
    elif tensor is event.arguments[0] and _BY_ELEMENT.fullmatch(event.name):
        needed = tensor.dtype.itemsize
    elif tensor is event.arguments[0] and _BY_EIGHT_ELEMENTS.fullmatch(event.name):
        needed = 8 * tensor.dtype.itemsize
    elif event.name in ("SetCmpMask", "GetCmpMask"):
        needed = 16
    if tensor.start % needed:
        operand = tensor.span(0)
        event.report(
            "misaligned",
            f"{event.name} is given a tensor that starts at byte {tensor.start - bounds_of(operand)[0]} of "
            f"{titled(operand)}; it must start on a multiple of {needed}",
            buffer=name_of(operand),
            fix=f"Round the offset up to {needed} bytes, for example by padding each row.",
        )
