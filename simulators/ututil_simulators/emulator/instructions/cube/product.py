"""The cube's arithmetic, which Mmad and the Matmul object share: the product, and its way out of L0C."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_floating, is_packed, is_signed, is_small_float, limits_of
from ututil_simulators.emulator.instructions.copy.layout import ONE, Axis, Layout, cut
from ututil_simulators.emulator.machine.control import saturates_floats
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.tensors import Buffer, Tensor
from ututil_simulators.emulator.numerics.lanewise import with_overflow_mode
from ututil_simulators.emulator.numerics.small_floats import small_float_cast, widen

MX_GROUP = 32  # elements along K that share a scale
Ties = Literal["even", "away", "zero"]
Update = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Matrix(NamedTuple):
    tensor: Tensor
    layout: Layout

    def part(self, rows: tuple[int, int], columns: tuple[int, int]) -> "Matrix":
        """Each is the first index and the length."""
        return Matrix(self.tensor, Layout(self.layout.rows.part(*rows), self.layout.columns.part(*columns)))


def multiply(
    core: Core,
    dst: Matrix,
    left: Matrix,
    right: Matrix,
    start: Matrix | None,
    depth: int,
    hf32: Ties | None = None,
    scales: tuple[Matrix, Matrix] | None = None,
    indices: Matrix | None = None,
) -> Effect:
    """`dst = start + left @ right`, where `start` is `dst` itself, a row of bias or nothing.

    `scales` have the shapes of `left` and `right`, whose elements they multiply. With `indices`, of its own
    shape, `right` has only two of every four rows.

    Each `depth` products are summed in float64 and the running sum is then rounded to the accumulator's
    type. That is as fine as the documents describe the chip, and gives the same bits on every machine.
    """
    names = [str(matrix.tensor.dtype) for matrix in (left, right, dst)]
    if " ".join(names) not in core.chip.cube_types:
        raise Fault("invalid-argument", "{} cannot multiply {} by {} into {}".format(core.chip.name, *names))
    if bool(scales) != names[0].startswith("float4") and not names[0].startswith("float8"):
        how = "with" if scales else "without"
        raise Fault("invalid-argument", f"{core.chip.name} cannot multiply {names[0]} {how} MX scales")
    dtype = dst.tensor.dtype

    def numbers(values: np.ndarray, matrix: Matrix) -> np.ndarray:
        if hf32 and values.dtype == np.float32:
            values = _shortened(values, core.chip.hf32_fraction_bits, hf32)
        own = matrix.tensor.dtype
        values = _unpacked(values, matrix.layout).view(own) if is_packed(own) else values
        return widen(values, np.dtype(np.float64)) if is_small_float(own) else values.astype(np.float64)

    def compute(a: np.ndarray, b: np.ndarray, *rest: np.ndarray) -> np.ndarray:
        a, b = numbers(a[:, 0], left), numbers(b[0].T, right)
        if scales:
            a, b = a * numbers(rest[0][:, 0], scales[0]), b * numbers(rest[1][0].T, scales[1])
        if indices:
            b = _spread(b, rest[0][0].T, len(a.T))
        total = np.zeros((len(a), b.shape[1]), dtype)
        if start:
            total[...] = rest[-1][..., 0]
        exact = np.empty(total.shape)
        for first in range(0, len(b), depth):
            np.matmul(a[:, first : first + depth], b[first : first + depth], out=exact)
            if is_floating(dtype) and not (first or start):
                total[...] = np.add(exact, 0.0, out=exact)  # the same as below, and quicker in one type
            elif is_floating(dtype):
                np.add(exact, total, out=total, casting="same_kind")
            else:
                total[...] = np.clip(exact + total, limits_of(dtype).min, limits_of(dtype).max)
        return total[..., None]

    sources = []
    for first, second in [(left, right), *([scales] if scales else [])]:
        sources.append(cut(core, first.tensor, first.layout.rows, ONE, first.layout.columns))
        sources.append(cut(core, second.tensor, ONE, second.layout.columns, second.layout.rows))
    if indices:
        sources.append(cut(core, indices.tensor, ONE, indices.layout.columns, indices.layout.rows))
    if start:
        sources.append(cut(core, start.tensor, *start.layout, ONE))
    target = cut(core, dst.tensor, *dst.layout, ONE)
    return Effect(target, tuple(sources), with_overflow_mode(core, dtype, compute))


def _spread(kept: np.ndarray, indices: np.ndarray, length: int) -> np.ndarray:
    """Two rows share four places: the first has one of the first three, and the second of the last."""
    rows, columns = np.ogrid[: len(kept), : kept.shape[1]]
    places = rows // 2 * 4 + rows % 2 + (indices >> rows % 4 * 2 & 3)
    full = np.zeros((2 * len(kept) + 4, kept.shape[1]))
    for each in (slice(0, None, 2), slice(1, None, 2)):
        full[places[each], columns] += kept[each]
    return full[:length]


def row_of(tensor: Tensor, length: int) -> Matrix:
    """A value for each column: a bias, or quantisation words."""
    return Matrix(tensor, Layout(ONE, Axis(length, tensor.dtype.itemsize)))


def _unpacked(values: np.ndarray, layout: Layout) -> np.ndarray:
    """Each 4-bit code from the byte that holds it; the even index has the low half."""
    for axis, shape in zip(layout, ((-1, 1), (1, -1)), strict=True):
        if axis.packed:
            return values >> (axis.indices() % 2 * 4).astype(np.uint8).reshape(shape) & 15
    return values


def _shortened(values: np.ndarray, kept_bits: int, ties: Ties) -> np.ndarray:
    """HF32: float32 rounded to fewer fraction bits."""
    dropped, bits = 23 - kept_bits, values.view(np.uint32)
    tie = (bits >> dropped) & 1 if ties == "even" else np.uint32(ties == "away")
    rounded = (bits + np.uint32((1 << dropped - 1) - 1) + tie) >> dropped << dropped
    return np.where(np.isfinite(values), rounded.view(np.float32), values)


class Finish(NamedTuple):
    """What happens to results as they leave L0C."""

    relu: bool = False
    # A quantisation word for all of them, or an operand with one for each column. Without: a plain cast.
    words: int | Operand | None = None
    update: Update | None = None  # an atomic mode
    is_hybrid: bool = False  # the rounding to hifloat8


def drain(core: Core, dst: Operand, src: Operand, finish: Finish) -> Effect:
    update = finish.update if dst.memory.space == "GM" else None
    if not (finish.relu or update) and finish.words is None and dst.dtype == src.dtype:
        return Effect(dst, (src,), unchanged, "bits")

    def convert(values: np.ndarray, words: Any = finish.words) -> np.ndarray:
        if finish.relu:
            values = np.maximum(values, values.dtype.type(0))
        return values if words is None else _quantised(values, np.asarray(words, np.uint64), dst.dtype)

    compute = with_overflow_mode(core, dst.dtype, convert)
    if is_small_float(dst.dtype):
        rounding = "HYBRID" if finish.is_hybrid else "ROUND" if dst.dtype.name == "hifloat8" else "RINT"
        narrow = small_float_cast(core, dst.dtype, f"CAST_{rounding}", saturates_floats(core))
        compute = lambda *values: narrow(convert(*values))  # noqa: E731
    sources = (src, finish.words) if isinstance(finish.words, Operand) else (src,)
    if update is None:
        return Effect(dst, sources, compute)
    return Effect(
        dst, (dst, *sources), lambda old, *new: update(old, compute(*new).astype(old.dtype)), atomic=True
    )


def _quantised(values: np.ndarray, words: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A word has the scale in bits 13-31, a shift in 32-35 that 36 turns on, an offset in 37-45, and the
    result's signedness in 46."""
    fields = words.astype(np.int64)
    if is_signed(values.dtype):
        shifted = np.clip(values >> (fields >> 32 & 15) + 1, -(2**15), 2**15 - 1)
        values = np.where(fields >> 36 & 1, shifted, values)
    scaled = values.astype(np.float32) * np.asarray(fields & 0xFFFF_E000).astype(np.uint32).view(np.float32)
    if dtype.itemsize > 1 or is_small_float(dtype):
        return scaled
    offset = (fields >> 37 & 0x1FF ^ 0x100) - 0x100
    lowest = np.where(fields >> 46 & 1, -128, 0)
    whole = np.rint(np.nan_to_num(scaled).clip(-256, 255)).astype(np.int64) + offset
    return whole.clip(lowest, lowest + 255).astype(dtype)


@dataclass
class _HandOver:
    buffer: Buffer | None = None


def order(core: Core, source: str, target: str) -> None:
    """Announce that the hardware or the library makes one pipe wait for another.

    It passes an empty buffer between the two, so that, unlike with `imply_wait`, the dump shows the flag.
    """
    baton = core.state(_HandOver)
    if baton.buffer is None:
        baton.buffer = Buffer(len(core.buffers), core.memory("L0C"), "CO1", 0, 0, core.site, "plain")
        core.buffers.append(baton.buffer)
    for hook in (*core.hooks.on_buffer_set, *core.hooks.on_buffer_wait):
        hook(core, baton.buffer, source, target)
