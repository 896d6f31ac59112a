"""The bounds of a vector function, and the barriers within one. They move nothing, but checks hear them."""

from ututil_simulators.emulator.instructions.reg.unaligned import report_unstored
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.registry import instruction


@instruction("VF")
def vector_function(core: Core, bound: str) -> None:
    core.execute("V")
    if bound == "END":
        report_unstored(core)


@instruction("Reg::LocalMemBar")
def barrier(core: Core, first: str, second: str) -> None:
    core.execute("V")
