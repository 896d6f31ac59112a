"""Which cores a launch has, and the flags between them."""

import numpy as np
import pytest

from tests.emulator.harness import errors, run_cpp, run_python
from ututil_dumps.base.errors import InputError

OUT = {"y": ("int32", 8)}
SAY = 'printf("%d %d %d", g_coreType, GetBlockIdx(), GetBlockNum());'
PRODUCT = "LocalTensor<float> c(TPosition::CO1, 0, 0), a(TPosition::A2, 0, 0), b(TPosition::B2, 0, 0);"
PRODUCT += "Mmad(c, a, b, {});"
VECTORS = {"core0": "2 0 2", "core1": "2 1 2"}
CUBES = {"core0.cubecore0": "1 0 2", "core1.cubecore0": "1 1 2"}
ONE_TO_ONE = CUBES | {"core0.veccore0": "2 0 2", "core1.veccore0": "2 1 2"}
ONE_TO_TWO = CUBES | {f"core{index // 2}.veccore{index % 2}": f"2 {index} 2" for index in range(4)}
KEYED = "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); KERNEL_TASK_TYPE(7, KERNEL_TYPE_MIX_AIC_1_1);"


@pytest.mark.parametrize(
    ("qualifier", "body", "options", "expected"),
    [
        ("__mix__(1, 2)", "", {}, ONE_TO_TWO),
        ("__aicore__", KEYED, {"tiling_key": 7}, ONE_TO_ONE),
        ("__aicore__", KEYED, {}, VECTORS),
        ("__aicore__", PRODUCT, {}, CUBES),
        ("__aicore__", f"if ASCEND_IS_AIC {{ {PRODUCT} }} TBuf<> ub;", {}, ONE_TO_TWO),
        ("__aicore__", f"if (TILING_KEY_IS(1)) {{ {PRODUCT} }}", {}, VECTORS),
        ("__mix__(1, 2)", PRODUCT, {"soc": "Ascend310P3"}, {"core0": "0 0 2", "core1": "0 1 2"}),
    ],
)
def test_a_cpp_kernel_gets_its_cores(tmp_path, qualifier, body, options, expected):
    source = f"__global__ {qualifier} void kernel(GM_ADDR y) {{ {body} {SAY} }}"
    result = run_cpp(tmp_path, source, {}, OUT, block_dim=2, **options)
    assert {each.core: each.text for each in result.printed} == expected
    assert {path.name.partition("instr_log")[0][:-1] for path in tmp_path.glob("*/*instr_log.dump")} == set(
        expected
    )


@pytest.mark.parametrize(("taken", "expected"), [(0, ONE_TO_TWO), (1, CUBES)])
def test_cube_only_counts_only_if_it_is_defined(tmp_path, taken, expected):
    source = f"""
    #if {taken}
    #define ASCENDC_CUBE_ONLY
    #endif
    #include "lib/matmul_intf.h"
    using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, float>;
    __global__ __aicore__ void kernel(GM_ADDR y) {{
        {SAY}
        if (y) return;
        TPipe pipe;
        Matmul<Matrix, Matrix, Matrix> mm;
        REGIST_MATMUL_OBJ(&pipe, y, mm);
        mm.Iterate();
    }}
    """
    assert {
        each.core: each.text for each in run_cpp(tmp_path, source, {}, OUT, block_dim=2).printed
    } == expected


def test_a_parameter_may_have_the_name_of_a_namespace(tmp_path):
    source = """
    namespace shape { struct Sizes { int rows; }; }
    __global__ __aicore__ void kernel(__gm__ int* y, shape::Sizes shape) { y[0] = shape.rows; }
    """
    assert run_cpp(tmp_path, source, {}, OUT, kernel_args=[{"rows": 7}]).outputs["y"][0] == 7


def test_an_unknown_ratio_or_type_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"kernel.cpp:3: kernel is declared __mix__\(2, 1\)"):
        run_cpp(tmp_path, "__global__ __mix__(2, 1) void kernel(GM_ADDR y) {}", {}, OUT)
    with pytest.raises(InputError, match="KERNEL_TYPE_AIC_ONLY"):
        run_python(tmp_path, "KERNEL_TASK_TYPE_DEFAULT = 'KERNEL_TYPE_AIC'\ndef kernel(y): pass", {}, OUT)


def test_a_crash_after_the_other_build_has_ended_is_still_caught(tmp_path):
    source = """
    __global__ __mix__(1, 2) void kernel(GM_ADDR y) {
        if ASCEND_IS_AIC { CrossCoreWaitFlag(0); CrossCoreSetFlag<2, PIPE_FIX>(1); return; }
        CrossCoreSetFlag<2, PIPE_MTE3>(0);
        CrossCoreWaitFlag(1);
        *(volatile int*)8 = 1;
    }
    """
    assert errors(run_cpp(tmp_path, source, {}, OUT)) == [("crash", "*(volatile int*)8 = 1;")]


def mixed(folder, body, outputs=OUT, core_mix="MIX_AIC_1_2", **options):
    head = f"""
    KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_{core_mix}
    def kernel(y):
        pipe, buffer, me = ac.TPipe(), ac.TBuf(), ac.GetBlockIdx()
        pipe.InitBuffer(buffer, 256)
        ub = buffer.Get(ac.int32)
        def put(index, value):
            ac.Duplicate(ub, value, 8)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopy(y[8 * index], ub, 8)
        def get(index):
            ac.DataCopy(ub[8], y[8 * index], 8)
            ac.PipeBarrier(ac.PIPE_ALL)
            return ub.GetValue(8)
    """
    lines = "\n".join(f"        {line}" for line in body)
    return run_python(folder, f"{head.rstrip()}\n{lines}\n", {}, outputs, **options)


def test_each_core_skips_the_other_kind_of_instruction(tmp_path):
    result = mixed(tmp_path, ["put(me, 5 if ac.ASCEND_IS_AIV else 9)"], {"y": ("int32", 16)})
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["y"], 5)
    findings = mixed(tmp_path, ["put(0, 9)"], core_mix="AIC_ONLY").findings
    assert findings[0].message == "Duplicate does nothing: it needs a vector core, and this launch has none"


@pytest.mark.parametrize(
    ("mode", "pipe", "other", "kinds"),
    [
        (0, "MTE3", "3 - me", set()),
        (1, "MTE3", "me ^ 1", set()),
        (1, "MTE3", "3 - me", {"core-race", "uninitialized"}),  # mode 1 does not reach the other block
        (0, "MTE2", "3 - me", {"core-race"}),  # the flag does not wait for the copy
    ],
)
def test_vector_cores_exchange_values(tmp_path, mode, pipe, other, kinds):
    body = [
        "if ac.ASCEND_IS_AIC: return",
        "put(me, me)",
        f"ac.CrossCoreSetFlag({mode}, ac.PIPE_{pipe}, 3)",
        "ac.CrossCoreWaitFlag(19)",  # only the low four bits count
        f"put(4 + me, get({other}))",
    ]
    result = mixed(tmp_path, body, {"y": ("int32", (8, 8))}, block_dim=2)
    assert {kind for kind, _ in errors(result)} == kinds
    if not kinds:
        assert result.outputs["y"][4:, 0].tolist() == ([3, 2, 1, 0] if mode == 0 else [1, 0, 3, 2])


def test_mode_2_needs_both_vector_cores(tmp_path):
    body = [
        "if ac.ASCEND_IS_AIC: ac.CrossCoreWaitFlag(4)",
        "elif me == 0: ac.CrossCoreSetFlag(2, ac.PIPE_V, 4)",
    ]
    (finding,) = mixed(tmp_path, body).findings
    assert finding.kind == "deadlock"
    assert "for core0.veccore1 to set flag 4 too" in finding.message


def test_mode_4_pairs_the_cube_with_one_vector_core(tmp_path):
    body = [
        "if ac.ASCEND_IS_AIC: ac.CrossCoreWaitFlag(18, 4); ac.CrossCoreSetFlag(4, ac.PIPE_FIX, 16)",
        "elif me == 1: ac.CrossCoreSetFlag(4, ac.PIPE_V, 2); ac.CrossCoreWaitFlag(0, 4)",
    ]
    assert not mixed(tmp_path, body, soc="Ascend950").findings
    assert "no mode 4" in mixed(tmp_path, body).findings[0].message


@pytest.mark.parametrize(
    ("sets", "waits", "expected"),
    [
        (15, 0, [("deadlock", "warning")]),
        (16, 0, [("capacity", "error")]),
        (40, 40, [("capacity", "warning")]),
    ],
)
def test_a_counter_holds_fifteen(tmp_path, sets, waits, expected):
    body = [
        f"for _ in range({sets} if ac.ASCEND_IS_AIC else 0): ac.CrossCoreSetFlag(2, ac.PIPE_FIX, 0)",
        f"for _ in range({waits} if ac.ASCEND_IS_AIV else 0): ac.CrossCoreWaitFlag(0)",
    ]
    assert [(each.kind, each.severity) for each in mixed(tmp_path, body).findings] == expected
