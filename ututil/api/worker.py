"""The one process in which this program's kernels run. It is replaced after a crash or a hang."""

import atexit
import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ututil.running.job import DEFAULT_TIMEOUTS
from ututil.settings import Settings
from ututil.workers.blocking import BlockingPool
from ututil.workers.calls import WorkerModule

_SERVING = "ututil.api.serving"
if TYPE_CHECKING:
    from ututil.api import serving
else:
    serving = WorkerModule(_SERVING)

__all__ = ["in_worker", "serving"]

_Result = TypeVar("_Result")
_pools: dict[int, BlockingPool] = {}  # by process, since a forked one cannot use its parent's
_starting = threading.Lock()


def _close() -> None:
    if pool := _pools.pop(os.getpid(), None):
        pool.close()


atexit.register(_close)


def _ran_wild(reply: object) -> bool:
    return any(finding.kind in ("crash", "timeout") for finding in getattr(reply, "findings", ()))


def in_worker(task: Callable[[], _Result], settings: Settings) -> _Result:
    """Raises InputError or WorkerLost."""
    with _starting:
        if os.getpid() not in _pools:
            _pools[os.getpid()] = BlockingPool(1, (_SERVING, "ututil_simulators.ascendc.program"))
    timeout = settings.timeout or DEFAULT_TIMEOUTS["pv"]
    return _pools[os.getpid()].run(lambda pool: pool.call(task, timeout, spoils=_ran_wild))
