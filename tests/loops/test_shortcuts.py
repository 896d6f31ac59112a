"""Quicker ways to the same bytes, each against the slow one."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.emulator.harness import CPP_HEADER, launch_of
from tests.loops.both_ways import new_device, run_once
from ututil_simulators.emulator.loops.ties import Access, find_ties
from ututil_simulators.emulator.machine.memory import local_memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Picked, Strided
from ututil_simulators.emulator.machine.turns import Move
from ututil_simulators.emulator.numerics.lanewise import tree_sum

quick = settings(derandomize=True, max_examples=40, deadline=None)


@given(seed=st.integers(0, 999), size=st.sampled_from([1, 2, 4]), is_whole=st.booleans())
@quick
def test_whole_data_blocks_move_as_their_elements_do(seed, size, is_whole):
    rng, memory = np.random.default_rng(seed), local_memory("L1", 4096)
    offsets = rng.integers(0, 4000 // size, (64, 1)) * size + np.arange(0, 32, size)  # some overlap
    offsets[-1, -1] += 0 if is_whole else size
    operand = Picked(memory, 0, UNSIGNED[size], offsets.reshape(8, -1))
    expected = memory.data.copy()

    for _ in range(3):
        values = rng.integers(0, 256, operand.shape)
        operand.store(values)
        for offset, value in zip(offsets.flat, values.flat, strict=True):
            expected.view(operand.dtype)[offset // size] = value

        np.testing.assert_array_equal(memory.data, expected)
        np.testing.assert_array_equal(
            operand.load().ravel(), expected.view(operand.dtype)[offsets.ravel() // size]
        )


@given(rows=st.integers(1, 5), length=st.integers(1, 200), dtype=st.sampled_from([np.float16, np.float32]))
@quick
def test_sums_in_kept_room_are_those_of_the_plain_tree(rows, length, dtype):
    first, second = np.random.default_rng(length).normal(size=(2, rows, length)).astype(dtype)

    sums = [tree_sum(first), tree_sum(second)]

    for ours, values in zip(sums, (first, second), strict=True):
        np.testing.assert_array_equal(ours, tree_sum(values, lambda a, b: a + b))


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(1, 3), st.integers(1, 6), st.booleans()), max_size=8)
)
@quick
def test_accesses_are_tied_if_a_chain_of_overlaps_joins_them(drawn):
    memory = local_memory("GM", 128)
    moves = [
        Move(None, Strided(memory, 0, UNSIGNED[1], (rows, length), (10, 1)), written)
        for _, rows, length, written in drawn
    ]
    accesses = [Access(move, shift) for move, (shift, *_) in zip(moves, drawn, strict=True)]
    touched = [set((move.operand.offsets() + shift).flat) for move, shift in accesses]
    joined = list(touched)
    for _ in accesses:
        joined = [each.union(*(other for other in joined if other & each)) for each in joined]

    tied = find_ties(accesses)

    for number, (move, own, group) in enumerate(zip(moves, touched, joined, strict=True)):
        is_tied = joined.count(group) > 1 and any(each.written for each in moves)
        assert (number in tied) == is_tied
        if is_tied:
            assert {
                byte for ends in zip(*tied[number].tie.ranges, strict=True) for byte in range(*ends)
            } == group
            assert tied[number].is_first == (joined.index(group) == number)
        stored = set().union(*(touched[earlier] for earlier in range(number) if moves[earlier].written))
        assert move.own == (not move.written and own <= stored)


def test_runs_of_scalars_are_heard_as_single_accesses_are(tmp_path, monkeypatch):
    path = tmp_path / "scalars.cpp"
    path.write_text(
        CPP_HEADER
        + """
        __global__ __aicore__ void copy(GM_ADDR x, GM_ADDR z, int32_t count, int32_t skew, int32_t odd) {
            auto from = (__gm__ float*)(x + skew), to = (__gm__ float*)z + GetBlockIdx() * 64;
            for (int i = 0; i < count; i++) to[i + (i == odd)] = from[i];
        }
        """
    )
    x, found = np.arange(256, dtype=np.float32), []
    # Sound; with one access out of step; misaligned; racing with the next core; far past the end.
    for arguments in ([64, 0, -1], [64, 0, 40], [64, 2, -1], [70, 0, -1], [1 << 17, 0, -1]):
        launch = launch_of(path, {"x": x}, {"z": (x.dtype, x.shape)}, block_dim=2, kernel_args=arguments)
        result, _, in_runs = run_once(new_device(), launch)
        with monkeypatch.context() as patched:
            patched.setattr("ututil_simulators.ascendc.access_log._as_runs", lambda *_: None)
            assert run_once(new_device(), launch)[2] == in_runs
        found.append({finding.kind for finding in result.findings})

    assert found[:2] == [set(), set()]
    assert ["misaligned" in found[2], "core-race" in found[3], "out-of-bounds" in found[4]] == [True] * 3
