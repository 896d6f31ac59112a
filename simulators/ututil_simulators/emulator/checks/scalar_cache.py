"""Values that the scalar cache would lose or serve stale.

Scalar loads and stores reach GM through a cache in each core, which copies bypass. It reads and writes back
whole lines of 64 bytes, and is certain to do so only at DataCacheCleanAndInvalid and at the kernel's end.
The machine has no such cache, so its values come out right where the chip's would not.
"""

import functools
import sys
from collections.abc import Sequence

import numpy as np

from ututil_dumps.base.findings import Severity
from ututil_simulators.emulator.checks.core_race import find_unordered, shared_traffic
from ututil_simulators.emulator.checks.state.history import Actor, History
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Picked, Strided
from ututil_simulators.emulator.machine.turns import Move, attributes_but
from ututil_simulators.launch import flatten

_LINE = 64
_KEPT_LINES = 256  # a load of a line is taken to miss once this many others have been used since
_FLUSH = (
    "Call DataCacheCleanAndInvalid with ENTIRE_DATA_CACHE after the stores, "
    "or store to UB and copy that to GM."
)
_SEPARATE = "Split the work between cores at multiples of 64 bytes, or store to UB and copy that to GM."


class _Cache:
    """What one core's cache holds of one memory."""

    def __init__(self, core: Core, memory: Memory) -> None:
        self.core, self.memory = core, memory
        self._lines = len(memory.data) // _LINE + 1
        self.low, self.high = sys.maxsize, 0  # the extent of the dirty lines, in bytes
        self.storers: dict[Actor, int] = {}
        self.loaded: dict[int, int] = {}  # the tick at which each line came in, the least recently used first
        self.bypassed = History(memory)  # writes that did not go through this cache

    @functools.cached_property
    def dirty(self) -> np.ndarray:
        """Not 0 for each byte that was stored and not yet written back."""
        return np.zeros(self._lines * _LINE, np.uint8)

    @functools.cached_property
    def stored_by(self) -> np.ndarray:
        """For each dirty line, a number from `storers`."""
        return np.zeros(self._lines, np.int32)

    def store(self, event: Event, operand: Operand) -> None:
        actor = Actor(self.core.core_id, "S", event.site, event.name)
        operand.store(np.iinfo(operand.dtype).max, self.dirty)
        self.stored_by[_lines_of(operand)] = self.storers.setdefault(actor, len(self.storers) + 1)
        self.low = min(self.low, operand.low // _LINE * _LINE)
        self.high = max(self.high, -(-operand.high // _LINE) * _LINE)

    def use(self, operand: Operand, tick: int) -> None:
        loaded = self.loaded
        for line in _listed(_lines_of(operand))[-_KEPT_LINES:]:
            loaded[line] = loaded.pop(line, tick)
        if len(loaded) > 2 * _KEPT_LINES:
            self.loaded = dict(list(loaded.items())[-_KEPT_LINES:])

    def has_dirty_lines(self, operand: Operand) -> bool:
        if operand.high <= self.low or self.high <= operand.low:
            return False
        return bool(np.count_nonzero(self.stored_by[_lines_of(operand)]))

    @property
    def has_long_share(self) -> bool:
        """Whether it has stored more than the cache keeps, and all in whole lines but for a few ends."""
        lines = self.dirty.reshape(-1, _LINE)[self.low // _LINE : self.high // _LINE]
        whole = np.count_nonzero(lines.all(axis=1))
        return bool(whole >= _KEPT_LINES * max(1, int(np.count_nonzero(lines.any(axis=1)) - whole) // 2))

    def storer(self, offset: int) -> Actor:
        return list(self.storers)[self.stored_by[offset // _LINE] - 1]


class ScalarCacheCheck(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._caches: dict[Memory, dict[Core, _Cache]] = {}  # of the cores still running
        # Bytes that a write-back put back as its core had found them, because they share a line with a store.
        self._carried: dict[Memory, History] = {}
        # Neighbours reach the line between two long shares at very different times, which devices bear out.
        self._long_shares: set[tuple[Memory, CoreId]] = set()
        # A write to one of these is a finding of its own. The other inputs are state or scratch space.
        self._only_read = frozenset(
            machine.gm.tensors[each.name]
            for each in flatten(machine.launch.inputs)
            if machine.gm.tensors[each.name].role == "input" and not each.is_state
            if (data := machine.gm.bytes_of(each))[:4096].any() or data.any()
        )

    def steady_state(self) -> object:
        return attributes_but(self, "_caches", "_carried")

    def allows_moves(self, core: Core, moves: Sequence[Move]) -> bool:
        return not any(move.operand.memory in self._caches for move in moves)

    def on_instruction(self, event: Event) -> None:
        if not self._caches:
            return
        for effect in event.effects:
            for source in effect.sources:
                if source.memory in self._caches and source.low < source.high:
                    self._read(event, source, None)
            if effect.dst.memory in self._caches and effect.dst.low < effect.dst.high:
                self._write(event, effect.dst, None)

    on_thread_event = on_instruction

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        memory = accesses.memory
        if memory.space != "GM":
            return
        for event, operand, written, _ in scalar_groups(core, accesses):
            if not written and memory in self._only_read and memory not in self._caches:
                continue
            caches = self._caches.setdefault(memory, {})
            cache = caches.get(core) or caches.setdefault(core, _Cache(core, memory))
            if written:
                self._write(event, operand, cache)
                _check_line_fresh(event, operand, cache)
                cache.store(event, operand)
            else:
                self._read(event, operand, cache)
                _check_fresh(event, operand, cache)
                cache.use(operand, event.tick)

    def on_cache_flush(self, core: Core, memory: Memory | None, offset: int) -> None:
        for held in self._caches if memory is None else self._caches.keys() & {memory}:
            if not (cache := self._caches[held].get(core)):
                continue
            if memory is None:
                self._write_back(cache, cache.low // _LINE, cache.high // _LINE)
                cache.low, cache.high = sys.maxsize, 0
                cache.loaded.clear()
            elif offset >= 0:
                self._write_back(cache, offset // _LINE, offset // _LINE + 1)
                cache.loaded.pop(offset // _LINE, None)

    def on_core_end(self, core: Core) -> None:
        self.on_cache_flush(core, None, 0)
        for caches in self._caches.values():
            caches.pop(core, None)

    def _read(self, event: Event, operand: Operand, through: _Cache | None) -> None:
        for cache in self._caches[operand.memory].values():
            if cache is through or not cache.has_dirty_lines(operand):
                continue
            offsets = operand.offsets()
            missed = cache.dirty[offsets] != 0
            if through:
                missed &= through.dirty[offsets] == 0
            if missed.any():
                offset = int(offsets[missed][0])
                what = f"reads byte {offset} of {operand.memory.name}, but the scalar store to it"
                _report(
                    event, cache, offset, f"{what} may still be in {cache.core.core_id.label}'s cache", _FLUSH
                )

    def _write(self, event: Event, operand: Operand, through: _Cache | None) -> None:
        memory = operand.memory
        for cache in self._caches[memory].values():
            if cache is through:
                continue
            if cache.loaded:
                cache.bypassed.add(event, operand)
            if cache.has_dirty_lines(operand):
                offsets = operand.offsets()
                lost = (cache.stored_by[offsets // _LINE] != 0) & (offsets < memory.size)
                if through:  # two stores to the very same bytes are an ordinary race
                    lost &= cache.dirty[offsets] == 0
                if lost.any():
                    offset = int(offsets[lost][0])
                    fix = _FLUSH if cache.core is event.core else _SEPARATE
                    apart = through is not None and cache.has_long_share
                    what = _undone(memory, offset, cache.storer(offset))
                    _report(event, cache, offset, what, fix, "warning" if apart else "error")
        if memory in self._carried and (clash := find_unordered(event, self._carried[memory], operand)):
            event.report(
                "core-race",
                f"{event.name} {_undone(memory, clash.extent(operand)[0], clash.actor)}",
                self._severity(memory, clash.actor.core_id),
                buffer=memory.name,
                other=clash.actor.party("dirties the line"),
                fix=_SEPARATE,
            )

    def _write_back(self, cache: _Cache, first: int, last: int) -> None:
        if first >= last or not cache.storers:
            return
        memory, storers = cache.memory, list(cache.storers)
        lines = first + np.flatnonzero(cache.stored_by[first:last])
        dirty = cache.dirty.reshape(-1, _LINE)
        if self.machine.launch.block_dim * len(self.machine.core_ids) > 1:
            if len(lines) >= _KEPT_LINES and cache.has_long_share:
                self._long_shares.add((memory, cache.core.core_id))
            rows, columns = np.divmod(np.flatnonzero(dirty[lines] == 0), _LINE)
            bystanders, numbers = lines[rows] * _LINE + columns, cache.stored_by[lines[rows]]
            for number in np.flatnonzero(np.bincount(numbers)).tolist():
                actor = storers[number - 1]
                event = Event(cache.core, self.machine.tick, actor.site, "S", actor.name, (), ())
                self._carry(event, Picked(memory, 0, UNSIGNED[1], bystanders[numbers == number]))
        dirty[lines] = 0
        cache.stored_by[lines] = 0

    def _severity(self, memory: Memory, *core_ids: CoreId) -> Severity:
        return "warning" if any((memory, each) in self._long_shares for each in core_ids) else "error"

    def _carry(self, event: Event, bystanders: Operand) -> None:
        memory = bystanders.memory
        if clash := find_unordered(event, shared_traffic(memory).writes, bystanders):
            event.report(
                "core-race",
                f"{event.name} on {event.core.core_id.label} shares a 64-byte cache line of {memory.name} "
                f"with bytes that {clash.actor.core_id.label} writes, "
                "and writing the line back can undo those",
                self._severity(memory, event.core.core_id, clash.actor.core_id),
                buffer=memory.name,
                other=clash.actor.party("writes to the line"),
                fix=_SEPARATE,
            )
        if memory not in self._carried:
            self._carried[memory] = History(memory, shared=True)
        self._carried[memory].add(event, bystanders)


def _check_fresh(event: Event, operand: Operand, cache: _Cache) -> None:
    if not cache.bypassed.tick:
        return
    loaded = cache.loaded
    held = {line: loaded[line] for line in _listed(_lines_of(operand))[:_KEPT_LINES] if line in loaded}
    clash = cache.bypassed.find_since(operand, min(held.values(), default=event.tick))
    if clash and any(held.get(line, clash.tick) < clash.tick for line in np.unique(clash.offsets // _LINE)):
        event.report(
            "pipe-race" if clash.actor.core_id is event.core.core_id else "core-race",
            f"{event.name} may get an old value of {cache.memory.name} from the cache: its line was loaded "
            f"before {clash.actor.name} on {clash.actor.core_id.label} wrote to it",
            buffer=cache.memory.name,
            other=clash.actor.party("writes it"),
            fix="Call DataCacheCleanAndInvalid on that element before loading it again.",
        )


def _check_line_fresh(event: Event, operand: Operand, cache: _Cache) -> None:
    """A store into a line that the cache still holds sends the whole of that old line back."""
    if not cache.bypassed.tick:
        return
    for line in _listed(_lines_of(operand))[:_KEPT_LINES]:
        if line not in cache.loaded:
            continue
        whole = Strided(cache.memory, line * _LINE, UNSIGNED[1], (_LINE,), None, None)
        clash = cache.bypassed.find_since(whole, cache.loaded[line])
        if not clash:
            continue
        stored = (operand.offsets()[..., None] + np.arange(operand.dtype.itemsize)).ravel()
        lost = np.setdiff1d(clash.offsets[clash.offsets // _LINE == line], stored)
        if lost[(cache.dirty[lost] == 0) & (lost < cache.memory.size)].size:
            event.report(
                "pipe-race" if clash.actor.core_id is event.core.core_id else "core-race",
                f"{event.name} dirties a cache line of {cache.memory.name} that was loaded before "
                f"{clash.actor.name} on {clash.actor.core_id.label} wrote to it; writing it back undoes that",
                buffer=cache.memory.name,
                other=clash.actor.party("writes to the line"),
                fix="Call DataCacheCleanAndInvalid on this element between that write and this store.",
            )
            return


def _undone(memory: Memory, offset: int, storer: Actor) -> str:
    return (
        f"writes byte {offset} of {memory.name}, in a 64-byte cache line that a scalar store of "
        f"{storer.core_id.label} has dirtied; writing that line back can undo it"
    )


def _report(
    event: Event, cache: _Cache, offset: int, what: str, fix: str, severity: Severity = "error"
) -> None:
    event.report(
        "pipe-race" if cache.core is event.core else "core-race",
        f"{event.name} {what}",
        severity,
        buffer=cache.memory.name,
        other=cache.storer(offset).party("dirties the line"),
        fix=fix,
    )


def _lines_of(operand: Operand) -> slice | np.ndarray:
    if operand.contiguous:
        return slice(operand.low // _LINE, (operand.high - 1) // _LINE + 1)
    return operand.offsets().ravel() // _LINE


def _listed(lines: slice | np.ndarray) -> range | list[int]:
    """In order of use, without repeats in a row."""
    if isinstance(lines, slice):
        return range(lines.start, lines.stop)
    return lines[np.append(True, lines[1:] != lines[:-1])].tolist()
