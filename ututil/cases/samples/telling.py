"""Tells a sample from other folders by a look at its text, as a search must."""

import re
from pathlib import Path

from ututil_dumps.base.patterns import lazy_pattern

SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx")
_MAIN = lazy_pattern(rb"(?m)^[ \t]*(?:int|int32_t|auto)\s+main\s*\(")
_LAUNCH = lazy_pattern(rb"<<<[^;]*?>>>\s*\(|ACLRT_LAUNCH_KERNEL\s*\(|aclrtlaunch_\w+\s*\(")


def _has(pattern: re.Pattern[bytes], path: Path) -> bool:
    try:
        return path.is_file() and pattern.search(path.read_bytes()) is not None
    except OSError:
        return False


def has_main(path: Path) -> bool:
    return _has(_MAIN, path)


def launches(path: Path) -> bool:
    return _has(_LAUNCH, path)


def data_scripts(folder: Path) -> list[Path]:
    """These have a format of their own, which runs the program too."""
    return [path for place in ("", "scripts", "script") if (path := folder / place / "gen_data.py").is_file()]


def is_sample(path: Path) -> bool:
    """`path` is a CMakeLists.txt, or a source that has none beside it or in the folder above."""
    folder = path.parent
    if path.suffix.lower() in SOURCE_SUFFIXES:
        is_built = any((each / "CMakeLists.txt").is_file() for each in (folder, folder.parent))
        return not is_built and has_main(path) and launches(path) and not data_scripts(folder)
    if data_scripts(folder) or not _has(re.compile(rb"(?i)add_(asc_)?executable"), path):
        return False
    near = [folder, *(each for each in folder.glob("*/") if not (each / "CMakeLists.txt").exists())]
    files = [
        file for each in near for file in each.glob("*.*") if file.suffix.lower() in (*SOURCE_SUFFIXES, ".h")
    ]
    return any(map(has_main, files)) and any(map(launches, files))
