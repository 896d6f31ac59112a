"""The repositories' build rules, libraries and `ututil check`."""

import json

import pytest

from tests.host.projects import CHIP, EMPTY_KERNEL, launch, op_def, tensor, tiling, write
from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc.libraries import with_libraries
from ututil_simulators.chips import find_chip
from ututil_simulators.host import apply_tiling, find_operator
from ututil_simulators.host.project import auto_sync, find_entry_file, find_project, kernels_of
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.libraries import find_libraries

LIBRARY = {
    "include/tiles/plan.h": "namespace tiles { int Plan(int count); }\n",
    "include/tiles/store.h": '#include "detail/value.h"\n'
    "__aicore__ inline void Store(__gm__ float* to, int at) { to[at] = kValue; }\n",
    "include/tiles/detail/value.h": "constexpr float kValue = 3;\n",
    "src/plan.cpp": '#include "tiles/plan.h"\nint Twice(int);\n'
    "int tiles::Plan(int count) { return Twice(count); }\n",
    "src/twice.cpp": "int Twice(int count) { return 2 * count; }\n",
    "src/unused.cpp": "#error nothing needs this\n",
    "tests/plan.cpp": "#error a test\nint Twice(int count) { return 0; }\n",
}
USER = {
    ".git/HEAD": "",
    "math/scale/op_host/scale.cpp": op_def()
    + tiling("context->SetTilingKey(tiles::Plan(21));", before='#include "tiles/plan.h"'),
    "math/scale/op_kernel/scale.cpp": """#include "kernel_operator.h"
#include "tiles/store.h"
__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    if (TILING_KEY_IS(42)) Store((__gm__ float*)y, 0);
    Store((__gm__ float*)y, 4096);
}
""",
    "math/scale/ututil.toml": """[[case]]
kernel = "."
inputs = [{ dtype = "float32", shape = [1] }]
outputs = [{ dtype = "float32", shape = [1] }]
golden = "numpy.abs"
""",
}


def key_of(operator):
    return apply_tiling(operator, launch(operator)).launch.tiling_key


def test_a_named_library_is_compiled_as_needed_and_its_findings_stand_at_the_call(ututil, tmp_path):
    library = write(tmp_path / "far/away/tiles", LIBRARY)
    write(tmp_path / "repo", USER)
    (check,) = json.loads(ututil("check", "repo", "--json").stdout)["checks"]
    assert (check["status"], check["stage"]) == ("failed", "host")
    assert "--library" in check["error"]

    (case,) = json.loads(ututil("run", "repo", "--library", library, "--json").stdout)["cases"]
    finding = case["findings"][0]
    assert (case["tiling_key"], finding["kind"], finding["line"]) == (42, "out-of-bounds", 5)
    assert finding["inside"][0]["file"].endswith("store.h")

    (library / "src/twice.cpp").write_text("int Twice(int count) { return 3 * count; }\n")
    assert key_of(find_operator(tmp_path / "repo/math/scale", CHIP, libraries=[library])) == 63


@pytest.mark.parametrize("place", ["repo/third_party/tiles", "tiles"])
def test_a_library_is_found_by_itself_and_only_if_needed(tmp_path, place):
    library, scale = write(tmp_path / place, LIBRARY), write(tmp_path / "repo", USER) / "math/scale"
    write(tmp_path, {"other/include/other/a.h": "", "cann/include/kernel_operator.h": ""})
    found = find_libraries([scale / "op_kernel/scale.cpp"], [], [], scale)
    assert (found.checkouts, found.include_dirs) == ((library,), (library / "include",))
    assert not find_libraries([scale / "op_kernel/scale.cpp"], [library / "include"], [], scale).checkouts


def test_a_librarys_header_never_stands_in_for_one_of_canns(tmp_path):
    library = write(tmp_path / "flat", {"inner/kernel_utils.h": "", "deep/er/own.h": ""})
    write(tmp_path, {"repo/k.cpp": '#include "kernel_utils.h"\n#include "own.h"\n'})
    kernel = with_libraries(Kernel(tmp_path / "repo/k.cpp", libraries=(library,)))
    assert kernel.include_dirs == (library / "deep/er",)


def test_a_missing_public_library_is_named(ututil, tmp_path):
    write(tmp_path, {"k.cpp": f'#include "catlass/gemm/absent.hpp"\n{EMPTY_KERNEL}'})
    done = ututil("check", "k.cpp")
    assert done.returncode == 1
    assert "k.cpp:1: catlass/gemm/absent.hpp is part of CATLASS" in done.stdout


def test_dependencies_shared_sources_and_another_chips_function(tmp_path):
    body = """if (!context) For950();
    string name = NAME;
    context->SetTilingKey(Shared() + INT_MAX + name.size());"""
    before = """#include "base/op_host/name.h"
#include "log/error_code.h"
#include "shared.h"
void For950();
constexpr int INT_MAX = 10;"""
    files = {
        ".git/HEAD": "",
        "common/inc/shared.h": "int Shared();",
        "common/src/deep/shared.cpp": "int Shared() { return SHRT_MAX; }",
        "norm/base/op_host/name.h": '#define NAME "abc"',
        "norm/base/op_host/base_tiling.cpp": tiling(body, before=before),
        "norm/base/op_host/base_def.cpp": "#error another operator's\n" + op_def(name="Base"),
        "norm/base/op_host/arch35/more.cpp": "#error another chip's\nvoid For950() {}",
        "math/scale/op_host/CMakeLists.txt": "add_modules_sources(OPTYPE scale DEPENDENCIES base)",
        "math/scale/op_host/scale_def.cpp": op_def(),
        "math/scale/op_host/scale_infershape.cpp": "IMPL_OP_INFERSHAPE(Scale).InferShape(Undeclared);",
        "math/scale/op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    operator = find_operator(write(tmp_path, files) / "math/scale", CHIP)
    assert key_of(operator) == 32767 + 10 + 3
    assert "Undeclared" in operator.inference_error
    (tmp_path / "norm/base/op_host/arch35/more.cpp").unlink()
    with pytest.raises(InputError, match=r"no source file defines For950"):
        find_operator(tmp_path / "math/scale", CHIP)


def test_kernel_sources_and_options_go_by_chip(tmp_path):
    rules = """add_kernel_sources(KERNEL_SRC arch35/new.cpp COMPUTE_UNITS ascend950
        AUTO_SYNC false OPTIONS "-DNEW=2")
    add_ops_compile_options(OP_NAME Scale COMPUTE_UNIT Ascend910B1 OPTIONS -DOLD)"""
    files = dict.fromkeys(["op_host/a.h", "op_kernel/scale.cpp", "op_kernel/arch35/new.cpp"], "")
    write(tmp_path, files | {"op_kernel/CMakeLists.txt": rules})
    found = []
    for chip in (CHIP, find_chip("950")):
        project = find_project(tmp_path, chip)
        entry = find_entry_file(project, "Scale", None).name
        found.append((entry, project.hints.kernel_defines, auto_sync(project, "Scale", chip)))
    assert found == [("scale.cpp", {"OLD": "1"}, True), ("new.cpp", {"NEW": "2"}, False)]


KEYS = """#include "ascendc/host_api/tiling/template_argument.h"
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, ASCENDC_TPL_INPUT(0)),
                                     ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_RANGE, 1, 5, 6)));
ASCENDC_TPL_ARGS_DECL(Scale, ASCENDC_TPL_DATATYPE_DECL(T, ASCENDC_TPL_INPUT(0)),
                      ASCENDC_TPL_UINT_DECL(N, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_LIST, 4, 5, 6));
"""
TEMPLATE = """#include "kernel_operator.h"
#include "keys.h"
#include "../inc/shared.h"
void Absent();
template <typename T, int N> __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR w, GM_ADDR t) {
    BODY
}
"""


def test_check_instantiates_and_links_the_entry_on_the_declared_chip(ututil, tmp_path):
    files = {
        ".git/HEAD": "",
        "common/inc/op_kernel/shared.h": "constexpr int kFirst = 5;",
        "math/scale/op_host/scale.cpp": op_def(soc="ascend950") + tiling(""),
        "math/scale/op_kernel/keys.h": KEYS,
    }

    def check(body):
        write(tmp_path, files | {"math/scale/op_kernel/scale.cpp": TEMPLATE.replace("BODY", body)})
        done = ututil("check", "--json")
        (result,) = json.loads(done.stdout)["checks"]
        assert done.returncode == (result["status"] == "failed")
        return result

    result = check("static_assert(N == kFirst);")
    assert (result["status"], result["soc"], result["template_args"]) == (
        "passed",
        "Ascend950",
        ["float", "5"],
    )
    assert "scale.cpp:6" in check("static_assert(N != kFirst);")["error"]
    assert "defined nowhere" in check("Absent();")["error"]


def test_host_code_may_include_the_kernels_rounding_too(tmp_path):
    before = '#include "util/math_util.h"\n#include "op_kernel/math_util.h"'
    files = {
        ".git/HEAD": "",
        "common/inc/op_kernel/math_util.h": "namespace Ops::Base { template <class T> T CeilDiv(T, T) {} }",
        "math/scale/op_host/scale.cpp": op_def()
        + tiling("context->SetTilingKey(Ops::Base::CeilDiv(9, 4));", before=before),
        "math/scale/op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    assert key_of(find_operator(write(tmp_path, files) / "math/scale", CHIP)) == 3


def test_what_the_repositorys_own_build_never_compiles_is_no_error(tmp_path):
    keys = KEYS.replace("UI_RANGE, 1, 5, 6))", "UI_LIST, 5, NEVER_DEFINED));")
    keys = keys.replace("ASCENDC_TPL_INPUT(0)),", "ASCENDC_TPL_INPUT(0))", 1)
    choose = "ASCENDC_TPL_SEL_PARAM(context, 0, context->GetInputShape(0)->GetStorageShape().GetDim(0) - 3);"
    files = {
        ".git/HEAD": "",
        "base/op_host/plan.h": "static_assert(kFromTheSource); REGISTER_TILING_DATA_CLASS(Scale, Plan)",
        "base/op_host/plan.cpp": "constexpr bool kFromTheSource = true;\n"
        "BEGIN_TILING_DATA_DEF(Plan) TILING_DATA_FIELD_DEF(int, n); END_TILING_DATA_DEF;\n"
        '#include "plan.h"',
        "scale/op_host/CMakeLists.txt": "add_modules_sources(OPTYPE scale DEPENDENCIES base)",
        "scale/op_host/scale_proto.cpp": "IMPL_OP(Scale).InferShape(Undeclared);",
        "scale/op_host/scale.cpp": op_def() + tiling(choose, before=f'#include "acl/acl_rt.h"\n{keys}'),
        "scale/op_kernel/scale.cpp": f"template <typename T, int N> {EMPTY_KERNEL}",
    }
    operator = find_operator(write(tmp_path, files) / "scale", CHIP)
    assert not operator.inference_error
    assert key_of(operator) == 1 << 8
    with pytest.raises(InputError, match="none of the combinations"):
        apply_tiling(operator, launch(operator, [tensor("x", shape=(9,))]))


def test_a_chips_weak_function_is_linked_and_its_kernel_keeps_its_own_struct(tmp_path):
    before = """int NewKey() __attribute__((weak));
BEGIN_TILING_DATA_DEF(Plan) TILING_DATA_FIELD_DEF(int, old); END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Scale, Plan)"""
    files = {
        "op_host/scale.cpp": op_def(soc="ascend950")
        + tiling("context->SetTilingKey(NewKey ? NewKey() : 0);", before=before),
        "op_host/arch35/key.cpp": "int NewKey() { return 7; }",
        "op_kernel/arch35/plan.h": "struct Plan { int fresh; };",
        "op_kernel/scale.cpp": '#include "arch35/plan.h"\n'
        + EMPTY_KERNEL.replace("{}", "{ REGISTER_TILING_DEFAULT(Plan); }"),
    }
    chip = find_chip("950")
    operator = find_operator(write(tmp_path, files), chip)
    completed = apply_tiling(operator, launch(operator, chip=chip)).launch
    assert completed.tiling_key == 7
    assert "old" not in completed.kernel.prelude


def test_a_folder_without_an_opdef_stands_for_the_kernel_that_launches_itself(tmp_path):
    write(tmp_path, {"op_host/plan.cpp": "", "op_kernel/scale.cpp": EMPTY_KERNEL})
    assert kernels_of(tmp_path, CHIP) == [tmp_path]
    write(tmp_path, {"op_kernel/scale.cpp": EMPTY_KERNEL + "void go() { scale<<<1, 0, 0>>>(0, 0, 0, 0); }"})
    assert kernels_of(tmp_path, CHIP) == [tmp_path / "op_kernel/scale.cpp"]
