"""The records of `element_types.py`, as NumPy dtypes. Ask these functions, because `dtype.kind` misleads:
NumPy files bfloat16, int4 and most 8-bit floats under "V".
"""

import functools

import ml_dtypes
import numpy as np

from ututil_dumps.base.element_types import ELEMENT_TYPES, Category, ElementType, Limits
from ututil_dumps.base.errors import InputError, did_you_mean

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

# Those that cases can hold.
DTYPES: dict[str, np.dtype] = {
    name: np.dtype(name) for name, each in ELEMENT_TYPES.items() if each.tolerances
}
_ALIASES = {alias: name for name in DTYPES for alias in ELEMENT_TYPES[name].aliases}
# An intermediate result may have a type of NumPy's own that no tensor has, such as longdouble.
_NUMPY_KINDS: dict[str, Category] = {"f": "float", "c": "complex"}


def parse_dtype(name: str) -> np.dtype:
    key = name.strip().lower()
    try:
        return DTYPES[_ALIASES.get(key, key)]
    except KeyError:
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
