"""How a mask chooses lanes, and the effects of an instruction that works on those alone.

Masked-off lanes are left out of the operands, so the garbage that they often hold goes nowhere. Where the
mask depends on data, a lanewise instruction computes every lane aside and then selects, so that its effects
are the same in every turn of a loop.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.reg.registers import (
    VL,
    Index,
    Register,
    RegisterFile,
    Row,
    numbers,
    spread,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Flow, unchanged
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.registry import running_core
from ututil_simulators.emulator.numerics.lanewise import Compute


class Active(NamedTuple):
    on: Index
    off: Index
    mask: Row | None = None  # a lane for each of the instruction's, if the choice depends on data
    aside: Memory | None = None  # if all lanes count as on: where their results wait for the mask

    def deciding(self, index: Index) -> tuple[Operand, ...]:
        """The mask as a further source of these lanes, which it spoils if it is arbitrary itself."""
        return () if self.mask is None else (self.mask[index],)


def active_lanes(mask: Register | None, count: int, first_bit: int = 0) -> Active:
    """Each of `count` lanes has an equal share of the mask's bits, of which one counts."""
    if mask is None:
        return Active(range(count), range(0))
    bits = mask.read()[range(first_bit, VL, VL // count)]
    on, off = _split(bits.load().tobytes())
    if not mask.storage.fixed:
        running_core().regular = False
    return Active(on, off, None if mask.storage.fixed else Row(bits))  # type: ignore[arg-type]


def computed_lanes(
    core: Core, dst: Register, mask: Register | None, count: int, first_bit: int = 0
) -> Active:
    """As `active_lanes`, for a lanewise instruction that makes its effects with `masked`."""
    if mask is None or mask.storage.fixed:
        return active_lanes(mask, count, first_bit)
    bits = Row(mask.read()[range(first_bit, VL, VL // count)])  # type: ignore[arg-type]
    return Active(range(count), range(0), bits, core.state(RegisterFile).spare(dst, 0).write().all.memory)


@functools.lru_cache(maxsize=1024)
def _split(bits: bytes) -> tuple[Index, Index]:
    chosen = np.frombuffer(bits, np.uint8) != 0
    return _as_range(np.flatnonzero(chosen)), _as_range(np.flatnonzero(~chosen))


def _as_range(lanes: np.ndarray) -> Index:
    """A range where the lanes are evenly spaced, which makes for cheaper operands."""
    if not len(lanes):
        return range(0)
    even = range(int(lanes[0]), int(lanes[-1]) + 1, int(lanes[1] - lanes[0]) if len(lanes) > 1 else 1)
    return even if np.array_equal(lanes, numbers(even)) else lanes


def _zero(*mask: np.ndarray) -> int:
    return 0


def _selected(mask: np.ndarray, results: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    return np.where(mask, results, np.zeros((), results.dtype) if others is None else others)


def zeroed(target: Row, index: Index, *deciding: Operand) -> list[Effect]:
    return [Effect(target[index], deciding, _zero)] if len(index) else []


def rest_zeroed(target: Row, written: Index) -> list[Effect]:
    rest = np.ones(target.count, np.uint8)
    rest[numbers(written)] = 0
    return zeroed(target, _split(rest.tobytes())[0])


def copied(target: Operand, source: Operand) -> Effect:
    return Effect(target, (source,), unchanged, "bits")


def on_active(
    active: Active, target: Operand, sources: Sequence[Operand], compute: Compute, flow: Flow = "lanes"
) -> list[Effect]:
    """The effect on the active lanes, which the operands have been cut to."""
    if not len(active.on):
        return []
    if active.mask is None:
        return [Effect(target, tuple(sources), compute, flow)]
    return [Effect(target, (*sources, *active.deciding(active.on)), lambda *values: compute(*values[:-1]))]


def masked(
    active: Active,
    target: Row,
    sources: Sequence[Operand],
    compute: Compute,
    merging: bool = False,
    flow: Flow = "lanes",
) -> list[Effect]:
    """Compute the active lanes of `target`, and clear or keep the others."""
    if active.mask and active.aside:
        dst = target[active.on]
        results = dst.moved(0)
        results.memory = active.aside
        choices = (active.mask.all, results, dst) if merging else (active.mask.all, results)
        return [Effect(results, tuple(sources), compute, flow), Effect(dst, choices, _selected, "select")]
    effects = on_active(active, target[active.on], sources, compute, flow)
    return effects if merging else effects + zeroed(target, active.off, *active.deciding(active.off))


def destination(dst: Register, mode: str) -> Row:
    if mode == "MERGING":
        dst.read()
    return dst.write()


def every_nth(row: Row, step: int, first: int = 0) -> Row:
    return row if step == 1 else Row(row[spread(range(row.count // step), step, first)])  # type: ignore[arg-type]


def spared(
    core: Core, sources: Sequence[Register], *targets: Register
) -> tuple[list[Register], list[Effect]]:
    """For an instruction of several steps: its sources, with a copy for each that a step would overwrite."""
    kept, copies = list(sources), []
    for index, source in enumerate(sources):
        if any(source.storage is target.storage for target in targets):
            kept[index] = core.state(RegisterFile).spare(source, index)
            copies.append(copied(kept[index].write().all, source.read().all))
    return kept, copies
