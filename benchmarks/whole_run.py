"""Whole `ututil run` commands: the add example, one large case, and many small ones on two workers."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from released import RELEASE, command_environments
from table import best_in_turn, row

EXAMPLE = Path(__file__).parent.parent / "examples" / "add"
UTUTIL = [sys.executable, "-m", "ututil", "run", "--simulator", "emulator", "--block-dim", "8"]
LARGE = 12 * 2**20

NUMPY_ALONE = f"""
import numpy as np
rng = np.random.default_rng(0)
x, y = (rng.uniform(-10, 10, {LARGE}).astype(np.float16) for _ in range(2))
z = x + y
assert np.allclose(z, z.copy(), rtol=1e-3)
"""
MORE_CASES = """
for _ in range(199):
    params = [tensor("input"), tensor("input"), tensor("output")]
    ut_case.add_precision_case("all", {"params": params, "calc_expect_func": add})
"""


def replace(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert old in text, f"{path} no longer has {old!r}"
    path.write_text(text.replace(old, new))


def main(scratch: Path) -> None:
    here, in_release = command_environments(scratch)

    def command(folder: Path, words: list[str], env: dict[str, str] = here) -> Callable[[], object]:
        return partial(subprocess.run, words, cwd=folder, env=env, check=True, capture_output=True)

    def seconds(folder: Path, *commands: list[str], repeats: int) -> list[float]:
        """The best time of each; the first of the runs is the one that warms the caches."""
        return best_in_turn(*(command(folder, words) for words in commands), repeats=repeats)

    def example(name: str) -> Path:
        return shutil.copytree(EXAMPLE, scratch / name)

    ours, theirs, base = best_in_turn(
        command(example("add"), UTUTIL),
        command(example("released"), UTUTIL, in_release),
        command(scratch, [sys.executable, "-c", "import numpy, h5py"]),
        repeats=20,
    )
    work = "a whole warm run of the add example"
    row(
        work, f"{ours:.3f} s, {ours / theirs:.2f}×", f"{RELEASE}, {theirs:.3f} s", "no slower", ours <= theirs
    )
    baseline = f"importing NumPy and h5py: {base:.2f} s"
    row(work, f"{ours:.2f} s ({ours / base:.1f}×)", baseline, "within 3×", ours <= 3 * base)

    folder = example("large")
    replace(folder / "add_custom.cpp", "TOTAL_LENGTH = 8 * 2048", f"TOTAL_LENGTH = {LARGE}")
    replace(folder / "add_custom.cpp", "TILE_LENGTH = 256", "TILE_LENGTH = 8192")
    replace(folder / "test_add_custom_impl.py", "[8, 2048]", f"[{LARGE}]")
    ours, base = seconds(folder, UTUTIL, [sys.executable, "-c", NUMPY_ALONE], repeats=4)
    measured = f"{ours:.2f} s ({ours / base:.1f}×)"
    baseline = f"NumPy generating, computing and comparing: {base:.2f} s"
    row("a whole warm run of a 12M-element float16 add", measured, baseline, "within 3×", ours <= 3 * base)

    folder = example("many")
    with (folder / "test_add_custom_impl.py").open("a") as file:
        file.write(MORE_CASES)
    two, one = seconds(folder, [*UTUTIL, "-j", "2"], [*UTUTIL, "-j", "1"], repeats=3)
    measured = f"{two:.2f} s ({one / two:.2f}× faster)"
    row("200 small cases on 2 workers", measured, f"1 worker: {one:.2f} s", "1.7× faster", one >= 1.7 * two)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
