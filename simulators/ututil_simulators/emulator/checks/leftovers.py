"""What harms not this launch but the next: a mode or a cross-core flag left set."""

from weakref import WeakKeyDictionary

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.cross_flags import Flags
from ututil_simulators.emulator.machine.events import Event, Listener, Signal, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.modes import COUNTER_MODE, CopyState, Lasting, MaskRegister
from ututil_simulators.emulator.machine.turns import attributes_but


class LeftoverCheck(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._updates: dict[Core, Site] = {}  # each core's last atomic one
        self._sets: WeakKeyDictionary[Signal, tuple[int, Site]] = WeakKeyDictionary()

    def steady_state(self) -> object:
        """The flags themselves are the launch's state."""
        return attributes_but(self, "_sets")

    def on_instruction(self, event: Event) -> None:
        if event.effects and event.effects[0].atomic:
            self._updates[event.core] = event.site

    def on_cross_set(self, core: Core, pipe: str, signal: Signal) -> None:
        self._sets[signal] = core.core_id.block, core.site

    def on_core_end(self, core: Core) -> None:
        if (site := self._updates.pop(core, None)) and core.state(CopyState).atomic:
            message = (
                "the atomic mode is still on when the kernel ends, and may reach the next one on this core"
            )
            fix = "Call SetAtomicNone after the last atomic copy."
            self.machine.findings.add(
                "invalid-argument", message, core.core_id.block, site, "warning", fix=fix
            )
        for name, (site, undone_by) in core.state(Lasting).modes.items():
            # Many calls leave counter mode, so the register itself is asked.
            if name != COUNTER_MODE or core.state(MaskRegister).counter:
                message = f"{name} is still on when the kernel ends, and may reach the next one on this core"
                fix = f"After its last use, call {undone_by}."
                self.machine.findings.add(
                    "invalid-argument", message, core.core_id.block, site, "warning", fix=fix
                )

    def on_finish(self, completed: bool) -> None:
        for counter, count in self.machine.state(Flags).counts.items():
            if completed and count:
                message = (
                    f"flag {counter.flag} is set and {counter.label} never waits for it, which is undefined"
                )
                fix = "Pair each CrossCoreSetFlag with one CrossCoreWaitFlag on every receiver."
                self.machine.findings.add("deadlock", message, *self._sets[count[0][0]], "warning", fix=fix)
