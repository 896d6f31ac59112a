import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.msopst.entries import call_golden, entry
from ututil.cases.case import Random, specs
from ututil.cases.data import make_inputs
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.errors import InputError

FUZZ_FOUR = """
def fuzz_branch():
    four = {"shape": [4]}
    return {"input_desc": {"x": four, "y": four}, "output_desc": {"z": four}}
"""
# Where msopst crashes, drops or mispairs combinations, or refuses what has only one meaning: our count.
DIFFERENT = {
    "two_ranges_all_inputs": 2,
    "two_ranges_one_input": 2,
    "one_input_two_ranges": 2,
    "unnamed_output_two_ranges": 4,
    "dynamic": 2,
    "float64": 1,
    "attr_int_for_float": 1,
    "thr_int": 1,
}


def test_expansion_matches_msopst_where_that_is_sound(shared, load, tmp_path):
    (tmp_path / "fz.py").write_text(FUZZ_FOUR)
    for row in json.loads((shared / "data/msopst/expansion.json").read_text()):
        if row["id"] == "comment":
            continue
        cases = load(row["case"])
        if row["id"] in DIFFERENT:
            assert [case.error for case in cases] == [None] * DIFFERENT[row["id"]], row["id"]
        elif "sub_cases" not in row:
            assert [bool(case.error) for case in cases] == [True], row["id"]
        else:
            for case, real in zip(cases, row["sub_cases"], strict=True):
                assert (case.name, case.error) == (real["case_name"], None)
                assert [
                    slot and (slot.format, list(slot.shape), slot.declared["dtype"], slot.ori_format)
                    for slot in [*case.inputs, *case.outputs]
                ] == [
                    None
                    if t["type"] == "UNDEFINED"
                    else (t["format"], t["shape"], t["type"], t.get("ori_format"))
                    for t in real["input_desc"] + real["output_desc"]
                ]


def some(*values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=2, unique_by=str)


@given(
    some("ND", "NCHW"),
    some([1], [2, 3], []),
    some("int8", "double"),
    some("relu", "beta"),
    some([0, 1], [2, 3]),
)
def test_sub_cases_are_the_plain_product(load, formats, shapes, types, distributions, ranges):
    every = {"format": formats, "shape": shapes, "type": types}
    cases = load(entry(x={"data_distribute": distributions, "value_range": ranges}, every=every))
    product = list(itertools.product(formats, shapes, types, distributions, ranges))
    assert len({case.name for case in cases}) == len(product)
    for case, (layout, shape, dtype, distribution, ends) in zip(cases, product, strict=True):
        tensors = specs([*case.inputs, *case.outputs])
        assert {(t.format, t.shape, t.dtype) for t in tensors} == {(layout, tuple(shape), np.dtype(dtype))}
        assert [t.source for t in case.inputs] == [Random(distribution, tuple(ends)), Random()]


def test_names(load):
    two = {"type": ["float", "int32"]}
    assert [case.name for case in load(entry(), entry(every=two, case_name="U"))] == [
        "T_case_001_ND_float16",
        "U_sub_case_001_ND_float",
        "U_sub_case_002_ND_int32",
    ]
    assert load(entry(st_mode="ms_python_train"))[0].name == "T_case_1_float16"
    assert load(entry(st_mode="ms_python_train", every=two))[1].name == "T_sub_2_int32"


def test_each_dynamic_shape_takes_its_own_typical_shape(load):
    cases = load(entry(every={"shape": [[-1], [7], [-1, 2]], "typical_shape": [[4], [5, 2]]}))
    assert [case.outputs[0].shape for case in cases] == [(4,), (7,), (5, 2)]


def test_values_thresholds_expectations_and_attributes(load, tmp_path):
    (tmp_path / "数据").mkdir()
    np.float16([5, 6, 7, 8]).tofile(tmp_path / "数据/y.bin")
    attrs = [{"name": "eps", "type": "float", "value": 1}, {"name": "a", "type": "list_int", "value": [2]}]
    fields = entry(
        {"value": [1, 2, 3, 4]},
        {"value": "数据\\y.bin"},
        attr=attrs,
        expect="failed",
        error_threshold=[0.1, 0.2],
    )
    (case,) = load({"compile_flag": {}}, fields)
    assert [tensor.data.tolist() for tensor in make_inputs(case, 0)] == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert (repr(case.attrs), case.expect.outcome) == ("{'eps': 1.0, 'a': [2]}", "failure")
    assert (case.rule, case.sources) == (Rule("st", threshold=0.1, outliers=0.2), [tmp_path / "数据/y.bin"])
    assert load(fields, error_threshold=(0.3, 0.0))[0].rule == Rule("st", threshold=0.3, outliers=0.0)


@given(st.text(st.sampled_from('/*"\\,]} 注\n')))
def test_comments_go_and_strings_stay(load, string):
    body = json.dumps(entry(attr=[{"name": "s", "type": "string", "value": string}]))
    (case,) = load(text=f'\ufeff[ // 注释 "\r\n/* a\r\n// b */ {body}, // end\r\n]')
    assert (case.attrs, case.line) == ({"s": string}, 3)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (entry(case_name="../up"), "case_name must be"),
        (entry(x={"type": "flaot"}), "input x: unknown dtype 'flaot'. Did you mean"),
        (entry(x={"type": ["float", "int8"]}), "type has 2 entries in input x but 1 in input y"),
        (entry(x={"type": []}), "input x: type is empty"),
        (entry(z={"format": "a/b"}), "is not a format"),
        (entry(x={"shape": [-1]}), "needs a typical_shape"),
        (entry(x={"shape": [1, [2]]}), "mixes numbers and lists"),
        (entry(x={"shape": "fuzz"}), 'input x: shape is "fuzz", but the case has no fuzz_impl'),
        (entry(x={"value": [1, 2]}), "value has shape [2], but shape is [4]"),
        (entry(x={"value": [1, None, 3, 4]}), "value is not an array of float16"),
        (entry(x={"value": [1, 2, 3, 300], "type": "int8"}), "value is not an array of int8"),
        (entry(x={"value_range": [1]}), "two finite numbers"),
        (entry(x={"data_distribute": "gauss"}), "unknown distribution"),
        (entry(x={"ori_shape": [4]}), "both ori_format and ori_shape"),
        (entry(y={"name": "x"}), "two inputs are named x"),
        (entry(z={"type": "UNDEFINED"}), "every output is UNDEFINED"),
        (entry(attr=[{"name": "n", "type": "int", "value": None}]), "attr n has no value"),
        (entry(attr=[{"name": "n", "type": "int", "value": 1.5}]), "attr n: Expected `int`"),
        (entry(error_threshold=[2, 0]), "threshold must be from 0 to 1"),
        (entry(fuzz_impl="f.py"), "needs fuzz_case_num"),
        (entry(every={"shape": [[1]] * 400, "type": ["int8"] * 400}), "160,000 cases; the limit"),
        (entry(case_name="first"), "same case_name"),
    ],
)
def test_a_bad_case_is_named_and_costs_only_itself(load, fields, message):
    good, bad = load(entry(case_name="first"), fields)
    assert good.error is None
    assert message in bad.error and f"cases.json:{bad.line}: " in bad.error
    assert "/" not in bad.name and bad.name != good.name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("/* a\nb */ [{]", "cases.json:2:8: not valid JSON"),
        ("{}", "a list of objects"),
        ("[" * 10**5, "JSON"),
    ],
    ids=["syntax", "object", "deep"],
)
def test_a_bad_file(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text=text)


@pytest.fixture
def with_golden(load, tmp_path):
    def with_golden(code, reference="g.py:f", **fields):
        (tmp_path / "g.py").write_text(f"import numpy as np\n{code}\n")
        return load(entry(calc_expect_func_file=reference, **fields))[0]

    return with_golden


K = [{"name": "k", "type": "int", "value": 3}]


def test_golden_is_called_by_keyword(with_golden):
    code = """
def AddCustom(k, z, x, **others):
    assert not others and z == {"dtype": "float16", "shape": [4], "format": "ND"} and x["dtype"] == "float"
    return x["value"] * k
"""
    case = with_golden(
        code, "g.py:", x={"value": [1, 2, 3, 4], "type": "float"}, y={"type": "UNDEFINED"}, attr=K
    )
    assert case.inputs[1] is None
    assert call_golden(case)[0].tolist() == [3, 6, 9, 12]


def test_an_output_named_as_an_input_does_not_hide_it(with_golden):
    case = with_golden(
        "f = lambda x, y: [x['value'][None]]", x={"value": [1, 2, 3, 4]}, z={"name": "x"}, attr=K
    )
    assert call_golden(case)[0].tolist() == [1, 2, 3, 4]


def test_outputs_that_the_golden_leaves_out(with_golden):
    outputs = [{"type": dtype, "shape": [1]} for dtype in ("int8", "UNDEFINED", "int8")]
    assert call_golden(with_golden("f = lambda x, y: [1, None, 3]", output_desc=outputs)) == [[1], [3]]
    assert call_golden(with_golden("f = lambda x, y: [1]", output_desc=outputs)) == [[1], None]


@pytest.mark.parametrize(
    ("code", "reference", "message"),
    [
        ("f = lambda x, y, kk=1: 0", "g.py:f", r"takes \(x, y, kk\), but .* \(x, y, z, k\)"),
        ("f = lambda x, y: np.ones((2, 2))", "g.py:f", r"shape \[2, 2\] for z"),
        ("f = lambda x, y: [np.ones(4)] * 2", "g.py:f", "2 array"),
        ("f = lambda x, y: None", "g.py:f", "returned None"),
        ("f = lambda x, y: 1 / 0", "g.py:f", "g.py:2: ZeroDivisionError"),
        ("", "g.py", "names no function"),
        ("", "gone.py:f", "cannot read .*gone.py"),
    ],
)
def test_a_bad_golden(with_golden, code, reference, message):
    with pytest.raises(InputError, match=message):
        call_golden(with_golden(code, reference, attr=K))


def test_every_fuzz_result_keeps_its_own_values(load, tmp_path):
    (tmp_path / "f.py").write_text("""
import itertools
import numpy as np
sizes = itertools.count(1)
def one(n):
    shape = {"shape": (np.int64(n),)}
    inputs = {"x": shape | {"value": np.arange(n)}, "y": shape}
    return {"input_desc": inputs, "output_desc": {"z": shape}, "attr": {"k": {"value": np.int8(n)}}}
def two():
    return [one(next(sizes)), one(next(sizes))]
""")
    fields = {"every": {"shape": "fuzz"}, "fuzz_impl": "f.py:two", "fuzz_case_num": 2}
    cases = load(entry({"value": "fuzz"}, attr=[K[0] | {"value": "fuzz"}], **fields))
    assert [(case.name, case.attrs["k"], case.inputs[0].source.tolist()) for case in cases] == [
        (f"T_fuzz_case_00{n}_ND_float16", n, list(range(n))) for n in (1, 2, 3, 4)
    ]
    assert "has no ['input_desc']['y']['type']" in load(entry(y={"type": "fuzz"}, **fields))[0].error
