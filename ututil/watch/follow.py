"""Following one run: reading it as it grows, judging it when it settles, and storing it."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ututil.results import CaseResult
from ututil.verdict.case import judge
from ututil.verdict.records import Given
from ututil.verdict.uncompared import lacks_tensors, not_compared
from ututil.watch.changes import POLL_SECONDS
from ututil.watch.evidence import Version, conventional_tensors, have_landed, listed_tensors, version_of
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import MANIFEST_NAME
from ututil_dumps.formats.emulated import RETIRE_LOG
from ututil_dumps.formats.reader import Problem, RunReader
from ututil_dumps.formats.tree import QUIET_SECONDS, Snapshot, look, report_places, run_name
from ututil_dumps.formats.writes import StoreDecoder, Writes, writes_of
from ututil_dumps.store.folders import RunChangedError, StoreError, find_stored, store_run, writing_to
from ututil_dumps.store.stored import StoredRun

log = logging.getLogger(__name__)

_STEP_BYTES = 16 << 20  # read of one run before the others get a turn
_SMALL_BYTES = 16 << 20  # a run up to this size is stored before its verdict is told
_SHORT_BYTES = 1 << 20  # and one up to this size is cheaper to read again than to keep open
_ENDED_QUIET_SECONDS = 0.5  # enough for "unconfirmed" once every core's log shows the kernel's end
_RETRY_SECONDS = 3.0
_UNCONFIRMED = "nothing confirms that the run has finished"


class Update(NamedTuple):
    """A run's standing. Without a result, the run is gone."""

    key: str  # its dump folder
    result: CaseResult | None
    cores: int = 0
    instructions: int = 0


@dataclass(frozen=True)
class Policy:
    """How runs are judged and stored."""

    store: Path
    keep: Callable[[], int]
    background: Executor  # for large runs, so that other verdicts do not wait
    given: Given = field(default_factory=Given)


class _Basis(NamedTuple):
    """What a verdict was drawn from."""

    fingerprint: str
    outside: tuple[Version, ...]  # tensors, and logs that could not be read
    reports: tuple[Version, ...] | None  # None unless finished


class _Reading(NamedTuple):
    writes: Writes
    retired: list[int]
    problems: list[Problem]


class FollowedRun:
    """Call `check` when its folder may have changed, and when `due` comes."""

    def __init__(self, dump_dir: Path, policy: Policy, is_new: bool) -> None:
        """`is_new`: it has appeared just now, and was not found on starting."""
        self.dump_dir = dump_dir
        self.due = math.inf  # on the monotonic clock
        self.fingerprint: str | None = None  # as last seen
        self.has_manifest = False
        self.reader: RunReader | None = None
        self._decoder = StoreDecoder()
        self._policy = policy
        self._seen_changing = time.monotonic() if is_new else -math.inf
        self._judged: _Basis | None = None
        self._told: object = None
        self._tensors: list[str] = []
        self._unreadable: list[str] = []
        self._is_stored = False
        self._store_after = 0.0
        self._storing: Future[None] | None = None
        self._store_error: str | None = None

    @property
    def is_settled(self) -> bool:
        return self._judged is not None

    def release(self) -> None:
        """Let go of what was read. If the run goes on after all, it is read again."""
        reader, self.reader, self._decoder = self.reader, None, StoreDecoder()
        if reader and self._storing:
            self._storing.add_done_callback(lambda _: reader.close())
        elif reader:
            reader.close()

    def store_again(self) -> None:
        self._is_stored, self._store_after = False, 0.0

    def outside_has_changed(self) -> bool:
        """Much cheaper than `check` for a folder of thousands of files."""
        return self._judged is not None and self._judged.outside != self._outside()

    def check(self) -> Update | None:
        """The run's standing, if that has changed."""
        self.due = math.inf
        try:
            return self._check(look(self.dump_dir))
        except StoreError as error:  # Not even the rows that were read could be set aside.
            self._store_failed(error)
            self.due = self._store_after
            return self.give_up(str(error))
        except InputError as error:
            return self._cannot_look(error)

    def give_up(self, message: str) -> Update | None:
        """Show the run as an error, and start afresh when it is next checked."""
        self.release()
        self._judged = None
        return self._tell(self._error(message), message)

    def _again_in(self, seconds: float) -> None:
        self.due = min(self.due, time.monotonic() + seconds)

    def _cannot_look(self, error: InputError) -> Update | None:
        self.fingerprint = self._judged = None
        if not self.dump_dir.is_dir():
            return Update(str(self.dump_dir), None)
        manifest = version_of(self.dump_dir / MANIFEST_NAME)
        if manifest and abs(time.time_ns() - manifest[0]) < QUIET_SECONDS * 1e9:
            return self._running(None)  # Half of a manifest that is being copied.
        return self._tell(self._error(str(error)), str(error))

    def _error(self, message: str) -> Update:
        result = CaseResult(
            name=self.dump_dir.name, status="error", dump_dir=str(self.dump_dir), message=message
        )
        return Update(str(self.dump_dir), result)

    def _tell(self, update: Update, news: object) -> Update | None:
        told, self._told = self._told, news
        return None if news == told else update

    def _outside(self) -> tuple[Version, ...]:
        tensors = self._tensors if self.has_manifest else conventional_tensors(self.dump_dir)
        return tuple(map(version_of, [*tensors, *self._unreadable]))

    def _basis(self, snapshot: Snapshot) -> _Basis:
        places = [] if snapshot.manifest else report_places(self.dump_dir)
        reports = tuple(map(version_of, places)) if snapshot.finished else None
        return _Basis(snapshot.fingerprint(), self._outside(), reports)

    def _check(self, snapshot: Snapshot) -> Update | None:
        manifest = snapshot.manifest
        if not snapshot.files and not manifest:
            return Update(str(self.dump_dir), None)
        self.has_manifest = manifest is not None
        self._tensors = listed_tensors(self.dump_dir, manifest) if manifest else []
        basis = self._basis(snapshot)
        if self.fingerprint not in (None, basis.fingerprint):
            self._seen_changing = time.monotonic()
        self.fingerprint = basis.fingerprint
        # op_ut_run's next report drops this case, which is no less finished for that.
        judged = self._judged and basis in (self._judged, self._judged._replace(reports=None))
        if not judged:
            self._judged, self._is_stored = None, False
        if self._storing and not self._storing.done():
            self._again_in(POLL_SECONDS)
            return None if judged else self._running(snapshot)
        if self._storing:
            error, self._storing = self._storing.exception(), None
            self._is_stored &= error is None
            if error:
                self._store_failed(error)
        if judged:
            if not self._is_stored and time.monotonic() < self._store_after:
                self.due = self._store_after
            elif not self._is_stored and (reading := self._read(snapshot)):
                self._store(snapshot, reading)
            self._release_if_done(snapshot)
            return None
        if self._is_being_written(snapshot) or not (reading := self._read(snapshot)):
            return self._running(snapshot)
        return self._settle(snapshot, basis, reading)

    def _is_being_written(self, snapshot: Snapshot) -> bool:
        """If so, this also reads what there is so far."""
        # Files' own times may mislead: a copy keeps them, and a file server has its own clock.
        quiet_for = min(snapshot.quiet_for, time.monotonic() - self._seen_changing)
        if quiet_for >= QUIET_SECONDS:
            return False
        if snapshot.finished and (not snapshot.manifest or have_landed(self.dump_dir, snapshot.manifest)):
            return False
        if not (reader := self._advance(snapshot, to_end=False)) or snapshot.manifest:
            return True
        cores = reader.cores(RETIRE_LOG)
        return not (cores and quiet_for >= _ENDED_QUIET_SECONDS and all(map(reader.has_ended, cores)))

    def _advance(self, snapshot: Snapshot, to_end: bool) -> RunReader | None:
        """Read some more. Returns the reader once it has caught up."""
        self.reader = self.reader or RunReader(self.dump_dir, self._policy.store)
        with writing_to(self._policy.store):
            has_caught_up = self.reader.update(snapshot.files, to_end=to_end, limit=_STEP_BYTES)
            if self.reader.bytes_read > _SHORT_BYTES:  # so that little is left to do after the last write
                self._decoder.catch_up(self.reader)
        if has_caught_up:
            return self.reader
        self._again_in(0)
        return None

    def _read(self, snapshot: Snapshot) -> _Reading | None:
        """From the store if the run is there. None until a long trace has been read to its end."""
        if found := find_stored(snapshot, self._policy.store):
            self._is_stored = True
            retired = [core.instructions for core in found.summary.cores if core.instructions]
            with StoredRun(found.path) as run:
                return _Reading(run.writes(), retired, found.summary.problems)
        if not (reader := self._advance(snapshot, to_end=True)):
            return None
        return _Reading(
            writes_of(reader, snapshot, self._decoder), list(reader.retired().values()), reader.problems()
        )

    def _running(self, snapshot: Snapshot | None) -> Update | None:
        self._again_in(POLL_SECONDS)
        retired = list(self.reader.retired().values()) if self.reader and not self._storing else []
        name = snapshot.manifest.name if snapshot and snapshot.manifest else run_name(self.dump_dir)
        result = CaseResult(name=name, status="running", dump_dir=str(self.dump_dir))
        return self._tell(Update(str(self.dump_dir), result, len(retired), sum(retired)), retired)

    def _settle(self, snapshot: Snapshot, basis: _Basis, reading: _Reading) -> Update | None:
        result = judge(self.dump_dir, reading.writes, self._policy.given)
        if self._basis(look(self.dump_dir)) != basis:
            return self._running(snapshot)  # The verdict may be of two runs mixed.
        self._unreadable = [
            f"{self.dump_dir}/{problem.file}" for problem in reading.problems if problem.retry
        ]
        self._judged = basis._replace(outside=self._outside()) if self._unreadable else basis
        if not self._is_stored:
            if snapshot.finished or time.monotonic() >= self._store_after:
                self._store(snapshot, reading)
            else:
                self.due = self._store_after
        self._release_if_done(snapshot)
        result.notes = [*result.notes, *map(str, reading.problems)]
        if not snapshot.finished:
            so_far = result.message or "the outputs meet their rules"
            result = replace(
                result, status="unconfirmed", message=f"{_UNCONFIRMED}; `ututil diff` says: {so_far}"
            )
        elif lacks_tensors(result):
            result = not_compared(result)
        update = Update(str(self.dump_dir), result, len(reading.retired), sum(reading.retired))
        return self._tell(update, hash((basis.fingerprint, repr(result))))

    def _store(self, snapshot: Snapshot, reading: _Reading) -> None:
        reader, policy = self.reader, self._policy
        if self._is_stored or not reader:
            return

        def store() -> None:
            started = time.monotonic()
            store_run(reader, snapshot, reading.writes, policy.store, policy.keep())
            # A long simulation falls silent many times, and each time the whole of it is written anew.
            self._store_after = started + 10 * (time.monotonic() - started)
            if self._store_error:
                log.warning("%s is stored now", self.dump_dir)
            self._store_error = None

        try:
            if reader.bytes_read > _SMALL_BYTES:
                self._storing = policy.background.submit(store)
                self._again_in(POLL_SECONDS)
            else:
                store()
            self._is_stored = True
        except InputError as error:
            self._store_failed(error)
            self.due = self._store_after

    def _store_failed(self, error: BaseException) -> None:
        if not isinstance(error, RunChangedError) and str(error) != self._store_error:
            self._store_error = str(error)
            log.warning("%s is not stored yet: %s; trying again", self.dump_dir, error)
        self._store_after = time.monotonic() + _RETRY_SECONDS

    def _release_if_done(self, snapshot: Snapshot) -> None:
        """A long trace that is merely silent stays open, so that it is parsed only once."""
        if self.reader and not self._storing:
            is_short = self.reader.bytes_read <= _SHORT_BYTES
            if is_short or (snapshot.finished and self._is_stored):
                self.release()
