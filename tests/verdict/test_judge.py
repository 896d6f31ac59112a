"""The verdict on trees with a manifest."""

import shutil

import numpy as np
import pytest

from tests.verdict.trees import Store, emulated_run, noise, tiled
from ututil.verdict.case import judge
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import Waiver, read_manifest, write_manifest

GOOD = noise(1024)
BAD = GOOD + (np.arange(1024) == 700).astype(np.float32)
RACE = Finding(kind="pipe-race", file="/src/op_kernel/add.cpp", line=12, message="unordered")


def by_core(output):
    return [(core.core, core.elements, core.mismatches) for core in output.cores]


def test_an_interleaved_split_names_the_core_and_line(tmp_path):
    stores = [Store(core, core * 16, 16, line=40 + core, count=16, stride=64) for core in range(4)]
    result = judge(emulated_run(tmp_path, BAD.reshape(4, 256), GOOD.reshape(4, 256), stores))
    (output,) = result.outputs
    assert (result.status, result.seed, output.attribution) == ("failed", 7, "traced")
    assert by_core(output) == [(0, 256, 0), (1, 256, 0), (2, 256, 0), (3, 256, 1)]
    first = output.first_mismatch
    assert (first.index, first.position, first.core, first.line) == (700, (2, 188), 3, 43)
    assert (first.actual, first.expected) == (BAD[700], GOOD[700])
    assert output.cores[3].worst.absolute == pytest.approx(1)
    assert "core 3 at add.cpp:43" in result.message


@pytest.mark.parametrize("wild", [np.nan, 50])
@pytest.mark.parametrize("rule", [Rule("st"), Rule("mixed"), Rule("ulp", outliers=0.1)])
def test_the_core_to_blame_is_not_that_of_an_allowed_outlier(tmp_path, rule, wild):
    expected = np.full(1024, 0.25, np.float32)
    actual = expected.copy()
    actual[[3, 700]] = 0.265, wild
    result = judge(emulated_run(tmp_path, actual, expected, tiled(1024, 8, 64), rule=rule))
    assert (result.outputs[0].first_mismatch.index, result.outputs[0].culprit.index) == (3, 700)
    assert "on core 5" in result.message


def test_a_prefilled_output_need_not_be_written_in_full(tmp_path):
    for actual, status in ((GOOD, "passed"), (BAD, "failed")):
        run = emulated_run(tmp_path, actual, GOOD, [Store(0, 0, 8)])
        manifest = read_manifest(run)
        manifest.tensors[1].prefilled = True
        write_manifest(run, manifest)
        assert (judge(run).status, judge(run).findings) == (status, [])


def test_the_last_writer_wins_and_sub_cores_stay_apart(tmp_path):
    stores = [Store(0, 0, 1024, core="core0.cubecore0"), Store(0, 600, 101, core="core0.veccore0")]
    (output,) = judge(emulated_run(tmp_path, BAD, GOOD, stores)).outputs
    assert [(c.unit, c.elements, c.mismatches) for c in output.cores] == [
        ("cubecore0", 923, 0),
        ("veccore0", 101, 1),
    ]


def test_no_tolerance_excuses_unwritten_output_but_a_waiver_does(tmp_path):
    zeros, stores = np.zeros(64, np.float32), [Store(0, 0, 30, line=21), Store(1, 32, 30)]
    result = judge(emulated_run(tmp_path, zeros, zeros, stores, rule=Rule("st")))
    (output,), (finding,) = result.outputs, result.findings
    assert (result.status, output.unwritten, output.unwritten_ranges) == ("failed", 4, [(30, 32), (62, 64)])
    assert (finding.kind, finding.core, finding.line) == ("unwritten-output", 0, 21)
    assert "would have passed" in output.vendor_note

    waivers = [Waiver("unwritten-output", line=21, reason="padding")]
    result = judge(emulated_run(tmp_path, zeros, zeros, stores, waivers=waivers))
    assert (result.status, result.findings[0].waived) == ("passed", "padding")
    # The values are compared all the same.
    assert judge(emulated_run(tmp_path, zeros, zeros + 1, stores, waivers=waivers)).status == "failed"
    assert judge(emulated_run(tmp_path, zeros, zeros, [])).findings[0].message == "no core wrote any of z"


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({}, "passed", ""),
        ({"findings": [RACE]}, "failed", "pipe-race at add.cpp:12"),
        ({"findings": [Finding(kind="misaligned", severity="warning", message="")]}, "passed", ""),
        ({"findings": [RACE], "waivers": [Waiver("pipe-race", 12, "op_kernel/add.cpp")]}, "passed", ""),
        ({"findings": [RACE], "waivers": [Waiver("pipe-race", 13), Waiver("core-race", 12)]}, "failed", ""),
        ({"findings": [RACE], "waivers": [Waiver("pipe-race", 12, "dd.cpp")]}, "failed", ""),
        (
            {"findings": [Finding(kind="unsupported", message="Sort")], "waivers": [Waiver("unsupported")]},
            "error",
            "Sort",
        ),
        (
            {"findings": [RACE], "waivers": [Waiver("pipe-race")], "tensors": []},
            "error",
            "nothing was compared",
        ),
        ({"error": "it does not compile", "expect_failure": True}, "error", "does not compile"),
        ({"refusal": "bad dtype"}, "failed", "bad dtype"),
        ({"refusal": "bad dtype", "expect_failure": True}, "passed", "as expected"),
        ({"expect_refusal": True}, "failed", "should have refused"),
        ({"refusal": "no", "refusal_code": 2, "expect_refusal": True, "expected_code": 2}, "passed", ""),
        (
            {"refusal": "no", "refusal_code": 1, "expect_refusal": True, "expected_code": 2},
            "failed",
            "code 1 instead of 2",
        ),
        ({"refusal": "bad rank", "expect_refusal": True, "expected_message": "rank"}, "passed", ""),
        (
            {"refusal": "bad rank", "expect_refusal": True, "expected_message": "dtype"},
            "failed",
            "without saying",
        ),
        ({"expect_failure": True}, "failed", "expects to fail"),
    ],
)
def test_status(tmp_path, fields, status, words):
    result = judge(emulated_run(tmp_path, GOOD, GOOD, **fields))
    assert result.status == status
    assert words in result.message


def test_an_expected_failure_is_a_wrong_result_and_not_a_fault(tmp_path):
    assert judge(emulated_run(tmp_path, BAD, GOOD, expect_failure=True)).status == "passed"
    assert judge(emulated_run(tmp_path, BAD, GOOD, expect_failure=True, findings=[RACE])).status == "failed"


def test_what_counts_as_compared(tmp_path):
    assert judge(emulated_run(tmp_path, GOOD, None)).status == "error"
    assert judge(emulated_run(tmp_path, GOOD[:0], GOOD[:0], [])).status == "passed"
    assert judge(emulated_run(tmp_path, np.array(2.0), np.array(3.0))).outputs[0].first_mismatch.index == 0
    assert "[1024], but the expected shape is [8]" in judge(emulated_run(tmp_path, GOOD, GOOD[:8])).message


def test_an_output_without_a_golden_and_an_idle_waiver_are_pointed_out(tmp_path):
    run = emulated_run(tmp_path, GOOD, GOOD, waivers=[Waiver("pipe-race", 9)])
    manifest = read_manifest(run)
    manifest.tensors[0].role = "output"
    write_manifest(run, manifest)
    result = judge(run)
    assert (result.status, "the golden gives nothing for x" in result.message) == ("error", True)
    assert result.notes == ["no finding matches the waiver of pipe-race at line 9"]


@pytest.mark.parametrize("tensor", ["x", "z", "expect"])
def test_stale_data_is_an_error(tmp_path, tensor):
    run = emulated_run(tmp_path, GOOD, GOOD)
    BAD.tofile(tmp_path / f"data/add/add_one_{tensor}.bin")
    result = judge(run)
    assert (result.status, result.message[:10]) == ("error", "stale data")


def test_a_tree_may_move_but_only_with_its_data(tmp_path):
    run = emulated_run(tmp_path / "old", GOOD, GOOD).relative_to(tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "新 [x]")
    assert judge(tmp_path / "新 [x]" / run).status == "passed"
    shutil.rmtree(tmp_path / "新 [x]" / "data")
    assert "move together" in judge(tmp_path / "新 [x]" / run).message


def test_damaged_files(tmp_path):
    run = emulated_run(tmp_path, GOOD, GOOD, tiled(1024, 2, 128))
    (run / "core0_instr_log.dump").write_text("")
    assert (judge(run).status, judge(run).notes) == (
        "passed",
        ["the dump files are not as the run left them"],
    )
    (run / "core1_gm_write_log.dump").unlink()
    assert (judge(run).status, judge(run).findings) == ("error", [])
    (run / "manifest.json").write_text("{")
    assert "not a readable manifest" in judge(run).message
