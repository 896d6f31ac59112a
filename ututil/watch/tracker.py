"""Keeps up with a whole dump tree: which folders there are, which hold runs, and whose turn it is."""

import logging
import math
import os
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from ututil.results import CaseResult
from ututil.verdict.case import judge
from ututil.verdict.vendor_runs import runs_without_dumps
from ututil.watch.budget import Patrol
from ututil.watch.changes import ChangeSet, identity
from ututil.watch.evidence import Version, version_of
from ututil.watch.follow import FollowedRun, Policy, Update
from ututil_dumps.base.errors import InputError
from ututil_dumps.formats.tree import is_run, report_places

log = logging.getLogger(__name__)

# Shares of one CPU for each of the two patrols.
_SHARE_POLLING, _SHARE_CHECKING = 0.02, 0.001
_CHECKING_ROUND = 2.0
_STEP_SECONDS = 0.05  # then the verdicts so far are shown, and a request to stop is heard
_EVENT_GRACE = 2.0  # an event that is this late is lost
_COARSE_CLOCK = 2.0  # some file systems keep times no finer than this
_MOST_SILENT_READERS = 8
_MOST_RECENT = 4


class _Folder(NamedTuple):
    identity: tuple[int, int]
    changed_ns: int
    certain: bool  # False if it changed so lately that another change may leave the same time
    children: set[Path]


class Tracker:
    """Not thread-safe, and blocking: one `step` at a time, in any thread."""

    def __init__(self, root: Path, policy: Policy) -> None:
        self.root = root
        self.missed: Path | None = None  # a folder that changed with no event to tell of it
        self._policy = policy
        self._has_started = False
        self._folders: dict[Path, _Folder] = {}
        self._runs: dict[Path, FollowedRun] = {}
        self._due: dict[Path, float] = {}
        self._updates: list[Update] = []
        self._folder_patrol = Patrol(lambda: self._folders)
        self._run_patrol = Patrol(lambda: self._runs)
        self._unannounced: dict[Path, float] = {}
        self._recent: deque[Path] = deque(maxlen=_MOST_RECENT)
        self._silent: dict[Path, None] = {}  # settled runs that hold a reader, oldest first
        self._reports: dict[Path, Version] = dict.fromkeys(report_places(root / "run"))
        self._reports_of: set[Path] = set()
        self._dumpless: dict[Path, CaseResult] = {}

    @property
    def idle_for(self) -> float:
        """Seconds until a run is due to be checked; 0 if some are waiting."""
        return max(min(self._due.values(), default=math.inf) - time.monotonic(), 0)

    def close(self) -> None:
        for run in self._runs.values():
            run.release()

    def store_again(self) -> None:
        for path, run in self._runs.items():
            run.store_again()
            self._due[path] = time.monotonic()

    def step(self, changes: ChangeSet) -> list[Update]:
        if changes.rescan:
            self._unannounced.clear()
            self._scan(self.root, deep=True)
            self._has_started = True
        elif self.root not in self._folders:
            self._scan(self.root)  # It may be back under its old inode, which nothing else would notice.
        if changes.folders:
            self._follow_events(changes.folders)
        self._poll_outside()
        self._check_due()
        if self.idle_for:
            self._patrol(changes.polling)
        updates, self._updates = self._updates, []
        return updates

    def _follow_events(self, real_paths: set[str]) -> None:
        real_root = self.root.resolve()
        for real in sorted(map(Path, real_paths)):
            if not real.is_relative_to(real_root):
                continue
            folder = self.root / real.relative_to(real_root)
            self._unannounced = {p: t for p, t in self._unannounced.items() if not p.is_relative_to(folder)}
            if folder in self._folders and (folder not in self._runs or self._has_changed(folder)):
                self._scan(folder)
            if folder in self._runs:
                self._due[folder] = 0.0  # ahead of any catching up

    def _has_changed(self, folder: Path) -> bool:
        known = self._folders.get(folder)
        try:
            status = folder.stat()
        except OSError:
            return True
        return known is None or known[:2] != ((status.st_dev, status.st_ino), status.st_ctime_ns)

    def _scan(self, folder: Path, deep: bool = False) -> None:
        """List a folder, and those under it that are new or have changed; or, if `deep`, all of them."""
        waiting = [folder]
        while waiting:
            children = self._list(waiting.pop())
            waiting += [child for child in children if deep or self._has_changed(child)]

    def _list(self, folder: Path) -> set[Path]:
        children, names, is_readable = set(), [], True
        try:
            status = folder.stat()
            found = status.st_dev, status.st_ino
            # As they are now: a folder that is made again may get the inode that its parent had.
            if any(identity(up) == found for up in folder.parents if up in self._folders):
                return set()  # A link back up the tree.
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not entry.is_dir():
                        names.append(entry.name)
                    elif not entry.name.startswith("."):
                        children.add(folder / entry.name)
        except PermissionError:
            if not os.path.isdir(folder):  # noqa: PTH112
                return self._forget(folder)
            is_readable = False  # It may hide a failed run, so it is followed, and shown as an error.
        except OSError:
            return self._forget(folder)
        for gone in self._folders[folder].children - children if folder in self._folders else ():
            self._forget(gone)
        certain = abs(time.time_ns() - status.st_ctime_ns) > _COARSE_CLOCK * 1e9
        self._folders[folder] = _Folder(found, status.st_ctime_ns, certain, children)
        if folder not in self._runs and (not is_readable or is_run(folder, names)):
            self._runs[folder] = FollowedRun(folder, self._policy, self._has_started)
            self._dumpless.pop(folder, None)
        if folder in self._runs:
            self._due[folder] = min(self._due.get(folder, math.inf), time.monotonic())
        return children

    def _forget(self, folder: Path) -> set[Path]:
        waiting = [folder]
        while waiting:
            path = waiting.pop()
            waiting += self._folders.pop(path).children if path in self._folders else ()
            if path in self._runs:
                self._drop_run(path)
                self._updates.append(Update(str(path), None))
        return set()

    def _drop_run(self, path: Path) -> None:
        self._runs.pop(path).release()
        self._due.pop(path, None)
        self._silent.pop(path, None)

    def _check_due(self) -> None:
        started = time.monotonic()
        for _, path in sorted((due, path) for path, due in self._due.items() if due <= started):
            self._check(path)
            if time.monotonic() - started > _STEP_SECONDS:
                break

    def _check(self, path: Path) -> None:
        run = self._runs[path]
        self._due.pop(path, None)
        try:
            update = run.check()
        except Exception as error:  # One run must not take the others down with it.
            log.info("ututil failed on %s", path, exc_info=True)
            update = run.give_up(f"ututil itself failed, which is a bug: {error!r}")
        if update:
            self._updates.append(update)
            if not update.result:
                self._drop_run(path)
                return
            if path not in self._recent:
                self._recent.append(path)
        if run.due < math.inf:
            self._due[path] = run.due
        if not run.has_manifest:
            self._note_reports(path)
        self._silent.pop(path, None)
        if run.reader and run.is_settled:
            self._silent[path] = None
        if len(self._silent) > _MOST_SILENT_READERS:
            del self._silent[oldest := next(iter(self._silent))]
            self._runs[oldest].release()

    def _note_reports(self, dump_dir: Path) -> None:
        """Poll the places that runs share. Those in an operator's own folders are left to the patrol."""
        if (mode := dump_dir.parent.parent).parent not in self._reports_of:
            self._reports_of.add(mode.parent)
            shared = (place for place in report_places(dump_dir) if not place.is_relative_to(mode.resolve()))
            self._reports = dict.fromkeys(shared) | self._reports

    def _poll_outside(self) -> None:
        """op_ut_run's report, and the tensors of the latest runs. The patrol sees to those of the others."""
        reports = {place: version_of(place) for place in self._reports}
        waking = [
            path for path in self._recent if path in self._runs and self._runs[path].outside_has_changed()
        ]
        if reports != self._reports:
            self._reports = reports
            waking += [path for path, run in self._runs.items() if not run.has_manifest]
            self._judge_dumpless()
        self._due.update(dict.fromkeys(waking, time.monotonic()))

    def _judge_dumpless(self) -> None:
        """A case that op_ut_run could not compile has a line in its report, and nothing else."""
        try:
            folders = runs_without_dumps(self.root, list(self._runs))
        except (InputError, OSError):
            return  # The report is half written, and will change again.
        before, self._dumpless = self._dumpless, {folder: judge(folder) for folder in folders}
        self._updates += [Update(str(folder), None) for folder in before.keys() - self._dumpless.keys()]
        self._updates += [
            Update(str(f), result) for f, result in self._dumpless.items() if result != before.get(f)
        ]

    def _patrol(self, polling: bool) -> None:
        """Look for changes directly. With events this is only a check that they still come."""
        pace = (_SHARE_POLLING, 0.0) if polling else (_SHARE_CHECKING, _CHECKING_ROUND)
        found = []
        for folder in self._folder_patrol.turn(*pace):
            if folder in self._folders and (
                (changed := self._has_changed(folder)) or not self._folders[folder].certain
            ):
                self._scan(folder)
                found += [folder] * changed
        for path in self._run_patrol.turn(*pace):
            if path in self._runs and path not in self._due:
                run = self._runs[path]
                before = run.fingerprint
                self._check(path)
                found += [path] * (before is not None and run.fingerprint != before)
        now = time.monotonic()
        self._unannounced = {} if polling else dict.fromkeys(found, now) | self._unannounced
        self.missed = next(
            (path for path, since in self._unannounced.items() if now - since > _EVENT_GRACE), None
        )
