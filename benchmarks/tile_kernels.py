"""Kernels as people write them, against the first release and against one NumPy call for each instruction."""

import os
import sys
import time
from functools import partial
from pathlib import Path

# One thread, as in `ututil run`'s workers. NumPy reads these when it is imported.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
from released import RELEASE, Work, seconds_here, seconds_in_release
from table import best_of, row

from ututil import matmul_tiling

HERE = Path(__file__).absolute().parent


def uniform(shape, dtype):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(dtype)


def add(count, dtype, tile, blocks=8):
    x, y = uniform((2, count), dtype)
    entry = f"add<{'half' if dtype == np.float16 else 'float'}>"
    return Work(HERE / "kernels.cpp", entry, blocks, [x, y], x + y, [count, tile], [0, tile])


def softmax_of(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def softmax(rows=8192, width=1024):
    x = uniform((rows, width), np.float32)
    return Work(HERE / "tile_kernels.cpp", "softmax", 48, [x], softmax_of(x), [rows, width], [0, width], 1e-8)


def softmax_in_numpy(x):
    z, (tile, result) = np.empty_like(x), np.empty((2, x.shape[1]), x.dtype)
    for index in range(len(x)):
        tile[:] = x[index]
        np.add(tile, -tile.max(), out=result)
        np.exp(result, out=result)
        np.multiply(result, 1 / result.sum(), out=result)
        z[index] = result


def rms_norm_quant(rows=8192, width=1024):
    x, scale = uniform((rows + 1, width), np.float16), np.array([40], np.float32)
    x, gamma, wide = x[1:], x[0], x[1:].astype(np.float32)
    z = np.rint(wide / np.sqrt((wide * wide).mean(-1, keepdims=True) + 1e-6) * gamma * scale).astype(np.int8)
    return Work(
        HERE / "tile_kernels.cpp", "rms_norm_quant", 48, [x, gamma, scale], z, [rows, width], [0, width], 1
    )


def attention(heads=4, length=1024, blocks=8):
    q, k, v = uniform((3, heads, length, 128), np.float16)
    scores = q.astype(np.float32) @ k.astype(np.float32).swapaxes(1, 2) / np.float32(128**0.5)
    z = (softmax_of(scores) @ v).astype(np.float16)
    tiling = matmul_tiling(64, 128, 128, base=(64, 128, 128), result_in_ub=True)
    arguments = [tiling, heads, length], [tiling, 0, length]
    return Work(
        HERE / "attention.cpp", "attention", blocks, [q, k, v], z, *arguments, 1e-3, workspace=blocks << 15
    )


def attention_in_numpy(q, k, v, wide):
    """Only the products, the powers and the casts, on the kernel's tiles. The emulator's are in float64."""
    for head in range(len(q)):
        for queries in q[head].reshape(-1, 64, 128):
            for keys, values in zip(
                k[head].reshape(-1, 128, 128), v[head].reshape(-1, 128, 128), strict=True
            ):
                scores = (queries.astype(wide) @ keys.astype(wide).T).astype(np.float32)
                powers = np.exp(scores.astype(wide) / 12).astype(np.float32).astype(np.float16)
                powers.astype(wide) @ values.astype(wide)


def against_release(title, work, floor=""):
    ours, theirs = seconds_here(work), seconds_in_release(work)
    measured = f"{ours:.2f} s, {theirs / ours:.1f}× faster"
    row(title, measured, f"{RELEASE}, {theirs:.2f} s{floor}", "10× faster", theirs >= 10 * ours)
    return ours


def softmax_rows():
    title, work = "row softmax, 8192 × 1024 float32, 48 cores", softmax()
    ours = against_release(title, work)
    theirs = best_of(lambda: softmax_in_numpy(work.inputs[0]), repeats=5, clock=time.process_time)
    baseline = f"one NumPy call for each instruction, {theirs:.3f} s"
    row(title, f"{ours:.2f} s, {ours / theirs:.1f}×", baseline, "within 5×", ours <= 5 * theirs)


def attention_rows():
    title, work = "flash attention, 4 heads of 1024 × 128, 8 mixed blocks", attention()
    narrow, wide = (
        best_of(partial(attention_in_numpy, *work.inputs, dtype), repeats=3, clock=time.process_time)
        for dtype in (np.float32, np.float64)
    )
    floor = f"; the products, powers and casts alone, {wide:.2f} s ({narrow:.2f} s in float32)"
    against_release(title, work, floor)


def large_add():
    work = add(1 << 24, np.float16, 8192)
    ours, theirs = seconds_here(work), best_of(lambda: np.add(*work.inputs), 5, clock=time.process_time)
    measured, baseline = f"{ours:.3f} s, {ours / theirs:.1f}×", f"`np.add`, {theirs:.3f} s"
    row("add, 16M float16, tiles of 8,192", measured, baseline, "within 2×", ours <= 2 * theirs)


BENCHMARKS = {
    "add": large_add,
    "softmax": softmax_rows,
    "rms_norm": lambda: against_release(
        "RMSNorm with quantisation, 8192 × 1024 float16, 48 cores", rms_norm_quant()
    ),
    "attention": attention_rows,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
