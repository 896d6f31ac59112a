"""A case for a Python kernel. `kernel_args` gives it the values that are not tensors."""

import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("leaky_relu")

SLOPE = 0.1
tensor = {"dtype": "float32", "format": "ND", "shape": [20, 512], "value_range": [-3, 3]}


def leaky_relu(x, y):
    return [np.where(x["value"] > 0, x["value"], SLOPE * x["value"])]


ut_case.add_precision_case(
    "all",
    {
        "case_name": "interleaved",
        "params": [tensor | {"param_type": "input"}, tensor | {"param_type": "output"}],
        "calc_expect_func": leaky_relu,
        "kernel_args": {"slope": SLOPE},
    },
)
