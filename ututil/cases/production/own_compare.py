"""The `pre_compare` and `compare` of an operator's assets, for outputs that no rule can judge as they are."""

import contextlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ututil.cases.case import Call, map_slots, specs
from ututil.cases.golden import as_array
from ututil.cases.noise import rule_of
from ututil.cases.production.assets import Assets, leaves
from ututil.cases.production.stand_ins import tool_code
from ututil.verdict.compare.tensors import compare
from ututil_dumps.base.errors import InputError
from ututil_simulators.launch import flatten


def _is_same(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> bool:
    return [each.tobytes() for each in first] == [each.tobytes() for each in second]


def _spoiled(values: np.ndarray) -> np.ndarray:
    """Every bit inverted, and every truth too."""
    inverted = ~np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    return ~values if values.dtype == bool else inverted.view(values.dtype).reshape(values.shape)


@dataclass(frozen=True)
class OwnCompare:
    """A case's `judge`."""

    assets: Assets
    cells: Mapping[str, str]  # of its row
    attributes: Mapping[str, Any]

    def __call__(self, call: Call, goldens: Sequence[np.ndarray | None]) -> list[str] | None:
        expected = [each for each in goldens if each is not None]
        if len(expected) < len(goldens):
            return None
        actual = [np.asarray(each.data) for each in flatten(call.outputs)]
        failures = self._failures(call, actual, expected)
        with contextlib.suppress(InputError):  # to raise on nonsense is to reject it
            if failures == [] and self._failures(call, list(map(_spoiled, expected)), expected) == []:
                return None  # it cannot fail, so it shows nothing
        return failures

    def _failures(self, call: Call, actual: list[np.ndarray], expected: list[np.ndarray]) -> list[str] | None:
        outputs = [slot for slot in call.case.outputs if slot]
        copies = map(np.array, [*actual, *expected])
        arguments: Any = map_slots(lambda _: next(copies), [*outputs, *outputs])
        with tool_code(self.assets.folder, "in the operator's own comparison"):
            if self.assets.pre_compare and (changed := self.assets.pre_compare(*arguments)) is not None:
                arguments = changed
            arrays = list(map(as_array, leaves(arguments)))
            if len(arrays) != 2 * len(actual):
                raise InputError(f"pre_compare gives {len(arrays)} tensors, and was given {2 * len(actual)}")
            if self.assets.compare:
                return self._asked(self.assets.compare, call, arguments)
        if _is_same(arrays, [*actual, *expected]):
            return None
        return [
            f"after the operator's pre_compare, {spec.name}: {reason}"
            for spec, one, other in zip(specs(outputs), arrays, arrays[len(actual) :], strict=False)
            for reason in compare(one, other, rule_of(call.case, spec)).reasons[:1]
        ]

    def _asked(self, function: Any, call: Call, arguments: Sequence[Any]) -> list[str]:
        context = SimpleNamespace(
            api_name=self.cells.get("op_name"),
            testcase_name=call.case.name,
            input_tensors=[
                each and ([one.data for one in each] if isinstance(each, list) else each.data)
                for each in call.inputs
            ],
            input_scalars=(),
            attributes=dict(self.attributes),
            csv_fields=dict(self.cells),
        )
        wants_context = "compare_context" in inspect.signature(function).parameters
        answers = list(leaves(function(*arguments, **{"compare_context": context} if wants_context else {})))
        if not answers or not all(isinstance(each, dict) and "pass" in each for each in answers):
            raise InputError('compare must return a dict with "pass", or a list of them')
        details = [
            each.get("error_info") or f"precision {each.get('precision')}"
            for each in answers
            if not each["pass"]
        ]
        return [f"the operator's own compare fails it ({each})" for each in details]
