"""Packs the threads' stores to GM into few rows for the dumps, from which each store's thread can be told."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.threads import ThreadAccesses, ThreadBatch

_NUMBERS = np.arange(1 << 11, dtype=np.uint16)  # of a block's threads


class StoreRow(NamedTuple):
    """Piece `i` lies at `start + i * stride`, and thread `thread + i * step` stored it."""

    accesses: ThreadAccesses
    start: int
    pieces: int
    stride: int
    thread: int
    step: int


def store_rows(batch: ThreadBatch) -> Iterator[StoreRow]:
    """Of several stores to one address, only the last."""
    stores = [each for each in batch.accesses if each.writes and each.memory.space == "GM"]
    for memory in dict.fromkeys(each.memory for each in stores):
        own = [each for each in stores if each.memory is memory]
        if len(own) == 1 and (row := _single_row(own[0])):
            yield row
            continue
        offsets, orders = np.concatenate([each.offsets for each in own]), [each.orders for each in own]
        threads = np.concatenate([each.threads for each in own]).astype(np.int64)
        source = np.repeat(np.arange(len(own)), [len(each.offsets) for each in own])
        sizes = np.array([each.size for each in own])[source]
        rows = (
            np.lexsort((np.concatenate(orders), offsets)) if len(own) > 1 else offsets.argsort(kind="stable")
        )
        rows = rows[np.append((np.diff(offsets[rows]) != 0) | (np.diff(sizes[rows]) < 0), True)]
        rows = rows[source[rows].argsort(kind="stable")] if len(own) > 1 else rows
        yield from _rows(own, source[rows], offsets[rows], threads[rows])


def _single_row(stores: ThreadAccesses) -> StoreRow | None:
    """The usual case, in which neighbouring threads store neighbouring elements, needs no sorting."""
    threads, count = stores.threads, len(stores.threads)
    first = int(threads[0])
    if stores.operand.contiguous and count > 1 and np.array_equal(threads, _NUMBERS[first : first + count]):
        return StoreRow(stores, stores.operand.start, count, stores.size, first, 1)
    return None


def _rows(
    own: list[ThreadAccesses], source: np.ndarray, offsets: np.ndarray, threads: np.ndarray
) -> Iterator[StoreRow]:
    strides, steps = np.append(offsets[1:], 0) - offsets, np.append(threads[1:], 0) - threads
    breaks = (source[1:] != source[:-1]) | (steps[:-1] < 0) | (strides[:-1] <= 0)
    breaks[1:] |= ((strides[1:-1] != strides[:-2]) | (steps[1:-1] != steps[:-2])) & ~breaks[:-1]
    firsts = np.append(0, np.flatnonzero(breaks) + 1)
    counts = np.append(firsts[1:], len(offsets)) - firsts
    columns = source[firsts], offsets[firsts], counts, strides[firsts], threads[firsts], steps[firsts]
    for number, start, count, stride, thread, step in zip(*(each.tolist() for each in columns), strict=True):
        each = own[number]
        yield StoreRow(each, start, count, stride if count > 1 else each.size, thread, step * (count > 1))
