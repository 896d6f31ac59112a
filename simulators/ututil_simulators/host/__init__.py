"""Compiles an operator project's own host code (`op_host/`), reads its OpDef and calls its tiling function.

The host code runs as a program of its own, so its crash or hang is an error of one call.
"""

from ututil_simulators.host.describe import find_operator
from ututil_simulators.host.opdef import Attribute, Operator, Parameter, Refusal
from ututil_simulators.host.tiling import Tiled, apply_tiling

__all__ = ["Attribute", "Operator", "Parameter", "Refusal", "Tiled", "apply_tiling", "find_operator"]
