"""Some blocks of a launch, and the progress of a long one."""

import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from tests.emulator.harness import launch_of
from ututil.cli import build_app
from ututil.running import last_failed, overtime
from ututil.running.core_progress import CoreProgress
from ututil.settings import load_settings
from ututil.workers.pool import Pool
from ututil_dumps.base.errors import InputError
from ututil_simulators.device.emulate import emulate
from ututil_simulators.emulator.machine import scheduler

KERNEL = """\
from ututil import ascendc as ac

def negate(x, y, wrong_block=-1, meet=False):
    block = ac.GetBlockIdx()
    if meet:
        ac.SyncAll()
    for i in range(16 * block, 16 * block + 16):
        y.SetValue(i, 7 if block == wrong_block and i % 16 == 5 else -x.GetValue(i))
"""
CASE = """
[[case]]
kernel = "negate.py"
dtype = "float32"
shape = [8, 16]
block_dim = 8
inputs = [{ name = "x" }]
outputs = [{ name = "y" }]
golden = "numpy.negative"
"""


def run(project, blocks, more=""):
    project.write("negate.py", KERNEL)
    (result,) = project.run(project.write("ututil.toml", CASE + more), only_blocks=blocks)
    return result


def test_only_their_share_is_judged_and_the_verdict_says_so(project):
    result = run(project, (0, -1), "kernel_args = { wrong_block = 3 }")

    assert (result.status, result.only_blocks, result.findings) == ("passed", (0, 7), [])
    assert result.message == "partial: only blocks 0, 7 of 8 ran, and 32 of 128 elements were judged"
    assert [core.core for core in result.outputs[0].cores] == [0, 7]


def test_a_wrong_value_keeps_its_place_in_the_whole_output_also_for_diff(project):
    result = run(project, (3,), "kernel_args = { wrong_block = 3 }")
    again = CliRunner().invoke(build_app(["diff"]), ["diff", result.dump_dir, "--json"])

    (output,) = result.outputs
    assert (result.status, output.mismatches, output.elements) == ("failed", 1, 16)
    assert (output.first_mismatch.position, output.first_mismatch.core) == ((3, 5), 3)
    assert json.loads(again.stdout)["cases"][0]["message"] == result.message


def test_a_partial_pass_leaves_a_case_among_the_last_failed(project):
    wrong = "kernel_args = { wrong_block = 3 }"
    failed, partial, passed = run(project, (), wrong), run(project, (0,), wrong), run(project, ())
    (job,) = project.jobs("ututil.toml", load_settings())

    for result, is_listed in ((partial, False), (failed, True), (partial, True), (passed, False)):
        last_failed.remember([(job, result)])
        assert bool(last_failed.only_failed([job])) == is_listed


def test_all_blocks_are_no_partial_run(project):
    result = run(project, tuple(range(8)))

    assert (result.status, result.only_blocks, result.message) == ("passed", None, "")


@pytest.mark.parametrize(
    ("blocks", "more", "says"),
    [((8,), "", "has blocks 0 to 7"), ((0, 1), "kernel_args = { meet = true }", "not all blocks run")],
)
def test_what_cannot_be_run_in_part_is_an_error(project, blocks, more, says):
    result = run(project, blocks, more)

    assert result.status == "error"
    assert says in result.message


@pytest.mark.parametrize("flags", [["--only-blocks", "first"], ["--only-blocks", "0", "--mode", "ca"]])
def test_bad_flags_are_refused(project, flags):
    error = CliRunner().invoke(build_app(["run"]), ["run", *flags]).exception

    assert isinstance(error, InputError)
    assert "--only-blocks" in str(error)


def test_a_long_kernel_tells_how_many_cores_are_done(project, monkeypatch):
    notes = []
    monkeypatch.setattr(overtime, "_QUIET", 0)
    monkeypatch.setattr(overtime, "progress", SimpleNamespace(note=lambda **facts: notes.append(facts)))
    monkeypatch.setattr(scheduler, "_PULSE", 0)
    path = project.write("idle.py", "def idle():\n    pass\n")

    emulate(launch_of(path, {}, {}, block_dim=3), listeners=[overtime.Overtime])

    told = [CoreProgress(*note["progress"]) for note in notes if note.get("progress")]
    assert {each.running for each in told} == {"core0", "core1", "core2"}
    assert all(each.cores == 3 and each.done - int(each.running[-1]) in (0, 1) for each in told)
    assert notes[-1]["progress"] is None


def test_exec_shows_that_too(project, monkeypatch):
    async def call(pool, task, timeout, on_note):
        for note in ({}, {"progress": [2, 8, "core2", 12345]}):
            on_note(note)
        return 0, []

    monkeypatch.setattr(Pool, "call", call)

    done = CliRunner().invoke(build_app(["exec"]), ["exec", str(project.write("slow.asc", "")), "--json"])

    assert done.stderr == "slow: 2 of 8 cores done, core2 running, 12,345 instructions\n"
