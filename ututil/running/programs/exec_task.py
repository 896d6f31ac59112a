"""What a worker does for `ututil exec`."""

import os
import socket
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ututil.cases.production.subject import chips_of
from ututil.results import CaseResult
from ututil.running.job import Job, Listed
from ututil.running.programs.launches import ProgramRun
from ututil.settings import Settings, stated_chips
from ututil_simulators.chips import find_chip
from ututil_simulators.runtime.aclnn.build import uses_aclnn
from ututil_simulators.runtime.aclnn.places import operator_above
from ututil_simulators.runtime.build import Program


def execute(
    sources: Sequence[Path],
    arguments: Sequence[str],
    settings: Settings,
    terminal: str,
    operators: Sequence[Path] = (),
) -> tuple[int | None, list[CaseResult]]:
    """Its exit status, and a result for each launch. `terminal` is a socket that has its streams."""
    with socket.socket(socket.AF_UNIX) as parent:
        parent.connect(terminal)
        streams = socket.recv_fds(parent, 1, 3)[1]
    name = sources[0].stem
    case = Listed(file=sources[0], name=name, short_name=name, op_type=name)
    chip = find_chip(settings.soc[0])
    operators = operators or list(dict.fromkeys(filter(None, map(operator_above, sources))))
    if operators and not stated_chips(sources[0], settings) and uses_aclnn(sources):
        chip = next(iter(chips_of(sources[0], operators[0])[0]), chip)
    job = Job(case=case, name=name, soc=chip.name, mode="pv")
    # Storing a run costs more than a small launch. `profile`, `report` and `ingest` store them when asked.
    settings = msgspec.structs.replace(settings, keep_runs=0)
    run = ProgramRun(job, settings, lambda number, kernel: f"{number:03}_{kernel}" if kernel else name)
    program = Program(
        tuple(sources), chip, settings.include_dirs, settings.defines, settings.libraries, tuple(operators)
    )
    status = None
    try:
        if executable := run.build(program):
            status = run.run(executable, [f"./{name}", *arguments], None, streams).status
    finally:
        for descriptor in streams:
            os.close(descriptor)
    if status == 0:
        run.accept("")
    return status, run.finish()
