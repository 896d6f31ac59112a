"""The layout of a tiling struct: its values for the report, and its declaration for the kernel."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ututil_dumps.base.dtypes import is_floating
from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.toolchain.structs import cpp_type

_OURS = str(Path(__file__).parent)


class Field(msgspec.Struct, frozen=True):
    name: str
    offset: int
    shape: tuple[int, ...]
    type: str | Layout  # a NumPy type such as "u4", or a nested struct


class Layout(msgspec.Struct, frozen=True):
    name: str
    size: int
    fields: tuple[Field, ...]
    file: str = ""  # where BEGIN_TILING_DATA_DEF defined it


def read_values(layout: Layout, data: bytes) -> dict[str, Any]:
    """The fields that lie within `data`, as plain numbers, lists and dicts."""
    values = {}
    for field in layout.fields:
        size = field.type.size if isinstance(field.type, Layout) else np.dtype(field.type).itemsize
        if field.offset + size * math.prod(field.shape) <= len(data):
            starts = range(field.offset, field.offset + size * math.prod(field.shape), size or 1)
            items = [_value(field.type, data[start : start + size]) for start in starts]
            values[field.name] = np.array(items, object).reshape(field.shape).tolist() if items else []
    return values


def with_value(layout: Layout | None, data: bytes, path: str, value: int) -> bytes:
    """`path` names a field that is one number; that of a nested struct is `outer.inner`."""
    kind: Layout | str = layout or ""
    offset = 0
    for name in path.split("."):
        fields = (
            {each.name: each for each in kind.fields if not each.shape} if isinstance(kind, Layout) else {}
        )
        if name not in fields:
            raise InputError(f"the tiling data has no field {path}.{did_you_mean(name, fields)}")
        kind, offset = fields[name].type, offset + fields[name].offset
    if isinstance(kind, Layout) or (number := np.array(value).astype(kind)) != value:
        raise InputError(f"the tiling field {path} cannot hold {value}")
    return data[:offset] + number.tobytes() + data[offset + number.nbytes :]


def _value(kind: str | Layout, data: bytes) -> Any:
    if isinstance(kind, Layout):
        return read_values(kind, data)
    number = np.frombuffer(data, kind)[0]
    if not is_floating(number.dtype):
        return number.item()
    # The shortest decimal that is the same float. JSON has no NaN or Inf, so those are text.
    return float(str(number)) if np.isfinite(number) else str(number)


def declare(layouts: Iterable[Layout]) -> str:
    """The C++ structs that a kernel reads these as. No source has them: CANN generates them too."""
    declared: dict[str, str] = {}

    def add(layout: Layout) -> None:
        if layout.file.startswith(_OURS):
            declared[layout.name] = '#include "kernel_tiling/kernel_tiling.h"\n'
            return
        members = []
        for field in layout.fields:
            if isinstance(field.type, Layout):
                add(field.type)
                kind = f"alignas(8) {field.type.name}"
            else:
                kind = cpp_type(np.dtype(field.type).name)
            members.append(f"    {kind} {field.name}{''.join(f'[{n}]' for n in field.shape)} = {{}};\n")
        declared[layout.name] = f"struct alignas(8) {layout.name} {{\n{''.join(members)}}};\n"

    for layout in layouts:
        add(layout)
    return "".join(dict.fromkeys(declared.values()))
