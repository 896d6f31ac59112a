"""The records of `element_types.py`, as NumPy dtypes. Ask these functions, because `dtype.kind` misleads:
NumPy files bfloat16, int4 and most 8-bit floats under "V".
"""

import contextlib
import functools
import math

import ml_dtypes
import numpy as np

from ututil_dumps.base.element_types import ELEMENT_TYPES, Category, ElementType, Limits
from ututil_dumps.base.errors import InputError, did_you_mean

with contextlib.suppress(ImportError):
    import en_dtypes  # noqa: F401  (teaches NumPy the two types that ml_dtypes lacks)

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
NEEDS_EN_DTYPES = "needs the package en_dtypes; install it in the Python that runs ututil"

# Those that cases can hold.
DTYPES: dict[str, np.dtype] = {
    name: np.dtype(name) for name, each in ELEMENT_TYPES.items() if each.tolerances and name in np.sctypeDict
}
_ALIASES = {alias: name for name in DTYPES for alias in ELEMENT_TYPES[name].aliases}
_IN_EN_DTYPES = {"float4_e2m1fn": "float4_e2m1", "float8_e8m0fnu": "float8_e8m0"}
# An intermediate result may have a type of NumPy's own that no tensor has, such as longdouble.
_NUMPY_KINDS: dict[str, Category] = {"f": "float", "c": "complex"}


def parse_dtype(name: str) -> np.dtype:
    key = name.strip().lower()
    try:
        return DTYPES[_ALIASES.get(key, key)]
    except KeyError:
        if key in ELEMENT_TYPES and ELEMENT_TYPES[key].tolerances:
            raise InputError(f"{key} {NEEDS_EN_DTYPES}") from None
        raise InputError(f"unknown dtype {name!r}.{did_you_mean(name, DTYPES)}") from None


def itemsize(name: str) -> int:
    """Of a dtype as dumps name it. One that cases cannot hold, such as packed bits, counts as a byte."""
    return DTYPES[name].itemsize if name in DTYPES else 1


@functools.cache
def element_type(dtype: np.dtype) -> ElementType:
    try:
        return ELEMENT_TYPES[dtype.name]
    except KeyError:
        raise InputError(f"no tensor has the dtype {dtype}") from None


def limits_of(dtype: np.dtype) -> Limits:
    return element_type(dtype).limits


@functools.cache
def category(dtype: np.dtype) -> Category | None:
    """None for what is not a number."""
    return element_type(dtype).category if dtype.name in ELEMENT_TYPES else _NUMPY_KINDS.get(dtype.kind)


def is_bool(dtype: np.dtype) -> bool:
    return category(dtype) == "bool"


def is_signed(dtype: np.dtype) -> bool:
    """True for signed integers."""
    return category(dtype) == "signed"


def is_integer(dtype: np.dtype) -> bool:
    """False for bool."""
    return category(dtype) in ("signed", "unsigned")


def is_floating(dtype: np.dtype) -> bool:
    """False for complex types."""
    return category(dtype) == "float"


def is_complex(dtype: np.dtype) -> bool:
    return category(dtype) == "complex"


@functools.cache
def is_small_float(dtype: np.dtype) -> bool:
    """Of 8 bits or fewer."""
    return dtype.name in ELEMENT_TYPES and element_type(dtype).is_small_float


def as_dtype(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A copy in C order. NumPy has no direct cast between most small floats and other added types."""
    own = values.dtype
    if own != dtype and (is_small_float(own) or (own == BFLOAT16 and is_small_float(dtype))):
        values = values.astype(np.float32)
    return values.astype(dtype, order="C")


def under_our_name(values: np.ndarray) -> np.ndarray:
    """en_dtypes has its own types for two formats of ml_dtypes."""
    name = values.dtype.name
    return values.view(_ALIASES[name]) if name in _IN_EN_DTYPES.values() else values


def under_vendors_name(values: np.ndarray) -> np.ndarray:
    """As the vendor's tools give it to a golden."""
    name = _IN_EN_DTYPES.get(values.dtype.name, "")
    return values.view(name) if name in np.sctypeDict else values


@functools.cache
def is_packed(dtype: np.dtype) -> bool:
    """On the chip, two such values share a byte, the first in its low half. In NumPy each has a byte."""
    return dtype.name in ELEMENT_TYPES and element_type(dtype).bits == 4


def stored_size(dtype: np.dtype, count: int) -> int:
    """The bytes that so many elements take on the chip."""
    return (count + 1) // 2 if is_packed(dtype) else count * dtype.itemsize


def to_stored(values: np.ndarray) -> np.ndarray:
    """The bytes as the chip holds them."""
    flat = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    if not is_packed(values.dtype):
        return flat
    stored = flat[::2] & 15
    stored[: flat.size // 2] |= flat[1::2] << 4
    return stored


def from_stored(stored: np.ndarray, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """A view of the bytes, unless the type is packed."""
    if is_packed(dtype):
        stored = np.stack([stored & 15, stored >> 4], -1).reshape(-1)[: math.prod(shape)]
    return stored.view(dtype).reshape(shape)
