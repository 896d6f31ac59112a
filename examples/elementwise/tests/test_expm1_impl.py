from elementwise_cases import add_case, add_each_dtype, tensor
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("expm1")

add_each_dtype(ut_case, {"x": [-3, 3]}, "y", "numpy.expm1", ulps=2)
add_case(ut_case, "near_zero", [tensor("x", value_range=[-1e-6, 1e-6]), tensor("y")], "numpy.expm1", ulps=1)
