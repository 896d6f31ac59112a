"""`ututil exec`: a program's launches, and its mistakes."""

import json
import os
import socket
import threading
from pathlib import Path

import pytest

from tests.conftest import ROOT
from ututil.running.programs.exec_task import execute
from ututil.settings import load_settings
from ututil.workers import progress

MISTAKES = Path(__file__).parent / "sources" / "mistakes.asc"
LINES = {
    line.rpartition("// at: ")[2]: number for number, line in enumerate(MISTAKES.read_text().split("\n"), 1)
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In this process, which saves starting two more."""
    monkeypatch.chdir(tmp_path)

    def run(sources, *arguments, timeout=None):
        with socket.socket(socket.AF_UNIX) as listener, Path("said").open("w") as said:
            listener.bind("streams")
            listener.listen()

            def hand_over():
                with listener.accept()[0] as worker:
                    socket.send_fds(worker, [b"!"], [said.fileno()] * 3)

            threading.Thread(target=hand_over).start()
            progress.start(timeout)
            try:
                return execute(sources, arguments, load_settings(), "streams")
            finally:
                progress.start(None)
                Path("streams").unlink()

    return run


def test_a_sound_program_passes_and_its_launches_can_be_explained(ututil, tmp_path):
    done = ututil("exec", MISTAKES, "--soc", "910B3", "--", "sound", "--json")
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith("right on Ascend910B3 with --json\n")
    assert sorted(os.listdir(tmp_path / "model/pv/mistakes")) == ["001_apply", "002_apply"]  # noqa: PTH208

    # The second launch writes the upper half of its allocation.
    done = ututil("diff", "model", "--case", "002_apply", "--explain", "y[69]", "--json")
    trace = json.loads(done.stdout)["cases"][0]["explained"]["trace"]
    assert float(trace["value"]) == (5 + 3) * 3
    assert [step["call"] for step in trace["steps"]] == ["DataCopy", "Muls", "DataCopy"]


def test_the_example_passes_unless_it_forgets_to_wait(ututil):
    example = ROOT / "examples/program/saxpy.asc"
    done = ututil("exec", example, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["exit"], done.stderr) == (0, 0, "test passed\n")
    assert [(case["status"], case["block_dim"]) for case in report["cases"]] == [("passed", 4)] * 2

    done = ututil("exec", example, "-D", "FORGET_TO_WAIT", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["exit"]) == (1, 0)
    assert [finding["kind"] for finding in report["cases"][1]["findings"]] == ["stream-race"]


@pytest.mark.parametrize(
    ("what", "kind", "line", "says"),
    [
        ("short", "out-of-bounds", "store", f"y (allocated at mistakes.asc:{LINES['y']})"),
        ("unfilled", "uninitialized", "load", f"x (allocated at mistakes.asc:{LINES['x']})"),
        ("freed", "use-after-free", "load", f"x (allocated at mistakes.asc:{LINES['x']})"),
        ("host-pointer", "out-of-bounds", "load", "not a device pointer"),
        ("host-read", "host-access", "host-read", "byte 12 of y"),
        ("early-copy", "stream-race", "early-copy", "aclrtMemcpy reads y"),
        ("reuse", "stream-race", "reuse", "aclrtMalloc may give out x"),
        ("early-read", "stream-race", "early-read", "aclrtMemcpyAsync may still be writing"),
        ("no-event", "stream-race", "second", "the launch of apply reads y"),
        ("long-copy", "out-of-bounds", "long-copy", "bytes 0 to 512 are not all in pinned"),
        ("never-written", "uninitialized", "never-written", "nothing has written those bytes"),
        ("twice", "use-after-free", "twice", "has been freed"),
        ("no-blocks", "invalid-argument", "launch", "0 blocks"),
        ("crash", "crash", "crash", "segmentation fault in host code"),
        ("kernel-assert", "crash", "kernel-assert", "assertion failed"),
        ("assert", "crash", "assert", "aborted"),
    ],
)
def test_a_mistake_is_a_finding_at_its_line(run, what, kind, line, says):
    _, results = run([MISTAKES], what)
    result = next(result for result in results if result.findings)
    finding = next(finding for finding in result.findings if finding.fails_case)
    assert (result.status, finding.kind) == ("failed", kind)
    assert LINES[line] in (finding.line, *(caller.line for caller in finding.callers))
    assert says in finding.message
    if what == "freed":
        assert finding.other.line == LINES["free"]


def test_an_early_free_of_device_memory_is_a_warning_until_the_next_allocation(run):
    _, results = run([MISTAKES], "early-free")
    (race,) = [each for result in results for each in result.findings if each.kind == "stream-race"]
    assert (race.severity, race.line) == ("warning", LINES["early-free"])


def test_an_exit_or_a_hang_says_where(run):
    status, results = run([MISTAKES], "exit")
    assert (status, [result.status for result in results]) == (3, ["not compared", "failed"])
    assert results[1].message == f"the program exited with status 3 at mistakes.asc:{LINES['exit']}"

    status, results = run([MISTAKES], "hang", timeout=2)
    assert (status, results[-1].status, results[-1].findings[-1].kind) == (None, "error", "timeout")
    assert results[-1].findings[-1].line


def test_a_program_that_launches_nothing_does_not_pass_and_leaves_no_earlier_launch(run):
    run([MISTAKES], "sound")
    status, (result,) = run([MISTAKES], "nothing")
    assert (status, result.status) == (0, "error")
    assert "launched no kernel" in result.message
    assert [path.name for path in Path("model/pv/mistakes").iterdir()] == ["mistakes"]
    assert not list(Path("data").rglob("*.bin"))


KERNEL = """\
#include "kernel_operator.h"
#include "split.h"
extern __aicore__ float twice(float value);
extern "C" __global__ __aicore__ void put(float value, Split split, GM_ADDR workspace) {
    ((__gm__ float*)AscendC::GetUserWorkspace(workspace))[split.at] = twice(value);
}
"""
MAIN = """\
#include "acl/acl.h"
#include "aclrtlaunch_put.h"
#include "split.h"
#include "tiling/platform/platform_ascendc.h"
int main() {
    void* y;
    float got;
    Split split{1};
    aclrtMalloc(&y, (16 << 20) + 64, ACL_MEM_MALLOC_HUGE_FIRST);
    int cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    ACLRT_LAUNCH_KERNEL(put)(1, nullptr, cores, &split, y);
    aclrtSynchronizeDevice();
    aclrtMemcpy(&got, 4, (char*)y + (16 << 20) + 4, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    return got != 96;
}
"""


def test_launch_kernel_across_sources_and_a_call_that_we_lack(run, tmp_path):
    files = {"main.cpp": MAIN, "put.cpp": KERNEL, "split.h": "struct Split { int at; };"}
    files["twice.asc"] = "__aicore__ float twice(float value) { return 2 * value; }"
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    sources = [tmp_path / "main.cpp", tmp_path / "put.cpp", tmp_path / "twice.asc"]
    status, (result,) = run(sources)
    assert (status, result.status, result.findings) == (0, "passed", [])

    status, (result,) = run(sources[:1])
    assert "main.cpp:2: no source has a kernel put" in result.message

    sources[0].write_text(MAIN.replace("aclrtSynchronizeDevice()", "aclrtProcessReport(1)"))
    status, (result,) = run(sources)
    assert (status, result.status) == (None, "error")
    assert result.message == "unsupported at main.cpp:12: aclrtProcessReport is not emulated"


LONG = """\
#include "acl/acl.h"
#include "kernel_operator.h"
__global__ void by_threads(int* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ __vector__ void by_tiles(__gm__ int* y) {
    AscendC::GlobalTensor<int> all;
    all.SetGlobalBuffer(y);
    AscendC::LocalTensor<int> tile(AscendC::TPosition::VECCALC, 0, 8);
    AscendC::Duplicate(tile, 1, 8), AscendC::PipeBarrier<PIPE_ALL>();
    for (int i = 0; i < 256; i++) AscendC::DataCopy(all[8 * i], tile, 8);
}
int main() {
    int *y, last;
    aclrtMalloc((void**)&y, 8192, ACL_MEM_MALLOC_HUGE_FIRST);
    by_threads<<<dim3(2), 1024, 0, nullptr>>>(y);
    aclrtMemcpy(&last, 4, y + 2047, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    by_tiles<<<1, 0, nullptr>>>(y);
    aclrtSynchronizeDevice();
    by_tiles<<<1, 0, nullptr>>>(y);
    aclrtMemcpy(&last, 4, y + 2047, 4, ACL_MEMCPY_DEVICE_TO_HOST);
}
"""


def test_the_last_thread_and_the_last_turn_of_a_loop_count_as_uses(ututil, tmp_path):
    (tmp_path / "long.asc").write_text(LONG)
    cases = json.loads(ututil("exec", "long.asc", "--soc", "950", "--json").stdout)["cases"]
    found = [[(each["kind"], each["line"]) for each in case["findings"]] for case in cases]
    assert found == [[("stream-race", 15)], [], [("stream-race", 19)]], cases[-1]["message"]
    done = ututil("diff", "model", "--case", "001_by_threads", "--explain", "y[2047]")
    assert "y[2047] is 1" in done.stdout, done.stderr
