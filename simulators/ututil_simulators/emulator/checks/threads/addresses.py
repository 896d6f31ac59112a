"""A thread's accesses outside their tensor or buffer, or at an address that their type does not allow."""

import numpy as np

from ututil_dumps.base.findings import Kind, Severity
from ututil_simulators.emulator.checks.state.places import bounds_of, describe, name_of, titled
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.memory import align_up
from ututil_simulators.emulator.machine.threads import ATOMICS, ThreadAccesses, ThreadBatch

_BOUNDS_FIX = "Test the index against the length: the last block has threads with no element of their own."


class ThreadAddressCheck(Listener):
    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        for each in batch.accesses:
            _check_bounds(each)
            _check_alignment(each)
            if each.kind in ATOMICS and each.size == 8 and each.memory.space == "UB":
                message = "atomically updates 64 bits in UB, which the chip can do only in GM"
                _report(each, 0, "invalid-argument", message, "error", "Use a 32-bit type, or GM.")


def _check_bounds(each: ThreadAccesses) -> None:
    operand = each.operand
    low, high = bounds_of(operand)
    if low <= operand.low and operand.high <= high:
        return
    stops = each.offsets + each.size
    beyond = (each.offsets < low) | (stops > align_up(high))
    first = int((beyond if beyond.any() else stops > high).argmax())
    message = f"{each.verb} {describe(operand, each.offsets[first], stops[first])}, which has {high - low}"
    if not beyond.any():
        message += "; the excess stays within its padding to 32 bytes"
    _report(each, first, "out-of-bounds", message, "error" if beyond.any() else "warning", _BOUNDS_FIX)


def _check_alignment(each: ThreadAccesses) -> None:
    # Eight bytes or more may be a struct of words.
    needed = each.size if each.kind in ATOMICS else min(each.size, 4) if each.size in (2, 4, 8, 16, 32) else 1
    if np.bitwise_or.reduce(each.offsets) % needed:
        first = int((each.offsets % needed != 0).argmax())
        message = (
            f"{each.verb} {each.size} bytes at byte {each.offsets[first] - bounds_of(each.operand)[0]} of "
            f"{titled(each.operand)}, which is no multiple of {needed}"
        )
        fix = "Align the address to the type, or use a narrower type for the first and last elements."
        _report(each, first, "misaligned", message, "error", fix)


def _report(each: ThreadAccesses, index: int, kind: Kind, what: str, severity: Severity, fix: str) -> None:
    thread = int(each.threads[index])
    message = f"thread {thread} {what}"
    each.event.report(kind, message, severity, buffer=name_of(each.operand), thread=thread, fix=fix)
