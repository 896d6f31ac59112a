"""What the parent asks a worker to do. Arguments and results are plain records."""

import contextlib
import zlib
from pathlib import Path
from typing import Any

import msgspec

from ututil.cases import usercode
from ututil.cases.case import Case, DataFile, specs
from ututil.cases.loading import load_cases
from ututil.results import CaseResult
from ututil.running.execute import run_case
from ututil.running.job import Job, Listed, Returned
from ututil.running.launching import known_operator, target_sources
from ututil.running.listing import as_listed
from ututil.running.removal import remove_dumps
from ututil.running.tree import RunFolder, judge_and_store
from ututil.settings import Settings
from ututil.workers import progress
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.json_text import decode_json
from ututil_dumps.base.manifest import MANIFEST_NAME, Manifest, TensorFile, read_manifest, write_manifest
from ututil_simulators.cann import find_toolkit
from ututil_simulators.chips import find_chip

_generation = ""
_loaded: dict[Path, dict[str, Case]] = {}


def _cases(path: Path, settings: Settings, generation: str) -> dict[str, Case]:
    global _generation
    if generation != _generation:
        _generation = generation
        _loaded.clear()
        usercode.forget()
        known_operator.cache_clear()
    if path not in _loaded:
        progress.note(stage=f"loading {path.name}")
        _loaded[path] = {case.name: case for case in load_cases(path, settings)}
    return _loaded[path]


def load_case(job: Job, settings: Settings) -> Case:
    case = _cases(job.case.file, settings, job.generation).get(job.case.name)
    if case is None:
        raise InputError(f"{job.case.file} no longer has this case; its names must be the same at each load")
    return job.derive(case) if job.derive else case


def list_cases(path: Path, settings: Settings, generation: str) -> list[Listed]:
    return as_listed(path, list(_cases(path, settings, generation).values()), settings)


def run(job: Job, settings: Settings) -> CaseResult:
    case = load_case(job, settings)
    if case.is_task:
        from ututil.cases.torch_task import TaskCase
        from ututil.running.torch_tasks.task import run_task

        assert isinstance(case, TaskCase)
        return run_task(case, job, settings)
    if case.gtest:
        from ututil.running.programs.gtests import run_gtest

        return run_gtest(case, job, settings)
    if case.sample:
        from ututil.running.programs.samples import run_sample

        return run_sample(case, job, settings)
    return run_case(case, job, settings)


def record_failure(
    job: Job, settings: Settings, message: str, note: dict[str, Any], crashed: bool
) -> CaseResult:
    """Leave a manifest for a run that could not leave its own, so that no older pass stands."""
    folder = RunFolder(job, settings)
    manifest = folder.manifest
    manifest.simulator = note.get("simulator", manifest.simulator)
    manifest.block_dim = note.get("block_dim", 0)
    manifest.error = message
    if crashed and note.get("stage") == progress.KERNEL:
        manifest.findings = [Finding(kind="crash", message=message)]
    with folder.locked():
        if "simulator" not in note:  # otherwise the dumps are this run's, and show how far it came
            remove_dumps(folder.dump_dir)
        return folder.finish()


def record_broken_file(path: Path, settings: Settings, message: str) -> None:
    """Turn the earlier runs of a file that no longer loads into errors."""
    for found in settings.model_dir.glob(f"*/*/*/{MANIFEST_NAME}"):
        with contextlib.suppress(InputError, OSError):
            manifest = read_manifest(found.parent)
            if manifest and manifest.case_file == str(path) and manifest.error != message:
                remove_dumps(found.parent)
                manifest.error, manifest.tensors, manifest.findings, manifest.printed = message, [], [], []
                write_manifest(found.parent, manifest)
                judge_and_store(found.parent, settings)


def take_in(job: Job, settings: Settings, returned: Returned) -> CaseResult:
    """Put a run that was made on a cluster into the local tree, and judge it."""
    folder = RunFolder(job, settings)
    dumps = dict(returned.dumps)
    folder.manifest = decode_json(zlib.decompress(dumps.pop(MANIFEST_NAME)), Manifest)

    def local(file: TensorFile) -> TensorFile:
        name = Path(file.path).name
        return msgspec.structs.replace(file, path=folder.write_tensor(name, returned.tensors[name]))

    with folder.locked():
        remove_dumps(folder.dump_dir)
        for name, content in dumps.items():
            (folder.dump_dir / Path(name).name).write_bytes(zlib.decompress(content))
        for tensor in folder.manifest.tensors:
            tensor.file = local(tensor.file)
            tensor.expected = tensor.expected and local(tensor.expected)
        result = folder.finish()
    return msgspec.structs.replace(result, seconds=returned.result.seconds, notes=returned.result.notes)


def require_cann(settings: Settings, needed_by: str) -> None:
    try:
        find_toolkit(settings.toolkit, settings.simulator_lib_path)
    except InputError as error:
        raise InputError(f"{needed_by} needs CANN: {error} (see `ututil doctor`)") from None


def sources(job: Job, settings: Settings) -> set[Path]:
    """The files that a run reads, as far as they can be told: a broken one hides those behind it."""
    found = {job.case.file, *filter(None, [settings.file])}
    found.update(
        file for path in settings.extra_files for file in (path.rglob("*") if path.is_dir() else [path])
    )
    with contextlib.suppress(InputError):
        case = load_case(job, settings)
        found.update(case.sources)
        if case.gtest:
            folder = case.gtest[0].operator
            return found | {
                *folder.glob("op_*/**/*.cpp"),
                *folder.glob("op_*/**/*.h"),
                *case.file.parent.glob("*.h"),
            }
        found.update(spec.source.path for spec in specs(case.inputs) if isinstance(spec.source, DataFile))
        found.update(target_sources(case, settings, find_chip(job.soc)))
        if case.gradient:
            from ututil.running.gradient import backward_launch

            backward = backward_launch(case, settings)
            found.update({backward.file}, target_sources(backward, settings, find_chip(job.soc)))
    return found.union(*(usercode.with_imports(path) for path in found if path.suffix == ".py"))
