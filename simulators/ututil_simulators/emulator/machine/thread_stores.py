"""Packs the threads' stores to GM into few rows for the dumps, from which each store's thread can be told."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.threads import ThreadAccesses, ThreadBatch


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


def _rows(
    own: list[ThreadAccesses], source: np.ndarray, offsets: np.ndarray, threads: np.ndarray
) -> Iterator[StoreRow]:
    strides, steps = np.diff(offsets, append=0), np.diff(threads, append=0)
    breaks = (source[1:] != source[:-1]) | (steps[:-1] < 0) | (strides[:-1] <= 0)
    breaks[1:] |= ((strides[1:-1] != strides[:-2]) | (steps[1:-1] != steps[:-2])) & ~breaks[:-1]
    firsts = np.append(0, np.flatnonzero(breaks) + 1)
    counts = np.diff(firsts, append=len(offsets))
    columns = source[firsts], offsets[firsts], counts, strides[firsts], threads[firsts], steps[firsts]
    for number, start, count, stride, thread, step in zip(*(each.tolist() for each in columns), strict=True):
        each = own[number]
        yield StoreRow(each, start, count, stride if count > 1 else each.size, thread, step * (count > 1))
