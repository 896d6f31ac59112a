"""Reads the layout of a plain C++ tiling struct from the host program's debug information."""

from pathlib import Path
from typing import Any

import msgspec

from ututil_simulators.host.layout import Field, Layout
from ututil_simulators.toolchain.cache import code_version, remembered

_KINDS = {2: "b", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u"}  # by DW_ATE_* encoding
_STRUCTS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_WRAPPERS = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type")


def plain_layout(program: Path, function: int) -> Layout | None:
    """The struct that the function at this address returns a pointer to."""
    key = ["layout", program.name, function, code_version(__file__)]
    return remembered(key, lambda: _read_layout(program, function))


def _read_layout(program: Path, function: int) -> Layout | None:
    from elftools.elf.elffile import ELFFile

    with program.open("rb") as file:
        for unit in ELFFile(file).get_dwarf_info().iter_CUs():
            for entry in unit.get_top_DIE().iter_children():
                if entry.tag == "DW_TAG_subprogram" and _get(entry, "low_pc") == function:
                    kind = _describe(_type_of(_type_of(entry)))
                    return kind if isinstance(kind, Layout) else None
    return None


def _get(entry: Any, name: str, default: Any = None) -> Any:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    if attribute is None:
        return default
    return attribute.value.decode(errors="replace") if isinstance(attribute.value, bytes) else attribute.value


def _type_of(entry: Any) -> Any:
    entry = entry.get_DIE_from_attribute("DW_AT_type")
    return _type_of(entry) if entry.tag in _WRAPPERS else entry


def _describe(kind: Any) -> str | Layout:
    size = _get(kind, "byte_size", 8)
    if kind.tag not in _STRUCTS:
        return f"{_KINDS.get(_get(kind, 'encoding'), 'u')}{min(size, 8)}"
    fields = []
    for member in kind.iter_children():
        is_data = member.tag in ("DW_TAG_member", "DW_TAG_inheritance") and not _get(member, "external")
        if not is_data or _get(member, "bit_size"):
            continue
        offset, inner, shape = _get(member, "data_member_location", 0), _type_of(member), []
        while inner.tag == "DW_TAG_array_type":
            shape += [
                _get(each, "count", _get(each, "upper_bound", -1) + 1) for each in inner.iter_children()
            ]
            inner = _type_of(inner)
        described = _describe(inner)
        if name := _get(member, "name"):
            fields.append(Field(name, offset, tuple(shape), described))
        elif isinstance(described, Layout):  # a base class or a nameless union
            fields += [
                msgspec.structs.replace(each, offset=offset + each.offset) for each in described.fields
            ]
    return Layout(_get(kind, "name", ""), size, tuple(fields))
