"""The bounds of a vector function, the barriers within one, and printing a register. They move nothing."""

import numpy as np

from ututil_simulators.emulator.instructions.reg.registers import Register, register_instruction
from ututil_simulators.emulator.instructions.reg.unaligned import report_unstored
from ututil_simulators.emulator.instructions.system import say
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


class _Printing:
    """Asking for this state keeps a call out of batches, where it would print only once."""


@register_instruction("Dump")
def dump(core: Core, src: Register, label: int, count: int) -> None:
    core.state(_Printing)
    values = np.array2string(src.read().all.load()[:count], separator=", ", max_line_width=100)
    say(
        core,
        f"DumpTensor: desc={label}, data_type={src.dtype.name}, position=REG, dump_size={count}\n{values}\n",
    )
