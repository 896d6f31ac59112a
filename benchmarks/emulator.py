"""Emulation alone, with checks and dumps on and the kernel already compiled."""

import os
import tempfile
from pathlib import Path

import numpy as np
from table import best_in_turn, row

from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel, Launch, Tensor

KERNELS = Path(__file__).with_name("kernels.cpp")


def emulation(scratch, entry, inputs, expected, kernel_args, block_dim=8):
    """A function that runs the launch, which has been compiled and found to be right."""
    tensors = [Tensor(f"x{index}", data.dtype, data.shape, data) for index, data in enumerate(inputs)]
    output = Tensor("z", expected.dtype, expected.shape)
    launch = Launch(
        Kernel(KERNELS, entry), find_chip("910B1"), block_dim, tensors, [output], kernel_args=kernel_args
    )

    def run():
        return emulate(launch, Path(tempfile.mkdtemp(dir=scratch)))

    result = run()
    assert not result.findings, result.findings
    np.testing.assert_array_equal(result.outputs["z"], expected)
    return run


def operands(count, dtype):
    return np.random.default_rng(0).uniform(-1, 1, (2, count)).astype(dtype)


def emulated_add(scratch, count, dtype, tile, block_dim=8):
    x, y = operands(count, dtype)
    entry = f"add<{'half' if dtype == np.float16 else 'float'}>"
    return emulation(scratch, entry, [x, y], x + y, [count, tile], block_dim)


def triton_add(count, tile):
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

    def run():
        add[(count // tile,)](x, y, z, count, TILE=tile)

    run()
    assert torch.equal(z, x + y)
    return run


def against_triton(scratch):
    works = emulated_add(scratch, 1 << 20, np.float32, 1024), triton_add(1 << 20, 1024)
    ours, theirs = best_in_turn(*works, repeats=10)
    measured = f"{ours:.3f} s, {theirs / ours:.1f}× faster"
    baseline = f"Triton's interpreter, {theirs:.3f} s"
    row(
        "add, 1M float32, tiles of 1,024, emulation alone",
        measured,
        baseline,
        "5× faster",
        theirs / ours >= 5,
    )


def against_numpy(scratch):
    x, y = operands(1 << 24, np.float16)
    add = emulated_add(scratch, 1 << 24, np.float16, 8192)
    ours, theirs = best_in_turn(add, lambda: np.add(x, y), repeats=10)
    measured, baseline = f"{ours:.3f} s, {ours / theirs:.1f}×", f"`np.add`, {theirs:.3f} s"
    row(
        "add, 16M float16, tiles of 8,192, emulation alone",
        measured,
        baseline,
        "within 4×",
        ours / theirs <= 4,
    )


def against_python(scratch):
    count = 1 << 20
    x = operands(count, np.float32)[0]
    z = np.zeros_like(x)

    def loop():
        for index in range(count):
            z[index] = x[index]

    copy = emulation(scratch, "copy_scalars", [x], x, [count], block_dim=1)
    ours, theirs = best_in_turn(copy, loop, repeats=10)
    measured, baseline = f"{ours:.3f} s, {theirs / ours:.2f}× faster", f"the loop in Python, {theirs:.3f} s"
    row("1M `GetValue`/`SetValue` pairs on GM", measured, baseline, "faster", ours < theirs)


def growth(scratch):
    """Against ten small launches in a row, since the best of short runs would be one of the lucky ones."""
    small = emulated_add(scratch, 1 << 20, np.float32, 1024, block_dim=4)

    def ten_small():
        for _ in range(10):
            small()

    for what, cores in (("elements and instructions", 4), ("cores, each with the same work", 40)):
        add = emulated_add(scratch, 10 << 20, np.float32, 1024, block_dim=cores)
        large, ten = best_in_turn(add, ten_small, repeats=4)
        measured, baseline = f"{large:.2f} s, {10 * large / ten:.1f}×", f"{ten / 10:.3f} s"
        row(f"add with ten times the {what}", measured, baseline, "within 11×", large <= 1.1 * ten)


if __name__ == "__main__":
    for benchmark in (against_numpy, against_python, growth, against_triton):
        with tempfile.TemporaryDirectory() as folder:
            benchmark(folder)
