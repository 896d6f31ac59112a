"""Finding the runs in a dump tree, and telling whether a run has finished."""

import os
import stat
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import xxhash

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.json_text import decode_json
from ututil_dumps.base.manifest import MANIFEST_NAME, Manifest, read_manifest
from ututil_dumps.base.names import Core, DumpName, parse_name
from ututil_dumps.formats.emulated import ISSUE_LOG, RETIRE_LOG
from ututil_dumps.formats.footers import all_footers, end_every_block, last_footer
from ututil_dumps.formats.ut_report import REPORT_NAME, read_report

# A run that nothing confirms as finished counts as running for this long after its last write.
QUIET_SECONDS = 2.0

MODES = ("pv", "ca", "tm")

RunState = Literal["finished", "running", "unconfirmed"]


class DumpFile(NamedTuple):
    name: str
    meaning: DumpName
    size: int
    modified_ns: int
    inode: int


def find_runs(root: Path) -> list[Path]:
    """Every folder at or under `root` that holds dump files or a manifest, sorted.

    Hidden folders are passed over: that is where runs are put together before they are renamed into place.
    """
    if not root.is_dir():
        cause = "not a folder; give the one that holds the dumps" if root.exists() else "no such folder"
        raise InputError(f"{root}: {cause}")

    def refuse(error: OSError) -> None:
        # A folder that cannot be listed may hide a failed run; one that has just gone hides nothing.
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise InputError(f"{error.filename}: cannot list the folder: {error.strerror}")

    runs, visited = [], set()
    for folder, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in visited else sorted(name for name in folders if not name.startswith("."))
        if real not in visited and is_run(Path(folder), files):
            runs.append(Path(folder))
        visited.add(real)
    return sorted(runs)


def is_run(folder: Path, file_names: list[str]) -> bool:
    if any(map(parse_name, file_names)):
        return True
    if MANIFEST_NAME not in file_names:
        return False
    try:
        document = decode_json((folder / MANIFEST_NAME).read_text(encoding="utf-8-sig"), object)
    except (OSError, UnicodeError, RecursionError, msgspec.DecodeError):
        return True  # Perhaps ours and damaged, which whoever reads it will report.
    return isinstance(document, dict) and "op_type" in document


def is_in_layout(dump_dir: Path) -> bool:
    """Whether the run lies in `<mode>/<op type>/<case>`, as op_ut_run and ututil put it."""
    parents = dump_dir.resolve().parents
    return len(parents) > 2 and parents[1].name in MODES


def run_name(dump_dir: Path) -> str:
    """For a run with no manifest. msprof calls every run's folder "dump", so the folders above name it."""
    real = dump_dir.resolve()
    if real.name != "dump" or is_in_layout(real):
        return real.name
    # With several kernels it is OPPROF_*/device0/<kernel>/<launch>/dump.
    top = next((folder for folder in real.parents[:4] if folder.name.startswith("OPPROF_")), real.parent)
    return real.parent.relative_to(top.parent).as_posix() if top.name else real.name


def _with_a_core(files: list[DumpFile]) -> list[DumpFile]:
    """Where no instruction log names its core, the logs are those of a single core, called core 0."""
    logs = [file for file in files if file.meaning.kind in (ISSUE_LOG, RETIRE_LOG)]
    if not logs or any(file.meaning.core for file in logs):
        return files
    return [file._replace(meaning=file.meaning._replace(core=file.meaning.core or Core(0))) for file in files]


def list_dumps(dump_dir: Path) -> list[DumpFile]:
    """The run's dump files, by name. Pipes, devices and dangling links are not files."""
    files = []
    try:
        with os.scandir(dump_dir) as entries:
            for entry in entries:
                if not (meaning := parse_name(entry.name)):
                    continue
                try:
                    status = entry.stat()
                except FileNotFoundError:
                    continue
                if stat.S_ISREG(status.st_mode):
                    files.append(
                        DumpFile(entry.name, meaning, status.st_size, status.st_mtime_ns, status.st_ino)
                    )
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    return sorted(_with_a_core(files), key=lambda file: file.name)


def matches_listing(files: list[DumpFile], listed: dict[str, int]) -> bool:
    """Whether the dump files are exactly those that a manifest lists, each at its size."""
    sizes = {file.name: file.size for file in files if ".dump" in file.name}
    return sizes == {name: size for name, size in listed.items() if parse_name(name)}


def report_places(dump_dir: Path) -> list[Path]:
    """Where op_ut_run's report may lie, nearest first. By default it is beside `model/`, four folders up."""
    return [
        place
        for folder in dump_dir.resolve().parents[:5]
        for place in (folder / "report" / REPORT_NAME, folder / REPORT_NAME)
    ]


@lru_cache(maxsize=8)
def _reported_cases(report: Path, _version: tuple[int, int]) -> frozenset[str]:
    return frozenset(case.name for case in read_report(report))


def _is_reported(dump_dir: Path, since_ns: int) -> bool:
    for place in report_places(dump_dir):
        # The report may be absent, or half written.
        with suppress(OSError, InputError):
            status = place.stat()
            version = status.st_mtime_ns, status.st_size
            if status.st_mtime_ns >= since_ns and dump_dir.resolve().name in _reported_cases(place, version):
                return True
    return False


def _has_all_footers(dump_dir: Path, files: list[DumpFile]) -> bool:
    """Whether every instruction log ends with a footer, and no block of the launch lacks its own."""
    logs = [file for file in files if file.size and file.meaning.kind in (ISSUE_LOG, RETIRE_LOG)]
    if not all(last_footer(dump_dir / log.name, log.size) for log in logs if not log.meaning.part):
        return False
    retired = [log for log in logs if log.meaning.kind == RETIRE_LOG]
    if {log.meaning.core for log in retired} != {log.meaning.core for log in logs}:
        return False
    # Only a run with more blocks than cores needs its logs read in full.
    last = (last_footer(dump_dir / log.name, log.size) for log in retired if not log.meaning.part)
    return end_every_block(filter(None, last)) or end_every_block(
        footer for log in retired for footer in all_footers(dump_dir / log.name, (log.modified_ns, log.size))
    )


class Snapshot(NamedTuple):
    """A run's folder at one moment."""

    dump_dir: Path
    files: list[DumpFile]
    manifest: Manifest | None
    last_write_ns: int
    finished: bool

    @property
    def quiet_for(self) -> float:
        """Seconds since the last write. A file server's clock may be ahead of ours."""
        return abs(time.time_ns() - self.last_write_ns) / 1e9

    @property
    def state(self) -> RunState:
        if self.finished:
            return "finished"
        return "running" if self.quiet_for < QUIET_SECONDS else "unconfirmed"

    def fingerprint(self) -> str:
        """Changes whenever a dump file or the manifest does."""
        listing = [(os.fsencode(file.name), file.size, file.modified_ns) for file in self.files]
        written = self.manifest and (self.last_write_ns, self.manifest.started)
        return xxhash.xxh3_64_hexdigest(msgspec.json.encode([listing, written]))


def look(dump_dir: Path) -> Snapshot:
    """Only the writer can say that a run is finished: a ca simulation may be silent for minutes.

    ututil says so with the manifest, and op_ut_run with a report that names the case and is no older
    than the dumps. msprof leaves neither, and no tensors to wait for, so there the simulator's footers do.
    """
    manifest = read_manifest(dump_dir)
    files = list_dumps(dump_dir)
    last_write_ns = max((file.modified_ns for file in files), default=0)
    with suppress(OSError):
        last_write_ns = max(last_write_ns, (dump_dir / MANIFEST_NAME).stat().st_mtime_ns)
    finished = bool(manifest and matches_listing(files, manifest.files)) or _is_reported(
        dump_dir, last_write_ns
    )
    if not (finished or manifest or is_in_layout(dump_dir)):
        finished = _has_all_footers(dump_dir, files)
    return Snapshot(dump_dir, files, manifest, last_write_ns, finished)
