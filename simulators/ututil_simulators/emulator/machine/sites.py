"""Where in the kernel something happens: a line, and the calls that led to it."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self
from weakref import WeakValueDictionary

from ututil_dumps.base.findings import Caller
from ututil_simulators.launch import Kernel

Lines = tuple[Caller, ...]  # innermost first


class Site:
    """Equal sites are one object, so comparing or hashing one costs the same at any depth."""

    __slots__ = ("__weakref__", "callers", "file", "inside", "line")
    _interned: ClassVar[WeakValueDictionary[tuple[Any, ...], Any]] = WeakValueDictionary()

    file: str
    line: int
    callers: Lines
    inside: Lines  # the lines of a named library that this line called

    def __new__(cls, file: str, line: int, callers: Lines = (), inside: Lines = ()) -> Self:
        site = super().__new__(cls)
        site.file, site.line, site.callers, site.inside = key = file, line, callers, inside
        return cls._interned.setdefault(key, site)

    def __reduce__(self) -> tuple[Any, ...]:
        return Site, (*self, self.inside)

    def __iter__(self) -> Iterator[Any]:
        """The last fields of a Party."""
        return iter((self.file, self.line, self.callers))

    def __repr__(self) -> str:
        return f"Site{(*self, self.inside)}"


def site_of(stack: Sequence[Caller], kernel: Kernel) -> Site:
    """The site of a call stack, at its innermost line outside the kernel's libraries.

    A line is listed once, so that recursion does not make a new site at every depth.
    """
    lines = tuple(dict.fromkeys(stack))
    at = next((index for index, each in enumerate(lines) if not in_library(each.file, kernel)), 0)
    return Site(lines[at].file, lines[at].line, lines[at + 1 :], lines[:at])


def in_library(file: str, kernel: Kernel) -> bool:
    return bool(kernel.libraries) and _lies_in(file, kernel.path.absolute(), tuple(kernel.libraries))


@functools.lru_cache(maxsize=4096)
def _lies_in(file: str, kernel: Path, libraries: tuple[Path, ...]) -> bool:
    path, own = Path(file).resolve(), kernel.resolve()
    return path != own and any(
        path.is_relative_to(library)
        # An operator may lie within its library's checkout, as the library's examples do.
        and not (library in own.parent.parents and path.is_relative_to(own.parent))
        for library in map(Path.resolve, libraries)
    )
