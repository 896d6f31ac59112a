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
from ututil_dumps.formats.tree import is_run
from ututil_dumps.formats.writes import Writes
from ututil_dumps.store.folders import ingest


def _aside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}")


class RunFolder:
    def __init__(self, job: Job, settings: Settings) -> None:
        self.dump_dir = job.dump_dir(settings)
        self.processes = job.processes
        self._data_dir = job.data_dir(settings)
        self._to_data = os.path.relpath(self._data_dir.resolve(), self.dump_dir.resolve())
        self._stem = job.data_stem
        self._kept = job.kept | job.case.reads
        self._outputs: list[Path] = []
        self._replaced: list[Path] = []  # the earlier run's tensors, kept aside until this one ends
        self._notes: list[str] = []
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
        if label.startswith("output"):
            self._outputs.append(self._data_dir / Path(relative).name)
        return TensorFile(relative, values.dtype.name, values.shape, digest(data))

    def write_tensor(self, name: str, data: bytes | memoryview) -> str:
        """Returns the file's path from the dump folder."""
        self._data_dir.mkdir(parents=True, exist_ok=True)
        path = self._data_dir / name
        while path.resolve() in self._kept:
            self._notes.append(f"a case reads {path}, so it is left as it is")
            path = path.with_suffix(".new.bin")
        # A new file, since a reader may have the old one mapped, and truncating that would crash it.
        with contextlib.suppress(FileNotFoundError):
            if not path.is_dir():
                self._replaced.append(path.replace(_aside(path, "old")))
        path.write_bytes(data)
        return f"{self._to_data}/{path.name}"

    @contextlib.contextmanager
    def outputs_hidden(self) -> Iterator[None]:
        """For while the golden runs, so that it cannot read the kernel's own result from its file."""
        for path in self._outputs:
            path.replace(_aside(path, "new"))
        wanted = None
        try:
            yield
        except InputError as error:
            wanted = next((path for path in self._outputs if path.name in str(error)), None)
            if wanted is None:
                raise
            self.manifest.tensors.clear()
            raise InputError(
                f"the golden reads {wanted}, where this run saves the kernel's own result; "
                "copy the file to another folder, and read it there"
            ) from None
        finally:
            for path in self._outputs:
                _aside(path, "new").replace(path)
                if wanted and _aside(path, "old").exists():
                    _aside(path, "old").replace(path)

    def discard(self) -> None:
        """End a run that is skipped after all, and so leaves no manifest."""
        self._drop_replaced()
        with contextlib.suppress(OSError):
            self.dump_dir.rmdir()

    def _drop_replaced(self) -> None:
        for path in self._replaced:
            path.unlink(missing_ok=True)

    def finish(self) -> CaseResult:
        self._drop_replaced()
        write_manifest(self.dump_dir, self.manifest)
        result = judge_and_store(self.dump_dir, self._settings)
        result.notes = [*result.notes, *self._notes]
        return result


def judge_and_store(dump_dir: Path, settings: Settings) -> CaseResult:
    read: list[Writes] = []
    if settings.keep_runs:
        ingest(dump_dir, settings.store, settings.keep_runs, read.append)
    return judge(dump_dir, read[0] if read else None)
