"""Calls that repeat ones which the listeners have heard: the turns of a loop, or the whole of another block.

These records tell listeners of them in bulk. `emulator/loops/` decides what may be skipped.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Strided

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.core import Core
    from ututil_simulators.emulator.machine.events import Event


@dataclass(eq=False, slots=True)
class Move:
    """An operand in GM, which may lie elsewhere each time."""

    event: "Event"
    operand: Operand
    written: bool
    scalar: bool = False  # it is a scalar load, and no instruction
    atomic: bool = False  # it is the reading or the writing half of an atomic update
    own: bool = False  # it reads only bytes that earlier moves of its turn or block have written


class Unheard(Exception):
    """An effect cannot be carried out without the listeners."""


class Observation(NamedTuple):
    """See `Core.observe`."""

    look: Callable[[], bool | bytes]
    answer: bool | bytes


@dataclass(eq=False)
class Turn:
    """Calls that every listener has heard."""

    start: int  # the tick before their first
    ticks: int = 0
    moves: list[Move] = field(default_factory=list)
    # The instructions whose scalar may be another each time, with its number among their arguments.
    scalars: "dict[Event, int]" = field(default_factory=dict)
    findings: list[Hashable] = field(default_factory=list)
    steady: bool = True  # a listener sets it to False if it must hear the calls again
    still: int = 0  # in a loop: ticks up to this one are from before it, and do not move on with its turns
    notes: dict[type, Any] = field(default_factory=dict)  # what each listener keeps about it


@dataclass(eq=False)
class Repeats:
    """A turn, carried out again so many times without being heard.

    On chip it touched the same bytes. In GM it stayed in bounds, and its moves overlapped each other as the
    heard ones did. It met no other access of the launch, except that reads met reads and updates met updates.
    """

    turn: Turn
    start: int  # the tick before the first
    count: int
    cores: "Mapping[Core, Core]"  # for each core that was heard, the one that has repeated it
    # If it is part of a block that repeats another to its end: how many ticks later that block began.
    # What is on its chip then concerns nobody.
    core_offset: int = 0
    shifts: dict[Move, Sequence[int]] = field(default_factory=dict)  # how many bytes later it lay each time
    scalars: "dict[Event, Sequence[Any]]" = field(default_factory=dict)

    @property
    def ticks(self) -> int:
        return self.count * self.turn.ticks

    def ticks_of(self, move: Move) -> range:
        first = move.event.tick + self.start - self.turn.start
        return range(first, first + self.ticks, self.turn.ticks)

    def bytes_of(self, move: Move) -> Iterator[Operand]:
        """All that it touched, in as few operands as is easy."""
        operand, shifts = move.operand, self.shifts[move]
        if operand.contiguous and isinstance(shifts, range) and shifts.step == operand.high - operand.low:
            yield Strided(operand.memory, operand.low + shifts[0], UNSIGNED[1], (shifts.step * len(shifts),))
        else:
            yield from map(operand.moved, shifts)


def attributes_but(owner: object, *names: str) -> list[Any]:
    """For a `steady_state`: all but these, so that an attribute which is added later counts."""
    return [value for name, value in vars(owner).items() if name not in names]
