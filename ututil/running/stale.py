"""Removing earlier runs once their case is gone."""

import contextlib
from pathlib import Path

from ututil.running.job import Listed, file_name
from ututil.running.plan import DID_NOT_LOAD, Plan
from ututil.running.removal import remove_dumps
from ututil.running.supported import why_unsupported
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import MANIFEST_NAME, Manifest, read_manifest


def _can_run(case: Listed, soc: str) -> bool:
    try:
        return not case.skip and not why_unsupported(case.socs, soc)
    except InputError:
        return False


def remove_outdated_runs(plan: Plan, settings: Settings) -> None:
    """Remove the runs that no rerun would replace, which `diff` would go on judging. The store keeps them."""
    folders = {job.dump_dir(settings) for job in plan.jobs}
    planned = {(job.case.file, job.case.op_type, job.name, job.soc, job.mode) for job in plan.jobs}

    def is_outdated(run: Manifest) -> bool:
        file = Path(run.case_file or "")
        if file not in plan.loaded:
            return any(map(file.is_relative_to, plan.roots)) and not file.exists()
        case = plan.loaded[file].get((run.op_type, run.name))
        return (
            case is None
            or not _can_run(case, run.soc)
            or (run.error or "").startswith(DID_NOT_LOAD)
            # With several chips, the same run has another folder.
            or (file, run.op_type, run.name, run.soc, run.mode) in planned
        )

    for path in list(settings.model_dir.glob(f"*/*/*/{MANIFEST_NAME}")):
        with contextlib.suppress(InputError, OSError):  # rmdir refuses a folder that has the user's files
            run = None if path.parent in folders else read_manifest(path.parent)
            # A run that the user has copied or renamed is theirs.
            if run and path.parent in _run_folders(settings, run) and is_outdated(run):
                remove_dumps(path.parent)
                path.parent.rmdir()
                path.parent.parent.rmdir()


def _run_folders(settings: Settings, run: Manifest) -> list[Path]:
    """Where such a run is written: on one chip, and as one of several."""
    operator = settings.model_dir / run.mode / file_name(run.op_type)
    return [operator / file_name(name) for name in (run.name, f"{run.name}_{run.soc}")]
