"""Builds a kernel into a shared library: its preprocessed text, between our header and a launcher."""

import contextlib
import ctypes
import functools
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import device_rules, dialect, offers, simt_text
from ututil_simulators.ascendc.entries import Entry, choose_entry
from ututil_simulators.ascendc.scan import LANGUAGE_FLAGS, Scan, scan_kernel
from ututil_simulators.chips import Chip
from ututil_simulators.emulator.machine.registry import is_instruction
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain import coverage, structs
from ututil_simulators.toolchain.build import Header, compile_object, link, notes_in
from ututil_simulators.toolchain.cache import Built, code_version
from ututil_simulators.toolchain.compiler import (
    GENERATED,
    CompileError,
    find_compiler,
    find_host_compiler,
    include_line,
    line_directive,
)
from ututil_simulators.toolchain.listing import Listing

TILING = -1  # stands for the tiling where parameters are numbered
_HERE = Path(__file__).parent
_FLAGS = (*LANGUAGE_FLAGS, "-fno-threadsafe-statics", "-fvisibility=hidden", "-fno-strict-aliasing")
# Without line numbers, so that a debugger steps over it.
_RUNTIME_FLAGS = (*_FLAGS, "-O2", "-g0", "-fno-builtin", "-U_FORTIFY_SOURCE")
_LATE_TEMPLATES = "-fdelayed-template-parsing"
_KINDS = re.compile(rb"ututil kinds: ([pv]*)\.")


class BuiltKernel(msgspec.Struct, frozen=True):
    path: Path
    review: device_rules.Review


def read_kernel(kernel: Kernel, chip: Chip, tiling_key: int = 0, unit: str = "vector") -> Scan:
    try:
        return scan_kernel(kernel, chip, tiling_key, unit)
    except CompileError as error:
        raise _explained(error, kernel) from None


def typed_entry(kernel: Kernel, scan: Scan, tiling: object = None) -> Entry:
    """The kernel's entry, with the kind of every parameter known."""
    entry = choose_entry(kernel.path.absolute(), scan.entries, kernel.entry_name)
    if all(parameter.is_pointer is not None for parameter in entry.parameters):
        return entry
    # Some type goes by another name, so the compiler is asked to spell out the kinds.
    probe = (
        "template <typename... T> const char* ututil_kinds(void (*)(T...)) { static const char text[] = {"
        + "".join(f"'{letter}', " for letter in "ututil kinds: ")
        + "(std::is_pointer_v<std::decay_t<T>> ? 'p' : 'v')..., '.'}; return text; } "
        "const char* ututil_probe() { return ututil_kinds(decltype(ututil_entry)()); }"
    )
    reads = isinstance(tiling, Mapping) and "ututil::read_tiling" in scan.code
    _, declaration = declared_tiling(kernel, scan, tiling if reads else None)
    compiled = _compile(kernel, scan, entry, declaration, probe, debug=False)
    kinds = _KINDS.findall(compiled.path.read_bytes())[0].decode()
    pairs = zip(entry.parameters, kinds, strict=False)
    return replace(entry, parameters=tuple(replace(each, is_pointer=kind == "p") for each, kind in pairs))


def build_kernel(
    kernel: Kernel,
    scan: Scan,
    entry: Entry,
    *,
    struct_values: Mapping[int, Mapping[str, Any]],
    debug: bool = False,
) -> BuiltKernel:
    """`struct_values` has, by parameter number, the fields whose layout the library must describe."""
    tiling_struct, declaration = declared_tiling(kernel, scan, struct_values.get(TILING))
    compiled = _compile(
        kernel, scan, entry, declaration, _launcher(scan, struct_values, tiling_struct), debug=debug
    )
    if measurement := coverage.measurement():
        from ututil_simulators.ascendc.coverage import is_own

        measurement.objects.append(coverage.Counted(compiled.path, False, functools.partial(is_own, kernel)))
    try:
        runtime = compile_object(
            include_line(_HERE / "runtime.cpp") + include_line(_HERE / "half.cpp"), _RUNTIME_FLAGS
        )
        # Host code that came in through one of the kernel's headers is never run, but must still link.
        content = compiled.path.read_bytes()
        libraries = [] if b"ios_base" in content or b"fstream" in content else _no_libraries()
        objects = [compiled, runtime, *coverage.counting_runtime(find_compiler())]
        # Without libraries a compiler only starts the linker, and g++ does that in a quarter of clang's time.
        linker = find_host_compiler() if libraries and not find_compiler().is_extra else None
        linked = link(objects, ["-shared", "-Wl,-Bsymbolic", *libraries], compiler=linker)
        return BuiltKernel(linked.path, pickle.loads(notes_in(content)))
    except CompileError as error:
        raise _explained(error, kernel, entry, scan.code) from None


def _compile(kernel: Kernel, scan: Scan, entry: Entry, before: str, after: str, *, debug: bool) -> Built:
    """`after` is one line, so that whatever the compiler says about it points at the entry."""
    if kernel.entry_arguments and not entry.is_template:
        raise InputError(f"{entry.where} is not a template, but template arguments are given")
    text, name = scan.text, entry.name
    if _is_taken(entry.short_name):
        name += "_kernel"
        text = re.sub(rf"(\b__global__\b[^;{{}}]*?\b{entry.short_name})(?=\s*\()", r"\1_kernel", text)
    arguments = f"<{scan.entry_arguments}>" if entry.is_template else ""
    source = (
        f"{line_directive(GENERATED)}{before}\n{text}\n{line_directive(entry.file, entry.line)}"
        f"static constexpr auto ututil_entry = &{name}{arguments}; {after}\n"
    )
    # Unoptimised, so that every access the kernel spells out happens, on its own line, and builds are quick.
    flags = [*_FLAGS, "-O0", "-g" if debug else "-g1", *_instrumentation(), *_leniency()]

    def repair(refused: str, complaints: str) -> str:
        if more := offers.after_complaint(scan.held_back, refused, complaints):
            return refused.replace(offers.END, more + offers.END, 1)
        return dialect.repair(scan.header, refused, complaints)

    def annotate(accepted: str, listing: Listing) -> bytes:
        return pickle.dumps(device_rules.review(scan, accepted, listing))

    def attempt() -> Built:
        header = Header(scan.header, flags)
        return compile_object(
            source,
            [*flags, *_more_instrumentation(scan), *coverage.counting_flags(find_compiler())],
            header,
            repair,
            annotate=annotate,
        )

    # A change to these builds it again.
    source += f"// {code_version(dialect.__file__, offers.__file__, *device_rules.READERS)}\n"
    try:
        return attempt()
    except CompileError as error:
        # A template that is parsed late also sees what follows it, such as a namespace called ReduceMin.
        if _LATE_TEMPLATES in flags and re.search("reference to '.*' is ambiguous", error.output):
            flags.remove(_LATE_TEMPLATES)
            with contextlib.suppress(CompileError):
                return attempt()
        raise _explained(error, kernel, entry, scan.code) from None


def _explained(error: CompileError, kernel: Kernel, entry: Entry | None = None, code: str = "") -> InputError:
    from ututil_simulators.ascendc.compile_errors import explain_compile_error

    return explain_compile_error(error.output, kernel, entry, code)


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
        # Without "strict", it leaves out an array that is the last member of a class.
        return [*junk, "-fsanitize=thread,signed-integer-overflow,shift-exponent,bounds-strict,return"]
    # The cxx extra turns on all of "undefined" or none of it, so these checks go past its driver.
    flags = ["-fsanitize=thread", "-fno-sanitize=undefined", "-mllvm", "-tsan-instrument-read-before-write"]
    for option in ("-fsanitize", "-fsanitize-recover"):
        for check in ("signed-integer-overflow", "shift-exponent", "array-bounds"):
            flags += ["-Xclang", f"{option}={check}"]
    return [*junk, *flags, "-Xclang", "-fsanitize=return"]


def _more_instrumentation(scan: Scan) -> list[str]:
    if not simt_text.is_included(scan.header):
        # Only clang can tell when a number does not fit a variable.
        checks = "implicit-unsigned-integer-truncation,implicit-signed-integer-truncation"
        options = ("-fsanitize", "-fsanitize-recover") if find_compiler().is_clang else ()
        return [word for option in options for word in ("-Xclang", f"{option}={checks}")]
    return simt_text.instrumentation(scan.code, is_clang=find_compiler().is_clang)


def _leniency() -> list[str]:
    """The Ascend C compiler accepts narrowing and loose template syntax that ours would refuse."""
    if find_compiler().is_clang:
        return [
            "-Wno-c++11-narrowing",
            "-Wno-address-of-temporary",
            _LATE_TEMPLATES,
            "-ferror-limit=0",
        ]
    quicker = ["--param=tsan-instrument-func-entry-exit=0"] if find_compiler().major_version >= 11 else []
    return ["-fpermissive", "-Wno-narrowing", *quicker]


def _no_libraries() -> list[str]:
    # With libraries, the first link by the cxx extra takes over a minute; the process has all that is needed.
    return ["-nostdlib", *([] if find_compiler().is_extra else ["-lgcc"])]


def declared_tiling(kernel: Kernel, scan: Scan, fields: Any) -> tuple[str | None, str]:
    """The name of the tiling's struct where one is needed, and what must stand before the kernel for it."""
    name, declaration = _find_struct(kernel, scan, fields)
    # GET_TILING_DATA fills this type, unless the kernel registers one of its own.
    if name and "using UTUTIL_TILING_TYPE" not in scan.code:
        declaration += f"\n#define UTUTIL_TILING_TYPE {name}"
    return name, declaration


def _find_struct(kernel: Kernel, scan: Scan, fields: Mapping[str, Any] | None) -> tuple[str | None, str]:
    if named := re.search(r"#define UTUTIL_TILING_STRUCT (\S+)", kernel.prelude):
        return named[1], ""
    if fields is None:
        return None, ""
    if {"singleCoreM", "baseM", "Ka"} <= fields.keys() and "TCubeTiling" in scan.code:
        return "TCubeTiling", ""
    list(structs.leaves(fields))  # refuses names that are not C++ names
    # As REGISTER_TILING_DEFAULT and GET_TILING_DATA_WITH_STRUCT expand.
    used = re.search(r"(?:using UTUTIL_TILING_TYPE =|ututil::read_tiling<) ?(?!UTUTIL_)([\w:]+)", scan.code)
    name = used[1].rpartition(":")[2] if used else "TilingData"
    fitting = [struct.name for struct in scan.structs if struct.members and fields.keys() <= struct.members]
    if fitting:
        return next((each for each in fitting if each.rpartition(":")[2] == name), fitting[0]), ""
    if used and re.search(rf"\b(struct|class) {name}\b", scan.code):
        return used[1], ""  # some field is not one of its own, and the compiler will say which
    return name, f"struct {name} {structs.declare(fields)};"


def _launcher(scan: Scan, struct_values: Mapping[int, Mapping[str, Any]], tiling_struct: str | None) -> str:
    described = []
    for index, fields in struct_values.items():
        alias = f"UtutilStruct{index + 1}"
        described.append(
            f"using {alias} = {tiling_struct if index == TILING else f'UtutilLauncher::Parameter<{index}>'};"
        )
        if index == TILING:
            described.append(f'tell({TILING}, "", "struct", 0, sizeof({alias}));')
        for path, _ in structs.leaves(fields):
            member = f"(({alias}*)0)->{path}"
            kind = f"ututil::kind_of<std::remove_reference_t<decltype({member})>>()"
            place = f"__builtin_offsetof({alias}, {path}), sizeof({member})"
            described.append(f'tell({index}, "{path}", {kind}, {place});')
    threads = "if (ututil::simt::enter_with_threads(arguments)) return; " * simt_text.is_included(scan.header)
    return (
        "using UtutilLauncher = ututil::Launcher<std::remove_const_t<decltype(ututil_entry)>>; "
        'extern "C" void ututil_enter_kernel(); '
        'extern "C" void ututil_call_entry(void** arguments) '
        f"{{ {threads}"
        "ututil_enter_kernel(); UtutilLauncher::run(ututil_entry, arguments, UtutilLauncher::indices); } "
        'extern "C" __attribute__((visibility("default"))) void ututil_describe(ututil::Describe tell) '
        f"{{ UtutilLauncher::describe(tell); {' '.join(described)} }}"
    )
