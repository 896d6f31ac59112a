"""Mmad, and the modes that steer it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import NEEDS_EN_DTYPES, is_packed
from ututil_simulators.emulator.instructions.copy.layout import SIDE, Layout, nd, nz, require_space, zz
from ututil_simulators.emulator.instructions.cube.product import Matrix, Ties, multiply, order, row_of
from ututil_simulators.emulator.instructions.cube.scales import scales_of
from ututil_simulators.emulator.instructions.cube.sparse import indices_of
from ututil_simulators.emulator.machine.control import CUBE_TAKES_HIF8, control_bits
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.modes import Lasting
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import LocalTensor, Tensor

MAX_SIDE = 4095
_SELF_ORDERING = 10  # fractals of a result from which it needs no PipeBarrier against its neighbours


@api_type
class MmadParams(NamedTuple):
    m: int = 0
    n: int = 0
    k: int = 0
    unitFlag: int = 0
    cmatrixSource: bool = False
    cmatrixInitVal: bool = True
    isBias: bool = False  # the old way to say "add to what L0C holds"
    kDirectionAlign: bool = False
    disableGemv: bool = False


@dataclass
class MmadState:
    hf32: bool = False
    ties: Ties = "even"
    # Ranges of L0C that an Mmad with unitFlag 3 has handed to Fixpipe, and that it has not read yet.
    released: list[tuple[int, int]] = field(default_factory=list)
    ever_released: bool = False


def left_layout(core: Core, m: int, k: int, size: int, across: int) -> Layout:
    """L0A holds fractals row after row, `across` in each; on the 950, column after column."""
    return nz(m, k, size, align_up(m, SIDE)) if core.chip.l0a_by_columns else zz(m, k, size, across)


def right_layout(k: int, n: int, size: int) -> Layout:
    """L0B holds Zn, which is the transpose's Nz."""
    return nz(n, k, size, align_up(n, SIDE)).transposed


def result_layout(m: int, n: int, size: int) -> Layout:
    return nz(m, n, size, align_up(m, SIDE), SIDE)


def _orders_itself(call: PreparedCall) -> bool:
    params: MmadParams = call["params"]
    area = align_up(params.m, SIDE) * align_up(params.n, SIDE)
    return area >= _SELF_ORDERING * SIDE * SIDE or not call.chip.split_cores


@instruction(
    "Mmad",
    "MmadMx",
    "MmadWithSparse",
    cost="cube",
    rest="[bias] params",
    alignment={"dst": lambda size: SIDE * SIDE * size},
    waits=(Wait("M", "M", before=True, when=_orders_itself), Wait("M", "M", when=_orders_itself)),
)
def mmad(core: Core, dst: Tensor, a: Tensor, b: Tensor, *rest: Tensor | MmadParams) -> None:
    *given, params = rest
    assert isinstance(params, MmadParams)
    for role, tensor, space in (
        ("result", dst, "L0C"),
        ("left matrix", a, "L0A"),
        ("right matrix", b, "L0B"),
    ):
        require_space(core, role, tensor, space)
    if max(params[:3]) > MAX_SIDE:
        core.stop_unless_waived(
            Fault("invalid-argument", f"Mmad is given m, n, k = {params[:3]}; each is at most {MAX_SIDE}")
        )
    if not min(params[:3]) or not core.is_unit("cube"):
        return

    # The unit works on whole fractals of the result, whatever their spare rows and columns hold.
    as_vector = params.m == 1 and not (params.disableGemv and core.chip.can_disable_gemv)
    m, n, k = 1 if as_vector else align_up(params.m, SIDE), align_up(params.n, SIDE), params.k
    size, packed = a.dtype.itemsize, is_packed(a.dtype)
    padded = align_up(k, SIDE) if params.kDirectionAlign and size == 4 else -(-k // 2) if packed else k
    left = nd(1, k, size, k) if as_vector else left_layout(core, m, k, size, align_up(padded * size) // BLOCK)
    indices = indices_of(core, b, -(-k // 2), n) if core.call == "MmadWithSparse" else None
    right = right_layout(-(-k // 2) if indices else k, n, b.dtype.itemsize)
    if control_bits(core) & CUBE_TAKES_HIF8 and core.call == "Mmad" and a.dtype.name.startswith("float8"):
        if "hifloat8" not in np.sctypeDict:
            raise Fault("unsupported", f"hifloat8 {NEEDS_EN_DTYPES}")
        a, b = a.ReinterpretCast("hifloat8"), b.ReinterpretCast("hifloat8")
    if packed:
        left, right = left.packed, right.transposed.packed.transposed
    result = Matrix(dst, result_layout(m, n, dst.dtype.itemsize))

    state = core.state(MmadState)
    if params.unitFlag:
        order(core, "FIX", "M")
        low, high = dst.start, dst.start + align_up(m, SIDE) * n * dst.dtype.itemsize
        if any(first < high and low < last for first, last in state.released):
            raise Fault(
                "deadlock",
                "Mmad waits forever for its unit flags: no Fixpipe with unitFlag 3 has read the last result",
                fix="Give unitFlag 3 to the last Mmad of a result only, and to the Fixpipe that reads it.",
            )
        if params.unitFlag == 3:
            state.released.append((low, high))
            state.ever_released = True
    start = _start(core, result, given[0] if given else None, params)
    hf32 = state.ties if state.hf32 else None
    scales = scales_of(core, a, b, m, n, k) if core.call == "MmadMx" else None
    factors = Matrix(a, left), Matrix(b, right)
    core.execute("M", multiply(core, result, *factors, start, k, hf32, scales, indices))


def _start(core: Core, result: Matrix, bias: object, params: MmadParams) -> Matrix | None:
    """What the products are added to."""
    if params.cmatrixInitVal and not params.isBias:
        return None
    if bias is None and params.cmatrixSource:
        table = core.memory("BT")
        bias = LocalTensor(table, 0, result.tensor.dtype, table.size, "C2")
    if isinstance(bias, Tensor) and bias.memory.space == "BT":
        return row_of(bias.ReinterpretCast(result.tensor.dtype), result.layout.columns.length)
    return result


@instruction("SetHF32Mode")
def set_hf32_mode(core: Core, mode: str | bool) -> None:
    core.state(MmadState).hf32 = on = mode in (True, "ENABLE")
    core.state(Lasting).switch("the HF32 mode", on, core.site, "SetHF32Mode to disable it")


@instruction("SetHF32TransMode")
def set_hf32_rounding(core: Core, mode: str | bool) -> None:
    core.state(MmadState).ties = "zero" if mode in (True, "NEAREST_ZERO") else "even"
