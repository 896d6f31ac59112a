"""A DataCopy whose count is no whole number of blocks, so that the rest is not copied."""

import numpy as np

from ututil_simulators.emulator.checks.state.places import bounds_of, name_of
from ututil_simulators.emulator.checks.state.taint import Cause, Causes, taint_of
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.tensors import Tensor

_PAD = "Use DataCopyPad, whose length counts bytes, or round the count up if the extra elements are spare."
_ROUND = "Round the count up to a multiple of 32 bytes, and leave room for the extra elements."


class TailCheck(Listener):
    """A warning, since a kernel may move the tail another way; an error if the tail is then missed."""

    def on_new_call(self, event: Event, call: PreparedCall) -> None:
        if call.rules.drops_tail and (length := int(call["count"]) * call["src"].dtype.itemsize) % BLOCK:
            can_pad = call.chip.has_copy_pad and {call[each].memory.space for each in ("dst", "src")} == {
                "GM",
                "UB",
            }
            self._report(event, event.core.operand("dst"), length, _PAD if can_pad else _ROUND)

    def _report(self, event: Event, dst: Tensor, length: int, fix: str) -> None:
        dropped = length % BLOCK
        message = (
            f"{event.name} moves whole data blocks of 32 bytes, so it drops the last {dropped} of {length}"
        )
        copied = dst.ReinterpretCast(np.uint8)
        name, (_, end) = name_of(copied.span(0)), bounds_of(copied.span(0))
        event.report("truncation", message, "warning", buffer=name, fix=fix)

        dropped = min(dropped, end - (dst.start + length - dropped))
        if dropped <= 0 or dst.start < 0:
            return
        tail, taint = copied.strided((dropped,), skip=length // BLOCK * BLOCK), taint_of(dst.memory)
        if dst.memory.space == "GM":  # another copy, perhaps another core's, may have been there already
            filled = taint.written.covers(tail) if taint.written else not taint.load(tail).any()
            if filled:
                return
        taint.mark(tail, self.machine.state(Causes).number(Cause.of(event, "truncation", message, name, fix)))
