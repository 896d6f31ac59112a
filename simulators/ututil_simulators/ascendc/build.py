"""Builds a kernel into a shared library: its own text, between our header and a generated launcher."""

import ctypes
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.aliases import alias_folder
from ututil_simulators.chips import Chip
from ututil_simulators.emulator.machine.registry import is_instruction
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain import structs
from ututil_simulators.toolchain.compiler import (
    Built,
    CompileError,
    compile_object,
    find_compiler,
    include_line,
    link_library,
)
from ututil_simulators.toolchain.diagnostics import explain_compile_error
from ututil_simulators.toolchain.source import (
    Entry,
    local_includes,
    read_source,
    struct_with_fields,
    with_entry_renamed,
    without_host_code,
)

TILING = -1  # stands for the tiling where parameters are numbered
_HERE = Path(__file__).parent
INCLUDE_DIRS = (_HERE / "include", _HERE.parent / "host" / "include" / "shared")
# Unoptimised, so that every access the kernel spells out happens, on its own line, and builds are quick.
_FLAGS = (
    "-O0",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fvisibility=hidden",
    "-fno-strict-aliasing",
)
# Without line numbers, so that a debugger steps over it.
_RUNTIME_FLAGS = (*_FLAGS[1:], "-O2", "-g0", "-fno-builtin", "-U_FORTIFY_SOURCE")
_ARCHITECTURES = {
    "910A": "__DAV_C100__",
    "310P": "__DAV_M200__",
    "310B": "__DAV_M300__",
    "910B": "__DAV_C220",
    "950": "__DAV_C310",
}


def build_kernel(
    kernel: Kernel,
    chip: Chip,
    text: str,
    entry: Entry,
    *,
    tiling_key: int = 0,
    struct_values: Mapping[int, Mapping[str, Any]] | None = None,
    unit: str = "vector",
    debug: bool = False,
) -> Built:
    """`struct_values` has, by parameter number, the fields whose layout the library must describe."""
    struct_values = struct_values or {}
    path = kernel.path.absolute()
    defines = _chip_defines(chip, unit) | {"TILING_KEY_VAR": f"{tiling_key}UL"} | dict(kernel.defines)
    tiling_struct, declaration = _tiling_struct(kernel, struct_values.get(TILING))
    if _is_taken(entry.name):
        text = with_entry_renamed(text, entry.name, f"{entry.name}_kernel")
        entry = replace(entry, name=f"{entry.name}_kernel")
    source = "".join(
        [
            include_line(INCLUDE_DIRS[0] / "kernel_operator.h"),
            include_line(INCLUDE_DIRS[0] / "ututil" / "launcher.h"),
            f"{kernel.prelude}\n{declaration}\n",
            _default_tiling_type(tiling_struct, text),
            f"#line 1 {_quoted(path)}\n{without_host_code(path, text)}\n",
            f"#line {entry.line} {_quoted(path)}\n{_launcher(kernel, entry, struct_values, tiling_struct)}\n",
        ]
    )
    flags = [*_FLAGS, "-g" if debug else "-g1", *_instrumentation(), *_leniency()]
    flags += [f"-D{name}={value}" for name, value in defines.items()]
    flags += [
        f"-I{folder.absolute()}"
        for folder in (path.parent, *kernel.include_dirs, *INCLUDE_DIRS, alias_folder(kernel))
    ]
    try:
        runtime = compile_object(include_line(_HERE / "runtime.cpp"), _RUNTIME_FLAGS)
        compiled = compile_object(source, flags)
        # Host code that came in through one of the kernel's headers is never run, but must still link.
        streams = re.search(b"ios_base|fstream", compiled.path.read_bytes())
        return link_library([compiled, runtime], ["-Wl,-Bsymbolic"] if streams else _link_flags())
    except CompileError as error:
        raise explain_compile_error(error.output, kernel, entry) from None


def _is_taken(name: str) -> bool:
    """Whether a library has a function of this name. Operators are often called sqrt, exp or abs."""
    if name[0].isupper():
        return is_instruction(name)
    return name in ("min", "max") or hasattr(ctypes.CDLL(None), name)


def _instrumentation() -> list[str]:
    """Sanitizers, only for the calls that they insert; runtime.cpp has the hooks."""
    compiler = find_compiler()
    # A variable that the kernel never sets would often hold 0 here, and pass by luck.
    junk = ["-ftrivial-auto-var-init=pattern"] if compiler.major_version >= 12 else []
    if not compiler.is_clang:
        return [*junk, "-fsanitize=thread,signed-integer-overflow,shift-exponent,bounds"]
    # The cxx extra turns on all of "undefined" or none of it, so these checks go past its driver.
    flags = ["-fsanitize=thread", "-fno-sanitize=undefined", "-mllvm", "-tsan-instrument-read-before-write"]
    for option in ("-fsanitize", "-fsanitize-recover"):
        for check in ("signed-integer-overflow", "shift-exponent", "array-bounds"):
            flags += ["-Xclang", f"{option}={check}"]
    return [*junk, *flags]


def _leniency() -> list[str]:
    """The Ascend C compiler accepts narrowing and loose template syntax that ours would refuse."""
    if find_compiler().is_clang:
        return [
            "-Wno-c++11-narrowing",
            "-Wno-address-of-temporary",
            "-fdelayed-template-parsing",
            "-ferror-limit=0",
        ]
    return ["-fpermissive", "-Wno-narrowing", "--param=tsan-instrument-func-entry-exit=0"]


def _link_flags() -> list[str]:
    # With libraries, the first link by the cxx extra takes over a minute; the process has all that is needed.
    return ["-Wl,-Bsymbolic", "-nostdlib", *([] if find_compiler().is_clang else ["-lgcc"])]


def _chip_defines(chip: Chip, unit: str) -> dict[str, str]:
    defines = {"__CCE_AICORE__": str(chip.cce_aicore), "__NPU_ARCH__": str(chip.npu_arch), "__CCE__": "1"}
    defines["UTUTIL_UB_SIZE"] = str(chip.ub)
    architecture = _ARCHITECTURES[chip.family]
    if not chip.split_cores:
        return defines | {architecture: "1"}
    part = "CUBE" if unit == "cube" else "VEC"
    defines |= {f"{architecture}_{part}__": "1", f"__DAV_{part}__": "1"}
    return defines | ({"__DAV_C310__": "1"} if chip.family == "950" else {})


def _quoted(path: Path) -> str:
    return (
        '"'
        + "".join(
            chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
            for byte in os.fsencode(path)
        )
        + '"'
    )


def _tiling_struct(kernel: Kernel, fields: Mapping[str, Any] | None) -> tuple[str | None, str]:
    """The name of the tiling's struct where one is needed, and its declaration if we must make it."""
    if named := re.search(r"#define UTUTIL_TILING_STRUCT (\S+)", kernel.prelude):
        return named[1], ""
    if fields is None:
        return None, ""
    if {"singleCoreM", "baseM", "Ka"} <= fields.keys() and "TCubeTiling" in read_source(kernel.path):
        return "TCubeTiling", ""
    list(structs.leaves(fields))  # refuses names that are not C++ names
    texts = [read_source(path) for path in local_includes(kernel.path, kernel.include_dirs)]
    if declared := struct_with_fields(texts, list(fields)):
        return declared, ""
    code = "\n".join(texts)
    used = re.search(r"(?:REGISTER_TILING_DEFAULT|GET_TILING_DATA\w*_WITH_STRUCT)\s*\(\s*([\w:]+)", code)
    if used and re.search(rf"\b(struct|class)\s+{used[1].rpartition(':')[2]}\b", code):
        return used[1], ""  # some field is not one of its own, and the compiler will say which
    name = used[1].rpartition(":")[2] if used else "TilingData"
    return name, f"struct {name} {structs.declare(fields)};"


def _default_tiling_type(struct: str | None, text: str) -> str:
    """What GET_TILING_DATA fills where the kernel registers no struct of its own."""
    return (
        f"#define UTUTIL_TILING_TYPE {struct}\n" if struct and "REGISTER_TILING_DEFAULT" not in text else ""
    )


def _launcher(
    kernel: Kernel, entry: Entry, struct_values: Mapping[int, Mapping[str, Any]], tiling_struct: str | None
) -> str:
    """One line of C++, so that whatever the compiler says about it points at the entry."""
    if kernel.entry_arguments and not entry.is_template:
        raise InputError(
            f"{kernel.path}:{entry.line}: {entry.name} is not a template, but template arguments are given"
        )
    arguments = f"<{kernel.entry_arguments}>" if entry.is_template else ""
    described = []
    for index, fields in struct_values.items():
        alias = f"UtutilStruct{index + 1}"
        described.append(
            f"using {alias} = {tiling_struct if index == TILING else f'UtutilLauncher::Parameter<{index}>'};"
        )
        if index == TILING:
            described.append(f'tell({TILING}, "", "struct", 0, sizeof({alias}));')
        described += [
            f"UTUTIL_DESCRIBE_FIELD({index}, {alias}, {path})" for path, _ in structs.leaves(fields)
        ]
    return (
        f"static constexpr auto ututil_entry = &{entry.name}{arguments}; "
        "using UtutilLauncher = ututil::Launcher<std::remove_const_t<decltype(ututil_entry)>>; "
        'extern "C" void ututil_enter_kernel(); '
        'extern "C" void ututil_call_entry(void** arguments) '
        "{ ututil_enter_kernel(); UtutilLauncher::run(ututil_entry, arguments, UtutilLauncher::indices); } "
        'extern "C" __attribute__((visibility("default"))) void ututil_describe(ututil::Describe tell) '
        f"{{ UtutilLauncher::describe(tell); {' '.join(described)} }}"
    )
