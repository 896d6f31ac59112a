"""The library's elementwise functions, as mathematics.

The chip builds them from series and several instructions. These are the functions that it aims at, so a
result here is rounded once. Those in formulas.py take their place where the chip's way is known.
"""

import math

import numpy as np

from ututil_dumps.base.dtypes import is_integer
from ututil_simulators.emulator.numerics.lanewise import BITWISE, Compute, precisely


def _each(function: Compute) -> Compute:
    """A function of the `math` module, which NumPy lacks, over an array."""
    return lambda values: np.fromiter(map(function, values.ravel().tolist()), np.float64).reshape(
        values.shape
    )


def _log_gamma(value: float) -> float:
    try:
        return math.lgamma(value)
    except (ValueError, OverflowError):
        return math.inf


def _digamma(x: np.ndarray) -> np.ndarray:
    """Reflected to the positive side, and moved up by ten to where the asymptotic series is exact enough."""
    positive = np.where(x < 0, 1 - x, x)
    far = positive + 10
    series = np.log(far) - 0.5 / far - np.polyval([1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12, 0], far**-2)
    value = series - sum(1 / (positive + step) for step in range(10))
    reflected = np.where(x == np.floor(x), np.nan, value - np.pi / np.tan(np.pi * (x - np.rint(x))))
    return np.where(x < 0, reflected, value)


def power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    if not is_integer(np.asarray(base).dtype):
        return precisely(np.power)(base, exponent)
    # A negative exponent leaves a fraction, which truncates to 0 unless the base is 1 or -1.
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, np.power(base, np.abs(exponent).clip(0)))


_REAL: dict[str, Compute] = {
    "Log": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Atan": np.arctan,
    "Tanh": np.tanh,
    "Erf": _each(math.erf),  # type: ignore[arg-type]
    "Lgamma": _each(_log_gamma),  # type: ignore[arg-type]
    "Digamma": _digamma,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Trunc": np.trunc,
    "Frac": lambda x: x - np.trunc(x),
}
OF_ONE: dict[str, Compute] = {name: precisely(function) for name, function in _REAL.items()}
OF_ONE["Sign"] = lambda x: (x > 0).astype(np.int8) - (x < 0)
OF_TWO: dict[str, Compute] = {
    "Power": power,
    "Fmod": precisely(np.fmod),
    "Hypot": precisely(np.hypot),
    "Xor": BITWISE["Xor"],
    "ReGlu": precisely(lambda a, gate: a * np.maximum(gate, 0)),
}
