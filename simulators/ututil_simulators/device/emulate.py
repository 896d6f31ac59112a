"""One launch on a device of its own."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ututil_simulators.device.device import Device
from ututil_simulators.device.replay import describe_launch
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.global_memory import room_for
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.launch import Launch, LaunchResult


def emulate(
    launch: Launch,
    dump_dir: Path | None = None,
    listeners: Sequence[Callable[[Machine], Listener]] = (),
    deadline: float | None = None,
) -> LaunchResult:
    """See `Device.launch`. The launch and its result can be pickled, so this can be a worker's task."""
    result = Device(room_for(launch)).launch(launch, listeners, dump_dir=dump_dir, deadline=deadline)
    if dump_dir and result.sources:
        result.replay = describe_launch(launch)
    return result
