"""Gives the parts' dumps the ticks and PCs that they would have had in one process."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ututil_dumps.base.manifest import SourceLine
from ututil_dumps.formats import emulated
from ututil_simulators.emulator.machine.core_log import append
from ututil_simulators.emulator.machine.sites import Site
from ututil_simulators.emulator.machine.trace import FIRST_PC, PC_STEP

_BYTES_AT_ONCE = 1 << 20


class Visit(NamedTuple):
    """One turn that the scheduler gave to a block."""

    block: int
    ticks: int
    new_sites: int


class Numbering(NamedTuple):
    """Of one part."""

    starts: np.ndarray  # its own tick before each of its visits
    shifts: np.ndarray  # how much later that visit is in the whole launch
    pcs: dict[int, int]

    @property
    def keeps_order(self) -> bool:
        return bool((np.diff(self.shifts) >= 0).all())

    def ticks(self, own: Sequence[int]) -> list[int]:
        return (own + self.shifts[np.searchsorted(self.starts, own) - 1]).tolist()


def _in_rounds(blocks: Sequence[int], at_once: int, visits: dict[int, deque[int]]) -> Iterator[int]:
    """The blocks in the order in which one scheduler visits them. The caller takes a visit each time."""
    waiting = deque(blocks)
    slots = [waiting.popleft() for _ in range(min(len(blocks), at_once))]
    while waiting or any(visits[block] for block in slots):
        for slot, block in enumerate(slots):
            if waiting and not visits[block]:
                slots[slot] = waiting.popleft()
            if visits[slots[slot]]:
                yield slots[slot]


def number_as_one(
    blocks: Sequence[int], at_once: int, visits: list[list[Visit]], sources: list[dict[Site, SourceLine]]
) -> tuple[list[Numbering], list[SourceLine]]:
    """From each part's visits and sources: its numbering, and the sources of the whole."""
    part_of, left = {}, defaultdict[int, deque[int]](deque)
    for part, own in enumerate(visits):
        for index, visit in enumerate(own):
            part_of[visit.block] = part
            left[visit.block].append(index)
    starts = [np.cumsum([0, *(visit.ticks for visit in own[:-1])]) for own in visits]
    numberings = [Numbering(each, np.zeros_like(each), {}) for each in starts]
    unmet, met, tick = [iter(own.items()) for own in sources], dict[Site, SourceLine](), 0
    for block in _in_rounds(blocks, at_once, left):
        part, index = part_of[block], left[block].popleft()
        numbering, visit = numberings[part], visits[part][index]
        numbering.shifts[index] = tick - numbering.starts[index]
        tick += visit.ticks
        for site, source in islice(unmet[part], visit.new_sites):
            numbering.pcs[source.pc] = met.setdefault(
                site, replace(source, pc=FIRST_PC + PC_STEP * len(met))
            ).pc
    return numberings, list(met.values())


def renumber(folder: Path, dump_dir: Path, numbering: Numbering) -> None:
    """Write the dumps of `folder` into `dump_dir`."""
    pcs = {b"%08x" % own: b"%08x" % pc for own, pc in numbering.pcs.items()}
    for name in os.listdir(folder):  # noqa: PTH208 (there are three for each of thousands of cores)
        if emulated.ISSUE_LOG in name:  # it has the retire log's text
            continue
        targets = [
            f"{dump_dir}/{each}" for each in {name, name.replace(emulated.RETIRE_LOG, emulated.ISSUE_LOG)}
        ]
        with open(f"{folder}/{name}", "rb") as file:  # noqa: PTH123
            while True:
                lines = file.read(_BYTES_AT_ONCE) + file.readline()
                text = emulated.renumbered(lines, numbering.ticks, pcs)
                for target in targets:
                    append(target, [text])
                if len(lines) < _BYTES_AT_ONCE:
                    break
