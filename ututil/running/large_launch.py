"""A case's launch on the emulator: in this process, or in several if it is long and some are idle."""

import time
from functools import partial
from pathlib import Path

from ututil.running.overtime import TO_STORE, Overtime
from ututil.running.removal import remove_dumps
from ututil.workers import progress
from ututil_simulators.device.emulate import emulate
from ututil_simulators.device.split.pace import Pace, WorthSplitting, most_parts
from ututil_simulators.launch import Launch, LaunchResult
from ututil_simulators.toolchain import coverage


def emulate_on(processes: int, launch: Launch, dump_dir: Path) -> LaunchResult:
    """The result is the same on any number of processes."""
    if processes > 1 and not launch.debugger and not coverage.measurement():
        started, processes = time.monotonic(), min(processes, most_parts(launch))
        try:
            return emulate(
                launch, dump_dir, [Overtime, partial(Pace, processes=processes)], progress.deadline()
            )
        except WorthSplitting:
            remove_dumps(dump_dir)
        from ututil_simulators.device.split.part import NotApart
        from ututil_simulators.device.split.parts import emulate_in_parts

        progress.note(grace=TO_STORE)
        try:
            return emulate_in_parts(
                launch, dump_dir, processes, progress.deadline(), lambda told: progress.note(progress=told)
            )
        except NotApart:
            remove_dumps(dump_dir)
            progress.allow_more(time.monotonic() - started)
        finally:
            progress.note(progress=None)
    return emulate(launch, dump_dir, [Overtime], progress.deadline())
