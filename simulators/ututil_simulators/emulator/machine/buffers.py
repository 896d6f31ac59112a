"""The objects behind TPipe, TQue and TBuf."""

from collections import deque
from pathlib import PurePath
from typing import Any

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.event_ids import EventIds
from ututil_simulators.emulator.machine.events import Fault, Site
from ututil_simulators.emulator.machine.memory import Memory, align_up
from ututil_simulators.emulator.machine.registry import Handle
from ututil_simulators.emulator.machine.tensors import SPACES, Buffer

MAX_BUFFERS = 64
_MOST_LISTED = 8


def _by_size(buffers: list[tuple[Site, int]], here: str) -> str:
    """The bytes that each InitBuffer takes, the most first."""
    sizes: dict[Site, list[int]] = {}
    for site, size in buffers:
        sizes.setdefault(site, []).append(size)
    listed = []
    for site, own in sorted(sizes.items(), key=lambda item: -sum(item[1])):
        where = f"line {site.line}" if site.file == here else f"{PurePath(site.file).name}:{site.line}"
        listed.append(f"{sum(own)} at {where}" + f" ({len(own)} buffers)" * (len(own) > 1))
    more = f", and {len(listed) - _MOST_LISTED} smaller" * (len(listed) > _MOST_LISTED)
    return f". Its bytes, by size: {', '.join(listed[:_MOST_LISTED])}{more}" * (len(buffers) > 1)


def usable_size(core: Core, memory: Memory) -> int:
    return core.chip.ub if memory.space == "UB" else memory.size


class Allocator(Handle):
    """Hands out memory from the bottom up: a TPipe all of it, a TBufPool the stretch it was given."""

    api_class = "TPipe"
    may_take_reserve = False

    def __init__(self, limit: int = MAX_BUFFERS) -> None:
        self.used: dict[str, int] = {}  # by space
        self.count, self.limit = 0, limit  # of buffers
        self.stretch: Buffer | None = None
        self.buffers: list[Buffer] = []
        self.queues: list[Queue] = []
        self.was_reset = False

    def take(self, core: Core, position: str, length: int, queued: bool) -> Buffer:
        memory = self.stretch.memory if self.stretch else core.memory(SPACES[position])
        base, room = (self.stretch.start, self.stretch.size) if self.stretch else (0, memory.size)
        if not (self.stretch or self.may_take_reserve):
            room = usable_size(core, memory)
        used, size = self.used.get(memory.space, 0), align_up(length)
        if used + size > room:
            where = "the pool" if self.stretch else f"{memory.space} on {core.chip.name}"
            live = (each for each in self.buffers if each.memory is memory and not each.given_up)
            earlier = [(each.site, each.size) for each in live]
            core.stop_unless_waived(
                Fault(
                    "capacity",
                    f"{core.call} needs {size} more bytes, {used + size} in all, but {where} holds {room}"
                    + _by_size([*earlier, (core.site, size)], core.site.file),
                    buffer=memory.space,
                    fix="Shrink the largest buffers first: use smaller tiles, or fewer buffers in a queue.",
                )
            )
        self.used[memory.space] = used + size
        self.count += 1
        if self.count > self.limit:
            owner, fix = "a kernel", "Put several tensors into one buffer."
            if self.stretch:
                owner = "this pool"
                if self.limit < 16:
                    fix = "Raise the second template argument of its TBufPool, up to 16."
            core.report(
                "capacity", f"{owner} may hold {self.limit} buffers, and this is number {self.count}", fix=fix
            )
        state: Any = "free" if queued else "plain"
        core.buffers.append(Buffer(len(core.buffers), memory, position, base + used, size, core.site, state))
        self.buffers.append(core.buffers[-1])
        return core.buffers[-1]


class Queue(Handle):
    api_class = "TQue"

    def __init__(self, position: str, producer: str, consumer: str, depth: int) -> None:
        self.position, self.producer, self.consumer, self.depth = position, producer, consumer, depth
        self.buffers: list[Buffer] = []
        self.turn = 0  # buffers are handed out in rotation
        self.queued: deque[tuple[Buffer, str, str]] = deque()
        self.kept: tuple[Buffer, str, str] | None = None  # with locks and depth 1, DeQue leaves it there
        self.freed: dict[Buffer, tuple[str, str]] = {}  # the pipes between which each was last handed back
        self.event_ids: EventIds | None = None  # if it takes one for each hand-over


class SingleBuffer(Handle):
    api_class = "TBuf"

    def __init__(self, position: str) -> None:
        self.position = position
        self.buffer: Buffer | None = None
