"""How much of a small expected output is rounding noise. Its values cannot tell, but its golden can."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ututil.cases.case import Case, TensorSpec
from ututil.cases.golden import to_double
from ututil.cases.reference import Arrays, alike, golden_of, input_arrays, precise_golden_of
from ututil.verdict.compare.numbers import is_integral, spacing
from ututil.verdict.compare.rules import Rule, default_rule
from ututil.verdict.compare.sizes import FLOAT32_EPS
from ututil.verdict.compare.tensors import compare
from ututil_dumps.base.dtypes import is_floating, limits_of
from ututil_dumps.base.errors import InputError

_MARGIN = 8
_TRIALS = 3  # One nudge may by chance leave a single sum where it was.
_LEAST_SIGNS = 8  # Fewer elements may share a sign by chance.
_LEAST_TERMS = 4  # input elements for each of the output's, from which it is taken to hold sums


def rule_of(case: Case, output: TensorSpec) -> Rule:
    return output.rule or case.rule or default_rule(case.default_rule, output.dtype)


def _pairs(case: Case, arrays: Arrays, name: str, is_sum: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Results that differ only by rounding: in the golden's own steps, and then of its inputs."""
    generator = np.random.default_rng(0)

    def nudged(values: np.ndarray) -> np.ndarray:
        if not is_floating(values.dtype):
            return values
        # Every partial sum may be rounded to the inputs' dtype. Other steps lose far less.
        step = max(4 * FLOAT32_EPS, limits_of(values.dtype).eps * is_sum)
        return np.asarray(to_double(values) * (1 + step * generator.uniform(-1, 1, values.shape)))

    precise = precise_golden_of(case, arrays)[name]
    yield precise, golden_of(case, arrays)[name]
    for _ in range(_TRIALS):
        yield precise, precise_golden_of(case, {key: nudged(each) for key, each in arrays.items()})[name]


def _may_be_saved_cancellation(case: Case, arrays: Arrays, name: str) -> bool:
    """Whether the golden ignores its inputs, as a file does, and is not plainly on one side of 0."""
    with contextlib.suppress(InputError, KeyError), np.errstate(all="ignore"):
        values = golden_of(case, arrays)[name]
        doubled = golden_of(case, {key: np.asarray(each + each) for key, each in arrays.items()})[name]
        signs = np.unique(np.sign(to_double(values).real))
        return alike(values, doubled) and (values.size < _LEAST_SIGNS or signs.size > 1)
    return False


def rounding_noise(case: Case, arrays: Arrays, output: TensorSpec) -> float:
    """The error that a sound kernel may have in most elements of this output, however small they are."""
    inputs = [values for values in arrays.values() if is_floating(values.dtype) and values.size]
    count = max(math.prod(output.shape), 1)
    terms = max((values.size for values in inputs), default=0) / count
    moved = np.zeros(1)
    # A golden that takes no float64 tells nothing.
    with contextlib.suppress(InputError, KeyError, ValueError), np.errstate(all="ignore"):
        for first, second in _pairs(case, arrays, output.name, terms >= _LEAST_TERMS):
            first, second = to_double(first).ravel(), to_double(second).ravel()
            # Rounding the result itself is allowed for already.
            change = np.abs(first - second) - spacing(np.abs(first), output.dtype)
            moved = np.maximum(moved, np.nan_to_num(change, posinf=0))
    if not moved.any() and terms >= _LEAST_TERMS and _may_be_saved_cancellation(case, arrays, output.name):
        # A saved golden cannot be asked. This is what a float32 sum of the largest input may lose.
        largest = np.abs(to_double(max(inputs, key=np.size)))
        return _MARGIN * FLOAT32_EPS * math.sqrt(terms) * float(np.nan_to_num(largest, posinf=0).mean())
    return _MARGIN * float(np.quantile(moved, 0.7))


def allowing_for_noise(
    case: Case, seed: int, output: TensorSpec, actual: np.ndarray, expected: np.ndarray
) -> Rule:
    """The output's rule. The golden is asked again only where its small size alone would fail it."""
    rule = rule_of(case, output)
    if rule.noise is not None or not rule.follows_size or is_integral(actual.dtype):
        return rule
    if not compare(actual, expected, rule).reasons:
        return rule
    if compare(actual, expected, replace(rule, noise=math.inf)).reasons:
        return rule
    return replace(rule, noise=rounding_noise(case, input_arrays(case, seed), output))
