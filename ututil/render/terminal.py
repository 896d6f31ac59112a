"""Results for the terminal: a case in brief, a case in full, and the summary. It imports no NumPy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.text import Text

from dumps.findings import Finding
from ututil.render import phrases
from ututil.render.layout import Columns, Hanging, labelled, place, plain, source_line, text
from ututil.results import CaseResult, CoreResult, Errors, OutputResult
from ututil.words import count_of

__all__ = ["brief", "full", "output_detail", "plain", "printed", "summary"]

STATUS_STYLES = {
    "passed": "green",
    "failed": "bold red",
    "error": "bold magenta",
    "skipped": "yellow",
    "running": "cyan",
    "unconfirmed": "yellow",
}
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "waived": "bold"}
# With more cores than this, neighbours that have nothing wrong share a row.
_MOST_ROWS = 16
_MOST_PRINTED_LINES = 200


def _headline(result: CaseResult, *after: str | tuple[str, str]) -> Hanging:
    label = text((f"{result.status.upper():<7} ", STATUS_STYLES[result.status]))
    return Hanging(label, text((result.name, "bold"), *after))


def _facts(result: CaseResult) -> str:
    facts = [phrases.run_facts(result), f"{result.seconds:.2f} s" if result.seconds else ""]
    return ", ".join(filter(None, facts))


def brief(result: CaseResult) -> RenderableType:
    """The status and name, with the first line of the reason."""
    counts = Counter(map(phrases.severity, result.findings))
    remarks = [count_of(counts["warning"], "warning")] * bool(counts["warning"])
    remarks += [f"{counts['waived']} waived"] * bool(counts["waived"])
    if result.status == "passed":
        remarks += [f"{output.name}: {output.vendor_note}" for output in result.outputs if output.vendor_note]
    reason = result.message.partition("\n")[0]
    parts = [(_facts(result), "dim"), (", ".join(remarks), "yellow"), (reason, "")]
    return _headline(result, *((f"  {string}", style) for string, style in parts if string))


def full(result: CaseResult) -> RenderableType:
    """All that is known about a case."""
    blocks: list[RenderableType] = []
    for output in result.outputs:
        blocks += ["", output_detail(output)]
    for finding in phrases.by_severity(result.findings):
        blocks += ["", _finding(finding)]
    if result.against:
        from ututil.render import against  # which needs tables

        blocks += ["", against.work(result.against)] if result.against.cores else []
        blocks += ["", against.structure(result.against.structure)] if result.against.structure else []
    if result.printed:
        blocks += ["", printed(result)]
    # Where outputs and findings give the reason in full, the one-line message would only repeat them.
    explained = result.status == "failed" and any(
        result.message.startswith((f"{finding.kind} at ", f"{finding.kind}: ")) for finding in result.findings
    )
    explained |= any(result.message.startswith(f"{output.name}: ") for output in result.outputs)
    reason = f" ({result.simulator_reason})" if result.simulator_reason else ""
    rows = [("run", _facts(result) + reason), ("tiling", phrases.tiling_values(result))]
    rows.append(("dumps", place(result.dump_dir)))
    if result.against:
        rows.append(("other", f"{place(result.against.other)} ({result.against.other_facts})"))
        explained = False
    rows += [("note", note) for note in result.notes]
    head: list[RenderableType] = [text(result.message)] if result.message and not explained else []
    head += [labelled(label, text(content), width=6) for label, content in rows if content]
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
        own = entry.text.splitlines()
        if len(own) > _MOST_PRINTED_LINES:
            half = _MOST_PRINTED_LINES // 2
            own[half:-half] = [f"... {len(own) - 2 * half:,} more lines, which --json shows ..."]
        lines += [labelled(f"  {entry.core:<{width}} |", text(line)) for line in own]
    return Group(*lines)


def output_detail(output: OutputResult, *, by_core: bool = True) -> RenderableType:
    title = text((output.name, "bold"), f"  {output.dtype} {list(output.shape)}")
    lines: list[RenderableType] = [labelled("rule", text((output.rule, "dim")))]
    lines += [text((reason, "red")) for reason in output.reasons]
    if output.passed:
        allowed = f", with {count_of(output.mismatches, 'outlier')} that it allows" * bool(output.mismatches)
        lines.append(text((f"meets its rule over {count_of(output.elements, 'element')}{allowed}", "green")))
    lines += [Hanging(text(("> ", "yellow")), text((p.message, "bold"))) for p in output.patterns]
    if output.vendor_note:
        lines.append(text((output.vendor_note, "yellow")))
    if output.unwritten:
        lines.append(labelled("unwritten", text(phrases.unwritten_ranges(output))))
    if by_core and output.elements and output.cores:
        headers = ("core", "elements", "mismatches", "max abs", "max rel", "max ULP")
        lines += ["", Columns(headers, list(_core_rows(output)), spare=("max ULP", "max rel"))]
        if remark := phrases.ATTRIBUTIONS[output.attribution]:
            lines.append(text((remark, "dim")))
    elif output.worst != Errors():
        worst = "{} absolute, {} relative, {} ULP".format(*phrases.error_cells(output.worst))
        lines.append(labelled("worst error", text(worst)))
    if output.first_mismatches and not output.passed:
        lines += ["", *_mismatches(output, by_core)]
    return Group(title, Hanging(2, *lines))


def _core_rows(output: OutputResult) -> Iterator[tuple[list[str], str]]:
    def row_key(core: CoreResult) -> object:
        return core if core.mismatches or len(output.cores) <= _MOST_ROWS else "clean"

    for _, group in groupby(output.cores, row_key):
        cores = list(group)
        first, last = cores[0], cores[-1]
        label = (
            phrases.core_label(output, first.core, first.unit)
            if first is last
            else f"{first.core}-{last.core}"
        )
        worst = Errors(*(max(getattr(c.worst, name) for c in cores) for name in Errors.__struct_fields__))
        counts = [f"{sum(core.elements for core in cores):,}", f"{first.mismatches:,}"]
        style = ("yellow" if output.passed else "red") if first.mismatches else ""
        yield [label, *counts, *phrases.error_cells(worst)], style
    if nobody := output.unwritten + output.unattributed:
        wrong = output.mismatches - sum(core.mismatches for core in output.cores)
        cells = ["none" if output.unwritten else "unknown", f"{nobody:,}", f"{wrong:,}", "", "", ""]
        yield cells, "" if output.passed else "red"


def _mismatches(output: OutputResult, by_core: bool) -> Iterator[RenderableType]:
    shown = output.first_mismatches
    columns = {
        "index": [str(m.index) for m in shown],
        "position": [str(list(m.position)).replace(" ", "") * (len(m.position) > 1) for m in shown],
        "actual": [phrases.value(m.actual, output.dtype) for m in shown],
        "expected": [phrases.value(m.expected, output.dtype) for m in shown],
        "core": [
            phrases.core_label(output, m.core, m.unit) if by_core and m.core is not None else ""
            for m in shown
        ],
        "stored at": [phrases.stored_at(m).rpartition("/")[2] for m in shown],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    rows = [(row, "") for row in zip(*columns.values(), strict=True)]
    yield Columns(list(columns), rows, left=["stored at"], spare=["position"])
    if output.mismatches > len(shown):
        yield text((f"and {output.mismatches - len(shown):,} more", "dim"))
    for file, line, source in dict.fromkeys((m.file, m.line, m.source) for m in shown if m.source):
        yield Group("", text(place(file, line)), source_line(line, source))


def _finding(finding: Finding) -> RenderableType:
    level = phrases.severity(finding)
    where = place(finding.file, finding.line)
    title = text((f"{level}: {finding.kind}", _SEVERITY_STYLES[level]), f"  {where}" if where else "")
    lines: list[RenderableType] = [source_line(finding.line, finding.source)] if finding.source else []
    lines.append(text(finding.message))
    rows = {
        "on": phrases.finding_facts(finding),
        "other": finding.other and phrases.party(finding.other),
        "fix": finding.fix,
        "waiver": finding.waived,
    }
    lines += [labelled(label, text(content), width=6) for label, content in rows.items() if content]
    return Group(title, Hanging(2, *lines))
