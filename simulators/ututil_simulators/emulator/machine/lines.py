"""The text of a loop's turns, from one turn's lines and a column of values for each gap in them."""

from collections.abc import Sequence

import numpy as np


class Lines:
    def __init__(self, turns: int) -> None:
        self._turns = turns
        self._templates: list[str] = []
        self._columns: list[np.ndarray | Sequence[bytes]] = []

    def add(self, template: str, *columns: np.ndarray | Sequence[bytes]) -> None:
        self._templates.append(template)
        self._columns += columns

    def text(self) -> bytes:
        width = len(self._columns)
        values: list[object] = [None] * (width * self._turns)
        for number, column in enumerate(self._columns):
            values[number::width] = column.tolist() if isinstance(column, np.ndarray) else column
        return "".join(self._templates).encode() * self._turns % tuple(values)
