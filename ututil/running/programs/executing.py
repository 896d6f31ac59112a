"""`ututil exec` as its parent process sees it."""

import socket
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import msgspec

from ututil.results import CaseResult
from ututil.running.core_progress import CoreProgress
from ututil.running.job import DEFAULT_TIMEOUTS
from ututil.settings import Settings, resolve_path
from ututil.workers.calls import WorkerModule
from ututil.workers.pool import Loop, Pool, WorkerLost, work_over
from ututil_dumps.base.errors import InputError

if TYPE_CHECKING:
    from ututil.running.programs import exec_task
else:
    exec_task = WorkerModule("ututil.running.programs.exec_task")

PRELOAD = ("ututil.running.programs.exec_task", "ututil_simulators.ascendc.program")
SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx")


class Executed(msgspec.Struct):
    exit: int | None = None  # the program's status, negative for a signal; None if it did not get to its end
    cases: list[CaseResult] = []


def _checked(sources: Sequence[Path]) -> list[Path]:
    for source in sources:
        if source.is_dir():
            raise InputError(
                f"{source} is a folder; name its sources, or use `ututil run {source}` for a sample"
            )
        if not source.is_file():
            raise InputError(f"{source} does not exist; the program's own arguments go after --")
        if source.suffix.lower() not in SOURCE_SUFFIXES:
            raise InputError(f"{source} is not a C++ source ({', '.join(SOURCE_SUFFIXES)})")
    return list(dict.fromkeys(resolve_path(Path.cwd(), str(source)) for source in sources))


def execute(
    sources: Sequence[Path],
    arguments: Sequence[str],
    settings: Settings,
    streams: Sequence[int],
    loop: Loop,
    operators: Sequence[Path] = (),
    on_progress: Callable[[CoreProgress | None], None] = lambda progress: None,
) -> tuple[Executed, int | None]:
    """The outcome, and the signal that cut it short. `streams` are the program's input, output and errors."""
    sources, executed = _checked(sources), Executed()
    for folder in operators:
        if not (folder / "op_host").is_dir() and not (folder / "op_api").is_dir():
            raise InputError(
                f"--op {folder} is not an operator's folder, which has an op_host/ or an op_api/"
            )
    if len(settings.soc) > 1:
        raise InputError(f"a program runs on one chip; choose one of {', '.join(settings.soc)} with --soc")

    async def hand_over(listener: socket.socket) -> None:
        await anyio.wait_readable(listener)
        with listener.accept()[0] as worker:
            socket.send_fds(worker, [b"!"], streams)

    async def work(pool: Pool) -> None:
        with (
            tempfile.TemporaryDirectory(prefix="ututil-") as folder,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            listener.bind(f"{folder}/streams")
            listener.listen()
            task = partial(
                exec_task.execute,
                sources,
                arguments,
                settings,
                listener.getsockname(),
                [each.resolve() for each in operators],
            )
            async with anyio.create_task_group() as group:
                group.start_soon(hand_over, listener)
                try:
                    executed.exit, executed.cases = await pool.call(
                        task,
                        settings.timeout or DEFAULT_TIMEOUTS["pv"],
                        on_note=lambda note: on_progress(CoreProgress.noted(note)),
                    )
                except WorkerLost as lost:
                    message = f"{lost.note.get('stage', 'the program')} {lost}"
                    executed.cases = [CaseResult(name=sources[0].stem, status="error", message=message)]
                group.cancel_scope.cancel()

    return executed, work_over(Pool(1, PRELOAD), work, loop)
