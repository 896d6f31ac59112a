"""Declarations that a kernel gets only if it names them: those of `include/ututil/offered/`.

CANN's releases differ in their inner names, so a kernel may use one or have its own of that name. Offering
a name serves both, and costs other kernels no compile time.
"""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from ututil_simulators.toolchain.compiler import GENERATED, line_directive
from ututil_simulators.toolchain.preprocessed import Preprocessed

END = "\nnamespace ututil_end_of_offers {}\n"
_START = re.compile(r'ututil_offers\s+"([\w:]*)"\s+"([^"]*)"')
_WORD = re.compile(r"\w+")
_DECLARED = re.compile(
    r"\b(?!(?:return|else|case|do)\b)\w+ (\w+) ?[=;({\[]|\b(?:struct|class) (\w+)|\benum\b[^{};]*\{([^}]*)"
)


class Offer(NamedTuple):
    names: frozenset[str]
    text: str


@functools.lru_cache(maxsize=2)  # each build for one chip has the same text
def read_offers(text: str) -> list[Offer]:
    """From the preprocessed headers, in their order."""
    unit, starts = Preprocessed(text), list(_START.finditer(text))
    offers = []
    for start, stop in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=True):
        body = unit.marker(start.end()) + text[start.end() : stop]
        whole = f"namespace {start[1]} {{{body}\n}}\n" if start[1] else f"{body}\n"
        offers.append(Offer(frozenset(_WORD.findall(start[2])), unit.marker(start.end()) + whole))
    return offers


def choose(offers: list[Offer], code: str) -> tuple[str, tuple[Offer, ...]]:
    """The text for the names that `code` uses, and the offers held back because it seems to have its own.

    `code` has single spaces.
    """
    used = set(_WORD.findall(code)).intersection(name for offer in offers for name in offer.names)
    if not used:
        return "", ()
    own = {name for found in _DECLARED.findall(code) for name in _WORD.findall(" ".join(found))}
    taken = _with_needs(offers, used - own)
    held = tuple(each for each in _with_needs(offers, used) if each not in taken)
    return "".join([line_directive(GENERATED), *(each.text for each in taken), END]), held


def after_complaint(held: Iterable[Offer], text: str, complaints: str) -> str:
    """A kernel that has its own function of some name in one scope may use the library's in another."""
    missed = re.findall(r"error: (?![^\n]*(?:ambiguous|redefinition))[^'\n]*'(?:\w+::)*(\w+)", complaints)
    return "".join(each.text for each in _with_needs(list(held), set(missed)) if each.text not in text)


def _with_needs(offers: list[Offer], names: set[str]) -> list[Offer]:
    """An offer may use the names of earlier ones."""
    taken, names = [], set(names)
    for offer in reversed(offers):
        if offer.names & names:
            taken.append(offer)
            names.update(_WORD.findall(re.sub(r'"[^"\n]*"', "", offer.text)))
    return taken[::-1]
