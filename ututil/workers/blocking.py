"""A pool for callers that are not asynchronous, or whose own event loop is busy, as in a notebook."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from anyio.from_thread import start_blocking_portal

from ututil.workers.pool import Pool
from ututil_dumps.base.errors import first_error

_Result = TypeVar("_Result")


class BlockingPool:
    """Its event loop has a thread of its own, so any thread may call it."""

    def __init__(self, size: int | None, preload: tuple[str, ...]) -> None:
        self._open = contextlib.ExitStack()
        self._pool = self._open.enter_context(Pool(size, preload))
        self._portal = self._open.enter_context(start_blocking_portal())

    def run(self, work: Callable[[Pool], Awaitable[_Result]]) -> _Result:
        """Ctrl-C cancels the work, and so ends the workers that it was using."""

        async def start() -> _Result:
            return await work(self._pool)

        future = self._portal.start_task_soon(start)
        try:
            return future.result()
        except BaseExceptionGroup as group:
            raise first_error(group) from None
        finally:
            future.cancel()

    def close(self) -> None:
        self._open.close()
