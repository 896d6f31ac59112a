"""The users' functions that a case names: its golden and its fuzzer."""

import copy
import inspect
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ututil.cases.case import Call, TensorSpec, specs
from ututil.cases.golden import as_array
from ututil.cases.msopst.document import Header
from ututil.cases.usercode import load_function, user_code
from ututil.settings import resolve_path
from ututil_dumps.base.errors import InputError
from ututil_simulators.launch import flatten

Sections = dict[str, list[dict[str, Any]]]


def split_reference(text: str, folder: Path) -> tuple[Path, str | None]:
    """`file.py:function` as its two parts; the function is None without a colon."""
    file, colon, function = text.strip().rpartition(":")
    if not colon or function.lower().endswith(".py"):  # no colon, or only a Windows drive's
        return _find(folder, text.strip()), None
    return _find(folder, file.strip()), function.strip()


def _find(folder: Path, text: str) -> Path:
    """msopst asks for absolute paths, so a file that was moved often names its author's machine."""
    path, written = resolve_path(folder, text), PureWindowsPath(text)
    beside = folder / written.name
    return beside if written.root and not os.path.exists(path) and os.path.isfile(beside) else path  # noqa: PTH110, PTH113


@dataclass(frozen=True)
class KeywordGolden:
    path: Path
    function: str | None

    def __call__(self, call: Call) -> list[Any]:
        if self.function is None:
            raise InputError(f"calc_expect_func_file names no function; write {self.path.name}:FUNCTION")
        function = load_function(self.path, self.function)
        arguments = _accepted(call, function, f"{self.path}: {self.function}")
        with user_code(self.path.parent, f"in {self.function}"):
            result = function(**arguments)
        if result is None:
            raise InputError(f"{self.path}: {self.function} returned None")
        results = list(result) if isinstance(result, list | tuple) else [result]
        if len(results) == len(call.case.outputs):
            results = [value for value, slot in zip(results, call.case.outputs, strict=True) if slot]
        outputs = specs(call.case.outputs)
        return [_shaped(value, spec) for value, spec in itertools.zip_longest(results, outputs)]


def _accepted(call: Call, function: Callable[..., Any], where: str) -> dict[str, Any]:
    """The keywords to call a golden with."""
    case = call.case
    given: dict[str, Any] = {
        name: _describe(spec) | {"value": np.array(tensor.data)}
        for spec, tensor in zip(specs(case.inputs), flatten(call.inputs), strict=True)
        if (name := spec.declared["name"])
    }
    outputs = {
        name: _describe(spec)
        for spec in specs(case.outputs)
        if (name := spec.declared["name"]) and name not in given  # in place, the input's dict serves both
    }
    attrs = dict(case.attrs) if isinstance(case.attrs, Mapping) else {}
    given |= outputs | copy.deepcopy(attrs)

    signature = inspect.signature(function)
    takes = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values()):
        # A golden may ignore outputs, and attributes too unless an unfilled parameter hints at a typo.
        spare = outputs.keys() | (attrs.keys() if takes.keys() <= given.keys() else set())
        accepted = {name: value for name, value in given.items() if name in takes or name not in spare}
    else:
        accepted = given
    try:
        signature.bind(**accepted)
    except TypeError:
        raise InputError(
            f"{where} takes ({', '.join(takes)}), but is called with the keywords ({', '.join(given)})"
        ) from None
    return accepted


def _shaped(value: Any, spec: TensorSpec | None) -> Any:
    """msopst has no scalars and ignores shapes, so dimensions of 1 are forgiven. No others are."""
    if value is None or spec is None:
        return value
    values = as_array(value)
    fits = values.squeeze().shape == tuple(size for size in spec.shape if size != 1)
    return values.reshape(spec.shape) if fits else values


def _describe(spec: TensorSpec) -> dict[str, Any]:
    return {"dtype": spec.declared["dtype"], "shape": list(spec.shape), "format": spec.format}


def fuzzed(header: Header, sections: Sections, path: Path, name: str) -> Iterator[Sections]:
    """The case once for each result of the fuzz function, with every "fuzz" field filled in."""
    if header.fuzz_case_num is None:
        raise InputError("fuzz_impl needs fuzz_case_num, the number of times to call it")
    function = load_function(path, name)
    for _ in range(header.fuzz_case_num):
        with user_code(path.parent, f"fuzz function {name}"):
            result = function()
        for values in result if isinstance(result, list) else [result]:
            yield {
                section: [_fill(fields, section, values, name) for fields in items]
                for section, items in sections.items()
            }


def _fill(fields: dict[str, Any], section: str, values: Any, function: str) -> dict[str, Any]:
    filled = dict(fields)
    for key in (key for key, value in fields.items() if value == "fuzz"):
        try:
            value = values[section][fields.get("name")][key]
        except (LookupError, TypeError):
            place = f"[{section!r}][{fields.get('name')!r}][{key!r}]"
            raise InputError(f"the result of fuzz function {function} has no {place}") from None
        is_data = (section, key) == ("input_desc", "value") and isinstance(value, np.ndarray)
        filled[key] = value if is_data else _plain(value)
    return filled


def _plain(value: Any) -> Any:
    """What JSON would have held, since fuzzers build shapes from tuples and NumPy numbers."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
