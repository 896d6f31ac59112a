"""Reads the compiler's coverage notes (.gcno): each function's blocks, their lines, and the arcs between.

g++ and clang count only the arcs outside a spanning tree. The others follow, since what enters a block
leaves it.
"""

import functools
import io
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ututil_dumps.base.reach import Branch, Line, Reach
from ututil_simulators.toolchain.compiler import is_users, source_name

_FUNCTION, _ARCS, _LINES = 0x01000000, 0x01430000, 0x01450000
_ON_TREE, _FAKE, _FALLS_THROUGH = 1, 2, 4  # a fake arc leaves the function from a call that may not return
_ENTRY, _EXIT = 0, 1
_GENERATED = re.compile(r"ututil_|_GLOBAL__|_Z\d+__static_initialization|__cxx_global")
_LLVM_FUNCTION = re.compile(r'^define [^@\n]*@"?([^"(]+)"?\(.*\{\n((?:.*\n)*?)\}', re.M)
_LLVM_ASIDE = re.compile(r"@__ubsan_handle|= landingpad ")
_LLVM_CLEANING_UP = re.compile(
    r"(?:br i1|switch i32) %(?:cleanup\.|nrvo|guard\.|isnull|arraydestroy|arrayctor)"
)
_GCC_FUNCTION = re.compile(r"^;; Function .* \((\S+), funcdef_no", re.M)
_GCC_SHIFT = re.compile(r":(\d+):\d+(?: discrim \d+)?\] \w*__ubsan_handle_shift")


class Arc(NamedTuple):
    source: int
    target: int
    flags: int


@dataclass
class Graph:
    symbol: str
    arcs: list[Arc] = field(default_factory=list)
    lines: dict[int, list[Line | None]] = field(default_factory=dict)  # by block; None is not the user's
    aside: set[int] = field(default_factory=set)  # blocks that handle an exception or a sanitizer's finding
    implied: set[int] = field(default_factory=set)  # blocks that end in a decision that nobody wrote


class _Words(io.BytesIO):
    unit = 4  # of lengths; bytes from g++ 12

    def number(self) -> int:
        return int.from_bytes(self.read(4), "little")

    def sized(self) -> bytes:
        return self.read(self.number() * self.unit)

    def text(self) -> str:
        return os.fsdecode(self.sized().rstrip(b"\0"))


def read_graphs(notes: bytes, listing: str) -> dict[int, Graph]:
    """The user's functions, by number. `listing` is LLVM's IR or GCC's SSA dump of the same compile."""
    words = _Words(notes)
    tens, units = notes[7], notes[6]  # "B22*" is 12.2 and "408*" is 4.8, written backwards
    major = (tens - ord("A")) * 10 + units - ord("0") if tens >= ord("A") else tens - ord("0")
    words.unit = 1 if major >= 12 else 4
    words.seek(16 if major >= 12 else 12)
    if major >= 9:
        words.text()  # the current folder
    if major >= 8:
        words.number()

    @functools.cache
    def users(spelled: str) -> str | None:
        name = source_name(os.path.abspath(spelled))  # noqa: PTH100
        return name if is_users(name) else None

    graphs: dict[int, Graph] = {}
    graph = Graph("")
    while tag := words.number():
        record = _Words(words.sized())
        record.unit = words.unit
        if tag == _FUNCTION:
            number, _, _ = record.number(), record.number(), record.number()
            graph = Graph(record.text())
            is_artificial = major >= 8 and record.number()
            if not is_artificial and not _GENERATED.match(graph.symbol) and users(record.text()):
                graphs[number] = graph
        elif tag == _ARCS:
            source = record.number()
            graph.arcs += [
                Arc(source, record.number(), record.number()) for _ in range(len(record.getvalue()) // 8)
            ]
        elif tag == _LINES:
            lines, file = graph.lines.setdefault(record.number(), []), None
            while (line := record.number()) or (spelled := record.text()):
                if line:
                    lines.append(Line(file, line) if file else None)
                else:
                    file = users(spelled)
    bodies = dict(_LLVM_FUNCTION.findall(listing))
    _, *parts = _GCC_FUNCTION.split(listing)
    shifts = {symbol: _GCC_SHIFT.findall(body) for symbol, body in zip(parts[::2], parts[1::2], strict=True)}
    for graph in graphs.values():
        _set_shift_checks_aside(graph, Counter(map(int, shifts.get(graph.symbol, ()))))
        for block, text in enumerate(bodies.get(graph.symbol, "").split("\n\n"), _EXIT + 1):
            if _LLVM_ASIDE.search(text):
                graph.aside.add(block)
            if _LLVM_CLEANING_UP.search(text):
                graph.implied.add(block)
    return graphs


def _set_shift_checks_aside(graph: Graph, checks: Counter[int]) -> None:
    """`checks` has their number by line. Each is a block on that line which can be bypassed."""
    targets = defaultdict[int, list[int]](list)
    for arc in graph.arcs:
        targets[arc.source] += [] if arc.flags & _FAKE else [arc.target]
    for block, ways in sorted(targets.items()):
        if len(ways) == 2 and (at := (graph.lines.get(block) or [None])[-1]) and checks[at.line]:
            for arm, other in (ways, reversed(ways)):
                if targets[arm] == [other] and set(graph.lines.get(arm, ())) == {at}:
                    graph.aside.add(arm)
                    checks[at.line] -= 1


def _arc_counts(arcs: Sequence[Arc], counted: Sequence[int]) -> list[int]:
    arcs = [*arcs, Arc(_EXIT, _ENTRY, _ON_TREE)]
    given = iter(counted)
    counts = [0 if arc.flags & _ON_TREE else next(given, 0) for arc in arcs]
    surplus = Counter[int]()  # of what enters a block over what leaves it
    unknown = defaultdict[int, set[int]](set)
    for index, arc in enumerate(arcs):
        surplus[arc.target] += counts[index]
        surplus[arc.source] -= counts[index]
        if arc.flags & _ON_TREE:
            unknown[arc.source].add(index)
            unknown[arc.target].add(index)
    leaves = list(unknown)
    while leaves:
        if len(unknown[block := leaves.pop()]) == 1:
            source, target, _ = arcs[index := unknown[block].pop()]
            other = target if block == source else source
            counts[index] = surplus[block] if block == source else -surplus[block]
            surplus[other] += surplus[block]
            unknown[other].discard(index)
            leaves.append(other)
    return counts[:-1]


def _ordinary_ways(graph: Graph) -> dict[int, list[int]]:
    """The arcs out of each block that can be reached with no exception and no finding."""
    calls = {arc.source for arc in graph.arcs if arc.flags & _FAKE} - {_ENTRY}
    ways = defaultdict[int, list[int]](list)
    for index, (source, target, flags) in enumerate(graph.arcs):
        throws = source in calls and not flags & _FALLS_THROUGH
        if not (flags & _FAKE or throws or target in graph.aside):
            ways[source].append(index)
    found, waiting = {}, [_ENTRY]
    while waiting:
        if (block := waiting.pop()) not in found:
            found[block] = ways[block]
            waiting += (graph.arcs[index].target for index in ways[block])
    return found


def _lines_from(graph: Graph, ways: dict[int, list[int]], block: int) -> Iterator[int]:
    """The lines of the first block that has any, from this one on."""
    for _ in ways:
        yield from (each.line for each in graph.lines.get(block, ()) if each)
        if graph.lines.get(block) or len(ways[block]) != 1:
            return
        block = graph.arcs[ways[block][0]].target


def reach_of(graph: Graph, counted: Sequence[int]) -> Reach:
    counts, ways, reach = _arc_counts(graph.arcs, counted), _ordinary_ways(graph), Reach()
    entered = {arc.target for arc, count in zip(graph.arcs, counts, strict=True) if count > 0}
    decisions = Counter[Line]()
    for block in sorted(ways.keys() | entered):
        lines = graph.lines.get(block, [])
        reach.lines.update(filter(None, lines))
        if block in entered:
            reach.reached.update(filter(None, lines))
        if len(ways.get(block, ())) > 1 and block not in graph.implied and lines and (at := lines[-1]):
            for way, index in enumerate(ways[block]):
                branch = Branch(*at, decisions[at], way)
                following = _lines_from(graph, ways, graph.arcs[index].target)
                reach.branches[branch] = next((line for line in following if line != at.line), 0)
                if counts[index] > 0:
                    reach.reached.add(branch)
            decisions[at] += 1
    return reach
