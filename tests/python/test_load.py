"""`ututil.load`."""

import asyncio
import json
import shutil

import ml_dtypes
import numpy as np
import pytest

import ututil
from tests.conftest import ROOT

EXAMPLES = ROOT / "examples"
X = np.linspace(-4, 4, 300, dtype=np.float32).reshape(3, 100)

MOODS = """#include "kernel_operator.h"
using namespace AscendC;
struct Plan { int32_t count; float add; };
extern "C" __global__ __aicore__ void moods(GM_ADDR x, GM_ADDR y, int32_t mood, Plan plan) {
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x);
    out.SetGlobalBuffer((__gm__ float*)y);
    printf("mood %d\\n", mood);
    if (mood == 1) __builtin_trap();
    for (volatile int turn = 0; mood == 2;) turn = 1;
    for (int i = 0; i < plan.count; i++) out.SetValue(i, in.GetValue(i) + plan.add);
}
"""
COPY = """from ututil import ascendc as ac

def copy(x, y, count=16):
    pipe, buffer = ac.TPipe(), ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buffer, 256)
    local = buffer.Get(x.dtype)
    ac.DataCopy(local, x, count)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(y, local, count)
"""


@pytest.fixture(scope="module")
def scaled_add():
    return ututil.load(EXAMPLES / "scaled_add")


@pytest.fixture(scope="module")
def moods(tmp_path_factory):
    path = tmp_path_factory.mktemp("moods") / "moods.cpp"
    path.write_text(MOODS)
    return path


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "mover.py").write_text(COPY)
    return tmp_path / "mover.py"


def test_operators_chain_and_leave_no_files(scaled_add, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = scaled_add(scaled_add(X, X, alpha=2), x2=X[::-1])
    assert type(y) is np.ndarray
    np.testing.assert_allclose(y, 3 * X + X[::-1], atol=1e-5)
    run = ututil.run_of(y)
    assert (run.block_dim, run.tiling) == (4, {"count": 300, "alpha": 1.0})
    assert sum(core.gm_bytes_written for core in run.profile().cores) == 1200
    assert sum(core.elements for core in run.compare(y).cores) == 300
    assert not any(tmp_path.iterdir())


def test_out_is_written_and_may_be_an_input(scaled_add):
    y = np.zeros((100, 3), np.float32).T
    assert scaled_add(X, X, out=y) is y
    assert scaled_add(y, X, out=y) is y
    np.testing.assert_allclose(y, 3 * X, atol=1e-5)


def test_bad_calls_say_why(scaled_add, moods):
    with pytest.raises(ututil.Refusal, match="x1 is float64"):
        scaled_add(X.astype(float), X)
    with pytest.raises(TypeError, match="Did you mean alpha"):
        scaled_add(X, X, alfa=1)
    with pytest.raises(TypeError, match="x2 must be a NumPy array"):
        scaled_add(X, 2.0)
    with pytest.raises(ututil.InputError, match=r"\(x, y, mood, plan\), and plan was not given"):
        ututil.load(moods).launch(X, X, 0)
    with pytest.raises(ututil.InputError, match="Did you mean scaled_add"):
        ututil.load(EXAMPLES / "scaled_ad")


def test_an_output_that_is_not_written_in_full_raises(tmp_path):
    folder = shutil.copytree(EXAMPLES / "scaled_add", tmp_path / "op", ignore=lambda *_: ["tests"])
    host = folder / "op_host/scaled_add_def.cpp"
    host.write_text(host.read_text().replace("shape.GetShapeSize()", "shape.GetShapeSize() - 4"))
    with pytest.raises(ututil.KernelError, match=r"no core wrote y\[296:300\]") as caught:
        ututil.load(folder)(X, X)
    assert caught.value.findings[0].line


def test_assert_close_names_the_core_and_line(tmp_path):
    x, y = np.ones((8, 1024), np.float32), np.empty((8, 1024), np.float32)
    run = ututil.load(EXAMPLES / "faulty/scale_rows.cpp").launch(x, y, block_dim=8)
    expected = x * np.arange(1, 9)[:, None]
    x[:] = 0  # the run has its own copy
    with pytest.raises(AssertionError, match=r"scale_rows\.cpp:32"):
        ututil.assert_close(y.ravel(), expected.ravel())
    assert run.outputs == ("y",)
    assert [core.core for core in run.compare(expected).cores if core.mismatches] == [5]
    y[0] = 7
    with pytest.raises(AssertionError) as caught:
        ututil.assert_close(y, expected)
    assert "scale_rows.cpp" not in str(caught.value)


def test_a_saved_run_is_one_for_the_commands(copy, tmp_path, request):
    x = np.arange(16, dtype=np.float32)
    ututil.load(copy).launch(x, np.zeros_like(x)).save(tmp_path, y=-x)
    (case,) = json.loads(request.getfixturevalue("ututil")("diff", "--json").stdout)["cases"]
    assert (case["status"], case["outputs"][0]["first_mismatch"]["line"]) == ("failed", 9)


@pytest.mark.parametrize(("mood", "kind", "line"), [(1, "crash", 9), (2, "timeout", 10)])
def test_the_interpreter_outlives_a_kernel(moods, mood, kind, line, capsys):
    y, plan = np.zeros(4, np.float32), {"count": 4, "add": 1.0}
    run = ututil.load(moods).launch(y, y, 0, plan=plan)
    assert [entry.text for entry in run.printed] == ["mood 0\n"]
    assert "mood 0" in capsys.readouterr().out
    with pytest.raises(ututil.KernelError) as caught:
        ututil.load(moods, timeout=3 if kind == "timeout" else None).launch(y, y, mood, plan)
    assert caught.value.findings[0].kind == kind
    assert caught.value.findings[0].line in (line, None)  # none if a busy machine took the time
    ututil.load(moods).launch(y, y, 0, plan)
    assert y.tolist() == [2] * 4


def test_warnings_are_python_warnings(copy):
    x = np.arange(16, dtype=np.float32)
    with pytest.warns(ututil.KernelWarning, match="truncation") as caught:
        ututil.load(copy).launch(x, x.copy(), 9)
    assert (caught[0].filename, caught[0].message.finding.line) == (str(copy), caught[0].lineno)
    with pytest.raises(ututil.KernelError):
        ututil.load(copy, strict=True).launch(x, x.copy(), 9)
    run = ututil.load(copy, strict=True, waive=[{"kind": "truncation"}]).launch(x, x.copy(), 9)
    assert run.findings[0].waived


def test_an_edit_is_seen_at_the_next_call(moods, tmp_path):
    path = tmp_path / "moods.cpp"
    path.write_text(MOODS)
    kernel, y = ututil.load(path), np.ones(1, np.float32)
    first = kernel.launch(y, y, 0, {"count": 1, "add": 2})
    path.write_text(MOODS.replace("+ plan.add", "* plan.add"))
    kernel.launch(y, y, 0, {"count": 1, "add": 2})
    assert y[0] == 6
    with pytest.raises(ututil.InputError, match="has changed"):
        first.profile()


def test_writes_that_would_be_lost_are_refused(copy):
    kernel, x = ututil.load(copy), np.arange(24, dtype=np.float32)
    with pytest.raises(ututil.InputError, match="overlaps"):
        kernel.launch(x[:16], x[8:])
    with pytest.raises(ututil.InputError, match="read-only"):
        kernel.launch(x, np.frombuffer(bytes(64), np.float32))


def test_it_works_inside_an_event_loop(copy):
    x, y = np.arange(16).astype(ml_dtypes.bfloat16), np.zeros(16, ml_dtypes.bfloat16)

    async def cell():
        ututil.load(copy).launch(x, y)

    asyncio.run(cell())
    assert (x == y).all()


def test_torch_in_and_out(scaled_add, copy):
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(X).requires_grad_()
    y = scaled_add(x, x.flip(0), alpha=0.5)
    torch.testing.assert_close(y, x + 0.5 * x.flip(0))
    with pytest.raises(AssertionError, match=r"scaled_add\.cpp:\d+"):
        ututil.assert_close(y.view(-1), x.view(-1))
    source, target = torch.arange(16.0).bfloat16(), torch.zeros(16, 2, dtype=torch.bfloat16)
    ututil.load(copy).launch(source, target[:, 1])
    assert target[:, 1].equal(source) and not target[:, 0].any()
