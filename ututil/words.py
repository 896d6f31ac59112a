"""Small pieces of English that messages share."""

import re
import unicodedata
from collections.abc import Iterable

SETTINGS_NAME = "ututil.toml"

# Control characters could move the cursor or recolour the terminal, and direction marks reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(string: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], string.replace("\r\n", "\n"))


def odd_character(text: str, line: int, column: int) -> str:
    """A sentence for a syntax error at a character that only looks right, such as a full-width comma."""
    character = "".join(text.split("\n")[line - 1 : line])[column - 1 : column]
    if character.isascii():
        return ""
    return f". The character there is {unicodedata.name(character, ascii(character))}; type its ASCII form"


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def number_list(numbers: Iterable[int], most: int = 6) -> str:
    """Such as "0-3, 7, 9", cut short after `most` runs."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and number == runs[-1][1] + 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    parts = [str(first) if first == last else f"{first}-{last}" for first, last in runs]
    return ", ".join(parts[:most]) + (", ..." if len(parts) > most else "")


def core_name(core: int, unit: str = "") -> str:
    return f"core {core} ({unit})" if unit else f"core {core}"


def core_list(cores: Iterable[int]) -> str:
    distinct = set(cores)
    return f"{'core' if len(distinct) == 1 else 'cores'} {number_list(distinct)}"
