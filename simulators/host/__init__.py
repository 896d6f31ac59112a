"""Compiles an operator project's own host code (`op_host/`), reads its OpDef and calls its tiling function.

Both run the user's C++ in the calling process, so they belong in a worker.
"""

from simulators.host.opdef import Attribute, Operator, Parameter, Refusal
from simulators.host.tiling import Tiled, apply_tiling, find_operator

__all__ = ["Attribute", "Operator", "Parameter", "Refusal", "Tiled", "apply_tiling", "find_operator"]
