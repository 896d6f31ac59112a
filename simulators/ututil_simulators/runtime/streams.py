"""What streams and events put in order, and which uses of memory nothing does.

Work is done at once, in the order in which the program asks for it. Vector clocks tell whether the chip
would have to keep that order.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.runtime.process import Stack

Clock = dict[int, int]  # by stream, how many of its tasks are known to have ended
DEFAULT_STREAM = 0
_FIRST_HANDLE = 0x100


class Task(NamedTuple):
    """A launch, a copy or a fill."""

    what: str
    stack: Stack
    stream: int | None  # None if the host does it itself
    clock: Clock


class Use(NamedTuple):
    low: int
    high: int
    written: bool


@dataclass
class _Event:
    clock: Clock = field(default_factory=dict)
    recorded_at: float | None = None


def _joined(first: Clock, second: Clock) -> Clock:
    return first | {stream: count for stream, count in second.items() if count > first.get(stream, 0)}


def _has_ended(task: Task, clock: Clock) -> bool:
    return task.stream is None or task.clock[task.stream] <= clock.get(task.stream, 0)


class Streams:
    def __init__(self) -> None:
        self._host: Clock = {}
        self._streams: dict[int, Clock] = {DEFAULT_STREAM: {}}
        self._events: dict[int, _Event] = {}
        self._handles = _FIRST_HANDLE
        # By allocation, the uses that the host has not waited for.
        self._pending: dict[int, dict[tuple[int, Use], Task]] = {}

    def new_stream(self) -> int:
        self._handles += 8
        self._streams[self._handles] = {}
        return self._handles

    def new_event(self) -> int:
        self._handles += 8
        self._events[self._handles] = _Event()
        return self._handles

    def destroy_stream(self, stream: int) -> None:
        self.wait_for_stream(stream)
        if stream != DEFAULT_STREAM:
            del self._streams[stream]

    def destroy_event(self, event: int) -> None:
        self._event(event)
        del self._events[event]

    def begin(self, what: str, stack: Stack, stream: int | None) -> Task:
        if stream is None:
            return Task(what, stack, None, self._host)
        clock = _joined(self._stream(stream), self._host)
        clock[stream] = clock.get(stream, 0) + 1
        self._streams[stream] = clock
        return Task(what, stack, stream, clock)

    def races(self, task: Task, allocation: int, use: Use) -> Iterator[tuple[Task, Use]]:
        """The earlier uses that may still be going on, and that this one disturbs or is disturbed by."""
        for (_, other), earlier in self._pending.get(allocation, {}).items():
            overlaps = other.low < use.high and use.low < other.high
            if overlaps and (use.written or other.written) and not _has_ended(earlier, task.clock):
                yield earlier, other

    def note(self, task: Task, allocation: int, use: Use) -> None:
        if task.stream is not None:
            self._pending.setdefault(allocation, {})[task.stream, use] = task

    def has_ended(self, task: Task) -> bool:
        return _has_ended(task, self._host)

    def record(self, event: int, stream: int) -> None:
        self._event(event)
        self._events[event] = _Event(_joined(self._stream(stream), self._host), time.perf_counter())

    def reset(self, event: int) -> None:
        self._event(event).clock = {}

    def stream_waits(self, stream: int, event: int) -> None:
        self._streams[stream] = _joined(self._stream(stream), self._event(event).clock)

    def seconds_between(self, start: int, end: int) -> float:
        first, last = self._event(start).recorded_at, self._event(end).recorded_at
        if first is None or last is None:
            raise DeviceError("invalid-argument", "the event has not been recorded")
        return last - first

    def wait_for_stream(self, stream: int) -> None:
        self._wait(self._stream(stream))

    def wait_for_event(self, event: int) -> None:
        self._wait(self._event(event).clock)

    def wait_for_all(self) -> None:
        for clock in self._streams.values():
            self._wait(clock)

    def _wait(self, clock: Clock) -> None:
        self._host = _joined(self._host, clock)
        self._pending = {
            allocation: left
            for allocation, uses in self._pending.items()
            if (left := {key: task for key, task in uses.items() if not self.has_ended(task)})
        }

    def _stream(self, handle: int) -> Clock:
        if handle not in self._streams:
            raise DeviceError("invalid-argument", "the stream was never created, or has been destroyed")
        return self._streams[handle]

    def _event(self, handle: int) -> _Event:
        if handle not in self._events:
            raise DeviceError("invalid-argument", "the event was never created, or has been destroyed")
        return self._events[handle]
