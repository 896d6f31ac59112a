"""The same work on the emulator and in Triton's interpreter."""

import os
import time

os.environ["TRITON_INTERPRET"] = "1"

from tile_kernels import add, softmax  # first, since it limits NumPy's threads

# isort: split
import numpy as np
import torch
import triton
import triton.language as tl
from released import seconds_here
from table import best_of, row


@triton.jit
def add_tiles(x, y, z, count, TILE: tl.constexpr):
    offsets = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = offsets < count
    tl.store(z + offsets, tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside), mask=inside)


@triton.jit
def softmax_rows(x, z, WIDTH: tl.constexpr):
    offsets = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    values = tl.load(x + offsets)
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(z + offsets, powers / tl.sum(powers, axis=0))


def compare(title, work, launch, repeats):
    z = torch.empty(work.expected.shape)
    inputs = [torch.from_numpy(x) for x in work.inputs]
    theirs = best_of(lambda: launch(*inputs, z), repeats, clock=time.process_time)
    np.testing.assert_allclose(z.numpy(), work.expected, rtol=1e-5)
    ours = seconds_here(work)
    measured, baseline = f"{ours:.3f} s, {theirs / ours:.1f}× faster", f"Triton's interpreter, {theirs:.2f} s"
    row(title, measured, baseline, "10× faster", theirs >= 10 * ours)


if __name__ == "__main__":
    compare(
        "add, 1M float32, tiles of 1,024",
        add(1 << 20, np.float32, 1024),
        lambda x, y, z: add_tiles[(1024,)](x, y, z, 1 << 20, TILE=1024),
        repeats=3,
    )
    compare(
        "row softmax, 8192 × 1024 float32, 48 cores",
        softmax(),
        lambda x, z: softmax_rows[(8192,)](x, z, WIDTH=1024),
        repeats=1,
    )
