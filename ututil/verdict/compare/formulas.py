"""Each rule's formula: which elements are outside its tolerance, and which are beyond its cap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ututil.verdict.compare.numbers import Gaps, is_integral, spacing
from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.sizes import Sizes
from ututil_dumps.base.dtypes import is_bool, is_small_float

ST_CAP = 0.1
MIXED_CAP_ULPS = 32
# A small output may be off by this many of `mixed`'s rtol, as a few steps in its own dtype can leave it.
_ROUNDINGS = 8
FAR = 4  # times the tolerance, which no outlier of a small output and no cluster of outliers may reach


class Marks(NamedTuple):
    outside: np.ndarray
    beyond_cap: np.ndarray | None = None  # one such element fails the output, whatever share is allowed


def effective_rule(rule: Rule, dtype: np.dtype) -> Rule:
    """The rule with its defaults filled in. Integers and bools are exact unless it says otherwise."""
    if is_integral(dtype) and not rule.is_precision_standard and rule.name != "requant":
        return Rule("exact", int_tolerance=rule.int_tolerance)
    if is_small_float(dtype) and rule.name in ("mixed", "st", "ut") and rule.atol is rule.threshold is None:
        # A tolerance of one step would pass an output that is rounded the wrong way throughout.
        rule = Rule("requant", outliers=rule.outliers)
    return rule.with_defaults(dtype)


def allowed_share(rule: Rule) -> float:
    """The share of elements that may be outside the tolerance. `mere` limits their mean instead."""
    return {"ut": rule.rtol, "mere": 1.0}.get(rule.name, rule.outliers) or 0.0


def describe_cap(rule: Rule) -> str | None:
    """The limit that the rule itself sets on any one element."""
    if rule.name == "ut" and rule.max_atol:
        return f"max_atol, a relative error of {rule.max_atol:.3g}"
    if rule.name == "st":
        return f"a relative error of {ST_CAP}"
    if rule.name == "requant":
        return f"{rule.ulps} ULP"
    if rule.name == "mere":
        return "a relative error of 10 times the threshold"
    return None


def mere_error(gaps: Gaps) -> np.ndarray:
    return gaps.distance / (gaps.magnitude + 1e-7)


def _ut(rule: Any, gaps: Gaps, dtype: np.dtype) -> Marks:
    if is_bool(dtype):
        return Marks(gaps.distance > 0)
    beyond = gaps.distance > rule.max_atol * gaps.magnitude if rule.max_atol else None
    return Marks(gaps.distance > rule.atol * gaps.magnitude, beyond)


def _st(rule: Any, gaps: Gaps, dtype: np.dtype) -> Marks:
    # msopst divides by a threshold of 0. What is meant by it is that any difference counts.
    floor = 2.0**-14 / rule.threshold if rule.threshold else 0.0
    error = gaps.distance / (np.maximum(np.maximum(np.abs(gaps.actual), gaps.magnitude), floor) + 1e-9)
    outside = (gaps.distance >= rule.threshold) & (error > rule.threshold)
    return Marks(outside, outside & (error >= ST_CAP))


def _close(rule: Any, gaps: Gaps, dtype: np.dtype) -> Marks:
    return Marks(gaps.distance > rule.atol + rule.rtol * gaps.magnitude)


def _mere(rule: Any, gaps: Gaps, dtype: np.dtype) -> Marks:
    error = mere_error(gaps)
    outside = (error >= rule.threshold) & (error > 0)
    return Marks(outside, outside & (error >= 10 * rule.threshold))


def _nulp(rule: Any, gaps: Gaps, dtype: np.dtype) -> Marks:
    if is_small_float(dtype):  # in e8m0, the larger value's spacing would cover any distance
        return Marks(gaps.ulps > rule.ulps)
    return Marks(gaps.distance > rule.ulps * spacing(np.maximum(np.abs(gaps.actual), gaps.magnitude), dtype))


_FORMULAS: dict[str, Callable[[Any, Gaps, np.dtype], Marks]] = {
    "ut": _ut,
    "st": _st,
    "mixed": _close,
    "mere": _mere,
    "allclose": _close,
    "ulp": lambda rule, gaps, dtype: Marks(gaps.ulps > rule.ulps),
    "nulp": _nulp,
    "requant": lambda rule, gaps, dtype: Marks(gaps.distance > 0, gaps.ulps > rule.ulps),
    "decimal": lambda rule, gaps, dtype: Marks(gaps.distance >= 1.5 * 10.0**-rule.decimal),
    "exact": lambda rule, gaps, dtype: Marks(gaps.distance > 0),
}


def _absolute_term(rule: Any) -> float:
    if rule.name == "decimal":
        return 1.5 * 10.0**-rule.decimal
    return rule.threshold * 1e-6 if rule.name == "mere" else rule.atol or rule.threshold


def share_of_size(rule: Rule, dtype: np.dtype) -> float:
    """The most that an effective rule's absolute term may be, as a share of the output's size."""
    own = 10 * (rule.threshold or 0) if rule.name == "mere" else _absolute_term(rule)
    return max(own, _ROUNDINGS * (Rule("mixed").with_defaults(dtype).rtol or 0))


class SizedMarks(NamedTuple):
    outside: np.ndarray  # though the rule's absolute term may excuse it
    too_far: np.ndarray  # to be one of the allowed outliers
    far: np.ndarray  # too far for a cluster of them


def mark_by_size(rule: Any, gaps: Gaps, dtype: np.dtype, sizes: Sizes, index: np.ndarray) -> SizedMarks:
    """What a rule that `follows_size` adds to `mark`, for the elements at these flat indices."""
    size = np.maximum(np.maximum(np.abs(gaps.actual), gaps.magnitude), sizes.at(index))
    allowed = np.maximum(share_of_size(rule, dtype) * size, sizes.noise)
    absolute = _absolute_term(rule)
    outside = (gaps.distance > allowed) & (allowed < absolute)
    too_far = far = np.zeros_like(outside)
    if rule.name == "mere":
        too_far = outside
    elif rule.name == "st":
        too_far = gaps.distance > np.maximum(ST_CAP * size, FAR * allowed)
    elif rule.name == "mixed":
        cap = np.minimum(np.maximum(rule.floor * size, FAR * allowed), rule.floor)
        too_far = gaps.distance > np.maximum(cap, MIXED_CAP_ULPS * spacing(gaps.magnitude, dtype))
        far = gaps.distance > FAR * (np.minimum(allowed, absolute) + rule.rtol * gaps.magnitude)
    return SizedMarks(outside, too_far, far)


def mark(rule: Rule, gaps: Gaps, dtype: np.dtype) -> Marks:
    """Apply an effective rule to pairs of values of an output of this dtype."""
    outside, beyond = _FORMULAS[rule.name](rule, gaps, dtype)
    if rule.int_tolerance and is_integral(dtype):
        far = gaps.distance > rule.int_tolerance
        return Marks(outside & far, None if beyond is None else beyond & far)
    return Marks(outside, beyond)
