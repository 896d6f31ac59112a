"""Results for the terminal: a case in brief, a case in full, and the summary. It imports no NumPy."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from ututil.reports import phrases, tables
from ututil.reports.layout import Columns, Hanging, labelled, place, source_line, text
from ututil.results import CaseResult, Errors, OutputResult
from ututil.words import count_of
from ututil_dumps.base.findings import Finding

STATUS_STYLES = {
    "passed": "green",
    "failed": "bold red",
    "error": "bold magenta",
    "skipped": "yellow",
    "running": "cyan",
    "unconfirmed": "yellow",
    "not compared": "yellow",
}
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "waived": "bold"}
_MOST_PRINTED_LINES = 200


def _headline(result: CaseResult, *after: str | tuple[str, str]) -> Hanging:
    label = text((f"{result.status.upper():<7} ", STATUS_STYLES[result.status]))
    return Hanging(label, text((result.name, "bold"), *after))


def brief(result: CaseResult) -> RenderableType:
    """The status and name, with the first line of the reason."""
    counts = Counter(map(phrases.severity, result.findings))
    remarks = [count_of(counts["warning"], "warning")] * bool(counts["warning"])
    remarks += [f"{counts['waived']} waived"] * bool(counts["waived"])
    if result.status == "passed":
        remarks += [f"{output.name}: {output.vendor_note}" for output in result.outputs if output.vendor_note]
    reason = result.message.partition("\n")[0]
    parts = [
        ("  ", phrases.run_facts(result), "dim"),
        ("  ", ", ".join(remarks), "yellow"),
        ("\n", reason, ""),
    ]
    return _headline(result, *((gap + string, style) for gap, string, style in parts if string))


def full(result: CaseResult) -> RenderableType:
    """All that is known about a case."""
    blocks: list[RenderableType] = []
    for output in result.outputs:
        blocks += ["", output_detail(output)]
    for finding in phrases.by_severity(result.findings):
        blocks += ["", finding_detail(finding)]
    if result.against:
        from ututil.reports.terminal import against  # which needs tables

        blocks += ["", against.work(result.against)] if result.against.cores else []
        blocks += ["", against.structure(result.against.structure)] if result.against.structure else []
    if result.printed:
        blocks += ["", printed(result)]
    head: list[RenderableType] = [text(result.message)] * bool(
        result.message and not phrases.is_explained(result)
    )
    head += [labelled(label, text(content), width=6) for label, content in phrases.case_rows(result)]
    return Group(_headline(result), Hanging(2, *head, *blocks), "")


def summary(results: Sequence[CaseResult], seconds: float | None = None) -> Text:
    counts = [text((words, STATUS_STYLES[status])) for status, words in phrases.tally(results)]
    line = Text(", ").join(counts) if counts else text("no cases")
    return line if seconds is None else line + text((f" in {seconds:.2f} s", "dim"))


def printed(result: CaseResult) -> RenderableType:
    """What the kernel printed, by core."""
    width = max((len(entry.core) for entry in result.printed), default=0)
    lines: list[RenderableType] = [text(("printed by the kernel", "bold"))]
    for entry in result.printed:
        own = phrases.printed_lines(entry, _MOST_PRINTED_LINES)
        lines += [labelled(f"  {entry.core:<{width}} |", text(line)) for line in own]
    return Group(*lines)


def output_detail(output: OutputResult, *, by_core: bool = True) -> RenderableType:
    title = text((output.name, "bold"), f"  {output.dtype} {list(output.shape)}")
    lines: list[RenderableType] = [labelled("rule", text((output.rule, "dim")))]
    lines += [text((reason, "red")) for reason in output.reasons]
    if output.passed:
        lines.append(text((phrases.success(output), "green")))
    lines += [Hanging(text(("> ", "yellow")), text((p.message, "bold"))) for p in output.patterns]
    if output.vendor_note:
        lines.append(text((output.vendor_note, "yellow")))
    if output.unwritten:
        lines.append(labelled("unwritten", text(phrases.unwritten_ranges(output))))
    if by_core and output.elements and output.cores:
        headers, cells = tables.by_core(output)
        rows = [(row, ("yellow" if output.passed else "red") * is_wrong) for row, is_wrong in cells]
        lines += ["", Columns(headers, rows, spare=("max ULP", "max rel"))]
        if remark := phrases.ATTRIBUTIONS[output.attribution]:
            lines.append(text((remark, "dim")))
    elif output.worst != Errors():
        worst = "{} absolute, {} relative, {} ULP".format(*phrases.error_cells(output.worst))
        lines.append(labelled("worst error", text(worst)))
    if output.first_mismatches and not output.passed:
        lines += ["", *_mismatches(output, by_core)]
    return Group(title, Hanging(2, *lines))


def _mismatches(output: OutputResult, by_core: bool) -> Iterator[RenderableType]:
    shown = tables.shown_mismatches(output)
    headers, cells = tables.first_mismatches(output, by_core)
    # Short of room, the lines that stored them are still listed below.
    yield Columns(
        headers, [(row, "") for row, _ in cells], left=["stored at"], spare=["position", "stored at"]
    )
    if output.mismatches > len(shown):
        yield text((f"and {output.mismatches - len(shown):,} more", "dim"))
    stores = dict.fromkeys((m.file, m.line, m.source, m.callers) for m in shown if m.source)
    for file, line, source, callers in stores:
        yield Group("", text(place(file, line)), source_line(line, source))
        yield from (labelled(label, text(at), width=6) for label, at in phrases.caller_rows(callers))


def finding_detail(finding: Finding) -> RenderableType:
    level = phrases.severity(finding)
    where = place(finding.file, finding.line)
    title = text((f"{level}: {finding.kind}", _SEVERITY_STYLES[level]), f"  {where}" if where else "")
    lines: list[RenderableType] = [source_line(finding.line, finding.source)] if finding.source else []
    lines.append(text(finding.message))
    lines += [labelled(label, text(content), width=6) for label, content in phrases.finding_rows(finding)]
    return Group(title, Hanging(2, *lines))
