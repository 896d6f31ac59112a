from elementwise_cases import add_case, add_each_dtype, tensor
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("log")

add_each_dtype(ut_case, {"x": [0.001, 10]}, "y", "numpy.log", ulps=1)

# With `gradient`, the backward kernel runs instead, against finite differences of this golden.
params = [tensor("x", value_range=[0.01, 10]), tensor("y")]
add_case(ut_case, "gradient", params, "numpy.log", ulps=1, gradient="../op_kernel/log_grad.cpp")
