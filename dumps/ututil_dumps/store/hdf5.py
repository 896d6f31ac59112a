"""Writes one run as one HDF5 file, in bounded memory."""

import functools
import io
import math
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.json_text import encode_json
from ututil_dumps.base.manifest import TensorFile, digest
from ututil_dumps.base.names import Core
from ututil_dumps.formats.emulated import ISSUE_LOG, RETIRE_LOG
from ututil_dumps.formats.logs import ICACHE, INSTRUCTIONS, MEMORY, REGISTERS, Format, format_of
from ututil_dumps.formats.pairing import ABSENT, pair
from ututil_dumps.formats.parsed import NAME_FIELDS
from ututil_dumps.formats.reader import RunReader
from ututil_dumps.formats.tree import Snapshot, run_name
from ututil_dumps.formats.writes import THREAD_COLUMNS, WRITE_COLUMNS, Writes
from ututil_dumps.store.stored import STORE_FORMAT, CoreSummary, KindSummary, RunSummary

MAX_OUTPUT_BYTES = 16 << 20  # of output tensors in one stored run
_BUFFER_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 18


def write_run(path: Path, reader: RunReader, snapshot: Snapshot, writes: Writes) -> RunSummary:
    with _Disk(path, "w+") as disk:
        try:
            # Without a cache of chunks, which are only ever appended to.
            with h5py.File(disk, "w", rdcc_nbytes=0) as file:
                summary = _Writer(file, disk, reader, snapshot).write(writes)
        finally:
            disk.check()
    return summary


class _Disk(io.FileIO):
    """Keeps a failed write from HDF5, which cannot close a file after one, and raises it in a safe place."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        size = len(left)
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0

    def check(self) -> None:
        if self.error:
            raise self.error


def _put(group: h5py.Group, path: str, data: np.ndarray) -> None:
    """As `group[path] = data`, whose checks of its arguments take longer than a small run's data."""
    data = np.ascontiguousarray(data)
    kind, space = _type_of(data.dtype), h5py.h5s.create_simple(data.shape)
    dataset = h5py.h5d.create(group.id, path.encode(), kind, space, *_creation_lists())
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, data, kind)


@functools.cache
def _type_of(dtype: np.dtype) -> h5py.h5t.TypeID:
    return h5py.h5t.py_create(dtype, logical=True)


@functools.cache
def _creation_lists() -> tuple[h5py.h5p.PropID, h5py.h5p.PropID]:
    dataset, link = h5py.h5p.create(h5py.h5p.DATASET_CREATE), h5py.h5p.create(h5py.h5p.LINK_CREATE)
    dataset.set_obj_track_times(False)
    link.set_create_intermediate_group(True)
    return dataset, link


class _Table:
    """A group of columns. A small one is written in one go, which costs a fraction of growing it."""

    def __init__(self, file: h5py.File, disk: _Disk, name: str, blob: str) -> None:
        self.file, self.disk, self.name, self.blob = file, disk, name, blob
        self.rows = self.blob_bytes = self.buffered_bytes = 0
        self.buffer: list[dict[str, np.ndarray]] = []
        self.datasets: dict[str, h5py.Dataset] = {}

    def append(self, columns: dict[str, np.ndarray], blob: bytes) -> None:
        if "length" in columns:
            columns[f"{self.blob}_end"] = self.blob_bytes + np.cumsum(columns.pop("length"), dtype=np.int64)
            columns[self.blob] = np.frombuffer(blob, np.uint8)
            self.blob_bytes += len(blob)
        self.buffer.append(columns)
        self.rows += len(columns["core"])
        self.buffered_bytes += sum(column.nbytes for column in columns.values())
        if self.buffered_bytes >= _BUFFER_BYTES:
            self.flush(last=False)

    def flush(self, last: bool = True) -> None:
        for name in self.buffer[0] if self.buffer else ():
            data = np.concatenate([piece[name] for piece in self.buffer])
            path = f"{self.name}/{name}"
            if dataset := self.datasets.get(name):
                start = len(dataset)
                dataset.resize(start + len(data), axis=0)
                dataset[start:] = data
            elif last:
                _put(self.file, path, data)
            else:
                chunks = (_CHUNK_BYTES // data.itemsize,)
                self.datasets[name] = self.file.create_dataset(
                    path, data=data, maxshape=(None,), chunks=chunks
                )
        self.buffer, self.buffered_bytes = [], 0
        self.disk.check()


class _Writer:
    def __init__(self, file: h5py.File, disk: _Disk, reader: RunReader, snapshot: Snapshot) -> None:
        self.file, self.disk, self.reader, self.snapshot = file, disk, reader, snapshot
        logs = reader.logs()
        self.cores = sorted({core for log in logs if (core := log.file.meaning.core)})
        self.core_codes = {core.name: np.uint32(code) for code, core in enumerate(self.cores)}
        # The reader's codes depend on the order in which files grew; sorted names do not.
        used = {code for log in logs for content in log.contents for code in content.names}
        used |= {reader.names[kind.encode(errors="replace")] for _, kind in reader.streams(MEMORY)}
        self.names = sorted(name for name, code in reader.names.items() if code in used)
        self.recode = np.zeros(len(reader.names), np.min_scalar_type(len(self.names)))
        self.recode[[reader.names[name] for name in self.names]] = np.arange(len(self.names))

    def write(self, writes: Writes) -> RunSummary:
        snapshot, manifest = self.snapshot, self.snapshot.manifest
        folder = Path(_valid_text(snapshot.dump_dir.resolve()))
        self.file.attrs["format"] = STORE_FORMAT
        self.strings("names", self.names)
        self.strings("cores", [core.name.encode() for core in self.cores])
        for log_format in (ICACHE, REGISTERS, MEMORY):
            self.side_logs(log_format)
        self.writes(writes)
        summary = RunSummary(
            name=manifest.name if manifest else run_name(folder),
            dump_dir=str(folder),
            emulated=writes.source == "traced",
            written=snapshot.last_write_ns / 1e9,
            cores=self.instructions(),
            kinds=self.files(),
            problems=self.reader.problems(),
            missing_outputs=self.outputs(),
        )
        if manifest:
            self.file["manifest"] = encode_json(manifest)
        self.file["summary"] = encode_json(summary)
        return summary

    def strings(self, path: str, strings: list[bytes]) -> None:
        _put(self.file, path, np.array(strings, np.bytes_))

    def columns(self, core: Core, rows: np.ndarray) -> dict[str, np.ndarray]:
        columns = {
            name: self.recode[rows[name]] if name in NAME_FIELDS else rows[name]
            for name in rows.dtype.names or ()
        }
        return columns | {"core": np.full(len(rows), self.core_codes[core.name])}

    def instructions(self) -> list[CoreSummary]:
        reader, summaries = self.reader, []
        table = _Table(self.file, self.disk, INSTRUCTIONS.table, "operands")
        for core in sorted({*reader.cores(RETIRE_LOG), *reader.cores(ISSUE_LOG)}):
            summary = CoreSummary(
                core=core.name,
                instructions=reader.count(core, RETIRE_LOG),
                issued=reader.count(core, ISSUE_LOG),
                first_tick=min(
                    (piece.least_tick for piece in reader.segments(core, RETIRE_LOG)), default=None
                ),
                ended=reader.has_ended(core),
                start=table.rows,
            )
            for rows, operands, issue, retire in pair(reader, core):
                columns = self.columns(core, rows) | {"issue": issue, "retire": retire}
                del columns["tick"]
                table.append(columns, operands)
                summary.retired_without_issue += int(np.count_nonzero(issue == ABSENT))
                if len(retire) and retire[0] != ABSENT:
                    summary.last_tick = max(summary.last_tick or 0, int(retire.max()))
            summary.stop = table.rows
            summary.issued_without_retire = summary.stop - summary.start - summary.instructions
            summaries.append(summary)
        table.flush()
        return summaries

    def side_logs(self, log_format: Format) -> None:
        table = _Table(self.file, self.disk, log_format.table, "data")
        for core, kind in self.reader.streams(log_format):
            for rows, blob in self.reader.rows(core, kind):
                columns = self.columns(core, rows)
                if log_format is MEMORY:
                    columns["kind"] = np.full(
                        len(rows), self.recode[self.reader.names[kind.encode(errors="replace")]]
                    )
                table.append(columns, blob)
        table.flush()

    def writes(self, writes: Writes) -> None:
        group = self.file.create_group("writes")
        group.attrs.update(source=writes.source, complete=writes.complete)
        codes = np.array([self.core_codes[name] for name in writes.cores], np.uint32)
        for column in WRITE_COLUMNS:
            _put(group, column, codes[writes.core] if column == "core" else getattr(writes, column))
        for column in ("values", *THREAD_COLUMNS):
            if getattr(writes, column) is not None:
                _put(group, column, getattr(writes, column))

    def files(self) -> list[KindSummary]:
        files = self.snapshot.files
        samples = {log.file.name: log.sample for log in self.reader.logs()}
        self.strings("files/name", [os.fsencode(file.name) for file in files])
        _put(self.file, "files/size", np.array([file.size for file in files], np.int64))
        _put(self.file, "files/sample", np.array([samples.get(file.name, 0) for file in files], np.uint64))
        kinds: dict[str, KindSummary] = {}
        for file in files:
            core, kind, _ = file.meaning
            if kind not in kinds:
                kinds[kind] = KindSummary(_valid_text(kind), parsed=bool(core and format_of(kind)))
            kinds[kind].files += 1
            kinds[kind].empty += file.size == 0
            kinds[kind].bytes += file.size
        return [kinds[kind] for kind in sorted(kinds)]

    def outputs(self) -> list[str]:
        """Keep the output tensors that fit, and name those of them that could not be had."""
        room, missing = MAX_OUTPUT_BYTES, []
        for index, tensor in enumerate(self.snapshot.manifest.tensors if self.snapshot.manifest else []):
            if tensor.role == "output" and (size := _size_of(tensor.file)) <= room:
                room -= size
                if (data := read_tensor_bytes(self.snapshot.dump_dir, tensor.file)) is None:
                    missing.append(tensor.name)
                else:
                    _put(self.file, f"outputs/{index}", np.frombuffer(data, np.uint8))
        return missing


def _valid_text(name: str | Path) -> str:
    """JSON cannot hold a file name that is not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def _size_of(file: TensorFile) -> int:
    return math.prod(file.shape) * parse_dtype(file.dtype).itemsize


def read_tensor_bytes(dump_dir: Path, file: TensorFile) -> bytes | None:
    """None unless the file is there and is the one that the manifest describes."""
    path = dump_dir / file.path
    try:
        data = path.read_bytes() if path.is_file() and path.stat().st_size == _size_of(file) else None
    except OSError:
        return None
    return data if data is not None and digest(data) == file.digest else None
