"""What all checks together cost: each launch with them and without, dumps on in both."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from table import row

from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel, Launch, Tensor

PLAIN, AWKWARD = Path(__file__).with_name("kernels.cpp"), Path(__file__).with_name("checks.cpp")
MOST = 2.5


def launch_of(path, entry, dtype, inputs, count, *arguments):
    data = np.random.default_rng(0).uniform(-1, 1, count).astype(dtype)
    tensors = [Tensor(f"x{index}", data.dtype, data.shape, data) for index in range(inputs)]
    output = Tensor("z", data.dtype, data.shape)
    return Launch(
        Kernel(path, entry), find_chip("910B1"), 8, tensors, [output], kernel_args=[count, *arguments]
    )


def cpu_time(launch):
    with tempfile.TemporaryDirectory() as scratch:
        started = time.process_time()
        result = emulate(launch, Path(scratch))
        seconds = time.process_time() - started
    assert not result.findings, result.findings
    return seconds


def launches():
    return {
        "add, 1M float32, tiles of 1,024": launch_of(PLAIN, "add<float>", np.float32, 2, 1 << 20, 1024),
        "add, 16M float16, tiles of 8,192": launch_of(PLAIN, "add<half>", np.float16, 2, 1 << 24, 8192),
        "1M scalar pairs on GM": replace(
            launch_of(PLAIN, "copy_scalars", np.float32, 1, 1 << 20), block_dim=1
        ),
        "interleaved tiles with unwritten lanes": launch_of(AWKWARD, "ragged", np.float32, 1, 1_000_000),
        "strided blocks of columns": launch_of(AWKWARD, "columns", np.float32, 1, 1 << 20),
        "a scalar load in every tile": launch_of(AWKWARD, "rows", np.float32, 1, 1 << 20),
    }


if __name__ == "__main__":
    for work, launch in launches().items():
        times = [(cpu_time(launch), cpu_time(replace(launch, checks=False))) for _ in range(4)]
        checked, bare = np.min(times, axis=0)
        measured, baseline = f"{checked:.3f} s, {checked / bare:.2f}×", f"without checks, {bare:.3f} s"
        row(f"all checks: {work}", measured, baseline, f"within {MOST}×", checked <= MOST * bare)
