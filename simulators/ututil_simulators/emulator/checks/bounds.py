"""Accesses outside a GM tensor, the workspace or an on-chip buffer."""

from ututil_simulators.emulator.checks.state.places import bounds_fix, bounds_of, describe, name_of
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.batch import Batch
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.memory import align_up
from ututil_simulators.emulator.machine.operands import Operand


class BoundsCheck(Listener):
    """An instruction that reads too far gets a warning; it becomes an error if those lanes are ever used."""

    def on_instruction(self, event: Event) -> None:
        for effect in event.effects:
            for operand in (effect.dst, *effect.sources):
                buffer = operand.buffer
                if buffer is None:
                    if operand.high <= operand.memory.size:
                        continue
                elif buffer.start <= operand.low and operand.high <= buffer.start + buffer.size:
                    continue
                written = operand is effect.dst
                if written or effect.dst.memory.space != "REG":  # a register is always loaded whole
                    _check(event, operand, written=written, used=written)

    def on_batch_offered(self, core: Core, batch: Batch) -> bool:
        bounds = map(bounds_of, batch.stored)
        return all(
            low <= each.low and each.high <= high
            for each, (low, high) in zip(batch.stored, bounds, strict=True)
        )

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        for event, operand, written, _ in scalar_groups(core, accesses):
            _check(event, operand, written=written, used=True)


def _is_lone_array(core: Core, operand: Operand) -> bool:
    """Past such an array's end, a write to the cube's memories harms nothing. A vendor's sample does it."""
    array = operand.buffer
    return (
        array is not None
        and array.is_variable
        and array.memory.space.startswith("L0")
        and operand.low >= array.start
        and all(each is array or each.memory is not array.memory for each in core.buffers)
    )


def _check(event: Event, operand: Operand, *, written: bool, used: bool) -> None:
    low, high = bounds_of(operand)
    if operand.low == operand.high or (low <= operand.low and operand.high <= high):
        return
    message = (
        f"{event.name} {'writes' if written else 'reads'} {describe(operand, operand.low, operand.high)}, "
        f"which has {high - low}"
    )
    padding = low <= operand.low and operand.high <= align_up(high)
    if padding:  # every allocation has it, and the vendor's own samples copy it
        if event.pipe != "S":
            return
        message += "; the excess stays within its padding to 32 bytes"
    elif _is_lone_array(event.core, operand):
        message, padding = f"{message}; nothing else is declared in {operand.memory.space}", True
    event.report(
        "out-of-bounds",
        message,
        "error" if used and not padding else "warning",
        buffer=name_of(operand),
        fix=bounds_fix(operand),
    )
