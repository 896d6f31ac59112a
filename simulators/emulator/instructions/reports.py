"""What compiled code notices by itself and tells the machine. Kernels cannot call these."""

from simulators.emulator.core import Core
from simulators.emulator.events import Fault
from simulators.emulator.registry import instruction
from simulators.emulator.tensors import Tensor


@instruction("Narrowed")
def narrowed(core: Core, given: int, kept: int, bits: int) -> None:
    core.report(
        "truncation",
        f"{given} does not fit this {bits}-bit parameter, so the chip sees {kept}",
        fix="Split the work into several calls, or use a form with a wider parameter.",
    )


@instruction("ScalarOutsideUb")
def scalar_outside_ub(core: Core, tensor: Tensor) -> None:
    raise Fault("invalid-argument", f"GetValue and SetValue cannot reach a tensor at {tensor.position}")
