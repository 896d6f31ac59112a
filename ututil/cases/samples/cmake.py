"""Follows a sample's CMakeLists.txt far enough to know its program's sources, macros and chip.

CMake is never run: it would look for CANN. Commands that do not bear on those three are passed over.
"""

import operator
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ututil_dumps.base.errors import InputError
from ututil_simulators.toolchain.source import read_source

_TOKEN = re.compile(r'#\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:\\.|[^"\\])*"|[()]|(?:\\.|"[^"\n]*"|[^\s()#"\\])+', re.S)
_VARIABLE = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_GENERATOR = re.compile(r"\$<((?:(?!\$<)[^>])*)>")
_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.IGNORECASE)
_TRUE = re.compile(r"ON|YES|TRUE|Y|[1-9]\d*", re.IGNORECASE)
_ORDERS = {"EQUAL": operator.eq, "LESS": operator.lt, "GREATER": operator.gt}
_ORDERS |= {"LESS_EQUAL": operator.le, "GREATER_EQUAL": operator.ge}
_KEYWORDS = {"PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "SHARED", "STATIC", "OBJECT", "MODULE"}
_BLOCKS = ("if", "foreach", "function", "macro", "while")
_DEEPEST = 30  # of files and functions that call each other


class _Command(NamedTuple):
    name: str
    tokens: list[str]
    file: Path
    line: int


class _Word(NamedTuple):
    text: str
    is_quoted: bool = False


@dataclass
class Target:
    is_program: bool = False
    sources: list[Path] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # macros and include folders too, as -D and -I
    links: list[str] = field(default_factory=list)


class Refused(InputError):
    """The file's own message(FATAL_ERROR)."""


class Project:
    def __init__(self, folder: Path, given: Mapping[str, str]) -> None:
        """`given` is what `cmake -D` would set. Raises InputError."""
        self.files: list[Path] = []
        self.targets: dict[str, Target] = {}
        self.variables = dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), str(folder)) | dict(given)
        self._shared = Target()
        self._functions: dict[str, tuple[list[str], list[_Command]]] = {}
        self._depth = 0
        self._enter(folder)

    def whole(self, name: str) -> Target:
        """A target together with the libraries of this project that it links."""
        whole, names = Target(options=list(self._shared.options)), [name]
        for each in names:
            whole.sources += self.targets[each].sources
            whole.options += self.targets[each].options
            names += [link for link in self.targets[each].links if link in self.targets and link not in names]
        return whole

    def _enter(self, folder: Path) -> None:
        outer = self.variables.get("CMAKE_CURRENT_SOURCE_DIR", "")
        self.variables["CMAKE_CURRENT_SOURCE_DIR"] = str(folder)
        self._include(folder / "CMakeLists.txt")
        self.variables["CMAKE_CURRENT_SOURCE_DIR"] = outer

    def _include(self, file: Path) -> None:
        if file.is_file():
            outer = self.variables.get("CMAKE_CURRENT_LIST_DIR", "")
            self.variables["CMAKE_CURRENT_LIST_DIR"] = str(file.parent)
            self.files.append(file)
            self._run(list(_commands(file)))
            self.variables["CMAKE_CURRENT_LIST_DIR"] = outer

    def _run(self, commands: list[_Command]) -> None:
        self._depth += 1
        index = 0
        while index < len(commands):
            command = commands[index]
            if self._depth > _DEEPEST:
                raise InputError(f"{command.file}:{command.line}: calls are nested more than {_DEEPEST} deep")
            if command.name in _BLOCKS:
                branches, index = _branches(commands, index)
                self._block(branches)
            else:
                self._do(command, [word.text for word in self._words(command)])
            index += 1
        self._depth -= 1

    def _block(self, branches: list[list[_Command]]) -> None:
        head, *body = branches[0]
        words = [word.text for word in self._words(head)]
        if head.name == "if":
            for head, *body in branches:
                if head.name == "else" or self._holds(self._words(head)):
                    return self._run(body)
        elif head.name == "foreach" and words:
            items = words[1:]
            if items[:2] == ["IN", "LISTS"]:
                items = [item for name in items[2:] for item in self.variables.get(name, "").split(";")]
            for item in filter(lambda item: item not in ("", "IN", "ITEMS"), items):
                self.variables[words[0]] = item
                self._run(body)
        elif head.name != "while" and words:
            self._functions[words[0].lower()] = (words[1:], body)
        return None

    def _do(self, command: _Command, words: list[str]) -> None:
        name, variables = command.name, self.variables
        first, rest = "".join(words[:1]), [word for word in words[1:] if word not in _KEYWORDS]
        if name in self._functions:
            parameters, body = self._functions[name]
            variables.update(zip(parameters, words, strict=False), ARGN=";".join(words[len(parameters) :]))
            self._run(body)
        elif name == "set" and "CACHE" in words:
            if first not in variables or words[-1] == "FORCE":
                variables[first] = ";".join(words[1 : words.index("CACHE")])
        elif name == "set":
            variables[first] = ";".join(word for word in words[1:] if word != "PARENT_SCOPE")
        elif name == "option":
            variables.setdefault(first, "".join(words[2:3]) or "OFF")
        elif name == "project":
            variables["PROJECT_NAME"] = first
        elif name == "list" and first == "APPEND" and rest:
            variables[rest[0]] = ";".join(filter(None, [variables.get(rest[0]), *rest[1:]]))
        elif name == "file" and first.startswith("GLOB") and rest:
            deep = "**/" if first == "GLOB_RECURSE" else ""
            found = [
                file for path in map(self._path, rest[1:]) for file in path.parent.glob(deep + path.name)
            ]
            variables[rest[0]] = ";".join(map(str, sorted(found)))
        elif name == "string":
            self._string(words)
        elif (
            name == "message"
            and first == "FATAL_ERROR"
            and not re.search("CANN|ascendc_kernel_cmake", "".join(rest))
        ):
            raise Refused(f"{command.file}:{command.line}: {''.join(rest)}")
        elif name == "include":
            self._include(self._path(first))
        elif name == "add_subdirectory":
            self._enter(self._path(first))
        else:
            self._describe_target(name, first, rest)

    def _describe_target(self, name: str, first: str, rest: list[str]) -> None:
        target = self.targets.get(first, Target())
        if name in (
            "add_definitions",
            "add_compile_definitions",
            "add_compile_options",
            "include_directories",
        ):
            target, rest = self._shared, [first, *rest]
        if re.fullmatch(r"(add_(asc_)?|ascendc_)(executable|library)", name):
            self.targets[first] = Target(name.endswith("executable"), list(map(self._path, rest)))
        elif name == "target_sources":
            target.sources += map(self._path, rest)
        elif name == "target_link_libraries":
            target.links += rest
        elif name.endswith("include_directories"):
            target.options += [f"-I{self._path(word)}" for word in rest]
        elif name.endswith("compile_definitions"):
            target.options += [f"-D{word.removeprefix('-D')}" for word in rest if word]
        elif name.endswith("compile_options") or name == "add_definitions":
            target.options += [part for word in rest for part in word.removeprefix("SHELL:").split()]

    def _string(self, words: list[str]) -> None:
        match words:
            case ["REGEX", "MATCH", pattern, name, *texts]:
                self.variables[name] = found[0] if (found := self._search(pattern, "".join(texts))) else ""
            case ["REPLACE", old, new, name, *texts]:
                self.variables[name] = "".join(texts).replace(old, new)
            case ["TOLOWER" | "TOUPPER" as how, text, name]:
                self.variables[name] = text.lower() if how == "TOLOWER" else text.upper()

    def _search(self, pattern: str, text: str) -> re.Match[str] | None:
        try:
            found = re.search(pattern, text)
        except re.error as error:
            raise InputError(f"{self.files[-1]}: {pattern!r} is not a regular expression: {error}") from None
        for number, group in enumerate([found[0], *found.groups("")] if found else []):
            self.variables[f"CMAKE_MATCH_{number}"] = group
        return found

    def _path(self, word: str) -> Path:
        return Path(os.path.normpath(Path(self.variables["CMAKE_CURRENT_SOURCE_DIR"], word)))

    def _words(self, command: _Command) -> list[_Word]:
        def value(found: re.Match[str]) -> str:
            # CANN's folders are in the environment. Our own headers stand in for them.
            return "/nonexistent" if found[1] else self.variables.get(found[2], "")

        words, pending = [], ""
        for token in command.tokens:
            text = token[1:-1] if token.startswith('"') else token
            for _ in range(text.count("{")):
                text = _VARIABLE.sub(value, text)
            text = pending + re.sub(r"\\(.)", r"\1", text)
            if text.count("$<") > text.count(">"):  # a generator expression with spaces in it
                pending = f"{text};"
                continue
            pending, is_generated = "", "$<" in text
            for _ in range(text.count("$<")):
                text = _GENERATOR.sub(lambda found: _generate(found[1]), text)
            is_quoted = token.startswith('"') and not is_generated
            words += [_Word(text, True)] if is_quoted else [_Word(part) for part in text.split(";") if part]
        return words

    def _holds(self, words: list[_Word]) -> bool:
        while _Word(")") in words:
            stop = words.index(_Word(")"))
            start = max(index for index in range(stop) if words[index] == _Word("("))
            words[start : stop + 1] = [_Word(str(int(self._holds(words[start + 1 : stop]))))]
        joins: dict[str, Callable[[Any], bool]] = {"OR": any, "AND": all}
        for word, join in joins.items():
            if _Word(word) in words:
                at = words.index(_Word(word))
                return join(map(self._holds, (words[:at], words[at + 1 :])))
        values = [word.text if word.is_quoted else self.variables.get(word.text, word.text) for word in words]
        match [word.text for word in words]:
            case ["NOT", *_]:
                return not self._holds(words[1:])
            case ["DEFINED", name]:
                return name in self.variables
            case ["EXISTS" | "IS_DIRECTORY", path]:
                return os.path.exists(path)  # noqa: PTH110 - which takes any text
            case ["TARGET", name]:
                return name in self.targets
            case [_, "STREQUAL", _]:
                return values[0] == values[2]
            case [_, "MATCHES", pattern]:
                return self._search(pattern, values[0]) is not None
            case [_, "IN_LIST", name]:
                return values[0] in self.variables.get(name, "").split(";")
            case [_, order, _] if order in _ORDERS:
                are_numbers = all(re.fullmatch(r"-?\d+(\.\d+)?", values[side]) for side in (0, 2))
                return are_numbers and bool(_ORDERS[order](float(values[0]), float(values[2])))
            case [name]:
                is_set = name in self.variables and not words[0].is_quoted
                return not _FALSE.fullmatch(values[0]) if is_set else _TRUE.fullmatch(name) is not None
        return False


def _generate(expression: str) -> str:
    """Host and device code are built with the same options, so a test of the language always holds."""
    name, _, rest = expression.partition(":")
    parts = rest.split(",")
    truths = {
        "COMPILE_LANGUAGE": True,
        "STREQUAL": len(set(parts)) == 1,
        "BOOL": not _FALSE.fullmatch(rest),
        "NOT": rest == "0",
        "AND": "0" not in parts,
        "OR": "1" in parts,
    }
    return str(int(truths[name])) if name in truths else rest if name in ("1", "BUILD_INTERFACE") else ""


def _commands(file: Path) -> Iterator[_Command]:
    text, depth, name, line, counted = read_source(file), 0, "", 1, 0
    tokens: list[str] = []
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token.startswith("#"):
            continue
        if depth == 0 and token not in "()":
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            name, tokens = token.lower(), []
            continue
        depth += (token == "(") - (token == ")")
        tokens.append(token)
        if depth < 0:
            break
        if depth == 0:
            yield _Command(name, tokens[1:-1], file, line)
    if depth:
        raise InputError(f"{file}:{line}: the brackets of {name} do not match")


def _branches(commands: list[_Command], start: int) -> tuple[list[list[_Command]], int]:
    """The parts of the block that opens at `start`, each with its head, and where the block ends."""
    head, depth = commands[start], 0
    branches = [[head]]
    for index in range(start + 1, len(commands)):
        name = commands[index].name
        if depth == 0 and name == f"end{head.name}":
            return branches, index
        if depth == 0 and name in ("else", "elseif") and head.name == "if":
            branches.append([])
        depth += (name == head.name) - (name == f"end{head.name}")
        branches[-1].append(commands[index])
    raise InputError(f"{head.file}:{head.line}: {head.name} has no end{head.name}")
