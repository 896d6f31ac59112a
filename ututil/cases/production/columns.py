"""The columns that TTK's kernel rows and aclnn rows share."""

from collections.abc import Iterator, Sequence
from typing import Any

from ututil.cases.case import Slot, map_slots, specs
from ututil.cases.production.table import Line, Shapes, spread
from ututil.verdict.compare.rules import Rule, parse_rule
from ututil_dumps.base.errors import InputError, located

DEFAULT_RANGE = (-2, 2)
DEFAULT_ABSOLUTE = 1e-8


def words(line: Line, column: str, shapes: Shapes) -> list[list[Any]]:
    """A dtype or a format for each tensor. One for all needs no quotes."""
    text = line.text(column)
    return spread(text if text.isidentifier() else line.value(column), shapes)


def attributes(line: Line) -> dict[str, Any]:
    given = line.value("attributes") or {}
    if not isinstance(given, dict):
        raise InputError(f"attributes: {given!r:.60} is not a dict")
    # Those with a mark steer TTK itself.
    return {name: value for name, value in given.items() if not name.startswith(("!", "#", "@"))}


def for_each(value: Any, slots: Sequence[Slot], depth: int) -> Iterator[Any]:
    """A cell's item for each tensor that exists."""
    items = spread(value, map_slots(lambda spec: spec.shape, slots), depth)
    return (item for slot, own in zip(slots, items, strict=True) if slot for item in own)


def bounds(item: Any) -> tuple[float, ...]:
    numbers = [*item] if isinstance(item, list | tuple) else [item]
    numbers = (numbers or [None]) * (2 if len(numbers) < 2 else 1)
    numbers[:2] = [
        usual if each is None else each for each, usual in zip(numbers, DEFAULT_RANGE, strict=False)
    ]
    try:
        return tuple(each if isinstance(each, int) and abs(each) < 2**63 else float(each) for each in numbers)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"input_data_ranges: {item!r:.60} is not a range, such as (-1, 1)") from None


def indexes(line: Line, column: str) -> list[int | None]:
    value = line.value(column)
    items = [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
    if not all(item is None or type(item) is int for item in items):
        raise InputError(f"{column}: {value!r:.60} is not a tuple of whole numbers")
    return items


def _rule(pair: Any, absolute: Any) -> Rule | None:
    """A row's pair is the relative tolerance, and the share of elements that may be outside it."""
    if not pair:
        return None
    with located("precision_tolerances"):
        if not isinstance(pair, list | tuple) or len(pair) < 2:
            raise InputError(f"{pair!r:.60} is not a pair, such as (0.001, 0.001)")
        atol = DEFAULT_ABSOLUTE if absolute is None else absolute
        share = min(pair[1], 1) if isinstance(pair[1], int | float) else pair[1]
        return None if pair[0] is None else parse_rule({"rtol": pair[0], "atol": atol, "outliers": share})


def rules(line: Line, outputs: Sequence[Slot]) -> dict[str, Rule | None]:
    """By each output's name."""
    pairs = for_each(line.value("precision_tolerances"), outputs, depth=1)
    absolutes = for_each(line.value("absolute_precision"), outputs, depth=0)
    return {spec.name: _rule(next(pairs), next(absolutes)) for spec in specs(outputs)}
