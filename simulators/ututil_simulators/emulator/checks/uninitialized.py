"""Follows arbitrary values, and reports those that reach an output, a scalar or an address.

They come from memory that nothing wrote, from scratch space and filler, and from reads out of bounds.
"""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.findings import Party, Severity
from ututil_simulators.emulator.checks.state import dataflow
from ututil_simulators.emulator.checks.state.history import History
from ututil_simulators.emulator.checks.state.places import (
    bounds_fix,
    bounds_of,
    describe,
    name_of,
    outside,
    titled,
)
from ututil_simulators.emulator.checks.state.scalars import ScalarGroup, plain_moves, scalar_groups
from ututil_simulators.emulator.checks.state.stores import overtakings
from ututil_simulators.emulator.checks.state.taint import Cause, Causes, Taint, taint_of
from ututil_simulators.emulator.machine.batch import Batch, Stream, buffer_number, span_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import (
    Effect,
    Event,
    Listener,
    ScalarAccesses,
    Site,
    Undefined,
)
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Picked
from ututil_simulators.emulator.machine.turns import Move, Repeats
from ututil_simulators.launch import flatten

_FILL_FIRST = "Write every element first, as with Duplicate, or shorten the call to those that were written."
_CLEAR_WORKSPACE = "The workspace starts with arbitrary contents: write or clear it before reading it."
_CLEAR_OUTPUT = (
    "An output starts with arbitrary contents on the chip. Clear it in the kernel, or with InitValue in the "
    "OpDef. If the caller clears it, give the case's output `initial = 0`."
)


class _Move(NamedTuple):
    """Arbitrary bytes that scalar stores have put in a new place."""

    targets: Operand
    causes: np.ndarray
    bits: np.ndarray


class UninitializedCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._causes = machine.state(Causes)
        for tensor in flatten(machine.launch.outputs):
            if not tensor.prefilled:
                memory = machine.gm.tensors[tensor.name]
                taint_of(memory).written = History(memory)

    def on_instruction(self, event: Event) -> None:
        for effect in event.effects:
            dst, clean = effect.dst, effect.compute is not None
            if dst.low == dst.high:
                continue
            for source in effect.sources:
                taint = source.memory.notes.get(Taint) or taint_of(source.memory)
                if taint.written:
                    self._mark_uncleared(event, source, taint, atomic=effect.atomic)
                if source not in taint.clean_operands and not taint.is_known_clean(source):
                    clean = False
            taint = dst.memory.notes.get(Taint) or taint_of(dst.memory)
            if not clean:
                self._propagate(event, effect, taint)
            elif dst not in taint.clean_operands and not taint.is_known_clean(dst):
                taint.clear(dst)
            if taint.written:
                taint.written.add(event, dst)

    def on_batch(self, core: Core, batch: Batch) -> None:
        """A group is followed like any instruction, but mostly there is nothing arbitrary to follow."""
        ub, overtaking = taint_of(core.memory("UB")), batch.stream.note(overtakings)
        if not overtaking and all(
            map(_is_clean, [*batch.loaded, *[each.sources[0] for each in batch.taken]])
        ):
            if not all(map(ub.is_known_clean, batch.stored)):
                for effect in (effect for group in batch.groups for effect in group.effects):
                    if effect.dst.memory.space == "UB":
                        ub.clear(effect.dst)
            for effect in batch.left:
                if not (taint := taint_of(effect.dst.memory)).is_known_clean(effect.dst):
                    taint.clear(effect.dst)
            return
        self._number_causes(core, batch.stream, ub)
        _copy_taint(batch.taken)
        for site, call, kept, effects, positions in batch.groups:
            _copy_taint(kept)
            core.prepared, core.arguments = call, call.arguments
            event = Event(core, self.machine.tick, site, "V", call.name, call.arguments, effects)
            self.on_instruction(event)
            for row, position in enumerate(positions) if overtaking else ():
                for each in overtaking.get(position, ()):
                    alone = batch.stream.singles[position].effects
                    dst = next(
                        ours.dst
                        for ours, its in zip(effects, alone, strict=True)
                        if each.source in its.sources
                    )
                    each.mark(event, dst.row(row) if len(positions) > 1 else dst)
        _copy_taint(batch.left)

    def _number_causes(self, core: Core, stream: Stream, ub: Taint) -> None:
        """In program order, which the groups do not keep: of two causes that meet, the later is blamed."""

        def may_add(site: Site, span: Operand) -> bool:
            if _strays(span) and not self._causes.has("out-of-bounds", site, name_of(span)):
                return True
            return not self._causes.has("uninitialized", site, name_of(span)) and _has_unwritten(span, ub)

        suspects = {site for site, span in stream.note(_loads_by_site) if may_add(site, span)}
        overtaking = stream.note(overtakings)
        for position, found in overtaking.items():
            site = stream.singles[position].site
            if not self._causes.has("pipe-race", site, name_of(found[0].source)):
                suspects.add(site)
        if not suspects:
            return
        bits = ub.bits.copy()
        for position, accesses in groupby(stream.accesses, attrgetter("position")):
            single = stream.singles[position]
            event = Event(core, self.machine.tick, single.site, "V", single.call.name, (), ())
            for _, _, operand, written, _ in accesses:
                if written:  # what it stores is clean, or has a cause already
                    operand.store(0, bits, UNSIGNED[operand.dtype.itemsize])
                elif single.site in suspects:
                    if _has_unwritten(operand, ub, bits):
                        self._never_written(event, operand)
                    if _strays(operand):
                        self._past_end(event, operand)
            for each in overtaking.get(position, ()):
                each.cause(event)

    def allows_moves(self, core: Core, moves: Sequence[Move]) -> bool:
        """Wherever they read, it must be clean."""
        return all(
            taint_of(move.operand.memory).is_all_clean for move in moves if not (move.written or move.own)
        )

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        stores = [move for move in repeats.turn.moves if move.written]
        for memory in {move.operand.memory for move in stores}:
            taint, moves = taint_of(memory), [move for move in stores if move.operand.memory is memory]
            for move in moves if taint.ever_tainted else ():
                for dst in repeats.bytes_of(move):
                    taint.clear(dst)
            if taint.written:
                taint.written.add_repeats(repeats, moves)

    def on_address(self, core: Core, operand: Operand) -> None:
        event = Event(core, self.machine.tick, core.site, "S", core.call, (), ())
        if (causes := self._read(event, operand)) is not None:
            self._report_use(event, causes, f"{core.call} takes as an address or a scalar", "error")

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        groups, taint = scalar_groups(core, accesses), taint_of(accesses.memory)
        for event, operand, written, _ in groups if taint.written else ():
            if not written:
                self._mark_uncleared(event, operand, taint, atomic=False)
        moves = [
            move
            for group in groups
            if not group.written and not taint.is_known_clean(group.operand)
            if (move := self._check_loads(group, accesses, taint))
        ]
        for event, operand, written, _ in groups:
            if written and not taint.is_known_clean(operand):
                taint.clear(operand)
            if written and taint.written:
                taint.written.add(event, operand)
        for move in moves:
            taint.mark(*move)

    def on_finish(self, completed: bool) -> None:
        """Outputs are judged last, because a tile may spill padding that the next one overwrites."""
        launch, gm = self.machine.launch, self.machine.gm
        tensors = {
            (gm.tensors[each.name], gm.offsets[each.name]): each
            for each in flatten([*launch.inputs, *launch.outputs])
        }
        for (memory, start), tensor in tensors.items() if completed else ():
            taint = taint_of(memory)
            if not taint.ever_tainted:
                continue
            tainted = np.flatnonzero(taint.bits[start : start + tensor.nbytes])
            causes = taint.causes[start + tainted]
            # Bytes with no cause are those of an allocation that nothing has written yet.
            for number in (np.flatnonzero(np.bincount(causes)[1:]) + 1).tolist():
                elements = tainted[causes == number] // tensor.dtype.itemsize
                more = np.count_nonzero(np.diff(elements))
                where = f"{tensor.name}[{elements[0]}]" + (f" and {more} more" if more else "")
                cause = self._causes[number]
                # Bytes that were read and never written are an unwritten output, which the verdict reports.
                if cause.store or cause.fix != _CLEAR_OUTPUT:
                    self._report(cause, f"which corrupts {where}", cause.store, "error")

    def _mark_uncleared(self, event: Event, operand: Operand, taint: Taint, *, atomic: bool) -> None:
        """An output starts as zeros here, but with arbitrary contents on the chip.

        Its bytes are marked only once they are read, so that most kernels pay nothing for it.
        """
        if not taint.written or operand.low >= operand.high or taint.written.covers(operand):
            return
        offsets, name = taint.written.untouched(operand), operand.memory.name
        offsets = offsets[taint.bits[offsets] == 0]
        if len(offsets):
            does = "atomically updates" if atomic else "reads"
            message = f"{event.name} {does} bytes of the output {name} that nothing has cleared"
            cause = self._causes.number(Cause.of(event, "uninitialized", message, name, _CLEAR_OUTPUT))
            taint.mark(Picked(operand.memory, int(offsets[0]), UNSIGNED[1], offsets), cause)

    def _read(self, event: Event, source: Operand) -> np.ndarray | None:
        """Each element's cause, or 0; None if all are clean."""
        taint, (low, high) = taint_of(source.memory), bounds_of(source)
        inside = low <= source.low and source.high <= high
        if source.low == source.high or taint.is_known_clean(source):
            return None
        tainted = taint.load(source) != 0
        if inside and not np.count_nonzero(tainted):
            return None
        causes = taint.load_causes(source) * tainted
        fresh = tainted & (causes == 0)
        if np.count_nonzero(fresh):
            causes = np.where(fresh, np.uint8(self._never_written(event, source)), causes)
        if not inside:
            causes = np.where(outside(source), np.uint8(self._past_end(event, source)), causes)
        return causes

    def _past_end(self, event: Event, source: Operand) -> int:
        low, high = bounds_of(source)
        message = f"{event.name} reads {describe(source, source.low, source.high)}, past its {high - low}"
        return self._causes.number(
            Cause.of(event, "out-of-bounds", message, name_of(source), bounds_fix(source))
        )

    def _never_written(self, event: Event, source: Operand) -> int:
        message = f"{event.name} reads bytes of {titled(source)} that nothing has written"
        fix = _CLEAR_WORKSPACE if source.memory.role == "workspace" else _FILL_FIRST
        if source.memory.unwritten is not None:
            fix = "Device memory starts with arbitrary contents: copy data into it or clear it first."
        return self._causes.number(Cause.of(event, "uninitialized", message, name_of(source), fix))

    def _propagate(self, event: Event, effect: Effect, taint: Taint) -> None:
        dst, sources = effect.dst, effect.sources
        # In GM, the next turn of a loop would leave its marks elsewhere.
        regular = dst.memory.space != "GM"
        if effect.compute is None:
            event.core.regular &= regular
            message = f"{event.name} leaves arbitrary values in its padding or scratch space in {titled(dst)}"
            fix = "Write these elements again before using them."
            if event.core.prepared["pad"]:
                fix = "Leave these elements out, or set isPad and a rightPadding that covers them."
            if isinstance(effect, Undefined):
                message = f"{event.name} has a waived error, and leaves arbitrary values in {titled(dst)}"
                fix = "Correct the call, and remove its waiver."
            elif dst in event.effects[0].sources:
                message = f"{event.name} may work in its source, and leaves arbitrary values in {titled(dst)}"
                fix = "Set its isReuseSource or isReuseMask to false, or do not use that tensor again."
            taint.mark(dst, self._causes.number(Cause.of(event, "uninitialized", message, name_of(dst), fix)))
            return
        read = [self._read(event, source) for source in sources]
        spread = dataflow.spread(event, effect, read)
        if spread is None:
            if not taint.is_known_clean(dst):
                taint.clear(dst)
            return
        causes, bits = spread
        event.core.regular &= regular
        if dst.memory.role in ("input", "output"):
            causes = self._stored_by(event, causes)
        taint.mark(dst, causes, bits)

    def _stored_by(self, event: Event, causes: np.ndarray) -> np.ndarray:
        """The same causes, now naming the instruction that stores them."""
        store = Party(f"{event.name} stores them", event.core.core_id.block, event.pipe, *event.site)
        renumbered = np.zeros(256, np.uint8)
        for number in (np.flatnonzero(np.bincount(causes.ravel())[1:]) + 1).tolist():
            renumbered[number] = self._causes.number(self._causes[number]._replace(store=store))
        return renumbered[causes]

    def _check_loads(self, group: ScalarGroup, accesses: ScalarAccesses, taint: Taint) -> _Move | None:
        """Report arbitrary values that are loaded, except those that only move within UB."""
        event, operand, _, members = group
        if not np.count_nonzero(taint.load(operand)):
            return None
        event.core.regular = False  # a plain move is told by its values
        order = np.arange(len(accesses.offsets))[members]
        offsets = accesses.offsets[members, None] + np.arange(accesses.sizes[order[0]])
        low, high = bounds_of(operand)
        # A load out of bounds is reported as that, and one that follows a store in the batch is sound.
        unsound = (offsets >= low) & (offsets < high) & (_first_stores(accesses, offsets) > order[:, None])
        bits = taint.bits[offsets] * unsound
        if not np.count_nonzero(bits):
            return None
        moved, move = bits.any(axis=1) & plain_moves(accesses, order), None
        if moved.any():
            targets = accesses.offsets[order[moved] + 1, None] + np.arange(offsets.shape[1])
            causes = taint.causes[offsets[moved]]
            causes = np.where(causes, causes, np.uint8(self._never_written(event, operand))) * (
                bits[moved] != 0
            )
            move = _Move(
                Picked(operand.memory, int(targets[0, 0]), UNSIGNED[1], targets), causes, bits[moved]
            )
            bits[moved] = 0
        if np.count_nonzero(bits):
            self._report_loads(group, offsets, bits, taint)
        return move

    def _report_loads(self, group: ScalarGroup, offsets: np.ndarray, bits: np.ndarray, taint: Taint) -> None:
        event, operand, _, _ = group
        # Where only part of a value is arbitrary, as in the last word of a bit mask, the kernel may drop it.
        whole = (bits == 0xFF).all(axis=1)
        causes = taint.causes[offsets[whole] if whole.any() else offsets[bits != 0]]
        severity: Severity = "error" if whole.any() else "warning"
        if not causes.all():
            cause = self._causes[self._never_written(event, operand)]
            self._report(cause._replace(block=event.core.core_id.block), "", None, severity)
        self._report_use(event, causes, "the kernel then loads as a scalar", severity)

    def _report_use(self, event: Event, causes: np.ndarray, use: str, severity: Severity) -> None:
        block = event.core.core_id.block
        for number in (np.flatnonzero(np.bincount(causes.ravel())[1:]) + 1).tolist():
            cause = self._causes[number]._replace(block=block)
            user = Party(f"{event.name} uses them", block, event.pipe, *event.site)
            self._report(
                cause, f"which corrupts what {use}", None if cause.site == event.site else user, severity
            )

    def _report(self, cause: Cause, outcome: str, other: Party | None, severity: Severity) -> None:
        self.machine.findings.add(
            cause.kind,
            f"{cause.message}, {outcome}" if outcome else cause.message,
            cause.block,
            cause.site,
            severity,
            pipe=cause.pipe,
            buffer=cause.buffer,
            other=other,
            fix=cause.fix,
        )


def _strays(operand: Operand) -> bool:
    low, high = bounds_of(operand)
    return operand.low < low or operand.high > high


def _is_clean(operand: Operand) -> bool:
    taint = taint_of(operand.memory)
    return taint.is_known_clean(operand) or not (_strays(operand) or np.count_nonzero(taint.load(operand)))


def _has_unwritten(operand: Operand, taint: Taint, bits: np.ndarray | None = None) -> bool:
    tainted = operand.load(taint.bits if bits is None else bits, UNSIGNED[operand.dtype.itemsize])
    return bool(np.count_nonzero(tainted)) and not taint.load_causes(operand)[tainted != 0].all()


def _loads_by_site(stream: Stream) -> list[tuple[Site, Operand]]:
    loads: dict[tuple[Site, object], list[Operand]] = {}
    for _, single, operand, written, _ in stream.accesses:
        if not written:
            loads.setdefault((single.site, buffer_number(operand)), []).append(operand)
    return [(site, span_of(operands)) for (site, _), operands in loads.items()]


def _copy_taint(copies: Sequence[Effect]) -> None:
    for each in copies:
        (source,), target = each.sources, taint_of(each.dst.memory)
        if not _is_clean(source):
            origin = taint_of(source.memory)
            target.mark(each.dst, origin.load_causes(source), origin.load(source))
        elif not target.is_known_clean(each.dst):
            target.clear(each.dst)


def _first_stores(accesses: ScalarAccesses, offsets: np.ndarray) -> np.ndarray:
    """For each of these bytes, the position in the batch of the first store to it; past the end if none."""
    never = len(accesses.offsets)
    stores = np.flatnonzero(accesses.written)
    if not len(stores):
        return np.array(never)
    sizes = accesses.sizes[stores]
    stored = np.repeat(accesses.offsets[stores] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
    stored, first = np.unique(stored, return_index=True)
    found = np.minimum(np.searchsorted(stored, offsets), len(stored) - 1)
    return np.where(stored[found] == offsets, np.repeat(stores, sizes)[first][found], never)
