"""What a compile depends on: the files that the compiler read, and the places where it may have looked."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ututil_simulators.toolchain.cache import Inputs, is_scratch
from ututil_simulators.toolchain.compiler import is_system
from ututil_simulators.toolchain.source import read_source

_SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
_INCLUDED = re.compile(r'(?:^[ \t]*#[ \t]*include\w*|__has_include\w*[ \t]*\()[ \t]*["<]([^">\n]+)[">]', re.M)
# What `#include MACRO` may stand for.
_FILE_NAME = r"""["<]([^"<>\s]+\.[A-Za-z]+)[">]"""
_DEFINED = re.compile(rf"^[ \t]*#[ \t]*define[ \t]+\w+[ \t\\\n]+{_FILE_NAME}", re.M)


def environment_folders() -> list[Path]:
    """The folders that the environment adds to the compiler's search."""
    values = filter(None, map(os.environ.get, _SEARCH_VARIABLES))
    return [Path(folder).absolute() for value in values for folder in value.split(os.pathsep)]


def compile_inputs(rule: str, source: str, flags: Sequence[str]) -> Inputs:
    """`rule` is the make rule that the compiler wrote when it read `source`.

    A new file can hide a header further down the search path, or change what `__has_include` says,
    though no file that was read has changed. So each name is looked for wherever it could be found.
    """
    read = [path for path in _prerequisites(rule) if not is_scratch(path)]
    installed = tuple(f"{flag.removeprefix('-isystem')}/" for flag in flags if flag.startswith("-isystem"))
    own = {
        path: read_source(path)
        for path in read
        if not (is_system(os.path.normpath(path)) or str(path).startswith(installed)) and path.is_file()
    }
    search = [*(Path(flag[2:]) for flag in flags if flag.startswith("-I")), *environment_folders()]
    anywhere = {*re.findall(_FILE_NAME, " ".join(flags))}
    anywhere.update(_DEFINED.findall(source), *(_names_in(text)[1] for text in own.values()))
    searched = {*anywhere, *_INCLUDED.findall(source)}
    tops = [os.path.join(top, "") for top in search]  # noqa: PTH118
    searched.update(name.removeprefix(top) for name in map(str, own) for top in tops if name.startswith(top))
    places: set[tuple[Path, str]] = set()
    for path, text in own.items():
        names = _names_in(text)[0]
        searched.update(names)
        places.update((path.parent, name) for name in (*names, *anywhere))
    places.update((folder, name) for folder in search for name in searched)
    inputs: Inputs = dict.fromkeys(sorted({_first_missing(*place) for place in places}), "presence")
    return inputs | {str(path): "content" if path in own else "time" for path in read}


@functools.lru_cache(maxsize=128)  # our own headers are read for every build
def _names_in(text: str) -> tuple[list[str], list[str]]:
    """Of the files that it includes, and of those that its macros stand for."""
    return _INCLUDED.findall(text), _DEFINED.findall(text)


def _first_missing(folder: Path, name: str) -> str:
    """The file, or the outermost folder on the way to it that does not exist: one look serves for many."""
    path = str(folder)
    for part in _parts(name):
        if not os.access(path, os.F_OK):
            break
        path = os.path.join(path, part)  # noqa: PTH118 - thousands for a large operator
    return path


@functools.cache
def _parts(name: str) -> tuple[str, ...]:
    return Path(name).parts


def _prerequisites(rule: str) -> list[Path]:
    words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(": ")[2].replace("\\\n", " "))
    return [Path(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")).absolute() for word in words]


def possible_includes(files: Iterable[Path], folders: Sequence[Path]) -> list[Path]:
    """The files and all that they include under any macros, for when the macros are not yet known."""
    found = dict.fromkeys(path.resolve() for path in files)
    pending, search = list(found), [*folders, *environment_folders()]
    while pending:
        for header in _named_files(pending.pop(), search):
            if header not in found and not is_system(str(header)):
                found[header] = None
                pending.append(header)
    return list(found)


def included_names(file: Path) -> list[str]:
    """As the file spells them, in every #if branch."""
    included, defined = _names_in(read_source(file))
    return [*included, *defined]


def _named_files(file: Path, search: Sequence[Path]) -> Iterator[Path]:
    for name in included_names(file):
        candidates = (folder / name for folder in (file.parent, *search))
        if header := next(filter(Path.is_file, candidates), None):
            yield header.resolve()
