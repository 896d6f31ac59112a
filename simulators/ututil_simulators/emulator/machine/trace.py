"""The listener that writes the dump files."""

import functools
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ututil_dumps.base.manifest import SourceLine, digest
from ututil_dumps.formats import emulated
from ututil_simulators.emulator.machine.batch import Batch, Single, Stream
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.core_log import CoreLog, Kept
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses, Signal, Site
from ututil_simulators.emulator.machine.lines import TurnLines, filled
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Bits, Operand, Strided
from ututil_simulators.emulator.machine.tensors import Buffer
from ututil_simulators.emulator.machine.thread_stores import store_rows
from ututil_simulators.emulator.machine.threads import ThreadBatch
from ututil_simulators.emulator.machine.turns import Move, Repeats, Turn

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.machine import Machine

PIPE_NAMES = {"S": "SCALAR", "V": "VEC", "M": "CUBE", "FIX": "FIXP"}
FIRST_PC, PC_STEP = 0x1000_0000, 4
QUEUE_FLAGS = 8  # flags that queues set are numbered past the ones a kernel can name
_WORTH_DIGITS = 64  # lines in a batch, from which putting in digits is faster than formatting
MAX_DUMP_BYTES = 512 << 20  # of one launch; an endless loop would otherwise fill the disk
_CONSTANTS = (int, float, str, np.generic)


class _Pattern(NamedTuple):
    """A turn's lines, and what fills the gaps in them: a move's address, or an instruction's scalar."""

    instructions: TurnLines
    gaps: list[Move | Event]
    stores: bytes
    stored: list[tuple[Move, int]]  # for each of those lines, with its address
    # After each zero byte of the text come these batches, each with its start in the turn. The first lead.
    batches: list[list[tuple[int, TurnLines]]]


class TraceWriter(Listener):
    def __init__(self, machine: "Machine", dump_dir: Path) -> None:
        super().__init__(machine)
        self._dump_dir = dump_dir
        self._logs: dict[Core, CoreLog] = {}
        self._ended: dict[Core, CoreLog] = {}  # of a model block whose other cores still run
        self.room = MAX_DUMP_BYTES
        # From this tick on, instructions are left out, and of a core's equal stores only the last is kept.
        self.cut_at: int | None = None
        self._pcs: dict[Site, int] = {}
        self._signals: WeakKeyDictionary[Signal, tuple[str, int]] = WeakKeyDictionary()  # sender and number
        self._sent: Counter[str] = Counter()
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

    @property
    def sites(self) -> Collection[Site]:
        """Those that it has met so far, in the order of `sources`."""
        return self._pcs.keys()

    def on_core_start(self, core: Core) -> None:
        self._logs[core] = CoreLog(self._dump_dir, core)

    def on_core_end(self, core: Core) -> None:
        self._line(core, self.machine.entry_site, "FLOWCTRL", "END", "")
        self._flush(core, last=True)
        log = self._logs.pop(core)
        self._ended = {
            each: kept for each, kept in self._ended.items() if each.core_id.block == core.core_id.block
        }
        if core.is_model:
            del log.templates[-1], log.ticks[-1]  # a core that repeats this one writes its own end
            self._ended[core] = log

    def on_finish(self, completed: bool) -> None:
        for core, log in self._logs.items():
            # A tape may have started a core before the fault that ended its block.
            if log.ticks or core is self.machine.running[core.core_id.block][0]:
                self._flush(core, last=True)

    def on_instruction(self, event: Event) -> None:
        log = self._logs[event.core]
        for effect in event.effects:
            if effect.dst.memory.space == "GM":
                for line, address in self._stores(event, effect.dst, atomic=effect.atomic):
                    log.writes.append(line % (event.tick, event.core.core_id.block, address))
        log.templates.append(self._template(event, _describe))
        log.ticks.append(event.tick)
        if log.is_full:
            self._flush(event.core)

    def on_batch(self, core: Core, batch: Batch) -> None:
        log, count = self._logs[core], len(batch.stream.singles)
        start = self.machine.tick - count
        if count >= _WORTH_DIGITS:
            lines = batch.stream.note(self._turn_of)
            log.add_text(self._text(lines, start), b"")
            if core.is_model:
                log.batches.append((start, lines))
        else:
            log.templates += batch.stream.note(self._lines_of)
            log.ticks += range(start + 1, start + count + 1)
        if log.is_full:
            self._flush(core)

    def _text(self, lines: TurnLines, start: int) -> bytes:
        return lines.text(start, 1) if self.cut_at is None else b""

    def _lines_of(self, stream: Stream) -> list[str]:
        return list(map(self._line_of, stream.singles))

    def _turn_of(self, stream: Stream) -> TurnLines:
        return TurnLines(self._lines_of(stream), range(1, len(stream.singles) + 1), len(stream.singles))

    def _new_line_of(self, single: Single) -> str:
        parts = []
        for effect in single.effects:
            parts += [_describe(effect.dst, True), *[_describe(each, False) for each in effect.sources]]
        parts += _constants(single.call.arguments)
        return f"{self._head(single.site, 'V', single.call.name)}{', '.join(parts)}\n"

    def _stores(self, event: Event, dst: Operand, *, atomic: bool) -> Iterator[tuple[str, int]]:
        """Each line, without its tick, block and address, and that address."""
        pc = self._pc(event.site)
        for start, size, count, stride in pieces(dst):
            yield emulated.gm_write_form(pc, size, count, stride, atomic), dst.memory.address + start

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

    def on_turn_end(self, core: Core, turn: Turn) -> None:
        cores = self.machine.running[core.core_id.block] if core.is_model else [core]
        kept = {each: (self._logs.get(each) or self._ended[each]).since(turn.start) for each in cores}
        turn.notes[TraceWriter] = kept
        turn.steady &= None not in kept.values()

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        notes = repeats.turn.notes
        if _Pattern not in notes:
            notes[_Pattern] = {
                heard: self._pattern(repeats.turn, heard, kept) for heard, kept in notes[TraceWriter].items()
            }
        for heard, pattern in notes[_Pattern].items():
            self._repeat(repeats.cores[heard], pattern, repeats)

    def _repeat(self, core: Core, pattern: _Pattern, repeats: Repeats) -> None:
        count, log = repeats.count, self._logs[core]
        stored: list[Sequence[object]] = []
        for move, address in pattern.stored:
            stored += (
                repeats.ticks_of(move),
                [core.core_id.block] * count,
                _addresses(repeats.shifts[move], address),
            )
        log.add_text(b"", filled(pattern.stores * count, stored, count))
        text = _instructions(pattern, repeats) if self.cut_at is None else b""
        pieces = [b"", *text.split(b"\0")] if len(pattern.batches) > 1 else [b"", text]
        for piece, batches in zip_longest(pieces, pattern.batches):
            log.add_text(piece or b"", b"")
            for start, lines in batches or ():
                log.add_text(self._text(lines, repeats.start + start), b"")
            if log.is_full:
                self._flush(core)

    def _pattern(self, turn: Turn, heard: Core, kept: Kept) -> _Pattern:
        templates, ticks, _ = kept
        gaps: dict[int, list[Move | Event]] = {}  # by line
        stores, stored = [], []
        for event, number in (each for each in turn.scalars.items() if each[0].core is heard):
            line = bisect_left(ticks, event.tick)
            templates[line], gaps[line] = self._template(event, _describe, number), [event]
        for move in (each for each in turn.moves if each.event.core is heard):
            line = bisect_left(ticks, move.event.tick)
            if not move.scalar:
                templates[line] = self._template(move.event, _form)
                gaps.setdefault(line, []).append(move)
            elif (line := _line_of_load(move, templates, ticks, line)) >= 0:
                templates[line] = templates[line].replace(f"={_address(move.operand):#x}/", "=%#x/")
                gaps[line] = [move]
            for form, address in (
                self._stores(move.event, move.operand, atomic=move.atomic) if move.written else ()
            ):
                stores.append(form)
                stored.append((move, address))
        batches: dict[int, list[tuple[int, TurnLines]]] = {0: []}  # by the lines before them
        for start, batch in kept.batches:
            batches.setdefault(bisect_left(ticks, start + 1), []).append((start - turn.start, batch))
        for before in batches.keys() - {0}:
            templates[before - 1] += "\0"
        lines = TurnLines(templates, [tick - turn.start for tick in ticks], turn.ticks)
        return _Pattern(
            lines,
            [gap for line in sorted(gaps) for gap in gaps[line]],
            "".join(stores).encode(),
            stored,
            list(batches.values()),
        )

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if accesses.is_run:
            self._run_of_scalars(core, accesses)
            return
        memory, written = accesses.memory, accesses.written
        stored = np.count_nonzero(written)
        mixed = 0 < stored < len(written)
        if stored < len(written):
            loads = np.flatnonzero(~written) if mixed else slice(None)
            text = _describe_scalars(memory, accesses.offsets[loads], accesses.sizes[loads], False)
            self._line(core, accesses.site(int(accesses.places[loads][0])), "S", "LD", text)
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

    def _run_of_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        """The same lines, with no need to look at each access."""
        memory, written, site = (
            accesses.memory,
            bool(accesses.written[0]),
            accesses.site(int(accesses.places[0])),
        )
        address, size, count = (
            memory.address + int(accesses.offsets[0]),
            int(accesses.sizes[0]),
            len(accesses.offsets),
        )
        self._line(
            core,
            site,
            "S",
            "ST" if written else "LD",
            _form_of_run(written, memory.space, size, count) % address,
        )
        if written and memory.space == "GM":
            head = self.machine.tick, self._pc(site), core.core_id.block, address
            self._logs[core].writes.append(
                emulated.gm_write_line(*head, size * count, 1, size * count, False)
            )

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
        self._add(core, self._flag_template(core.site, True, source, target, QUEUE_FLAGS + buffer.index))

    def on_buffer_wait(self, core: Core, buffer: Buffer, source: str, target: str) -> None:
        self._add(core, self._flag_template(core.site, False, source, target, QUEUE_FLAGS + buffer.index))

    def on_barrier(self, core: Core, pipe: str) -> None:
        self._line(core, core.site, pipe, "BAR", f"PIPE:{PIPE_NAMES.get(pipe, pipe)}")

    def on_cross_set(self, core: Core, pipe: str, signal: Signal) -> None:
        if not (lock := _lock_of(core)):
            label = core.core_id.label
            self._signals[signal] = label, self._sent[label]
            self._sent[label] += 1
        self._line(core, core.site, pipe, "SET_CROSS_CORE", lock)

    def on_cross_wait(self, core: Core, pipe: str, signals: Sequence[Signal]) -> None:
        awaited = _lock_of(core) or emulated.sender_operands(self._signals[each] for each in signals)
        self._line(core, core.site, pipe, "WAIT_FLAG_DEV", awaited)

    def _pc(self, site: Site) -> int:
        return self._pcs.get(site) or self._pcs.setdefault(site, FIRST_PC + PC_STEP * len(self._pcs))

    def _new_head(self, site: Site, pipe: str, name: str) -> str:
        name = name.replace("::", "_")  # a dump's instruction names are single words
        return emulated.instruction_head(self._pc(site), PIPE_NAMES.get(pipe, pipe), name)

    def _new_flag_template(self, site: Site, sets: bool, source: str, target: str, flag: int) -> str:
        operands = emulated.flag_operands(
            PIPE_NAMES.get(source, source), PIPE_NAMES.get(target, target), flag
        )
        head = self._head(site, source, "SET_FLAG") if sets else self._head(site, target, "WAIT_FLAG")
        return f"{head}{operands}\n"

    def _line(self, core: Core, site: Site, pipe: str, name: str, operands: str) -> None:
        self._add(core, f"{self._head(site, pipe, name)}{operands}\n")

    def _add(self, core: Core, template: str) -> None:
        log = self._logs[core]
        log.ticks.append(self.machine.next_tick())  # first, since this may end the launch
        log.templates.append(template)
        if log.is_full:
            self._flush(core)

    def _flush(self, core: Core, *, last: bool = False) -> None:
        self.room -= self._logs[core].write(thinned=self.cut_at is not None, last=last)
        if self.room < 0 and self.cut_at is None:
            self.cut_at = self.machine.tick


def _instructions(pattern: _Pattern, repeats: Repeats) -> bytes:
    columns: list[Sequence[object]] = [
        _addresses(repeats.shifts[gap], _address(gap.operand))
        if isinstance(gap, Move)
        else _texts(repeats.scalars[gap])
        for gap in pattern.gaps
    ]
    text = filled(pattern.instructions.text(repeats.start, repeats.count), columns, repeats.count)
    for heard, core in repeats.cores.items() if len(repeats.cores) > 1 else ():  # a wait names its senders
        text = text.replace(f"{heard.core_id.label}#".encode(), f"{core.core_id.label}#".encode())
    return text


def _texts(scalars: Sequence[Any]) -> list[bytes]:
    if type(scalars[0]) in (np.float16, np.float32):  # they are shown as Python's are, but slowly
        return repr(np.asarray(scalars).tolist())[1:-1].encode().split(b", ")
    return [f"{scalar}".encode() for scalar in scalars]


def _lock_of(core: Core) -> str:
    """Empty unless the call in progress is a mutex's."""
    return f"LOCK:{core.arguments[1]}" if core.call.startswith("Mutex.") else ""


def _addresses(shifts: Sequence[int], first: int) -> Sequence[int]:
    if isinstance(shifts, range):
        return range(first + shifts.start, first + shifts.stop, shifts.step)
    return [first + shift for shift in shifts]


def _line_of_load(load: Move, templates: Sequence[str], ticks: Sequence[int], first: int) -> int:
    """Among a batch's lines, the one that tells of this load alone; -1 if it shares one with others."""
    for line in range(first, len(templates)):
        if ticks[line] - load.event.tick > line - first + 1:  # the next batch has begun
            break
        if f") LD  SRC:GM={_address(load.operand):#x}/uint8/1/" in templates[line]:
            return line
    return -1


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
    return _form_of_scalars(written, memory.space, offsets - low, high - low) % (memory.address + low)


def _form_of_scalars(written: bool, space: str, offsets: np.ndarray, extent: int) -> str:
    return emulated.operand_form(written, space, "uint8", offsets.shape, f"~0-{extent}-{digest(offsets)[:8]}")


@functools.lru_cache(maxsize=64)
def _form_of_run(written: bool, space: str, size: int, count: int) -> str:
    return _form_of_scalars(written, space, np.arange(0, size * count, size), size * count)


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
