"""An emulated kernel stops itself when its case's time is up, so that it can say where it was.

Until then, it tells how far it has come.
"""

import time
from pathlib import PurePath

from ututil.workers import progress
from ututil_dumps.base.findings import Finding
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.machine import Machine

# Seconds past the timeout after which the worker is killed all the same.
_TO_STOP, TO_STORE = 5, 60
_QUIET = 2  # seconds before a kernel tells of its progress


class Overtime(Listener):
    """Asks the parent to wait, from when the kernel is built."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        progress.note(grace=_TO_STOP)
        self._quiet_until = time.monotonic() + _QUIET
        machine.scheduler.on_pulse = self._tell

    def _tell(self, running: Core) -> None:
        machine = self.machine
        if time.monotonic() >= self._quiet_until:
            cores = len(machine.blocks) * len(machine.core_ids)
            progress.note(progress=[len(machine.finished), cores, running.core_id.label, machine.tick])

    def on_finish(self, completed: bool) -> None:
        progress.note(grace=0 if completed else TO_STORE, progress=None)


def timeout_message(findings: list[Finding]) -> str | None:
    stop = next((finding for finding in findings if finding.kind == "timeout"), None)
    if stop is None:
        return None
    return (
        f"the kernel timed out after {progress.timeout():g} s, with core {stop.core} "
        f"at {PurePath(stop.file or '').name}:{stop.line}; --timeout allows more"
    )
