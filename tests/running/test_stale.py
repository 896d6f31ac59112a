"""No file is lost, and nothing of an earlier run speaks for a later one."""

import json
import os
import py_compile
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ututil.running.session import Session
from ututil.settings import load_settings
from ututil.verdict.case import judge
from ututil.verdict.tree import select_runs
from ututil_dumps.base.names import is_simulator_name

TABLE = """
[[case]]
name = "{name}"
kernel = "add.py"
dtype = "float32"
shape = [16]
inputs = [{{ value = 1, shape = [16] }}, {{ value = 2, shape = [16] }}]
kernel_args = {{ bias = {bias} }}
"""
OUTPUT = Path("data/add/Ascend910B1/a_output0.bin")


def table(name="a", bias=0, expected='golden = "numpy.add"\noutputs = [{}]'):
    return TABLE.format(name=name, bias=bias) + expected


def run(*names, **flags):
    return [
        result.status
        for result in Session(load_settings(jobs=1, simulator="emulator", **flags), names=names).run()
    ]


def judged():
    return {folder.name: judge(folder).status for folder in select_runs(Path("model"))}


def test_an_earlier_output_that_is_named_as_a_golden_stays(project):
    project.run(project.write("ututil.toml", table()))
    good, recorded = OUTPUT.read_bytes(), f'outputs = ["{OUTPUT}"]'
    path = project.write("ututil.toml", table(bias=1, expected=recorded))
    assert [project.run(path)[0].status for _ in range(2)] == ["failed", "failed"]

    project.write("ututil.toml", table(bias=1) + table("b", bias=1, expected=recorded))
    assert run() == ["failed", "failed"]

    project.write("golden.py", f"import numpy\ndef read(x, y): return numpy.fromfile('{OUTPUT}', 'f4')")
    project.write("ututil.toml", table(bias=1, expected='golden = "golden.py:read"\noutputs = [{}]'))
    (result,) = project.run(path)
    assert (result.status, "copy the file" in result.message) == ("error", True)
    assert OUTPUT.read_bytes() == good
    assert not list(OUTPUT.parent.glob(".*"))


def test_cases_share_no_data_file(project):
    project.run(project.write("ututil.toml", table() + table("a_expect", bias=1)))
    assert judged() == {"a": "passed", "a_expect": "failed"}


def test_a_rerun_keeps_the_users_copies_of_dumps(project):
    path = project.write("ututil.toml", table())
    folder = Path(project.run(path)[0].dump_dir)
    copies = "core0_instr_log.good.dump core0_good_instr_log.dump core0.ub.rd_log.old.dump my_log.dump"
    for name in copies.split():
        (folder / name).write_text("mine")
    assert [project.run(path)[0].status for _ in range(2)] == ["passed"] * 2
    assert {(folder / name).read_text() for name in copies.split()} == {"mine"}
    theirs = """core0_instr_log.1.dump core3.cubecore0.ccu.mte2_issque.dump core0.biu.bwif.log.dump
        stars_log0.dump core0.veccore1.rvec.simd.IDU.DISP.dump
        core0.veccore0_su_perf_summary_log profile_aic_log0.toml"""
    assert all(map(is_simulator_name, theirs.split()))


@pytest.mark.parametrize(
    "load",
    [
        "import helper",
        "import importlib.util as u; spec = u.spec_from_file_location('h', 'helper.py');"
        "helper = u.module_from_spec(spec); spec.loader.exec_module(helper)",
    ],
    ids=["import", "by path"],
)
def test_a_helper_never_comes_from_old_bytecode(project, load):
    helper = project.write("helper.py", "NAME = 'old'")
    py_compile.compile(helper)
    saved = helper.stat().st_mtime_ns
    os.utime(project.write("helper.py", "NAME = 'new'"), ns=(saved, saved))
    assert project.load(project.cases(f"{load}; case(helper.NAME)"))[0].short_name == "new"


@pytest.mark.parametrize("mistake", ["--soc=910Z", "--no-such-flag", "missing.toml"])
def test_no_earlier_report_outlives_an_error(project, ututil, mistake):
    junit = project.write("junit.xml", '<testsuites><testsuite name="ututil" errors="0"/></testsuites>')
    st_report = project.write("out/st_report.json", '{"run_cmd": "ututil run", "report_list": []}')
    assert ututil("run", mistake, "--junit=junit.xml", "-out", "out", "--html", "page.html").returncode == 2
    assert ElementTree.parse(junit).getroot().get("errors") == "1"
    assert [case["status"] for case in json.loads(st_report.read_text())["report_list"]] == ["failed"]


def test_runs_of_cases_that_are_gone_or_fixed_leave_the_tree(project):
    project.write("ututil.toml", "")
    path = project.write("op/ututil.toml", (table("old", bias=1) + table("b")).replace("add.py", "../add.py"))
    gone = project.write("gone/ututil.toml", table("gone", bias=1).replace("add.py", "../add.py"))
    assert run(soc="910B1,910B2").count("failed") == 4
    shutil.copytree("model/pv/add/old_Ascend910B1", "model/pv/add/my_copy")
    gone.unlink()
    text = path.read_text().replace('"old"', '"new"').replace("bias = 1", "bias = 0")
    path.write_text(text)
    assert run() == ["passed"] * 2
    assert judged() == {"new": "passed", "b": "passed", "b_Ascend910B2": "passed", "my_copy": "failed"}

    shutil.rmtree("model/pv/add/my_copy")
    path.write_text(text + "\n[")
    assert run() == ["error"]
    assert set(judged().values()) == {"error"}
    path.write_text(text)
    assert run("b") == ["passed"]
    assert judged() == {"b": "passed"}
