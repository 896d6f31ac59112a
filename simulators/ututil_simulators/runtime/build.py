"""Builds a program's host code. Its kernels are built when it launches them, like any others."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import digest
from ututil_simulators.ascendc import entries, offers
from ututil_simulators.ascendc.aliases import alias_folder
from ututil_simulators.ascendc.compile_errors import explain_compile_error
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.ascendc.libraries import with_libraries
from ututil_simulators.ascendc.scan import INCLUDE_DIRS, chip_defines, preprocess_supplying
from ututil_simulators.chips import Chip
from ututil_simulators.host import headers as host_headers
from ututil_simulators.host.definers import undefined_symbols
from ututil_simulators.launch import Kernel, UnsupportedKernel
from ututil_simulators.runtime import host_half as rewriting
from ututil_simulators.runtime.aclnn.build import Layer, uses_aclnn
from ututil_simulators.runtime.aclnn.places import Places
from ututil_simulators.runtime.host_half import QUALIFIERS, HostHalf, host_half
from ututil_simulators.toolchain.build import Header, build_key, compile_object, link
from ututil_simulators.toolchain.cache import (
    Built,
    Inputs,
    code_version,
    remembered_with_inputs,
    written_once,
)
from ututil_simulators.toolchain.compiler import (
    GENERATED,
    CompileError,
    find_compiler,
    include_line,
    line_directive,
)
from ututil_simulators.toolchain.diagnostics import MAX_ERRORS, missing_header, parse_errors
from ututil_simulators.toolchain.preprocessed import Preprocessed, flattened
from ututil_simulators.toolchain.source import read_source, without_comments

_HERE = Path(__file__).parent
_INCLUDE = _HERE / "include"
CLIENT = _HERE / "client.cpp"
_DEVICE_INCLUDE = INCLUDE_DIRS[0]
_FLAGS = ("-O0", "-ffunction-sections", "-fdata-sections")
_HOST_RUNTIME = ("base_library", "basics", "platform", "registry")
_OFFERED = "ututil/offered.h"
_BREAK = "ututil_next_part"
# Headers whose contents are all in acl/acl.h.
_PARTS_OF_ACL = (
    "acl.h",
    "acl/acl_rt.h",
    "acl/acl_op.h",
    "acl/acl_base.h",
    "acl/acl_base_rt.h",
    "acl/error_codes/rt_error_codes.h",
)
_CANN_NAME = r"(?:acl(?:rt|nn|mdl|op|prof|dvpp|blas|[A-Z])\w+|ACL_\w+|rt[A-Z]\w+|[Hh]ccl[A-Z]\w*)"
_UNKNOWN_CANN_NAME = re.compile(
    rf"'({_CANN_NAME})' (?:was not declared|has not been declared|does not name)"
    rf"|(?:undeclared identifier|unknown type name) '({_CANN_NAME})'"
)
_CANN_HEADER = re.compile(r"(acl|aclnn|aclnnop|hccl|ge|runtime|tensor_api|utils/debug)/|aclnn_\w+\.h$")


@dataclass(frozen=True)
class Program:
    """What a program is built from."""

    sources: tuple[Path, ...]
    chip: Chip
    include_dirs: tuple[Path, ...] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    libraries: tuple[Path, ...] = ()
    operators: tuple[Path, ...] = ()  # the folders of those whose aclnn functions it calls


@dataclass(frozen=True)
class Executable:
    program: Program
    path: Path
    kernels: Mapping[str, tuple[Kernel, Entry]]  # by the name that a launch gives
    aclnn: Layer | None = None


@dataclass(frozen=True)
class Unit:
    header: str  # our own headers, preprocessed
    half: HostHalf
    files: tuple[str, ...]  # all that the preprocessor read


@dataclass(frozen=True)
class Setting:
    """What a test's build puts round a source, which then counts as having device code."""

    header: str  # precompiled with ours
    before: str
    after: str
    flags: tuple[str, ...]  # for the preprocessor


def build_program(program: Program) -> Executable:
    """Raises InputError, or UnsupportedKernel for what names parts of CANN that the emulator lacks."""
    sources = [Path(os.path.normpath(source.absolute())) for source in program.sources]
    units: list[tuple[Kernel, Unit]] = []
    aclnn = None
    if uses_aclnn(sources):
        aclnn = Layer(
            Places(program.operators, program.chip, program.include_dirs, program.defines, program.libraries)
        )
    # Those with kernels come first, since the others may include their aclrtlaunch_NAME.h.
    for source in sorted(sources, key=lambda source: "__global__" not in read_source(source)):
        launchers = {name: text for _, unit in units for name, text in unit.half.launchers.items()}
        given = Kernel(source, None, (), program.include_dirs, program.defines, libraries=program.libraries)
        kernel = with_libraries(given)
        try:
            units.append((kernel, read_unit(program, kernel, launchers, aclnn)))
        except CompileError as error:
            raise _explain(error.output, kernel) from None
    objects = [compile_unit(kernel, unit) for kernel, unit in units]
    try:
        flags = ["-no-pie", "-pthread", "-Wl,--gc-sections"]
        linked = (aclnn.link if aclnn else link)([*objects, _runtime()], flags)
    except CompileError as error:
        raise _explain_link(error.output, sources) from None
    # Device functions that are compiled apart are put before each kernel, in place of linking them.
    prelude = "".join(include_line(source) for source in sources if _has_only_device_functions(source))
    kernels = {name: each for pair in units for name, each in kernels_of(*pair, prelude).items()}
    return Executable(program, linked.path, kernels, aclnn)


def kernels_of(kernel: Kernel, unit: Unit, prelude: str = "") -> dict[str, tuple[Kernel, Entry]]:
    return {
        f"{_tag(kernel.path)} {number}": (replace(kernel, entry=entry.name, prelude=prelude), entry)
        for number, entry in enumerate(unit.half.entries)
    }


def _has_only_device_functions(source: Path) -> bool:
    code = without_comments(read_source(source))
    is_exported = re.search(r"(?m)^(?![^\n]*\b(?:inline|static)\b)[^\n#]*\b__aicore__\b[^;{]*\{", code)
    return bool(is_exported) and not re.search(r"__global__|<<<|\bmain\s*\(", code)


def _tag(source: Path) -> str:
    return digest(os.fsencode(source))[:16]


def read_unit(
    program: Program,
    kernel: Kernel,
    launchers: Mapping[str, str],
    aclnn: Layer | None,
    setting: Setting | None = None,
) -> Unit:
    source, text = kernel.path, read_source(kernel.path)
    folders = [source.parent, *program.include_dirs, _INCLUDE, _stand_ins(program.chip)]
    folders += aclnn.search_path(source) if aclnn else []
    folders += [
        *host_headers.ROOTS,
        host_headers.alias_folder(),
        launcher_headers(launchers),
        *kernel.include_dirs,
    ]
    folders += [*host_headers.last_folders(), alias_folder()]
    flags = [f"-D{name}={value}" for name, value in program.defines.items()]
    flags += [f"-I{folder.absolute()}" for folder in folders]
    flags += setting.flags if setting else ()

    def make(scratch: Path) -> tuple[Unit, Inputs]:
        is_mixed = source.suffix.lower() == ".asc" or bool(
            setting or re.search(r"__global__|__aicore__|<<<", without_comments(text))
        )
        output, inputs = preprocess_supplying(_surrounded(source, text, is_mixed, setting), flags, scratch)
        if not is_mixed and str(_DEVICE_INCLUDE / "kernel_operator.h") in inputs:
            is_mixed = True
            output, inputs = preprocess_supplying(
                _surrounded(source, text, is_mixed, setting), flags, scratch
            )
        _, header, offered, own = flattened(output).split(_BREAK)
        half = host_half(Preprocessed(own), _tag(source))
        code = " ".join(Preprocessed(half.text).code.split())
        wanted = offers.choose(offers.read_offers(offered), code)[0] if is_mixed else ""
        files = tuple(name for name, aspect in inputs.items() if aspect == "content")
        return Unit(header, replace(half, text=wanted + half.text), files), inputs

    versions = code_version(__file__, rewriting.__file__, entries.__file__, offers.__file__)
    return remembered_with_inputs([*build_key(text, flags), str(source), repr(setting), versions], make)


def _surrounded(source: Path, text: str, is_mixed: bool, setting: Setting | None) -> str:
    """In four parts: what the compiler begins with, our headers, the names on offer, and the source."""
    next_part = f"\n{line_directive(GENERATED)}{_BREAK}\n{line_directive(GENERATED, 100)}"
    lines = [
        next_part,
        include_line(host_headers.INCLUDE / "ututil/host.h"),
        include_line(_INCLUDE / "ututil/launching.h"),
    ]
    setting = setting or Setting("", "", "", ())
    lines.append(setting.header)
    if is_mixed:
        # The vendor's compiler knows the runtime's types and the language's without any #include.
        lines += [include_line(_INCLUDE / "acl/acl.h"), "#include <kernel_operator.h>\n"]
        lines += [f"#undef {name}\n#define {name} {name}\n" for name in QUALIFIERS]
    lines += [next_part, f"#include <{_OFFERED}>\n" * is_mixed]
    return "".join([*lines, next_part, setting.before, line_directive(source), text, "\n", setting.after])


@functools.cache
def _device_headers() -> dict[str, Path]:
    return {str(path.relative_to(_DEVICE_INCLUDE)): path for path in sorted(_DEVICE_INCLUDE.rglob("*.h"))}


def _stand_ins(chip: Chip) -> Path:
    """Our device headers choose by the chip's macros, which host code must not see. So each has a wrapper."""
    # The host's headers have a `ututil::call` of their own.
    macros = chip_defines(chip, "vector") | {"call": "device_call"}
    macros |= dict.fromkeys(("UTUTIL_CUBE", "UTUTIL_SIMT", "UTUTIL_C_API"), "1")
    # These are macros in a kernel, and something else on the host.
    kept = [
        "printf",
        "assert",
        *re.findall(r"#define ((?:DT|FORMAT)_\w+)", read_source(_DEVICE_INCLUDE / "ututil/tiling.h")),
    ]
    before = "#include <cassert>\n" + "".join(f'#pragma push_macro("{name}")\n' for name in (*macros, *kept))
    before += "".join(f"#undef {name}\n#define {name} {value}\n" for name, value in macros.items())
    after = "".join(f'#pragma pop_macro("{name}")\n' for name in (*macros, *kept))
    files = {name: before + include_line(path) + after for name, path in _device_headers().items()}
    return written_once("program-headers", files | dict.fromkeys(_PARTS_OF_ACL, "#include <acl/acl.h>\n"))


def launcher_headers(launchers: Mapping[str, str]) -> Path:
    files = {
        f"aclrtlaunch_{name}.h": f'#include <acl/acl.h>\nextern "C" {declaration};\n'
        for name, declaration in launchers.items()
    }
    return written_once("program-launchers", files)


def compile_unit(kernel: Kernel, unit: Unit) -> Built:
    # The vendor's compiler accepts narrowing.
    lenient = (
        ["-Wno-c++11-narrowing", "-ferror-limit=0"]
        if find_compiler().is_clang
        else ["-fpermissive", "-Wno-narrowing"]
    )
    # Unoptimised, so that each call has its own line and frame.
    flags = [*_FLAGS, "-g1", "-fno-strict-aliasing", *lenient]
    erased = "".join(f"#define {name}\n" for name in QUALIFIERS)
    try:
        return compile_object(erased + unit.half.text, flags, Header(unit.header, flags))
    except CompileError as error:
        code = " ".join(Preprocessed(unit.half.text).code.split())
        raise _explain(error.output, kernel, code) from None


def _runtime() -> Built:
    """The channel, and what the platform and tiling calls of host code need."""
    parts = [host_headers.INCLUDE / "ututil/host.h", CLIENT]
    parts += [host_headers.INCLUDE.parent / "runtime" / f"{name}.cpp" for name in _HOST_RUNTIME]
    flags = [*_FLAGS, "-g0", *(f"-I{each}" for each in (*host_headers.ROOTS, host_headers.alias_folder()))]
    return compile_object("".join(map(include_line, parts)), flags)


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
    symbols = undefined_symbols(output)
    names = ", ".join(map(str, sources))
    if lacking := [name for name in symbols if re.fullmatch(_CANN_NAME, name) and "aclrtlaunch_" not in name]:
        return UnsupportedKernel([_refusal(name) for name in lacking])
    if symbols:
        return InputError(
            f"{names}: no source defines {'; '.join(symbols[:MAX_ERRORS])}; name every source file"
        )
    return InputError(f"{names}: the linker failed:\n{output.strip()[:2000]}")
