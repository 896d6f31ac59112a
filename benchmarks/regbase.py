"""Kernels in Ascend 950's register API, against the first release. Emulation alone, in CPU time."""

from pathlib import Path

import numpy as np
from released import RELEASE, Work, seconds_here, seconds_in_release
from table import row

KERNELS = Path(__file__).with_name("regbase.cpp")
CORES = 8


def swish(count=1 << 20, tile=4096):
    x = np.random.default_rng(0).standard_normal(count).astype(np.float32)
    return Work(KERNELS, "swish", CORES, [x], x / (1 + np.exp(-x)), [count, tile], [0, tile], 1e-5, "950")


def sum_of_squares(rows=2048, columns=1000, rows_in_tile=16):
    """A row is no whole number of registers, so each has a tail, and each tile's last load passes its end."""
    x = np.random.default_rng(0).standard_normal((rows, columns)).astype(np.float32)
    arguments = [rows, columns, rows_in_tile]
    expected = (x * x).sum(axis=1)
    return Work(KERNELS, "sum_of_squares", CORES, [x], expected, arguments, [0, *arguments[1:]], 1e-3, "950")


if __name__ == "__main__":
    for title, work, target in (
        ("RegBase swish, 1M float32, tiles of 4,096", swish(), 30),
        ("RegBase sum of squares, 2,048 rows of 1,000 float32, 16 in a tile", sum_of_squares(), 15),
    ):
        ours, theirs = seconds_here(work), seconds_in_release(work)
        measured = f"{ours:.3f} s, {theirs / ours:.1f}× faster"
        row(title, measured, f"{RELEASE}, {theirs:.1f} s", f"{target}× faster", theirs / ours >= target)
