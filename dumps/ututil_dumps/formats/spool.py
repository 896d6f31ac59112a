"""Parsed rows wait here until the run is stored, so that memory does not grow with the trace."""

import contextlib
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

_IN_MEMORY_BYTES = 16 << 20


class Segment(NamedTuple):
    """Where some rows, and then their blob, lie in the spool."""

    offset: int
    rows: int
    size: int
    least_tick: int


class Spool:
    """Memory at first, then a file without a name, which even a kill leaves nothing of."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder) if folder else None)  # noqa: SIM115

    def put(self, rows: np.ndarray, blob: bytes) -> Segment:
        segment = Segment(self.size, len(rows), rows.nbytes + len(blob), int(rows["tick"].min()))
        self._file.seek(self.size)
        self._file.write(rows.view(np.uint8).data)
        self._file.write(blob)
        self.size += segment.size
        return segment

    def get(self, segment: Segment, dtype: np.dtype) -> tuple[np.ndarray, bytes]:
        self._file.seek(segment.offset)
        rows = np.frombuffer(self._file.read(segment.rows * dtype.itemsize), dtype)
        return rows, self._file.read(segment.size - rows.nbytes)

    def close(self) -> None:
        # What a full disk kept from being flushed is no longer wanted.
        with contextlib.suppress(OSError):
            self._file.close()
