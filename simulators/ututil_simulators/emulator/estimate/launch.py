"""One run's estimate: its steps, their times, and the figures that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ututil_dumps.base.manifest import SourceLine
from ututil_dumps.store.stored import StoredRun
from ututil_simulators.chips import find_chip
from ututil_simulators.emulator.estimate.reading import Reader, call_of
from ututil_simulators.emulator.estimate.records import (
    BufferUse,
    CoreEstimate,
    Estimate,
    MemoryPeak,
    NoEstimate,
    PathLine,
)
from ututil_simulators.emulator.estimate.schedule import schedule
from ututil_simulators.emulator.estimate.steps import SCALAR, CoreSteps, Step
from ututil_simulators.emulator.estimate.timing import timing_of
from ututil_simulators.emulator.machine.garbage import collected_afterwards

MOST_INSTRUCTIONS = 5_000_000  # about a minute and 2 GB


class Bar(NamedTuple):
    """A step on a timeline. The bars of a pipe do not overlap."""

    step: int
    pipe: str
    name: str
    pc: int
    start: float
    end: float
    is_wait: bool


class TimedLaunch:
    """Raises NoEstimate."""

    def __init__(self, run: StoredRun, most_instructions: int = MOST_INSTRUCTIONS) -> None:
        manifest, cores = run.manifest, run.summary.cores
        if manifest is None or not run.summary.emulated:
            raise NoEstimate("it is not a finished run of the emulator")
        self.chip = find_chip(manifest.soc)
        if (timing := timing_of(self.chip)) is None:
            raise NoEstimate(f"no times from a real {self.chip.name} are public")
        if not cores or not all(core.ended for core in cores) or run.summary.incomplete:
            raise NoEstimate("the kernel did not run to its end")
        if manifest.only_blocks:
            raise NoEstimate("only some of its blocks ran")
        if manifest.traced_until or sum(core.instructions for core in cores) > most_instructions:
            raise NoEstimate(f"it has over {most_instructions:,} instructions; use a smaller shape")
        if manifest.format < 2:
            raise NoEstimate("an earlier ututil made the run; run the case again")
        self.run, self.manifest, self.timing = run, manifest, timing
        self._sources = {source.pc: source for source in manifest.sources}
        with collected_afterwards():
            self.work = Reader(manifest, self.chip, timing).read(run)
            self.steps = self.work.steps
            self.times = schedule(self.steps, timing)
        self.blocks = len({core.block for core in self.work.cores})
        self.launch_cycles = self.launch_of(min(self.blocks, self.work.slots))
        self.cycles = self.launch_cycles + self.times.cycles

    def launch_of(self, blocks: int) -> float:
        return self.timing.launch + blocks * self.timing.launch_per_core

    def microseconds(self, cycles: float) -> float:
        return round(cycles / self.timing.cycles_per_microsecond, 3)

    def source(self, pc: int) -> SourceLine:
        return self._sources.get(pc) or SourceLine(pc, "", 0)

    def bars(self, core: CoreSteps) -> Iterator[Bar]:
        times, reached = self.times, dict[str, float]()
        for number in range(core.first + 1, core.last):
            step = self.steps[number]
            start = max(times.starts[core.first], reached.get(step.pipe, 0))
            end = times.starts[number]
            if step.kind == "work":
                start, end = max(start, end), times.ends[number]
            if end > start and step.kind != "signal":
                reached[step.pipe] = end
                yield Bar(number, step.pipe, step.name, step.pc, start, end, step.kind != "work")

    def span(self, core: CoreSteps) -> float:
        return self.times.ends[core.last] - self.times.starts[core.first]

    def _busy(self, core: CoreSteps) -> dict[str, float]:
        busy: dict[str, float] = defaultdict(float)
        for bar in self.bars(core):
            if not bar.is_wait:
                busy[bar.pipe] += bar.end - bar.start
        own = self.steps[core.first : core.last + 1]
        busy[SCALAR] += sum(step.delay for step in own if step.pipe == SCALAR)
        return dict(busy)

    @cached_property
    def path(self) -> list[tuple[tuple[int, str, str], float]]:
        """Cycles on the critical path by PC, pipe and name, the most first."""
        cycles: dict[tuple[int, str, str], float] = defaultdict(float)
        for number, own, issue in self.times.critical_path():
            step = self.steps[number]
            cycles[step.pc, step.pipe, step.name] += own
            cycles[step.pc, SCALAR, step.name] += issue
        return sorted((each for each in cycles.items() if each[1] >= 0.5), key=lambda each: -each[1])

    def cycles_with(self, steps: Sequence[Step]) -> float:
        """If these were its steps."""
        with collected_afterwards():
            return self.launch_cycles + schedule(steps, self.timing).cycles

    def estimate(self, top: int = 10) -> Estimate:
        total, cores = self.times.cycles or 1, []
        busy: dict[str, float] = defaultdict(float)
        users: dict[str, set[tuple[int, str]]] = defaultdict(set)  # later blocks run on the same cores
        for core in self.work.cores:
            own, span = self._busy(core), self.span(core)
            shares = {pipe: round(cycles / (span or 1), 4) for pipe, cycles in own.items()}
            cores.append(CoreEstimate(core=core.name, cycles=round(span), busy=shares))
            for pipe, cycles in own.items():
                busy[pipe] += cycles
                users[pipe].add((core.block % self.work.slots, core.name.partition(".")[2]))
        by_pipe: dict[str, float] = defaultdict(float)
        for (_, pipe, _), cycles in self.path:
            by_pipe[pipe] += cycles
        lines = [
            PathLine(
                file=(source := self.source(pc)).file,
                line=source.line,
                callers=source.callers,
                pipe=pipe,
                name=name,
                cycles=round(cycles),
                share=round(cycles / total, 4),
            )
            for (pc, pipe, name), cycles in self.path[:top]
        ]
        shares = {pipe: round(cycles / len(users[pipe]) / total, 4) for pipe, cycles in busy.items()}
        guessed = ", ".join(sorted(self.work.guessed))
        return Estimate(
            cycles=round(self.cycles),
            microseconds=self.microseconds(self.cycles),
            bound=max(by_pipe, key=by_pipe.__getitem__, default=SCALAR),
            launch_cycles=round(self.launch_cycles),
            memory_share=round(self.times.memory_busy / total, 4),
            busy=dict(sorted(shares.items(), key=lambda each: -each[1])),
            cores=cores,
            critical_path=lines,
            memories=[peak for space in ("UB", "L1") if (peak := self.peak(space)).peak],
            notes=[f"The work inside these library calls is a guess: {guessed}."] * bool(guessed),
        )

    def peak(self, space: str) -> MemoryPeak:
        own = [each for each in self.manifest.memory_use.buffers if each.space == space]
        counts = Counter(map(call_of, own))
        buffers = [
            BufferUse(file=file, line=line, position=position, count=count, bytes=count * size)
            for (file, line, _, position, size), count in counts.items()
        ]
        return MemoryPeak(
            space=space,
            peak=max([self.work.peaks.get(space, 0), *(each.start + each.size for each in own)]),
            capacity={"UB": self.chip.ub, "L1": self.chip.l1, "L0A": self.chip.l0a}[space],
            buffers=sorted(buffers, key=lambda each: -each.bytes),
        )
