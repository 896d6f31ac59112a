"""Parameters that fit their C++ type but not the instruction."""

from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.prepared import PreparedCall


class RangeCheck(Listener):
    def on_new_call(self, event: Event, call: PreparedCall) -> None:
        for path, most, fix in call.rules.limits:
            operand, _, field = path.partition(".")
            value = getattr(call[operand], field) if field else call[operand]
            most = most(call) if callable(most) else most
            if value is not None and value > most:
                message = f"{event.name}'s {field or operand} is {value}; the most is {most}"
                event.report("invalid-argument", message, fix=fix)
