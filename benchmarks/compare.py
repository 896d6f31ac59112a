"""Comparing 100M elements from mapped files, against np.testing.assert_allclose.

Memory is the peak of NumPy's allocations, which leaves out the mapped files. The baseline needs about 2 GB.
"""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from table import best_in_turn, row

from ututil.verdict.compare.files import read_pair
from ututil.verdict.compare.rules import Rule
from ututil.verdict.outputs import judge_arrays

ELEMENTS = 100_000_000
PIECE = 1_000_000
TOLERANCE = 1e-5


def write_tensors(folder: Path) -> None:
    """A golden, an output with the same bytes, and one in which every element is 1 ULP off."""
    rng = np.random.default_rng(0)
    with (
        (folder / "golden.bin").open("wb") as golden,
        (folder / "same.bin").open("wb") as same,
        (folder / "near.bin").open("wb") as near,
    ):
        for _ in range(ELEMENTS // PIECE):
            values = rng.random(PIECE, np.float32) + 1
            golden.write(values)
            same.write(values)
            near.write(values.view(np.int32) + 1)


def judge(actual: np.ndarray, expected: np.ndarray) -> None:
    assert judge_arrays(
        "z", actual, expected, Rule("allclose", rtol=TOLERANCE, atol=TOLERANCE), cores=8
    ).passed


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tensors(folder)
        for file, what in (("near.bin", "all slightly off"), ("same.bin", "identical")):
            tensors = read_pair(folder / file, folder / "golden.bin", np.dtype(np.float32))
            baseline = partial(np.testing.assert_allclose, *tensors, TOLERANCE, TOLERANCE)
            ours, numpys = best_in_turn(partial(judge, *tensors), baseline, repeats=3)
            tracemalloc.start()
            judge(*tensors)
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            row(
                f"comparing 100M float32, {what}",
                f"{ours:.2f} s in {megabytes:.0f} MB",
                f"`np.testing.assert_allclose`: {numpys:.2f} s",
                "faster, in under 500 MB",
                ours < numpys and megabytes < 500,
            )


if __name__ == "__main__":
    main()
