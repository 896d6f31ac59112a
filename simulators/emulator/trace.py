"""The listener that writes the dump files."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dumps import emulated
from dumps.manifest import SourceLine, digest
from simulators.emulator.core import Core
from simulators.emulator.events import Event, Listener, ScalarAccesses, Site
from simulators.emulator.operands import Bits, Operand, Strided
from simulators.emulator.tensors import Buffer

if TYPE_CHECKING:
    from simulators.emulator.machine import Machine

_PIPE_NAMES = {"S": "SCALAR", "V": "VEC", "M": "CUBE", "FIX": "FIXP"}
_FIRST_PC = 0x1000_0000
_QUEUE_FLAGS = 8  # flags that queues set are numbered past the ones a kernel can name
_LINES_PER_WRITE = 20_000
_CONSTANTS = (int, float, str, np.generic)


class _CoreLog:
    def __init__(self) -> None:
        self.templates: list[str] = []
        self.ticks: list[int] = []  # each twice, as the templates take them
        self.writes: list[str] = []


class TraceWriter(Listener):
    def __init__(self, machine: "Machine", dump_dir: Path) -> None:
        super().__init__(machine)
        self._dump_dir = dump_dir
        self._logs: dict[Core, _CoreLog] = {}
        self._pcs: dict[Site, int] = {}
        # A tile loop repeats its on-chip operands and whole lines, so their text is remembered.
        self._describe = functools.lru_cache(maxsize=4096)(_describe)
        self._flag_template = functools.cache(self._new_flag_template)

    def sources(self) -> list[SourceLine]:
        text = self.machine.findings.source_text
        return [SourceLine(pc, site.file, site.line, text(site)) for site, pc in self._pcs.items()]

    def on_core_start(self, core: Core) -> None:
        self._logs[core] = _CoreLog()

    def on_core_end(self, core: Core) -> None:
        self._line(core, self.machine.entry_site, "FLOWCTRL", "END", "")
        self._flush(core)
        del self._logs[core]

    def on_finish(self, completed: bool) -> None:
        for core in self._logs:
            self._flush(core)

    def on_instruction(self, event: Event) -> None:
        parts, log = [], self._logs[event.core]
        for effect in event.effects:
            dst = effect.dst
            parts.append(self._describe(dst, True))
            for source in effect.sources:
                parts.append(self._describe(source, False))
            if dst.memory.space == "GM":
                head = (event.tick, self._pc(event.site), event.core.seat.block)
                for start, size, count, stride in pieces(dst):
                    address = dst.memory.address + start
                    log.writes.append(
                        emulated.gm_write_line(*head, address, size, count, stride, effect.atomic)
                    )
        for argument in event.arguments:
            # Scalars, counts and modes; tensors and strides already show in the operands.
            if isinstance(argument, _CONSTANTS):
                parts.append(f"ARG:{argument}")
        self._add(
            event.core, self._template(event.site, event.pipe, event.name, ", ".join(parts)), event.tick
        )

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        memory, written = accesses.memory, accesses.written
        loads, stores = np.flatnonzero(~written), np.flatnonzero(written)
        if len(loads):
            self._line(core, core.site, "S", "LD", _describe_scalars(accesses, loads, False))
        if not len(stores):
            return
        site = accesses.site(int(accesses.places[stores[0]]))
        self._line(core, site, "S", "ST", _describe_scalars(accesses, stores, True))
        if memory.space == "GM":
            columns = accesses.offsets[stores], accesses.sizes[stores], accesses.places[stores]
            for start, size, count, stride, place in _runs(*columns):
                head = (self.machine.tick, self._pc(accesses.site(place)), core.seat.block)
                line = emulated.gm_write_line(*head, memory.address + start, size, count, stride, False)
                self._logs[core].writes.append(line)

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

    def _template(self, site: Site, pipe: str, name: str, operands: str) -> str:
        name = name.replace("::", "_")  # a dump's instruction names are single words
        return emulated.instruction_template(self._pc(site), _PIPE_NAMES.get(pipe, pipe), name, operands)

    def _new_flag_template(self, site: Site, sets: bool, source: str, target: str, flag: int) -> str:
        operands = emulated.flag_operands(
            _PIPE_NAMES.get(source, source), _PIPE_NAMES.get(target, target), flag
        )
        return self._template(site, source if sets else target, "SET_FLAG" if sets else "WAIT_FLAG", operands)

    def _line(self, core: Core, site: Site, pipe: str, name: str, operands: str) -> None:
        self._add(core, self._template(site, pipe, name, operands))

    def _add(self, core: Core, template: str, tick: int = 0) -> None:
        log, tick = self._logs[core], tick or self.machine.next_tick()
        log.templates.append(template)
        log.ticks += (tick, tick)
        if len(log.templates) + len(log.writes) >= _LINES_PER_WRITE:
            self._flush(core)

    def _flush(self, core: Core) -> None:
        log, label = self._logs[core], core.seat.label
        stem = f"{label}." if "." in label else f"{label}_"
        instructions = "".join(log.templates) % tuple(log.ticks)
        contents = {emulated.ISSUE_LOG: instructions, emulated.RETIRE_LOG: instructions}
        for kind, text in (contents | {emulated.GM_WRITE_LOG: "".join(log.writes)}).items():
            with (self._dump_dir / f"{stem}{kind}.dump").open("a", encoding="utf-8") as file:
                file.write(text)
        self._logs[core] = _CoreLog()


@functools.cache
def _dtype_name(dtype: np.dtype) -> str:
    return dtype.name  # NumPy works this out anew, slowly, on every read


def _describe(operand: Operand, written: bool) -> str:
    memory = operand.memory
    if isinstance(operand, Strided):
        first, layout = operand.first, "x".join(map(str, operand.strides)) if operand.strides else ""
    else:
        pattern = operand.positions if isinstance(operand, Bits) else operand.offsets() - operand.start
        first = operand.start
        layout = f"~{operand.low - first}-{operand.high - first}-{digest(np.ascontiguousarray(pattern))[:8]}"
    dtype = "bit" if isinstance(operand, Bits) else _dtype_name(operand.dtype)
    shape = operand.shape or (1,)
    return emulated.operand_text(written, memory.space, memory.address + first, dtype, shape, layout)


def _describe_scalars(accesses: ScalarAccesses, chosen: np.ndarray, written: bool) -> str:
    """A batch of scalar accesses as one operand."""
    offsets, memory = accesses.offsets[chosen], accesses.memory
    low, high = int(offsets.min()), int((offsets + accesses.sizes[chosen]).max())
    layout = f"~0-{high - low}-{digest(offsets - low)[:8]}"
    return emulated.operand_text(written, memory.space, memory.address + low, "uint8", (len(chosen),), layout)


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
    strides = np.where(counts > 1, np.append(steps, 0)[firsts], sizes[firsts])
    columns = starts[firsts], sizes[firsts], counts, strides, places[firsts]
    for start, size, count, stride, place in zip(*(column.tolist() for column in columns), strict=True):
        yield (
            (start, size * count, 1, size * count, place)
            if stride == size
            else (start, size, count, stride, place)
        )
