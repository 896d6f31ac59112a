"""How a task's result is compared."""

import numpy as np

from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.tensors import Comparison, compare

_USUAL = Rule("mixed")
_UNCAPPED = Rule("mixed", outliers=0.0, floor=1e30)


def compare_result(values: np.ndarray, golden: np.ndarray) -> tuple[Rule, Comparison]:
    """`mixed` caps the absolute error, which a long sum exceeds. KernelBench has no such cap.

    So it is dropped if every element is within the tolerance.
    """
    found = compare(values, golden, _USUAL)
    if found.reasons and not (uncapped := compare(values, golden, _UNCAPPED)).reasons:
        return _UNCAPPED, uncapped
    return _USUAL, found
