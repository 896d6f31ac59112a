"""`--run`: runs every case once, and then those that each save affects."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import anyio

from ututil.results import CaseResult
from ututil.running import last_failed
from ututil.running.job import Job
from ututil.running.plan import Plan, case_files, make_plan
from ututil.running.schedule import job_sources, run_job
from ututil.running.stale import remove_outdated_runs
from ututil.settings import SETTINGS_NAME, Settings
from ututil.watch.board import Board
from ututil.watch.budget import Patrol
from ututil.watch.changes import POLL_SECONDS, Changes, ChangeSet
from ututil.watch.follow import Update
from ututil.watch.saves import CODE_SUFFIXES, CPP_SUFFIXES, Saves, code_beside
from ututil.workers.pool import Pool
from ututil_dumps.base.errors import InputError, first_error

_TICK = 2.0
_DEBOUNCE = 0.05  # editors save in several steps
_MOST_WATCHED_FOLDERS = 64  # each costs a thread; the files in the others are polled
_PLAN = "cases"  # the row for a failure to load the settings or to find any case


class Rerunner:
    """Verdicts reach the board by way of the dumps, like those of any other run."""

    def __init__(
        self,
        paths: Sequence[Path],
        names: Sequence[str],
        load_settings: Callable[[], Settings],
        pool: Pool,
        board: Board,
        on_dumps: Callable[[Path], None],
    ) -> None:
        self._paths, self._names, self._load_settings = paths, names, load_settings
        self._pool, self._board, self._on_dumps = pool, board, on_dumps
        self._settings = load_settings()
        self._settings_files = {Path(folder, SETTINGS_NAME).absolute() for folder in ("", "configs")}
        self._settings_files |= set(filter(None, [self._settings.file]))
        self._case_files: set[Path] = set()
        self._jobs: dict[str, Job] = {}
        self._rows: dict[str, tuple[str, str]] = {}  # each job's dump folder and name
        self._sources: dict[str, set[Path]] = {}  # by job; and by path, for a case file that does not load
        self._broken: set[str] = set()  # those that ended in an error, and may lack a file not known yet
        # Those that failed go first, with those that were cut short and may have been about to fail.
        self._urgent = last_failed.read_failed()
        self._settled: dict[str, CaseResult] = {}
        self._waiting: dict[str, None] = {}
        self._running: dict[str, anyio.CancelScope] = {}
        self._saved_meanwhile: dict[str, set[Path]] = {}  # by running job, whose sources may have changed
        self._planning: anyio.CancelScope | None = None
        self._saves = Saves()
        self._has_unwatched = False
        self._started_ns = time.time_ns()  # of the latest round of runs
        self._file_patrol = Patrol(lambda: self._saves.files)
        self._discovery = Patrol(lambda: [None])

    async def serve(self, poll: bool) -> None:
        with Changes(recursive=False, poll=poll, debounce=_DEBOUNCE, tick=_TICK) as self._changes:
            async with anyio.create_task_group() as self._tasks:
                self._track()
                self._replan()
                async for changes in self._changes:
                    self._notice(changes)

    @property
    def _busy(self) -> bool:
        return bool(self._planning or self._running or self._waiting)

    def _is_affected(self, key: str, saved: set[Path]) -> bool:
        sources = self._sources.get(key, set())
        if key in self._broken and {path.parent for path in saved} & {path.parent for path in sources}:
            return bool(saved & sources) or any(path.suffix.lower() in CODE_SUFFIXES for path in saved)
        return bool(saved & sources)

    def _track(self) -> None:
        files = self._settings_files.union(self._case_files, *self._sources.values())
        files |= code_beside(set().union(*(self._sources.get(key, ()) for key in self._broken)))
        if files == self._saves.files:
            return
        self._saves.track(files, self._started_ns)
        folders = {path.parent for path in files} | {
            path.resolve().parent for path in files if path.is_symlink()
        }
        folders |= {path.absolute() for path in self._paths if path.is_dir()}
        nearest = set(
            sorted(folders, key=lambda folder: (-len(folder.parts), folder))[:_MOST_WATCHED_FOLDERS]
        )
        self._has_unwatched = len(nearest) < len(folders)
        if nearest != self._changes.folders:
            self._changes.folders = nearest
            self._changes.tick = POLL_SECONDS if self._has_unwatched else _TICK
            self._changes.wake()

    def _notice(self, changes: ChangeSet) -> None:
        """Act on whatever was saved."""
        told = bool(changes.folders or changes.rescan)
        share = 0.02 if changes.polling or self._has_unwatched else 0.001
        if told and self._broken:
            self._track()
        saved = self._saves.saved(self._saves.files if told else self._file_patrol.turn(share), self._busy)
        if not saved and not self._planning:
            for _ in range(1) if told else self._discovery.turn(share, least_round=1.0):
                self._look_for_new_files()
        if not saved:
            return

        self._started_ns = time.time_ns()
        for meanwhile in self._saved_meanwhile.values():
            meanwhile |= saved
        everything = bool(saved & self._settings_files)
        affected = [key for key in self._jobs if everything or self._is_affected(key, saved)]
        self._board.saved(sorted(saved), len(affected))
        for key in self._running.keys() & affected:
            self._running[key].cancel()
            self._urgent.add(key)
        self._queue(affected)
        if any(path.suffix.lower() not in CPP_SUFFIXES for path in saved) or not affected:
            self._replan()
        self._start_jobs()

    def _look_for_new_files(self) -> None:
        if self._broken:
            self._track()
        with suppress(InputError):
            if set(case_files(self._paths, self._settings)) != self._case_files:
                self._started_ns = time.time_ns()
                self._replan()

    def _queue(self, keys: Iterable[str]) -> None:
        wanted = {*self._waiting, *keys}
        waiting = [key for key in self._jobs if key in wanted]
        self._waiting = dict.fromkeys(sorted(waiting, key=lambda key: key not in self._urgent))
        self._show_pending()

    def _show_pending(self) -> None:
        self._board.set_pending(
            dict(self._rows[key] for key in (*self._running, *self._waiting) if key in self._rows)
        )

    def _replan(self) -> None:
        if self._planning:
            self._planning.cancel()
        self._planning = anyio.CancelScope()
        self._tasks.start_soon(self._plan, self._planning)

    async def _plan(self, scope: anyio.CancelScope) -> None:
        with scope:
            try:
                self._settings = self._load_settings()
                # Known before they are loaded, so that a save can end a load that hangs.
                self._case_files = set(case_files(self._paths, self._settings))
                self._track()
                plan = await make_plan(self._pool, self._paths, self._settings, self._names)
                remove_outdated_runs(plan, self._settings)
            except* InputError as group:
                plan = Plan(
                    [], settled=[CaseResult(name=_PLAN, status="error", message=str(first_error(group)))]
                )
            self._planning = None
            self._adopt(plan)

    def _adopt(self, plan: Plan) -> None:
        before, self._jobs = self._jobs, {job.key: job for job in plan.jobs}
        self._rows = {job.key: (str(job.dump_dir(self._settings)), job.name) for job in plan.jobs}
        for key in self._running.keys() - self._jobs.keys():
            self._running[key].cancel()
        sources = {key: self._sources[key] for key in self._jobs.keys() & self._sources.keys()}
        self._broken &= sources.keys()
        for file in {
            result.case_file for result in plan.settled if result.status == "error" and result.case_file
        }:
            # What it read while it still loaded, since the fault may be in one of those.
            earlier = [
                self._sources.get(key, set()) for key, job in before.items() if str(job.case.file) == file
            ]
            sources[file] = self._sources.get(file, set()).union([Path(file)], *earlier)
            self._broken.add(file)
        self._sources = sources
        self._track()

        settled = {f"{r.case_file}::{r.name}::{r.soc}::{r.mode}": r for r in plan.settled}
        gone = [Update(key, None) for key in self._settled.keys() - settled.keys()]
        self._board.apply(
            gone + [Update(key, r) for key, r in settled.items() if r != self._settled.get(key)]
        )
        self._settled = settled
        self._queue(self._jobs.keys() - before.keys())
        self._start_jobs()

    def _start_jobs(self) -> None:
        # One worker is kept free to load case files.
        while not self._planning and len(self._running) < self._pool.size - 1:
            key = next((key for key in self._waiting if key not in self._running), None)
            if key is None:
                break
            del self._waiting[key]
            self._running[key] = anyio.CancelScope()
            self._tasks.start_soon(self._run, self._jobs[key], self._settings)

    async def _run(self, job: Job, settings: Settings) -> None:
        key = job.key
        with self._running[key]:
            # The first time they come first, so that a save can end a run that hangs.
            if is_first := key not in self._sources:
                await self._learn_sources(job, settings)
            meanwhile = self._saved_meanwhile[key] = set()
            result = await run_job(self._pool, job, settings)
            last_failed.remember([(job, result)])
            for keys, belongs in (
                (self._urgent, result.status != "passed"),
                (self._broken, result.status == "error"),
            ):
                (keys.add if belongs else keys.discard)(key)
            dump_dir = job.dump_dir(settings)
            if result.dump_dir:
                self._on_dumps(dump_dir)
            else:
                self._board.apply([Update(str(dump_dir), result)])
            if not is_first or key in self._broken:
                await self._learn_sources(job, settings)
                if self._is_affected(key, meanwhile):
                    self._queue([key])
        self._saved_meanwhile.pop(key, None)
        self._notice(ChangeSet(rescan=len(self._running) == 1 and not self._waiting))
        del self._running[key]
        self._show_pending()
        self._start_jobs()

    async def _learn_sources(self, job: Job, settings: Settings) -> None:
        own = job.data_dir(settings).absolute(), settings.model_dir.absolute() / job.mode
        found = await job_sources(self._pool, job, settings)
        sources = {path.absolute() for path in found if not any(map(path.absolute().is_relative_to, own))}
        # A broken include hides the files behind it.
        self._sources[job.key] = (
            sources | self._sources.get(job.key, set()) if job.key in self._broken else sources
        )
        self._track()
