"""Calling a case's golden, and checking what it returns."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ututil.cases.case import Call, specs
from ututil.cases.tensors import holds_pairs, values_of
from ututil.cases.usercode import load_function, user_code
from ututil.settings import resolve_path
from ututil_dumps.base.dtypes import DTYPES, is_complex, is_floating, under_our_name
from ututil_dumps.base.errors import InputError
from ututil_simulators.launch import Tensor, flatten


def to_double(values: np.ndarray) -> np.ndarray:
    """Integers and bools stay as they are, since a golden may index or mask with them."""
    if is_complex(values.dtype):
        return values.astype(np.complex128)
    return values.astype(np.float64) if is_floating(values.dtype) else values


class NamedGolden(msgspec.Struct, frozen=True):
    """A function of plain arrays, then the attributes: `numpy.expm1`, `torch.expm1` or `golden.py:add`.

    A library's function is given float64. A user's own is given the inputs as they are.
    """

    name: str
    folder: Path

    @property
    def file(self) -> Path | None:
        path, colon, _ = self.name.rpartition(":")
        return resolve_path(self.folder, path) if colon and path.endswith(".py") else None

    def __call__(self, call: Call) -> Any:
        if self.file:
            function = load_function(self.file, self.name.rpartition(":")[2])
        else:
            try:
                function = pkgutil.resolve_name(self.name.replace("np.", "numpy.", self.name[:3] == "np."))
            except (ImportError, AttributeError, ValueError) as error:
                raise InputError(f"cannot find {self.name!r}: {error}") from None

        def argument(tensor: Tensor) -> Any:
            values = np.asarray(tensor.data) if self.file else to_double(np.asarray(tensor.data))
            if self.name.startswith("torch."):
                import torch

                return torch.from_numpy(values)
            return values

        arguments = [
            None if slot is None else list(map(argument, slot)) if isinstance(slot, list) else argument(slot)
            for slot in call.inputs
        ]
        attrs = call.case.attrs
        with np.errstate(all="ignore"):
            return (
                function(*arguments, **attrs) if isinstance(attrs, Mapping) else function(*arguments, *attrs)
            )


def as_array(value: Any) -> np.ndarray:
    """A golden's result, which may be a PyTorch or TensorFlow tensor, in a dtype that can be stored."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = values_of(value) if holds_pairs(value) else value
        value = value.float() if "bfloat16" in str(value.dtype) or "float8" in str(value.dtype) else value
    array = under_our_name(np.asarray(value.numpy() if hasattr(value, "numpy") else value))
    if array.dtype.name in DTYPES:
        return array.astype(DTYPES[array.dtype.name], copy=False)  # in this machine's byte order
    if is_floating(array.dtype):
        return array.astype(np.float64)
    raise InputError(
        f"it returned {type(value).__name__} data of dtype {array.dtype}, not an array of numbers"
    )


def call_golden(call: Call) -> list[np.ndarray | None]:
    """One array for each output tensor, in any shape; None for an output that the golden leaves out."""
    count = len(specs(call.case.outputs))
    if call.case.golden is None:
        return [None] * count
    with user_code(call.case.file.parent, "the golden failed"):
        result = call.case.golden(call)
        if result is None:
            raise InputError("it returned None")
        values = list(result) if isinstance(result, list | tuple) else [result]
        if len(values) != count:  # a list output may come as a list of its own
            values = [
                item for value in values for item in (value if isinstance(value, list | tuple) else [value])
            ]
        if len(values) != count:
            raise InputError(f"it returned {len(values)} array(s), but the case has {count} output(s)")
        return [None if value is None else as_array(value) for value in values]


def _echoed(call: Call, first: list[np.ndarray | None], results: dict[int, np.ndarray]) -> int | None:
    """Spoil the kernel's results and ask again. Returns the output in which the golden then hands that back.

    A golden may well take a result's shape, compute into its buffer, or look at how it broke a tie.
    """
    for data in results.values():
        data[...] = data == 0
    spoilt = {index: data.copy() for index, data in results.items()}
    try:
        again = call_golden(call)
    except InputError:
        return None  # it checks the result in its own way
    for index, data in spoilt.items():
        before, now = np.ravel(np.asarray(first[index])), np.ravel(np.asarray(again[index]))
        if before.size == now.size == data.size and ((now == data.ravel()) & (now != before)).any():
            is_in_buffer = np.may_share_memory(now, results[index])
            if is_in_buffer or (now == data.ravel()).all():
                return index
    return None


def expected_outputs(call: Call) -> list[np.ndarray | None]:
    """The golden's results, checked against the outputs. The call's arrays may be overwritten."""
    outputs = flatten(call.outputs)
    expected = call_golden(call)
    suspects = {
        index: output.data
        for index, (output, values) in enumerate(zip(outputs, expected, strict=True))
        if values is not None
        and output.data is not None
        and (output.name in call.seen or np.may_share_memory(values, output.data))
    }
    if suspects:
        expected = [None if values is None else values.copy() for values in expected]
        if (echoed := _echoed(call, expected, suspects)) is not None:
            name = outputs[echoed].name
            raise InputError(f"the golden returns the kernel's own result for {name}, so nothing is compared")
    for output, values in zip(outputs, expected, strict=True):
        if values is not None and values.shape != output.shape:
            raise InputError(
                f"the golden returned shape {list(values.shape)} for {output.name}, "
                f"which is declared {list(output.shape)}"
            )
    return expected
