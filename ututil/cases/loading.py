"""Loading a case file of any format. This runs users' code, so it belongs in a worker."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ututil.cases.case import Case
from ututil.cases.discovery import distinct_names, named_format
from ututil.cases.usercode import seed_globals
from ututil.settings import LAUNCH_KEYS, Settings, folder_settings


def load_cases(path: Path, settings: Settings) -> list[Case]:
    """The file's cases, each with a name of its own."""
    # Every worker loads the file for itself, and all must see the same cases.
    seed_globals(settings.seed)
    folders = [each for each in folder_settings(path, settings) if each.file != path]
    kernel = next((each.kernel for each in folders if each.kernel), None)
    settings = msgspec.structs.replace(settings, kernel=settings.pick("kernel", kernel))
    cases: list[Case] = importlib.import_module(named_format(path).loader).load_cases(path, settings)
    for folder in folders:
        cases = [_with_settings(case, folder) for case in cases]
    cases = list(map(_with_valid_names, cases))
    names = distinct_names(("", case.name) for case in cases)
    return [
        case if case.name == name else replace(case, name=name)
        for case, name in zip(cases, names, strict=True)
    ]


def _with_valid_names(case: Case) -> Case:
    """A case may be named after a file whose name is not UTF-8."""
    names = {key: getattr(case, key) for key in ("name", "short_name", "op_type")}
    valid: dict[str, Any] = {
        key: name.encode(errors="backslashreplace").decode() for key, name in names.items()
    }
    return case if valid == names else replace(case, **valid)


def _with_settings(case: Case, folder: Settings) -> Case:
    """Fill in what the case leaves open."""
    keys = [key for key in LAUNCH_KEYS if key in folder.stated and getattr(case, key) is None]
    return replace(
        case,
        **{key: getattr(folder, key) for key in keys},
        include_dirs=(*case.include_dirs, *folder.include_dirs),
        libraries=(*case.libraries, *folder.libraries),
        defines={**folder.defines, **case.defines},
        sources=[*case.sources, *filter(None, [folder.file])],
    )
