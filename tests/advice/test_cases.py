"""Advice that is followed in a case file, or that comes from the verdict."""

import numpy as np

from tests.advice.following import Outcome, follows
from tests.running.conftest import project  # noqa: F401  (a fixture)

CASE = """
[[case]]
kernel = "{kernel}"
block_dim = {cores}
inputs = [{{ name = "x", dtype = "float32", shape = [64], value = 3 }}]
outputs = [{{ name = "z", dtype = "float32", shape = [64]{output} }}]
golden = "golden.py:twice"
{keys}
"""
SHARES = """
from ututil import ascendc as ac
def kernel(x, z):
    share, core = 64 // ac.GetBlockNum() // 16 * 16, ac.GetBlockIdx()
    for at in range(core * share, {end}):
        z.SetValue(at, 2 * x.GetValue(at))
"""
THREADS = """#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
__global__ void add_twice(float* x, float* z) {
    if (x[0] < 3) z[threadIdx.x] = 0;
    asc_atomic_add(z + threadIdx.x, 2 * 3.0f);
}
"""


def outcome(folder, kernel, source, cores=1, output="", keys="", edit=str):
    folder.write(kernel, source)
    folder.write("golden.py", "def twice(x):\n    return 0 * x + 6\n")
    case = edit(CASE.format(kernel=kernel, cores=cores, output=output, keys=keys))
    (result,) = folder.run(folder.write("ututil.toml", case), soc=["Ascend950"])
    stored = [
        np.fromfile(path, np.float32)
        for path in folder.root.rglob("data/**/*_output0.bin")
        if "expect" not in path.name
    ]
    return Outcome(result.findings, stored, np.full(64, 6))


@follows("Give the remainder of the split to a core, and store a last, shorter tile too.")
def test_remainder_of_the_split(project, way):  # noqa: F811
    end = "64 if core == 2 else (core + 1) * share" if way else "(core + 1) * share"
    return outcome(project, "shares.py", SHARES.format(end=end), 3)


@follows("Check that the kernel reaches its copy to GM, and that the copy's target is this output.")
def test_nothing_is_stored(project, way):  # noqa: F811
    return outcome(project, "shares.py", SHARES.format(end=64 if way else 0))


@follows("Give the case `threads`, such as `threads = 256`.")
def test_launch_without_threads(project, way):  # noqa: F811
    return outcome(project, "threads.cpp", THREADS, output=", initial = 0", keys="threads = 64" * way)


@follows(
    "An output starts with arbitrary contents on the chip: clear it first. If the caller does, "
    "give the case's output `initial = 0`.",
    2,
)
def test_threads_add_into_a_fresh_output(project, way):  # noqa: F811
    def clearing(case):
        return case.replace("value = 3", "value = 2") if way == 1 else case

    return outcome(project, "threads.cpp", THREADS, 1, ", initial = 0" * (way == 2), "threads = 64", clearing)
