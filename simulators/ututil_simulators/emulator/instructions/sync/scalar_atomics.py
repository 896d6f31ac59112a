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

# The C API has more of them, and for more types.
_INTEGERS = f"i32 u32 {LONG}"
_atomic("asc_atomic_add", np.add, _NUMBERS)
_atomic("asc_atomic_sub", np.subtract, _NUMBERS)
_atomic("asc_atomic_max", np.fmax, _NUMBERS)
_atomic("asc_atomic_min", np.fmin, _NUMBERS)
_atomic("asc_atomic_exch", np.full_like, _NUMBERS)
_atomic("asc_atomic_cas", _swap_if_equal, _NUMBERS, "expected value")
_atomic("asc_atomic_and", np.bitwise_and, _INTEGERS)
_atomic("asc_atomic_or", np.bitwise_or, _INTEGERS)
_atomic("asc_atomic_xor", np.bitwise_xor, _INTEGERS)
_atomic("asc_atomic_inc", lambda old, most: np.where(old >= most, 0, old + 1), _WORDS)
_atomic("asc_atomic_dec", lambda old, most: np.where((old == 0) | (old > most), most, old - 1), _WORDS)
