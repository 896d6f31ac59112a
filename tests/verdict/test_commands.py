"""`ututil diff` and `ututil compare`, and what they print."""

import subprocess
import sys

import numpy as np
import pytest

from tests.verdict.trees import emulated_run, noise, op_ut_run_tree, real_dumps, real_store, tiled
from ututil_dumps.base.dtypes import BFLOAT16
from ututil_dumps.base.findings import Finding, Party
from ututil_dumps.base.manifest import Printed, Waiver
from ututil_dumps.store.folders import ingest

GOOD = noise(1024)
BAD = np.where(np.arange(1024) // 128 == 5, GOOD * 2, GOOD)
STORES = tiled(1024, 8, 64)
REAL = [[real_store(0x100000 + core * 512, 512)] for core in range(8)]


@pytest.mark.parametrize("columns", [60, 120])
def test_a_failure_in_full(cli, tmp_path, columns):
    race = Finding(
        kind="pipe-race",
        file="add.cpp",
        line=31,
        source="Add(z[i], x, y);",
        message="[red]unordered[/red]",
        cores=[0, 1, 2],
        pipe="VEC",
        buffer="inQueue",
        other=Party("DataCopy writes", 0, "MTE2", "add.cpp", 22),
        fix="use EnQue",
    )
    details = {"printed": [Printed("core3", "\x1b[2Jhello\n")], "tiling": {"tiles": 2}}
    emulated_run(
        tmp_path,
        BAD,
        GOOD,
        STORES,
        findings=[race],
        waivers=[Waiver("pipe-race", reason="benign")],
        **details,
    )
    emulated_run(tmp_path, GOOD, GOOD, STORES, name="add_two")
    status, text = cli("diff", columns=columns)
    assert status == 1
    assert max(map(len, text.splitlines())) <= columns
    assert "\x1b" not in text
    flat = " ".join(text.split())
    for words in (
        "FAILED add_one run emulator, pv, Ascend910B1, 8 cores, seed 7 tiling tiles=2",
        "Only core 5 is wrong",
        "5 128 128 8.9",
        "5 add.cpp:40",
        "40 | statement40();",
        "waived: pipe-race add.cpp:31 31 | Add(z[i], x, y); [red]unordered[/red]",
        "cores 0-2, pipe VEC, buffer inQueue other DataCopy writes (add.cpp:22, core 0, pipe MTE2)",
        "fix use EnQue waiver benign",
        r"core3 | \x1b[2Jhello",
        "1 failed, 1 passed",
    ):
        assert words in flat
    assert text.index("add_two") < text.index("add_one")


def test_json_keeps_the_fixed_interface(cli, tmp_path):
    emulated_run(tmp_path, np.where(np.arange(1024) == 700, np.nan, GOOD), GOOD, STORES)
    case = cli("diff", "model", "--json").case
    assert case.keys() >= {"name", "status", "simulator", "block_dim", "dump_dir", "message", "findings"}
    (output,) = case["outputs"]
    assert (
        output.items() >= {"elements": 1024, "mismatches": 1, "unwritten": 0, "attribution": "traced"}.items()
    )
    assert output["cores"][5].items() >= {"core": 5, "elements": 128, "mismatches": 1}.items()
    assert output["first_mismatch"].items() >= {"index": 700, "actual": "nan", "core": 5, "line": 40}.items()
    assert {"kind": "nan", "message": "Every wrong value is NaN."} in output["patterns"]


def test_choosing_cases_rules_and_goldens(cli, tmp_path):
    emulated_run(tmp_path, BAD, GOOD)
    emulated_run(tmp_path, GOOD * np.float32(1.00001), GOOD, name="add_two")
    np.save("bad.npy", BAD)
    assert cli("diff", "--case", "two").status == 0
    assert cli("diff", "--case", "two", "--rule", "exact").status == 1
    assert cli("diff", "--case", "add_one", "--expected", "bad.npy").status == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere", "no such folder"),
        ("data", "no runs here"),
        ("--case add_onr", "Did you mean add_one"),
        ("--expected gone.npy", "no such file"),
        ("--expected data/add/add_one_z.bin", "choose it with --case"),
        ("--structure alpha", "give --against"),
        ("--against nowhere", "no such folder or file"),
        ("--against model --max-slowdown lots", "a percentage"),
        ("--against data/add/add_one_z.bin", "HDF5"),
    ],
)
def test_bad_usage(cli, tmp_path, arguments, words):
    for name in ("add_one", "add_two"):
        emulated_run(tmp_path, GOOD, GOOD, name=name)
    status, text = cli("diff", *arguments.split())
    assert (status, words in text) == (2, True), text


def test_against_pairs_cases_by_name(cli, tmp_path):
    for name, values in (("add_one", BAD), ("add_two", GOOD), ("add_new", GOOD)):
        emulated_run(tmp_path / "a", values, GOOD, STORES, name=name)
    for name in ("add_one", "add_two"):
        emulated_run(tmp_path / "b", GOOD, GOOD, STORES, name=name)
    ran = cli("diff", "a", "--against", "b", "--json")
    new, one, two = ran.document["cases"]
    assert (ran.status, new["status"], one["status"], two["status"]) == (1, "skipped", "failed", "passed")
    assert [core["mismatches"] for core in one["outputs"][0]["cores"]] == [0, 0, 0, 0, 0, 128, 0, 0]
    assert two["against"]["cores"][0] == {"core": "core0", "instructions": [2, 2], "cycles": [None, None]}


@pytest.mark.parametrize(("waivers", "noted"), [([], True), ([Waiver("pipe-race")], False)])
def test_against_notes_only_errors_that_are_not_waived(cli, tmp_path, waivers, noted):
    race = Finding(kind="pipe-race", message="a race")
    emulated_run(tmp_path / "a", GOOD, GOOD, findings=[race], waivers=waivers)
    emulated_run(tmp_path / "b", GOOD, GOOD)
    assert ("1 error of its own" in cli("diff", "a", "--against", "b")[1]) == noted


def test_against_an_earlier_run_in_the_store(cli, tmp_path):
    first = ingest(emulated_run(tmp_path, GOOD, GOOD, STORES), tmp_path / ".ututil/store").path
    assert cli("diff", "--against", "previous").status == 2
    emulated_run(tmp_path, GOOD, GOOD, tiled(1024, 8, 32))
    for other in ("previous", first, ".ututil/store"):
        assert cli("diff", "--against", other).status == 0
    status, text = cli("diff", "--against", "previous", "--max-slowdown", "50%")
    assert (status, "100.0% more instructions" in text) == (1, True)
    emulated_run(tmp_path, BAD, GOOD, STORES)
    assert cli("diff", "--against", first, "--json").case["outputs"][0]["mismatches"] == 128


def test_runs_with_other_inputs_say_nothing_about_each_other(cli, tmp_path):
    emulated_run(tmp_path / "a", GOOD, GOOD)
    emulated_run(tmp_path / "b", GOOD, GOOD, x=BAD, seed=8)
    case = cli("diff", "a", "--against", "b", "--json").case
    assert (case["status"], "different inputs (seeds 7 and 8)" in case["message"]) == ("error", True)


def test_a_slowdown_in_cycles(cli, tmp_path):
    real_dumps(tmp_path / "slow", REAL, step=11)
    real_dumps(tmp_path / "fast", REAL, step=10)
    against = cli("diff", "slow", "--against", "fast", "--json").case["against"]
    assert (against["measure"], against["slowdown"], against["cores"][0]["cycles"]) == (
        "cycles",
        10,
        [22, 20],
    )
    assert cli("diff", "slow", "--against", "fast").status == 2  # nothing could have failed
    assert cli("diff", "slow", "--against", "fast", "--max-slowdown", 9).status == 1
    assert cli("diff", "slow", "--against", "fast", "--max-slowdown", 10).status == 0
    assert cli("diff", "fast", "--against", "slow", "--max-slowdown", 0).status == 0


def test_the_emulator_against_cann(cli, tmp_path):
    emulated_run(tmp_path / "a", GOOD, GOOD, STORES)
    op_ut_run_tree(tmp_path / "b", [(BAD, GOOD)], REAL)
    case = cli("diff", "b", "--against", "a", "--json").case
    assert (case["outputs"][0]["first_mismatch"]["core"], case["against"]["slowdown"]) == (5, None)
    assert len(case["against"]["cores"]) == 8
    assert (
        "one simulator" in cli("diff", "b", "--against", "a", "--max-slowdown", 5, "--json").case["message"]
    )


def test_one_file_is_not_two_outputs_that_agree(cli, tmp_path):
    for mode in ("pv", "ca"):
        op_ut_run_tree(tmp_path, [(GOOD, GOOD)], REAL, mode=mode)
    assert cli("diff", "model/pv", "--against", "model/ca", "--json").case["status"] == "error"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("good.npy good.npy", 0, "meets its rule over 1,024 elements"),
        ("good.bin good.npy --rule exact", 0, "float32 [32, 32]"),
        ("good.npy fortran.NPY --rule exact", 0, ""),
        ("bfloat.npy good.npy --rule exact", 0, "bfloat16"),
        ("good.bin wide.bin --dtype float --expected-dtype double", 0, ""),
        ("bad.bin good.bin --dtype float32 --shape 8,128 --block-dim 8", 1, "Only core 5"),
        ("bad.bin good.npy --rtol 1 --atol 0", 0, "allclose"),
        ("bad.bin good.npy --rule st --json", 1, '"status":"failed"'),
        ("good.bin wide.bin --dtype float32", 1, "expected shape is [2048]"),
        ("good.bin good.bin", 2, "give --dtype"),
        ("good.npy good.npy --dtype int32", 2, "holds float32"),
        ("good.bin good.bin --dtype half --shape 3", 2, "4,096 bytes"),
        ("cut.npy good.npy", 2, "not a readable .npy"),
        ("pickle.npy good.npy", 2, "not a readable .npy"),
        ("gone.npy good.npy", 2, "No such file"),
        ("good.npy good.npy --rule ulp --rtol 1", 2, "has no rtol"),
    ],
)
def test_compare(cli, tmp_path, arguments, status, words):
    square = GOOD.reshape(32, 32)
    np.save("good.npy", square)
    np.save("bfloat.npy", square.astype(BFLOAT16))
    np.save("pickle.npy", np.array([{}]))
    with (tmp_path / "fortran.NPY").open("wb") as file:
        np.save(file, np.asfortranarray(square.astype(">f8")))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:500])
    for name, values in (("good", GOOD), ("bad", BAD), ("wide", GOOD.astype(float))):
        values.tofile(f"{name}.bin")
    ran = cli("compare", *arguments.split())
    assert (ran.status, words in ran.text) == (status, True), ran.text


def test_showing_results_does_not_load_numpy():
    code = "import sys, ututil.reports.terminal.verdicts, ututil.verdict.compare.rules"
    code += "; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_two_empty_files_are_no_pass(cli, tmp_path):
    (tmp_path / "z.bin").touch()
    assert cli("compare", "z.bin", "z.bin", "--dtype", "float16").status == 2
