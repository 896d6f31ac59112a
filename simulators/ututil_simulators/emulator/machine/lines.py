"""Dump lines in bulk: the lines of one turn, and a column of values for each gap in them."""

import functools
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

_TICK, _ID = "%08d", "%06d"  # a line has its tick twice
_ID_DIGITS = 6


def filled(text: bytes, columns: Sequence[Sequence[Any]], count: int) -> bytes:
    """`text` is that of all turns, and each column has a value for each turn."""
    values: list[Any] = [None] * (len(columns) * count)
    for number, column in enumerate(columns):
        values[number :: len(columns)] = column
    return text % tuple(values)


class TurnLines:
    """A turn's instruction lines. Most gaps are for ticks, whose digits NumPy puts in."""

    def __init__(self, templates: Sequence[str], ticks: Sequence[int], period: int) -> None:
        """`ticks` count from the turn's start, and it takes `period` of them."""
        self._templates, self._ticks, self._period = templates, np.array(ticks, np.int64), period
        self._forms: dict[int, tuple[bytes, np.ndarray, np.ndarray]] = {}  # by the digits of an ID

    def text(self, start: int, count: int) -> bytes:
        """Of the turns after this tick, with all other gaps still in it."""
        width = max(len(str(start + 1)), _ID_DIGITS)
        alike = min(count, (10**width - 1 - start) // max(self._period, 1))
        if alike == count:
            return self._text(start, count, width)
        # In one turn the IDs grow by a digit.
        ticks = (self._ticks + start + alike * self._period).tolist()
        middle = "".join(
            line.replace(_TICK, _TICK % tick, 1).replace(_ID, _ID % tick, 1)
            for line, tick in zip(self._templates, ticks, strict=True)
        )
        rest = self.text(start + (alike + 1) * self._period, count - alike - 1)
        return self._text(start, alike, width) + middle.encode() + rest

    def _text(self, start: int, count: int, width: int) -> bytes:
        if not count or not self._templates:
            return b""
        row, tick_places, id_places = self._forms.get(width) or self._form(width)
        text, four_digits = bytearray(row) * count, _four_digits()
        at_every_byte = np.ndarray((len(text) - 3,), np.uint32, memoryview(text), 0, (1,))
        ticks = self._ticks + start
        if count > 1:
            turns = np.arange(count)[:, None]
            ticks, rows = ticks + turns * self._period, turns * len(row)
            tick_places, id_places = rows + tick_places, rows + id_places
        high = ticks // 10_000
        low = four_digits[ticks - high * 10_000]
        at_every_byte[tick_places] = four_digits[high]
        at_every_byte[4:][tick_places] = low
        at_every_byte[id_places] = four_digits[ticks // 10 ** (width - 4)]
        at_every_byte[width - 4 :][id_places] = low
        return bytes(text)

    def _form(self, width: int) -> tuple[bytes, np.ndarray, np.ndarray]:
        lines = [line.replace(_TICK, "0" * 8, 1).encode() for line in self._templates]
        ids = [line.index(_ID.encode()) for line in lines]
        lines = [line.replace(_ID.encode(), b"0" * width, 1) for line in lines]
        starts = np.array([0, *accumulate(map(len, lines))][:-1])
        self._forms[width] = b"".join(lines), starts + self._templates[0].index(_TICK), starts + ids
        return self._forms[width]


@functools.cache
def _four_digits() -> np.ndarray:
    digits = np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")
    return digits.astype(np.uint8).view(np.uint32).ravel()
