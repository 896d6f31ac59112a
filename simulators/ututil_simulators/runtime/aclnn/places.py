"""Finds the operators that a program calls: their folders, their aclnn sources and their OpDefs."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ututil_simulators.chips import Chip
from ututil_simulators.host import Operator, find_operator
from ututil_simulators.host.names import squash
from ututil_simulators.host.project import SOURCE_SUFFIXES, kernels_of
from ututil_simulators.toolchain.libraries import repository
from ututil_simulators.toolchain.source import code_only, read_source

_API_FOLDERS = ("op_api", "op_host/op_api")
# Under the root of a repository.
_SHARED_INCLUDES = (
    *("common/inc", "common/inc/op_api", "common/inc/external", "common/include", "common/include/op_api"),
    *("common/include/external", "common/stub/op_api", "common", "mc2/common/inc", "mc2/common/utils"),
)
_NOT_OPERATORS = {"tests", "test", "build", "third_party", "examples", "scripts", "stub"}


def operator_above(path: Path) -> Path | None:
    """The folder of the operator that a file belongs to. Its unit tests have folders of the same names."""
    folders = (up for up in path.absolute().parents if (up / "op_host").is_dir() or (up / "op_api").is_dir())
    return next((up for up in folders if "tests" not in up.parts[-2:] and up.name != "op_host"), None)


def _api_folders(folder: Path) -> list[Path]:
    return [folder / name for name in _API_FOLDERS if (folder / name).is_dir()]


def _api_files(folder: Path) -> list[Path]:
    files = [path for each in _api_folders(folder) for path in sorted(each.rglob("*.*"))]
    return files + sorted((folder / "op_host").glob("aclnn_*.*"))


class Places:
    """The named operators come first, then their repositories, the libraries, and an ops-math beside them."""

    def __init__(
        self,
        named: Sequence[Path],
        chip: Chip,
        include_dirs: Sequence[Path],
        defines: Mapping[str, str],
        libraries: Sequence[Path],
    ) -> None:
        self.named = [folder.resolve() for folder in named]
        self.chip, self.include_dirs, self.defines, self.libraries = chip, include_dirs, defines, libraries
        self._own_roots = [root for folder in self.named for root in repository(folder)[-1:]]
        self._operators: dict[str, Operator | None] = {}

    @cached_property
    def folders(self) -> list[Path]:
        # CANN's operator repositories call each other, and ops-math most of all.
        beside = [root.with_name("ops-math") for root in self._own_roots if root.name.startswith("ops-")]
        roots = dict.fromkeys([*self._own_roots, *(each.resolve() for each in self.libraries), *beside])
        found = [
            marker.parent
            for root in roots
            for depth in ("*/", "*/*/", "*/*/*/")
            for marker in sorted([*root.glob(f"{depth}op_host"), *root.glob(f"{depth}op_api")])
            if marker.parent.name != "op_host" and not _NOT_OPERATORS & set(marker.relative_to(root).parts)
        ]
        return list(dict.fromkeys([*self.named, *found]))

    @cached_property
    def own_files(self) -> list[Path]:
        return [path for folder in self.named for path in _api_files(folder)]

    @cached_property
    def files(self) -> list[Path]:
        """The headers and sources of every aclnn layer."""
        return [path for folder in self.folders for path in _api_files(folder)]

    def header(self, name: str) -> Path | None:
        own = next((path for path in self.own_files if path.name == name), None)
        return own or next((path for path in self.files if path.name == name), None)

    def search_path(self, file: Path) -> list[Path]:
        """The include folders for a file of an aclnn layer."""
        folder = operator_above(file) or file.parent
        above = repository(folder)
        shared = [up / name for up in above[::-1] for name in _SHARED_INCLUDES]
        folders = [file.parent, *_api_folders(folder), *shared, *above[::-1], folder, folder / "op_host"]
        return [each for each in dict.fromkeys(folders) if each.is_dir()]

    def operator(self, op_type: str) -> Operator | None:
        """Builds its host code. Raises InputError."""
        key = squash(op_type)
        if key not in self._operators:
            kernel = self._kernel_of(key)
            self._operators[key] = (
                find_operator(kernel, self.chip, self.include_dirs, self.defines, self.libraries)
                if kernel
                else None
            )
        return self._operators[key]

    def _kernel_of(self, key: str) -> Path | None:
        """Its folder, or its kernel's file in a project of several operators."""
        for folder in self.named:
            kernels = kernels_of(folder, self.chip)
            if kernel := next((each for each in kernels if squash(each.stem) == key), None):
                return kernel if (folder / "op_kernel").is_dir() else None
            sources = (path for path in (folder / "op_host").rglob("*.*") if path.suffix in SOURCE_SUFFIXES)
            code = " ".join(code_only(text) for text in map(read_source, sources) if "OP_ADD" in text)
            if key in map(squash, re.findall(r"\bOP_ADD\s*\(\s*(\w+)", code)):
                return folder
        with_kernel = [folder for folder in self.folders if (folder / "op_kernel").is_dir()]
        alike = next((folder for folder in with_kernel if squash(folder.name) == key), None)
        definitions = (path for folder in with_kernel for path in folder.glob("op_host/*_def.cpp"))
        return alike or next(
            (path.parents[1] for path in definitions if squash(path.stem) == f"{key}def"), None
        )
