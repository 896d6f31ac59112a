"""Measuring coverage. Inside `measuring()`, kernels and host code are built with the compiler's counters.

The measurement belongs to the process, like the variable that tells the counters where to go. So every route
to a launch or a tiling function is measured without knowing of it.
"""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ututil_dumps.base.reach import Reach
from ututil_simulators.toolchain.build import compile_object, graphs_in
from ututil_simulators.toolchain.cache import Built
from ututil_simulators.toolchain.compiler import Compiler, include_line

_FLAGS = (
    "--coverage",
    "-fprofile-update=single",
    "-fprofile-exclude-files=/ututil_simulators/;/include/c[+][+]/",
)
_RUNTIME = Path(__file__).with_name("counters.cpp")
_VARIABLE = "UTUTIL_COUNTERS"


class Counted(NamedTuple):
    """An object file with counters."""

    path: Path
    is_host: bool
    is_own: Callable[[str], bool]  # whether a source file is the operator's, and not a library's


@dataclass
class Measurement:
    counters: Path
    objects: list[Counted] = field(default_factory=list)
    known: Reach = field(default_factory=Reach)  # what the sources' text tells

    def reach(self, *, kernels_ended: bool = True) -> Reach:
        """The counts of a kernel that was stopped halfway do not add up, so they are left out."""
        from ututil_simulators.toolchain.flow_graphs import reach_of

        counts, whole = self._counts(), Reach()
        whole.add(self.known)
        for path, is_host, is_own in {each.path: each for each in self.objects}.values():
            # An object is named after its key in the cache, and so was the folder that it was compiled in.
            if (functions := counts.get(path.stem.partition("-")[0])) is None:
                continue
            for number, graph in graphs_in(path).items():
                files = {line.file for lines in graph.lines.values() for line in lines if line}
                if all(map(is_own, files)):
                    whole.add(reach_of(graph, functions.get(number, ()) if is_host or kernels_ended else ()))
                    whole.host_files |= files if is_host else set()
        return whole

    def _counts(self) -> dict[str, dict[int, list[int]]]:
        counts: dict[str, dict[int, list[int]]] = {}
        functions: dict[int, list[int]] = {}
        for first, *rest in map(str.split, filter(None, self.counters.read_text().split("\n"))):
            if first == "=":
                functions = counts.setdefault(Path(os.fsdecode(bytes.fromhex(rest[0]))).parent.stem, {})
            else:
                before = functions.get(int(first), [0] * len(rest))
                functions[int(first)] = [old + int(new) for old, new in zip(before, rest, strict=False)]
        return counts


_current: Measurement | None = None


def measurement() -> Measurement | None:
    return _current


def counting_flags(compiler: Compiler) -> list[str]:
    """None, unless coverage is being measured."""
    # The names of clang's values tell its own decisions from the user's.
    return [*_FLAGS, *["-fno-discard-value-names"] * compiler.is_clang] if _current else []


def counting_runtime(compiler: Compiler) -> list[Built]:
    """To be linked with what was compiled with those flags."""
    flags = ["-O1", "-g0", "-fno-exceptions"]
    return [compile_object(include_line(_RUNTIME), flags, compiler=compiler)] if _current else []


@contextlib.contextmanager
def measuring() -> Iterator[Measurement]:
    global _current
    with tempfile.NamedTemporaryFile(prefix="ututil-counters-") as file:
        _current, os.environ[_VARIABLE] = Measurement(Path(file.name)), file.name
        try:
            yield _current
        finally:
            _current = None
            del os.environ[_VARIABLE]
