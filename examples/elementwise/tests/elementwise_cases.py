"""What the case files here have in common."""

DTYPES = ("float32", "float16", "bfloat16")
SHAPE = [8, 1000]
CHIPS = ["Ascend910B1", "Ascend910B2", "Ascend910B3", "Ascend910B4"]
# What `ututil sweep` holds each operator to, beyond its OpDef. The codes are aclnn's.
LIMITS = {
    "max_rank": 8,
    "empty": True,
    "broadcast": True,
    "refusals": {"missing": 161001, "dtype": 161002, "mixed": 161002, "format": 161002, "rank": 161002},
}


def tensor(name, dtype="float32", shape=SHAPE, **keys):
    """An input, if it has `value` or `value_range`."""
    role = "input" if {"value", "value_range"} & keys.keys() else "output"
    return {"param_type": role, "name": name, "dtype": dtype, "format": "ND", "shape": shape} | keys


def add_case(ut_case, name, params, golden, ulps, **keys):
    """Errors count in units of the last place, since an absolute tolerance would excuse anything near 0."""
    rule = {"name": "ulp", "ulps": ulps}
    case = {"case_name": name, "params": params, "calc_expect_func": golden, "rule": rule, "sweep": LIMITS}
    ut_case.add_precision_case(CHIPS, case | keys)


def add_each_dtype(ut_case, ranges, output, golden, ulps):
    for dtype in DTYPES:
        inputs = [tensor(name, dtype, value_range=limits) for name, limits in ranges.items()]
        add_case(ut_case, dtype, [*inputs, tensor(output, dtype)], golden, ulps)
