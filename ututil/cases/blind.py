"""Expected outputs that a wrong kernel could give as well."""

from collections.abc import Mapping

import numpy as np

from ututil.cases.case import Case, Random, specs
from ututil.verdict.compare.numbers import chunks, is_not_finite, round_golden
from ututil_simulators.launch import Tensor

ALL_NAN = "nothing was compared: the golden is NaN in every element"


def _all_equal(expected: np.ndarray, other: np.ndarray, dtype: np.dtype) -> bool:
    """By chunks, since the first nearly always tells."""
    first, second = expected.reshape(-1), np.broadcast_to(other.reshape(-1), expected.size)
    return all(
        (round_golden(first[part], dtype) == round_golden(second[part], dtype)).all()
        for part in chunks(first.size)
    )


def _all_nan(values: np.ndarray) -> bool:
    flat = values.reshape(-1)
    return flat.size > 0 and all((flat[part] != flat[part]).all() for part in chunks(flat.size))


def compares_nothing(
    case: Case, inputs: Mapping[str, np.ndarray], output: Tensor, expected: np.ndarray
) -> str | None:
    """An error if NaN met NaN throughout, and the case did not ask for that."""
    if not _all_nan(expected) or not _all_nan(np.asarray(output.data)):
        return None
    attrs = case.attrs.values() if isinstance(case.attrs, Mapping) else case.attrs
    if any(isinstance(value, float) and not np.isfinite(value) for value in attrs):
        return None
    if not inputs or any(not values.size or is_not_finite(values).any() for values in inputs.values()):
        return None
    return f"{ALL_NAN} of {output.name}, from finite inputs; give them a value_range inside its domain"


def weakness(
    case: Case, inputs: Mapping[str, np.ndarray], output: Tensor, expected: np.ndarray
) -> str | None:
    """A note if the expected output is constant, or a copy of an input."""
    if expected.size < 2 or not inputs:
        return None
    is_random = any(isinstance(spec.source, Random) for spec in specs(case.inputs))
    advice = f"; unless that is the operator's job, {'widen value_range' if is_random else 'vary the data'}"
    if _all_equal(expected, expected.reshape(-1)[:1], output.dtype):
        constant = f"the golden of {output.name} is constant ({expected.flat[0]})"
        return f"{constant}, so a kernel that ignores its inputs would pass{advice}"
    for name, values in inputs.items():
        if (values.shape, values.dtype) == (expected.shape, output.dtype) and _all_equal(
            expected, values, output.dtype
        ):
            return (
                f"the golden of {output.name} equals {name}, so a kernel that only copies would pass{advice}"
            )
    return None
