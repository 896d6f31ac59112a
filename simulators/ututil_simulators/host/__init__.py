"""Compiles an operator project's own host code (`op_host/`) and calls it.

The host code runs as a program of its own, so its crash or hang is an error of one call.
"""

from ututil_simulators.host.describe import find_operator
from ututil_simulators.host.inference import Inferred, infer_outputs, inferred_tensors
from ututil_simulators.host.opdef import Attribute, Operator, Parameter, Refusal
from ututil_simulators.host.tiling import Tiled, apply_tiling

__all__ = [
    "Attribute",
    "Inferred",
    "Operator",
    "Parameter",
    "Refusal",
    "Tiled",
    "apply_tiling",
    "find_operator",
    "infer_outputs",
    "inferred_tensors",
]
