"""Device memory that outlives a launch, and the record of which of its bytes were ever written."""

import msgspec
import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Kind
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED
from ututil_simulators.emulator.machine.turns import Repeats
from ututil_simulators.launch import flatten


class Allocation(msgspec.Struct, frozen=True):
    name: str  # what findings call it
    pointer: int  # a real address in this process
    size: int
    freed: bool = False


class DeviceError(InputError):
    """The host misused device memory. `kind` is the finding that this amounts to."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def forget_if_full(memory: Memory) -> None:
    """Once every byte has been written, there is nothing left to track."""
    if memory.unwritten is not None and not memory.unwritten.view(bool).any():
        memory.unwritten = None


class WriteTracker(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._touched: set[Memory] = set()

    def unwritten(self, memory: Memory) -> np.ndarray | None:
        """The marks that a store clears, if this memory has any."""
        return memory.unwritten

    def on_instruction(self, event: Event) -> None:
        for effect in event.effects:
            dst = effect.dst
            if (unwritten := self.unwritten(dst.memory)) is not None and dst.low < dst.high:
                dst.store(0, unwritten, UNSIGNED[dst.dtype.itemsize])
                self._touched.add(dst.memory)

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        for move in repeats.turn.moves:
            if move.written and (unwritten := self.unwritten(move.operand.memory)) is not None:
                for dst in repeats.bytes_of(move):
                    dst.store(0, unwritten, UNSIGNED[dst.dtype.itemsize])

    on_thread_event = on_instruction

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        unwritten = self.unwritten(accesses.memory)
        if unwritten is not None:
            offsets, sizes = accesses.offsets[accesses.written], accesses.sizes[accesses.written]
            for size in set(sizes.tolist()):
                unwritten[offsets[sizes == size, None] + np.arange(size)] = 0
                self._touched.add(accesses.memory)

    def on_finish(self, completed: bool) -> None:
        for memory in self._touched:
            forget_if_full(memory)


class OutputTracker(WriteTracker):
    """Which elements of its outputs one launch stored, without the cost of dumps."""

    def __init__(self, machine: Machine, written: dict[str, np.ndarray]) -> None:
        """At the end, `written` has a flat mask for each output, by name."""
        super().__init__(machine)
        self._written = written
        self._outputs = flatten(machine.launch.outputs)
        memories = [machine.gm.tensors[tensor.name] for tensor in self._outputs]
        self._marks = {memory: np.full(len(memory.data), 0xFF, np.uint8) for memory in memories}

    def unwritten(self, memory: Memory) -> np.ndarray | None:
        return self._marks.get(memory)

    def on_finish(self, completed: bool) -> None:
        gm = self.machine.gm
        for tensor in self._outputs:
            marks = self._marks[gm.tensors[tensor.name]][gm.offsets[tensor.name] :][: tensor.nbytes]
            self._written[tensor.name] = np.asarray(~marks.reshape(-1, tensor.dtype.itemsize).any(axis=1))
