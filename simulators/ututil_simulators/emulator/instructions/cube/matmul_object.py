"""What a Matmul object holds, and its work on one tile.

A tile is two instructions: its product, from A and B where they lie into L0C, and its way out. The staging
through L1, L0A and L0B is the library's own business and is not modelled.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_packed, is_signed, is_small_float
from ututil_simulators.emulator.instructions.copy.layout import SIDE, cut, nd
from ututil_simulators.emulator.instructions.cube.matmul_contract import (
    note_lone_tile,
    require_room_in_l1,
    require_same_transpose,
    through_ub,
)
from ututil_simulators.emulator.instructions.cube.mmad import result_layout
from ututil_simulators.emulator.instructions.cube.product import (
    Finish,
    Matrix,
    Ties,
    drain,
    multiply,
    order,
    row_of,
)
from ututil_simulators.emulator.instructions.cube.tiles import MatmulType, Shapes, TCubeTiling, Tile
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, Signal
from ututil_simulators.emulator.machine.memory import BLOCK, local_memory
from ututil_simulators.emulator.machine.partners import in_partner
from ututil_simulators.emulator.machine.registry import Handle, api_type
from ututil_simulators.emulator.machine.tensors import LocalTensor, Tensor

_UPDATES = (None, np.add, np.maximum, np.minimum)  # by enAtomic


@api_type
class MatmulConfig(NamedTuple):
    """The options that change results, or that leave calls out of the cube core's build."""

    isEnableChannelSplit: bool = False
    enableRelu: bool = False
    enableSetBias: bool = True
    enableSetOrgShape: bool = True
    enableSetTail: bool = True
    enableQuantVector: bool = True
    enableGetTensorC: bool = True
    iterateMode: int = 15  # bit 0 keeps Iterate, bit 1 IterateAll
    isPartialOutput: bool = False


class Matmul(Handle):
    api_class = "Matmul"

    def __init__(
        self, types: tuple[MatmulType, ...], config: MatmulConfig, direct: bool, policy: str
    ) -> None:
        self.types, self.config, self.direct = types, config, direct
        self.policy = policy  # as in matmul_intf.h's MatmulPolicyKind
        self.follows = False  # it only counts tiles, while the block's other vector core has them computed
        self.indices: Tensor | None = None  # of a sparse B
        self.shapes: Shapes | None = None
        self.inputs: list[tuple[Tensor, bool] | None] = [None, None]  # A and B, and whether transposed
        self.scales: list[tuple[Tensor, bool] | None] = [None, None]
        self.bias: Tensor | None = None
        self.words: int | Tensor | None = None
        self.hf32: Ties | None = None
        self.workspace: Tensor | None = None
        self.scratch: Tensor | None = None  # from SetLocalWorkspace
        self.l0c: Tensor | None = None
        self.unfinished: list[Signal] = []  # of IterateAll calls that nothing has waited for
        self.restart()

    def restart(self) -> None:
        self.remaining: Iterator[Tile] | None = None
        self.tile: Tile | None = None  # the one in L0C
        self.running_ahead = False  # Iterate<false> has started them all, and each GetTensorC takes the next
        self.written = 0  # elements, where tiles go one after another


def shapes_of(core: Core, matmul: Matmul) -> Shapes:
    if matmul.shapes is None:
        raise Fault(
            "invalid-argument",
            f"{core.call} before the object has a tiling",
            fix="Pass it one in REGIST_MATMUL_OBJ or Init first.",
        )
    return matmul.shapes


def count_tile(matmul: Matmul) -> None:
    assert matmul.tile
    matmul.written += matmul.tile.rows[1] * matmul.tile.columns[1]


def next_product(cube: Core, matmul: Matmul, add: bool = False, own_l0c: Tensor | None = None) -> bool:
    shapes = shapes_of(cube, matmul)
    a, b = matmul.inputs
    if a is None or b is None:
        raise Fault("invalid-argument", f"{cube.call} before SetTensor{'B' if a else 'A'}")
    if matmul.remaining is None:
        _require_room(cube, matmul, shapes.tiling)
        require_room_in_l1(cube, matmul.types, shapes.tiling)
        for index, (_, transposed) in enumerate((a, b)):
            require_same_transpose(cube, shapes.tiling, index, bool(transposed))
        matmul.remaining = shapes.partial_tiles() if matmul.config.isPartialOutput else shapes.tiles()
    matmul.tile = tile = next(matmul.remaining, None)
    if tile is None:
        return False
    if _is_left_out(cube, matmul, tile):
        return True

    tiling = shapes.tiling
    note_lone_tile(cube, matmul.types, tiling)
    depth = tile.depth or (0, tiling.singleCoreK)
    left = Matrix(a[0], shapes.left(cube.chip, matmul.types[0], a[1])).part(tile.rows, depth)
    right = Matrix(b[0], shapes.right(cube.chip, matmul.types[1], b[1])).part(depth, tile.columns)
    scales = indices = None
    if matmul.indices:
        kept = depth[0] // 2, -(-depth[1] // 2)
        stored, chosen = shapes.sparse_right(cube.chip, matmul.types[1], b[1])
        right = Matrix(b[0], stored).part(kept, tile.columns)
        indices = Matrix(matmul.indices, chosen).part(kept, tile.columns)
    if matmul.types[0].hasScales:
        of_a, of_b = matmul.scales
        if of_a is None or of_b is None:
            raise Fault("invalid-argument", f"{cube.call} before SetTensorScale{'B' if of_a else 'A'}")
        in_gm = [each[0].memory.space == "GM" for each in (of_a, of_b)]
        scales = (
            Matrix(of_a[0], shapes.scales(matmul.types[0], True, of_a[1], in_gm[0])).part(tile.rows, depth),
            Matrix(of_b[0], shapes.scales(matmul.types[1], False, of_b[1], in_gm[1])).part(
                depth, tile.columns
            ),
        )
    m, n = tile.rows[1], tile.columns[1]
    result = Matrix(own_l0c, result_layout(m, n, 4)) if own_l0c else _tile_in_l0c(cube, matmul, tile)
    start = result if add else None
    if matmul.bias and not add:
        if tiling.isBias and matmul.config.enableSetBias:
            start = row_of(matmul.bias, tiling.singleCoreN).part((0, 1), tile.columns)
        else:
            switch, fix = "the tiling's isBias", "Call EnableBias(true) before GetTiling."
            if not matmul.config.enableSetBias:
                switch, fix = "the config's enableSetBias", "Leave enableSetBias at its default."
            cube.report(
                "invalid-argument", f"the bias is ignored, because {switch} is off", "warning", fix=fix
            )
    feeders = {"GM": "MTE2", "UB": "MTE3", "L1": "MTE1"}
    pipes = dict.fromkeys(
        feeders.get(each.tensor.memory.space, "FIX")
        for each in (left, right, *(scales or ()), start or result)
    )
    for pipe in pipes | {"FIX": None}:
        order(cube, pipe, "M")
    _settle(cube)
    cube.imply_wait("M", "M")
    cube.execute("M", multiply(cube, result, left, right, start, tiling.baseK, matmul.hf32, scales, indices))
    for pipe in pipes:
        order(cube, "M", pipe)
    return True


def _is_left_out(cube: Core, matmul: Matmul, tile: Tile) -> bool:
    """A triangular policy compares the numbers of a tile's row and column, whatever its shape."""
    tiling = shapes_of(cube, matmul).tiling
    below = tile.rows[0] // tiling.baseM - tile.columns[0] // tiling.baseN
    return matmul.follows or (
        below > 0 if matmul.policy == "UPPER" else below < 0 and matmul.policy == "LOWER"
    )


def _require_room(cube: Core, matmul: Matmul, tiling: TCubeTiling) -> None:
    """The library stages a tile of A in L0A and one of B in L0B."""
    depth, dtype = min(tiling.baseK, tiling.singleCoreK), np.dtype(matmul.types[0].dtype)
    for space, side, room in (
        ("L0A", min(tiling.baseM, tiling.singleCoreM), cube.chip.l0a),
        ("L0B", min(tiling.baseN, tiling.singleCoreN), cube.chip.l0b),
    ):
        size = side * depth * dtype.itemsize // (2 if is_packed(dtype) else 1)
        if size > room:
            message = f"a {side} x {depth} tile needs {size} bytes of {space}, which holds {room}"
            cube.report("capacity", message, buffer=space, fix="Use a smaller baseK.")


def _tile_in_l0c(cube: Core, matmul: Matmul, tile: Tile) -> Matrix:
    """The object's own stretch of L0C, whose layout nothing else can see."""
    tiling = shapes_of(cube, matmul).tiling
    size = tiling.baseM * tiling.baseN * 4
    if size > cube.chip.l0c:
        cube.stop_unless_waived(
            Fault(
                "capacity",
                f"a {tiling.baseM} x {tiling.baseN} tile needs {size} bytes of L0C, "
                f"which holds {cube.chip.l0c}",
                buffer="L0C",
                fix="Use a smaller baseM or baseN.",
            )
        )
    if matmul.l0c is None or matmul.l0c.length != size:
        dtype = np.dtype(np.int32 if "int" in np.dtype(matmul.types[0].dtype).name else np.float32)
        matmul.l0c = LocalTensor(local_memory("L0C", size), 0, dtype, size, "CO1")
    return Matrix(matmul.l0c, nd(tile.rows[1], tile.columns[1], 4, tiling.baseN))


def write_tile(cube: Core, matmul: Matmul, dst: Tensor, atomic: int, packed: bool) -> None:
    tile = matmul.tile
    if tile is None:
        raise Fault(
            "invalid-argument",
            "GetTensorC finds no tile",
            fix="Call it once after each Iterate that returns true.",
        )
    if not 0 <= atomic < len(_UPDATES):
        raise Fault("invalid-argument", f"enAtomic is {atomic}; it is 0 (off), 1 (add), 2 (max) or 3 (min)")
    if _is_left_out(cube, matmul, tile):
        return None
    result, (m, n) = _tile_in_l0c(cube, matmul, tile), (tile.rows[1], tile.columns[1])
    if not matmul.policy.startswith("SPLIT"):
        return _write(cube, matmul, dst, result, tile, atomic, packed)
    if dst.memory.space != "UB" or not (matmul.types[0].ibShare and matmul.types[1].ibShare):
        message = "a policy that splits each tile needs IBShare on both A and B, and C in UB"
        raise Fault("invalid-argument", message)
    if not packed or (matmul.policy == "SPLIT_N" and n % (2 * SIDE)):
        message = "splitting tiles is emulated only with enSequentialWrite, and along N for multiples of 32"
        raise Fault("unsupported", message)
    halves = [((0, m), (0, n // 2)), ((0, m), (n // 2, n // 2))]
    if matmul.policy == "SPLIT_M":
        halves = [((0, m - m // 2), (0, n)), ((m - m // 2, m // 2), (0, n))]
    for sub_block, (rows, columns) in enumerate(halves):
        half = Tile(rows, (tile.columns[0] + columns[0], columns[1]))
        _write(
            cube, matmul, in_partner(cube, dst, sub_block), result.part(rows, columns), half, atomic, packed
        )
    return None


def _write(
    cube: Core, matmul: Matmul, dst: Tensor, result: Matrix, tile: Tile, atomic: int, packed: bool
) -> None:
    kind, quantises = matmul.types[2], is_signed(dst.dtype) or is_small_float(dst.dtype)
    words: Any = None
    if dst.dtype != result.tensor.dtype and (quantises or is_signed(result.tensor.dtype)):
        if matmul.words is None:
            message = (
                f"turning {result.tensor.dtype} into {dst.dtype} needs SetQuantScalar or SetQuantVector first"
            )
            raise Fault("invalid-argument", message)
        words = matmul.words
    if isinstance(words, Tensor):
        words = cut(cube, words, *row_of(words, 0).part((0, 1), tile.columns).layout)
    layout = shapes_of(cube, matmul).output(
        kind,
        tile,
        in_gm=dst.memory.space == "GM",
        packed=packed,
        split=matmul.config.isEnableChannelSplit,
    )
    finish = Finish(matmul.config.enableRelu, words, _UPDATES[atomic])
    effects = [drain(cube, cut(cube, dst, *layout), cut(cube, result.tensor, *result.layout), finish)]
    width = tile.columns[1]
    if kind.format == "ND_ALIGN" and (spare := -width % (BLOCK // dst.dtype.itemsize)):
        effects.append(Effect(cut(cube, dst, layout.rows, layout.columns.part(width, spare)), (), lambda: 0))
    if not cube.chip.has_fixpipe and dst.memory.space == "GM":
        effects += through_ub(cube, matmul.scratch, tile.rows[1] * width * dst.dtype.itemsize)
    order(cube, "M", "FIX")
    _settle(cube)
    cube.execute("FIX", *effects)
    _settle(cube)


def _settle(core: Core) -> None:
    """Where cores are not split, the library goes through UB and orders that with the kernel's work."""
    if not core.chip.split_cores:
        core.barrier("ALL")
