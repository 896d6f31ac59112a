"""Chooses the host sources that register an operator. Others are built only if these need them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_simulators.host.build import HostBuild
from ututil_simulators.host.project import SOURCE_SUFFIXES, Project, is_api_layer, pick_operator
from ututil_simulators.toolchain.build import build_key, preprocess
from ututil_simulators.toolchain.cache import Inputs, code_version, remembered_with_inputs
from ututil_simulators.toolchain.compiler import find_host_compiler, include_line, is_users
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import code_only, read_source

_OP_NAME = re.compile(r"\b(?:OP_ADD|IMPL_OP_OPTILING)\s*\(\s*(\w+)")
_INFERS = re.compile(r"\bIMPL_OP_INFERSHAPE\b|\.\s*Infer(Shape|DataType|OutDataType\w+)\s*\(")
_REGISTERS = re.compile(r"OP_?DEF|OpDef|OP_ADD|OPTILING|\.\s*Tiling\s*\(|REGISTER_\w*(TILING|CONFIG)")
# The same after preprocessing: as written, or as our headers expand it where the source includes one.
_REGISTRATION = re.compile(
    r'\b(?:OP_ADD|IMPL_OP_OPTILING|RegisterOpDef)\s*\(\s*"?(\w+)'
    r'|\b(?:IMPL_OP|OpImplRegisterV2)\s*\(\s*"?(\w+)"?\s*\)[^;]*\.\s*Tiling\s*\('
)


def host_sources(build: HostBuild, kernel: Path | None) -> list[Path]:
    """The files that define the operator and its tiling."""
    project = build.project
    names: dict[Path, set[str]] = {}  # of the operators that each registers
    listed = {path.with_suffix(""): path for path in project.hints.tiling_sources}
    for path in dict.fromkeys([*project.files("op_host", SOURCE_SUFFIXES), *project.hints.tiling_sources]):
        if listed.get(path.with_suffix(""), path) != path:
            continue  # an old x.cc beside the x.cpp that is built
        text = read_source(path)
        arch = re.search(r"_(arch\d+)$", path.stem)
        if (arch and arch[1] not in project.arch_folders) or (
            is_api_layer(path) and (path.name.startswith("aclnn_") or not _OP_NAME.search(text))
        ):
            continue
        # Compiling settles whether a registration in the text is live. One in a macro or header is not seen.
        if _REGISTERS.search(code := code_only(text)) or _header_registers_struct(path):
            names[path] = set(_OP_NAME.findall(code))
        elif not _INFERS.search(code) and (registered := _registered(path, build.flags(path))):
            names[path] = registered
    # A project may hold many operators, and one's faults are not the others'.
    own = {name for path in names if path.is_relative_to(project.folder) for name in names[path]}
    wanted = pick_operator(own, kernel) if kernel and len(own) > 1 else None
    chosen = [path for path in names if not wanted or not names[path] or wanted in names[path]]
    borrowed = (path for name in ([wanted] if wanted else sorted(own)) for path in _borrowed(build, name))
    return list(dict.fromkeys([*chosen, *borrowed, *_weakly_needed(project)]))


def _weakly_needed(project: Project) -> list[Path]:
    """A chip's function may be declared weak, and then no link asks for its source."""
    files = project.files("op_host", (*SOURCE_SUFFIXES, ".h"))
    if not any("((weak))" in read_source(path) for path in files if not is_api_layer(path)):
        return []
    return [
        path
        for path in files
        if path.suffix != ".h" and {path.parent.name, path.stem.rpartition("_")[2]} & {*project.arch_folders}
    ]


def _borrowed(build: HostBuild, op_type: str) -> Iterator[Path]:
    """The files of its DEPENDENCIES that register a tiling function, strategy or struct for this operator."""
    registers = re.compile(rf'\b\w*(?:REGIST|IMPL_OP)\w*\s*\(\s*"?{op_type}(?:_\d+)?"?\s*[,)]')
    for dependency in build.project.dependencies:
        for path in dependency.files("op_host", (*SOURCE_SUFFIXES, ".h")):
            text = read_source(path)
            if op_type in text and registers.search(text) and _REGISTERS.search(code_only(text)):
                # A header may rely on what its source includes before it.
                source = path.with_suffix(".cpp")
                yield source if path.suffix == ".h" and source.is_file() else path


def inference_sources(build: HostBuild, op_type: str) -> list[Path]:
    """The files that register the operator's InferShape or InferDataType."""
    names = re.compile(rf"\(\s*{op_type}\s*[,)]")
    return [
        path
        for project in (build.project, *build.project.dependencies)
        for part in ("op_host", "op_graph", "op_proto")
        for path in project.files(part, SOURCE_SUFFIXES)
        if names.search(text := read_source(path)) and _INFERS.search(code_only(text))
        if not (part == "op_host" and _is_left_behind(path))
    ]


def _is_left_behind(source: Path) -> bool:
    """`add_modules_sources` builds `*_infershape.cpp`. A file of the older name often no longer compiles."""
    rules = source.with_name("CMakeLists.txt")
    text = read_source(rules) if source.stem.endswith("_proto") and rules.is_file() else ""
    return "add_modules_sources" in text and source.name not in text


def declared_operators(sources: Sequence[Path]) -> set[str]:
    return {name for path in sources for name in _OP_NAME.findall(code_only(read_source(path)))}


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
