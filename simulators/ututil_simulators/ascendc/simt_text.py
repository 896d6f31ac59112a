"""Gives meaning to qualifiers that would otherwise be erased: on-chip variables and launch bounds.

Each rewrite works on preprocessed text, and keeps every line where it was.
"""

import re
from collections.abc import Iterator

from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.ascendc import loop_addresses, ssbuf, tensor_api
from ututil_simulators.ascendc.dialect import Edit
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import closing, declarations, split_list

REWRITES = (loop_addresses, ssbuf, tensor_api)  # others that are made at the same time
DEFAULT_BOUND = 1024
# simt.h is compiled only for a kernel that has one of these.
_SIMT_NAMES = lazy_pattern(
    r"\b(?:Simt\s*::|namespace\s+(?:AscendC\s*::\s*)?Simt\b|__simt_\w+|threadIdx\b|dim3\b|cooperative_groups\b"
    r"|__launch_bounds__|LAUNCH_BOUND\b|asc_syncthreads|asc_atomic_)"
)
# Code for which the lanes of a warp must keep in step.
_WARP_CALLS = lazy_pattern(
    r"\b(?:asc_(?:shfl\w*|ballot|a(?:ll|ny)|activemask|reduce_\w+)|Warp\w+(?:Sync|Mask)|Uni)\s*[(<]"
    r"|\bcooperative_groups\b|\bvolatile (?:__ubuf__|__local_mem__)|(?:__ubuf__|__local_mem__) volatile\b"
    r"|\bwhile\s*\([^;{]*(?:asc_atomic_(?:cas|exch)|[Aa]tomic(?:Cas|CAS|Exch))\b"
)
# Types whose alignment cannot be told from the size of an access.
_WIDE_TYPES = lazy_pattern(r"\b(?:u?(?:short|int|long|longlong)[24]|float[24]|alignas|__align__)\b")
_OWN_VECTOR = lazy_pattern(
    r"\btypedef [\w ]+ ((?:u?(?:char|short|int|long|longlong)|float)([234])) "
    r"__attribute__\(\(ext_vector_type\(\2\)\)\);"
)
_CORE_QUALIFIER = lazy_pattern(r"\b__(?:aicore|vector|cube|mix)__\b")
_THREAD_FUNCTION = lazy_pattern(r"\b__(?:simt_vf|global)__\b")
_BOUND = lazy_pattern(r"\b__launch_bounds__\s*\(")
_ATTRIBUTE = r"(?:(?:alignas|__attribute__)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\s*)"
_ON_CHIP = r"__(?:ubuf|local_mem|cbuf|c[abc]|fbuf|biasbuf)__"
_VARIABLE = lazy_pattern(
    rf"(?P<before>(?:(?:extern|static|volatile)\s+|{_ATTRIBUTE})*)(?P<space>{_ON_CHIP})\s+{_ATTRIBUTE}*"
    r"(?P<type>[\w:\s]+?(?:<[^;{}]*>(?:::\w+)?)?)\s+"
    rf"(?P<names>\w+\s*(?:\[[^;=]*\]\s*)*(?:,[^;=*()]*)?){_ATTRIBUTE}*;"
)


def names_simt(code: str) -> bool:
    heads = (code[start:body] for start, body in _thread_functions(code))
    return bool(_SIMT_NAMES.search(code)) or any(map(_is_whole_simt, heads))


def is_included(header: str) -> bool:
    return "enter_with_threads" in header


def instrumentation(code: str, *, is_clang: bool) -> list[str]:
    """Flags for the hooks of simt/runtime.h: volatile accesses, basic blocks and misaligned pointers."""
    in_step, wide = bool(_WARP_CALLS.search(code)), bool(_WIDE_TYPES.search(code))
    if not is_clang:
        hooks = ["-fsanitize-coverage=trace-pc"] * in_step + ["-fsanitize=alignment"] * wide
        return ["--param=tsan-distinguish-volatile=1", *hooks]
    hooks = ["-fsanitize-coverage=bb,no-prune,trace-pc"] * in_step
    hooks += ["-Xclang", "-fsanitize=alignment", "-Xclang", "-fsanitize-recover=alignment"] * wide
    return ["-mllvm", "-tsan-distinguish-volatile", *hooks]


def _is_whole_simt(head: str) -> bool:
    return "__global__" in head and not _CORE_QUALIFIER.search(head)


def rewritten(unit: Preprocessed, *, with_threads: bool) -> Preprocessed:
    edits = [*_ub_variables(unit.code), *(_bounds(unit.code) if with_threads else ())]
    # To the device's compiler these are the short vectors themselves, so the name is not ambiguous.
    own_vectors = _OWN_VECTOR.finditer(unit.code) if with_threads and "ext_vector_type" in unit.code else ()
    edits += [(*each.span(), f"typedef ::{each[1]} {each[1]};") for each in own_vectors]
    edits += [edit for each in REWRITES for edit in each.edits(unit.code)]
    parts, done = [], 0
    for start, stop, new in sorted(edits):
        # Line markers inside a declaration are kept, with its line breaks.
        parts += [unit.text[done:start], new, *re.findall(r"\n(?:#.*)?", unit.text[start:stop])]
        done = stop
    return Preprocessed("".join([*parts, unit.text[done:]])) if edits else unit


def _statement_start(code: str, at: int) -> int:
    while at and code[at - 1] not in ";{}":
        at -= 1
    return at


def _thread_functions(code: str) -> Iterator[tuple[int, int]]:
    """Where each definition of an entry or a SIMT function starts, and where its body opens."""
    for qualifier in _THREAD_FUNCTION.finditer(code):
        at = qualifier.end()
        while (mark := re.compile(r"[({;]").search(code, at)) and mark[0] == "(":
            at = closing(code, mark.start()) + 1
        if mark and mark[0] == "{":
            yield _statement_start(code, qualifier.start()), mark.start()


def _bounds(code: str) -> Iterator[Edit]:
    """The bound may depend on template parameters, so the function itself tells it to the runtime."""
    for start, body in _thread_functions(code):
        is_entry = _is_whole_simt(code[start:body])
        if is_entry and (re.search(r"\b(?:asc_vf_call|VF_CALL)\b", code) or not _SIMT_NAMES.search(code)):
            continue
        if is_entry or "__simt_vf__" in code[start:body]:
            bound = str(DEFAULT_BOUND)
            if found := _BOUND.search(code, start, body):
                bound = " ".join(code[found.end() : closing(code, found.end() - 1)].split())
            yield body + 1, body + 1, f" ::ututil::simt::bounded_by(({bound}), {int(is_entry)});"


def _ub_variables(code: str) -> Iterator[Edit]:
    outermost: set[int] | None = None
    for qualifier in re.finditer(rf"\b{_ON_CHIP}\b[^;*&=]*(?:\[[^;=]*\][^;*&=]*)?;", code):
        start = _statement_start(code, qualifier.start())
        start = qualifier.start() - len(code[start : qualifier.start()].lstrip())
        if not (found := _VARIABLE.match(code, start)):
            continue
        if outermost is None:
            outermost = {each.stop for each in declarations(code)}
        # Each core has a thread of its own.
        storage = "static thread_local " if found.end() in outermost else ""
        kind = "volatile " * ("volatile" in found["before"]) + " ".join(found["type"].split())
        new = []
        for declarator in split_list(" ".join(found["names"].split())):
            name, bracket, sizes = (part.strip() for part in declarator.partition("["))
            place = "dynamic_ub" if "extern" in found["before"] or sizes.startswith("]") else "static_ub"
            arguments = f"ututil_ub_{name}"
            if found["space"] not in ("__ubuf__", "__local_mem__"):
                place, arguments = "static_array", f'{arguments}, "{found["space"]}", "{name}"'
            new.append(
                f"static thread_local int64_t ututil_ub_{name}; "
                f"{storage}auto& {name} = ::ututil::{place}<{kind}{bracket}{sizes}>({arguments});"
            )
        yield start, found.end(), " ".join(new)
