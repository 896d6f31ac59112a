"""Finds scalar loads whose value nothing uses. The device's compiler leaves them out, but ours runs them.

The form is `T name = tensor.GetValue(i);`. The variable may be passed on to functions, and named in branches
of `if constexpr` that this build does not have.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

from ututil_simulators.toolchain.listing import Listing
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import closing, split_list

_LOAD = re.compile(
    r"(?m)^[ \t]*(?:const )?(?!return\b|else\b)[\w:]+ (\w+) ?= ?\w+(?:\.GetValue)?[(\[][\w +*-]+[)\]];[ \t]*$"
)
_MOST_CALLS = 6  # through which a value is followed


class Definition(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def head(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def stop(self) -> int: ...


class UnusedLoads:
    def __init__(self, unit: Preprocessed, functions: Sequence[Definition], compiled: Listing) -> None:
        self._unit, self._code, self._functions = unit, unit.code, functions
        self._compiled = {(step.file, step.line) for steps in compiled.values() for step in steps}

    def lines_in(self, function: Definition) -> Iterator[tuple[str, int]]:
        for load in _LOAD.finditer(self._code, function.start, function.stop):
            if not self._is_used(load[1], load.end(), function.stop, _MOST_CALLS):
                file, line = self._unit.place(load.start(1))
                yield file, line

    def _is_used(self, name: str, start: int, stop: int, calls: int) -> bool:
        code = self._code
        for use in re.compile(rf"\b{name}\b").finditer(code, start, stop):
            if "if constexpr" in code[start : use.start()] and not self._is_compiled(start, use.start()):
                continue
            parameters = self._parameters_for(use.start(), use.end()) if calls else []
            if not parameters or any(self._is_used(*each, calls - 1) for each in parameters):
                return True
        return False

    def _is_compiled(self, body: int, at: int) -> bool:
        start = max(self._code.rfind(";", 0, at), body) + 1
        start = at - len(self._code[start:at].lstrip())
        (file, first), (_, last) = self._unit.place(start), self._unit.place(self._code.find(";", at))
        return first > last or any((file, line) in self._compiled for line in range(first, last + 1))

    def _parameters_for(self, start: int, stop: int) -> list[tuple[str, int, int]]:
        """If this is a whole argument of a call that is a statement: its name and body in each overload."""
        code = self._code
        before = code[max(code.rfind(mark, 0, start) for mark in ";{}") + 1 : start]
        call = re.fullmatch(
            r"\s*(\w+)\s*(?:<[^()]*>)?\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*,)?\s*", before
        )
        if not call or not re.compile(r"\s*[,)]").match(code, stop) or re.search("[<>]", call[2] or ""):
            return []
        place, found = len(split_list(call[2] or "")), []
        for function in (each for each in self._functions if each.name == call[1]):
            opened = re.search(rf"\b{function.name}\s*\(", function.head)
            if not opened:
                return []
            listed = split_list(function.head[opened.end() : closing(function.head, opened.end() - 1)])
            named = place < len(listed) and re.fullmatch(r"(?:const )?[\w:]+ (\w+)", listed[place])
            if not named:
                return []
            found.append((named[1], function.start + len(function.head), function.stop))
        return found
