"""The pytest plugin, through real pytest runs."""

import shutil
import subprocess
import sys

from tests.conftest import ROOT

CASES = """
kernel = "leaky_relu.py"
[[case]]
name = "right"
inputs = [{ name = "x", dtype = "float32", shape = [64], value_range = [1, 2] }]
outputs = [{ name = "y", dtype = "float32", shape = [64] }]
kernel_args = [0.5]
golden = "golden.py:same"
[[case]]
name = "wrong"
inputs = [{ name = "x", dtype = "float32", shape = [64], value_range = [-2, -1] }]
outputs = [{ name = "y", dtype = "float32", shape = [64] }]
kernel_args = [0.5]
golden = "golden.py:same"
"""


def pytest_in(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)
    return done.stdout + done.stderr


def test_plain_pytest_passes_in_the_examples(tmp_path):
    for name in ("add", "scaled_add", "pytest"):
        shutil.copytree(ROOT / "examples" / name, tmp_path / name)
    assert "1 passed" in pytest_in(tmp_path / "add")
    assert "5 passed" in pytest_in(tmp_path / "pytest")
    assert "ttk_kernel_scaled_add.csv::" in pytest_in(tmp_path / "scaled_add", "--collect-only")
    assert not list(tmp_path.glob("*/model"))


def test_selection_and_failures(tmp_path):
    shutil.copy(ROOT / "examples/leaky_relu/leaky_relu.py", tmp_path)
    (tmp_path / "golden.py").write_text("def same(x):\n    return x\n")
    (tmp_path / "ututil.toml").write_text(CASES)
    (tmp_path / "test_broken_impl.py").write_text("ut_case = 1 / 0\n")
    said = pytest_in(tmp_path, "-n", "2")
    assert "2 failed, 1 passed" in said
    assert "leaky_relu.py:32" in said and "ZeroDivisionError" in said and "Traceback" not in said
    said = pytest_in(tmp_path, "--lf", "-x", "-k", "not broken")
    assert "FAILED ututil.toml::" in said and "1 failed" in said and "1 passed" not in said


def test_a_project_without_cases_is_left_alone(tmp_path):
    (tmp_path / "gen_data.py").write_text("open('ran', 'w')\n")
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "test_cache_impl.py").write_text(
        "import sys\ndef test_light():\n    assert 'ututil.pytest_plugin' in sys.modules\n"
        "    assert not {'msgspec', 'ututil.settings', 'ututil.workers'} & sys.modules.keys()\n"
    )
    assert pytest_in(tmp_path).splitlines()[-1].startswith("1 passed in")
    assert not (tmp_path / "ran").exists() and not (tmp_path / ".pytest_cache/d").exists()
