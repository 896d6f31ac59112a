"""Tells from a launch's first blocks whether the rest is worth several processes."""

import os
import time

from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.launch import Launch, flatten

_LEAST_SECONDS = 0.2  # that the pace is measured for, and that starting the processes takes
# What splitting adds, in seconds: renumbering a line of the dumps; laying out, marking and merging a byte.
_FOR_A_TICK, _FOR_A_BYTE = 2e-6, 5e-9
_LEAST_GAIN = 1.25
_COPIES = 8  # of the tensors' size that a part may take, with the checks' records


def _size(launch: Launch) -> int:
    tensors = flatten([*launch.inputs, *launch.outputs])
    return sum(tensor.nbytes for tensor in tensors) + (launch.workspace or 0)


def most_parts(launch: Launch) -> int:
    """Each has the whole of GM, and together they may take half of the machine's memory."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return memory // 2 // (_COPIES * _size(launch) + (64 << 20))


class WorthSplitting(Exception):
    """Ends the launch, so that it can begin again in parts."""


class Pace(Listener):
    def __init__(self, machine: Machine, processes: int) -> None:
        super().__init__(machine)
        self._processes = max(min(processes, len(machine.blocks)), 1)
        self._overhead = _LEAST_SECONDS + _FOR_A_BYTE * _size(machine.launch)
        self._times: list[float] = []  # at which each block began
        if not machine.program.has_globals:
            machine.scheduler.on_visit = self._visit

    def steady_state(self) -> None:
        """It has no bearing on the run."""

    def _visit(self, block: int) -> None:
        machine, times = self.machine, self._times
        if len(times) == len(machine.blocks) or block != machine.blocks[len(times)]:
            return
        times.append(time.monotonic())
        if (
            self._pays()
            and not machine.findings.all()
            and not machine.has_told_time
            and all(map(machine.scheduler.can_go_on, machine.running))
        ):
            raise WorthSplitting

    def _pays(self) -> bool:
        """The first block is slow in every process, since later ones repeat it."""
        times, blocks = self._times, len(self.machine.blocks)
        if len(times) < 3 or times[-1] - times[1] < _LEAST_SECONDS:
            return False
        each = (times[-1] - times[1]) / (len(times) - 2)
        in_a_part = each + _FOR_A_TICK * self.machine.tick / (len(times) - 1)
        in_parts = self._overhead + times[1] - times[0] + in_a_part * -(-blocks // self._processes)
        return _LEAST_GAIN * in_parts < each * (blocks - len(times) + 1)
