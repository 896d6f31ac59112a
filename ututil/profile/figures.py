"""From a stored run to its profile, a bounded piece of the trace at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from ututil.profile import traffic
from ututil.profile.estimates import timed_launch
from ututil.profile.flags import SYNCHRONISES, WAITS, named, parse_flag
from ututil.profile.records import CoreProfile, FlagWait, HotPc, PipeProfile, RunProfile
from ututil_dumps.base.errors import InputError
from ututil_dumps.formats.pairing import ABSENT
from ututil_dumps.store.stored import CoreSummary, Instructions, StoredRun

# On the 950 it spans all the RV_* instructions that it launches, so listing it would count them twice.
_VECTOR_FUNCTION = "VF"


def _is_chosen(core: str, wanted: Sequence[str]) -> bool:
    """`3` and `core3` also choose that core's sub-cores. With nothing wanted, all are."""
    names = {f"core{name}" if name[:1].isdigit() else name.lower() for name in wanted}
    return not names or bool(names & {core, core.partition(".")[0]})


def check_cores(profiles: Sequence[RunProfile], wanted: Sequence[str]) -> None:
    for name in wanted:
        if not any(_is_chosen(core.core, [name]) for profile in profiles for core in profile.cores):
            raise InputError(f"--core: no core named {name!r} ran anything; without --core, all are listed")


def merge_intervals(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The union of half-open intervals, as sorted ones that do not touch."""
    starts, ends = np.sort(starts), np.sort(ends)
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return np.append(starts[:1], starts[gaps + 1]), np.append(ends[gaps], ends[-1:])


def profile_run(run: StoredRun, dump_dir: str, cores: Sequence[str] = (), top: int = 10) -> RunProfile:
    profiler = _Profiler(run, top)
    chosen = [summary for summary in run.summary.cores if _is_chosen(summary.core, cores)]
    profiles = [profiler.core(summary) for summary in chosen]
    emulated = run.summary.emulated
    loads = {core.core: (core.instructions if emulated else core.cycles or 0) for core in profiles}
    total = sum(loads.values())
    profile = RunProfile(
        dump_dir=dump_dir,
        name=run.summary.name,
        ticks="order" if emulated else "cycles",
        cores=profiles,
        slowest_core=max(loads, key=lambda core: loads[core], default=None),
        imbalance=max(loads.values()) * len(loads) / total if total else None,
        hot_pcs=profiler.hot_pcs(),
        flag_waits=profiler.waits,
        problems=run.summary.problems,
        notes=_notes(run, chosen),
    )
    if emulated:
        _add_estimate(profile, run, top)
    return profile


def _add_estimate(profile: RunProfile, run: StoredRun, top: int) -> None:
    from ututil_simulators.emulator.estimate.advice import advise

    launch = timed_launch(run)
    if isinstance(launch, str):
        profile.notes.insert(0, f"The emulator's ticks give order, not time. There is no estimate: {launch}.")
    else:
        profile.estimate, profile.advice = launch.estimate(top), advise(launch)


def _notes(run: StoredRun, cores: list[CoreSummary]) -> list[str]:
    if run.summary.emulated:
        until = run.manifest and run.manifest.traced_until
        cut = f"The logs reached their size limit, so nothing after tick {until or 0:,} is counted."
        return [cut] if until else []
    notes = []
    if (run.manifest.mode if run.manifest else PurePath(run.summary.dump_dir).parent.parent.name) == "pv":
        notes.append("This is a pv run, whose ticks may not be cycles. Use --mode ca for timing.")
    if cores and not any(core.instructions for core in cores):
        notes.append("The retire log (instr_log.dump) is missing or empty, so nothing can be timed.")
    if lone := sum(core.retired_without_issue for core in cores):
        notes.append(f"Retired with no issue line, and so taking no time here: {lone:,}.")
    if lone := sum(core.issued_without_retire for core in cores):
        notes.append(f"Issued with no retire line, and so not counted: {lone:,}.")
    return notes


class _Profiler:
    def __init__(self, run: StoredRun, top: int) -> None:
        self.run, self.top, self.timed = run, top, not run.summary.emulated
        self.written = traffic.bytes_written(run)
        self.bus_reads = traffic.bus_reads(run)
        self.misses = traffic.icache_misses(run)
        # By PC, pipe and name: an emulated run's PC is a call stack, which may hold several instructions.
        self.counts: Counter[tuple[int, int, int]] = Counter()
        self.cycles: Counter[tuple[int, int, int]] = Counter()
        self.waits: list[FlagWait] = []

    def core(self, summary: CoreSummary) -> CoreProfile:
        names = self.run.names
        counts = np.zeros(len(names), np.int64)
        busy: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        reads = traffic.ReadCounter(summary.core, not self.timed, self.bus_reads)
        first = last = summary.last_tick or 0
        for piece in self.run.instruction_pieces(summary.core):
            retired = piece.retire != ABSENT
            starts = np.where(piece.issue == ABSENT, piece.retire, piece.issue)
            work = retired & ~named(piece, SYNCHRONISES)
            counts += np.bincount(piece.pipe[retired], minlength=len(names))
            first = int(starts.min(initial=first))
            reads.add(piece)
            self.add_pcs(piece, work, piece.retire - starts)
            # With no retire log at all, nothing tells which waits ended.
            if self.timed and summary.instructions:
                self.add_waits(summary.core, piece, last)
                for pipe in np.unique(piece.pipe[work]).tolist():
                    mine = work & (piece.pipe == pipe)
                    busy[pipe].append(merge_intervals(starts[mine], piece.retire[mine]))

        cycles = last - first if self.timed else None
        pipes = {names[pipe]: PipeProfile(instructions=int(counts[pipe])) for pipe in counts.nonzero()[0]}
        if cycles is not None:
            for pipe in counts.nonzero()[0].tolist():
                figures = pipes[names[pipe]]
                figures.busy = _covered(busy[pipe])
                figures.utilisation = figures.busy / cycles if cycles else 0.0
        return CoreProfile(
            core=summary.core,
            instructions=summary.instructions,
            first_tick=summary.first_tick,
            last_tick=summary.last_tick,
            pipes=pipes,
            cycles=cycles,
            gm_bytes_read=reads.total,
            gm_bytes_written=None if self.written is None else self.written.get(summary.core, 0),
            icache_misses=self.misses.get(summary.core),
        )

    def add_pcs(self, piece: Instructions, work: np.ndarray, durations: np.ndarray) -> None:
        columns = [column[work] for column in (piece.pc, piece.pipe, piece.name)]
        order = np.lexsort(columns)
        columns = [column[order] for column in columns]
        changes = np.ones(len(order), bool)
        changes[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
        firsts = np.flatnonzero(changes)
        keys = list(zip(*(column[firsts].tolist() for column in columns), strict=True))
        self.counts.update(dict(zip(keys, np.diff(firsts, append=len(order)).tolist(), strict=True)))
        self.cycles.update(
            dict(zip(keys, np.add.reduceat(durations[work][order], firsts).tolist(), strict=True))
        )

    def add_waits(self, core: str, piece: Instructions, last_tick: int) -> None:
        rows = np.flatnonzero(named(piece, WAITS) & (piece.issue != ABSENT))
        ended = piece.retire[rows] != ABSENT
        cycles = np.maximum(np.where(ended, piece.retire[rows], last_tick) - piece.issue[rows], 0)
        # A wait that never ended comes first: it is where a hung kernel stands.
        for index in np.lexsort((-cycles, ended))[: self.top]:
            row = rows[index]
            flag = parse_flag(piece.operands(row))
            self.waits.append(
                FlagWait(
                    core=core,
                    pc=int(piece.pc[row]),
                    pipe=piece.names[piece.pipe[row]],
                    waits_for=flag.source if flag else None,
                    flag=flag.number if flag else None,
                    issue=int(piece.issue[row]),
                    cycles=int(cycles[index]),
                    ended=bool(ended[index]),
                )
            )
        self.waits = sorted(self.waits, key=lambda wait: (wait.ended, -wait.cycles))[: self.top]

    def hot_pcs(self) -> list[HotPc]:
        names, weights = self.run.names, self.cycles if self.timed else self.counts
        sources = {source.pc: source for source in self.run.manifest.sources} if self.run.manifest else {}
        launched = any(name.startswith("RV_") for name in names)
        keys = [key for key in weights if not (launched and names[key[2]] == _VECTOR_FUNCTION)]
        return [
            HotPc(
                pc=pc,
                pipe=names[pipe],
                name=names[name],
                count=self.counts[pc, pipe, name],
                cycles=self.cycles[pc, pipe, name] if self.timed else None,
                file=sources[pc].file if pc in sources else None,
                line=sources[pc].line if pc in sources else None,
                callers=sources[pc].callers if pc in sources else (),
            )
            for pc, pipe, name in sorted(keys, key=lambda key: (-weights[key], key))[: self.top]
        ]


def _covered(pieces: list[tuple[np.ndarray, np.ndarray]]) -> int:
    if not pieces:
        return 0
    starts, ends = merge_intervals(*map(np.concatenate, zip(*pieces, strict=True)))
    return int((ends - starts).sum())
