"""Finds a C++ compiler and runs it."""

import functools
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.toolchain.cache import cache_place, is_scratch, remembered

_OURS = Path(__file__).parents[1]
GENERATED = _OURS / "generated.cpp"  # no file: what the compiler calls the text that we write
# Not all of /usr: containers often keep the project in /usr/src/app.
_SYSTEM_HEADER = re.compile(
    r"/usr/([^/]+/)?(include|lib\d*)/|.*/(include/c\+\+|ziglang/lib|lib/(gcc|clang)|sysroot/usr/include)/|<"
)
_TRIAL = "#include <string>\n#include <type_traits>\nint line = std::is_void_v<int> + __builtin_LINE();\n"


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
        return remembered(["version", self.identity], lambda: self.run(["--version"]))

    @property
    def is_clang(self) -> bool:
        """`c++` and `$CXX` may be either."""
        return "clang" in self._banner

    @property
    def is_extra(self) -> bool:
        """The cxx extra is a clang behind a driver of its own, which refuses some of clang's options."""
        return "ziglang" in self.command

    @property
    def major_version(self) -> int:
        version = re.search(r"\s(\d+)\.\d+\.\d+", self._banner)
        return int(version[1]) if version else 0

    def run(self, arguments: Sequence[str], scratch: Path | None = None, text: str = "") -> str:
        """The compiler's own temporary files go into `scratch`, so that a cancelled run leaves none."""
        done = subprocess.run(
            [*self.command, *arguments],
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"LC_ALL": "C"} | ({"TMPDIR": str(scratch)} if scratch else {}),
        )
        if done.returncode:
            raise CompileError(done.stderr)
        return done.stdout

    @functools.cached_property
    def knows_cpp17(self) -> bool:
        """A clang++ is often installed without C++ headers, or with some that are too new for it."""
        trial = ["-std=c++17", "-fsyntax-only", "-x", "c++", "-"]
        try:
            remembered([_TRIAL, self.identity], lambda: self.run(trial, text=_TRIAL))
        except CompileError:
            return False
        return True


_SYSTEM_GCC = Compiler(("g++",), "PATH")


@functools.cache
def find_compiler() -> Compiler:
    """The vendor's compiler is a clang, and kernels use what only a clang accepts. So g++ comes last."""
    if command := shlex.split(os.environ.get("CXX", "")):
        if not shutil.which(command[0]):
            raise InputError(f"$CXX names {command[0]!r}, which is not a program on this machine")
        return Compiler(tuple(command), "$CXX")
    clang = Compiler(("clang++",), "PATH") if shutil.which("clang++") else None
    if clang and clang.knows_cpp17:
        return clang
    if importlib.util.find_spec("ziglang"):
        return Compiler((sys.executable, "-m", "ziglang", "c++"), "the cxx extra")
    if shutil.which("g++"):
        return _SYSTEM_GCC
    if clang:
        return clang  # its own errors say what it lacks
    raise InputError(
        "no C++ compiler found: install clang++ or g++, set $CXX, or install ututil's `cxx` extra"
    )


def find_host_compiler() -> Compiler:
    """CANN builds host code with g++, and production operators have code that only g++ accepts."""
    is_free = not os.environ.get("CXX", "").strip()
    return _SYSTEM_GCC if is_free and shutil.which("g++") and _SYSTEM_GCC.knows_cpp17 else find_compiler()


def source_name(spelled: str) -> str:
    """A file as the user knows it. The compiler reaches another operator's through a link in the cache."""
    name = os.path.normpath(spelled)
    return os.path.realpath(name) if name.startswith(f"{cache_place()}/") else name


def is_system(name: str) -> bool:
    return _SYSTEM_HEADER.match(name) is not None


@functools.lru_cache(maxsize=4096)
def is_users(name: str) -> bool:
    """Whether the user wrote a file, given as `source_name` spells it."""
    path = Path(name)
    return not (is_scratch(path) or path.is_relative_to(_OURS) or is_system(name))


def include_line(path: Path) -> str:
    """An #include of the user's file. C++ has no escapes there, so some paths cannot be spelled."""
    if re.search(r'["\n]', str(path)):
        raise InputError(f"{path}: a C++ compiler cannot include a path with a double quote or a line break")
    return f'#include "{path}"\n'


def line_directive(path: Path | str, line: int = 1) -> str:
    """Makes errors, findings and debuggers place the text that follows at this line."""
    spelled = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(path)
    )
    return f'#line {line} "{spelled}"\n'
