"""Loading a case file of any format. This runs users' code, so it belongs in a worker."""

from pathlib import Path

from ututil.cases import op_ut_run
from ututil.cases.case import Case
from ututil.cases.discovery import is_data_script
from ututil.cases.usercode import seed_globals
from ututil.settings import Settings


def load_cases(path: Path, settings: Settings) -> list[Case]:
    # Every worker loads the file for itself, and all must see the same cases.
    seed_globals(settings.seed)
    if path.suffix.lower() == ".json":
        from ututil.cases import msopst

        return msopst.load_cases(path, error_threshold=settings.error_threshold)
    if path.suffix.lower() == ".toml":
        from ututil.cases import direct

        return direct.load_cases(path, settings)
    if is_data_script(path):
        from ututil.cases import inferred

        return inferred.load_cases(path, settings)
    return op_ut_run.load_cases(path)
