from elementwise_cases import add_each_dtype
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("floor")

add_each_dtype(ut_case, {"x": [-100, 100]}, "y", "numpy.floor", ulps=0)
