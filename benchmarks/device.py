"""What a small launch costs on a Device, and through a worker."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
import numpy as np
from table import best_of, row

from ututil.workers.pool import Pool
from ututil_simulators.chips import find_chip
from ututil_simulators.device.device import Device
from ututil_simulators.device.emulate import emulate
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.launch import Kernel, Launch, Tensor

KERNEL = Kernel(Path(__file__).parent.parent / "examples" / "add" / "add_custom.cpp")
ONES = np.ones(8 * 2048, np.float16)
X, Y = (Tensor(name, ONES.dtype, ONES.shape, ONES) for name in "xy")
LAUNCH = Launch(KERNEL, find_chip("Ascend910B1"), 8, [X, Y], [Tensor("z", ONES.dtype, ONES.shape)])
running: list[float] = []


class Stopwatch(Listener):
    def __init__(self, machine) -> None:
        self._started = time.perf_counter()

    def on_finish(self, completed: bool) -> None:
        running.append(time.perf_counter() - self._started)


async def in_worker(pool: Pool) -> float:
    times = []
    for _ in range(50):
        started = time.perf_counter()
        result = await pool.call(partial(emulate, LAUNCH))
        times.append(time.perf_counter() - started)
        assert (result.outputs["z"] == 2).all()
    return min(times)


if __name__ == "__main__":
    device = Device()
    inputs = [device.upload(name, ONES) for name in "xy"]
    launch = replace(LAUNCH, inputs=inputs, outputs=[device.empty("z", ONES.dtype, ONES.shape)])
    whole = best_of(partial(device.launch, launch, [Stopwatch]), 50)
    with Pool(1) as pool:
        remote = anyio.run(in_worker, pool)
    for where, seconds in (("on a `Device`", whole), ("in a worker, arrays sent both ways", remote)):
        extra = 1000 * (seconds - min(running))
        baseline = f"its cores running: {1000 * min(running):.1f} ms"
        row(
            f"a warm launch of the add example {where}",
            f"{extra:.1f} ms more",
            baseline,
            "under 5 ms",
            extra < 5,
        )
