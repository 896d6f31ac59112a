"""Gives a program the headers of its aclnn functions, and links it with their code."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

import msgspec

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import digest
from ututil_simulators.host import headers as host_headers
from ututil_simulators.host.definers import find_definers, undefined_symbols
from ututil_simulators.host.project import SOURCE_SUFFIXES
from ututil_simulators.runtime.aclnn.generated import find_generated
from ututil_simulators.runtime.aclnn.places import Places
from ututil_simulators.toolchain.build import Header, compile_object, link
from ututil_simulators.toolchain.cache import Built, cache_dir, write_whole, written_once
from ututil_simulators.toolchain.compiler import CompileError, find_host_compiler, include_line
from ututil_simulators.toolchain.dependencies import included_names, possible_includes
from ututil_simulators.toolchain.diagnostics import MAX_ERRORS, parse_errors
from ututil_simulators.toolchain.source import read_source

_HERE = Path(__file__).parent
_INCLUDES = (_HERE / "include", _HERE.parent / "include")
_LIBRARY = ("types.cpp", "executor.cpp", "helpers.cpp")
_HELPERS = ("Cast", "Transpose", "Slice", "BroadcastTo", "Fill")  # those that are operators too
_USES_ACLNN = re.compile(r"\baclnn|\baclCreateTensor\b")
_API_HEADER = re.compile(r"acl(nn(Inner)?)?_\w+\.h")
# CANN's names for our headers.
_ALIASES = {
    "aclnn/acl_meta.h": "aclnn/aclnn_base.h {aclnn/,}opdev/op_errno.h",
    "ututil/opdev.h": "{aclnn/,}opdev/{common_types,op_executor,make_op_executor,op_dfx,op_log,op_def,object,"
    "shape_utils,data_type_utils,format_utils,tensor_view_utils,framework_op,fast_vector,small_vector,fp16_t,"
    "bfloat16,op_arg_def,op_cache,op_config,aicpu/aicpu_task}.h",
    "opdev/platform.h": "aclnn/opdev/platform.h",
    "ututil/l0op.h": "aclnn_kernels/{cast,contiguous,pad,reshape,slice,transdata,transpose}.h",
    "acl/acl.h": "acl/acl_{rt,base,base_rt}.h runtime/{context,runtime/base}.h",
}
_UNLESS_THE_PROJECT_HAS = {
    "ututil/l0op_shapes.h": "level0/{broadcast_to,fill,squeeze,unsqueeze}.h",
    "aclnn/acl_meta.h": "aclnn_util.h",
}


def uses_aclnn(sources: Iterable[Path]) -> bool:
    return any(_USES_ACLNN.search(read_source(path)) for path in possible_includes(sources, ()))


class Layer:
    """The aclnn code of one program."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.unbuilt: dict[Path, str] = {}  # other operators' sources that do not compile, with the error
        self._ours = [*_INCLUDES, host_headers.folder_of(_ALIASES)]

    def search_path(self, source: Path) -> list[Path]:
        """For a source of the program, or of an aclnn layer. Raises InputError."""
        known = [*self._ours, *self.places.include_dirs, *self.places.search_path(source)]
        known.append(host_headers.folder_of(_UNLESS_THE_PROJECT_HAS))
        supplied: dict[str, str] = {}
        pending, seen = [source], set[Path]()
        while pending:
            files = [path for path in possible_includes(pending, known) if path not in seen]
            seen.update(files)
            pending = []
            for file, name in [(each, name) for each in files for name in included_names(each)]:
                base = PurePath(name).name
                if name.startswith((".", "/")) or any(
                    (each / name).is_file() for each in (file.parent, *known)
                ):
                    continue
                is_api = _API_HEADER.fullmatch(base)
                if header := (is_api or name.startswith("level0/")) and self.places.header(base):
                    supplied[name] = include_line(header)
                    known += [each for each in self.places.search_path(header) if each not in known]
                    pending.append(header)
                elif generated := is_api and find_generated(self.places, base):
                    supplied[name] = generated.header()
        return [*known, written_once("aclnn-headers", supplied)]

    def link(self, objects: Sequence[Built], flags: Sequence[str]) -> Built:
        """Adds the sources that define what is missing. Raises CompileError for what the program lacks.

        Aclnn code names many operators, and calls few. So one that we lack is refused only if it is called.
        """
        given = [
            *objects,
            self._compile("".join(include_line(_HERE / name) for name in _LIBRARY), self._ours),
        ]
        # Links that fail are not cached, so what they taught is, for as long as no aclnn source changes.
        versions = [(path, path.stat().st_mtime_ns) for path in self.places.files]
        memo = cache_dir() / f"{digest(ascii([*(each.path for each in given), *versions]).encode())}.needs"
        own = [path for path in self.places.own_files if path.suffix in SOURCE_SUFFIXES]
        wanted, lacking = _recall(memo)
        wanted += map(str, find_definers([f"l0op::{name}" for name in _HELPERS], own))
        added: dict[str, Built | None] = {}
        while True:
            added |= {name: self._object(name) for name in dict.fromkeys(wanted) if name not in added}
            linked = [*given, *filter(None, added.values()), *([_refusals(lacking)] if lacking else [])]
            try:
                built = link(linked, flags, compiler=find_host_compiler())
            except CompileError as error:
                symbols = undefined_symbols(error.output)
                wanted = [name for name in self._definers(symbols, linked, added) if name not in added]
                if wanted:
                    continue
                missing = _mangled_missing(linked, flags) - lacking
                if not missing or any(map(self._is_the_programs_own, symbols)):
                    raise
                lacking |= missing
            else:
                write_whole(memo, json.dumps([list(added), sorted(lacking)]))
                return built

    def _is_the_programs_own(self, symbol: str) -> bool:
        return symbol == "main" or not re.search(
            r"\bacl[A-Z]|\bop::|::|^Nnopbase|^aclnn|^aclrt|^Hccl", symbol
        )

    def _definers(self, symbols: Sequence[str], linked: Sequence[Built], tried: Iterable[str]) -> list[str]:
        """Sources, and the names of functions to generate."""
        stems = {path.stem for built in linked for path in built.sources}
        found: list[str] = []
        for symbol in symbols:
            for files in (lambda: self.places.own_files, lambda: self.places.files):
                sources = [path for path in files() if path.suffix in SOURCE_SUFFIXES]
                sources = [path for path in sources if str(path) not in tried or path in self.unbuilt]
                definers = find_definers([symbol], sorted(sources, key=lambda path: path.stem not in stems))
                generated = None if definers else self._generated_name(symbol)
                if definers or generated:
                    found += [generated] if generated else map(str, definers)
                    break
        return list(dict.fromkeys(found))

    def _generated_name(self, symbol: str) -> str | None:
        function = symbol.removesuffix("GetWorkspaceSize")
        if not function.startswith("aclnn") or self._is_written(function):
            return None
        generated = find_generated(self.places, function)
        return function if generated and generated.function == function else None

    def _is_written(self, function: str) -> bool:
        """An operator's functions may lie in another's folder."""
        sources = [path for path in self.places.files if path.suffix in SOURCE_SUFFIXES]
        return bool(find_definers([f"{function}GetWorkspaceSize"], sources))

    def _object(self, name: str) -> Built | None:
        if name.startswith("aclnn") and (generated := find_generated(self.places, name)):
            return self._compile(generated.source(), self._ours)
        source = Path(name)
        try:
            return self._compile(include_line(source), self.search_path(source), is_users=True)
        except CompileError as error:
            errors = parse_errors(error.output)[:MAX_ERRORS]
            lines = [f"{each.file}:{each.line}: {each.text}\n    {each.source}" for each in errors]
            self.unbuilt[source] = "\n".join(lines) or error.output[:2000]
        except InputError as error:
            self.unbuilt[source] = str(error)
        if source in self.places.own_files:
            raise InputError(self.unbuilt[source])
        return None

    def _compile(self, text: str, folders: Sequence[Path], *, is_users: bool = False) -> Built:
        core = host_headers.core_header()
        common = [flag for flag in core.flags if not flag.startswith("-I")] + ["-g1"]
        common += [] if find_host_compiler().is_clang else ["-fpermissive"]
        last = [*host_headers.ROOTS, host_headers.alias_folder(), *host_headers.last_folders()]
        header = Header(
            f'{core.source}#include "ututil/opdev.h"\nusing namespace std;\n',
            [*common, *(f"-I{folder}" for folder in (*self._ours, *last))],
        )
        flags = [f"-D{name}={value}" for name, value in self.places.defines.items() if is_users]
        flags += [f"-I{folder.absolute()}" for folder in (*folders, *last)]
        return compile_object(text, [*common, *flags], header, compiler=find_host_compiler())


def _recall(memo: Path) -> tuple[list[str], set[str]]:
    try:
        return msgspec.json.decode(memo.read_bytes(), type=tuple[list[str], set[str]])
    except (OSError, msgspec.DecodeError):  # absent or damaged
        return [], set()


def _mangled_missing(linked: Sequence[Built], flags: Sequence[str]) -> set[str]:
    try:
        link(linked, [*flags, "-Wl,--no-demangle"], compiler=find_host_compiler())
    except CompileError as error:
        return {each for each in undefined_symbols(error.output) if re.fullmatch(r"[\w.]+", each)}
    return set()


def _refusals(symbols: Iterable[str]) -> Built:
    """For each function, a body that names it."""
    text = "namespace ututil::opdev { void Missing(const char*); }\n" + "".join(
        f'void missing{number}() asm("{symbol}");\n'
        f'void missing{number}() {{ ututil::opdev::Missing("{symbol}"); }}\n'
        for number, symbol in enumerate(sorted(symbols))
    )
    return compile_object(text, ["-g0"], compiler=find_host_compiler())
