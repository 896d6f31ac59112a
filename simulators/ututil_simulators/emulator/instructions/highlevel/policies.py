"""The 950's Quantize, Dequantize and AntiQuantize, whose policy says which elements share a scale."""

from dataclasses import replace
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import FLOATS, LIBRARY
from ututil_simulators.emulator.instructions.highlevel.quantization import run_with_scalars
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.rounding import convert
from ututil_simulators.emulator.numerics.small_floats import narrow

_POLICY = replace(LIBRARY, types={"950": f"{FLOATS} bf16"})
# The roundings of each; any other gives way to the first.
_SMALL_FLOATS = {
    "float8_e4m3fn": ("CAST_RINT",),
    "float8_e5m2": ("CAST_RINT",),
    "hifloat8": ("CAST_ROUND", "CAST_HYBRID"),
}


def _shared(value: Any, policy: str, m: int, n: int, group: int, k_dim: int) -> Any:
    """A scalar as it is, or for each element of the matrix its element of the tensor."""
    if not isinstance(value, Tensor):
        return value
    i, j = np.ogrid[:m, :n]
    if policy == "PER_GROUP":
        if not group or group % 32:
            raise Fault("invalid-argument", f"groupSize is {group}, and must be a multiple of 32")
        places = i * -(-n // group) + j // group if k_dim else i // group * n + j
    else:
        places = i if policy == "PER_TOKEN" else j
    return value.picked(places * value.dtype.itemsize)


@instruction("Quantize", like=_POLICY, typed="src")
@instruction("Dequantize", "AntiQuantize", like=_POLICY)
def by_policy(
    core: Core,
    dst: Tensor,
    src: Tensor,
    scale: Any,
    offset: Any,
    policy: str,
    m: int,
    n: int,
    groupSize: int = 0,
    kDim: int = 1,
    roundMode: str = "CAST_RINT",
) -> None:
    """Computes in float32. A 64-bit scale holds a float in its low half."""
    name = core.call
    small = (dst if name == "Quantize" else src).dtype
    if name != "Dequantize" and small.name not in ("int8", *_SMALL_FLOATS):
        raise Fault("unsupported", f"{name} with {small} is not emulated")
    if not m or not n or (m > 1 and n * small.itemsize % BLOCK):
        raise Fault("invalid-argument", f"{name} is given {m} rows of {n} elements, not whole data blocks")

    def compute(x: np.ndarray, times: np.ndarray, plus: np.ndarray) -> np.ndarray:
        times = times.astype(np.uint32).view(np.float32) if times.dtype == np.uint64 else times
        x, times, plus = (each.astype(np.float32) for each in (x, times, plus))
        if name != "Quantize":
            return (x + plus) * times
        if modes := _SMALL_FLOATS.get(small.name):
            return narrow(x * times + plus, small, roundMode if roundMode in modes else modes[0], True, False)
        return convert(x * times + plus, small, roundMode)

    shared = (_shared(each, policy, m, n, groupSize, kDim) for each in (scale, offset))
    run_with_scalars(core, dst.strided((m, n)), compute, [src.strided((m, n)), *shared])
