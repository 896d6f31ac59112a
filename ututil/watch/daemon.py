"""The watcher's parts, put together."""

import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio

from ututil.running import PRELOAD
from ututil.running.plan import case_files
from ututil.settings import Settings
from ututil.verdict.records import Given
from ututil.watch.board import Board
from ututil.watch.changes import Changes
from ututil.watch.follow import Policy
from ututil.watch.rerun import Rerunner
from ututil.watch.service import LOG_NAME, Claim, logging_to
from ututil.watch.tracker import Tracker
from ututil.workers.pool import Loop, Pool, available_cpus
from ututil_dumps.base.errors import InputError, first_error
from ututil_dumps.store.folders import StoreError

log = logging.getLogger(__name__)

_TICK = 0.5  # how often op_ut_run's report is looked at
_DEBOUNCE, _LONGEST_DEBOUNCE = 0.02, 0.25


@dataclass
class Watcher:
    root: Path
    load_settings: Callable[[], Settings]  # called again whenever they may have changed
    board: Board
    run: Sequence[Path] = ()
    names: Sequence[str] = ()
    poll: bool = False
    given: Given = field(default_factory=Given)

    def serve(self, loop: Loop) -> None:
        """Until `loop` cancels it."""
        self._settings = settings = self.load_settings()
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root}: not a folder")
        if self.run:
            case_files(self.run, settings)
        with contextlib.ExitStack() as stack:
            self._claim = stack.enter_context(Claim(settings.store, self.root))
            stack.enter_context(self.board)
            stack.enter_context(logging_to(settings.store / LOG_NAME, self.board))
            size = (settings.jobs or available_cpus()) + 1
            pool = stack.enter_context(Pool(size, PRELOAD)) if self.run else None
            try:
                if received := loop(partial(self._until_stopped, pool)):
                    log.info("stopped by %s", received.name)
            except* (InputError, BrokenPipeError) as group:
                raise first_error(group) from None

    def _keep(self) -> int:
        with contextlib.suppress(InputError):  # A settings file is often broken while it is edited.
            self._settings = self.load_settings()
        return self._settings.keep_runs

    async def _until_stopped(self, pool: Pool | None) -> None:
        with (
            Changes(recursive=True, poll=self.poll, debounce=_DEBOUNCE, tick=_TICK) as changes,
            ThreadPoolExecutor(1) as background,  # Leaving waits for the runs that it is storing.
            contextlib.closing(
                Tracker(self.root, Policy(self._settings.store, self._keep, background, self.given))
            ) as tracker,
        ):
            waiting = "" if self.root.exists() else ", which does not exist yet"
            log.info("%s", message := f"watching {self.root}{waiting}{' by polling' * self.poll}")
            self.board.say(message)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._follow, changes, tracker)
                if pool:
                    rerunner = Rerunner(
                        self.run, self.names, self.load_settings, pool, self.board, changes.announce
                    )
                    tasks.start_soon(rerunner.serve, self.poll)

    async def _follow(self, changes: Changes, tracker: Tracker) -> None:
        changes.folders = {self.root}
        has_missed = False
        async for change_set in changes:
            with contextlib.suppress(StoreError):  # Storing a run will say so.
                if self._claim.renew():
                    log.warning("the store was deleted; storing the runs again")
                    tracker.store_again()
            started = time.monotonic()
            self.board.apply(await anyio.to_thread.run_sync(tracker.step, change_set))
            changes.tick = min(tracker.idle_for, _TICK)
            # Listing a folder of thousands of files at every write would take a whole core.
            spent = time.monotonic() - started if changes.tick else 0
            changes.debounce = min(max(_DEBOUNCE, 2 * spent), _LONGEST_DEBOUNCE)
            if tracker.missed and has_missed:
                changes.fall_back_to_polling(f"file events were lost again, in {tracker.missed}")
            elif tracker.missed:
                log.warning("file events were lost: %s changed without one; rescanning", tracker.missed)
                changes.rearm()
            has_missed |= tracker.missed is not None
