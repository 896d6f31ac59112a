"""Reading and writing the CTRL register."""

from ututil_simulators.emulator.machine.control import (
    CUBE_TAKES_HIF8,
    FLOATS_OVERFLOW,
    FP8_KEEPS_NAN,
    INTEGERS_WRAP,
    ONE_MODE_FOR_ALL,
    Control,
    control_bits,
    initial_bits,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import instruction

_EMULATED = FLOATS_OVERFLOW | INTEGERS_WRAP | ONE_MODE_FOR_ALL | FP8_KEEPS_NAN | CUBE_TAKES_HIF8


def _field(first: int, last: int) -> int:
    if not 0 <= first <= last <= 63:
        raise Fault("invalid-argument", f"CTRL has no bits {first} to {last}")
    return (2 << last) - (1 << first)


@instruction("SetCtrlSpr")
def set_control(core: Core, first: int, last: int, value: int) -> None:
    field = _field(first, last)
    changed = (control_bits(core) & ~field | value << first & field) ^ initial_bits(core)
    if others := changed & ~_EMULATED:
        raise Fault("unsupported", f"bit {others.bit_length() - 1} of CTRL is not emulated")
    core.state(Control).changed = changed


@instruction("GetCtrlSpr")
def get_control(core: Core, first: int, last: int) -> int:
    return (control_bits(core) & _field(first, last)) >> first


@instruction("ResetCtrlSpr")
def reset_control(core: Core, first: int, last: int) -> None:
    """To the chip's own default, which saturates floats whatever mode the kernel started in."""
    set_control(core, first, last, (initial_bits(core) & ~FLOATS_OVERFLOW) >> first)
