"""Which of a turn's or a block's accesses to GM overlap, and so must move together when it is repeated.

Accesses that keep their distances, on bytes that nothing else has touched, are heard as they were before.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.turns import Move

Ranges = tuple[np.ndarray, np.ndarray]  # starts and stops


class Access(NamedTuple):
    move: Move
    shift: int  # how many bytes after its operand it lay


@dataclass(eq=False, slots=True)
class Tie:
    """Accesses that overlap, directly or through others."""

    ranges: Ranges  # of them all, where they were heard
    shift: int = 0  # of the first in the repeat that is under way, which the others must have too


class Tied(NamedTuple):
    tie: Tie
    heard_shift: int
    is_first: bool


def find_ties(accesses: Sequence[Access]) -> dict[int, Tied]:
    """By position among the accesses, which are in order of time. It also sets each move's `own`."""
    tied: dict[int, Tied] = {}
    for move, _ in accesses:
        move.own = False
    for memory in {move.operand.memory for move, _ in accesses if move.written}:
        numbers = [number for number, (move, _) in enumerate(accesses) if move.operand.memory is memory]
        found = _ties_in_one_memory([accesses[number] for number in numbers])
        tied |= {numbers[position]: each for position, each in found.items()}
    return tied


def _ties_in_one_memory(accesses: Sequence[Access]) -> dict[int, Tied]:
    cut = {move: move.operand.ranges() for move in {move for move, _ in accesses}}
    ranges = [(cut[move][0] + shift, cut[move][1] + shift) for move, shift in accesses]
    starts, stops = (np.sort(np.concatenate(column)) for column in zip(*ranges, strict=True))
    if (starts[1:] >= stops[:-1]).all():
        return {}
    # Between two neighbouring edges, all bytes fare alike.
    edges = np.union1d(starts, stops)
    last, written = np.full(len(edges), -1), np.zeros(len(edges), bool)
    firsts, parts = list(range(len(accesses))), []
    own = dict.fromkeys(cut, True)

    def first_of(number: int) -> int:
        while firsts[number] != number:
            firsts[number] = firsts[firsts[number]]
            number = firsts[number]
        return number

    for number, ((move, _), (lows, highs)) in enumerate(zip(accesses, ranges, strict=True)):
        parts.append(part := spread(edges.searchsorted(lows), edges.searchsorted(highs)))
        for earlier in set(last[part].tolist()) - {-1}:
            older, newer = sorted((first_of(earlier), first_of(number)))
            firsts[newer] = older
        own[move] &= not (move.written or move.atomic) and bool(written[part].all())
        last[part] = number
        written[part] |= move.written and not move.atomic
    for move, is_own in own.items():
        move.own = is_own

    groups: dict[int, list[int]] = {}
    for number in range(len(accesses)):
        groups.setdefault(first_of(number), []).append(number)
    tied: dict[int, Tied] = {}
    for first, members in groups.items():
        # Updates do not disturb each other, wherever they lie.
        if len(members) > 1 and not all(accesses[number].move.atomic for number in members):
            used = np.unique(np.concatenate([parts[number] for number in members]))
            gaps = np.flatnonzero(np.diff(used) > 1)
            tie = Tie((edges[used[np.append(0, gaps + 1)]], edges[used[np.append(gaps, -1)] + 1]))
            tied |= {number: Tied(tie, accesses[number].shift, number == first) for number in members}
    return tied


def spread(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """All numbers in these ranges."""
    lengths = stops - starts
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
