"""Which store, and so which core, was the last to write each element of an output. It all works on ranges."""

from typing import NamedTuple

import msgspec
import numpy as np

from ututil.results import Attribution
from ututil.verdict.compare.tensors import Groups
from ututil_dumps.formats.writes import Writes

NO_STORE = -1


class Writer(NamedTuple):
    core: int  # the block index
    unit: str = ""


class Ownership(msgspec.Struct, frozen=True):
    """An output as runs of elements, each of them last written by one store or by none."""

    attribution: Attribution
    complete: bool  # whether an element under no store was certainly never written
    elements: int
    starts: np.ndarray
    store: np.ndarray  # of each run: a row of the run's writes, or NO_STORE
    writer: np.ndarray  # of each run: an index into `writers`, or one past its end for nobody
    writers: list[Writer]
    atomic: bool = False  # whether cores add into it, so that the last writer is not the only one
    address: int = 0  # of the output, where stores were traced

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=self.elements)

    @property
    def is_gap(self) -> np.ndarray:
        return self.writer == len(self.writers)

    @property
    def groups(self) -> Groups:
        changes = _changes(self.writer)
        return Groups(self.starts[changes], self.writer[changes], len(self.writers) + 1)

    def run_of(self, index: np.ndarray | int) -> np.ndarray:
        return np.asarray(self.starts.searchsorted(index, side="right") - 1)


def even_split(elements: int, cores: int) -> Ownership:
    """What most kernels do, for when the dumps do not tell."""
    share = max(-(-elements // max(cores, 1)), 1)
    starts = np.arange(0, max(elements, 1), share)
    writers = [Writer(core) for core in range(len(starts))]
    stores = np.full(len(starts), NO_STORE)
    return Ownership("assumed", False, elements, starts, stores, np.arange(len(starts)), writers)


def pieces(writes: Writes, low: int, high: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The contiguous byte ranges stored within [low, high), counted from `low`: start, stop and row."""
    step = np.abs(writes.stride)
    reach = (writes.count - 1) * step
    first = writes.address - low - np.where(writes.stride < 0, reach, 0)
    touches = (
        (first < high - low) & (first + reach + writes.size > 0) & (writes.size > 0) & (writes.count > 0)
    )
    row = np.flatnonzero(touches)
    first, step, reach, size = first[row], step[row], reach[row], writes.size[row]
    apart = (step > size) & (reach > 0)
    size = np.where(apart, size, size + reach)
    if apart.any():
        step = np.maximum(step, 1)
        skipped = np.where(apart, np.maximum((-first - size) // step + 1, 0), 0)
        count = np.where(apart, np.minimum(writes.count[row], -((first - high + low) // step)) - skipped, 1)
        count = np.maximum(count, 0)
        number = np.arange(count.sum()) - np.repeat(np.cumsum(count) - count - skipped, count)
        first = np.repeat(first, count) + number * np.repeat(step, count)
        size, row = np.repeat(size, count), np.repeat(row, count)
    return np.maximum(first, 0), np.minimum(first + size, high - low), row


def _changes(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], values[1:] != values[:-1]])[: len(values)]


def paint(
    start: np.ndarray, stop: np.ndarray, rank: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Divide [0, length) into runs, each with the highest rank among the ranges over it, or NO_STORE."""
    order = np.argsort(start, kind="stable")
    start, stop, rank = start[order], stop[order], rank[order]
    if (start[1:] >= stop[:-1]).all():
        edges = np.concatenate([[0], np.column_stack([start, stop]).ravel()])
        top = np.full(len(edges), NO_STORE)
        top[1::2] = rank
    else:
        # Two spans of one power-of-two length cover any range. Longer spans hand their rank down to halves.
        edges = np.sort(np.concatenate([[0], start, stop]))
        edges = edges[_changes(edges)]
        first, last = edges.searchsorted(start), edges.searchsorted(stop)
        level = np.frexp(last - first)[1] - 1
        top = np.full(len(edges), NO_STORE)
        for power in range(level.max(), -1, -1):
            span, chosen = 1 << power, level == power
            top[span:] = np.maximum(top[span:], top[:-span])
            np.maximum.at(top, first[chosen], rank[chosen])
            np.maximum.at(top, last[chosen] - span, rank[chosen])
    filled = np.diff(edges, append=length) > 0
    edges, top = edges[filled], top[filled]
    changes = _changes(top)
    return edges[changes], top[changes]


def trace_ownership(writes: Writes, address: int, elements: int, itemsize: int, complete: bool) -> Ownership:
    """The ownership of the output at `address`, from the stores as they happened."""
    attribution: Attribution = "traced" if writes.source == "traced" else "decoded"
    if not elements:
        origin = np.zeros(1, np.int64)
        return Ownership(attribution, complete, 0, origin, origin + NO_STORE, origin, [])
    length = elements * itemsize
    start, stop, rows = pieces(writes, address, address + length)
    starts, store = paint(start, stop, rows, length)
    if (starts % itemsize).any():
        # An element belongs to the last store of any of its bytes, and to nobody if a byte is missing.
        stops = np.append(starts[1:], length)
        rank = np.where(store == NO_STORE, len(writes), store)
        starts, store = paint(starts // itemsize, -(-stops // itemsize), rank, elements)
        store[store == len(writes)] = NO_STORE
    else:
        starts = starts // itemsize

    # Cores that were wholly overwritten are listed too, with no elements.
    units = [name.partition(".")[2] for name in writes.cores]
    unit_names = sorted(set(units)) or [""]
    unit_of_core = np.array([unit_names.index(unit) for unit in units], np.int64)
    key_of_row = writes.block * len(unit_names) + unit_of_core[writes.core]
    keys = np.sort(key_of_row[rows])
    keys = keys[_changes(keys)]  # np.unique would import numpy.ma, which is a good part of a small run
    writers = [Writer(key // len(unit_names), unit_names[key % len(unit_names)]) for key in keys.tolist()]
    writer = np.full(len(starts), len(writers))
    written = store != NO_STORE
    writer[written] = keys.searchsorted(key_of_row[store[written]])
    atomic = bool(writes.atomic[rows].any())
    return Ownership(attribution, complete, elements, starts, store, writer, writers, atomic, address)
