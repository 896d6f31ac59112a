import json

import numpy as np

from tests.cann.launches import add_launch
from tests.cann.test_cli import ADD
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
