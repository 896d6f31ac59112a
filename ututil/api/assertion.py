"""`ututil.assert_close`."""

import contextlib
from typing import Any

from ututil.api.runs import as_array, choose_rule, origin_of
from ututil.reports.layout import plain
from ututil.reports.terminal.verdicts import output_detail
from ututil.verdict.compare.rules import Rule
from ututil.verdict.outputs import judge_arrays
from ututil.workers.pool import WorkerLost
from ututil_dumps.base.errors import InputError


def assert_close(actual: Any, expected: Any, rule: str | Rule | None = None, **parameters: float) -> None:
    """Raise AssertionError, with a report, unless `actual` meets the rule against `expected`.

    The rule is `mixed` by default, and `allclose` if only `rtol` and `atol` are given:

        assert_close(z, x + y)
        assert_close(z, x + y, rtol=1e-3, atol=1e-5)
        assert_close(z, x + y, "ulp", ulps=2)

    If a kernel of `ututil.load` wrote `actual`, the report names the core and the line.
    An unknown rule or parameter, or values that are not numbers, raise ValueError.
    """
    __tracebackhide__ = True  # pytest shows the caller's line
    try:
        chosen = choose_rule(rule, parameters)
        values, golden = as_array(actual, "actual"), as_array(expected, "expected")
        result = judge_arrays("actual", values, golden, chosen)
    except InputError as error:
        raise ValueError(str(error)) from None
    if result.passed:
        return
    origin, by_core = origin_of(actual), False
    if origin and values.shape == golden.shape and origin.holds(values):
        with contextlib.suppress(InputError, WorkerLost):  # the kernel has been edited since
            traced = origin.run.compare(golden.reshape(origin.shape), chosen, output=origin.output)
            if not traced.passed:
                result, by_core = traced, True
    raise AssertionError(plain(output_detail(result, by_core=by_core)))
