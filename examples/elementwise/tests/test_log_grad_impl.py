from elementwise_cases import add_each_dtype
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("log_grad")


def log_grad(x, dy, dx):
    return dy["value"].astype(float) / x["value"].astype(float)


add_each_dtype(ut_case, {"x": [0.01, 10], "dy": [-1, 1]}, "dx", log_grad, ulps=1)
