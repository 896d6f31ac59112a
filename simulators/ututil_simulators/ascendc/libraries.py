"""Gives a kernel the libraries that it builds on."""

from dataclasses import replace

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
    found = find_libraries([kernel.path], search, kernel.libraries, project, is_inner_header)
    # A kernel inside a library, as its examples are, is still the user's code.
    others = [each for each in found.checkouts if not folder.is_relative_to(each)]
    others += [
        each
        for each in found.include_dirs
        if not folder.is_relative_to(each) and not any(map(each.is_relative_to, others))
    ]
    return replace(
        kernel,
        include_dirs=tuple(dict.fromkeys((*kernel.include_dirs, *found.include_dirs))),
        libraries=tuple(others),
    )
