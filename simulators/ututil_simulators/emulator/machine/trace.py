"""The listener that writes the dump files."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ututil_dumps.base.manifest import SourceLine, digest
from ututil_dumps.formats import emulated
from ututil_simulators.emulator.machine.batch import Batch, Single, Stream
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, Listener, ScalarAccesses, Site
from ututil_simulators.emulator.machine.lines import Lines
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Bits, Operand, Strided
from ututil_simulators.emulator.machine.tensors import Buffer
from ututil_simulators.emulator.machine.thread_stores import store_rows
from ututil_simulators.emulator.machine.threads import ThreadBatch
from ututil_simulators.emulator.machine.turns import Repeats, Turn

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.machine import Machine

_PIPE_NAMES = {"S": "SCALAR", "V": "VEC", "M": "CUBE", "FIX": "FIXP"}
_FIRST_PC = 0x1000_0000
_QUEUE_FLAGS = 8  # flags that queues set are numbered past the ones a kernel can name
_LINES_PER_WRITE = 20_000
MAX_DUMP_BYTES = 512 << 20  # of one launch; an endless loop would otherwise fill the disk
_CONSTANTS = (int, float, str, np.generic)


class _CoreLog:
    def __init__(self) -> None:
        self.templates: list[str] = []
        self.ticks: list[int] = []
        self.writes: list[str] = []
        self.turn: Turn | None = None
        self.first_of_turn = 0


class TraceWriter(Listener):
    def __init__(self, machine: "Machine", dump_dir: Path) -> None:
        super().__init__(machine)
        self._dump_dir = dump_dir
        self._logs: dict[Core, _CoreLog] = {}
        self._room = MAX_DUMP_BYTES
        # From this tick on, instructions are left out, and of a core's equal stores only the last is kept.
        self.cut_at: int | None = None
        self._last_stores: dict[Core, dict[str, str]] = {}
        self._turns: dict[Core, dict[int, str]] = {}  # the templates of the turn that repeats, by tick
        self._pcs: dict[Site, int] = {}
        # A tile loop repeats its on-chip operands and whole lines, so their text is remembered.
        self._describe = functools.lru_cache(maxsize=4096)(_describe)
        self._line_of = functools.lru_cache(maxsize=1 << 15)(self._new_line_of)
        self._head = functools.cache(self._new_head)
        self._flag_template = functools.cache(self._new_flag_template)

    def sources(self) -> list[SourceLine]:
        text = self.machine.findings.source_text
        return [
            SourceLine(pc, site.file, site.line, text(site), site.callers) for site, pc in self._pcs.items()
        ]

    def on_core_start(self, core: Core) -> None:
        self._logs[core] = _CoreLog()

    def on_core_end(self, core: Core) -> None:
        self._line(core, self.machine.entry_site, "FLOWCTRL", "END", "")
        self._flush(core, last=True)
        del self._logs[core]
        self._turns.pop(core, None)

    def on_finish(self, completed: bool) -> None:
        for core in self._logs:
            self._flush(core, last=True)

    def on_instruction(self, event: Event) -> None:
        log = self._logs[event.core]
        for effect in event.effects:
            if effect.dst.memory.space == "GM":
                log.writes += [line % (event.tick, address) for line, address in self._stores(event, effect)]
        log.templates.append(self._template(event, _describe))
        log.ticks.append(event.tick)
        if len(log.ticks) + len(log.writes) >= _LINES_PER_WRITE:
            self._flush(event.core)

    def on_batch(self, core: Core, batch: Batch) -> None:
        log, end = self._logs[core], self.machine.tick + 1
        lines = batch.stream.note(self._lines_of)
        log.templates += lines
        log.ticks += range(end - len(lines), end)
        if len(log.ticks) + len(log.writes) >= _LINES_PER_WRITE:
            self._flush(core)

    def _lines_of(self, stream: Stream) -> list[str]:
        return list(map(self._line_of, stream.singles))

    def _new_line_of(self, single: Single) -> str:
        parts = []
        for effect in single.effects:
            parts += [_describe(effect.dst, True), *[_describe(each, False) for each in effect.sources]]
        parts += _constants(single.call.arguments)
        return f"{self._head(single.site, 'V', single.call.name)}{', '.join(parts)}\n"

    def _stores(self, event: Event, effect: Effect) -> Iterator[tuple[str, int]]:
        """Each line, without its tick and address, and that address."""
        pc, block = self._pc(event.site), event.core.core_id.block
        for start, size, count, stride in pieces(effect.dst):
            form = emulated.gm_write_form(pc, block, size, count, stride, effect.atomic)
            yield form, effect.dst.memory.address + start

    def _template(self, event: Event, in_gm: Callable[[Operand, bool], str], gap: int = -1) -> str:
        """The line without its tick, and with `%s` for the argument at the gap."""
        parts, on_chip = [], self._describe
        for effect in event.effects:
            parts.append((in_gm if effect.dst.memory.space == "GM" else on_chip)(effect.dst, True))
            for source in effect.sources:
                parts.append((in_gm if source.memory.space == "GM" else on_chip)(source, False))
        if gap < 0:
            parts += _constants(event.arguments)
        else:
            parts += [*_constants(event.arguments[:gap]), "ARG:%s", *_constants(event.arguments[gap + 1 :])]
        return f"{self._head(event.site, event.pipe, event.name)}{', '.join(parts)}\n"

    def steady_state(self) -> None:
        """What it writes has no bearing on the run."""

    def on_turn(self, core: Core, turn: Turn) -> None:
        log = self._logs[core]
        log.turn, log.first_of_turn = turn, len(log.ticks)

    def allows_repeats(self, core: Core, turn: Turn) -> bool:
        log = self._logs[core]
        if log.turn is not turn:  # some of its lines have been written out
            return False
        first = log.first_of_turn
        self._turns[core] = dict(zip(log.ticks[first:], log.templates[first:], strict=True))
        return len(self._turns[core]) == len(log.ticks) - first

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        turn, instructions, stores = repeats.turn, Lines(repeats.count), Lines(repeats.count)
        varied = {event.tick: event for event in (*repeats.shifts, *repeats.scalars)}
        for tick, template in self._turns[core].items():
            ticks, event = repeats.ticks_of(tick), varied.get(tick)
            if event is None:
                instructions.add(template, ticks, ticks)
            elif event in repeats.scalars:
                scalars = [f"{scalar}".encode() for scalar in repeats.scalars[event]]
                instructions.add(self._template(event, _describe, turn.scalars[event]), ticks, ticks, scalars)
            else:
                shifts = repeats.shifts[event]
                addresses = [shifts + _address(each.operand) for each in turn.moves if each.event is event]
                instructions.add(self._template(event, _form), ticks, ticks, *addresses)
                for effect in event.effects:
                    for line, address in (
                        self._stores(event, effect) if effect.dst.memory.space == "GM" else ()
                    ):
                        stores.add(line, ticks, shifts + address)
        self._flush(core, instructions.text(), stores.text())

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        memory, written = accesses.memory, accesses.written
        stored = np.count_nonzero(written)
        mixed = 0 < stored < len(written)
        if stored < len(written):
            loads = np.flatnonzero(~written) if mixed else slice(None)
            text = _describe_scalars(memory, accesses.offsets[loads], accesses.sizes[loads], False)
            self._line(core, core.site, "S", "LD", text)
        if not stored:
            return
        stores = np.flatnonzero(written) if mixed else slice(None)
        offsets, sizes, places = accesses.offsets[stores], accesses.sizes[stores], accesses.places[stores]
        text = _describe_scalars(memory, offsets, sizes, True)
        self._line(core, accesses.site(int(places[0])), "S", "ST", text)
        if memory.space == "GM":
            for start, size, count, stride, place in _runs(offsets, sizes, places):
                head = (self.machine.tick, self._pc(accesses.site(place)), core.core_id.block)
                line = emulated.gm_write_line(*head, memory.address + start, size, count, stride, False)
                self._logs[core].writes.append(line)

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        for each in batch.accesses:
            text = _describe_scalars(each.memory, each.offsets, np.array(each.size), each.writes)
            self._line(core, each.event.site, "V", "SIMT_ST" if each.writes else "SIMT_LD", text)
        log, block = self._logs[core], core.core_id.block
        for each, start, count, stride, thread, step in store_rows(batch):
            head = each.event.tick, self._pc(each.event.site), block, each.memory.address + start
            atomic = each.event.effects[0].atomic
            log.writes.append(emulated.gm_write_line(*head, each.size, count, stride, atomic, (thread, step)))

    def on_set_flag(self, core: Core, source: str, target: str, flag: int) -> None:
        self._add(core, self._flag_template(core.site, True, source, target, flag))

    def on_wait_flag(self, core: Core, source: str, target: str, flag: int) -> None:
        self._add(core, self._flag_template(core.site, False, source, target, flag))

    def on_buffer_set(self, core: Core, buffer: Buffer, source: str, target: str) -> None:
        self._add(core, self._flag_template(core.site, True, source, target, _QUEUE_FLAGS + buffer.index))

    def on_buffer_wait(self, core: Core, buffer: Buffer, source: str, target: str) -> None:
        self._add(core, self._flag_template(core.site, False, source, target, _QUEUE_FLAGS + buffer.index))

    def on_barrier(self, core: Core, pipe: str) -> None:
        self._line(core, core.site, pipe, "BAR", f"PIPE:{_PIPE_NAMES.get(pipe, pipe)}")

    def on_cross_set(self, core: Core, pipe: str, signal: object) -> None:
        self._line(core, core.site, pipe, "SET_CROSS_CORE", "")

    def on_cross_wait(self, core: Core, pipe: str, signals: Sequence[object]) -> None:
        self._line(core, core.site, pipe, "WAIT_FLAG_DEV", "")

    def _pc(self, site: Site) -> int:
        return self._pcs.get(site) or self._pcs.setdefault(site, _FIRST_PC + 4 * len(self._pcs))

    def _new_head(self, site: Site, pipe: str, name: str) -> str:
        name = name.replace("::", "_")  # a dump's instruction names are single words
        return emulated.instruction_head(self._pc(site), _PIPE_NAMES.get(pipe, pipe), name)

    def _new_flag_template(self, site: Site, sets: bool, source: str, target: str, flag: int) -> str:
        operands = emulated.flag_operands(
            _PIPE_NAMES.get(source, source), _PIPE_NAMES.get(target, target), flag
        )
        head = self._head(site, source, "SET_FLAG") if sets else self._head(site, target, "WAIT_FLAG")
        return f"{head}{operands}\n"

    def _line(self, core: Core, site: Site, pipe: str, name: str, operands: str) -> None:
        self._add(core, f"{self._head(site, pipe, name)}{operands}\n")

    def _add(self, core: Core, template: str) -> None:
        log = self._logs[core]
        log.templates.append(template)
        log.ticks.append(self.machine.next_tick())
        if len(log.ticks) + len(log.writes) >= _LINES_PER_WRITE:
            self._flush(core)

    def _flush(
        self, core: Core, repeated: bytes = b"", repeated_stores: bytes = b"", *, last: bool = False
    ) -> None:
        """Write the log, and then the lines of skipped turns."""
        log, label = self._logs[core], core.core_id.label
        if self.cut_at is not None:
            log.writes += repeated_stores.decode().splitlines(keepends=True)
            repeated = repeated_stores = b""
            self._thin_out(core, log, last=last)
        stem = f"{label}." if "." in label else f"{label}_"
        twice = log.ticks * 2
        twice[::2] = twice[1::2] = log.ticks
        instructions = "".join(log.templates).encode() % tuple(twice), repeated
        contents = {emulated.ISSUE_LOG: instructions, emulated.RETIRE_LOG: instructions}
        contents[emulated.GM_WRITE_LOG] = "".join(log.writes).encode(), repeated_stores
        for kind, texts in contents.items():
            with open(f"{self._dump_dir}/{stem}{kind}.dump", "ab") as file:  # noqa: PTH123
                self._room -= sum(map(file.write, texts))
        self._logs[core] = _CoreLog()
        if self._room < 0 and self.cut_at is None:
            self.cut_at = self.machine.tick

    def _thin_out(self, core: Core, log: _CoreLog, *, last: bool) -> None:
        """The verdict needs to know who wrote each byte last, and where the core ended."""
        stores = self._last_stores.setdefault(core, {})
        for line in log.writes:
            store = line[line.index("(PC") :]
            stores.pop(store, None)  # so that they stay in the order of their ticks
            stores[store] = line
        log.writes = list(self._last_stores.pop(core).values()) if last else []
        kept = slice(-1, None) if last else slice(0)
        log.templates, log.ticks = log.templates[kept], log.ticks[kept]


def _constants(arguments: Sequence[object]) -> list[str]:
    """Scalars, counts and modes; tensors and strides already show in the operands."""
    return [f"ARG:{each}".replace("%", "%%") for each in arguments if isinstance(each, _CONSTANTS)]


def _describe(operand: Operand, written: bool) -> str:
    return _form(operand, written) % _address(operand)


def _address(operand: Operand) -> int:
    return operand.memory.address + (operand.first if isinstance(operand, Strided) else operand.start)


def _form(operand: Operand, written: bool) -> str:
    """Its text, with a gap for its address."""
    space, first = operand.memory.space, operand.start
    if isinstance(operand, Strided):
        return _strided_form(written, space, operand.dtype, operand.shape, operand.strides)
    pattern = operand.positions if isinstance(operand, Bits) else operand.offsets() - first
    layout = f"~{operand.low - first}-{operand.high - first}-{digest(np.ascontiguousarray(pattern))[:8]}"
    dtype = "bit" if isinstance(operand, Bits) else _dtype_name(operand.dtype)
    return emulated.operand_form(written, space, dtype, operand.shape or (1,), layout)


@functools.lru_cache(maxsize=4096)
def _strided_form(
    written: bool, space: str, dtype: np.dtype, shape: tuple[int, ...], strides: tuple[int, ...] | None
) -> str:
    return emulated.operand_form(written, space, dtype.name, shape or (1,), "x".join(map(str, strides or ())))


@functools.cache
def _dtype_name(dtype: np.dtype) -> str:
    return dtype.name  # NumPy works this out anew, slowly, on every read


def _describe_scalars(memory: Memory, offsets: np.ndarray, sizes: np.ndarray, written: bool) -> str:
    """A batch of scalar accesses as one operand."""
    low, high = int(offsets.min()), int((offsets + sizes).max())
    layout = f"~0-{high - low}-{digest(offsets - low)[:8]}"
    form = emulated.operand_form(written, memory.space, "uint8", (len(offsets),), layout)
    return form % (memory.address + low)


def pieces(operand: Operand) -> Iterator[tuple[int, int, int, int]]:
    """The bytes of an operand as (start, size, count, stride)."""
    if operand.contiguous:
        if operand.high > operand.low:
            yield operand.low, operand.high - operand.low, 1, operand.high - operand.low
        return
    starts, stops = operand.ranges()
    for start, size, count, stride, _ in _runs(starts, stops - starts, np.zeros_like(starts)):
        yield start, size, count, stride


def _runs(
    starts: np.ndarray, sizes: np.ndarray, places: np.ndarray
) -> Iterator[tuple[int, int, int, int, int]]:
    """Group neighbours of one size and place that rise evenly: (start, size, count, stride, place)."""
    if not len(starts):
        return
    steps = np.diff(starts)
    breaks = (sizes[1:] != sizes[:-1]) | (places[1:] != places[:-1]) | (steps < sizes[1:])
    breaks[1:] |= (steps[1:] != steps[:-1]) & ~breaks[:-1]
    firsts = np.append(0, np.flatnonzero(breaks) + 1)
    counts = np.diff(np.append(firsts, len(starts)))
    strides = np.where(counts > 1, starts.take(firsts + 1, mode="clip") - starts[firsts], sizes[firsts])
    columns = starts[firsts], sizes[firsts], counts, strides, places[firsts]
    for start, size, count, stride, place in zip(*(column.tolist() for column in columns), strict=True):
        yield (
            (start, size * count, 1, size * count, place)
            if stride == size
            else (start, size, count, stride, place)
        )
