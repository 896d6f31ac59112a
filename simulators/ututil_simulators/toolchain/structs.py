"""Packs values given by field name into the bytes of a C++ struct, as the compiler lays it out."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import DTYPES, is_bool, is_complex, is_floating, is_integer
from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_dumps.base.errors import InputError


class Slot(NamedTuple):
    """A parameter or a field, as the compiled kernel describes it."""

    kind: str  # a dtype's name, "pointer" or "struct"
    offset: int
    size: int


def cpp_type(dtype: str) -> str:
    """As a kernel spells it. An OpDef may name a type that has no record, which the compiler then refuses."""
    return ELEMENT_TYPES[dtype].cpp if dtype in ELEMENT_TYPES else f"{dtype}_t"


def leaves(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each number or array of numbers, under its C++ path."""
    for name, value in fields.items():
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(f"{name!r} cannot be the name of a struct's field")
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{name}.")
        elif isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            for index, item in enumerate(value):
                yield from leaves(item, f"{prefix}{name}[{index}].")
        else:
            yield prefix + name, value


def pack(what: str, value: Any, whole: Slot, fields: Mapping[str, Slot]) -> bytes:
    """The bytes of a by-value argument or a tiling. Fields that are not given are zero."""
    if isinstance(value, bytes):
        if len(value) < whole.size:
            raise InputError(f"{what} has {len(value)} bytes, but the kernel's type has {whole.size}")
        return value
    if not isinstance(value, Mapping):
        return _numbers(what, value, whole)
    packed = bytearray(whole.size)
    for path, leaf in leaves(value):
        slot = fields[path]
        packed[slot.offset : slot.offset + slot.size] = _numbers(f"{what}: field {path}", leaf, slot)
    return bytes(packed)


def _numbers(what: str, value: Any, slot: Slot) -> bytes:
    if slot.kind not in DTYPES:
        raise InputError(f"{what} is a {slot.kind} in the kernel, but the case gives {value!r}")
    dtype = DTYPES[slot.kind]
    try:
        given = np.array(value, object).ravel().tolist()
        given = [each.item() if isinstance(each, np.generic) else each for each in given]
        numbers = np.array(given, dtype)
        exact = not any(isinstance(each, str | None) for each in given) and (
            not (is_integer(dtype) or is_bool(dtype)) or numbers.tolist() == given
        )
    except (OverflowError, TypeError, ValueError):
        exact = False
    if not exact:
        raise InputError(f"{what} is {slot.kind} in the kernel, which cannot hold {value!r}")
    if numbers.nbytes > slot.size:
        raise InputError(
            f"{what} holds {slot.size // dtype.itemsize} values, but the case gives {numbers.size}"
        )
    return numbers.tobytes().ljust(slot.size, b"\0")


def declare(fields: Mapping[str, Any]) -> str:
    """A struct's body, for fields that no source declares. A NumPy value picks its field's type."""
    members = []
    for name, value in fields.items():
        if isinstance(value, Mapping):
            members.append(f"struct {declare(value)} {name};")
        elif isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            members.append(f"struct {declare(value[0])} {name}[{len(value)}];")
        else:
            array = np.asarray(value)
            members.append(
                f"{_member_type(name, value, array)} {name}{''.join(f'[{n}]' for n in array.shape)};"
            )
    return f"{{ {' '.join(members)} }}"


def _member_type(name: str, value: Any, array: np.ndarray) -> str:
    if array.dtype.name not in DTYPES or is_complex(array.dtype):
        raise InputError(f"tiling field {name} is {value!r}, which is not a number")
    if isinstance(value, np.generic | np.ndarray) or is_bool(array.dtype):
        return cpp_type(array.dtype.name)
    if is_floating(array.dtype):
        return "float"
    # As most host tiling functions declare them.
    if array.min() >= 0:
        return "uint32_t" if array.max() < 2**32 else "uint64_t"
    return "int32_t" if np.abs(array).max() < 2**31 else "int64_t"
