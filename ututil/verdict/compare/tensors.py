"""Comparing an output with its golden, a chunk at a time, under a rule and the checks on top of any rule."""

import math
import sys
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import msgspec
import numpy as np

from ututil.results import Errors
from ututil.verdict.compare import formulas
from ututil.verdict.compare.numbers import (
    Gaps,
    bits,
    chunks,
    differs,
    is_integral,
    measure,
    round_golden,
    spacing,
    widen,
)
from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.sizes import Sizes, measure_sizes
from ututil.words import count_of
from ututil_dumps.base.dtypes import is_small_float

# Rounding scatters its outliers. So many among so few neighbours are a wrong tail, row or core.
_CLUSTER, _NEIGHBOURS = 8, 16


class Groups(msgspec.Struct, frozen=True):
    """A division of a flat tensor into runs, each of which belongs to a group, such as a core."""

    starts: np.ndarray  # rising, from 0
    group: np.ndarray  # of each run, from 0 to size - 1
    size: int

    def within(self, part: slice) -> tuple[np.ndarray, np.ndarray]:
        """The runs that touch a part: their starts, counted from the part's, and their groups."""
        first = self.starts.searchsorted(part.start, side="right") - 1
        last = self.starts.searchsorted(part.stop)
        return np.maximum(self.starts[first:last] - part.start, 0), self.group[first:last]

    def count(self, mask: np.ndarray) -> np.ndarray:
        """How many of each group's elements are set."""
        counts = np.zeros(self.size, np.int64)
        for part in chunks(mask.size, 1 << 20):
            if mask[part].any():
                starts, group = self.within(part)
                np.add.at(counts, group, np.add.reduceat(mask[part], starts, dtype=np.int32))
        return counts


WHOLE = Groups(np.zeros(1, np.int64), np.zeros(1, np.int64), 1)


class Comparison(msgspec.Struct, frozen=True):
    rule: Rule  # as applied
    reasons: list[str]  # why the output fails; empty if it passes
    wrong: np.ndarray  # a flat mask of the mismatches; empty if the shapes disagree
    mismatches: int
    worst_by_group: np.ndarray  # a row for each group: absolute, relative and ULP error
    culprit: int | None = None  # the index of an element that fails the output all by itself
    sizes: Sizes | None = None  # of the expected values, where the rule followed them

    def worst(self, group: int | None = None) -> Errors:
        errors = self.worst_by_group.max(axis=0) if group is None else self.worst_by_group[group]
        return Errors(*np.minimum(errors, sys.float_info.max).tolist())

    def first_wrong(self, count: int) -> list[int]:
        found: list[int] = []
        for part in chunks(self.wrong.size if self.mismatches else 0, 1 << 18):
            found += (np.flatnonzero(self.wrong[part])[: count - len(found)] + part.start).tolist()
            if len(found) == count:
                break
        return found


def _index(part: slice, picked: np.ndarray | None, at: int) -> int:
    return part.start + int(at if picked is None else picked[at])


@dataclass
class _Tally:
    """What one pass over the chunks that differ has found."""

    rule: Rule
    dtype: np.dtype
    groups: Groups
    wrong: np.ndarray
    golden: np.ndarray | None  # in its shape, if the rule follows its size
    worst: np.ndarray = field(init=False)
    outliers: int = 0
    beyond_cap: int = 0
    special: int = 0
    worst_outlier: tuple[float, int] = (0.0, 0)  # distance and index
    culprit: int | None = None
    relative_sum: float = 0.0
    farthest: tuple[float, float, int] = (0.0, 0.0, 0)  # distance, expected magnitude and index
    by_size: int = 0  # outliers that only the output's small size makes so
    too_far: tuple[float, int] | None = None  # distance and index of the first outlier that cannot be allowed
    cluster: int | None = None  # the index at which the first begins
    last_far: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def __post_init__(self) -> None:
        self.worst = np.zeros((self.groups.size, 3))

    @cached_property
    def sizes(self) -> Sizes | None:
        return None if self.golden is None else measure_sizes(self.golden, self.dtype, self.rule.noise or 0)

    def add(self, part: slice, actual: np.ndarray, expected: np.ndarray) -> None:
        unequal = differs(actual, expected)
        count = np.count_nonzero(unequal)
        if not count:
            return
        # Most outputs differ from their golden in a minority of places, and only those are worked on.
        picked = unequal.nonzero()[0] if 3 * count < 2 * unequal.size else None
        if picked is not None:
            actual, expected = actual.take(picked), expected.take(picked)
        gaps = measure(actual, expected)
        self._note_errors(part, picked, gaps)

        wrong, beyond = formulas.mark(self.rule, gaps, self.dtype)
        if self.sizes:
            index = part.start + (np.arange(actual.size) if picked is None else picked)
            self._follow_size(self.sizes, gaps, index, wrong)
        if outliers := np.count_nonzero(wrong):
            self.outliers += int(outliers)
            at = int(np.where(wrong, gaps.distance, 0).argmax())
            if gaps.distance[at] > self.worst_outlier[0]:
                self.worst_outlier = float(gaps.distance[at]), _index(part, picked, at)
        self.beyond_cap += 0 if beyond is None else int(np.count_nonzero(beyond))
        self.special += 0 if gaps.special is None else int(np.count_nonzero(gaps.special))
        for fatal in (gaps.special, beyond):
            if fatal is not None and fatal.any():
                wrong |= fatal
                if self.culprit is None:
                    self.culprit = _index(part, picked, int(fatal.argmax()))
        if wrong.any():  # The mask's pages take no memory until they are written.
            self.wrong[part][slice(None) if picked is None else picked] = wrong

    def _follow_size(self, sizes: Sizes, gaps: Gaps, index: np.ndarray, wrong: np.ndarray) -> None:
        """Adds to `wrong`."""
        least = max(formulas.share_of_size(self.rule, self.dtype) * sizes.typical, sizes.noise)
        suspects = np.flatnonzero(wrong | (gaps.distance > least))
        if not suspects.size:
            return
        actual, magnitude, distance, ulps = (values[suspects] for values in gaps[:4])
        index, gaps = index[suspects], Gaps(actual, magnitude, distance, ulps, None)
        marks = formulas.mark_by_size(self.rule, gaps, self.dtype, sizes, index)
        self.by_size += int(np.count_nonzero(marks.outside & ~wrong[suspects]))
        wrong[suspects] |= marks.outside
        if self.rule.max_error is not None and self.rule.name == "mixed":
            return  # The case says how wrong an outlier may be.
        if self.too_far is None and (too_far := marks.too_far & wrong[suspects]).any():
            self.too_far = float(distance[too_far][0]), int(index[too_far][0])
        far = np.concatenate([self.last_far, index[marks.far]])
        self.last_far = far[1 - _CLUSTER :]
        dense = far[_CLUSTER - 1 :] - far[: 1 - _CLUSTER] < _NEIGHBOURS
        if self.cluster is None and dense.any():
            self.cluster = int(far[dense.argmax()])

    def _note_errors(self, part: slice, picked: np.ndarray | None, gaps: Gaps) -> None:
        relative = gaps.distance / gaps.magnitude
        if not gaps.magnitude.min():
            relative[gaps.magnitude == 0] = 0
        starts, group = self.groups.within(part)
        if picked is not None:
            starts = picked.searchsorted(starts)
            occupied = starts < np.append(starts[1:], picked.size)
            starts, group = starts[occupied], group[occupied]
        maxima = [np.maximum.reduceat(errors, starts) for errors in (gaps.distance, relative, gaps.ulps)]
        for column, values in zip(self.worst.T, maxima, strict=True):
            np.maximum.at(column, group, values.astype(np.float64, copy=False))

        if self.rule.name == "mere":
            self.relative_sum += float(formulas.mere_error(gaps).sum())
        if self.rule.name == "mixed" and maxima[0].max() > self.farthest[0]:
            at = int(gaps.distance.argmax())
            self.farthest = (float(gaps.distance[at]), float(gaps.magnitude[at]), _index(part, picked, at))


def compare(actual: np.ndarray, expected: np.ndarray, rule: Rule, groups: Groups = WHOLE) -> Comparison:
    """Judge an output by its values. Beyond the arrays this needs one byte for each element that is wrong."""
    golden = (
        expected
        if rule.follows_size and not (is_integral(actual.dtype) or is_small_float(actual.dtype))
        else None
    )
    rule = formulas.effective_rule(rule, actual.dtype)
    if actual.shape != expected.shape:
        reason = f"its shape is {list(actual.shape)}, but the expected shape is {list(expected.shape)}"
        return Comparison(rule, [reason], np.zeros(0, bool), 0, np.zeros((groups.size, 3)))
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    tally = _Tally(rule, actual.dtype, groups, np.zeros(actual.size, bool), golden)
    with np.errstate(all="ignore"):
        for part in chunks(actual.size):
            tally.add(part, actual[part], round_golden(expected[part], actual.dtype))
        reasons = _decide(tally, actual, expected) if tally.special or tally.worst.any() else []
    mismatches = int(np.count_nonzero(tally.wrong)) if reasons else tally.outliers
    sizes = tally.sizes if reasons else None
    return Comparison(rule, reasons, tally.wrong, mismatches, tally.worst, tally.culprit, sizes)


def _decide(tally: _Tally, actual: np.ndarray, expected: np.ndarray) -> list[str]:
    """The reasons to fail two arrays that differ. An element that only a reason faults is marked too."""
    if _is_all_zero(actual) and not _is_noise(tally):
        for part in chunks(actual.size):
            tally.wrong[part] = round_golden(expected[part], actual.dtype) != 0
        return ["it is all zeros, but the expected output is not"]
    reasons = []
    if tally.special:
        reasons.append(f"NaN or Inf does not match in {count_of(tally.special, 'element')}")
    if reason := _too_many(tally):
        reasons.append(reason)
        tally.culprit = tally.culprit if tally.special else None
    elif reason := _too_far(tally, expected) or _not_by_chance(tally):
        reasons.append(reason)
    if reasons and tally.by_size and tally.sizes:
        reasons.append(
            f"the expected values are small (about {tally.sizes.typical:.2g}), so the absolute tolerance is "
            "too; a rule that states rtol and atol keeps its own"
        )
    return reasons


def _is_noise(tally: _Tally) -> bool:
    """Whether zeros are as right as the expected values, which are only what rounding left."""
    return bool(tally.sizes and tally.sizes.is_noise and not tally.outliers)


def _not_by_chance(tally: _Tally) -> str | None:
    """Outliers that are few enough, but that rounding does not explain."""
    if tally.too_far:
        distance, index = tally.too_far
        reason = f"an outlier is wrong by {distance:.3g}, too much for expected values of this size"
    elif tally.cluster is not None:
        index = tally.cluster
        reason = f"the outliers are not scattered: {_CLUSTER} or more lie together from element {index:,}"
    else:
        return None
    tally.culprit = tally.culprit if tally.special else index
    return reason


def _too_many(tally: _Tally) -> str | None:
    rule, elements = tally.rule, tally.wrong.size
    if rule.name == "mere" and tally.outliers and tally.relative_sum / elements >= (rule.threshold or 0):
        return f"the mean relative error, {tally.relative_sum / elements:.3g}, is not under the threshold"
    # As a decimal fraction, so that 29 in 100 is within a share of 0.29.
    allowed = math.floor(Fraction(str(formulas.allowed_share(rule))) * elements)
    if tally.outliers <= allowed:
        return None
    share = f"{tally.outliers:,} of {count_of(elements, 'element')}"
    if rule.name == "exact" and not rule.int_tolerance:
        return f"{share} {'differs' if tally.outliers == 1 else 'differ'}"
    verb = "is" if tally.outliers == 1 else "are"
    return f"{share} {verb} outside the tolerance" + (f" ({allowed:,} may be)" if allowed else "")


def _too_far(tally: _Tally, expected: np.ndarray) -> str | None:
    rule, cap = tally.rule, formulas.describe_cap(tally.rule)
    if tally.beyond_cap:
        return f"the error of {count_of(tally.beyond_cap, 'element')} is over the rule's cap ({cap})"
    distance, magnitude, index = tally.farthest
    if rule.floor is not None:
        limit = max(rule.floor, formulas.MIXED_CAP_ULPS * float(spacing(np.array(magnitude), tally.dtype)))
        if distance > limit:
            tally.wrong[index], tally.culprit = True, tally.culprit if tally.special else index
            return f"the largest error, {distance:.3g}, is over the rule's cap of {limit:.3g}"
    distance, index = tally.worst_outlier
    if rule.max_error is not None:
        limit, name = rule.max_error, "max_error"
    elif tally.outliers and not cap:
        limit, name = _largest_magnitude(expected, tally.dtype, distance), "the largest expected magnitude"
    else:
        return None
    if distance <= limit:
        return None
    tally.culprit = tally.culprit if tally.special else index
    return f"an outlier is wrong by {distance:.3g}, more than {name}, {limit:.3g}"


def _is_all_zero(values: np.ndarray) -> bool:
    return not any(bits(values[part]).any() and (values[part] != 0).any() for part in chunks(values.size))


def _largest_magnitude(expected: np.ndarray, dtype: np.dtype, enough: float) -> float:
    """The largest finite magnitude in the rounded golden, or the first that is found to be `enough`."""
    largest = 0.0
    for part in chunks(expected.size):
        magnitude = np.abs(widen(round_golden(expected[part], dtype)))
        finite = True if is_integral(expected.dtype) else np.isfinite(magnitude)
        largest = max(largest, float(magnitude.max(where=finite, initial=0)))
        if largest >= enough:
            break
    return largest
