"""Brings C++ kernels to the emulator: compiles them against our headers and forwards their calls."""

from pathlib import Path

from ututil_simulators.launch import Kernel


def kernel_sources(kernel: Kernel) -> set[Path]:
    """The kernel's file and the user's headers that it includes."""
    from ututil_simulators.toolchain.source import local_includes

    if kernel.path.suffix.lower() == ".py" or not kernel.path.is_file():
        return {kernel.path.resolve()}
    return set(local_includes(kernel.path, kernel.include_dirs))
