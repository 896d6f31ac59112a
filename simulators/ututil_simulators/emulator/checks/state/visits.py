"""Which pipes of which cores have touched an on-chip memory."""

from typing import NamedTuple

from ututil_simulators.emulator.checks.state.history import History
from ututil_simulators.emulator.machine.core import CoreId
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Strided


class Visit(NamedTuple):
    """One pipe's accesses of one kind."""

    core_id: CoreId
    pipe: int
    kind: str
    history: History


class _Visits(list[Visit]):
    def steady_state(self) -> object:
        """The histories follow from the calls."""
        return len(self)


def visits_to(memory: Memory) -> list[Visit]:
    return memory.notes.setdefault(_Visits, _Visits())


def surely_used(source: Operand) -> Operand:
    """A register is loaded whole however little of it is wanted, so only the load's first byte counts."""
    if source.memory.space == "REG" or source.low == source.high:
        return source
    return Strided(source.memory, source.low, UNSIGNED[1], (1,), None, source.buffer)
