"""An ATK case file as it is written: calls of an aclnn function, with the arguments of each."""

import contextlib
import json
import math
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ututil.cases.case import NotForKernel, Random, Slot, TensorSpec
from ututil.cases.production.values import dtype_named, source_of
from ututil.limits import MAX_CASE_FILE_BYTES, MAX_CASES_PER_FILE
from ututil.settings import convert
from ututil.words import odd_character
from ututil_dumps.base.dtypes import is_floating
from ututil_dumps.base.errors import InputError, located
from ututil_dumps.base.files import reading

DEFAULT_RANGE = (-5.0, 5.0)


class _Written(msgspec.Struct):
    type: str
    dtype: str
    name: str | None = ""
    shape: list[int] | None = None
    range_values: Any = None


class Entry(msgspec.Struct):
    inputs: list[_Written | list[_Written]]
    id: int | str | None = None
    name: str | None = ""  # the torch function
    aclnn_name: str | None = None
    api_type: str | None = "function"  # the executor that gives the golden
    aclnn_api_type: str | None = None  # the one that makes the aclnn call
    standard: dict[str, Any] | None = None
    outputs: Any = None  # the argument that the torch function changes in place
    expected_error_msg: str | None = None


@dataclass(frozen=True)
class Parameter:
    """One argument of the call: tensors, or else a plain value."""

    name: str  # empty for a positional one
    tensors: Slot = None
    value: Any = None
    is_tensor: bool = False
    dtype: np.dtype | None = None  # of an aclScalar


def read_entries(path: Path) -> list[Any]:
    with reading(path):
        if path.stat().st_size > MAX_CASE_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_CASE_FILE_BYTES >> 20} MiB")
        text = path.read_text(encoding="utf-8-sig")
    try:
        entries = json.loads(text)
    except json.JSONDecodeError as error:
        hint = odd_character(text, error.lineno, error.colno)
        raise InputError(f"{path}:{error.lineno}: {error.msg}{hint}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path} is nested too deeply, or has a number that is too long") from None
    entries = entries if isinstance(entries, list) else [entries]
    if len(entries) > MAX_CASES_PER_FILE:
        raise InputError(f"{path} has more than {MAX_CASES_PER_FILE:,} cases")
    return entries


def parse_entry(fields: Any) -> Entry:
    return convert(fields, Entry, "")


def _numbers(value: Any) -> list[float]:
    if isinstance(value, str) and (interval := re.fullmatch(r"[\[(](.*),(.*)[\])]", value.strip())):
        value = list(interval.groups())
    try:
        numbers = [
            each if type(each) is int and abs(each) < 2**63 else float(each) for each in _listed(value)
        ]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if not numbers:
        raise InputError(f"range_values: {value!r:.60} is not a number or a range")
    return numbers * 2 if len(numbers) == 1 else numbers


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _normal(table: Mapping[str, Any], rng: random.Random) -> tuple[float, float]:
    """The mean and the deviation, each drawn from its range."""
    mean, deviation = (rng.uniform(*_numbers(table.get(key))[:2]) for key in ("mean", "std"))
    return mean, deviation


def _tensor(written: _Written, name: str, rng: random.Random) -> TensorSpec | None:
    given = written.range_values
    if written.shape is None or written.dtype == "non_param" or _listed(given) == ["null"]:
        return None
    if min(written.shape, default=0) < 0:
        raise InputError(f"its shape {written.shape} has a negative size")
    dtype, shape = dtype_named(written.dtype), tuple(written.shape)
    if isinstance(given, dict):
        return TensorSpec(name, dtype, shape, Random("normal", _normal(given, rng)))
    bounds = DEFAULT_RANGE if given in (None, "default") else _numbers(given)
    return TensorSpec(name, dtype, shape, source_of(bounds, dtype, shape, ends=False))


def _value(written: _Written, rng: random.Random) -> Any:
    given, kind = written.range_values, written.dtype.lower()
    if given is None or kind == "non_param" or _listed(given) in (["null"], ["default"], []):
        return None
    if kind.startswith("str"):
        return rng.choice(_listed(given))
    if "bool" in kind:
        return rng.choice(_listed(given)) not in (0, "false", "False")
    if isinstance(given, dict):
        number = rng.gauss(*_normal(given, rng))
    else:
        low, high = _numbers(given)[:2]
        number = rng.uniform(low, high) if low != high and math.isfinite(high - low) else low
    if (dtype := _scalar_dtype(written)) and is_floating(dtype):  # the golden must see what the function does
        with np.errstate(all="ignore"):
            number = float(np.array(float(number)).astype(dtype).real)
    return round(number) if "int" in kind and math.isfinite(number) else float(number)


def _scalar_dtype(written: _Written) -> np.dtype | None:
    with contextlib.suppress(InputError, NotForKernel):
        return dtype_named(written.dtype) if written.type.startswith("scalar") else None
    return None


def parameters_of(entry: Entry, rng: random.Random) -> list[Parameter]:
    """Where the file gives a range for a plain value, one is drawn from it."""
    parameters = []
    for place, given in enumerate(entry.inputs):
        items = _listed(given)
        name = (items[0].name or "") if items else ""
        with located(f"input {name or place}"):
            if not items or not items[0].type.startswith("tensor"):
                values = [_value(each, rng) for each in items]
                kind = tuple if items and items[0].type.endswith("tuple") else list
                value = kind(values) if isinstance(given, list) else values[0]
                dtype = _scalar_dtype(items[0]) if items else None
                parameters.append(Parameter(name, value=None if values == [None] else value, dtype=dtype))
                continue
            made = [_tensor(each, f"{place}_{index}", rng) for index, each in enumerate(items)]
        tensors = (list(filter(None, made)) or None) if isinstance(given, list) else made[0]
        parameters.append(Parameter(name, tensors, is_tensor=True))
    return parameters
