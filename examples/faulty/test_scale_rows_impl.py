"""This case fails on purpose, so configs/ututil.toml leaves it out of the default run."""

import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("scale_rows")

tensor = {"dtype": "float32", "format": "ND", "shape": [8, 1024], "value_range": [1, 2]}


def scale_rows(x, y):
    return [x["value"] * np.arange(1, 9)[:, None]]


ut_case.add_precision_case(
    "all",
    {
        "case_name": "eight_rows",
        "params": [tensor | {"param_type": "input"}, tensor | {"param_type": "output"}],
        "calc_expect_func": scale_rows,
        "block_dim": 8,
    },
)
