"""Reads the register calls that register_log.h has logged, and has them run."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ututil_simulators.ascendc.wire import Decoder
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault

# Only a kernel with register calls imports these, and all the register instructions with them.
if TYPE_CHECKING:
    from ututil_simulators.emulator.batches.rehearsal import LoggedCall

# As in register_log.h.
REGISTER_CALLS = -2
_MOST_CALLS, _MESSAGE_WORDS, _MESSAGE_HEAD = 1 << 15, 1 << 20, 3
_COUNT, _CLOSES, _GENERATION, _CALLS = range(4)


class _Table(dict[int, "LoggedCall"]):
    """The calls by the number of their message, each decoded when it is first needed.

    It keeps the messages that it has read, since the library's own table starts afresh when it is full.
    """

    def __init__(self, messages: np.ndarray, core: Core) -> None:
        from ututil_simulators.emulator.batches.running import Batches

        self._messages, self.batches = messages, Batches(core)
        self._pieces: dict[int, tuple[bytes, bytes | None]] = {}
        self.decoder: Decoder

    def __missing__(self, number: int) -> "LoggedCall":
        from ututil_simulators.emulator.batches.rehearsal import Declined, LoggedCall

        try:
            return self.setdefault(number, LoggedCall(*self.decoder.decode(self.message(number, 0))))
        except Fault as fault:  # it ends the launch, but only when its turn comes
            raise Declined(fault.message) from None

    def message(self, number: int, address: int) -> bytes:
        if number not in self._pieces:
            length, _, spot = self._messages[number : number + _MESSAGE_HEAD].tolist()
            words = self._messages[number + _MESSAGE_HEAD :][:length].tobytes()
            self._pieces[number] = (words[: 8 * spot], words[8 * spot + 8 :]) if spot else (words, None)
        before, after = self._pieces[number]
        return before if after is None else before + address.to_bytes(8, "little", signed=True) + after


@dataclass(frozen=True, slots=True)
class Logged:
    """Register calls that the kernel has made in a row."""

    rows: bytes
    closes: bool  # the vector function ends after them
    generation: int
    table: _Table = field(compare=False)

    def run(self, core: Core, decoder: Decoder) -> Iterator[bytes]:
        """Run them in batches, and give the messages of the others for the caller to serve."""
        log, table = np.frombuffer(self.rows, np.int64).reshape(-1, 3), self.table
        table.decoder = decoder
        for row in table.batches.run(core, log[:, :2], table, self.closes):
            number, _, address = log[row].tolist()
            yield table.message(number, address)


Request = bytes | Logged  # a message, or many


class RegisterLog:
    """That of one loaded library, and so of one launch."""

    def __init__(self, dll: ctypes.CDLL) -> None:
        messages = _CALLS + 3 * _MOST_CALLS
        words = (ctypes.c_int64 * (messages + _MESSAGE_WORDS)).in_dll(dll, "ututil_registers")
        self._words = np.frombuffer(memoryview(words), np.int64)
        self._log, self._messages = self._words[_CALLS:messages].reshape(-1, 3), self._words[messages:]
        self._generation = -1
        self._table: _Table

    def take(self, core: Core) -> Request:
        """Empty if no call is waiting."""
        count, closes, generation = self._words[:_CALLS].tolist()
        if not count:
            return b""
        self._words[_COUNT] = self._words[_CLOSES] = 0
        if generation != self._generation:
            self._generation, self._table = generation, _Table(self._messages, core)
        return Logged(self._log[:count].tobytes(), bool(closes), generation, self._table)
