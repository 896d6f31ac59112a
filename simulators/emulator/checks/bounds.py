"""Accesses past the end of a GM tensor or of an on-chip buffer."""

from simulators.emulator.events import Event, Listener
from simulators.emulator.memory import align_up
from simulators.emulator.operands import Operand


class BoundsCheck(Listener):
    def on_instruction(self, event: Event) -> None:
        for effect in event.effects:
            self._check(event, effect.dst, "writes")
            for source in effect.sources:
                self._check(event, source, "reads")

    def _check(self, event: Event, operand: Operand, verb: str) -> None:
        owner = operand.buffer or operand.memory
        start = operand.buffer.start if operand.buffer else 0
        if operand.low < operand.high and (operand.low < start or operand.high > start + owner.size):
            harmless = operand.low >= start and operand.high <= start + align_up(owner.size)
            event.core.report(
                "out-of-bounds",
                f"{event.name} {verb} bytes {operand.low - start} to {operand.high - start} of {owner.name}, "
                f"which has {owner.size}",
                "warning" if harmless else "error",
                pipe=event.pipe,
                buffer=owner.name,
            )
