"""Reads what a compiler made of each function before any optimisation: LLVM's IR, or GCC's SSA dump.

By then templates are instantiated, constants are folded and dead branches are gone.
"""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.compiler import is_users, source_name

Action = Literal["call", "double", "floating", "from unsigned", "to unsigned", "other"]


class Step(NamedTuple):
    action: Action  # the unsigned conversions are to and from a floating type
    file: str
    line: int
    column: int
    callee: str = ""  # its symbol


# The steps of each function that the user wrote, by its symbol.
Listing = dict[str, list[Step]]

_LLVM_FUNCTION = lazy_pattern(r'^define [^@\n]*@"?([^"(]+)"?\(.*!dbg !(\d+) \{\n((?:.*\n)*?)\}', re.M)
_LLVM_STEP = lazy_pattern(r"^ +(?:%\S+ = )?(\w+) (.*), !dbg !(\d+)", re.M)
_LLVM_ARITHMETIC = {"fadd", "fsub", "fmul", "fdiv", "fneg", "fcmp", "fpext", "fptrunc", "sitofp", "fptosi"}
_GCC_FUNCTION = lazy_pattern(r"^;; Function .* \((\S+), funcdef_no.*\n", re.M)
_GCC_PLACE = r"\[([^\n]+?):(\d+):(\d+)(?: discrim \d+)?\] "
_GCC_STEP = lazy_pattern(rf"^ +{_GCC_PLACE}(.*)", re.M)
_GCC_UNSIGNED = lazy_pattern(r"\b(?:unsigned|uint\d+_t|size_t)\b[^*&]*$")
_GCC_FLOATING = lazy_pattern(r"\b(?:float|double|half|_Float16|float\d+_t)$")


def read_llvm(text: str) -> Listing:
    files = {
        number: _users_file(os.path.join(_unescaped(folder), _unescaped(name)))  # noqa: PTH118
        for number, name, folder in re.findall(
            r'\n!(\d+) = !DIFile\(filename: "([^"]*)", directory: "([^"]*)"', text
        )
    }
    homes = dict(re.findall(r"\n!(\d+) = distinct !DISubprogram\(.*?\bfile: !(\d+)", text))
    places = {
        number: (int(line), int(column))
        for number, line, column in re.findall(r"\n!(\d+) = !DILocation\(line: (\d+), column: (\d+)", text)
    }
    listing = {}
    for symbol, number, body in _LLVM_FUNCTION.findall(text):
        if file := files.get(homes.get(number, "")):
            listing[symbol] = [
                Step(action, file, *places[place], callee)
                for opcode, operands, place in _LLVM_STEP.findall(body)
                if place in places
                for action, callee in _llvm_actions(opcode, operands)
            ]
    return listing


def _llvm_actions(opcode: str, operands: str) -> Iterator[tuple[Action, str]]:
    if opcode == "call" and (callee := re.search(r'@"?([^"( ]+)"?\(', operands)):
        if callee[1].startswith("llvm.fmuladd"):
            yield from _floating(operands)
        # Some of the C library's functions have instructions of their own.
        name = re.sub(r"^llvm\.(\w+)\.f\d+$", r"\1", callee[1])
        yield "call", {"maxnum": "fmax", "minnum": "fmin"}.get(name, name)
    elif opcode in ("uitofp", "fptoui") and not re.search(r"\bi1\b", operands):  # not a bool
        yield ("from unsigned" if opcode == "uitofp" else "to unsigned"), ""
        if "double" in operands:
            yield "double", ""
    elif opcode in _LLVM_ARITHMETIC:
        yield from _floating(operands)
    else:
        yield "other", ""


def _floating(operands: str) -> Iterator[tuple[Action, str]]:
    yield "floating", ""
    if "double" in operands:
        yield "double", ""


def _unescaped(name: str) -> str:
    spelled = re.sub(
        rb"\\(\\|\w\w)", lambda each: bytes.fromhex(each[1].decode().replace("\\", "5c")), os.fsencode(name)
    )
    return os.fsdecode(spelled)


def aliases_in(code: str) -> dict[str, str]:
    """What each name stands for, if it always stands for the same. A trait's `type` does not."""
    found = re.findall(r"\busing\s+(\w+)\s*=\s*([^;]*?)\s*;", code)
    found += [(name, meaning) for meaning, name in re.findall(r"\btypedef\s+([^;{]*?)\s+(\w+)\s*;", code)]
    meanings = Counter(name for name, _ in set(found))
    return {name: meaning for name, meaning in found if meanings[name] == 1 and name != "type"}


def read_gcc(text: str, source: str) -> Listing:
    """The dump calls a type by the alias that the source has for it."""
    aliases = aliases_in(source)
    users_file = functools.cache(_users_file)
    _, *parts = _GCC_FUNCTION.split(text)
    listing = {}
    for symbol, body in zip(parts[::2], parts[1::2], strict=True):
        first = _GCC_STEP.search(body)
        if not first or not users_file(first[1]):
            continue
        declared = body[: first.start()]
        types = {name: kind for kind, name in re.findall(r"([\w *&]+) ([\w.]+)(?=[,;)])", declared)}
        listing[symbol] = [
            Step(action, users_file(file), int(line), int(column), callee)
            for file, line, column, statement in _GCC_STEP.findall(body)
            if users_file(file)
            for action, callee in _gcc_actions(statement, types, aliases)
        ]
    return listing


def _gcc_actions(
    statement: str, types: dict[str, str], aliases: dict[str, str]
) -> Iterator[tuple[Action, str]]:
    def meant(name: str) -> str:
        return aliases.get(name.rpartition(" ")[2], name)

    def type_of(value: str) -> str:
        return meant(types.get(value) or types.get(re.sub(r"_\d+$", "", value), ""))

    if call := re.match(r"(?:.*? = )?(?!if\b|switch\b)([\w.]+) \(", statement):
        yield "call", call[1].removeprefix("__builtin_")
        return
    yield "other", ""
    if cast := re.match(r"\S+ = \(([\w ]+)\) ([\w.]+)", statement):
        target, source = meant(cast[1]), type_of(cast[2])
        if _GCC_FLOATING.search(target) and _GCC_UNSIGNED.search(source):
            yield "from unsigned", ""
        elif _GCC_FLOATING.search(source) and _GCC_UNSIGNED.search(target):
            yield "to unsigned", ""
        if target.endswith("double") != source.endswith("double"):
            yield "double", ""
    elif (
        sums := re.match(r"(?:\S+ = |if \()([\w.+-]+)(?:\(D\))? [-+*/<>=!]=? ([\w.+-]+)", statement)
    ) and any(type_of(value).endswith("double") for value in sums.groups()):
        yield "double", ""


def _users_file(spelled: str) -> str:
    name = source_name(spelled)
    return name if is_users(name) else ""
