"""A C++ variable that was never set reaches a call.

The compiler fills such variables with a pattern of its own, which no kernel would compute.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall

# Of clang and of g++.
_INTEGERS = {
    int.from_bytes(byte * size, "little", signed=signed)
    for byte in (b"\xaa", b"\xfe")
    for size in (4, 8)
    for signed in (False, True)
}
_FLOATS = {struct.pack("d", struct.unpack("f", byte * 4)[0]) for byte in (b"\xff", b"\xfe")}
_FIX = "Give the variable a value where it is declared."


class UnsetCheck(Listener):
    def on_new_call(self, event: Event, call: PreparedCall) -> None:
        """Only a float: as a mask or a filler, an integer of that pattern may be meant."""
        for name, value in call.operands.items():
            if isinstance(value, float | np.floating) and struct.pack("d", value) in _FLOATS:
                event.report("uninitialized", _message(call, name), "warning", fix=_FIX)

    def on_unreachable(self, core: Core, operand: Operand) -> None:
        for name, value in numbers_in_progress(core):
            if value in _INTEGERS:
                core.report("uninitialized", _message(core.prepared, name), fix=_FIX)
                return


def numbers_of(call: PreparedCall) -> Iterator[tuple[str, Any]]:
    """Its counts, and the fields of its parameter structs."""
    for name, value in call.operands.items():
        if isinstance(value, int) and name not in ("mask", "scalar"):
            yield name, value
        elif hasattr(type(value), "_fields"):
            yield from ((field, each) for field, each in value._asdict().items() if isinstance(each, int))


def numbers_in_progress(core: Core) -> Iterable[tuple[str, Any]]:
    """A Python kernel's scalar access is no prepared call, and has none."""
    return () if core.call in ("GetValue", "SetValue") else numbers_of(core.prepared)


def _message(call: PreparedCall, name: str) -> str:
    return f"{call.name}'s {name} comes from a variable that was never set"
