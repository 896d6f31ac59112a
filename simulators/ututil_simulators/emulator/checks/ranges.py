"""Copy parameters that fit their C++ type but not the instruction."""

from ututil_simulators.emulator.instructions.copy.copies import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyParams,
)
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.memory import BLOCK

_PARAMS = (DataCopyParams, DataCopyExtParams)
_MOST_PIECES = 4095
_LONGEST_PIECE = (1 << 21) - 1


class RangeCheck(Listener):
    def on_instruction(self, event: Event) -> None:
        if len(event.arguments) < 3 or not isinstance(event.arguments[2], _PARAMS):
            return
        dst, _, params, *rest = event.arguments
        if params.blockCount > _MOST_PIECES or params.blockLen > _LONGEST_PIECE:
            _at_most(event, "blockCount", params.blockCount, _MOST_PIECES, "Split the copy into several.")
            _at_most(event, "blockLen", params.blockLen, _LONGEST_PIECE, "Split the copy into several.")
        if rest and isinstance(pad := rest[0], DataCopyPadExtParams) and pad.leftPadding + pad.rightPadding:
            most, fix = (
                BLOCK // dst.dtype.itemsize,
                "Pad by at most 32 bytes, and fill the rest with Duplicate.",
            )
            _at_most(event, "leftPadding", pad.leftPadding, most, fix)
            _at_most(event, "rightPadding", pad.rightPadding, most, fix)


def _at_most(event: Event, field: str, value: int, most: int, fix: str) -> None:
    if value > most:
        event.report("invalid-argument", f"{event.name}'s {field} is {value}; the most is {most}", fix=fix)
