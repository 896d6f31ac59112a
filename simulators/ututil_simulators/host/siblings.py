"""Lets a kernel include another operator's kernel headers, as it can once CANN has installed them.

Installed, each op_kernel/ is a folder named after its operator, and all lie side by side. So a kernel
says `#include "../sort/arch35/merge.h"` for what its repository keeps in sort/op_kernel/arch35/.
"""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from ututil_dumps.base.manifest import digest
from ututil_simulators.host.project import Project
from ututil_simulators.toolchain.cache import cache_dir
from ututil_simulators.toolchain.dependencies import included_names

_SUFFIXES = (".cpp", ".h", ".hpp")
# The installed folders that are no operator's, and what the repositories copy into them.
_SHARED = {"inc": ("common/inc/op_kernel",), "common": ("common/include/kernel", "utils/inc/kernel")}


def sibling_include_dirs(project: Project) -> list[Path]:
    """Folders that lie as deep below links to the other operators as this one's includes climb."""
    layers: list[dict[str, Path]] = []  # several folders may be installed under one name
    depth = 0
    pending = project.files("op_kernel", _SUFFIXES)
    seen = set(pending)
    while pending:
        file = pending.pop()
        for name in included_names(file):
            header = file.parent / name
            if not header.is_file() and (match := re.fullmatch(r"((?:\.\./)+)(\w+)/(.+)", name)):
                folder = next(
                    (each for each in _installed_as(project, match[2]) if (each / match[3]).is_file()), None
                )
                if folder:
                    header, depth = folder / match[3], max(depth, match[1].count("/"))
                    _add_link(layers, match[2], folder)
            if header.is_file() and (header := header.resolve()) not in seen:
                seen.add(header)
                pending.append(header)
    return [
        links.joinpath(*"-" * level)
        for links in (_links(each, depth) for each in layers)
        for level in range(1, depth + 1)
    ]


def _installed_as(project: Project, name: str) -> Iterator[Path]:
    for relative in project.relatives(name):
        yield from (relative / "op_kernel", relative)
    yield from (ancestor / each for ancestor in project.ancestors for each in _SHARED.get(name, ()))


def _add_link(layers: list[dict[str, Path]], name: str, folder: Path) -> None:
    if not any(layer.setdefault(name, folder) == folder for layer in layers):
        layers.append({name: folder})


def _links(folders: dict[str, Path], depth: int) -> Path:
    links = cache_dir() / f"kernels-{digest(ascii(sorted(folders.items())).encode())}"
    links.joinpath(*"-" * depth).mkdir(parents=True, exist_ok=True)
    for name, folder in folders.items():
        with contextlib.suppress(FileExistsError):
            (links / name).symlink_to(folder)
    return links
