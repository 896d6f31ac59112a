"""Each rule's formula: which elements are outside its tolerance, and which are beyond its cap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ututil.verdict.compare.numbers import Gaps, is_integral, spacing
from ututil.verdict.compare.rules import Rule

ST_CAP = 0.1
MIXED_CAP_ULPS = 32


class Marks(NamedTuple):
    outside: np.ndarray
    beyond_cap: np.ndarray | None = None  # one such element fails the output, whatever share is allowed


def effective_rule(rule: Rule, dtype: np.dtype) -> Rule:
    """The rule with its defaults filled in. Integers and bools are exact unless it says otherwise."""
    if is_integral(dtype) and not rule.is_precision_standard:
        return Rule("exact", int_tolerance=rule.int_tolerance)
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
    if rule.name == "mere":
        return "a relative error of 10 times the threshold"
    return None


def mere_error(gaps: Gaps) -> np.ndarray:
    return gaps.distance / (gaps.magnitude + 1e-7)


def _ut(rule: Any, gaps: Gaps, dtype: np.dtype) -> Marks:
    if dtype.kind == "b":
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
    return Marks(gaps.distance > rule.ulps * spacing(np.maximum(np.abs(gaps.actual), gaps.magnitude), dtype))


_FORMULAS: dict[str, Callable[[Any, Gaps, np.dtype], Marks]] = {
    "ut": _ut,
    "st": _st,
    "mixed": _close,
    "mere": _mere,
    "allclose": _close,
    "ulp": lambda rule, gaps, dtype: Marks(gaps.ulps > rule.ulps),
    "nulp": _nulp,
    "decimal": lambda rule, gaps, dtype: Marks(gaps.distance >= 1.5 * 10.0**-rule.decimal),
    "exact": lambda rule, gaps, dtype: Marks(gaps.distance > 0),
}


def mark(rule: Rule, gaps: Gaps, dtype: np.dtype) -> Marks:
    """Apply an effective rule to pairs of values of an output of this dtype."""
    outside, beyond = _FORMULAS[rule.name](rule, gaps, dtype)
    if rule.int_tolerance and is_integral(dtype):
        far = gaps.distance > rule.int_tolerance
        return Marks(outside & far, None if beyond is None else beyond & far)
    return Marks(outside, beyond)
