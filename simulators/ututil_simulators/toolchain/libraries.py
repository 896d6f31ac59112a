"""Checkouts of libraries that users' code builds on: which are needed, and their include folders.

A library is compiled from where it lies. It is searched only for a header that nothing else has.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from ututil_simulators.toolchain.dependencies import environment_folders, included_names

MAX_DEPTH = 6  # of an operator in its repository
MAX_FILES = 200_000  # that are looked at in one library
_INCLUDE_ROOTS = ("include", "inc", "pkg_inc")
_VENDORED = ("third_party", "3rdparty", "thirdparty")
_NOT_THE_LIBRARY = re.compile(r"\..*|tests?|examples?|samples?|docs?|stubs?|build(_\w+)?|op_api")
# A checkout that has one of these is a part of CANN that our own headers stand in for.
_CANN_ITSELF = ("kernel_operator.h", "exe_graph", "external/exe_graph", "acl", "external/acl")
_SYSTEM = (Path("/usr/include"), Path("/usr/local/include"))
_PUBLIC = {
    r"atvoss/|op_common/|op_kernel/load_store_utils": "opbase (gitcode.com/cann/opbase)",
    r"(catlass|tla)/": "CATLASS (gitcode.com/cann/catlass)",
    r"(include/)?tensor_api/": "asc-devkit (gitcode.com/cann/asc-devkit)",
    r"blaze/": "ops-tensor (gitcode.com/cann/ops-tensor)",
}


class Libraries(msgspec.Struct, frozen=True):
    checkouts: tuple[Path, ...] = ()
    include_dirs: tuple[Path, ...] = ()


def repository(folder: Path) -> tuple[Path, ...]:
    """The folders above, up to the root of the checkout or else to the highest with a CMakeLists.txt."""
    parents = tuple(folder.parents)[:MAX_DEPTH]
    for count, parent in enumerate((folder, *parents)):
        if (parent / ".git").exists():
            return parents[:count]
    marked = [count for count, parent in enumerate(parents, 1) if (parent / "CMakeLists.txt").is_file()]
    return parents[: max(marked, default=0)]


def find_libraries(
    files: Iterable[Path],
    search: Sequence[Path],
    named: Sequence[Path],
    near: Path,
    is_supplied: Callable[[str], bool] = lambda name: False,
    always_asks: bool = False,
) -> Libraries:
    """The `named` checkouts, and those around the folder `near` that have a header which `files` lack.

    `is_supplied` tells of a header that ututil makes when the compiler misses it. Unless `always_asks`,
    it is not called where there are no checkouts.
    """
    named = [path.resolve() for path in named]
    checkouts, folders = list(named), [root for each in named for root in _roots(each)]
    trusted, others = _candidates(near)
    if not (named or trusted or others or always_asks):
        return Libraries()
    search = [*search, *environment_folders()]
    pending = [path.resolve() for path in files]
    look_for = functools.cache(lambda name: _look_for(name, [*named, *trusted], others))
    seen, is_file = set(pending), functools.cache(os.path.isfile)
    while pending:
        file = pending.pop()
        for name in included_names(file):
            places = (f"{folder}/{name}" for folder in (file.parent, *search, *folders))
            header = next(filter(is_file, places), None)
            if header is None and not is_supplied(name) and (found := look_for(name)):
                checkouts.append(found[0])
                folders += [*_roots(found[0]), found[1]]
                header = f"{found[1]}/{name}"
            if header and (path := Path(header).resolve()) not in seen:
                seen.add(path)
                pending.append(path)
    return Libraries(tuple(dict.fromkeys(checkouts)), tuple(dict.fromkeys(folders)))


def library_files(checkout: Path) -> Iterator[str]:
    """Its files, without its tests and examples."""
    count = 0
    for here, folders, names in os.walk(checkout):
        folders[:] = sorted(name for name in folders if not _NOT_THE_LIBRARY.fullmatch(name))
        yield from (f"{here}/{name}" for name in sorted(names))
        if (count := count + len(names)) > MAX_FILES:
            return


def where_to_get(header: str) -> str | None:
    """Advice on a missing header that a public repository has."""
    if header.startswith("nlohmann/"):
        return "It is part of nlohmann json; install that with `pip install nlohmann-json`."
    for start, name in _PUBLIC.items():
        if re.match(start, header):
            return (
                f"{header} is part of {name}. Check that out beside this repository or in its third_party/, "
                "or name the checkout with --library."
            )
    return None


def _roots(checkout: Path) -> list[Path]:
    return [checkout / name for name in _INCLUDE_ROOTS if (checkout / name).is_dir()]


def _subfolders(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return sorted(Path(entry) for entry in os.scandir(folder) if entry.is_dir() and entry.name[0] != ".")
    return []


def _candidates(near: Path) -> tuple[list[Path], list[Path]]:
    """What the repository keeps of others' code; and the repository itself with the checkouts beside it."""
    inside = (near.resolve(), *repository(near.resolve()))
    vendored = [each for folder in inside for name in _VENDORED for each in _subfolders(folder / name)]
    beside = [
        each
        for each in (inside[-1], *_subfolders(inside[-1].parent))
        if os.access(each, os.X_OK)
        and (roots := _roots(each))
        and not any((root / name).exists() for root in roots for name in _CANN_ITSELF)
    ]
    return vendored, beside


def _look_for(name: str, trusted: Sequence[Path], others: Sequence[Path]) -> tuple[Path, Path] | None:
    """The checkout that has a header, and the folder from which it goes by that name."""
    if "." not in name or name.startswith((".", "/")) or any((top / name).exists() for top in _SYSTEM):
        return None
    for checkout in (*trusted, *others):
        roots = _roots(checkout)
        # A bare file name is too common to be taken from just anywhere in a checkout that nobody named.
        below = [folder for root in roots for folder in _subfolders(root)] if "/" in name else []
        if folder := next((each for each in (*roots, *below) if (each / name).is_file()), None):
            return checkout, folder
    for checkout in trusted:
        # Where it has an include folder, the headers outside that are private.
        public = (path for top in _roots(checkout) or [checkout] for path in library_files(top))
        if paths := [path for path in public if path.endswith(f"/{name}")]:
            return checkout, Path(min(paths, key=len).removesuffix(name))
    return None
