"""A launch as steps on pipes, each with what it must wait for."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ututil_simulators.emulator.estimate.costs import Span

SCALAR = "SCALAR"
NONE = -1  # in place of a step's number


class Transfer(NamedTuple):
    address: int  # in GM
    size: int
    written: bool
    cached: bool


@dataclass(slots=True)
class Step:
    core: int
    pipe: str
    pc: int
    name: str
    kind: Literal["work", "wait", "barrier", "signal", "end"]
    before: int  # the step before it on its pipe
    # The scalar pipe issues it `delay` cycles after its own step `gate` has ended.
    gate: int
    delay: float
    after: tuple[int, ...] = ()  # steps whose results it needs
    busy: float = 0
    latency: float = 0
    transfers: tuple[Transfer, ...] = ()
    conflict: float = 0
    accesses: int = 0  # scalar ones


class Reuse(NamedTuple):
    """A wait for a buffer that the pipe also filled the last time."""

    step: int
    flag: int
    space: str
    earlier: int  # what it would wait for if there were two buffers


@dataclass
class CoreSteps:
    name: str
    block: int
    is_cube: bool
    first: int
    last: int = NONE  # its end


@dataclass
class Steps:
    """A core's steps lie together, in program order."""

    steps: list[Step] = field(default_factory=list)
    cores: list[CoreSteps] = field(default_factory=list)
    slots: int = 1  # blocks that run at once
    reuses: list[Reuse] = field(default_factory=list)
    peaks: dict[str, int] = field(default_factory=dict)  # by memory, the end of what was touched
    guessed: set[str] = field(default_factory=set)  # names of calls whose cost is a guess


class Hazards:
    """For one core, which steps last read and wrote each stretch of its memories."""

    _GRAIN = 256  # bytes; it keeps the stretches few

    def __init__(self) -> None:
        self._last: dict[Span, dict[str, int]] = {}  # by pipe
        self._clashes: dict[Span, list[dict[str, int]]] = {}

    def _known(self, span: Span) -> Span:
        grain = self._GRAIN
        span = Span(span.space, span.low // grain, -(-span.high // grain), span.written)
        if span not in self._last:
            own = self._last[span] = {}
            self._clashes[span] = []
            for other, steps in self._last.items():
                overlaps = other.space == span.space and other.low < span.high and span.low < other.high
                if overlaps and (span.written or other.written):
                    self._clashes[span].append(steps)
                    self._clashes[other] += [own] * (other != span)
        return span

    def pass_through(self, spans: tuple[Span, ...], pipe: str, step: int) -> tuple[int, ...]:
        """Note a step's operands. Returns the last step of each other pipe that must end before it."""
        latest: dict[str, int] = {}
        for span in map(self._known, spans):
            for steps in self._clashes[span]:
                for other, number in steps.items():
                    if other != pipe and number > latest.get(other, NONE):
                        latest[other] = number
            self._last[span][pipe] = step
        return tuple(latest.values())
