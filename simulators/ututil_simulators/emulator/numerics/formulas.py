"""Library functions as the chip works them out: by a formula, rounded at every step.

Near zero several of them lose most of their digits, as they subtract numbers that are nearly equal.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ututil_simulators.emulator.numerics.lanewise import estimate_reciprocal

Formula = Callable[..., np.ndarray]
_LN2 = math.log(2)
# Erf is a quotient of two polynomials in the square, highest power first.
_ERF_ABOVE = 0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.7915060, 29639.384698
_ERF_BELOW = 1, 31.212858877, 398.56963806, 3023.1248150, 13243.365831, 26267.224157
# Erfc is exp(-x * x) times a quotient of two polynomials in |x|.
_ERFC_ABOVE = (
    1.735313680e-8, -9.856738394e-7, 2.517003236e-5, -3.848015171e-4, 0.5681528564,
    5.245623129, 21.07740710, 42.12761755, 43.80524149,
)  # fmt: skip
_ERFC_BELOW = 1, 9.349684299, 37.56930664, 80.58268949, 91.55653738, 43.80524152


def _step(function: Formula) -> Formula:
    """One instruction, which rounds once."""
    return lambda x: function(x.astype(np.float64)).astype(x.dtype)


_exp, _ln = _step(np.exp), _step(np.log)


def _tanh(x: np.ndarray) -> np.ndarray:
    grown = _exp(2 * x.clip(-8.8, 8.8))
    return (grown - 1) / (grown + 1)


def _cosh(x: np.ndarray) -> np.ndarray:
    half = _exp(x - _LN2)
    return half + 0.25 / half


def _erf(x: np.ndarray) -> np.ndarray:
    x = x.clip(-3.92, 3.92)
    above, below = (np.polyval(np.array(each, x.dtype), x * x) for each in (_ERF_ABOVE, _ERF_BELOW))
    return x * above / below


def _erfc(x: np.ndarray) -> np.ndarray:
    x = x.clip(-10, 10)
    size = np.abs(x) + 2.0**-62
    above, below = (np.polyval(np.array(each, x.dtype), size) for each in (_ERFC_ABOVE, _ERFC_BELOW))
    sign = x / size
    return _exp(-(size * size)) * (above / below) * sign + (1 - sign)


def _asin(x: np.ndarray) -> np.ndarray:
    """Eight terms of Taylor's series, taken of the cosine where that is the smaller."""
    terms = np.array([math.comb(2 * n, n) / 4**n / (2 * n + 1) for n in reversed(range(8))], x.dtype)
    direct = np.abs(x) < math.sqrt(0.5)
    side = np.where(direct, np.abs(x), np.sqrt(1 - x * x))
    angle = np.polyval(terms, side * side) * side
    return np.copysign(np.where(direct, angle, math.pi / 2 - angle), x)


def _power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    """Its sign, and the results that are 1 or NaN by definition, are the exact function's."""
    exact, size = np.power(base.astype(np.float64), exponent), _exp(exponent * _ln(np.abs(base)))
    return np.where(np.isnan(exact) | np.isnan(size), exact, np.copysign(size, exact))


def swish(x: np.ndarray, beta: Any = 1, divide: Formula = np.divide) -> np.ndarray:
    return divide(x, 1 + _exp(x * x.dtype.type(-beta)))


def _gelu(x: np.ndarray, divide: Formula) -> np.ndarray:
    y = (x + x * x * x * 0.044715) * math.sqrt(8 / math.pi)
    return divide(x, 1 + _exp(-np.abs(y))) * _exp(np.minimum(y, 0))


def _faster_gelu_v2(x: np.ndarray, divide: Formula) -> np.ndarray:
    short = np.minimum(np.abs(x * 0.7071), 1.769) - 1.769
    nudged = x + 1e-12  # which half cannot hold, so 0 gives NaN
    return x * ((short * short * -0.1444 + 0.5) * divide(nudged, np.abs(nudged)) + 0.5)


def _geglu(a: np.ndarray, gate: np.ndarray) -> np.ndarray:
    return a * (gate / (1 + _exp((gate * gate + 22.363860002236) * gate * -0.0713548162726)))


def exp_series(x: np.ndarray, terms: int) -> np.ndarray:
    """The fraction goes through Taylor's series."""
    whole = np.floor(x)
    fraction = term = x - whole
    total = 1 + term
    for n in range(2, terms + 1):
        term = term * fraction * (1 / n)
        total = total + term
    return total * _exp(whole)


def fused_fmod(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The 950 does not round the product, and treats infinities apart."""
    left = a - np.trunc(a / b).astype(np.float64) * b
    return np.where(np.isfinite(left), left, np.fmod(a, b))


def times_reciprocal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Division, where a call is told to be fast."""
    return a * estimate_reciprocal(b).astype(b.dtype)


def widened(formula: Formula) -> Formula:
    return lambda *values: formula(*(np.asarray(each, np.float32) for each in values))


# These work in float32, also on half.
IN_FLOAT: dict[str, Formula] = {
    "Tanh": _tanh,
    "Sinh": lambda x: _exp(x - _LN2) - _exp(-x - _LN2),
    "Cosh": _cosh,
    "Asinh": lambda x: np.copysign(_ln(np.abs(x) + np.sqrt(x * x + 1)), x),
    "Acosh": lambda x: _ln(x + np.sqrt(x * x - 1)),
    "Atanh": lambda x: _ln((1 + x) / (1 - x)) / 2,
    "Asin": _asin,
    "Acos": lambda x: math.pi / 2 - _asin(x),
    "Erf": _erf,
    "Erfc": _erfc,
    "Log2": lambda x: _ln(x) * (1 / _LN2),
    "Power": _power,
    "Fmod": lambda a, b: a - np.trunc(a / b) * b,
    "GeGLU": _geglu,
}
IN_OWN_TYPE: dict[str, Formula] = {
    "Sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "Silu": swish,
    "Log10": lambda x: _ln(x) * (1 / math.log(10)),
}
# Where the 950 differs.
IN_REGISTERS: dict[str, Formula] = {"Sigmoid": widened(IN_OWN_TYPE["Sigmoid"]), "Fmod": widened(fused_fmod)}
# In the tensor's type, given how to divide.
GELUS: dict[str, Formula] = {
    "Gelu": _gelu,
    "FasterGelu": lambda x, divide: swish(x, 1.702, divide),
    "FasterGeluV2": _faster_gelu_v2,
}
