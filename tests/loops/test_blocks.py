"""Whole blocks repeat an earlier one: with the cube, registers, locks, and GM that they write and read."""

import numpy as np
import pytest

from tests.emulator.harness import CPP_HEADER, launch_of
from tests.loops import mixed
from tests.loops.both_ways import run_both_ways
from tests.loops.programs import (
    DOUBLE,
    FIXED,
    IN,
    LOCKED,
    OUT,
    SHARED,
    TEMP,
    TURNS,
    WORKSPACE,
    Code,
    Op,
    Z,
    launch_for,
    tile_loop,
)

V, ALL = Op(Code.BARRIER), Op(Code.BARRIER, 1)
LAST = 3  # of four blocks, of which only the first need be heard


def run_clean(launch, share=0.7):
    result, skipped = run_both_ways(launch, explain=True)
    assert (result.findings, skipped > share) == ([], True)
    return result.outputs["z"]


@pytest.mark.parametrize("name", mixed.KERNELS)
def test_mixed_blocks_repeat_the_first(name):
    run_clean(mixed.launch_for(name))


def test_a_repeated_block_multiplies_its_own_matrices():
    launch = mixed.launch_for("attention")
    x, y = (each.data[:, :, :, 0].astype(np.float32) for each in launch.inputs[:2])

    z = run_clean(launch)

    expected = (x[:, :, :2] @ y[:, :, :1]).astype(np.float16) @ y[:, :, :1]
    np.testing.assert_allclose(z[:, :, :2], expected, atol=0.02)


@pytest.mark.parametrize("name", ["tile by tile", "by hand"])
def test_a_block_that_leaves_its_tapes_keeps_what_lies_in_l1_and_l0(name):
    ops = mixed.KERNELS[name][1]
    place = next(index for index, op in enumerate(ops) if op.code in (mixed.Code.TAKE_TILE, mixed.Code.TO_L0))
    extra = mixed.WAIT._replace(block=LAST, first=1, last=2)

    run_clean(mixed.launch_for(name, [*ops[:place], extra, *ops[place:]]), share=0.4)


def test_operands_that_were_one_matrix_may_part():
    first_a, second_a, b, *rest = mixed.KERNELS["in one tensor"][1]  # the first A is also B
    ops = [first_a, second_a, b._replace(block=-2 - LAST), b._replace(block=LAST, slot=3)]

    run_clean(mixed.launch_for("in one tensor", [*ops, *rest]), share=0.4)


@pytest.mark.parametrize(
    ("moved", "slots", "kind"),
    [
        ((mixed.Code.SET_A, mixed.WORKSPACE), 2, "uninitialized"),  # not what it has stored
        ((mixed.Code.STORE, mixed.Z), -mixed.SLOTS * mixed.TURNS, "core-race"),  # a skipped block's
    ],
)
def test_a_late_block_that_strays_is_found(moved, slots, kind):
    ops = []
    for op in mixed.KERNELS["attention"][1]:
        strayed = [op._replace(block=-2 - LAST), op._replace(block=LAST, slot=op.slot + slots)]
        ops += strayed if (op.code, op.b) == moved else [op]

    result, share = run_both_ways(mixed.launch_for("attention", ops))

    assert ({finding.kind for finding in result.findings}, share > 0.4) == ({kind}, True)


def test_tiles_are_updated_in_place():
    launch = launch_for(tile_loop([DOUBLE]), cores=4, output="in place")

    np.testing.assert_array_equal(run_clean(launch), 2 * launch.inputs[0].data)


def test_blocks_add_to_the_same_bytes_but_may_not_store_there():
    *loop, store, free = tile_loop([DOUBLE])
    ops = [Op(Code.ATOMIC, 1), *loop, store._replace(c=SHARED), free, Op(Code.ATOMIC)]
    launch = launch_for(ops, cores=4, output="summed")
    parts = launch.inputs[0].data.reshape(4, -1)
    early = Op(Code.STORE, TEMP, Z, SHARED, shift=64 * 30, core=1).only_in(0)

    np.testing.assert_allclose(run_clean(launch)[: parts.shape[1]], 2 * parts.sum(0), atol=1e-5)
    ops[1:-1] = [op._replace(core=-3) for op in ops[1:-1]]
    result, _ = run_both_ways(
        launch_for([Op(Code.FILL, TEMP, 1), ALL, early, ALL, *ops], cores=4, output="summed")
    )
    assert [(finding.kind, finding.cores) for finding in result.findings] == [("core-race", [1, 2, 3])]


def test_a_round_trip_through_the_workspace_must_return_what_was_stored():
    load = Op(Code.LOAD, OUT, WORKSPACE, FIXED)
    there = [DOUBLE, ALL, Op(Code.STORE, OUT, WORKSPACE, FIXED), ALL]
    late = [load._replace(last=TURNS - 1), load.only_in(TURNS - 1)._replace(core=-2 - LAST)]
    late.append(load.only_in(TURNS - 1)._replace(core=LAST, shift=8))

    run_clean(launch_for(tile_loop([*there, load, ALL]), cores=4))
    result, _ = run_both_ways(launch_for(tile_loop([*there, *late, ALL]), cores=4))

    assert [(finding.kind, finding.core) for finding in result.findings] == [("uninitialized", LAST)]


@pytest.mark.parametrize(("first", "kinds"), [(0, set()), (1, set()), (-40, {"uninitialized"})])
def test_a_gather_is_repeated_only_with_the_same_offsets(first, kinds):
    indices = [Op(Code.INDICES, core=-2 - LAST), Op(Code.INDICES, first, core=LAST)]
    launch = launch_for(tile_loop([*indices, V, Op(Code.GATHER, OUT, IN, count=56)], stored=56), cores=4)

    result, share = run_both_ways(launch)

    assert ({finding.kind for finding in result.findings}, share > 0.4) == (kinds, True)


def test_a_block_that_leaves_its_tape_keeps_its_compare_register():
    middle = [
        DOUBLE,
        V,
        Op(Code.COMPARE, IN, OUT),
        V,
        ALL.only_in(9)._replace(core=LAST),
        Op(Code.PICK, OUT, IN, OUT),
    ]
    launch = launch_for(tile_loop(middle), cores=4)
    x = launch.inputs[0].data

    np.testing.assert_array_equal(run_clean(launch, share=0.4), np.maximum(x, 2 * x))


@pytest.mark.parametrize(
    "ops", [LOCKED, tile_loop([DOUBLE, Op(Code.REGISTERS, OUT, IN, 4, every=4)])], ids=["locks", "queues"]
)
def test_vector_functions_are_repeated(ops):
    launch = launch_for(ops, cores=4, soc="950")

    z = run_clean(launch)

    np.testing.assert_allclose(z, 2 * launch.inputs[0].data, atol=0.2)


@pytest.mark.parametrize(
    ("usual", "last", "share"),
    [(1, 1, 0), (2, 2, 0), (3, 3, 0), (0, 4, 0.25)],
    ids=["mask from data", "unset register", "scalar from data", "longer in the last block"],
)
def test_vector_functions_that_differ_are_not_taken_for_repeats(usual, last, share):
    forms = [Op(Code.REGISTERS, OUT, IN, usual, core=-2 - LAST), Op(Code.REGISTERS, OUT, IN, last, core=LAST)]
    middle = [DOUBLE, Op(Code.FLAG, 0), Op(Code.GET, IN), *forms]

    _, skipped = run_both_ways(launch_for(tile_loop(middle), cores=4, soc="950", turns=3))

    assert skipped >= share


def test_a_late_block_may_not_use_the_workspace_of_a_skipped_one():
    trip = [Op(Code.STORE, OUT, WORKSPACE, FIXED), ALL, Op(Code.LOAD, OUT, WORKSPACE, FIXED), ALL]
    trips = [op._replace(core=-2 - LAST) for op in trip]
    trips += [op._replace(core=LAST, shift=-64 * 3) for op in trip]

    result, share = run_both_ways(launch_for(tile_loop([DOUBLE, ALL, *trips]), cores=4, turns=3))

    assert ({(finding.kind, finding.core) for finding in result.findings}, share > 0.4) == (
        {("core-race", LAST)},
        True,
    )


@pytest.mark.parametrize("barriers", range(4))
def test_a_loop_in_place_is_skipped_wherever_its_turn_seems_to_begin(barriers):
    ops = [op._replace(last=150) for op in tile_loop([DOUBLE, *[V] * barriers])]

    run_clean(launch_for(ops, turns=150, output="in place"), share=0.5)


def test_a_block_that_leaves_its_tapes_does_not_get_an_earlier_one_s_matrix():
    ops = [
        op._replace(block=-2 - LAST) if (op.code, op.a) == (mixed.Code.TO_L1, 1) else op
        for op in mixed.KERNELS["by hand"][1]
    ]

    result, _ = run_both_ways(mixed.launch_for("by hand", ops))

    assert np.isnan(result.outputs["z"][LAST, :, :2]).all()


def test_a_late_block_gets_its_own_answer_from_a_call_that_looks_at_values(tmp_path):
    (kernel := tmp_path / "kernel.cpp").write_text(f"""{CPP_HEADER}
    __global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR z) {{
        GlobalTensor<float> in, out;
        in.SetGlobalBuffer((__gm__ float*)x + 64 * GetBlockIdx());
        out.SetGlobalBuffer((__gm__ float*)z + 64 * GetBlockIdx());
        LocalTensor<float> peaks(TPosition::VECIN, 0, 64), rows(TPosition::VECOUT, 256, 64);
        DataCopy(peaks, in, 64);
        PipeBarrier<PIPE_ALL>();
        for (int i = 0; i < 40; i++) Duplicate(rows, 1.0f, 64);
        Duplicate(rows, AdjustSoftMaxRes(rows, peaks, 0u, 0.0f, {{8, 8, 8, 8}}) ? 3.0f : 2.0f, 64);
        PipeBarrier<PIPE_ALL>();
        DataCopy(out, rows, 64);
    }}""")
    x = np.repeat(np.float32([1, 1, 1, 0]), 64)

    result, skipped = run_both_ways(launch_of(kernel, {"x": x}, {"z": ("float32", (256,))}, block_dim=4))

    assert result.outputs["z"][::64].tolist() == [2, 2, 2, 3]
    assert skipped > 0.3
