"""What the watcher needs to run unattended: sole claim on its store, and a log."""

import fcntl
import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Self

from ututil.watch.changes import identity
from ututil_dumps.base.errors import InputError
from ututil_dumps.store.folders import writing_to

LOG_NAME = "watch.log"
_LOG_BYTES = 5 << 20


class Claim:
    """The system ends the lock with the process, so a killed watcher never blocks the next."""

    def __init__(self, store: Path, root: Path) -> None:
        self._store, self._root = store, root
        self._path = store / ".watch.lock"

    def __enter__(self) -> Self:
        self.take()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def take(self) -> None:
        with writing_to(self._store):
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                holder = (
                    os.read(descriptor, 4096).decode(errors="replace").strip() or "one that is just starting"
                )
                os.close(descriptor)
                raise InputError(
                    f"{self._store} is held by another watcher: {holder}. Stop it, or give another --store"
                ) from None
        holder = f"process {os.getpid()} on {socket.gethostname()}, watching {self._root.absolute()}"
        with suppress(OSError):  # On a full disk the lock holds all the same.
            os.ftruncate(descriptor, 0)
            os.write(descriptor, os.fsencode(f"{holder} since {time.strftime('%Y-%m-%d %H:%M:%S')}\n"))
        self._descriptor, self._identity = descriptor, identity(self._path)

    def renew(self) -> bool:
        """Take the store again if it was deleted. Returns whether it was."""
        if identity(self._path) == self._identity:
            return False
        old = self._descriptor
        self.take()
        os.close(old)
        return True


class _LogFile(RotatingFileHandler):
    def emit(self, record: logging.LogRecord) -> None:
        if self.stream and not Path(self.baseFilename).exists():
            self.close()  # Deleted along with the store; the next line opens a new one.
        super().emit(record)

    def close(self) -> None:
        with suppress(OSError):
            super().close()

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk costs log lines, and is reported where it matters more."""


@contextmanager
def logging_to(path: Path, screen: logging.Handler) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = _LogFile(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise InputError(f"cannot write the log {path}: {error.strerror}") from None
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("ututil.watch")
    logger.setLevel(logging.INFO)
    logger.handlers = [file, screen]
    try:
        yield
    finally:
        logger.handlers = []
        file.close()
