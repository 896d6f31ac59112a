"""Rewrites what the Ascend C compiler accepts and a host compiler cannot, once that compiler has refused it.

Each rewrite works on preprocessed text, keeps its meaning, and keeps every line where it was.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.compiler import source_name
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import blank, closing, split_list

Edit = tuple[int, int, str]  # from, to, and the new text

_SPACE = lazy_pattern(r"\b__(?:gm|ubuf|local_mem)__\b")
_FUNCTION = lazy_pattern(r"\b(\w+)\s*\(([^(){};=]*\b__(?:gm|ubuf|local_mem)__\b[^(){};=]*)\)\s*(const\s*)?\{")
_AMBIGUOUS_CHOICE = lazy_pattern(
    r"^(.+?):(\d+):(\d+): error: "
    r"(?:operands to '?\?:'? have different types|conditional expression is ambiguous)",
    re.M,
)


def repair(header: str, text: str, complaints: str) -> str:
    unit = Preprocessed(text)
    edits: list[Edit] = []
    if re.search("redefinition of|cannot be (overloaded|redeclared)", complaints):
        edits = list(_merged_overloads(unit))
    if not edits and "Field<" in complaints and "ututil::number" not in text:
        edits = list(_plain_fields(header, unit))
    edits = edits or list(_typed_choices(unit, complaints))
    for start, stop, new in sorted(set(edits), reverse=True):
        text = text[:start] + new + text[stop:]
    return text


def _plain_fields(header: str, unit: Preprocessed) -> Iterator[Edit]:
    """A parameter struct's field is a class here, to notice narrowing. Templates want its number."""
    lists = re.findall(r'encode_record\("\w+",\s*"([^"]*)"', header)
    names = set(re.findall(r"\w+", " ".join(lists)))
    for use in re.finditer(r"(?:\.|->)\s*(\w+)(?=\s*[,);:])", unit.code):
        if use[1] in names:
            yield use.end(), use.end(), "->*::ututil::number"


def _typed_choices(unit: Preprocessed, complaints: str) -> Iterator[Edit]:
    """In `ready ? h : 0`, our classes for 16-bit floats convert both ways, so the type must be spelled."""
    places = {
        (source_name(file), int(line), int(at)) for file, line, at in _AMBIGUOUS_CHOICE.findall(complaints)
    }
    code, done = unit.code, 0
    for mark in re.finditer(r"\?", code) if places else ():
        column = mark.start() - code.rfind("\n", 0, mark.start())
        if mark.start() < done or (*unit.place(mark.start()), column) not in places:
            continue
        colon = _operand_end(code, mark.end())
        done = _operand_end(code, colon + 1)
        first, second = code[mark.end() : colon], code[colon + 1 : done]
        if "ututil::Either" not in first:
            types = ", ".join(f"decltype({' '.join(operand.split())})" for operand in (first, second))
            for start, stop in ((mark.end(), colon), (colon + 1, done)):
                yield start, start, f" static_cast<::ututil::Either<{types}>>("
                yield stop, stop, ")"


def _operand_end(code: str, start: int) -> int:
    choices = 0
    while token := re.compile(r"::|\w<[\w\s:,*]*>(?=\s*\()|[][(){},;?:]").search(code, start):
        start = closing(code, token.start()) + 1 if token[0] in "([{" else token.end()
        choices += (token[0] == "?") - (token[0] == ":")
        if choices < 0 or token[0] in ")]},;":
            return token.start()
    return len(code)


class _Function(msgspec.Struct, frozen=True):
    start: int
    body: int  # where its brace opens
    stop: int
    parameters: list[str]

    @property
    def names(self) -> list[str | None]:
        found = (re.search(r"[\w>][\s*&]+(\w+)$", _SPACE.sub("", each)) for each in self.parameters)
        return [name and name[1] for name in found]

    @property
    def types(self) -> list[str]:
        return [each.removesuffix(name or "") for each, name in zip(self.parameters, self.names, strict=True)]

    @property
    def spaces(self) -> list[str]:
        return ["".join(_SPACE.findall(each)).replace("local_mem", "ubuf") for each in self.parameters]


def _merged_overloads(unit: Preprocessed) -> Iterator[Edit]:
    """Overloads on __gm__ and __ubuf__ are one function here, which asks where its pointers point."""
    for overloads in _overloads(unit.code):
        first = overloads[0]
        columns = zip(*(each.spaces for each in overloads), strict=True)
        varied = [index for index, spaces in enumerate(columns) if len(set(spaces)) > 1]
        choices = {tuple(each.spaces[index] for index in varied) for each in overloads}
        if len(choices) < len(overloads) or not all(itertools.chain(*choices)):
            continue  # truly defined twice, or for the stack too: the compiler's error stands
        opening = unit.code.rindex("(", first.start, first.body)
        listed = ", ".join(f"{each} ututil_{index}" for index, each in enumerate(first.types))
        text = f"({listed}{unit.code[closing(unit.code, opening) : first.body]}{{"
        for each in overloads:
            test = " && ".join(
                f"{'!' if each.spaces[index] == '__gm__' else ''}::ututil::is_in_ub(ututil_{index})"
                for index in varied
            )
            names = "".join(
                f"auto& {name} = ututil_{index}; " for index, name in enumerate(each.names) if name
            )
            text += (
                f"if ({test}) {{ {names}{unit.marker(each.body)}{unit.text[each.body : each.stop]} }} else "
            )
            if each is not first:
                yield each.start, each.stop, blank(unit.code[each.start : each.stop]) + unit.marker(each.stop)
        yield opening, first.stop, f"{text}__builtin_trap(); }}{unit.marker(first.stop)}"


def _overloads(code: str) -> list[list[_Function]]:
    """The functions of one scope that differ in nothing but address spaces and the names of parameters."""
    groups = defaultdict(list)
    for match in _FUNCTION.finditer(code):
        before = max(code.rfind(mark, 0, match.start()) for mark in ";{}") + 1
        label = re.match(r"(?:\s*(?:public|private|protected)\s*:)?\s*", code[before : match.start()])
        start, body = before + (label.end() if label else 0), match.end() - 1
        function = _Function(start, body, closing(code, body) + 1, split_list(match[2]))
        signature = _SPACE.sub(
            "", f"{code[start : match.end(1)]}({','.join(function.types)}){match[3] or ''}"
        )
        groups[_scope(code, start), "".join(signature.split())].append(function)
    return [functions for functions in groups.values() if len(functions) > 1]


def _scope(code: str, offset: int) -> tuple[int, ...]:
    """Where the braces around an offset open."""
    opened: list[int] = []
    for brace in re.compile("[{}]").finditer(code, 0, offset):
        opened = [*opened, brace.start()] if brace[0] == "{" else opened[:-1]
    return tuple(opened)
