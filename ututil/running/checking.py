"""`ututil check` as its parent process sees it."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from ututil.running.checked import Checked
from ututil.settings import Settings
from ututil.workers.calls import WorkerModule
from ututil.workers.pool import Loop, Pool, WorkerLost, work_over
from ututil_dumps.base.errors import InputError

if TYPE_CHECKING:
    from ututil.running import check_tasks
else:
    check_tasks = WorkerModule("ututil.running.check_tasks")

DEFAULT_SECONDS = 600


def _operators(folder: Path) -> Iterator[Path]:
    for here, folders, _ in os.walk(folder):
        if {"op_host", "op_kernel"} <= set(folders):
            yield Path(here)
            folders.clear()
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name not in ("build", "build_out", "third_party")
        )


def find_subjects(paths: Sequence[Path]) -> list[Path]:
    """Kernel files as they are, and for a folder the operators in or under it."""
    subjects = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        is_part = path.resolve().name in ("op_host", "op_kernel")
        found = [*_operators(path.resolve().parent if is_part else path)] if path.is_dir() else [path]
        if not found:
            raise InputError(
                f"{path} holds no operator (a folder with op_host/ and op_kernel/); name a kernel's file"
            )
        subjects += found
    return list(dict.fromkeys(subjects))


def check_all(
    subjects: Sequence[Path], settings: Settings, on_result: Callable[[Checked], None], loop: Loop
) -> tuple[list[Checked], int | None]:
    """The results in the order of `subjects`, and the signal that cut them short, if one did."""
    is_chosen = "soc" in settings.from_flags | settings.stated
    wanted = [(path, soc) for path in subjects for soc in (settings.soc if is_chosen else [None])]
    results: list[list[Checked]] = [[] for _ in wanted]

    async def one(pool: Pool, index: int, path: Path, soc: str | None) -> None:
        try:
            task = partial(check_tasks.check, path, soc, settings)
            results[index] = await pool.call(task, settings.timeout or DEFAULT_SECONDS)
        except WorkerLost as lost:
            results[index] = [Checked(path=path, soc=soc or settings.soc[0], error=f"the build {lost}")]
        for result in results[index]:
            on_result(result)

    async def work(pool: Pool) -> None:
        async with anyio.create_task_group() as group:
            for index, (path, soc) in enumerate(wanted):
                group.start_soon(one, pool, index, path, soc)

    signal = work_over(Pool(settings.jobs, ("ututil.running.check_tasks",)), work, loop)
    return [result for each in results for result in each], signal
