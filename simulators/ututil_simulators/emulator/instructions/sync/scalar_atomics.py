"""The scalar unit's atomic updates of one element of GM. They go past its cache."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import LONG
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor


def _atomic(name: str, update: Callable[..., np.ndarray], types: str, operands: str = "value") -> None:
    @instruction(name, rest=operands, types={"950": types})
    def run(core: Core, dst: Tensor, *values: Any) -> np.generic:
        """Returns what the element held before."""
        core.regular = False  # the answer differs from one turn or core to the next
        before = np.zeros(1, dst.dtype)

        def compute(old: np.ndarray) -> np.ndarray:
            before[:] = old
            return update(old, *(dst.dtype.type(each) for each in values))

        element = dst.span(1)
        core.execute("S", Effect(element, (element,), compute, atomic=True))
        return before[0]


def _swap_if_equal(old: np.ndarray, expected: np.generic, new: np.generic) -> np.ndarray:
    return np.where(old == expected, new, old)


_NUMBERS, _WORDS = f"i32 u32 f32 {LONG}", "u32 u64"
_atomic("AtomicAdd", np.add, _NUMBERS)
_atomic("AtomicMax", np.maximum, _NUMBERS)
_atomic("AtomicMin", np.minimum, _NUMBERS)
_atomic("AtomicExch", np.full_like, _WORDS)
_atomic("AtomicCas", _swap_if_equal, _WORDS, "expected value")
