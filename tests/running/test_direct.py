from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from ututil.cases.data import make_inputs

SCRIPT = """
import os, sys
import numpy as np

os.system("rm -rf *.bin")
x = np.random.uniform(1, 9, [2, 8]).astype(np.float16)
y = np.random.default_rng().uniform(1, 9, [2, 8]).astype(np.float16)
y.tofile("./input/input_y.bin")
x.tofile("./input/input_x.bin")
np.array([16], np.uint32).tofile("./input/input_tiling.bin")
here = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(here, "..", "output", "golden.bin"), "wb") as file:
    (x + y + np.float16(sys.argv[1] if sys.argv[1:] else 0)).tofile(file)
"""
CASE = """
[[case]]
kernel = "add.py"
script = "scripts/gen_data.py"
inputs = ["input/input_x.bin", "input/input_y.bin"]
outputs = [{ name = "z", file = "output/golden.bin" }]
"""


def users_files(root):
    ours = {"model", "data", ".ututil"}
    files = (path for path in root.rglob("*") if path.relative_to(root).parts[0] not in ours)
    return {path: path.is_file() and path.read_bytes() for path in files}


def test_a_script_gives_the_tensors_and_touches_nothing(project):
    project.write("scripts/gen_data.py", SCRIPT)
    project.write("precious.bin", "mine")
    project.write("input/input_x.bin", "mine too")
    path = project.write("ututil.toml", CASE + CASE + "script_args = [1]")
    before = users_files(project.root)
    good, bad = project.run(path)
    assert (good.name, good.status, bad.status) == ("add_1", "passed", "failed")
    assert (good.outputs[0].dtype, good.outputs[0].shape) == ("float16", (2, 8))
    assert users_files(project.root) == before
    saved = [Path(f"data/add/Ascend910B1/add_{number}_input1.bin").read_bytes() for number in (1, 2)]
    assert saved[0] == saved[1]


def test_a_script_may_not_write_among_the_users_files(project):
    target = project.write("input/x.bin", "mine")
    project.write("scripts/gen_data.py", f"import numpy\nnumpy.ones(4).tofile({str(target)!r})")
    (result,) = project.run(project.write("ututil.toml", CASE))
    assert f"{project.root}/scripts/gen_data.py:2: PermissionError" in result.message
    assert target.read_text() == "mine"


def test_saved_files_random_inputs_and_goldens_by_name(project):
    np.ones(16, "float32").tofile("x.bin")
    np.full(16, 2.5, "float32").tofile("golden.bin")
    Path("tiling.bin").write_bytes(b"\1\0\0\0")
    project.write(
        "golden.py", "def add(x, y, bias):\n    assert x.dtype == 'float32'\n    return x + y + bias"
    )
    path = project.write(
        "ututil.toml",
        """
        kernel = "add.py"
        [[case]]
        dtype = "float32"
        inputs = ["x.bin", "x.bin"]
        outputs = ["golden.bin"]
        kernel_args = { bias = 0.5 }
        tiling = "tiling.bin"
        [[case]]
        dtype = "float32"
        shape = [16]
        inputs = [{ value_range = [5, 6] }, {}]
        outputs = [{}]
        attrs = { bias = 2 }
        kernel_args = [2]
        golden = "golden.py:add"
        """,
    )
    assert [(result.status, result.message) for result in project.run(path)] == [("passed", "")] * 2
    saved, drawn = project.load(path)
    assert saved.tiling == b"\1\0\0\0"
    assert make_inputs(drawn, 0)[0].data.min() >= 5


def test_a_file_elsewhere_gives_its_own_cases_its_settings(project):
    text = (
        'kernel = "../add.py"\nblock_dim = 3\n[[case]]\ngolden = "numpy.add"\ndtype = "int32"\nshape = [16]\n'
    )
    (result,) = project.run(project.write("op/ututil.toml", text + "inputs = [{}, {}]\noutputs = [{}]"))
    assert (result.status, result.block_dim) == ("passed", 3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("input = []", "[[case]] 1 (add_1): unknown key 'input'. Did you mean inputs?"),
        ('inputs = ["gone.bin"]', "gone.bin does not exist"),
        ('outputs = ["add.py"]', "outputs[0]: it needs a dtype"),
        ('outputs = [{ dtype = "half", shape = [2] }]', "nothing to compare"),
        ('script = "gone.py"', "cannot read"),
        ('script = "add.py"\ninputs = ["x.bin"]', "the script did not write x.bin; it wrote nothing"),
    ],
)
def test_a_bad_table_names_its_place(project, keys, message):
    (result,) = project.run(project.write("ututil.toml", f'[[case]]\nkernel = "add.py"\n{keys}'))
    assert result.status == "error"
    assert message in result.message


def test_numbered_files_are_inferred_to_be_a_list(project):
    saves = "".join(f"\nnumpy.ones(4).tofile('{name}.bin')" for name in ("x1", "x2", "golden1", "golden2"))
    project.write("op/op_kernel/op.cpp", "__global__ void f(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {}")
    (case,) = project.load(project.write("op/examples/run/gen_data.py", "import numpy" + saves))
    case = case.prepare(case, 0)
    assert [len(slot) for slot in (*case.inputs, *case.outputs)] == [2, 2]


def test_cases_are_inferred_from_a_lone_script(project):
    script = project.write("sample/scripts/gen_data.py", SCRIPT)
    kernel = project.write(
        "sample/my_add.cpp", "__global__ __aicore__ void f(GM_ADDR x, GM_ADDR y, GM_ADDR z) {}"
    )
    project.write("sample/main.cpp", "int main() { uint32_t blockDim = 8; /* blockDim = 4; */ }")
    project.write("sample/run.sh", "python3 scripts/gen_data.py '0'\npython3 scripts/gen_data.py 1 > log")
    first, second = project.load(script)
    assert (first.kernel, first.block_dim, second.name) == (kernel, 8, "my_add_gen_data_1")
    case = second.prepare(second, 0)
    x, y = (tensor.data for tensor in make_inputs(case, 0))
    assert [spec.name for spec in case.inputs] == ["x", "y"]
    assert case.tiling == b"\x10\0\0\0"
    assert (case.outputs[0].source == x + y + np.float16(1)).all()
    assert "inferred from gen_data.py 1" in case.notes[0]


def test_a_script_that_needs_arguments_and_that_nothing_calls_is_skipped(project):
    project.write("op/op_kernel/op.cpp", "__global__ void f(GM_ADDR x, GM_ADDR y, GM_ADDR z) {}")
    (optional,) = project.load(project.write("op/tests/gen_data.py", SCRIPT))
    (needy,) = project.load(project.write("op/tests/gen_data.py", SCRIPT.replace("sys.argv[1:]", "True")))
    assert not optional.skip
    assert "takes arguments, but no file near it calls it with any" in needy.skip


def test_order_lets_an_entry_take_its_output_first(project):
    project.write(
        "moved.py", "from ututil import ascendc as ac\ndef moved(z, x):\n    z.SetValue(0, x.GetValue(0))\n"
    )
    case = """
    [[case]]
    kernel = "moved.py"
    dtype = "float32"
    shape = [1]
    inputs = [{ name = "x" }]
    outputs = [{ name = "z" }]
    golden = "numpy.positive"
    """
    orders = ('order = ["z", "x"]', "", 'order = ["z", "y"]')
    results = project.run(project.write("ututil.toml", "".join(case + order for order in orders)))
    assert [result.status for result in results] == ["passed", "failed", "error"]
    assert "`order` is z, y, but must name each of x, z once" in results[2].message


def test_one_file_named_after_its_parameter_takes_that_place(project):
    names = ("f32_input_alpha_op", "f32_input_t1_op", "f32_input_t2_op", "f32_golden_op")
    saves = "".join(f"\nnumpy.full(2, {number}).tofile('{name}.bin')" for number, name in enumerate(names))
    project.write("op/op.cpp", "__global__ void f(GM_ADDR x1, GM_ADDR x2, GM_ADDR alpha, GM_ADDR y) {}")
    (case,) = project.load(project.write("op/gen_data.py", "import numpy" + saves))
    inputs = case.prepare(case, 0).inputs
    assert [(spec.name, spec.source[0]) for spec in inputs] == [("x1", 1), ("x2", 2), ("alpha", 0)]


def test_a_record_of_two_parts_is_complex(project):
    script = """
        import numpy
        numpy.array([(1, 2)], [("real", "f4"), ("imag", "f4")]).tofile("x.bin")
        numpy.ones(1).tofile("golden.bin")
    """
    project.write("op/op.cpp", "__global__ void f(GM_ADDR x, GM_ADDR y) {}")
    (case,) = project.load(project.write("op/gen_data.py", dedent(script)))
    assert case.prepare(case, 0).inputs[0].source.tolist() == [1 + 2j]


def test_size_gives_an_output_room_that_is_not_compared(project):
    kernel = """
        from ututil import ascendc as ac
        def total(x, z):
            z.SetValue(20, x.GetValue(2))
            z.SetValue(0, x.GetValue(0) + z.GetValue(20))
    """
    project.write("total.py", dedent(kernel))
    np.array([6, 0], "float32").tofile("golden.bin")
    case = """
    [[case]]
    kernel = "total.py"
    dtype = "float32"
    inputs = [{ shape = [3], value = 3 }]
    outputs = [{ file = "golden.bin", %s }]
    """
    keys = ("shape = [1], size = 84", "shape = [2]", "shape = [1], size = 4")
    roomy, tight, small = project.run(project.write("ututil.toml", "".join(case % each for each in keys)))
    assert (roomy.status, roomy.outputs[0].elements) == ("passed", 1)
    assert "out-of-bounds" in [finding.kind for finding in tight.findings]
    assert "its size is 4 bytes, but its data takes 8" in small.message


def test_an_output_may_start_from_a_file_and_an_absent_input_is_null(project):
    kernel = """
        from ututil import ascendc as ac
        def grow(x, unused, z):
            z.SetValue(0, z.GetValue(0) + x.GetValue(0) + (unused is None))
    """
    project.write("grow.py", dedent(kernel))
    np.array([5, 7], "float32").tofile("start.bin")
    np.array([9, 7], "float32").tofile("golden.bin")
    case = """
    [[case]]
    kernel = "grow.py"
    dtype = "float32"
    inputs = [{ value = [3] }, ""]
    outputs = [{ file = "golden.bin", initial = "%s.bin" }]
    """
    right, wrong = project.run(project.write("ututil.toml", case % "start" + case % "golden"))
    assert (right.status, right.findings, wrong.status) == ("passed", [], "failed")
