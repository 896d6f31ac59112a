"""Finds the files of the operator project that a kernel belongs to."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import CHIPS, Chip
from ututil_simulators.host.cmake import BuildHints, read_hints
from ututil_simulators.host.names import arch_folders, is_arch_folder, squash
from ututil_simulators.toolchain.source import code_only, read_source

MAX_DEPTH = 6  # of an operator in its repository
SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
_SHARED_INCLUDES = ("common/inc", "common/inc/op_host", "common/inc/op_api", "common/include", "common")


@dataclass(frozen=True)
class Project:
    folder: Path  # holds op_host/ and op_kernel/
    ancestors: tuple[Path, ...]  # the folders of its repository, nearest first
    arch_folders: tuple[str, ...]
    hints: BuildHints

    def files(self, part: str, suffixes: tuple[str, ...]) -> list[Path]:
        """The files under op_host/ or op_kernel/, without those for other chips. This chip's come first."""
        found = []
        for path in (self.folder / part).rglob("*"):
            between = path.relative_to(self.folder / part).parts[:-1]
            foreign = any(is_arch_folder(name) and name not in self.arch_folders for name in between)
            hidden = path.name.startswith(".") or {"op_api", "build", "CMakeFiles"}.intersection(between)
            if path.suffix in suffixes and not foreign and not hidden:
                found.append((not any(map(is_arch_folder, between)), path))
        return [path for _, path in sorted(found)]

    def host_include_dirs(self) -> list[Path]:
        host = self.folder / "op_host"
        own = [host, *(host / name for name in self.arch_folders), self.folder, self.folder / "op_kernel"]
        shared = [ancestor / name for ancestor in self.ancestors for name in _SHARED_INCLUDES]
        return _folders([*own, *self.hints.host_include_dirs, *shared, *self.ancestors[-1:]])

    def kernel_include_dirs(self) -> list[Path]:
        return _folders([self.folder / "op_kernel", *self.hints.kernel_include_dirs])


def _folders(paths: Iterable[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(paths) if path.is_dir()]


def find_project(path: Path, chip: Chip) -> Project | None:
    """`path` is a file under op_kernel/, or the folder that holds op_kernel/."""
    path = path.resolve()
    candidates = [path] if path.is_dir() else [up.parent for up in path.parents if up.name == "op_kernel"]
    folder = next((each for each in candidates if (each / "op_host").is_dir()), None)
    if folder is None:
        return None
    ancestors = _repository(folder)
    hints = read_hints(folder, ancestors)
    declared = hints.arch_folders.get(chip.soc)
    return Project(folder, ancestors, (declared,) if declared else arch_folders(chip), hints)


def _repository(folder: Path) -> tuple[Path, ...]:
    """Up to the root of the checkout, or else to the highest folder with a CMakeLists.txt."""
    parents = tuple(folder.parents)[:MAX_DEPTH]
    for count, parent in enumerate((folder, *parents)):
        if (parent / ".git").exists():
            return parents[:count]
    marked = [count for count, parent in enumerate(parents, 1) if (parent / "CMakeLists.txt").is_file()]
    return parents[: max(marked, default=0)]


def preferred_chip(path: Path, default: Chip) -> Chip:
    """`default` if the operator's host code names that chip or none, and else the newest that it names."""
    project = find_project(path, default)
    files = sorted((project.folder / "op_host").rglob("*.cpp")) if project else []
    texts = [re.sub(r"//.*", "", text) for text in map(read_source, files) if "AddConfig" in text]
    named = set(re.findall(r'"(ascend\d\w*)"', " ".join(texts)))
    chips = [chip for chip in (default, *CHIPS.values()) if chip.soc in named]
    return default if default in chips else max(chips, key=lambda chip: chip.npu_arch, default=default)


def kernels_of(path: Path, chip: Chip) -> list[Path]:
    """For the folder of a project with several operators, their kernels' files. Else the path itself."""
    project = find_project(path, chip) if path.is_dir() else None
    if project is None:
        return [path]
    code = " ".join(code_only(read_source(file)) for file in project.files("op_host", SOURCE_SUFFIXES))
    names = set(re.findall(r"\bOP_ADD\s*\(\s*(\w+)", code))
    kernels = [
        file for file in project.files("op_kernel", (".cpp",)) if squash(file.stem) in map(squash, names)
    ]
    return kernels if len(names) > 1 and kernels else [path]


def pick_operator(names: Iterable[str], kernel: Path) -> str | None:
    """The operator that a kernel file is named after: AddCustom for add_custom.cpp or add_custom_apt.cpp."""
    return max(
        (name for name in names if squash(kernel.stem).startswith(squash(name))), key=len, default=None
    )


def find_entry_file(project: Project, op_type: str, declared: str | None) -> Path:
    """`declared` is the OpDef's opFile.value."""
    files = project.files("op_kernel", (".cpp", ".asc"))
    for stem in (declared or op_type, op_type):
        for path in files:
            if squash(path.stem) == squash(stem):
                return path
    entries = [path for path in files if "__global__" in read_source(path)]
    ours = [path for path in entries if path.stem.endswith(project.arch_folders)]
    if len(ours or entries) == 1:
        return (ours or entries)[0]
    raise InputError(
        f"{project.folder / 'op_kernel'}: no kernel file for {op_type} on this chip; name it with --kernel"
    )


def auto_sync(project: Project, op_type: str, chip: Chip) -> bool:
    """Whether the project's build leaves the compiler's automatic synchronisation on."""
    if project.hints.auto_sync is not None:
        return project.hints.auto_sync
    for root in project.ancestors[-1:]:
        table = root / "scripts/kernel/binary_config/ascendc_config.json"
        if not table.is_file():
            continue
        try:
            for row in json.loads(read_source(table)):
                if row.get("name") == op_type and chip.soc in row.get("compute_units", ()):
                    setting = row.get("auto_sync", True)
                    return setting.get(chip.soc, True) if isinstance(setting, dict) else setting
        except (ValueError, AttributeError) as error:
            raise InputError(f"{table}: not a list of operator settings: {error}") from None
    return True
