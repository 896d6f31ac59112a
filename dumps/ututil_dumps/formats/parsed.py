"""What every line parser returns."""

from typing import NamedTuple

import numpy as np

# Fields of these names, in any kind of row, are codes from a `Names`.
NAME_FIELDS = ("pipe", "name")


class Names(dict[bytes, int]):
    """Gives each distinct word a code, so that rows hold only numbers."""

    def __missing__(self, word: bytes) -> int:
        self[word] = code = len(self)
        return code


class Parsed(NamedTuple):
    rows: np.ndarray  # a structured array
    blob: bytes  # where rows have a `length` field: that many bytes for each row, end to end
    others: list[tuple[int, bytes]]  # the lines, counted from 0, that are neither blank nor understood


def blob_of(rows: np.ndarray, blob: bytes, chosen: np.ndarray) -> bytes:
    """The part of the blob that belongs to the rows which a boolean mask chooses."""
    return np.frombuffer(blob, np.uint8)[np.repeat(chosen, rows["length"])].tobytes()


def texts_of(rows: np.ndarray, blob: bytes, chosen: np.ndarray) -> list[bytes]:
    """Each chosen row's own bytes."""
    ends = np.cumsum(rows["length"], dtype=np.int64)[chosen]
    starts = ends - rows["length"][chosen]
    return [blob[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
