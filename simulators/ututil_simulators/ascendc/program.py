"""A C++ kernel, built and bound to a launch."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import simt_text
from ututil_simulators.ascendc.binding import Bound, ByValue, bind
from ututil_simulators.ascendc.build import TILING, BuiltKernel, build_kernel, read_kernel, typed_entry
from ututil_simulators.ascendc.device_rules import findings_of
from ututil_simulators.ascendc.kernel_type import KernelType
from ututil_simulators.ascendc.loading import load
from ututil_simulators.ascendc.scan import Scan
from ututil_simulators.ascendc.variables import Variables
from ututil_simulators.emulator.checks.state.scalars import UnusedLoads
from ututil_simulators.emulator.machine.block_cores import VECTOR_ONLY, Qualifiers
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Site
from ututil_simulators.launch import Launch, Pointer
from ututil_simulators.toolchain import coverage, structs
from ututil_simulators.toolchain.preprocessed import Place, Preprocessed

_Made = TypeVar("_Made")


class CppProgram:
    def __init__(self, launch: Launch, known: dict[Hashable, Any]) -> None:
        """`known` keeps what was read and built for earlier launches, whose files are not looked at again."""
        kernel, path = launch.kernel, launch.kernel.path.absolute()

        def once(key: Hashable, make: Callable[[], _Made]) -> _Made:
            key = (path, repr(kernel), launch.chip.name, launch.tiling_key, key)
            return known[key] if key in known else known.setdefault(key, make())

        def scan(unit: str) -> Scan:
            return once(unit, functools.partial(read_kernel, kernel, launch.chip, launch.tiling_key, unit))

        self._scan = scan
        entry = typed_entry(kernel, scan("vector"), launch.tiling)
        self.entry_site = Site(entry.file, entry.line)
        self._bound = bind(launch, entry)

        values = {index: each.value for index, each in enumerate(self._bound) if isinstance(each, ByValue)}
        if "tiling" in self._bound:
            values[TILING] = launch.tiling
        kernel_type = KernelType(kernel, entry, scan)

        mappings = {index: value for index, value in values.items() if isinstance(value, Mapping)}
        debug = launch.debugger == "gdb"

        def build(unit: str) -> BuiltKernel:
            return once(
                (unit, repr(entry), repr(mappings), debug),
                lambda: build_kernel(kernel, scan(unit), entry, struct_values=mappings, debug=debug),
            )

        self._chip = launch.chip
        self._vector_only = launch.chip.split_cores and "__vector__" in entry.head
        self._core_mix = (
            kernel_type.core_mix(lambda unit: build(unit).path) if launch.chip.split_cores else VECTOR_ONLY
        )
        built = {core_id.unit: build(core_id.unit) for core_id in self.core_ids(0)}
        if measurement := coverage.measurement():
            from ututil_simulators.ascendc.coverage import known_from_text

            for unit in built:
                measurement.known.add(known_from_text(kernel, scan(unit), launch.tiling_key))
        self._libraries = {unit: load(each, kernel, launch.chip) for unit, each in built.items()}
        reviews = [each.review for each in built.values()] if launch.checks else []
        self.has_threads = any(simt_text.is_included(scan(unit).header) for unit in built)
        self._refused = findings_of(reviews, launch.chip)
        self._unused_loads = {unit: each.review.unused_loads for unit, each in built.items()}
        self._variables = {unit: Variables(each.stacks, scan(unit)) for unit, each in self._libraries.items()}
        self.has_globals = any(each.has_globals for each in self._variables.values())
        slots = next(iter(self._libraries.values())).describe()
        kinds = [slots[index][""].kind == "pointer" for index in sorted(slots.keys() - {TILING})]
        if kinds != [parameter.is_pointer for parameter in entry.parameters]:
            raise InputError(f"{entry.where} has parameters that cannot be told from its text")

        tiling = values.pop(TILING, None) or b""
        self.tiling = (
            tiling
            if isinstance(tiling, bytes)
            else structs.pack("tiling", tiling, slots[TILING][""], slots[TILING])
        )
        self.packed_values = {
            index: structs.pack(
                f"{entry.file}:{entry.line}: {entry.parameters[index].name}",
                value,
                slots[index][""],
                slots[index],
            )
            for index, value in values.items()
        }

    def text_at(self, core: Core, file: str, line: int, column: int) -> Sequence[tuple[bytes, int]]:
        return list(Preprocessed(self._scan(core.core_id.unit).text).around(Place(file, line), column))

    def close(self) -> None:
        for library in reversed(self._libraries.values()):
            library.close()

    def core_ids(self, block: int) -> Sequence[CoreId]:
        return self._core_mix.core_ids(block, self._chip)

    def run(self, core: Core) -> None:
        # The kernel still runs, so that its values are compared and its other faults are found.
        while self._refused:
            each = self._refused.pop(0)
            site = Site(each.file or "", each.line or 0)
            core.machine.findings.add(each.kind, each.message, None, site, each.severity, fix=each.fix)
        arguments = [self._argument(core, index, bound) for index, bound in enumerate(self._bound)]
        core.state(UnusedLoads).lines = self._unused_loads[core.core_id.unit]
        core.state(Qualifiers).vector_only = self._vector_only
        with self._variables[core.core_id.unit].lent_to(core):
            self._libraries[core.core_id.unit].run(core, arguments)

    def _argument(self, core: Core, index: int, bound: Bound) -> bytes:
        if isinstance(bound, ByValue):
            return self.packed_values[index]
        gm = core.machine.gm
        if isinstance(bound, str):
            pointer = (gm.workspace if bound == "workspace" else gm.tiling).pointer
        elif isinstance(bound, Pointer):
            pointer = gm.tensors[bound.tensor].pointer + gm.offsets[bound.tensor] + bound.offset
        else:
            pointer = gm.pointer_of(bound)
        return pointer.to_bytes(8, "little")
