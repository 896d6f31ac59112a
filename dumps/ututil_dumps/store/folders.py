"""The store: a folder for each case, and in it one HDF5 file for each run.

HDF5 survives neither a kill nor two writers. So a run is written aside, under a lock on its case's
folder, and renamed into place; after that it never changes, and readers need no lock.
"""

import fcntl
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import xxhash

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.names import parse_name
from ututil_dumps.formats.logs import INSTRUCTIONS, format_of
from ututil_dumps.formats.reader import RunReader, sample_hash
from ututil_dumps.formats.tree import Snapshot, find_runs, look
from ututil_dumps.formats.writes import Writes, writes_of
from ututil_dumps.store.stored import NewerFormatError, RunSummary, StoredRun

DEFAULT_KEEP = 5
_UNCONFIRMED = ".unconfirmed.h5"
_RUN_NAME = re.compile(r"\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{16}(\.unconfirmed)?\.h5")
_ATTEMPTS = 3
_OnWrites = Callable[[Writes], None]


class Ingested(msgspec.Struct, kw_only=True):
    dump_dir: str
    path: Path  # of the .h5 file
    new: bool  # False if the store held this run already
    finished: bool
    summary: RunSummary


class StoreError(InputError):
    """The store cannot be written, as when the disk is full."""


class RunChangedError(InputError):
    """A finished run was replaced while it was being read, so what was read may be a mix of two."""


def ingest(
    dump_dir: Path, store: Path, keep: int = DEFAULT_KEEP, on_writes: _OnWrites = lambda writes: None
) -> Ingested:
    """Store the run in `dump_dir` as it stands, and keep the newest `keep` runs of its case.

    If that reads the run's stores to GM, `on_writes` is given them.
    """
    for _ in range(_ATTEMPTS - 1):
        with suppress(RunChangedError):
            return _ingest(look(dump_dir), store, keep, on_writes)
    return _ingest(look(dump_dir), store, keep, on_writes)


def ingest_tree(root: Path, store: Path, keep: int = DEFAULT_KEEP) -> tuple[list[Ingested], list[str]]:
    """Store every run under `root`. Returns those stored, and a message for each that could not be."""
    dump_dirs = find_runs(root)
    if not dump_dirs:
        raise InputError(f"{root}: no dumps here: no folder under it holds a *.dump file or a manifest")
    runs, errors = [], []
    for dump_dir in dump_dirs:
        try:
            runs.append(ingest(dump_dir, store, keep))
        except StoreError:
            raise
        except InputError as error:
            errors.append(str(error))
    return runs, errors


def _ingest(snapshot: Snapshot, store: Path, keep: int, on_writes: _OnWrites) -> Ingested:
    if found := find_stored(snapshot, store):
        return found
    with writing_to(store), RunReader(snapshot.dump_dir, store) as reader:
        reader.update(snapshot.files)
        writes = writes_of(reader, snapshot)
        stored = store_run(reader, snapshot, writes, store, keep)
    on_writes(writes)
    return stored


@contextmanager
def writing_to(store: Path) -> Iterator[None]:
    """Make the store's folder, and turn a failure to write there into a message."""
    try:
        store.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror or error
        raise StoreError(f"{store}: cannot write to the store: {cause}") from None


def case_folder(store: Path, dump_dir: Path) -> Path:
    """A case is known by where its dumps land, which keeps modes and chips apart."""
    real = dump_dir.resolve()
    readable = os.fsencode(real.name)[:160].decode(errors="ignore").lstrip(".")
    return store / f"{readable}-{xxhash.xxh32_hexdigest(bytes(real))}"


def stored_runs(store: Path, dump_dir: Path) -> list[Path]:
    """The stored runs of a case, newest first."""
    return sorted(
        (path for path in case_folder(store, dump_dir).glob("*.h5") if _RUN_NAME.fullmatch(path.name)),
        reverse=True,
    )


def earlier_runs(store: Path, dump_dir: Path) -> list[Path]:
    """The same, without the run that is in `dump_dir` now."""
    present = _stem(look(dump_dir))
    return [path for path in stored_runs(store, dump_dir) if not path.name.startswith(present)]


def _stem(snapshot: Snapshot) -> str:
    written = datetime.fromtimestamp(snapshot.last_write_ns / 1e9, UTC)
    return f"{written:%Y%m%dT%H%M%S.%fZ}-{snapshot.fingerprint()}"


def _paths(snapshot: Snapshot, store: Path) -> tuple[Path, Path]:
    """The run's file once it is known to be finished, and until then."""
    folder, stem = case_folder(store, snapshot.dump_dir), _stem(snapshot)
    return folder / f"{stem}.h5", folder / f"{stem}{_UNCONFIRMED}"


def find_stored(snapshot: Snapshot, store: Path) -> Ingested | None:
    """The run's record if the store holds it, and storing it again could add nothing."""
    finished, unconfirmed = _paths(snapshot, store)
    path = next((path for path in (finished, unconfirmed) if os.path.exists(path)), None)  # noqa: PTH110
    if path is None:
        return None
    try:
        with StoredRun(path) as run:
            summary = run.summary
    except NewerFormatError:
        raise
    except InputError:
        return None  # Damaged, as by a power cut; the dumps are still here.
    if _has_more_now(snapshot, summary):
        return None
    if snapshot.finished and path == unconfirmed:
        with writing_to(store), suppress(FileNotFoundError):
            unconfirmed.replace(finished)
        path = finished
    return Ingested(
        dump_dir=str(snapshot.dump_dir), path=path, new=False, finished=path == finished, summary=summary
    )


def _has_more_now(snapshot: Snapshot, summary: RunSummary) -> bool:
    """Whether a log or tensor that could not be read then can be now."""
    from ututil_dumps.store.hdf5 import read_tensor_bytes

    tensors = snapshot.manifest.tensors if snapshot.manifest else []
    return any(
        problem.retry and os.access(snapshot.dump_dir / problem.file, os.R_OK) for problem in summary.problems
    ) or any(
        read_tensor_bytes(snapshot.dump_dir, tensor.file) is not None
        for tensor in tensors
        if tensor.role == "output" and tensor.name in summary.missing_outputs
    )


def store_run(reader: RunReader, snapshot: Snapshot, writes: Writes, store: Path, keep: int) -> Ingested:
    """Store a run whose logs have been read to the end."""
    from ututil_dumps.store.hdf5 import write_run

    finished, unconfirmed = _paths(snapshot, store)
    with writing_to(store), _locked(finished.parent):
        if found := find_stored(snapshot, store):
            return found  # Another process was quicker.
        path = finished if snapshot.finished or finished.exists() else unconfirmed
        aside = path.with_name(".part")
        try:
            summary = write_run(aside, reader, snapshot, writes)
            if snapshot.finished and look(snapshot.dump_dir).fingerprint() != snapshot.fingerprint():
                raise RunChangedError(f"{snapshot.dump_dir}: keeps changing while it is read")
            # Drafts go first: after a kill in between, the run is not yet stored and all is done again.
            others = [other for other in stored_runs(store, snapshot.dump_dir) if other != path]
            drafts = [other for other in others if _is_draft(other, snapshot)]
            for old in drafts + [other for other in others if other not in drafts][max(keep - 1, 0) :]:
                old.unlink(missing_ok=True)
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)
    return Ingested(
        dump_dir=str(snapshot.dump_dir), path=path, new=True, finished=path == finished, summary=summary
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(exist_ok=True)
    with (folder / ".lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_draft(path: Path, snapshot: Snapshot) -> bool:
    """Whether a stored run was caught half written: it had not ended, or the present run continues it."""
    if not path.name.endswith(_UNCONFIRMED):
        return False
    try:
        with StoredRun(path) as run:
            if not run.summary.cores or not all(core.ended for core in run.summary.cores):
                return True
            names, sizes, samples = run.columns("files", "name", "size", "sample")
    except InputError:
        return False
    for name, size, sample in zip(names.tolist(), sizes.tolist(), samples.tolist(), strict=True):
        meaning = parse_name(os.fsdecode(name))
        if size and meaning and format_of(meaning.kind) is INSTRUCTIONS:
            parts = [file for file in snapshot.files if file.meaning[:2] == meaning[:2] and file.size >= size]
            if not any(_starts_alike(snapshot.dump_dir / file.name, size, sample) for file in parts):
                return False
    return True


def _starts_alike(path: Path, size: int, sample: int) -> bool:
    try:
        with path.open("rb") as file:
            return sample_hash(file.fileno(), size) == sample
    except OSError:
        return False
