"""Brings C++ kernels to the emulator: compiles them against our headers and forwards their calls."""

import contextlib
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import DEFAULT_CHIP, Chip, find_chip
from ututil_simulators.launch import Kernel


def kernel_sources(kernel: Kernel, chip: Chip | None = None) -> set[Path]:
    """The user's files that any build of the kernel may read.

    These are the compiler's own list, and the headers that it would read with another dtype or tiling key.
    """
    if kernel.path.suffix.lower() == ".py" or not kernel.path.is_file():
        return {kernel.path.resolve()}
    return set(sources_in_order(kernel, chip or find_chip(DEFAULT_CHIP)))


def sources_in_order(kernel: Kernel, chip: Chip) -> list[Path]:
    """Of a C++ kernel: its own file, then what the compiler reads for this chip, then the rest."""
    from ututil_simulators.ascendc.scan import scan_kernel
    from ututil_simulators.toolchain.dependencies import possible_includes

    read = [kernel.path]
    with contextlib.suppress(InputError):  # building it will report that
        read += scan_kernel(kernel, chip).sources
    return possible_includes(filter(Path.is_file, read), (kernel.path.parent, *kernel.include_dirs))
