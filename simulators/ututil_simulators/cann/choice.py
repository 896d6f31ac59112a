"""Decides between CANN and the emulator, and says why."""

from pathlib import Path
from typing import Literal, NamedTuple

from ututil_dumps.base.errors import InputError
from ututil_simulators.cann.fit import Misfit, check_fit
from ututil_simulators.cann.toolkit import NoToolkit, Toolkit, find_toolkit
from ututil_simulators.launch import Launch


class Choice(NamedTuple):
    toolkit: Toolkit | None  # None for the emulator
    reason: str

    @property
    def simulator(self) -> Literal["cann", "emulator"]:
        return "cann" if self.toolkit else "emulator"


def _check_fit(toolkit: Toolkit, launch: Launch, mode: str) -> None:
    if toolkit.op_ut_run:
        check_fit(launch)
        return
    if mode != "ca":
        raise Misfit(f"the toolkit at {toolkit.home} has no op_ut_run, and msprof has only ca mode")
    from ututil_simulators.cann.direct_launch import check_direct_fit

    check_direct_fit(launch)


def choose_simulator(
    wanted: str,
    launch: Launch,
    mode: str,
    toolkit_folder: Path | None = None,
    simulator_lib_path: Path | None = None,
    python: Path | None = None,
) -> Choice:
    """`wanted` is auto, cann or emulator. Raises InputError if nothing allowed can run the launch."""
    if wanted == "emulator":
        if mode != "pv":
            raise InputError(f"{mode} mode needs CANN: the emulator is functional (pv) and counts no cycles")
        return Choice(None, "asked for")
    try:
        toolkit = find_toolkit(toolkit_folder, simulator_lib_path, python)
        _check_fit(toolkit, launch, mode)
    except (NoToolkit, Misfit) as error:
        obstacle = str(error)
    else:
        # Our idea of a sound installation may be out of date, so a user who insists gets CANN's answer.
        if wanted == "cann":
            return Choice(toolkit, "asked for")
        lack = toolkit.lacks(launch.chip.name, mode)
        if lack is None and mode == "pv" and toolkit.builds_for_cube_only(launch.chip.name):
            return Choice(None, f"on {launch.chip.name} op_ut_run builds for the cube core alone")
        if lack is None:
            return Choice(toolkit, f"found at {toolkit.home}")
        obstacle = f"CANN is at {toolkit.home}, but {lack}"
    if wanted == "auto" and mode == "pv":
        return Choice(None, obstacle)
    need = "--simulator cann" if wanted == "cann" else f"{mode} mode"
    raise InputError(f"{need} needs CANN, which cannot run this case: {obstacle} (see `ututil doctor`)")
