"""Tensors from `.npy` and raw `.bin` files."""

import io
import math
import stat
from pathlib import Path

import numpy as np

from ututil.verdict.compare.numbers import is_integral, widen
from ututil_dumps.base.dtypes import (
    DTYPES,
    category,
    from_stored,
    is_complex,
    is_packed,
    is_small_float,
    stored_size,
    under_our_name,
)
from ututil_dumps.base.errors import InputError

# Larger files are mapped. Smaller ones are read, which is safe against a rerun that rewrites them meanwhile.
_MAP_FROM = 64 << 20


def file_size(path: Path) -> int:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: not a file")
    return status.st_size


def is_npy(path: Path) -> bool:
    """By its content too, since `np.save` into an open file may be given any name."""
    if file_size(path) == 0 or path.suffix.lower() == ".npy":
        return path.suffix.lower() == ".npy"
    try:
        with path.open("rb") as file:
            return file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_raw(path: Path, dtype: np.dtype, shape: tuple[int, ...] | None = None) -> np.ndarray:
    size = file_size(path)
    if shape is None and size % dtype.itemsize:
        raise InputError(f"{path} has {size:,} bytes, which is not a whole number of {dtype} elements")
    if shape is not None and size != (needed := math.prod(shape) * dtype.itemsize):
        raise InputError(f"{path} has {size:,} bytes, but {dtype} {list(shape)} takes {needed:,}")
    try:
        values = np.fromfile(path, dtype) if size < _MAP_FROM else np.asarray(np.memmap(path, dtype, "r"))
        return values if shape is None else values.reshape(shape)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def _read_stored(path: Path, dtype: np.dtype, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """A user's raw file has the chip's bytes, in which 4-bit values are packed."""
    if not is_packed(dtype):
        return read_raw(path, dtype, shape)
    stored = read_raw(path, np.dtype(np.uint8))
    shape = (2 * stored.size,) if shape is None else shape
    if stored.size == math.prod(shape) > 1 and stored.max() < 16:  # as ututil and NumPy write them
        return stored.view(dtype).reshape(shape)
    if stored.size != (needed := stored_size(dtype, math.prod(shape))):
        raise InputError(f"{path} has {stored.size:,} bytes, but {dtype} {list(shape)} takes {needed:,}")
    return from_stored(stored, dtype, shape)


def as_numbers(values: np.ndarray, what: object) -> np.ndarray:
    """The array in this machine's byte order, if it holds numbers."""
    values = under_our_name(values)
    if category(values.dtype) is None:
        raise InputError(f"{what} holds {values.dtype}, not numbers")
    if values.dtype.name not in DTYPES:
        return values.astype(np.complex128 if is_complex(values.dtype) else np.float64)
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def read_tensor(
    path: Path, dtype: np.dtype | None, shape: tuple[int, ...] | None = None, option: str = "--dtype"
) -> np.ndarray:
    """A `.npy` file as it describes itself, or a raw file as `dtype` and `shape` describe it."""
    if not is_npy(path):
        if dtype is None:
            raise InputError(f"{path} is raw data that does not say its dtype; give --dtype")
        return _read_stored(path, dtype, shape)
    try:
        values = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (OSError, ValueError, EOFError, OverflowError) as error:
        if "'<f1'" not in str(error):
            raise InputError(f"{path}: not a readable .npy file: {error}") from None
        # NumPy saves float8_e5m2 under a name that it cannot read.
        named = path.read_bytes().replace(b"'<f1'", b"'|u1'", 1)
        return np.load(io.BytesIO(named)).view(DTYPES["float8_e5m2"])
    if values.dtype == np.dtype("V1"):  # which is how it saves the other types of 8 bits or fewer
        if dtype is None or dtype.itemsize != 1:
            raise InputError(f"{path} holds an 8-bit or 4-bit type that it does not name; give {option}")
        return values.view(dtype)
    if values.dtype == np.dtype("V2"):  # which is how NumPy saves bfloat16
        return values.view(DTYPES["bfloat16"])
    return as_numbers(values, path)


def _shaped_like(raw: np.ndarray, other: np.ndarray) -> np.ndarray:
    return raw.reshape(other.shape) if raw.ndim == 1 and raw.size == other.size else raw


def read_output(
    path: Path, golden: Path, dtype: np.dtype | None, shape: tuple[int, ...] | None = None
) -> np.ndarray:
    """An output. A raw file takes the dtype and shape that it lacks from a `.npy` golden."""
    if is_npy(golden) and not is_npy(path):
        expected = read_tensor(golden, dtype)
        dtype = dtype or expected.dtype
        is_unpacked = is_packed(dtype) and file_size(path) == expected.size
        return _shaped_like(
            _read_stored(path, dtype, shape or (expected.shape if is_unpacked else None)), expected
        )
    actual = read_tensor(path, dtype, shape)
    if dtype is not None and dtype != actual.dtype:
        raise InputError(f"{path} holds {actual.dtype}, not {dtype}")
    return actual


def read_golden(
    path: Path, actual: np.ndarray, dtype: np.dtype | None, known_to_fit: bool = False
) -> np.ndarray:
    """A golden. op_ut_run saves it raw in a dtype of its own, which nothing records.

    Its size tells the width, and the kind is the one whose values come near the output's. At the output's
    own width a kernel that misreads bits would fit too, so that takes a golden that is `known_to_fit`.
    """
    if is_npy(path):
        return read_tensor(path, dtype or actual.dtype, option="--expected-dtype")
    width, rest = divmod(file_size(path), max(actual.size, 1))
    if dtype is not None or rest or (width == actual.itemsize and not known_to_fit):
        return _shaped_like(_read_stored(path, dtype or actual.dtype), actual)
    data, head = read_raw(path, np.dtype(np.uint8)), widen(actual.reshape(-1)[:4096])

    def fit(candidate: np.dtype) -> tuple[bool, bool, bool]:
        with np.errstate(all="ignore"):
            near = np.isclose(widen(data.view(candidate)[:4096]), head, rtol=0.1, atol=0)
        is_alike = is_integral(candidate) == is_integral(actual.dtype) and candidate.kind != "c"
        return 2 * near.sum() > near.size, candidate == actual.dtype, is_alike

    candidates = [candidate for candidate in DTYPES.values() if candidate.itemsize == width]
    candidates = [
        each for each in candidates if each == actual.dtype or not (is_small_float(each) or is_packed(each))
    ]
    best = max(candidates, key=fit, default=actual.dtype)
    return _shaped_like(data.view(best) if candidates else read_raw(path, best), actual)


def read_pair(
    actual: Path,
    expected: Path,
    dtype: np.dtype | None,
    expected_dtype: np.dtype | None = None,
    shape: tuple[int, ...] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Two files that the user names. A raw golden has the output's dtype unless it is given another."""
    if shape is None and not file_size(actual) and not file_size(expected):
        raise InputError(f"{actual} and {expected} are both empty, so there is nothing to compare")
    output = read_output(actual, expected, dtype, shape)
    return output, read_golden(expected, output, expected_dtype or output.dtype)
