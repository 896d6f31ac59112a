"""What compiled code notices by itself and tells the machine. Kernels cannot call these."""

from pathlib import Path

from simulators.emulator.core import Core
from simulators.emulator.events import Fault
from simulators.emulator.registry import instruction
from simulators.emulator.tensors import Tensor

_OUR_HEADERS = Path(__file__).parents[2]


@instruction("Narrowed")
def narrowed(core: Core, given: int, kept: int, bits: int) -> None:
    core.report(
        "truncation",
        f"{given} does not fit this {bits}-bit parameter, so the chip sees {kept}",
        fix="Split the work into several calls, or use a form with a wider parameter.",
    )


@instruction("Overflowed")
def overflowed(core: Core, operation: str, left: int, right: int, bits: int) -> None:
    if Path(core.site.file).is_relative_to(_OUR_HEADERS):
        return
    exact = {"+": left + right, "-": left - right, "*": left * right}[operation]
    half = 1 << (bits - 1)
    core.report(
        "truncation",
        f"{left} {operation} {right} is {exact}, which overflows int{bits}_t and becomes "
        f"{(exact + half) % (2 * half) - half}",
        pipe="S",
        fix="Cast an operand to int64_t first, or use an unsigned type if it is meant to wrap.",
    )


@instruction("ScalarOutsideUb")
def scalar_outside_ub(core: Core, tensor: Tensor) -> None:
    raise Fault("invalid-argument", f"GetValue and SetValue cannot reach a tensor at {tensor.position}")
