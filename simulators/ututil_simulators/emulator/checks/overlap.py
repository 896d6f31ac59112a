"""Vector instructions whose destination overlaps a source in a way that the hardware does not allow.

Within a repeat the two must be the same or apart, and no repeat may read what an earlier one wrote.
"""

import numpy as np

from ututil_simulators.emulator.checks.state.places import name_of, titled
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.lanes import (
    REPEAT_BYTES,
)
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Bits, Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall

_FIX = "Give the result a buffer of its own, or exactly the source's place."


class OverlapCheck(Listener):
    def on_new_effects(self, event: Event, call: PreparedCall) -> None:
        if event.pipe != "V" or not event.effects:
            return
        overlap, scratch = call.rules.overlap, call.rules.scratch
        if overlap == "apart" and not call.chip.library_in_registers:
            _check_apart(event)
        if scratch and scratch.apart and call["scratch"]:
            _check_scratch(event, call)
        if overlap == "anywhere":
            return
        if overlap == "reduces":
            _check_reduction(event)
            return
        if len(event.effects) > 1:
            # A masked call comes as one effect a repeat where a repeat may feed the next.
            if call["repeats"] is not None:
                _check_repeats(event, overlap)
            return
        dst = event.effects[0].dst
        for source in event.effects[0].sources:
            if source.low >= dst.high or dst.low >= source.high or source.memory is not dst.memory:
                continue
            if overlap == "spreads":
                _check_spreading(event, dst, source)
            elif _is_shifted(dst, source):
                size = max(dst.dtype.itemsize, source.dtype.itemsize)
                width = min(dst.shape[-1] if len(dst.shape) == 2 else REPEAT_BYTES, REPEAT_BYTES // size)
                _check(event, dst, source, dst.offsets().ravel(), source.offsets().ravel(), width)


def _check_apart(event: Event) -> None:
    if any(effect.dst.overlaps(source) for effect in event.effects for source in effect.sources):
        event.report(
            "invalid-argument",
            f"{event.name} is not documented to work in place, so the chip's result may differ from this one",
            "warning",
            fix="Give the result a buffer of its own.",
        )


def _check_scratch(event: Event, call: PreparedCall) -> None:
    first = event.effects[0]
    used = call["scratch"].ReinterpretCast(np.uint8).span(call.scratch_used(first))
    if any(map(used.overlaps, (first.dst, *first.sources))):
        event.report(
            "invalid-argument",
            f"the scratch space of {event.name} overlaps an operand, so the chip's result may differ",
            "warning",
            fix="Give sharedTmpBuffer a buffer of its own.",
        )


def _check_reduction(event: Event) -> None:
    dst, (source,) = event.effects[0].dst, event.effects[0].sources
    if source.shape[0] < 2 or source.start % BLOCK or not dst.overlaps(source):
        return
    rows, unit = source.shape[0], max(dst.dtype.itemsize, source.dtype.itemsize)
    written, read = (each.offsets().reshape(rows, -1) // unit for each in (dst, source))
    last_reader = np.zeros(max(written.max(), read.max()) + 1, np.int64)
    np.maximum.at(last_reader, read, np.arange(rows)[:, None])
    if (last_reader[written] > np.arange(rows)[:, None]).any():
        message = f"results of {event.name} land on bytes of {titled(dst)} that its later repeats read"
        fix = "Put the results at the source's start, or in a buffer of their own."
        event.report("invalid-argument", message, buffer=name_of(dst), fix=fix)


def _is_shifted(dst: Operand, source: Operand) -> bool:
    """Whether they pair up lane by lane without being the same elements."""
    if source is dst or source.shape != dst.shape:
        return False
    if isinstance(dst, Bits) or isinstance(source, Bits) or dst.memory.space != "UB":
        return False
    # Narrowing in place is safe: each repeat writes only over what has been read.
    in_step = source.contiguous and dst.contiguous and source.low == dst.low and source.high >= dst.high
    return not in_step


def _check_spreading(event: Event, dst: Operand, source: Operand) -> None:
    written = dst.offsets()
    read = np.broadcast_to(source.offsets(), written.shape)
    _check(event, dst, source, written.ravel(), read.ravel(), written[0].size)


def _check_repeats(event: Event, overlap: str) -> None:
    first = event.effects[0]
    shapes = {operand.shape for effect in event.effects for operand in (effect.dst, *effect.sources)}
    if len(shapes) > 1 or any(effect.compute is not first.compute for effect in event.effects):
        return
    written = np.stack([effect.dst.offsets() for effect in event.effects])
    for index, source in enumerate(first.sources):
        # Axpy and its kin list their destination as the first source; the rule is about the others.
        if index == 0 and overlap == "updates":
            continue
        if source.memory is first.dst.memory and not isinstance(source, Bits):
            read = np.stack([effect.sources[index].offsets() for effect in event.effects])
            if overlap == "accumulates" and (_stays(written) or _stays(read)):
                continue
            _check(event, first.dst, source, written.ravel(), read.ravel(), written[0].size)


def _stays(offsets: np.ndarray) -> bool:
    return bool((offsets == offsets[0]).all())


def _check(
    event: Event, dst: Operand, source: Operand, written: np.ndarray, read: np.ndarray, width: int
) -> None:
    """`written` and `read` are each lane's offset, `width` lanes to a repeat."""
    if source.start % BLOCK or dst.start % BLOCK or not width:
        return  # that is the fault to fix first
    unit = max(dst.dtype.itemsize, source.dtype.itemsize)
    places, lanes = np.unique(written // unit, return_index=True)
    found = np.minimum(np.searchsorted(places, read // unit), len(places) - 1)
    shared, readers = places[found] == read // unit, np.arange(len(read))
    writers = lanes[found]
    if np.count_nonzero(shared & (writers // width < readers // width)):
        message = (
            f"later repeats of {event.name} read bytes of {titled(dst)} that earlier ones have overwritten"
        )
        event.report("invalid-argument", message, buffer=name_of(dst), fix=_FIX)
    elif np.count_nonzero(shared & (writers // width == readers // width) & (writers != readers)):
        message = f"the destination of {event.name} partly overlaps a source in {titled(dst)}"
        event.report("invalid-argument", message, "warning", buffer=name_of(dst), fix=_FIX)
