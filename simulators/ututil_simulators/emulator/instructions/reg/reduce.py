"""Reductions of a register: whole, by block or by pair. Results fill the lowest lanes, zero the rest."""

from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import is_floating, limits_of
from ututil_simulators.emulator.instructions.declarations import FLOATS, LONG
from ututil_simulators.emulator.instructions.reg.masking import Active, active_lanes, rest_zeroed, spared
from ututil_simulators.emulator.instructions.reg.registers import Register, numbers, register_instruction
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand
from ututil_simulators.emulator.numerics.lanewise import Compute, tree_sum, with_overflow_mode


def _neutral(kind: str, dtype: np.dtype) -> Any:
    if kind == "SUM":
        return dtype.type(0)
    if is_floating(dtype):
        return dtype.type(-np.inf if kind == "MAX" else np.inf)
    return dtype.type(limits_of(dtype).min if kind == "MAX" else limits_of(dtype).max)


class _Groups:
    """The groups of a register's lanes that have an active one, as the rows of an operand."""

    def __init__(self, src: Register, active: Active, width: int, neutral: Any) -> None:
        chosen = np.zeros((src.count // width, width), bool)
        chosen.flat[numbers(active.on)] = True
        used = chosen.any(axis=1)
        self.used, self.empty = np.flatnonzero(used), np.flatnonzero(~used)
        self._chosen, self._neutral = chosen[used], neutral
        # A masked-off lane rereads an active one of its group, so that its own garbage plays no part.
        lanes = np.where(self._chosen, np.arange(width), self._chosen.argmax(axis=1)[:, None])
        self.sources: tuple[Operand, ...] = (
            src.read()[self.used[:, None] * width + lanes]
            if len(active.off)
            else src.read().grid(chosen.shape, (width, 1)),
            *active.deciding(self.used[:, None] * width + np.arange(width)),
        )

    def effect(self, target: Operand, reduce: Compute) -> Effect:
        return Effect(
            target, self.sources, lambda values, *_: reduce(np.where(self._chosen, values, self._neutral))
        )


@register_instruction("Reduce", types=f"i16 u16 i32 u32 {LONG} {FLOATS}")
@register_instruction("ReduceDataBlock", types=f"i16 u16 i32 u32 {FLOATS}")
@register_instruction("PairReduceElem", types=FLOATS)
def reduce(core: Core, dst: Register, src: Register, mask: Register, kind: str) -> None:
    """The maximum or minimum of a whole register is followed by its lane's number, as raw bits."""
    widths = {"Reg::Reduce": src.count, "Reg::ReduceDataBlock": BLOCK // src.dtype.itemsize}
    width, neutral = widths.get(core.call, 2), _neutral(kind, src.dtype)
    (src,), effects = spared(core, [src], dst)
    groups = _Groups(src, active_lanes(mask, src.count), width, neutral)
    target, results = dst.write(), src.count // width
    add, find = with_overflow_mode(core, dst.dtype, np.add), np.argmax if kind == "MAX" else np.argmin

    def compute(values: np.ndarray) -> np.ndarray:
        if kind == "SUM":
            return tree_sum(values.astype(dst.dtype), add)
        return np.take_along_axis(values, find(values, axis=-1, keepdims=True), axis=-1)

    if len(groups.used):
        effects.append(
            groups.effect(target[groups.used[:, None]], with_overflow_mode(core, dst.dtype, compute))
        )
    if len(groups.empty):
        effects.append(Effect(target[groups.empty], (), lambda: neutral))
    if kind != "SUM" and results == len(groups.used) == 1:
        place = dst.write(UNSIGNED[dst.dtype.itemsize]).grid((1, 1), (1, 1), 1)
        effects.append(groups.effect(place, lambda values: find(values, axis=-1, keepdims=True)))
        results = 2
    core.execute("V", *effects, *rest_zeroed(target, range(results)))


@register_instruction("Histograms")
def histograms(core: Core, dst: Register, src: Register, mask: Register, bins: str, kind: str) -> None:
    """Adds the counts of the lower or the upper 128 byte values to `dst`."""
    active, first = active_lanes(mask, src.count), 0 if bins == "BIN0" else dst.count
    counted = numbers(active.on)[None, :]
    sources = (
        dst.read().grid((dst.count, 1), (1, 1)),
        src.read(UNSIGNED[1])[counted],
        *active.deciding(counted),
    )

    def compute(old: np.ndarray, values: np.ndarray, *_: np.ndarray) -> np.ndarray:
        counts = np.bincount(values.ravel(), minlength=256)
        return old + (counts if kind == "FREQUENCY" else counts.cumsum())[first : first + dst.count, None]

    core.execute("V", Effect(dst.write().grid((dst.count, 1), (1, 1)), sources, compute))
