"""The arithmetic of each lanewise operation, shared by every instruction form that computes it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simulators.emulator.core import Core

Compute = Callable[..., np.ndarray]
HALF = np.dtype(np.float16)
HALF_MAX = 65504.0


def precisely(function: Compute) -> Compute:
    """Compute in float64, so that storing rounds once and every machine gets the same bits."""
    return lambda *values: function(*(np.asarray(value, np.float64) for value in values))


def divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind not in "iu":
        return np.divide(a, b)
    return (a - np.fmod(a, b)) // b  # towards zero


UNARY: dict[str, Compute] = {
    "Abs": np.abs,
    "Exp": precisely(np.exp),
    "Ln": precisely(np.log),
    "Sqrt": np.sqrt,
    "Relu": lambda a: np.maximum(a, a.dtype.type(0)),
}
BINARY: dict[str, Compute] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": divide,
    "Max": np.maximum,
    "Min": np.minimum,
}


def as_scalar(value: Any, dtype: np.dtype) -> Any:
    """A scalar argument in the tensor's type; integers wrap, as they do in C++."""
    return np.array(value).astype(dtype)[()]


def with_overflow_mode(core: Core, dtype: np.dtype, compute: Compute) -> Compute:
    """In saturation mode a half result of Inf becomes the largest half, and NaN becomes 0."""
    if not core.machine.launch.saturate_half or dtype != HALF:
        return compute
    return lambda *values: np.nan_to_num(np.clip(compute(*values), -HALF_MAX, HALF_MAX), nan=0.0)
