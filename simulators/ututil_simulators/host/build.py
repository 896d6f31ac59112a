"""Builds an operator's host sources, unmodified, into a program."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import digest
from ututil_simulators.host.project import SOURCE_SUFFIXES, Project
from ututil_simulators.host.weaken import weakened
from ututil_simulators.toolchain.build import Header, compile_object, link
from ututil_simulators.toolchain.cache import Built, cache_dir, write_whole
from ututil_simulators.toolchain.compiler import CompileError, find_host_compiler, include_line
from ututil_simulators.toolchain.diagnostics import MAX_ERRORS, parse_errors
from ututil_simulators.toolchain.source import code_only, read_source

INCLUDE = Path(__file__).parent / "include"
# CANN's headers are spelled from several roots: log/log.h is also op_common/log/log.h.
_ROOTS = (INCLUDE, INCLUDE / "shared", INCLUDE / "op_common", INCLUDE / "op_common/op_host")
_CORE = INCLUDE / "ututil/host.h"
_RUNTIME = Path(__file__).parent / "runtime/main.cpp"
# Headers whose contents are all in ututil/host.h.
_IN_CORE = """
    register/{op_def_registry,op_def,op_def_factory,op_config_registry,op_impl_registry,tilingdata_base}.h
    register/{device_op_impl_registry,op_impl_kernel_registry}.h
    graph/{types,c_types,ge_error_codes,operator,tensor,ascend_string}.h graph/utils/type_utils.h securec.h
    {exe_graph/runtime,runtime,external/exe_graph/runtime}/{shape,storage_shape,tensor,runtime_attrs}.h
    {exe_graph/runtime,runtime}/{tiling,tiling_parse,infer_shape,infer_shape_range,infer_datatype}_context.h
    {tiling/platform,platform}/platform_ascendc.h platform/{platform_infos_def,soc_spec}.h
"""
# Headers that another of ours stands in for.
_PARTS_OF = {
    "tiling/tiling_api.h": "lib/matmul/{matmul,bmm}_tiling.h lib/math/{sin,cos}_tiling.h "
    "tiling/math/{power,log}_tiling.h tiling/{sort/sort_tiling_intf,broadcast/broadcast_tiling}.h",
    "op_common/op_host/util/fp16.h": "{,{,op_common/}op_host/}util/bfloat16.h",
    # Many operators include these only for the utilities that come with them.
    "op_common/op_host/tiling_base_class.h": "atvoss/{broadcast/broadcast,elewise/elewise}_tiling.h",
    "op_common/op_host/infershape_util.h": "{,{,op_common/}op_host/}infershape_{elewise,broadcast}_util.h",
}
_ATVOSS = r"atvoss/|(Elewise|Broadcast)BaseTiling|DAGSch|'(ElewiseTiling\w*|ComputeParams)'"
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(.*?)'?$", re.M)


def build_host(
    project: Project, sources: Sequence[Path], include_dirs: Sequence[Path], defines: Mapping[str, str]
) -> Built:
    """Compile `sources`, and whatever other files of the repository define what they use."""
    # Workers that start on cases of one operator together wait for the first of them.
    with FileLock(cache_dir() / f"host-{digest(os.fsencode(project.folder))}.lock"):
        header, compiler = _header(), find_host_compiler()

        def compile_source(source: Path) -> Built:
            flags = source_flags(project, source, include_dirs, defines)
            return compile_object(include_line(source), flags, header, compiler=compiler)

        def compile_needed(source: Path) -> Built | None:
            """A shared tiling function names every chip's code, but calls only this one's."""
            try:
                return compile_source(source)
            except CompileError:
                if set(re.findall(r"arch\d+", f"{source.parent.name} {source.stem}")) <= {
                    *project.arch_folders
                }:
                    raise
                return None

        try:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                runtime = pool.submit(
                    compile_object, include_line(_RUNTIME), [*header.flags, "-g0"], header, compiler=compiler
                )
                objects = list(pool.map(compile_source, sources))
                # Which other sources these needed last time, to save the links that fail.
                memo = cache_dir() / f"{digest(str([each.path for each in objects]).encode())}.needs"
                needed = _recall(memo)
                while True:
                    linked = [*objects, *filter(None, pool.map(compile_needed, needed)), runtime.result()]
                    try:
                        return _link(linked)
                    except CompileError as error:
                        more = [path for path in _definers(error, project, linked) if path not in needed]
                        if not more:
                            return _link(linked, undefined=True)
                        needed += more
                        write_whole(memo, json.dumps(list(map(str, needed))))
        except CompileError as error:
            raise _explain(error.output, project) from None


def source_flags(
    project: Project, source: Path, include_dirs: Sequence[Path], defines: Mapping[str, str]
) -> list[str]:
    folders = [*(folder.absolute() for folder in include_dirs), *project.host_include_dirs()]
    # Without this operator's folders, a source that many operators share is compiled once.
    is_own = source.is_relative_to(project.folder)
    search = [f"-I{folder}" for folder in folders if is_own or not folder.is_relative_to(project.folder)]
    macros = [f"-D{name}={value}" for name, value in defines.items()]
    return [*macros, *search, *_header().flags, f"-I{_aliases()}"]


def _header() -> Header:
    """What every source begins with. Unoptimised, since the code runs for microseconds."""
    flags = ["-O0", "-g", "-ffunction-sections", "-fdata-sections"]
    if find_host_compiler().is_clang:
        # Host code is written for GCC, which lets these pass.
        flags += ["-Wno-c++11-narrowing", "-fno-strict-return", "-fstandalone-debug"]
    return Header(include_line(_CORE), [*flags, *(f"-I{folder}" for folder in _ROOTS)])


def _link(objects: Sequence[Built], *, undefined: bool = False) -> Built:
    # CANN puts the OpDef and the tiling in libraries of their own, so both may define one function.
    lenient = ["-Wl,-z,muldefs", *["-Wl,-z,undefs"] * undefined]
    if find_host_compiler().is_extra:
        *users, runtime = objects
        objects, lenient = [*(weakened(each, undefined=undefined) for each in users), runtime], []
    return link(objects, ["-no-pie", "-Wl,--gc-sections", *lenient], compiler=find_host_compiler())


def _recall(memo: Path) -> list[Path]:
    try:
        return [path for path in map(Path, json.loads(memo.read_bytes())) if path.is_file()]
    except (OSError, ValueError, TypeError):  # absent or damaged
        return []


def _aliases() -> Path:
    folder = cache_dir() / f"host-headers-{digest(f'{_IN_CORE}{_PARTS_OF}'.encode())}"
    if not (folder / "complete").exists():
        for target, patterns in {"ututil/host.h": _IN_CORE, **_PARTS_OF}.items():
            for name in (name for pattern in patterns.split() for name in _expand(pattern)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_whole(folder / name, "" if patterns is _IN_CORE else f"#include <{target}>\n")
        (folder / "complete").touch()
    return folder


def _expand(pattern: str) -> list[str]:
    """Braces, as in a shell."""
    match = re.search(r"\{([^{}]*)\}", pattern)
    if not match:
        return [pattern]
    head, tail = pattern[: match.start()], pattern[match.end() :]
    return [name for choice in match[1].split(",") for name in _expand(head + choice + tail)]


def _definers(error: CompileError, project: Project, objects: Sequence[Built]) -> list[Path]:
    """The sources, near the headers that were read, that define what the linker missed."""
    read = {path.resolve() for built in objects for path in built.sources}
    near = {path.parent for path in read if not path.is_relative_to(INCLUDE.parent)} - {cache_dir()}
    near |= set(project.hints.host_include_dirs)
    candidates = [*project.files("op_host", SOURCE_SUFFIXES)]
    candidates += [
        path for folder in sorted(near) for path in sorted(folder.iterdir()) if path.suffix in SOURCE_SUFFIXES
    ]
    codes = {
        path: code_only(read_source(path))
        for path in candidates
        if path not in read and "op_kernel" not in path.parts
    }
    found = []
    for symbol in set(_UNDEFINED.findall(error.output)):
        *scopes, name = re.findall(r"~?\w+", re.sub(r"\[abi:\w+\]|[<(].*", "", symbol))
        patterns = [rf"\b{scope}\s*::\s*{name}\s*\(" for scope in scopes[-1:]]  # a member
        patterns.append(
            rf"\b{name}\s*::"
            if symbol.startswith(("vtable", "typeinfo"))
            else rf"\w[\s*&]+{name}\s*(\([^;{{]*\{{|=)"
        )
        found += [path for pattern in patterns for path, code in codes.items() if re.search(pattern, code)][
            :1
        ]
    if not found:
        raise error
    return sorted(set(found))


def _explain(output: str, project: Project) -> InputError:
    where = project.folder / "op_host"
    if symbols := sorted(set(_UNDEFINED.findall(output))):
        return InputError(f"{where}: no source file defines {'; '.join(symbols[:MAX_ERRORS])}")
    errors = parse_errors(output)
    if not errors:
        return InputError(f"{where}: the compiler failed:\n{output.strip()[:2000]}")
    lines = [
        f"{os.path.normpath(error.file)}:{error.line}: {error.text}\n    {error.source}"
        for error in errors[:MAX_ERRORS]
    ]
    if len(errors) > MAX_ERRORS:
        lines.append(f"and {len(errors) - MAX_ERRORS} more errors")
    if any(re.search(_ATVOSS, line) for line in lines):
        lines.append("This needs the atvoss library, which is not emulated.")
    elif re.search(r"No such file|file not found", errors[0].text):
        lines.append("If the header is yours, add its folder to `include_dirs`; if CANN's, ututil lacks it.")
    elif find_host_compiler().is_clang:
        lines.append(
            "CANN builds host code with g++. If that takes this code, install it and leave $CXX unset."
        )
    return InputError("\n".join(lines))
