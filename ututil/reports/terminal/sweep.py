"""A sweep for the terminal: how much of its plan ran, what it left alone, and each failure."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
from rich.console import Group, RenderableType
from rich.segment import Segment, Segments
from rich.text import Text

from ututil.reports.layout import Columns, Hanging, labelled, place, printable, text
from ututil.reports.terminal.coverage import coverage_report
from ututil.reports.terminal.verdicts import STATUS_STYLES, brief, full, summary
from ututil.results import CaseResult
from ututil.sweep.records import Failure, Sweep
from ututil.words import count_of

_MOST_LISTED = 3
_REFUSERS = {
    "OpDef": "its OpDef",
    "tiling": "its own code",
    "inference": "its InferShape",
    "aclnn": "its aclnn function",
}


def sweep_report(sweep: Sweep, results: Sequence[CaseResult], verbose: bool) -> RenderableType:
    """`results` has the case as written, and then its variants."""
    facts = [sweep.soc, f"seed {sweep.seed}", sweep.gradient and f"gradient {place(sweep.gradient)}"]
    title = text((sweep.case, "bold"), ("  " + ", ".join(filter(None, facts)), "dim"))
    lines: list[RenderableType] = [*map(_listed, results[1:]), ""] if verbose else []
    if sweep.planned:
        lines += [_coverage(sweep), text(_extent(sweep))]
    lines += [text((gap, "yellow")) for gap in _gaps(sweep)]
    lines += [""] * bool(lines)
    lines += [labelled(label, text(words), width=7) for label, words in _remarks(sweep, results[1:])]
    blocks: list[RenderableType] = [title, Hanging(2, *lines), ""]
    if sweep.code_coverage:
        blocks.append(coverage_report(sweep.code_coverage))
    if results and results[0].status != "passed":
        blocks.append(Group(brief(results[0]), "") if sweep.failures else _in_full(results[0]))
    for failure in sweep.failures:
        blocks += _failure(failure)
    # An interrupt leaves failures that were never shrunk.
    shown = {name for failure in sweep.failures for name in failure.found_in}
    others = [each for each in results[1:] if each.status in ("failed", "error") and each.name not in shown]
    return Group(*blocks, *map(_listed, others))


def sweep_summary(sweeps: Sequence[Sweep], results: Sequence[CaseResult], seconds: float) -> Text:
    """The last line, which is all that some people read. So it also counts what was left undone."""
    left = sum(sweep.planned - sweep.ran for sweep in sweeps)
    unvaried = sum(not sweep.compared for sweep in sweeps)
    gaps = [f"{left:,} not run"] * bool(left) + [f"{count_of(unvaried, 'case')} not varied"] * bool(unvaried)
    parts = [summary(results), *(text((gap, "yellow")) for gap in gaps)]
    return Text(", ").join(parts) + text((f" in {seconds:.2f} s", "dim"))


def _coverage(sweep: Sweep) -> Columns:
    rows = []
    for row in sweep.coverage:
        left = row.planned - row.passed - row.failed - row.skipped
        counts = (str(count or "-") for count in (row.passed, row.failed, row.skipped, left))
        rows.append(([row.group, *counts], "red" if row.failed else "" if row.passed else "yellow"))
    return Columns(["varied", "passed", "failed", "skipped", "not run"], rows, left=["varied"])


def _extent(sweep: Sweep) -> str:
    if sweep.ran == sweep.planned:
        return f"Ran the whole plan: {count_of(sweep.planned, 'variant')}."
    share = f"Ran {sweep.ran:,} of {count_of(sweep.planned, 'variant')} ({sweep.ran / sweep.planned:.0%})"
    return (
        f"{share}."
        if sweep.budget is None
        else f"{share} in a budget of {sweep.budget:g} s; --all runs the rest."
    )


def _gaps(sweep: Sweep) -> Iterator[str]:
    if not sweep.compared:
        yield "Nothing was varied and compared."
    elif blank := [row.group for row in sweep.coverage if not row.passed and not row.failed]:
        yield f"Nothing was compared in: {', '.join(blank)}."
    if sweep.untried_dtypes:
        yield f"Not tried: {', '.join(sweep.untried_dtypes)}."


def _variant(name: str) -> str:
    return re.sub(r"^.*?\[\d+: (.*)\]$", r"\1", name)


def _in_full(result: CaseResult) -> RenderableType:
    """Without the reason for the simulator, as a sweep has only one."""
    return full(msgspec.structs.replace(result, simulator_reason=""))


def _listed(result: CaseResult) -> RenderableType:
    status = text((f"{result.status:<7} ", STATUS_STYLES[result.status]))
    reason = result.message.partition("\n")[0]
    return Hanging(status, text(_variant(result.name), ("\n" * bool(reason) + reason, "dim")))


def _remarks(sweep: Sweep, variants: Sequence[CaseResult]) -> Iterator[tuple[str, str]]:
    if sweep.tile_sizes:
        by_sizes: dict[str, list[str]] = {}
        for dtype, sizes in sweep.tile_sizes.items():
            by_sizes.setdefault(" and ".join(map(str, sizes)), []).append(dtype)
        yield "tiles", "; ".join(f"{sizes} elements in {', '.join(of)}" for sizes, of in by_sizes.items())
    if sweep.searched:
        yield (
            "search",
            f"{count_of(sweep.searched, 'call')} tried; the table has those that failed or reached more",
        )
    for key, call in sorted(sweep.key_calls.items()) if len(sweep.key_calls) > 1 else ():
        yield "key", f"{key} is reached by {call}"
    for by, who in _REFUSERS.items():
        refused = [each for each in variants if each.refused_by == by and each.status == "passed"]
        if refused:
            yield "refused", f"by {who}: " + "; ".join(each.name[:-1].rpartition(": ")[2] for each in refused)
    skipped: dict[str, list[CaseResult]] = {}
    for result in variants:
        if result.status == "skipped":
            skipped.setdefault(re.sub(r"[\d\W]+", " ", result.message), []).append(result)
    for first, *rest in skipped.values():
        more = f", and {len(rest)} more like it" * bool(rest)
        yield "skipped", f"{_variant(first.name)}{more}\n{first.message.partition(chr(10))[0]}"
    warnings = Counter(
        f"{finding.kind} at {place(finding.file, finding.line)}"
        for result in variants
        if result.status == "passed"
        for finding in result.findings
        if not finding.waived
    )
    for warning, count in warnings.items():
        yield "warning", f"{warning}, in {count_of(count, 'passed variant')}"
    for note in sweep.notes:
        yield "note", note


def _failure(failure: Failure) -> Iterator[RenderableType]:
    yield _in_full(failure.result)
    found = [text(_variant(name)) for name in failure.found_in[:_MOST_LISTED]]
    found += [text(f"and {len(failure.found_in) - _MOST_LISTED} more")] * (
        len(failure.found_in) > _MOST_LISTED
    )
    smallest = failure.smallest + ("" if failure.shrunk else " (time ran out, so a smaller one may fail too)")
    lines: list[RenderableType] = [
        labelled("found in", *found),
        labelled("smallest", text((smallest, "bold"))),
    ]
    if not (paste := failure.paste):
        yield Group(Hanging(2, *lines), "")
        return
    where = "to the list in" if paste.file.lower().endswith(".json") else "to the end of"
    where = where if paste.file_exists else "to a new file,"
    proof = "Run from this text, it " + ("fails as above" if failure.reproduced else "did not fail as above")
    yield Group(Hanging(2, *lines, "", text(f"Add this {where} {place(paste.file)}. {proof}.")), "")
    # As segments, which the terminal wraps without putting line breaks into the text.
    yield Segments([Segment(printable(f"{paste.text}\n\n"))])
    yield Segments([Segment(printable(f"  Then: {paste.command}\n\n"))])
