"""The arithmetic of each lanewise operation, shared by every instruction form that computes it."""

import functools
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import ml_dtypes
import numpy as np

from ututil_dumps.base.dtypes import is_floating, is_integer, is_signed, limits_of
from ututil_simulators.emulator.machine.control import saturates_floats
from ututil_simulators.emulator.machine.core import Core

Compute = Callable[..., np.ndarray]
HALF, _DOUBLE = np.dtype(np.float16), np.dtype(np.float64)
INT4 = np.dtype(ml_dtypes.int4)
HALF_MAX = 65504.0
_SMALL_TREE = 1 << 15  # elements
_EVEN, _ODD = slice(0, None, 2), slice(1, None, 2)


def precisely(function: Compute) -> Compute:
    """Compute in float64, so that storing rounds once and every machine gets the same bits."""
    if isinstance(function, np.ufunc) and function.nin == 1:
        return lambda values: function(np.asarray(values, _DOUBLE))
    return lambda *values: function(*[np.asarray(value, np.float64) for value in values])


def on_bits(function: Compute) -> Compute:
    """Compute on the bit patterns of elements of any type."""

    def compute(*values: np.ndarray) -> np.ndarray:
        unsigned = f"u{values[0].itemsize}"
        return function(*(value.view(unsigned) for value in values)).view(values[0].dtype)

    return compute


def divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if not is_integer(a.dtype):
        return np.divide(a, b)
    return (a - np.fmod(a, b)) // b  # towards zero


def relu(a: np.ndarray) -> np.ndarray:
    return np.where(a <= 0, a.dtype.type(0), a)


def leaky_relu(a: np.ndarray, slope: Any) -> np.ndarray:
    """The sign bit decides, so +0 is kept whatever the slope."""
    return np.where(np.signbit(a), a * slope, a)


def abs_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(a - b)


def exp_of_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return UNARY["Exp"](a.astype(np.float32) - b.astype(np.float32))


def fused_multiply_add(a: np.ndarray, b: Any, c: np.ndarray) -> np.ndarray:
    """A floating product is not rounded before the sum."""
    return (a.astype(np.float64) if is_floating(a.dtype) else a) * b + c


def high_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The upper word of the product of two 32-bit integers."""
    return a.astype(np.int64 if is_signed(a.dtype) else np.uint64) * b >> 32


def shift_left(a: np.ndarray, distance: Any) -> np.ndarray:
    return on_bits(lambda bits: bits << np.asarray(distance).astype(bits.dtype))(a)


def shift_right(a: np.ndarray, distance: Any, rounding: bool = False) -> np.ndarray:
    """Arithmetic for signed types, where `rounding` adds the last bit shifted out."""
    bits = a if is_integer(a.dtype) else a.view(f"u{a.itemsize}")
    distance = np.asarray(distance).astype(bits.dtype)
    shifted = bits >> distance
    if rounding and is_signed(a.dtype) and distance:
        shifted += bits >> (distance - 1) & 1
    return shifted.view(a.dtype)


# Before the 950, Reciprocal and Rsqrt return nine significant bits. The vendor does not publish the method.
# These tables, of the true result at the middle of each interval of the input's leading bits, give every
# sample and boundary value in its documents exactly.
_INTERVALS = np.arange(512) + 0.5
_RECIPROCALS = np.rint(256 * 512 / _INTERVALS) / 256
_ROOTS = np.rint(256 * np.sqrt(512 / np.where(_INTERVALS < 256, _INTERVALS, _INTERVALS // 2 * 2 + 1))) / 256


def estimate_reciprocal(a: np.ndarray) -> np.ndarray:
    wide = a.astype(np.float64)
    ordinary = np.isfinite(wide) & (wide != 0)
    fraction, exponent = np.frexp(np.where(ordinary, np.abs(wide), 1))
    estimate = np.ldexp(_RECIPROCALS[(fraction * 512).astype(np.intp)], -exponent)
    return np.where(ordinary, np.copysign(estimate, wide), 1 / wide)


def estimate_inverse_root(a: np.ndarray) -> np.ndarray:
    wide = a.astype(np.float64)
    ordinary = np.isfinite(wide) & (wide > 0)
    fraction, exponent = np.frexp(np.where(ordinary, wide, 1))
    odd = exponent & 1
    estimate = np.ldexp(_ROOTS[np.ldexp(fraction, 9 - odd).astype(np.intp)], -(exponent + odd) // 2)
    return np.where(ordinary, estimate, 1 / np.sqrt(wide))


UNARY: dict[str, Compute] = {
    "Abs": np.abs,
    "Exp": precisely(np.exp),
    "Ln": precisely(np.log),
    "Sqrt": np.sqrt,
    "Relu": relu,
    "Neg": np.negative,
}
BINARY: dict[str, Compute] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": divide,
    "Max": np.maximum,
    "Min": np.minimum,
}
BITWISE: dict[str, Compute] = {
    "And": on_bits(np.bitwise_and),
    "Or": on_bits(np.bitwise_or),
    "Xor": on_bits(np.bitwise_xor),
    "Not": on_bits(np.invert),
}
COMPARISONS: dict[str, Compute] = {
    "LT": np.less,
    "GT": np.greater,
    "EQ": np.equal,
    "LE": np.less_equal,
    "GE": np.greater_equal,
    "NE": np.not_equal,
}


def comparison(core: Core, mode: str) -> Compute:
    """On the 910B, NE is false where either side is NaN, unlike in IEEE 754."""
    if mode == "NE" and not core.chip.nan_is_unequal:
        return lambda a, b: (a < b) | (a > b)
    return COMPARISONS[mode]


def as_scalar(value: Any, dtype: np.dtype) -> Any:
    """A scalar argument in the tensor's type; integers wrap, as they do in C++."""
    return np.array(value).astype(dtype)[()]


def with_overflow_mode(core: Core, dtype: np.dtype, compute: Compute) -> Compute:
    """In saturation mode a half result of Inf becomes the largest half, and NaN becomes 0."""
    if dtype != HALF or not saturates_floats(core):
        return compute
    return lambda *values: np.nan_to_num(np.clip(compute(*values), -HALF_MAX, HALF_MAX), nan=0.0)


def without_subnormals(compute: Compute, dtype: np.dtype) -> Compute:
    """Subnormal operands and results become zero."""
    if not is_floating(dtype):
        return compute
    smallest = dtype.type(limits_of(dtype).smallest_normal)

    def flushed(values: np.ndarray) -> np.ndarray:
        tiny = np.abs(values) < smallest
        return (
            np.where(tiny, np.copysign(dtype.type(0), values), values) if np.count_nonzero(tiny) else values
        )

    return lambda *values: flushed(compute(*map(flushed, values)).astype(dtype))


def tree_sum(values: np.ndarray, add: Compute = np.add) -> np.ndarray:
    """Sum the last axis as the chip does: neighbours first, rounding at every level. It keeps length 1."""
    length = values.shape[-1]
    if length & (length - 1):
        padded = np.zeros((*values.shape[:-1], 1 << length.bit_length()), values.dtype)
        padded[..., :length] = values
        values = padded
    if values.shape[-1] <= 1:
        return values
    flat = values.reshape(-1)  # no pair spans two rows, and NumPy is quicker with one axis
    if add is np.add and len(flat) <= _SMALL_TREE:
        return (
            tree_summer(len(flat), values.shape[-1], flat.dtype)(flat).reshape(*values.shape[:-1], 1).copy()
        )
    for _ in range(values.shape[-1].bit_length() - 1):
        flat = add(flat[_EVEN], flat[_ODD])
    return flat.reshape(*values.shape[:-1], 1)


@functools.lru_cache(maxsize=64)
def tree_summer(size: int, width: int, dtype: np.dtype) -> Compute:
    """`tree_sum` of flat rows whose width is a power of two, from 2. Its next call overwrites its result.

    It keeps each level's room and views, since for a tile it takes longer to make those than to add.
    """
    rooms = [np.empty(size >> level, dtype) for level in range(1, width.bit_length())]
    levels, add = [(below[_EVEN], below[_ODD], above) for below, above in pairwise(rooms)], np.add

    def sums(flat: np.ndarray) -> np.ndarray:
        add(flat[_EVEN], flat[_ODD], rooms[0])
        for even, odd, above in levels:
            add(even, odd, above)
        return rooms[-1]

    return sums


def index_bits(index: Any, dtype: np.dtype) -> np.ndarray:
    """Indices as they lie in a tensor of values: raw integer bits."""
    return np.asarray(index).astype(f"u{dtype.itemsize}").view(dtype)
