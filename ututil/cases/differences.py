"""The gradient of a golden, by finite differences in float64."""

from typing import NamedTuple

import numpy as np

from ututil.cases.case import Case
from ututil.cases.golden import to_double
from ututil.cases.reference import Arrays, is_elementwise, precise_golden_of
from ututil_dumps.base.errors import InputError

# Unless the golden is elementwise, each element of an input takes two calls of it.
MAX_ELEMENTS = 1 << 14
_STEP = 1e-6  # of an element's magnitude
_LEAST_MAGNITUDE = 1e-3


class Slope(NamedTuple):
    values: np.ndarray
    smooth: np.ndarray  # False at a kink, a step or a pole, where the two sides disagree


def gradient(case: Case, arrays: Arrays, upstream: Arrays, name: str) -> Slope:
    """Of the sum of the outputs, each weighted by its `upstream` gradient, with respect to one input."""
    x = to_double(arrays[name])
    centre = precise_golden_of(case, arrays)
    for output in upstream:
        if centre[output].dtype != np.float64:
            raise InputError(
                f"finite differences need a golden that computes in float64 when it is given float64, "
                f"but it returned {centre[output].dtype}"
            )
    step = _STEP * np.maximum(np.abs(x), _LEAST_MAGNITUDE)

    def changes(moved: np.ndarray) -> list[np.ndarray]:
        results = precise_golden_of(case, {**arrays, name: np.asarray(moved)})
        return [(results[output] - centre[output]) * to_double(weight) for output, weight in upstream.items()]

    def all_at_once(sign: int) -> np.ndarray:
        return np.asarray(sum(changes(x + sign * step)))

    def one_by_one(sign: int) -> np.ndarray:
        sums = np.empty(x.shape)
        for index in range(x.size):
            moved = x.copy()
            moved.flat[index] += sign * step.flat[index]
            sums.flat[index] = sum(change.sum() for change in changes(moved))
        return sums

    together = tuple(each for each, values in {**arrays, **centre}.items() if values.shape == x.shape)
    elementwise = x.size > 1 and is_elementwise(case, arrays, together)
    if not elementwise and x.size > MAX_ELEMENTS:
        raise InputError(
            f"{name} has {x.size:,} elements; finite differences of a golden that is not elementwise "
            f"take at most {MAX_ELEMENTS:,}, so choose a smaller case"
        )
    rise = all_at_once if elementwise else one_by_one
    with np.errstate(all="ignore"):
        right, left = rise(1) / step, -rise(-1) / step
        values = (right + left) / 2
        return Slope(values, np.isfinite(values) & (np.abs(right - left) <= 1e-2 * np.abs(values) + 1e-5))
