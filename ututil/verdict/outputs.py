"""The verdict on one output: its values under its rule, by the core and line that stored them."""

from collections.abc import Sequence

import numpy as np

from ututil.results import CoreResult, Mismatch, OutputResult
from ututil.verdict.compare.numbers import plain_value, round_golden
from ututil.verdict.compare.ownership import NO_STORE, Ownership, even_split
from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.tensors import Comparison, compare
from ututil.verdict.compare.vendor import vendor_note
from ututil.words import count_of
from ututil_dumps.base.dtypes import is_bool, stored_size
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import SourceLine
from ututil_dumps.formats.writes import Writes

FIRST_MISMATCHES = 8
FIRST_RANGES = 32


class Places:
    """The PC and source line of each store."""

    def __init__(self, writes: Writes | None = None, sources: Sequence[SourceLine] = ()) -> None:
        self._pcs = np.zeros(0, np.int64) if writes is None else writes.pc
        self._writes = writes
        self._lines = {source.pc: source for source in sources}

    def pc(self, store: int) -> int | None:
        return None if store == NO_STORE else int(self._pcs[store])

    def thread(self, store: int, address: int) -> int | None:
        return None if store == NO_STORE or self._writes is None else self._writes.thread_at(store, address)

    def line(self, store: int) -> SourceLine | None:
        return None if store == NO_STORE else self._lines.get(int(self._pcs[store]))


def _mismatch(
    index: int, actual: np.ndarray, expected: np.ndarray, owners: Ownership, places: Places
) -> Mismatch:
    position = tuple(map(int, np.unravel_index(index, actual.shape)))
    golden = round_golden(np.asarray(expected[position]).reshape(1), actual.dtype)[0]
    mismatch = Mismatch(
        index=index, position=position, actual=plain_value(actual[position]), expected=plain_value(golden)
    )
    if is_bool(actual.dtype):  # Indexing would turn a stray byte into True.
        mismatch.actual = int(actual.view(np.uint8)[position])
    run = int(owners.run_of(index))
    if owners.writer[run] == len(owners.writers):
        mismatch.unwritten = owners.complete
        return mismatch
    mismatch.core, mismatch.unit = owners.writers[owners.writer[run]]
    mismatch.pc = places.pc(owners.store[run])
    mismatch.thread = places.thread(
        owners.store[run],
        owners.address + stored_size(actual.dtype, index + 1) - stored_size(actual.dtype, 1),
    )
    if line := places.line(owners.store[run]):
        mismatch.file, mismatch.line, mismatch.source = line.file, line.line, line.text
        mismatch.callers = line.callers
    return mismatch


def _cores(comparison: Comparison, owners: Ownership) -> list[CoreResult]:
    elements = np.bincount(owners.writer, owners.lengths, len(owners.writers)).astype(np.int64).tolist()
    wrong = owners.groups.count(comparison.wrong[: comparison.mismatches and None]).tolist()
    return [
        CoreResult(core=core, unit=unit, elements=elements[n], mismatches=wrong[n], worst=comparison.worst(n))
        for n, (core, unit) in enumerate(owners.writers)
    ]


def judge_output(
    name: str,
    actual: np.ndarray,
    expected: np.ndarray,
    rule: Rule,
    owners: Ownership,
    places: Places,
    *,
    unwritten_waived: bool = False,
) -> OutputResult:
    comparison = compare(actual, expected, rule, owners.groups)
    gaps = np.flatnonzero(owners.is_gap & (owners.lengths > 0))
    starts, lengths = owners.starts[gaps], owners.lengths[gaps]
    first = [_mismatch(i, actual, expected, owners, places) for i in comparison.first_wrong(FIRST_MISMATCHES)]
    result = OutputResult(
        name=name,
        passed=False,
        dtype=str(actual.dtype),
        shape=actual.shape,
        rule=str(comparison.rule),
        elements=actual.size,
        mismatches=comparison.mismatches,
        reasons=list(comparison.reasons),
        worst=comparison.worst(),
        attribution=owners.attribution,
        cores=_cores(comparison, owners),
        first_mismatch=first[0] if first else None,
        first_mismatches=first,
    )
    if comparison.culprit is not None:
        result.culprit = _mismatch(comparison.culprit, actual, expected, owners, places)
    if owners.complete:
        result.unwritten, result.unwritten_range_count = int(lengths.sum()), len(gaps)
        ranges = np.column_stack([starts, starts + lengths])[:FIRST_RANGES].tolist()
        result.unwritten_ranges = [(start, stop) for start, stop in ranges]
    else:
        result.unattributed = int(lengths.sum())
    if result.unwritten and not unwritten_waived:
        result.reasons.insert(0, f"no core wrote {count_of(result.unwritten, 'element')}")
    result.passed = not result.reasons
    result.vendor_note = vendor_note(actual, expected, rule, result.passed)
    if not result.passed and actual.shape == expected.shape:
        from ututil.verdict.diagnosis import diagnose  # Passing runs do without it, and start sooner.

        result.patterns = diagnose(actual, expected, comparison, owners)
    return result


def judge_arrays(
    name: str, actual: np.ndarray, expected: np.ndarray, rule: Rule, cores: int = 1
) -> OutputResult:
    """The verdict on two arrays that come with no dumps."""
    return judge_output(name, actual, expected, rule, even_split(actual.size, cores), Places())


def unwritten_finding(name: str, owners: Ownership, places: Places) -> Finding | None:
    """A gap has no line of its own, so the finding points at the store that stopped short of the first."""
    gaps = np.flatnonzero(owners.is_gap & (owners.lengths > 0))
    if not owners.complete or not gaps.size:
        return None
    missing, start = int(owners.lengths[gaps].sum()), int(owners.starts[gaps[0]])
    finding = Finding(kind="unwritten-output", buffer=name, message=f"no core wrote any of {name}")
    if missing == owners.elements:
        finding.fix = (
            "Check that the kernel reaches its copy to GM, and that the copy's target is this output."
        )
        return finding
    span = f"{name}[{start}:{start + owners.lengths[gaps[0]]}]"
    if len(gaps) > 1:
        span += f" and {count_of(len(gaps) - 1, 'more range')}, {missing:,} elements in all"
    neighbour = gaps[0] - 1 if start else int(np.argmin(owners.is_gap))
    finding.message = f"no core wrote {span}; the nearest store {'ends' if start else 'begins'} at that gap"
    finding.core = owners.writers[owners.writer[neighbour]].core
    finding.fix = "Give the remainder of the split to a core, and store a last, shorter tile too."
    if line := places.line(owners.store[neighbour]):
        finding.file, finding.line, finding.source = line.file, line.line, line.text
        finding.callers = line.callers
    return finding
