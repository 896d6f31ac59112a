"""Finds the files of the operator project that a kernel belongs to."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import CHIPS, Chip
from ututil_simulators.host.cmake import BuildHints, read_hints
from ututil_simulators.host.names import arch_folders, is_arch_folder, squash
from ututil_simulators.toolchain.libraries import repository
from ututil_simulators.toolchain.source import code_only, read_source

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
# Under any folder of the repository that is above the operator.
_SHARED_INCLUDES = (
    *("common/inc", "common/inc/op_host", "common/inc/op_api", "common/include", "common", "utils/inc"),
    *("mc2/common/inc", "mc2/3rd"),
)
_SHARED_KERNEL_INCLUDES = ("common/op_kernel", "common/include/kernel", "utils/inc/kernel", "common")
_API_LAYER = re.compile(r'#\s*include\s*["<](opdev/|aclnn_kernels/|[^">]*\baclnn_(?!base\.h))')


@dataclass(frozen=True)
class Project:
    folder: Path  # holds op_host/ and op_kernel/
    ancestors: tuple[Path, ...]  # the folders of its repository, nearest first
    chip: Chip
    hints: BuildHints

    @property
    def arch_folders(self) -> tuple[str, ...]:
        declared = self.hints.arch_folder
        return (declared,) if declared else arch_folders(self.chip)

    @cached_property
    def dependencies(self) -> list["Project"]:
        """The operators and shared folders that its build names, and those that theirs do."""
        found = {self.folder: self}
        pending = [self]
        while pending:
            for name in pending.pop(0).hints.dependencies:
                folder = next(self.relatives(name), None)
                if folder and folder not in found:
                    found[folder] = _read_project(folder, self.ancestors_of(folder), self.chip)
                    pending.append(found[folder])
        return list(found.values())[1:]

    def relatives(self, name: str) -> Iterator[Path]:
        """The folders of that name in the repository, the nearest first."""
        if re.fullmatch(r"[\w/-]+", name) and not name.startswith("/"):
            for place in dict.fromkeys((self.folder.parent, *self.ancestors)):
                yield from filter(Path.is_dir, [place / name, *sorted(place.glob(f"*/{name}"))])

    def ancestors_of(self, folder: Path) -> tuple[Path, ...]:
        return tuple(up for up in folder.parents if any(map(up.is_relative_to, self.ancestors[-1:])))

    def is_for_chip(self, path: Path) -> bool:
        """By the names of the file and of the two folders above it."""
        named = re.findall(r"arch\d+", " ".join(path.parts[-3:]))
        return set(named) <= set(self.arch_folders)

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

    def include_dirs_of(self, source: Path) -> list[Path]:
        """For a host source: this operator's, another's, or one that the repository shares."""
        if source.is_relative_to(self.folder):
            return self._host_include_dirs()
        folder = next((up.parent for up in source.parents if up.name == "op_host"), source.parent)
        owner = _read_project(folder, self.ancestors_of(folder), self.chip)
        named = [each for each in self.hints.host_include_dirs if not each.is_relative_to(self.folder)]
        return _folders([*named, *owner._host_include_dirs()])

    def _host_include_dirs(self) -> list[Path]:
        host = self.folder / "op_host"
        own = [host, *(host / name for name in self.arch_folders), self.folder, self.folder / "op_kernel"]
        shared = [ancestor / name for ancestor in self.ancestors for name in _SHARED_INCLUDES]
        # One build has them all, so each sees the others' op_host/ and category.
        others = [path for each in self.dependencies for path in (each.folder / "op_host", *each.ancestors)]
        return _folders([*own, *self.hints.host_include_dirs, *shared, *self.ancestors[::-1], *others])

    def host_defines(self) -> dict[str, str]:
        """With this, ops-nn looks for CANN's closed tiling libraries as it runs, and does without them."""
        is_nn = any((root / "common/src/legacy_common_manager.cpp").is_file() for root in self.ancestors)
        return {"NN_ENABLE_DLOPEN_LEGACY": "1"} if is_nn else {}

    def kernel_include_dirs(self) -> list[Path]:
        shared = [ancestor / name for ancestor in self.ancestors for name in _SHARED_KERNEL_INCLUDES]
        return _folders([self.folder / "op_kernel", *self.hints.kernel_include_dirs, *shared])


def is_api_layer(source: Path) -> bool:
    """Whether a source belongs to the aclnn layer, which is not built."""
    return _API_LAYER.search(read_source(source)) is not None


def _folders(paths: Iterable[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(paths) if path.is_dir()]


def find_project(path: Path, chip: Chip) -> Project | None:
    """`path` is a file under op_kernel/, or the folder that holds op_kernel/."""
    path = path.resolve()
    candidates = [path] if path.is_dir() else [up.parent for up in path.parents if up.name == "op_kernel"]
    folder = next((each for each in candidates if (each / "op_host").is_dir()), None)
    if folder is None:
        return None
    return _read_project(folder, repository(folder), chip)


def _read_project(folder: Path, ancestors: tuple[Path, ...], chip: Chip) -> Project:
    return Project(folder, ancestors, chip, read_hints(folder, ancestors, chip.soc))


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
    files = project.files("op_kernel", (".cpp",))
    if not names:  # a kernel that launches itself needs no OpDef
        return [file for file in files if "<<<" in code_only(read_source(file))] or [path]
    kernels = [file for file in files if squash(file.stem) in map(squash, names)]
    return kernels if len(names) > 1 and kernels else [path]


def pick_operator(names: Iterable[str], kernel: Path) -> str | None:
    """The operator that a kernel file is named after: AddCustom for add_custom.cpp or add_custom_apt.cpp."""
    return max(
        (name for name in names if squash(kernel.stem).startswith(squash(name))), key=len, default=None
    )


def find_entry_file(project: Project, op_type: str, declared: str | None) -> Path:
    """`declared` is the OpDef's opFile.value."""
    if project.hints.kernel_file and project.hints.kernel_file.is_file():
        return project.hints.kernel_file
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
