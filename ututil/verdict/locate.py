"""Finding outputs among the stores of a real run, whose simulator does not say where it put them."""

from collections.abc import Sequence

import numpy as np

from ututil.verdict.compare.numbers import chunks
from ututil.verdict.compare.ownership import pieces
from ututil_dumps.formats.writes import Writes

_BLOCK = 32  # Tensors start on a multiple of this, and a copy may run on to the next.
_SAMPLES = 2048
_MOST_EXTENTS = 256


def _extents(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The union of the ranges."""
    order = np.argsort(start)
    start, reach = start[order], np.maximum.accumulate(stop[order])
    apart = start[1:] > reach[:-1]
    return start[np.append(True, apart)], reach[np.append(apart, True)]


def _first_nonzero(data: np.ndarray) -> int:
    part = next((part for part in chunks(data.size) if data[part].any()), None)
    return 0 if part is None else part.start + int((data[part] != 0).argmax())


def _best_places(data: np.ndarray, start: np.ndarray, stop: np.ndarray, neighbours: int) -> list[int]:
    """The addresses at which the stores best account for these bytes, which began as zeros."""
    low, high = _extents(start, stop)
    sample = np.linspace(0, data.size - 1, min(data.size, _SAMPLES)).astype(np.int64)
    nonzero = data[sample] != 0
    # An output begins after the widest holes, or a little before them if its first cores wrote nothing.
    widest = np.argsort(np.append(-np.inf, high[:-1] - low[1:]), kind="stable")[:_MOST_EXTENTS]
    lead = _first_nonzero(data) // _BLOCK * _BLOCK
    scores = {}
    for base in {*low[widest].tolist(), *(low[widest] - lead).tolist()}:
        extent = low.searchsorted(base + sample, side="right") - 1
        covered = (extent >= 0) & (base + sample < high[extent])
        if not covered.any() or 2 * np.count_nonzero(covered & nonzero) < np.count_nonzero(nonzero):
            continue
        before = max(base - int(low[extent[covered][0]]), 0)
        after = max(int(high[extent[covered][-1]]) - base - data.size, 0) // _BLOCK * _BLOCK
        if before + after <= neighbours + data.size:
            scores[base] = (np.count_nonzero(covered & nonzero), np.count_nonzero(covered), -before, -after)
    best = max(scores.values(), default=None)
    return sorted(base for base, score in scores.items() if score == best)


def locate(outputs: Sequence[np.ndarray], writes: Writes) -> list[int | None]:
    """Each output's address, or None where the stores do not single one out."""
    start, stop, _ = pieces(writes, 0, 1 << 62)
    addresses: list[int | None] = [None] * len(outputs)
    # The largest first, since it fits in the fewest places. Those of one size are allocated in order.
    waiting = sorted(range(len(outputs)), key=lambda number: -outputs[number].nbytes)
    while waiting and start.size:
        number = waiting.pop(0)
        data = outputs[number].reshape(-1).view(np.uint8)
        others = [outputs[other].nbytes for other in waiting]
        places = _best_places(data, start, stop, sum(others)) if data.size else []
        if 0 < len(places) <= 1 + others.count(data.size):
            addresses[number] = places[0]
            elsewhere = (start < places[0]) | (start >= places[0] + data.size)
            start, stop = start[elsewhere], stop[elsewhere]
    return addresses


def replay_bus(writes: Writes, length: int) -> tuple[np.ndarray, int] | None:
    """The bytes that the bus log shows were stored, and their address, if they can only be one output."""
    if writes.values is None or not len(writes):
        return None
    base = int(writes.address.min())
    start, stop, _ = pieces(writes, base, 1 << 62)
    if stop.max() > -(-length // _BLOCK) * _BLOCK or (stop - start).sum() != writes.values.size:
        return None
    data = np.zeros(max(length, int(stop.max())), np.uint8)
    offsets = np.cumsum(stop - start) - (stop - start)
    for first, last, offset in zip(start.tolist(), stop.tolist(), offsets.tolist(), strict=True):
        data[first:last] = writes.values[offset : offset + last - first]
    return data[:length], base
