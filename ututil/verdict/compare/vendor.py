"""What op_ut_run's and msopst's own comparers would say, flaws included. It never decides a verdict."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ututil.verdict.compare.formulas import ST_CAP
from ututil.verdict.compare.numbers import chunks, differs, is_integral, is_not_finite
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.dtypes import is_bool, is_signed, limits_of


def _is_odd(values: np.ndarray) -> np.ndarray:
    """The values that op_ut_run finds unequal to themselves: NaN, Inf and the lowest signed integer."""
    return values == limits_of(values.dtype).min if is_signed(values.dtype) else is_not_finite(values)


def _suspects(actual: np.ndarray, expected: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of both arrays, less the pairs that no comparer could fault."""
    for part in chunks(actual.size):
        first, second = actual[part], expected[part]
        if first.dtype != second.dtype:
            yield first, second
            continue
        suspect = differs(first, second) | _is_odd(second)
        count = np.count_nonzero(suspect)
        # Picking costs more than it saves, unless few are picked or the arithmetic is NumPy's slow float16.
        if count * (1 if first.itemsize == 2 else 8) >= first.size:
            yield first, second
        elif count:
            picked = suspect.nonzero()[0]
            yield first.take(picked), second.take(picked)


def _op_ut_run_passes(actual: np.ndarray, expected: np.ndarray, declared: Rule) -> bool:
    rule: Any = declared.with_defaults(expected.dtype)  # Its defaults follow the golden, not the output.
    bad = 0
    for first, second in _suspects(actual, expected):
        if is_bool(first.dtype) or is_bool(second.dtype):
            bad += int(np.count_nonzero(first != second))
        else:
            # In the arrays' own dtype, where integers wrap.
            distance, magnitude = np.abs(first - second), np.abs(second)
            outside = ~(distance <= rule.atol * magnitude)
            count = int(np.count_nonzero(outside))
            bad += count
            may_pass_cap = rule.max_atol and (count or rule.max_atol < rule.atol)
            if may_pass_cap and not (distance <= rule.max_atol * magnitude).all():
                return False
        if bad > rule.rtol * actual.size:
            return False
    return True


def _msopst_passes(actual: np.ndarray, expected: np.ndarray, declared: Rule) -> bool:
    rule: Any = declared.with_defaults(expected.dtype)
    if not rule.threshold:
        return False  # It divides by zero.
    bad = 0
    for pair in _suspects(actual, expected):
        first, second = (values.real.astype(np.float32, copy=False) for values in pair)
        distance = np.abs(first - second)
        if (distance < rule.threshold).all():
            continue
        scale = np.maximum(np.maximum(np.abs(first), np.abs(second)), 2.0**-14 / rule.threshold) + 1e-9
        error = distance / scale
        outside = (distance >= rule.threshold) & (error > rule.threshold)  # never true of NaN
        bad += int(np.count_nonzero(outside))
        if (outside & (error >= ST_CAP)).any():
            return False
    return not actual.size or (actual.size - bad) / actual.size >= 1 - rule.outliers


def vendor_passes(actual: np.ndarray, expected: np.ndarray, rule: Rule) -> bool | None:
    """None where the rule is not a vendor's."""
    rule = Rule(rule.vendor) if rule.vendor else rule
    if rule.name not in ("ut", "st"):
        return None
    passes = _op_ut_run_passes if rule.name == "ut" else _msopst_passes
    with np.errstate(all="ignore"):
        return actual.shape == expected.shape and passes(actual.reshape(-1), expected.reshape(-1), rule)


def vendor_note(actual: np.ndarray, expected: np.ndarray, rule: Rule, passed: bool) -> str | None:
    """A sentence for the report if the vendor's comparer would not agree with `passed`."""
    if vendor_passes(actual, expected, rule) in (None, passed):
        return None
    name = rule.vendor or rule.name
    comparer = f"{'op_ut_run' if name == 'ut' else 'msopst'}'s comparer"
    if not passed:
        lenient = is_integral(actual.dtype) and not rule.is_precision_standard
        return f"{comparer} would have passed this output{': it gives integers a tolerance' * lenient}"
    if name == "st" and rule.threshold == 0:
        why = ": it divides by a threshold of 0"
    elif name == "ut" and any(_is_odd(expected.reshape(-1)[part]).any() for part in chunks(expected.size)):
        why = ": it finds NaN, Inf and the lowest integer unequal to themselves"
    elif name == "ut" and actual.dtype != expected.dtype:
        why = f": it does not round the {expected.dtype} golden to {actual.dtype}"
    else:
        why = ""
    return f"{comparer} would have failed this output{why}"
