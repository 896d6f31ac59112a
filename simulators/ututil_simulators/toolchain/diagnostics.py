"""Reads a compiler's output into errors that stand at the user's own lines."""

import re
import shutil
import subprocess
from pathlib import Path

import msgspec

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.compiler import find_compiler, is_users, source_name
from ututil_simulators.toolchain.source import read_source

MAX_ERRORS = 5
_PLACE = lazy_pattern(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?:\d+:)? +(?P<text>.*)$", re.M)
_MISSING_HEADER = lazy_pattern(r"(\S+): No such file or directory|'(\S+)' file not found")
# What g++ says of code that a clang takes, or when it fails by itself.
_ONLY_GCC = lazy_pattern(
    r"explicit specialization in non-namespace scope|internal compiler error|sorry, unimplemented"
    r"|changes meaning of|shadows template param|unrecognized command.line option|need 'typename' before"
    r"|expected 'template' keyword|expected primary-expression before '>' token"
)
USE_CLANG = (
    "The vendor's compiler is a clang, and g++ refuses some code that it takes. Install clang++, or ututil's "
    "own with `pip install '.[cxx]'` in ututil's folder; either is used before g++ unless $CXX is set."
)


class Diagnostic(msgspec.Struct, frozen=True):
    file: str
    line: int
    text: str

    @property
    def source(self) -> str:
        path = Path(self.file)
        lines = read_source(path).split("\n") if path.is_file() else []
        text = lines[self.line - 1].strip() if 0 < self.line <= len(lines) else ""
        return text.encode(errors="replace").decode()


def parse_errors(output: str) -> list[Diagnostic]:
    """Each error, moved to the user's line that led to it where it was raised inside a header."""
    errors: list[Diagnostic] = []
    before: list[Diagnostic] = []  # GCC gives the chain of instantiations before an error, Clang after it
    for match in _PLACE.finditer(output):
        place = Diagnostic(source_name(match["file"]), int(match["line"]), match["text"])
        kind, _, message = place.text.partition("error: ")
        if message and kind in ("", "fatal "):
            origin = next((each for each in (place, *before) if is_users(each.file)), place)
            errors.append(Diagnostic(origin.file, origin.line, message))
        elif "required from" in place.text:
            before = (
                [*(before if "required from here" not in before[-1].text else []), place]
                if before
                else [place]
            )
        elif errors and not is_users(errors[-1].file) and re.search("expan|requested here", place.text):
            errors[-1] = Diagnostic(place.file, place.line, errors[-1].text)
    return list(dict.fromkeys(errors))


def demangled(symbol: str) -> str:
    """As it is, on a machine without binutils."""
    if not shutil.which("c++filt"):
        return symbol
    return subprocess.run(["c++filt"], input=symbol, capture_output=True, text=True).stdout.strip() or symbol


def missing_header(output: str) -> str | None:
    match = _MISSING_HEADER.search(output)
    return match and (match[1] or match[2])


def blames_compiler(output: str) -> bool:
    """Whether a clang would probably build what this compiler refused."""
    first = next((line for line in output.splitlines() if re.search("error: |sorry, ", line)), "")
    return _ONLY_GCC.search(first) is not None and not find_compiler().is_clang
