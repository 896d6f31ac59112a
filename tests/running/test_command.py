"""`ututil run` with real worker processes."""

import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import anyio
import psutil
import pytest

from tests.conftest import ROOT
from ututil.reports.files import check_report_path, write_report
from ututil.running.plan import make_plan
from ututil.running.session import Session
from ututil.settings import load_settings
from ututil.verdict.case import judge
from ututil.workers.pool import Pool
from ututil_dumps.base.errors import InputError

HANG = """
import os, subprocess, time
def hang(x, y, z):
    child = subprocess.Popen(["sleep", "600"])
    with open("pids.part", "w") as file:
        file.write(f"{os.getpid()} {os.getppid()} {child.pid}")
    os.rename("pids.part", "pids")
    time.sleep(600)
"""


def statuses(cases):
    return {case["name"].removeprefix("add_pre_static_"): case["status"] for case in cases}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_disaster_costs_one_case(project, ututil):
    project.write("segv.py", "import ctypes\ndef segv(x, y, z):\n    ctypes.string_at(0)")
    project.write("spin.py", "def spin(x, y, z):\n    while True: pass")
    project.write("dumps.py", "raise SystemExit('a file named like one of our packages')")
    project.write("test_broken_impl.py", "import os; os._exit(3)")
    project.cases("""
    import os
    print("loading")
    def noisy(x, y, z):
        os.write(1, b"not JSON")
        return add(x, y, z)
    case("segv", kernel="segv.py")
    case("spin", kernel="spin.py", timeout=1)
    case("exit", lambda x, y, z: os._exit(0))
    case("<wrong>\\x1b", kernel_args=[1])
    case("other_chip", soc="Ascend310P3")
    case("good", noisy)
    """)
    command = [Path(sys.executable).with_name("ututil"), "run", "-j2", "--json", "--junit", "out/junit.xml"]
    done = subprocess.run(command, capture_output=True, text=True)
    cases = json.loads(done.stdout)["cases"]
    assert done.returncode == 1
    assert statuses(cases) == {
        "test_broken_impl.py": "error",
        "other_chip": "skipped",
        "segv": "error",
        "spin": "error",
        "exit": "error",
        "<wrong>\x1b": "failed",
        "good": "passed",
    }
    segv, spin, exited = cases[2:5]
    assert "the kernel crashed with SIGSEGV" in segv["message"] and segv["findings"][0]["kind"] == "crash"
    assert "timed out after 1 s, with core 0 at spin.py:2" in spin["message"]
    assert exited["message"] == "the golden ended its process with exit status 0"
    assert judge(Path(spin["dump_dir"])).status == "error"
    assert "not JSON" in done.stderr
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["7", "1", "4", "1"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_command(project, number):
    project.cases(HANG + 'case("first"); case("second", hang); case("third")')
    command = [sys.executable, "-m", "ututil", "run", "-j1", "--json", "--junit", "junit.xml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        wait_for(Path("pids").exists)
        process.send_signal(number)
        output = process.stdout.read()
    wait_for(lambda: all(map(is_gone, Path("pids").read_text().split())))
    assert judge(Path("model/pv/add/add_pre_static_first")).status == "passed"
    if number == signal.SIGINT:
        assert (process.returncode, statuses(json.loads(output)["cases"])) == (130, {"first": "passed"})
        assert ElementTree.parse("junit.xml").getroot().get("errors") == "2"


def test_fail_fast_then_last_failed(project):
    project.cases('case("a"); case("b", kernel_args=[1]); case("c")')
    session = Session(load_settings(jobs=1), fail_fast=True)
    assert ([result.status for result in session.run()], session.not_run) == (["passed", "failed"], 1)
    assert [result.name for result in Session(load_settings(), only_failed=True).run()] == [
        "add_pre_static_b"
    ]


def test_planning(project):
    path = project.cases('case("a"); case("a"); case("b", soc="Ascend910")')
    project.cases('case("b", kernel="../add.py")', "more/test_add_impl.py")
    project.run(path)

    async def check(pool):
        async def stems(*names, **flags):
            plan = await make_plan(pool, [], load_settings(**flags), names)
            return [job.stem.removeprefix("add_pre_static_") for job in plan.jobs]

        assert await stems("all") == ["a", "a__1", "b__1"]
        assert await stems("a") == ["a", "a__1"]
        assert await stems("add_pre_static_a,add_pre_static_b__1") == ["a", "b__1"]
        assert await stems("add_pre_static_b", soc="910A,910B1") == ["b_Ascend910A"]
        with pytest.raises(
            InputError, match=r"no case is named 'add_static_a'\. Did you mean add_pre_static_a"
        ):
            await stems("add_static_a")
        with pytest.raises(InputError, match="--mode ca needs CANN"):
            await stems(mode="pv,ca", toolkit=project.root / "none")
        with pytest.raises(InputError, match="none is not a CANN toolkit"):
            await stems(toolkit=project.root / "none")

        path.write_text("x = (")
        assert await stems() == ["b"]
        project.cases("", "test_empty_impl.py")
        for names, statuses in (([], ["error", "skipped"]), (["b"], ["error"]), (["add_pre_static_b"], [])):
            plan = await make_plan(pool, [], load_settings(), names)
            assert [result.status for result in plan.settled] == statuses
        assert "SyntaxError" in judge(Path("model/pv/add/add_pre_static_a")).message

    with Pool(1) as pool:
        anyio.run(check, pool)


def test_op_ut_runs_command_line(project, ututil):
    project.cases('case("add_1"); case("add_2")')
    Path("add.py").rename("my_kernel.py")
    done = ututil(
        "run",
        "--case_files=test_add_impl.py",
        "--data_path=./tensors",
        "--simulator_data_path=./traces",
        "--simulator_mode=pv",
        "--soc_version=Ascend910A",
        "--case_name=add_1",
        "--ascendc_op_path=my_kernel.py",
        "--block_dim=8",
        "--html=report.html",
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "add_pre_static_add_1" in done.stdout and "add_2" not in done.stdout
    assert judge(Path("traces/pv/add/add_pre_static_add_1")).block_dim == 8
    assert "add_pre_static_add_1" in Path("report.html").read_text()
    assert Path("tensors/add/Ascend910A/add_pre_static_add_1_output0.bin").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "every case was skipped"), (["--junit", "test_add_impl.py"], "is not such a report")],
)
def test_exit_status_2(project, ututil, arguments, message):
    project.cases('case(soc="Ascend310P3")')
    done = ututil("run", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("flag", "text"),
    [
        ("--junit", '<testsuites><testsuite name="pytest"/></testsuites>'),
        ("--st-report", '{"run_cmd": "msopst run"}'),
    ],
)
def test_another_tools_report_is_left_alone(project, flag, text):
    with pytest.raises(InputError, match="left alone"):
        check_report_path(flag, project.write("theirs", text))
    for _ in range(2):
        check_report_path(flag, Path("ours"))
        write_report(flag, Path("ours"), [], Path("store"))


@pytest.mark.parametrize(
    ("arguments", "words"), [("diff gone", "no such folder"), ("diff --bogus", "--bogus")]
)
def test_json_has_a_document_for_an_error(ututil, arguments, words):
    done = ututil(*arguments.split(), "--json")
    assert (done.returncode, words in json.loads(done.stdout)["error"]) == (2, True)


def test_a_reader_that_leaves_or_lacks_chinese_changes_nothing(project, ututil):
    project.cases('case("加法"); case("b")')
    command = [sys.executable, "-m", "ututil", "run", "-j1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    done = ututil("diff", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "2 passed" in done.stdout) == (0, True)


def test_pdb_stops_in_the_kernel(project):
    project.cases('case("a", kernel_args={"count": 16}, timeout=0.001)')
    command = [sys.executable, "-m", "ututil", "run", "--pdb", "--json"]
    done = subprocess.run(command, input="p count * 3\ncontinue\n", capture_output=True, text=True)
    assert "add.py(4)add()" in done.stderr and "48" in done.stderr
    assert statuses(json.loads(done.stdout)["cases"]) == {"a": "passed"}


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_stops_in_the_kernel(tmp_path):
    command = [sys.executable, "-m", "ututil", "run", ROOT / "examples/add", "--gdb", "--json"]
    typed = "frame\nbreak add_custom.cpp:40\nignore 2 50\ncontinue\nprint xLocal\ndelete\ncontinue\nquit\n"
    done = subprocess.run(command, cwd=tmp_path, input=typed, capture_output=True, text=True)
    x = struct.unpack_from("e", next(tmp_path.rglob("*input0.bin")).read_bytes(), 2 * 50 * 256)[0]
    shown = done.stderr.partition("256 elements) = {")[2].partition(",")[0]
    assert float(shown) == pytest.approx(x, rel=1e-7)
    assert "#0  add_custom (" in done.stderr
    assert json.loads(done.stdout)["cases"][0]["status"] == "passed"


def test_a_worker_that_died_idle_is_not_the_next_calls_fault():
    async def check(pool):
        first = await pool.call(os.getpid)
        assert await pool.call(os.getpid) == first
        psutil.Process(first).kill()
        wait_for(lambda: is_gone(first))
        assert await pool.call(os.getpid) != first

    with Pool(1) as pool:
        anyio.run(check, pool)
