"""Cases that could not fail, or could not pass: default ranges, blind goldens, noise, and rules by output."""

import json

import pytest

KERNEL = """\
import numpy as np
from ututil import ascendc as ac

def formula(x, y, z, spare=None, text=""):
    a, b = (np.array([each.GetValue(i) for i in range(each.GetSize())], each.dtype) for each in (x, y))
    with np.errstate(all="ignore"):
        values = np.ravel(eval(text))
    for out in filter(lambda each: each is not None, (z, spare)):
        for i in range(out.GetSize()):
            out.SetValue(i, values[i])
"""


@pytest.fixture
def run(project):
    project.write("formula.py", KERNEL)

    def run(kernel, golden, *, x="", outputs='{name = "z"}', keys="", dtype="float32"):
        project.write("golden.py", f"import numpy as np\ndef f(a, b):\n    return {golden}\n")
        if outputs.count("name") == 1:
            project.write("formula.py", KERNEL.replace("spare=None, ", "").replace("(z, spare)", "[z]"))
        table = f"""
            [[case]]
            kernel = "formula.py"
            block_dim = 1
            dtype = "{dtype}"
            shape = [128]
            inputs = [{{name = "x"{x}}}, {{name = "y"}}]
            outputs = [{outputs}]
            kernel_args = {{text = "{kernel}"}}
            {'golden = "golden.py:f"' if golden else ""}
            {keys}
        """
        return project.run(project.write("ututil.toml", table))[0]

    return run


@pytest.mark.parametrize(
    ("kernel", "golden", "dtype", "status"),
    [
        ("a", "abs(a)", "float32", "failed"),
        ("a", "abs(a)", "int32", "failed"),
        ("np.minimum(a, 1)", "a", "float16", "failed"),
        ("np.log(a) + abs(b)", "np.log(a) + b", "float32", "failed"),  # only x stays positive
        ("np.log(np.minimum(a, 1))", "np.log(a)", "float32", "failed"),
        ("np.nan_to_num(np.sqrt(a))", "np.sqrt(a)", "float32", "passed"),
        ("np.nan_to_num(np.arcsin(a))", "np.arcsin(a)", "float32", "passed"),
        ("np.nan_to_num(np.arccosh(a))", "np.arccosh(a)", "float32", "passed"),
        ("a // np.maximum(b, 1)", "a // b", "int32", "passed"),
        ("a[abs(b)]", "a[b]", "int32", "passed"),
    ],
)
def test_default_ranges_are_as_wide_as_the_golden_takes(run, kernel, golden, dtype, status):
    result = run(kernel, golden, dtype=dtype)
    assert result.status == status, result.message


def test_nan_against_nan_from_finite_inputs_compares_nothing(run):
    negative = ", value_range = [-2, -1]"
    result = run("np.log(a)", "np.log(a)", x=negative)
    assert result.status == "error" and "nothing was compared" in result.message
    assert run("a", "np.log(a)", x=negative).status == "failed"
    assert run("a + b", "a + b", x=", value = nan").status == "passed"


def test_a_vendors_case_keeps_its_range_and_is_told_what_it_cannot_see(project):
    file = project.cases("""
        zero = [tensor("input"), tensor("input", value_range=[0, 0]), tensor("output")]
        case("copy", lambda x, y, z: abs(x["value"]), params=zero)
        case("constant", lambda x, y, z: np.sign(x["value"]))
        case("sound")
    """)
    copy, constant, sound = project.run(file)
    assert copy.status == "passed" and "equals x" in copy.notes[0]
    assert "is constant (1.0)" in constant.notes[0] and not sound.notes


@pytest.mark.parametrize(
    ("kernel", "golden", "status"),
    [
        (
            "(a / 3 * 3 - a) * 0.7 + (b / 7 * 7 - b) * 0.3",
            "((a + b) - a - b) * 0.7 + (b / 3 * 3 - b) / 9",
            "passed",
        ),
        (
            "np.sin(a) ** 2 + np.cos(a) ** 2 - 1",
            "(np.sin(a * 1.0, dtype=float) ** 2 + np.cos(a, dtype=float) ** 2 - 1) / 3",
            "passed",
        ),
        ("-1e-8 * a", "1e-8 * a", "failed"),
    ],
)
def test_the_golden_tells_noise_from_small_values(run, kernel, golden, status):
    result = run(kernel, golden)
    assert result.status == status, result.message


def test_a_long_sum_may_cancel(run):
    total, one = "np.sum(a - 0.999 * a[::-1], keepdims=True, dtype=float) / 99", '{name = "z", shape = [1]}'
    in_half = "np.cumsum(a - np.float16(0.999) * a[::-1])[-1] / 99"
    assert run(in_half, total, outputs=one, dtype="float16").status == "passed"


def test_a_small_mean_is_not_taken_for_cancellation(run):
    mean, one = "1e-7 * np.mean(abs(a), keepdims=True, dtype=float)", '{name = "z", shape = [1]}'
    assert run(f"-{mean}", mean, outputs=one).status == "failed"


def test_each_output_may_have_a_rule(run):
    outputs = '{name = "z", rule = {rtol = 0.1, atol = 0}}, {name = "spare"}'
    result = run("1.05 * a", "a, a", outputs=outputs)
    assert [output.passed for output in result.outputs] == [True, False]


def test_an_ignored_output_needs_no_file(run, project):
    (project.root / "z.bin").write_bytes(bytes(512))
    outputs = '{name = "z", file = "z.bin"}, {name = "spare"}'
    assert run("0 * a", "", outputs=outputs, keys='ignore_outputs = ["spare"]').status == "passed"


def test_our_keys_are_not_lost_in_the_vendors_formats(project):
    file = project.cases("""
        case("misplaced", int_tolerance=1)
        case("misspelt", ignore_output="z")
        case("tensor", params=[tensor("input"), tensor("input"), tensor("output", int_tolerance=1)])
        case("input", params=[tensor("input", rule="exact"), tensor("input"), tensor("output")])
        case("fine", params=[tensor("input"), tensor("input"), tensor("output", rule="exact")], owner="qa")
    """)
    *refused, fine = project.run(file)
    for result, words in zip(
        refused, ["inside `rule`", "ignore_outputs?", "inside `rule`", "an input"], strict=True
    ):
        assert result.status == "error" and words in result.message
    assert fine.outputs[0].rule == "exact"

    tensor = {"name": "x", "type": "float", "shape": [16]}
    entry = {
        "case_name": "a",
        "op": "Add",
        "input_desc": [tensor],
        "output_desc": [tensor | {"rule": "exact"}],
    }
    good, bad = project.load(
        project.write("c.json", json.dumps([entry, entry | {"case_name": "b", "ulps": 2}]))
    )
    assert good.outputs[0].rule.name == "exact" and "inside `rule`" in bad.error
