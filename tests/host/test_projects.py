"""Finding and building an operator's host code in the layouts that public repositories use."""

import shutil

import numpy as np
import pytest

from tests.host.projects import CHIP, EMPTY_KERNEL, X_TO_Y, launch, op_def, tiling, write
from ututil_dumps.base.dtypes import BFLOAT16
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.host import Attribute, apply_tiling, find_operator
from ututil_simulators.toolchain.compiler import find_compiler

BROKEN = "#error this file is not part of the build\nIMPL_OP_OPTILING(Scale);\n"


def key_of(operator, chip=CHIP):
    return apply_tiling(operator, launch(operator, chip=chip)).launch.tiling_key


def test_no_host_code_means_no_operator(tmp_path):
    write(tmp_path, {"op_kernel/scale.cpp": EMPTY_KERNEL})
    assert find_operator(tmp_path / "op_kernel/scale.cpp", CHIP) is None
    (tmp_path / "op_host").mkdir()
    assert find_operator(tmp_path, CHIP) is None


def test_opdef_with_lists_follow_and_a_chips_own_declarations(tmp_path):
    body = """
    Input("x").DataType({ge::DT_FLOAT, ge::DT_BF16}).Format({ge::FORMAT_ND, ge::FORMAT_NCHW});
    Input("index").ParamType(OPTIONAL).DataTypeList({ge::DT_INT32, ge::DT_INT64}).FormatList({ge::FORMAT_ND});
    Output("y").Follow("x");
    Attr("axis").Int();
    Attr("limit").AttrType(OPTIONAL).Float(INFINITY);
    Attr("mode").AttrType(OPTIONAL).String("a \\"b\\"");
    SetInferShape([](gert::InferShapeContext* context) { return ge::GRAPH_SUCCESS; });
    OpAICoreConfig old;
    old.Input("x").DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
    AICore().AddConfig("ascend310p", old);
    """
    write(tmp_path, {"op_host/scale.cpp": op_def(body), "op_kernel/scale.cpp": EMPTY_KERNEL})
    operator = find_operator(tmp_path, CHIP)
    (x, index), (y,) = operator.inputs, operator.outputs
    assert x.dtypes == y.dtypes == ("float32", "float32", "bfloat16", "bfloat16")
    assert y.formats == ("ND", "ND", "NCHW", "NCHW")
    assert (index.kind, index.dtypes) == ("optional", ("int32", "int64", "int32", "int64"))
    assert operator.attrs == (
        Attribute("axis", "int", True),
        Attribute("limit", "float", False, float("inf")),
        Attribute("mode", "string", False, 'a "b"'),
    )
    assert find_operator(tmp_path, find_chip("310P3")).outputs[0].dtypes == ("float16", "float16")
    with pytest.raises(InputError, match="registers no tiling function"):
        apply_tiling(operator, launch(operator))


def test_each_chip_has_its_own_folder_and_kernel_file(tmp_path):
    config = 'OpAICoreConfig newer; newer.ExtendCfgInfo("opFile.value", "scale_apt");'
    files = {
        "op_host/scale_def.cpp": op_def(X_TO_Y + config + 'AICore().AddConfig("ascend950", newer);'),
        "op_host/arch22/scale_tiling.cpp": tiling("context->SetTilingKey(22);"),
        "op_host/arch35/scale_tiling.cpp": tiling("context->SetTilingKey(35);"),
        "op_host/scale_infershape.cpp": '#include "not/ours.h"\nIMPL_OP_INFERSHAPE(Scale);',
        "op_host/op_api/scale.cpp": BROKEN,
        "op_host/aclnn_scale.cpp": '#include "opdev/op_dfx.h"\n' + BROKEN,
        "op_kernel/scale.cpp": EMPTY_KERNEL,
        "op_kernel/scale_apt.cpp": EMPTY_KERNEL,
    }
    write(tmp_path, files)
    for name, file, key in [("910B1", "scale.cpp", 22), ("950", "scale_apt.cpp", 35)]:
        operator = find_operator(tmp_path, find_chip(name))
        assert (operator.kernel.name, key_of(operator, find_chip(name))) == (file, key)
    operator = find_operator(tmp_path, find_chip("310B1"))
    with pytest.raises(InputError, match="no code for Ascend310B1; its OpDef declares ascend950, ascend910b"):
        key_of(operator, find_chip("310B1"))


def test_shared_code_elsewhere_in_the_repository(tmp_path):
    cmake = """
    add_ops_compile_options(OP_NAME Scale OPTIONS -I${OP_COMMON_DIR}/inc/kernel -DGAIN=3 --cce-auto-sync=off)
    target_sources(optiling PRIVATE ${OP_COMMON_DIR}/src/tiling.cpp op_host/scale.cpp)  # not old.cpp
    """
    files = {
        "CMakeLists.txt": "",
        "src/common/inc/kernel/gain.h": "constexpr float kGain = GAIN;",
        "src/common/src/tiling.cpp": tiling(
            "context->SetTilingKey(Key());", before='#include "src/other/op_host/key.h"'
        ),
        "src/other/op_host/key.h": "int Key();",
        "src/other/op_host/helpers.cpp": "int Key() { return 12; }",
        "src/other/op_host/unrelated.cpp": BROKEN,
        "src/other/op_kernel/offset.h": "constexpr float kOffset = 4;",
        "src/math/scale/CMakeLists.txt": cmake,
        "src/math/scale/op_host/scale.cpp": op_def(),
        "src/math/scale/op_host/scale.cc": BROKEN,
        "src/math/scale/op_kernel/scale.cpp": '#include "gain.h"\n#include "../other/offset.h"\n'
        + EMPTY_KERNEL.replace(
            "{}", "{ for (int i = 0; i < 8; ++i) ((__gm__ float*)y)[i] = kGain + kOffset; }"
        ),
    }
    operator = find_operator(write(tmp_path, files) / "src/math/scale", CHIP)
    completed, _ = apply_tiling(operator, launch(operator))
    assert (completed.tiling_key, completed.auto_sync) == (12, False)
    assert emulate(completed, tmp_path / "dumps").outputs["y"][0] == 7
    assert tmp_path / "src/other/op_host/helpers.cpp" in operator.sources
    assert all(path.is_relative_to(tmp_path) for path in operator.sources)


def test_graph_engine_names_are_canns_or_the_operators_own(tmp_path):
    facts = "struct Facts : optiling::CompileInfoBase { ge::graphStatus last = ge::GRAPH_NOT_CHANGED; };\n"
    files = {
        "op_host/scale.cpp": '#include "register/op_compile_info_base.h"\n' + facts + op_def(),
        "op_host/tiling.cpp": tiling("", before="namespace optiling { class CompileInfoBase {}; }"),
        "op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    assert find_operator(write(tmp_path, files), CHIP).has_tiling


def test_one_project_with_several_operators(tmp_path):
    files = {
        "op_host/scale.cpp": BROKEN + op_def(),
        "op_host/scale_v2.cpp": tiling("context->SetTilingKey(2);", "ScaleV2") + op_def(name="ScaleV2"),
        "op_kernel/scale_v2.cpp": EMPTY_KERNEL,
    }
    operator = find_operator(write(tmp_path, files) / "op_kernel/scale_v2.cpp", CHIP)
    assert (operator.name, key_of(operator)) == ("ScaleV2", 2)


def test_files_as_people_save_them_with_settings_and_an_edit(tmp_path):
    source = tiling("context->SetTilingKey(kBase + EXTRA);", before='#include "base.h"') + op_def()
    files = {
        "算子 一/op_host/scale.cpp": b"\xef\xbb\xbf"
        + source.replace("\n", "\r\n").encode()
        + "// 切分".encode("gbk"),
        "算子 一/op_kernel/scale.cpp": EMPTY_KERNEL,
        "include/base.h": "constexpr int kBase = 10;",
    }
    folder = write(tmp_path, files) / "算子 一"
    with pytest.raises(InputError, match=r"scale.cpp:2: .*base.h(.|\n)*include_dirs"):
        find_operator(folder, CHIP)
    assert key_of(find_operator(folder, CHIP, [tmp_path / "include"], {"EXTRA": "1"})) == 11
    write(tmp_path, {"include/base.h": "constexpr int kBase = 20;"})
    assert key_of(find_operator(folder, CHIP, [tmp_path / "include"], {"EXTRA": "1"})) == 21


def test_function_that_nothing_defines_is_named(tmp_path):
    source = tiling("context->SetTilingKey(Lost(1));", before="int Lost(int);") + op_def()
    write(tmp_path, {"op_host/scale.cpp": source, "op_kernel/scale.cpp": EMPTY_KERNEL})
    with pytest.raises(InputError, match=r"no source file defines Lost\(int\)"):
        find_operator(tmp_path, CHIP)


def test_another_chips_tiling_need_not_build(tmp_path):
    body = "if (context->GetInputShape(0) == nullptr) return Tile950(); context->SetTilingKey(4);"
    files = {
        "op_host/scale_def.cpp": op_def(),
        "op_host/scale_tiling.cpp": tiling(body, before="ge::graphStatus Tile950();"),
        "op_host/scale_tiling_arch35.cpp": '#include "atvoss/x.h"\nge::graphStatus Tile950() { return 0; }',
        "op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    assert key_of(find_operator(write(tmp_path, files), CHIP)) == 4
    write(tmp_path, {"op_host/scale_tiling.cpp": files["op_host/scale_tiling.cpp"].replace("==", "!=")})
    with pytest.raises(InputError):
        key_of(find_operator(tmp_path, CHIP))


def test_the_first_releases_way_to_register_a_parse_function(tmp_path):
    body = """
    AICore()
        .SetTilingParse([](gert::TilingParseContext* context) {
            return *context->GetCompiledInfo<int>() = 6, ge::GRAPH_SUCCESS;
        })
        .SetTiling([](gert::TilingContext* context) {
            context->SetBlockDim(1);
            return context->SetTilingKey(*static_cast<const int*>(context->GetCompileInfo()));
        });
    OpAICoreConfig().AsyncFlag(true).RangeLimitValue("limited");
    """
    write(tmp_path, {"op_host/scale.cpp": op_def(X_TO_Y + body), "op_kernel/scale.cpp": EMPTY_KERNEL})
    assert key_of(find_operator(tmp_path, CHIP)) == 6


def test_library_headers_and_habits_of_public_host_code(tmp_path):
    headers = """
    #include "platform/platform_info.h"
    #include "op_common/op_host/util/math_util.h"
    #include "op_host/tiling_base_util.h"
    #include "tiling/tiling_api.h"
    #include "twice.h"
    using namespace AscendC;
    """
    body = """
    vector<int64_t> dims = {4, 100};
    uint32_t most = 0, least = 0;
    GetSigmoidMaxMinTmpSize(ge::Shape(dims), 2, false, most, least);
    bool sized = least > 0 && most >= least && most % 32 == 0;
    context->SetTilingKey(sized * Twice(Ops::Base::CeilAlign(33U, Ops::Base::GetUbBlockSize(context))));
    """
    files = {
        "op_host/twice.h": "int Twice(int n) { return 2 * n; }",
        "op_host/scale_def.cpp": '#include "twice.h"\n' + op_def(),
        "op_host/scale_tiling.cpp": tiling(body, before=headers),
        "op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    assert key_of(find_operator(write(tmp_path, files), CHIP)) == 128


def test_host_16_bit_floats_round_as_numpy_does(tmp_path):
    values = [0.0, -1.5, 0.1, 2049, 2051, 65519, 65520, 3e-8, 1e-7, 6.1e-5, 3.4e38, 1e-40, float("-inf")]
    before = """#include "util/fp16.h"
    struct Rounded { float half[13], brain[13]; };"""
    body = """
    auto* rounded = context->GetTilingData<Rounded>();
    for (int i = 0; i < 13; ++i) {
        float value = context->GetAttrs()->GetListFloat(0)->GetData()[i];
        rounded->half[i] = Ops::Base::fp16_t(value);
        rounded->brain[i] = Ops::Base::bfloat16(value);
    }
    """
    source = tiling(body, before=before) + op_def(X_TO_Y + 'Attr("values").ListFloat();')
    write(tmp_path, {"op_host/scale.cpp": source, "op_kernel/scale.cpp": EMPTY_KERNEL})
    operator = find_operator(tmp_path, CHIP)
    rounded = np.frombuffer(apply_tiling(operator, launch(operator, attrs=[values])).launch.tiling, "f4")
    with np.errstate(over="ignore"):
        expected = [np.float32(values).astype(dtype).astype("f4") for dtype in (np.float16, BFLOAT16)]
    np.testing.assert_array_equal(rounded, np.concatenate(expected))


@pytest.mark.skipif(not shutil.which("clang++"), reason="no clang++")
def test_clang_builds_it_too(tmp_path, monkeypatch):
    source = tiling("context->GetTilingData<Plain>()->n[1] = 5;", before="struct Plain { int n[2]; };")
    write(tmp_path, {"op_host/scale.cpp": source + op_def(), "op_kernel/scale.cpp": EMPTY_KERNEL})
    monkeypatch.setenv("CXX", "clang++")
    find_compiler.cache_clear()
    try:
        operator = find_operator(tmp_path, CHIP)
    finally:
        find_compiler.cache_clear()
    assert apply_tiling(operator, launch(operator)).values == {"n": [0, 5]}
