"""What a small launch costs on a Device beyond the running of its cores."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from table import best_of, row

from ututil_simulators.chips import find_chip
from ututil_simulators.device.device import Device
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.launch import Kernel, Launch

KERNEL = Kernel(Path(__file__).parent.parent / "examples" / "add" / "add_custom.cpp")
ONES = np.ones(8 * 2048, np.float16)
running: list[float] = []


class Stopwatch(Listener):
    def __init__(self, machine) -> None:
        self._started = time.perf_counter()

    def on_finish(self, completed: bool) -> None:
        running.append(time.perf_counter() - self._started)


if __name__ == "__main__":
    device = Device()
    inputs = [device.upload(name, ONES) for name in "xy"]
    launch = Launch(KERNEL, find_chip("Ascend910B1"), 8, inputs, [device.empty("z", ONES.dtype, ONES.shape)])
    wholes = [best_of(partial(device.launch, launch, [Stopwatch]), 1) for _ in range(50)]
    assert (device.download(launch.outputs[0]) == 2).all()
    extra = 1000 * min(whole - cores for whole, cores in zip(wholes, running, strict=True))
    baseline = f"its cores running: {1000 * min(running):.1f} ms"
    row(
        "a warm launch of the add example on a `Device`",
        f"{extra:.1f} ms more",
        baseline,
        "under 5 ms",
        extra < 5,
    )
