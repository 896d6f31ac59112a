"""Lets the machine hear of a number that the kernel itself narrows to 8 or 16 bits, and that does not fit.

Parameter structs make kernels write such casts, and no sanitizer of either compiler looks at one.
"""

import re
from collections.abc import Iterator

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import closing

_NARROWED = lazy_pattern(
    r"\bstatic_cast<uint(?P<named>8|16)_t>(?=\()"
    r"|(?:[,=({]|\breturn)\s*\(uint(?P<plain>8|16)_t\)\s*(?=[\w(])"
    r"|[;{}]\s*(?:const\s+)?uint(?P<declared>8|16)_t\s+\w*(?i:count|repeat|stride|gap|len)\w*\s*=\s*(?![\s(]*uint)"
)
# Arithmetic on variables. Code that works on bits means to drop some, and a constant is plain to see.
_ARITHMETIC = lazy_pattern(r"(?:[\w\s.+*/%()\[\]]|->?|::)+")
_VARIABLE = lazy_pattern(r"\b[a-z]")
_NAME = lazy_pattern(r"\w+(?:(?:\.|->|::)\w+)*")


def watched(unit: Preprocessed) -> Preprocessed:
    """With each such number passed through `ututil::narrowing`, which returns it unchanged."""
    parts, done = [], 0
    for start, stop, bits in _operands(unit.code):
        if start >= done:
            parts += [unit.text[done:start], f" ::ututil::narrowing<{bits}>(", unit.text[start:stop], ")"]
            done = stop
    return Preprocessed("".join([*parts, unit.text[done:]])) if parts else unit


def _operands(code: str) -> Iterator[tuple[int, int, str]]:
    for found in _NARROWED.finditer(code) if "uint8_t" in code or "uint16_t" in code else ():
        start = found.end()
        if found["declared"]:
            stop = code.find(";", start)
        elif found["named"]:
            start, stop = start + 1, closing(code, start)
        else:
            name = _NAME.match(code, start)
            stop = name.end() if name else closing(code, start) + 1
            if not re.compile(r"\s*[,;)}]").match(code, stop):
                continue
        operand = code[start:stop]
        if _ARITHMETIC.fullmatch(operand) and _VARIABLE.search(operand):
            yield start, stop, found["named"] or found["plain"] or found["declared"]
