"""The line with which a simulator ends a block, and what those lines tell of a whole run."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_FOOTER = re.compile(
    rb"(?:\[info\] ?)?\++core: \d+,.{0,80}? tick: (\d{1,18}),.{0,80}?blkID:? (\d{1,9})\b"
    rb"(?:(?: of|,) blk[dD]im:? (\d{1,9})\b)?.*done\+"
)
_TAIL_BYTES = 1024


class Footer(NamedTuple):
    """It is copied into most of its core's logs."""

    tick: int
    block: int
    block_dim: int | None = None


def parse_footer(line: bytes) -> Footer | None:
    match = _FOOTER.match(line)
    return Footer(int(match[1]), int(match[2]), int(match[3]) if match[3] else None) if match else None


def last_footer(path: Path, size: int) -> Footer | None:
    """The footer, if a log of that size ends with one."""
    try:
        with path.open("rb") as file:
            start = file.seek(max(size - _TAIL_BYTES, 0))
            lines = file.read(size - start).rstrip().splitlines()
    except OSError:
        return None
    return parse_footer(lines[-1]) if lines else None


@lru_cache(maxsize=1024)
def all_footers(path: Path, _version: tuple[int, int]) -> list[Footer]:
    try:
        with path.open("rb") as file:
            lines = (line for line in file if b"done+" in line)
            return list(filter(None, map(parse_footer, lines)))
    except OSError:
        return []


def end_every_block(footers: Iterable[Footer]) -> bool:
    """Whether each block of the launch has ended, and each on as many sub-cores as the others."""
    footers = list(footers)
    counts = Counter(footer.block for footer in footers)
    return {footer.block_dim for footer in footers} == {len(counts)} and len(set(counts.values())) == 1
