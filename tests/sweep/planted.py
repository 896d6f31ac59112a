"""A Python kernel for z = max(x, y), in which a case can switch on one bug."""

KERNEL = """\
from ututil import ascendc as ac

TILE = 128


def maximum(x, y, z, bug=""):
    size, cores = z.GetSize(), ac.GetBlockNum()
    if bug == "few" and size < cores or bug == "seven" and cores == 7:
        return
    pipe, buffer = ac.TPipe(), ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buffer, 2 * TILE * 4)
    a = buffer.Get(x.dtype)
    b = a[TILE]
    for start in range(ac.GetBlockIdx() * TILE, size, cores * TILE):
        count = size % TILE if bug == "multiple" and start + TILE >= size else min(TILE, size - start)
        if not count:
            continue
        copy = ac.DataCopyExtParams(1, count * ac.sizeof(x.dtype))
        ac.DataCopyPad(a, x[start], copy, ac.DataCopyPadExtParams())
        ac.DataCopyPad(b, y[start], copy, ac.DataCopyPadExtParams())
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.Max(a, a, b, count)
        if bug == "clamp":
            ac.Mins(a, a, 1000.0, count)
        ac.PipeBarrier(ac.PIPE_ALL)
        if bug == "tail":
            ac.DataCopy(z[start], a, count)
        else:
            ac.DataCopyPad(z[start], a, copy)
        ac.PipeBarrier(ac.PIPE_ALL)


def by_element(x, y, z, bug=""):
    # Repeating an input broadcasts it along leading axes, but along no others.
    for i in range(z.GetSize()):
        a, b = x.GetValue(i % x.GetSize()), y.GetValue(i % y.GetSize())
        z.SetValue(i, a if a > b or a != a and bug != "nan" else b)


def rounded(x, z):
    for i in range(z.GetSize()):
        z.SetValue(i, (x.GetValue(i) + 0.5) // 1)


def square(x, z):
    for i in range(z.GetSize()):
        z.SetValue(i, x.GetValue(i) ** 2)
"""

HEADER = """\
import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("maximum")


def small(params, cores):
    if np.prod(params[-1]["shape"]) > 1100:
        raise ValueError("too long for a quick test")
    return {}


def case(name, entry="maximum", golden="numpy.maximum", inputs="xy", shape=(3, 100), bug=None, **keys):
    tensor = {"dtype": "float32", "shape": shape}
    params = [tensor | {"param_type": "input", "name": each, "value_range": [-3, 3]} for each in inputs]
    params.append(tensor | {"param_type": "output", "name": "z"})
    keys = {"entry": entry, "tiling": small, "kernel_args": {"bug": bug} if bug else {}} | keys
    keys |= {"case_name": name, "params": params, "calc_expect_func": golden}
    ut_case.add_precision_case("all", keys)


"""


def write_project(folder, cases):
    (folder / "maximum.py").write_text(KERNEL)
    (folder / "test_maximum_impl.py").write_text(HEADER + cases)
    return folder / "test_maximum_impl.py"
