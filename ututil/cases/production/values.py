"""The dtypes and value ranges that the rows name."""

import math
from collections.abc import Sequence

import numpy as np

from ututil.cases.case import NotForKernel, Random, TensorSpec
from ututil.cases.data import LOGARITHMIC, cast
from ututil_dumps.base.dtypes import is_bool, is_integer, is_packed, limits_of, parse_dtype
from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_dumps.base.errors import InputError

_SPELLINGS = {"fp64": "float64", "c64": "complex64", "c128": "complex128"} | {
    alias.replace("_", ""): each.name
    for each in ELEMENT_TYPES.values()
    for alias in each.aliases
    if "_" in alias
}
_OTHER_TYPES = (
    "float4",
    "float6",
    "float8",
    "fp4",
    "fp8",
    "hif",
    "uint1",
    "complex32",
    "c32",
    "qint",
)


def dtype_named(name: object) -> np.dtype:
    """A type that the tools know, and cases cannot hold, is no fault of the file."""
    word = str(name).strip().lower()
    try:
        return parse_dtype(_SPELLINGS.get(word, word))
    except InputError as error:
        if word in ELEMENT_TYPES and ELEMENT_TYPES[word].tolerances:
            raise NotForKernel(str(error)) from None  # a package is missing
        if word.startswith(_OTHER_TYPES):
            raise NotForKernel(f"ututil has no tensors of {word}") from None
        raise


def source_of(
    bounds: Sequence[float], dtype: np.dtype, shape: tuple[int, ...], ends: bool
) -> Random | np.ndarray:
    """Values between the first two numbers. Any further ones occur too, and with `ends` so do those two."""
    low, high = bounds[:2]
    if len(bounds) == 2 and (low == high or (math.isnan(low) and math.isnan(high))):
        with np.errstate(all="ignore"):
            value = np.array(np.nan_to_num(low) if is_integer(dtype) else low)
            return np.broadcast_to(cast(value, dtype), shape)
    if is_bool(dtype):
        return Random()
    limits = limits_of(dtype)
    if limits.min == 0 and max(low, high) <= 0:  # the tools wrap these, where a cast gives only zeros
        bounds = [-each for each in bounds]
    low, high = (min(max(np.nan_to_num(float(each)), limits.min), limits.max) for each in bounds[:2])
    # Even steps over the whole of a floating type would give only huge numbers.
    is_whole = (
        not (is_integer(dtype) or is_packed(dtype))
        and min(low, high) < 0 < max(low, high) >= 0.99 * limits.max
    )
    planted = tuple(map(float, bounds if ends else bounds[2:]))
    return Random(LOGARITHMIC if is_whole else "uniform", (float(low), float(high)), planted=planted)


def is_varied(spec: TensorSpec) -> bool:
    """Whether a tensor can show much of a kernel."""
    source = spec.source
    return (
        isinstance(source, Random) and math.prod(spec.shape) > 1 and all(map(math.isfinite, source.planted))
    )
