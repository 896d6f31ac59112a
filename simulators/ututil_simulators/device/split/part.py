"""One process's share of a launch. It is a whole launch of its own, with every check, of only some blocks."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import to_stored
from ututil_dumps.base.manifest import SourceLine
from ututil_simulators.device.device import Device
from ututil_simulators.device.split.footprint import Footprint, Marks
from ututil_simulators.device.split.numbering import Visit
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.global_memory import room_for
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.sites import Site
from ututil_simulators.emulator.machine.trace import TraceWriter
from ututil_simulators.launch import Launch, LaunchResult, flatten


class NotApart(Exception):
    """The parts might not give what one process gives. The argument says why."""


class Progress(NamedTuple):
    done: int  # cores
    cores: int
    running: str
    ticks: int


class Part(NamedTuple):
    result: LaunchResult  # only the first part's has the outputs
    stored: dict[str, tuple[np.ndarray, np.ndarray]]  # by output: which bytes it wrote, and their values
    footprint: dict[int, Marks]
    visits: list[Visit]
    sources: dict[Site, SourceLine]
    blocks_at_once: int
    trace_share: float  # of its room for dumps that they would take, if nothing were left out


class _Share(Footprint):
    """Also notes the scheduler's visits, and ends the launch as soon as it cannot stand alone."""

    def __init__(self, machine: Machine, parts: int, tell: Callable[[Progress], None]) -> None:
        super().__init__(machine)
        self._tell = tell
        self.visits: list[Visit] = []
        self._begun: tuple[int, int, int] | None = None  # the visit in progress: its block, tick and sites
        machine.scheduler.on_visit, machine.scheduler.on_pulse = self._visit, self._pulse
        self._parts = parts
        self.trace: TraceWriter

    def _pulse(self, running: Core) -> None:
        machine = self.machine
        cores = len(machine.blocks) * len(machine.core_ids)
        self._tell(Progress(len(machine.finished), cores, running.core_id.label, machine.tick))

    def _visit(self, block: int) -> None:
        if self._begun is None:
            self.trace = next(each for each in self.machine.listeners if isinstance(each, TraceWriter))
            self.trace.room //= self._parts
        else:
            self.end_visit()
        self._begun = block, self.machine.tick, len(self.trace.sites)

    def end_visit(self) -> None:
        assert self._begun
        machine, (block, tick, sites) = self.machine, self._begun
        self.visits.append(Visit(block, machine.tick - tick, len(self.trace.sites) - sites))
        if machine.findings.all():
            raise NotApart("there is a finding")
        if not machine.scheduler.can_go_on(block):
            raise NotApart("a block waits for another")
        if self.is_shared or machine.program.has_globals:
            raise NotApart("blocks may share memory")
        if machine.has_told_time:
            raise NotApart("the kernel asks for the time")


def run_part(
    launch: Launch,
    shares: list[tuple[int, ...]],
    number: int,
    folder: Path,
    deadline: float | None,
    tell: Callable[[Progress], None],
) -> Part | LaunchResult:
    """Raises NotApart. If the time runs out, the result alone is returned."""
    made: list[_Share] = []

    def listener(machine: Machine) -> _Share:
        made.append(_Share(machine, len(shares), tell))
        return made[0]

    launch = replace(launch, only_blocks=shares[number])
    result = Device(room_for(launch)).launch(launch, [listener], dump_dir=folder, deadline=deadline)
    if any(finding.kind == "timeout" for finding in result.findings):
        return LaunchResult({}, result.block_dim, findings=result.findings, completed=False)
    (share,) = made
    share.end_visit()
    machine, stored = share.machine, {}
    for tensor in flatten(launch.outputs) if number else ():
        if marks := share.marks.get(machine.gm.tensors[tensor.name]):
            written = marks.written[machine.gm.offsets[tensor.name] :][: tensor.nbytes] != 0
            stored[tensor.name] = np.packbits(written), to_stored(result.outputs[tensor.name])[written]
    return Part(
        replace(result, outputs={}) if number else result,
        stored,
        share.packed(),
        share.visits,
        dict(zip(share.trace.sites, result.sources, strict=True)),
        machine.blocks_at_once,
        machine.tick / (result.traced_until or math.inf),
    )
