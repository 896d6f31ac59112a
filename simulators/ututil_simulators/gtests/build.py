"""Builds one file of gtests, with the operator's host code and the repository's helpers, into a program."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.gtests.googletest import HOW_TO_GET, GoogleTest, find_googletest
from ututil_simulators.gtests.kernels import KernelTest
from ututil_simulators.gtests.suite import Suite
from ututil_simulators.host import headers as host_headers
from ututil_simulators.host.build import HostBuild
from ututil_simulators.host.project import SOURCE_SUFFIXES, Project, find_project
from ututil_simulators.host.sources import declared_operators, host_sources, inference_sources
from ututil_simulators.launch import Kernel
from ututil_simulators.runtime import build as programs
from ututil_simulators.runtime.build import Executable, Program
from ututil_simulators.toolchain.build import Header, compile_object
from ututil_simulators.toolchain.cache import Built
from ututil_simulators.toolchain.compiler import find_host_compiler, include_line
from ututil_simulators.toolchain.source import read_source

_HERE = Path(__file__).parent
_INCLUDE = _HERE / "include"
_TESTING = _INCLUDE / "ututil/testing.h"
_HOST_RUNTIME = ("base_library", "basics", "platform", "registry", "template_key")
_BUILDERS = "op_{tiling,tiling_parse,infer_shape,infer_shape_range,infer_datatype}_context_builder.h"
_ALIASES = {
    "": f"""{{,base/context_builder/}}{{{_BUILDERS},context_holder.h}}
        base/registry/op_impl_space_registry_v2.h
        {{,ge/}}ge_api_types.h graph/attr_value.h exe_graph/runtime/runtime_tensor.h""",
    "graph/operator_reg.h": "{,graph/}{graph,gnode}.h",
}
# What ututil computes in its own way, so that the figures are valid but not CANN's.
_OWN_FIGURES = re.compile(r"\b(?:(?:MatmulApi|MultiCoreMatmul|BatchMatmul)Tiling|Get\w+TmpSize)\b")


class NoGoogleTest(InputError):
    pass


@dataclass(frozen=True)
class TestProgram:
    executable: Executable
    kernel_test: KernelTest | None
    own_figures: tuple[str, ...]  # the calls of that kind in the operator's host code


class _TestBuild(HostBuild):
    """The operator's sources are compiled as for any case, so the two share their objects."""

    def __init__(self, suite: Suite, project: Project, program: Program, googletest: GoogleTest) -> None:
        super().__init__(project, program.include_dirs, program.defines, program.libraries)
        self._suite, self._googletest = suite, googletest
        self.test_folders = [_INCLUDE, host_headers.folder_of(_ALIASES), *googletest.include_dirs]
        self.extra: list[Built] = []
        self.link_flags = ["-pthread", *["-lgtest"] * (googletest.sources is None)]
        core = host_headers.core_header()
        # The repositories build their tests without access control, and the tests rely on it.
        flags = [
            *core.flags,
            "-g1",
            "-fno-access-control",
            *(f"-I{each}" for each in googletest.include_dirs),
        ]
        self._header = Header(core.source + include_line(_TESTING), flags)

    def compile(self, source: Path) -> Built:
        suite = self._suite
        is_helper = any(map(source.is_relative_to, suite.helper_folders))
        if not is_helper and not source.is_relative_to(suite.operator / "tests"):
            return super().compile(source)
        flags = [f"-I{folder}" for folder in (*self.test_folders, *suite.helper_folders)]
        if is_helper:  # nothing of the operator's, so that all share one object
            folders = (suite.root, suite.root / "common/inc", host_headers.alias_folder())
            flags += [f"-I{folder}" for folder in (*folders, *host_headers.last_folders())]
        else:
            flags += [each for each in self.flags(source) if each not in host_headers.core_header().flags]
            # One in a chip's folder may spell its includes from the folder above.
            flags += [f"-I{source.parent.parent}", suite.file_macro]
        if "BUILD_SOC_VERSION" in read_source(source):
            flags.append(f"-DBUILD_SOC_VERSION={self.project.chip.soc}")
        first = [each for each in flags if each.startswith("-I")][: len(self.test_folders)]
        flags = [*first, *self._before_ours(flags), *self._header.flags, *flags]
        return compile_object(include_line(source), flags, self._header, compiler=find_host_compiler())

    def _before_ours(self, flags: list[str]) -> list[str]:
        """As for the operator's own sources, the repository's headers come before CANN's."""
        last = f"-I{host_headers.alias_folder()}"
        return flags[: flags.index(last)]

    def support(self) -> list[Built]:
        parts = [programs.CLIENT, *(host_headers.INCLUDE.parent / f"runtime/{n}.cpp" for n in _HOST_RUNTIME)]
        parts += [_HERE / name for name in ("builders.cpp", "graph.cpp", "main.cpp")]
        flags = [*self._header.flags, "-g0", f"-I{host_headers.alias_folder()}"]
        compiler = find_host_compiler()
        objects = [compile_object("".join(map(include_line, parts)), flags, self._header, compiler=compiler)]
        if root := self._googletest.sources:
            flags = ["-O0", f"-I{root}", f"-I{root / 'include'}"]
            objects.insert(
                0, compile_object(include_line(root / "src/gtest-all.cc"), flags, compiler=compiler)
            )
        return [*self.extra, *objects]

    def helpers(self, read: Sequence[Built]) -> list[Path]:
        """The source beside each helper's header that these objects have read, and that those do."""
        folders = (*self._suite.helper_folders, self._suite.operator / "tests")
        found: dict[Path, None] = {}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            while read:
                files = {path.resolve() for built in read for path in built.sources}
                beside = {
                    path.with_suffix(".cpp") for path in files if any(map(path.is_relative_to, folders))
                }
                fresh = sorted(
                    path for path in beside - files - {*found} if path.is_file() and not _has_tests(path)
                )
                found |= dict.fromkeys(fresh)
                read = list(pool.map(self.compile, fresh))
        return list(found)


def _has_tests(source: Path) -> bool:
    return re.search(r"(?m)^\s*TEST(_[FP])?\s*\(", read_source(source)) is not None


def build_tests(suite: Suite, program: Program) -> TestProgram:
    """`program` gives the chip and the user's options. Raises InputError."""
    googletest = find_googletest(needs_sources=find_host_compiler().is_extra)
    if googletest is None:
        raise NoGoogleTest(f"GoogleTest is not installed: {HOW_TO_GET}")
    project = find_project(suite.operator, program.chip)
    assert project
    build = _TestBuild(suite, project, program, googletest)
    kernels: dict[str, tuple[Kernel, Entry]] = {}
    kernel_test, sources = None, []
    with build.explaining():
        if suite.runs_kernels:
            kernel_test = KernelTest(suite, program)
            test, kernels = kernel_test.compile([*build.test_folders, *suite.helper_folders], build, _TESTING)
            build.extra.append(test)
        else:
            test, sources = build.compile(suite.source), [suite.source]
        helpers = build.helpers([test])
    if not suite.runs_kernels or any("context_faker" in path.name for path in helpers):
        sources += _operator_sources(suite, build)
    built = build.build([*sources, *helpers])
    own = (path for path in built.sources if path.suffix in SOURCE_SUFFIXES and "op_host" in path.parts)
    figures = {name for path in own for name in _OWN_FIGURES.findall(read_source(path))}
    executable = Executable(replace(program, sources=(suite.source,)), built.path, kernels)
    return TestProgram(executable, kernel_test, tuple(sorted(figures)))


def _operator_sources(suite: Suite, build: HostBuild) -> list[Path]:
    """Tiling code is slow to compile, and a test of inference needs none of it."""
    registering = host_sources(build, None)
    names = declared_operators(registering)
    is_inference = re.search(r"(?i)infer_?(shape|data)", suite.text)
    if not is_inference:
        return registering
    inferring = [path for name in sorted(names) for path in inference_sources(build, name)]
    if inferring and not re.search(r"TilingContext|->tiling\b", suite.text):
        return inferring
    return list(dict.fromkeys([*registering, *inferring]))
