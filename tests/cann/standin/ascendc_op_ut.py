"""What a case file imports from the stand-in's `op_test_frame`."""

from typing import NamedTuple


class PrecisionStandard(NamedTuple):
    rtol: float
    atol: float
    max_atol: float | None = None
    precision_type: str = "percent"


class AscendcOpUt:
    def __init__(self, op_type):
        self.op_type = op_type
        self.cases = []

    def add_precision_case(self, support_soc=None, case=None, support_core=None):
        short = case.get("case_name") or f"test_{self.op_type}_auto_case_name_{len(self.cases) + 1}"
        repeats = sum(other["short"] == short for other in self.cases)
        full = f"{self.op_type}_pre_static_{short}" + (f"__{repeats}" if repeats else "")
        socs = [support_soc or "all"] if not isinstance(support_soc, list) else support_soc
        self.cases.append(case | {"short": short, "full": full, "socs": socs, "op_type": self.op_type})
