"""Seeded input tensors, from op_ut_run's and msopst's distributions."""

import math
import zlib
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ututil.cases.case import Case, DataFile, Random, TensorSpec, map_slots, specs
from ututil.limits import MAX_CASE_BYTES, MAX_DIMENSIONS, MAX_TENSOR_BYTES
from ututil_dumps.base.dtypes import (
    as_dtype,
    from_stored,
    is_bool,
    is_complex,
    is_integer,
    is_small_float,
    limits_of,
    stored_size,
    under_our_name,
)
from ututil_dumps.base.element_types import Limits
from ututil_dumps.base.errors import InputError, did_you_mean, located
from ututil_dumps.base.files import reading
from ututil_simulators.launch import Argument, Tensor

FLOAT_RANGE = (0.1, 1.0)
# The vendor's default range truncates to all-zero integers. These are safe to divide by and to multiply.
INTEGER_RANGE = (1.0, 11.0)
LOGARITHMIC = "logarithmic"  # TTK's distribution for a range that spans the whole dtype
# Numbers are drawn as float64 a piece at a time, so that a large tensor costs little beyond itself.
_PIECE = 1 << 16

Draw = Callable[[int], np.ndarray]


def _scale(value: float) -> float:
    return abs(value) + 1e-4


def _uniform(rng: Generator, low: float, high: float) -> Draw:
    if math.isfinite(high - low):
        return lambda count: rng.random(count) * (high - low) + low
    return lambda count: (rng.random(count) * (high / 2 - low / 2) + low / 2) * 2


def _triangular(rng: Generator, low: float, high: float) -> Draw:
    if low == high:
        return _uniform(rng, low, high)
    low, high = sorted((low, high))
    peak = rng.uniform(low, high)
    return lambda count: rng.triangular(low, peak, high, count)


def _logarithmic(rng: Generator, limits: Limits) -> Draw:
    """Both signs, with every exponent of a floating type as likely."""
    low, high = limits.min_exponent, math.log2(limits.max) - 1e-3
    return lambda count: rng.choice((-1.0, 1.0), count) * np.exp2(rng.uniform(low, high, count))


def _plant(values: np.ndarray, planted: tuple[float, ...], rng: Generator) -> None:
    given = np.array(planted)
    given = cast(np.nan_to_num(given) if is_integer(values.dtype) else given, values.dtype)
    count = min(max(values.size // 4, given.size), values.size // 2)
    values[rng.choice(values.size, count, replace=False)] = np.resize(given, count)


def _softmax(values: np.ndarray) -> np.ndarray:
    powers = np.exp(values - values.max())
    return powers / powers.sum()


_DRAWS: dict[str, Callable[[Generator, float, float], Draw]] = {
    "uniform": _uniform,
    "normal": lambda rng, a, b: lambda count: rng.normal(a, _scale(b), count),
    "laplace": lambda rng, a, b: lambda count: rng.laplace(a, _scale(b), count),
    "beta": lambda rng, a, b: lambda count: rng.beta(_scale(a), _scale(b), count),
    "triangular": _triangular,
}
# These apply to a uniform draw that already has the tensor's dtype.
_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda values: np.maximum(values, 0),
    "sigmoid": lambda values: 1 / (1 + np.exp(-values)),
    "tanh": np.tanh,
    "softmax": _softmax,
}
DISTRIBUTIONS = (*_DRAWS, *_ACTIVATIONS)


def check_distribution(name: str) -> None:
    if name not in DISTRIBUTIONS:
        raise InputError(f"unknown distribution {name!r}.{did_you_mean(name, DISTRIBUTIONS)}")


def cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Integers truncate. They and small floats stop at their limits, where a plain cast gives nonsense."""
    if is_small_float(dtype) and values.dtype != dtype:
        limits, values = limits_of(dtype), values.astype(np.float64)
        values = np.abs(values) if limits.min > 0 else values  # e8m0 has no sign
        values = np.where(np.isinf(values), values, np.clip(values, limits.min, limits.max))
    if is_integer(dtype) and values.dtype != dtype:
        limits = limits_of(dtype)
        values = np.clip(
            values.astype(np.float64, copy=False), limits.min, np.nextafter(float(limits.max + 1), 0)
        )
    return as_dtype(values, dtype)


def random_values(source: Random, dtype: np.dtype, shape: tuple[int, ...], rng: Generator) -> np.ndarray:
    is_logarithmic = source.distribution == LOGARITHMIC
    if not is_logarithmic:
        check_distribution(source.distribution)
    if is_bool(dtype):
        return rng.integers(0, 2, shape, dtype=np.uint8).astype(dtype)
    low, high = source.value_range or (INTEGER_RANGE if is_integer(dtype) else FLOAT_RANGE)
    draw = _DRAWS.get(source.distribution, _uniform)(rng, float(low), float(high))
    draw = _logarithmic(rng, limits_of(dtype)) if is_logarithmic else draw
    values = np.empty(math.prod(shape), dtype)
    with np.errstate(over="ignore"):
        for start in range(0, values.size, _PIECE):
            count = min(_PIECE, values.size - start)
            piece = draw(count) + 1j * draw(count) if is_complex(dtype) else draw(count)
            values[start : start + count] = cast(piece, dtype)
        if source.distribution in _ACTIVATIONS and values.size:
            values = cast(_ACTIVATIONS[source.distribution](values.astype(np.float64)), dtype)
        if source.planted:
            _plant(values, source.planted, rng)
    return values.reshape(shape)


def read_data_file(source: DataFile, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    needed = stored_size(dtype, math.prod(shape))
    with reading(source.path):
        size = source.path.stat().st_size
        if size < needed or (source.exact and size > needed):
            raise InputError(f"{source.path} has {size} bytes, but {dtype} {list(shape)} takes {needed}")
        return from_stored(np.fromfile(source.path, np.uint8, needed), dtype, shape)


def _given_values(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    if values.size != math.prod(spec.shape):
        raise InputError(f"its value has shape {list(values.shape)}, but it is declared {list(spec.shape)}")
    # A copy, because a golden may change its inputs and other cases may share this array.
    return as_dtype(under_our_name(values), spec.dtype).reshape(spec.shape)


def check_size(case: Case) -> None:
    """Refuse a case that is past the limits, before anything is allocated."""
    total = 0
    for spec in specs([*case.inputs, *case.outputs]):
        size = max(spec.nbytes, spec.size or 0)
        total += size
        if len(spec.shape) > MAX_DIMENSIONS:
            raise InputError(f"{spec.name} has {len(spec.shape)} dimensions; the limit is {MAX_DIMENSIONS}")
        if size > MAX_TENSOR_BYTES:
            raise InputError(
                f"{spec.name} ({spec.dtype} {list(spec.shape)}) takes {size:,} bytes; "
                f"the limit for one tensor is {MAX_TENSOR_BYTES >> 30} GiB"
            )
    if total > MAX_CASE_BYTES:
        raise InputError(
            f"its tensors take {total:,} bytes; the limit for one case is {MAX_CASE_BYTES >> 30} GiB"
        )


def as_tensor(spec: TensorSpec, data: np.ndarray | None = None) -> Tensor:
    if data is not None and data.ndim == 0:
        data = np.full(spec.shape, data).astype(spec.dtype)
    layout = spec.format, spec.ori_shape, spec.ori_format, spec.size
    return Tensor(
        spec.name,
        spec.dtype,
        spec.shape,
        data,
        *layout,
        in_place_of=spec.in_place_of,
        is_argument=spec.is_given_again or not spec.in_place_of,
    )


def make_inputs(case: Case, seed: int) -> list[Argument]:
    """The case's inputs with their data. They depend on the seed and the case, never on what else runs."""
    check_size(case)
    # Cases that differ only in name are repeats, meant to see other numbers.
    stream = zlib.crc32(case.name.encode()) if case.seed is None else 0
    made: dict[str, np.ndarray] = {}

    def values(spec: TensorSpec) -> np.ndarray:
        source = spec.source
        if isinstance(source, DataFile):
            return read_data_file(source, spec.dtype, spec.shape)
        if isinstance(source, np.ndarray):
            return _given_values(source, spec)
        twin = made.get(source.same_as or "")
        if twin is not None and (twin.dtype, twin.shape) == (spec.dtype, spec.shape):
            return twin.copy()
        return random_values(source, spec.dtype, spec.shape, np.random.default_rng([seed, stream, len(made)]))

    def make(spec: TensorSpec) -> Tensor:
        with located(f"input {spec.name}"):
            made[spec.name] = values(spec)
        return as_tensor(spec, made[spec.name])

    return map_slots(make, case.inputs)
