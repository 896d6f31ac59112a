"""What a variant's outputs must be, and whether its golden can tell."""

import contextlib
import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from ututil.cases.case import Call, Case, TensorSpec, map_slots, specs
from ututil.cases.golden import NamedGolden, to_double
from ututil.cases.noise import rounding_noise, rule_of
from ututil.cases.reference import Arrays, golden_of, input_arrays, precise_golden_of
from ututil.sweep.records import Variant
from ututil.verdict.compare.formulas import allowed_share, share_of_size
from ututil.verdict.compare.numbers import is_integral, round_golden
from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.sizes import FEW, measure_sizes
from ututil_dumps.base.dtypes import is_floating, is_integer, limits_of
from ututil_dumps.base.errors import InputError
from ututil_simulators.launch import flatten

_SMALL = 0.5  # Larger outputs keep nearly all of their absolute tolerance.
_FALSE_ALARM = 1e-4  # the chance that a sound variant has more outliers than it is allowed


class OutsideDomain(Exception):
    """The golden, the case's tiling function or the operator does not take this variant."""


@dataclass(frozen=True)
class Expectation:
    """A golden's results as it gives them, and as it gives them from float64.

    A golden that works in float16 or bfloat16 is often further from the truth than the kernel. So each
    element is held to whichever of the two it is nearer to.
    """

    plain: Arrays
    precise: Arrays

    def __call__(self, call: Call) -> list[np.ndarray | None]:
        return [self._nearer(tensor.name, np.asarray(tensor.data)) for tensor in flatten(call.outputs)]

    def _nearer(self, name: str, actual: np.ndarray) -> np.ndarray | None:
        plain, precise = self.plain.get(name), self.precise.get(name)
        if plain is None or precise is None or precise.shape != plain.shape or not is_floating(actual.dtype):
            return plain
        with np.errstate(all="ignore"):
            return np.where(
                _distance(actual, precise) < _distance(actual, plain), to_double(precise), to_double(plain)
            )


def _distance(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    first, second = (
        to_double(actual),
        to_double(round_golden(expected.reshape(-1), actual.dtype)).reshape(actual.shape),
    )
    same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(same, 0, np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf))


def expect(case: Case, arrays: Arrays) -> Expectation:
    try:
        plain = golden_of(case, arrays)
    except InputError as error:
        raise OutsideDomain(str(error)) from None
    precise: Arrays = {}
    if not isinstance(case.golden, NamedGolden) or case.golden.file:  # a library's has had float64 already
        with contextlib.suppress(InputError):
            precise = precise_golden_of(case, arrays)
    return Expectation(plain, precise)


def check_precision(case: Case, expectation: Expectation) -> None:
    """A golden that was written for one dtype may be unable to judge another."""
    for spec in specs(case.outputs):
        values = expectation.plain.get(spec.name)
        if values is None or not is_floating(values.dtype):
            continue
        if is_floating(spec.dtype):
            given, needed = limits_of(values.dtype), limits_of(spec.dtype)
            if given.fraction_bits < needed.fraction_bits or 2 * given.max < needed.max:
                raise OutsideDomain(f"the golden returns {values.dtype}, too narrow to judge {spec.dtype}")
        elif is_integer(spec.dtype) and (np.isfinite(values) & (values != np.rint(values))).any():
            raise OutsideDomain(f"the golden returns fractions, which {spec.dtype} cannot hold")


def undefined(case: Case, arrays: Arrays) -> np.ndarray | None:
    """Where an integer output overflows, or comes of a division by zero or a NaN. Chips differ there."""
    whole = [spec for spec in specs(case.outputs) if is_integer(spec.dtype)]
    if not whole:
        return None
    real = replace(case, outputs=map_slots(lambda spec: replace(spec, dtype=np.dtype(float)), case.outputs))
    try:
        exact = golden_of(real, {name: values.astype(np.float64) for name, values in arrays.items()})
    except InputError:
        return None  # it works on bits or indices
    for spec in whole:
        values, limits = to_double(exact.get(spec.name, np.zeros(0))), limits_of(spec.dtype)
        if not (inside := (values >= limits.min) & (values <= limits.max)).all():
            return ~inside
    return None


def fair_rule(
    base: Case, case: Case, variant: Variant, arrays: Arrays, expectation: Expectation, output: TensorSpec
) -> Rule:
    """The rule of a variant's output, with what chance and rounding add to it."""
    rule = allowing_for_chance(rule_of(case, output), output, variant.outlier_rate)
    expected = expectation.plain.get(output.name)
    if not rule.follows_size or is_integral(output.dtype) or expected is None or not expected.size:
        return rule
    noise = 0.0
    if measure_sizes(expected, output.dtype).typical < _SMALL:
        noise = rounding_noise(case, arrays, output)
        # A few elements, or special ones, may all be small where the operator's results are not.
        if expected.size < FEW or any(tensor.values is not None for tensor in variant.inputs):
            usual = golden_of(base, input_arrays(base, variant.seed))[output.name]
            size = measure_sizes(usual, output.dtype).typical if usual.size else 1.0
            noise = max(noise, size * share_of_size(rule.with_defaults(output.dtype), output.dtype))
    return msgspec.structs.replace(rule, noise=noise)


def allowing_for_chance(rule: Rule, output: TensorSpec, rate: float) -> Rule:
    """A share of outliers rounds down to none in a small tensor, where a sound kernel may still have one."""
    count, full = math.prod(output.shape), rule.with_defaults(output.dtype)
    mean = rate * count
    if not 0 < mean < 500 or not is_floating(output.dtype) or rule.name in ("exact", "mere"):
        return rule
    allowed, term = 0, math.exp(-mean)  # Poisson's distribution
    beyond = 1 - term
    while beyond > _FALSE_ALARM:
        allowed += 1
        term *= mean / allowed
        beyond -= term
    if allowed <= allowed_share(full) * count:
        return rule
    share = min((allowed + 0.5) / count, 1.0)
    if rule.name == "ut":
        return msgspec.structs.replace(full, rtol=share)
    return msgspec.structs.replace(rule, outliers=share)  # With its defaults it would seem to state atol.
