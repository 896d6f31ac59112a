"""Importing users' Python modules from their source, never from bytecode."""

import contextlib
import functools
import re
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

_INSTALLED = tuple({f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix)})


def is_installed(filename: str) -> bool:
    if filename.startswith(_INSTALLED) or "-packages/" in filename:
        return True
    return any(
        filename.startswith(f"{entry}/") and filename[len(entry) + 1 :].partition("/")[0] in _targets(entry)
        for entry in sys.path
        if isinstance(entry, str)
    )


@functools.cache
def _targets(folder: str) -> frozenset[str]:
    """The packages that `pip install --target` has put in a folder. Some, like torch, cannot load twice."""
    with contextlib.suppress(OSError):
        records = [path.read_text(errors="replace") for path in Path(folder).glob("*.dist-info/RECORD")]
        return frozenset(re.findall(r"(?m)^[^/,\n]+", "\n".join(records)))
    return frozenset()


@contextlib.contextmanager
def without_bytecode() -> Iterator[None]:
    """Python trusts a `.pyc` after an edit that keeps the file's size and its time to the second.

    The loader is changed, and not the finder, because `spec_from_file_location` asks no finder.
    """
    get_code = SourceFileLoader.get_code

    def from_source(loader: SourceFileLoader, name: str) -> CodeType | None:
        if is_installed(loader.path) or name.partition(".")[0] in (
            "ututil",
            "ututil_simulators",
            "ututil_dumps",
        ):
            return get_code(loader, name)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = from_source  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign]
