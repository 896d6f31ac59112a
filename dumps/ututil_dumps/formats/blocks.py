"""Which block a real core was running at a given tick. With more blocks than cores it runs several."""

import re
from bisect import bisect_left

import numpy as np

from ututil_dumps.base.names import Core
from ututil_dumps.formats.emulated import RETIRE_LOG
from ututil_dumps.formats.instructions import ENDINGS
from ututil_dumps.formats.logs import REGISTER_LOG
from ututil_dumps.formats.parsed import texts_of
from ututil_dumps.formats.reader import RunReader

_BLOCK_READ = re.compile(rb"=(?:0x)?([0-9a-fA-F]{1,8}), ?SPR:BLOCKID\b")


def blocks_at(reader: RunReader, core: Core, ticks: np.ndarray, otherwise: int) -> np.ndarray:
    """The block at each tick, by the best evidence in the core's logs; `otherwise` if there is none."""
    starts = _from_registers(reader, core) or _from_reads(reader, core) or _from_footers(reader, core)
    first_ticks, blocks = np.array(sorted(starts or [(0, otherwise)], key=lambda start: start[0]), np.int64).T
    return blocks[np.maximum(np.searchsorted(first_ticks, ticks, "right") - 1, 0)]


def _from_registers(reader: RunReader, core: Core) -> list[tuple[int, int]]:
    # Rotation may have deleted the first blocks' lines: this log has one for every PC.
    if b"BLOCKID" not in reader.names or len(reader.parts(core, REGISTER_LOG)) > 1:
        return []
    return [
        (tick, block & 0xFFFFFFFF)
        for rows, _ in reader.rows(core, REGISTER_LOG)
        for tick, block in rows[rows["name"] == reader.names[b"BLOCKID"]][["tick", "value"]].tolist()
    ]


def _from_reads(reader: RunReader, core: Core) -> list[tuple[int, int]]:
    """A block reads its own number some time after the one before it has ended."""
    endings = [reader.names[name] for name in ENDINGS if name in reader.names]
    ends, reads = [-1], []
    for rows, operands in reader.rows(core, RETIRE_LOG):
        ends += rows["tick"][np.isin(rows["name"], endings)].tolist()
        if b"SPR:BLOCKID" in operands:
            chosen = rows["name"] == reader.names.get(b"MOV_XD_SPR", -1)
            for tick, text in zip(
                rows["tick"][chosen].tolist(), texts_of(rows, operands, chosen), strict=True
            ):
                if match := _BLOCK_READ.search(text):
                    reads.append((tick, int(match[1], 16)))
    ends.sort()
    return [(ends[bisect_left(ends, tick) - 1] + 1, block) for tick, block in reads]


def _from_footers(reader: RunReader, core: Core) -> list[tuple[int, int]]:
    footers = [footer for content in reader.contents(core, RETIRE_LOG) for footer in content.footers]
    previous_ends = [-1, *(footer.tick for footer in footers)]
    return [(end + 1, footer.block) for end, footer in zip(previous_ends, footers, strict=False)]
