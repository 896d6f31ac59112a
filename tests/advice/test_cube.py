"""Advice about the cube's instructions and the Matmul object."""

import numpy as np

from tests.advice.following import Outcome, follows, run, wait
from tests.cube.test_matmul import operands, tiling_of
from tests.cube.test_raw_path import as_nz, as_zn, as_zz, whole_numbers
from tests.emulator.harness import run_cpp
from tests.small_floats import test_products as products
from ututil import ascendc as ac
from ututil import matmul_tiling
from ututil_simulators.emulator.instructions.cube.matmul_batch import BatchLayout


class Cube:
    """One product by the cube's own instructions. It has 16 columns, so that NZ is the same as ND."""

    def __init__(self, dtype=np.float16, side=16):
        self.a, self.b = whole_numbers((side, side), dtype), whole_numbers((side, side), dtype, 1)
        self.sums, self.side = np.int32 if dtype == np.int8 else np.float32, side
        self.product = self.a.astype(self.sums) @ self.b.astype(self.sums)

    def begin(self, job):
        places = {"A1": self.a.dtype, "A2": self.a.dtype, "B2": self.a.dtype, "CO1": self.sums}
        self.l1, self.l0a, self.l0b, self.l0c = (job.buffer(1024, *each[::-1]) for each in places.items())
        self.load(self.l0a, job.a)

    def load(self, dst, src, **options):
        ac.LoadData(dst, src, ac.LoadData2DParams(0, self.a.nbytes // 512, 1, **options))
        wait()

    def multiply(self, **options):
        ac.Mmad(self.l0c, self.l0a, self.l0b, ac.MmadParams(*[self.side] * 3, **options))

    def fixpipe(self, z, **options):
        ac.Fixpipe(z, self.l0c, ac.FixpipeParamsV220(*[self.side] * 4, **options))

    def through_ub(self, job):
        ub = job.buffer(256, self.sums, "CO2")
        ac.DataCopy(ub, self.l0c, ac.DataCopyParams(1, 1), ac.DataCopyEnhancedParams("BLOCK_MODE_MATRIX"))
        job.store(ub)

    def run(self, finish, expected=None, kind="AIC_ONLY", **options):
        """`finish(job)` starts with A and B in L0."""

        def body(job):
            self.begin(job)
            self.load(self.l0b, job.b)
            finish(job)

        inputs = {"a": as_zz(self.a), "b": as_zn(self.b)}
        return run(body, self.product if expected is None else expected, inputs, kind=kind, **options)

    def plainly(self, drain, **options):
        return self.run(lambda job: (self.multiply(), wait(), drain(job)), **options)


@follows("Use DataCopy with BLOCK_MODE_MATRIX from CO1 to CO2, which gives NZ, and copy that to GM.")
def test_fixpipe_on_the_310p(way):
    cube = Cube()
    return cube.plainly(cube.through_ub if way else lambda job: cube.fixpipe(job.z), soc="Ascend310P3")


@follows("Use Fixpipe, or run on Ascend910A or Ascend310P3.", 3)
def test_copy_from_l0c_on_the_910b(way):
    cube, soc = Cube(), ["Ascend910B1", "Ascend910B1", "Ascend910A", "Ascend310P3"][way]
    return cube.plainly((lambda job: cube.fixpipe(job.z)) if way == 1 else cube.through_ub, soc=soc)


@follows("Set quantPre to QuantMode_t::F322F16.")
def test_half_result_without_a_mode(way):
    cube, mode = Cube(), "F322F16" if way else "NoQuant"
    return cube.plainly(lambda job: cube.fixpipe(job.z, quantPre=mode), expected=cube.product.astype("f2"))


@follows("Use QuantMode_t::DEQF16, with the scale's float bits in deqScalar: 0x3F800000 is 1.")
def test_half_result_of_integers_without_a_mode(way):
    cube, options = Cube(np.int8, 32), {"quantPre": "DEQF16", "deqScalar": 0x3F800000} if way else {}
    return cube.plainly(lambda job: cube.fixpipe(job.z, **options), expected=cube.product.astype("f2"))


@follows("Declare the entry __mix__(1, 2).")
def test_cube_calls_in_a_vector_launch(way):
    cube = Cube()
    return cube.plainly(lambda job: cube.fixpipe(job.z), kind="MIX_AIC_1_2" if way else "AIV_ONLY")


@follows("Give unitFlag 3 to the last Mmad of the result, or 0 to both, with a flag between.", 2)
def test_fixpipe_waits_for_unit_flags(way):
    def finish(job):
        cube.multiply(unitFlag=3 if way == 1 else 0)
        if way == 2:
            ac.SetFlag(ac.HardEvent.M_FIX, 0), ac.WaitFlag(ac.HardEvent.M_FIX, 0)
        cube.fixpipe(job.z, unitFlag=0 if way == 2 else 3)

    return (cube := Cube()).run(finish)


@follows("Give unitFlag 3 to the last Mmad of a result only, and to the Fixpipe that reads it.")
def test_mmad_waits_for_unit_flags(way):
    def finish(job):
        cube.multiply(unitFlag=2 if way else 3)
        ac.PipeBarrier(ac.PIPE_M)
        cube.multiply(unitFlag=3, cmatrixInitVal=False)
        cube.fixpipe(job.z, unitFlag=3)

    return (cube := Cube()).run(finish, 2 * cube.product)


@follows("Put PipeBarrier<PIPE_ALL>() between the two.")
def test_pipes_that_share_no_event(way):
    def finish(job):
        cube.multiply()
        wait()
        ac.DataCopy(job.z, cube.l1.ReinterpretCast(np.float32), 256)  # whatever L1 holds
        if way:
            wait()
        cube.fixpipe(job.z)

    return (cube := Cube()).run(finish)


def transposing(dtype, load, b=as_nz, **options):
    cube = Cube(dtype, 32 if dtype == np.int8 else 16)

    def body(job):
        cube.begin(job)
        cube.load(cube.l1, job.b)
        load(cube, job)
        wait(), cube.multiply(), wait()
        cube.fixpipe(job.z) if not options else cube.through_ub(job)

    return cube, lambda expected: run(
        body, expected, {"a": as_zz(cube.a), "b": b(cube.b)}, kind="AIC_ONLY", **options
    )


@follows("Copy the matrix to L1 first.")
def test_transposing_load_from_gm(way):
    cube, go = transposing(
        np.float16, lambda cube, job: cube.load(cube.l0b, cube.l1 if way else job.b, ifTranspose=True)
    )
    return go(cube.product)


@follows("Load it from L1 with LoadDataWithTranspose.")
def test_transposing_load_of_floats(way):
    def load(cube, job):
        if way:
            ac.LoadDataWithTranspose(cube.l0b, cube.l1, ac.LoadData2dTransposeParams(0, 1, 1))
        else:
            cube.load(cube.l0b, cube.l1, ifTranspose=True)

    cube, go = transposing(np.float32, load)
    return go(cube.product)


@follows("Transpose the matrix before it reaches L1.")
def test_transposing_load_of_bytes_on_the_310p(way):
    def load(cube, job):
        cube.load(cube.l0b, cube.l1, ifTranspose=not way)

    cube, go = transposing(np.int8, load, as_zn if way else as_nz, soc="Ascend310P3")
    return go(cube.product[:16, :16])


def with_matmul(work, sizes=(16, 32, 16), tiling=None, config=None, given=None, expected=None, **options):
    """`work(mm, job)` starts with the tensors A and B set."""
    inputs, product = operands(*sizes)

    def body(job):
        mm = new_matmul(job, config=ac.MatmulConfig(**config or {}))
        ac.REGIST_MATMUL_OBJ(job.pipe, None, mm, job.tiling)
        mm.SetTensorA(job.a), mm.SetTensorB(job.b)
        work(mm, job)
        mm.End()

    expected = (expected(product) if expected else product).astype(np.float32)
    options = {"kind": "MIX_AIC_1_1", "tiling": tiling or tiling_of(*sizes)} | options
    return run(body, expected, inputs | (given or {}), **options)


def new_matmul(job, position="GM", transposed=False, **options):
    others = (ac.MatmulType("GM", "ND", each.dtype) for each in (job.b, job.z))
    return ac.Matmul(ac.MatmulType(position, "ND", job.a.dtype, transposed), *others, **options)


def iterate_all(mm, job):
    mm.IterateAll(job.z)


@follows("Use LoadData and Mmad.")
def test_matmul_on_the_910a(way):
    cube = Cube()
    return (
        cube.plainly(cube.through_ub, soc="Ascend910A") if way else with_matmul(iterate_all, soc="Ascend910A")
    )


HANDING_OVER = """
__global__ {} void kernel(GM_ADDR z) {{
    {}
    if ASCEND_IS_AIC {{ CrossCoreSetFlag<2, PIPE_FIX>(1), CrossCoreWaitFlag(2); return; }}
    CrossCoreSetFlag<2, PIPE_MTE3>(2), CrossCoreWaitFlag(1);
    ((__gm__ int32_t*)z)[16 * GetSubBlockIdx()] = 1 + GetSubBlockIdx();
}}
"""


@follows("Declare the entry __mix__(1, 2), or its type KERNEL_TYPE_MIX_AIC_1_2.", 2)
def test_flag_for_a_cube_core_in_a_vector_launch(way, tmp_path):
    declared = [
        ("__vector__", ""),
        ("__mix__(1, 2)", ""),
        ("__aicore__", "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);"),
    ]
    result = run_cpp(tmp_path, HANDING_OVER.format(*declared[way]), {}, {"z": (np.int32, 32)})
    return Outcome(result.findings, way and result.outputs["z"][::16], [1, 2])


@follows("Leave enableSetTail at its default.")
def test_call_that_the_config_leaves_out(way):
    def work(mm, job):
        mm.SetTail(8, 32, 16), mm.IterateAll(job.z)

    return with_matmul(
        work, config={} if way else {"enableSetTail": False}, expected=lambda product: product[:8]
    )


def with_bias(tiling, config):
    bias = whole_numbers(32, np.float32)

    def work(mm, job):
        mm.SetBias(job.bias), mm.IterateAll(job.z)

    return with_matmul(
        work, tiling=tiling, config=config, given={"bias": bias}, expected=lambda product: product + bias
    )


@follows("Call EnableBias(true) before GetTiling.")
def test_bias_that_the_tiling_lacks(way):
    return with_bias(matmul_tiling(16, 32, 16, bias=bool(way)), {})


@follows("Leave enableSetBias at its default.")
def test_bias_that_the_config_lacks(way):
    return with_bias(matmul_tiling(16, 32, 16, bias=True), {} if way else {"enableSetBias": False})


@follows("Use a smaller baseK.")
def test_tile_too_deep(way):
    return with_matmul(iterate_all, (128, 16, 512), tiling_of(128, 16, 512, (128, 16, 256 if way else 512)))


@follows("Use a smaller baseM or baseN.", 2)
def test_tile_too_large_for_l0c(way):
    base = [(256, 256, 16), (128, 256, 16), (256, 128, 16)][way]
    return with_matmul(iterate_all, (256, 256, 16), tiling_of(256, 256, 16, base))


@follows("Use a smaller depthA1 or depthB1, with their stepKa and stepKb, or smaller tiles.", 2)
def test_tiling_too_deep_for_l1(way):
    depth, base = 4 if way == 1 else 16, (128, 128, 32 if way == 2 else 128)
    steps = {"depthA1": depth, "depthB1": depth, "stepKa": depth, "stepKb": depth}
    return with_matmul(iterate_all, (128, 128, 128), tiling_of(128, 128, 128, base, **steps))


@follows("Call it once after each Iterate that returns true.")
def test_result_fetched_before_any_tile(way):
    def work(mm, job):
        if not way:
            mm.GetTensorC(job.z)
        while mm.Iterate():
            mm.GetTensorC(job.z)

    return with_matmul(work, (32, 32, 16))


@follows("Call it once after each IterateAll<false>(c, 0, false, true).")
def test_waiting_for_a_call_that_does_not_signal(way):
    def work(mm, job):
        mm.IterateAll(job.z, 0, False, bool(way), sync=False), mm.WaitIterateAll()

    return with_matmul(work)


@follows("First give SetLocalWorkspace a tensor of at least 2048 bytes.")
def test_matmul_without_scratch_on_the_310p(way):
    def work(mm, job):
        if way:
            mm.SetLocalWorkspace(job.buffer(2048, np.uint8))
        mm.IterateAll(job.z)

    return with_matmul(work, soc="Ascend310P3")


def with_own_objects(body, dtype=np.float16, transposed=False, tiling=None):
    inputs, product = operands(16, 32, 16, dtype)
    inputs["a"] = inputs["a"].T.copy() if transposed else inputs["a"]
    return run(
        body, product.astype(np.float32), inputs, kind="MIX_AIC_1_1", tiling=tiling or tiling_of(16, 32, 16)
    )


def multiply(mm, job, a, *transposed):
    mm.SetTensorA(a, *transposed), mm.SetTensorB(job.b), mm.IterateAll(job.z)


@follows("Pass it one in REGIST_MATMUL_OBJ or Init first.", 2)
def test_object_without_a_tiling(way):
    def body(job):
        mm = new_matmul(job)
        ac.REGIST_MATMUL_OBJ(job.pipe, None, mm, *[job.tiling] * (way == 1))
        if way == 2:
            mm.Init(job.tiling)
        multiply(mm, job, job.a)

    return with_own_objects(body)


@follows("Make TPosition::VECOUT the first template argument of its MatmulType.")
def test_operand_in_another_memory(way):
    def body(job):
        mm = new_matmul(job, "VECOUT" if way else "GM")
        ac.REGIST_MATMUL_OBJ(job.pipe, None, mm, job.tiling)
        ac.DataCopy(tile := job.buffer(256, np.float16, "VECOUT"), job.a, 256)
        wait()
        multiply(mm, job, tile)

    return with_own_objects(body)


def transposed(declared):
    def body(job):
        mm = new_matmul(job, transposed=declared)
        ac.REGIST_MATMUL_OBJ(job.pipe, None, mm, job.tiling)
        multiply(mm, job, job.a, True)

    return body


@follows("Set the fourth template argument of its MatmulType to true.")
def test_transposed_against_its_type(way):
    return with_own_objects(transposed(bool(way)), transposed=True)


@follows("Call End() on the other object first.")
def test_two_objects_at_once(way):
    def body(job):
        first, second = new_matmul(job), new_matmul(job)
        ac.REGIST_MATMUL_OBJ(job.pipe, None, first, job.tiling, second, job.tiling)
        multiply(first, job, job.a)
        if way:
            first.End()
        wait()
        multiply(second, job, job.a)

    return with_own_objects(body)


@follows("Put SyncAll<false>() between the two, or a cross-core flag that is set on PIPE_FIX.", 2)
def test_vector_core_reads_before_the_cube_core_wrote(way):
    def finish(job):
        if ac.ASCEND_IS_AIC:
            cube.multiply(), wait(), cube.fixpipe(job.workspace)
        if way == 1:
            ac.SyncAll(isAIVOnly=False)
        if way == 2:
            ac.CrossCoreSetFlag(2, ac.PIPE_FIX, 1) if ac.ASCEND_IS_AIC else ac.CrossCoreWaitFlag(1)
        if ac.ASCEND_IS_AIV:
            job.store(job.load(job.workspace, 256))

    return (cube := Cube()).run(finish, kind="MIX_AIC_1_1")


def in_batches(work):
    a, b = whole_numbers((2, 16, 16), np.float16), whole_numbers((2, 16, 32), np.float16, 1)

    def body(job):
        mm = new_matmul(job)
        ac.REGIST_MATMUL_OBJ(job.pipe, None, mm, job.tiling)
        mm.SetTensorA(job.a), mm.SetTensorB(job.b)
        work(mm, job)

    return run(body, a.astype("f4") @ b, {"a": a, "b": b}, kind="MIX_AIC_1_1", tiling=tiling_of(16, 32, 16))


def n_batches(has_workspace, isNBatch):
    def work(mm, job):
        if has_workspace:
            mm.SetWorkspace(job.z)
        mm.IterateNBatch(2, 1, 1, (BatchLayout(),) * 3, isNBatch=isNBatch)

    return in_batches(work)


@follows("Call SetWorkspace first.")
def test_batches_without_a_workspace(way):
    return n_batches(way, True)


@follows("Set isNBatch in its MatmulBatchParams.")
def test_batches_that_the_config_leaves_out(way):
    return n_batches(True, bool(way))


def into_ub(side, drain, expected=np.asarray):
    """On the 950, `drain(cube, ub)` gives each vector core half of the rows, which it stores."""
    cube = Cube()

    def finish(job):
        ub = job.buffer(256)
        if ac.ASCEND_IS_AIC:
            cube.multiply(), wait(), drain(cube, ub)
        ac.SyncAll(isAIVOnly=False)
        if ac.ASCEND_IS_AIV:
            half = ac.GetSubBlockIdx()
            ac.DataCopy(job.z[128 * half], ub, 128 if half == 0 else 16 * side - 128)

    return cube.run(finish, expected(cube.product[:side]), "MIX_AIC_1_2", soc="Ascend950")


def to_both(cube, ub, rows=16, relu=False, **options):
    params = ac.FixpipeParamsArch3510(16, rows, 16, 16, reluEn=relu)
    ac.Fixpipe(ub, cube.l0c, params, **{"dualDstCtl": 1, "isToUB": True} | options)


@follows("Give it a FixpipeConfig whose isToUB is true.")
def test_result_in_ub_against_the_config(way):
    return into_ub(16, lambda cube, ub: to_both(cube, ub, isToUB=bool(way)))


@follows("Round it up.")
def test_odd_rows_for_two_cores(way):
    return into_ub(15, lambda cube, ub: to_both(cube, ub, 16 if way else 15))


@follows("Write each vector core's half on its own.")
def test_relu_for_two_cores(way):
    def drain(cube, ub):
        if not way:
            to_both(cube, ub, relu=True)
        for half in range(2 * way):
            params = ac.FixpipeParamsArch3510(16, 8, 16, 16, reluEn=True)
            ac.Fixpipe(ub, cube.l0c[128 * half], params, subBlockId=half, isToUB=True)

    return into_ub(16, drain, lambda product: np.maximum(product, 0))


@follows(
    "Order the two with CrossCoreSetFlag on the pipe of the access that must come first, "
    "and CrossCoreWaitFlag on the pipe of the other."
)
def test_vector_core_reads_its_ub_too_early(way):
    def finish(job):
        ub = job.buffer(256)
        if ac.ASCEND_IS_AIC:
            cube.multiply(), wait(), to_both(cube, ub, dualDstCtl=0)
            ac.CrossCoreSetFlag(2, ac.PIPE_FIX if way else ac.PIPE_MTE2, 1)
        else:
            ac.CrossCoreWaitFlag(1, 2, ac.PIPE_MTE3)
            ac.DataCopy(job.z, ub, 256)

    return (cube := Cube()).run(finish, kind="MIX_AIC_1_1", soc="Ascend950")


BATCHES = """
#include "lib/matmul_intf.h"
template <typename T> using Batch = MatmulType<TPosition::GM, CubeFormat::ND, T, false, LayoutMode::NORMAL>;
__global__ __cube__ void kernel(GM_ADDR a, GM_ADDR b, GM_ADDR z, TCubeTiling tiling, int way) {
    MatmulImpl<Batch<half>, Batch<half>, Batch<float>> mm;
    mm.Init(&tiling);
    mm.SetTensorA(ututil::global_as<half>(a)), mm.SetTensorB(ututil::global_as<half>(b));
    if (way) mm.SetBatchNum(2, 2);
    mm.IterateBatch(ututil::global_as<float>(z), false, 0, false);
}
"""


@follows("Pass both counts, or on a cube core call SetBatchNum first.", 2)
def test_batch_without_counts(way, tmp_path):
    if way == 1:
        return in_batches(lambda mm, job: mm.IterateBatch(job.z, 2, 2))
    a, b = whole_numbers((2, 16, 16), np.float16), whole_numbers((2, 16, 32), np.float16, 1)
    outputs, arguments = {"z": ("float32", 1024)}, [tiling_of(16, 32, 16), way]
    result = run_cpp(tmp_path, BATCHES, {"a": a, "b": b}, outputs, kernel_args=arguments)
    return Outcome(result.findings, result.outputs.get("z"), a.astype(float) @ b)


@follows("Round k up to that, with zeros in the rest of A and B, and finite scales for them.")
def test_scaled_product_of_a_short_k(way, tmp_path):
    a, b, of_a, of_b, *_ = products.operands("float8_e4m3fn")
    by_a, by_b = (np.repeat(2.0 ** (each[:, :3] - 127.0), 32, axis=1) for each in (of_a, of_b))
    expected = (a[:, :96].astype(float) * by_a) @ (b[:96].astype(float) * by_b.T)
    a[:, 96:], b[96:] = 0, 0
    scales = np.concatenate([of_a, of_b]).reshape(-1, 16, 2, 2).transpose(0, 2, 1, 3).copy()
    source = products.RAW if way else products.RAW.replace("sizes(32, 64, 128,", "sizes(32, 64, 96,")
    inputs, outputs = {"a": a, "b": b, "scales": scales}, {"c": ("float32", (32, 64))}
    result = run_cpp(tmp_path, source, inputs, outputs, soc="Ascend950", kernel_args=[0, 1])
    return Outcome(result.findings, result.outputs.get("c"), expected)
