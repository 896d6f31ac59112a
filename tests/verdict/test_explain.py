"""`diff --explain`, and the line at which a NaN arose, on a run of the emulator."""

import json

KERNEL = """from ututil import ascendc as ac


def doubled_log(x, y):
    pipe, queue = ac.TPipe(), ac.TBuf()
    pipe.InitBuffer(queue, 64 * 4)
    local = queue.Get(ac.float32)
    ac.DataCopy(local, x, 64)
    ac.PipeBarrier("PIPE_ALL")
    ac.Adds(local, local, -3.0, 64)
    ac.Ln(local, local, 64)
    ac.Add(local, local, local, 64)
    ac.PipeBarrier("PIPE_ALL")
    ac.DataCopy(y, local, 64)
"""
CASE = """import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("doubled_log")
tensor = {"dtype": "float32", "format": "ND", "shape": [4, 16]}
values = np.arange(65, 1, -1, dtype=np.float32).reshape(4, 16)
params = [tensor | {"param_type": "input", "value": values}, tensor | {"param_type": "output"}]
ut_case.add_precision_case("all", {"params": params, "calc_expect_func": lambda x, y: 2 * np.log(x["value"])})
"""


def test_an_element_is_traced_back_to_the_input(ututil, cli, tmp_path):
    (tmp_path / "doubled_log.py").write_text(KERNEL)
    (tmp_path / "test_doubled_log_impl.py").write_text(CASE)
    (case,) = json.loads(ututil("run", "--json").stdout)["cases"]
    (pattern,) = (found for found in case["outputs"][0]["patterns"] if found["kind"] == "nan")
    assert pattern["line"] == 11
    assert "y[62] is not finite from doubled_log.py:11 on, where Ln turns 0.0 into -inf" in pattern["message"]
    assert pattern in cli("diff", "--json").case["outputs"][0]["patterns"]

    status, text = cli("diff", "--explain", "y[3,-1]")
    assert status == 1
    wanted = (
        "y[63] is nan, and 1.3862944 is expected",
        "ac.DataCopy(y, local, 64)",
        "nan = Ln(64) at doubled_log.py:11",
    )
    wanted += ("not finite from here on", "-1.0 = Adds(-3.0, 64)", "2.0 = x[63], an input", "as at #1 above")
    places = [text.find(words) for words in wanted]
    assert min(places) >= 0, text
    assert places == sorted(places)

    for element, words in {
        "z[0]": "names are y",
        "y[64]": "outside",
        "y[1,2,3]": "one per",
        "y[": "such as",
    }.items():
        status, text = cli("diff", "--explain", element)
        assert (status, words in text) == (2, True), text


def test_a_sub_core_is_named(ututil, cli, tmp_path):
    mixed = KERNEL.replace(
        "    pipe, queue", "    if not ac.GetSubBlockIdx():\n        return\n    pipe, queue"
    )
    (tmp_path / "doubled_log.py").write_text(
        f"{mixed}KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_MIX_AIC_1_2\n"
    )
    (tmp_path / "test_doubled_log_impl.py").write_text(CASE)

    (case,) = json.loads(ututil("run", "--json").stdout)["cases"]

    assert "on core 0 (veccore1)" in case["message"]
    assert "Core 0 (veccore1) stored it" in cli("diff", "--explain", "y[0]")[1]


def test_a_step_that_only_passes_a_nan_on_says_where_it_read_it(ututil, tmp_path):
    (tmp_path / "doubled_log.py").write_text(KERNEL)
    case = CASE.replace("params = [", "values[0, 3] = np.nan\nparams = [", 1)
    (tmp_path / "test_doubled_log_impl.py").write_text(case.replace('2 * np.log(x["value"])', "values > 0"))

    (case,) = json.loads(ututil("run", "--json").stdout)["cases"]

    (pattern,) = (found for found in case["outputs"][0]["patterns"] if found["kind"] == "nan")
    assert (
        "y[3] is not finite from doubled_log.py:8 on, where DataCopy reads nan from x[3]."
        in pattern["message"]
    )
