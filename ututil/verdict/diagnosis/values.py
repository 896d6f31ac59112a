"""Patterns in what the wrong elements hold."""

import ml_dtypes
import numpy as np

from ututil.results import Pattern
from ututil.verdict.compare.numbers import is_integral, spacing, ulp_distance
from ututil.verdict.diagnosis import moves
from ututil.verdict.diagnosis.evidence import Evidence
from ututil_dumps.base.dtypes import is_bool, is_complex, is_signed, is_small_float, limits_of

# Errors up to this many units in the last place are put down to rounding.
_ROUNDING_ULPS = 4
# Fewer errors than this may fall on one side by chance.
_ONE_SIDED = 10


def explain(evidence: Evidence) -> list[Pattern]:
    """The first explanation that fits. Rounding that always goes one way is a bias as well."""
    if not evidence.count:
        return []
    if found := _not_finite(evidence) or _overflow(evidence):
        return [found]
    if evidence.all_fit(lambda actual, expected: actual == 0):
        is_stored = evidence.owners.attribution != "assumed" and evidence.by_writer[:-1].any()
        return [Pattern("constant-value", "Every wrong value was stored as 0.")] if is_stored else []
    if is_complex(evidence.dtype) or is_complex(evidence.expected.dtype):
        tests = (moves.other_cores_slice, moves.repeated_tile, moves.shifted)
    elif found := _rounding(evidence):
        return [pattern for pattern in (found, _bias(evidence)) if pattern]
    else:
        # On a ramp a shift and a constant offset look alike, and the shift is the likelier bug.
        tests = (moves.other_cores_slice, moves.repeated_tile, _factor, moves.shifted, _constant, _bias)  # type: ignore[assignment]
    return next(([found] for test in tests if (found := test(evidence))), [])


def _not_finite(evidence: Evidence) -> Pattern | None:
    if is_integral(evidence.dtype):
        return None
    nans = infinities = lost = 0
    for index in evidence.indices():
        actual, expected = evidence.values(index)
        nans += int(np.count_nonzero(np.isnan(actual)))
        infinities += int(np.count_nonzero(np.isinf(actual)))
        lost += int(np.count_nonzero(np.isfinite(actual) & ~np.isfinite(expected)))
    if lost == evidence.count:
        return Pattern("not-finite", "The only wrong values are finite ones where NaN or Inf is expected.")
    if not nans + infinities:
        return None
    which = "Every wrong value is"
    if nans + infinities < evidence.count:
        which = f"Of the wrong values, {nans + infinities:,} {'is' if nans + infinities == 1 else 'are'}"
    if nans:
        return Pattern("nan", f"{which} NaN{' or Inf' if infinities else ''}.")
    return Pattern("overflow", f"{which} Inf: something overflowed or was divided by 0.")


def _overflow(evidence: Evidence) -> Pattern | None:
    dtype = evidence.dtype
    if (is_bool(dtype) or is_complex(dtype)) or is_complex(evidence.expected.dtype):
        return None
    limits = limits_of(dtype)
    largest = limits.max
    lowest = limits.min if is_signed(dtype) else -largest
    if evidence.all_fit(lambda actual, expected: (actual == largest) | (actual == lowest)):
        return Pattern("overflow", f"Every wrong value is at the limit of {dtype}: something saturated.")

    def agree_in(width: int) -> bool:
        return evidence.all_fit(lambda actual, expected: (actual - expected) % 2.0**width == 0)

    for width in (64, 32, 16, 8) if is_integral(dtype) else ():
        # One value in 256 agrees in its low byte by chance.
        if evidence.count * width >= 32 and agree_in(width):
            return Pattern("overflow", f"Every wrong value has wrapped around at {width} bits.")
    return None


def _rounding(evidence: Evidence) -> Pattern | None:
    dtype, size = evidence.dtype, evidence.actual.size
    if is_integral(dtype):
        # Two rounding modes agree on a good share of values. If all are off by one, something was added.
        differ_in_part = not is_bool(dtype) and _ONE_SIDED <= evidence.count <= 0.9 * size
        if differ_in_part and evidence.all_fit(lambda actual, expected: np.abs(actual - expected) == 1):
            runs = np.count_nonzero(np.diff(next(evidence.indices())) > 1)
            if runs >= _ONE_SIDED:
                return Pattern("rounding", "Rounding alone: scattered values are off by exactly 1.")
        return None
    if is_small_float(dtype):
        if evidence.all_fit(lambda a, e: ulp_distance(a.astype(dtype), e.astype(dtype)) <= 1):
            return Pattern("rounding", "Rounding alone: no wrong value is more than one step off.")
        return None

    def within(unit: np.dtype, least: float = 0.0) -> bool:
        return evidence.all_fit(
            lambda a, e: np.abs(a - e) <= _ROUNDING_ULPS * spacing(np.maximum(np.abs(e), least), unit)
        )

    if within(dtype):
        return Pattern("rounding", f"Rounding alone: no wrong value is more than {_ROUNDING_ULPS} ULP off.")
    spread = np.abs(evidence.values(np.arange(0, size, size // 4096 | 1))[1])
    if within(dtype, float(np.median(spread[np.isfinite(spread)])) if np.isfinite(spread).any() else 0):
        return Pattern(
            "rounding",
            "Rounding alone: small results carry the error of typical ones, as after cancellation.",
        )
    for narrow in (np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16), np.dtype(np.float32)):
        fits = narrow.itemsize < dtype.itemsize and evidence.count >= _ONE_SIDED
        if fits and evidence.all_fit(lambda a, e, unit=narrow: a.astype(unit) == a) and within(narrow):  # type: ignore[misc]
            return Pattern("rounding", f"Rounding alone: the values have only the precision of {narrow}.")
    return None


def _slack(evidence: Evidence, actual: np.ndarray, expected: np.ndarray) -> np.ndarray | float:
    """How far rounding may take a value from what a pattern predicts."""
    if is_integral(evidence.dtype):
        return 0.0
    return _ROUNDING_ULPS * spacing(np.maximum(np.abs(actual), np.abs(expected)), evidence.dtype)


def _factor(evidence: Evidence) -> Pattern | None:
    actual, expected = evidence.values(evidence.sample)
    usable = np.isfinite(expected) & (expected != 0)
    if np.count_nonzero(usable) < 3:
        return None
    large = usable & (np.abs(expected) >= np.quantile(np.abs(expected[usable]), 0.5, method="lower"))
    factor = float(np.median(actual[large] / expected[large]))
    step = 1.0 if is_integral(evidence.dtype) and factor % 1 else 0.0

    def fits(a: np.ndarray, e: np.ndarray) -> np.ndarray:
        return np.abs(a - factor * e) <= _slack(evidence, a, factor * e) + step + 0.01 * np.abs(a - e)

    # Where the expected values are all alike, an offset fits too, and only a round factor is convincing.
    is_round = (
        1e-3 < abs(factor) < 1e3
        and min(abs(f - round(f)) for f in (factor, 1 / factor) if abs(f) >= 1) < 1e-3
    )
    offset = np.median(actual - expected)
    is_offset = (np.abs(actual - expected - offset) <= _slack(evidence, actual, expected)).all()
    if not factor or (is_offset and not (is_round and abs(factor - 1) > 0.1)) or not evidence.all_fit(fits):
        return None
    if abs(factor + 1) < 1e-3:
        return Pattern("constant-factor", "Every wrong value has the opposite sign: a constant factor of -1.")
    digits = max(3, 2 - int(np.log10(abs(factor - 1) or 1)))
    return Pattern("constant-factor", f"Every wrong value is {factor:.{digits}g} times the expected one.")


def _constant(evidence: Evidence) -> Pattern | None:
    actual, expected = evidence.values(evidence.sample)
    if len(np.unique(expected)) >= 3 and evidence.all_fit(lambda a, e: a == actual[0]):
        return Pattern("constant-value", f"Every wrong value is {float(actual[0]):.6g}.")
    return None


def _bias(evidence: Evidence) -> Pattern | None:
    actual, expected = evidence.values(evidence.sample)
    offset = float(np.median(actual - expected))
    side = "high" if offset > 0 else "low"
    is_large = abs(offset) > 2 * np.median(_slack(evidence, actual, expected))
    if (
        evidence.count >= 3
        and is_large
        and evidence.all_fit(lambda a, e: np.abs(a - e - offset) <= _slack(evidence, a, e))
    ):
        return Pattern("bias", f"A one-sided bias: every wrong value is too {side} by {abs(offset):.3g}.")
    if evidence.count < _ONE_SIDED:
        return None
    if evidence.all_fit(lambda a, e: (a - e) * offset > 0):
        return Pattern(
            "bias", f"A one-sided bias: every wrong value is too {side}, typically by {abs(offset):.3g}."
        )
    if evidence.all_fit(lambda a, e: (np.abs(a) < np.abs(e)) & (a * e >= 0)):
        return Pattern("bias", "A one-sided bias: every wrong value is too near 0, as after truncation.")
    if evidence.all_fit(lambda a, e: (np.abs(a) > np.abs(e)) & (a * e >= 0)):
        return Pattern("bias", "A one-sided bias: every wrong value is too far from 0.")
    return None
