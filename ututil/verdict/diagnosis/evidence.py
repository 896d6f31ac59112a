"""The wrong elements of an output, in the forms that patterns are tested against."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ututil.verdict.compare import formulas
from ututil.verdict.compare.numbers import chunks, measure, round_golden, widen
from ututil.verdict.compare.ownership import Ownership
from ututil.verdict.compare.tensors import Comparison

_SAMPLE = 4096
_PIECE = 1 << 18

# Says of each pair of widened values, actual and expected, whether it fits a pattern.
Test = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Evidence:
    """Guesses are made on a sample. A sentence that speaks of every wrong value is checked on every one."""

    def __init__(
        self, actual: np.ndarray, expected: np.ndarray, comparison: Comparison, owners: Ownership
    ) -> None:
        self.shape, self.dtype = actual.shape, actual.dtype
        self.actual, self.expected = actual.reshape(-1), expected.reshape(-1)
        self.rule, self.wrong, self.owners = comparison.rule, comparison.wrong, owners
        self.groups, self.sizes = owners.groups, comparison.sizes
        self.by_writer = self.groups.count(self.wrong)
        # What was certainly never written has no value to explain.
        self.count = int(self.by_writer[: -1 if owners.complete else None].sum())

    def _unwritten(self, part: slice) -> np.ndarray | None:
        starts, group = self.groups.within(part)
        is_gap = group == len(self.owners.writers)
        if not self.owners.complete or not is_gap.any():
            return None
        return np.repeat(is_gap, np.diff(starts, append=part.stop - part.start))

    def faulty(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Piece by piece, a mask of what is wrong or unwritten."""
        for part in chunks(self.wrong.size, _PIECE):
            unwritten = self._unwritten(part)
            yield part, self.wrong[part] if unwritten is None else self.wrong[part] | unwritten

    def indices(self) -> Iterator[np.ndarray]:
        """Piece by piece, the indices of the values that were written wrong."""
        for part in chunks(self.wrong.size, _PIECE):
            unwritten = self._unwritten(part)
            found = np.flatnonzero(self.wrong[part] if unwritten is None else self.wrong[part] & ~unwritten)
            if found.size:
                yield found + part.start

    @cached_property
    def sample(self) -> np.ndarray:
        """Indices of wrong values, evenly spread. An odd step does not fall in with tiles and blocks."""
        step = self.count // _SAMPLE | 1
        return np.concatenate([np.zeros(0, np.int64), *(found[::step].copy() for found in self.indices())])

    def golden(self, index: np.ndarray) -> np.ndarray:
        return round_golden(self.expected[index], self.dtype)

    def values(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return widen(self.actual[index]), widen(self.golden(index))

    def all_fit(self, test: Test) -> bool:
        if not self.count or not test(*self.values(self.sample)).all():
            return False
        return self.sample.size == self.count or all(test(*self.values(i)).all() for i in self.indices())

    def belongs_at(self, index: np.ndarray, source: np.ndarray) -> np.ndarray:
        """Whether each value at `index` would have been right at `source`."""
        inside = (source >= 0) & (source < self.actual.size)
        source = np.where(inside, source, 0)
        gaps = measure(self.actual[index], self.golden(source))
        fits = inside & ~formulas.mark(self.rule, gaps, self.dtype).outside
        if self.sizes:
            fits &= ~formulas.mark_by_size(self.rule, gaps, self.dtype, self.sizes, source).outside
        return fits if gaps.special is None else fits & ~gaps.special
