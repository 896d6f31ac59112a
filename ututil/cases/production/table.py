"""A TTK csv as it is written: its rows, and what their cells say of tensors."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ututil.cases.production.cells import parse_cell
from ututil.limits import MAX_CASE_FILE_BYTES, MAX_CASES_PER_FILE
from ututil_dumps.base.errors import InputError, did_you_mean, located
from ututil_dumps.base.files import reading

_MOST_TITLE_ROWS = 5  # above the names of the columns
_REQUIRED = ("input_shapes", "input_dtypes", "output_shapes", "output_dtypes")
# The columns of TTK's earlier releases.
_EARLIER = {
    "stc_inputs": "input_shapes",
    "stc_outputs": "output_shapes",
    "stc_ori_inputs": "input_ori_shapes",
    "stc_ori_outputs": "output_ori_shapes",
    "dyn_input_dtypes": "input_dtypes",
    "dyn_input_formats": "input_formats",
    "dyn_input_ori_formats": "input_ori_formats",
    "other_runtime_params": "attributes",
}

Shape = tuple[int, ...]
Shapes = list[Shape | list[Shape] | None]  # for each input or output: a tensor, a list of them, or none


@dataclass(frozen=True)
class Line:
    number: int
    cells: Mapping[str, str]
    has_spare_cells: bool

    def text(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def value(self, column: str) -> Any:
        with located(column):
            return parse_cell(self.text(column))

    def shapes(self, column: str) -> Shapes:
        value = self.value(column) or ()
        if value and _is_shape(value):  # ((4, 8)) without its comma
            value = (value,)
        with located(column):
            if not isinstance(value, list | tuple):
                raise InputError(f"{value!r:.60} is not a tuple of shapes, such as ((8, 16), (16,))")
            return list(map(_slot, value))


def _is_shape(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(type(size) is int for size in value)


def _slot(value: Any) -> Shape | list[Shape] | None:
    if value is None:
        return None
    if type(value) is int:  # (8) without its comma
        return (value,)
    if _is_shape(value):
        return tuple(value)
    if isinstance(value, list | tuple) and all(map(_is_shape, value)):
        return list(map(tuple, value))
    raise InputError(f"{value!r:.60} is not a shape, a tuple of shapes or None")


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list | tuple) else 0


def spread(value: Any, shapes: Shapes, depth: int = 0) -> list[list[Any]]:
    """A cell's item for each tensor of each slot. An item is nested `depth` deep, and the last one repeats.

    The items of a list of tensors may be one for all, nested like the shapes, or written out in line.
    """
    items = list(value) if _depth(value) > depth else [value]
    counts = [len(slot) if isinstance(slot, list) else 1 for slot in shapes]
    if len(items) == sum(counts) > len(counts):
        each = iter(items)
        return [[next(each) for _ in range(count)] for count in counts]

    def repeated(given: Any, count: int) -> list[Any]:
        return [*given[:count], *[given[-1] if given else None] * (count - len(given))]

    return [
        repeated(item if _depth(item) > depth else [item], count)
        for item, count in zip(repeated(items, len(counts)), counts, strict=True)
    ]


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_CASE_FILE_BYTES)
    with reading(path):
        if path.stat().st_size > MAX_CASE_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_CASE_FILE_BYTES >> 20} MiB")
        # Remarks may be in a spreadsheet's own encoding. All that is read of a row is ASCII.
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            head = file.read(4096)
            if "\0" in head:
                raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
            file.seek(0)
            names = next((line for line in head.splitlines() if "dtypes" in line.lower()), "")
            reader = csv.reader(file, delimiter=max(",;\t", key=names.count), skipinitialspace=True)
            number = 1
            try:
                for cells in reader:
                    if "".join(cells).strip() and not cells[0].startswith(("#", "sep=")):
                        yield number, cells
                    number = reader.line_num + 1
            except csv.Error as error:
                raise InputError(f"{path}:{number}: {error}") from None


def read_table(path: Path) -> list[Line]:
    lines = _lines(path)
    header: list[str] = []
    for _, cells in islice(lines, _MOST_TITLE_ROWS + 1):
        header = ["_".join(name.lower().split()) for name in cells]
        if {"testcase_name", *_REQUIRED}.intersection(header):
            break
    header = [name if _EARLIER.get(name) in header else _EARLIER.get(name, name) for name in header]
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise InputError(f"{path}: its first row has the column {twice} twice")
    if "api_name" not in header and (
        missing := next((each for each in _REQUIRED if each not in header), None)
    ):
        others = set(header) - set(_REQUIRED)
        raise InputError(f"{path}: its first row has no column {missing}.{did_you_mean(missing, others)}")
    table = []
    for number, cells in lines:
        table.append(
            Line(number, dict(zip(header, cells, strict=False)), any(map(str.strip, cells[len(header) :])))
        )
        if len(table) > MAX_CASES_PER_FILE:
            raise InputError(f"{path} has more than {MAX_CASES_PER_FILE:,} rows")
    return table
