"""Instructions that wait instead of working, and which SET_FLAG releases which WAIT_FLAG."""

import re
from typing import NamedTuple

import numpy as np

from ututil_dumps.formats.pairing import ABSENT, match_in_order
from ututil_dumps.store.stored import Instructions

# A SET lasts until the work ahead of it ends, a WAIT until its flag is set, and a barrier until both.
SYNCHRONISES = re.compile(
    r"h?(set|wait)_(flag|event|intra|cross)\w*|(\w+_)?bar(rier)?|dsb|(get|rls)_buf\w*|end(_label)?",
    re.IGNORECASE,
)
SETS = re.compile(r"set_(flag|event)", re.IGNORECASE)
WAITS = re.compile(r"h?wait_(flag|event|intra)\w*", re.IGNORECASE)
_FLAG = re.compile(r"PIPE:(\w+), ?TRIGGER ?PIPE:(\w+), ?FLAG ?ID:(0x[0-9a-f]{1,8}|\d{1,8})")


class Flag(NamedTuple):
    source: str
    target: str
    number: int


def named(instructions: Instructions, pattern: re.Pattern[str]) -> np.ndarray:
    """Which instructions have a name that the pattern matches."""
    return np.array([bool(pattern.fullmatch(name)) for name in instructions.names], bool)[instructions.name]


def parse_flag(operands: str) -> Flag | None:
    match = _FLAG.search(operands)
    return Flag(match[1], match[2], int(match[3], 16 if "x" in match[3] else 10)) if match else None


def link_flags(instructions: Instructions) -> list[tuple[int, int]]:
    """Rows of a SET and of the WAIT that it released: the oldest unused SET of that flag, if not later."""
    codes: dict[Flag, int] = {}
    sides = []
    for pattern in (SETS, WAITS):
        rows = np.flatnonzero(named(instructions, pattern) & (instructions.retire != ABSENT)).tolist()
        flags = ((row, parse_flag(instructions.operands(row))) for row in rows)
        found = [(row, codes.setdefault(flag, len(codes))) for row, flag in flags if flag]
        sides.append(np.array(found, np.int64).reshape(-1, 2).T)
    (sets, set_keys), (waits, wait_keys) = sides
    partner = match_in_order(set_keys, instructions.retire[sets], wait_keys, instructions.retire[waits])
    linked = partner != ABSENT
    return list(zip(sets[partner[linked]].tolist(), waits[linked].tolist(), strict=True))
