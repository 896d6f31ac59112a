"""A SIMT gather with all checks and dumps, against Triton's interpreter where that is installed."""

import importlib.util
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from table import row

from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel, Launch, Tensor

LENGTH, THREADS = 4 << 20, 1024


def cpu_time(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def data() -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    return random.random(LENGTH, np.float32), random.integers(0, LENGTH, LENGTH, np.int32)


def gather(x: np.ndarray, index: np.ndarray, blocks: int) -> Launch:
    return Launch(
        Kernel(Path(__file__).with_name("simt_gather.asc")),
        find_chip("Ascend950"),
        blocks,
        [Tensor("x", x.dtype, x.shape, x), Tensor("index", index.dtype, index.shape, index)],
        [Tensor("y", x.dtype, index.shape)],
        kernel_args=[LENGTH],
        threads=(THREADS, 1, 1),
    )


def emulated(x: np.ndarray, index: np.ndarray, blocks: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = emulate(gather(x, index, blocks), Path(folder))
    assert not result.findings and np.array_equal(result.outputs["y"], x[index])


def triton_time(x: np.ndarray, index: np.ndarray) -> float | None:
    """With one program for each 1,024 elements, and no checks."""
    if not (importlib.util.find_spec("triton") and importlib.util.find_spec("torch")):
        return None
    os.environ["TRITON_INTERPRET"] = "1"
    global tl  # where the interpreter looks for it
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def gather(x, index, y, length, width: tl.constexpr):
        at = tl.program_id(0) * width + tl.arange(0, width)
        inside = at < length
        tl.store(y + at, tl.load(x + tl.load(index + at, mask=inside), mask=inside), mask=inside)

    tensors = torch.from_numpy(x), torch.from_numpy(index), torch.empty(LENGTH)
    seconds = cpu_time(lambda: gather[(LENGTH // THREADS,)](*tensors, LENGTH, THREADS), 1)
    assert np.array_equal(tensors[2].numpy(), x[index])
    return seconds


if __name__ == "__main__":
    x, index = data()
    peer = triton_time(x, index)
    baseline = f"Triton's interpreter {peer:.2f} s" if peer else "Triton is not installed"
    for blocks, repeats in ((64, 2), (LENGTH // THREADS, 1)):
        seconds = cpu_time(lambda blocks=blocks: emulated(x, index, blocks), repeats)
        work = f"SIMT gather of 4M elements in {blocks:,} blocks, CPU time"
        row(work, f"{seconds:.2f} s", baseline, "under 3 s, and faster", seconds < min(3, peer or 3))
