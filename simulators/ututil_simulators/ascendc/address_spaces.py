"""Finds in the text where a pointer into GM becomes a plain one. Our compilers know no address spaces."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.source import closing

_PLAIN = r"(?:const\s+)?(?:unsigned\s+)?(?P<base>[\w:]+)(?:<[^<>()]*>)?(?:\s+const)?\s*\*"
_CAST = lazy_pattern(rf"\(\s*{_PLAIN}\s*\)\s*")
_NAMED_CAST = lazy_pattern(rf"\b(?:reinterpret|static)_cast\s*<\s*{_PLAIN}\s*>\s*(?=\()")
_INITIALISED = lazy_pattern(rf"(?<=[;{{}}])\s*{_PLAIN}\s*\w+\s*=\s*")
_PARAMETER = lazy_pattern(rf"\s*{_PLAIN}\s*\w*\s*")
_CAST_TO_GM = lazy_pattern(r"(?:\(|\w+_cast\s*<)[\w\s:]*\b__gm__\b[\w\s:]*\*\s*[)>]")
_POINTER = lazy_pattern(r"(?:this\s*->\s*)?(\w+)\b(?!\s*(?:[\[(.<?]|->|::|[=!]=|&&|\|\|))")
_ADDRESS_OF_TENSOR = lazy_pattern(r"(?:this\s*->\s*)?(\w+)\s*(?:\[[^][]*\]\s*)?\.\s*GetPhyAddr\b")
_BUILT_IN = lazy_pattern(r"float|half|bfloat16_t|u?int\d*(?:_t)?|char|bool|void")


class AddressSpaces:
    def __init__(self, code: str, outside: str, heads: Mapping[str, Sequence[str]]) -> None:
        """`outside` is the code between functions. `heads` has those of all functions, by name."""
        self._code, self._outside, self._heads = code, outside, heads

    def dropped(self, start: int, stop: int) -> Iterator[tuple[int, str]]:
        """Each place within one function, with the text of the pointer."""
        for pattern in (_CAST, _NAMED_CAST, _INITIALISED):
            for found in pattern.finditer(self._code, start, stop):
                if self._is_plain(found["base"]) and (pointer := self._into_gm(start, found.end())):
                    yield found.end(), pointer
        for call in re.compile(r"\b(\w+)\s*\(").finditer(self._code, self._code.find("{", start), stop):
            plain = self._plain_parameters(call[1])
            for number, at in enumerate(_arguments(self._code, call.end() - 1) if plain else ()):
                if number in plain and (pointer := self._into_gm(start, at)):
                    yield at, pointer

    def _is_plain(self, base: str) -> bool:
        """Another name may stand for a type with a qualifier."""
        if _BUILT_IN.fullmatch(base):
            return True
        return (
            base != "auto" and not self._has_qualified_arguments and base.split("::")[-1] not in self._aliases
        )

    @functools.cached_property
    def _has_qualified_arguments(self) -> bool:
        return re.search(r"(?<!_cast)(?<!_cast )<\s*(?:const\s+)?__gm__", self._code) is not None

    @functools.cached_property
    def _aliases(self) -> set[str]:
        found = re.findall(r"\busing\s+(\w+)\s*=|\btypedef\b[^;{]*?(\w+)\s*;", self._code)
        return set(map("".join, found))

    def _plain_parameters(self, name: str) -> set[int]:
        if len(heads := self._heads.get(name, ())) != 1 or not (
            opening := re.search(rf"\b{name}\s*\(", heads[0])
        ):
            return set()
        head = heads[0]
        starts = [*_arguments(head, opening.end() - 1), closing(head, opening.end() - 1) + 1]
        parameters = (_PARAMETER.fullmatch(head[at : after - 1]) for at, after in pairwise(starts))
        # A template's parameter takes the qualifier with it.
        return {
            number for number, each in enumerate(parameters) if each and _BUILT_IN.fullmatch(each["base"])
        }

    def _into_gm(self, start: int, at: int) -> str | None:
        """What the expression at this place is called, if it surely points into GM."""
        at = re.compile(r"\s*").match(self._code, at).end()  # type: ignore[union-attr]
        if _CAST_TO_GM.match(self._code, at):
            return "this value"
        if self._code.startswith("(", at):
            return None if _CAST.match(self._code, at) else self._into_gm(start, at + 1)
        if tensor := _ADDRESS_OF_TENSOR.match(self._code, at):
            kinds = set(re.findall(rf"\b(\w+)(?:<[^;(){{}}]*?>)?[\s&]+{tensor[1]}\b\s*[,;=)]", self._code))
            return f"the address of {tensor[1]}" if kinds == {"GlobalTensor"} else None
        if not (pointer := _POINTER.match(self._code, at)):
            return None
        types = _types_of(pointer[1], self._code[start:at])[-1:] or _types_of(pointer[1], self._outside)
        return (
            pointer[1] if types and all("__gm__" in each and each.count("*") == 1 for each in types) else None
        )


def _types_of(name: str, code: str) -> list[str]:
    """In each declaration of a pointer or reference of this name, or of an `auto`."""
    ends = (each.start() + 1 for each in re.finditer(rf"(?:[*&]|auto\s)\s*(?:const\s+)?{name}\b", code))
    types = (re.split(r"[;{}(),=]", code[max(end - 200, 0) : end])[-1] for end in ends)
    return [each for each in types if re.search(r"\w", each)]


def _arguments(code: str, opening: int) -> Iterator[int]:
    """Where each begins. The comma of a template's arguments ends the list, as what follows is in doubt."""
    at, end, is_in_doubt = opening + 1, closing(code, opening), False
    yield at
    while at < end:
        if code[at] in "([{":
            at = closing(code, at)
        is_in_doubt = (is_in_doubt or code[at] == "<") and code[at] != ">"
        if code[at] == ",":
            if is_in_doubt:
                return
            yield at + 1
        at += 1
