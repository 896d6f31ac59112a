"""Reads a kernel as the compiler does: preprocesses it for one chip and core, and scans that into a record.

The record's text is also what gets compiled, so what we know of a kernel and what runs cannot differ.
"""

import os
import re
from pathlib import Path

import msgspec

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.ascendc import entries, host_code, narrowing, offers, simt_text
from ututil_simulators.ascendc.aliases import add_alias, alias_folder
from ututil_simulators.ascendc.entries import Entry, Struct
from ututil_simulators.chips import Chip
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain import preprocessed, source
from ututil_simulators.toolchain.build import build_key, preprocess
from ututil_simulators.toolchain.cache import Inputs, cache_dir, code_version, remembered_with_inputs
from ututil_simulators.toolchain.compiler import (
    GENERATED,
    CompileError,
    include_line,
    is_users,
    line_directive,
    source_name,
)
from ututil_simulators.toolchain.diagnostics import missing_header
from ututil_simulators.toolchain.preprocessed import Preprocessed, flattened
from ututil_simulators.toolchain.source import declarations, read_source, without_comments

_HERE = Path(__file__).parent
INCLUDE_DIRS = (_HERE / "include", _HERE.parent / "host" / "include" / "shared")
LANGUAGE_FLAGS = ("-fno-exceptions", "-fno-rtti")  # those that headers can test for
# Our headers define these as nothing. They are kept through preprocessing, for what they tell.
_QUALIFIERS = (
    "__global__ __aicore__ __host_aicore__ __vector__ __cube__ __mix__(...) __gm__ __ubuf__ __local_mem__ "
    "__cbuf__ __ca__ __cb__ __cc__ __fbuf__ __biasbuf__ __ssbuf__ "
    "__simd_vf__ __simd_callee__ __simt_vf__ __simt_callee__ __launch_bounds__(...)"
)
# Names from cube.h, which is compiled only for a kernel that has one of them.
_CUBE_NAMES = lazy_pattern(
    r"Mmad|Load[D23]|SetNdPara|Fix[pP]ipe|InitConstValue|Nd2Nz|Dn2Nz|Nz2Nd|DataCopyEnhanced|DataCopyCO12|HF32|QuantMode_t"
    r"|SetMM[A-Z]|SetFmatrix|TCubeTiling|TSCM|Make(Layout|Shape|Coord)|DataCopyL1ToUB"
    r"|\basc_(?:mmad|enable_|fill_l|copy_(?:gm2l|ub2l|l[01])|[gs]et_(?:l[013]|gm2l1|mmad|fp32))"
)
_BREAK = "ututil_next_part"
# The older spelling of __aicore__.
_IN_BRACKETS = lazy_pattern(r"\[ *(?:host *, *)?aicore(?: *, *host)? *\](?=\s*[\w~#])")
_READERS = (
    __file__,
    entries.__file__,
    host_code.__file__,
    *(each.__file__ for each in simt_text.REWRITES),
    narrowing.__file__,
    offers.__file__,
    preprocessed.__file__,
    simt_text.__file__,
    source.__file__,
)


class Scan(msgspec.Struct, frozen=True):
    header: str  # our own headers, preprocessed; the same for many kernels
    text: str  # the kernel and all that it includes, preprocessed, without host code
    code: str  # the user's part of `text`, without literals or spare spaces, to search in
    macros: frozenset[str]  # the names that the user's files test or define
    entries: tuple[Entry, ...]
    structs: tuple[Struct, ...]
    entry_arguments: str  # the kernel's, with macros expanded
    names_cube: bool
    held_back: tuple[offers.Offer, ...]  # inner names that the kernel seems to declare itself
    sources: tuple[Path, ...]  # the user's files that the compiler read


def scan_kernel(kernel: Kernel, chip: Chip, tiling_key: int = 0, unit: str = "vector") -> Scan:
    """Raises CompileError."""
    path = Path(os.path.normpath(kernel.path.absolute()))
    text = read_source(kernel.path)
    defines = chip_defines(chip, unit) | {"TILING_KEY_VAR": f"{tiling_key}UL"} | dict(kernel.defines)
    folders = (kernel.path.parent, *kernel.include_dirs, *INCLUDE_DIRS, alias_folder())
    flags = [*LANGUAGE_FLAGS, *(f"-D{name}={value}" for name, value in defines.items())]
    flags += [f"-I{folder.absolute()}" for folder in folders]

    def make(scratch: Path) -> tuple[Scan, Inputs]:
        has_host = host_code.LAUNCHES.search(without_comments(text)) is not None
        own = host_code.without_host_includes(kernel.path, text) if has_host else text
        whole = _surrounded(kernel, f"{line_directive(path)}{own}")
        parts: list[str] = []  # of our headers, which only some kernels need
        while True:
            output, inputs = preprocess_supplying(whole, [*flags, *parts], scratch)
            scan = _scan(output, inputs, path, has_host)
            needed = ["-DUTUTIL_CUBE"] * scan.names_cube + ["-DUTUTIL_SIMT"] * _has_threads(scan)
            needed += ["-DUTUTIL_C_API"] * any(
                "/c_api/" in name and "/offered/" not in name for name in inputs
            )
            if set(needed) <= set(parts):
                break
            parts = sorted({*parts, *needed})
        # Whether an include was left out as the host's depends on that file too.
        skipped = host_code.local_headers(kernel.path, text) if has_host else []
        return scan, inputs | dict.fromkeys(map(str, skipped), "content")

    key = [*build_key(text, flags), str(path), kernel.prelude, kernel.entry_arguments]
    return remembered_with_inputs([*key, code_version(*_READERS)], make)


def chip_defines(chip: Chip, unit: str) -> dict[str, str]:
    defines = {"__CCE_AICORE__": str(chip.cce_aicore), "__NPU_ARCH__": str(chip.npu_arch), "__CCE__": "1"}
    defines |= {"UTUTIL_UB_SIZE": str(chip.ub), "UTUTIL_UB_END": str(chip.ub + chip.ub_reserve)}
    return defines | dict.fromkeys(chip.cube_macros if unit == "cube" else chip.vector_macros, "1")


def _surrounded(kernel: Kernel, text: str) -> str:
    """In five parts: what the compiler begins with, our headers, offers, the kernel, template arguments."""
    next_part = f"\n{line_directive(GENERATED)}{_BREAK}\n{line_directive(GENERATED, 100)}"
    lines = [next_part, include_line(INCLUDE_DIRS[0] / "kernel_operator.h")]
    lines += [include_line(INCLUDE_DIRS[0] / "ututil" / name) for name in ("dialect.h", "launcher.h")]
    for qualifier in _QUALIFIERS.split():
        name = qualifier.partition("(")[0]
        itself = qualifier.replace("...", "__VA_ARGS__")
        # The header ends with a line that the preprocessor passes on, for each that this chip has.
        lines.append(f"#ifdef {name}\n#undef {name}\n#define {qualifier} {itself}\n")
        lines.append(f'ututil_erase "{qualifier}"\n#endif\n')
    lines += [next_part, include_line(INCLUDE_DIRS[0] / "ututil" / "offered.h")]
    return "".join(
        [*lines, next_part, f"{kernel.prelude}\n{text}\n", next_part, kernel.entry_arguments, "\n"]
    )


def preprocess_supplying(text: str, flags: list[str], scratch: Path) -> tuple[str, Inputs]:
    """Preprocess, with a stand-in for each inner header of the library that is missed."""
    supplied = set()
    while True:
        try:
            return preprocess(text, flags, scratch)
        except CompileError as error:
            name = missing_header(error.output)
            if not name or name in supplied or not add_alias(name):
                raise
            supplied.add(name)


def _scan(output: str, inputs: Inputs, path: Path, has_host: bool) -> Scan:
    _, header, offered, text, arguments = flattened(output).split(_BREAK)
    erased = re.compile(r'^ututil_erase "(.*)"$', re.M)
    start = "".join(f"#define {qualifier}\n" for qualifier in erased.findall(header))
    unit = Preprocessed(_IN_BRACKETS.sub(" __aicore__ ", text))
    declared = list(declarations(unit.code))
    if has_host or "<<<" in unit.code:
        unit = Preprocessed(host_code.without_host_code(unit, declared, source_name(str(path))))
        declared = list(declarations(unit.code))
    if (changed := simt_text.rewritten(unit, with_threads=simt_text.is_included(header))) is not unit:
        unit, declared = changed, list(declarations(changed.code))
    if not simt_text.is_included(header) and (changed := narrowing.watched(unit)) is not unit:
        unit, declared = changed, list(declarations(changed.code))
    structs = tuple(entries.find_structs(unit.code, declared))
    read = [source_name(name) for name, aspect in inputs.items() if aspect == "content"]
    aliases = cache_dir().resolve() / alias_folder().name
    sources = [path, *(Path(name) for name in read if is_users(name) and aliases not in Path(name).parents)]
    code = " ".join(unit.code.split())
    wanted, held_back = offers.choose(offers.read_offers(offered), code)
    return Scan(
        header=erased.sub("", header) + start,
        text=wanted + unit.text,
        code=code,
        macros=frozenset(name for file in sources for name in _macros(file)),
        entries=tuple(entries.find_entries(unit, declared, structs)),
        structs=structs,
        entry_arguments=" ".join(re.sub(r"(?m)^#.*", "", arguments).split()),
        names_cube=bool(_CUBE_NAMES.search(code)) or any(name.endswith("matmul_intf.h") for name in read),
        held_back=held_back,
        sources=tuple(dict.fromkeys(sources)),
    )


def _has_threads(scan: Scan) -> bool:
    """Only a chip with vector functions has threads."""
    return "asc_vf_call" in scan.header and simt_text.names_simt(scan.code)


def _macros(file: Path) -> list[str]:
    text = without_comments(read_source(file)) if file.is_file() else ""
    lines = re.findall(r"^[ \t]*#[ \t]*(?:(?:el)?if\w*(.*)|define[ \t]+(\w+))", text, re.M)
    return re.findall(r"\w+", " ".join(tested + defined for tested, defined in lines))
