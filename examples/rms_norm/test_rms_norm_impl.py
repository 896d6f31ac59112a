"""Cases for a kernel that only Ascend 950 can run."""

import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("rms_norm")


def rms_norm(x, y):
    values = x["value"].astype(np.float64)
    return [values / np.sqrt((values**2).mean(axis=1, keepdims=True) + 1e-6)]


for name, rows, columns in (("whole_registers", 8, 256), ("ragged", 5, 101)):
    tensor = {"dtype": "float16", "format": "ND", "shape": [rows, columns], "value_range": [-5, 5]}
    ut_case.add_precision_case(
        "Ascend950",
        {
            "case_name": name,
            "params": [tensor | {"param_type": "input"}, tensor | {"param_type": "output"}],
            "calc_expect_func": rms_norm,
            "block_dim": 4,
            "kernel_args": [rows, columns],
        },
    )
