"""Memory and barriers that a kernel manages itself, and what it prints of them."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.emulator.harness import errors, run_cpp, run_python

X = np.arange(64, dtype=np.float32)
KERNEL = """
#include "utils/debug/asc_dump.h"
struct Pool {
    __aicore__ Pool() { Init(); }
    // Leaves a gap before each buffer.
    template <typename Queue> __aicore__ void InitBuffer(Queue& queue, uint32_t length) {
        queue.InitStartBufHandle(GetBufHandle(0), 1, length);
        queue.InitBufHandle(this, 0, GetBufHandle(0), GetCurAddr() + 64, length);
        SetCurAddr(GetCurAddr() + 64 + length);
    }
    EXTERN_IMPL_BUFPOOL(Pool, TPosition::VECCALC, 4);
};
struct Sizes { uint16_t unused, count; };
constexpr uint8_t BYTES[] = {0, 0, 64, 0};
constexpr Sizes SIZES = convert_from_bytes<Sizes>(BYTES);
__simd_vf__ inline void show(__ubuf__ float* at) {
    Reg::RegTensor<float> r;
    for (uint16_t i = 0; i < 2; i++) Reg::LoadAlign(r, at + 8 * i), asc_dump<float>(r, 7, 2);
}
__global__ __vector__ void kernel(__gm__ float* x, __gm__ float* y, int which) {
    TPipe pipe;
    Pool pool;
    TQue<TPosition::VECIN, 1> queue;
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer(x), out.SetGlobalBuffer(y);
    pipe.InitBufPool(pool, which == 1 ? 256 : 320), pool.InitBuffer(queue, 256);
    auto tensor = which == 2 ? LocalTensor<float>(TPosition::VECCALC, 255 * 1024, 64) : queue.AllocTensor<float>();
    if (which == 3) { TBuf<> rest; pipe.InitBuffer(rest, 248 * 1024); }
    DataCopy(tensor, in, SIZES.count), PipeBarrier<PIPE_ALL>();
    printf("%d\\n", int(tensor.address_.bufferAddr));
    asc_dump(x + 3, 5, 1), asc_dump((__ubuf__ float*)tensor.GetPhyAddr(4), 6, 1);
    asc_vf_call<show>((__ubuf__ float*)tensor.GetPhyAddr());
    DataCopy(out, tensor, 64);
    if (which != 2) queue.FreeTensor(tensor);
}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, outputs = tmp_path_factory.mktemp("own"), {"y": ("float32", 64)}
    return lambda which: run_cpp(folder, KERNEL, {"x": X}, outputs, soc="Ascend950", kernel_args=[which])


def test_a_pool_of_the_kernels_own_places_its_buffers(run):
    result = run(0)
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["y"], X)
    lines = result.printed[0].text.splitlines()
    assert [lines[0], *lines[2::2]] == ["64", "[3.]", "[4.]", "[0., 1.]", "[8., 9.]"]
    assert [kind for kind, _ in errors(run(1))] == ["capacity"]


def test_the_950s_reserved_ub_is_a_warning_for_a_tensor_and_an_error_for_a_pipe(run):
    result = run(2)
    assert {(each.kind, each.severity) for each in result.findings} == {("capacity", "warning")}
    np.testing.assert_array_equal(result.outputs["y"], X)
    assert [kind for kind, _ in errors(run(3))] == ["capacity"]


@pytest.mark.parametrize(("arriving", "kinds"), [(2, []), (1, ["core-race"]), (3, ["deadlock"])])
def test_a_group_barrier_orders_the_arrivals_that_it_counts(tmp_path, arriving, kinds):
    source = f"""
    from ututil_simulators.emulator.machine.registry import running_core
    def kernel(x, y, z):
        me, ub = ac.GetBlockIdx(), ac.LocalMemAllocator().Alloc(x.dtype, 64)
        call = lambda name, index: running_core().call_from_python(f"GroupBarrier.{{name}}", z, ({arriving}, 1), index)
        if me < 2:
            ac.DataCopy(ub, x[32 * me], 32), ac.PipeBarrier(ac.PIPE_ALL), ac.DataCopy(y[32 * me], ub, 32)
            if me < {arriving}:
                call("Arrive", me)
        else:
            call("Wait", 0)
            ac.DataCopy(ub, y, 64), ac.PipeBarrier(ac.PIPE_ALL), ac.DataCopy(z, ub, 64)
    """
    result = run_python(tmp_path, source, {"x": X}, dict.fromkeys("yz", ("float32", 64)), block_dim=3)
    assert [kind for kind, _ in errors(result)] == kinds
