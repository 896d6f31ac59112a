import numpy as np
from elementwise_cases import DTYPES, add_case, tensor
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("xlog1py")

MISSING, INVALID = 161001, 161002


def xlog1py(x, y, z):
    x, y = x["value"].astype(np.float64), y["value"].astype(np.float64)
    with np.errstate(all="ignore"):
        return np.where((x == 0) & ~np.isnan(y), 0, x * np.log1p(y))


def add(name, x=(), y=(), z=(), dtype="float32", shape=(1, 2, 4, 4), **keys):
    """`x`, `y` and `z` change those tensors, and None leaves one out."""
    params = [
        None if x is None else tensor("x", dtype, shape, value_range=[-5, 5]) | dict(x),
        None if y is None else tensor("y", dtype, shape, value_range=[-0.9, 5]) | dict(y),
        tensor("z", dtype, shape) | dict(z),
    ]
    add_case(ut_case, name, params, xlog1py, ulps=3, **keys)


for dtype in DTYPES:
    add(dtype, dtype=dtype)
add("broadcast", x={"shape": [1, 2, 1, 4]})
add("x_is_zero", x={"value": [0] * 32}, y={"value": [100] * 32})
add("zero_with_special_y", x={"value": [0] * 4}, y={"value": [np.nan, np.inf, -1, -2]}, shape=[4])
add("tiny_y", y={"value_range": [-1e-9, 1e-9]})
add("scalars", shape=[])
add("empty", x={"shape": [1, 4]}, shape=[0, 4])

add("missing_y", y=None, expect_code=MISSING)
add("int32", dtype="int32", expect_code=INVALID)
add("mixed_dtypes", y={"dtype": "float16"}, expect_code=INVALID)
add("not_nd", x={"format": "NCHW"}, expect_code=INVALID)
add("nine_dimensions", shape=[1] * 9, expect_code=INVALID, expect_message="9 dimensions")
add("no_broadcast", x={"shape": [1, 2, 3, 4]}, expect_code=INVALID, expect_message="do not broadcast")
add("wrong_output_shape", z={"shape": [2, 4, 4]}, expect_code=INVALID, expect_message="broadcast shape")
