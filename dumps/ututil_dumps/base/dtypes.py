"""Tensor element types, under the names that case files and manifests use."""

import ml_dtypes
import numpy as np

from ututil_dumps.base.errors import InputError, did_you_mean

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

_NAMES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64 complex128"
DTYPES: dict[str, np.dtype] = {name: np.dtype(name) for name in _NAMES.split()} | {"bfloat16": BFLOAT16}

# NumPy reads "float" as float64; everywhere in CANN it is float32.
_ALIASES = {"half": "float16", "fp16": "float16", "float": "float32", "fp32": "float32"}
_ALIASES |= {"double": "float64", "bf16": "bfloat16"}


def parse_dtype(name: str) -> np.dtype:
    key = name.strip().lower()
    try:
        return DTYPES[_ALIASES.get(key, key)]
    except KeyError:
        raise InputError(f"unknown dtype {name!r}.{did_you_mean(name, DTYPES)}") from None


def itemsize(name: str) -> int:
    """Of a dtype as dumps name it. One that cases cannot hold, such as packed bits, counts as a byte."""
    return DTYPES[name].itemsize if name in DTYPES else 1


def is_floating(dtype: np.dtype) -> bool:
    """True for real floating types, bfloat16 included, which NumPy files under kind 'V'."""
    return dtype.kind == "f" or dtype == BFLOAT16
