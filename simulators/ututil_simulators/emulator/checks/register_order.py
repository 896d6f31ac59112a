"""A register load of what the same vector function has stored, with no LocalMemBar between the two.

A load always takes a whole register, so the lanes are only marked; it is a finding if they are ever used.
"""

from ututil_simulators.emulator.checks.state.stores import Stores, overtakings, sections
from ututil_simulators.emulator.machine.batch import Batch
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, Listener
from ututil_simulators.emulator.machine.machine import Machine


class RegisterOrderCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._functions: dict[Core, Stores | None] = {}  # for the cores that are in one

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

    def on_batch_offered(self, core: Core, batch: Batch) -> bool:
        """Lanes that overtake the batch's own stores are marked by the check that follows it."""
        if core not in self._functions:
            return not batch.stream.note(overtakings)
        stores = self._functions[core]
        return not stores or not any(map(stores.reach, batch.loaded))

    def on_batch(self, core: Core, batch: Batch) -> None:
        if core not in self._functions or batch.stream.closes:
            return
        stores = None if batch.stream.barriers else self._functions[core]
        for _, single, operand, written, register in batch.stream.note(sections)[-1]:
            if written:
                stores = stores or Stores(core.memory("UB"))
                stores.add(single.site, batch.own(register), operand)
        self._functions[core] = stores

    def _follow(self, event: Event, effect: Effect) -> None:
        stores, dst, source = self._functions[event.core], effect.dst, effect.sources[0]
        if dst.memory.space == "UB":
            stores = self._functions[event.core] = stores or Stores(dst.memory)
            stores.add(event.site, source.memory, dst)
        elif stores and source.memory.space == "UB":
            for overtaking in stores.overtaken(source, dst.memory):
                overtaking.mark(event, dst)
