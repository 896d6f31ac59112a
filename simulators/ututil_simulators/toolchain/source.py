"""C++ text: reading it, and finding its brackets and declarations."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ututil_dumps.base.errors import InputError

_COMMENT_OR_LITERAL = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])*'""",
    re.S,
)
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.M)
_BRACKET = re.compile(r"[][(){}]")


class Declaration(msgspec.Struct, frozen=True):
    start: int
    stop: int
    head: str  # up to its body or semicolon
    namespaces: tuple[str, ...]

    @property
    def body_start(self) -> int:
        return self.start + len(self.head)


def read_source(path: Path) -> str:
    """Decoded as paths are, so that in any locale its bytes, GBK too, reach the compiler unchanged."""
    try:
        return os.fsdecode(re.sub(rb"\r\n?", b"\n", path.read_bytes().removeprefix(codecs.BOM_UTF8)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def blank(match: re.Match[str] | str) -> str:
    text = match if isinstance(match, str) else match[0]
    return "\n".join(" " * len(line) for line in text.split("\n"))


def without_comments(text: str) -> str:
    """The text with comments and literals blanked, every other character in its place."""
    return _COMMENT_OR_LITERAL.sub(blank, text)


def code_only(text: str) -> str:
    """Like `without_comments`, and without directives too."""
    return DIRECTIVE.sub(blank, without_comments(text))


def closing(code: str, start: int) -> int:
    """Where the bracket that opens at `start` is closed, or else the end of the code."""
    depth = 0
    for bracket in _BRACKET.finditer(code, start):
        depth += 1 if bracket[0] in "([{" else -1
        if depth == 0:
            return bracket.start()
    return len(code)


def declarations(code: str) -> Iterator[Declaration]:
    """The declarations at namespace level."""
    scopes: list[str] = []
    start = depth = head_end = parentheses = 0
    for token in re.finditer(r"[{};()]", code):
        if depth == 0:
            # The braces of a default argument are no body.
            parentheses = max(parentheses + (token[0] == "(") - (token[0] == ")"), 0)
        if parentheses or token[0] in "()":
            continue
        if depth == 0:
            head_end = token.start()
            if token[0] == "}":
                del scopes[-1:]
                start = token.end()
                continue
            if token[0] == "{" and (
                scope := re.search(r"\b(?:namespace\s*([\w:]*)|extern)$", code[start:head_end].rstrip())
            ):
                scopes.append(scope[1] or "")
                start = token.end()
                continue
        depth += {"{": 1, "}": -1, ";": 0}[token[0]]
        if depth == 0:
            yield Declaration(start, token.end(), code[start:head_end], tuple(filter(None, scopes)))
            start = token.end()


def split_list(code: str) -> list[str]:
    """The parameters in what stands between a function's parentheses, without their default values."""
    parts, depth, start = [], 0, 0
    for token in re.finditer(r"<<|->|[][(){}<>,]|$", code):
        depth += (token[0] in ("(", "<", "[", "{")) - (token[0] in (")", ">", "]", "}"))
        if not token[0] or (depth <= 0 and token[0] == ","):
            parts.append(" ".join(code[start : token.start()].partition("=")[0].split()))
            start = token.end()
    return [part for part in parts if part not in ("", "void")]
