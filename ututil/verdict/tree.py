"""Choosing the runs of a tree that a command is to look at."""

import glob
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ututil.verdict.vendor_runs import mode_folders, runs_without_dumps
from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_dumps.formats.tree import find_runs, run_name


def _is_named(folder: Path, wanted: str) -> bool:
    """By the folder's name, a pattern for it, or the short name that ends it (before a repeat or a chip)."""
    name = folder.resolve().name
    names = {
        name,
        run_name(folder),
        re.sub(r"(__\d+)?(_Ascend\w+)?$", "", name),
        re.sub(r"_Ascend\w+$", "", name),
    }
    patterns = [form for spelling in (wanted, glob.escape(wanted)) for form in (spelling, f"*_{spelling}")]
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def _emptied(root: Path) -> list[Path]:
    """A run that is stopped early has removed its earlier dumps and written none. It must not go unseen."""
    folders = (folder for mode in mode_folders(root) for folder in mode.glob("[!.]*/[!.]*/"))
    return [folder for folder in folders if not any(folder.iterdir())]


def select_runs(root: Path, cases: Sequence[str] = ()) -> list[Path]:
    """The run folders under `root`, or those of the named cases. Finding none is an error."""
    runs = find_runs(root)
    runs = sorted({*runs, *runs_without_dumps(root, runs), *_emptied(root)})
    if not runs:
        raise InputError(
            f"{root}: no runs here (no *.dump files and no manifest); `ututil run` writes model/"
        )
    # An option may be a comma list, and a name may have a comma of its own.
    names = [
        name.strip()
        for option in cases
        for name in ([option] if any(_is_named(run, option) for run in runs) else option.split(","))
        if name.strip()
    ]
    for name in names:
        if not any(_is_named(run, name) for run in runs):
            raise InputError(f"{root}: no case {name!r}.{did_you_mean(name, list(map(run_name, runs)))}")
    return [run for run in runs if not names or any(_is_named(run, name) for name in names)]
