"""`ututil.assert_close`."""

from typing import Any

import numpy as np

from ututil.reports.layout import plain
from ututil.reports.terminal.verdicts import output_detail
from ututil.verdict.compare.files import as_numbers
from ututil.verdict.compare.rules import Rule, parse_rule
from ututil.verdict.outputs import judge_arrays
from ututil_dumps.base.dtypes import BFLOAT16
from ututil_dumps.base.errors import InputError


def _array(values: Any, what: str) -> np.ndarray:
    if hasattr(values, "detach"):  # a PyTorch tensor, whose bfloat16 NumPy does not know
        values = values.detach().cpu()
        if str(values.dtype) == "torch.bfloat16":
            return values.float().numpy().astype(BFLOAT16)
    return as_numbers(np.asarray(values), what)


def assert_close(actual: Any, expected: Any, rule: str | Rule | None = None, **parameters: float) -> None:
    """Raise AssertionError, with a report, unless `actual` meets the rule against `expected`.

    The rule is `mixed` by default, and `allclose` if only `rtol` and `atol` are given:

        assert_close(z, x + y)
        assert_close(z, x + y, rtol=1e-3, atol=1e-5)
        assert_close(z, x + y, "ulp", ulps=2)

    An unknown rule or parameter, or values that are not numbers, raise ValueError.
    """
    __tracebackhide__ = True  # pytest shows the caller's line
    try:
        declared = rule.to_record() if isinstance(rule, Rule) else {"name": rule}
        chosen = parse_rule(declared | parameters)
        result = judge_arrays("actual", _array(actual, "actual"), _array(expected, "expected"), chosen)
    except InputError as error:
        raise ValueError(str(error)) from None
    if not result.passed:
        raise AssertionError(plain(output_detail(result, by_core=False)))
