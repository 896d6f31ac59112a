"""Runs one launch by the route that the toolkit has."""

from pathlib import Path

from ututil_simulators.cann.toolkit import Toolkit
from ututil_simulators.launch import Launch, LaunchResult


def run_on_cann(
    toolkit: Toolkit, launch: Launch, mode: str, dump_dir: Path, timeout: float | None = None
) -> LaunchResult:
    """Leave the dumps and the tool's log in `dump_dir`, and return the outputs unjudged.

    Raises InputError if the kernel did not compile or was not run. A simulator that dies is a
    `crash` finding.
    """
    if toolkit.op_ut_run:
        from ututil_simulators.cann.op_ut_run import run_with_op_ut_run

        return run_with_op_ut_run(toolkit, launch, mode, dump_dir, timeout)
    from ututil_simulators.cann.msprof import run_with_msprof

    return run_with_msprof(toolkit, launch, dump_dir, timeout)
