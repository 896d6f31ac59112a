"""A warm launch of a small kernel on a Device, as the Python API makes it."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from table import best_of, row

from ututil_simulators.chips import find_chip
from ututil_simulators.device.device import Device
from ututil_simulators.launch import Kernel, Launch

KERNEL = Kernel(Path(__file__).parent.parent / "examples" / "add" / "add_custom.cpp")
ONES = np.ones(8 * 2048, np.float16)

if __name__ == "__main__":
    device = Device()
    inputs = [device.upload(name, ONES) for name in "xy"]
    launch = Launch(KERNEL, find_chip("Ascend910B1"), 8, inputs, [device.empty("z", ONES.dtype, ONES.shape)])
    seconds = best_of(partial(device.launch, launch), 50, clock=time.process_time)
    assert (device.download(launch.outputs[0]) == 2).all()
    title = "a warm launch of the add example on a `Device`, 8 cores"
    row(title, f"{1000 * seconds:.1f} ms", "", "under 10 ms", seconds < 0.01)
