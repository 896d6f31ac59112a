"""Builds a kernel as a launch would, for each kind of core that it runs on, and runs none of it."""

import functools
from pathlib import Path

from ututil_simulators.ascendc.build import build_kernel, read_kernel, typed_entry
from ututil_simulators.ascendc.kernel_type import KernelType
from ututil_simulators.ascendc.library import Library
from ututil_simulators.ascendc.scan import Scan
from ututil_simulators.chips import Chip
from ututil_simulators.emulator.machine.block_cores import VECTOR_ONLY
from ututil_simulators.launch import Kernel


def build_whole(kernel: Kernel, chip: Chip, tiling_key: int = 0) -> dict[str, Scan]:
    """Compiles, links and loads the entry. Returns what was compiled, by unit."""
    scan = functools.cache(functools.partial(read_kernel, kernel, chip, tiling_key))
    entry = typed_entry(kernel, scan("vector"))

    @functools.cache
    def build(unit: str) -> Path:
        return build_kernel(kernel, scan(unit), entry, struct_values={}).path

    core_mix = KernelType(kernel, entry, scan).core_mix(build) if chip.split_cores else VECTOR_ONLY
    units = dict.fromkeys(core_id.unit for core_id in core_mix.core_ids(0, chip))
    for unit in units:
        Library(build(unit), kernel.path).close()  # a function that is defined nowhere shows only here
    return {unit: scan(unit) for unit in units}
