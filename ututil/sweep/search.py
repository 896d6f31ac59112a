"""Searches for calls that reach the tiling keys and branches which the plan has missed.

The numbers and strings in the missed conditions are tried as lengths and as attributes. A variant that
reaches something new is varied in turn, so a branch that needs two changes at once is found too.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ututil.sweep.plan import MAX_ELEMENTS, Learnt, free_axes, in_dtypes, in_shape, interleave
from ututil.sweep.records import Setting, Subject, Variant
from ututil.verdict.coverage import CodeCoverage, source_lines

MOST_TRIED = 300
_MOST_HINTS = 12
_NUMBER = r"(0[xX][\da-fA-F]+|\d+\.\d*(?:[eE][-+]?\d+)?|\d+)[uUlLfF]*\b"
_PRODUCT = re.compile(rf"\b(\w+)\s*=\s*\(?\s*{_NUMBER}(?:\s*\*\s*{_NUMBER})?\s*\)?\s*[;,]")
_MACRO = re.compile(rf"#\s*define\s+(\w+)\s+\(?{_NUMBER}(?:\s*\*\s*{_NUMBER})?")


class Hints(NamedTuple):
    numbers: Sequence[int | float]
    strings: Sequence[str]


def _value(text: str) -> int | float:
    return float(text) if "." in text else int(text, 16 if text[1:2] in ("x", "X") else 10)


def hints_from(coverage: CodeCoverage) -> Hints:
    """The constants in conditions that ran and have a way that was not taken. The host's come first."""
    texts = {each.file: source_lines(each.file) for each in coverage.files}
    whole = "\n".join(line for lines in texts.values() for line in lines)
    named = {
        name: _value(first) * _value(second or "1")
        for name, first, second in (*_PRODUCT.findall(whole), *_MACRO.findall(whole))
    }
    numbers: list[int | float] = []
    strings: list[str] = []
    for file in sorted(coverage.files, key=lambda each: each.part != "host"):
        for line in sorted({way.line for way in file.missed_branches}.intersection(file.ran)):
            code = "".join(texts[file.file][line - 1 : line]).partition("//")[0]
            strings += re.findall(r'"(\w{1,24})"', code)
            numbers += map(_value, re.findall(rf"\b{_NUMBER}", code))
            numbers += (named[word] for word in re.findall(r"\w+", code) if word in named)
    return Hints(list(dict.fromkeys(numbers))[:_MOST_HINTS], list(dict.fromkeys(strings))[:_MOST_HINTS])


def is_complete(coverage: CodeCoverage) -> bool:
    return not any(each.missed or each.missed_branches or each.missed_tiling_keys for each in coverage.files)


class Search:
    def __init__(self, subject: Subject, learnt: Learnt) -> None:
        self._subject, self._learnt = subject, learnt
        self._typed = [in_dtypes(subject, learnt, each) for each in (subject.own.dtypes, *subject.dtypes)]
        self._starts = self._typed[:1]

    def start_from(self, variant: Variant) -> None:
        """For one that reached something new."""
        is_plain = not variant.layout and all(tensor.values is None for tensor in variant.tensors)
        if is_plain and variant.expect.outcome == "success":
            self._starts.append(replace(variant, promised=False))

    def candidates(self, hints: Hints) -> Iterator[Variant]:
        yield from (each.about("search", "another dtype") for each in self._typed[1:])
        yield from interleave(
            interleave([self._attributes(start, hints), self._shapes(start, hints)]) for start in self._starts
        )

    def _attributes(self, start: Variant, hints: Hints) -> list[Variant]:
        given = self._subject.attrs if start.attrs is None else start.attrs

        def changed(setting: Setting, value: Any) -> Variant:
            if isinstance(given, Mapping):
                attrs: Any = {**given, setting.place: value}
            else:
                attrs = [value if place == setting.place else old for place, old in enumerate(given)]
            return replace(start, attrs=attrs).about("search", f"{setting.name} = {value!r}")

        return interleave(
            [changed(setting, value) for value in _values(setting.type, hints) if value != setting.value]
            for setting in self._subject.settings
        )

    def _shapes(self, start: Variant, hints: Hints) -> list[Variant]:
        if not self._learnt.resizable:
            return []
        size = start.tensors[0].dtype.itemsize
        named = [number for number in hints.numbers if isinstance(number, int) and number > 1]
        lengths = [each for number in named for each in (number, number + 1, number - 1)]
        # A constant may count bytes, or the elements of one core.
        lengths += [each + 1 for number in named for each in (number // size, number * start.cores)]
        lengths += [4**power + power % 2 for power in range(10)]
        variants = []
        for length in dict.fromkeys(lengths):
            if names := self._learnt.together:
                shapes = [(length,), (2, length), (length, 2), (1,) * length * (length <= 8)]
                shaped = [in_shape(start, names, shape) for shape in shapes[: 4 if length in named else 1]]
            else:
                shaped = [start.with_axis(old, length) for old in free_axes(start, self._subject)]
            variants += [each.about("search", f"a length of {length}") for each in shaped]
        return [each for each in variants if max(tensor.size for tensor in each.tensors) <= MAX_ELEMENTS]


def _values(kind: str, hints: Hints) -> list[Any]:
    whole = [each for number in hints.numbers if isinstance(number, int) for each in (number, number + 1)]
    by_kind: dict[str, list[Any]] = {
        "bool": [True, False],
        "int": [*whole, 0, 1, 2, -1],
        "float": [*map(float, hints.numbers), 0.0, 1.0, -1.0, 0.5],
        "string": list(hints.strings),
        "list_int": [[0], [-1], [0, 1]],
    }
    values = by_kind.get(kind, [])
    return [value for place, value in enumerate(values) if value not in values[:place]]
