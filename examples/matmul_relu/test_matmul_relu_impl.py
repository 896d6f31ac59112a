"""A matrix product with an activation, on cube and vector cores together. op_host/ does the tiling."""

import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("matmul_relu")


def tensor(param_type, dtype, *shape):
    return {"param_type": param_type, "dtype": dtype, "format": "ND", "shape": shape, "value_range": [-1, 1]}


def matmul_relu(x, weight, bias, y):
    product = x["value"].astype(np.float64) @ weight["value"].astype(np.float64)
    return [np.maximum(product + bias["value"], 0).astype(np.float32)]


for name, (m, n, k) in {"even": (128, 256, 64), "tails": (100, 328, 70)}.items():
    params = [
        tensor("input", "float16", m, k),
        tensor("input", "float16", k, n),
        tensor("input", "float32", n),
        tensor("output", "float32", m, n),
    ]
    ut_case.add_precision_case(
        "Ascend910B1", {"case_name": name, "params": params, "calc_expect_func": matmul_relu}
    )
