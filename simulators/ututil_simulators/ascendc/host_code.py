"""Leaves out the host's half of a file that holds both a kernel and the program that launches it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import DIRECTIVE, Declaration, blank, declarations, read_source

LAUNCHES = lazy_pattern(r"<<<|\bmain\s*\(")
_DEVICE = lazy_pattern(r"\b(?:__aicore__|__global__|__simd_\w+|__simt_\w+|__host_aicore__|constexpr)\b")
_INCLUDE = lazy_pattern(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.M)
_HOST_TYPE = lazy_pattern(r"\bstd::(?:vector|string|(?:unordered_)?(?:map|set)|function)\b|\baclrt[A-Z]")
_CLASS = lazy_pattern(r"\s*(?:class|struct)\s+(\w+)")
_LABEL = lazy_pattern(r"(?:\s*(?:public|protected|private)\s*:)+")
_SHARED_MEMBER = lazy_pattern(r"\s*(?:;|(?:struct|union|enum|using|typedef|(?:static\s+)?constexpr)\b)")
_LIBRARY_NAME = lazy_pattern(r"\bstd::(?!u?int\d+_t|size_t)|\bacl[a-z]*[A-Z]")
_HOST_HEADER = lazy_pattern(
    r"(acl|aclnn|torch|torch_npu|pybind11|ATen|c10|register|graph|platform|tiling)/|acl(rtlaunch_\w+)?\.h$"
    r"|cpu_debug_launch\.h|tikicpulib\.h|.*_tiling_intf\.h"
)
_TILING_DEFINITION = lazy_pattern(
    r"^[ \t]*(?:BEGIN_TILING_DATA_DEF.*?END_TILING_DATA_DEF|REGISTER_TILING_DATA_CLASS\(.*?\))", re.S | re.M
)


def without_host_includes(path: Path, text: str) -> str:
    """Before preprocessing, since most of these headers are not on this machine. Lines keep their numbers."""
    text = _TILING_DEFINITION.sub(_blank_between_directives, text)
    return _INCLUDE.sub(lambda line: "" if _is_host_header(path.parent, line[1]) else line[0], text)


def local_headers(path: Path, text: str) -> list[Path]:
    """The files beside the kernel that `without_host_includes` looks for."""
    return [path.absolute().parent / name for name in _INCLUDE.findall(text)]


def _is_host_header(folder: Path, name: str) -> bool:
    local = folder / name
    if not local.is_file():
        return _HOST_HEADER.match(name) is not None or name.endswith("data_utils.h")
    text = read_source(local)
    included = _INCLUDE.findall(text)
    return "__aicore__" not in text and ("fstream" in included or any(map(_HOST_HEADER.match, included)))


def without_host_code(unit: Preprocessed, declared: Sequence[Declaration], file: str | None) -> str:
    """Blank each function that launches a kernel, and in `file` all that only the host needs."""
    hosts, kept = [], []
    for declaration in declared:
        code = unit.code[declaration.start : declaration.stop]
        launches = "<<<" in code and not _DEVICE.search(code) and "operator" not in code
        if launches or (unit.place(declaration.stop - 1).file == file and _is_hosts(declaration.head, code)):
            hosts.append(declaration)
        else:
            kept.append(code)
    parts, done, rest = [], 0, "".join(kept)
    for declaration in hosts:
        named = _CLASS.match(declaration.head)
        if named and named[1] in rest and re.search(rf"\b{named[1]}\s*::", rest):
            spans = list(_all_but_types(unit.code, declaration))
        else:
            spans = [(declaration.start, declaration.stop)]
        for start, stop in spans:
            # What stands before its first word may be a library's header.
            start = stop - len(unit.code[start:stop].lstrip())
            parts += [unit.text[done:start], _blank_between_directives(unit.text[start:stop])]
            done = stop
    return "".join([*parts, unit.text[done:]])


def _all_but_types(code: str, host_class: Declaration) -> Iterator[tuple[int, int]]:
    """A host's class may define the types and constants that it shares with a kernel."""
    body = host_class.body_start + 1
    for member in declarations(code[body : host_class.stop - 1]):
        start, stop = body + member.start, body + member.stop
        if label := _LABEL.match(code, start):
            start = label.end()
        if not _SHARED_MEMBER.match(code, start) or _LIBRARY_NAME.search(code, start, stop):
            yield start, stop


def _is_hosts(head: str, code: str) -> bool:
    head = re.sub(r"\btemplate\s*<[^;{]*?>", "", " ".join(head.split()))
    is_function = re.match(r"[^=(]*[\w>][\s*&]+[\w:~]+\s*\(", head) and not re.match(
        r"\s*(struct|class|union|enum|typedef|using)\b", head
    )
    is_module = re.match(r"\s*(PYBIND11_MODULE|TORCH_LIBRARY\w*)\b", head)
    is_data = _HOST_TYPE.search(code) and not _DEVICE.search(code)
    return bool(is_data or ((is_function or is_module) and not _DEVICE.search(head)))


def _blank_between_directives(match: re.Match[str] | str) -> str:
    lines = (match if isinstance(match, str) else match[0]).split("\n")
    return "\n".join(line if DIRECTIVE.match(line) else blank(line) for line in lines)
