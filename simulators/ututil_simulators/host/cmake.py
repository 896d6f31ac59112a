"""Picks out of an operator's CMakeLists.txt what its own folder does not tell. CMake is never run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from ututil_simulators.toolchain.source import read_source


class BuildHints(msgspec.Struct):
    tiling_sources: list[Path] = msgspec.field(default_factory=list)
    host_include_dirs: list[Path] = msgspec.field(default_factory=list)
    kernel_include_dirs: list[Path] = msgspec.field(default_factory=list)
    kernel_defines: dict[str, str] = msgspec.field(default_factory=dict)
    auto_sync: bool | None = None
    arch_folder: str | None = None  # of the host code for this chip
    kernel_file: Path | None = None
    dependencies: list[str] = []  # operators' folders, as "name" or "category/name"


def read_hints(folder: Path, ancestors: Sequence[Path], soc: str) -> BuildHints:
    """`soc` is the chip's name in AddConfig."""
    hints = BuildHints()
    variables: dict[str, list[str]] = {}
    for here in (folder, folder / "op_host", folder / "op_kernel"):
        for command, given in _commands(here / "CMakeLists.txt"):
            words = [each for word in given for each in variables.get(word, [word])]
            paths = [path for word in words[1:] for path in _paths(word, here, ancestors)]
            named = _by_keyword(words)
            chips = [
                name.lower() for name in (*named.get("COMPUTE_UNIT", ()), *named.get("COMPUTE_UNITS", ()))
            ]
            # A model's name begins with its family's: Ascend950PR_9599, ascend310p1.
            is_ours = not chips or any(re.fullmatch(rf"{soc}((pr|dt)?_\d\w*|\d\w*)?", name) for name in chips)
            if command == "set" and words:
                variables[f"${{{words[0]}}}"] = words[1:]
                if words[0].endswith("_depends"):
                    hints.dependencies += [word for word in words[1:] if "/" in word]
            elif command == "add_dependent_ops":
                hints.dependencies += words
            elif command.endswith(("modules_sources", "modules_sources_with_soc")):
                hints.dependencies += named.get("DEPENDENCIES", [])
                hints.arch_folder = dict(zip(chips, named.get("TILING_DIR", []), strict=False)).get(soc)
            elif command == "target_sources" and words and re.search("^optiling$|_tiling_obj$", words[0]):
                hints.tiling_sources += [path for path in paths if path.is_file()]
            elif command == "target_include_directories" and words[:1] != ["opapi"]:
                hints.host_include_dirs += [path for path in paths if path.is_dir()]
            elif command == "install":
                # All kernels are installed into one folder, where they see each other's headers.
                hints.kernel_include_dirs += [
                    path if path.is_dir() else path.parent for path in paths if "op_kernel" in path.parts
                ]
            elif command in ("add_ops_compile_options", "add_kernel_sources") and is_ours:
                hints.kernel_include_dirs += [path for path in paths if path.is_dir()]
                _read_options(words, hints)
                for name in named.get("KERNEL_SRC", []):
                    hints.kernel_file = folder / "op_kernel" / name
                for value in named.get("AUTO_SYNC", []):
                    hints.auto_sync = value.lower() not in ("false", "off")
    if not hints.arch_folder:
        socs, folders = (variables.get(f"${{SUPPORT_{name}}}", []) for name in ("COMPUTE_UNIT", "TILING_DIR"))
        hints.arch_folder = dict(zip(socs, folders, strict=False)).get(soc)
    return hints


def _by_keyword(words: Sequence[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    values: list[str] = []
    for word in words:
        if re.fullmatch(r"[A-Z][A-Z_]{2,}", word) and word not in ("TRUE", "FALSE", "OFF"):
            values = named.setdefault(word, [])
        else:
            values.append(word)
    return named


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
