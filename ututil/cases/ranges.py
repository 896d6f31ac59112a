"""Ranges for the random inputs of a `[[case]]` that gives none: as wide as its golden can take."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ututil.cases.case import Case, Random, TensorSpec, map_slots, specs
from ututil.cases.data import FLOAT_RANGE, INTEGER_RANGE
from ututil.cases.golden import to_double
from ututil.cases.reference import golden_of, input_arrays
from ututil_dumps.base.dtypes import is_bool, is_integer, is_signed, limits_of
from ututil_dumps.base.errors import InputError

Range = tuple[float, float]

WIDE_FLOATS, WIDE_INTEGERS = (-2.0, 2.0), (-10.0, 11.0)
# In order of preference. The later ones are for functions such as log, asin and acosh.
_FLOAT_RANGES = (WIDE_FLOATS, (0.1, 2.0), (-1.0, 1.0), FLOAT_RANGE, (1.1, 3.0))
_NOT_RANGES = ("normal", "laplace", "beta")  # distributions whose two numbers mean something else


def _choices(case: Case, spec: TensorSpec) -> tuple[Range, ...]:
    source = spec.source
    if not isinstance(source, Random) or source.value_range or source.distribution in _NOT_RANGES:
        return ()
    if not is_integer(spec.dtype):
        return () if is_bool(spec.dtype) else _FLOAT_RANGES
    # An integer of another dtype than the results is an index or a count, which NumPy would let be negative.
    is_data = all(out.dtype == spec.dtype or is_bool(out.dtype) for out in specs(case.outputs))
    return (WIDE_INTEGERS, INTEGER_RANGE) if is_signed(spec.dtype) and is_data else ()


def _with_ranges(case: Case, ranges: Mapping[str, Range]) -> Case:
    def ranged(spec: TensorSpec) -> TensorSpec:
        if spec.name not in ranges or not isinstance(spec.source, Random):
            return spec
        return replace(spec, source=replace(spec.source, value_range=ranges[spec.name]))

    return replace(case, inputs=map_slots(ranged, case.inputs))


def _share_undefined(case: Case, ranges: Mapping[str, Range], seed: int) -> float:
    """Of the worst output's elements: NaN, or past what its dtype holds. 1 if the golden raises."""
    case = _with_ranges(case, ranges)
    arrays = input_arrays(case, seed)
    # As floats, integers show a division by zero, and cannot serve as indices or shifts.
    arrays |= {name: arrays[name].astype(float) for name in ranges if ranges[name] == WIDE_INTEGERS}
    try:
        results = golden_of(case, arrays)
    except InputError:
        return 1.0
    shares = [0.0]
    for spec in specs(case.outputs):
        if spec.name in results and spec.name not in case.ignore_outputs and results[spec.name].size:
            values, limits = to_double(results[spec.name]).real, limits_of(spec.dtype)
            shares.append(1 - float(np.mean((values >= limits.min) & (values <= limits.max))))
    return max(shares)


def widen_ranges(case: Case, seed: int) -> Case:
    """Both signs and values past 1, for each input with which the golden stays as well defined."""
    choices = {spec.name: ranges for spec in specs(case.inputs) if (ranges := _choices(case, spec))}
    chosen = {name: ranges[0] for name, ranges in choices.items()}
    if choices and _share_undefined(case, chosen, seed):
        chosen = {name: FLOAT_RANGE if FLOAT_RANGE in each else each[-1] for name, each in choices.items()}
        for name, ranges in choices.items():
            shares = [_share_undefined(case, chosen | {name: each}, seed) for each in ranges]
            if min(shares) < 1:
                chosen[name] = ranges[shares.index(min(shares))]
    return replace(_with_ranges(case, chosen), prepare=None)
