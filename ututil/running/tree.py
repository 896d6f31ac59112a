"""One run's files in op_ut_run's layout: its dump folder, its tensors and its manifest."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ututil.results import CaseResult
from ututil.running.job import Job
from ututil.settings import Settings
from ututil.verdict.case import judge
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import MANIFEST_NAME, Manifest, TensorFile, digest, write_manifest
from ututil_dumps.base.names import parse_name
from ututil_dumps.formats.tree import is_run
from ututil_dumps.store.folders import ingest
from ututil_simulators.cann.run import LOG_NAME


def remove_dumps(dump_dir: Path) -> None:
    """Remove an earlier run, its manifest first. Files that no simulator wrote stay."""
    (dump_dir / MANIFEST_NAME).unlink(missing_ok=True)
    for path in dump_dir.iterdir():
        meaning = parse_name(path.name)
        # A simulator names each dump for its core, or as a log: `stars_log0.dump`, but not `notes.dump`.
        is_ours = (meaning.core or "_log" in meaning.kind) if meaning else path.name == LOG_NAME
        if is_ours and not path.is_dir():
            path.unlink()


class RunFolder:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.dump_dir = job.dump_dir(settings)
        self._data_dir = job.data_dir(settings)
        self._to_data = os.path.relpath(self._data_dir.resolve(), self.dump_dir.resolve())
        self._stem = job.stem
        self._settings = settings
        self.manifest = Manifest(
            name=job.name,
            op_type=job.case.op_type,
            mode=job.mode,
            soc=job.soc,
            simulator="cann" if job.mode == "ca" or settings.simulator == "cann" else "emulator",
            block_dim=0,
            seed=job.seed(settings),
            started=time.time(),
            case_file=str(job.case.file),
        )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder, so that a watcher's run and a typed one of the same case take turns."""
        self.dump_dir.mkdir(parents=True, exist_ok=True)
        if not is_run(self.dump_dir, [MANIFEST_NAME]):
            raise InputError(f"{self.dump_dir / MANIFEST_NAME} is not ututil's; move it, or give --model-dir")
        descriptor = os.open(self.dump_dir, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # some network file systems have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def save(self, label: str, values: np.ndarray) -> TensorFile:
        """Write `<case>_<label>.bin`."""
        data = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
        relative = self.write_tensor(f"{self._stem}_{label}.bin", data)
        return TensorFile(relative, values.dtype.name, values.shape, digest(data))

    def write_tensor(self, name: str, data: bytes | memoryview) -> str:
        """Returns the file's path from the dump folder."""
        self._data_dir.mkdir(parents=True, exist_ok=True)
        path = self._data_dir / name
        # A new file, since a reader may have the old one mapped, and truncating that would crash it.
        path.unlink(missing_ok=True)
        path.write_bytes(data)
        return f"{self._to_data}/{name}"

    def finish(self) -> CaseResult:
        write_manifest(self.dump_dir, self.manifest)
        return judge_and_store(self.dump_dir, self._settings)


def judge_and_store(dump_dir: Path, settings: Settings) -> CaseResult:
    result = judge(dump_dir)
    if settings.keep_runs:
        ingest(dump_dir, settings.store, keep=settings.keep_runs)
    return result
