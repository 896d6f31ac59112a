"""The preprocessor's output: which parts of it the user wrote, and on which line each part was."""

import bisect
import functools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ututil_simulators.toolchain.compiler import is_users, source_name
from ututil_simulators.toolchain.source import blank, code_only

# At the start of a line. With `^`, it would be tried at every character.
_MARKER = re.compile(r'# (?<![^\n]# )(\d+) "([^"\\\n]*(?:\\.[^"\\\n]*)*)"([ \d]*)\n')
_NEAR = 1000  # characters; more than a statement takes


class Place(NamedTuple):
    file: str
    line: int


def flattened(output: str) -> str:
    """With line markers that do not enter or leave files, so that any piece can be compiled alone."""
    return _MARKER.sub(lambda each: f'# {each[1]} "{each[2]}"{" 3" if "3" in each[3] else ""}\n', output)


class Preprocessed:
    """Text that begins with a line marker."""

    def __init__(self, text: str) -> None:
        self.text = text
        markers = list(_MARKER.finditer(text))
        names = {spelled: _file_name(spelled) for spelled in {marker[2] for marker in markers}}
        self._starts = [marker.end() for marker in markers]
        self._stops = [*(marker.start() for marker in markers[1:]), len(text)]
        self._places = [Place(names[marker[2]], int(marker[1])) for marker in markers]
        self._users = set(filter(is_users, names.values()))

    def pieces(self) -> Iterator[tuple[int, int, Place]]:
        """Each stretch between markers, with the place where it begins."""
        return zip(self._starts, self._stops, self._places, strict=True)

    @functools.cached_property
    def code(self) -> str:
        """The text with all but the user's code blanked, and every character of that in its place."""
        parts, done = [], 0
        for start, stop, place in self.pieces():
            if place.file in self._users:
                parts += [blank(self.text[done:start]), code_only(self.text[start:stop])]
                done = stop
        return "".join([*parts, blank(self.text[done:])])

    def place(self, offset: int) -> Place:
        index = max(bisect.bisect_right(self._starts, offset) - 1, 0)
        file, line = self._places[index]
        return Place(file, line + self.text.count("\n", self._starts[index], offset))

    def around(self, place: Place, column: int) -> Iterator[tuple[bytes, int]]:
        """For each copy of a line that reaches this column: the text near it, and the column's offset."""
        for start, stop, first in self.pieces():
            lines = self.text[start:stop].split("\n") if first.file == place.file else []
            index = place.line - first.line
            if 0 <= index < len(lines) and 0 < column <= len(os.fsencode(lines[index])):
                at = start + sum(len(line) + 1 for line in lines[:index])
                before = os.fsencode(self.text[max(at - _NEAR, 0) : at].partition("\n")[2])
                after = os.fsencode(self.text[at : at + len(lines[index]) + _NEAR])
                yield before + after, len(before) + column - 1

    def marker(self, offset: int) -> str:
        """What makes text that was moved away from `offset` keep its place."""
        index = max(bisect.bisect_right(self._starts, offset) - 1, 0)
        spelled = self.text[self.text.rfind("\n", 0, self._starts[index] - 1) + 1 : self._starts[index]]
        return f"\n# {self.place(offset).line} {spelled.split(' ', 2)[2]}"


def _file_name(spelled: str) -> str:
    return source_name(os.fsdecode(os.fsencode(spelled).decode("unicode_escape").encode("latin-1")))
