"""Cores that wait for each other by reading GM in a loop.

Such a core must let the others run, and what it reads orders it after the writer. checks/polling.py finds
these loops.
"""

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.sites import Site

_PATIENCE = 1 << 15  # ticks, after which a core gives way even if it was not seen to poll


class Polls:
    """The launch's polling loops."""

    def __init__(self) -> None:
        self.sites: set[Site] = set()  # of their reads
        self.flushes: set[Site] = set()  # where they empty the scalar cache


def give_way(core: Core) -> None:
    """For the calls of which each turn of a polling loop has at least one."""
    machine = core.machine
    if machine.blocks_at_once * len(machine.core_ids) > 1:
        core.gives_way_at = core.gives_way_at or machine.tick + _PATIENCE
        if machine.tick >= core.gives_way_at:
            core.pause()
            core.gives_way_at = machine.tick + _PATIENCE
