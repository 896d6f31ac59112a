"""Which of the user's files have been saved since they were last looked at."""

import os
import re
from collections import Counter
from collections.abc import Iterable, KeysView
from pathlib import Path

import xxhash

from ututil.watch.evidence import Version, version_of

CPP_SUFFIXES = frozenset({".cpp", ".cc", ".cxx", ".c", ".asc", ".cce", ".h", ".hpp", ".hh", ".inc", ".inl"})
CODE_SUFFIXES = CPP_SUFFIXES | {".py"}
_TEXT_SUFFIXES = CODE_SUFFIXES | {".json", ".toml"}
_HASHED_BYTES = 32 << 20
_MOST_REWRITES = 2
# Editors' own files that keep the suffix. Those that change it, such as `.swp` and `~`, are not code at all.
_SCRATCH = re.compile(r"[.#~].*|flycheck_.*|.*_flymake\.\w+")


def code_beside(paths: Iterable[Path]) -> set[Path]:
    """The code in those files' folders, where a missing include or module may turn up."""
    found = set()
    for folder in {path.parent for path in paths}:
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except OSError:
            continue
        found |= {folder / name for name in names if not _SCRATCH.fullmatch(name)}
    return {path for path in found if path.suffix.lower() in CODE_SUFFIXES}


def _content(path: Path, version: Version) -> object:
    try:
        is_small = version and version[1] <= _HASHED_BYTES and path.is_file()
        return xxhash.xxh3_64_intdigest(path.read_bytes()) if is_small else version
    except OSError:
        return None


class Saves:
    def __init__(self) -> None:
        self._known: dict[Path, tuple[Version, object]] = {}
        self._rewrites: Counter[Path] = Counter()

    @property
    def files(self) -> KeysView[Path]:
        return self._known.keys()

    def track(self, files: set[Path], since_ns: int) -> None:
        """Track just these. One that is new here, and was saved after `since_ns`, will count as saved."""
        known = {path: self._known[path] for path in files & self._known.keys()}
        for path in files - known.keys():
            version = version_of(path)
            is_late = version and version[0] > since_ns and path.suffix.lower() in _TEXT_SUFFIXES
            known[path] = (None, None) if is_late else (version, _content(path, version))
        self._known = known

    def saved(self, files: Iterable[Path], busy: bool) -> set[Path]:
        """Those of `files` that were saved.

        Case files may write their data, or even their kernel, each time they are loaded, and that must not
        start them again without end. So while cases run only new content counts, and data that is new
        every time soon stops counting.
        """
        saved = set()
        for path in files:
            if (before := self._known.get(path)) and (version := version_of(path)) != before[0]:
                self._known[path] = version, (content := _content(path, version))
                if not busy:
                    del self._rewrites[path]
                elif content == before[1]:
                    continue
                elif path.suffix.lower() not in _TEXT_SUFFIXES:
                    self._rewrites[path] += 1
                if self._rewrites[path] <= _MOST_REWRITES:
                    saved.add(path)
        return saved
