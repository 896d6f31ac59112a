"""Works out which cores a C++ kernel runs on: from its entry, its declared type, or what it calls."""

import re
from collections.abc import Callable
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.emulator.machine.block_cores import (
    CUBE_ONLY,
    KERNEL_TYPES,
    VECTOR_ONLY,
    Crew,
    crew_with_cube,
)
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.source import Entry, local_includes, read_source

# Names from cube.h, which is compiled only for a kernel that has one of them.
_CUBE_NAMES = re.compile(
    r"Mmad|Load[D3]|Fix[pP]ipe|InitConstValue|Nd2Nz|Nz2Nd|DataCopyEnhanced|DataCopyCO12|HF32|QuantMode_t"
    r"|SetMM[A-Z]|SetFmatrix|TCubeTiling|TSCM|Make(Layout|Shape|Coord)|matmul_intf|matmul/"
)
_MARK = re.compile(rb"ututil mark: (\w+) ?(\w*)")


class KernelType:
    def __init__(self, kernel: Kernel, entry: Entry) -> None:
        self._where = f"{kernel.path}:{entry.line}: {entry.name}"
        self._head = entry.head
        self._selected = kernel.defines.get("UTUTIL_KERNEL_TYPE")  # by a template tiling key
        text = "\n".join(read_source(path) for path in local_includes(kernel.path, kernel.include_dirs))
        self._code = re.sub(r"//[^\n]*|/\*.*?\*/", "", text, flags=re.S)
        self.names_cube = _CUBE_NAMES.search(self._code) is not None

    def crew(self, build: Callable[[str], Path]) -> Crew:
        """For a chip with separate cube and vector cores. `build(unit)` gives that unit's library."""
        if qualified := self._from_qualifier():
            return qualified
        if declared := KERNEL_TYPES.get(self._selected or "") or self._declared(build("vector")):
            return declared
        # A shared header may mention the cube in code that this kernel never reaches, so ask the compiler.
        if self.names_cube and "multiplies" in _marks(build("cube")):
            return crew_with_cube(self._code)
        return VECTOR_ONLY

    def _from_qualifier(self) -> Crew | None:
        if mix := re.search(r"\b__mix__\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)", self._head):
            known = {(str(crew.cube), str(crew.vector)): crew for crew in KERNEL_TYPES.values()}
            if mix.groups() not in known:
                raise InputError(
                    f"{self._where} is declared {mix[0]}; the ratios are (1, 2), (1, 1), (1, 0) and (0, 1)"
                )
            return known[mix[1], mix[2]]
        if re.search(r"\b__cube__\b", self._head):
            return CUBE_ONLY
        return VECTOR_ONLY if re.search(r"\b__vector__\b", self._head) else None

    def _declared(self, library: Path) -> Crew | None:
        if "KERNEL_TASK_TYPE" not in self._code:
            return None
        marks = _marks(library)
        names = marks.get("keyed") or marks.get("default") or set()
        crews = {KERNEL_TYPES[name] for name in names if name in KERNEL_TYPES}
        if len(crews) > 1:
            raise InputError(f"{self._where} declares several kernel types: {', '.join(sorted(names))}")
        return crews.pop() if crews else None


def _marks(library: Path) -> dict[str, set[str]]:
    """What UTUTIL_MARK left in a build."""
    marks: dict[str, set[str]] = {}
    for kind, value in _MARK.findall(library.read_bytes()):
        marks.setdefault(kind.decode(), set()).add(value.decode())
    return marks
