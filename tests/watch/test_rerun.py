"""`--run`, with Python kernels so that no compiler is waited for, but for one case in C++."""

import shutil
import signal

import psutil

from tests.conftest import ROOT
from tests.watch.conftest import until
from ututil_dumps.base.manifest import read_manifest

KERNEL = """
from ututil import ascendc as ac

def {name}(x, y):
    {first}
    for index in range(8):
        y.SetValue(index, x.GetValue(index) + {added})
"""
CASES = """
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt
from {name}_golden import golden

ut_case = AscendcOpUt("{name}")
params = [{{"dtype": "int32", "shape": [8], "param_type": role}} for role in ("input", "output")]
ut_case.add_precision_case("all", {{"case_name": "one", "params": params, "calc_expect_func": golden}})
"""
GOLDEN = "def golden(x, y):\n    return [x['value'] + {added}]\n"


def save(path, text):
    """As many editors do: under another name, which is then renamed. So the watcher sees one save."""
    path.with_name(".saving").write_text(text)
    path.with_name(".saving").replace(path)


def save_kernel(folder, name, added=1, first="pass"):
    save(folder / f"{name}.py", KERNEL.format(name=name, added=added, first=first))


def add_operator(folder, name, added=1):
    save_kernel(folder, name, added)
    save(folder / f"{name}_golden.py", GOLDEN.format(added=1))
    save(folder / f"test_{name}_impl.py", CASES.format(name=name))


def verdicts(watcher, count=1):
    return [(record["op_type"], record["status"]) for record in (watcher.record() for _ in range(count))]


def test_a_save_reruns_just_what_it_affects(tmp_path, watch):
    add_operator(tmp_path, "alpha")
    add_operator(tmp_path, "beta", added=2)
    watcher = watch("--run", ".", "--json", "-j", "1")
    assert sorted(verdicts(watcher, 2)) == [("alpha", "passed"), ("beta", "failed")]

    save(tmp_path / "ututil.toml", "seed = 5\n")
    # A busy watcher may see both at once, so the manifests tell the order.
    assert sorted(verdicts(watcher, 2)) == [("alpha", "passed"), ("beta", "failed")]
    alpha, beta = (read_manifest(folder) for folder in sorted(tmp_path.glob("model/pv/*/*")))
    assert beta.started < alpha.started

    for name in (".alpha.py.swp", "alpha.py~", "4913", "unrelated.py"):
        (tmp_path / name).write_text("x")
    save(tmp_path / "beta_golden.py", GOLDEN.format(added=2))
    assert verdicts(watcher) == [("beta", "passed")]

    save(tmp_path / "alpha_golden.py", "def golden(")
    assert sorted(verdicts(watcher, 2)) == [("", "error"), ("alpha", "error")]
    save(tmp_path / "alpha_golden.py", GOLDEN.format(added=1))
    assert verdicts(watcher) == [("alpha", "passed")]

    (tmp_path / "new").mkdir()
    add_operator(tmp_path / "new", "gamma")
    assert verdicts(watcher) == [("gamma", "passed")]
    assert watcher.stop() == 0
    assert sum(line.startswith("{") for line in watcher.seen) == 9


def test_a_save_cancels_the_run_that_it_outdates_and_stopping_leaves_no_process(tmp_path, watch):
    def hang():
        (tmp_path / "hanging").unlink(missing_ok=True)
        save_kernel(tmp_path, "alpha", first="open('hanging', 'w').close(); __import__('time').sleep(600)")
        until((tmp_path / "hanging").exists)

    add_operator(tmp_path, "alpha")
    watcher = watch("--run", ".", "--json", "--poll")
    assert verdicts(watcher) == [("alpha", "passed")]
    hang()
    save_kernel(tmp_path, "alpha", added=3)
    assert verdicts(watcher) == [("alpha", "failed")]
    hang()
    children = psutil.Process(watcher.process.pid).children(recursive=True)
    assert watcher.stop(signal.SIGINT) == 0
    assert children
    assert not [child for child in children if child.is_running()]


def test_a_case_that_a_save_cuts_short_still_goes_first(tmp_path, watch):
    add_operator(tmp_path, "alpha")
    add_operator(tmp_path, "beta")
    once = "import os, time; os.path.exists('hung') or (open('hung', 'w').close(), time.sleep(600))"
    save_kernel(tmp_path, "beta", first=once)
    watcher = watch("--run", ".", "--json", "-j", "1")
    assert verdicts(watcher) == [("alpha", "passed")]
    until((tmp_path / "hung").exists)
    save(tmp_path / "ututil.toml", "seed = 5\n")
    assert sorted(verdicts(watcher, 2)) == [("alpha", "passed"), ("beta", "passed")]
    alpha, beta = (read_manifest(folder) for folder in sorted(tmp_path.glob("model/pv/*/*")))
    assert beta.started < alpha.started


def test_an_include_is_watched_even_before_it_exists(tmp_path, watch):
    shutil.copytree(ROOT / "examples/add", tmp_path / "add", ignore=shutil.ignore_patterns("__pycache__"))
    kernel = tmp_path / "add/add_custom.cpp"
    kernel.write_text('#include "step.h"\n' + kernel.read_text().replace(" Add(", " STEP("))
    watcher = watch("--run", "add", "--json", "--block-dim", "2")
    assert verdicts(watcher) == [("add_custom", "error")]
    for instruction, status in (("Sub", "failed"), ("Add", "passed")):
        save(tmp_path / "add/step.h", f"#define STEP {instruction}\n")
        assert verdicts(watcher) == [("add_custom", status)]


def test_a_save_counts_for_a_running_case_that_has_only_begun_to_use_the_file(tmp_path, watch):
    def use_step(name, first="pass"):
        kernel = KERNEL.format(name=name, added="STEP", first=first)
        save(tmp_path / f"{name}.py", f"import os, time\nfrom step import STEP\n{kernel}")

    add_operator(tmp_path, "alpha")
    add_operator(tmp_path, "beta")
    save(tmp_path / "step.py", "STEP = 1\n")
    use_step("beta")
    watcher = watch("--run", ".", "--json", "-j", "1")
    assert sorted(verdicts(watcher, 2)) == [("alpha", "passed"), ("beta", "passed")]

    use_step("alpha", "open('waiting', 'w').close()\n    while not os.path.exists('go'): time.sleep(0.01)")
    until((tmp_path / "waiting").exists)
    save(tmp_path / "step.py", "STEP = 20\n")
    watcher.line("saved step.py")
    (tmp_path / "go").touch()
    while verdicts(watcher) != [("alpha", "failed")]:
        pass  # the outdated run may still give its verdict, and so does beta
