"""Tells whether a conversion that the compiler made is a cast that the user spelled out."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.source import closing

_TYPE = r"(?:const )?(?:unsigned\s+)?[\w:]+"
_CAST = lazy_pattern(
    rf"\bstatic_cast\s*<\s*(?P<named>{_TYPE})\s*>\s*(?=\()"
    r"|(?<![\w.>])(?P<called>float|half|double|uint\d+_t|unsigned|[A-Z]\w*)\s*(?=\()"
    rf"|(?<![\w>\]])\(\s*(?P<plain>{_TYPE})\s*\)\s*(?=[\w(])"
)
_FLOATING = lazy_pattern(r"\b(?:float|half|double|float\d+_t)$")
_UNSIGNED = lazy_pattern(r"\b(?:unsigned|uint\d+_t|size_t)\b")
_BUILT_IN = lazy_pattern(r"\b(?:float|half|double|unsigned|int|long|short|char|bool|\w+_t)$")
_POSTFIX = lazy_pattern(r"\s*(?:(?:::|\.|->)?\s*(?:template\s+)?\w+(?:<[\w\s:,]*>(?=\s*\())?|[(\[])")


class _Cast(NamedTuple):
    target: str
    start: int
    stop: int
    operand: range


def is_spelled_for_clang(code: str, at: int, floating: Iterable[int]) -> bool:
    """Clang places a conversion at the start of its operand. `floating` is where floats are computed."""
    for cast in _casts(code, at):
        if at == cast.operand.stop - len(code[cast.operand.start : cast.operand.stop].lstrip()):
            # In `float(n / 2.0f)` it is the division that converts n.
            has_choice = "?" in code[at : cast.operand.stop]
            return not has_choice and not any(each in cast.operand for each in floating)
    return False


def is_spelled_for_gcc(code: str, at: int, *, to_floating: bool) -> bool:
    """g++ places it at the cast, or at the assignment or call that takes the cast's value."""
    for cast in _casts(code, at):
        if not _may_be(_FLOATING if to_floating else _UNSIGNED, cast.target):
            continue
        before, after = code[at : cast.start], code[cast.stop : cast.stop + 80].lstrip()[:1]
        if at == cast.start or (re.fullmatch(r"\w*\s*=\s*", before) and after in ";,"):
            return True
        if after == ";" and re.search(r"\breturn\s*$", code[max(cast.start - 20, 0) : cast.start]):
            return True
        # Another argument may be the one that is converted, so this one must look unsigned.
        name = re.search(r"(\w+)\s*$", code[cast.operand.start : cast.operand.stop])
        is_argument = re.fullmatch(r"\((?:[^()]*,)?\s*", before) and after in ",)"
        if is_argument and to_floating and name:
            kinds = re.findall(rf"\b(\w+_t|int|float|auto|unsigned) {name[1]}\b", code)
            if kinds and all(map(_UNSIGNED.search, kinds)):
                return True
    return False


def is_to_half(code: str, at: int) -> bool:
    """Clang places the call of half's constructor at the cast, or at its operand."""
    return any(
        at in (cast.start, cast.operand.start) and _may_be(_FLOATING, cast.target)
        for cast in _casts(code, at)
    )


def _may_be(kind: re.Pattern[str], target: str) -> bool:
    """An alias or a template's parameter may be any type."""
    return bool(kind.search(target)) or not _BUILT_IN.search(target)


def _is_a_call(code: str, name: str | None) -> bool:
    return bool(
        name and name[0].isupper() and not re.search(rf"\b(?:typename|class|using) {name} ?[,>=]", code)
    )


def _casts(code: str, at: int) -> Iterator[_Cast]:
    """Those of the statement around a place."""
    start = max(code.rfind(mark, 0, at) for mark in ";{}") + 1
    for cast in _CAST.finditer(code, start, code.find(";", at)):
        if not cast["plain"]:
            if _is_a_call(code, cast["called"]):
                continue
            end = closing(code, cast.end())
            yield _Cast(cast["named"] or cast["called"], cast.start(), end + 1, range(cast.end() + 1, end))
        elif not re.search(r"\b(?:if|while)\s*$", code[start : cast.start()]):
            end = cast.end()
            while part := _POSTFIX.match(code, end):
                end = closing(code, part.end() - 1) + 1 if part[0][-1] in "([" else part.end()
            yield _Cast(cast["plain"], cast.start(), end, range(cast.end(), end))
