"""Naming what the wrong elements of an output have in common: first where they are, then what they hold."""

import numpy as np

from ututil.results import Pattern
from ututil.verdict.compare.ownership import Ownership
from ututil.verdict.compare.tensors import Comparison
from ututil.verdict.diagnosis import places, values
from ututil.verdict.diagnosis.evidence import Evidence


def diagnose(
    actual: np.ndarray, expected: np.ndarray, comparison: Comparison, owners: Ownership
) -> list[Pattern]:
    """The patterns that the evidence bears out, and none if it bears out none."""
    with np.errstate(all="ignore"):
        evidence = Evidence(actual, expected, comparison, owners)
        found = [places.never_written(evidence), places.one_core(evidence), places.tail(evidence)]
        return [pattern for pattern in found if pattern] + values.explain(evidence)
