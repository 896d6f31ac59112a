"""watchdog's events as a stream of change sets.

Events only say where to look and when. What has changed is always read from the files themselves, and
the stream ticks even without events, so that its readers can poll for whatever events miss.
"""

import contextlib
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import anyio
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
# A writer that flushes every line makes events faster than they can be handled. Polling is cheaper then.
_FLOOD_PER_SECOND = 2000
_FLOOD_PAUSE = 5.0
_FLOOD_SILENCE = 600.0  # a long simulation floods again after every pause, and one warning is enough
# Not opening and closing, which our own reads cause.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirAttribEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


@dataclass
class ChangeSet:
    folders: set[str] = field(default_factory=set)  # real paths of those in which something happened
    rescan: bool = False  # anything may have changed
    polling: bool = False  # events are not to be relied on


def identity(path: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Changes(events.FileSystemEventHandler):
    """Watches `folders`, which may be assigned at any time, and need not exist."""

    def __init__(self, *, recursive: bool, poll: bool, debounce: float, tick: float) -> None:
        self.folders: set[Path] = set()
        self.debounce = debounce  # how long events are gathered after the first
        self.tick = tick  # the longest wait for one
        self._recursive, self._poll = recursive, poll
        self._observer: BaseObserver | None = None
        self._armed: dict[Path, tuple[int, int] | None] | None = None
        self._real_paths: set[str] = set()
        self._paused_until = self._silent_until = 0.0
        self._wake_reader, self._wake_writer = os.pipe()
        for descriptor in (self._wake_reader, self._wake_writer):
            os.set_blocking(descriptor, False)
        self._warnings = _Warnings(self._on_warning)
        # The rest is shared with the observer's thread.
        self._lock = threading.Lock()
        self._pending = ChangeSet()
        self._second, self._events_this_second = 0, 0

    def __enter__(self) -> Self:
        logging.getLogger("watchdog").addHandler(self._warnings)
        return self

    def __exit__(self, *_: object) -> None:
        self._disarm()
        logging.getLogger("watchdog").removeHandler(self._warnings)
        os.close(self._wake_reader)
        os.close(self._wake_writer)

    async def __aiter__(self) -> AsyncIterator[ChangeSet]:
        while True:
            rearmed = self._keep_armed()
            with contextlib.suppress(BlockingIOError):
                os.read(self._wake_reader, 1 << 16)
            with self._lock:
                changes, self._pending = self._pending, ChangeSet()
            changes.rescan |= rearmed
            changes.polling = self._observer is None
            yield changes
            with anyio.move_on_after(self.tick if self._observer else min(self.tick, POLL_SECONDS)):
                await anyio.wait_readable(self._wake_reader)
            if self._pending.folders:
                await anyio.sleep(self.debounce)

    def wake(self) -> None:
        """Have the next change set come at once. Any thread may call it."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._wake_writer, b"!")

    def announce(self, folder: Path) -> None:
        """Tell of a change that is known of first hand, which spares waiting for a poll."""
        real = folder.resolve()
        with self._lock:
            self._pending.folders.update(map(str, [real, *real.parents]))
        self.wake()

    def fall_back_to_polling(self, reason: str) -> None:
        if not self._poll:
            self._poll = True
            log.warning("%s; rescanning, and polling from now on", reason)
            self.rearm()

    def rearm(self) -> None:
        """Set the watches up afresh, and have everything rescanned."""
        self._armed = None
        self.wake()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        if isinstance(event, events.EventsLostEvent):
            log.warning("file events were lost, as the kernel's queue overflowed; rescanning")
            self.rearm()
        elif isinstance(event, events.DirDeletedEvent) and paths[0] in self._real_paths:
            self.rearm()  # The folder may be back already, even under the same inode.
        with self._lock:
            if not self._pending.folders:
                self.wake()
            self._pending.folders.update(map(os.path.dirname, paths), paths if event.is_directory else ())
            second = int(now := time.monotonic())
            self._events_this_second = self._events_this_second + 1 if second == self._second else 1
            self._second = second
            if self._events_this_second == _FLOOD_PER_SECOND:
                self._paused_until = now + _FLOOD_PAUSE

    def _on_warning(self, message: str) -> None:
        # A log line is all that watchdog makes of a new folder that it cannot watch.
        if self._recursive and message.startswith("Unable to watch"):
            self.fall_back_to_polling(_limit_message(message))

    def _keep_armed(self) -> bool:
        """Returns whether the watches had to change, in which case events may have been missed."""
        if time.monotonic() < self._paused_until:
            was_armed, self._armed = self._observer is not None, None
            self._disarm()
            if was_armed and time.monotonic() >= self._silent_until:
                self._silent_until = time.monotonic() + _FLOOD_SILENCE
                log.warning("too many file events, so some were lost; rescanning, and polling while it lasts")
            return was_armed
        present = {folder: identity(folder) for folder in self.folders}
        if present == self._armed and (self._observer is None or self._observer.is_alive()):
            return False
        self._disarm()
        self._armed = present
        if not self._poll:
            self._arm({os.path.realpath(folder) for folder, found in present.items() if found})
        return True

    def _arm(self, real_paths: set[str]) -> None:
        self._real_paths = real_paths
        self._observer = observer = Observer()
        try:
            observer.start()
            for path in real_paths:
                # One that has just gone, or may not be read, differs next time or is reported by the scan.
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    observer.schedule(self, path, recursive=self._recursive, event_filter=_WANTED)
        except (OSError, RuntimeError) as error:
            self._disarm()
            self.fall_back_to_polling(_limit_message(str(error)))

    def _disarm(self) -> None:
        if observer := self._observer:
            self._observer = None
            observer.stop()
            if observer.is_alive():
                observer.join()


def _limit_message(cause: str) -> str:
    advice = " (raise fs.inotify.max_user_watches or max_user_instances)" if "inotify" in cause else ""
    return f"file events are not available: {cause}{advice}"


class _Warnings(logging.Handler):
    def __init__(self, on_warning: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._on_warning = on_warning

    def emit(self, record: logging.LogRecord) -> None:
        self._on_warning(record.getMessage())
