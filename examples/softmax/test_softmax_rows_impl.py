"""Cases for a kernel that takes a tiling. `tiling` is one of the keys that ututil adds to a case."""

import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("softmax_rows")


def softmax(x, y):
    powers = np.exp(x["value"].astype(np.float64))
    return [powers / powers.sum(axis=1, keepdims=True)]


def tiling(x, y, cores):
    """As a function, it lets `ututil sweep` try other shapes."""
    rows, columns = x["shape"]
    if not 0 < columns <= 8192:
        raise ValueError("the kernel needs rows that are not empty, and keeps five of them in UB")
    return {"rows": rows, "columns": columns}


for name, rows, columns in (("aligned", 32, 256), ("ragged", 13, 101)):
    tensor = {"dtype": "float32", "format": "ND", "shape": [rows, columns], "value_range": [-5, 5]}
    ut_case.add_precision_case(
        "all",
        {
            "case_name": name,
            "params": [tensor | {"param_type": "input"}, tensor | {"param_type": "output"}],
            "calc_expect_func": softmax,
            "tiling": tiling,
        },
    )
