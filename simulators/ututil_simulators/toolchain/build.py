"""The steps of a build: preprocess, compile and link. The last two are cached.

Each uses the compiler for kernels unless it is given another.
"""

import os
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ututil_dumps.base.manifest import digest
from ututil_simulators.toolchain.cache import Aspect, Built, Inputs, cached, code_version
from ututil_simulators.toolchain.compiler import CompileError, Compiler, find_compiler
from ututil_simulators.toolchain.dependencies import compile_inputs, environment_folders
from ututil_simulators.toolchain.listing import Listing, read_gcc, read_llvm

if TYPE_CHECKING:
    from ututil_simulators.toolchain.flow_graphs import Graph

# The cxx extra switches the undefined-behaviour sanitizer on unless told not to.
_COMMON_FLAGS = ("-std=c++17", "-fPIC", "-w", "-fno-sanitize=undefined")
_COVERED = "--coverage"

# Given a source and the compiler's complaints about it: another source to try, or the same.
Repair = Callable[[str, str], str]
# Given a source and what the compiler made of it: notes to keep with the object file.
Annotate = Callable[[str, Listing], bytes]


class Header(msgspec.Struct, frozen=True):
    """Text that comes before a source. It is compiled once, for all the builds that begin with it."""

    source: str
    flags: Sequence[str]  # the source's own flags may add only -I and -D to these


def build_key(source: str, flags: Sequence[str], compiler: Compiler | None = None) -> list[object]:
    """All but the files that decides what the compiler makes of a source."""
    folders = list(map(str, environment_folders()))
    return [
        (compiler or find_compiler()).identity,
        folders,
        digest(os.fsencode(source)),
        [*_COMMON_FLAGS, *flags],
    ]


def preprocess(
    source: str, flags: Sequence[str], scratch: Path, compiler: Compiler | None = None
) -> tuple[str, Inputs]:
    output = scratch / "unit.ii"
    inputs = _translate(source, [*flags, "-E"], output, compiler or find_compiler())
    return os.fsdecode(output.read_bytes()), inputs


def compile_object(
    source: str,
    flags: Sequence[str],
    header: Header | None = None,
    repair: Repair | None = None,
    compiler: Compiler | None = None,
    annotate: Annotate | None = None,
) -> Built:
    """Compile generated C++ text, unless it and all that it includes are unchanged since last time."""
    compiler = compiler or find_compiler()

    def make(output: Path) -> Inputs:
        first, inputs = _header_flags(header, output.parent, compiler) if header else ([], {})
        text = source
        while True:
            try:
                if annotate or _COVERED in flags:
                    own = _compile_annotated(text, first, flags, output, compiler, annotate)
                else:
                    own = _translate(text, [*first, *flags, "-c"], output, compiler)
            except CompileError as error:
                if repair is None or text == (text := repair(text, error.output)):
                    raise
            else:
                return own | inputs | {name: "content" for name in own if own[name] == "content"}

    before = build_key(header.source, header.flags, compiler) if header else []
    if _COVERED in flags:
        before += code_version(Path(__file__).with_name("flow_graphs.py"))
    return cached([*build_key(source, flags, compiler), *before], ".o", make)


def notes_in(compiled: bytes) -> bytes:
    """What `annotate` gave for this object file."""
    return compiled[-8 - int.from_bytes(compiled[-8:], "little") : -8]


def graphs_in(compiled: Path) -> "dict[int, Graph]":
    """Of an object file that was compiled for coverage. They stand before its notes."""
    content = compiled.read_bytes()
    graphs: dict[int, Graph] = pickle.loads(notes_in(content[: -8 - len(notes_in(content))]))
    return graphs


def _compile_annotated(
    source: str,
    first: Sequence[str],
    flags: Sequence[str],
    output: Path,
    compiler: Compiler,
    annotate: Annotate | None,
) -> Inputs:
    """The listing comes from the same compile, so nothing is parsed twice."""
    listed = output.with_name("unit.ll")
    if compiler.is_extra:
        # Its driver writes nothing for the usual options, so here the source is parsed twice.
        front = ["-c", "-Xclang", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
        _translate(source, [*first, *flags, *front], listed, compiler)
        inputs = _translate(source, [*first, *flags, "-c"], output, compiler)
    elif compiler.is_clang:
        front = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
        inputs = _translate(source, [*first, *flags, *front], listed, compiler)
        compiler.run([*_COMMON_FLAGS, *flags, "-c", str(listed), "-o", str(output)], output.parent)
    else:
        dump = f"-fdump-tree-ssa-lineno-asmname={listed}"
        inputs = _translate(source, [*first, *flags, *[dump] * bool(annotate), "-c"], output, compiler)
    listing = os.fsdecode(listed.read_bytes()) if annotate or compiler.is_clang else ""
    parts = [b""]
    if annotate:
        parts = [annotate(source, read_llvm(listing) if compiler.is_clang else read_gcc(listing, source))]
    if _COVERED in flags:
        from ututil_simulators.toolchain.flow_graphs import read_graphs

        notes = next(output.parent.glob("*.gcno"), None)  # clang writes none where it has nothing to count
        graphs = read_graphs(notes.read_bytes(), listing) if notes else {}
        parts.insert(0, pickle.dumps(graphs))
    # A linker ignores what follows the last section. So all are cached as one, and cannot part.
    with output.open("ab") as file:
        file.writelines(part + len(part).to_bytes(8, "little") for part in parts)
    return inputs


def link(
    objects: Sequence[Built],
    flags: Sequence[str],
    libraries: Sequence[Path] = (),
    compiler: Compiler | None = None,
) -> Built:
    """A library if the flags have -shared, and else a program. `libraries` are files built elsewhere."""
    compiler = compiler or find_compiler()
    arguments = [*(str(built.path) for built in objects), *map(str, libraries), *flags]

    def make(output: Path) -> Inputs:
        compiler.run([*arguments, "-o", str(output)], output.parent)
        return dict.fromkeys(map(str, libraries), "content")

    linked = cached([compiler.identity, arguments], ".so", make)
    sources: Inputs = {str(path): "content" for built in (*objects, linked) for path in built.sources}
    return Built(linked.path, sources)


def _header_flags(header: Header, scratch: Path, compiler: Compiler) -> tuple[list[str], Inputs]:
    """The flags that put the header before a source, and what the header depends on."""
    text = scratch / "header.h"
    text.write_bytes(os.fsencode(header.source))
    if compiler.is_extra:  # it cannot precompile
        return ["-include", str(text)], {}
    flags = [*header.flags, "-x", "c++-header"]
    if compiler.is_clang:
        # The header's text goes with its scratch folder, so it must be kept inside the product.
        flags += ["-Xclang", "-fmodules-embed-all-files"]
        flags += ["-fpch-instantiate-templates"] if compiler.major_version >= 11 else []

    def make(output: Path) -> Inputs:
        inputs = _translate(header.source, flags, output, compiler)
        # Clang knows a file with `#pragma once` by its time, and would read it again after a reinstall.
        return _with_aspect(inputs, "content", "both") if compiler.is_clang else inputs

    built = cached([*build_key(header.source, flags, compiler), "header"], ".pch", make)
    if compiler.is_clang:
        inputs = _with_aspect(built.inputs, "both", "content")
        return ["-Xclang", "-fno-validate-pch", "-include-pch", str(built.path)], inputs
    text.with_suffix(".h.gch").symlink_to(built.path)
    return ["-include", str(text)], built.inputs


def _with_aspect(inputs: Inputs, old: Aspect, new: Aspect) -> Inputs:
    return {name: new if aspect == old else aspect for name, aspect in inputs.items()}


def _translate(source: str, flags: Sequence[str], output: Path, compiler: Compiler) -> Inputs:
    unit, rule = output.with_name("unit.cpp"), output.with_name("unit.d")
    unit.write_bytes(os.fsencode(source))
    arguments = [*_COMMON_FLAGS, *flags, "-MD", "-MF", str(rule), str(unit), "-o", str(output)]
    compiler.run(arguments, output.parent)
    inputs = compile_inputs(os.fsdecode(rule.read_bytes()), source, flags)
    return {name: aspect for name, aspect in inputs.items() if not name.endswith(".pch")}
