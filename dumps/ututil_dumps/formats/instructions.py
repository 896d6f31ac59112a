"""Instruction lines, in all three dialects, into rows.

One regular expression defines the format. It is too slow to run on every line, so it runs on a sample,
and NumPy reads at the same offsets all the lines that are laid out like that sample.
"""

import re
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ututil_dumps.formats.parsed import Names, Parsed

# `id` is -1 in dialects without one. The blob holds the operands.
INSTRUCTION = np.dtype(
    [
        ("tick", "i8"),
        ("id", "i8"),
        ("pc", "u8"),
        ("encoding", "u8"),
        ("pipe", "u4"),
        ("name", "u4"),
        ("length", "u4"),
    ]
)

ENDINGS = (b"END", b"END_LABEL")  # the names that close a block

LINE = re.compile(
    rb"(?:\[info\] ?)?\[(?P<tick>\d{1,18})\] ?\(PC: 0x(?P<pc>[0-9a-fA-F]{1,16})\)(?:@CORE\d{1,3})? {0,4}"
    rb"(?P<column>(?P<pipe>\w{1,32})(?: IB)?(?: ISSUE)? {0,32}): "
    rb"\(Binary: 0x(?P<encoding>[0-9a-fA-F]{1,16}+)(?P<more>[0-9a-fA-F ]{0,32})\)"
    # A line that is cut inside its ID must not pass for one of a dialect without IDs.
    rb"(?: \(ID: (?P<id>\d{1,18})\)|(?! \((?:I|\r?$))) {0,8}+(?P<name>[\w-]*)"
)
_BASES = {"tick": 10, "id": 10, "pc": 16, "encoding": 16}
_SHORTEST_LINE = len(b"[0](PC: 0x0)A: (Binary: 0x0)")
_NAME_WINDOW = 48
_PADDING = b"\n" * 320  # lets a window start at the last line
_MAX_LAYOUTS = 32
_WORTH_A_LAYOUT = 64  # lines; the expression alone is quicker for fewer

_DIGIT_VALUES = bytes(
    int(chr(c), 16) if chr(c) in "0123456789abcdefABCDEF" else 16 + (c != 32) for c in range(256)
)
_ENDS_NAME = bytes(not re.match(rb"[\w-]", bytes([c])) for c in range(256))
_IS_BLANK = np.array([c in b" \t\r" for c in range(256)])
_NAME_MASKS = np.tril(np.full((_NAME_WINDOW, _NAME_WINDOW), 255, np.uint8), -1)
_HASH_FACTORS = np.array([pow(0x9E3779B97F4A7C15, n + 1, 1 << 64) for n in range(64)], np.uint64)


def parse_instructions(texts: list[bytes], names: Names) -> list[Parsed]:
    """Parse texts of whole lines. They are taken together because a run has many small files."""
    lines = _Lines(b"".join([*texts, _PADDING]), names)
    lines.read()
    line_bounds = np.searchsorted(lines.starts, np.cumsum([0, *map(len, texts)]))
    found = np.flatnonzero(lines.understood)
    rows = lines.rows if len(found) == len(lines.rows) else lines.rows.take(found)
    blob, rows["length"] = lines.operands(found)
    row_bounds = np.searchsorted(found, line_bounds)
    blob_bounds = np.concatenate([[0], np.cumsum(rows["length"], dtype=np.int64)])[row_bounds]
    parsed = [
        Parsed(rows[first:last], blob[start:end], [])
        for (first, last), (start, end) in zip(
            pairwise(row_bounds.tolist()), pairwise(blob_bounds.tolist()), strict=True
        )
    ]
    others = np.flatnonzero(~lines.understood & (lines.ends > lines.starts))
    owners = np.searchsorted(line_bounds, others, "right") - 1
    for line, owner in zip(others.tolist(), owners.tolist(), strict=True):
        if text := lines.text[lines.starts[line] : lines.ends[line]].strip():
            parsed[owner].others.append((line - int(line_bounds[owner]), text))
    return parsed


def _translate(window: np.ndarray, table: bytes) -> np.ndarray:
    return np.frombuffer(window.tobytes().translate(table), np.uint8).reshape(window.shape)


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


class _Lines:
    def __init__(self, text: bytes, names: Names) -> None:
        self.text = text
        self.names = names
        self.bytes = np.frombuffer(text, np.uint8)
        self.ends = np.flatnonzero(self.bytes[: -len(_PADDING)] == ord("\n"))
        self.starts = np.concatenate([[0], self.ends + 1])[:-1]
        self.rows = np.empty(len(self.ends), INSTRUCTION)
        self.understood = np.zeros(len(self.ends), bool)
        self.name_ends = np.empty(len(self.ends), np.int64)

    def match(self, line: int) -> re.Match[bytes] | None:
        return LINE.match(self.text, self.starts[line], self.ends[line])

    def read(self) -> None:
        waiting = np.flatnonzero(self.ends - self.starts >= _SHORTEST_LINE)
        layouts = position = 0
        while position < len(waiting):
            line = waiting[position]
            position += 1
            if not (sample := self.match(line)):
                continue
            self.read_one(line, sample)
            if layouts < _MAX_LAYOUTS and len(waiting) - position >= _WORTH_A_LAYOUT:
                waiting, position, layouts = waiting[position:], 0, layouts + 1
                self.read_alike(waiting, sample)
                waiting = waiting[~self.understood[waiting]]

    def read_one(self, line: int, match: re.Match[bytes]) -> None:
        tick, number, pc, encoding, pipe, name = match.group("tick", "id", "pc", "encoding", "pipe", "name")
        numbers = int(tick), int(number or -1), int(pc, 16), int(encoding, 16)
        self.rows[line] = *numbers, self.names[pipe], self.names[name], 0
        self.name_ends[line] = match.end()
        self.understood[line] = True

    def read_alike(self, lines: np.ndarray, sample: re.Match[bytes]) -> None:
        """Read those of `lines` that have each field where the sample has it."""
        fields = {
            field: slice(sample.start(field) - sample.pos, sample.end(field) - sample.pos)
            for field in (*_BASES, "more", "column")
            if sample[field]
        }
        name_start = sample.start("name") - sample.pos
        head_width = _round_up(name_start, 8)
        fixed = np.zeros(head_width, np.uint8)
        fixed[:name_start] = 255
        for span in fields.values():
            fixed[span] = 0
        heads = sliding_window_view(self.bytes, head_width)[self.starts[lines]]
        differs = np.zeros(len(lines), np.uint64)
        wanted = np.frombuffer(self.text, np.uint64, head_width // 8, sample.pos)
        for word, want, mask in zip(heads.view(np.uint64).T, wanted, fixed.view(np.uint64), strict=True):
            differs |= (word ^ want) & mask
        if differs.any():
            lines, heads = lines[differs == 0], heads[differs == 0]
        if not len(lines):
            return

        rows = np.empty(len(lines), INSTRUCTION)
        rows["id"] = -1
        good = np.ones(len(lines), bool)
        for field in fields.keys() - {"column"}:
            digits = _translate(heads[:, fields[field]], _DIGIT_VALUES)
            base = _BASES.get(field, 17)  # the rest of a long encoding may hold spaces, and is not kept
            if digits.max() >= base:
                good &= (digits < base).all(axis=1)
            if field in _BASES:
                rows[field] = digits @ base ** np.arange(digits.shape[1], dtype=np.uint64)[::-1]
        if "more" in fields:
            good &= heads[:, fields["more"].start] == ord(" ") if len(sample["encoding"]) < 16 else True

        name_starts = self.starts[lines] + name_start
        words = sliding_window_view(self.bytes, _NAME_WINDOW)[name_starts]
        # A name that fills the window gets length 0 here, and is left to the expression like an absent one.
        lengths = _translate(words, _ENDS_NAME).view(bool).argmax(axis=1)
        good &= (lengths > 0) | (words[:, 0] == ord("\n")) | (words[:, 0] == ord("\r"))
        if not good.all():
            lines, heads, rows, words, lengths = (a[good] for a in (lines, heads, rows, words, lengths))
        if not len(lines):
            return
        good = self.name_rows(lines, rows, heads[:, fields["column"]], words, lengths, name_start)
        self.rows[lines] = rows
        self.name_ends[lines] = self.starts[lines] + name_start + lengths
        self.understood[lines] = good

    def name_rows(
        self,
        lines: np.ndarray,
        rows: np.ndarray,
        pipes: np.ndarray,
        words: np.ndarray,
        lengths: np.ndarray,
        name_start: int,
    ) -> np.ndarray:
        """Fill in pipe and name, by matching one line of each distinct pair. Returns which lines hold up."""
        longest = int(lengths.max())
        shapes = np.zeros((len(lines), _round_up(pipes.shape[1] + longest, 4)), np.uint8)
        shapes[:, : pipes.shape[1]] = pipes
        shapes[:, shapes.shape[1] - longest :] = words[:, :longest] & _NAME_MASKS[:, :longest][lengths]
        hashes = shapes.view(np.uint32) @ _HASH_FACTORS[: shapes.shape[1] // 4]
        distinct, groups = np.unique(hashes, return_inverse=True)
        examples = np.empty(len(distinct), np.int64)
        examples[groups] = lines
        codes = np.full((2, len(distinct)), -1)
        for group, line in enumerate(examples.tolist()):
            if (match := self.match(line)) and match.start("name") - match.pos == name_start:
                codes[:, group] = self.names[match["pipe"]], self.names[match["name"]]
        rows["pipe"], rows["name"] = codes[0][groups], codes[1][groups]
        return (codes[0] >= 0)[groups]

    def operands(self, lines: np.ndarray) -> tuple[bytes, np.ndarray]:
        """What follows the name on each line, without the blanks around it, and the length of each."""
        starts, ends = self.name_ends[lines], self.ends[lines]
        for edge, step, inward in ((starts, 1, 0), (ends, -1, -1)):
            blank = np.flatnonzero(_IS_BLANK[self.bytes[edge + inward]] & (starts < ends))
            for _ in range(8):  # Longer runs of blanks are rare, and harmless if kept.
                edge[blank] += step
                blank = blank[_IS_BLANK[self.bytes[edge[blank] + inward]] & (starts[blank] < ends[blank])]
        filled = starts < ends
        edges = np.stack([starts[filled], ends[filled]], axis=1).ravel()
        inside = np.repeat(np.tile([False, True], len(edges) // 2), np.diff(edges, prepend=0))
        return self.bytes[: len(inside)][inside].tobytes(), ends - starts
