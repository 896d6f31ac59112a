"""The library's conversions to and from quantised integers."""

from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    FLOATS,
    LIBRARY,
    LIBRARY_CHIPS,
    ONE_DATA_BLOCK,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import HALF, Compute, with_overflow_mode
from ututil_simulators.emulator.numerics.rounding import convert


@api_type
class DequantParams(NamedTuple):
    m: int
    n: int  # elements from row to row
    calCount: int  # of which these count


def run_with_scalars(core: Core, dst: Operand, compute: Compute, inputs: list[Any]) -> None:
    """`inputs` are operands and scalars."""

    def apply(*arrays: np.ndarray) -> np.ndarray:
        loaded = iter(arrays)
        return compute(*(next(loaded) if isinstance(each, Operand) else np.asarray(each) for each in inputs))

    sources = tuple(each for each in inputs if isinstance(each, Operand))
    core.execute("V", Effect(dst, sources, apply))


def _spread(value: Any, shape: tuple[int, ...], steps: tuple[int, ...]) -> Any:
    """A scalar as it is, or a tensor with these steps, in elements."""
    if not isinstance(value, Tensor):
        return value
    return value.strided(shape, tuple(step * value.dtype.itemsize for step in steps))


@instruction(
    "AscendQuant",
    like=LIBRARY,
    types={f"910A {LIBRARY_CHIPS}": "f16>i8 f32>i8"},
    typed="src",
    scratch=ONE_DATA_BLOCK,
)
def quantize(
    core: Core,
    dst: Tensor,
    src: Tensor,
    scale: Any,
    offset: Any,
    count: int,
    scratch: Tensor | None = None,
    scaleCount: int = 1,
) -> None:
    """Computes in half, whatever the source's type."""
    if not scaleCount or count % scaleCount:
        raise Fault("invalid-argument", f"AscendQuant is given {scaleCount} scales for {count} elements")

    def compute(x: np.ndarray, times: np.ndarray, plus: np.ndarray) -> np.ndarray:
        return convert(x.astype(HALF) * times.astype(HALF) + plus.astype(HALF), dst.dtype, "CAST_RINT")

    shape = (count // scaleCount, scaleCount) if isinstance(scale, Tensor) else (1, count)
    inputs = [src.strided(shape), _spread(scale, shape, (0, 1)), _spread(offset, shape, (0, 1))]
    run_with_scalars(core, dst.strided(shape), compute, inputs)


@instruction(
    "AscendDequant",
    like=LIBRARY,
    types={"310P": FLOATS, "910B 950": f"{FLOATS} bf16"},
    overlap="apart",
    scratch=ONE_DATA_BLOCK,
)
def dequantize(
    core: Core,
    dst: Tensor,
    src: Tensor,
    scale: Any,
    params: DequantParams,
    scratch: Tensor | None = None,
    isSingleRow: bool = True,
) -> None:
    """The rows of the result are padded to blocks. A 64-bit scale holds a float in its low half."""
    rows, pitch, count = params
    size = dst.dtype.itemsize
    if not 1 <= count <= pitch or pitch * src.dtype.itemsize % BLOCK:
        raise Fault("invalid-argument", f"AscendDequant is given n = {pitch} and calCount = {count}")
    if isSingleRow and rows == 1 and not count * size % BLOCK and not pitch % count:
        rows, pitch = pitch // count, count

    def compute(x: np.ndarray, times: np.ndarray) -> np.ndarray:
        times = times.astype(np.uint32).view(np.float32) if times.dtype == np.uint64 else times
        return x.astype(np.float32) * times.astype(np.float32)

    shape = rows, count
    target, source = dst.strided(shape, (align_up(pitch * size), size)), _spread(src, shape, (pitch, 1))
    inputs = [source, _spread(scale, shape, (0, 1))]
    run_with_scalars(core, target, with_overflow_mode(core, dst.dtype, compute), inputs)


@instruction(
    "AscendAntiQuant",
    like=LIBRARY,
    types={"310P": "f16", "910B 950": "f16 bf16"},
    overlap="apart",
    scratch=ONE_DATA_BLOCK,
)
def antiquantize(
    core: Core,
    dst: Tensor,
    src: Tensor,
    offset: Any,
    scale: Any,
    k: int,
    groups: int,
    scratch: Tensor | None = None,
    isTranspose: bool = False,
) -> None:
    """The source is [k, n], or [n, k] if transposed. Each of the `groups` along k has its own n scales."""
    if src.dtype != np.int8:
        raise Fault("unsupported", f"AscendAntiQuant of {src.dtype} is not emulated")
    if not k or not groups or k % groups or src.GetSize() % k:
        raise Fault(
            "invalid-argument",
            f"AscendAntiQuant is given {src.GetSize()} elements, k = {k} and {groups} groups of scales",
            fix="Give the scale's shape by SetShapeInfo or an AntiQuantShapeInfo; its groups must divide k.",
        )
    n, wide = src.GetSize() // k, HALF if dst.dtype == HALF else np.dtype(np.float32)
    shape, steps = (
        ((n, groups, k // groups), (groups, 1, 0)) if isTranspose else ((groups, k // groups, n), (n, 0, 1))
    )

    def compute(x: np.ndarray, plus: np.ndarray, times: np.ndarray) -> np.ndarray:
        return (x.astype(wide) + plus.astype(wide)) * times.astype(wide)

    target, source = dst.strided(shape), src.strided(shape)
    inputs = [source, _spread(offset, shape, steps), _spread(scale, shape, steps)]
    run_with_scalars(core, target, with_overflow_mode(core, dst.dtype, compute), inputs)
