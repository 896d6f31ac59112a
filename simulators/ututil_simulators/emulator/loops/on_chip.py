"""The on-chip memories other than UB, which a tape borrows from the block that it was made of."""

from collections.abc import Hashable, Sequence

import numpy as np

from ututil_simulators.emulator.machine.events import Effect, Event
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Strided


class OnChip:
    """Finds them in one block's effects: L1 and L0, registers, and what instructions keep to themselves."""

    def __init__(self) -> None:
        self._seen: set[Memory] = set()
        self._arrays: dict[Hashable, dict[int, np.ndarray]] = {}  # of those that look alike, in order of use

    def effects_of(self, events: Sequence[Event]) -> list[Effect]:
        """With one more before each memory's first use, which leaves it as a new one is."""
        effects: list[Effect] = []
        for event in events:
            for effect in event.effects:
                for operand in (effect.dst, *effect.sources):
                    if operand.memory not in self._seen:
                        effects += self._add(event, operand.memory)
            effects += event.effects
        return effects

    def _add(self, event: Event, memory: Memory) -> list[Effect]:
        self._seen.add(memory)
        if memory.role != "local" or memory.space == "UB":
            return []
        core_id = event.core.core_id
        alike = self._arrays.setdefault((core_id.unit, core_id.sub_block, memory.name, memory.address), {})
        alike[id(memory.data)] = memory.data
        return [Effect(Strided(memory, 0, UNSIGNED[1], memory.data.shape), (), None)]

    def copy_from(self, model: "OnChip") -> None:
        """This block's calls so far have had their effects in the model's memories."""
        for key, arrays in self._arrays.items():
            for own, borrowed in zip(arrays.values(), model._arrays.get(key, {}).values(), strict=False):
                own[:] = borrowed
