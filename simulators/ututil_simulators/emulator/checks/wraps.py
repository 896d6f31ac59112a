"""An unsigned offset, count or stride that has wrapped.

Unsigned arithmetic wraps on purpose too often to report as such. It is reported only once it has made an
address that lies 2**32 elements, less a little, from its tensor, or once what is left of it
is a call's count or stride.
"""

import re

from ututil_simulators.emulator.checks.unset import numbers_in_progress, numbers_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.wrapped import WrappedValues

_BELOW_ZERO = (
    "An unsigned subtraction goes below zero. Compare its operands first, as for a core with no work."
)
_WRAP = 1 << 32
_EXTENT = re.compile("count|repeat|stride|gap|len", re.I)


class WrapCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        # Made before any core runs: a core that adds state to the launch is no model for the next one.
        self._wrapped = machine.state(WrappedValues)

    def on_new_call(self, event: Event, call: PreparedCall) -> None:
        lost = self._wrapped.by_rest
        names: dict[int, list[str]] = {}
        for name, value in numbers_of(call) if lost else ():
            if value in lost and _EXTENT.search(name) and (value or not re.search("stride|gap", name, re.I)):
                names.setdefault(value, []).append(name)
        for value, alike in names.items():
            given, bits, site = lost[value]
            event.core.machine.findings.add(
                "truncation",
                f"{given} does not fit in {bits} bits and becomes {value}, "
                f"which is {call.name}'s {' or '.join(alike)} at line {event.core.site.line}",
                None,
                site,
                "warning",  # the call may have that number from elsewhere
                fix="Give the variable a wider type. If the parameter is as narrow, split the call.",
            )

    def on_unreachable(self, core: Core, operand: Operand) -> None:
        for name, value in numbers_in_progress(core):
            for bits, most in ((16, 1 << 10), (32, 1 << 24)):
                below_zero = value - (1 << bits)
                if -most <= below_zero < 0 and re.search(
                    "stride|gap" if bits == 16 else _EXTENT, name.lower()
                ):
                    core.report(
                        "truncation",
                        f"{core.call}'s {name} is {value}: {below_zero}, wrapped in uint{bits}_t",
                        fix=_BELOW_ZERO,
                    )
                    return
        memory = operand.memory
        for unit in (operand.dtype.itemsize, 1):
            offset = operand.start // unit
            if _WRAP - max(memory.size, 1 << 16) <= offset < _WRAP:
                core.report(
                    "truncation",
                    f"the offset into {memory.name} is {offset}: {offset - _WRAP}, wrapped in uint32_t",
                    buffer=memory.name,
                    fix=_BELOW_ZERO,
                )
                return
