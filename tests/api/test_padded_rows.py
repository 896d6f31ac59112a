"""Pad, UnPad and DeepNorm."""

import numpy as np

from tests.emulator.harness import run_cpp

X = np.arange(32, dtype=np.float32) ** 2
ROWS = 2 * X[:16].reshape(2, 8) + X[16:].reshape(2, 8)
NORMAL = (ROWS - ROWS.mean(1, keepdims=True)) / np.sqrt(ROWS.var(1, keepdims=True) + 4)
DEEP = "DeepNorm(%s, x, x[16], x[8], x, 2.0f, 4.0f, {1, 2, 8, 8});"
CALLS = {
    "Pad(y, x, {2, 1, -7}, {4, 5, 5});": np.pad(X[:20].reshape(4, 5), ((0, 0), (2, 1)), constant_values=-7),
    "Pad(y, x, {0, 2, 9}, {4, 8, 6});": np.pad(X.reshape(4, 8)[:, :6], ((0, 0), (0, 2)), constant_values=9),
    "UnPad(y, x, {0, 3}, {4, 8});": X.reshape(4, 8)[:, :5],
    DEEP % "y, x[128], x[136]": NORMAL * X[:8] + X[8:16],
    DEEP % "x[128], y, x[160]": ROWS.mean(1),
    DEEP % "x[128], x[160], y": ROWS.var(1),
    "Pad(y, x, {2, 2, 0}, {4, 5, 5});": None,
}
KERNEL = """
__global__ void kernel(GM_ADDR x_, GM_ADDR y_, int which) {
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 1024);
    auto x = buffer.Get<float>(), y = x[64];
    Duplicate(x, 0, 256), PipeBarrier<PIPE_ALL>();
    DataCopy(x, ututil::global_as<float>(x_), 32), PipeBarrier<PIPE_ALL>();
    %s
    PipeBarrier<PIPE_ALL>(), DataCopy(ututil::global_as<float>(y_), y, 32);
}
"""


def test_each_call_gives_its_values_and_too_much_padding_is_refused(tmp_path):
    source = KERNEL % "\n".join(f"if (which == {index}) {{ {code} }}" for index, code in enumerate(CALLS))
    for index, (code, expected) in enumerate(CALLS.items()):
        result = run_cpp(tmp_path, source, {"x": X}, {"y": ("float32", 32)}, kernel_args=[index])
        assert [each.kind for each in result.findings] == ["invalid-argument"] * (expected is None), code
        if expected is not None:
            np.testing.assert_allclose(
                result.outputs["y"][: expected.size], expected.ravel(), 1e-5, err_msg=code
            )
