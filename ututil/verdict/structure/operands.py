"""What an instruction's operands say about memory, in the emulator's dumps and in real ones."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from ututil.verdict.structure.trace import Access
from ututil_dumps.base.dtypes import itemsize
from ututil_dumps.formats.emulated import parse_operands
from ututil_dumps.formats.moves import Move


class Located(NamedTuple):
    access: Access
    memory: str
    address: int


@lru_cache(maxsize=4096)
def _access(written: bool, dtype: str, shape: tuple[int, ...], layout: str) -> Access:
    low, high = 0, math.prod(shape) * itemsize(dtype)
    if picked := re.match(r"~(-?\d+)-(-?\d+)-", layout):
        low, high = int(picked[1]), int(picked[2])
    elif layout and high:
        reaches = [
            (length - 1) * int(stride) for length, stride in zip(shape, layout.split("x"), strict=True)
        ]
        low, high = sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches) + itemsize(dtype)
    return Access(written, dtype, shape, layout, low, high)


@lru_cache(maxsize=4096)
def emulated_operands(text: str) -> tuple[tuple[Located, ...], str]:
    """The tensor operands, and the rest as text."""
    operands = tuple(
        Located(_access(found.written, found.dtype, found.shape, found.layout), found.memory, found.address)
        for found in parse_operands(text)
    )
    return operands, re.sub(r"(?:DST|SRC|FROM|LOCK):\S+ ?|ARG:", "", text).strip(" ,")


_COUNTER = re.compile(r"\b(?:instr[ _])?id(?: is)?: ?\d+|\bexe_time: ?\w+|\bx[dnmt]:\w+,", re.IGNORECASE)
_REGISTER = re.compile(r"\bX([DNMT])\d?:(?:X\d+=)?(\w+)|\bx([dnmt])Value:(\w+)")
_ROUTE = re.compile(r"Src:(\w+), ?Dst:(\w+)|(?i:mov_([a-z\d]+)_to_([a-z\d]+)\b)")
_WORD = re.compile(r"\b[A-Za-z]\w*: ?(?!X\d)[A-Z]\w*")
_SETS_STATE = re.compile(r"mask|spr|special", re.IGNORECASE)
_BINARY = re.compile(r"v_?(add|sub|mul|div|max|min|and|or|mla|madd|sel|cmpv?)(relu)?|m?mad", re.IGNORECASE)


def scalar_constants(text: str) -> str:
    """A scalar instruction's numbers may be addresses or steps towards one, so only its words are kept."""
    return ", ".join(_WORD.findall(text))


def real_operands(name: str, text: str, move: Move | None) -> tuple[tuple[Located, ...], str]:
    """The addresses in a real instruction's registers, and the rest as text.

    Only a copy tells how far it reaches, and only in GM. Any other operand stands for its first byte.
    """
    route = _ROUTE.search(f"{text} {name}")
    source, target = (place.upper() for place in route.groups() if place) if route else ("UB", "UB")
    memories = {} if _SETS_STATE.search(name) else {"D": target, "N": source}
    if _BINARY.fullmatch(name):
        memories["M"] = source
    operands = []

    def take(match: re.Match[str]) -> str:
        role, value = (match[1] or match[3]).upper(), match[2] or match[4]
        if role not in memories or not re.fullmatch(r"(0x)?[0-9a-fA-F]{1,15}", value):
            return f"X{role}:{value}"
        memory, reach = memories[role].replace("OUT", "GM"), 1
        if move and memory == "GM":
            reach = move.size + sum(
                (n - 1) * step for n, step in ((move.bursts, move.stride), *move.loops) if n
            )
        operands.append(Located(Access(role == "D", "uint8", (1,), "", 0, reach), memory, int(value, 16)))
        return ""

    rest = _REGISTER.sub(take, _COUNTER.sub("", text))
    operands.sort(key=lambda operand: not operand.access.written)
    return tuple(operands), ", ".join(filter(None, (part.strip(" ()") for part in rest.split(","))))
