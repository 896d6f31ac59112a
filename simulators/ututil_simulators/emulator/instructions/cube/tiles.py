"""The Matmul object's arithmetic of shapes: which tile comes next, and where it lies in A, B and C."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_packed
from ututil_simulators.chips import Chip
from ututil_simulators.emulator.instructions.copy.layout import SIDE, Axis, Layout, nd, nz
from ututil_simulators.emulator.instructions.cube.product import MX_GROUP
from ututil_simulators.emulator.instructions.cube.sparse import index_layout
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.registry import api_enum, api_type

FORMATS = ("ND", "NZ", "ND_ALIGN", "VECTOR", "COLUMN_MAJOR")
api_enum("CubeFormat", " ".join(FORMATS))


@api_type
class MatmulType(NamedTuple):
    pos: str
    format: str
    dtype: Any
    isTrans: bool = False
    hasScales: bool = False
    scaleFormat: str = "ND"
    ibShare: bool = False


@api_type
class TCubeTiling(NamedTuple):
    """The fields that change results or are checked. The others only steer caching in L1."""

    M: int
    N: int
    Ka: int
    Kb: int
    singleCoreM: int
    singleCoreN: int
    singleCoreK: int
    baseM: int
    baseN: int
    baseK: int
    isBias: int = 0
    iterateOrder: int = 0
    depthA1: int = 0
    depthB1: int = 0
    stepKa: int = 0
    stepKb: int = 0
    singleBatchN: int = 0


class Tile(NamedTuple):
    """Each is the first index and the length, within one core's part of C."""

    rows: tuple[int, int]
    columns: tuple[int, int]
    depth: tuple[int, int] | None = None  # along K, where the tile is only a part of the sum


@dataclass
class Shapes:
    """The tiling as SetOrgShape and SetTail have changed it."""

    tiling: TCubeTiling
    pitch_c: int = 0  # of C's rows, where that is not N

    def tiles(self) -> Iterator[Tile]:
        tiling = self.tiling
        for name in ("baseM", "baseN", "baseK"):
            if getattr(tiling, name) <= 0 or (name != "baseK" and getattr(tiling, name) % SIDE):
                raise Fault(
                    "invalid-argument",
                    f"the tiling's {name} is {getattr(tiling, name)}, not a positive multiple of {SIDE}",
                    fix="Fill the TCubeTiling with GetTiling, or in a case with ututil.matmul_tiling.",
                )
        rows, columns = (tiling.singleCoreM, tiling.baseM), (tiling.singleCoreN, tiling.baseN)
        if tiling.iterateOrder:
            return (Tile(down, across) for down in _spans(*rows) for across in _spans(*columns))
        return (Tile(down, across) for across in _spans(*columns) for down in _spans(*rows))

    def partial_tiles(self) -> Iterator[Tile]:
        along_k = self.tiling.singleCoreK, self.tiling.baseK
        return (tile._replace(depth=depth) for tile in self.tiles() for depth in _spans(*along_k))

    def sparse_right(self, chip: Chip, kind: MatmulType, transposed: bool) -> tuple[Layout, Layout]:
        """A B that keeps two of every four elements along K, and its indices."""
        tiling, kept = self.tiling, -(-self.tiling.singleCoreK // 2)
        right = _input(chip, kind, transposed, (kept, tiling.singleCoreN), (-(-tiling.Kb // 2), tiling.N))
        return right, index_layout(kept, tiling.N)

    def left(self, chip: Chip, kind: MatmulType, transposed: bool) -> Layout:
        tiling = self.tiling
        return _input(chip, kind, transposed, (tiling.singleCoreM, tiling.singleCoreK), (tiling.M, tiling.Ka))

    def right(self, chip: Chip, kind: MatmulType, transposed: bool) -> Layout:
        tiling = self.tiling
        return _input(chip, kind, transposed, (tiling.singleCoreK, tiling.singleCoreN), (tiling.Kb, tiling.N))

    def scales(self, kind: MatmulType, of_a: bool, transposed: bool, in_gm: bool) -> Layout:
        """Each row of A or column of B has its scales together, or else pairs of them lie side by side."""
        tiling = self.tiling
        own, whole = (tiling.singleCoreM, tiling.M) if of_a else (tiling.singleCoreN, tiling.N)
        if kind.scaleFormat == "NZ":  # fractals of 16 x 2, along K first
            length = (tiling.Ka if of_a else tiling.Kb) if in_gm else tiling.singleCoreK
            pitch = align_up(length, 2 * MX_GROUP) // (2 * MX_GROUP) * BLOCK
            layout = Layout(Axis(own, 2, SIDE, pitch), Axis(tiling.singleCoreK, 1, 2, BLOCK, shared=MX_GROUP))
        elif transposed == of_a:
            layout = Layout(Axis(own, 2), Axis(tiling.singleCoreK, 1, 2, 2 * whole, shared=MX_GROUP))
        else:
            pitch = align_up(tiling.Ka if of_a else tiling.Kb, 2 * MX_GROUP) // MX_GROUP
            layout = Layout(Axis(own, pitch), Axis(tiling.singleCoreK, 1, shared=MX_GROUP))
        return layout if of_a else layout.transposed

    def output(self, kind: MatmulType, tile: Tile, *, in_gm: bool, packed: bool, split: bool) -> Layout:
        """Where a tile goes: `packed` at the tensor's start, else to its place in the whole of C."""
        tiling, size = self.tiling, np.dtype(kind.dtype).itemsize
        m, n = tile.rows[1], tile.columns[1]
        if packed:
            height, pitch = m, n
        elif in_gm:
            height, pitch = tiling.M, self.pitch_c or tiling.N
        else:
            height, pitch = tiling.singleCoreM, self.pitch_c or tiling.singleCoreN
        if kind.format == "NZ":
            layout = nz(m, n, size, height, 0 if split or size == 1 else SIDE)
        elif kind.format == "COLUMN_MAJOR":
            layout = nd(n, m, size, height).transposed
        else:
            layout = nd(m, n, size, align_up(pitch, BLOCK // size) if kind.format == "ND_ALIGN" else pitch)
        return layout if packed else Layout(layout.rows.part(*tile.rows), layout.columns.part(*tile.columns))


def _spans(length: int, step: int) -> Iterator[tuple[int, int]]:
    return ((first, min(step, length - first)) for first in range(0, length, step))


def _input(
    chip: Chip, kind: MatmulType, transposed: bool, shape: tuple[int, int], whole: tuple[int, int]
) -> Layout:
    """One core's part of A or B. In L1 that is all there is; elsewhere it lies within the whole matrix."""
    dtype = np.dtype(kind.dtype)
    flipped = transposed != (kind.format == "COLUMN_MAJOR")
    in_l1 = kind.pos in ("TSCM", "A1", "B1")
    rows, columns = shape[::-1] if flipped else shape
    height, pitch = (rows, columns) if in_l1 else whole[::-1] if flipped else whole
    packed = is_packed(dtype)
    if kind.format == "NZ" or in_l1:
        stored = nz(rows, columns, dtype.itemsize, align_up(height, SIDE))
    else:
        pitch = pitch // 2 if packed else pitch
        if kind.pos.startswith("VEC") and chip.matmul_pads_ub_rows:
            pitch = align_up(pitch, BLOCK // dtype.itemsize)
        stored = nd(rows, columns, dtype.itemsize, pitch)
    stored = stored.packed if packed else stored
    return stored.transposed if flipped else stored
