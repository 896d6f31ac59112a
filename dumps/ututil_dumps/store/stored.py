"""Reading a stored run. docs/store.md describes the layout for those who use h5py directly."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.json_text import decode_json
from ututil_dumps.base.manifest import Manifest
from ututil_dumps.formats.reader import Problem
from ututil_dumps.formats.writes import THREAD_COLUMNS, WRITE_COLUMNS, Writes

STORE_FORMAT = 2  # format 1 is still read
_PIECE_ROWS = 1 << 18


class NewerFormatError(InputError):
    """The file is sound, but a later release wrote it."""


class CoreSummary(msgspec.Struct, kw_only=True):
    """A core that ran something. Its instructions are the rows from `start` up to `stop`."""

    core: str
    instructions: int  # retired
    issued: int
    retired_without_issue: int = 0
    issued_without_retire: int = 0
    first_tick: int | None = None  # of those retired
    last_tick: int | None = None
    ended: bool = False  # its log shows the end of a kernel
    start: int = 0
    stop: int = 0


class KindSummary(msgspec.Struct):
    kind: str
    parsed: bool  # otherwise the files are only listed
    files: int = 0
    empty: int = 0
    bytes: int = 0


class RunSummary(msgspec.Struct, kw_only=True):
    name: str
    dump_dir: str  # absolute
    emulated: bool  # if so, ticks give order and not time
    written: float  # Unix time of the last write to the folder
    cores: list[CoreSummary] = []
    kinds: list[KindSummary] = []
    problems: list[Problem] = []
    missing_outputs: list[str] = []  # to be stored, but absent or stale at the time

    @property
    def incomplete(self) -> bool:
        """Whether a file was refused, or a log had lines but the run yielded no instruction."""
        unread = any(problem.unread_lines for problem in self.problems)
        return any(problem.refused for problem in self.problems) or (unread and not self.cores)


class Instructions(msgspec.Struct, frozen=True):
    """Columns for one core, in the order of retiring. `issue` or `retire` is -1 where that line is absent."""

    names: list[str]  # what the codes in `pipe` and `name` stand for
    issue: np.ndarray
    retire: np.ndarray
    id: np.ndarray
    pc: np.ndarray
    encoding: np.ndarray
    pipe: np.ndarray
    name: np.ndarray
    text: bytes  # all the operands, end to end
    bounds: np.ndarray  # one longer than the columns

    def __len__(self) -> int:
        return len(self.pc)

    def operands(self, index: int) -> str:
        return self.text[self.bounds[index] : self.bounds[index + 1]].decode(errors="replace")


class StoredRun:
    def __init__(self, path: Path) -> None:
        import h5py

        self.path = path
        try:
            self._file = h5py.File(path, "r")
        except OSError as error:
            cause = "not a readable HDF5 file" if path.exists() else "no such file"
            raise InputError(f"{path}: {cause}") from error
        try:
            self.summary = self._read_summary()
        except InputError:
            self._file.close()
            raise

    def _read_summary(self) -> RunSummary:
        try:
            if (version := self._file.attrs["format"]) > STORE_FORMAT:
                raise NewerFormatError(
                    f"{self.path}: format {version} is of a newer ututil; upgrade to read it"
                )
            return decode_json(self._file["summary"][()], RunSummary)
        except (KeyError, OSError, TypeError, msgspec.DecodeError) as error:
            raise InputError(f"{self.path}: not a run that ututil stored, or a damaged one") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @cached_property
    def manifest(self) -> Manifest | None:
        return decode_json(self._file["manifest"][()], Manifest) if "manifest" in self._file else None

    @cached_property
    def names(self) -> list[str]:
        """What the codes in any `pipe`, `name` or `kind` column stand for."""
        return [name.decode(errors="replace") for name in self._file["names"][()]]

    @cached_property
    def core_names(self) -> list[str]:
        """What the codes in any `core` column stand for."""
        return [name.decode() for name in self._file["cores"][()]]

    def columns(self, table: str, *columns: str) -> list[np.ndarray]:
        """Whole columns of a table, which are empty if the run has no such table."""
        if table not in self._file:
            return [np.empty(0, np.int64) for _ in columns]
        return [self._file[table][column][()] for column in columns]

    def instructions(self, core: str) -> Instructions:
        """All of one core's instructions; none if it was idle."""
        start, stop = self._rows_of(core)
        return self._instructions(start, stop)

    def instruction_pieces(self, core: str) -> Iterator[Instructions]:
        """The same, a bounded number at a time."""
        start, stop = self._rows_of(core)
        for first in range(start, stop, _PIECE_ROWS):
            yield self._instructions(first, min(first + _PIECE_ROWS, stop))

    def _rows_of(self, core: str) -> tuple[int, int]:
        return next(((found.start, found.stop) for found in self.summary.cores if found.core == core), (0, 0))

    def _instructions(self, start: int, stop: int) -> Instructions:
        wanted = ("issue", "retire", "id", "pc", "encoding", "pipe", "name")
        if start == stop:
            empty = {column: np.empty(0, np.int64) for column in wanted}
            return Instructions(self.names, text=b"", bounds=np.zeros(1, np.int64), **empty)
        table = self._file["instructions"]
        ends = table["operands_end"][max(start - 1, 0) : stop]
        bounds = ends if start else np.concatenate([[0], ends])
        text = table["operands"][bounds[0] : bounds[-1]].tobytes()
        columns = {column: table[column][start:stop] for column in wanted}
        return Instructions(self.names, text=text, bounds=bounds - bounds[0], **columns)

    def writes(self) -> Writes:
        table = self._file["writes"]
        names = (*WRITE_COLUMNS, *THREAD_COLUMNS, "values")
        columns = {column: table[column][()] for column in names if column in table}
        used, columns["core"] = np.unique(columns["core"], return_inverse=True)
        cores = tuple(self.core_names[code] for code in used)
        return Writes(table.attrs["source"], bool(table.attrs["complete"]), cores, **columns)

    def output(self, name: str) -> np.ndarray | None:
        """An output tensor, or None if it was not kept. The manifest has its hash either way."""
        for index, tensor in enumerate(self.manifest.tensors if self.manifest else []):
            if tensor.role == "output" and tensor.name == name and f"outputs/{index}" in self._file:
                data = self._file[f"outputs/{index}"][()]
                return data.view(parse_dtype(tensor.file.dtype)).reshape(tensor.file.shape)
        return None
