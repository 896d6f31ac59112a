"""Finds what a host compiler takes and the device's compiler refuses.

The compiler's listing says which functions exist and what they do. The text adds only what that compiler
cannot know: the qualifiers, and whether a conversion was spelled out.
"""

import bisect
import functools
import graphlib
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec

from ututil_dumps.base.findings import Finding
from ututil_dumps.base.patterns import lazy_pattern
from ututil_simulators.ascendc import address_spaces, casts, simt_text, unused_loads
from ututil_simulators.ascendc.scan import Scan
from ututil_simulators.chips import Chip
from ututil_simulators.toolchain import listing, source
from ututil_simulators.toolchain.compiler import find_compiler
from ututil_simulators.toolchain.diagnostics import Diagnostic
from ututil_simulators.toolchain.listing import Listing, Step
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import closing

READERS = (
    __file__,
    address_spaces.__file__,
    casts.__file__,
    unused_loads.__file__,
    listing.__file__,
    source.__file__,
)

Rule = Literal["host", "math", "library", "heap", "double", "unsigned", "space", "virtual", "recursion"]
# What each says, with {} for its subject, and its remedy.
_WORDING: dict[Rule, tuple[str, str]] = {
    "host": (
        "{} has no __aicore__, so it is a host function, which device code cannot call",
        "Declare it `__aicore__ inline`.",
    ),
    "math": (
        "{} is a function of the host's math library, which device code cannot call",
        "Use a vector call on a LocalTensor, or compute the value on the host and pass it in the tiling.",
    ),
    "library": (
        "{} is part of the C++ standard library, which device code cannot use",
        "Use plain arrays and loops, or a LocalTensor.",
    ),
    "heap": ("device code has no heap, so it cannot use {}", "Use a local variable, or a TBuf."),
    "double": ("device code cannot compute with double, or convert to or from it", "Use float."),
    "unsigned": (
        "this chip's compiler refuses a cast {}",
        "Go through a signed type, as in `(float)(int64_t)n` or `(uint32_t)(int64_t)x`.",
    ),
    "space": (
        "{} points to GM, and this conversion drops __gm__",
        "Keep the qualifier in each cast, variable and parameter, as in `(__gm__ float*)x`.",
    ),
    "virtual": ("{} is virtual, and device code has no virtual functions", "Choose the code by a template."),
    "recursion": ("{} calls itself, and device code has no recursion", "Write it as a loop."),
}
# An optimiser may remove a recursion, and only the text shows an address space.
_WARNINGS = ("space", "recursion")

_QUALIFIER = r"\b(?:__(?:aicore|host_aicore|global|sim[dt]_\w+|callee)__|aicore)\b"
_MATH = lazy_pattern(
    r"(?:a?(?:sin|cos|tan)h?|atan2|exp(?:2|m1)?|log(?:2|10|1p)?|pow|cbrt|hypot|erfc?|[lt]gamma|fmod"
    r"|floor|ceil|l{0,2}round|trunc|l{0,2}rint|nearbyint|ldexp|frexp|modf|fmax|fmin|copysign|remainder)f?"
)
# Those that are not constexpr, for the device's compiler takes such as std::min and std::numeric_limits.
_STANDARD = lazy_pattern(
    r"vector|deque|list|(?:unordered_)?(?:multi)?(?:map|set)|queue|stack|function|(?:unique|shared)_ptr"
    r"|basic_\w+|(?:stable_|partial_)?sort|nth_element|fill(?:_n)?|copy(?:_n)?|accumulate|reverse|swap|iota"
)
_CONSTRUCTOR = lazy_pattern(r"C[12][EI]")
_HEAP = lazy_pattern(r"(?P<new>_Zn[wa]m)|(?:m|c|re)alloc")
_IN_STD = lazy_pattern(r"_ZN?K?St(?:3__1|7__cxx11)?(\d+)")
# Under clang, half is a class with a constructor for each type.
_HALF_FROM_UNSIGNED = lazy_pattern(r"_ZN6ututil7Float16ILi\dEEC[12]I[hjmty]v")
_FROM_UNSIGNED = "from an unsigned integer to a floating type"
_TO_UNSIGNED = "from a floating type to an unsigned integer"
_OURS = lazy_pattern(r"_ZN?K?(?:7AscendC|6ututil)|ututil|__\w*san_")
_MOST = 50


class Breach(msgspec.Struct, frozen=True):
    rule: Rule
    file: str
    line: int
    subject: str = ""


class Review(msgspec.Struct):
    """Of one compiled kernel."""

    breaches: list[Breach]
    calls: dict[str, tuple[str, int]]  # where each function is first called that the user has not defined
    unused_loads: set[tuple[str, int]]  # lines


def findings_of(reviews: Iterable[Review], chip: Chip) -> list[Finding]:
    """One for each line and rule, though a kernel may be built for two kinds of core."""
    breaches = {(each.file, each.line, each.rule): each for one in reviews for each in one.breaches}
    return [
        Finding(
            kind="device-compiler",
            severity="warning" if each.rule in _WARNINGS else "error",
            file=each.file,
            line=each.line,
            message=_WORDING[each.rule][0].format(each.subject),
            source=Diagnostic(each.file, each.line, "").source,
            fix=_WORDING[each.rule][1],
        )
        for each in breaches.values()
        if each.rule != "unsigned" or not chip.casts_unsigned_to_float
    ][:_MOST]


class _Function(NamedTuple):
    """A definition in the text."""

    name: str
    head: str
    start: int
    stop: int


def review(scan: Scan, text: str, compiled: Listing) -> Review:
    """`text` is what the compiler was given."""
    unit = Preprocessed(text)
    reader = _Reader(scan, unit, compiled)
    calls = {
        step.callee: (step.file, step.line)
        for steps in reversed(compiled.values())
        for step in reversed(steps)
        if step.callee and step.callee not in compiled and not _OURS.match(step.callee)
    }
    # A variable has no step of its own, so it stands at its declaration.
    declared = re.finditer(r"\bextern\s+[\w\s:<>*&]*?(\w+)\s*(?:\[[^;]*)?;", unit.code)
    calls |= {each[1]: unit.place(each.start()) for each in declared}
    return Review(
        sorted(set(reader.breaches()), key=lambda each: (each.file, each.line, each.rule, each.subject)),
        calls,
        reader.unused_loads(),
    )


class _Reader:
    def __init__(self, scan: Scan, unit: Preprocessed, compiled: Listing) -> None:
        self._scan, self._unit, self._code, self._compiled = scan, unit, unit.code, compiled
        self._has_threads = simt_text.is_included(scan.header)
        self._lines: dict[tuple[str, int], list[range]] = {}
        files = {steps[0].file for steps in compiled.values() if steps}
        for at, stop, (file, first) in unit.pieces():
            for line, text in enumerate(self._code[at:stop].split("\n") if file in files else (), first):
                if text.strip():
                    self._lines.setdefault((file, line), []).append(range(at, at + len(text)))
                at += len(text) + 1
        self._functions = list(_definitions(self._code))
        self._starts = [each.start for each in self._functions]
        self._defined = {symbol: each for symbol in compiled if (each := self._definition(symbol))}

    def _offset(self, step: Step) -> int | None:
        copies = self._lines.get((step.file, step.line), ())
        return next((each[step.column - 1] for each in copies if 0 < step.column <= len(each)), None)

    def _definition(self, symbol: str) -> _Function | None:
        """None for what the compiler wrote by itself. A lambda belongs to the function around it."""
        for step in reversed(self._compiled[symbol]):
            if (at := self._offset(step)) is not None and (index := bisect.bisect(self._starts, at)):
                function = self._functions[index - 1]
                if at < function.stop and (function.name in symbol or function.name == "operator"):
                    return function
        return None

    def unused_loads(self) -> set[tuple[str, int]]:
        finder = unused_loads.UnusedLoads(self._unit, self._functions, self._compiled)
        return {line for function in set(self._defined.values()) for line in finder.lines_in(function)}

    def breaches(self) -> Iterator[Breach]:
        on_device = {
            symbol: each for symbol, each in self._defined.items() if re.search(_QUALIFIER, each.head)
        }
        for symbol, function in on_device.items():
            steps = {each for each in self._compiled[symbol] if not self._makes_member(symbol, each)}
            for step in steps:
                if step.action not in ("other", "floating") and (found := self._judge(step, steps)):
                    yield Breach(found[0], step.file, step.line, found[1])
            if re.search(r"\bvirtual\b", function.head):
                yield Breach("virtual", *self._place(function), function.name)
            if not self._has_threads:
                yield from self._dropped_spaces(function, self._compiled[symbol])
        yield from self._recursion(on_device)

    def _makes_member(self, caller: str, step: Step) -> bool:
        """A shipped operator has a member whose constructor has no qualifier, so that is allowed."""
        if not (_CONSTRUCTOR.search(caller) and _CONSTRUCTOR.search(step.callee or "")):
            return False
        function, callee = self._defined[caller], self._callee(step.callee)
        return bool(callee and callee.name not in self._code[function.start : function.stop])

    def _callee(self, symbol: str) -> _Function | None:
        # g++ calls a constructor or destructor by one of its names, and defines it under another.
        return self._defined.get(symbol) or self._defined.get(re.sub(r"([CD])1(?=[EI])", r"\g<1>2", symbol))

    def _place(self, function: _Function) -> tuple[str, int]:
        return self._unit.place(function.start + function.head.find(function.name))

    def _judge(self, step: Step, steps: set[Step]) -> tuple[Rule, str] | None:
        if step.action == "call":
            return self._judge_call(step)
        if (at := self._offset(step)) is None:
            return None
        if step.action == "double":
            return ("double", "") if not self._has_threads and self._names_double(at) else None
        to_floating = step.action == "from unsigned"
        if find_compiler().is_clang:
            floating = (
                self._offset(each) or 0 for each in steps if to_floating and each.action == "floating"
            )
            is_spelled = casts.is_spelled_for_clang(self._code, at, floating)
        else:
            is_spelled = casts.is_spelled_for_gcc(self._code, at, to_floating=to_floating)
        # Production kernels have `1.0f / count`, so a conversion that is only implied is taken.
        return ("unsigned", _FROM_UNSIGNED if to_floating else _TO_UNSIGNED) if is_spelled else None

    def _judge_call(self, step: Step) -> tuple[Rule, str] | None:
        symbol = step.callee
        if callee := self._callee(symbol):
            if not self._is_hosts(callee):
                return None
            file, line = self._place(callee)
            where = f"line {line}" if file == step.file else f"{file.rpartition('/')[2]}:{line}"
            return "host", f"{callee.name} ({where})"
        if _HALF_FROM_UNSIGNED.match(symbol):
            is_cast = (at := self._offset(step)) is not None and casts.is_to_half(self._code, at)
            return ("unsigned", _FROM_UNSIGNED) if is_cast else None
        if symbol in ("rand", "srand"):
            return "library", symbol
        if heap := _HEAP.fullmatch(symbol):
            return "heap", "new" if heap["new"] else symbol
        in_std = _IN_STD.match(symbol)
        name = symbol[in_std.end() : in_std.end() + int(in_std[1])] if in_std else symbol
        if symbol in self._compiled or (at := self._offset(step)) is None:
            return None
        statement = self._statement(at)
        if in_std and _STANDARD.fullmatch(name):
            # One line for an object, and not one for each use of it.
            name = name.removeprefix("basic_")
            return ("library", f"std::{name}") if name in statement or name == "ostream" else None
        if _MATH.fullmatch(name):
            spelled = re.search(rf"\b(std\s*::\s*)?{name}f?\b", statement)
            # Threads have functions of these names.
            if spelled and (spelled[1] or not self._has_threads):
                return "math", "".join(spelled[0].split())
        return None

    def _is_hosts(self, function: _Function) -> bool:
        if re.search(rf"{_QUALIFIER}|\bconstexpr\b", function.head) or "__aicore__" in self._scan.macros:
            return False
        # A declaration may have the qualifier for it.
        declared = rf"{_QUALIFIER}[^;{{}}(]*\b{function.name} ?\([^;{{}}]*;"
        return not re.search(declared, self._scan.code)

    def _statement(self, at: int) -> str:
        start = max(self._code.rfind(mark, 0, at) for mark in ";{}") + 1
        if self._code[max(start - 8, 0) : start].replace(" ", "").endswith("={"):  # in a list of values
            return self._statement(start - 2)
        return self._code[start : self._code.find(";", at)]

    def _names_double(self, at: int) -> bool:
        """A literal such as 0.5 is a double to our compiler alone, and so is a constant that holds one."""
        words = set(re.findall(r"\w+", self._statement(at)))
        if words & self._double_types:
            return "constexpr" not in words
        function = self._functions[bisect.bisect(self._starts, at) - 1]
        near = self._code[function.start : function.stop]
        # Its own variables, and members that no function declares.
        return bool(words & (self._double_variables(near) | self._double_members))

    @functools.cached_property
    def _double_types(self) -> set[str]:
        aliases = listing.aliases_in(self._scan.code)
        return {"double", *(name for name in aliases if aliases[name] == "double")}

    def _double_variables(self, code: str) -> set[str]:
        declared = re.findall(rf"(const(?:expr)?\s+)?\b(?:{'|'.join(self._double_types)})[\s*&]+(\w+)", code)
        return {name for constant, name in declared if not constant}

    @functools.cached_property
    def _double_members(self) -> set[str]:
        return self._double_variables(self._outside)

    @functools.cached_property
    def _outside(self) -> str:
        """The code between the functions."""
        stops = [0, *(each.stop for each in self._functions)]
        between = zip(stops, [*self._starts, len(self._code)], strict=True)
        return " ".join(" ".join(self._code[start:stop].split()) for start, stop in between)

    def _dropped_spaces(self, function: _Function, steps: list[Step]) -> Iterator[Breach]:
        live = {step.line for step in steps}
        for at, pointer in self._spaces.dropped(function.start, function.stop):
            file, line = self._unit.place(at)
            if line in live:
                yield Breach("space", file, line, pointer)

    @functools.cached_property
    def _spaces(self) -> address_spaces.AddressSpaces:
        heads: dict[str, list[str]] = {}
        for each in self._functions:
            heads.setdefault(each.name, []).append(each.head)
        return address_spaces.AddressSpaces(self._code, self._outside, heads)

    def _recursion(self, on_device: dict[str, _Function]) -> Iterator[Breach]:
        calls = {
            symbol: {step.callee: step for step in self._compiled[symbol] if step.callee in on_device}
            for symbol, function in on_device.items()
            if "constexpr" not in function.head
        }
        try:
            graphlib.TopologicalSorter(calls).prepare()
        except graphlib.CycleError as error:
            callee, caller = error.args[1][:2]
            step = calls[caller][callee]
            yield Breach("recursion", step.file, step.line, on_device[callee].name)


def _definitions(code: str) -> Iterator[_Function]:
    """The outermost functions, in classes too."""
    start = at = 0
    while mark := re.compile(r"[;{}(]").search(code, at):
        at = closing(code, mark.start()) + 1 if mark[0] == "(" else mark.end()
        if mark[0] == "(":
            continue
        head = code[start : mark.start()]
        if mark[0] == "{" and "(" in head and (name := _function_name(head)):
            at = closing(code, mark.start()) + 1
            if re.compile(r"\s*[,{]").match(code, at):  # that was a member's initialiser
                continue
            yield _Function(name, head, start, at)
        start = at


def _function_name(head: str) -> str | None:
    if re.search(r"\boperator\b", head):
        return "operator"
    while (plainer := re.sub(r"<[^<>]*>", " ", head)) != head:
        head = plainer
    head = re.sub(
        r"\b(?:__attribute__|alignas|decltype|__\w+__)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", "", head
    )
    named = re.search(r"(\w+)\s*\(", head)
    is_other = named and re.search(
        r"=|\b(?:class|struct|union|enum|namespace)\s+\w+\s*:(?!:)", head[: named.start()]
    )
    return named[1] if named and not is_other else None
