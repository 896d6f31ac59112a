"""The Matmul object.

These are its calls. matmul_object.py computes the tiles, and matmul_service.py says on which core.
"""

from typing import Any

from ututil_simulators.emulator.instructions.cube.matmul_contract import end_turn, send_from_ub, take_turn
from ututil_simulators.emulator.instructions.cube.matmul_object import (
    Matmul,
    MatmulConfig,
    count_tile,
    next_product,
    shapes_of,
    write_tile,
)
from ututil_simulators.emulator.instructions.cube.matmul_service import idles, is_client, on_cube, serve
from ututil_simulators.emulator.instructions.cube.tiles import FORMATS, MatmulType, Shapes, TCubeTiling
from ututil_simulators.emulator.machine.block_cores import ServingEnded
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import SPACES, GlobalTensor, Tensor


@instruction("Matmul")
def new_matmul(
    core: Core,
    a: MatmulType,
    b: MatmulType,
    c: MatmulType,
    bias: MatmulType | None = None,
    config: MatmulConfig = MatmulConfig(),  # noqa: B008
    direct: bool = False,
    policy: str = "USUAL",
) -> Matmul:
    """A `direct` one (MatmulImpl, or under ASCENDC_CUBE_ONLY) works on a cube core and idles elsewhere."""
    if not core.chip.has_matmul_object:
        raise Fault(
            "invalid-argument", f"{core.chip.name} has no Matmul object", fix="Use LoadData and Mmad."
        )
    for kind in (a, b, c):
        if kind.format not in FORMATS:
            raise Fault("unsupported", f"Matmul with CubeFormat::{kind.format} is not emulated")
    return Matmul((a, b, c), config, direct, policy)


@instruction("MatmulImpl")
def new_direct_matmul(core: Core, *types: Any, **options: Any) -> Matmul:
    matmul = new_matmul(core, *types, **options)
    matmul.direct = True
    return matmul


@instruction("REGIST_MATMUL_OBJ")
def register(core: Core, pipe: Any, workspace: Any, *pairs: Any) -> None:
    """For Python kernels: each object, followed by its tiling."""
    if not pairs[0].direct and serve(core):
        raise ServingEnded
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


def _require_kept(core: Core, matmul: Matmul, option: str, bit: int = 1) -> None:
    if not getattr(matmul.config, option) & bit and is_client(core, matmul):
        message = f"{core.call} is compiled out, because of the config's {option}"
        core.report("invalid-argument", message, fix=f"Leave {option} at its default.")


@instruction("Matmul.SetOrgShape")
def set_whole_shape(
    core: Core, matmul: Matmul, m: int, n: int, ka: int, kb: int | None = None, kc: int = 0
) -> None:
    _require_kept(core, matmul, "enableSetOrgShape")
    shapes = shapes_of(core, matmul)
    shapes.tiling, shapes.pitch_c = shapes.tiling._replace(M=m, N=n, Ka=ka, Kb=ka if kb is None else kb), kc


@instruction("Matmul.SetTail", "Matmul.SetSingleShape")
def set_single_shape(core: Core, matmul: Matmul, m: int = -1, n: int = -1, k: int = -1) -> None:
    if core.call == "Matmul.SetTail":
        _require_kept(core, matmul, "enableSetTail")
    shapes = shapes_of(core, matmul)
    given = {"singleCoreM": m, "singleCoreN": n, "singleCoreK": k}
    shapes.tiling = shapes.tiling._replace(**{name: value for name, value in given.items() if value != -1})
    matmul.restart()


def _input_setter(index: int, letter: str) -> None:
    @instruction(f"Matmul.SetTensor{letter}", cost="copy")
    def set_input(core: Core, matmul: Matmul, tensor: Tensor, transposed: bool = False) -> None:
        declared = SPACES.get(matmul.types[index].pos, "GM")
        if tensor.memory.space != declared:
            message = f"{letter} lies in {tensor.memory.space}, but its MatmulType says {declared}"
            core.report(
                "invalid-argument",
                message,
                fix=f"Make TPosition::{tensor.position} the first template argument of its MatmulType.",
            )
        if transposed and not matmul.types[index].isTrans:
            core.report(
                "invalid-argument",
                f"{letter} is given transposed, against its MatmulType, so the chip computes wrongly",
                fix="Set the fourth template argument of its MatmulType to true.",
            )
        if tensor.memory.space == "UB" and is_client(core, matmul) and not core.chip.library_in_registers:
            send_from_ub(core, tensor)
        matmul.inputs[index] = tensor, transposed
        matmul.restart()

    @instruction(f"Matmul.SetTensorScale{letter}")
    def set_scales(core: Core, matmul: Matmul, tensor: Tensor, transposed: bool = letter == "B") -> None:
        matmul.scales[index] = tensor, transposed


_input_setter(0, "A")
_input_setter(1, "B")


@instruction("Matmul.SetSparseIndex")
def set_indices(core: Core, matmul: Matmul, indices: Tensor) -> None:
    matmul.indices = indices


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


@instruction("Matmul.SetLocalWorkspace")
def set_scratch(core: Core, matmul: Matmul, tensor: Tensor) -> None:
    """Only chips whose cores are not split use it."""
    matmul.scratch = tensor


@instruction("Matmul.End")
def end(core: Core, matmul: Matmul) -> None:
    end_turn(core, matmul)
    matmul.restart()


@instruction("Matmul.Iterate", cost="matmul")
def iterate(
    core: Core, matmul: Matmul, add: bool = False, l0c: Tensor | None = None, sync: bool = True
) -> bool:
    """Compute the next tile, if there is one. `add` keeps what L0C holds; `l0c` is the user's own."""
    if idles(core, matmul):
        return False
    _require_kept(core, matmul, "iterateMode")
    if not sync and is_client(core, matmul):
        started, matmul.running_ahead = matmul.running_ahead, True
        if not started:
            return True
        tiling = shapes_of(core, matmul).tiling
        return matmul.written < tiling.singleCoreM * tiling.singleCoreN
    take_turn(core, matmul)
    with on_cube(core, matmul) as cube:
        return next_product(cube, matmul, add, l0c)


@instruction("Matmul.GetTensorC", cost="matmul")
def get_tile(core: Core, matmul: Matmul, *arguments: Any, sync: bool = True) -> GlobalTensor | None:
    """Takes the tensors to write, then enAtomic and enSequentialWrite. With none, it uses the workspace."""
    if idles(core, matmul):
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
    with on_cube(core, matmul) as cube:
        if matmul.running_ahead:
            next_product(cube, matmul)
        for target in [in_workspace] if in_workspace else targets:
            write_tile(cube, matmul, target, atomic, bool(packed))
        count_tile(matmul)
    return in_workspace


@instruction("Matmul.IterateAll", cost="matmul")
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
    if idles(core, matmul) or pretend:
        return
    _require_kept(core, matmul, "iterateMode", bit=2)
    if sync:  # or else a vector core's End does nothing
        take_turn(core, matmul)
    matmul.restart()
    with on_cube(core, matmul, wait=sync, will_wait=will_wait) as cube:
        while next_product(cube, matmul):
            write_tile(cube, matmul, dst[matmul.written] if packed else dst, atomic, packed)
            count_tile(matmul)
    matmul.restart()


@instruction("Matmul.WaitIterateAll", cost="sync")
def wait_for_all(core: Core, matmul: Matmul) -> None:
    if not is_client(core, matmul):
        return
    if not matmul.unfinished:
        raise Fault(
            "deadlock",
            "WaitIterateAll waits forever: no IterateAll<false> with waitIterateAll set is under way",
            fix="Call it once after each IterateAll<false>(c, 0, false, true).",
        )
    core.receive_signals("ALL", [matmul.unfinished.pop(0)])
