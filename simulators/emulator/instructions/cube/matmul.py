"""The Matmul object.

A tile is two instructions: its product, from A and B where they lie into L0C, and its way out. The staging
through L1, L0A and L0B is the library's own business and is not modelled.

In a mixed launch the vector cores hold the objects, and the cube core, parked in REGIST_MATMUL_OBJ, does
the work for them. It runs at once; the signals announce what a vector core has really waited for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from simulators.emulator.core import Core
from simulators.emulator.crew import Served
from simulators.emulator.events import Effect, Fault, Signal
from simulators.emulator.instructions.cube.layout import INT4, cut, nd
from simulators.emulator.instructions.cube.mmad import result_layout
from simulators.emulator.instructions.cube.product import Finish, Matrix, Ties, drain, multiply, order, row_of
from simulators.emulator.instructions.cube.tiles import CubeFormat, MatmulType, Shapes, TCubeTiling, Tile
from simulators.emulator.memory import BLOCK, local_memory
from simulators.emulator.registry import Handle, api_type, instruction
from simulators.emulator.tensors import SPACES, GlobalTensor, LocalTensor, Tensor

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


@dataclass
class Servers:
    cores: dict[int, Core] = field(default_factory=dict)  # by block


class Matmul(Handle):
    api_class = "Matmul"

    def __init__(self, types: tuple[MatmulType, ...], config: MatmulConfig, direct: bool) -> None:
        self.types, self.config, self.direct = types, config, direct
        self.shapes: Shapes | None = None
        self.inputs: list[tuple[Tensor, bool] | None] = [None, None]  # A and B, and whether transposed
        self.bias: Tensor | None = None
        self.words: int | Tensor | None = None
        self.hf32: Ties | None = None
        self.workspace: Tensor | None = None
        self.l0c: Tensor | None = None
        self.unfinished: list[Signal] = []  # of IterateAll calls that nothing has waited for
        self.restart()

    def restart(self) -> None:
        self.remaining: Iterator[Tile] | None = None
        self.tile: Tile | None = None  # the one in L0C
        self.running_ahead = False  # Iterate<false> has started them all, and each GetTensorC takes the next
        self.written = 0  # elements, where tiles go one after another


@instruction("Matmul")
def new_matmul(
    core: Core,
    a: MatmulType,
    b: MatmulType,
    c: MatmulType,
    bias: MatmulType | None = None,
    config: MatmulConfig = MatmulConfig(),  # noqa: B008
    direct: bool = False,
) -> Matmul:
    """A `direct` one (MatmulImpl, or under ASCENDC_CUBE_ONLY) works on a cube core and idles elsewhere."""
    if core.chip.family == "910A":
        raise Fault(
            "invalid-argument", f"{core.chip.name} has no Matmul object", fix="Use LoadData and Mmad."
        )
    for kind in (a, b, c):
        if kind.format not in tuple(CubeFormat):
            raise Fault("unsupported", f"Matmul with CubeFormat::{kind.format} is not emulated")
    return Matmul((a, b, c), config, direct)


@instruction("MatmulImpl")
def new_direct_matmul(core: Core, *types: Any, **options: Any) -> Matmul:
    matmul = new_matmul(core, *types, **options)
    matmul.direct = True
    return matmul


@instruction("Matmul.Serve")
def serve(core: Core) -> bool:
    """Park a cube core until its vector cores end. False, at once, on any other core or if it has none."""
    machine = core.machine
    clients = [seat for seat in machine.program.seats(core.seat.block) if seat != core.seat]
    if core.seat.unit != "cube" or not clients:
        return False
    site, servers = core.site, machine.state(Servers).cores
    servers[core.seat.block] = core
    core.wait_until(lambda: machine.finished.issuperset(clients), lambda: "its vector cores to end")
    del servers[core.seat.block]
    core.site = site
    return True


@instruction("REGIST_MATMUL_OBJ")
def register(core: Core, pipe: Any, workspace: Any, *pairs: Any) -> None:
    """For Python kernels: each object, followed by its tiling."""
    if not pairs[0].direct and serve(core):
        raise Served
    for matmul, tiling in zip(pairs[::2], pairs[1::2], strict=False):
        init(core, matmul, tiling)


@instruction("Matmul.Init")
def init(core: Core, matmul: Matmul, tiling: Any, pipe: Any = None) -> None:
    fields = (
        tiling._asdict()
        if isinstance(tiling, TCubeTiling)
        else tiling
        if isinstance(tiling, dict)
        else vars(tiling)
    )
    matmul.shapes = Shapes(
        TCubeTiling(**{name: int(fields[name]) for name in TCubeTiling._fields if name in fields})
    )
    matmul.restart()


def _shapes(core: Core, matmul: Matmul) -> Shapes:
    if matmul.shapes is None:
        raise Fault(
            "invalid-argument",
            f"{core.call} before the object has a tiling",
            fix="Pass it one in REGIST_MATMUL_OBJ or Init first.",
        )
    return matmul.shapes


def _require_kept(core: Core, matmul: Matmul, option: str, bit: int = 1) -> None:
    if not getattr(matmul.config, option) & bit and _is_client(core, matmul):
        message = f"{core.call} is compiled out, because of the config's {option}"
        core.report("invalid-argument", message, fix=f"Leave {option} at its default.")


@instruction("Matmul.SetOrgShape")
def set_whole_shape(
    core: Core, matmul: Matmul, m: int, n: int, ka: int, kb: int | None = None, kc: int = 0
) -> None:
    _require_kept(core, matmul, "enableSetOrgShape")
    shapes = _shapes(core, matmul)
    shapes.tiling, shapes.pitch_c = shapes.tiling._replace(M=m, N=n, Ka=ka, Kb=ka if kb is None else kb), kc


@instruction("Matmul.SetTail", "Matmul.SetSingleShape")
def set_single_shape(core: Core, matmul: Matmul, m: int = -1, n: int = -1, k: int = -1) -> None:
    if core.call == "Matmul.SetTail":
        _require_kept(core, matmul, "enableSetTail")
    shapes = _shapes(core, matmul)
    given = {"singleCoreM": m, "singleCoreN": n, "singleCoreK": k}
    shapes.tiling = shapes.tiling._replace(**{name: value for name, value in given.items() if value != -1})
    matmul.restart()


def _input_setter(index: int, letter: str) -> None:
    @instruction(f"Matmul.SetTensor{letter}")
    def set_input(core: Core, matmul: Matmul, tensor: Tensor, transposed: bool = False) -> None:
        declared = SPACES.get(matmul.types[index].pos, "GM")
        if tensor.memory.space != declared:
            message = f"{letter} lies in {tensor.memory.space}, but its MatmulType says {declared}"
            core.report(
                "invalid-argument", message, fix="Correct the first template argument of its MatmulType."
            )
        if transposed and not matmul.types[index].isTrans:
            core.report(
                "invalid-argument",
                f"{letter} is given transposed, against its MatmulType, so the chip may compute wrongly",
                "warning",
                fix="Set the fourth template argument of its MatmulType to true.",
            )
        matmul.inputs[index] = tensor, transposed
        matmul.restart()


_input_setter(0, "A")
_input_setter(1, "B")


@instruction("Matmul.SetBias")
def set_bias(core: Core, matmul: Matmul, bias: Tensor) -> None:
    matmul.bias = bias


@instruction("Matmul.DisableBias", "Matmul.ClearBias")
def clear_bias(core: Core, matmul: Matmul) -> None:
    matmul.bias = None


@instruction("Matmul.SetQuantScalar", "Matmul.SetQuantVector")
def set_words(core: Core, matmul: Matmul, words: int | Tensor) -> None:
    _require_kept(core, matmul, "enableQuantVector")
    matmul.words = words


@instruction("Matmul.SetHF32")
def set_hf32(core: Core, matmul: Matmul, enabled: bool = False, rounding: int = 0) -> None:
    matmul.hf32 = ("away" if rounding else "even") if enabled else None


@instruction("Matmul.SetWorkspace")
def set_workspace(core: Core, matmul: Matmul, workspace: Tensor) -> None:
    matmul.workspace = workspace.ReinterpretCast(matmul.types[2].dtype)


@instruction("Matmul.End")
def end(core: Core, matmul: Matmul) -> None:
    matmul.restart()


@instruction("Matmul.Iterate")
def iterate(
    core: Core, matmul: Matmul, add: bool = False, l0c: Tensor | None = None, sync: bool = True
) -> bool:
    """Compute the next tile, if there is one. `add` keeps what L0C holds; `l0c` is the user's own."""
    if _idles(core, matmul):
        return False
    _require_kept(core, matmul, "iterateMode")
    if not sync and _is_client(core, matmul):
        started, matmul.running_ahead = matmul.running_ahead, True
        return not started or matmul.written < _elements(_shapes(core, matmul))
    with _on_cube(core, matmul) as cube:
        return _next_product(cube, matmul, add, l0c)


@instruction("Matmul.GetTensorC")
def get_tile(core: Core, matmul: Matmul, *arguments: Any, sync: bool = True) -> GlobalTensor | None:
    """Takes the tensors to write, then enAtomic and enSequentialWrite. With none, it uses the workspace."""
    if _idles(core, matmul):
        return None
    _require_kept(core, matmul, "enableGetTensorC")
    targets = [each for each in arguments if isinstance(each, Tensor)]
    atomic, packed = (*arguments[len(targets) :], 0, False)[:2]
    # Tiles that were computed ahead lie packed in the workspace, and reach UB as they lie.
    packed = packed or (matmul.running_ahead and all(each.memory.space != "GM" for each in targets))
    in_workspace = None
    if not targets:
        if not isinstance(matmul.workspace, GlobalTensor):
            raise Fault("invalid-argument", "GetTensorC without a tensor needs SetWorkspace first")
        in_workspace = matmul.workspace[matmul.written if packed else 0]
    with _on_cube(core, matmul) as cube:
        if matmul.running_ahead:
            _next_product(cube, matmul)
        for target in [in_workspace] if in_workspace else targets:
            _write_tile(cube, matmul, target, atomic, bool(packed))
        _count_tile(matmul)
    return in_workspace


@instruction("Matmul.IterateAll")
def iterate_all(
    core: Core,
    matmul: Matmul,
    dst: Tensor,
    atomic: int = 0,
    packed: bool = False,
    will_wait: bool = False,
    pretend: bool = False,
    sync: bool = True,
) -> None:
    if _idles(core, matmul) or pretend:
        return
    _require_kept(core, matmul, "iterateMode", bit=2)
    matmul.restart()
    with _on_cube(core, matmul, wait=sync, will_wait=will_wait) as cube:
        while _next_product(cube, matmul):
            _write_tile(cube, matmul, dst[matmul.written] if packed else dst, atomic, packed)
            _count_tile(matmul)
    matmul.restart()


@instruction("Matmul.WaitIterateAll")
def wait_for_all(core: Core, matmul: Matmul) -> None:
    if not _is_client(core, matmul):
        return
    if not matmul.unfinished:
        raise Fault(
            "deadlock",
            "WaitIterateAll waits forever: no IterateAll<false> with waitIterateAll set is under way",
            fix="Call it once after each IterateAll<false>(c, 0, false, true).",
        )
    for hook in core.hooks.on_cross_wait:
        hook(core, "ALL", matmul.unfinished[:1])
    del matmul.unfinished[0]


def _is_client(core: Core, matmul: Matmul) -> bool:
    return core.chip.split_cores and core.seat.unit == "vector" and not matmul.direct


def _idles(core: Core, matmul: Matmul) -> bool:
    return not _is_client(core, matmul) and not core.is_unit("cube")


def _elements(shapes: Shapes) -> int:
    return shapes.tiling.singleCoreM * shapes.tiling.singleCoreN


def _count_tile(matmul: Matmul) -> None:
    assert matmul.tile
    matmul.written += matmul.tile.rows[1] * matmul.tile.columns[1]


@contextmanager
def _on_cube(core: Core, matmul: Matmul, wait: bool = True, will_wait: bool = False) -> Iterator[Core]:
    """The core that does the work, with the synchronisation that the library puts around it."""
    if not _is_client(core, matmul):
        yield core
        return
    if not any(seat.unit == "cube" for seat in core.machine.seats):
        raise Fault(
            "deadlock",
            f"{core.call} waits forever: the launch has no cube core",
            fix="Declare the entry __mix__(1, 2), or its type KERNEL_TYPE_MIX_AIC_1_2.",
        )
    servers, block = core.machine.state(Servers).cores, core.seat.block
    core.wait_until(lambda: block in servers, lambda: "its cube core to reach REGIST_MATMUL_OBJ")
    cube, request, answer = servers[block], Signal(), Signal()
    cube.site, cube.call, cube.arguments = core.site, core.call, core.arguments
    for hook in core.hooks.on_cross_set:
        hook(core, "ALL", request)
    for hook in core.hooks.on_cross_wait:
        hook(cube, "ALL", [request])
    yield cube
    for hook in core.hooks.on_cross_set:
        hook(cube, "ALL", answer)
    if wait:
        for hook in core.hooks.on_cross_wait:
            hook(core, "ALL", [answer])
    elif will_wait:
        matmul.unfinished.append(answer)


def _next_product(cube: Core, matmul: Matmul, add: bool = False, own_l0c: Tensor | None = None) -> bool:
    shapes = _shapes(cube, matmul)
    a, b = matmul.inputs
    if a is None or b is None:
        raise Fault("invalid-argument", f"{cube.call} before SetTensor{'B' if a else 'A'}")
    if matmul.remaining is None:
        _require_room(cube, matmul, shapes.tiling)
        matmul.remaining = shapes.tiles()
    matmul.tile = tile = next(matmul.remaining, None)
    if tile is None:
        return False

    tiling = shapes.tiling
    depth = (0, tiling.singleCoreK)
    left = Matrix(a[0], shapes.left(matmul.types[0], a[1])).part(tile.rows, depth)
    right = Matrix(b[0], shapes.right(matmul.types[1], b[1])).part(depth, tile.columns)
    m, n = tile.rows[1], tile.columns[1]
    result = Matrix(own_l0c, result_layout(m, n, 4)) if own_l0c else _tile_in_l0c(cube, matmul, tile)
    start = result if add else None
    if matmul.bias and not add:
        if tiling.isBias and matmul.config.enableSetBias:
            start = row_of(matmul.bias, tiling.singleCoreN).part((0, 1), tile.columns)
        else:
            message = "the bias is ignored, because the tiling's isBias or the config's enableSetBias is off"
            cube.report("invalid-argument", message, "warning", fix="Call EnableBias(true) before GetTiling.")
    feeders = {"GM": "MTE2", "UB": "MTE3", "L1": "MTE1"}
    pipes = dict.fromkeys(
        feeders.get(each.tensor.memory.space, "FIX") for each in (left, right, start or result)
    )
    for pipe in pipes | {"FIX": None}:
        order(cube, pipe, "M")
    _settle(cube)
    cube.imply_wait("M", "M")
    cube.execute("M", multiply(cube, result, left, right, start, tiling.baseK, matmul.hf32))
    for pipe in pipes:
        order(cube, "M", pipe)
    return True


def _require_room(cube: Core, matmul: Matmul, tiling: TCubeTiling) -> None:
    """The library stages a tile of A in L0A and one of B in L0B."""
    depth, dtype = min(tiling.baseK, tiling.singleCoreK), np.dtype(matmul.types[0].dtype)
    for space, side, room in (
        ("L0A", min(tiling.baseM, tiling.singleCoreM), cube.chip.l0a),
        ("L0B", min(tiling.baseN, tiling.singleCoreN), cube.chip.l0b),
    ):
        size = side * depth * dtype.itemsize // (2 if dtype == INT4 else 1)
        if size > room:
            message = f"a {side} x {depth} tile needs {size} bytes of {space}, which holds {room}"
            cube.report("capacity", message, buffer=space, fix="Use a smaller baseK.")


def _tile_in_l0c(cube: Core, matmul: Matmul, tile: Tile) -> Matrix:
    """The object's own stretch of L0C, whose layout nothing else can see."""
    tiling = _shapes(cube, matmul).tiling
    size = tiling.baseM * tiling.baseN * 4
    if size > cube.chip.l0c:
        raise Fault(
            "capacity",
            f"a {tiling.baseM} x {tiling.baseN} tile needs {size} bytes of L0C, which holds {cube.chip.l0c}",
            buffer="L0C",
            fix="Use a smaller baseM or baseN.",
        )
    if matmul.l0c is None or matmul.l0c.length != size:
        dtype = np.dtype(np.int32 if "int" in np.dtype(matmul.types[0].dtype).name else np.float32)
        matmul.l0c = LocalTensor(local_memory("L0C", size), 0, dtype, size, "CO1")
    return Matrix(matmul.l0c, nd(tile.rows[1], tile.columns[1], 4, tiling.baseN))


def _write_tile(cube: Core, matmul: Matmul, dst: Tensor, atomic: int, packed: bool) -> None:
    tile, kind = matmul.tile, matmul.types[2]
    if tile is None:
        raise Fault(
            "invalid-argument",
            "GetTensorC finds no tile",
            fix="Call it once after each Iterate that returns true.",
        )
    if not 0 <= atomic < len(_UPDATES):
        raise Fault("invalid-argument", f"enAtomic is {atomic}; it is 0 (off), 1 (add), 2 (max) or 3 (min)")
    result = _tile_in_l0c(cube, matmul, tile)
    words: Any = None
    if dst.dtype != result.tensor.dtype and "i" in dst.dtype.kind + result.tensor.dtype.kind:
        if matmul.words is None:
            message = (
                f"turning {result.tensor.dtype} into {dst.dtype} needs SetQuantScalar or SetQuantVector first"
            )
            raise Fault("invalid-argument", message)
        words = matmul.words
    if isinstance(words, Tensor):
        words = cut(cube, words, *row_of(words, 0).part((0, 1), tile.columns).layout)
    layout = _shapes(cube, matmul).output(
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
    order(cube, "M", "FIX")
    _settle(cube)
    cube.execute("FIX", *effects)
    _settle(cube)


def _settle(core: Core) -> None:
    """Where cores are not split, the library goes through UB and orders that with the kernel's work."""
    if not core.chip.split_cores:
        for hook in core.hooks.on_barrier:
            hook(core, "ALL")
