"""A job on a cluster's worker, which has ututil installed but none of the user's files."""

import contextlib
import os
import shutil
import tempfile
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import msgspec
import xxhash

from ututil.results import CaseResult
from ututil.running import PRELOAD
from ututil.running.job import Job, Returned
from ututil.running.schedule import run_job
from ututil.settings import Settings
from ututil.workers.pool import Pool
from ututil_dumps.base.json_text import decode_json, encode_json
from ututil_dumps.base.manifest import MANIFEST_NAME

if TYPE_CHECKING:
    from ututil.cases.case import Case, TensorSpec


def _under(mirror: Path, path: Path) -> Path:
    return path if path.is_relative_to(mirror) else mirror / path.relative_to("/")


def _make_mirror(home: Path, files: dict[str, bytes], folders: list[Path]) -> Path:
    """The user's files at their own paths under one folder, which is reused so that compiled code is too."""
    names = ascii([*files, *folders])
    mirror = home / xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode([names, list(files.values())]))
    if not mirror.exists():
        aside = Path(tempfile.mkdtemp(dir=home))
        for folder in [*folders, *(Path(name).parent for name in files)]:
            _under(aside, folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            _under(aside, Path(name)).write_bytes(content)
        with contextlib.suppress(OSError):  # another thread was quicker
            aside.rename(mirror)
        shutil.rmtree(aside, ignore_errors=True)
    return mirror


def relocate(case: "Case", mirror: Path) -> "Case":
    """Point the absolute paths that a case spells out at the mirror."""
    from ututil.cases.case import DataFile, map_slots

    def moved(spec: "TensorSpec") -> "TensorSpec":
        if not isinstance(spec.source, DataFile):
            return spec
        return replace(spec, source=replace(spec.source, path=_under(mirror, spec.source.path)))

    return replace(
        case,
        kernel=case.kernel and _under(mirror, case.kernel),
        include_dirs=[_under(mirror, folder) for folder in case.include_dirs],
        libraries=[_under(mirror, folder) for folder in case.libraries],
        inputs=map_slots(moved, case.inputs),
    )


async def _run_while_wanted(pool: Pool, job: Job, settings: Settings) -> CaseResult:
    """Dask cannot stop a running task, so look whether the client has given this one up."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    async def stop_if_cancelled() -> None:
        while task.state != "cancelled":
            await anyio.sleep(0.5)
        group.cancel_scope.cancel()

    result = job.result("error", "it was cancelled")
    async with anyio.create_task_group() as group:
        group.start_soon(stop_if_cancelled)
        result = await run_job(pool, job, settings)
        group.cancel_scope.cancel()
    return result


def run_remotely(files: dict[str, bytes], cwd: Path, job: Job, settings: Settings) -> Returned:
    """Run in a process of its own, as a local job does, so that a crash does not cost the Dask worker."""
    from distributed import get_worker

    home = Path(get_worker().local_directory).resolve() / ".ututil"  # hidden from the search for case files
    home.mkdir(exist_ok=True)
    mirror = _make_mirror(home, files, [cwd, *settings.include_dirs, *settings.libraries])
    job = msgspec.structs.replace(
        job,
        case=msgspec.structs.replace(job.case, file=_under(mirror, job.case.file)),
        derive=partial(relocate, mirror=mirror),
    )

    def restored(json: bytes) -> bytes:
        return json.replace(os.fsencode(mirror), b"")

    with tempfile.TemporaryDirectory(dir=home) as scratch:
        settings = msgspec.structs.replace(
            settings,
            file=settings.file and _under(mirror, settings.file),
            kernel=settings.kernel and _under(mirror, settings.kernel),
            include_dirs=tuple(_under(mirror, folder) for folder in settings.include_dirs),
            libraries=tuple(_under(mirror, folder) for folder in settings.libraries),
            model_dir=Path(scratch, "model"),
            data_dir=Path(scratch, "data"),
            store=Path(scratch, "store"),
        )
        with Pool(1, PRELOAD, cwd=_under(mirror, cwd)) as pool:
            result = anyio.run(_run_while_wanted, pool, job, settings)
        returned = Returned(decode_json(restored(encode_json(result)), CaseResult), {}, {})
        if result.dump_dir:
            for path in filter(Path.is_file, job.dump_dir(settings).iterdir()):
                content = restored(path.read_bytes()) if path.name == MANIFEST_NAME else path.read_bytes()
                returned.dumps[path.name] = zlib.compress(content, 1)
            returned.tensors = {path.name: path.read_bytes() for path in job.data_dir(settings).glob("*.bin")}
    return returned
