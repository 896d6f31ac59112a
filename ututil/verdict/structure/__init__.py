"""Whether two runs did the same thing: the same instructions (alpha), or the same dataflow (graph)."""

import gc
from pathlib import Path
from typing import Literal

from ututil.results import ShownInstruction, StructureResult
from ututil.verdict.structure import alpha, graph
from ututil.verdict.structure.reading import read_trace
from ututil.verdict.structure.trace import Step, Trace
from ututil.words import count_of
from ututil_dumps.base.errors import InputError

_BEFORE, _AFTER = 3, 2  # instructions shown around a difference


def compare_structure(kind: Literal["alpha", "graph"], this: Path, other: Path) -> StructureResult:
    """Compare two stored runs."""
    # Traces are millions of small records without cycles, which the collector would walk again and again.
    gc.disable()
    try:
        return _compare(kind, read_trace(this), read_trace(other))
    finally:
        gc.enable()


def _compare(kind: Literal["alpha", "graph"], ours: Trace, theirs: Trace) -> StructureResult:
    if ours.emulated != theirs.emulated:
        raise InputError("--structure needs two runs of one simulator: the emulator logs calls of the API")
    differences = (alpha if kind == "alpha" else graph).differences(ours, theirs)
    limits = " ".join(dict.fromkeys(ours.limits + theirs.limits))
    if not differences:
        cores = count_of(len(ours.cores), "core")
        what = "the same instructions, up to renaming," if kind == "alpha" else "the same dataflow"
        return StructureResult(
            kind=kind, same=True, message=f"both runs have {what} on {cores}", limits=limits
        )
    first = differences[0]
    cores_differing = list(dict.fromkeys(difference.core for difference in differences))
    more = f" (and {count_of(len(cores_differing) - 1, 'more core')})" * (len(cores_differing) > 1)
    return StructureResult(
        kind=kind,
        same=False,
        message=f"{first.core}{more}: {first.what}",
        limits=limits,
        differing_cores=cores_differing,
        this=_around(ours, first.this, first.this_at),
        other=_around(theirs, first.other, first.other_at),
    )


def _around(trace: Trace, steps: list[Step], at: int | None) -> list[ShownInstruction]:
    shown = []
    for index in range(max(at - _BEFORE, 0), min(at + _AFTER + 1, len(steps))) if at is not None else ():
        step = steps[index]
        shown.append(ShownInstruction(number=step.number, text=trace.spell(step), differs=index == at))
        if source := trace.sources.get(step.pc):
            shown[-1].file, shown[-1].line, shown[-1].source = source.file, source.line, source.text
    return shown
