from ututil.cases.case import Call, map_slots
from ututil.cases.data import as_tensor, make_inputs
from ututil.cases.golden import expected_outputs


def entry(x=None, y=None, z=None, every=None, **fields):
    """A case of z = f(x, y). `every` changes all three tensors."""
    plain = {"format": ["ND"], "type": ["float16"], "shape": [4]} | (every or {})
    x, y, z = ({"name": name} | plain | (own or {}) for name, own in zip("xyz", (x, y, z), strict=True))
    return {"case_name": "T", "op": "AddCustom", "input_desc": [x, y], "output_desc": [z]} | fields


def call_golden(case):
    return expected_outputs(Call(case, make_inputs(case, 0), map_slots(as_tensor, case.outputs)))
