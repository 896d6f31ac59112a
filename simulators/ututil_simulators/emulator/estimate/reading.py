"""From the stored trace of an emulated run to its steps."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable

from ututil_dumps.base.manifest import Manifest, Reserved
from ututil_dumps.formats.emulated import parse_operands, parse_senders
from ututil_dumps.store.stored import Instructions, StoredRun
from ututil_simulators.chips import Chip
from ututil_simulators.emulator.estimate.costs import (
    Span,
    Work,
    copy_work,
    count_of,
    extent_of,
    rules_of,
    work_of,
)
from ututil_simulators.emulator.estimate.records import NoEstimate
from ututil_simulators.emulator.estimate.steps import (
    NONE,
    SCALAR,
    CoreSteps,
    Hazards,
    Reuse,
    Step,
    Steps,
    Transfer,
)
from ututil_simulators.emulator.estimate.timing import Timing
from ututil_simulators.emulator.machine.trace import PIPE_NAMES, QUEUE_FLAGS

_IN_GM = re.compile(r"(?<=GM=0x)([0-9a-f]+)")
_FLAG = re.compile(r"PIPE:(\w+), TRIGGER PIPE:(\w+), FLAG ID:(-?\d+)")
_BETWEEN_CORES = "SYNC"  # stands for a pipe
_CACHE_LINE = 64  # bytes, of the scalar pipe's cache
# The flags by which a buffer goes back to the pipe that fills it, with the buffer's memory.
_RETURNS = {("VEC", "MTE2"): "UB", ("MTE3", "VEC"): "UB", ("MTE3", "MTE2"): "UB", ("MTE1", "MTE2"): "L1"}
_RETURNS |= {("CUBE", "MTE1"): "L0A"}
# A vector function's instructions overlap. So many of each kind begin in one cycle.
_AT_ONCE = {"compute": 2, "load": 2, "store": 1}


def call_of(buffer: Reserved) -> tuple[str, int, object, str, int]:
    """The same for the buffers of one InitBuffer."""
    return buffer.file, buffer.line, buffer.callers, buffer.position, buffer.size


class Reader:
    """With `only_hazards`, a barrier on all pipes orders only the steps that touch the same bytes."""

    def __init__(self, manifest: Manifest, chip: Chip, timing: Timing, *, only_hazards: bool = False) -> None:
        self.manifest, self.chip, self.timing, self.only_hazards = manifest, chip, timing, only_hazards
        self.result = Steps()
        self.works: dict[tuple[str, ...], Work] = {}
        self.signals: dict[tuple[str, int], int] = {}  # by the sender, and its count of them
        buffers = manifest.memory_use.buffers
        counts = Counter(map(call_of, buffers))
        self.lone = {(each.space, each.index + QUEUE_FLAGS) for each in buffers if counts[call_of(each)] == 1}
        self.receivers: list[tuple[Step, str]] = []
        depths = {(each.file, each.line, each.callers): each.depth for each in manifest.memory_use.lone_tiles}
        self.lone_depths = {
            each.pc: depths[place]
            for each in manifest.sources
            if (place := (each.file, each.line, each.callers)) in depths
        }

    def read(self, run: StoredRun) -> Steps:
        result = self.result
        for summary in run.summary.cores:
            _CoreReader(self, summary.core).read(run.instructions(summary.core))
        senders: dict[str, tuple[int, ...]] = {}  # every core of a SyncAll has the same
        for step, text in self.receivers:
            if text not in senders:
                senders[text] = tuple(self.signals[each] for each in parse_senders(text))
            step.after = senders[text]
        has_cube = any(core.is_cube for core in result.cores)
        result.slots = self.chip.cube_cores if has_cube else self.chip.vector_cores
        self._queue_blocks()
        return result

    def _queue_blocks(self) -> None:
        """A block begins when the one that had its cores has ended."""
        ends = defaultdict(list)
        for core in self.result.cores:
            ends[core.block].append(core.last)
        for core in self.result.cores:
            self.result.steps[core.first].after = tuple(ends.get(core.block - self.result.slots, ()))

    def transfer(self, address: int, size: int, written: bool) -> Transfer:
        cached = not any(low <= address < high for low, high in self.manifest.memory_use.uncached)
        return Transfer(address, size, written, cached)


class _CoreReader:
    def __init__(self, reader: Reader, name: str) -> None:
        self.reader, self.timing, self.steps = reader, reader.timing, reader.result.steps
        block = int(name.removeprefix("core").partition(".")[0])
        self.core = CoreSteps(name, block, "cube" in name, len(self.steps))
        self.number = len(reader.result.cores)
        reader.result.cores.append(self.core)
        self.last: dict[str, int] = {}  # step by pipe
        self.delay = 0.0  # since the scalar pipe's last step
        self.pc, self.name = 0, ""
        self.flags: dict[str, deque[int]] = defaultdict(deque)  # those that are set, by their text
        self.returned: dict[tuple[int, str], tuple[str, int]] = {}  # at the last wait of a line
        self.locks: dict[str, int] = {}
        self.sent = 0
        self.hazards: Hazards | None = None
        self.cached_lines: set[int] = set()
        self.last_written: tuple[Span, ...] = ()  # by the vector pipe
        self.kept_in_l1: set[int] = set()  # addresses in GM
        self.function: Counter[tuple[int, str, Work]] = Counter()  # the vector function so far

    def read(self, rows: Instructions) -> None:
        names = rows.names
        used = {names[code] for code in set(rows.name.tolist())}
        if any(name.startswith("SIMT") for name in used):
            raise NoEstimate("the time of SIMT threads is not modelled")
        if self.reader.only_hazards or used & {"LD", "ST"}:
            self.hazards = Hazards()
        special: dict[str, Callable[[str, str], object]] = {
            "SET_FLAG": self.set_flag,
            "WAIT_FLAG": self.wait_flag,
            "BAR": self.barrier,
            "SET_CROSS_CORE": self.send,
            "WAIT_FLAG_DEV": self.receive,
            "LD": self.scalars,
            "ST": self.scalars,
            "VF": lambda pipe, text: None,
            "Reg_LocalMemBar": lambda pipe, text: None,
            "END": lambda pipe, text: None,
        }
        self.pc, self.name = int(rows.pc[-1]), "start"
        self.add(SCALAR, "wait")
        text, bounds = rows.text.decode(errors="replace"), rows.bounds.tolist()
        columns = (rows.pc.tolist(), rows.pipe.tolist(), rows.name.tolist(), bounds, bounds[1:])
        for pc, pipe, code, start, stop in zip(*columns, strict=False):
            name = names[code]
            if name.startswith("Reg_") and name not in special:
                self.function[pc, name, self.work(name, "VEC", text[start:stop])] += 1
                continue
            if self.function:
                self.end_function()
            self.pc, self.name = pc, name
            special.get(name, self.instruction)(names[pipe], text[start:stop])
        self.core.last = self.add(SCALAR, "end", tuple(self.last.values()))

    def add(self, pipe: str, kind: str, after: tuple[int, ...] = (), **fields: object) -> int:
        last, number = self.last, len(self.steps)
        place = self.number, pipe, self.pc, self.name, kind, last.get(pipe, NONE), last.get(SCALAR, NONE)
        self.steps.append(Step(*place, self.delay, after, **fields))  # type: ignore[arg-type]
        last[pipe] = number
        if pipe == SCALAR:
            self.delay = 0
        return number

    def work(self, name: str, pipe: str, text: str) -> Work:
        key = name, pipe, text
        work = self.reader.works.get(key)
        if work is None:
            work = self.reader.works[key] = work_of(name, pipe, text, self.timing)
            self.note_peaks(work.spans)
            self.reader.result.guessed.update([name] * work.is_guess)
        return work

    def note_peaks(self, spans: tuple[Span, ...]) -> None:
        peaks = self.reader.result.peaks
        for span in spans:
            peaks[span.space] = max(peaks.get(span.space, 0), span.high)

    def instruction(self, pipe: str, text: str) -> None:
        parts = _IN_GM.split(text)
        work = self.work(self.name, pipe, "0".join(parts[::2]))
        self.delay += self.timing.call
        addresses = [int(each, 16) for each in parts[1::2]]
        if pipe == "CUBE" and work.reaches:
            self.matmul_tile(work, addresses)
        else:
            self.carry_out(pipe, work, addresses)
        for wait in rules_of(self.name).waits:
            if wait.target and not wait.when and not wait.before and wait.source != wait.target:
                source, target = (PIPE_NAMES.get(each, each) for each in (wait.source, wait.target))
                self.add(target, "wait", self.reached(source))

    def carry_out(self, pipe: str, work: Work, addresses: list[int]) -> int:
        after = self.clashes(work.spans, pipe)
        if pipe == "VEC":
            if _overlap(self.last_written, work.spans):
                after += self.reached(pipe)
            self.last_written = tuple(span for span in work.spans if span.written)
        transfers = tuple(
            self.reader.transfer(at := addresses[each.number], each.fetched(at, self.timing), each.written)
            for each in work.reaches
        )
        return self.add(
            pipe,
            "work",
            after,
            busy=work.busy,
            latency=work.latency,
            transfers=transfers,
            conflict=work.conflict,
        )

    def clashes(self, spans: tuple[Span, ...], pipe: str) -> tuple[int, ...]:
        """The compiler orders the scalar pipe's accesses against the other pipes'."""
        if self.hazards is None:
            return ()
        found = self.hazards.pass_through(spans, pipe, len(self.steps))
        return found if self.reader.only_hazards or pipe == SCALAR else ()

    def matmul_tile(self, work: Work, addresses: list[int]) -> None:
        """The library loads a tile's two matrices while it multiplies. It keeps a small one in L1."""
        if depth := self.reader.lone_depths.get(self.pc):
            self.matmul_tile_in_turns(work, addresses, -(-work.depth // depth))
            return
        reaches = [each for each in work.reaches if addresses[each.number] not in self.kept_in_l1]
        self.kept_in_l1 = {
            addresses[each.number]
            for each in work.reaches
            if each.rows * each.row_size <= self.reader.chip.l1 // 2
        }
        loaded: tuple[int, ...] = ()
        if reaches:
            size = sum(each.rows * each.row_size for each in reaches)
            self.add("MTE2", "wait", self.reached("CUBE"))
            loaded = (self.carry_out("MTE2", copy_work(("GM", "L1"), size, reaches, self.timing), addresses),)
        self.carry_out("CUBE", work._replace(reaches=()), addresses)
        self.add("CUBE", "wait", loaded)

    def matmul_tile_in_turns(self, work: Work, addresses: list[int], turns: int) -> None:
        """With one buffer in L1 nothing overlaps, and the cube waits out the latency of every load."""
        size = sum(each.rows * each.row_size for each in work.reaches)
        load = copy_work(("GM", "L1"), size, work.reaches, self.timing)
        self.add("MTE2", "wait", self.reached("CUBE"))
        loaded = self.carry_out(
            "MTE2", load._replace(latency=load.latency * turns * len(work.reaches)), addresses
        )
        self.add("CUBE", "wait", (self.add("MTE1", "work", (loaded,), busy=work.staging),))
        self.carry_out("CUBE", work._replace(reaches=()), addresses)

    def end_function(self) -> None:
        """A vector function is one step, at its most costly line."""
        busy: Counter[str] = Counter()
        clean: Counter[str] = Counter()
        for (_, _, work), count in self.function.items():
            busy[work.unit] += count * work.busy / _AT_ONCE[work.unit]  # type: ignore[assignment]
            clean[work.unit] += count * (work.busy - work.conflict) / _AT_ONCE[work.unit]  # type: ignore[assignment]
        ((unit, longest),) = busy.most_common(1)
        lines: dict[tuple[int, str], float] = defaultdict(float)
        for (pc, name, work), count in self.function.items():
            lines[pc, name] += count * work.busy * (work.unit == unit)
        self.pc, self.name = max(lines, key=lines.__getitem__)
        spans = _hulls({span for _, _, work in self.function for span in work.spans})
        self.function.clear()
        self.delay += self.timing.call
        conflict = longest - max(clean.values())
        self.carry_out("VEC", Work(longest, self.timing.vector_latency, spans, conflict=conflict), [])

    def scalars(self, pipe: str, text: str) -> None:
        (operand,) = parse_operands(text)
        count, low = count_of(operand), operand.address
        high, busy = low + extent_of(operand), count * self.timing.scalar_access
        after: tuple[int, ...] = ()
        if operand.memory == "GM":
            first, last = low // _CACHE_LINE, (high - 1) // _CACHE_LINE
            lines = set(range(first, last + 1, max((last - first + 1) // count, 1)))
            busy += len(lines - self.cached_lines) * self.timing.copy_latency
            self.cached_lines |= lines
        else:
            spans = (Span(operand.memory, low, high, operand.written),)
            self.note_peaks(spans)
            after = self.clashes(spans, SCALAR)
        self.add(SCALAR, "work", after, busy=busy, accesses=count)

    def reached(self, pipe: str) -> tuple[int, ...]:
        """What ends when the pipe's work so far is done."""
        if pipe == "ALL":
            return tuple(self.last.values())
        return (self.last[pipe],) if pipe in self.last else ()

    def set_flag(self, pipe: str, text: str) -> None:
        self.delay += self.timing.flag
        self.flags[text].append(self.last.get(pipe, self.core.first))

    def wait_flag(self, pipe: str, text: str) -> None:
        self.delay += self.timing.flag
        if not self.flags[text] or not (flag := _FLAG.match(text)):
            return
        setter = self.flags[text].popleft()
        step = self.add(pipe, "wait", (setter,))
        if space := _RETURNS.get((flag[1], flag[2])):
            # A lone buffer of a queue is known by its flag. Otherwise one line must repeat its flag.
            key = (NONE, text) if (space, int(flag[3])) in self.reader.lone else (self.pc, pipe)
            known, earlier = self.returned.get(key, ("", NONE))
            if known == text:
                self.reader.result.reuses.append(Reuse(step, int(flag[3]), space, earlier))
            self.returned[key] = text, setter

    def barrier(self, pipe: str, text: str) -> None:
        self.delay += self.timing.flag
        if pipe != "ALL":
            self.add(pipe, "wait", self.reached(pipe))
        elif not self.reader.only_hazards:
            self.add(SCALAR, "barrier", self.reached(pipe))

    def send(self, pipe: str, text: str) -> None:
        self.delay += self.timing.flag
        if text.startswith("LOCK"):
            self.locks[text] = self.last.get(pipe, self.core.first)
            return
        # It has a pipe of its own, because no other pipe waits for it.
        step = self.add(_BETWEEN_CORES, "signal", self.reached(pipe), latency=self.timing.cross_core)
        del self.last[_BETWEEN_CORES]
        self.reader.signals[self.core.name, self.sent] = step
        self.sent += 1

    def receive(self, pipe: str, text: str) -> None:
        self.delay += self.timing.flag
        pipe = SCALAR if pipe == "ALL" else pipe
        if text.startswith("LOCK"):
            self.add(pipe, "wait", (self.locks[text],))
        else:
            self.reader.receivers.append((self.steps[self.add(pipe, "wait")], text))


def _overlap(these: tuple[Span, ...], those: tuple[Span, ...]) -> bool:
    return any(this.low < that.high and that.low < this.high for this in these for that in those)


def _hulls(spans: set[Span]) -> tuple[Span, ...]:
    """Those that touch are joined."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.written, span.low)):
        if joined and joined[-1].written == span.written and span.low <= joined[-1].high:
            joined[-1] = joined[-1]._replace(high=max(span.high, joined[-1].high))
        else:
            joined.append(span)
    return tuple(joined)
