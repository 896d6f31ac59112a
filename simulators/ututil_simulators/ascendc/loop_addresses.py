"""Gives the C API's address registers the indices of the loops around them, which the chip counts itself.

The rewrite works on preprocessed text. A call that it cannot place stays undeclared, and is refused by name.
"""

import re
from collections.abc import Iterator

from ututil_simulators.ascendc.dialect import Edit
from ututil_simulators.toolchain.source import closing, split_list

_CALL = re.compile(r"\basc_(?:update_addr|create_iter)_reg_b(8|16|32)\s*\(")
_LOOP = re.compile(r"\b(?:for|while)\s*\(")
_FROM_ZERO = re.compile(r"[^;=]*?\b(\w+)\s*=\s*0[uU]?\s*;[^;]*;\s*(?:\+\+\s*\1|\1\s*\+\+|\1\s*\+=\s*1)\s*")


def edits(code: str) -> Iterator[Edit]:
    calls = list(_CALL.finditer(code))
    loops = list(_loops(code)) if calls else []
    for call in calls:
        strides = split_list(code[call.end() : closing(code, call.end() - 1)])
        indices = [index for start, stop, index in loops if start < call.start() < stop]
        if len(indices) == len(strides) and all(indices):
            yield call.start(), call.end(), f"::ututil::address_at<{call[1]}>({{{', '.join(indices)}}}, "


def _loops(code: str) -> Iterator[tuple[int, int, str]]:
    """Where each loop's block opens and closes, and its index, if that counts up from 0."""
    for loop in _LOOP.finditer(code):
        head = closing(code, loop.end() - 1)
        if body := re.compile(r"\s*\{").match(code, head + 1):
            counted = _FROM_ZERO.fullmatch(code, loop.end(), head)
            yield body.end() - 1, closing(code, body.end() - 1), counted[1] if counted else ""
