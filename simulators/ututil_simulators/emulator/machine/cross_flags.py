"""The counters behind CrossCoreSetFlag and CrossCoreWaitFlag."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from ututil_simulators.emulator.machine.events import Signal


class Counter(NamedTuple):
    label: str  # of its core
    flag: int
    paired: bool  # mode 4 has flags of its own


class Route(NamedTuple):
    senders: tuple[str, ...]
    counters: tuple[Counter, ...]


@dataclass
class Flags:
    # Sets that wait for the route's other senders, by sender.
    gathering: dict[Route, dict[str, deque[Signal]]] = field(default_factory=dict)
    # For each count, the signals that made it.
    counts: dict[Counter, deque[list[Signal]]] = field(default_factory=lambda: defaultdict(deque))

    def steady_state(self) -> object:
        """Without the counters that are back at zero."""
        waiting: dict[object, object] = {
            route: sets for route, sets in self.gathering.items() if any(sets.values())
        }
        return (waiting | {counter: count for counter, count in self.counts.items() if count}) or None
