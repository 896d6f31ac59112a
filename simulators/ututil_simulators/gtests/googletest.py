"""Where GoogleTest is."""

import importlib.metadata
from dataclasses import dataclass
from pathlib import Path

from ututil_simulators.toolchain.dependencies import environment_folders

HOW_TO_GET = "install your system's package (libgtest-dev or gtest-devel), or `pip install 'ututil[gtest]'`"
_PACKAGE = "ros-gtest-vendor"
_SYSTEM = (Path("/usr/local/include"), Path("/usr/include"))


@dataclass(frozen=True)
class GoogleTest:
    include: Path
    sources: Path | None = None  # holds src/gtest-all.cc; without it, the system's library is linked

    @property
    def include_dirs(self) -> list[Path]:
        return [] if self.include in _SYSTEM else [self.include]


def find_googletest(*, needs_sources: bool = False) -> GoogleTest | None:
    """The system's comes first, as it is already built. The cxx extra's compiler cannot link that one."""
    for folder in () if needs_sources else (*environment_folders(), *_SYSTEM):
        if (folder / "gtest/gtest.h").is_file():
            return GoogleTest(folder)
    try:
        files = importlib.metadata.files(_PACKAGE) or []
    except importlib.metadata.PackageNotFoundError:
        return None
    roots = (Path(file.locate()).resolve().parents[1] for file in files if file.name == "gtest-all.cc")
    return next((GoogleTest(root / "include", root) for root in roots), None)
