"""What a call does after a fault that the case has waived, where the call has no plain meaning."""

from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.events import Effect, Undefined
from ututil_simulators.emulator.machine.operands import Bits, Operand, Picked
from ututil_simulators.emulator.machine.tensors import LocalTensor


def is_reachable(operand: Operand) -> bool:
    return operand.low == operand.high or (operand.low >= 0 and operand.high <= len(operand.memory.data))


def within_reach(effect: Effect) -> list[Effect] | None:
    """A copy that strays far from its tensor in GM: what it writes there is lost, and what it reads there is
    arbitrary. None for any other effect. The chip stops a core that leaves an on-chip memory."""
    operands = (effect.dst, *effect.sources)
    if all(map(is_reachable, operands)):
        return [effect]
    if not effect.sources or any(
        isinstance(each, Bits)
        or each.shape != effect.dst.shape
        or not (is_reachable(each) or (each.memory.space == "GM" and len(each.memory.data)))
        for each in operands
    ):
        return None
    stored, *loaded = map(_reached, operands)
    known = np.logical_and.reduce([stored, *loaded])
    dst, *sources = (_part(each, known) for each in operands)
    effects = [
        Effect(dst, tuple(sources), effect.compute, effect.flow, effect.atomic),
        Undefined(_part(effect.dst, stored & ~known), (), None),
    ]
    return [each for each in effects if each.dst.low < each.dst.high]


def _reached(operand: Operand) -> np.ndarray:
    offsets = operand.offsets()
    return (offsets >= 0) & (offsets + operand.dtype.itemsize <= len(operand.memory.data))


def _part(operand: Operand, chosen: np.ndarray) -> Picked:
    return Picked(operand.memory, operand.start, operand.dtype, operand.offsets()[chosen], operand.buffer)


def undefined_results(operands: dict[str, Any]) -> list[Effect]:
    """Of a call with arguments that the documents do not allow. It may have written any tensor but its
    sources. There are none unless its result is in UB, where the tensor shows how far it goes."""
    if not (isinstance(dst := operands.get("dst"), LocalTensor) and dst.memory.space == "UB"):
        return []
    spans = [
        tensor.ReinterpretCast(np.uint8).span(tensor.length)
        for name, tensor in operands.items()
        if isinstance(tensor, LocalTensor) and tensor.memory is dst.memory and not name.startswith("src")
    ]
    return [Undefined(span, (), None) for span in spans] if all(map(is_reachable, spans)) else []
