"""The bounds of a vector function, and the barriers within one. They move nothing, but checks hear them."""

from simulators.emulator.core import Core
from simulators.emulator.instructions.reg.unaligned import report_unstored
from simulators.emulator.registry import instruction


@instruction("VF")
def vector_function(core: Core, bound: str) -> None:
    core.execute("V")
    if bound == "END":
        report_unstored(core)


@instruction("Reg::LocalMemBar")
def barrier(core: Core, first: str, second: str) -> None:
    core.execute("V")
