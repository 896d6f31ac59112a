"""Reads the register calls that register_log.h has logged, and has them run."""

import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from ututil_simulators.ascendc.wire import Decoder
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault

# Only a kernel with register calls imports these, and all the register instructions with them.
if TYPE_CHECKING:
    from ututil_simulators.emulator.batches.rehearsal import LoggedCall
    from ututil_simulators.emulator.batches.running import Batches

# As in register_log.h.
REGISTER_CALLS = -2
_MOST_CALLS, _MESSAGE_WORDS, _MESSAGE_HEAD = 1 << 15, 1 << 20, 3
_COUNT, _CLOSES, _GENERATION, _CALLS = range(4)


class _Calls(dict[int, "LoggedCall"]):
    """By the number of their message, each decoded when it is first needed."""

    decode: Callable[[int], "LoggedCall"]

    def __missing__(self, number: int) -> "LoggedCall":
        return self.setdefault(number, self.decode(number))


class RegisterLog:
    """That of one loaded library, and so of one launch."""

    def __init__(self, dll: ctypes.CDLL) -> None:
        messages = _CALLS + 3 * _MOST_CALLS
        words = (ctypes.c_int64 * (messages + _MESSAGE_WORDS)).in_dll(dll, "ututil_registers")
        self._words = np.frombuffer(memoryview(words), np.int64)
        self._log, self._messages = self._words[_CALLS:messages].reshape(-1, 3), self._words[messages:]
        self._generation = -1
        self._batches: Batches
        self._calls = _Calls()
        self._pieces: dict[int, tuple[bytes, bytes | None]] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._words[_COUNT])

    def take(self, core: Core, decoder: Decoder) -> Iterator[bytes]:
        """Run the logged calls in batches, and give the messages of the others for the caller to serve."""
        count, closes, generation = self._words[:_CALLS].tolist()
        if not count:
            return
        self._words[_COUNT] = self._words[_CLOSES] = 0
        if generation != self._generation:
            from ututil_simulators.emulator.batches.running import Batches

            self._generation, self._batches = generation, Batches(core)
            self._calls, self._pieces = _Calls(), {}
        log = self._log[:count]
        self._calls.decode = functools.partial(self._decode, decoder)
        for row in self._batches.run(core, log[:, :2], self._calls, bool(closes)):
            number, _, address = log[row].tolist()
            yield self._message(number, address)

    def _decode(self, decoder: Decoder, number: int) -> "LoggedCall":
        from ututil_simulators.emulator.batches.rehearsal import Declined, LoggedCall

        try:
            return LoggedCall(*decoder.decode(self._message(number, 0)))
        except Fault as fault:  # it ends the launch, but only when its turn comes
            raise Declined(fault.message) from None

    def _message(self, number: int, address: int) -> bytes:
        if number not in self._pieces:
            length, _, spot = self._messages[number : number + _MESSAGE_HEAD].tolist()
            words = self._messages[number + _MESSAGE_HEAD :][:length].tobytes()
            self._pieces[number] = (words[: 8 * spot], words[8 * spot + 8 :]) if spot else (words, None)
        before, after = self._pieces[number]
        return before if after is None else before + address.to_bytes(8, "little", signed=True) + after
