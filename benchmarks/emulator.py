"""Emulation alone, with checks and dumps on and the kernel already compiled."""

import os
import tempfile
from pathlib import Path

import numpy as np
from table import best_of, row

from simulators.chips import find_chip
from simulators.emulator import emulate
from simulators.launch import Kernel, Launch, Tensor

KERNELS = Path(__file__).with_name("kernels.cpp")


def emulation_time(entry, inputs, expected, kernel_args, block_dim=8, repeats=5):
    tensors = [Tensor(f"x{index}", data.dtype, data.shape, data) for index, data in enumerate(inputs)]
    output = Tensor("z", expected.dtype, expected.shape)
    launch = Launch(
        Kernel(KERNELS, entry), find_chip("910B1"), block_dim, tensors, [output], kernel_args=kernel_args
    )
    with tempfile.TemporaryDirectory() as scratch:
        result = emulate(launch, Path(scratch, "first"))
        assert not result.findings, result.findings
        np.testing.assert_array_equal(result.outputs["z"], expected)
        return best_of(lambda: emulate(launch, Path(tempfile.mkdtemp(dir=scratch))), repeats)


def operands(count, dtype):
    return np.random.default_rng(0).uniform(-1, 1, (2, count)).astype(dtype)


def add_time(count, dtype, tile, block_dim=8, repeats=5):
    x, y = operands(count, dtype)
    entry = f"add<{'half' if dtype == np.float16 else 'float'}>"
    return emulation_time(entry, [x, y], x + y, [count, tile], block_dim, repeats)


def triton_time(count, tile):
    os.environ["TRITON_INTERPRET"] = "1"
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl  # the interpreter looks for it among the kernel's globals

    @triton.jit
    def add(x, y, z, count, TILE: tl.constexpr):
        offsets = tl.program_id(0) * TILE + tl.arange(0, TILE)
        inside = offsets < count
        tl.store(
            z + offsets, tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside), mask=inside
        )

    x, y = map(torch.from_numpy, operands(count, np.float32))
    z = torch.empty_like(x)
    seconds = best_of(lambda: add[(count // tile,)](x, y, z, count, TILE=tile))
    assert torch.equal(z, x + y)
    return seconds


def against_triton():
    ours, theirs = add_time(1 << 20, np.float32, 1024), triton_time(1 << 20, 1024)
    measured = f"{ours:.3f} s, {theirs / ours:.1f}× faster"
    baseline = f"Triton's interpreter, {theirs:.3f} s"
    row(
        "add, 1M float32, tiles of 1,024, emulation alone",
        measured,
        baseline,
        "5× faster",
        theirs / ours >= 5,
    )


def against_numpy():
    x, y = operands(1 << 24, np.float16)
    ours, theirs = add_time(1 << 24, np.float16, 8192), best_of(lambda: np.add(x, y), 5)
    measured, baseline = f"{ours:.3f} s, {ours / theirs:.1f}×", f"`np.add`, {theirs:.3f} s"
    row(
        "add, 16M float16, tiles of 8,192, emulation alone",
        measured,
        baseline,
        "within 4×",
        ours / theirs <= 4,
    )


def against_python():
    count = 1 << 20
    x = operands(count, np.float32)[0]
    z = np.zeros_like(x)

    def loop():
        for index in range(count):
            z[index] = x[index]

    ours, theirs = emulation_time("copy_scalars", [x], x, [count], block_dim=1), best_of(loop, 5)
    measured, baseline = f"{ours:.3f} s, {theirs / ours:.1f}× faster", f"the loop in Python, {theirs:.3f} s"
    row("1M `GetValue`/`SetValue` pairs on GM", measured, baseline, "faster", ours < theirs)


def growth():
    small = add_time(1 << 20, np.float32, 1024, block_dim=4)
    for what, large in (
        ("elements and instructions", add_time(10 << 20, np.float32, 1024, block_dim=4, repeats=2)),
        ("cores, each with the same work", add_time(10 << 20, np.float32, 1024, block_dim=40, repeats=2)),
    ):
        measured = f"{large:.2f} s, {large / small:.1f}×"
        row(f"add with ten times the {what}", measured, f"{small:.3f} s", "about 10×", large / small <= 11)


if __name__ == "__main__":
    against_numpy()
    against_python()
    growth()
    against_triton()
