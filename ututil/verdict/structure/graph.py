"""The same dataflow, whatever the order of independent instructions and whichever buffers carry it.

Every instruction gets a hash of what it does and of where each byte that it reads came from. Beside each
memory lies a shadow that says, for every byte, which result it holds. Two runs have the same dataflow if
each core has the same hashes. Flags and barriers carry no data, so they play no part.
"""

import math
from collections import Counter, defaultdict
from functools import lru_cache

import numpy as np
import xxhash

from ututil.verdict.structure.trace import Access, Difference, Operand, Region, Step, Trace
from ututil_dumps.base.dtypes import itemsize
from ututil_dumps.base.errors import InputError

_CELL = np.dtype(np.uint32)
_ODD = np.uint32(0x9E3779B1)  # multiplying by it loses nothing


@lru_cache(maxsize=4096)
def _grid(access: Access) -> tuple[int, tuple[tuple[int, int], ...], int]:
    """The bytes touched: the first, the (count, stride) of each outer dimension, and the length of a run."""
    if not access.layout or access.layout.startswith("~") or access.high == access.low:
        return access.low, (), access.high - access.low
    strides = map(int, access.layout.split("x"))
    outer = [(n, stride) for n, stride in zip(access.shape, strides, strict=True) if n > 1 and stride]
    run = itemsize(access.dtype)
    while outer and outer[-1][1] == run:
        run *= outer.pop()[0]
    return 0, tuple(outer), run


def _is_sparse(access: Access) -> bool:
    """Whether it touches only some of its bytes, and the dumps do not say which."""
    if not access.layout.startswith("~"):
        return False
    count, span = math.prod(access.shape), access.high - access.low
    if access.dtype == "bit":
        return count != 8 * span
    # Scalar accesses are listed as uint8, whatever their width.
    widths = (1, 2, 4, 8) if access.dtype == "uint8" else (itemsize(access.dtype),)
    return all(span != count * width for width in widths)


def _data_steps(trace: Trace) -> list[tuple[str, Step]]:
    """In the order in which they ran."""
    lists = ((core, steps) for core, by_pipe in trace.cores.items() for steps in by_pipe.values())
    found = [(core, step) for core, steps in lists for step in steps if step.moves_data]
    return sorted(found, key=lambda entry: entry[1].tick)


def _written_operands(steps: list[tuple[str, Step]]) -> list[Operand]:
    """The distinct operands in regions that something writes. The other regions need no shadow."""
    operands = {operand for _, step in steps for operand in step.operands}
    written = {region for access, region, _ in operands if access.written}
    return [operand for operand in operands if operand.region in written]


def _grains(operands: list[Operand]) -> dict[str, int]:
    """By memory, the most bytes that every access treats as one. A shadow needs only one cell for them."""
    grains: dict[str, int] = defaultdict(int)
    for access, region, offset in operands:
        first, outer, run = _grid(access)
        strides = (stride for _, stride in outer)
        grains[region.memory] = math.gcd(grains[region.memory], offset + first, run, *strides)
    return {memory: grain or 1 for memory, grain in grains.items()}


@lru_cache(maxsize=64)
def _numbered(shape: tuple[int, ...]) -> np.ndarray:
    return (np.arange(math.prod(shape), dtype=_CELL) * _ODD).reshape(shape)


class _Shadow:
    def __init__(self, grains: dict[str, int], operands: list[Operand]) -> None:
        self._grains = grains
        reach: dict[Region, int] = defaultdict(int)
        for access, region, offset in operands:
            reach[region] = max(reach[region], offset + access.high)
        # 0 stands for what was there at the start.
        self._cells = {
            region: np.zeros(reach[region] // grains[region.memory] + 1, _CELL) for region in reach
        }
        self._sparse: dict[tuple[Region, int, str], tuple[int, int]] = {}
        self._view = lru_cache(maxsize=4096)(self._make_view)

    def _make_view(self, operand: Operand) -> np.ndarray:
        grain, (first, outer, run) = self._grains[operand.region.memory], _grid(operand.access)
        cells, start = self._cells[operand.region], (operand.offset + first) // grain
        if not outer:
            return cells[start : start + run // grain]
        shape = (*(count for count, _ in outer), run // grain)
        strides = (*(stride // grain * _CELL.itemsize for _, stride in outer), _CELL.itemsize)
        return np.ndarray(shape, _CELL, cells, start * _CELL.itemsize, strides)

    def origin(self, operand: Operand) -> int:
        """A hash of where the operand's bytes came from; 0 if nothing has written any of them."""
        if operand.region not in self._cells or not np.count_nonzero(view := self._view(operand)):
            return 0
        found = xxhash.xxh3_64_intdigest(view.tobytes())
        # A masked read of an untouched masked write sees that write alone, whatever lies between the lanes.
        left, result = self._sparse.get((operand.region, operand.offset, operand.access.layout), (None, 0))
        return result if left == found else found

    def write(self, operand: Operand, result: int) -> None:
        view = self._view(operand)
        if _is_sparse(operand.access):
            view[...] = view * _ODD ^ (_numbered(view.shape) + (result & 0xFFFFFFFF))
            key = (operand.region, operand.offset, operand.access.layout)
            self._sparse[key] = xxhash.xxh3_64_intdigest(view.tobytes()), result
        else:
            np.add(_numbered(view.shape), result & 0xFFFFFFFF, out=view)


def _number(steps: list[tuple[str, Step]], shadow: _Shadow) -> dict[str, list[tuple[Step, int]]]:
    """Each core's instructions with their hashes."""
    nodes: dict[str, list[tuple[Step, int]]] = defaultdict(list)
    for core, step in steps:
        node, target = hash((step.pipe, step.name, step.constants)), None
        # An instruction is a series of assignments, each listed as its target and then its sources.
        for operand in step.operands:
            access, region, offset = operand
            if access.written:
                if target:
                    shadow.write(target, node)
                target = operand
            # What a store to an argument overwrites matters too: of two stores, the later one stays.
            origin = shadow.origin(operand) if region.anchor or not access.written else 0
            node = hash((node, access, region.memory, region.anchor, region.anchor and offset, origin))
        if target:
            shadow.write(target, node)
        nodes[core].append((step, node))
    return nodes


def _unmatched(nodes: list[tuple[Step, int]], others: list[tuple[Step, int]]) -> list[int]:
    available = Counter(node for _, node in others)
    unmatched = []
    for index, (_, node) in enumerate(nodes):
        available[node] -= 1
        if available[node] < 0:
            unmatched.append(index)
    return unmatched


def _first_difference(
    core: str, ours: list[tuple[Step, int]], theirs: list[tuple[Step, int]]
) -> Difference | None:
    """All that the first unmatched instruction reads on its core is matched, so the change is its own."""
    mine, yours = _unmatched(ours, theirs), _unmatched(theirs, ours)
    steps, other_steps = [step for step, _ in ours], [step for step, _ in theirs]
    if mine and yours:
        step = steps[mine[0]]
        what = (
            f"instruction {step.number}, {step.name or step.pipe}, has other operands or reads other results"
        )
        if step.name != (name := other_steps[yours[0]].name):
            what = f"instruction {step.number}, {step.name}, has no match; the other run has {name} instead"
        return Difference(core, what, steps, mine[0], other_steps, yours[0])
    if mine:
        what = f"only this run has instruction {steps[mine[0]].number}, {steps[mine[0]].name}"
        return Difference(core, what, steps, mine[0], other_steps, None)
    if yours:
        what = (
            f"only the other run has instruction {other_steps[yours[0]].number}, {other_steps[yours[0]].name}"
        )
        return Difference(core, what, steps, None, other_steps, yours[0])
    return None


def differences(this: Trace, other: Trace) -> list[Difference]:
    """The first on each core that has one, the earliest first, since the others may only inherit it."""
    steps = [_data_steps(trace) for trace in (this, other)]
    if not any(steps):
        raise InputError("neither run's dumps have an instruction that moves data, so there is no dataflow")
    operands = [_written_operands(own) for own in steps]
    grains = _grains(operands[0] + operands[1])
    ours, theirs = (_number(steps[side], _Shadow(grains, operands[side])) for side in (0, 1))
    found = (_first_difference(core, ours.get(core, []), theirs.get(core, [])) for core in ours | theirs)
    return sorted(
        filter(None, found), key=lambda d: math.inf if d.this_at is None else d.this[d.this_at].tick
    )
