"""Reads a run's logs, each from where it last stopped."""

import codecs
import os
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import xxhash

from ututil_dumps.base.names import Core
from ututil_dumps.formats.emulated import RETIRE_LOG
from ututil_dumps.formats.footers import Footer, parse_footer
from ututil_dumps.formats.instructions import ENDINGS
from ututil_dumps.formats.logs import Format, format_of
from ututil_dumps.formats.parsed import NAME_FIELDS, Names, Parsed
from ututil_dumps.formats.spool import Segment, Spool
from ututil_dumps.formats.tree import DumpFile

CHUNK_BYTES = 2 << 20  # parsed at a time, and so also the limit on a line's length
_SAMPLES, _SAMPLE_BYTES = 16, 4096
_VERIFIED_BYTES = 4 << 20  # a file up to this size that was read in several goes is hashed whole at the end
_SHOWN_BYTES = 200
_SPOOL_SLACK = 16 << 20
_REMEMBERED_TEXTS = 1024


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """What could not be read of one file. The rest of the run is unaffected."""

    file: str
    unread_lines: int = 0  # lines that were not understood
    first_line: int | None = None  # the first of them, counted from 1
    first_text: str | None = None
    refused: str | None = None  # why reading stopped before the end of the file
    retry: bool = False  # the fault was the system's, and may pass though the file stays as it is

    def __str__(self) -> str:
        parts = [self.refused] if self.refused else []
        if self.unread_lines:
            count = f"{self.unread_lines:,} line{'s' * (self.unread_lines > 1)}"
            parts.append(f"{count} not understood, the first at line {self.first_line}: {self.first_text}")
        return f"{self.file}: {'; '.join(parts)}"


def sample_hash(descriptor: int, size: int) -> int:
    """Tells a file that grew from one that was rewritten, without reading all `size` bytes again."""
    if size <= _SAMPLES * _SAMPLE_BYTES:
        return xxhash.xxh3_64_intdigest(os.pread(descriptor, size, 0))
    offsets = ((size - _SAMPLE_BYTES) * index // (_SAMPLES - 1) for index in range(_SAMPLES))
    return xxhash.xxh3_64_intdigest(b"".join(os.pread(descriptor, _SAMPLE_BYTES, at) for at in offsets))


class Content(msgspec.Struct):
    """What a stretch of a file held."""

    segments: list[Segment] = msgspec.field(default_factory=list)
    footers: list[Footer] = msgspec.field(default_factory=list)
    names: set[int] = msgspec.field(default_factory=set)
    rows: int = 0
    lines: int = 0
    unread: int = 0
    first_unread: tuple[int, bytes] | None = None

    @classmethod
    def of(cls, parsed: Parsed, lines: int, spool: Spool) -> Self:
        content = cls(rows=len(parsed.rows), lines=lines)
        if len(parsed.rows):
            content.segments.append(spool.put(parsed.rows, parsed.blob))
            for column in NAME_FIELDS:
                if column in (parsed.rows.dtype.names or ()):
                    content.names.update(np.bincount(parsed.rows[column]).nonzero()[0].tolist())
        for number, line in parsed.others:
            if footer := parse_footer(line):
                content.footers.append(footer)
            else:
                content.unread += 1
                content.first_unread = content.first_unread or (number, line[:_SHOWN_BYTES])
        return content

    def extend(self, more: "Content") -> None:
        self.segments += more.segments
        self.footers += more.footers
        self.names |= more.names
        if more.first_unread and not self.first_unread:
            self.first_unread = self.lines + more.first_unread[0], more.first_unread[1]
        self.unread += more.unread
        self.rows += more.rows
        self.lines += more.lines


class Log(msgspec.Struct):
    """One file, which keeps its place when rotation renames it."""

    file: DumpFile
    format: Format
    body: Content = msgspec.field(default_factory=Content)
    offset: int = 0  # where the body ends
    tail: Content | None = None  # what follows the body, such as a torn line: read again if the file grows
    size: int = 0  # the size when last read, and the sample of that many bytes
    sample: int = 0
    digest: xxhash.xxh3_64 = msgspec.field(default_factory=xxhash.xxh3_64)  # of all the bytes before `offset`
    verified: bool = True  # False from when reading resumes until the digest has been checked
    refused: str | None = None
    retry: bool = False

    def advance(self, text: bytes) -> None:
        self.offset += len(text)
        self.digest.update(text)

    def is_same_file(self, descriptor: int, thoroughly: bool) -> bool:
        """Whether what was read before is still the start of the file."""
        self.verified = thoroughly
        if thoroughly and self.offset <= _VERIFIED_BYTES:
            return xxhash.xxh3_64_digest(os.pread(descriptor, self.offset, 0)) == self.digest.digest()
        return sample_hash(descriptor, self.size) == self.sample

    @property
    def contents(self) -> list[Content]:
        return [self.body, self.tail] if self.tail else [self.body]

    def problem(self) -> Problem | None:
        unread = sum(content.unread for content in self.contents)
        if not unread and not self.refused:
            return None
        number = text = None
        for content, lines_before in zip(self.contents, (0, self.body.lines), strict=False):
            if content.first_unread and number is None:
                number = lines_before + content.first_unread[0] + 1
                text = content.first_unread[1].decode(errors="replace")
        return Problem(
            file=self.file.name,
            unread_lines=unread,
            first_line=number,
            first_text=text,
            refused=self.refused,
            retry=self.retry,
        )


class RunReader:
    """Give it each new listing of the folder. What it holds depends on the files alone, not on how they grew.

    An OSError from it means that the spool could not be written; the reader is then of no further use.
    """

    def __init__(self, dump_dir: Path, spool_dir: Path | None = None, kinds: Container[str] | None = None):
        self.dump_dir = dump_dir
        self.names = Names()
        self.bytes_read = 0
        self._kinds = kinds
        self._spool = Spool(spool_dir)
        self._logs: dict[tuple[Core, str], list[Log]] = {}  # oldest part first
        self._batch: list[tuple[Format, Content, bytes]] = []
        self._batch_bytes = 0
        self._parsed: dict[tuple[Format, bytes], Content] = {}  # by the digest of their text

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._spool.close()

    def update(self, files: list[DumpFile], *, to_end: bool = True, limit: int | None = None) -> bool:
        """Read what is new, up to the listed sizes. Returns False if it stopped after `limit` bytes.

        `to_end` also takes each file's last line, even without its newline.
        """
        self._follow(files)
        stop = None if limit is None else self.bytes_read + limit
        done = all(self._read(log, to_end, stop) for log in self.logs())
        self._parse_batch()
        return done

    def logs(self) -> list[Log]:
        return [log for parts in self._logs.values() for log in parts]

    def streams(self, of: Format) -> list[tuple[Core, str]]:
        """The core and kind of each log in that format, sorted."""
        return sorted(key for key, parts in self._logs.items() if parts[0].format is of)

    def cores(self, kind: str) -> list[Core]:
        """The cores whose log of that kind holds any row, sorted."""
        return sorted(core for core, its_kind in self._logs if its_kind == kind and self.count(core, kind))

    def parts(self, core: Core, kind: str) -> list[Log]:
        return self._logs.get((core, kind), [])

    def contents(self, core: Core, kind: str) -> list[Content]:
        return [content for log in self.parts(core, kind) for content in log.contents]

    def count(self, core: Core, kind: str) -> int:
        return sum(content.rows for content in self.contents(core, kind))

    def segments(self, core: Core, kind: str) -> list[Segment]:
        return [segment for content in self.contents(core, kind) for segment in content.segments]

    def load(self, segment: Segment, dtype: np.dtype) -> tuple[np.ndarray, bytes]:
        return self._spool.get(segment, dtype)

    def rows(self, core: Core, kind: str) -> Iterator[tuple[np.ndarray, bytes]]:
        """A log's rows and blob, piece by piece."""
        for log in self.parts(core, kind):
            for content in log.contents:
                for segment in content.segments:
                    yield self.load(segment, log.format.dtype)

    def problems(self) -> list[Problem]:
        return sorted(filter(None, (log.problem() for log in self.logs())), key=lambda problem: problem.file)

    def has_ended(self, core: Core) -> bool:
        """Whether the core's log shows the end of a kernel. It may yet go on to another block."""
        endings = {self.names.get(name) for name in ENDINGS}
        return any(content.footers or content.names & endings for content in self.contents(core, RETIRE_LOG))

    def retired(self) -> dict[str, int]:
        """Instructions so far, by core."""
        return {core.name: self.count(core, RETIRE_LOG) for core in self.cores(RETIRE_LOG)}

    def _follow(self, files: list[DumpFile]) -> None:
        """Match files to logs by inode, and forget those that are gone."""
        known, self._logs = self._logs, {}
        for file in sorted(files, key=lambda file: (-file.meaning.part, file.name)):
            core, kind, _ = file.meaning
            wanted = self._kinds is None or kind in self._kinds
            if not (file.size and core and wanted and (its_format := format_of(kind))):
                continue
            candidates = known.get((core, kind), [])
            index = next((i for i, log in enumerate(candidates) if log.file.inode == file.inode), None)
            log = Log(file, its_format) if index is None else candidates.pop(index)
            if file.size < log.size or (file.size == log.size and file.modified_ns != log.file.modified_ns):
                log = Log(file, its_format)  # Appending would have made it longer.
            log.file = file
            self._logs.setdefault((core, kind), []).append(log)
        if self._spool.size > _SPOOL_SLACK:
            self._compact()

    def _compact(self) -> None:
        """Once most of the spool is of files that rotation or a rerun removed, leave that part behind."""
        contents = [(content, log.format.dtype) for log in self.logs() for content in log.contents]
        if (
            2 * sum(segment.size for content, _ in contents for segment in content.segments)
            < self._spool.size
        ):
            old, self._spool = self._spool, Spool(self._spool.folder)
            for content, dtype in contents:
                content.segments = [self._spool.put(*old.get(segment, dtype)) for segment in content.segments]
            old.close()
            self._parsed.clear()

    def _read(self, log: Log, to_end: bool, stop: int | None) -> bool:
        all_read = log.size == log.file.size and (log.refused or log.tail or log.offset == log.size)
        if all_read and not log.retry and (log.verified or not to_end):
            return True
        for content, text in self._new_texts(log, to_end):
            lines = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
            self._batch.append((log.format, content, lines))
            self._batch_bytes += len(text)
            self.bytes_read += len(text)
            if self._batch_bytes >= CHUNK_BYTES // 2:
                self._parse_batch()
                if stop is not None and self.bytes_read >= stop:
                    return False
        return True

    def _new_texts(self, log: Log, to_end: bool) -> Iterator[tuple[Content, bytes]]:
        """Whole lines of the file that were not read yet, each lot with the content that it extends."""
        log.tail, log.refused, log.retry = None, None, False
        try:
            descriptor = os.open(os.path.join(self.dump_dir, log.file.name), os.O_RDONLY)  # noqa: PTH118
            try:
                if log.size and not log.is_same_file(descriptor, thoroughly=to_end):
                    log.body, log.offset, log.digest = Content(), 0, xxhash.xxh3_64()
                # Sampled before reading, so that a rewrite in between shows up the next time.
                log.size, log.sample = log.file.size, sample_hash(descriptor, log.file.size)
                yield from _chunks(log, descriptor, to_end)
            finally:
                os.close(descriptor)
        except OSError as error:
            log.refused, log.retry = f"cannot be read: {error.strerror}", True

    def _parse_batch(self) -> None:
        """The emulator's issue and retire logs are the same text, which is parsed and kept once."""
        batch = [
            (content, (its_format, xxhash.xxh3_128_digest(text)), text)
            for its_format, content, text in self._batch
        ]
        self._batch, self._batch_bytes = [], 0
        if len(self._parsed) > _REMEMBERED_TEXTS:
            self._parsed.clear()
        new: dict[Format, dict[tuple[Format, bytes], bytes]] = defaultdict(dict)
        for _, key, text in batch:
            if key not in self._parsed:
                new[key[0]][key] = text
        for its_format, texts in new.items():
            results = its_format.parse(list(texts.values()), self.names)
            for (key, text), parsed in zip(texts.items(), results, strict=True):
                lines = np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))
                self._parsed[key] = Content.of(parsed, int(lines), self._spool)
        for content, key, _ in batch:
            content.extend(self._parsed[key])


def _chunks(log: Log, descriptor: int, to_end: bool) -> Iterator[tuple[Content, bytes]]:
    while text := os.pread(descriptor, min(CHUNK_BYTES, log.size - log.offset), log.offset):
        if log.offset == 0 and text.startswith(codecs.BOM_UTF8):
            log.advance(codecs.BOM_UTF8)
            continue
        if (zero := text.find(b"\0")) >= 0:
            log.refused = f"binary data at byte {log.offset + zero}, where UTF-8 text was expected"
            text = text[: text.rfind(b"\n", 0, zero) + 1]
            end = len(text)
        elif len(text) < CHUNK_BYTES:
            end = log.format.settled(text)
        elif not (end := log.format.settled(text) or text.rfind(b"\n") + 1):
            log.refused = f"a line of over {CHUNK_BYTES >> 20} MiB starts at byte {log.offset}"
        if lines := text[:end]:
            log.advance(lines)
            yield log.body, lines
        if log.refused:
            return
        if len(text) < CHUNK_BYTES:
            if to_end and end < len(text):
                log.tail = Content()
                yield log.tail, text[end:] + b"\n"
            return
