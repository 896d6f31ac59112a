"""Special values."""

import itertools
from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from ututil.cases.data import cast
from ututil.cases.sweep_keys import ValueKind
from ututil.sweep.records import Planned, Subject, Variant
from ututil_dumps.base.dtypes import is_floating, is_integer, limits_of

VALUE_KINDS: tuple[ValueKind, ...] = get_args(ValueKind)
PURPOSES = {
    "zeros": "±0",
    "infinities": "±Inf",
    "nan": "NaN",
    "subnormals": "subnormals",
    "extremes": "the dtype's extremes",
    "ties": "rounding ties",
    "tiny": "values near 0",
}
# In a sum or a product, what these give depends on the order of the steps.
ORDER_SENSITIVE: tuple[ValueKind, ...] = ("infinities", "extremes", "ties")
_ORDINARY = 3  # values of the case's own kind that each special one is paired with


def special_values(kind: ValueKind, dtype: np.dtype) -> np.ndarray:
    """Empty where the dtype has none of that kind."""
    if is_integer(dtype):
        limits = limits_of(dtype)
        whole = {"zeros": [0], "extremes": [limits.min, limits.min + 1, limits.max - 1, limits.max]}
        return np.array(whole.get(kind, []), dtype)
    if not is_floating(dtype):
        return np.array([], dtype)
    info = limits_of(dtype)
    eps, normal, least = info.eps, info.smallest_normal, info.smallest_subnormal
    positive = {
        "zeros": [0.0],
        "infinities": [np.inf],
        "nan": [np.nan],
        "subnormals": [least, normal / 2, normal - least, normal],
        "extremes": [info.max, info.max / 2],
        # Halves, the last of them, their neighbours, and a pair whose sum lies midway between two values.
        "ties": [0.5, 1.5, 2.5, 0.5 - eps / 4, 1 - eps / 2, 1.0, eps / 2, 1 / eps - 0.5, 1 / eps + 1],
        "tiny": [0.3, 0.03, eps**0.5 * 1.3, eps * 2.7, eps / 3, normal**0.5],
    }[kind]
    wanted = np.array(positive if kind == "nan" else [sign * v for v in positive for sign in (1, -1)])
    values = wanted.astype(dtype)
    # Some small floats have no Inf, NaN, zero or sign.
    held = values.astype(np.float64)
    return values[(np.isnan(held) == np.isnan(wanted)) & (np.isinf(held) == np.isinf(wanted))]


def _allowed(kind: ValueKind, tensor: Planned, subject: Subject) -> np.ndarray:
    values = special_values(kind, tensor.dtype)
    if tensor.name in subject.pinned_inputs:
        return values[:0]
    if tensor.name not in subject.keys.domain:
        return values
    low, high = subject.keys.domain[tensor.name]
    return values[[low <= float(value) <= high for value in values]]


def _ordinary(tensor: Planned, subject: Subject, count: int) -> np.ndarray:
    return cast(np.resize(subject.samples[tensor.name], count), tensor.dtype)


def crossed(
    kinds: Sequence[ValueKind], variant: Variant, subject: Subject, names: Sequence[str]
) -> dict[str, np.ndarray]:
    """For an elementwise golden: each special value against ordinary ones, and against each other."""
    tensors = [tensor for tensor in variant.inputs if tensor.name in names]
    special = [np.concatenate([_allowed(kind, tensor, subject) for kind in kinds]) for tensor in tensors]
    if not any(map(len, special)):
        return {}
    pools = [
        np.concatenate([values, _ordinary(tensor, subject, _ORDINARY)])
        for tensor, values in zip(tensors, special, strict=True)
    ]
    # Every pair of values meets in neighbouring inputs, while the others take turns.
    rows = []
    for first in range(max(len(pools) - 1, 1)):
        pair = [range(len(pool)) for pool in pools[first : first + 2]]
        for turn, chosen in enumerate(itertools.product(*pair)):
            row = [len(pool) - 1 - turn % _ORDINARY for pool in pools]
            row[first : first + 2] = chosen
            rows.append(row)
    columns = zip(tensors, pools, zip(*rows, strict=True), strict=True)
    return {tensor.name: pool[list(column)] for tensor, pool, column in columns}


def sprinkled(kind: ValueKind, variant: Variant, subject: Subject) -> Iterator[dict[str, np.ndarray]]:
    """For any other golden: special values among ordinary ones, in one floating input at a time."""
    for tensor in variant.inputs:
        special = _allowed(kind, tensor, subject)
        if is_floating(tensor.dtype) and 0 < len(special) < tensor.size:
            generator = np.random.default_rng(variant.seed)
            values = generator.choice(
                _ordinary(tensor, subject, len(subject.samples[tensor.name])), tensor.size
            )
            values[generator.choice(tensor.size, len(special), replace=False)] = special
            yield {tensor.name: values}
