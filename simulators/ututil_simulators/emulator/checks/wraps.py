"""An unsigned offset that went below zero.

Unsigned arithmetic wraps on purpose too often to report as such. It is reported only once it has made an
address that lies 2**32 elements, less a little, from its tensor.
"""

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.operands import Operand

_WRAP = 1 << 32


class WrapCheck(Listener):
    def on_unreachable(self, core: Core, operand: Operand) -> None:
        memory = operand.memory
        for unit in (operand.dtype.itemsize, 1):
            offset = operand.start // unit
            if _WRAP - max(memory.size, 1 << 16) <= offset < _WRAP:
                core.report(
                    "truncation",
                    f"the offset into {memory.name} is {offset}: {offset - _WRAP}, wrapped in uint32_t",
                    buffer=memory.name,
                    fix="Look for an unsigned subtraction that goes below zero, as for a core with no work.",
                )
                return
