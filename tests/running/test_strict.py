"""Under strict, a warning fails its case."""

import json

import pytest
from typer.testing import CliRunner

from ututil.cli import build_app

KERNEL = """\
from ututil import ascendc as ac

def copy(x, y):
    pipe, queue = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1)
    pipe.InitBuffer(queue, 1, 32)
    queue.EnQue(queue.AllocTensor(ac.half))  # and left there
    y.SetValue(0, -x.GetValue(0))
"""
CASE = """
[[case]]
kernel = "copy.py"
dtype = "float32"
shape = [1]
inputs = [{ name = "x" }]
outputs = [{ name = "y" }]
golden = "numpy.negative"
"""


def diff(*flags):
    result = CliRunner().invoke(build_app(["diff"]), ["diff", "--json", *flags])
    (case,) = json.loads(result.stdout)["cases"]
    return result.exit_code, case["status"]


@pytest.mark.parametrize("waived", [False, True])
def test_a_warning_fails_only_under_strict(project, waived):
    project.write("copy.py", KERNEL)
    path = project.write("ututil.toml", CASE + 'waive = { kind = "queue-misuse", reason = "meant" }' * waived)
    strictly = (0, "passed") if waived else (1, "failed")

    project.run(path)
    assert (diff(), diff("--strict")) == ((0, "passed"), strictly)

    (result,) = project.run(project.write("ututil.toml", "strict = true\n" + path.read_text()))
    assert [finding.severity for finding in result.findings] == ["warning"]
    assert result.message.startswith("a warning, under strict: queue-misuse at copy.py:6") != waived
    assert diff() == strictly  # the run remembers


def test_a_folder_can_be_strict_by_itself(project):
    project.write("op/copy.py", KERNEL)
    (result,) = project.run(project.write("op/ututil.toml", "strict = true\n" + CASE))
    assert result.status == "failed"
