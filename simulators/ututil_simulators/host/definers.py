"""Finds the source files that define what the linker missed."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ututil_simulators.toolchain.source import code_only, read_source

_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(.*?)'?$", re.M)


def undefined_symbols(output: str) -> list[str]:
    return sorted(set(_UNDEFINED.findall(output)))


def find_definers(symbols: Iterable[str], candidates: Sequence[Path]) -> list[Path]:
    """For each symbol, the first of the candidates that seems to define it. The next link tells."""
    texts = {path: read_source(path) for path in candidates}
    codes: dict[Path, str] = {}
    found = []
    for symbol in symbols:
        qualified = re.sub(r"^(vtable|typeinfo|VTT) for |\[abi:\w+\]|\(.*", "", symbol)
        while "<" in qualified and qualified != (qualified := re.sub(r"<[^<>]*>", "", qualified)):
            pass
        *scopes, name = re.findall(r"~?\w+", qualified.rpartition(" ")[2]) or [symbol]
        naming = [path for path, text in texts.items() if all(word in text for word in (name, *scopes[-1:]))]
        codes |= {path: code_only(texts[path]) for path in naming if path not in codes}
        name = re.escape(name)
        patterns = [
            rf"\b{scope}\s*(<[^;(){{}}]*>\s*)?::\s*{name}\s*(\([^;]*?\{{|=|\[|;|\{{)" for scope in scopes[-1:]
        ]
        is_class = symbol.startswith(("vtable", "typeinfo", "VTT"))
        patterns.append(rf"\b{name}\s*::" if is_class else rf"[\w>][\s*&]+{name}\s*(\([^;{{]*\{{|=|\[|\{{)")
        found += [path for pattern in patterns for path in naming if re.search(pattern, codes[path])][:1]
    return sorted(set(found))
