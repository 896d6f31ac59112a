"""Finds the kernel entries and the structs in preprocessed code."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import Declaration, closing, split_list

_ATTRIBUTE = lazy_pattern(
    r"\[\[.*?\]\]|\b(?:__attribute__|__mix__|__launch_bounds__|alignas)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
)
_ENTRY = lazy_pattern(r"\bvoid\s+(?:__\w+__\s+)*(\w+)\s*\(")
_QUALIFIER = lazy_pattern(r"\b(?:const|volatile|struct|class|enum|__\w+__|__restrict)\b|&")
_NUMBER = lazy_pattern(r"u?int\d+_t|size_t|bool|char|short|int|long|(un)?signed|float|double|half|bfloat16_t")


class Parameter(msgspec.Struct, frozen=True):
    name: str
    is_pointer: bool | None  # None for a typedef or a template's parameter: only its type can tell
    is_used: bool


class Entry(msgspec.Struct, frozen=True):
    name: str  # with its namespaces
    file: str
    line: int
    head: str  # the declaration up to the parameters, with its qualifiers
    parameters: tuple[Parameter, ...]

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def is_template(self) -> bool:
        return re.search(r"\btemplate\s*<", self.head) is not None

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}: {self.name}"


class Struct(msgspec.Struct, frozen=True):
    name: str  # with its namespaces
    members: frozenset[str]  # none for a class with device functions, which is no tiling


def find_structs(code: str, declared: Sequence[Declaration]) -> Iterator[Struct]:
    for declaration in declared:
        head = _ATTRIBUTE.sub("", declaration.head)
        opening = re.match(r"\s*(typedef\s+)?(?:struct|class)\b\s*(\w*)", head)
        if not opening or code[declaration.body_start] != "{":
            continue
        after = re.compile(r"\s*(\w+)\s*;").match(code, declaration.stop)
        body = code[declaration.body_start : declaration.stop]
        members = frozenset(() if "__aicore__" in body else re.findall(r"(\w+)\s*[;,=\[{]", body))
        for name in filter(None, [opening[2], opening[1] and after and after[1]]):
            yield Struct("::".join([*declaration.namespaces, name]), members)


def find_entries(
    unit: Preprocessed, declared: Sequence[Declaration], structs: Sequence[Struct]
) -> Iterator[Entry]:
    """Those that are defined, and not merely declared."""
    code, struct_names = unit.code, {struct.name.rpartition("::")[2] for struct in structs}
    for declaration in declared:
        if "__global__" not in declaration.head or code[declaration.body_start] != "{":
            continue
        plain = _ATTRIBUTE.sub(lambda match: " " * len(match[0]), declaration.head)
        if match := _ENTRY.search(plain):
            body = code[declaration.body_start : declaration.stop]
            listed = split_list(plain[match.end() : closing(plain, match.end() - 1)])
            yield Entry(
                "::".join([*declaration.namespaces, match[1]]),
                *unit.place(declaration.start + match.start(1)),
                " ".join(declaration.head[: match.end()].split()),
                tuple(_parameter(index, text, body, struct_names) for index, text in enumerate(listed, 1)),
            )


def _parameter(number: int, text: str, body: str, struct_names: set[str]) -> Parameter:
    spelled = _QUALIFIER.sub(" ", re.sub(r"<.*>", " ", text))
    words = re.findall(r"\w+", re.sub(r"\w*\s*::|\[.*", " ", spelled))
    is_named = len(words) > 1 and not _NUMBER.fullmatch(words[-1])
    name = words.pop() if is_named else f"parameter{number}"
    is_pointer = True if re.search(r"[*\[]", spelled) else None
    if not is_pointer and all(word in struct_names or _NUMBER.fullmatch(word) for word in words):
        is_pointer = False
    return Parameter(name, is_pointer, re.search(rf"\b{name}\b", body) is not None)


def choose_entry(path: Path, entries: Sequence[Entry], wanted: str | None) -> Entry:
    by_name = {entry.short_name: entry for entry in entries} | {entry.name: entry for entry in entries}
    if wanted:
        if wanted not in by_name:
            raise InputError(f"{path}: no kernel entry named {wanted!r}.{did_you_mean(wanted, by_name)}")
        return by_name[wanted]
    if not entries:
        raise InputError(
            f"{path}: no kernel entry for this chip; "
            "one looks like `__global__ __aicore__ void name(GM_ADDR x, ...)`"
        )
    # An operator's kernel for one architecture is in a file such as add_apt.cpp or add_arch35.cpp.
    for stem in (path.stem, re.sub(r"_(apt|arch\d+)$", "", path.stem)):
        if stem in by_name:
            return by_name[stem]
    candidates = [entry for entry in entries if Path(entry.file).name == path.name] or entries
    names = list(dict.fromkeys(entry.name for entry in candidates))
    # op_ut_run takes the first that is extern "C", so case files written for it rely on that.
    for entry in candidates:
        if len(names) == 1 or re.search(r"\bextern\b", entry.head):
            return entry
    raise InputError(
        f"{path}: several kernel entries ({', '.join(names)}); name one with the `entry` setting"
    )
