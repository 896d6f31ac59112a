"""How a task's result is compared."""

import numpy as np

from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.tensors import Comparison, compare

_USUAL = Rule("mixed")
_UNCAPPED = Rule("mixed", outliers=0.0, floor=1e30)
_KERNELBENCH = Rule("allclose", rtol=1e-4, atol=1e-4)  # for float32


def compare_result(values: np.ndarray, golden: np.ndarray) -> tuple[Rule, Comparison]:
    """By `mixed`, which alone looks at small outputs, and by KernelBench's rule, which allows no outlier.

    `mixed` also caps the absolute error, which a long sum exceeds. That is dropped if there is no outlier.
    """
    rule, found = _USUAL, compare(values, golden, _USUAL)
    if found.reasons and not (uncapped := compare(values, golden, _UNCAPPED)).reasons:
        rule, found = _UNCAPPED, uncapped
    if not found.reasons and values.dtype == np.float32:
        strictly = compare(values, golden, _KERNELBENCH)
        if strictly.reasons:
            return _KERNELBENCH, strictly
    return rule, found
