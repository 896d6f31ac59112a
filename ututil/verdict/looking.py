"""`ututil show`: choosing the run, having a worker replay it, and saving what it saw."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import numpy as np

from ututil.verdict.tree import select_runs
from ututil.workers.calls import WorkerModule
from ututil.workers.pool import Pool, WorkerLost
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.files import writing
from ututil_dumps.base.looks import Look, Question
from ututil_dumps.base.manifest import read_manifest

if TYPE_CHECKING:
    from ututil_simulators.device import looking as replaying
else:
    replaying = WorkerModule("ututil_simulators.device.looking")

_REPLAY_SECONDS = 900


def look_at(root: Path, cases: Sequence[str], question: Question) -> Look:
    manifests = {run.absolute(): read_manifest(run) for run in select_runs(root, cases)}
    runs = [(run, manifest) for run, manifest in manifests.items() if manifest and manifest.replay]
    if not runs:
        raise InputError(f"{root} has no run of a kernel on the emulator")
    if len(runs) > 1:
        names = ", ".join(run.name for run, _ in runs[:4])
        raise InputError(
            f"{root} holds {len(runs)} runs ({names}); choose one with --case, or name its folder"
        )

    async def replay() -> Look:
        with Pool(1) as pool:
            try:
                return await pool.call(partial(replaying.look, *runs[0], question), timeout=_REPLAY_SECONDS)
            except WorkerLost as error:
                raise InputError(f"the replay of the kernel {error}") from None

    return anyio.run(replay)


def save(look: Look, folder: Path) -> None:
    """A file that is there already is never replaced; the new one gets a number."""
    for call in look.calls:
        for held in call.tensors:
            stem = f"line{call.line}_{look.core}_{look.iteration}_{held.name}"
            path, number = folder / f"{stem}.npy", 1
            while path.exists():
                number += 1
                path = folder / f"{stem}-{number}.npy"
            with writing(path):
                np.save(path, held.values)
            held.saved = str(path)
