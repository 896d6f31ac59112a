"""`ututil sweep` on kernels with planted bugs, and the cases that it prints."""

import json
import subprocess
import sys

import pytest

from tests.sweep.planted import KERNEL, write_project

CASES = """
SHAPES = {"values": [], "broadcast": False, "cores": [1, 8]}
VALUES = {"shapes": False, "cores": [1]}
case("tail", bug="tail", shape=(3, 128), sweep=SHAPES)
case("multiple", bug="multiple", sweep=SHAPES)
case("few", bug="few", sweep=SHAPES)
case("seven", bug="seven", sweep={"shapes": False, "values": []})
case("broadcast", "by_element", shape=(8,), sweep={"values": [], "cores": [1]})
case("nan", "by_element", bug="nan", shape=(64,), sweep=VALUES | {"values": ["nan"]})
case("clamp", bug="clamp", sweep=VALUES | {"values": ["infinities"]})
case("ties", "rounded", "numpy.rint", "x", shape=(64,), sweep=VALUES | {"values": ["zeros", "ties"]})
case("sound", sweep=SHAPES | {"values": ["nan", "extremes"]})
"""


def by_case(document):
    return {each["case"].removeprefix("maximum_pre_static_"): each for each in document["sweeps"]}


def coverage(sweep):
    return {row["group"]: row for row in sweep["coverage"]}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    file = write_project(tmp_path_factory.mktemp("planted"), CASES)
    command = [sys.executable, "-m", "ututil", "sweep", "--case", "all", "--all", "--json", "-j1"]
    done = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, timeout=600)
    assert done.returncode == 1, done.stderr
    return file, by_case(json.loads(done.stdout))


@pytest.mark.parametrize(
    ("bug", "smallest"),
    [
        ("tail", "float32 [1], 1 core"),
        ("multiple", "float32 [128], 1 core"),
        ("few", "float32 [1], 8 cores"),
        ("seven", "float32 [3,100], 7 cores"),
        ("broadcast", "float32 [2,1] with [2,2], 1 core"),
        ("nan", "float32 [64], 1 core, x = nan, y = "),
        ("clamp", "float32 [3,100], 1 core, x = inf, y = "),
        ("ties", "float32 [64], 1 core, x = 0.5"),
    ],
)
def test_a_bug_that_the_case_misses_is_found_and_shrunk(planted, bug, smallest):
    (failure,) = planted[1][bug]["failures"]
    assert coverage(planted[1][bug])["dtypes"]["passed"] == 1
    assert failure["smallest"].startswith(smallest) and failure["shrunk"] and failure["reproduced"]


def test_a_sound_kernel_passes_its_whole_plan(planted):
    sweep = planted[1]["sound"]
    assert not sweep["failures"] and sweep["ran"] == sweep["planned"] and sweep["compared"] > 30
    assert sweep["tile_sizes"]["float32"][0] == 128
    assert coverage(sweep)["shapes"]["skipped"] >= 1  # too long for the case's tiling function


def test_pasted_cases_fail_in_the_same_way(planted, ututil):
    file, sweeps = planted
    failures = [failure for sweep in sweeps.values() for failure in sweep["failures"]]
    file.write_text("\n".join([file.read_text(), *(failure["paste"]["text"] for failure in failures)]))
    names = ",".join(failure["paste"]["name"] for failure in failures)
    cases = json.loads(ututil("run", "--case", names, "--json", "-j1", cwd=file.parent).stdout)["cases"]
    assert [(each["status"], each["message"]) for each in cases] == [
        ("failed", failure["result"]["message"]) for failure in failures
    ]


def test_toml_and_msopst_cases_are_pasted_in_their_own_format(tmp_path, ututil):
    (tmp_path / "rounded.py").write_text(KERNEL)
    (tmp_path / "golden.py").write_text("def rint(x, z):\n    return [x['value'].round()]\n")
    keys = {"entry": "rounded", "sweep": {"values": ["ties"], "shapes": False, "cores": [1]}}
    tensor = {"format": "ND", "type": "float", "shape": [100]}
    entry = {"case_name": "st", "op": "Rounded", "calc_expect_func_file": "golden.py:rint"} | keys
    entry |= {"input_desc": [tensor | {"name": "x"}], "output_desc": [tensor | {"name": "z"}]}
    (tmp_path / "cases.json").write_text(json.dumps([entry]))
    (tmp_path / "ututil.toml").write_text(
        '[[case]]\nkernel = "rounded.py"\nentry = "rounded"\ngolden = "numpy.rint"\ndtype = "float32"\n'
        'shape = [8]\ninputs = [{ name = "x" }]\noutputs = [{ name = "z" }]\n'
        'sweep = { values = ["ties"], shapes = false, cores = [1] }\n'
    )
    sweeps = json.loads(ututil("sweep", "--all", "--json", "-j1").stdout)["sweeps"]
    pastes = {paste["file"][-4:]: paste for sweep in sweeps for paste in [sweep["failures"][0]["paste"]]}
    (tmp_path / "cases.json").write_text(f"[{pastes['json']['text']}]")
    (tmp_path / "ututil.toml").write_text(pastes["toml"]["text"])
    cases = json.loads(ututil("run", "--json", "-j1").stdout)["cases"]
    wrong = [each["outputs"][0]["first_mismatch"] for each in cases]
    assert [(each["actual"], each["expected"]) for each in wrong] == [(1, 0), (1, 0)]


def test_no_budget_leaves_a_group_untried_or_the_rest_unmentioned(tmp_path, ututil):
    write_project(tmp_path, 'case("one", "by_element", shape=(8,), sweep={"values": ["nan"]})')
    done = ututil("sweep", "--budget", "0", "--only", "shapes,values,layouts", "-j1")
    assert done.returncode == 0, done.stdout
    rows = {words[0]: words[1:] for words in map(str.split, done.stdout.splitlines()) if len(words) == 5}
    assert [rows[group][0] for group in ("shapes", "values")] == ["1", "1"]
    assert "layouts" not in rows and "no layouts" in done.stdout
    assert "not run" in done.stdout.splitlines()[-1]


@pytest.mark.parametrize("only", ["invalid,layouts", "shapes"])
def test_a_sweep_that_varied_nothing_is_no_pass(tmp_path, ututil, only):
    """There are no invalid calls, a layout gives the kernel nothing new, and the golden takes one shape."""
    golden = 'lambda x, y, z: np.maximum(x["value"], y["value"]).reshape(1000)'
    write_project(tmp_path, f'case("one", golden={golden}, shape=(1000,), sweep={{"cores": [1]}})')
    done = ututil("sweep", "--only", only, "-j1")
    assert done.returncode == 2 and "nothing was varied" in done.stderr
    assert "1 case not varied" in done.stdout.splitlines()[-1]


@pytest.mark.parametrize(("factor", "status"), [(2, 0), (2.01, 1)])
def test_a_backward_kernel_is_held_to_finite_differences(tmp_path, ututil, factor, status):
    write_project(tmp_path, 'case("one", "square", "numpy.square", "x", shape=(8,), sweep={"cores": [1]})')
    (tmp_path / "square_grad.py").write_text(
        "def square_grad(dz, x, dx):\n"
        "    for i in range(dx.GetSize()):\n"
        f"        dx.SetValue(i, {factor} * x.GetValue(i) * dz.GetValue(i))\n"
    )
    done = ututil("sweep", "--gradient", "square_grad.py", "--budget", "0", "-j1")
    assert done.returncode == status, done.stdout
    assert ('"gradient": "square_grad.py"' in done.stdout and "it fails as above" in done.stdout) == status


def test_a_mistyped_group_is_named(ututil):
    done = ututil("sweep", "--only", "shape")
    assert done.returncode == 2 and "Did you mean shapes?" in done.stderr
