"""One run against another: outputs by core, instruction counts, cycles and structure."""

from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ututil.profile.estimates import timed_launch
from ututil.results import Against, CaseResult, CoreWork
from ututil.verdict.case import describe_run
from ututil.verdict.outputs import Places, judge_output
from ututil.verdict.records import Given, Run
from ututil.verdict.run_pairs import Pair, Side, open_side
from ututil.verdict.runs import ownership_of
from ututil.verdict.waivers import with_waiver
from ututil.words import count_of
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Manifest
from ututil_dumps.base.names import parse_name
from ututil_dumps.formats.tree import run_name
from ututil_dumps.store.stored import StoredRun

_SAME_HASHES = "the outputs have the same hashes"


class Checks(NamedTuple):
    """What is asked of two runs beyond outputs that agree."""

    max_slowdown: float | None = None  # in percent
    structure: Literal["alpha", "graph"] | None = None


def compare_runs(pair: Pair, store: Path, given: Given, checks: Checks) -> CaseResult:
    alone = CaseResult(name=run_name(pair.this), status="skipped", dump_dir=str(pair.this))
    if pair.other is None:
        alone.message = pair.why_alone
        return alone
    try:
        this = open_side(pair.this, store, given)
        return _compare(this, open_side(pair.other, store, replace(given, actual=(), expected=())), checks)
    except InputError as error:
        alone.status, alone.message = "error", str(error)
        return alone


def _compare(this: Side, other: Side, checks: Checks) -> CaseResult:
    result = describe_run(this.run)
    theirs = other.run.manifest
    facts = ", ".join(filter(None, [theirs.simulator, theirs.mode, theirs.soc]))
    against = result.against = Against(other=str(other.run.dump_dir), other_facts=facts)
    faults = _compare_outputs(this.run, other.run, result, is_all_asked=checks == Checks())
    is_judged = bool(result.outputs or faults or checks != Checks() or _SAME_HASHES in result.notes)
    _compare_work(this, other, against)
    if not against.cores and not result.outputs:
        raise InputError("nothing was compared: the runs have neither outputs nor instructions")
    if checks.structure:
        from ututil.verdict.structure import compare_structure

        against.structure = compare_structure(checks.structure, this.stored, other.stored)
        faults += [] if against.structure.same else [against.structure.message]
    if checks.max_slowdown is not None:
        if against.slowdown is None:
            raise InputError("--max-slowdown needs instructions in both runs, and both from one simulator")
        if against.slowdown > checks.max_slowdown:
            limit = f"--max-slowdown is {checks.max_slowdown:g}%"
            slower = f"the busiest core takes {against.slowdown:.1f}% more {against.measure}"
            if against.measure == "estimate":
                slower = f"the estimated time is {against.slowdown:.1f}% longer"
            faults.append(f"{slower}; {limit}")
    own = this.run.manifest
    if errors := sum(with_waiver(own.waivers, finding).fails_case for finding in own.findings):
        result.notes.append(
            f"this run also has {count_of(errors, 'error')} of its own; see it without --against"
        )
    result.status, result.message = "failed" if faults else "passed", "; ".join(faults)
    if not is_judged:
        result.status = "skipped"
        result.message = "there are no outputs to compare; --max-slowdown or --structure judges the rest"
    return result


def _digests(manifest: Manifest, role: str) -> list[str]:
    return [record.file.digest for record in manifest.tensors if record.role == role]


def _obstacle(this: Run, other: Run) -> str | None:
    """Why the outputs of two runs say nothing about each other."""
    inputs = [_digests(run.manifest, "input") for run in (this, other)]
    if all(inputs) and inputs[0] != inputs[1]:
        seeds = this.manifest.seed, other.manifest.seed
        return "the runs had different inputs" + f" (seeds {seeds[0]} and {seeds[1]})" * (
            seeds[0] != seeds[1]
        )
    shared = {output.shared_file for output in this.outputs} & {
        output.shared_file for output in other.outputs
    }
    if shared - {None} and this.dump_dir.resolve() != other.dump_dir.resolve():
        return "op_ut_run kept the outputs of both runs in one file; give each its own --data_path"
    return None


def _compare_outputs(this: Run, other: Run, result: CaseResult, is_all_asked: bool) -> list[str]:
    for run in (this, other):
        if run.managed and run.manifest.error:
            raise InputError(f"{run.dump_dir}: {run.manifest.error}")
    digests = [_digests(run.manifest, "output") for run in (this, other)]
    if digests[0] and digests[0] == digests[1] and not (this.outputs and other.outputs):
        result.notes.append(_SAME_HASHES)
        return []
    if obstacle := _obstacle(this, other):
        if is_all_asked:
            raise InputError(f"the outputs cannot be compared: {obstacle}")
        result.notes.append(f"outputs were not compared: {obstacle}")
        return []
    for run in (this, other):
        if not run.outputs and _digests(run.manifest, "output"):
            cause = f"their hashes differ, and {run.dump_dir} was stored without its values"
            raise InputError(f"the outputs cannot be compared: {cause}")
    # Dumps that came without tensors still have their instructions.
    if bare := next((run for run in (this, other) if not run.managed and not run.outputs), None):
        if is_all_asked and (this.outputs or other.outputs):
            raise InputError(f"{bare.dump_dir}: {bare.manifest.error or 'it was stored without its outputs'}")
        result.notes.append("outputs were not compared: the runs do not both have them")
        return []
    if len(this.outputs) != len(other.outputs):
        return [f"this run left {count_of(len(this.outputs), 'output')}, and the other {len(other.outputs)}"]

    places = Places(this.writes, this.manifest.sources)
    for ours, theirs in zip(this.outputs, other.outputs, strict=True):
        # Whether everything was written is a question for each run's own verdict.
        owners = replace(ownership_of(this, ours), complete=False)
        output = judge_output(ours.name, ours.actual, theirs.actual, ours.rule, owners, places)
        if ours.actual.dtype != theirs.actual.dtype:
            output.reasons.insert(0, f"it is {ours.actual.dtype} here and {theirs.actual.dtype} there")
        output.passed, output.vendor_note = not output.reasons, None
        result.outputs.append(output)
    return [f"{output.name}: {output.reasons[0]}" for output in result.outputs if not output.passed][:1]


def _work(side: Side) -> tuple[dict[str, tuple[int, int | None]], bool]:
    """Each core's instructions and cycles, and whether the run was emulated."""
    with StoredRun(side.stored) as stored:
        summary = stored.summary
    is_timed = not summary.emulated and side.run.manifest.mode != "pv"
    return {
        core.core: (core.instructions, (core.last_tick or 0) - (core.first_tick or 0) if is_timed else None)
        for core in summary.cores
    }, summary.emulated


def _estimate(side: Side) -> float | str:
    """In microseconds, or why there is none."""
    with StoredRun(side.stored) as stored:
        launch = timed_launch(stored)
    return launch if isinstance(launch, str) else launch.microseconds(launch.cycles)


def _compare_work(this: Side, other: Side, against: Against) -> None:
    (ours, emulated), (theirs, other_emulated) = _work(this), _work(other)
    if any("." in name for name in ours) != any("." in name for name in theirs):
        # One simulator names sub-cores and the other does not, so they are paired in order.
        theirs = dict(zip([*ours, *list(theirs)[len(ours) :]], theirs.values(), strict=False))
    for name in sorted(ours | theirs, key=lambda name: parse_name(f"{name}.log.dump") or ()):
        first, second = ours.get(name, (0, None)), theirs.get(name, (0, None))
        against.cores.append(
            CoreWork(core=name, instructions=(first[0], second[0]), cycles=(first[1], second[1]))
        )
    if emulated != other_emulated:
        return  # The emulator counts calls of the API, and a real simulator counts machine instructions.
    if emulated:
        times = _estimate(this), _estimate(other)
        if isinstance(times[0], float) and isinstance(times[1], float):
            against.measure, against.estimated_microseconds = "estimate", (times[0], times[1])
            against.slowdown = 100 * (times[0] - times[1]) / times[1]
            return
        against.why_no_estimate = next(each for each in times if isinstance(each, str))
    cycles = [max((core.cycles[side] or 0 for core in against.cores), default=0) for side in (0, 1)]
    counts = [max((core.instructions[side] for core in against.cores), default=0) for side in (0, 1)]
    now, before = cycles if all(cycles) else counts
    if now and before:
        against.measure = "cycles" if all(cycles) else "instructions"
        against.slowdown = 100 * (now - before) / before
