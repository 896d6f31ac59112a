"""What the SIMT threads of one core did. They run natively, and the machine hears of it in batches."""

import ctypes
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ututil_dumps.base.findings import Party
from ututil_simulators.emulator.machine.events import Effect, Event, ScalarAccesses, Site
from ututil_simulators.emulator.machine.memory import BLOCK, Memory
from ututil_simulators.emulator.machine.operands import UNSIGNED, Operand, Picked, Strided
from ututil_simulators.emulator.machine.source_loops import Loop, SourceLoops
from ututil_simulators.emulator.machine.tensors import Buffer

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.core import Core

WARP = 32
UB_VARIABLE = "__ubuf__"  # the position of a buffer that is a variable
# As in ascendc/simt/log.h and trial.h.
_BATCH, _MOST_GROUPS = 1 << 16, 1 << 10
IMPOSSIBLE, RAN_WILD = -1, -2
_STORE = np.dtype([("pointer", "i8"), ("value", "u8"), ("stack", "u4"), ("thread", "u2"), ("size", "u2")])
_TRIAL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int, ctypes.c_int)


class _Log(ctypes.Structure):
    _fields_ = (
        ("running", ctypes.c_int64),
        ("count", ctypes.c_int64),
        ("groups", ctypes.c_int64),
        ("trial", _TRIAL),
        ("changed", ctypes.c_void_p),
        ("group", ctypes.c_int64 * 5 * _MOST_GROUPS),
        ("pointer", ctypes.c_int64 * _BATCH),
        ("value", ctypes.c_uint64 * _BATCH),
        ("order", ctypes.c_uint32 * _BATCH),
        ("thread", ctypes.c_uint16 * _BATCH),
    )


@functools.lru_cache(maxsize=4)
def _log_at(address: int) -> tuple[_Log, list[np.ndarray]]:
    log = _Log.from_address(address)
    return log, [np.ctypeslib.as_array(getattr(log, name)) for name, _ in _Log._fields_[-5:]]


class Kind(IntEnum):
    LOAD = 0
    STORE = 1
    VOLATILE_LOAD = 2  # or any other that bypasses the cache
    VOLATILE_STORE = 3
    UPDATE = 4  # atomic
    EXCHANGE = 5  # atomic, and replaces the old value
    COMPARE = 6  # atomic, and leaves many values as they are: compare-and-swap, max, min, and, or
    # The rest touch no memory.
    FENCE = 7
    BLOCK_FENCE = 8
    BARRIER = 9
    MEETING = 10  # of lanes of one warp
    ABSENT_LANE = 11  # a shuffle from a lane that is not active
    STEP = 12  # lanes of one warp come to a volatile access to UB together
    REFRESH = 13  # of a line of the cache, or of all


_KINDS, _NONE = {kind.value: kind for kind in Kind}, np.zeros(0, np.int64)
LOADS, STORES = (Kind.LOAD, Kind.VOLATILE_LOAD), (Kind.STORE, Kind.VOLATILE_STORE)
ATOMICS = (Kind.UPDATE, Kind.EXCHANGE, Kind.COMPARE)
UNCACHED_LOAD = "a thread's uncached load"


class Waiting(IntEnum):
    """What the source says about the innermost loop around a line. As in ascendc/simt/team.h."""

    MAY_COMPUTE = 1
    MAY_GIVE_UP = 2  # it waits for a value in memory, but also counts
    FOR_EVER = 3


def how_it_waits(core: "Core", site: Site) -> Waiting:
    loops = core.machine.state(SourceLoops).loops_around(site)
    return _waiting_in(loops[-1]) if loops else Waiting.MAY_COMPUTE


@functools.lru_cache
def _waiting_in(loop: Loop) -> Waiting:
    if re.search(r"\+\+|--|[-+*/<>^|&]=(?<![<>]=)|<<=|>>=|clock|Cycle|(\b\w+) *= *\(?\1\b", loop.text):
        return Waiting.MAY_GIVE_UP if loop.open_ended else Waiting.MAY_COMPUTE
    tests_memory = re.search(r"[\w)]\[|->|(?<![\w) ])\s*\*", loop.condition)
    return Waiting.FOR_EVER if tests_memory or loop.open_ended else Waiting.MAY_COMPUTE


@dataclass(eq=False, slots=True)
class ThreadAccesses:
    """Those of one kind and size that one line made in one tensor or buffer, in order of time."""

    event: Event  # on the vector pipe; its one effect says what is read or written, and is not carried out
    kind: Kind
    operand: Operand
    size: int
    offsets: np.ndarray
    threads: np.ndarray
    orders: np.ndarray  # each one's place among all that the launch's threads did
    values: np.ndarray | None  # equal where two stores wrote the same bytes

    @property
    def memory(self) -> Memory:
        return self.operand.memory

    @property
    def writes(self) -> bool:
        return self.kind not in LOADS

    @property
    def is_poll(self) -> bool:
        """Whether these are the loads of a loop that waits for a flag, and can see it change."""
        core, site = self.event.core, self.event.site
        if self.writes or how_it_waits(core, site) == Waiting.MAY_COMPUTE:
            return False
        return (
            self.kind == Kind.VOLATILE_LOAD
            or "dcci" in core.machine.state(SourceLoops).loops_around(site)[-1].text
        )

    @property
    def verb(self) -> str:
        return "atomically updates" if self.kind in ATOMICS else "writes" if self.writes else "reads"

    def some(self, rows: np.ndarray) -> "ThreadAccesses":
        offsets, values = self.offsets[rows], None if self.values is None else self.values[rows]
        operand = operand_at(self.memory, offsets, self.size, self.operand.buffer)
        who, when = self.threads[rows], self.orders[rows]
        return ThreadAccesses(self.event, self.kind, operand, self.size, offsets, who, when, values)


class Marks(NamedTuple):
    """What one line did of a kind that touches no memory."""

    kind: Kind
    site: Site
    threads: np.ndarray
    orders: np.ndarray
    details: np.ndarray  # of a meeting or step, a bit for each lane; of a refresh, the pointer or 0


class ThreadBatch(NamedTuple):
    accesses: list[ThreadAccesses]
    marks: list[Marks]

    def as_scalars(self) -> Iterator[ScalarAccesses]:
        """For a listener to which it is all one who made the accesses: each memory's, in order of time."""
        sites, first = (
            [each.event.site for each in self.accesses],
            min((each.orders[0] for each in self.accesses), default=0),
        )
        for memory in dict.fromkeys(each.memory for each in self.accesses):
            own = {place: each for place, each in enumerate(self.accesses) if each.memory is memory}
            orders = np.concatenate([each.orders for each in own.values()])
            rows = orders.argsort()
            offsets = np.concatenate([each.offsets for each in own.values()])[rows]
            facts = np.array([(each.size, each.writes, -1, place) for place, each in own.items()])
            sizes, written, buffers, places = facts.repeat([len(each.orders) for each in own.values()], 0)[
                rows
            ].T
            tick = self.accesses[0].event.tick
            yield ScalarAccesses(
                tick,
                memory,
                offsets,
                sizes,
                written != 0,
                buffers,
                places,
                sites.__getitem__,
                orders[rows] - first,
            )


class ChangedStores(NamedTuple):
    site: Site
    thread: int  # of the first
    operand: Operand


class Places(dict[int, Site]):
    """The launch's sites, by the runtime's numbers for them."""


class _Logged:
    count = 0


@dataclass
class Team:
    """The threads that a core is running, or ran last."""

    log: _Log = field(init=False)
    shape: tuple[int, int, int] = (0, 0, 0)
    given: list[Buffer] = field(default_factory=list)  # the buffers that their arguments point into

    def begin(self, core: "Core", log: int, shape: tuple[int, int, int], pointers: list[int]) -> None:
        self.log, self.shape = _log_at(log)[0], shape
        held = {int(_owners(core)[at // BLOCK]) for at in pointers if at < core.chip.ub} - {-1}
        self.given = [core.buffers[index] for index in sorted(held)]

    def running(self) -> int | None:
        return self.log.running if self.shape[0] and self.log.running >= 0 else None

    def read_batch(self, core: "Core") -> ThreadBatch:
        log, places, tick = self.log, core.machine.state(Places), core.machine.next_tick()
        table, pointers, values, orders, threads = _log_at(ctypes.addressof(log))[1]
        batch, logged = ThreadBatch([], []), core.machine.state(_Logged)
        groups = table[: log.groups].tolist()
        barriers = [orders[at : at + count] for _, kind, _, at, count in groups if kind == Kind.BARRIER]
        phase_ends = np.sort(np.concatenate(barriers)).astype(np.int64) + logged.count if barriers else _NONE
        for stack, number, size, first, count in groups:
            kind, site, rows = _KINDS[number], places.get(stack, core.site), slice(first, first + count)
            at, who, when = pointers[rows], threads[rows].copy(), orders[rows] + np.int64(logged.count)
            if kind >= Kind.FENCE:
                batch.marks.append(Marks(kind, site, who, when, at.copy()))
                continue
            for memory, buffer, some in self._sort_out(core, at, when, phase_ends):
                offsets = at[some] - memory.pointer
                operand = operand_at(memory, offsets, size, buffer)
                event = Event(core, tick, site, "V", _NAMES[kind], (), (_effect(kind, operand),))
                stored = values[rows][some].copy() if kind in STORES else None
                batch.accesses.append(
                    ThreadAccesses(event, kind, operand, size, offsets, who[some], when[some], stored)
                )
        logged.count += log.count + 1  # the gap is for the end of the call
        return batch

    def _sort_out(
        self, core: "Core", pointers: np.ndarray, orders: np.ndarray, phase_ends: np.ndarray
    ) -> Iterator[tuple[Memory, Buffer | None, np.ndarray | slice]]:
        for memory, positions in core.machine.gm.arena.sort_out(pointers):
            some = slice(None) if positions is None else positions
            if memory.space != "UB" or not core.buffers:
                yield memory, None, some
                continue
            offsets = pointers[some] - memory.pointer
            homes = self._homes(core, offsets, orders[some], phase_ends)
            if homes.min() == homes.max():
                yield memory, core.buffers[homes[0]] if homes[0] >= 0 else None, some
                continue
            for index in np.unique(homes).tolist():
                chosen = np.arange(len(pointers))[some][homes == index]
                yield memory, core.buffers[index] if index >= 0 else None, chosen

    def _homes(
        self, core: "Core", offsets: np.ndarray, orders: np.ndarray, phase_ends: np.ndarray
    ) -> np.ndarray:
        """The buffer that each of a line's accesses was meant for. A bare pointer does not say.

        It is the one that it lies in, unless the line runs over the edge of one that the threads were given.
        """
        owners = _owners(core)
        homes = owners[np.clip(offsets // BLOCK, -1, len(owners) - 1)]
        first = homes[0]
        variables = [each for each in core.buffers if each.position == UB_VARIABLE]
        given = {each.index: each for each in (*self.given, *variables)}
        if first in given and (homes == first).all():
            return homes
        for index in np.unique(homes).tolist():
            inside = homes == index
            low, high = offsets[inside].min(), offsets[inside].max()
            for buffer in given.values():
                stop, own = buffer.start + buffer.size, homes == buffer.index
                follows, precedes = 0 <= low - stop < 2 * BLOCK, 0 < buffer.start - high <= 2 * BLOCK
                if index not in given:
                    strays = follows or precedes or (buffer.index == first and index < 0)
                else:
                    # Two buffers may be used in turn, but then with a barrier between, or both whole.
                    last = own & (offsets >= stop - BLOCK)
                    phases = (np.searchsorted(phase_ends, orders[each]) for each in (inside, last))
                    whole = high >= given[index].start + given[index].size - BLOCK
                    strays = follows and not whole and np.isin(*phases).any()
                if strays and index != buffer.index:
                    homes[inside] = buffer.index
                    break
        return homes

    def trial(self, core: "Core", pointers: np.ndarray, value: int, lane: int) -> list[ChangedStores] | int:
        """Once they have ended: the stores that differ if these bytes, and absent lanes, had other values.

        IMPOSSIBLE if that cannot be told, and RAN_WILD if the threads then crash or do not end.
        """
        pointers = np.ascontiguousarray(pointers, np.int64)
        count: int = self.log.trial(pointers.ctypes.data, len(pointers), value, lane)
        if count <= 0:
            return count or []
        stores = np.frombuffer(ctypes.string_at(self.log.changed, count * _STORE.itemsize), _STORE)
        changed, places = [], core.machine.state(Places)
        for stack, size in np.unique(stores[["stack", "size"]]).tolist():
            alike = stores[(stores["stack"] == stack) & (stores["size"] == size)]
            for memory, positions in core.machine.gm.arena.sort_out(alike["pointer"]):
                some = alike if positions is None else alike[positions]
                operand = operand_at(memory, some["pointer"] - memory.pointer, size, None)
                changed.append(ChangedStores(places.get(stack, core.site), int(some["thread"][0]), operand))
        return changed


_NAMES = (
    {Kind.LOAD: "a thread's load", Kind.VOLATILE_LOAD: UNCACHED_LOAD}
    | dict.fromkeys(STORES, "a thread's store")
    | dict.fromkeys(ATOMICS, "a thread's atomic operation")
)


def _effect(kind: Kind, operand: Operand) -> Effect:
    if kind in LOADS:
        return Effect(Strided(operand.memory, 0, operand.dtype, (0,)), (operand,), None)
    return Effect(operand, (operand,) * (kind in ATOMICS), None, atomic=kind in ATOMICS)


def thread_party(core: "Core", site: Site, thread: int, does: str) -> Party:
    what = f"thread {thread} {does}"
    return Party(what, core.core_id.block, "V", site.file, site.line, site.callers, thread)


def operand_at(memory: Memory, offsets: np.ndarray, size: int, buffer: Buffer | None) -> Operand:
    start, word = int(offsets[0]), UNSIGNED[min(size & -size, 8)]
    if offsets[-1] - start == size * (len(offsets) - 1) and (offsets[1:] - offsets[:-1] == size).all():
        return Strided(memory, start, word, (len(offsets), size // word.itemsize), None, buffer)
    words = (
        offsets[:, None] if size == word.itemsize else offsets[:, None] + np.arange(0, size, word.itemsize)
    )
    return Picked(memory, start, word, words, buffer)


class _Owners:
    counted = 0
    table: np.ndarray


def _owners(core: "Core") -> np.ndarray:
    """For each data block of UB, the index of the last buffer made there, or -1. The table ends with -1."""
    owners = core.state(_Owners)
    if not owners.counted:
        owners.table = np.full(core.memory("UB").size // BLOCK + 1, -1)
    for buffer in core.buffers[owners.counted :]:
        if buffer.memory.space == "UB":
            owners.table[buffer.start // BLOCK : -(-(buffer.start + buffer.size) // BLOCK)] = buffer.index
    owners.counted = len(core.buffers)
    return owners.table
