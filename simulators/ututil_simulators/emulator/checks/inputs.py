"""Writes to an input that is not also an output, which destroy its caller's data."""

from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.turns import attributes_but
from ututil_simulators.launch import Tensor, flatten

_FIX = (
    "Use the workspace. If it is meant, give the OpDef an output of the input's name, or the [[case]] an "
    "output with `in_place_of`. If the input is scratch space, fill it with zeros."
)


class _Writes(NamedTuple):
    """Those of one line on one core."""

    call: str
    pipe: str
    low: int
    high: int


class InputCheck(Listener):
    """Inputs are judged last, because a kernel may put back what it found."""

    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._writes: dict[Memory, dict[tuple[Site, int], _Writes]] = {}
        self._before = {
            tensor: machine.gm.bytes_of(tensor).copy()
            for tensor in flatten(machine.launch.inputs)
            if tensor.data is None and machine.gm.tensors[tensor.name].repeats is None
        }

    def steady_state(self) -> object:
        return attributes_but(self, "_before")

    def on_instruction(self, event: Event) -> None:
        if event.pipe != "V":
            for effect in event.effects:
                if effect.dst.memory.role == "input":
                    self._note(event, effect.dst)

    def on_thread_event(self, event: Event) -> None:
        if event.effects[0].dst.memory.role == "input":
            self._note(event, event.effects[0].dst)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if accesses.memory.role == "input":
            for event, operand, written, _ in scalar_groups(core, accesses):
                if written:
                    self._note(event, operand)

    def on_finish(self, completed: bool) -> None:
        for tensor in flatten(self.machine.launch.inputs):
            if (memory := self.machine.gm.tensors[tensor.name]) in self._writes:
                self._judge(tensor, memory)

    def _note(self, event: Event, operand: Operand) -> None:
        low, high = operand.low, operand.high
        if low < high:
            writes, key = self._writes.setdefault(operand.memory, {}), (event.site, event.core.core_id.block)
            if earlier := writes.get(key):
                low, high = min(low, earlier.low), max(high, earlier.high)
            writes[key] = _Writes(event.name, event.pipe, low, high)

    def _judge(self, tensor: Tensor, memory: Memory) -> None:
        start = self.machine.gm.offsets[tensor.name]
        if memory.repeats is not None:
            stop = min(max(each.high for each in self._writes[memory].values()), start + tensor.nbytes)
            before = np.resize(memory.repeats, max(stop, start + len(memory.repeats)))[start:][
                : tensor.nbytes
            ]
        elif tensor.data is None:
            before = self._before[tensor]
        else:
            before = np.ascontiguousarray(np.broadcast_to(tensor.data, tensor.shape), tensor.dtype)
            before = before.reshape(-1).view(np.uint8)
        if not before.any():
            return  # scratch space, such as the counters of SyncAll
        changed = before != memory.data[start : start + len(before)]
        for (site, block), writes in self._writes[memory].items():
            touched = changed[max(writes.low - start, 0) : max(writes.high - start, 0)]
            if not len(touched):
                continue
            lost = touched.any()
            outcome = "which its caller may still need" if lost else "though it ends with the values it had"
            self.machine.findings.add(
                "invalid-argument",
                f"{writes.call} overwrites the input {tensor.name}, {outcome}",
                block,
                site,
                "error" if lost and not tensor.is_state else "warning",
                pipe=writes.pipe,
                buffer=tensor.name,
                fix=_FIX,
            )
