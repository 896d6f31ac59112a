"""The N-dimensional DataCopy and the loop mode, and which chips have the 950's calls."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.emulator.harness import run_cpp
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip

X = np.arange(1, 25, dtype=np.int32).reshape(4, 6)
COPIES = {
    "DataCopy<int, 2>(ub, x, {{{6, 1}, {1, 4}, {4, 6}}, 0})": X.T,
    "DataCopy(ub, x, MultiCopyParams<int, 3>{{{0, 2, 6}, {1, 2, 6}, {2, 3, 4}}})": np.repeat(X[:, ::2], 2, 1),
    "DataCopy<int, 2>(ub, x, {{{1, 6}, {1, 9}, {6, 4}, {1, 2}, {2, 0}}, -7})": np.pad(X, ((2, 0), (1, 2)), constant_values=-7),
    "DataCopy<int, 2, nearest>(ub, x, {{{1, 6}, {1, 9}, {6, 4}}, 0})": np.pad(X, (1, 2), "edge"),
    """SetLoopModePara({2, 2, 48, 32, 4, 64}, DataCopyMVType::OUT_TO_UB), DataCopy(ub, x, 8),
    ResetLoopModePara(DataCopyMVType::OUT_TO_UB), DataCopy(ub[32], x, 8)""": X.ravel()[np.c_[[0, 12, 1, 13, 0]] + np.arange(8)],
}  # fmt: skip
CASES = "".join(f"case {number}: {copy}; break;\n" for number, copy in enumerate(COPIES))
KERNEL = f"""
constexpr NdDmaConfig nearest = {{true, 1, 2}};
__global__ __aicore__ void copy(GM_ADDR from, GM_ADDR to, int which, uint32_t bytes) {{
    GlobalTensor<int> x, y;
    x.SetGlobalBuffer((__gm__ int*)from), y.SetGlobalBuffer((__gm__ int*)to);
    LocalTensor<int> ub(TPosition::VECIN, 0, 256);
    switch (which) {{
    {CASES}
    default: DataCopy<int, 2>(ub, x, {{{{{{0, 0}}, {{0, 0}}, {{1000000, 1000000}}}}, 0}});
    }}
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(y, ub, DataCopyExtParams(1, bytes, 0, 0, 0));
}}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copies")

    def copy(which, like, soc="Ascend950PR_9599"):
        outputs = {"y": (np.int32, like.shape)}
        return run_cpp(folder, KERNEL, {"x": X}, outputs, soc=soc, kernel_args=[which, like.nbytes])

    return copy


@pytest.mark.parametrize(("which", "expected"), list(enumerate(COPIES.values())))
def test_transposing_broadcasting_padding_and_looping(run, which, expected):
    result = run(which, expected)
    assert result.findings == []
    np.testing.assert_array_equal(result.outputs["y"], expected)


def test_a_copy_larger_than_ub_is_stopped_at_once(run):
    assert [finding.kind for finding in run(99, X).findings] == ["out-of-bounds"]


def test_other_chips_refuse_the_950s_names(run):
    with pytest.raises(InputError, match=r"kernel.cpp:3: only the 950.*--soc Ascend950"):
        run(0, X, soc="Ascend910B1")


LOCKED = """
__global__ __aicore__ void copy(GM_ADDR from, GM_ADDR to, bool same_lock) {
    GlobalTensor<int> x, y;
    x.SetGlobalBuffer((__gm__ int*)from), y.SetGlobalBuffer((__gm__ int*)to);
    LocalTensor<int> ub(TPosition::VECIN, 0, 24);
    MutexID first = AllocMutexID(), second = same_lock ? first : AllocMutexID();
    Mutex::Lock<PIPE_MTE2>(first), DataCopy(ub, x, 24), Mutex::Unlock<PIPE_MTE2>(first);
    Mutex::Lock<PIPE_MTE3>(second), DataCopy(y, ub, 24), Mutex::Unlock<PIPE_MTE3>(second);
}
"""


@pytest.mark.parametrize(("same_lock", "kinds"), [(True, []), (False, ["pipe-race"])])
def test_a_mutex_orders_the_pipes_that_share_it(tmp_path, same_lock, kinds):
    outputs = {"y": (np.int32, X.shape)}
    result = run_cpp(tmp_path, LOCKED, {"x": X}, outputs, soc="Ascend950", kernel_args=[same_lock])
    assert [finding.kind for finding in result.findings] == kinds


@pytest.mark.parametrize("name", ["Ascend950", "ascend950pr_9589", "950DT_95A1"])
def test_full_chip_names(name):
    assert find_chip(name).family == "950"
