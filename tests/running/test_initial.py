"""How a case says that its caller clears an output, or means an input to be overwritten."""

import numpy as np
import pytest

from ututil_simulators.cann.fit import Misfit, check_fit
from ututil_simulators.chips import find_chip
from ututil_simulators.launch import Kernel, Launch, Tensor

KERNELS = """\
from ututil import ascendc as ac

def accumulate(x, y):
    for i in range(4):
        y.SetValue(i, y.GetValue(i) - x.GetValue(i))

def in_place(x):
    for i in range(4):
        x.SetValue(i, -x.GetValue(i))

def spoil(x, scratch, y):
    for i in range(4):
        scratch.SetValue(i, -x.GetValue(i))
        y.SetValue(i, scratch.GetValue(i))
"""
X, Y = '{ name = "x" }', '{ name = "y" }'


@pytest.mark.parametrize(
    ("entry", "inputs", "output", "status", "says"),
    [
        ("accumulate", X, Y, "failed", "the output y that nothing has cleared"),
        ("accumulate", X, '{ name = "y", initial = 0 }', "passed", ""),
        ("accumulate", X, '{ name = "y", initial = 5 }', "failed", "y: "),
        ("in_place", X, '{ name = "y", in_place_of = "x" }', "passed", ""),
        ("in_place", X, '{ name = "y", in_place_of = "w" }', "error", "must name an input"),
        ("spoil", X + ', { name = "scratch" }', Y, "failed", "overwrites the input scratch"),
        ("spoil", X + ', { name = "scratch", value = 0 }', Y, "passed", ""),
    ],
)
def test_verdict(project, entry, inputs, output, status, says):
    project.write("kernels.py", KERNELS)
    project.write("golden.py", "def negated(x, scratch=None):\n    return -x\n")
    case = f"""
        [[case]]
        kernel = "kernels.py"
        entry = "{entry}"
        dtype = "float32"
        shape = [4]
        inputs = [{inputs}]
        outputs = [{output}]
        golden = "golden.py:negated"
    """
    (result,) = project.run(project.write("ututil.toml", case))
    assert result.status == status
    assert says in result.message


@pytest.mark.parametrize(("cleared", "status"), [("yDevice", "passed"), ("xDevice", "failed")])
def test_a_script_case_follows_its_launching_program(project, cleared, status):
    project.write(
        "sum/sum.cpp",
        """#include "kernel_operator.h"
        extern "C" __global__ __aicore__ void sum(GM_ADDR x, GM_ADDR y) {
            ((__gm__ float*)y)[0] += ((__gm__ float*)x)[0];
        }""",
    )
    project.write("sum/main.cpp", f"int main() {{ aclrtMemset((void*){cleared}, size, 0, size); }}")
    script = """
        import numpy as np
        np.float32([3]).tofile("input_x.bin")
        np.float32([3]).tofile("golden.bin")
    """
    (result,) = project.run(project.write("sum/gen_data.py", script))
    assert result.status == status, result.message


@pytest.mark.parametrize("start", [{"in_place_of": "x"}, {"data": np.ones(4)}])
def test_op_ut_run_is_not_given_an_output_that_starts_with_values(tmp_path, start):
    output = Tensor("y", np.dtype(float), (4,), **start)
    with pytest.raises(Misfit, match="y only as zeros"):
        check_fit(Launch(Kernel(tmp_path / "k.cpp"), find_chip("910B1"), 1, [], [output]))
