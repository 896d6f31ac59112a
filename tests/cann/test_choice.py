import shutil
import sys
from dataclasses import replace

import pytest

from tests.cann import standin
from tests.cann.launches import ENTRY, X, add_launch, tensor
from ututil_dumps.base.errors import InputError
from ututil_simulators.cann import NoToolkit, choose_simulator, find_toolkit, run_on_cann
from ututil_simulators.chips import find_chip
from ututil_simulators.launch import Kernel, Tensor

SIMULATOR = "toolkit/tools/simulator"


@pytest.mark.parametrize("up", [0, 1, 2])
def test_a_named_folder_may_be_above_the_toolkit(home, up):
    toolkit = find_toolkit([home, *home.parents][up])
    assert (toolkit.home, toolkit.script) == (home, home.parent / "set_env.sh")
    assert toolkit.chips == {f"Ascend{chip}": ["pv", "ca"] for chip in ("310P3", "910A", "910B1")}
    assert toolkit.problems == []


@pytest.mark.parametrize(
    ("variable", "below"),
    [("ASCEND_HOME_PATH", ""), ("ASCEND_TOOLKIT_HOME", ""), ("SIMULATOR_PATH", SIMULATOR)],
)
def test_found_by_variable(home, monkeypatch, variable, below):
    monkeypatch.setenv(variable, str(home / below))
    assert (find_toolkit().home, find_toolkit().origin) == (home, f"${variable}")


def test_found_by_path_simulator_folder_or_default(home, tmp_path, monkeypatch):
    default = standin.install(tmp_path / "Ascend")
    assert find_toolkit().home == default
    assert find_toolkit(simulator_lib_path=home / SIMULATOR).home == home
    monkeypatch.setenv("PATH", str(home / "python/site-packages/bin"), prepend=":")
    assert find_toolkit().home == home


def test_a_wrong_folder_is_not_replaced_by_another_toolkit(home, tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_HOME_PATH", str(home))
    with pytest.raises(NoToolkit, match="typo is not a CANN toolkit"):
        find_toolkit(tmp_path / "typo")


def test_the_users_own_environment_is_kept(toolkit, monkeypatch):
    for name in ("ASCEND_HOME_PATH", "PATH", "LD_LIBRARY_PATH"):
        monkeypatch.setenv(name, toolkit.env[name])
    monkeypatch.setenv("PYTHONPATH", "mine")
    assert (find_toolkit().script, find_toolkit().env["PYTHONPATH"]) == (None, "mine")


def test_a_failing_script_is_quoted(home):
    (home.parent / "set_env.sh").write_text("echo no driver >&2; exit 3")
    with pytest.raises(NoToolkit, match="failed: no driver"):
        find_toolkit(home)


def test_without_cann(tmp_path):
    launch = add_launch(tmp_path)
    assert choose_simulator("auto", launch, "pv") == (None, "no CANN toolkit was found")
    for wanted, mode in (("auto", "ca"), ("cann", "pv"), ("emulator", "ca")):
        with pytest.raises(InputError, match="needs CANN"):
            choose_simulator(wanted, launch, mode)


@pytest.mark.parametrize(
    ("remove", "reason"),
    [
        ("compiler", "ccec"),
        ("python/site-packages/absl", "lacks absl-py"),
        ("opp/impl", "cannot import CANN's impl"),
        ("toolkit/tools/data", "platform_config does not exist"),
        (f"{SIMULATOR}/Ascend910A", "no simulator for Ascend910A"),
    ],
)
def test_auto_avoids_a_broken_toolkit_but_the_user_may_insist(home, tmp_path, remove, reason):
    shutil.rmtree(home / remove)
    choice = choose_simulator("auto", add_launch(tmp_path), "pv", home)
    assert (choice.simulator, reason in choice.reason) == ("emulator", True)
    assert choose_simulator("cann", add_launch(tmp_path), "pv", home).simulator == "cann"


FIVE = ENTRY.replace(")", ", GM_ADDR workspace, GM_ADDR tiling)")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, None),
        ({"text": FIVE + "{ /* no tiling yet */ }"}, None),
        ({"text": FIVE + "{ GET_TILING_DATA(t, tiling); }"}, "also uses tiling"),
        ({"text": FIVE + "{}", "inputs": [None, tensor("y", X)]}, "absent optional"),
        ({"tiling": {"n": 1}}, "no tiling"),
        ({"workspace": 64}, "no workspace"),
        ({"kernel_args": [3]}, "no scalar"),
        ({"body": "ListTensorDesc list(x);"}, "dynamic list"),
        ({"text": ENTRY.removeprefix('extern "C"') + "{}"}, 'extern "C"'),
        ({"text": f"{ENTRY}{{}}\n{ENTRY.replace('add', 'sub')}{{}}"}, "several entries"),
        ({"outputs": [Tensor("z", X.dtype, (0, 8))]}, "empty tensor z"),
        ({"outputs": [Tensor(name, X.dtype, X.shape) for name in "zw"]}, "takes 3 arguments"),
    ],
)
def test_auto_takes_cann_only_for_what_op_ut_run_can_launch(home, tmp_path, fields, reason):
    choice = choose_simulator("auto", add_launch(tmp_path, **fields), "pv", home)
    assert choice.simulator == ("emulator" if reason else "cann")
    assert (reason or str(home)) in choice.reason


def test_python_kernels_never_go_to_cann(home, tmp_path):
    launch = replace(add_launch(tmp_path), kernel=Kernel(tmp_path / "add.py"))
    with pytest.raises(InputError, match=r"only \.cpp kernels"):
        choose_simulator("cann", launch, "pv", home)


def test_auto_keeps_pv_from_a_chip_on_which_a_vector_kernel_would_do_nothing(home, tmp_path):
    launch = replace(add_launch(tmp_path), chip=find_chip("910B1"))
    asked = [("auto", "pv"), ("auto", "ca"), ("cann", "pv")]
    chosen = [choose_simulator(wanted, launch, mode, home).simulator for wanted, mode in asked]
    assert chosen == ["emulator", "cann", "cann"]


def test_numpy_2_in_the_tools_python_is_named_and_never_downgraded_in_ours(home):
    (home / "python/site-packages/tbe/__init__.py").write_text("import numpy\nnumpy.float_\n")
    (problem,) = find_toolkit(home).problems
    assert "NumPy 2" in problem.what
    assert "cann_python" in problem.fix and sys.executable not in problem.fix


def test_the_tools_run_in_the_python_that_the_settings_name(home, tmp_path):
    python = tmp_path / "own/python"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\necho "$1" >> "$0.calls"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    toolkit = find_toolkit(home, python=python)
    run_on_cann(toolkit, add_launch(tmp_path), "pv", tmp_path / "dumps")
    assert (tmp_path / "own/python.calls").read_text() == f"{toolkit.op_ut_run}\n"


def test_a_simulator_that_exits_255_has_crashed(toolkit, tmp_path):
    result = run_on_cann(toolkit, add_launch(tmp_path, "StandInExit();"), "pv", tmp_path / "dumps")
    assert [finding.kind for finding in result.findings] == ["crash"]
