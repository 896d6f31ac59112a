"""A loop's turns, as listeners hear of those that are skipped. `emulator/loops/` does the skipping."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.operands import Operand

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.events import Event


class Move(NamedTuple):
    """An operand in GM, which lies elsewhere in each turn."""

    event: "Event"
    operand: Operand
    written: bool


class Observation(NamedTuple):
    """See `Core.observe`."""

    look: Callable[[], bool]
    answer: bool


@dataclass(eq=False)
class Turn:
    """The turn that every listener heard last, and that the skipped ones repeat."""

    start: int  # the tick before its first
    ticks: int = 0
    moves: list[Move] = field(default_factory=list)
    # The instructions whose scalar may differ from turn to turn, with its number among their arguments.
    scalars: "dict[Event, int]" = field(default_factory=dict)


@dataclass(eq=False)
class Repeats:
    """Whole turns that were carried out unheard.

    On chip they touched what `turn` did. In GM they stayed in bounds, read only bytes that nothing in the
    launch had written, and wrote only bytes that nothing had touched.
    """

    turn: Turn
    start: int  # the tick before their first
    count: int
    shifts: "dict[Event, np.ndarray]"  # in each turn, how many bytes later the event's moves lay
    scalars: "dict[Event, Sequence[Any]]"

    @property
    def ticks(self) -> int:
        return self.count * self.turn.ticks

    def ticks_of(self, tick: int) -> np.ndarray:
        """When that tick of the heard turn came again."""
        return np.arange(self.start, self.start + self.ticks, self.turn.ticks) + (tick - self.turn.start)

    def operands(self, move: Move) -> Iterator[Operand]:
        """What a move touched in each turn."""
        operand, shifts = move.operand, self.shifts[move.event]
        return map(operand.moved, shifts.tolist())


def attributes_but(owner: object, *names: str) -> list[Any]:
    """For a `steady_state`: all but these, so that an attribute which is added later counts."""
    return [value for name, value in vars(owner).items() if name not in names]
