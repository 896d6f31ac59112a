"""Tracing an output element back to the inputs."""

import msgspec
import numpy as np
import pytest

from tests.emulator.harness import CPP_HEADER, launch_of
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Manifest, TensorFile, TensorRecord, digest
from ututil_simulators.device.emulate import emulate
from ututil_simulators.device.explain import explain
from ututil_simulators.emulator.explain import recording

PRELUDE = """\
from ututil import ascendc as ac
def kernel(x, z, scale):
    pipe, plain = ac.TPipe(), ac.TBuf()
    pipe.InitBuffer(plain, 4096)
    a = plain.Get(ac.float32)
    b, c = a[256], a[512]
    ac.DataCopy(a, x, 64)
    ac.PipeBarrier(ac.PIPE_ALL)
"""
STORE = "    ac.PipeBarrier(ac.PIPE_ALL)\n    ac.DataCopy(z, b, 56)\n"
X = np.arange(1, 65, dtype=np.float32)


def run(folder, name, source, scale=3.0):
    """The manifest of a run, as it comes back from its file."""
    (folder / name).write_text(source)
    launch = launch_of(folder / name, {"x": X}, {"z": ("float32", 64)}, kernel_args=[scale])
    result = emulate(launch, folder)
    records = []
    for tensor, role, data in (("x", "input", X), ("z", "output", result.outputs["z"])):
        data.tofile(folder / f"{tensor}.bin")
        file = TensorFile(f"{tensor}.bin", "float32", (64,), digest(data))
        records.append(TensorRecord(name=tensor, role=role, file=file))
    manifest = Manifest(
        name="case",
        op_type="Op",
        mode="pv",
        soc="",
        simulator="emulator",
        block_dim=1,
        seed=0,
        tensors=records,
    )
    manifest.replay = result.replay
    return msgspec.json.decode(msgspec.json.encode(manifest), type=Manifest)


def trace(folder, lines, index, **options):
    source = PRELUDE + "".join(f"    {line}\n" for line in lines) + STORE
    return explain(folder, run(folder, "kernel.py", source, **options), "z", index)


def leaves(explanation):
    operands = [operand for step in explanation.steps for operand in step.operands]
    return {(each.origin, each.place, each.index, each.value) for each in operands if each.step is None}


@pytest.mark.parametrize("room", [1 << 20, 0], ids=["values kept at once", "values fetched by a replay"])
def test_an_element_leads_through_each_line_to_its_inputs(tmp_path, monkeypatch, room):
    monkeypatch.setattr(recording, "_KEPT_BYTES", room)

    explanation = trace(tmp_path, ["ac.Muls(b, a, scale, 64)", "ac.Add(b, b, a[8], 56)"], 5)

    assert [(step.call, step.line, step.result.value) for step in explanation.steps] == [
        ("DataCopy", 12, "32.0"),
        ("Add", 10, "32.0"),
        ("Muls", 9, "18.0"),
        ("DataCopy", 7, "14.0"),
        ("DataCopy", 7, "6.0"),
    ]
    assert leaves(explanation) == {("input", "x", 5, "6.0"), ("input", "x", 13, "14.0")}
    assert explanation.first_nonfinite is None


def test_an_element_that_nothing_wrote_has_no_steps(tmp_path):
    assert trace(tmp_path, ["ac.Muls(b, a, scale, 64)"], 60).steps == []


def test_unwritten_memory_is_named_as_the_origin(tmp_path):
    explanation = trace(tmp_path, ["ac.Add(b, a, c, 64)"], 2)

    assert ("unwritten", "VECCALC buffer of line 4", 514, "nan") in leaves(explanation)
    assert explanation.steps[explanation.first_nonfinite].call == "Add"


def test_a_nan_made_of_an_infinite_input_is_charged_to_the_step_that_made_it(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "X", np.full(64, np.inf, np.float32))

    explanation = trace(tmp_path, ["ac.Muls(b, a, 0.0, 64)", "ac.Abs(b, b, 64)"], 2)

    assert explanation.steps[explanation.first_nonfinite].call == "Muls"


def test_inf_is_chased_to_its_line_past_the_steps_that_are_shown(tmp_path):
    lines = ["ac.Muls(b, a, scale, 64)", "ac.Exp(b, b, 64)", "for _ in range(200): ac.Adds(b, b, 1.0, 64)"]

    explanation = trace(tmp_path, lines, 40)

    origin = explanation.steps[explanation.first_nonfinite]
    assert (origin.call, origin.line, origin.operands[0].value) == ("Exp", 10, "123.0")
    assert explanation.left_out > 0


def test_a_sum_shows_its_largest_terms_and_a_scalar_links_to_its_load(tmp_path):
    lines = ["ac.ReduceSum(c, a, c[64], 64)", "ac.Muls(b, a, c.GetValue(0), 64)"]

    steps = {step.call: step for step in trace(tmp_path, lines, 0).steps}

    assert [operand.value for operand in steps["Muls"].operands] == ["1.0", "2080.0"]
    assert steps["Muls"].guessed
    assert [operand.index for operand in steps["ReduceSum"].operands] == [61, 62, 63]
    assert steps["ReduceSum"].more_operands == 61


def test_select_follows_only_the_side_it_took(tmp_path):
    lines = [
        "mask = c.ReinterpretCast(ac.uint8)",
        "ac.CompareScalar(mask, a, 10.0, 'GT', 64)",
        "ac.Select(b, mask, a, a[8], 'VSEL_TENSOR_TENSOR_MODE', 56)",
    ]

    explanation = trace(tmp_path, lines, 3)

    assert [(each.dtype, each.value) for each in explanation.steps[1].operands] == [
        ("bit", "0"),
        ("float32", "12.0"),
    ]
    assert leaves(explanation) == {("input", "x", 3, "4.0"), ("input", "x", 11, "12.0")}


def test_a_scalar_store_shows_what_was_loaded_just_before(tmp_path):
    source = """extern "C" __global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR z, float scale) {
        auto *to = (__gm__ float*)z, *in = (__gm__ float*)x;
        for (int i = 0; i < 32; i++) to[i] = in[i] + scale * in[63 - i];
    }"""

    explanation = explain(tmp_path, run(tmp_path, "kernel.cpp", CPP_HEADER + source, np.inf), "z", 7)

    assert [(step.line, step.guessed, step.result.value) for step in explanation.steps] == [(5, True, "inf")]
    assert leaves(explanation) == {("input", "x", 7, "8.0"), ("input", "x", 56, "57.0")}
    assert explanation.first_nonfinite == 0


@pytest.mark.parametrize(
    ("file", "message"), [("kernel.py", r"kernel\.py has changed"), ("x.bin", r"stale data: .*x\.bin")]
)
def test_a_changed_kernel_or_input_is_refused(tmp_path, file, message):
    manifest = run(tmp_path, "kernel.py", PRELUDE + STORE)
    with (tmp_path / file).open("ab") as changed:
        changed.write(b"\n")

    with pytest.raises(InputError, match=message):
        explain(tmp_path, manifest, "z", 0)


def test_a_replay_with_another_result_is_refused(tmp_path):
    source = f"{PRELUDE}    ac.Muls(b, a, float(open({str(tmp_path / 'factor')!r}).read()), 64)\n{STORE}"
    (tmp_path / "factor").write_text("2")
    manifest = run(tmp_path, "kernel.py", source)
    (tmp_path / "factor").write_text("3")

    with pytest.raises(InputError, match="gives another z"):
        explain(tmp_path, manifest, "z", 0)
