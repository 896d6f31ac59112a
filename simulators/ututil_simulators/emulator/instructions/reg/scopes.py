"""The bounds of a vector function, and the barriers within one. They move nothing, but checks hear them."""

from ututil_simulators.emulator.instructions.reg.unaligned import report_unstored
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.registry import instruction


@instruction("VF", cost="sync")
def vector_function(core: Core, bound: str) -> None:
    if core.is_unit("vector"):
        core.repeat("V", ())  # there are no operands to check
    for hook in core.hooks.on_vector_function:
        hook(core, "end" if bound == "END" else "begin")
    if bound == "END":
        report_unstored(core)


@instruction("Reg::LocalMemBar", cost="sync")
def barrier(core: Core, first: str, second: str) -> None:
    core.execute("V")
    if (first, second) in (("VEC_STORE", "VEC_LOAD"), ("VEC_ALL", "VEC_ALL")):
        for hook in core.hooks.on_vector_function:
            hook(core, "stores done")
