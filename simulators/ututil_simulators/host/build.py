"""Builds an operator's host sources, unmodified, into a program."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import digest
from ututil_simulators.host.definers import find_definers, undefined_symbols
from ututil_simulators.host.headers import (
    INCLUDE,
    ROOTS,
    alias_folder,
    core_header,
    first_folder,
    last_folders,
)
from ututil_simulators.host.project import SOURCE_SUFFIXES, Project, is_api_layer
from ututil_simulators.host.weaken import weakened
from ututil_simulators.toolchain import coverage
from ututil_simulators.toolchain.build import compile_object, link
from ututil_simulators.toolchain.cache import Built, cache_dir, write_whole
from ututil_simulators.toolchain.compiler import CompileError, find_host_compiler, include_line
from ututil_simulators.toolchain.diagnostics import MAX_ERRORS, missing_header, parse_errors
from ututil_simulators.toolchain.libraries import Libraries, find_libraries, library_files, where_to_get

_RUNTIME = Path(__file__).parent / "runtime/main.cpp"
_ATVOSS_NAMES = r"(Elewise|Broadcast)BaseTiling|DAGSch|'(ElewiseTiling\w*|ComputeParams)'"
_UNDECLARED = re.compile(r"'(\w+)' was not declared|undeclared identifier '(\w+)'")
# Some versions of CANN bring these with them and some do not, so a source gets them only if it needs them.
_LIMITS = {
    "climits": r"'(U?(INT|LONG|LLONG|SHRT|CHAR)_(MAX|MIN)|CHAR_BIT|PATH_MAX)'",
    "cfloat": r"'(FLT|DBL)_(MAX|MIN|EPSILON)'",
}


class HostBuild:
    """How the sources of one operator are compiled."""

    def __init__(
        self,
        project: Project,
        include_dirs: Sequence[Path],
        defines: Mapping[str, str],
        named: Sequence[Path],
    ) -> None:
        """`named` are the libraries that the user has named."""
        self.project = project
        self._include_dirs = [folder.absolute() for folder in include_dirs]
        self._macros = [f"-D{name}={value}" for name, value in {**project.host_defines(), **defines}.items()]
        self._named = named
        self.link_flags: list[str] = []
        self._libraries: dict[Path, Libraries] = {}  # by source

    @property
    def libraries(self) -> list[Path]:
        """Those that the sources so far build on."""
        found = (checkout for each in list(self._libraries.values()) for checkout in each.checkouts)
        return [each for each in dict.fromkeys(found) if not self.project.folder.is_relative_to(each)]

    def flags(self, source: Path) -> list[str]:
        """They depend on where the source lies, so one that many operators share is compiled once."""
        inside = [each for each in self.libraries if source.is_relative_to(each)]
        own = [] if inside else self.project.include_dirs_of(source)
        search = [*self._include_dirs, first_folder(), *own]
        if source not in self._libraries:
            known = [*search, *ROOTS, alias_folder()]
            self._libraries[source] = find_libraries(
                [source], known, [*self._named, *inside], self.project.folder
            )
        after = [alias_folder(), *self._libraries[source].include_dirs, *last_folders()]
        before, last = ([f"-I{folder}" for folder in folders] for folders in (search, after))
        return [*self._macros, *before, *core_header().flags, *last]

    def build(self, sources: Sequence[Path]) -> Built:
        """Compile `sources`, and the other files that define what they use."""
        # Workers that start on cases of one operator together wait for the first of them.
        with FileLock(cache_dir() / f"host-{digest(os.fsencode(self.project.folder))}.lock"):
            pool = ThreadPoolExecutor(os.cpu_count())
            try:
                with self.explaining():
                    return self._build(sources, pool)
            finally:
                pool.shutdown(cancel_futures=True)

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            raise _explain(error.output, self.project) from None

    def support(self) -> list[Built]:
        """What is linked after the sources. The last has the main()."""
        header = core_header()
        flags = [*header.flags, "-g0"]
        return [compile_object(include_line(_RUNTIME), flags, header, compiler=find_host_compiler())]

    def _build(self, sources: Sequence[Path], pool: ThreadPoolExecutor) -> Built:
        runtime = pool.submit(self.support)
        objects = list(pool.map(self.compile, sources))
        counters = coverage.counting_runtime(find_host_compiler())
        # Which other sources these needed last time, to save the links that fail.
        memo = cache_dir() / f"{digest(str([each.path for each in objects]).encode())}.needs"
        needed, added = _recall(memo), dict[Path, Built | None]()
        while True:
            fresh = [path for path in needed if path not in added]
            added |= zip(fresh, pool.map(self._compile_needed, fresh), strict=True)
            linked = [*objects, *filter(None, added.values()), *counters, *runtime.result()]
            try:
                return _link(linked, self.link_flags)
            except CompileError as error:
                definers = find_definers(undefined_symbols(error.output), self._candidates(linked))
                if not definers:
                    raise
            if set(definers) <= set(needed):
                return _link(linked, self.link_flags, undefined=True)
            needed += [path for path in definers if path not in needed]
            write_whole(memo, json.dumps(list(map(str, needed))))

    def compile(self, source: Path) -> Built:
        compiler = find_host_compiler()
        counting = coverage.counting_flags(compiler) if self._is_own(str(source)) else []
        flags = [*self.flags(source), *counting]
        built = compile_object(include_line(source), flags, core_header(), _repair, compiler)
        if counting and (measurement := coverage.measurement()):
            measurement.objects.append(coverage.Counted(built.path, True, self._is_own))
        return built

    def _is_own(self, file: str) -> bool:
        path, folder = Path(file), self.project.folder
        return path.is_relative_to(folder) and not path.is_relative_to(folder / "tests")

    def _compile_needed(self, source: Path) -> Built | None:
        """A shared tiling function names every chip's code, but calls only this one's."""
        try:
            return self.compile(source)
        except CompileError:
            if self.project.is_for_chip(source):
                raise
            return None

    def _candidates(self, objects: Sequence[Built]) -> list[Path]:
        """The sources that are not yet built: the nearest first, and those of other chips last."""
        project = self.project
        read = {path.resolve() for built in objects for path in built.sources}
        near = {path.parent for path in read if not path.is_relative_to(INCLUDE.parent)} - {cache_dir()}
        near |= set(project.hints.host_include_dirs)
        # A header in common/inc/ has its source in common/src/.
        trees = [each.folder / "op_host" for each in (project, *project.dependencies)]
        shared = [ancestor / name / "src" for ancestor in project.ancestors for name in ("common", "utils")]
        files = [Path(path) for tree in trees for path in library_files(tree)]
        files += [path for folder in sorted(near) for path in sorted(folder.iterdir())]
        files += [Path(path) for tree in (*shared, *self.libraries) for path in library_files(tree)]
        sources = [
            path
            for path in dict.fromkeys(files)
            if path.suffix in SOURCE_SUFFIXES and path not in read and "op_kernel" not in path.parts
        ]
        stems = {path.stem for path in read}
        return sorted(
            (path for path in sources if not is_api_layer(path)),
            key=lambda path: (not project.is_for_chip(path), path.stem not in stems),
        )


def _repair(source: str, output: str) -> str:
    return _add_limits(_loosen_selection(source, output), output)


def _loosen_selection(source: str, output: str) -> str:
    """CANN reads ASCENDC_TPL_SEL as text, and passes over unknown values and stray punctuation."""
    for error in parse_errors(output):
        if re.search(r"\bASCENDC_TPL_(\w+_)?SEL\b", error.source):
            remedy = "#define UTUTIL_LOOSE_SELECTION\n"
            if match := _UNDECLARED.search(error.text):
                remedy = f"constexpr unsigned long {match[1] or match[2]} = ~1UL;  // no key has this value\n"
            source = source if remedy in source else remedy + source
    return source


def _add_limits(source: str, output: str) -> str:
    for header, names in _LIMITS.items():
        if (
            re.search(rf"{names} was not declared|undeclared identifier {names}", output)
            and header not in source
        ):
            source = f"#include <{header}>\n{source}"
    return source


def _link(objects: Sequence[Built], flags: Sequence[str], *, undefined: bool = False) -> Built:
    # CANN puts the OpDef and the tiling in libraries of their own, so both may define one function.
    lenient = ["-Wl,-z,muldefs", *["-Wl,-z,undefs"] * undefined]
    if find_host_compiler().is_extra:
        *users, runtime = objects
        objects, lenient = [*(weakened(each, undefined=undefined) for each in users), runtime], []
    return link(objects, ["-no-pie", "-Wl,--gc-sections", *lenient, *flags], compiler=find_host_compiler())


def _recall(memo: Path) -> list[Path]:
    try:
        return [path for path in map(Path, json.loads(memo.read_bytes())) if path.is_file()]
    except (OSError, ValueError, TypeError):  # absent or damaged
        return []


def _explain(output: str, project: Project) -> InputError:
    where = project.folder / "op_host"
    if symbols := undefined_symbols(output):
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
    if header := missing_header(output):
        lines.append(
            where_to_get(header)
            or "If the header is yours, add its folder to `include_dirs`; if a library's, name the checkout "
            "with --library; if CANN's, ututil lacks it."
        )
    elif "pkg_inc" not in output and any(re.search(_ATVOSS_NAMES, line) for line in lines):
        lines.append(where_to_get("atvoss/") or "")
    elif find_host_compiler().is_clang:
        lines.append(
            "CANN builds host code with g++. If that takes this code, install it and leave $CXX unset."
        )
    return InputError("\n".join(lines))
