"""Calls on a queue that break the cycle AllocTensor, EnQue, DeQue, FreeTensor."""

from ututil_simulators.emulator.machine.buffers import Allocator, Queue
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.tensors import Buffer

_CYCLE = "Take each tensor through AllocTensor, EnQue, DeQue and FreeTensor once, all on one queue."
_STATES = {"free": "has already been freed", "queued": "is still in the queue"}
_LEAKED = "has not been freed; a core with more tiles would run out of buffers"
_UNFINISHED = {
    "queued": "is still in its queue",
    "allocated": _LEAKED,
    "dequeued": _LEAKED,
}


class QueueCheck(Listener):
    def on_queue_return(self, core: Core, queue: Queue, buffer: Buffer, enqueued: bool) -> None:
        call = core.call
        if buffer.state in _STATES:
            message = f"{call} is given a tensor that {_STATES[buffer.state]}"
            # With locks it only unlocks again, as shipped operators do; with events it leaves a flag set.
            by_lock = core.chip.queues_by_mutex and core.core_id.unit == "vector"
            harmless = by_lock and not enqueued
            core.report(
                "queue-misuse", message, "warning" if harmless else "error", buffer=buffer.name, fix=_CYCLE
            )
        elif buffer not in queue.buffers:
            message = f"{call} is given a tensor of another queue, from the {buffer.name}"
            core.report("queue-misuse", message, buffer=buffer.name, fix=_CYCLE)
        if enqueued and 0 < queue.depth <= len(queue.queued):
            core.report(
                "queue-misuse",
                f"{call} puts tensor number {len(queue.queued) + 1} into a queue of depth {queue.depth}",
                buffer=buffer.name,
                fix="Call DeQue between the two, or raise the depth in the TQue's type.",
            )

    def on_core_end(self, core: Core) -> None:
        cycling = {
            buffer for queue in core.state(Allocator).queues if queue.freed for buffer in queue.buffers
        }
        for buffer in core.buffers:
            # A tensor that is allocated once and kept is no leak, unless its queue also frees others.
            kept = buffer.state == "allocated" and buffer not in cycling
            if buffer.handed_on and buffer.state in _UNFINISHED and not kept:
                self.machine.findings.add(
                    "queue-misuse",
                    f"the kernel ends while this tensor {_UNFINISHED[buffer.state]}",
                    core.core_id.block,
                    buffer.handed_on,
                    "warning",
                    buffer=buffer.name,
                    fix=_CYCLE,
                )
