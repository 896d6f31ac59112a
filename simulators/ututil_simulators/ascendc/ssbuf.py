"""Turns the numbers that a kernel casts to `__ssbuf__` pointers into addresses in its block's SSBuffer."""

import re
from collections.abc import Iterator

from ututil_simulators.ascendc.dialect import Edit
from ututil_simulators.toolchain.source import closing

_POINTER = r"[\w\s:]*\b__ssbuf__\b[\w\s:<>,]*\*\s*"
_NAMED_CAST = re.compile(rf"\breinterpret_cast\s*<{_POINTER}>\s*\(")
# After a name, the brackets would be a function's, unless that name is `return`.
_PLAIN_CAST = re.compile(rf"(?:\breturn|[^\w\s])\s*\({_POINTER}\)(?=\s*[\w(&])")
_THROUGH = "(void*)(::ututil::InSsbuf)"


def edits(code: str) -> Iterator[Edit]:
    if "__ssbuf__" not in code:
        return
    for cast in _NAMED_CAST.finditer(code):
        end = closing(code, cast.end() - 1)
        yield from ((cast.end(), cast.end(), f"{_THROUGH}("), (end, end, ")"))
    for cast in _PLAIN_CAST.finditer(code):
        yield cast.end(), cast.end(), _THROUGH
