"""Which bits of each memory hold arbitrary values, and why.

Such bits are harmless until they are used: padding lanes are computed and dropped all the time. So a check
that sees them arise only marks them, with the finding to make if they ever reach an output or a scalar.
"""

import functools
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.findings import Kind, Party
from ututil_dumps.base.manifest import digest
from ututil_simulators.emulator.checks.state.history import History
from ututil_simulators.emulator.machine.events import Event, Site
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Bits, Operand

_MOST_CAUSES = 255
_REMEMBERED = 256


class Cause(NamedTuple):
    kind: Kind
    message: str  # what happened; what it led to is added later
    site: Site
    block: int
    pipe: str
    buffer: str
    fix: str
    store: Party | None = None  # the instruction that put it into an output

    @classmethod
    def of(cls, event: Event, kind: Kind, message: str, buffer: str, fix: str) -> "Cause":
        return cls(kind, message, event.site, event.core.core_id.block, event.pipe, buffer, fix)


class Causes:
    """A launch's causes, numbered from 1 so that a byte can name one."""

    def __init__(self) -> None:
        self._causes: list[Cause] = []
        self._numbers: dict[object, int] = {}

    def steady_state(self) -> None:
        """A repeated call finds its cause numbered already."""

    def number(self, cause: Cause) -> int:
        key = cause.kind, cause.site, cause.buffer, cause.store and (cause.store.file, cause.store.line)
        if key not in self._numbers:
            if len(self._causes) == _MOST_CAUSES - 1:
                message = "this line or a later one reads arbitrary values"
                self._causes.append(cause._replace(kind="uninitialized", message=message, store=None))
            elif len(self._causes) < _MOST_CAUSES:
                self._causes.append(cause)
            self._numbers[key] = len(self._causes)
        return self._numbers[key]

    def has(self, kind: Kind, site: Site, buffer: str) -> bool:
        return (kind, site, buffer, None) in self._numbers

    def __getitem__(self, number: int) -> Cause:
        return self._causes[number - 1]


class Taint:
    """The shadow of one memory."""

    def __init__(self, memory: Memory) -> None:
        self._on_chip = memory.space != "GM"
        self._size, self._length = memory.size, len(memory.data)
        self._starts_tainted = memory.role in ("local", "workspace") or memory.unwritten is not None
        self._unwritten = memory.unwritten
        # Starts and stops, in turn, of ranges known to be clean. Clean data never gets further than this.
        self._clean = [] if self._starts_tainted else [0, self._length]
        self.clean_operands: set[Operand] = set()  # quicker still, for those that a tile loop reuses
        self.ever_tainted = self._starts_tainted
        self.written: History | None = None  # kept for an output that starts with no meaningful contents

    @functools.cached_property
    def bits(self) -> np.ndarray:
        if self._unwritten is not None:
            return self._unwritten.copy()
        return (
            np.full(self._length, 0xFF, np.uint8)
            if self._starts_tainted
            else np.zeros(self._length, np.uint8)
        )

    @functools.cached_property
    def causes(self) -> np.ndarray:
        """The cause's number for each tainted byte; 0 where nothing has been written yet."""
        return np.zeros(self._length, np.uint8)

    def steady_state(self) -> object:
        """In GM, a loop's turns are skipped only while they read and write clean bytes."""
        return (digest(self.bits), digest(self.causes)) if self._on_chip else None

    @property
    def is_all_clean(self) -> bool:
        return not self.ever_tainted and self.written is None

    def is_known_clean(self, operand: Operand) -> bool:
        """Whether it is within its tensor or buffer, and within a clean range."""
        index, buffer = bisect_right(self._clean, operand.low), operand.buffer
        if not index & 1 or operand.high > self._clean[index]:
            return False
        if buffer is None:
            return operand.high <= self._size
        if operand.low < buffer.start or operand.high > buffer.start + buffer.size:
            return False
        if len(self.clean_operands) < _REMEMBERED:
            self.clean_operands.add(operand)
        return True

    def load(self, operand: Operand) -> np.ndarray:
        """Each element's tainted bits."""
        bits = operand.load(self.bits, UNSIGNED[operand.dtype.itemsize])
        if operand.contiguous and not np.count_nonzero(bits):
            self._note(operand, clean=True)
        return bits

    def load_causes(self, operand: Operand) -> np.ndarray:
        if isinstance(operand, Bits):
            return self.causes[operand.offsets()]
        size = operand.dtype.itemsize
        return (operand.load(self.causes, UNSIGNED[size]) >> 8 * (size - 1)).astype(np.uint8)

    def clear(self, operand: Operand) -> None:
        operand.store(0, self.bits, UNSIGNED[operand.dtype.itemsize])
        if operand.contiguous:
            self._note(operand, clean=True)

    def mark(self, operand: Operand, causes: np.ndarray | int, bits: np.ndarray | None = None) -> None:
        """Taint the elements whose cause is not 0, wholly or in these bits, and clear the others."""
        self.ever_tainted = True
        self.clean_operands.clear()
        self._note(operand, clean=False)
        numbers = np.asarray(causes, np.uint8)
        if isinstance(operand, Bits):
            numbers = np.broadcast_to(numbers, operand.shape)
            operand.store(numbers != 0, self.bits)
            self.causes[operand.offsets()[numbers != 0]] = numbers[numbers != 0]
            return
        word = UNSIGNED[operand.dtype.itemsize]
        ones = word.type((1 << 8 * word.itemsize) - 1)
        operand.store((numbers != 0) * ones if bits is None else bits, self.bits, word)
        operand.store(numbers * (ones // 0xFF), self.causes, word)

    def _note(self, operand: Operand, *, clean: bool) -> None:
        low, high, edges = operand.low, operand.high, self._clean
        if low < high:
            first, last = bisect_left(edges, low), bisect_right(edges, high)
            edges[first:last] = [low] * (first & 1 != clean) + [high] * (last & 1 != clean)


def taint_of(memory: Memory) -> Taint:
    return memory.notes.get(Taint) or memory.notes.setdefault(Taint, Taint(memory))
