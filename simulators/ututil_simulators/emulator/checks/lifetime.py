"""Use of a queue's tensor after FreeTensor."""

from ututil_dumps.base.findings import Party
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.batch import Batch
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.tensors import Buffer

_REGISTER = 256  # bytes


def _may_be_overread(event: Event, freed: Buffer, low: int) -> bool:
    """An unrolled loop loads one register past its tensor, and masks it off. That is no use of the next."""
    if not event.name.startswith("Reg::") or low >= freed.start + _REGISTER:
        return False
    return any(
        each.memory is freed.memory and each.start + each.size == freed.start and each.state != "free"
        for each in event.core.buffers
    )


class LifetimeCheck(Listener):
    def on_instruction(self, event: Event) -> None:
        for effect in event.effects:
            for operand in (effect.dst, *effect.sources):
                if operand.buffer and operand.buffer.state == "free" and operand.low < operand.high:
                    may_stray = _may_be_overread(event, operand.buffer, operand.low)
                    self._report(event, operand.buffer, written=operand is effect.dst, may_stray=may_stray)

    def on_batch_offered(self, core: Core, batch: Batch) -> bool:
        return not any(each.buffer and each.buffer.state == "free" for each in (*batch.loaded, *batch.stored))

    on_thread_event = on_instruction

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        for event, operand, written, _ in scalar_groups(core, accesses):
            if operand.buffer and operand.buffer.state == "free":
                self._report(event, operand.buffer, written=written)

    def _report(self, event: Event, buffer: Buffer, *, written: bool, may_stray: bool = False) -> None:
        freed = buffer.handed_on or buffer.site
        # The vector pipe itself refills such a buffer, so that cannot overtake its read.
        in_order = buffer.position == "VECOUT" and event.pipe == "V"
        event.report(
            "use-after-free",
            f"{event.name} {'writes' if written else 'reads'} a tensor of the {buffer.name} after FreeTensor",
            "warning" if (in_order or may_stray) and not written else "error",
            buffer=buffer.name,
            other=Party("FreeTensor gives it back", event.core.core_id.block, None, *freed),
            fix="Move FreeTensor after the last use: from there on the queue may refill the buffer.",
        )
