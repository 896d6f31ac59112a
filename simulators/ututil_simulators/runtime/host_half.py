"""Turns a preprocessed source that mixes host and device code into plain C++ for the host.

Device functions lose their bodies, a kernel's body becomes the request to launch it, and `<<<...>>>`
becomes a call that comes before the kernel's. So the compiler itself chooses overloads, deduces template
arguments and converts the arguments. Every line keeps its number.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.entries import Entry, find_entries, find_structs
from ututil_simulators.toolchain.compiler import GENERATED, line_directive
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import DIRECTIVE, closing, declarations, split_list

# Kept through preprocessing, because they tell device code from host code.
QUALIFIERS = (
    "__global__",
    "__aicore__",
    "__simd_vf__",
    "__simd_callee__",
    "__simt_vf__",
    "__simt_callee__",
    "__host__",
)
_DEVICE = re.compile(rf"\b(?:{'|'.join(QUALIFIERS[:-1])})\b")
_STRUCTURE = re.compile(r"[(){};]")
_CHEVRONS = re.compile(r"(?<!operator)<<\s?<(?=[^;{}]*>>\s?>\s*\()")
_CHEVRONS_END = re.compile(r">>\s?>(?=\s*\()")
_NUMBER = re.compile(
    r"(?:(?:const|(?:std::)?(?:u?int\d+|size)_t|bool|char|short|int|long|unsigned|float|double)\b\s*)+"
)
_NAME_BEFORE = re.compile(r"(?:::\s*)?(?:\w+\s*::\s*)*\w+\s*$")

_Edit = tuple[int, int, str]  # the text that takes the place of a stretch


@dataclass(frozen=True)
class HostHalf:
    text: str
    entries: tuple[Entry, ...]  # a launch names its kernel by the place in this list
    launchers: dict[str, str]  # by kernel, the declaration of its function for ACLRT_LAUNCH_KERNEL


def host_half(unit: Preprocessed, tag: str) -> HostHalf:
    """`tag` tells this source from the program's others."""
    code = unit.code
    declared = list(declarations(code))
    structs = list(find_structs(code, declared))
    entries: list[Entry] = []
    edits = {start: (start, stop, "") for start, stop in _device_bodies(code)}
    launchers, definitions = {}, []
    for declaration in declared:
        for entry in find_entries(unit, [declaration], structs):
            arguments = "".join(f", {each.name}" for each in entry.parameters)
            stub = f'::ututil::channel::start("{tag} {len(entries)}", __PRETTY_FUNCTION__{arguments});'
            edits[declaration.body_start + 1] = (declaration.body_start + 1, declaration.stop - 1, stub)
            entries.append(entry)
            opening = re.search(rf"\b{entry.short_name}\s*\(", declaration.head)
            assert opening
            start = declaration.start + opening.end()
            stop = closing(code, start - 1)
            listed = split_list(code[start:stop])
            named = [
                text if re.search(rf"\b{each.name}\b", text) else f"{text} {each.name}"
                for text, each in zip(listed, entry.parameters, strict=True)
            ]
            if named != listed:
                edits[start] = (start, stop, ", ".join(named))
            if not entry.is_template and entry.short_name not in launchers:
                launchers[entry.short_name], body = _launcher(entry, named)
                scope = entry.name.rpartition("::")[0]
                definition = f"__attribute__((weak)) {launchers[entry.short_name]} {body}"
                definitions.append(f'namespace {scope or "ututil_launchers"} {{ extern "C" {definition} }}')
    text = _edited(unit.text, sorted([*edits.values(), *_launches(unit)]))
    return HostHalf("\n".join([text, line_directive(GENERATED), *definitions]), tuple(entries), launchers)


def _device_bodies(code: str) -> Iterator[tuple[int, int]]:
    """What stands between the braces of each function that only the device can call."""
    done = 0
    for qualifier in _DEVICE.finditer(code):
        if qualifier.start() < done or (opening := _body_after(code, qualifier.end())) is None:
            continue
        start = max(code.rfind(mark, 0, qualifier.start()) for mark in ";{}")
        # Constants and types may be worked out from these.
        if not re.search(r"\b(?:constexpr|__host__|auto)\b", code[start + 1 : opening].partition("(")[0]):
            done = closing(code, opening)
            yield opening + 1, done


def _body_after(code: str, at: int) -> int | None:
    """Where the body opens of the function whose declaration `at` is in."""
    initialises = False
    while mark := _STRUCTURE.search(code, at):
        between = code[at : mark.start()]
        if mark[0] in ";})":
            return None
        initialises = initialises or (code[at - 1] == ")" and re.match(r"\s*:(?!:)", between) is not None)
        if mark[0] == "{" and not (initialises and between.strip()):
            return mark.start()
        at = closing(code, mark.start()) + 1
    return None


def _launches(unit: Preprocessed) -> Iterator[_Edit]:
    """`k<T><<<a, b>>>(x)` becomes `(configure(a, b), k<T>(x))`."""
    code = unit.code
    for opening in _CHEVRONS.finditer(code):
        statement = re.compile(r"[;{}]|$").search(code, opening.end())
        assert statement
        ends = list(_CHEVRONS_END.finditer(code, opening.end(), statement.end()))
        end = next((each for each in ends if _is_balanced(code[opening.end() : each.start()])), ends[0])
        start = _callee_start(code, opening.start())
        if start is None:
            file, line = unit.place(opening.start())
            raise InputError(f"{file}:{line}: <<< must follow the name of a kernel")
        parts = " ".join(code[opening.end() : end.start()].split())
        last = closing(code, code.index("(", end.end())) + 1
        yield start, start, f"(::ututil::channel::configure({parts}), "
        yield opening.start(), end.end(), ""
        yield last, last, ")"


def _is_balanced(code: str) -> bool:
    return code.count("(") == code.count(")")


def _callee_start(code: str, stop: int) -> int | None:
    at, angles, round_ones = stop, 0, 0
    while at and code[at - 1].isspace():
        at -= 1
    while at and (angles or round_ones or code[at - 1] in ">)"):
        at -= 1
        round_ones += (code[at] == ")") - (code[at] == "(")
        if not round_ones:
            if code[at] == "(" and not angles:
                return at  # (*pointer)<<<...>>>
            is_shift = code[at - 1 : at + 1] == "<<" or code[at : at + 2] == "<<"
            angles += (code[at] == ">") - (code[at] == "<" and not is_shift)
            if not angles:
                break
    name = _NAME_BEFORE.search(code, max(at - 500, 0), at)
    return name.start() if name else None


def _launcher(entry: Entry, parameters: list[str]) -> tuple[str, str]:
    """The declaration and the body of `aclrtlaunch_NAME`, which takes a struct by its address."""
    declared, given = ["uint32_t ututil_blocks", "void* ututil_stream"], []
    for each, text in zip(entry.parameters, parameters, strict=True):
        kind = re.sub(rf"\b{each.name}\b(?!\s*::)|&|\b__\w+__\b", "", text).strip()
        if each.is_pointer:
            declared.append(f"const void* {each.name}")
            given.append(f"({kind}){each.name}")
        elif _NUMBER.fullmatch(kind):
            declared.append(f"{kind} {each.name}")
            given.append(each.name)
        else:
            declared.append(f"const void* {each.name}")
            given.append(f"*({kind}*){each.name}")
    call = f"::{entry.name}({', '.join(given)})"
    body = f"{{ ::ututil::channel::configure(ututil_blocks, nullptr, ututil_stream); {call}; return 0; }}"
    return f"uint32_t aclrtlaunch_{entry.short_name}({', '.join(declared)})", body


def _edited(text: str, edits: list[_Edit]) -> str:
    parts, done = [], 0
    for start, stop, replacement in edits:
        if start >= done:  # and not inside a body that has gone
            lines = text[start:stop].split("\n")
            # A `#pragma unroll` goes with its loop.
            rest = [line if DIRECTIVE.match(line) and "pragma" not in line else "" for line in lines[1:]]
            parts += [text[done:start], "\n".join([replacement, *rest])]
            done = stop
    return "".join([*parts, text[done:]])


def template_arguments(entry: Entry, instance: str) -> tuple[str, ...]:
    """From the compiler's name for an instance, such as `void add(T*) [with T = float; int N = 8]`."""
    if not entry.is_template or not (listed := re.search(r"\[(?:with )?([^\[\]]* = .*)\]$", instance)):
        return ()
    spelled = re.sub(r"\(anonymous namespace\)::|\{anonymous\}::|<unnamed>::", "", listed[1])
    arguments, depth, start = [], 0, 0
    for token in re.finditer(r"'(?:\\.|[^'\\])+'|[][(){}<>,;]|$", spelled):
        depth += (token[0] in ("(", "<", "[", "{")) - (token[0] in (")", ">", "]", "}"))
        if not token[0] or (depth == 0 and token[0] in (",", ";")):
            name, _, value = spelled[start : token.start()].partition(" = ")
            start = token.end()
            # g++ goes on to explain the typedefs in the signature.
            if re.search(rf"[\w>.&*]\s*\b{re.escape(name.split()[-1].strip('.&*'))}\s*[,>=]", entry.head):
                arguments.append(value[1:-1] if value.startswith(("<", "{")) else value)
    return tuple(filter(None, arguments))
