"""Finds a C++ compiler and builds shared libraries, cached by content, includes and flags."""

import contextlib
import functools
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.files import replacing
from ututil_dumps.base.manifest import digest

# The cxx extra switches the undefined-behaviour sanitizer on unless told not to.
_COMMON_FLAGS = ("-std=c++17", "-fPIC", "-w", "-fno-sanitize=undefined")
_CACHED_NAME = re.compile(r"[0-9a-f]{32}(-\d+)?\.(o|so|json|lines)")
_KEEP_SECONDS = 30 * 24 * 3600
_GENERATED = "unit.cpp"
_OURS = Path(__file__).parents[1]
# Not all of /usr: containers often keep the project in /usr/src/app.
_SYSTEM_HEADER = re.compile(r"/usr/([^/]+/)?(include|lib\d*)/|.*/(include/c\+\+|ziglang/lib)/|<")


class CompileError(InputError):
    def __init__(self, output: str) -> None:
        super().__init__(output)
        self.output = output


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    origin: str  # how it was found, for `ututil doctor`

    @functools.cached_property
    def identity(self) -> str:
        """Changes when the compiler is upgraded."""
        program = Path(shutil.which(self.command[0]) or self.command[0]).resolve()
        return f"{self.command} {program} {program.stat().st_mtime_ns}"

    @functools.cached_property
    def _banner(self) -> str:
        """Asked of the compiler once and remembered."""
        answer = cache_dir() / f"{digest(self.identity.encode())}.version"
        if not answer.exists():
            write_whole(answer, _run([*self.command, "--version"]))
        return answer.read_text()

    @property
    def is_clang(self) -> bool:
        """`c++` and `$CXX` may be either."""
        return "clang" in self._banner

    @property
    def major_version(self) -> int:
        version = re.search(r"\s(\d+)\.\d+\.\d+", self._banner)
        return int(version[1]) if version else 0


@functools.cache
def find_compiler() -> Compiler:
    if command := shlex.split(os.environ.get("CXX", "")):
        if not shutil.which(command[0]):
            raise InputError(f"$CXX names {command[0]!r}, which is not a program on this machine")
        return Compiler(tuple(command), "$CXX")
    for name in ("g++", "clang++"):
        if shutil.which(name):
            return Compiler((name,), "PATH")
    if importlib.util.find_spec("ziglang"):
        return Compiler((sys.executable, "-m", "ziglang", "c++"), "the cxx extra")
    raise InputError(
        "no C++ compiler found: install g++ or clang++, set $CXX, or install ututil's `cxx` extra"
    )


def cache_dir() -> Path:
    folder = Path(os.environ.get("UTUTIL_CACHE") or platformdirs.user_cache_dir("ututil")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def source_name(spelled: str) -> str:
    """A file as the user knows it. The compiler reaches another operator's through a link in the cache."""
    name = os.path.normpath(spelled)
    return os.path.realpath(name) if Path(name).is_relative_to(cache_dir()) else name


def is_users(name: str) -> bool:
    """Whether the user wrote a file, given as `source_name` spells it."""
    path = Path(name)
    generated = path.name == _GENERATED and path.parent.parent == cache_dir()
    return not (generated or path.is_relative_to(_OURS) or _SYSTEM_HEADER.match(name))


@dataclass(frozen=True)
class Built:
    path: Path
    sources: tuple[Path, ...]  # every file it was made from, system headers aside


def include_line(path: Path) -> str:
    """An #include of the user's file. C++ has no escapes there, so some paths cannot be spelled."""
    if re.search(r'["\n]', str(path)):
        raise InputError(f"{path}: a C++ compiler cannot include a path with a double quote or a line break")
    return f'#include "{path}"\n'


def compile_object(source: str, flags: Sequence[str]) -> Built:
    """Compile generated C++ text, unless it and all that it includes are unchanged since last time."""
    compiler = find_compiler()
    key = digest(json.dumps([compiler.identity, source, [*_COMMON_FLAGS, *flags]]).encode())
    index = cache_dir() / f"{key}.json"
    if index.exists():
        sources = tuple(map(Path, json.loads(index.read_text())))
        built = Built(_object_path(key, sources, flags), sources)
        if _still_cached(built.path) and _still_cached(index):
            return built

    _drop_unused()
    with tempfile.TemporaryDirectory(dir=cache_dir()) as scratch:
        unit, output, rules = (Path(scratch, name) for name in (_GENERATED, "unit.o", "unit.d"))
        unit.write_bytes(os.fsencode(source))
        started = time.time()
        command = [*compiler.command, *_COMMON_FLAGS, *flags, "-MMD", "-MF", str(rules)]
        _run([*command, "-c", str(unit), "-o", str(output)])
        sources = tuple(path for path in _prerequisites(os.fsdecode(rules.read_bytes())) if path != unit)
        target = _object_path(key, sources, flags)
        # A file saved during the compile must not have the old code cached under its new content.
        if any(started < path.stat().st_mtime < time.time() for path in sources if path.exists()):
            target = target.with_stem(f"{target.stem}-{time.time_ns()}")
        output.replace(target)
    write_whole(index, json.dumps(list(map(str, sources))))
    return Built(target, sources)


def link_library(objects: Sequence[Built], flags: Sequence[str] = (), kind: str = "-shared") -> Built:
    """With `kind="-no-pie"` the result is a program instead."""
    paths = [str(built.path) for built in objects]
    library = cache_dir() / f"{digest(json.dumps([paths, [kind, *flags]]).encode())}.so"
    if not _still_cached(library):
        with tempfile.TemporaryDirectory(dir=cache_dir()) as scratch:
            output = Path(scratch, "library.so")
            _run([*find_compiler().command, kind, *paths, *flags, "-o", str(output)])
            output.replace(library)
    return Built(library, tuple(dict.fromkeys(path for built in objects for path in built.sources)))


def _still_cached(path: Path) -> bool:
    """Whether the file is there. Asking counts as a use."""
    try:
        os.utime(path)
    except FileNotFoundError:
        return False
    return True


@functools.cache
def _drop_unused() -> None:
    """Once in a process, and only files that are named as ours."""
    for entry in os.scandir(cache_dir()):
        with contextlib.suppress(FileNotFoundError):
            if _CACHED_NAME.fullmatch(entry.name) and entry.stat().st_mtime < time.time() - _KEEP_SECONDS:
                Path(entry).unlink()


def _object_path(key: str, sources: Sequence[Path], flags: Sequence[str]) -> Path:
    state = [key, *(digest(path.read_bytes()) if path.is_file() else "" for path in sources)]
    # A new header can hide one further down the search path without changing any file that was read.
    folders = {Path(flag[2:]) for flag in flags if flag.startswith("-I")} | {path.parent for path in sources}
    names = {path.name for path in sources}
    for folder in sorted(folders):
        state += sorted(names.intersection(os.listdir(folder))) if folder.is_dir() else []  # noqa: PTH208
    return cache_dir() / f"{digest(json.dumps(state).encode())}.o"


def _prerequisites(rule: str) -> list[Path]:
    """The files named by a make rule that the compiler wrote."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(": ")[2].replace("\\\n", " "))
    return [Path(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")).absolute() for word in words]


def _run(command: list[str]) -> str:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"LC_ALL": "C"},
    )
    if done.returncode:
        raise CompileError(done.stderr)
    return done.stdout


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as aside:
        aside.write_text(text)
