"""One core's dump lines, on their way to its files."""

import os
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

from ututil_dumps.formats import emulated
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.lines import TurnLines

_LINES_PER_WRITE = 20_000
_BYTES_PER_WRITE = 1 << 20


class Kept(NamedTuple):
    templates: list[str]
    ticks: list[int]
    batches: list[tuple[int, TurnLines]]


class CoreLog:
    """Lines are kept as two columns, and turned into text in bulk."""

    def __init__(self, dump_dir: Path, core: Core) -> None:
        self._core, label = core, core.core_id.label
        self._stem = f"{dump_dir}/{label}." if "." in label else f"{dump_dir}/{label}_"
        self.templates: list[str] = []  # with two gaps for the tick
        self.ticks: list[int] = []
        self.writes: list[str] = []  # lines of the log of GM stores
        self.batches: list[tuple[int, TurnLines]] = []  # of a model, each with the tick before it
        self._made = 0  # the lines before this one are text already, and kept in case they are repeated
        self._forgotten = 0  # the last tick that is no longer kept
        self._instructions: list[bytes] = []
        self._stores: list[bytes] = []
        self._size = 0
        self._last_stores: dict[bytes, bytes] = {}

    @property
    def is_full(self) -> bool:
        waiting = len(self.ticks) - self._made + len(self.writes)
        return waiting >= _LINES_PER_WRITE or self._size >= _BYTES_PER_WRITE

    def since(self, tick: int) -> Kept | None:
        """The lines after this tick, if they are still kept."""
        first, batches = bisect_right(self.ticks, tick), [each for each in self.batches if each[0] >= tick]
        return Kept(self.templates[first:], self.ticks[first:], batches) if tick >= self._forgotten else None

    def add_text(self, instructions: bytes, stores: bytes) -> None:
        self._make_text()
        self._instructions.append(instructions)
        self._stores.append(stores)
        self._size += len(instructions) + len(stores)

    def _make_text(self) -> None:
        ticks = self.ticks[self._made :]
        twice = ticks * 2
        twice[::2] = twice[1::2] = ticks
        self._instructions.append("".join(self.templates[self._made :]).encode() % tuple(twice))
        self._stores.append("".join(self.writes).encode())
        self._size += len(self._instructions[-1])
        if (old := len(self.ticks) - _LINES_PER_WRITE) > 0 and not self._core.is_model:
            self._forgotten = self.ticks[old - 1]
            del self.ticks[:old], self.templates[:old]
        self._made, self.writes = len(self.ticks), []

    def write(self, *, thinned: bool, last: bool) -> int:
        """Returns the bytes written."""
        self._make_text()
        instructions, stores = self._instructions, b"".join(self._stores)  # the first are too long to join
        self._instructions, self._stores, self._size = [], [], 0
        if thinned:  # the verdict needs to know who wrote each byte last, and where the core ended
            for line in stores.splitlines(keepends=True):
                store = line[line.index(b"(PC") :]
                self._last_stores.pop(store, None)  # so that they stay in the order of their ticks
                self._last_stores[store] = line
            stores = b"".join(self._last_stores.values()) if last else b""
            whole = b"".join(instructions) if last else b""
            instructions = [whole[whole.rfind(b"\n", 0, -1) + 1 :]]
        texts = {emulated.ISSUE_LOG: instructions, emulated.RETIRE_LOG: instructions}
        for kind, text in (texts | {emulated.GM_WRITE_LOG: [stores]}).items():
            append(f"{self._stem}{kind}.dump", text)
        return 2 * sum(map(len, instructions)) + len(stores)


def append(path: str, pieces: list[bytes]) -> None:
    """A file object would take longer than a small core's lines."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    try:
        for piece in pieces:
            left = memoryview(piece)
            while left:
                left = left[os.write(descriptor, left) :]
    finally:
        os.close(descriptor)
