"""Gives a kernel the libraries that it builds on."""

from dataclasses import replace

from ututil_simulators.ascendc import tensor_api
from ututil_simulators.ascendc.aliases import is_inner_header
from ututil_simulators.ascendc.scan import INCLUDE_DIRS
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.libraries import find_libraries


def with_libraries(kernel: Kernel) -> Kernel:
    """With the include folders of its `libraries`, and of the checkouts around it that it needs."""
    if kernel.path.suffix.lower() == ".py" or not kernel.path.is_file():
        return kernel
    folder = kernel.path.resolve().parent
    project = next((up.parent for up in (folder, *folder.parents) if up.name == "op_kernel"), folder)
    search = (folder, *kernel.include_dirs, *INCLUDE_DIRS)
    named = [each for each in kernel.libraries if not tensor_api.is_checkout(each)]
    around = (up / name for up in folder.parents for name in ("", "asc-devkit", "third_party/asc-devkit"))
    devkit = next(filter(tensor_api.is_checkout, (*kernel.libraries, *around)), None)
    missed: list[str] = []

    def is_supplied(name: str) -> bool:
        if devkit and tensor_api.HEADER.match(name):
            missed.append(name)
        return name in missed or is_inner_header(name)

    found = find_libraries([kernel.path], search, named, project, is_supplied, always_asks=bool(devkit))
    # A kernel inside a library, as its examples are, is still the user's code.
    others = [each for each in found.checkouts if not folder.is_relative_to(each)]
    others += [
        each
        for each in found.include_dirs
        if not folder.is_relative_to(each) and not any(map(each.is_relative_to, others))
    ]
    folders = [*kernel.include_dirs, *found.include_dirs]
    if devkit and missed:
        folders.append(tensor_api.include_folder(devkit.resolve()))
        others.append(devkit.resolve())
    return replace(kernel, include_dirs=tuple(dict.fromkeys(folders)), libraries=tuple(others))
