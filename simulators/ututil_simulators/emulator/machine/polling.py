"""Cores that wait for each other by reading GM in a loop.

Such a core must let the others run, and what it reads orders it after the writer. checks/polling.py finds
these loops.
"""

import traceback
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.sites import Site

_PATIENCE = 1 << 15  # ticks, after which a core gives way even if it was not seen to poll


class Polls:
    """The launch's polling loops."""

    def __init__(self) -> None:
        self.sites: set[Site] = set()  # of their reads
        self.flushes: set[Site] = set()  # where they empty the scalar cache


def _python_numbers() -> object:
    """The whole numbers among the variables of a Python kernel's functions."""
    frames = [frame for frame, _ in traceback.walk_stack(None)]
    own = (
        each for each in frames if not each.f_globals.get("__name__", "").startswith(("ututil", "threading"))
    )
    return tuple(
        value for each in own for value in each.f_locals.values() if isinstance(value, int | np.integer)
    )


@dataclass
class KernelVariables:
    """`digest` is the same at two turns of a loop only if the loop does not count them."""

    digest: Callable[[], object] = _python_numbers


def give_way(core: Core) -> None:
    """For the calls of which each turn of a polling loop has at least one."""
    machine = core.machine
    if machine.blocks_at_once * len(machine.core_ids) > 1:
        core.gives_way_at = core.gives_way_at or machine.tick + _PATIENCE
        if machine.tick >= core.gives_way_at:
            core.pause()
            core.gives_way_at = machine.tick + _PATIENCE
