"""Reads a kernel file's text: where its entries are, and which parts are host code to leave out."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ututil_dumps.base.errors import InputError, did_you_mean

_COMMENT_OR_LITERAL = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n])*'""",
    re.S,
)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.M)
_BRANCH = re.compile(r"^[ \t]*#[ \t]*(if(?:n?def)?|elif|else|endif)\b(.*)", re.M)
# Conditions that never hold in device code.
_NEVER = re.compile(r"0|(defined)?\(?(__CCE_KT_TEST__|ASCENDC_CPU_DEBUG)\)?(==1)?")
_ENTRY = re.compile(r"\b__global__\b[^;{}]*?\bvoid\s+(?:__\w+__\s+)*(\w+)\s*\(")
_DEVICE_WORDS = r"__aicore__|__global__|__simd_\w+|__simt_\w+|__host_aicore__|constexpr"
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">].*', re.M)
_HOST_TYPE = re.compile(r"\bstd::(?:vector|string|(?:unordered_)?(?:map|set)|function)\b|\baclrt[A-Z]")
_HOST_HEADER = re.compile(
    r"(acl|aclnn|torch|torch_npu|pybind11|ATen|c10|register|graph|platform|tiling)/|acl(rtlaunch_\w+)?\.h$"
    r"|cpu_debug_launch\.h|tikicpulib\.h|.*_tiling_intf\.h"
)


@dataclass(frozen=True)
class Parameter:
    name: str
    is_pointer: bool


@dataclass(frozen=True)
class Entry:
    name: str  # with its namespaces
    line: int
    head: str  # the declaration up to the parameters, with its qualifiers
    parameters: tuple[Parameter, ...]

    @property
    def is_template(self) -> bool:
        return re.search(r"\btemplate\s*<", self.head) is not None


@dataclass(frozen=True)
class _Declaration:
    start: int
    stop: int
    head: str  # up to its body or semicolon
    namespaces: tuple[str, ...]


def read_source(path: Path) -> str:
    """Decoded as paths are, so that in any locale its bytes, GBK too, reach the compiler unchanged."""
    try:
        return os.fsdecode(re.sub(rb"\r\n?", b"\n", path.read_bytes().removeprefix(codecs.BOM_UTF8)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _blank(match: re.Match[str] | str) -> str:
    return re.sub(r"[^\n]", " ", match if isinstance(match, str) else match[0])


def code_only(text: str) -> str:
    """The text with comments, literals and directives blanked, every other character in its place."""
    return _DIRECTIVE.sub(_blank, _COMMENT_OR_LITERAL.sub(_blank, text))


def _holds(directive: str, condition: str) -> bool | None:
    """Whether a branch's condition holds in device code, or None if only the compiler can tell."""
    condition = "".join(condition.split())
    if directive == "else" or condition == "1":
        return True
    if not _NEVER.fullmatch(condition.removeprefix("!")):
        return None
    return (directive == "ifndef") != condition.startswith("!")


def _live_code(text: str) -> str:
    """Like `code_only`, but also without `#if 0` and the branches for CPU debugging."""
    code = list(code_only(text))
    levels: list[tuple[bool, bool]] = []  # of each open #if: its branch is dead; one so far surely held
    start = 0
    for branch in _BRANCH.finditer(_COMMENT_OR_LITERAL.sub(_blank, text)):
        if any(dead for dead, _ in levels):
            code[start : branch.start()] = _blank(text[start : branch.start()])
        start = branch.start()
        taken = levels.pop()[1] if levels and not branch[1].startswith("if") else False
        if branch[1] != "endif":
            holds = _holds(branch[1], branch[2])
            levels.append((taken or holds is False, taken or holds is True))
    return "".join(code)


def _declarations(code: str) -> Iterator[_Declaration]:
    """The declarations at namespace level."""
    scopes: list[str] = []
    start = depth = head_end = 0
    for token in re.finditer(r"[{};]", code):
        if depth == 0:
            head_end = token.start()
            if token[0] == "}":
                del scopes[-1:]
                start = token.end()
                continue
            if token[0] == "{" and (
                scope := re.search(r"\b(?:namespace\s*([\w:]*)|extern)\s*$", code[start:head_end])
            ):
                scopes.append(scope[1] or "")
                start = token.end()
                continue
        depth += {"{": 1, "}": -1, ";": 0}[token[0]]
        if depth == 0:
            yield _Declaration(start, token.end(), code[start:head_end], tuple(filter(None, scopes)))
            start = token.end()


def _split_parameters(code: str, start: int) -> list[str]:
    """The parameter declarations that begin at `start`, just inside the parenthesis."""
    parts, depth = [], 0
    for index in range(start, len(code)):
        depth += (code[index] in "(<[") - (code[index] in ")>]")
        if depth < 0 or (depth == 0 and code[index] == ","):
            parts.append(code[start:index].partition("=")[0].strip())
            start = index + 1
        if depth < 0:
            break
    return [part for part in parts if part not in ("", "void")]


def find_entries(text: str) -> list[Entry]:
    """Of an entry that is defined both for the device and for CPU debugging, the device's."""
    code = _live_code(text)
    declarations = list(_declarations(code))
    entries: dict[str, Entry] = {}
    for match in _ENTRY.finditer(code):
        around = [each for each in declarations if each.start <= match.start() < each.stop]
        name = "::".join([*(around[0].namespaces if around else ()), match[1]])
        head = code[max(code.rfind(mark, 0, match.start()) for mark in ";{}") + 1 : match.end()]
        parameters = tuple(
            Parameter(re.findall(r"\w+", part)[-1], re.search(r"\*|\bGM_ADDR\b|\b__gm__\b", part) is not None)
            for part in _split_parameters(code, match.end())
        )
        entries.setdefault(name, Entry(name, code.count("\n", 0, match.start(1)) + 1, head, parameters))
    return list(entries.values())


def choose_entry(path: Path, entries: list[Entry], wanted: str | None) -> Entry:
    by_name = {entry.name.rpartition("::")[2]: entry for entry in entries} | {
        entry.name: entry for entry in entries
    }
    if wanted:
        if wanted not in by_name:
            raise InputError(f"{path}: no kernel entry named {wanted!r}.{did_you_mean(wanted, by_name)}")
        return by_name[wanted]
    if not entries:
        raise InputError(
            f"{path}: no kernel entry; one looks like `__global__ __aicore__ void name(GM_ADDR x, ...)`"
        )
    if len(entries) == 1 or path.stem in by_name:
        return by_name.get(path.stem, entries[0])
    # op_ut_run takes the first that is extern "C", so case files written for it rely on that.
    for entry in entries:
        if re.search(r"\bextern\b", entry.head):
            return entry
    names = ", ".join(entry.name for entry in entries)
    raise InputError(f"{path}: several kernel entries ({names}); name one with the `entry` setting")


def without_host_code(path: Path, text: str) -> str:
    """Blank the functions, data and includes that only the host half needs. Lines keep their numbers."""
    code = code_only(text)
    if not re.search(r"<<<|\bmain\s*\(", code):
        return text
    device_macros = re.findall(rf"#[ \t]*define[ \t]+(\w+).*(?:{_DEVICE_WORDS})", text)
    device = re.compile(rf"\b(?:{'|'.join([_DEVICE_WORDS, *device_macros])})\b")
    directives = [match.span() for match in _DIRECTIVE.finditer(_COMMENT_OR_LITERAL.sub(_blank, text))]
    result = list(text)
    for declaration in _declarations(code):
        head = re.sub(r"\btemplate\s*<[^;{]*?>", "", declaration.head)
        is_function = re.match(r"[^=(]*[\w>][\s*&]+[\w:~]+\s*\(", head) and not re.match(
            r"\s*(struct|class|union|enum|typedef|using)\b", head
        )
        is_host_module = re.match(r"\s*(PYBIND11_MODULE|TORCH_LIBRARY\w*)\b", head)
        span = slice(declaration.start, declaration.stop)
        is_host_data = _HOST_TYPE.search(code[span]) and not device.search(code[span])
        if is_host_data or ((is_function or is_host_module) and not device.search(head)):
            result[span] = _blank(text[span])
    for tiling in re.finditer(
        r"(?s)BEGIN_TILING_DATA_DEF.*?END_TILING_DATA_DEF|REGISTER_TILING_DATA_CLASS\(.*?\)", code
    ):
        result[slice(*tiling.span())] = _blank(text[slice(*tiling.span())])
    for start, stop in directives:
        result[start:stop] = text[start:stop]
    return _INCLUDE.sub(
        lambda line: "" if _is_host_header(path.parent, line[1]) else line[0], "".join(result)
    )


def with_entry_renamed(text: str, old: str, new: str) -> str:
    for match in reversed(list(_ENTRY.finditer(code_only(text)))):
        if match[1] == old:
            text = text[: match.start(1)] + new + text[match.end(1) :]
    return text


def _is_host_header(folder: Path, name: str) -> bool:
    local = folder / name
    if not local.is_file():
        return _HOST_HEADER.match(name) is not None or name.endswith("data_utils.h")
    text = read_source(local)
    included = _INCLUDE.findall(text)
    return "__aicore__" not in text and ("fstream" in included or any(map(_HOST_HEADER.match, included)))


def struct_with_fields(texts: list[str], fields: list[str]) -> str | None:
    """The qualified name of the first struct that declares all these fields."""
    for code in map(code_only, texts):
        for declaration in _declarations(code):
            body = code[declaration.start : declaration.stop]
            named = re.match(r"\s*(?:struct|class)\s+(?:alignas\(\w+\)\s*)?(\w+)", declaration.head)
            named = named or re.compile(r"\s*(\w+)\s*;").match(code, declaration.stop)
            is_struct = (
                re.match(r"\s*(typedef\s+)?(struct|class)\b", declaration.head) and "__aicore__" not in body
            )
            if named and is_struct and all(re.search(rf"\b{field}\s*[;,=\[{{]", body) for field in fields):
                return "::".join([*declaration.namespaces, named[1]])
    return None


def included_names(text: str) -> list[str]:
    return _INCLUDE.findall(text)


def local_includes(path: Path, include_dirs: tuple[Path, ...]) -> list[Path]:
    """The file and what it includes from the user's folders, whatever the #if around each include."""
    found = {path.resolve(): None}
    pending = list(found)
    while pending:
        file = pending.pop()
        for name in included_names(read_source(file)):
            candidates = (folder / name for folder in (file.parent, path.parent, *include_dirs))
            header = next((each.resolve() for each in candidates if each.is_file()), None)
            if header and header not in found:
                found[header] = None
                pending.append(header)
    return list(found)
