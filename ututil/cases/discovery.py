"""Finding case files under a folder, and a case's kernel. No users' code runs here."""

import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from ututil.cases.formats import FORMATS, CaseFormat, format_labels, format_of, may_hold_cases
from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_dumps.base.files import reading

KERNEL_SUFFIXES = (".cpp", ".asc", ".py")
_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "site-packages", "CMakeFiles"}


class LeftOut(NamedTuple):
    """A file or folder that may hold cases, and is not run."""

    path: Path
    reason: str
    is_error: bool = False


class Found(msgspec.Struct):
    files: list[Path] = msgspec.field(default_factory=list)
    left_out: list[LeftOut] = msgspec.field(default_factory=list)


def is_case_file(path: Path) -> bool:
    return not path.name.startswith(".") and any(each.finds(path) for each in FORMATS)


def is_inferred(path: Path) -> bool:
    return named_format(path).is_inferred


def named_format(path: Path) -> CaseFormat:
    if found := format_of(path):
        return found
    hint = "; give a kernel with --kernel" if path.suffix.lower() in KERNEL_SUFFIXES else ""
    raise InputError(f"{path} is not a case file ({format_labels()}){hint}")


def _walk(root: Path, left_out: list[LeftOut]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with its files' names. Linked folders come last, so that a real path is preferred."""

    def unreadable(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            reason = f"cannot look for cases in {error.filename}: {error.strerror}"
            left_out.append(LeftOut(Path(error.filename), reason, is_error=True))

    # A link to a folder above would take in everything beside the root.
    visited = set(root.resolve().parents)
    tops = deque([root])
    while tops:
        for name, folders, names in os.walk(tops.popleft(), onerror=unreadable):
            folder = Path(name)
            real = folder.resolve()
            if real in visited:
                folders.clear()
                continue
            visited.add(real)
            # `python -m venv .` makes a project's own folder a virtual environment.
            skipped = _SKIPPED_FOLDERS | (
                {"bin", "include", "lib", "lib64"} if "pyvenv.cfg" in names else set()
            )
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in skipped)
            tops += [folder / name for name in folders if (folder / name).is_symlink()]
            yield folder, sorted(name for name in names if name[0] != ".")


def _is_build_folder(folder: Path, names: list[str]) -> bool:
    """One apart from the sources. A build in the source folder leaves a CMakeCache.txt too."""
    if "CMakeCache.txt" not in names or "CMakeLists.txt" in names:
        return folder.name == "build_out"
    try:
        home = re.search(
            rb"(?m)^CMAKE_HOME_DIRECTORY:\w+=(.*?)\r?$", (folder / "CMakeCache.txt").read_bytes()
        )
    except OSError:
        return False
    return home is not None and Path(os.fsdecode(home[1])).resolve() != folder.resolve()


def _search_folder(root: Path) -> Found:
    found = Found()
    builds: dict[Path, Path] = {}  # for each folder of a build, the top one
    with_copies: dict[Path, None] = {}
    for folder, names in _walk(root, found.left_out):
        if folder.parent in builds or (folder != root and _is_build_folder(folder, names)):
            builds[folder] = builds.get(folder.parent, folder)
        for name in filter(may_hold_cases, names):
            path = folder / name
            if folder in builds:
                if builds[folder] not in with_copies and is_case_file(path):
                    with_copies[builds[folder]] = None
            elif is_case_file(path):
                found.files.append(path)
            elif like := next((each for each in FORMATS if each.takes(path) and each.resembles(path)), None):
                reason = f"a search takes only files named {like.searched}; name {path} to run it"
                found.left_out.append(LeftOut(path, reason))
    found.left_out += [
        LeftOut(build, f"{build} is a build folder, so its case files count as copies; name it to run them")
        for build in with_copies
    ]
    return found


def search(path: Path) -> Found:
    """The file itself, or every case file under the folder."""
    if path.is_dir():
        return _search_folder(path)
    if not path.is_file():
        near = did_you_mean(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""  # noqa: PTH208
        raise InputError(f"{path} does not exist.{near}")
    named_format(path)
    return Found([path])


def distinct_names(names: Iterable[tuple[str, str]]) -> list[str]:
    """Number the repeats among (group, name) pairs. Letter case does not count, as on some file systems."""
    repeats: Counter[tuple[str, str]] = Counter()
    distinct = []
    for group, name in names:
        while count := repeats[key := (group.casefold(), name.casefold())]:
            repeats[key] += 1
            name = f"{name}__{count}"
        repeats[key] += 1
        distinct.append(name)
    return distinct


def squash(name: str) -> str:
    """What AddRmsNormV2, add_rms_norm_v2 and add_rms_normv2 have in common."""
    return name.replace("_", "").lower()


def kernels_in(folder: Path) -> list[Path]:
    """The files that could be kernels, C++ first."""
    with os.scandir(folder) as entries:
        paths = [Path(entry) for entry in entries if entry.name.lower().endswith(KERNEL_SUFFIXES)]
    return sorted(paths, key=lambda path: (KERNEL_SUFFIXES.index(path.suffix.lower() or ".py"), path))


def _mentions_ututil(path: Path) -> bool:
    with reading(path):
        return path.is_file() and b"ututil" in path.read_bytes()


def _named(op_type: str, folder: Path) -> Path | None:
    for path in kernels_in(folder):
        # A golden is often named after its operator too.
        if squash(path.stem) == squash(op_type) and (path.suffix != ".py" or _mentions_ututil(path)):
            return path
    return None


def nearest_op_kernel(folder: Path) -> Path | None:
    return next((up / "op_kernel" for up in (folder, *folder.parents) if (up / "op_kernel").is_dir()), None)


def find_kernel(op_type: str, case_file: Path) -> Path:
    """The kernel file, or the operator's folder where it has one kernel file for each family of chips."""
    if beside := _named(op_type, case_file.parent):
        return beside
    folders = [case_file.parent]
    if op_kernel := nearest_op_kernel(case_file.parent):
        if (op_kernel.parent / "op_host").is_dir() and _named(f"{op_type}_apt", op_kernel):
            return op_kernel.parent
        if found := _named(op_type, op_kernel):
            return found
        folders.append(op_kernel)
    near = did_you_mean(
        f"{op_type}.cpp", [p.name for f in folders for p in kernels_in(f) if p.suffix != ".py"]
    )
    raise InputError(
        f"no kernel for {op_type}: there is no {snake_case(op_type)}.cpp, .asc or .py in "
        f"{' or '.join(map(str, folders))}. Give it with --kernel or the case's `kernel`.{near}"
    )


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
