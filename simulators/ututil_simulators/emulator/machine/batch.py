"""A run of register instructions that is carried out as whole arrays, as its listeners see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Strided
from ututil_simulators.emulator.machine.sites import Site

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.events import Effect
    from ututil_simulators.emulator.machine.prepared import PreparedCall

_Note = TypeVar("_Note")


@dataclass(eq=False, slots=True)
class Single:
    """One instruction, as it would run alone. Its operands tell places, and are not to be loaded."""

    site: Site
    call: "PreparedCall"
    effects: Sequence["Effect"]


class Access(NamedTuple):
    """One instruction's load from UB or store to it."""

    position: int  # among the batch's instructions
    single: Single
    operand: Operand
    written: bool
    register: Memory  # at the other end


class Group(NamedTuple):
    """Alike instructions of which none depends on another. Where there are several, each is a first index."""

    site: Site
    call: "PreparedCall"
    kept: Sequence["Effect"]  # first, copies of the registers that they change only in part
    effects: Sequence["Effect"]
    positions: list[int]  # of the instructions in the batch


@dataclass(eq=False)
class Stream:
    """The instructions in program order. Cores with the same calls and the same buffers share it."""

    singles: list[Single]  # equal instructions are one object
    accesses: list[Access]
    barriers: list[int]  # the positions of those that order stores before loads
    closes: bool  # the vector function ends with it

    def __post_init__(self) -> None:
        self._notes: dict[object, Any] = {}

    def note(self, work_out: Callable[["Stream"], _Note]) -> _Note:
        """What a listener derives from the stream alone is worked out once."""
        if work_out not in self._notes:
            self._notes[work_out] = work_out(self)
        note: _Note = self._notes[work_out]
        return note


@dataclass(eq=False)
class Batch:
    """A stream on one core. Each value that a register takes has a row of its own in a scratch memory."""

    stream: Stream
    groups: list[Group]  # in an order in which they can run
    loaded: list[Operand]  # for each buffer, its bytes from the first that is loaded to the last
    stored: list[Operand]
    taken: list["Effect"]  # copies from the core's registers to their rows, before the groups
    left: list["Effect"]  # and back, afterwards
    own: Callable[[Memory], Memory]  # the core's register for one in the stream

    @property
    def effects(self) -> list["Effect"]:
        """All of them, in order."""
        inner = [effect for group in self.groups for effect in (*group.kept, *group.effects)]
        return [*self.taken, *inner, *self.left]


class Several(Operand):
    """Stands for some of a batch's accesses in a history, until an exact answer is needed."""

    __slots__ = ("_highs", "_lows", "parts")

    def __init__(self, parts: Sequence[tuple[int, Single, Operand]]) -> None:
        """Each part begins with the number of ticks from it to the batch's end."""
        self.parts, first = parts, parts[0][2]
        self._lows, self._highs = np.array([(each.low, each.high) for _, _, each in parts]).T
        self.memory, self.buffer, self.contiguous = first.memory, first.buffer, False
        self.low, self.high = int(self._lows.min()), int(self._highs.max())

    def touches(self, low: int, high: int) -> bool:
        return bool(((self._lows < high) & (low < self._highs)).any())


def buffer_number(operand: Operand) -> int:
    """A stream's operands may have been cut on several cores, whose buffers have the same numbers."""
    return operand.buffer.index if operand.buffer else -1


def span_of(operands: Sequence[Operand]) -> Operand:
    """The bytes from the lowest of some operands of one buffer to the highest."""
    low, high = min(each.low for each in operands), max(each.high for each in operands)
    return Strided(operands[0].memory, low, UNSIGNED[1], (high - low,), None, operands[0].buffer)
