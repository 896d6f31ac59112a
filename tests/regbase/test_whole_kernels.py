"""Register code as a user meets it: refusals, attribution and `diff --explain`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.emulator.harness import run_cpp
from tests.host.projects import EMPTY_KERNEL, launch, op_def, tiling, write
from ututil_simulators.ascendc.compile_errors import explain_compile_error
from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.host import apply_tiling, find_operator
from ututil_simulators.launch import Kernel

EXAMPLE = Path(__file__).parents[2] / "examples/rms_norm"
ONE_OUT = {"z": (np.int32, 1)}


@pytest.mark.parametrize(
    ("use", "name"),
    [
        ("Hccl<> ring;", "HCCL"),
        ('#include "lib/hccl/hccl.h"', "HCCL"),
        ("__simd_vf__ void spin() { Reg::Conv2D(); }", "Conv2D"),
    ],
)
def test_what_is_not_emulated_is_named(tmp_path, use, name):
    result = run_cpp(tmp_path, f"{use}\n__global__ void k(GM_ADDR z) {{}}", {}, ONE_OUT, soc="Ascend950")
    assert [(each.kind, each.source, each.message) for each in result.findings] == [
        ("unsupported", use, f"{name} is not emulated")
    ]


def test_kernels_have_the_base_librarys_arithmetic(tmp_path):
    source = """
        #include "op_kernel/math_util.h"
        #include "op_kernel/platform_util.h"
        __global__ void k(GM_ADDR z) {
            *(__gm__ int*)z = Ops::Base::CeilAlign(300U, Ops::Base::GetVRegSize());
        }
    """
    assert run_cpp(tmp_path, source, {}, ONE_OUT, soc="Ascend950").outputs["z"] == 512


COUNTED = """
__global__ __aicore__ void count(GM_ADDR z, bool asks) {
    LocalTensor<int> ub(TPosition::VECCALC, 0, 64);
    __VEC_SCOPE__ {
        Reg::RegTensor<int> lanes;
        Reg::MaskReg some = Reg::CreateMask<int, Reg::MaskPattern::M3>();
        Reg::Arange(lanes, 0), Reg::ClearSpr<SpecialPurposeReg::AR>();
        Reg::Squeeze<int, Reg::GatherMaskMode::STORE_REG>(lanes, lanes, some);
        Reg::StoreAlign((int*)ub.GetPhyAddr(), lanes, Reg::CreateMask<int>());
    }
    *(__gm__ int*)z = ub.GetValue((asks ? GetSpr<SpecialPurposeReg::AR>() / sizeof(int) : 22) - 1);
}
"""


@pytest.mark.parametrize(("asks", "kinds"), [(True, []), (False, ["pipe-race"])])
def test_reading_the_count_of_a_squeeze_waits_for_it(tmp_path, asks, kinds):
    result = run_cpp(tmp_path, COUNTED, {}, ONE_OUT, soc="Ascend950", kernel_args=[asks], auto_sync=False)
    assert [finding.kind for finding in result.findings] == kinds
    assert result.outputs["z"] == 63


def test_a_tensor_may_be_named_like_a_tiling_if_the_case_orders_it(tmp_path):
    source = "__global__ void k(GM_ADDR z, GM_ADDR tiling_gm) { *(__gm__ int*)z = *(__gm__ int*)tiling_gm; }"
    result = run_cpp(tmp_path, source, {"p": np.int32([7])}, ONE_OUT, kernel={"order": ("z", "p")})
    assert result.outputs["z"] == 7


def test_a_compilers_own_crash_is_called_that(tmp_path):
    output = "k.h:9:6: internal compiler error: Segmentation fault\nPlease submit a full bug report."
    assert ".[cxx]" in str(explain_compile_error(output, Kernel(tmp_path / "k.cpp"), None))


def test_a_wrong_value_is_traced_through_the_registers(ututil, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    kernel = tmp_path / "rms_norm.cpp"
    # Only row 2 goes wrong, which is the third core's.
    kernel.write_text(kernel.read_text().replace("EPSILON, all", "GetBlockIdx() == 2 ? 9.0f : EPSILON, all"))
    (case,) = json.loads(ututil("run", "--soc", "Ascend950", "--case", "ragged", "--json").stdout)["cases"]
    (y,) = case["outputs"]
    assert [core["core"] for core in y["cores"] if core["mismatches"]] == [2]
    assert "DataCopyPad(yGm" in kernel.read_text().splitlines()[y["first_mismatch"]["line"] - 1]

    text = ututil("diff", "model", "--explain", "y[2,3]").stdout
    steps = ("Reg::StoreAlign(DIST_PACK_B32)", "Reg::Cast(ZEROING, ZERO", "Reg::Div", "x[205], an input")
    places = [text.find(step) for step in (*steps, "Reg::Adds(ZEROING, 9.0)", "Reg::Reduce(SUM)")]
    assert min(places) >= 0, text
    assert places == sorted(places)
    assert "line 0" not in text


def test_a_tiling_struct_may_be_registered_in_a_header(tmp_path):
    struct = """#include "register/tilingdata_base.h"
        BEGIN_TILING_DATA_DEF(Sizes) TILING_DATA_FIELD_DEF(int32_t, rows); END_TILING_DATA_DEF;
    """
    files = {
        "op_host/sizes.h": struct,
        "op_host/arch35/scale_arch35.h": '#include "sizes.h"\nREGISTER_TILING_DATA_CLASS(Scale, Sizes)',
        "op_host/arch35/scale_arch35.cpp": '#include "scale_arch35.h"',
        "op_host/scale.cpp": op_def(soc="ascend950") + tiling(""),
        "op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    chip = find_chip("950")
    operator = find_operator(write(tmp_path, files), chip)
    assert (
        "UTUTIL_TILING_STRUCT Sizes"
        in apply_tiling(operator, launch(operator, chip=chip)).launch.kernel.prelude
    )


def test_a_finding_in_another_operators_header_has_that_files_own_path(tmp_path):
    entry = EMPTY_KERNEL.replace("{}", "{ spill(y); }")
    files = {
        "scale/op_host/scale.cpp": op_def() + tiling(""),
        "scale/op_kernel/scale.cpp": f'#include "../other/spill.h"\n{entry}',
        "other/op_kernel/spill.h": "__aicore__ inline void spill(GM_ADDR y) { y[100] = 1; }\n",
    }
    operator = find_operator(write(tmp_path, files) / "scale", find_chip("910B1"))
    result = emulate(apply_tiling(operator, launch(operator)).launch, tmp_path)
    assert [(each.kind, each.file) for each in result.findings][:1] == [
        ("out-of-bounds", str(tmp_path / "other/op_kernel/spill.h"))
    ]
