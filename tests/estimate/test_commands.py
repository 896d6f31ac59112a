"""The estimate as users meet it: in profile, the page, --against and tune."""

import base64
import json
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.estimate.projects import KERNEL, case, write_project
from ututil.tune.variants import plan_variants
from ututil_dumps.base.errors import InputError

CASES = {
    "tuned": {"blocks": 48, "turns": 4},
    "double": {"rounds": 12},
    "single": {"rounds": 12, "buffers": 1},
    "small": {"tile": 256, "turns": 32},
    "barrier": {"rounds": 12, "flaw": "barrier"},
    "conflict": {"rounds": 12, "flaw": "conflict"},
    "scalar": {"tile": 256, "turns": 2, "flaw": "scalar"},
    "skew": {"rounds": 12, "flaw": "skew"},
    "meeting": {"flaw": "meeting"},
    "cached": {},
    "uncached": {"flaw": "uncached"},
    "wave": {"blocks": 48, "turns": 1, "tile": 1024, "rounds": 40},
    "waves": {"blocks": 49, "turns": 1, "tile": 1024, "rounds": 40},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("estimate")
    write_project(folder, *(case(name, **options) for name, options in CASES.items()))
    done = command(folder, "run", "-j", "1")
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


def command(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "ututil", *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )


def run_of(folder, name):
    return next(path for path in folder.glob("model/pv/*/*") if path.name.rpartition("_")[2] == name)


@pytest.fixture(scope="module")
def runs(folder):
    profiles = json.loads(command(folder, "profile", "--json").stdout)["runs"]
    return {Path(run["dump_dir"]).name.rpartition("_")[2]: run for run in profiles}


def time_of(run):
    return run["estimate"]["microseconds"]


def advice_of(run, kind):
    (advice,) = [each for each in run["advice"] if each["kind"] == kind]
    return advice


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [
        ("single", "single-buffer", "InitBuffer"),
        ("small", "small-copy", "DataCopy"),
        ("double", "idle-cores", "__global__"),
        ("skew", "imbalance", "Add("),
        ("waves", "imbalance", "Add("),
        ("barrier", "barrier", "PIPE_ALL"),
        ("conflict", "bank-conflict", "Add("),
        ("scalar", "scalar-loop", "GetValue"),
    ],
)
def test_each_flaw_gets_its_advice_at_its_line(runs, name, kind, text):
    advice = advice_of(runs[name], kind)
    assert text in KERNEL.read_text().splitlines()[advice["line"] - 1]
    assert 0 < advice["saves_microseconds"] < time_of(runs[name])


def test_a_tuned_kernel_gets_no_advice(runs):
    assert runs["tuned"]["advice"] == []
    assert [each["kind"] for each in runs["double"]["advice"]] == ["idle-cores"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("single", "single-buffer"),
        ("barrier", "barrier"),
        ("conflict", "bank-conflict"),
        ("skew", "imbalance"),
    ],
)
def test_the_promised_saving_is_what_the_fix_gives(runs, name, kind):
    gained = time_of(runs[name]) - time_of(runs["double"])
    assert advice_of(runs[name], kind)["saves_microseconds"] == pytest.approx(gained, rel=0.15)


def test_the_bounds_follow_from_the_chips_published_rates(runs):
    """The vector unit adds 128 halves in a cycle, and the memory gives at most 1.8 TB/s."""
    computing, streaming = runs["double"]["estimate"], runs["tuned"]["estimate"]
    least = 8 * 12 * 8192 / 128
    assert (computing["bound"], least < computing["cycles"] < 1.8 * least) == ("VEC", True)
    least = 2 * 48 * 4 * 8192 * 2 / 1.8e6
    assert (streaming["bound"], least < streaming["microseconds"] < 2.5 * least) == ("MTE2", True)
    assert streaming["memory_share"] > 0.8
    assert sum(line["share"] for line in computing["critical_path"]) == pytest.approx(1, abs=0.01)


def test_a_block_beyond_the_cores_waits_for_one(runs):
    one, two = (runs[name]["estimate"] for name in ("wave", "waves"))
    assert two["cycles"] - one["cycles"] > 0.7 * one["cores"][0]["cycles"]


def test_a_core_waits_at_syncall_for_the_slowest(runs):
    quick, slow = (core["cycles"] for core in runs["meeting"]["estimate"]["cores"])
    assert quick == pytest.approx(slow, rel=0.01)
    quick, slow = (core["cycles"] for core in runs["skew"]["estimate"]["cores"])
    assert quick < slow / 4


def test_writes_that_bypass_l2_reach_the_memory(runs):
    cached, uncached = (runs[name]["estimate"]["memory_share"] for name in ("cached", "uncached"))
    assert uncached == pytest.approx(1.5 * cached, rel=0.1)


def test_the_peak_lists_each_buffer(runs):
    (ub,) = runs["double"]["estimate"]["memories"]
    assert (ub["space"], ub["peak"], ub["capacity"]) == ("UB", 6 * 16384 + 256, 192 * 1024)
    assert [(each["count"], each["bytes"]) for each in ub["buffers"]] == [(2, 32768)] * 3 + [(1, 256)]


def test_max_slowdown_prefers_double_buffering(folder):
    single, double = run_of(folder, "single"), run_of(folder, "double")
    assert command(folder, "diff", double, "--against", single, "--max-slowdown", 0).returncode == 0
    done = command(folder, "diff", single, "--against", double, "--max-slowdown", 5, "--json")
    assert (done.returncode, json.loads(done.stdout)["cases"][0]["against"]["measure"]) == (1, "estimate")


def test_every_view_says_that_it_is_an_estimate(folder, runs, tmp_path):
    run = run_of(folder, "single")
    shown = command(folder, "profile", run, "--trace", tmp_path / "trace.json").stdout
    assert re.search(r"estimate  about [\d.]+ µs", shown)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {each["args"]["name"] for each in events if each["name"] == "process_name"} == {
        "core0 (estimate)",
        "core1 (estimate)",
    }
    estimate = runs["single"]["estimate"]
    end = max(each["ts"] + each["dur"] for each in events if each["ph"] == "X")
    assert end == pytest.approx((estimate["cycles"] - estimate["launch_cycles"]) / 1850, abs=0.01)

    command(folder, "report", run, "-o", tmp_path / "page.html")
    packed = re.search(r'"timeline" data-packed="([^"]+)', (tmp_path / "page.html").read_text())[1]
    assert json.loads(zlib.decompress(base64.b64decode(packed)))["estimate"].startswith("an estimate")


def test_a_chip_without_recorded_times_gets_no_estimate(tmp_path):
    command(tmp_path, "run", ROOT / "examples/add", "--soc", "310P3")
    (run,) = json.loads(command(tmp_path, "profile", "--json").stdout)["runs"]
    assert (run["estimate"], "no times from a real Ascend310P3" in run["notes"][0]) == (None, True)


def test_tune_ranks_what_passes_and_leaves_no_files(tmp_path):
    write_project(tmp_path, case("rows", tile=256, turns=16))
    done = command(tmp_path, "tune", "--tiling", "tile=1024,3008", "--block-dim", "1,4", "--json", "-j", 1)
    variants = json.loads(done.stdout)["variants"]
    assert [(each["tiling"].get("tile"), each["block_dim"], each["status"]) for each in variants] == [
        (1024, 4, "passed"),
        (1024, 1, "passed"),
        (None, None, "passed"),
        (3008, 1, "failed"),  # it leaves a tail out
        (3008, 4, "failed"),
    ]
    assert (done.returncode, (tmp_path / "model").exists()) == (0, False)


def test_tune_reaches_macros_and_names_an_unused_one(tmp_path):
    write_project(tmp_path, case("rows", tile=256, turns=16))
    done = command(tmp_path, "tune", "--macro", "TILE_FACTOR=4", "--macro", "UNUSED=1,2", "--json", "-j", 1)
    found = json.loads(done.stdout)
    assert (found["variants"][0]["defines"]["TILE_FACTOR"], found["without_effect"]) == ("4", ["UNUSED"])


@pytest.mark.parametrize(
    ("values", "says"),
    [
        (([], [], []), "nothing to tune"),
        ((["TILE"], [], []), "a name and its values"),
        (([], ["tile=x"], []), "not a whole number"),
        (([], [], ["0"]), "not a whole number from 1"),
        (([f"M{number}=0,1" for number in range(10)], [], []), "1,024 combinations"),
    ],
)
def test_tune_refuses_bad_values(values, says):
    with pytest.raises(InputError, match=says):
        plan_variants(*values)


def test_a_matmul_object_with_one_tile_in_l1_is_slower_by_what_the_advice_promises(tmp_path):
    operator = shutil.copytree(ROOT / "examples/matmul_relu", tmp_path / "operator")
    cases, (host,) = operator / "test_matmul_relu_impl.py", operator.glob("op_host/*.cpp")
    shapes = '{"double": (16, 64, 16384), "single": (15, 64, 16384), "overfull": (14, 64, 16384)}'
    cases.write_text(re.sub(r'\{"even".*\)\}', shapes, cases.read_text()).replace("[-1, 1]", "[0, 1]"))
    lone = "if (m < 16) tiling.cube.set_depthA1(1), tiling.cube.set_depthB1(m == 15 ? 1 : 64);\n// A block"
    host.write_text(host.read_text().replace("// A block", lone))
    cases = json.loads(command(tmp_path, "run", "operator", "-j", "1", "--json").stdout)["cases"]
    assert [[each["buffer"] for each in case["findings"]] for case in cases] == [[], [], ["L1"]]
    double, _, single = json.loads(command(tmp_path, "profile", "--json").stdout)["runs"]
    assert time_of(single) > 2 * time_of(double)
    advice = advice_of(single, "single-buffer")
    assert "Iterate" in Path(advice["file"]).read_text().splitlines()[advice["line"] - 1]
    assert time_of(single) - advice["saves_microseconds"] == pytest.approx(time_of(double), rel=0.1)
    assert "single-buffer" not in [each["kind"] for each in double["advice"]]
