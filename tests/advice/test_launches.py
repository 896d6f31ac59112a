"""Advice that depends on the chip, or that changes the launch and not only the kernel."""

import time
from dataclasses import replace

import numpy as np
from ml_dtypes import bfloat16

from tests.advice.following import Outcome, counting, follows, launch_for, run, wait
from tests.emulator.harness import launch_of, run_cpp
from ututil import ascendc as ac
from ututil_dumps.base.manifest import Waiver
from ututil_simulators.device.device import Device
from ututil_simulators.device.emulate import emulate
from ututil_simulators.emulator.machine import machine

X = counting()


def doubles(job):
    job.store(job.doubled())


def run_changed(folder, body, change, expected=2 * X, inputs=None, **options):
    """`change` is given the launch, and returns the fields to replace."""
    launch = launch_for(folder, body, inputs or {"x": X}, expected, **options)
    result = emulate(replace(launch, **change(launch)))
    return Outcome(result.findings, result.outputs.get("z"), expected)


@follows("Use DataCopy, with the count rounded up to a multiple of 32 bytes.")
def test_copy_with_padding_on_the_310p(way):
    def body(job):
        tile = job.buffer(256)
        if way:
            ac.DataCopy(tile, job.x, 256)
        else:
            ac.DataCopyPad(tile, job.x, ac.DataCopyExtParams(1, 1000, 0, 0))
        wait()
        ac.Add(tile, tile, tile, 250)
        wait()
        ac.DataCopy(job.z, tile, 256)

    return run(body, inputs={"x": counting(250)}, soc="Ascend310P3")


@follows("Copy the pieces as one, or pad each to 32 bytes.", 2)
def test_compact_pieces_on_the_910b(way):
    def body(job):
        tile, pieces = job.buffer(512), ac.DataCopyExtParams(*[(1, 1024), (64, 16)][way != 1], 0, 0)
        ac.DataCopyPad(tile, job.x, pieces, ac.DataCopyPadExtParams(), "Normal" if way else "Compact")
        wait()
        ac.Add(tile, tile, tile, 512)
        wait()
        ac.DataCopyPad(job.z, tile, pieces)

    return run(body)


@follows("Fill a tensor with Duplicate, and copy that to GM.")
def test_init_output_on_the_310p(way):
    def body(job):
        if not way:
            return ac.InitOutput(job.z, 256, 3.0)
        ac.Duplicate(tile := job.buffer(256), 3.0, 256)
        return job.store(tile)

    return run(body, np.full(256, 3, np.float32), soc="Ascend310P3")


def handing_over(meet):
    """The first core leaves 2x in the workspace, and after `meet` the second copies it to z."""

    def body(job):
        if job.core == 0:
            job.store(job.doubled(), job.workspace)
        meet(job, job.buffer(64, np.int32))
        if job.core == 1:
            job.store(job.load(job.workspace, 256))

    return body


def with_counters(value=0):
    return {"x": X, "counters": np.full(64, value, np.int32)}


@follows("Use SyncAll with its two workspaces, or IBSet and IBWait.", 2)
def test_cross_core_flags_on_the_310p(way):
    def meet(job, own):
        if way == 0:
            ac.CrossCoreSetFlag(0, ac.PIPE_MTE3, 1)
        elif way == 1:
            ac.SyncAll(job.counters, own)
        else:
            (ac.IBWait if job.core else ac.IBSet)(job.counters, own, 0, 0)

    return run(handing_over(meet), inputs=with_counters(), soc="Ascend310P3", block_dim=2)


@follows("Put SyncAll, with its two workspaces, between the two.")
def test_cores_race_on_the_310p(way):
    body = handing_over(lambda job, own: way and ac.SyncAll(job.counters, own))
    return run(body, inputs=with_counters(), soc="Ascend310P3", block_dim=2)


@follows("Clear the workspace in GM before the first call, on the host or on every core.", 2)
def test_sync_workspace_holds_old_counts(way):
    def meet(job, own):
        counters = job.counters if way == 1 else job.workspace[512].ReinterpretCast(np.int32)
        if way != 1:
            ac.Duplicate(own, 0 if way else -1, 64)
            job.store(own, counters)
        ac.SyncAll(counters, own)

    return run(handing_over(meet), inputs=with_counters(), block_dim=2)


@follows("Call SyncAll(), or declare the entry __mix__(1, 2).", 2)
def test_waiting_for_cube_cores_that_are_not_there(way):
    def body(job):
        ac.SyncAll(isAIVOnly=way == 1)
        if ac.ASCEND_IS_AIV and job.core == 0:
            doubles(job)

    return run(body, block_dim=2, kind="MIX_AIC_1_2" if way == 2 else None)


@follows("The chip runs 48 blocks at a time, so launch no more when cores wait for each other.")
def test_more_blocks_than_cores(way):
    return run(handing_over(lambda job, own: ac.SyncAll()), block_dim=48 if way else 49)


@follows("Run it without --only-blocks.")
def test_some_blocks_wait_for_the_others(way):
    return run(handing_over(lambda job, own: ac.SyncAll()), block_dim=2, only_blocks=None if way else (1,))


@follows("Make the workspace size that the host asks for agree with what the kernel uses.")
def test_workspace_too_small(way):
    return run(handing_over(lambda job, own: ac.SyncAll()), block_dim=2, workspace=1024 if way else 256)


@follows("Make the kernel's tiling struct agree with the one that the host fills.")
def test_tiling_struct_with_a_further_field(way):
    def body(job):
        fields, tile = job.tiling.ReinterpretCast(np.float32), job.load()
        ac.Muls(tile, tile, fields.GetValue(7 if way else 8), 256)
        job.store(tile)

    return run(body, tiling=np.float32([0] * 7 + [2]).tobytes())


@follows(
    "An output starts with arbitrary contents on the chip. Clear it in the kernel, or with InitValue in the "
    "OpDef. If the caller clears it, give the case's output `initial = 0`.",
    2,
)
def test_sum_in_a_fresh_output(way, tmp_path):
    """InitValue and `initial` both give the output its data."""

    def body(job):
        if way == 1:
            ac.InitGlobalMemory(job.z, 256, 0.0)
            wait()
        tile = job.doubled()
        ac.SetAtomicAdd(np.float32)
        job.store(tile)
        ac.SetAtomicNone()

    return run_changed(
        tmp_path,
        body,
        lambda launch: {"outputs": [replace(launch.outputs[0], data=0 * X if way == 2 else None)]},
    )


@follows(
    "Use the workspace. If it is meant, give the OpDef an output of the input's name, or the [[case]] an "
    "output with `in_place_of`. If the input is scratch space, fill it with zeros.",
    3,
)
def test_an_input_is_overwritten(way, tmp_path):
    def body(job):
        place = job.workspace if way == 1 else job.spare
        job.store(job.doubled(), place)
        job.store(job.load(place, 256))

    def change(launch):
        after = replace(launch.outputs[0], name="after", in_place_of="spare", is_argument=False)
        return {"outputs": [*launch.outputs, *[after] * (way == 2)]}

    return run_changed(tmp_path, body, change, inputs={"x": X, "spare": X * (way != 3)})


def on_a_device(folder, prepare):
    """`prepare(device)` gives the tensor x."""
    device = Device()
    launch = launch_for(folder, doubles, {"x": X}, X)
    result = device.launch(replace(launch, inputs=[prepare(device)]))
    return Outcome(result.findings, result.outputs.get("z"), 2 * X)


@follows("Device memory starts with arbitrary contents: copy data into it or clear it first.")
def test_allocation_that_nothing_wrote(way, tmp_path):
    def prepare(device):
        return device.upload("x", X) if way else device.empty("x", X.dtype, X.shape)

    return on_a_device(tmp_path, prepare)


@follows("Look for a loop that never ends, or test with a smaller shape.", 2)
def test_too_many_instructions(way, monkeypatch):
    def body(job):
        tile, offset = job.load(), 0
        while offset != tile.GetSize():
            ac.Muls(tile[offset], tile[offset], 2.0, 8)
            offset += 8 if way else 0
        job.store(tile)

    monkeypatch.setattr(machine, "MAX_INSTRUCTIONS", 20 if way == 2 else 100)
    return run(body, inputs={"x": counting(64 if way == 2 else 256)})


@follows("Check that the loop around this line ends. If it does, allow more time or use a smaller shape.")
def test_loop_that_never_ends(way, tmp_path):
    def body(job):
        while not way:
            wait()
        doubles(job)

    result = emulate(launch_for(tmp_path, body, {"x": X}, X), deadline=None if way else time.monotonic())
    return Outcome(result.findings, result.outputs.get("z"), 2 * X)


@follows("Correct the call, and remove its waiver.")
def test_result_of_a_waived_call_is_used(way):
    def body(job):
        tile = job.load()
        ac.Muls(tile, tile, 2.0, 256 if way else -1)
        job.store(tile)

    return run(body, waivers=[] if way else [Waiver("invalid-argument")])


@follows("It takes (dst, src, count).")
def test_keyword_that_a_call_lacks(way):
    def body(job):
        tile = job.doubled()
        wait()
        ac.DataCopy(job.z, tile, **{"count" if way else "length": 256})

    return run(body)


@follows("Check the sizes in the parameter struct.")
def test_matrix_larger_than_any_memory(way):
    def body(job):
        tile, rows = job.buffer(256), 32 if way else 16000
        ac.DataCopy(tile, job.x, ac.Nd2NzParams(1 if way else 4000, rows, 8 if way else 12, 0, 8, 32, 1, 0))
        wait()
        ac.Add(tile, tile, tile, 256)
        job.store(tile)

    return run(body)


def casting(*steps):
    """x is cast to each of these types, by its mode."""

    def body(job):
        tile = job.load()
        for dtype, mode in steps:
            ac.Cast(wider := job.buffer(256, dtype), tile, mode, 256)
            tile = wider
        job.store(tile)

    return body


@follows("Cast to float32 first.")
def test_cast_through_a_type_that_holds_every_value(way):
    x = np.linspace(-3, 3, 256).astype(bfloat16)
    steps = [(np.float32, "CAST_NONE"), (np.float16, "CAST_NONE")]
    return run(casting(*steps[not way :]), x.astype(np.float16), {"x": x})


@follows("Cast through float16 if it holds your values; others change on the way.")
def test_cast_through_a_narrower_type(way):
    x = np.arange(-128, 128, dtype=np.float32) / 4
    steps = [(np.float16, "CAST_NONE"), (np.int8, "CAST_RINT")]
    return run(casting(*steps[not way :]), np.rint(x).astype(np.int8), {"x": x})


def comparing(mode, extreme, inverts, way):
    """Of neighbours that float32 cannot tell apart."""
    a, b = 2**30 + np.arange(256, dtype=np.int32) % 3, np.full(256, 2**30 + 1, np.int32)

    def body(job):
        left, right, mask = job.load(job.a), job.load(job.b), job.buffer(16, np.uint16)
        if way and extreme:
            getattr(ac, extreme)(right, left, right, 256)
        ac.Compare(mask.ReinterpretCast(np.uint8), left, right, "EQ" if way else mode, 256)
        if way and inverts:
            ac.Not(mask, mask, 16)
        job.store(mask.ReinterpretCast(np.uint8))

    holds = {"LE": a <= b, "GE": a >= b, "LT": a < b, "GT": a > b, "NE": a != b}[mode]
    return run(body, np.packbits(holds, bitorder="little"), {"a": a, "b": b})


@follows("Compare Min(a, b) with a by EQ, which holds where a <= b. Use Max for a >= b.", 2)
def test_int32_at_most_and_at_least(way):
    return comparing(*(("GE", "Max") if way == 2 else ("LE", "Min")), False, way)


@follows("Compare Max(a, b) with a by EQ, and invert the mask with Not.")
def test_int32_less(way):
    return comparing("LT", "Max", True, way)


@follows("Compare Min(a, b) with a by EQ, and invert the mask with Not.")
def test_int32_greater(way):
    return comparing("GT", "Min", True, way)


@follows("Compare by EQ, and invert the mask with Not.")
def test_int32_unequal(way):
    return comparing("NE", None, True, way)


@follows("Use one of the orders that it has: ORDER_VALUE_INDEX.")
def test_maximum_without_its_index_on_the_910a(way):
    def body(job):
        found = job.buffer(16, np.float16)
        ac.WholeReduceMax(
            found, job.load(), 128, 8, 1, 1, 8, "ORDER_VALUE_INDEX" if way else "ORDER_ONLY_VALUE"
        )
        job.store(found)

    pairs = np.stack([128 * counting(8, np.float16), np.full(8, 127, np.uint16).view(np.float16)], 1)
    return run(body, pairs, {"x": counting(1024, np.float16)}, soc="Ascend910A")


@follows("If the result must be closer, use Div with a tensor of ones.")
def test_estimated_reciprocal(way):
    def body(job):
        tile, ones = job.load(), job.buffer(256)
        ac.Duplicate(ones, 1.0, 256)
        ac.Div(tile, ones, tile, 256) if way else ac.Reciprocal(tile, tile, 256)
        job.store(tile)

    return run(body, 1 / X)


@follows("If the result must be closer, use Sqrt and Div.")
def test_estimated_inverse_root(way):
    def body(job):
        tile, ones = job.load(), job.buffer(256)
        ac.Duplicate(ones, 1.0, 256)
        ac.Sqrt(tile, tile, 256) if way else ac.Rsqrt(tile, tile, 256)
        ac.Div(tile, ones, tile, 256)
        job.store(tile)

    return run(body, 1 / np.sqrt(X))


ENTRY = """
__global__ {} void kernel(GM_ADDR z) {{
    ((__gm__ int32_t*)z)[16 * GetBlockIdx()] = 1 + GetBlockIdx();
    DataCacheCleanAndInvalid<int32_t, CacheLine::ENTIRE_DATA_CACHE>(GlobalTensor<int32_t>());
    SyncAll();
}}
"""


@follows("Declare the entry __mix__(0, 1).")
def test_sync_all_in_a_vector_entry(way, tmp_path):
    source = ENTRY.format("__mix__(0, 1)" if way else "__vector__")
    result = run_cpp(tmp_path, source, {}, {"z": (np.int32, 32)}, block_dim=2)
    return Outcome(result.findings, result.outputs["z"][::16], [1, 2])


NEIGHBOURS = """
#include "simt_api/asc_simt.h"
__global__ void kernel(float* shared, float* z, int steps) {
    if (steps & 1) shared[blockIdx.x] = 1 + blockIdx.x;
    if (steps & 2) z[blockIdx.x] = shared[1 - blockIdx.x];
}
"""


@follows(
    "Use two launches, or call asc_threadfence() between the writes and the flag that announces them. "
    "Wait for that flag with an atomic operation or a volatile load."
)
def test_blocks_read_each_others_values(way, tmp_path):
    """kernels/950.cpp has the other ways."""
    (path := tmp_path / "kernel.cpp").write_text(NEIGHBOURS)
    device, findings = Device(), []
    tensors = [device.empty(name, X.dtype, (2,)) for name in ("shared", "z")]
    for steps in (1, 2) if way else (3,):
        launch = launch_of(path, {}, {}, soc="950", block_dim=2, threads=(1, 1, 1), kernel_args=[steps])
        findings += device.launch(replace(launch, outputs=tensors)).findings
    return Outcome(findings, device.download(tensors[1]), [2, 1])
