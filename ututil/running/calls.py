"""`tasks.py` as the parent sees it: `pool.call(partial(tasks.run, job, settings))`."""

from typing import TYPE_CHECKING

from ututil.workers.calls import WorkerModule

if TYPE_CHECKING:
    from ututil.running import tasks
else:
    tasks = WorkerModule("ututil.running.tasks")

__all__ = ["tasks"]
