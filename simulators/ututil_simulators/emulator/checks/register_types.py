"""Register instructions on element types that the vendor's reference does not list for them."""

from ututil_simulators.emulator.instructions.support import (
    REGISTER_CALLS,
    REGISTER_CASTS,
    short_name,
    spelt_out,
)
from ututil_simulators.emulator.machine.events import Event, Listener, Site
from ututil_simulators.emulator.machine.machine import Machine


class RegisterTypeCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._seen: set[tuple[Site, str, object]] = set()

    def on_instruction(self, event: Event) -> None:
        if event.name not in REGISTER_CALLS and event.name != "Reg::Cast":
            return
        dtype = event.arguments[0].dtype
        if (key := (event.site, event.name, dtype)) in self._seen:
            return
        self._seen.add(key)
        if event.name == "Reg::Cast":
            source = event.arguments[3].dtype
            allowed, lack = REGISTER_CASTS.get(short_name(source), ()), f"from {source} to {dtype}"
        else:
            allowed, lack = REGISTER_CALLS[event.name], f"of {dtype}"
        if short_name(dtype) not in allowed:
            fix = f"It gives {spelt_out(allowed)}." if allowed else None
            event.report("invalid-argument", f"{event.core.chip.name} has no {event.name} {lack}", fix=fix)
