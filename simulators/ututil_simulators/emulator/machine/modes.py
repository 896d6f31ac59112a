"""A core's modes: registers that one call sets and that steer the calls after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.rules import Rules
from ututil_simulators.emulator.machine.sites import Site

ALL_LANES = (1 << 128) - 1


class Mode:
    """A dataclass of immutable values. A prepared call runs again only under the modes that it first saw."""


@dataclass
class MaskRegister(Mode):
    """In counter mode the low word is a total count and the repeat count is ignored."""

    bits: int = ALL_LANES
    counter: bool = False

    def set(self, mask: int | Sequence[int], width: int) -> None:
        """From a count, or from the words [low, high] of a bit pattern."""
        if isinstance(mask, Sequence):
            self.bits = int(mask[0]) | (int(mask[1]) << 64 if len(mask) > 1 else 0)
        else:
            self.bits = int(mask) if self.counter else (1 << max(0, min(int(mask), width))) - 1


@dataclass
class StackUse(Mode):
    """PopStackBuffer gives the kernel the memory that library calls take for their scratch space."""

    start: int | None = None  # in UB, from PopStackBuffer until the next InitBuffer


@dataclass
class CompareBits(Mode):
    """Some calls pass their own data through the compare register."""

    overwritten_by: str | None = None  # the last of them, unless the kernel has set the register since


@dataclass(frozen=True, eq=False)  # by value, -0.0 would pass for 0.0
class Padding:
    value: Any
    raw: bool  # the value is a bit pattern


@dataclass
class CopyState(Mode):
    atomic: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    atomic_dtype: np.dtype | None = None
    atomic_rules: Rules | None = None  # of the call that switched it on
    padding: Padding | None = None


COUNTER_MODE = "the mask's counter mode"


class Lasting:
    """The modes that a core has switched on and that outlast its kernel."""

    def __init__(self) -> None:
        self.modes: dict[str, tuple[Site, str]] = {}  # by name: where, and the call that switches it off

    def switch(self, name: str, on: bool, site: Site, undone_by: str) -> None:
        if on:
            self.modes[name] = site, undone_by
        else:
            self.modes.pop(name, None)
