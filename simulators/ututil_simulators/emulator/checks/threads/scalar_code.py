"""The scalar code touches what threads may still be using: asc_vf_call only starts them.

The compiler's auto-sync does not wait for threads, so this holds with it too. Without it, PipeRaceCheck sees
the same. Scalar code may also wait for threads by polling a flag in UB.
"""

from ututil_simulators.emulator.checks.state.clocks import SCALAR, VECTOR, Clocks
from ututil_simulators.emulator.checks.state.history import READ, WRITE, History
from ututil_simulators.emulator.checks.state.places import describe, name_of
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.threads import ATOMICS, Kind, ThreadBatch, Waiting, how_it_waits

_FLAG = "sets"
_DONE = {READ: "read", WRITE: "written"}


class ThreadScalarCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._cores: dict[Core, dict[tuple[Memory, str], History]] = {}

    def steady_state(self) -> None:
        """Only threads change it, and a loop that starts them is never skipped."""

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        if self.machine.launch.threads:
            return
        histories = self._cores.setdefault(core, {})
        for each in batch.accesses:
            kinds = [WRITE if each.writes else READ] * (self.machine.launch.auto_sync and not each.is_poll)
            kinds += [_FLAG] * (each.memory.space == "UB" and each.kind in (*ATOMICS, Kind.VOLATILE_STORE))
            for key in ((each.memory, kind) for kind in kinds):
                if key not in histories:
                    histories[key] = History(each.memory)
                histories[key].add(each.event, each.operand)

    def on_core_end(self, core: Core) -> None:
        self._cores.pop(core, None)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if not (histories := self._cores.get(core)):
            return
        clocks, flags = core.state(Clocks), histories.get((accesses.memory, _FLAG))
        for event, operand, written, _ in scalar_groups(core, accesses):
            known = clocks.local[SCALAR][VECTOR]
            polls = flags and not written and how_it_waits(core, event.site) != Waiting.MAY_COMPUTE
            if flags and polls and flags.find_since(operand, known):
                clocks.join(SCALAR, clocks.stamp(VECTOR, event.tick))
                continue
            for kind in (WRITE, READ)[: 1 + written]:
                history = histories.get((accesses.memory, kind))
                if history and (clash := history.find_since(operand, known)):
                    place = describe(operand, *clash.extent(operand))
                    # The compiler may know which tensor the threads were given, but not what a pointer is.
                    event.report(
                        "pipe-race",
                        f"{event.name} {WRITE if written else READ} {place}, "
                        f"which the threads may not have {_DONE[kind]} yet: the call only starts them",
                        "warning" if operand.buffer else "error",
                        buffer=name_of(operand),
                        other=clash.actor.party(f"{kind} them"),
                        fix="Put SetFlag and WaitFlag<HardEvent::V_S> between the two.",
                    )
                    break
