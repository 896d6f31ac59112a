"""One source file of gtests: its tests, its operator, and what the repository's build gives it."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ututil_simulators.chips import CHIPS, Chip
from ututil_simulators.host.names import arch_folders, is_arch_folder
from ututil_simulators.toolchain.libraries import repository
from ututil_simulators.toolchain.source import code_only, read_source, without_comments

_TEST = re.compile(r"\b(TEST|TEST_F|TEST_P|TYPED_TEST|TYPED_TEST_P)\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
# A macro of the user's that makes tests, or tests that are registered as the program runs.
_MAKES_TESTS = re.compile(
    r"(?m)^[ \t]*#[ \t]*define\b(?:.*\\\n)*?.*\bTEST(?:_[FP])?\s*\(|\bRegisterTest\s*\("
)
_DEFINITION = re.compile(r"(?m)^[ \t]*#[ \t]*define\b(?:.*\\\n)*.*")
_FILTERS = {"TEST_P": "*/{0}.{1}/*:{0}.{1}/*", "TYPED_TEST": "{0}/*.{1}", "TYPED_TEST_P": "*/{0}/*.{1}"}
_HELPER_FOLDERS = ("tests/ut", "tests/ut/framework_normal")
_REGISTERS = r"(?:AddOpTestCase|add_modules_ut_sources)"


class Test(NamedTuple):
    name: str
    filter: str  # for --gtest_filter
    line: int | None


class KernelOptions(NamedTuple):
    """From one AddOpTestCase."""

    chips: list[Chip]
    defines: dict[str, str]


def operator_folder(source: Path) -> Path | None:
    return next(
        (up.parent for up in source.parents if up.name == "tests" and (up.parent / "op_host").is_dir()), None
    )


@dataclass(frozen=True)
class Suite:
    source: Path
    operator: Path

    @cached_property
    def text(self) -> str:
        return without_comments(read_source(self.source)).replace("\r\n", "\n")

    @cached_property
    def tests(self) -> list[Test]:
        """As the text shows them, so that listing builds nothing. Those that macros make come as one."""
        code = _DEFINITION.sub(lambda match: "\n" * match[0].count("\n"), code_only(self.text))
        found: dict[str, Test] = {}
        line, done = 1, 0
        for match in _TEST.finditer(code):
            line, done = line + code.count("\n", done, match.start()), match.start()
            name = f"{match[2]}.{match[3]}"
            found.setdefault(name, Test(name, _FILTERS.get(match[1], name).format(match[2], match[3]), line))
        tests = list(found.values())
        headers = [read_source(path) for path in self.source.parent.glob("*.h") if path.name in self.text]
        is_hidden = not tests and re.search(r"(?m)^[A-Z_]{4,}\s*\(", code)  # behind a helper's macro
        if is_hidden or any(map(_MAKES_TESTS.search, [self.text, *headers])):
            others = ":".join(test.filter for test in tests)
            tests.append(Test(f"{self.source.stem}.generated", f"*-{others}", None))
        return tests

    @property
    def runs_kernels(self) -> bool:
        return re.search(r"tikicpulib\.h|\bICPU_RUN_KF\b", self.text) is not None

    @cached_property
    def root(self) -> Path:
        """Of the repository."""
        return (self.operator, *repository(self.operator))[-1]

    @cached_property
    def helper_folders(self) -> list[Path]:
        """Where the repository keeps its context fakers, case executors and data helpers."""
        parts = ("common", "op_kernel") if self.runs_kernels else ("common",)
        owners = (self.operator, *repository(self.operator))
        folders = (owner / name / part for owner in owners for name in _HELPER_FOLDERS for part in parts)
        return [each for each in folders if each.is_dir() and each != self.operator / "tests/ut/op_kernel"]

    @cached_property
    def _build_files(self) -> list[str]:
        """From the test's folder up to the operator's."""
        files = (up / "CMakeLists.txt" for up in self.source.parents if up.is_relative_to(self.operator))
        return [read_source(file) for file in files if file.is_file()]

    @property
    def is_switched_off(self) -> bool:
        """Whether the line that would build it has become a comment."""
        nearest = next((text for text in self._build_files if re.search(_REGISTERS, text)), "")
        return bool(nearest) and not re.search(rf"(?m)^[^#\n]*{_REGISTERS}", nearest)

    @cached_property
    def kernel_options(self) -> list[KernelOptions]:
        options = []
        for text in self._build_files if self.runs_kernels else ():
            for call in re.findall(r'AddOpTestCase\s*\(((?:"[^"]*"|[^")])*)\)', re.sub("#.*", "", text)):
                named = re.findall(r"ascend\d\w*", call.lower())
                fitting = ([chip for chip in CHIPS.values() if name.startswith(chip.soc)] for name in named)
                chips = [max(each, key=lambda chip: len(chip.soc)) for each in fitting if each]
                defines = re.findall(r'-D(\w+)(?:=([^\s";]*))?', call)
                options.append(KernelOptions(chips, {name: value or "1" for name, value in defines}))
        return options

    def kernel_defines(self, chip: Chip) -> dict[str, str]:
        fitting = [each for each in self.kernel_options if chip.soc in (other.soc for other in each.chips)]
        return next((each.defines for each in (*fitting, *self.kernel_options)), {})

    @cached_property
    def chips(self) -> list[Chip]:
        """Those that it is written for; none if it does not say."""
        parts = (*self.source.relative_to(self.operator).parent.parts, self.source.stem.rpartition("_")[2])
        if named := set(filter(is_arch_folder, parts)):
            return [chip for chip in CHIPS.values() if named & set(arch_folders(chip))]
        socs = {chip.soc for each in self.kernel_options for chip in each.chips}
        return [chip for chip in CHIPS.values() if chip.soc in socs]

    @cached_property
    def forced_header(self) -> Path | None:
        """The test's own tiling struct, which the build puts before both the test and the kernel."""
        name, folders = self.operator.name, (self.source.parent, self.operator / "tests/ut/op_kernel")
        files = [folder / f"{name}_tiling{end}.h" for end in ("_def", "") for folder in folders]
        if self.operator.parent.name == "foreach":  # one for the whole family
            files.append(self.operator.parent / "foreach_abs/tests/ut/op_kernel/foreach_abs_tiling_def.h")
        return next(filter(Path.is_file, files), None)

    @property
    def working_folder(self) -> Path:
        """From the repository's root. Tests reach their data by paths that start here."""
        return Path("build/tests/ut", "op_kernel" if self.runs_kernels else "op_host")

    @property
    def file_macro(self) -> str:
        """Makes __FILE__ lead into the scratch copy of the repository."""
        return f"-fmacro-prefix-map={self.root}/={'../' * len(self.working_folder.parts)}"
