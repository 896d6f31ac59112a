"""A scalar load that comes too early is an error only if its value is used."""

import numpy as np

from tests.emulator.harness import run_cpp

SOURCE = """
template <bool stores> __aicore__ void Maybe(GlobalTensor<float>& out, float value) {
    if constexpr (stores) {
        out.SetValue(0, value);
    }
}
__global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR z) {
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x), out.SetGlobalBuffer((__gm__ float*)z);
    LocalTensor<float> first(TPosition::VECIN, 0, 8), second(TPosition::VECIN, 256, 8);
    DataCopy(first, in, 8);
    float idle = first(0);
    Maybe<false>(out, idle);
    DataCopy(second, in, 8);
    float used = second.GetValue(0);
    out.SetValue(0, used);
}
"""


def test_only_the_load_whose_value_is_used_is_an_error(tmp_path):
    result = run_cpp(tmp_path, SOURCE, {"x": np.ones(8, np.float32)}, {"z": ("float32", 1)}, auto_sync=False)
    races = {each.source.split()[1]: each.severity for each in result.findings if each.kind == "pipe-race"}
    assert races == {"idle": "warning", "used": "error"}
