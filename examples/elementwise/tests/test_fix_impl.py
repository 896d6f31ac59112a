from elementwise_cases import add_each_dtype
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("fix")

add_each_dtype(ut_case, {"x": [-100, 100]}, "y", "numpy.trunc", ulps=0)
