"""One large launch, on one process and on two."""

import os
import tempfile
from functools import partial
from pathlib import Path

# One thread, as in `ututil run`'s workers. NumPy reads these when it is imported.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import simt
from table import best_in_turn, row

from ututil.running.large_launch import emulate_on


def run(processes, launch):
    with tempfile.TemporaryDirectory() as folder:
        result = emulate_on(processes, launch, Path(folder))
    assert result.completed and not result.findings


if __name__ == "__main__":
    launch = simt.gather(*simt.data(), 4096)
    two, one = best_in_turn(partial(run, 2, launch), partial(run, 1, launch), repeats=2)
    work = "SIMT gather of 4M elements in 4,096 blocks, on 2 processes"
    row(work, f"{two:.2f} s ({one / two:.2f}× faster)", f"1 process: {one:.2f} s", "faster", two < one)
