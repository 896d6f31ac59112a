"""Chooses the host sources that register an operator. Others are built only if these need them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.host.build import source_flags
from ututil_simulators.host.project import SOURCE_SUFFIXES, Project, pick_operator
from ututil_simulators.toolchain.build import build_key, preprocess
from ututil_simulators.toolchain.cache import Inputs, code_version, remembered_with_inputs
from ututil_simulators.toolchain.compiler import find_host_compiler, include_line, is_users
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import code_only, read_source

_API_LAYER = re.compile(r'#\s*include\s*["<](opdev/|aclnn_kernels/|[^">]*\baclnn_(?!base\.h))')
_OP_NAME = re.compile(r"\b(?:OP_ADD|IMPL_OP_OPTILING)\s*\(\s*(\w+)")
_REGISTERS = re.compile(r"OP_?DEF|OpDef|OP_ADD|OPTILING|\.\s*Tiling\s*\(|REGISTER_\w*(TILING|CONFIG)")
# The same after preprocessing: as written, or as our headers expand it where the source includes one.
_REGISTRATION = re.compile(
    r'\b(?:OP_ADD|IMPL_OP_OPTILING|RegisterOpDef)\s*\(\s*"?(\w+)'
    r'|\b(?:IMPL_OP|OpImplRegisterV2)\s*\(\s*"?(\w+)"?\s*\)[^;]*\.\s*Tiling\s*\('
)


def host_sources(
    project: Project, kernel: Path | None, include_dirs: Sequence[Path], defines: Mapping[str, str]
) -> list[Path]:
    """The files that define the operator and its tiling."""
    names: dict[Path, set[str]] = {}  # of the operators that each registers
    listed = {path.with_suffix(""): path for path in project.hints.tiling_sources}
    for path in dict.fromkeys([*project.files("op_host", SOURCE_SUFFIXES), *project.hints.tiling_sources]):
        if listed.get(path.with_suffix(""), path) != path:
            continue  # an old x.cc beside the x.cpp that is built
        text = read_source(path)
        arch = re.search(r"_(arch\d+)$", path.stem)
        if (arch and arch[1] not in project.arch_folders) or _API_LAYER.search(text):
            continue
        # Compiling settles whether a registration in the text is live. One in a macro or header is not seen.
        if _REGISTERS.search(code := code_only(text)) or _header_registers_struct(path):
            names[path] = set(_OP_NAME.findall(code))
        elif registered := _registered(path, source_flags(project, path, include_dirs, defines)):
            names[path] = registered
    # A project may hold many operators, and one's faults are not the others'.
    own = {name for path in names if path.is_relative_to(project.folder) for name in names[path]}
    wanted = pick_operator(own, kernel) if kernel and len(own) > 1 else None
    return [path for path in names if not wanted or not names[path] or wanted in names[path]]


def _header_registers_struct(source: Path) -> bool:
    """Some sources do little but include their own header, which names the operator's tiling struct."""
    header = source.with_suffix(".h")
    return header.is_file() and "REGISTER_TILING_DATA_CLASS" in code_only(read_source(header))


def _registered(source: Path, flags: Sequence[str]) -> set[str]:
    """The operators whose OpDef or tiling function the preprocessor finds in a source."""
    text = include_line(source)

    def make(scratch: Path) -> tuple[set[str], Inputs]:
        output, inputs = preprocess(text, flags, scratch, find_host_compiler())
        unit = Preprocessed(output)
        live = (match for match in _REGISTRATION.finditer(output) if is_users(unit.place(match.start()).file))
        return {match[1] or match[2] for match in live}, inputs

    try:
        return remembered_with_inputs(
            [*build_key(text, flags, find_host_compiler()), code_version(__file__)], make
        )
    except InputError:  # it could not be compiled either
        return set()
