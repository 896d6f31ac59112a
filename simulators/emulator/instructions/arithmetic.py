"""Lanewise vector instructions. Each ends in `count`, or in `mask, repeats, params`."""

from typing import Any

from simulators.emulator.core import Core
from simulators.emulator.lanes import ALL_LANES, MaskRegister, lane_operands, run_lanewise
from simulators.emulator.numerics import BINARY, UNARY, Compute, as_scalar, with_overflow_mode
from simulators.emulator.registry import instruction
from simulators.emulator.tensors import Tensor


def lanewise(name: str, compute: Compute, sources: int) -> None:
    """`name(dst, *sources, extent)`."""

    @instruction(name)
    def run(core: Core, *arguments: Any, isSetMask: bool = True) -> None:
        dst, *operands = lane_operands(core, arguments[: sources + 1], arguments[sources + 1 :], isSetMask)
        run_lanewise(core, with_overflow_mode(core, dst.dtype, compute), dst, operands)


def with_scalar(name: str, compute: Compute) -> None:
    """`name(dst, src, scalar, extent)`."""

    @instruction(name)
    def run(core: Core, dst: Tensor, src: Tensor, scalar: Any, *extent: Any, isSetMask: bool = True) -> None:
        target, source = lane_operands(core, (dst, src), extent, isSetMask)
        value = as_scalar(scalar, src.dtype)
        run_lanewise(core, with_overflow_mode(core, dst.dtype, lambda a: compute(a, value)), target, [source])


for _name, _compute in UNARY.items():
    lanewise(_name, _compute, sources=1)
for _name, _compute in BINARY.items():
    lanewise(_name, _compute, sources=2)
    with_scalar(f"{_name}s", _compute)


@instruction("SetVectorMask")
def set_vector_mask(core: Core, *mask: int, mode: str = "NORMAL") -> None:
    """Takes a count, or the high and the low word."""
    register = core.state(MaskRegister)
    if len(mask) == 2:
        register.bits = mask[0] << 64 | mask[1]
    else:
        register.bits = mask[0] if mode == "COUNTER" else (1 << max(0, min(mask[0], 128))) - 1


@instruction("ResetMask")
def reset_mask(core: Core) -> None:
    core.state(MaskRegister).bits = ALL_LANES


@instruction("SetMaskCount")
def set_mask_count(core: Core) -> None:
    core.state(MaskRegister).counter = True


@instruction("SetMaskNorm")
def set_mask_normal(core: Core) -> None:
    core.state(MaskRegister).counter = False
