"""The two builds of a kernel test: the test as host code, and the operator's kernel for the emulator."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.gtests.suite import Suite
from ututil_simulators.host import find_operator
from ututil_simulators.host.build import HostBuild
from ututil_simulators.host.tiling import configure_kernel, with_tiling_structs
from ututil_simulators.launch import Kernel
from ututil_simulators.runtime.build import Program, Setting, compile_unit, kernels_of, read_unit
from ututil_simulators.toolchain.cache import Built
from ututil_simulators.toolchain.compiler import include_line
from ututil_simulators.toolchain.source import read_source

_DECLARATION = re.compile(
    r"(?:template\s*<[^;{}]*?>\s*)?(?:__aicore__\s+)?__global__[\w\s]*\bvoid\s+(\w+)\s*\([^;{}]*\)(?=\s*;)"
)
_INCLUDED_SOURCE = re.compile(r'#\s*include\s*"([^"]*\.cpp)"')
_OWN_LINE = re.compile(
    r'(?m)^[ \t]*#[ \t]*(?:(?:define|undef)\b(?:.*\\\n)*.*|include\s*"[^"]*tiling[^"/]*\.h")'
)
_ON_CPU = "__CCE_KT_TEST__"


class KernelTest:
    def __init__(self, suite: Suite, program: Program) -> None:
        operator = find_operator(
            suite.operator, program.chip, program.include_dirs, program.defines, program.libraries
        )
        if operator is None:
            raise InputError(f"{suite.operator / 'op_host'} registers no operator")
        self._suite, self._program, self.operator = suite, program, operator
        self.forced_header = suite.forced_header
        defines = {"KERNELUT": "1", **suite.kernel_defines(program.chip), **program.defines}
        folders = (*program.include_dirs, suite.source.parent, operator.kernel.parent)
        given = Kernel(operator.kernel, include_dirs=folders, defines=defines, libraries=program.libraries)
        self._kernel = configure_kernel(operator, given, 0)

    def compile(
        self, folders: Sequence[Path], host: HostBuild, testing: Path
    ) -> tuple[Built, dict[str, tuple[Kernel, Entry]]]:
        """The test's object, and the kernels that it may launch."""
        suite, kernel = self._suite, self._kernel
        defines = {**kernel.defines, _ON_CPU: "1", "TILING_KEY_VAR": "0"}
        defines["UT_SOC_VERSION"] = f'"{self._program.chip.name}"'
        setting = Setting(
            header=include_line(testing) + "#include <tikicpulib.h>\n",
            before=self._tiling_structs(0),
            after=self._definitions(),
            flags=(suite.file_macro,),
        )
        program = replace(
            self._program, include_dirs=(*folders, *self._program.include_dirs), defines=defines
        )
        of_host = [Path(flag[2:]) for flag in host.flags(suite.source) if flag.startswith("-I")]
        test = replace(kernel, path=suite.source, include_dirs=(*kernel.include_dirs, *of_host))
        unit = read_unit(program, test, {}, None, setting)
        kernels = {
            tag: (replace(kernel, path=self._file_of(entry), entry=entry.name), entry)
            for tag, (_, entry) in kernels_of(test, unit).items()
        }
        built = compile_unit(test, unit)
        return Built(built.path, dict.fromkeys(unit.files, "content")), kernels

    def for_key(self, kernel: Kernel, tiling_key: int) -> Kernel:
        """With what the test's build would put before it."""
        own = ""
        if included := _INCLUDED_SOURCE.search(self._suite.text):
            own = "".join(f"{line}\n" for line in _OWN_LINE.findall(self._suite.text, 0, included.start()))
        prelude = f"#define {_ON_CPU} 1\n{self._tiling_structs(tiling_key)}{_qualifier_kept(own)}"
        # An entry's file may have a form for the test. Deeper code uses the macro to leave out real work.
        if _ON_CPU not in read_source(kernel.path):
            prelude += f"#undef {_ON_CPU}\n"
        return replace(kernel, prelude=prelude)

    def _tiling_structs(self, tiling_key: int) -> str:
        if header := self.forced_header:
            return _qualifier_kept(f"#include <cstring>\n{include_line(header)}")
        return with_tiling_structs(self.operator, self._kernel, tiling_key, None).prelude

    def _definitions(self) -> str:
        """A body for each kernel that the test only declares, which then becomes the request to launch it."""
        text = self._suite.text
        included = {Path(name).name for name in _INCLUDED_SOURCE.findall(text)}
        defined = " ".join(read_source(path) for path in self._sources() if path.name in included) + text
        declared = {match[1]: match[0] for match in _DECLARATION.finditer(text)}
        return "".join(f"{head} {{}}\n" for name, head in declared.items() if not _defines(defined, name))

    def _sources(self) -> list[Path]:
        return [self.operator.kernel, *sorted((self._suite.operator / "op_kernel").rglob("*.cpp"))]

    def _file_of(self, entry: Entry) -> Path:
        if "op_kernel" in Path(entry.file).parts and "tests" not in Path(entry.file).parts[-5:]:
            return Path(entry.file)
        found = (path for path in self._sources() if _defines(read_source(path), entry.short_name))
        return next(found, self.operator.kernel)


def _defines(text: str, kernel: str) -> bool:
    return re.search(rf"\bvoid\s+{kernel}\s*\([^;{{]*\{{", text) is not None


def _qualifier_kept(text: str) -> str:
    """Tests' headers define __aicore__ as nothing, and it is what tells device code from host code."""
    return f'#pragma push_macro("__aicore__")\n{text}#pragma pop_macro("__aicore__")\n'
