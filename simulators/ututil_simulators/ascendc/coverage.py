"""What a kernel's text adds to its coverage: the tiling keys, and the statements that no build has code for.

The compiler emits nothing for the branch of another key, an unused function or an unused template.
By its counters alone, such code would not count as missed.
"""

import re
from collections.abc import Iterator

from ututil_dumps.base.manifest import digest
from ututil_dumps.base.reach import Key, Line, Reach
from ututil_simulators.ascendc.scan import Scan
from ututil_simulators.emulator.machine.sites import in_library
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.cache import cache_dir, code_version, remembered
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import closing, code_only, read_source

_MARK = re.compile(r"[;{}(]")
_FUNCTION_HEAD = re.compile(r"\)\s*(?:const|noexcept|override|final|&|\s)*(?:->[^;{}]*)?$")
_CONTROL = re.compile(r"\b(?:if|for|while|switch)(?:\s+constexpr)?\s*$")
_LABELS = re.compile(r"(?:\s+|else\b|do\b|default\s*:|case\b(?:::|[^:])*:)*")
_DOES_WORK = re.compile(r"[(=]|\+\+|--|^return\s*\S")
_HAS_NO_CODE = re.compile(
    r"(?:constexpr|using|typedef|static|static_assert|enum|struct|extern|_*asm_*)\b|\[\[|__attribute__"
    r"|[(\s]*void\s*\)|const\b[^(]*$|const\b.*\bsizeof\b"
)
_NUMBER = r"(0[xX][\da-fA-F]+|\d+)[uUlL]*"


def is_own(kernel: Kernel, file: str) -> bool:
    return not in_library(file, kernel) and not file.startswith(str(cache_dir()))


def known_from_text(kernel: Kernel, scan: Scan, tiling_key: int) -> Reach:
    key = ["statements", digest(scan.text.encode(errors="replace")), code_version(__file__)]
    statements = remembered(key, lambda: dict(_statements(Preprocessed(scan.text))))
    own = {file for file in {line.file for line in statements} if is_own(kernel, file)}
    name = str(scan.sources[0])
    return Reach(
        statements={first: last for first, last in statements.items() if first.file in own},
        keys={Key(name, each) for each in _tested_keys(kernel, scan, tiling_key)},
        reached_keys={Key(name, tiling_key)},
    )


def _statements(unit: Preprocessed) -> Iterator[tuple[Line, int]]:
    """The first and the last line of each simple statement that does something when it runs."""
    code, start, at = unit.code, 0, 0
    runs = [False]  # for each open brace
    while mark := _MARK.search(code, at):
        before, at = code[start : mark.start()], mark.end()
        if mark[0] == "(":
            at = closing(code, mark.start()) + 1
            if not _CONTROL.search(before[-40:]):
                continue
        elif mark[0] == "{":
            head = " ".join(before.split())
            if runs[-1] and not _LABELS.fullmatch(head):  # an initialiser, a lambda or a local class
                at = closing(code, mark.start()) + 1
                continue
            runs.append(
                runs[-1] or bool(_FUNCTION_HEAD.search(head) and not re.search(r"\bconstexpr\b", head))
            )
        elif mark[0] == "}":
            runs = runs[:-1] or [False]
        elif runs[-1] and (labels := _LABELS.match(before)):
            text = before[labels.end() :]
            if _DOES_WORK.search(text) and not _HAS_NO_CODE.match(text):
                first, last = unit.place(start + labels.end()), unit.place(mark.start())
                yield Line(*first), last.line if last.file == first.file else first.line
        start = at


def _tested_keys(kernel: Kernel, scan: Scan, tiling_key: int) -> set[int]:
    """From the expanded text, and from the files too, where `#if` may hide the keys of other dtypes."""
    written = "\n".join(code_only(read_source(path)) for path in scan.sources if is_own(kernel, str(path)))
    directives = "\n".join(
        line for path in scan.sources for line in re.findall(r"(?m)^\s*#.*", read_source(path))
    )
    tested = re.findall(rf"\( ?{tiling_key}UL == \( ?([\w:]+) ?\)", scan.code)
    tested += re.findall(r"\bTILING_KEY_IS\s*\(\s*([\w:]+)\s*\)", f"{written}\n{directives}")
    tested += re.findall(r"\bTILING_KEY_VAR\s*==\s*([\w:]+)", f"{written}\n{directives}")
    keys = set()
    for word in {each.rpartition(":")[2] for each in tested}:
        number = (
            re.fullmatch(_NUMBER, word)
            or re.search(rf"\b{word} ?= ?{_NUMBER} ?[;,}}]", scan.code)
            or re.search(rf"define\s+{word}\s+\(?{_NUMBER}\)?\s*(?:$|/[/*])", directives, re.M)
        )
        if number:
            keys.add(int(number[1], 16 if number[1][1:2] in ("x", "X") else 10))
    return keys
