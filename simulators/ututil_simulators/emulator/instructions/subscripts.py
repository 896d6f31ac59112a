"""Tells whether a C++ subscript is only loaded from. Compilers report a bad index, but not its use."""

import re

_NOT_CODE = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|^[ \t]*#[^\n]*""", re.S | re.M
)
_NAME = re.compile(rb"\s*(?:\.|->|::)\s*\w+")
_ASSIGNED = re.compile(rb"\s*(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))")
# Before it: an increment, the address operator, or a reference that is bound to it.
_EXPOSED = re.compile(rb"(?:\+\+|--|[(,=]\s*&|[\w>]\s*&\s*\w+\s*=)\s*\Z")
_CONSTANT = re.compile(rb"\bconst\b[^;{}(]*=\s*\Z")
_STATEMENT_START = re.compile(rb"(?:\A|[;{})]|\belse|\bdo)\s*\Z")
_KEYWORD = re.compile(rb"\b(?:if|while|switch)\s*\Z")
_CALLEE = re.compile(rb"(?!(?:if|while|switch|for|return)\b)\b[\w:.]+(?:->\w+)*(?:<[^;{}()]*>)?\s*\Z")


def is_load(text: bytes, at: int) -> bool:
    """False for a store, and for an element that is handed to code that may store to it.

    The text is preprocessed. g++ points at the closing bracket, and clang at the start of the expression.
    """
    text = _NOT_CODE.sub(lambda found: b" " * len(found[0]), text)
    start = _start_of(text, at + 1) if text[at : at + 1] == b"]" else at
    end, is_subscript, is_method = _end_of(text, start)
    # A macro puts its argument in brackets.
    while text[:start].rstrip().endswith(b"(") and text[end:].lstrip().startswith(b")"):
        opening = len(text[:start].rstrip()) - 1
        if _CALLEE.search(text, 0, opening) or _KEYWORD.search(text, 0, opening):
            break
        start, (end, _, is_called) = opening, _end_of(text, opening)
        is_method |= is_called
    if not is_subscript or is_method or _ASSIGNED.match(text, end):
        return False
    if _EXPOSED.search(text, 0, start) and not _CONSTANT.search(text, 0, start):
        return False
    return not _is_argument_of_statement(text, start, end)


def _partner(text: bytes, at: int, step: int) -> int:
    """Going forwards or backwards from `at`, the first bracket that has no partner on the way."""
    depth = 0
    while 0 <= at < len(text):
        depth += step * ((text[at] in b"([{") - (text[at] in b")]}"))
        if depth < 0:
            break
        at += step
    return at


def _start_of(text: bytes, end: int) -> int:
    """Of an expression such as `this->rows[i].cells[j]`."""
    while True:
        end = len(text[:end].rstrip())
        if text[end - 1 : end] == b"]":
            end = max(_partner(text, end - 2, -1), 0)
            continue
        if text[end - 1 : end] == b")":
            return max(_partner(text, end - 2, -1), 0)
        found = re.search(rb"(\.|->|::)?\s*(\w*)\Z", text[:end])
        if not found or not found[1]:
            return found.start(2) if found else end
        end = found.start()


def _end_of(text: bytes, start: int) -> tuple[int, bool, bool]:
    """Also whether it has a subscript, and a call after one."""
    first = re.compile(rb"\w*").match(text, start)
    end, is_subscript, is_method = first.end() if first else start, False, False
    while True:
        following = len(text) - len(text[end:].lstrip())
        bracket = text[following : following + 1]
        if name := _NAME.match(text, end):
            end = name.end()
        elif bracket in (b"[", b"("):
            end = _partner(text, following + 1, 1) + 1
            is_method |= is_subscript and bracket == b"("
            is_subscript |= bracket == b"[" or (following == start and b"[" in text[start:end])
        else:
            return end, is_subscript, is_method


def _is_argument_of_statement(text: bytes, start: int, end: int) -> bool:
    """Such a call, like `swap(a[i], b);`, either uses the value or writes the element."""
    if not text[:start].rstrip().endswith((b"(", b",")) or not text[end:].lstrip().startswith((b")", b",")):
        return False
    opening, closing = _partner(text, start - 1, -1), _partner(text, end, 1)
    callee = _CALLEE.search(text, 0, max(opening, 0))
    ends = text[closing + 1 :].lstrip().startswith(b";")
    return bool(callee and ends and _STATEMENT_START.search(text, 0, callee.start()))
