"""Builds a kernel as a launch would, for each kind of core that it runs on, and runs none of it."""

import functools

from ututil_dumps.base.findings import Finding
from ututil_simulators.ascendc.build import BuiltKernel, build_kernel, read_kernel, typed_entry
from ututil_simulators.ascendc.device_rules import findings_of
from ututil_simulators.ascendc.kernel_type import KernelType
from ututil_simulators.ascendc.loading import load
from ututil_simulators.chips import Chip
from ututil_simulators.emulator.machine.block_cores import VECTOR_ONLY
from ututil_simulators.launch import Kernel


def build_whole(kernel: Kernel, chip: Chip, tiling_key: int = 0) -> list[Finding]:
    """Compiles, links and loads the entry. Returns what the device's compiler would refuse."""
    scan = functools.cache(functools.partial(read_kernel, kernel, chip, tiling_key))
    entry = typed_entry(kernel, scan("vector"))

    @functools.cache
    def build(unit: str) -> BuiltKernel:
        return build_kernel(kernel, scan(unit), entry, struct_values={})

    kernel_type = KernelType(kernel, entry, scan)
    core_mix = kernel_type.core_mix(lambda unit: build(unit).path) if chip.split_cores else VECTOR_ONLY
    units = dict.fromkeys(core_id.unit for core_id in core_mix.core_ids(0, chip))
    for unit in units:
        load(build(unit), kernel, chip).close()  # a function that is defined nowhere shows only here
    return findings_of([build(unit).review for unit in units], chip)
