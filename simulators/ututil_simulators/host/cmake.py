"""Picks out of an operator's CMakeLists.txt what its own folder does not tell. CMake is never run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ututil_simulators.toolchain.source import read_source


@dataclass
class BuildHints:
    tiling_sources: list[Path] = field(default_factory=list)
    host_include_dirs: list[Path] = field(default_factory=list)
    kernel_include_dirs: list[Path] = field(default_factory=list)
    kernel_defines: dict[str, str] = field(default_factory=dict)
    auto_sync: bool | None = None
    arch_folders: dict[str, str] = field(default_factory=dict)  # by the chip's name in AddConfig


def read_hints(folder: Path, ancestors: Sequence[Path]) -> BuildHints:
    hints = BuildHints()
    variables: dict[str, list[str]] = {}
    for here in (folder, folder / "op_host", folder / "op_kernel"):
        for command, words in _commands(here / "CMakeLists.txt"):
            paths = [path for word in words[1:] for path in _paths(word, here, ancestors)]
            if command == "set" and words:
                variables[words[0]] = words[1:]
            elif command == "target_sources" and words[:1] == ["optiling"]:
                hints.tiling_sources += [path for path in paths if path.is_file()]
            elif command == "target_include_directories" and words[:1] != ["opapi"]:
                hints.host_include_dirs += [path for path in paths if path.is_dir()]
            elif command == "install":
                # All kernels are installed into one folder, where they see each other's headers.
                hints.kernel_include_dirs += [
                    path if path.is_dir() else path.parent for path in paths if "op_kernel" in path.parts
                ]
            elif command == "add_ops_compile_options":
                hints.kernel_include_dirs += [path for path in paths if path.is_dir()]
                _read_options(words, hints)
    socs, folders = (variables.get(name, []) for name in ("SUPPORT_COMPUTE_UNIT", "SUPPORT_TILING_DIR"))
    hints.arch_folders = dict(zip(socs, folders, strict=False))
    return hints


def _read_options(words: list[str], hints: BuildHints) -> None:
    for word in words:
        if match := re.fullmatch(r"-D(\w+)(?:=([^$]*))?", word):
            hints.kernel_defines[match[1]] = match[2] or "1"
        elif word.startswith("--cce-auto-sync"):
            hints.auto_sync = not word.endswith(("off", "false"))


def _commands(file: Path) -> Iterator[tuple[str, list[str]]]:
    text = re.sub(r"#.*", "", read_source(file)) if file.is_file() else ""
    for command, arguments in re.findall(r"(\w+)\s*\(([^()]*)\)", text):
        yield command.lower(), [word.strip('"') for word in arguments.split()]


def _paths(word: str, here: Path, ancestors: Sequence[Path]) -> list[Path]:
    """The file or folder that a word names, if any."""
    match = re.fullmatch(r"(?:-I)?(?:\$\{(\w+)\}/)?([^$/][^$]*)", word)
    if not match or re.search("ASCEND|CANN", match[1] or ""):
        return []
    bases = [here]
    if match[1] and "CURRENT" not in match[1]:
        # A repository's own variables stand for one of its folders, or for the common/ in one.
        bases = [base for ancestor in ancestors for base in (ancestor, ancestor / "common")]
    return [path.resolve() for base in bases if (path := base / match[2]).exists()][:1]
