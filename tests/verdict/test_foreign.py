"""The verdict on trees that op_ut_run or msprof made alone."""

import json
import os
import shutil
import time

import numpy as np
import pytest

from tests.verdict.trees import noise, op_ut_run_tree, real_dumps, real_store, report_case
from ututil.verdict.case import judge
from ututil.verdict.records import Given
from ututil.verdict.tree import select_runs

BASE = 0x16F35E00
GOOD = noise(1024, "float16")
BAD = np.where(np.arange(1024) // 64 == 5, GOOD * 2, GOOD)
# Four cores take tiles of 64 elements in turn.
INTERLEAVED = [[real_store(BASE + tile * 128, 128) for tile in range(core, 16, 4)] for core in range(4)]


def age(folder, seconds):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - seconds,) * 2)


def test_stores_are_decoded_and_the_output_is_found_among_them(tmp_path):
    elsewhere = [[real_store(0x100000 + core * 32, 32), *program] for core, program in enumerate(INTERLEAVED)]
    result = judge(op_ut_run_tree(tmp_path, [(BAD, GOOD)], elsewhere))
    (output,) = result.outputs
    assert (result.status, result.mode, result.block_dim, result.seed) == ("failed", "ca", 4, None)
    assert (output.attribution, [core.mismatches for core in output.cores]) == ("decoded", [0, 64, 0, 0])


def test_an_output_whose_first_core_wrote_nothing(tmp_path):
    actual = np.where(np.arange(1024) < 256, 0, GOOD)
    programs = [[], *([real_store(BASE + core * 512, 512)] for core in (1, 2, 3))]
    (output,) = judge(op_ut_run_tree(tmp_path, [(actual, GOOD)], programs)).outputs
    assert [(core.core, core.mismatches) for core in output.cores] == [(1, 0), (2, 0), (3, 0)]
    # A real trace may lack stores, so only the values are held against the kernel.
    assert (output.unwritten, output.unattributed, output.patterns[0].kind) == (0, 256, "never-written")


@pytest.mark.parametrize("apart", [2048, 4096])
def test_two_outputs_of_one_size(tmp_path, apart):
    programs = [[real_store(BASE, 2048)], [real_store(BASE + apart, 2048)]]
    outputs = judge(op_ut_run_tree(tmp_path, [(GOOD, GOOD), (BAD, GOOD)], programs)).outputs
    assert [[(c.core, c.mismatches) for c in output.cores] for output in outputs] == [[(0, 0)], [(1, 64)]]


@pytest.mark.parametrize("programs", [[[]] * 2, [[real_store(BASE, 2048)], [real_store(BASE * 2, 2048)]]])
def test_without_telling_stores_the_split_is_assumed(tmp_path, programs):
    (output,) = judge(op_ut_run_tree(tmp_path, [(BAD, GOOD)], programs)).outputs
    assert (output.attribution, [core.mismatches for core in output.cores]) == ("assumed", [64, 0])


def test_the_reports_precision_standard_applies(tmp_path):
    precision = {"rtol": 0.1, "atol": 0.001, "max_atol": None}
    assert judge(op_ut_run_tree(tmp_path, [(BAD, GOOD)], INTERLEAVED, precision=precision)).status == "passed"


@pytest.mark.parametrize(
    ("dtype", "golden"), [("f2", "f4"), ("f2", "f8"), ("i4", "i8"), ("i4", "f8"), ("i4", "f4")]
)
def test_the_goldens_own_dtype_is_worked_out(tmp_path, dtype, golden):
    values = np.arange(1, 1025)
    assert (
        judge(op_ut_run_tree(tmp_path, [(values.astype(dtype), values.astype(golden))], [[]])).status
        == "passed"
    )


def test_tensors_of_an_earlier_or_a_later_run_are_stale(tmp_path):
    run = op_ut_run_tree(tmp_path, [(GOOD, GOOD)], INTERLEAVED, mode="pv")
    age(tmp_path / "data", 60)
    assert "older than the dumps" in judge(run).message
    age(run, 120)
    later = op_ut_run_tree(tmp_path, [(GOOD, GOOD)], INTERLEAVED, mode="ca")
    assert "the later ca run" in judge(run).message
    assert judge(later).status == "passed"


def test_without_a_report_the_data_folder_needs_a_dtype(tmp_path):
    run = op_ut_run_tree(tmp_path, [(BAD, GOOD)], INTERLEAVED)
    shutil.rmtree(tmp_path / "report")
    assert "give --dtype" in judge(run).message
    assert judge(run, given=Given(dtype=GOOD.dtype)).outputs[0].mismatches == 64
    (tmp_path / "data").rename(tmp_path / "tensors")
    assert judge(run, given=Given(dtype=GOOD.dtype, data=tmp_path / "tensors")).outputs[0].mismatches == 64


def test_msprofs_dumps_with_files_that_the_user_names(tmp_path):
    run = real_dumps(tmp_path / "OPPROF_1" / "dump", INTERLEAVED)
    assert (judge(run).status, "--expected" in judge(run).message) == ("error", True)
    BAD.tofile(tmp_path / "z.bin")
    np.save(tmp_path / "golden.npy", GOOD.reshape(16, 64))
    given = Given(actual=(tmp_path / "z.bin",), expected=(tmp_path / "golden.npy",))
    first = judge(run, given=given).outputs[0].first_mismatch
    assert (first.position, first.core) == ((5, 0), 1)


def test_the_bus_log_holds_the_values(tmp_path):
    run = real_dumps(tmp_path / "dump", [[("MTE3", "MOV_SRC_TO_DST_ALIGNv2", "id: 10")]])
    cells = "\t".join(f"Address {0x400 + 4 * n:08x} = [{n + 1:08x}]" for n in range(4))
    header = "[info] [0000000711] MOV_SRC_TO_DST_ALIGNv2, pc: 0x10d12004, id: 79"
    (run / "core0.biu.bwif.wr_log.dump").write_text(f"{header}\n{cells}\n")
    np.save(tmp_path / "golden.npy", np.array([1, 2, 9, 4], np.int32))
    (output,) = judge(run, given=Given(expected=(tmp_path / "golden.npy",))).outputs
    assert (output.attribution, output.mismatches, output.first_mismatch.actual) == ("decoded", 1, 3)


def test_a_case_that_left_no_dumps_is_not_overlooked(tmp_path):
    op_ut_run_tree(tmp_path, [(GOOD, GOOD)], INTERLEAVED)
    report_case(
        tmp_path, "add_broken", [{"stage_name": "ut_compile", "status": "failed", "err_trace": "no ;"}], {}
    )
    results = [judge(run) for run in select_runs(tmp_path / "model")]
    assert [(result.name, result.status) for result in results] == [
        ("add_broken", "error"),
        ("add_pre_static_one", "passed"),
    ]
    assert "could not compile the kernel: no ;" in results[0].message


@pytest.mark.parametrize(("earlier", "status"), [(GOOD, "passed"), (BAD, "error")])
def test_the_last_chips_pass_does_not_hide_another_chips_failure(tmp_path, earlier, status):
    op_ut_run_tree(tmp_path, [(earlier, GOOD)], INTERLEAVED)
    (tmp_path / "data/add/Ascend910B1").rename(tmp_path / "data/add/Ascend910A")
    report = tmp_path / "report/.ut_test_report"
    report.write_text(report.read_text().replace("Ascend910B1", "Ascend910A"))
    result = judge(op_ut_run_tree(tmp_path, [(GOOD, GOOD)], INTERLEAVED))
    assert (result.status, "on Ascend910A" in result.message) == (status, status == "error")


def test_equal_bytes_do_not_excuse_a_golden_of_another_shape(tmp_path):
    run = op_ut_run_tree(tmp_path, [(GOOD, GOOD)], INTERLEAVED)
    path = tmp_path / "report/.ut_test_report"
    report = json.loads(path.read_text())
    (stage,) = report["report_list"][0]["trace_detail"]["stage_result"]
    stage |= {"status": "failed", "err_msg": "output 0 's shape is not same, expect: [2,512], actual: [1024]"}
    path.write_text(json.dumps(report))
    assert (judge(run).status, "[2,512]" in judge(run).message) == ("error", True)


@pytest.mark.parametrize("name", ["x[1], y", "x[1], y__1", "x[1], y_Ascend910A", "x[1], y__1_Ascend910A"])
def test_a_case_is_found_by_its_short_name(tmp_path, name):
    wanted = real_dumps(tmp_path / f"add_pre_static_{name}", [[]])
    real_dumps(tmp_path / "add_pre_static_y", [[]])
    assert select_runs(tmp_path, ["x[1], y"]) == [wanted]


def test_a_run_that_was_stopped_before_its_first_dump_is_not_overlooked(tmp_path):
    run = op_ut_run_tree(tmp_path, [(GOOD, GOOD)], [])
    shutil.rmtree(tmp_path / "report")
    assert select_runs(tmp_path / "model") == [run]
    assert "left no dumps" in judge(run, given=Given(dtype=GOOD.dtype)).message
