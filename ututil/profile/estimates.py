"""The estimate of a stored run, for those who can do without one. The emulator is imported only if needed."""

from typing import TYPE_CHECKING

from ututil_dumps.store.stored import StoredRun

if TYPE_CHECKING:
    from ututil_simulators.emulator.estimate.launch import TimedLaunch


def timed_launch(run: StoredRun, most_instructions: int | None = None) -> "TimedLaunch | str":
    """Or else why there is none."""
    from ututil_simulators.emulator.estimate.launch import MOST_INSTRUCTIONS, TimedLaunch
    from ututil_simulators.emulator.estimate.records import NoEstimate

    try:
        return TimedLaunch(run, most_instructions or MOST_INSTRUCTIONS)
    except NoEstimate as reason:
        return str(reason)
