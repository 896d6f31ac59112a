import json
import shutil

import numpy as np
import pytest

from tests.cann.launches import add_launch
from tests.cann.test_run import assert_nothing_left
from ututil_dumps.base.manifest import read_manifest

CASES = """
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("add_custom")
tensor = {"dtype": "float16", "format": "ND", "shape": [8, 16], "param_type": "input"}
for name, sign in (("add_custom_1", 1), ("wrong", -1)):
    ut_case.add_precision_case("all", {
        "case_name": name,
        "params": [tensor | {"data_path": "x.bin"}, dict(tensor), tensor | {"param_type": "output"}],
        "calc_expect_func": lambda x, y, z, sign=sign: [x["value"] + sign * y["value"]],
    })
"""
# The stand-in sums a kernel's inputs whatever its text says; this text makes the emulator do the same.
ADD = """
using namespace AscendC;
TPipe pipe;
TBuf<TPosition::VECCALC> buffer;
pipe.InitBuffer(buffer, 512);
LocalTensor<half> local = buffer.Get<half>();
GlobalTensor<half> xs, ys, zs;
xs.SetGlobalBuffer((__gm__ half*)x, 128);
ys.SetGlobalBuffer((__gm__ half*)y, 128);
zs.SetGlobalBuffer((__gm__ half*)z, 128);
DataCopy(local, xs, 128);
DataCopy(local[128], ys, 128);
PipeBarrier<PIPE_ALL>();
Add(local, local, local[128], 128);
PipeBarrier<PIPE_ALL>();
DataCopy(zs, local, 128);
"""
X = np.arange(128, dtype=np.float16)


@pytest.fixture
def run(ututil, tmp_path):
    (tmp_path / "test_add_custom_impl.py").write_text(CASES)
    X.tofile(tmp_path / "x.bin")

    def run(*arguments, body=ADD, env=None):
        add_launch(tmp_path, body)
        done = ututil("run", *arguments, "--json", env=env)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)["cases"]

    return run


def test_the_manuals_command_line(run, home, tmp_path):
    status, (case,) = run(
        "--case_files=test_add_custom_impl.py",
        "--data_path=./data",
        "--simulator_data_path=./model",
        f"--simulator_lib_path={home}/toolkit/tools/simulator",
        "--simulator_mode=ca",
        "--soc_version=Ascend910A",
        "--case_name=add_custom_1",
        "--ascendc_op_path=add_custom.cpp",
        "--block_dim=8",
    )
    assert (status, case["status"], case["simulator"], case["block_dim"]) == (0, "passed", "cann", 8)
    assert (tmp_path / "model/ca/add_custom/add_custom_pre_static_add_custom_1/core7_instr_log.dump").exists()
    (saved,) = (tmp_path / "data").rglob("*_input0.bin")
    assert saved.read_bytes() == X.tobytes()
    assert not {"report", "kernel_meta", "cov_report"} & {path.name for path in tmp_path.iterdir()}


def test_modes_and_chips_make_a_matrix(run, home, tmp_path):
    status, cases = run(
        "--mode=pv,ca", "--soc=Ascend910A,Ascend910B1", "--case=wrong", "--simulator=cann", "--toolkit", home
    )
    assert (status, [case["status"] for case in cases]) == (1, ["failed"] * 4)
    outputs = set()
    for case in cases:
        folder = tmp_path / case["dump_dir"]
        assert f"{case['mode']} {case['soc']}" in (folder / "core0_summary_log").read_text()
        outputs.add((folder / read_manifest(folder).tensors[-1].file.path).resolve())
    assert len(outputs) == 4


def test_auto_says_which_and_why_and_both_get_the_same_inputs(run, home, tmp_path):
    def once():
        status, (case,) = run(
            "--case=add_custom_1", "--seed=7", "--soc=910A", env={"ASCEND_HOME_PATH": str(home)}
        )
        digests = [tensor.file.digest for tensor in read_manifest(tmp_path / case["dump_dir"]).tensors]
        assert status == 0, case
        return case["simulator"], case["simulator_reason"], digests

    first = once()
    shutil.rmtree(home / "compiler")
    second = once()
    assert first[:2] == ("cann", f"found at {home}")
    assert (second[0], "ccec" in second[1]) == ("emulator", True)
    assert first[2] == second[2]
    assert not list(tmp_path.glob("model/**/op_ut_run.log"))


def test_timeout_leaves_no_process(run, home, tmp_path):
    status, (case,) = run(
        "--case=wrong", "--mode=ca", "--toolkit", home, "--timeout=4", body="StandInHang();"
    )
    assert (status, case["status"], case["simulator"]) == (1, "error", "cann")
    if not (tmp_path / case["dump_dir"] / "pids").exists():
        pytest.skip("the machine is so busy that the time ran out before the kernel began")
    assert_nothing_left(tmp_path / case["dump_dir"])


def test_doctor(ututil, home):
    assert ututil("doctor", "--toolkit", home, env={"CXX": "no-such-compiler"}).returncode == 0
    shutil.rmtree(home / "python/site-packages/absl")
    cann = json.loads(ututil("doctor", "--toolkit", home, "--json").stdout)["cann"]
    assert (cann["home"], cann["chips"]["Ascend910A"]) == (str(home), ["pv", "ca"])
    assert "pip install 'numpy<2' absl-py" in cann["problems"][0]["fix"]
    done = ututil("doctor", "--toolkit", "[red]x", env={"CXX": "no-such-compiler", "COLUMNS": "400"})
    assert done.returncode == 1
    assert "[red]x is not a CANN toolkit" in done.stdout and "no-such-compiler" in done.stdout


def test_cann_python_is_used_by_run_and_doctor(ututil, run, home, tmp_path):
    add_launch(tmp_path)
    (tmp_path / "ututil.toml").write_text('cann_python = "absent/python"\n')
    (problem,) = json.loads(ututil("doctor", "--toolkit", home, "--json").stdout)["cann"]["problems"]
    assert "absent/python" in problem["what"] and "cann_python" in problem["fix"]
    assert "absent/python" in ututil("run", "--toolkit", home, "--soc", "910A", "--mode", "ca").stdout
