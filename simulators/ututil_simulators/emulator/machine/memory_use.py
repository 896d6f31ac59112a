"""What an estimate needs to know of a launch's memories, and no line of the dumps tells."""

from typing import TYPE_CHECKING

from ututil_dumps.base.manifest import LoneTile, MemoryUse, Reserved
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.sites import Site
from ututil_simulators.emulator.machine.tensors import Buffer
from ututil_simulators.emulator.machine.turns import Repeats

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.machine import Machine


class Uncached(set[tuple[int, int]]):
    """The start and end of each allocation in GM for which some core has turned L2 off."""


class LoneTiles(dict[Site, int]):
    """The depth of each `LoneTile`."""


class MemoryUseListener(Listener):
    def __init__(self, machine: "Machine") -> None:
        super().__init__(machine)
        self._fullest: dict[str, list[Buffer]] = {}  # by memory

    def steady_state(self) -> None:
        """It looks only at cores that have ended."""

    def on_repeats(self, core: Core, repeats: Repeats) -> None: ...

    def on_core_end(self, core: Core) -> None:
        for space in ("UB", "L1"):
            own = [each for each in core.buffers if each.size and each.memory.space == space]
            if _end(own) > _end(self._fullest.get(space, [])):
                self._fullest[space] = own

    def result(self) -> MemoryUse:
        buffers = {  # a kernel that resets its TPipe in a loop reserves the same again and again
            (space, each.start, each.site): Reserved(
                space, each.position, each.index, each.start, each.size, *each.site
            )
            for space, own in self._fullest.items()
            for each in reversed(own)
        }
        lone = tuple(LoneTile(depth, *site) for site, depth in self.machine.state(LoneTiles).items())
        return MemoryUse(tuple(reversed(buffers.values())), tuple(sorted(self.machine.state(Uncached))), lone)


def _end(buffers: list[Buffer]) -> int:
    return max((each.start + each.size for each in buffers), default=0)
