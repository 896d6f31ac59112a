from elementwise_cases import add_each_dtype
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("exp_grad")

add_each_dtype(ut_case, {"y": [0.01, 50], "dy": [-1, 1]}, "dx", "numpy.multiply", ulps=1)
