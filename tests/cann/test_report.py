"""The report's parser, and the stand-in held against what the real op_ut_run did."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ututil_dumps.base.errors import InputError
from ututil_dumps.formats.ut_report import REPORT_NAME, Precision, read_report

SCENARIOS = (
    "name_two name_all no_soc bad_flag bad_soc soc_without_simulator no_ld_library_path "
    "no_ccec no_tbe missing_case_file two_socs"
)


@pytest.mark.parametrize("name", SCENARIOS.split())
def test_standin_matches_the_capture(shared, toolkit, tmp_path, name):
    captures = shared / "data/op_ut_run"
    real = json.loads((captures / "index.json").read_text())[name]

    def here(text):
        text = text.replace("/home/user/Ascend/ascend-toolkit/latest", str(toolkit.home))
        return text.replace("/home/user/op", str(captures))

    env = dict(toolkit.env) | real["env_changes"]
    if name == "no_tbe":
        shutil.rmtree(toolkit.home / "python/site-packages/tbe")
    env = {key: here(value) for key, value in env.items() if value is not None}
    work = tmp_path / "work"
    work.mkdir()
    command = [toolkit.op_ut_run, *map(here, real["args"])]
    done = subprocess.run(command, cwd=work, env=env, capture_output=True, text=True)

    assert (done.returncode, "UT run failed" in done.stdout) == (real["exit_code"], real["failure_line"])
    report = work / "report" / REPORT_NAME
    assert report.exists() == (real["cases"] is not None)
    assert [
        [
            case.name,
            "success" if case.passed else "failed",
            [f"{s.stage_name}:{s.status}" for s in case.stages],
        ]
        for case in (read_report(report) if report.exists() else [])
    ] == (real["cases"] or [])
    saved = sorted(str(path.relative_to(work)) for path in work.rglob("*.bin"))
    assert saved == [file for file in real["files"] if file.endswith(".bin")]


def test_real_reports(shared):
    good, wrong, broken = read_report(shared / "data/op_ut_run/three_cases.report.json")
    assert (good.passed, good.breakdown, good.precision) == (True, None, Precision(0.005, 0.005))
    assert (len(good.inputs), good.outputs[0].shape) == (2, (8, 16))
    assert (wrong.passed, wrong.breakdown) == (False, None)
    assert "undeclared identifier 'Addd'" in broken.breakdown
    (no_ccec,) = read_report(shared / "data/op_ut_run/no_ccec.report.json")
    assert no_ccec.breakdown.endswith("up: FileNotFoundError: [Errno 2] No such file or directory: 'ccec'")


def write_report(path, params, stages=()):
    trace = {"ut_case_info": {"op_params": params}, "stage_result": stages}
    case = {"op_type": "op", "case_name": "c", "run_soc": "s", "status": "failed", "trace_detail": trace}
    path.write_text(json.dumps({"report_list": [case]}))
    return path


INPUT = {"dtype": "int8", "shape": [1], "data_path": "in.bin"}
OUTPUT = INPUT | {"expect_data_path": "e.bin"}


@given(st.lists(st.sampled_from([INPUT, OUTPUT, [INPUT, INPUT], None, 2.5, float("inf"), "same", [1, 2]])))
def test_tensors_are_told_from_attributes(tmp_path, params):
    (case,) = read_report(write_report(tmp_path / "r", params))
    assert len(case.inputs) == params.count(INPUT) + 2 * params.count([INPUT, INPUT])
    assert len(case.outputs) == params.count(OUTPUT)


def test_the_second_run_stage_is_the_golden(tmp_path):
    stages = [{"stage_name": "ut_run_on_model", "status": status} for status in ("success", "failed")]
    assert "could not run the golden" in read_report(write_report(tmp_path / "r", [], stages))[0].breakdown


@pytest.mark.parametrize("text", [b"", b'{"report_list": [{"op', b"[]", b"\xff\xfe"])
def test_a_damaged_report_is_named(tmp_path, text):
    (tmp_path / "r").write_bytes(text)
    with pytest.raises(InputError, match="r: not a readable op_ut_run report"):
        read_report(tmp_path / "r")
