"""The loops in a kernel's source, for SIMT threads, whose turns the machine does not hear one by one."""

import ast
import functools
import re
from pathlib import Path
from typing import NamedTuple

from ututil_dumps.base.findings import Caller
from ututil_simulators.emulator.machine.sites import Site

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


class SourceLoops:
    """The launch's loops, by the sites within them."""

    def __init__(self) -> None:
        self._loops_of = functools.cache(_read_loops)
        self.loops_around = functools.cache(self._loops_around)

    def steady_state(self) -> None:
        """It only saves work."""

    def _loops_around(self, site: Site) -> list[Loop]:
        """Those around the line, or else around its nearest caller that has any. The innermost is last."""
        for file, line in [(each.file, each.line) for each in (Caller(site.file, site.line), *site.callers)]:
            if around := [loop for loop in self._loops_of(file) if loop.first <= line <= loop.last]:
                return around
        return []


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
