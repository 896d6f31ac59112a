"""What basic calls do inside: the waits, the mask that they leave, their inner counts and their scratch."""

import numpy as np
import pytest

from tests.api.bench import clean, full, kinds, run
from tests.emulator.harness import run_cpp, run_python
from ututil import ascendc as ac

F32 = np.float32


def lanes_after(call, soc="Ascend910B1"):
    """Which of 64 lanes a call without a mask of its own writes, after `call`."""

    def calls(t):
        ac.SetVectorMask(3)
        call(t)
        ac.Duplicate(t.probe, 1.0, 0, 1, 1, 8, isSetMask=False)

    arrays = {name: np.zeros(4352, F32) for name in ("dst", "src", "work")}
    return np.flatnonzero(clean(calls, soc=soc, probe=np.zeros(64, F32), **arrays).probe).tolist()


@pytest.mark.parametrize(
    ("call", "lanes"),
    [
        (lambda t: ac.Abs(t.dst, t.src, 5), range(64)),
        (lambda t: ac.Brcb(t.dst, t.src, 1, ac.BrcbRepeatParams()), range(64)),
        (lambda t: ac.Compare(t.dst, t.src, t.src, "EQ", 64), range(3)),
        (lambda t: ac.Compare(t.dst, t.src, t.src, "EQ", 64, 1, ac.BinaryRepeatParams()), range(3)),
        (lambda t: ac.Gather(t.dst, t.src, t.work, 0, 70), range(6)),
        (lambda t: ac.GatherMask(t.dst, t.src, 1, False, 0, ac.GatherMaskParams(1, 1, 8, 0)), []),
        (lambda t: ac.GatherMask(t.dst, t.src, 1, True, 10, ac.GatherMaskParams(1, 1, 8, 0)), [1, 3]),
        (lambda t: ac.CreateVecIndex(t.dst, 0, 8), range(3)),
        (lambda t: ac.CreateVecIndex(t.dst, 0, 21), range(5)),
        (lambda t: ac.CreateVecIndex(t.dst, 0, 128), range(64)),
        (lambda t: ac.ReduceMax(t.dst, t.src, t.work, 10), range(10)),
        (lambda t: ac.ReduceMax(t.dst, t.src, t.work, 100), range(2)),
        (lambda t: ac.ReduceMax(t.dst, t.src, t.work, 192), [0]),
        (lambda t: ac.ReduceMax(t.dst, t.src, t.work, 192, True), [0, 2, 4]),
        (lambda t: ac.ReduceMax(t.dst, t.src, t.work, 4352), [0, 2, 4]),
        (lambda t: ac.ReduceSum(t.dst, t.src, t.work, 100), range(64)),
        (lambda t: ac.ReduceSum(t.dst, t.src, t.work, 64, 68, 8), range(2)),
        (lambda t: ac.Gatherb(t.dst, t.src, t.work, 1, ac.GatherRepeatParams()), range(64)),
        (lambda t: ac.Extract(t.dst, t.work, t.src, 1), []),
        (lambda t: ac.Arange(t.dst, 0, 1, 8), range(3)),
        (lambda t: ac.Arange(t.dst, 0, 1, 40), range(8)),
        (lambda t: ac.Arange(t.dst, 0, 1, 73), range(16)),
        (lambda t: ac.Sum(t.dst, t.src, t.work, ac.SumParams(1, 64, 64)), range(64)),
        (lambda t: ac.Sum(t.dst, t.src, t.work, ac.SumParams(2, 320, 320)), [0, 2]),  # five repeats
        (lambda t: ac.Mean(t.dst, t.src, t.work, ac.MeanParams(2, 320, 320)), [1]),  # two rows
        (lambda t: ac.Pad(t.dst, t.src, ac.PadParams(0, 2, 0), 1, 16, validWidth=13), [5, 6]),
        (lambda t: ac.GetTPipePtr().Reset(), range(64)),
    ],
)
def test_the_mask_that_a_call_leaves(call, lanes):
    assert lanes_after(call) == list(lanes)


def test_a_count_form_leaves_the_mask_alone_on_the_950():
    assert lanes_after(lambda t: ac.Abs(t.dst, t.src, 5), "Ascend950") == [0, 1, 2]


def test_a_count_form_leaves_the_mask_of_its_tail_on_the_910a():
    assert lanes_after(lambda t: ac.Abs(t.dst, t.src, 69), "Ascend910A") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("soc", "filled"), [("910B1", 16), ("950", 9)])
def test_arange_fills_its_last_data_block_before_the_950(soc, filled):
    result = clean(lambda t: ac.Arange(t.y, 0, 1, 9), y=full("f4", 24, -1), soc=soc)
    assert result.y.tolist() == [*range(filled), *[-1] * (24 - filled)]


def bits(t):
    return t.work.ReinterpretCast(np.uint8)


ROWS = ac.LayerNormPara(16, 64, 64)


@pytest.mark.parametrize(
    ("call", "waiting", "not_waiting"),
    [
        (lambda t: ac.RmsNorm(t.dst, t.src, t.src, 1.0, ROWS), "910B1", "950"),
        (lambda t: ac.RmsNorm(t.dst, t.src, t.src, 1.0, ROWS, isBasicBlock=True), "", "910B1"),
        (lambda t: ac.Normalize(t.dst, t.work, t.src, t.src, t.src, t.src, t.src, 1.0, ROWS), "310P3", "950"),
        (lambda t: ac.SoftMax(t.dst, t.src, ac.SoftMaxShapeInfo(2, 32, 2, 32)), "310P3", "910B1"),
        (lambda t: ac.SoftmaxGrad(t.dst, t.src, t.src, ac.SoftMaxShapeInfo(3, 64, 3, 64)), "910B1", "950"),
        (lambda t: ac.SoftmaxGrad(t.dst, t.src, t.src, ac.SoftMaxShapeInfo(8, 64, 8, 64)), "", "910B1"),
        (lambda t: ac.Arange(t.dst, 0, 1, 8), "910B1", "950"),
        (lambda t: ac.ReduceSum(t.dst, t.src, t.work, 64), "950", ""),
        (lambda t: ac.SetCmpMask(t.src), "950", "910B1"),
        (lambda t: ac.Compare(t.src, t.src, "EQ", 64, ac.BinaryRepeatParams()), "950", "910B1"),
    ],
)
def test_calls_in_which_the_scalar_unit_waits_for_earlier_vector_work(call, waiting, not_waiting):
    def calls(t):
        ac.Duplicate(t.probe, 2.0, 8)
        call(t)
        t.probe.GetValue(0)

    arrays = {name: np.ones(1024, F32) for name in ("dst", "src", "work", "probe")}
    for soc, errors in ((waiting, []), (not_waiting, ["pipe-race"])):
        assert not soc or kinds(run(calls, soc=soc, options={"auto_sync": False}, **arrays)) == errors


@pytest.mark.parametrize(("waits", "errors"), [(True, []), (False, ["pipe-race"])])
def test_the_scalar_unit_stores_the_first_indices_without_waiting(waits, errors):
    def calls(t):
        ac.Abs(t.y, t.x, 64)
        if waits:
            ac.SetFlag("V_S", 0), ac.WaitFlag("V_S", 0)
        ac.CreateVecIndex(t.x, 0, 64)

    result = run(calls, options={"auto_sync": False}, x=full("f4", 64), y=full("f4", 64))
    assert (kinds(result), result.x.tolist()) == (errors, [*range(64)])


@pytest.mark.parametrize(
    "call",
    [
        lambda t: ac.Sign(t.y, t.x, 64),
        lambda t: ac.Select(t.y, bits(t), t.x, 0.0, "VSEL_TENSOR_SCALAR_MODE", 64),
    ],
)
@pytest.mark.parametrize(
    ("between", "soc", "errors"), [(1, "910B1", ["uninitialized"]), (0, "910B1", []), (1, "950", [])]
)
def test_calls_that_overwrite_the_compare_register(call, between, soc, errors):
    def calls(t):
        call(t)
        ac.Compare(t.x, t.x, "EQ", 64, ac.BinaryRepeatParams())
        if between:
            call(t)
        ac.GetCmpMask(t.y)

    assert kinds(run(calls, soc=soc, x=full("f4", 64), y=full("f4", 64), work=full("f4", 8))) == errors


@pytest.mark.parametrize(("count", "warnings"), [(28, 0), (29, 1)])
def test_each_buffer_of_a_queue_holds_a_lock_on_the_950(count, warnings):
    def calls(t):
        ac.GetTPipePtr().InitBuffer(ac.TQue("VECIN", 1), count, 32)

    assert [each.kind for each in clean(calls, soc="950", x=full("f4", 8)).findings] == [
        "capacity"
    ] * warnings


def test_a_lock_of_the_kernel_is_not_one_of_a_queue():
    def calls(t):
        ac.GetTPipePtr().InitBuffer(ac.TQue("VECIN", 1), 2, 32)
        return ac.AllocMutexID()

    assert clean(calls, soc="950", x=full("f4", 8)).returned == 2


@pytest.mark.parametrize(("flag", "errors"), [(10, []), (14, ["deadlock"])])
def test_sync_all_has_a_cross_core_flag_of_its_own(flag, errors):
    def calls(t):
        ac.CrossCoreSetFlag(0, ac.PIPE_MTE3, flag)
        ac.SyncAll()
        ac.CrossCoreWaitFlag(flag)

    assert kinds(run(calls, x=full("f4", 8))) == errors


@pytest.mark.parametrize(("repeats", "errors"), [(255, []), (256, ["invalid-argument"])])
def test_a_sort_takes_255_repeats(repeats, errors):
    arrays = {"records": full("f4", 256 * 64), "x": full("f4", 256 * 32), "index": full("u4", 256 * 32)}
    assert kinds(run(lambda t: ac.Sort32(t.records, t.x, t.index, repeats), **arrays)) == errors


@pytest.mark.parametrize(("between", "errors"), [(False, []), (True, ["uninitialized"])])
def test_a_transpose_packs_its_tensors_of_addresses(between, errors):
    def calls(t):
        for turn in range(2):
            for i in range(16 * (not turn or not between)):
                t.to.SetValue(i, t.y[16 * i].start), t.of.SetValue(i, t.x[16 * i].start)
            ac.TransDataTo5HD(t.to, t.of, ac.TransDataTo5HDParams(), dtype=np.float16)

    arrays = {"x": full("f2", 256), "y": full("f2", 256), "to": full("u8", 16), "of": full("u8", 16)}
    assert kinds(run(calls, **arrays))[:1] == errors


@pytest.mark.parametrize(("emptied", "errors"), [(True, []), (False, ["pipe-race"])])
def test_the_scalar_cache_goes_stale_for_an_input_that_is_scratch_space(emptied, errors):
    def calls(t):
        t.gm.flags.GetValue(0)
        ac.DataCopy(t.gm.flags, t.x, 8)
        ac.PipeBarrier(ac.PIPE_ALL)
        if emptied:
            ac.DataCacheCleanAndInvalid(t.gm.flags)
        t.gm.flags.GetValue(0)

    assert kinds(run(calls, flags=np.zeros(8, F32), x=full("f4", 8))) == errors


@pytest.mark.parametrize(("step", "errors"), [(1, []), (0, ["deadlock"])])
def test_a_python_loop_that_counts_its_tries_may_give_up(step, errors):
    def calls(t):
        tries = 0
        while tries < 100 and ac.ReadGmByPassDCache(t.gm.flag) == 0:
            tries += step

    assert kinds(run(calls, flag=np.zeros(8, np.int32))) == errors


@pytest.mark.parametrize(("soc", "warnings"), [("310P3", ["capacity"]), ("910B1", [])])
def test_a_copy_to_nz_passes_through_the_top_of_ub_on_the_310p(soc, warnings):
    def calls(t):
        pipe, matrix = ac.GetTPipePtr(), ac.TBuf("A1")
        pipe.InitBuffer(ac.TBuf(), (250 if soc == "310P3" else 188) * 1024)
        pipe.InitBuffer(matrix, 512)
        ac.DataCopy(matrix.Get(np.float16), t.gm.x, ac.Nd2NzParams(1, 16, 16, 0, 16, 16, 1, 0))

    found = clean(calls, soc=soc, x=full("f2", 256)).findings
    assert [each.kind for each in found if each.kind == "capacity"] == warnings


@pytest.mark.parametrize(("soc", "races"), [("910B1", False), ("950", True)])
def test_fixpipe_waits_for_the_one_before_it_except_on_the_950(tmp_path, soc, races):
    source = """
    __global__ __aicore__ void kernel(GM_ADDR z) {
        KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
        GlobalTensor<float> out;
        out.SetGlobalBuffer((__gm__ float*)z);
        LocalTensor<float> sums(TPosition::CO1, 0, 256);
        for (int turn = 0; turn < 2; turn++) Fixpipe(out, sums, FixpipeParamsV220(16, 16, 16, 16));
    }"""
    result = run_cpp(tmp_path, source, {}, {"z": (F32, (256,))}, soc=soc)
    assert {each.kind for each in result.findings} == {"uninitialized", *["pipe-race"] * races}


def test_reset_switches_atomics_off():
    def calls(t):
        ac.SetAtomicAdd(F32)
        ac.GetTPipePtr().Reset()
        ac.DataCopy(t.gm.x, t.x, 8)
        ac.PipeBarrier(ac.PIPE_ALL)
        return t.gm.x.GetValue(0)

    assert clean(calls, x=full(F32, 8, 3)).returned == 3


def counter_mode_add(t):
    ac.SetMaskCount()
    ac.Adds(t.x, t.x, 1.0, 200, 1, ac.UnaryRepeatParams())
    ac.SetMaskNorm()


def pad(length, **options):
    return lambda t: ac.DataCopyPad(t.x, t.gm.x, ac.DataCopyExtParams(1, length), **options)


def only_values(t):
    ac.WholeReduceMax(t.x, t.x, 64, 2, 1, 1, 8, "ORDER_ONLY_VALUE")


def masked_and(t):
    words = t.x.ReinterpretCast(np.int32)
    ac.And(words, words, words, 64, 1, ac.BinaryRepeatParams())


@pytest.mark.parametrize(
    ("call", "refusing", "taking"),
    [
        (counter_mode_add, "Ascend910B1", "Ascend950"),
        (lambda t: ac.Gather(t.x, t.table, t.offsets, 0, 16384), "Ascend910B1", "Ascend950"),
        (pad(32, mode="Compact"), "Ascend910B1", "Ascend950"),
        (only_values, "Ascend310P3", "Ascend910B1"),
        (masked_and, "Ascend910B1", "Ascend950"),
    ],
)
def test_forms_that_only_some_chips_take(call, refusing, taking):
    arrays = {"x": np.zeros(16384, F32), "offsets": np.zeros(16384, np.uint32), "table": full(F32, 8)}

    assert kinds(run(call, soc=refusing, **arrays)) == ["invalid-argument"]
    clean(call, soc=taking, **arrays)


def test_gather_takes_255_repeats_and_a_tail():
    arrays = {"x": np.zeros(16384, F32), "offsets": np.zeros(16384, np.uint32), "table": full(F32, 8)}
    clean(lambda t: ac.Gather(t.x, t.table, t.offsets, 0, 16383), **arrays)


@pytest.mark.parametrize(("length", "warnings"), [(34, ["invalid-argument"]), (36, [])])
def test_a_padded_copy_moves_whole_elements(length, warnings):
    assert kinds(run(pad(length), x=np.zeros(64, F32)), "warning") == warnings


@pytest.mark.parametrize(("room", "errors"), [(8, ["out-of-bounds"]), (16, [])])
def test_a_search_with_an_index_keeps_each_round_in_its_scratch(room, errors):
    arrays = {"dst": np.zeros(8, F32), "src": np.zeros(256, F32), "work": np.zeros(room, F32)}

    assert kinds(run(lambda t: ac.ReduceMax(t.dst, t.src, t.work, 256, True), **arrays)) == errors
    clean(lambda t: ac.ReduceMax(t.dst, t.src, t.work, 256, False), **arrays)


def test_the_index_of_a_search_counts_the_gaps_between_repeats():
    arrays = {"dst": np.zeros(8, F32), "src": np.arange(256, dtype=F32), "work": np.zeros(64, F32)}

    result = clean(lambda t: ac.ReduceMax(t.dst, t.src, t.work, 64, 2, 16, True), **arrays)

    assert (result.dst[0], result.dst.view(np.uint32)[1]) == (191, 191)


@pytest.mark.parametrize(
    ("count", "index", "soc", "errors"),
    [
        (64, False, "Ascend910B1", []),
        (256, True, "Ascend910B1", []),
        (64, True, "Ascend910B1", ["pipe-race"]),  # one instruction, with nothing for the scalar unit to do
        (256, True, "Ascend950", ["pipe-race"]),
    ],
)
def test_a_search_waits_for_itself_where_it_passes_through_the_scalar_unit(count, index, soc, errors):
    def calls(t):
        ac.ReduceMax(t.dst, t.src, t.work, count, index)
        t.dst.GetValue(0)

    arrays = {"dst": np.zeros(8, F32), "src": np.zeros(256, F32), "work": np.zeros(64, F32)}
    assert kinds(run(calls, soc=soc, options={"auto_sync": False}, **arrays)) == errors


@pytest.mark.parametrize(("at", "errors"), [(0, []), (128, ["invalid-argument"])])
def test_results_of_repeats_must_not_land_on_later_rows(at, errors):
    result = run(lambda t: ac.WholeReduceSum(t.x[at], t.x, 64, 4, 1, 1, 8), x=np.ones(256, F32))
    assert kinds(result) == errors


@pytest.mark.parametrize(("kib", "warnings"), [(183, []), (185, ["capacity"])])
def test_add_deq_relu_borrows_the_top_of_ub(kib, warnings):
    def calls(t):
        ac.SetDeqScale(np.float16(1))
        ac.AddDeqRelu(t.dst, t.src, t.src, 64)

    arrays = {"dst": np.zeros(64, np.float16), "src": np.zeros(kib * 256, np.int32)}
    assert kinds(run(calls, **arrays), "warning") == warnings


@pytest.mark.parametrize(("emptied", "warnings"), [(False, ["core-race"]), (True, [])])
def test_the_cache_of_a_copy_in_dimensions_goes_stale(tmp_path, emptied, warnings):
    source = f"""
        import numpy as np
        def kernel(z):
            pipe, buffer = ac.TPipe(), ac.TBuf()
            pipe.InitBuffer(buffer, 64)
            tile, loops = buffer.Get(np.float32), ac.NdDmaLoopInfo([1], [1], [8], [0], [0])
            for value in (1.0, 2.0):
                ac.Duplicate(tile, value, 8)
                ac.PipeBarrier(ac.PIPE_ALL)
                ac.DataCopy(z, tile, 8)
                ac.PipeBarrier(ac.PIPE_ALL)
                if {emptied}:
                    ac.NdDmaDci()
                ac.DataCopy(tile[8], z, loops)
                ac.PipeBarrier(ac.PIPE_ALL)
    """
    result = run_python(tmp_path, source, {}, {"z": (F32, (8,))}, soc="Ascend950")
    assert [each.kind for each in result.findings] == warnings


@pytest.mark.parametrize(("soc", "severity"), [("Ascend910B1", "error"), ("Ascend950", "warning")])
def test_a_second_free_harms_only_a_queue_that_uses_events(soc, severity):
    def calls(t):
        queue = ac.TQue("VECIN", 1)
        ac.GetTPipePtr().InitBuffer(queue, 1, 32)
        tensor = queue.AllocTensor(F32)
        queue.FreeTensor(tensor)
        queue.FreeTensor(tensor)

    assert [each.severity for each in run(calls, soc=soc, x=full(F32, 8)).findings] == [severity]


@pytest.mark.parametrize(("soc", "severity"), [("Ascend910B1", "error"), ("Ascend950", "warning")])
def test_a_queue_of_depth_one_with_locks_is_one_slot(soc, severity):
    def calls(t):
        queue = ac.TQue("VECIN", 1)
        ac.GetTPipePtr().InitBuffer(queue, 1, 32)
        queue.EnQue(tensor := queue.AllocTensor(F32))
        queue.FreeTensor(tensor)
        queue.EnQue(queue.AllocTensor(F32))
        queue.FreeTensor(queue.DeQue(F32))
        queue.FreeTensor(queue.DeQue(F32))

    findings = [each for each in run(calls, soc=soc, x=full(F32, 8)).findings if each.kind == "queue-misuse"]
    assert {each.severity for each in findings} == {severity}
    assert any("gives the last tensor again" in each.message for each in findings) == (severity == "warning")
