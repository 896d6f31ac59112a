"""Works out which cores a C++ kernel runs on: from its entry, its declared type, or what it calls."""

import re
from collections.abc import Callable
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.ascendc.scan import Scan
from ututil_simulators.emulator.machine.block_cores import (
    CUBE_ONLY,
    KERNEL_TYPES,
    VECTOR_ONLY,
    CoreMix,
    mix_with_cube,
)
from ututil_simulators.launch import Kernel

_MARK = re.compile(rb"ututil mark: (\w+) ?(\w*)")


class KernelType:
    def __init__(self, kernel: Kernel, entry: Entry, scan: Callable[[str], Scan]) -> None:
        """`scan(unit)` reads the kernel as it is built for that unit."""
        self._where = entry.where
        self._head = entry.head
        self._defines = kernel.defines
        self._selected = kernel.defines.get("UTUTIL_KERNEL_TYPE")  # by a template tiling key
        self._scan = scan

    def core_mix(self, build: Callable[[str], Path]) -> CoreMix:
        """For a chip with separate cube and vector cores. `build(unit)` gives that unit's library."""
        if qualified := self._from_qualifier():
            return qualified
        if declared := KERNEL_TYPES.get(self._selected or "") or self._declared(build):
            return declared
        # A shared header may mention the cube in code that this kernel never reaches, so ask the compiler.
        vector = self._scan("vector")
        differs = any(name.startswith("__DAV_") for name in vector.macros)
        if (self._scan("cube") if differs else vector).names_cube and "multiplies" in _marks(build("cube")):
            # REGIST_MATMUL_OBJ has been expanded.
            code = vector.code.replace("ututil::serves", "REGIST_MATMUL_OBJ")
            # The user's files may define this in a branch that is not taken.
            macros = vector.macros - {"ASCENDC_CUBE_ONLY"}
            if "ututil_cube_only = true" in vector.text:
                macros |= {"ASCENDC_CUBE_ONLY"}
            return mix_with_cube(" ".join([code, *macros, *self._defines]))
        return VECTOR_ONLY

    def _from_qualifier(self) -> CoreMix | None:
        if mix := re.search(r"\b__mix__\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)", self._head):
            known = {
                (str(core_mix.cube), str(core_mix.vector)): core_mix for core_mix in KERNEL_TYPES.values()
            }
            if mix.groups() not in known:
                raise InputError(
                    f"{self._where} is declared {mix[0]}; the ratios are (1, 2), (1, 1), (1, 0) and (0, 1)"
                )
            return known[mix[1], mix[2]]
        if re.search(r"\b__cube__\b", self._head):
            return CUBE_ONLY
        return VECTOR_ONLY if re.search(r"\b__vector__\b", self._head) else None

    def _declared(self, build: Callable[[str], Path]) -> CoreMix | None:
        if not re.search(r'ututil mark: "\s*"(default|keyed)"', self._scan("vector").text):
            return None
        marks = _marks(build("vector"))
        names = marks.get("keyed") or marks.get("default") or set()
        core_mixes = {KERNEL_TYPES[name] for name in names if name in KERNEL_TYPES}
        if len(core_mixes) > 1:
            raise InputError(f"{self._where} declares several kernel types: {', '.join(sorted(names))}")
        return core_mixes.pop() if core_mixes else None


def _marks(library: Path) -> dict[str, set[str]]:
    """What UTUTIL_MARK left in a build."""
    marks: dict[str, set[str]] = {}
    for kind, value in _MARK.findall(library.read_bytes()):
        marks.setdefault(kind.decode(), set()).add(value.decode())
    return marks
