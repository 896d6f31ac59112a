"""How emulation grows with its work, and scalar kernels. Checks and dumps are on."""

import time

from tile_kernels import HERE, add, uniform  # first, since it limits NumPy's threads

# isort: split
import numpy as np
from released import RELEASE, Work, seconds_here, seconds_in_release
from table import best_of, row


def scalars():
    count, title = 1 << 20, "1M `GetValue`/`SetValue` pairs on GM"
    x = uniform(count, np.float32)
    z = np.zeros_like(x)

    def loop():
        for index in range(count):
            z[index] = x[index]

    work = Work(HERE / "kernels.cpp", "copy_scalars", 1, [x], x, [count], [0])
    ours, python = seconds_here(work, 10), best_of(loop, 10, clock=time.process_time)
    measured, baseline = f"{ours:.3f} s, {python / ours:.2f}× faster", f"the loop in Python, {python:.3f} s"
    row(title, measured, baseline, "faster", ours < python)
    theirs = seconds_in_release(work, 10)
    row(
        title,
        f"{ours:.3f} s, {ours / theirs:.2f}×",
        f"{RELEASE}, {theirs:.3f} s",
        "no slower",
        ours <= theirs,
    )


def growth():
    small = seconds_here(add(4 << 20, np.float32, 1024, blocks=4))
    for what, blocks in (("elements and instructions", 4), ("cores, each with the same work", 40)):
        large = seconds_here(add(40 << 20, np.float32, 1024, blocks), 3)
        measured = f"{large:.2f} s, {large / small:.1f}×"
        row(f"add with ten times the {what}", measured, f"{small:.3f} s", "within 11×", large <= 11 * small)


if __name__ == "__main__":
    scalars()
    growth()
