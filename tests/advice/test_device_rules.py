"""Advice about code that the device's compiler refuses. One build has all faults, and one all other ways."""

# ruff: noqa: E501  (lines of C++)

import numpy as np
import pytest

from tests.advice.following import Outcome, follows
from tests.emulator.harness import CPP_HEADER, launch_of
from ututil_simulators.device.emulate import emulate

X, N = 2.5, 3
# By rule, the ways to work out a value from x, n and `given`.
WAYS = {
    "host": [
        "Thrice(x)",
        "ThriceOnDevice(x)",
    ],
    "math": [
        "std::exp(x)",
        "(tile.SetValue(0, x), Exp(tile, tile, 1), tile.GetValue(0))",
        "given",
    ],
    "library": [
        "[&] { float both[] = {x, 1}; std::sort(both, both + 2); return both[1]; }()",
        "[&] { float both[] = {x, 1}, most = 0; for (float v : both) most = v > most ? v : most; return most; }()",
        "(tile.SetValue(0, x), tile.SetValue(1, 1), WholeReduceMax(tile, tile, 2, 1, 1, 1, 8), tile.GetValue(0))",
    ],
    "heap": [
        "*(float*)malloc(4) = x",
        "[&] { float kept = x; return kept; }()",
        "(tile.SetValue(0, x), tile.GetValue(0))",
    ],
    "double": [
        "[&] { double wide = x; return float(wide * wide); }()",
        "[&] { float wide = x; return float(wide * wide); }()",
    ],
    "unsigned": [
        "(float)n",
        "(float)(int64_t)n",
        "(float)(int32_t)((uint32_t)(int64_t)x + 1)",
    ],
    "space": [
        "(((float*)z)[0] = x)",
        "(((__gm__ float*)z)[0] = x)",
    ],
    "virtual": [
        "Doubling().Of(x)",
        "Of<2>(x)",
    ],
    "recursion": [
        "Power(x, n)",
        "PowerByLoop(x, n)",
    ],
}
HELPERS = """
#include <algorithm>
#include <cmath>
#if FAULTY
float Thrice(float x) { return 3 * x; }
struct Doubling { __aicore__ virtual float Of(float x) { return 2 * x; } };
__aicore__ inline float Power(float x, uint32_t n) { return n ? x * Power(x, n - 1) : 1; }
#endif
__aicore__ inline float ThriceOnDevice(float x) { return 3 * x; }
template <int factor> __aicore__ inline float Of(float x) { return factor * x; }
__aicore__ inline float PowerByLoop(float x, uint32_t n) { float all = 1; while (n--) all *= x; return all; }
__global__ __aicore__ void kernel(GM_ADDR z, float x, uint32_t n, float given) {
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 256);
    LocalTensor<float> tile = buffer.Get<float>();
"""


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    built = {}
    for faulty in (True, False):
        ways = [(rule, way) for rule in WAYS for way in range(len(WAYS[rule])) if faulty == (way == 0)]
        stores = [f"((__gm__ float*)z)[{1 + at}] = {WAYS[rule][way]};" for at, (rule, way) in enumerate(ways)]
        path = tmp_path_factory.mktemp("rules") / "kernel.cpp"
        path.write_text(f"#define FAULTY {int(faulty)}\n{CPP_HEADER}{HELPERS}" + "\n".join([*stores, "}"]))
        result = emulate(launch_of(path, {}, {"z": (np.float32, 32)}, kernel_args=[X, N, float(np.exp(X))]))
        built |= {each: (result, 1 + at) for at, each in enumerate(ways)}

    def of(rule, way, expected):
        result, at = built[rule, way]
        return Outcome(result.findings, way and result.outputs["z"][at], expected, 1e-6)

    return of


@follows("Declare it `__aicore__ inline`.")
def test_host_function(outcome, way):
    return outcome("host", way, 3 * X)


@follows("Use a vector call on a LocalTensor, or compute the value on the host and pass it in the tiling.", 2)
def test_math_library(outcome, way):
    return outcome("math", way, np.exp(X))


@follows("Use plain arrays and loops, or a LocalTensor.", 2)
def test_standard_library(outcome, way):
    return outcome("library", way, X)


@follows("Use a local variable, or a TBuf.", 2)
def test_heap(outcome, way):
    return outcome("heap", way, X)


@follows("Use float.")
def test_double(outcome, way):
    return outcome("double", way, X * X)


@follows("Go through a signed type, as in `(float)(int64_t)n` or `(uint32_t)(int64_t)x`.", 2)
def test_unsigned_casts(outcome, way):
    return outcome("unsigned", way, N)


@follows("Keep the qualifier in each cast, variable and parameter, as in `(__gm__ float*)x`.")
def test_dropped_address_space(outcome, way):
    return outcome("space", way, X)


@follows("Choose the code by a template.")
def test_virtual_function(outcome, way):
    return outcome("virtual", way, 2 * X)


@follows("Write it as a loop.")
def test_recursion(outcome, way):
    return outcome("recursion", way, X**N)
