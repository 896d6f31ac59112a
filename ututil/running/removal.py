"""Removing a run's dumps. Only files of ours are deleted."""

from pathlib import Path

from ututil_dumps.base.manifest import MANIFEST_NAME
from ututil_dumps.base.names import MSPROF_LOG_NAME, OP_UT_RUN_LOG_NAME, is_simulator_name


def remove_dumps(dump_dir: Path) -> None:
    """Remove an earlier run, its manifest first. Files that no simulator wrote stay.

    The manifest's list of files does not decide, since it has every dump that was in the folder.
    """
    (dump_dir / MANIFEST_NAME).unlink(missing_ok=True)
    for path in dump_dir.iterdir():
        is_log = path.name in (OP_UT_RUN_LOG_NAME, MSPROF_LOG_NAME)
        if (is_log or is_simulator_name(path.name)) and not path.is_dir():
            path.unlink()
