import json
import re

import numpy as np

from tests.cann.launches import ENTRY, add_launch
from tests.cann.test_cli import ADD
from tests.conftest import ROOT
from tests.host.projects import write
from tests.msopst.entries import entry

GOLDENS = """
def add(x, y, z): return [x["value"] + y["value"]]
def subtract(x, y, z): return [x["value"] - y["value"]]
def slightly_off(x, y, z): return [(x["value"] + y["value"]) * 1.03]
"""
# The case, and then ututil's status with the report's status and expectation.
ROWS = {
    "good": ("add", "success", ("passed", "success", "success")),
    "near": ("slightly_off", "success", ("passed", "success", "success")),
    "bad": ("subtract", "success", ("failed", "failed", "success")),
    "xfail": ("subtract", "failed", ("passed", "failed", "failed")),
    "xpass": ("add", "failed", ("failed", "success", "failed")),
    "xerror": ("missing", "failed", ("error", "failed", "success")),
}


def test_verdicts_threshold_and_report(ututil, tmp_path):
    add_launch(tmp_path, ADD)
    (tmp_path / "golden.py").write_text(GOLDENS)
    every = {"shape": [128]}
    entries = [
        entry(every=every, case_name=name, calc_expect_func_file=f"golden.py:{function}", expect=expect)
        for name, (function, expect, _) in ROWS.items()
    ]
    entries += [
        entry(every=every, case_name=f"none_{expect}", expect=expect) for expect in ("success", "failed")
    ]
    (tmp_path / "cases.json").write_text(json.dumps(entries))

    done = ututil("run", "-i", "cases.json", "-err_thr", "[0.05,0.0]", "--st-report", "st.json", "--json")
    cases = json.loads(done.stdout)["cases"]
    report = json.loads((tmp_path / "st.json").read_text())
    rows = [
        (c["status"], r["status"], r["expect"]) for c, r in zip(cases, report["report_list"], strict=True)
    ]
    assert rows[:-2] == [expected for _, _, expected in ROWS.values()]
    assert all(status != "passed" and reported != expect for status, reported, expect in rows[-2:])
    assert done.returncode == 1
    assert report["summary"] == {"test case count": 8, "success count": 3, "failed count": 5}
    info = report["report_list"][0]["trace_detail"]["st_case_info"]
    expected, actual = (
        np.fromfile(info[key][0], "f2") for key in ("expect_data_paths", "planned_output_data_paths")
    )
    assert expected.size == 128 and expected.tolist() == actual.tolist()


OP_HOST = """
#include "register/op_def_registry.h"

static ge::graphStatus Tile(gert::TilingContext* context) {
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}

namespace ops {
class AddCustom : public OpDef {
public:
    explicit AddCustom(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Input("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Output("z").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Attr("axis").AttrType(REQUIRED).Int();
        this->AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};
OP_ADD(AddCustom);
}
"""


def test_init_then_fill_in_then_pass(ututil, tmp_path):
    for folder in ("op/op_host", "op/op_kernel"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "op/op_host/add_custom.cpp").write_text(OP_HOST)
    entry_line = ENTRY.replace(")", ", GM_ADDR workspace, GM_ADDR tiling)")
    add_launch(tmp_path / "op/op_kernel", text=f'#include "kernel_operator.h"\n{entry_line} {{ {ADD} }}')

    done = ututil("init", "op")
    assert "Then: ututil run op/tests/st/AddCustom_case.json\n" in done.stdout, done.stderr
    cases, golden = (
        tmp_path / "op/tests/st" / name for name in ("AddCustom_case.json", "add_custom_golden.py")
    )
    cases.write_text(cases.read_text().replace("[8, 2048]", "[128]"))
    golden.write_text(re.sub("raise .*", 'return [x["value"] + y["value"]]', golden.read_text()))
    done = ututil("run", "op")
    assert done.returncode == 0, done.stdout


def test_init_takes_one_of_several_operators(ututil, tmp_path):
    kernel = ROOT / "examples/elementwise/op_kernel/floor.cpp"
    done = ututil("init", "--kernel", kernel, "--out", "st", "--json")
    assert json.loads(done.stdout)["operator"] == "Floor"


def test_init_on_host_code_that_crashes(ututil, tmp_path):
    crash = "static int boom = *(volatile int*)nullptr;"
    write(tmp_path, {"op_host/add_custom.cpp": OP_HOST + crash, "op_kernel/add_custom.cpp": ENTRY + "{}"})
    done = ututil("init")
    assert (done.returncode, "null or wild pointer" in done.stderr) == (2, True)


def test_a_kernel_with_chinese_comments_compiles_in_any_locale(ututil, tmp_path):
    add_launch(tmp_path, f"// 加法{ADD}")
    (tmp_path / "golden.py").write_text(GOLDENS)
    case = entry(every={"shape": [128]}, calc_expect_func_file="golden.py:add")
    (tmp_path / "cases.json").write_text(json.dumps([case]))
    done = ututil("run", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert done.returncode == 0, done.stdout
