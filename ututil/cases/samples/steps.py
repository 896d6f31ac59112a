"""Reads a sample's instructions, in its run.sh or README, for the arguments of each step. No shell runs."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ututil_simulators.toolchain.source import read_source

INSTRUCTIONS = ("README.md", "README_en.md", "run.sh", "scripts/run.sh")
_VARIABLE = re.compile(r"\$(?:\{(\w+)(?::?-([^}]*))?\}|(\w+))")
_ENDS_COMMAND = {";", "&&", "||", "|", "&", ";;"}


@dataclass
class Steps:
    """The first of each that the instructions give."""

    cmake: dict[str, str] | None = None  # its -D options
    scripts: dict[str, tuple[str, ...]] = field(default_factory=dict)  # arguments, by the script's file name
    programs: dict[str, tuple[str, ...]] = field(default_factory=dict)  # likewise
    log: str | None = None  # the file that takes the program's output
    in_build_folder: bool = False  # the scripts are called as ../scripts/gen_data.py


def read_steps(folder: Path, given: Mapping[str, str]) -> Steps:
    """`given` holds over the instructions' own variables."""
    steps = Steps()
    for file in filter(Path.is_file, (folder / name for name in INSTRUCTIONS)):
        variables: dict[str, str] = {}
        for words in _commands(file):
            words = [_expanded(word, variables | dict(given)) for word in words]
            while words and (words[0] == "export" or re.match(r"\w+=", words[0])):
                name, _, value = words.pop(0).partition("=")
                variables[name] = value
            if words:
                _note(words, steps)
    return steps


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: variables.get(found[1] or found[3], found[2] or found[0]), word)


def _note(words: list[str], steps: Steps) -> None:
    command, *rest = words
    redirection = next(
        (at for at, word in enumerate(rest) if word in (">", ">>", ">&", "<", "&>")), len(rest)
    )
    rest = rest[: redirection - (rest[redirection - 1 : redirection] == ["2"] and redirection < len(rest))]
    is_known = not any("$" in word for word in rest)
    if command == "cmake" and steps.cmake is None and not {"--build", "--install"} & set(rest):
        options = re.findall(r"(?:^|\0)-D\0?(\w+)(?::\w+)?=([^\0$]*)(?=\0|$)", "\0".join(rest))
        # The other modes stand for the vendor's own simulators.
        steps.cmake = {name: value for name, value in options if not name.endswith("RUN_MODE")}
    elif re.fullmatch(r"python[\d.]*", command) and rest and rest[0].endswith(".py"):
        steps.in_build_folder |= not steps.scripts and rest[0].startswith("../")
        if not any("$" in word for word in rest[1:]):
            steps.scripts.setdefault(Path(rest[0]).name, tuple(rest[1:]))
    elif command == "tee" and rest:
        steps.log = steps.log or Path(rest[-1]).name
    elif command.startswith("./") and is_known:
        steps.programs.setdefault(Path(command).name, tuple(rest))


def _commands(file: Path) -> Iterator[list[str]]:
    text = read_source(file)
    if file.suffix == ".md":
        text = "\n".join(re.findall(r"(?ms)^[ \t>]*```[^\n]*\n(.*?)^[ \t>]*```", text))
    for line in text.replace("\\\n", " ").split("\n"):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
        lexer.whitespace_split = True
        lexer.whitespace += "\u00a0\u3000"  # as pasted from a page, or typed in Chinese
        with contextlib.suppress(ValueError):  # prose, or a quotation over several lines
            words: list[str] = []
            for word in [*lexer, ";"]:
                if word in _ENDS_COMMAND:
                    yield words
                    words = []
                else:
                    words.append(word)
