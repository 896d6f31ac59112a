"""From lists of formats, shapes, types and distributions to the tensors of each sub-case."""

import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ututil.cases.case import DataFile, Random, TensorSpec
from ututil.cases.data import check_distribution
from ututil.cases.keys import refuse_stray_keys, tensor_rule
from ututil.cases.msopst.document import Shapes, TensorDesc
from ututil.limits import MAX_CASES_PER_FILE
from ututil.settings import as_list, convert, resolve_path
from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError, located

ABSENT = ("UNDEFINED", "RESERVED")

Shape = tuple[int, ...]
Range = tuple[float, float] | None


class _Axes(NamedTuple):
    """A tensor's choices. Sub-cases are their product, the last fastest; all tensors move together."""

    format: Sequence[tuple[str, str | None]]  # with ori_format
    shape: Sequence[tuple[Shape, Shape | None]]  # with ori_shape
    type: Sequence[str]
    data_distribute: Sequence[str]
    value_range: Sequence[Range]


_MAY_BE_SINGLE = ("data_distribute", "value_range")  # one entry there serves every sub-case


class _Tensor(NamedTuple):
    where: str
    name: str
    desc: TensorDesc
    axes: _Axes
    is_input: bool


class SubCase(NamedTuple):
    inputs: list[TensorSpec | None]
    outputs: list[TensorSpec | None]


def expand(inputs: list[dict[str, Any]], outputs: list[dict[str, Any]], folder: Path) -> list[SubCase]:
    taken: set[str] = set()
    sides = [
        [_read_tensor(fields, role, index, taken) for index, fields in enumerate(side)]
        for role, side in (("input", inputs), ("output", outputs))
    ]
    if outputs and not any(sides[1]):
        raise InputError("every output is UNDEFINED")
    tensors = [tensor for side in sides for tensor in side if tensor]
    lengths = [_length(axis, tensors) for axis in _Axes._fields]
    if math.prod(lengths) > MAX_CASES_PER_FILE:
        raise InputError(f"it expands to {math.prod(lengths):,} cases; the limit is {MAX_CASES_PER_FILE:,}")
    return [
        SubCase(*([tensor and _spec(tensor, picks, folder) for tensor in side] for side in sides))
        for picks in itertools.product(*map(range, lengths))
    ]


def _read_tensor(fields: dict[str, Any], role: str, index: int, taken: set[str]) -> _Tensor | None:
    where = f"{role} {fields.get('name') or index}"
    for key, value in fields.items():
        if key != "name" and isinstance(value, str) and value == "fuzz":
            raise InputError(f'{where}: {key} is "fuzz", but the case has no fuzz_impl')
    with located(where):
        refuse_stray_keys(fields, TensorDesc.__struct_fields__, is_tensor=True)
    desc = convert(fields, TensorDesc, where)
    formats, types = ([word.strip() for word in as_list(words)] for words in (desc.format, desc.type))
    if any(words and all(word.upper() in ABSENT for word in words) for words in (formats, types)):
        return None
    name = desc.name or f"{role}{index}"
    if f"{role} {name}" in taken:
        raise InputError(f"two {role}s are named {name}")
    taken.add(f"{role} {name}")
    if role == "output" and f"input {name}" in taken:  # an operator that works in place
        name += "_out"
    with located(where):
        if (desc.ori_format is None) != (desc.ori_shape is None):
            raise InputError("give both ori_format and ori_shape, or neither")
        ori_formats = None if desc.ori_format is None else as_list(desc.ori_format)
        ori_shapes = None if desc.ori_shape is None else _shapes(desc.ori_shape, "ori_shape")
        axes = _Axes(
            _paired(formats, ori_formats, "format"),
            _paired(_static_shapes(desc), ori_shapes, "shape"),
            types,
            as_list(desc.data_distribute) if role == "input" else ["uniform"],
            _ranges(desc.value_range if role == "input" else None),
        )
        for key, choices in axes._asdict().items():
            if not choices:
                raise InputError(f"{key} is empty")
        if odd := [word for word in formats if not re.fullmatch(r"\w+", word)]:
            raise InputError(f"{odd[0]!r} is not a format")
        for distribution in axes.data_distribute:
            check_distribution(distribution)
    return _Tensor(where, name, desc, axes, role == "input")


def _shapes(written: Shapes, key: str) -> list[Shape]:
    sizes = tuple(item for item in written if isinstance(item, int))
    shapes = [tuple(item) for item in written if isinstance(item, list)]
    if sizes and shapes:
        raise InputError(f"{key} mixes numbers and lists; write one shape, or a list of shapes")
    if any(size < -2 for shape in shapes or [sizes] for size in shape):
        raise InputError(f"{key} has a dimension below -2")
    return shapes or [sizes]


def _static_shapes(desc: TensorDesc) -> list[Shape]:
    """The shapes that size the data: those with -1 or -2 give way to their typical_shape."""
    if desc.shape is None:
        raise InputError("missing key `shape`")
    shapes = _shapes(desc.shape, "shape")
    dynamic = [index for index, shape in enumerate(shapes) if _is_dynamic(shape)]
    if not dynamic:
        return shapes
    if not desc.typical_shape:
        raise InputError(f"shape {list(shapes[dynamic[0]])} is dynamic, so it needs a typical_shape")
    typical = _shapes(desc.typical_shape, "typical_shape")
    if any(map(_is_dynamic, typical)):
        raise InputError("typical_shape has a negative dimension")
    if len(shapes) == 1:
        return typical
    if len(typical) not in (1, len(dynamic), len(shapes)):
        raise InputError(f"typical_shape has {len(typical)} entries for {len(dynamic)} dynamic shapes")
    for order, index in enumerate(dynamic):
        shapes[index] = typical[index if len(typical) == len(shapes) else order % len(typical)]
    return shapes


def _is_dynamic(shape: Shape) -> bool:
    return any(size < 0 for size in shape)


def _paired(values: list[Any], originals: list[Any] | None, key: str) -> list[tuple[Any, Any]]:
    if originals is None or len(originals) == 1:
        return [(value, originals and originals[0]) for value in values]
    if len(originals) != len(values):
        raise InputError(f"ori_{key} has {len(originals)} entries, but {key} has {len(values)}")
    return list(zip(values, originals, strict=True))


def _ranges(written: list[float | tuple[float, float]] | None) -> list[Range]:
    if written is None:
        return [None]
    ranges: list[Any] = written if all(isinstance(item, tuple) for item in written) else [tuple(written)]
    for pair in ranges:
        if len(pair) != 2 or not all(isinstance(end, float) and math.isfinite(end) for end in pair):
            raise InputError("value_range is two finite numbers, or a list of such pairs")
    return ranges


def _length(axis: str, tensors: list[_Tensor]) -> int:
    counts = {tensor.where: len(getattr(tensor.axes, axis)) for tensor in tensors}
    longest = max(counts, key=counts.__getitem__)
    for where, count in counts.items():
        if count != counts[longest] and not (count == 1 and axis in _MAY_BE_SINGLE):
            raise InputError(
                f"{axis} has {counts[longest]} entries in {longest} but {count} in {where}; "
                "entries are paired by position"
            )
    return counts[longest]


def _spec(tensor: _Tensor, picks: Sequence[int], folder: Path) -> TensorSpec | None:
    chosen: list[Any] = [axis[pick % len(axis)] for axis, pick in zip(tensor.axes, picks, strict=True)]
    (layout, ori_format), (shape, ori_shape), type_name, distribution, value_range = chosen
    if layout.upper() in ABSENT or type_name.upper() in ABSENT:
        return None
    source: Random | DataFile | np.ndarray = Random(distribution, value_range)
    with located(tensor.where):
        dtype, rule = parse_dtype(type_name), tensor_rule(tensor.desc.rule, not tensor.is_input)
        if tensor.is_input and tensor.desc.value is not None:
            source = _value(tensor, dtype, shape, folder)
    if ori_shape and _is_dynamic(ori_shape):
        ori_shape = shape
    declared = {"name": tensor.desc.name, "dtype": type_name}
    return TensorSpec(
        tensor.name, dtype, shape, source, layout.upper(), ori_shape, ori_format, declared=declared, rule=rule
    )


def _value(tensor: _Tensor, dtype: np.dtype, shape: Shape, folder: Path) -> DataFile | np.ndarray:
    value = tensor.desc.value
    if isinstance(value, str):
        if len(set(tensor.axes.type)) > 1:
            raise InputError(f"{value} holds raw bytes of one type, but type has several entries")
        return DataFile(resolve_path(folder, value))
    try:
        if np.asarray(value).dtype == object:
            raise TypeError("it holds something that is not a number of that type")
        with np.errstate(over="ignore", invalid="raise"):
            values = np.array(value, dtype)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"value is not an array of {dtype}: {error}") from None
    if values.shape != shape and not values.size == math.prod(shape) == 1:
        raise InputError(f"value has shape {list(values.shape)}, but shape is {list(shape)}")
    return values
