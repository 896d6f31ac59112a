"""Collects case files as pytest tests. Every pytest run loads this module, so it imports little."""

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ututil.cases.formats import FORMATS, CaseFormat, may_hold_cases

_OWN_TESTS = re.compile(rb"(?m)^(def test|class Test)")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ututil", "Ascend C cases (switch off with -p no:ututil)")
    group.addoption("--ututil-soc", metavar="CHIPS", help="Run cases on these chips, as 910B1,950.")
    group.addoption("--ututil-block-dim", metavar="N", type=int, help="Launch this many blocks.")
    group.addoption("--ututil-config", metavar="FILE", type=Path, help="Settings in place of ututil.toml.")
    group.addoption("--ututil-all", action="store_true", help="As `ututil run --all`.")


def _is_near_kernel(path: Path) -> bool:
    if any((folder / "op_kernel").is_dir() for folder in path.parents):
        return True
    sources = (file for folder in path.parents[:2] for file in folder.iterdir() if file.is_file())
    return any(file.suffix in (".cpp", ".asc") and b"__global__" in file.read_bytes() for file in sources)


def _format_of(path: Path) -> CaseFormat | None:
    """Projects that know nothing of Ascend C have a `gen_data.py` or a `test_cache_impl.py` too."""
    found = next((each for each in FORMATS if each.finds(path)), None) if may_hold_cases(path.name) else None
    if found is None or path.name.startswith("."):
        return None
    if path.suffix.lower() != ".py":
        return found
    if found.searched.startswith("test_"):
        return found if re.search(rb"op_test_frame|\but_case\b", path.read_bytes()) else None
    return found if _is_near_kernel(path) else None


@pytest.hookimpl(hookwrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
    outcome = yield
    try:
        found = _format_of(file_path)
        has_own_tests = found and _OWN_TESTS.search(file_path.read_bytes())
    except OSError:
        return
    if found:
        from ututil.pytest_plugin.items import CaseFile

        # pytest itself would import a Python case file, which only a worker can.
        others = [each for each in outcome.get_result() if has_own_tests or type(each) is not pytest.Module]
        outcome.force_result([*others, CaseFile.from_parent(parent, path=file_path)])
