"""The workers' modules as the parent sees them: `pool.call(partial(tasks.run, job, settings))`."""

from typing import TYPE_CHECKING

from ututil.workers.calls import WorkerModule

if TYPE_CHECKING:
    from ututil.running import covering, tasks
else:
    covering = WorkerModule("ututil.running.covering")
    tasks = WorkerModule("ututil.running.tasks")

__all__ = ["covering", "tasks"]
