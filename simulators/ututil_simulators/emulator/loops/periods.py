"""Guesses where a core's calls begin to repeat. A wrong guess costs time, and nothing else."""

from collections.abc import Hashable
from dataclasses import dataclass

LONGEST_TURN = 4000  # calls
_SHORTEST_MATCH = 8
_WORTH_IT = 6  # skipped turns that pay for watching one
_LONG_RUN = 64  # skipped turns that make an inner loop a better choice than the loop around it
_MOST_SYMBOLS = 50_000


@dataclass
class _Record:
    """How a loop did the last time."""

    skipped: int = 0
    failures: int = 0
    next_try: int = 0  # a position among the calls


class Periods:
    """The calls are kept as text, a character each, so that `str` does the searching."""

    def __init__(self) -> None:
        self._symbols: dict[Hashable, str] = {}
        self._text = ""
        self._recent: list[str] = []
        self._position = self._last_success = 0
        self._wait = _SHORTEST_MATCH
        self.last_call = ""  # a symbol with which a turn should end, if it has it
        self._records: dict[tuple[int, str], _Record] = {}

    def symbol(self, call: Hashable) -> str:
        symbol = self._symbols.get(call)
        if symbol is None:
            if len(self._symbols) == _MOST_SYMBOLS:
                self._symbols.clear()
                self.forget()
            symbol = self._symbols[call] = chr(len(self._symbols))
        return symbol

    def add(self, symbol: str) -> bool:
        """True when it is time for a guess."""
        self._recent.append(symbol)
        return len(self._recent) >= self._wait

    def forget(self) -> None:
        """A call has come that no tape can repeat, so no turn reaches back past it."""
        self._position += len(self._recent) + 1
        self._text, self._recent = "", []

    def guess(self) -> str | None:
        """The calls of the turn that seems to begin now."""
        self._append("")
        text, choice, length = self._text, None, _SHORTEST_MATCH
        while (found := text.rfind(text[-length:], 0, -1)) >= 0:
            period = len(text) - length - found
            if period > LONGEST_TURN:
                break
            record = self._record(text[-period:])
            if record.next_try <= self._position:
                choice = text[-period:]
                if record.skipped >= _LONG_RUN:
                    break
            length *= 4
        # Code without loops is searched ever less often.
        self._wait = min(max(_SHORTEST_MATCH, (self._position - self._last_success) // 16), 256)
        if choice and self.last_call in choice and not choice.endswith(self.last_call):
            self._wait = choice.index(self.last_call) + 1
            return None
        return choice

    def judge(self, turn: str, skipped: int) -> None:
        """Learn from a guess."""
        self._append(turn * min(skipped, 2 * LONGEST_TURN // len(turn) + 1))
        record = self._record(turn)
        record.skipped = skipped
        if skipped >= _WORTH_IT:
            record.failures, self._last_success = 0, self._position
        else:
            # The first turns of a loop differ from the later ones, so a guess is soon tried again.
            record.failures += 1
            if record.failures > 2:
                record.next_try = self._position + (len(turn) << record.failures - 2)

    def _append(self, more: str) -> None:
        more = "".join(self._recent) + more
        self._position += len(more)
        self._text = (self._text + more)[-3 * LONGEST_TURN :]
        self._recent.clear()

    def _record(self, turn: str) -> _Record:
        return self._records.setdefault((len(turn), min(turn)), _Record())
