"""Turns a batch of scalar accesses into a few operands, so that checks treat them like an instruction's."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, ScalarAccesses
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Picked, Strided

_MIX = np.int64(0x1E37_79B9_7F4A_7C15)  # odd and large: spreads places so that the other columns fit between


class ScalarGroup(NamedTuple):
    """The loads, or the stores, of one source line in one buffer."""

    event: Event
    operand: Operand
    written: bool
    members: np.ndarray | slice  # which accesses of the batch


class UnusedLoads:
    """The lines of a core's kernel whose loads the device's compiler leaves out."""

    lines: Collection[tuple[str, int]] = ()

    def steady_state(self) -> None:
        """It never changes."""


class _Latest:
    accesses: ScalarAccesses | None = None
    groups: list[ScalarGroup]

    def steady_state(self) -> None:
        """It only saves work."""


def scalar_groups(core: Core, accesses: ScalarAccesses) -> list[ScalarGroup]:
    """Every check asks about the same batch in turn, so the answer is kept."""
    latest = core.machine.state(_Latest)
    if latest.accesses is not accesses:
        latest.accesses = accesses
        latest.groups = (
            [] if _reads_tiling(accesses) else [_group(core, accesses, each) for each in _split(accesses)]
        )
    return latest.groups


def _reads_tiling(accesses: ScalarAccesses) -> bool:
    """Such loads concern no check, and finding a raw pointer's line is costly."""
    memory = accesses.memory
    return (
        memory.role == "argument"
        and not accesses.written.any()
        and (accesses.offsets + accesses.sizes).max() <= memory.size
    )


def _split(accesses: ScalarAccesses) -> list[np.ndarray] | list[slice]:
    columns = accesses.places, accesses.written, accesses.buffers, accesses.sizes
    if accesses.is_run or len(accesses.places) == 1:
        return [slice(None)]
    if not any(np.count_nonzero(column != column[0]) for column in columns):
        return [slice(None)]
    keys = accesses.places * _MIX + (accesses.sizes << 18) + (accesses.buffers * 2 + accesses.written)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    bounds = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    return sorted((order[low:high] for low, high in pairwise(bounds)), key=lambda members: members[0])


def _group(core: Core, accesses: ScalarAccesses, members: np.ndarray | slice) -> ScalarGroup:
    first = 0 if isinstance(members, slice) else members[0]
    offsets, memory = accesses.offsets[members], accesses.memory
    start, size, index = int(offsets[0]), int(accesses.sizes[first]), int(accesses.buffers[first])
    buffer = core.buffers[index] if 0 <= index < len(core.buffers) else None
    operand: Operand
    if accesses.is_run or len(offsets) == 1 or not np.count_nonzero(offsets[1:] - offsets[:-1] != size):
        operand = Strided(memory, start, UNSIGNED[1], (len(offsets), size), None, buffer)
    elif size in UNSIGNED:
        operand = Picked(memory, start, UNSIGNED[size], offsets, buffer)
    else:
        operand = Picked(memory, start, UNSIGNED[1], offsets[:, None] + np.arange(size), buffer)
    written = bool(accesses.written[first])
    name = "a scalar store" if written else "a scalar load"
    event = Event(core, accesses.tick, accesses.site(int(accesses.places[first])), "S", name, (), ())
    return ScalarGroup(event, operand, written, members)


def plain_moves(accesses: ScalarAccesses, loads: np.ndarray) -> np.ndarray:
    """Which of these loads, all of one size, are like `b.SetValue(j, a.GetValue(i))` in on-chip memory.

    The same line must store the same bytes at once, in a place that the batch does not touch again.
    """
    memory, size = accesses.memory, accesses.sizes[loads[0]]
    stores = np.minimum(loads + 1, len(accesses.offsets) - 1)
    moves = accesses.written[stores] & (accesses.sizes[stores] == size) & (memory.role == "local")
    moves &= accesses.places[stores] == accesses.places[loads]
    if moves.any():
        sources, targets = (accesses.offsets[each[moves], None] + np.arange(size) for each in (loads, stores))
        starts, stops = np.sort(accesses.offsets), np.sort(accesses.offsets + accesses.sizes)
        touches = np.searchsorted(starts, targets, "right") - np.searchsorted(stops, targets, "right")
        moves[moves] = ((touches == 1) & (memory.data[sources] == memory.data[targets])).all(axis=1)
    return moves
