"""Faults in a kernel's globals, stack and entry, which the suite's shared entry cannot hold."""

from dataclasses import replace

import numpy as np
import pytest

from tests.emulator.harness import CPP_HEADER, errors, launch_of, run_cpp
from ututil_simulators.device.emulate import emulate

SOURCE = """
float plain = 1;
__BLOCK_LOCAL__ float own, given = 3;
__aicore__ inline float Twice(float value) { if (value > 0) return 2 * value; }
template <int count> __aicore__ inline void WithArray() {
    volatile float values[count];
    PipeBarrier<PIPE_V>();
}
__global__ __vector__ void kernel(GM_ADDR z, int32_t fault) {
    __gm__ float* result = (__gm__ float*)z + 16 * GetBlockIdx();
    plain += own + given - 3;
    own = given = GetBlockIdx() + 5;
    if (fault != 1 || GetBlockIdx() == 0) plain += 1;
    if (fault == 2) plain = Twice(-1);
    fault == 3 ? WithArray<100000>() : fault == 5 ? WithArray<9000>() : WithArray<7500>();
    if (fault == 4) SyncAll();
    result[0] = plain;
}
"""


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    path = tmp_path_factory.mktemp("variables") / "kernel.cpp"
    path.write_text(CPP_HEADER + SOURCE)
    return launch_of(path, {}, {"z": (np.float32, (32,))}, block_dim=2)


def run(launch, folder, fault, **changes):
    result = emulate(replace(launch, kernel_args=[fault], **changes), folder)
    found = [(each.severity, each.kind, each.source) for each in result.findings]
    return found, result.outputs["z"][::16].tolist() if result.outputs else None


def test_each_core_starts_with_its_own_copy_of_a_global(launch, tmp_path):
    assert run(launch, tmp_path, 0) == ([], [2, 2])


def test_a_global_that_one_core_sets_does_not_reach_the_others(launch, tmp_path):
    found, values = run(launch, tmp_path, 1)

    assert ([each[:2] for each in found], values) == ([("warning", "core-race")], [2, 1])


def test_a_missing_return_is_named_at_its_function(launch, tmp_path):
    (((severity, kind, source),), _) = run(launch, tmp_path, 2)

    assert (severity, kind, "Twice(float" in source) == ("error", "crash", True)


def test_an_array_larger_than_the_stack(launch, tmp_path):
    assert run(launch, tmp_path, 3)[0] == [("error", "capacity", "PipeBarrier<PIPE_V>();")]


def test_an_array_a_little_larger_than_the_stack(launch, tmp_path):
    assert run(launch, tmp_path, 5)[0] == [("warning", "capacity", "PipeBarrier<PIPE_V>();")]


@pytest.mark.parametrize(
    ("together", "kinds"), [(True, ["invalid-argument"]), (False, ["deadlock", "invalid-argument"])]
)
def test_sync_all_wants_cores_that_are_scheduled_together(launch, tmp_path, together, kinds):
    found, values = run(launch, tmp_path, 4, starts_together=together)

    assert [each[:2] for each in found] == [("warning", kind) for kind in kinds]
    assert values == [2, 2]  # a global keeps its value while other cores run


def test_a_packed_member_may_lie_anywhere_but_a_plain_pointer_may_not(tmp_path):
    source = """
    struct __attribute__((packed)) Packed { uint8_t tag; int64_t count; };
    __global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR z) {
        ((__gm__ int64_t*)z)[0] = ((__gm__ Packed*)x)->count;
        ((__gm__ int64_t*)z)[1] = *(__gm__ int64_t*)(x + 1);
    }
    """
    result = run_cpp(tmp_path, source, {"x": np.arange(32, dtype=np.uint8)}, {"z": (np.int64, 2)})
    assert errors(result) == [("misaligned", "((__gm__ int64_t*)z)[1] = *(__gm__ int64_t*)(x + 1);")]
    assert result.outputs["z"][0] == int.from_bytes(bytes(range(1, 9)), "little")
