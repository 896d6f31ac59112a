"""Compiles an extension's sources. Its kernels are built when it launches them, like a program's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.ascendc.libraries import with_libraries
from ututil_simulators.emulator.machine.memory import POISON
from ututil_simulators.launch import Kernel
from ututil_simulators.pytorch.flags import link_flags, torch_header
from ututil_simulators.runtime import build as programs
from ututil_simulators.runtime.build import Program
from ututil_simulators.runtime.host_half import QUALIFIERS
from ututil_simulators.toolchain.build import compile_object, link
from ututil_simulators.toolchain.cache import Built
from ututil_simulators.toolchain.compiler import CompileError, include_line, is_system, line_directive
from ututil_simulators.toolchain.diagnostics import MAX_ERRORS, parse_errors
from ututil_simulators.toolchain.source import read_source, without_comments

_HERE = Path(__file__).parent
_NPU = _HERE / "include/ututil/npu.h"
_ACL = _HERE.parent / "runtime/include"
_DEFAULT_NAME = "ututil_extension"
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([\w./+-]+)[>"]')
_TORCH_HEADER = re.compile(r"(torch|ATen|c10|pybind11)/")
# The helper that defines EXEC_NPU_CMD is copied from project to project, and needs CANN.
_NPU_HEADER = re.compile(r"torch_npu/|(\w+/)*(pytorch_npu_helper\.hpp|op_api_common\.h|aclnn_\w+\.h)$")
_MARKER = re.compile(r'(?m)^#(?:line)? \d+ "(.*)".*\n')


@dataclass(frozen=True)
class Extension:
    path: Path
    module: str | None  # the name in its PYBIND11_MODULE
    kernels: Mapping[str, tuple[Kernel, Entry]]  # by the name that a direct launch gives


def build_extension(program: Program) -> Extension:
    """Raises InputError."""
    codes = {source: without_comments(read_source(source)) for source in program.sources}
    included = sorted({name for source in codes for name in _INCLUDE.findall(read_source(source))})
    of_npu = dict.fromkeys(filter(_NPU_HEADER.match, included), "")
    of_torch = dict.fromkeys(filter(_TORCH_HEADER.match, included), "")
    # Device code is read without torch's headers, whose macros then stand in the text until it is compiled.
    blanks = programs.written_once("extension-headers", of_npu | of_torch)
    mixed = replace(program, include_dirs=(blanks, *program.include_dirs))
    folders = [programs.written_once("extension-headers", of_npu), _ACL]
    objects, kernels, launchers = [], dict[str, tuple[Kernel, Entry]](), dict[str, str]()
    try:
        for source in sorted(codes, key=lambda source: "__global__" not in codes[source]):
            text = line_directive(source) + read_source(source) + "\n"
            own = list(filter(_TORCH_HEADER.match, _INCLUDE.findall(text)))
            if source.suffix.lower() == ".asc" or re.search("__global__|<<<", codes[source]):
                given = Kernel(source, None, (), mixed.include_dirs, mixed.defines, libraries=mixed.libraries)
                kernel = with_libraries(given)
                unit = programs.read_unit(mixed, kernel, launchers, None)
                launchers |= unit.half.launchers
                kernels |= programs.kernels_of(kernel, unit)
                if not own:
                    objects.append(programs.compile_unit(kernel, unit))
                    continue
                erased = "".join(f"#define {name}\n" for name in QUALIFIERS)
                text = _with_includes(unit.header) + erased + _with_includes(unit.half.text)
            places = [*folders, programs.launcher_headers(launchers), source.parent, *program.include_dirs]
            first = "".join(f"#include <{name}>\n" for name in own) + include_line(_NPU)
            objects.append(_compile(first + text, places, program.defines))
        bridge = include_line(_NPU) + "#undef PrivateUse1\n" + include_line(_HERE / "bridge.cpp")
        objects.append(_compile(bridge, [_ACL], {"UTUTIL_POISON": str(POISON)}))
        path = link(objects, link_flags()).path
    except CompileError as error:
        errors = [f"{each.file}:{each.line}: {each.text}" for each in parse_errors(error.output)]
        said = "\n".join(errors[:MAX_ERRORS]) or error.output.strip()[:2000]
        raise InputError(f"the torch extension does not build: {said}") from None
    named = re.search(r"\bPYBIND11_MODULE\s*\(\s*(\w+)", "\n".join(codes.values()))
    return Extension(path, named and named[1].replace("TORCH_EXTENSION_NAME", _DEFAULT_NAME), kernels)


def _compile(text: str, folders: list[Path], defines: Mapping[str, str]) -> Built:
    header = torch_header()
    macros = {"TORCH_EXTENSION_NAME": _DEFAULT_NAME, **defines}
    flags = [*header.flags, *(f"-D{name}={value}" for name, value in macros.items())]
    # Extensions are built with g++, which only warns of narrowing.
    return compile_object(text, [*flags, "-Wno-narrowing", *(f"-I{each}" for each in folders)], header)


def _with_includes(preprocessed: str) -> str:
    """With the system's headers included again instead of spelled out, since torch's have brought most."""
    parts, start, is_inside = [], 0, False
    for marker in _MARKER.finditer(preprocessed):
        if not is_inside:
            parts.append(preprocessed[start : marker.start()])
            parts += [include_line(Path(marker[1]))] * (is_system(marker[1]) and marker[1][0] != "<")
        start, is_inside = marker.start(), is_system(marker[1])
    return "".join([*parts, "" if is_inside else preprocessed[start:], "\n"])
