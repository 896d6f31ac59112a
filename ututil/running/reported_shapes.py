"""The shapes that a kernel reports for outputs whose size depends on the data, against the golden's."""

import math
from collections.abc import Mapping

import numpy as np

from ututil.cases.case import Case, specs
from ututil_dumps.base.findings import Finding

_WORDS = 9  # for each output: its rank, and up to 8 sizes
_IS_WIDE = 1 << 31  # in the first rank: the words have 64 bits


def _shape(words: np.ndarray, index: int) -> list[int]:
    rank, *sizes = words[index * _WORDS : (index + 1) * _WORDS].tolist()
    return sizes[: rank & (_IS_WIDE - 1)]


def reported_shape_findings(case: Case, results: Mapping[str, np.ndarray]) -> list[Finding]:
    """Only the golden's elements are compared, so a kernel that keeps too many would otherwise pass."""
    words = results.get("output shapes")
    computed = [spec for spec in specs(case.outputs) if spec.declared.get("shape_is_open")]
    if words is None or words.size != _WORDS * len(computed):
        return []
    readings = [words] if int(words[0]) & _IS_WIDE else [words, words.view(np.uint32)]
    findings = []
    for index, spec in enumerate(computed):
        shapes = [_shape(each, index) for each in readings]
        if spec.name not in case.ignore_outputs and math.prod(spec.shape) not in map(math.prod, shapes):
            message = f"the kernel reports {spec.name} as {shapes[0]}, but the golden has {list(spec.shape)}"
            findings.append(Finding(kind="inference", message=message))
    return findings


def reported_shapes(results: Mapping[str, np.ndarray]) -> list[tuple[int, ...]]:
    """With no golden to tell, words that do not say that they are wide are so if they look it."""
    words = results.get("output shapes")
    if words is None:
        return []
    count = words.size // _WORDS
    if not int(words[0]) & _IS_WIDE and int(words[0]) >> 32:
        words = words.view(np.uint32)
    return [tuple(_shape(words, index)) for index in range(count)]
