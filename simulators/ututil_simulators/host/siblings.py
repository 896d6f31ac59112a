"""Lets a kernel include another operator's kernel headers, as it can once CANN has installed them.

Installed, each op_kernel/ is a folder named after its operator, and all lie side by side. So a kernel
says `#include "../sort/arch35/merge.h"` for what its repository keeps in sort/op_kernel/arch35/.
"""

import re
from pathlib import Path

from ututil_dumps.base.manifest import digest
from ututil_simulators.host.project import Project
from ututil_simulators.toolchain.cache import cache_dir
from ututil_simulators.toolchain.source import read_source

_UPWARD_INCLUDE = re.compile(r'#\s*include\s*"((?:\.\./)+(\w+)/[^"]+)"')


def sibling_include_dirs(project: Project) -> list[Path]:
    """Folders one and two levels below links to the operators that this one reaches for, if any."""
    siblings: dict[str, Path | None] = {}
    pending = project.files("op_kernel", (".cpp", ".h"))
    while pending:
        file = pending.pop()
        for spelled, name in _UPWARD_INCLUDE.findall(read_source(file)):
            if name not in siblings and not (file.parent / spelled).exists():
                siblings[name] = folder = _kernel_folder(project, name)
                pending += folder.rglob("*.h") if folder else []
    found = {name: folder for name, folder in sorted(siblings.items()) if folder}
    if not found:
        return []
    links = cache_dir() / f"kernels-{digest(ascii(found).encode())}"
    (links / "-/-").mkdir(parents=True, exist_ok=True)
    for name, folder in found.items():
        try:
            (links / name).symlink_to(folder)
        except FileExistsError:
            continue
    return [links / "-", links / "-/-"]


def _kernel_folder(project: Project, name: str) -> Path | None:
    places = (project.folder.parent, *project.ancestors)
    patterns = (f"{name}/op_kernel", f"*/{name}/op_kernel")
    return next((path for place in places for each in patterns for path in sorted(place.glob(each))), None)
