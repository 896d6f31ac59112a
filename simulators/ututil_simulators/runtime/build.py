"""Builds a program's host code. Its kernels are built when it launches them, like any others."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import digest
from ututil_simulators.ascendc import entries
from ututil_simulators.ascendc.aliases import add_alias, alias_folder
from ututil_simulators.ascendc.build import _leniency as leniency
from ututil_simulators.ascendc.compile_errors import explain_compile_error
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.ascendc.scan import INCLUDE_DIRS
from ututil_simulators.ascendc.scan import _chip_defines as chip_defines
from ututil_simulators.chips import Chip
from ututil_simulators.host.build import _ROOTS, _aliases
from ututil_simulators.host.build import INCLUDE as HOST_INCLUDE
from ututil_simulators.launch import Kernel, UnsupportedKernel
from ututil_simulators.runtime import host_half as rewriting
from ututil_simulators.runtime.host_half import QUALIFIERS, HostHalf, host_half
from ututil_simulators.toolchain.build import Header, build_key, compile_object, link, preprocess
from ututil_simulators.toolchain.cache import (
    Built,
    Inputs,
    cache_dir,
    code_version,
    remembered_with_inputs,
    write_whole,
)
from ututil_simulators.toolchain.compiler import (
    GENERATED,
    CompileError,
    include_line,
    is_users,
    line_directive,
    source_name,
)
from ututil_simulators.toolchain.diagnostics import MAX_ERRORS, missing_header, parse_errors
from ututil_simulators.toolchain.preprocessed import Preprocessed, flattened
from ututil_simulators.toolchain.source import read_source, without_comments

_HERE = Path(__file__).parent
_INCLUDE = _HERE / "include"
_DEVICE_INCLUDE = INCLUDE_DIRS[0]
_BREAK = "ututil_next_part"
# Headers whose contents are all in acl/acl.h.
_PARTS_OF_ACL = (
    "acl.h",
    "acl/acl_rt.h",
    "acl/acl_base.h",
    "acl/acl_base_rt.h",
    "acl/error_codes/rt_error_codes.h",
)
_CANN_NAME = r"(?:acl(?:rt|nn|mdl|op|prof|dvpp|blas|[A-Z])\w+|ACL_\w+|rt[A-Z]\w+|[Hh]ccl[A-Z]\w*)"
_UNKNOWN_CANN_NAME = re.compile(
    rf"'({_CANN_NAME})' (?:was not declared|has not been declared|does not name)"
    rf"|(?:undeclared identifier|unknown type name) '({_CANN_NAME})'"
)
_CANN_HEADER = re.compile(r"(acl|aclnn|aclnnop|hccl|ge|runtime)/|aclnn_\w+\.h$")
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(.*?)'?$", re.M)


def header_folders() -> list[Path]:
    return [*_ROOTS, _aliases()]


@dataclass(frozen=True)
class Program:
    """What a program is built from."""

    sources: tuple[Path, ...]
    chip: Chip
    include_dirs: tuple[Path, ...] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    libraries: tuple[Path, ...] = ()

    def kernel(self, source: Path, entry: str | None = None, arguments: tuple[str, ...] = ()) -> Kernel:
        return Kernel(source, entry, arguments, self.include_dirs, self.defines, libraries=self.libraries)


@dataclass(frozen=True)
class Executable:
    program: Program
    path: Path
    kernels: Mapping[str, tuple[Path, Entry]]  # by the name that a launch gives
    sources: tuple[Path, ...]  # the user's files that the compiler read


@dataclass(frozen=True)
class _Unit:
    header: str  # our own headers, preprocessed
    half: HostHalf
    sources: tuple[Path, ...]


def build_program(program: Program) -> Executable:
    """Raises InputError, or UnsupportedKernel for what names parts of CANN that the emulator lacks."""
    sources = [Path(os.path.normpath(source.absolute())) for source in program.sources]
    units: dict[Path, _Unit] = {}
    # Those with kernels come first, since the others may include their aclrtlaunch_NAME.h.
    for source in sorted(sources, key=lambda source: "__global__" not in read_source(source)):
        launchers = {name: text for unit in units.values() for name, text in unit.half.launchers.items()}
        try:
            units[source] = _read_unit(program, source, launchers)
        except CompileError as error:
            raise _explain(error.output, program.kernel(source)) from None
    objects = [_compile(program, source, unit) for source, unit in units.items()]
    try:
        linked = link([*objects, *_runtime()], ["-no-pie", "-pthread", "-Wl,--gc-sections"])
    except CompileError as error:
        raise _explain_link(error.output, sources) from None
    kernels = {
        f"{_tag(source)} {number}": (source, entry)
        for source, unit in units.items()
        for number, entry in enumerate(unit.half.entries)
    }
    read = tuple(dict.fromkeys(file for unit in units.values() for file in unit.sources))
    return Executable(program, linked.path, kernels, read)


def _tag(source: Path) -> str:
    return digest(os.fsencode(source))[:16]


def _read_unit(program: Program, source: Path, launchers: Mapping[str, str]) -> _Unit:
    text = read_source(source)
    folders = [source.parent, *program.include_dirs, _INCLUDE, _stand_ins(program.chip), *header_folders()]
    folders += [alias_folder(), _launcher_headers(launchers)]
    flags = [f"-D{name}={value}" for name, value in program.defines.items()]
    flags += [f"-I{folder.absolute()}" for folder in folders]

    def make(scratch: Path) -> tuple[_Unit, Inputs]:
        is_mixed = source.suffix.lower() == ".asc" or bool(
            re.search(r"__global__|__aicore__|<<<", without_comments(text))
        )
        output, inputs = _preprocess(_surrounded(source, text, is_mixed), flags, scratch)
        if not is_mixed and str(_DEVICE_INCLUDE / "kernel_operator.h") in inputs:
            output, inputs = _preprocess(_surrounded(source, text, True), flags, scratch)
        _, header, own = flattened(output).split(_BREAK)
        read = (source_name(name) for name, aspect in inputs.items() if aspect == "content")
        users = [Path(name) for name in read if is_users(name) and cache_dir() not in Path(name).parents]
        return _Unit(header, host_half(Preprocessed(own), _tag(source)), (source, *users)), inputs

    versions = code_version(__file__, rewriting.__file__, entries.__file__)
    return remembered_with_inputs([*build_key(text, flags), str(source), versions], make)


def _surrounded(source: Path, text: str, is_mixed: bool) -> str:
    """In three parts: what the compiler begins with, our headers, and the source."""
    next_part = f"\n{line_directive(GENERATED)}{_BREAK}\n{line_directive(GENERATED, 100)}"
    lines = [
        next_part,
        include_line(HOST_INCLUDE / "ututil/host.h"),
        include_line(_INCLUDE / "ututil/launching.h"),
    ]
    if is_mixed:
        # The vendor's compiler knows the runtime's types and the language's without any #include.
        lines += [include_line(_INCLUDE / "acl/acl.h"), "#include <kernel_operator.h>\n"]
        lines += [f"#undef {name}\n#define {name} {name}\n" for name in QUALIFIERS]
    return "".join([*lines, next_part, line_directive(source), text, "\n"])


def _preprocess(text: str, flags: list[str], scratch: Path) -> tuple[str, Inputs]:
    supplied = set()
    while True:
        try:
            return preprocess(text, flags, scratch)
        except CompileError as error:
            name = missing_header(error.output)
            if not name or name in supplied or not add_alias(name):
                raise
            supplied.add(name)


def _written_once(kind: str, files: Mapping[str, str]) -> Path:
    folder = cache_dir() / f"{kind}-{digest(repr(files).encode())}"
    if not (folder / "complete").exists():
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(folder / name, text)
        folder.mkdir(exist_ok=True)
        (folder / "complete").touch()
    return folder


@functools.cache
def _device_headers() -> list[Path]:
    return sorted(path for path in _DEVICE_INCLUDE.rglob("*.h") if path.parent.name != "ututil")


def _stand_ins(chip: Chip) -> Path:
    """Our device headers choose by the chip's macros, which host code must not see. So each has a wrapper."""
    # The host's headers have a `ututil::call` of their own.
    macros = chip_defines(chip, "vector") | {"UTUTIL_CUBE": "1", "call": "device_call"}
    before = "".join(
        f'#pragma push_macro("{name}")\n#undef {name}\n#define {name} {value}\n'
        for name, value in macros.items()
    )
    # A kernel's printf and assert are macros, which must not replace the host's.
    before += '#include <cassert>\n#pragma push_macro("printf")\n#pragma push_macro("assert")\n'
    after = "".join(f'#pragma pop_macro("{name}")\n' for name in (*macros, "printf", "assert"))
    files = {
        str(path.relative_to(_DEVICE_INCLUDE)): before + include_line(path) + after
        for path in _device_headers()
    }
    files |= {
        str(path.relative_to(_DEVICE_INCLUDE)): include_line(path)
        for path in sorted(_DEVICE_INCLUDE.glob("ututil/*.h"))
    }
    return _written_once("program-headers", files | dict.fromkeys(_PARTS_OF_ACL, "#include <acl/acl.h>\n"))


def _launcher_headers(launchers: Mapping[str, str]) -> Path:
    files = {
        f"aclrtlaunch_{name}.h": f'#include <acl/acl.h>\nextern "C" {declaration};\n'
        for name, declaration in launchers.items()
    }
    return _written_once("program-launchers", files)


def _compile(program: Program, source: Path, unit: _Unit) -> Built:
    # Unoptimised, so that each call has its own line and frame.
    flags = ["-O0", "-g1", "-fno-strict-aliasing", "-ffunction-sections", "-fdata-sections", *leniency()]
    erased = "".join(f"#define {name}\n" for name in QUALIFIERS)
    try:
        return compile_object(erased + unit.half.text, flags, Header(unit.header, flags))
    except CompileError as error:
        code = " ".join(Preprocessed(unit.half.text).code.split())
        raise _explain(error.output, program.kernel(source), code) from None


def _runtime() -> list[Built]:
    """The channel, and what the platform and tiling calls of host code need."""
    flags = [
        "-O0",
        "-g0",
        "-ffunction-sections",
        "-fdata-sections",
        *(f"-I{each}" for each in header_folders()),
    ]
    parts = [HOST_INCLUDE / "ututil/host.h", _HERE / "client.cpp"]
    parts += [HOST_INCLUDE.parent / "runtime" / name for name in ("basics.cpp", "registry.cpp")]
    return [compile_object("".join(map(include_line, parts)), flags)]


def _refusal(
    name: str, file: str | None = None, line: int | None = None, source: str | None = None
) -> Finding:
    return Finding(kind="unsupported", file=file, line=line, source=source, message=f"{name} is not emulated")


def _explain(output: str, kernel: Kernel, code: str = "") -> InputError:
    lacking: dict[str, Finding] = {}
    for error in parse_errors(output):
        header = missing_header(error.text) or ""
        if launcher := re.fullmatch(r"aclrtlaunch_(\w+)\.h", header):
            return InputError(
                f"{error.file}:{error.line}: no source has a kernel {launcher[1]}; name its file too"
            )
        unknown = _UNKNOWN_CANN_NAME.search(error.text)
        if name := header if _CANN_HEADER.match(header) else unknown and (unknown[1] or unknown[2]):
            lacking.setdefault(name, _refusal(name, error.file, error.line, error.source))
    return (
        UnsupportedKernel(list(lacking.values()))
        if lacking
        else explain_compile_error(output, kernel, None, code)
    )


def _explain_link(output: str, sources: list[Path]) -> InputError:
    symbols = sorted(set(_UNDEFINED.findall(output)))
    names = ", ".join(map(str, sources))
    if lacking := [name for name in symbols if re.fullmatch(_CANN_NAME, name) and "aclrtlaunch_" not in name]:
        return UnsupportedKernel([_refusal(name) for name in lacking])
    if symbols:
        return InputError(
            f"{names}: no source defines {'; '.join(symbols[:MAX_ERRORS])}; name every source file"
        )
    return InputError(f"{names}: the linker failed:\n{output.strip()[:2000]}")
