"""A register load of what the same vector function has stored, with no LocalMemBar between the two.

A load always takes a whole register, so the lanes are only marked; it is a finding if they are ever used.
"""

import numpy as np

from ututil_simulators.emulator.checks.state.places import name_of, titled
from ututil_simulators.emulator.checks.state.taint import Cause, Causes, taint_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, Listener, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand, Picked

_FIX = "Put LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>() between the store and the load."


def _bytes(operand: Operand) -> slice | np.ndarray:
    if operand.contiguous:
        return slice(operand.low, operand.high)
    return operand.offsets()[..., None] + np.arange(operand.dtype.itemsize)


class _Stores:
    """Those of one vector function since its last barrier."""

    def __init__(self, ub: Memory) -> None:
        self.made: list[tuple[Site, Memory]] = []  # the line, and the register that it stored
        self.latest = np.zeros(len(ub.data), np.int32)  # for each byte, a position in `made`, from 1


class RegisterOrderCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._functions: dict[Core, _Stores | None] = {}  # for the cores that are in one

    def on_vector_function(self, core: Core, mark: str) -> None:
        if mark == "end":
            self._functions.pop(core, None)
        elif mark == "begin" or core in self._functions:
            self._functions[core] = None

    def on_instruction(self, event: Event) -> None:
        if event.core in self._functions:
            for effect in event.effects:
                if effect.sources and effect.sources[0].memory.space != effect.dst.memory.space:
                    self._follow(event, effect)

    def _follow(self, event: Event, effect: Effect) -> None:
        stores, dst, source = self._functions[event.core], effect.dst, effect.sources[0]
        if dst.memory.space == "UB":
            stores = self._functions[event.core] = stores or _Stores(dst.memory)
            stores.made.append((event.site, source.memory))
            stores.latest[_bytes(dst)] = len(stores.made)
        elif stores and source.memory.space == "UB" and np.count_nonzero(stores.latest[_bytes(source)]):
            latest = stores.latest[source.offsets()]
            for position in np.unique(latest[latest != 0]).tolist():
                site, register = stores.made[position - 1]
                if register is not dst.memory:  # the chip keeps the uses of one register in order
                    lanes = Picked(dst.memory, 0, dst.dtype, dst.offsets()[latest == position])
                    self._mark(event, lanes, source, site)

    def _mark(self, event: Event, lanes: Operand, source: Operand, store: Site) -> None:
        message = (
            f"{event.name} reads bytes of {titled(source)} that line {store.line} may not have stored yet"
        )
        cause = Cause.of(event, "pipe-race", message, name_of(source), _FIX)
        taint_of(lanes.memory).mark(lanes, self.machine.state(Causes).number(cause))
