"""`ututil run` on an operator's GoogleTest files."""

import json
import shutil
from pathlib import Path

import pytest

from ututil.cases.discovery import search
from ututil_simulators.gtests import googletest
from ututil_simulators.gtests.suite import Suite

EXAMPLE = Path(__file__).parents[2] / "examples/scaled_add"

HOST = r"""#include <gtest/gtest.h>
#include "shape_faker.h"
#include "graph/operator_reg.h"
TEST(Host, infers) { EXPECT_EQ(Inferred({2, 3}), (gert::Shape{2, 3})); }
TEST(Host, wrong) { EXPECT_EQ(Inferred({2, 3}).GetDimNum(), 5); }
TEST(Host, crashes) { *(volatile int*)nullptr = 1; }
TEST(Host, exits) { exit(0); }
TEST(Host, idle) { Inferred({1}); }
TEST(Host, skips) { GTEST_SKIP() << "not today"; }
#if 0
TEST(Host, absent) {}
#endif
#define MAKE(name) TEST(Made, name) { FAIL() << "from a macro"; }
MAKE(one)
TEST(Host, platform) {
    fe::PlatFormInfos described;
    described.Init();
    described.SetPlatformRes("SoCInfo", {{"ai_core_cnt", "7"}, {"vector_core_cnt", "9"}});
    described.SetPlatformRes("AICoreSpec", {{"ub_size", "1024"}});
    platform_ascendc::PlatformAscendC platform(&described);
    uint64_t size;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, size);
    EXPECT_EQ(size, 1024);
    EXPECT_EQ(platform.GetCoreNumAiv(), 7);  // its cores are not split
    described.SetPlatformRes("version", {{"Short_SoC_version", "Ascend910B"}});
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, size);
    EXPECT_EQ(size, 1024 - 256);
}
namespace ge {
REG_OP(Pair).INPUT(x, TensorType::ALL()).OPTIONAL_INPUT(b, TensorType::ALL()).OUTPUT(y, TensorType::ALL())
    .ATTR(axes, ListInt, {1, 2}).OP_END_FACTORY_REG(Pair)
}
TEST(Host, prototype) {
    ge::op::Pair pair;
    std::vector<int32_t> axes;
    EXPECT_EQ(pair.GetInputsSize(), 1);
    EXPECT_EQ(pair.GetAttr("axes", axes), ge::GRAPH_SUCCESS);
    EXPECT_EQ(axes, (std::vector<int32_t>{1, 2}));
}
TEST(Host, writes) {
    std::ofstream(std::string(__FILE__) + ".beside") << 1;
    EXPECT_EQ(system("touch here ../../../../add/tests/relative @ROOT@/add/tests/absolute"), 0);
    EXPECT_EQ(system("ls ../../../../add/tests/ut/op_host/*.beside ../../../../add/tests/absolute"), 0);
}
"""
FAKER = """#include "shape_faker.h"
#include "op_infer_shape_context_builder.h"
gert::Shape Inferred(const std::initializer_list<int64_t>& dims) {
    gert::Tensor x({dims, dims}, {}, ge::DT_FLOAT);
    auto holder = gert::OpInferShapeContextBuilder().IONum(2, 1).InputTensors({&x, &x}).Build();
    auto registry = gert::DefaultOpImplSpaceRegistryV2::GetInstance().GetSpaceRegistry();
    registry->GetOpImpl("ScaledAdd")->infer_shape(holder.GetContext());
    return *holder.GetContext()->GetOutputShape(0);
}
"""
KERNEL = r"""#include <gtest/gtest.h>
#include "tikicpulib.h"
extern "C" __global__ __aicore__ void scaled_add(GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR);
static float* Launch(size_t output_bytes) {
    auto* y = (uint8_t*)AscendC::GmAlloc(output_bytes);
    auto* x = (uint8_t*)AscendC::GmAlloc(4096);
    auto* tiling = (ScaledAddTiling*)AscendC::GmAlloc(sizeof(ScaledAddTiling));
    EXPECT_NE(x, nullptr);
    *tiling = {1024, 2.0f}, *(float*)x = 5;
    ICPU_RUN_KF(scaled_add, 1, x, x, y, nullptr, (GM_ADDR)tiling);
    return (float*)y;
}
TEST(Kernel, right) { float* y = Launch(4096); EXPECT_EQ(*y, 15); }
TEST(Kernel, inside) { EXPECT_EQ(*Launch(4096), 15); }
TEST(Kernel, silent) { Launch(4096); }
TEST(Kernel, blind) { EXPECT_NE(Launch(4096), nullptr); }
TEST(Kernel, idle) { Launch(4096), system("python3 ../../../../add/tests/ut/op_kernel/data/check.py"); }
TEST(Kernel, index) { static char is_15[16]; is_15[15] = 1; EXPECT_TRUE(is_15[(long)*Launch(4096)]); }
TEST(Kernel, short_output) { Launch(2048); }
TEST(Kernel, script) {
    Launch(4096);
    system("python3 ../../../../add/tests/ut/op_kernel/data/compare_data.py > /dev/null 2>&1");
}
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.replace("@ROOT@", str(root)).encode())


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "仓库"
    shutil.copytree(EXAMPLE, root / "add", ignore=lambda *_: ["tests", "examples"])
    (root / ".git").mkdir()
    return root


def results(ututil, *arguments):
    done = ututil("run", *map(str, arguments), "--json", "-j", "1")
    return done.returncode, {each["name"]: each for each in json.loads(done.stdout)["cases"]}


def test_each_host_test_has_its_own_verdict(ututil, repository):
    files = {
        "add/tests/ut/op_host/test_add_infershape.cpp": "\ufeff// 测试\r\n" + HOST.replace("\n", "\r\n"),
        "tests/ut/common/shape_faker.h": "gert::Shape Inferred(const std::initializer_list<int64_t>&);\n",
        "tests/ut/common/shape_faker.cpp": FAKER,
    }
    write(repository, files)
    before = set(repository.rglob("*"))
    status, found = results(ututil, repository)
    assert status == 1
    assert {name.partition(".")[2]: each["status"] for name, each in found.items()} == {
        **dict.fromkeys(["infers", "platform", "prototype", "writes"], "passed"),
        **dict.fromkeys(["wrong", "crashes", "exits", "generated"], "failed"),
        **dict.fromkeys(["skips", "absent"], "skipped"),
        "idle": "not compared",
    }
    assert "test_add_infershape.cpp:6: Expected equality" in found["Host.wrong"]["message"]
    assert [(each["kind"], each["line"]) for each in found["Host.crashes"]["findings"]] == [("crash", 7)]
    assert "exit(0) at test_add_infershape.cpp:8" in found["Host.exits"]["message"]
    assert "from a macro" in found["test_add_infershape.generated"]["message"]
    assert set(repository.rglob("*")) == before


def test_kernel_tests_are_checked_and_compared(ututil, repository):
    folder = "add/tests/ut/op_kernel"
    scripts = {
        f"{folder}/data/compare_data.py": "print('FAILED')",
        f"{folder}/data/check.py": "print('PASSED')",
    }
    write(repository, {f"{folder}/test_add.cpp": KERNEL} | scripts)
    _, found = results(ututil, repository)
    assert {name: each["status"] for name, each in found.items()} == {
        "Kernel.right": "passed",
        "Kernel.inside": "passed",
        "Kernel.index": "passed",
        "Kernel.silent": "not compared",
        "Kernel.blind": "not compared",
        "Kernel.idle": "not compared",
        "Kernel.short_output": "failed",
        "Kernel.script": "failed",
    }
    assert "y (allocated at test_add.cpp:5" in json.dumps(found["Kernel.short_output"]["findings"])
    assert "printed a failure" in found["Kernel.script"]["message"]
    assert "the same verdict when the kernel's outputs are wrong" in found["Kernel.blind"]["message"]
    done = ututil("run", repository, "--case", "Kernel.blind", "--brief")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (2, "nothing compared")


def test_only_a_fault_of_the_test_itself_is_an_error(ututil, repository):
    files = {
        "add/tests/ut/op_host/test_lack.cpp": '#include "ge/ge_api.h"\nTEST(Lack, a) {}\n',
        "add/tests/ut/op_host/test_typo.cpp": "TEST(Typo, a) { retrun; }\n",
    }
    write(repository, files)
    _, found = results(ututil, repository)
    assert (found["Lack.a"]["status"], found["Typo.a"]["status"]) == ("skipped", "error")
    assert "not built" in found["Lack.a"]["message"] and "ge/ge_api.h" in found["Lack.a"]["message"]
    assert "test_typo.cpp:1" in found["Typo.a"]["message"]
    assert results(ututil, repository, "--case", "Lack.a", "--strict")[0] == 1


def test_a_search_takes_only_the_gtests_of_operators(repository):
    taken = "add/tests/ut/op_host/arch35/test_a_tiling.cpp"
    others = ["add/tests/ut/op_api/test_b.cpp", "tests/ut/op_host/test_main.cpp"]
    write(repository, dict.fromkeys([taken, *others], "// TEST(No, a)\nTEST_P(\nYes, a) {}\n"))
    assert search(repository).files == [repository / taken]
    suite = Suite(repository / taken, repository / "add")
    assert suite.tests == [("Yes.a", "*/Yes.a/*:Yes.a/*", 2)]
    assert {chip.soc for chip in suite.chips} == {"ascend950"}


def test_googletest_comes_from_the_package_where_the_system_has_none(monkeypatch):
    monkeypatch.setattr(googletest, "_SYSTEM", ())
    monkeypatch.setattr(googletest, "environment_folders", tuple)
    if not (found := googletest.find_googletest()):
        pytest.skip("the gtest extra does not exist for this machine")
    assert (found.sources / "src/gtest-all.cc").is_file() and (found.include / "gtest/gtest.h").is_file()
