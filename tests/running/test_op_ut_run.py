import sys
from pathlib import Path

import numpy as np
import pytest

from tests.running.conftest import KERNEL
from ututil.cases.data import make_inputs
from ututil.running import tasks
from ututil.settings import load_settings
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import read_manifest


def test_names(project):
    cases = project.load(
        project.cases("""
        case("a"); case(); case("a"); case(); case("a"); case("b", op_imply_type="dynamic")
        def own_check(soc): pass
        ut_case.add_cust_test_func("all", own_check)
        ut_case.run("Ascend910A")
        """)
    )
    assert [case.name for case in cases] == [
        "add_pre_static_a",
        "add_pre_static_test_add_auto_case_name_1",
        "add_pre_static_a__1",
        "add_pre_static_test_add_auto_case_name_2",
        "add_pre_static_a__2",
        "add_dynamic_b",
        "own_check",
    ]
    assert "op_test_frame" not in sys.modules
    assert not list(project.root.rglob("__pycache__"))


def test_the_vendors_capture_loads(project, shared):
    cases = project.load(shared / "data/op_ut_run/test_add_custom_impl.py")
    assert [case.short_name for case in cases] == ["good", "bad_precision", "bad_compile"]
    assert (cases[0].rule.rtol, cases[0].outputs[0].name, cases[0].outputs[0].shape) == (0.005, "z", (8, 16))


def test_a_run_leaves_op_ut_runs_tree(project):
    (result,) = project.run(project.cases('case("one")'), seed=7)
    assert (result.status, result.seed, result.dump_dir) == ("passed", 7, "model/pv/add/add_pre_static_one")
    x, y, z, expected = (
        np.fromfile(f"data/add/Ascend910B1/add_pre_static_one_{label}.bin", "float32")
        for label in ("input0", "input1", "output0", "expect_output0")
    )
    assert x.size == 16 and (x + y == z).all() and (z == expected).all()
    assert len(list(Path(".ututil/store").rglob("*.h5"))) == 1


def test_the_golden_is_called_as_op_ut_run_calls_it(project):
    path = project.cases("""
    def golden(x, absent, pair, unseen, z, axis, nothing, *, scale):
        assert (absent, axis, nothing, scale, unseen) == (None, [1], None, 2, {"dtype": "int8"})
        assert x["shape"] == [-1] and x["mine"] == "kept" and x["value"].shape == (16,)
        assert (z["value"] == x["value"] + pair[0]["value"]).all()
        x["value"] += pair[0]["value"]
        return (x["value"],)
    x = tensor("input", shape=[-1], run_shape=[16], mine="kept")
    params = [x, None, [tensor("input")], {"dtype": "int8"}, tensor("output"), [1], None]
    case(golden=golden, params=params, addition_params={"scale": 2})
    """)
    (result,) = project.run(path)
    assert (result.status, result.message) == ("passed", "")


def test_where_input_data_comes_from(project):
    np.arange(20, dtype="float32").tofile("x.bin")
    path = project.cases("""
    twice = tensor("input")
    given = tensor("input", value=np.full(16, 2.0))
    saved = tensor("input", data_path="x.bin", value=np.ones(16))
    case(params=[saved, given, twice, twice, tensor("output")])
    given["shape"] = [3]
    """)
    from_file, given, first, second = (tensor.data for tensor in make_inputs(project.load(path)[0], 0))
    assert from_file.tolist() == list(range(16))
    assert given.dtype == "float32" and given.tolist() == [2] * 16
    assert (first == second).all()


def test_random_numbers_of_the_file_itself_repeat(project):
    path = project.cases("case(str(np.random.rand()))")
    assert project.load(path)[0].name == project.load(path)[0].name != project.load(path, seed=1)[0].name


@pytest.mark.parametrize(
    ("dtype", "shape", "count"), [("float32", [], 1), ("bfloat16", [0, 3], 0), ("int32", [16], 16)]
)
def test_unusual_tensors(project, dtype, shape, count):
    params = f"[tensor(role, {dtype!r}, {shape}) for role in ('input', 'input', 'output')]"
    (result,) = project.run(project.cases(f"case(params={params}, kernel_args=[0, {count}])"))
    assert (result.status, result.outputs[0].elements) == ("passed", count)


def test_tiling_by_name_or_by_function(project):
    project.write(
        "tiled.py",
        """
        def tiled(x, y, z, tiling):
            for i in range(tiling.count):
                z.SetValue(i, x.GetValue(i) + y.GetValue(i))
        """,
    )
    path = project.cases("""
    for tiling in ({"count": np.int32(16)}, lambda params, cores: {"count": params[0]["shape"][0] * cores},
                   lambda x, y, z, cores: {"count": x["value"].size - cores}):
        case(kernel="tiled.py", tiling=tiling)
    """)
    results = project.run(path)
    assert [(result.status, result.tiling["count"]) for result in results] == [
        ("passed", 16),
        ("passed", 16),
        ("failed", 15),
    ]


def test_rules_waivers_and_named_goldens(project):
    path = project.cases("""
    case(kernel_args={"bias": 0.01})
    case(kernel_args={"bias": 0.01}, precision_standard=PrecisionStandard(0.1, 0.1))
    case(kernel_args={"bias": 0.01}, rule={"rtol": 0, "atol": 0.02})
    case(golden="numpy.add", waive=[{"kind": "pipe-race", "line": 3}], expect="failed")
    """)
    results = project.run(path)
    assert [result.status for result in results] == ["failed", "passed", "passed", "passed"]
    manifest = read_manifest(Path(results[3].dump_dir))
    assert (manifest.waivers[0].line, manifest.tensors[-1].expected.dtype) == (3, "float64")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("case(golden=None)", "nothing was compared"),
        ("case(golden=lambda x, y, z: None)", "it returned None"),
        ("case(golden=lambda x, y, z: z['value'])", "returns the kernel's own result for z"),
        ("case(golden=lambda x, y, z: z.get('value').astype('f8'))", "the kernel's own result for z"),
        ("case(golden=lambda x, y, z: z.copy()['value'] + 0)", "the kernel's own result for z"),
        ("case(golden=lambda x, y, z: dict(z.items())['value'] + 0)", "own result for z"),
        ("case(golden=lambda x, y, z: list(z.values())[-1] + 0)", "own result for z"),
        ("case(golden=lambda x, y, z: next(reversed(z.values())) + 0)", "own result for z"),
        ("case(golden=lambda x, y, z: z.pop('value') + 0)", "own result for z"),
        ("case(golden=lambda x, y, z: z.setdefault('value') + 0)", "own result for z"),
        ("import copy; case(golden=lambda x, y, z: copy.deepcopy(z)['value'])", "own result for z"),
        ("import pytest; case(golden=lambda x, y, z: pytest.skip('no torch'))", "Skipped: no torch"),
        ("case(ignore_outputs='z')", "nothing was compared"),
        ("case(ignore_outputs='w')", "there is no output 'w', only z"),
        ("case(golden=lambda x, y, z: x['value'][:8])", "returned shape [8] for z, which is declared [16]"),
        ("case(golden=lambda x, y, z: [x['value']] * 2)", "returned 2 array(s), but the case has 1 output"),
        ("case(golden=lambda x, y, z: 'text')", "not an array of numbers"),
        ("case(golden=lambda x, y, z: 1 / 0)", "test_add_impl.py:17: ZeroDivisionError"),
        ("import sys; case(golden=lambda x, y, z: sys.exit(0))", "it called exit(0)"),
        ("case(golden='numpy.plus')", "cannot find 'numpy.plus'"),
        ("case(params=[tensor('input'), tensor('output')])", "does not fit"),
        ("case(params=[tensor('input'), tensor(None)])", "no tensor has param_type 'output'"),
        (
            "case(params=[tensor('output', 'flaot16')])",
            "params[0] (x): unknown dtype 'flaot16'. Did you mean",
        ),
        ("case(params=[tensor('output', shape=[-1])])", "give the real one as run_shape"),
        ("case(block_dim='8')", "test_add_impl.py:15: block_dim: Expected `int`"),
        ("case(kernel='gone.cpp')", "gone.cpp does not exist"),
        ("ut_case.op_type = 'SubCustom'; case()", "no kernel for SubCustom: there is no sub_custom.cpp"),
        ("ut_case.add_case('all', {'params': [tensor('output')]})", "add_case only compiles"),
    ],
)
def test_a_bad_case_is_an_error_with_one_message(project, body, message):
    (result,) = project.run(project.cases(body))
    assert result.status == "error"
    assert message in result.message


def test_a_golden_may_compute_into_the_output(project):
    path = project.cases("""
    def golden(x, y, z):
        return np.add(x["value"], y["value"], out=z["value"])
    case(golden=golden); case(golden=golden, kernel_args=[1])
    """)
    assert [result.status for result in project.run(path)] == ["passed", "failed"]


def test_a_custom_test_function_gets_the_chip(project):
    path = project.cases("""
    def wants_310p(soc):
        assert soc == "Ascend310P3"
    ut_case.add_cust_test_func(test_func=wants_310p)
    """)
    assert [project.run(path, soc=soc)[0].status for soc in ("310P3", "910B1")] == ["skipped", "failed"]


def test_an_output_goes_uncompared_only_if_the_case_says_so(project):
    project.write("add.py", KERNEL.replace("z, bias", "z, spare, bias"))
    path = project.cases("""
    params = [tensor("input"), tensor("input"), tensor("output"), tensor("output")]
    for ignored in ([], "spare"):
        case(golden=lambda x, y, z, spare: [add(x, y, z), None], params=params, ignore_outputs=ignored)
    """)
    silent, declared = project.run(path)
    assert (silent.status, "gives nothing for spare" in silent.message) == ("error", True)
    assert (declared.status, declared.notes) == ("passed", ["not compared, as the case asks: spare"])


def test_a_golden_may_look_at_the_kernels_result(project):
    path = project.cases("""
    case(golden=lambda x, y, z: add(x, y, z).reshape(z["value"].shape))
    case(golden=lambda x, y, z: np.where(np.isclose(z["value"], add(x, y, z)), z["value"], add(x, y, z)))
    """)
    assert [result.status for result in project.run(path)] == ["passed", "passed"]


def test_a_rerun_replaces_the_dumps_and_nothing_else(project):
    (first,) = project.run(project.cases('case("a")'), block_dim=4)
    folder = Path(first.dump_dir)
    assert list(folder.glob("core3*"))
    (folder / "notes.dump").write_text("mine")
    project.run(project.cases('case("a")'), block_dim=2)
    assert not list(folder.glob("core3*"))
    project.run(project.cases('case("a", kernel="gone.py")'))
    assert sorted(path.name for path in folder.iterdir()) == ["manifest.json", "notes.dump"]
    assert "gone.py" in read_manifest(folder).error
    (folder / "manifest.json").write_text('{"mine": 1}')
    with pytest.raises(InputError, match="is not ututil's"):
        project.run(project.cases('case("a")'))
    assert (folder / "manifest.json").read_text() == '{"mine": 1}'


def test_a_name_cannot_leave_the_tree(project):
    results = project.run(project.cases('case("/../../../x"); case("_.._.._.._x"); case("长" * 200)'))
    assert [result.status for result in results] == ["passed"] * 3
    assert len(list(Path("model/pv/add").iterdir())) == 3


def test_each_folder_sees_its_own_modules_as_they_are_now(project):
    for folder, value in (("a", 1), ("b", 2), ("a", 3)):
        project.write(f"{folder}/helper.py", f"VALUE = {value}")
        project.write(f"{folder}/common/deep.py", f"VALUE = {value}")
        body = (
            "import helper; from common import deep; case(f'{helper.VALUE}{deep.VALUE}', kernel='../add.py')"
        )
        path = project.cases(body, f"{folder}/test_add_impl.py")
        assert project.load(path)[0].short_name == f"{value}{value}"
    settings = load_settings()
    project.write("a/late.py", "")
    path.write_text(path.read_text() + "\ndef golden():\n    import late")
    sources = tasks.sources(project.jobs(path, settings)[0], settings)
    assert {str(file.relative_to(project.root)) for file in sources} == {
        "a/test_add_impl.py",
        "a/helper.py",
        "a/late.py",
        "a/common/deep.py",
        "add.py",
    }


def test_tbe_cases_are_skipped_with_the_reason(project):
    text = """
    from op_test_frame.ut import BroadcastOpUT
    ut_case = BroadcastOpUT("Add", "impl.dynamic.add")
    ut_case.add_broadcast_case("all", ["float16", (2,), "ND"], None, None, RuntimeError, "odd")
    ut_case.add_broadcast_case_simple("all", ["float16", "int32"], (2,), (2,))
    """
    cases = project.load(project.write("test_a_impl.py", text))
    assert (len(cases), cases[0].name) == (3, "Add_dynamic_odd")
    assert all("TBE" in case.skip for case in cases)
    (case,) = project.load(project.write("test_b_impl.py", "\n    import te" + text))
    assert "No module named 'te'" in case.skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = (", ":1: SyntaxError"),
        ("\nimport gone", ":2: ModuleNotFoundError"),
        ("", "defines no `ut_case`"),
    ],
)
def test_a_file_that_does_not_load(project, text, message):
    with pytest.raises(InputError, match=message):
        project.load(project.write("test_a_impl.py", text))


def test_a_file_as_windows_saves_it(project):
    text = project.cases('case("加")  # 注释').read_text()
    path = project.root / "算子/Test_Add_Impl.py"
    project.write(
        "算子/op_kernel/Add.py", (project.root / "add.py").read_text().replace("def add", "def Add")
    )
    path.write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    assert [(result.name, result.status) for result in project.run(path)] == [("add_pre_static_加", "passed")]


def test_a_file_that_adds_cases_forever_is_stopped(project, monkeypatch):
    monkeypatch.setattr("ututil.cases.op_ut_run.frame.MAX_CASES_PER_FILE", 50)
    with pytest.raises(InputError, match="more than 50 cases"):
        project.load(project.cases("while True: case()"))


def test_a_core_that_gets_no_thread_is_an_error_and_no_hang(project, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", refuse)
    (result,) = project.run(project.cases("case()"))
    assert (result.status, "no further thread" in result.message) == ("error", True)
