"""A warm call through `ututil.load`, with every check on and the kernel in another process."""

from functools import partial
from pathlib import Path

import numpy as np
from table import best_of, row

import ututil

EXAMPLES = Path(__file__).parent.parent / "examples"

if __name__ == "__main__":
    x, y = np.ones(1024, np.float32), np.empty(1024, np.float32)
    calls = {
        "a kernel on one core": partial(ututil.load(EXAMPLES / "faulty/scale_rows.cpp").launch, x, y),
        "an operator on four cores": partial(ututil.load(EXAMPLES / "scaled_add"), x, x, out=y),
    }
    for factor, (name, call) in enumerate(calls.items(), 1):
        taken = 1000 * best_of(call, 200)
        assert (y == factor).all()
        row(
            f"a warm call from Python: {name}, 1,024 values", f"{taken:.1f} ms", "", "under 10 ms", taken < 10
        )
