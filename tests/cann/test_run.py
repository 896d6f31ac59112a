import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.cann.launches import ENTRY, X, add_launch, tensor
from ututil_dumps.base.dtypes import DTYPES
from ututil_dumps.base.errors import InputError
from ututil_simulators.cann import run_on_cann
from ututil_simulators.launch import Tensor


@pytest.fixture
def run(toolkit, tmp_path):
    def run(*arguments, toolkit=toolkit, timeout=None, **fields):
        return run_on_cann(toolkit, add_launch(tmp_path, *arguments, **fields), "ca", tmp_path / "d", timeout)

    return run


def test_outputs_come_back_and_dumps_land_in_place(run, tmp_path):
    result = run()
    assert result.outputs["z"].tolist() == (3 * X).tolist()
    assert (result.block_dim, result.findings) == (2, [])
    assert (tmp_path / "d/core1_instr_log.dump").stat().st_size
    assert "ca Ascend910A add_custom" in (tmp_path / "d/core0_summary_log").read_text()
    assert "... ok" in (tmp_path / "d/op_ut_run.log").read_text()


@pytest.mark.parametrize(
    ("dtype", "shape", "size"),
    [("bfloat16", (3, 5), None), ("complex64", (4,), None), ("float32", (), None), ("int16", (3,), 33)],
)
def test_tensors_that_op_ut_run_rejects_travel_as_bytes(run, dtype, shape, size):
    data = np.frombuffer(bytes(range(1, 200)), DTYPES[dtype], int(np.prod(shape))).reshape(shape)
    x = replace(tensor("x", data.T), size=size)  # not contiguous
    z = Tensor("z", x.dtype, x.shape, size=size)
    output = run("StandInCopy();", inputs=[x, tensor("y", X > 4)], outputs=[z]).outputs["z"]
    assert (output.dtype, output.shape, output.tobytes()) == (x.dtype, x.shape, data.T.tobytes())


def test_op_ut_runs_own_verdict_is_ignored(run, tmp_path):
    nan = np.full_like(X, np.nan)
    assert np.isnan(run(inputs=[tensor("x", nan), tensor("y", X)]).outputs["z"]).all()
    assert "UT run failed" in (tmp_path / "d/op_ut_run.log").read_text()


def test_defines_include_folders_and_a_later_entry_reach_the_compiler(run, tmp_path):
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/far.h").write_text("#define FAR(call) call();\n")
    text = f'#include "far.h"\nextern "C" void helper(int) {{}}\n{ENTRY} {{ FAR(WHAT) }}\n'
    result = run(text=text, kernel={"defines": {"WHAT": "StandInCopy"}, "include_dirs": (tmp_path / "inc",)})
    assert result.outputs["z"].tolist() == X.tolist()


def test_a_kernel_with_gbk_comments(toolkit, tmp_path):
    launch = add_launch(tmp_path)
    launch.kernel.path.write_bytes(f"// 注释\r\n{ENTRY} {{}}\r\n".encode("gbk"))
    assert run_on_cann(toolkit, launch, "pv", tmp_path / "d").outputs["z"].tolist() == (3 * X).tolist()


def test_compile_error_is_quoted(run):
    with pytest.raises(InputError, match=r"(?s)could not compile.*add_custom.cpp:1.*no such call"):
        run(text=f"#error no such call\n{ENTRY} {{}}\n")


@pytest.mark.parametrize(
    ("remove", "chip", "message"),
    [
        ("python/site-packages/tbe", "910A", "ran no case: ModuleNotFoundError: No module named 'tbe'"),
        ("compiler", "910A", "could not set the case up: FileNotFoundError.*ccec, is not on PATH"),
        (None, "950", "Unsupported soc version.*no simulator for Ascend950"),
        (None, "310B1", "could not run the kernel.*no simulator for Ascend310B1"),
    ],
)
def test_failures_behind_exit_status_zero(run, home, remove, chip, message):
    if remove:
        shutil.rmtree(home / remove)
    with pytest.raises(InputError, match=f"(?s){message}"):
        run(chip=chip)


def test_another_case_in_the_report_is_an_error(run):
    with pytest.raises(InputError, match="other_pre_static_case on Ascend910A instead of"):
        run("StandInOtherCase();")


def test_a_program_that_cannot_start(run, toolkit):
    toolkit.op_ut_run.chmod(0o644)
    with pytest.raises(InputError, match="Permission denied"):
        run()


def test_runs_without_ld_library_path(run, toolkit):
    env = {name: value for name, value in toolkit.env.items() if name != "LD_LIBRARY_PATH"}
    assert run(toolkit=replace(toolkit, env=env)).outputs["z"].any()


def test_a_dying_simulator_is_a_crash_and_keeps_its_output(run, tmp_path):
    result = run("StandInDie();")
    assert (result.outputs, [finding.kind for finding in result.findings]) == ({}, ["crash"])
    assert "(precision) ..." in (tmp_path / "d/op_ut_run.log").read_text()


def test_zeros_from_a_cube_only_build_are_explained(run):
    (finding,) = run("StandInNothing();", chip="910B1").findings
    assert (finding.kind, "dav-c220-cube" in finding.message) == ("unsupported", True)
    assert run(chip="910B1").findings == []


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def assert_nothing_left(dump_dir):
    left = json.loads((dump_dir / "pids").read_text())
    wait_until(lambda: all(map(is_gone, left["pids"])) and not Path(left["cwd"]).exists())


def test_timeout_kills_the_whole_group(run, tmp_path, monkeypatch):
    wait = subprocess.Popen.wait

    def start_the_clock_once_it_hangs(process, timeout=None):
        if timeout:
            wait_until((tmp_path / "d/pids").exists)
        return wait(process, timeout)

    monkeypatch.setattr(subprocess.Popen, "wait", start_the_clock_once_it_hangs)
    with pytest.raises(InputError, match=r"timed out after 0\.1 s"):
        run("StandInHang();", timeout=0.1)
    assert_nothing_left(tmp_path / "d")
    assert (tmp_path / "d/core0_instr_log.dump").exists()


def test_nothing_outlives_a_finished_run(run, tmp_path):
    assert run("StandInLeaveChild();").outputs["z"].any()
    assert_nothing_left(tmp_path / "d")


WORKER = """
import signal, sys
from pathlib import Path
from ututil_simulators.cann import find_toolkit, run_on_cann
from tests.cann.launches import add_launch
home, folder = map(Path, sys.argv[1:])
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it in a background job
run_on_cann(find_toolkit(home), add_launch(folder, "StandInHang();"), "pv", folder / "d")
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_worker(home, tmp_path, sent):
    command = [sys.executable, "-c", WORKER, home, tmp_path]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], process_group=0) as worker:
        try:
            wait_until((tmp_path / "d/pids").exists)
        finally:
            os.killpg(worker.pid, sent)
    assert_nothing_left(tmp_path / "d")
