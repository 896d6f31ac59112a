"""Library functions as the chip works them out: by a formula, rounded at every step.

Near zero several of them lose most of their digits, as they subtract numbers that are nearly equal.
"""

import math
from collections.abc import Callable

import numpy as np

_Formula = Callable[[np.ndarray], np.ndarray]
_LN2 = math.log(2)
# Erf is a quotient of two polynomials in the square, highest power first.
_ERF_ABOVE = 0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.7915060, 29639.384698
_ERF_BELOW = 1, 31.212858877, 398.56963806, 3023.1248150, 13243.365831, 26267.224157


def _step(function: _Formula) -> _Formula:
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


def widened(formula: _Formula) -> _Formula:
    return lambda x: formula(x.astype(np.float32))


# These work in float32, also on half.
IN_FLOAT: dict[str, _Formula] = {
    "Tanh": _tanh,
    "Sinh": lambda x: _exp(x - _LN2) - _exp(-x - _LN2),
    "Cosh": _cosh,
    "Asinh": lambda x: np.copysign(_ln(np.abs(x) + np.sqrt(x * x + 1)), x),
    "Acosh": lambda x: _ln(x + np.sqrt(x * x - 1)),
    "Atanh": lambda x: _ln((1 + x) / (1 - x)) / 2,
    "Erf": _erf,
}
# These work in the tensor's own type before the 950.
IN_OWN_TYPE: dict[str, _Formula] = {
    "Sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "Silu": lambda x: x / (1 + _exp(-x)),
}
