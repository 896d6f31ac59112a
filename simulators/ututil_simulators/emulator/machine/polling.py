"""Cores that wait for each other by reading GM in a loop.

Such a core must let the others run, and what it reads orders it after the writer. A flag that is already set
is read only once, so the loop cannot be seen by running it. It is found in the source instead.
"""

import ast
import functools
import re
from pathlib import Path
from typing import NamedTuple

from ututil_dumps.base.findings import Caller
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.sites import Site

_LONGEST = 40  # lines of a polling loop
_PATIENCE = 1 << 15  # ticks, after which a core gives way even if no such loop is found
_NO_CODE = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"')
_LOOP = re.compile(r"\b(?:while|for)\s*\(|\bdo\b")
_CLOSERS = {"(": ")", "{": "}"}


class Loop(NamedTuple):
    first: int
    last: int
    condition: str
    text: str

    @property
    def open_ended(self) -> bool:
        """Whether it ends on something that it reads, and not on a count."""
        condition = self.condition.strip()
        if condition in ("", "1", "true", "True") or re.search(r"[\w>]\s*\(|\*\s*\w+\s*[!=<>]", condition):
            counted = re.findall(r"(\w+)\s*(?:\+\+|--|[-+]=)|(?:\+\+|--)\s*(\w+)", self.text)
            names = {name for pair in counted for name in pair if name}
            return not any(re.match(rf"{name}\b", condition) for name in names)
        return any(
            re.search(rf"\b{name}\s*=(?!=)(?!\s*{name}\b)", self.text)
            for name in re.findall(r"[A-Za-z_]\w*", condition)
        )


class Polls:
    """The launch's polling loops, by the sites within them."""

    def __init__(self) -> None:
        self._loops_of = functools.cache(_read_loops)
        self.loops_around = functools.cache(self._loops_around)
        self.loop_around = functools.cache(self._loop_around)

    def steady_state(self) -> None:
        """It only saves work."""

    def _loops_around(self, site: Site) -> list[Loop]:
        """Those around the line, or else around its nearest caller that has any. The innermost is last."""
        for file, line in [(each.file, each.line) for each in (Caller(site.file, site.line), *site.callers)]:
            if around := [loop for loop in self._loops_of(file) if loop.first <= line <= loop.last]:
                return around
        return []

    def _loop_around(self, site: Site) -> Loop | None:
        """The innermost of them that may poll."""
        return next(filter(_may_poll, reversed(self.loops_around(site))), None)


def _may_poll(loop: Loop) -> bool:
    return loop.last - loop.first < _LONGEST and loop.open_ended


class Waiting:
    def __init__(self) -> None:
        self.flushed_in: Loop | None = None  # where it last emptied its scalar cache


def give_way(core: Core) -> None:
    """For the calls of which each turn of a polling loop has at least one."""
    machine = core.machine
    if machine.blocks_at_once * len(machine.core_ids) > 1:
        core.gives_way_at = core.gives_way_at or machine.tick + _PATIENCE
        if machine.state(Polls).loop_around(core.site) or machine.tick >= core.gives_way_at:
            core.pause()
            core.gives_way_at = machine.tick + _PATIENCE


def _read_loops(file: str) -> list[Loop]:
    """Outer loops come before inner ones."""
    path = Path(file)
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    return _python_loops(text) if path.suffix == ".py" else _cpp_loops(text)


def _python_loops(text: str) -> list[Loop]:
    try:
        nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.While | ast.For)]
    except SyntaxError:  # it has been edited since it was loaded
        return []
    return [
        Loop(
            node.lineno,
            node.end_lineno or node.lineno,
            ast.unparse(node.test) if isinstance(node, ast.While) else "0",
            ast.unparse(node),
        )
        for node in nodes
    ]


def _cpp_loops(text: str) -> list[Loop]:
    text = _NO_CODE.sub(lambda match: "\n" * match[0].count("\n"), text)
    loops, tails = [], set()
    for match in _LOOP.finditer(text):
        if match.start() in tails:
            continue
        if match[0] == "do":
            tail = _LOOP.search(text, _statement_end(text, match.end()))
            if not tail or not tail[0].startswith("while"):
                continue
            tails.add(tail.start())
            end = _group_end(text, tail.end() - 1)
            condition, start = text[tail.end() : end - 1], match.start()
            if condition.strip() in ("0", "false"):  # a macro's wrapper
                continue
        else:
            head = _group_end(text, match.end() - 1)
            condition, start, end = text[match.end() : head - 1], match.start(), _statement_end(text, head)
            if match[0].startswith("for"):
                condition = "0" if condition.strip("; \t\n") else ""
        first = text.count("\n", 0, start) + 1
        loops.append(Loop(first, first + text.count("\n", start, end), condition, text[start:end]))
    return loops


def _statement_end(text: str, start: int) -> int:
    mark = re.compile(r"[;{]").search(text, start)
    if mark is None:
        return len(text)
    return mark.end() if mark[0] == ";" else _group_end(text, mark.start())


def _group_end(text: str, start: int) -> int:
    """Just past the bracket that closes the one at `start`."""
    opener, depth = text[start], 0
    for mark in re.compile(f"[{opener}{_CLOSERS[opener]}]").finditer(text, start):
        depth += 1 if mark[0] == opener else -1
        if not depth:
            return mark.end()
    return len(text)
