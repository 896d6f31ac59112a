"""Finding the runs in a dump tree, and telling whether a run has finished."""

import os
import stat
import time
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from dumps.errors import InputError
from dumps.manifest import MANIFEST_NAME, read_manifest
from dumps.names import DumpName, parse_name

REPORT_NAME = ".ut_test_report"
# A run that nothing confirms as finished counts as running for this long after its last write.
QUIET_SECONDS = 3.0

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
        raise InputError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}")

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
        document = msgspec.json.decode((folder / MANIFEST_NAME).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return True  # Perhaps ours and damaged, which whoever reads it will report.
    return isinstance(document, dict) and "op_type" in document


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
    return sorted(files, key=lambda file: file.name)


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


class _ReportedCase(msgspec.Struct):
    case_name: str | None = None


class _Report(msgspec.Struct):
    report_list: list[_ReportedCase]


def _is_reported(dump_dir: Path, since_ns: int) -> bool:
    for place in report_places(dump_dir):
        try:
            if place.stat().st_mtime_ns < since_ns:
                continue
            report = msgspec.json.decode(place.read_text(encoding="utf-8-sig"), type=_Report)
        except (OSError, ValueError):
            continue  # Absent, or still being written.
        if any(case.case_name == dump_dir.resolve().name for case in report.report_list):
            return True
    return False


def run_state(dump_dir: Path, files: list[DumpFile] | None = None) -> RunState:
    """Only the writer can say that a run is finished: a ca simulation may be silent for minutes.

    ututil says so with the manifest, and op_ut_run with a report that names the case and is no older
    than the dumps. `files` saves listing the folder again.
    """
    files = list_dumps(dump_dir) if files is None else files
    manifest = read_manifest(dump_dir)
    if manifest and matches_listing(files, manifest.files):
        return "finished"
    last_write_ns = max((file.modified_ns for file in files), default=0)
    if not manifest and _is_reported(dump_dir, last_write_ns):
        return "finished"
    return "running" if abs(time.time_ns() - last_write_ns) < QUIET_SECONDS * 1e9 else "unconfirmed"
