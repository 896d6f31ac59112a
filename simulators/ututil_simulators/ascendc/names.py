"""Tells a name that Ascend C has and the emulator lacks from one that is a slip."""

import difflib
import functools
import re
from pathlib import Path

from ututil_simulators.emulator.machine.registry import all_instructions


@functools.cache
def _public() -> frozenset[str]:
    lines = Path(__file__).with_name("public_names.txt").read_text(encoding="ascii").splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())


def _emulated() -> set[str]:
    return {re.split("[.:]", each)[-1] for each in all_instructions()}


def is_vendors(name: str) -> bool:
    """The compiler's own intrinsics, in lower case, are listed nowhere."""
    return name in _public() or name in _emulated() or name[0].islower()


@functools.cache
def _headers() -> str:
    return "\n".join(
        path.read_text(encoding="utf-8") for path in Path(__file__).with_name("include").rglob("*.h")
    )


def is_declared(name: str) -> bool:
    """Whether our headers have this class or call of the library."""
    is_class = re.search(rf"\b(?:class|struct|using|UTUTIL_ENUM\() ?{name}\b", _headers())
    return name[0].isupper() and name in _public() and bool(is_class or name in all_instructions())


def enumerators() -> dict[str, list[str]]:
    """Of each of the library's enums."""
    found = re.findall(r"\benum class (\w+)[\w :]*\{([^}]*)\}", _headers())
    found += re.findall(r"\bUTUTIL_ENUM\((\w+),([^)]*)\)", _headers())
    members = {name: re.findall(r"(?:^|,)\s*(\w+)", listed) for name, listed in found}
    return members | {"QuePosition": members.get("TPosition", [])}


def nearest(name: str, code: str) -> list[str]:
    """Among the library's calls and the user's own functions."""
    own = set(re.findall(r"\b(?:void|_t|auto|float|bool|int) (\w+) ?\(", code))
    known = {each.lower(): each for each in sorted((_public() | _emulated() | own) - {name})}
    near = difflib.get_close_matches(name.lower(), known, n=2, cutoff=0.85)
    # Made-up names often spell a real one out, as Exponential does, or add a word to it.
    parts = [each for each in map(str.lower, _emulated()) if len(each) > 2 and each in name.lower()]
    parts.sort(key=lambda each: (not name.lower().startswith(each), -len(each), each))
    return [known[each] for each in near or parts[:1]]
