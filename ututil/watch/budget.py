"""Polling that costs a fixed share of one CPU, however much there is to poll."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")
_SAVED_SECONDS = 2.0  # how long an unused share is saved up for


class Patrol(Generic[T]):
    """Goes round and round some items: all of a few at each turn, and a few of many."""

    def __init__(self, items: Callable[[], Iterable[T]]) -> None:
        self._items = items
        self._left: list[T] = []
        self._credit = 0.0
        self._last_turn = self._last_round = time.monotonic()

    def turn(self, share: float, least_round: float = 0.0) -> Iterator[T]:
        """The items to visit now. What the caller spends on each is charged to the share."""
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._last_turn) * share, _SAVED_SECONDS * share)
        self._last_turn = now
        started = time.thread_time()
        if not self._left and self._credit > 0 and now - self._last_round >= least_round:
            self._left, self._last_round = list(self._items()), now
        while self._left and time.thread_time() - started < self._credit:
            yield self._left.pop()
        self._credit -= time.thread_time() - started
