"""A core's CTRL register, as far as it changes results."""

from dataclasses import dataclass

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.modes import Mode

FLOATS_OVERFLOW, INTEGERS_WRAP, ONE_MODE_FOR_ALL = 1 << 48, 1 << 59, 1 << 60
FP8_KEEPS_NAN = 1 << 50
CUBE_TAKES_HIF8 = 1 << 45  # Mmad reads 8-bit floats as hifloat8


@dataclass
class Control(Mode):
    changed: int = 0  # the bits that differ from `initial_bits`


def initial_bits(core: Core) -> int:
    floats = 0 if core.machine.launch.saturate_half else FLOATS_OVERFLOW
    return floats | (ONE_MODE_FOR_ALL if core.chip.one_overflow_mode else 0)


def control_bits(core: Core) -> int:
    return initial_bits(core) ^ core.state(Control).changed


def saturates_floats(core: Core) -> bool:
    return not control_bits(core) & FLOATS_OVERFLOW


def wraps_integers(core: Core) -> bool:
    """Whether a cast to an integer keeps the low bits of a value that does not fit."""
    return bool(control_bits(core) & INTEGERS_WRAP)
