"""Results for the terminal: a case in brief, a case in full, and the summary. It imports no NumPy."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from ututil.reports import phrases, tables
from ututil.reports.layout import Columns, Hanging, labelled, place, source_line, text
from ututil.results import CaseResult, Errors, OutputResult
from ututil.words import count_of
from ututil_dumps.base.findings import Finding, Party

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


class Told:
    """What a report has shown so far, so that it shows a finding once and not for every case."""

    def __init__(self) -> None:
        self._first: dict[Hashable, str] = {}

    def earlier(self, what: Finding | str, case: str) -> str | None:
        """The other case that had it first. From now on it counts as told."""
        key: Hashable = what
        if isinstance(what, Finding):
            # Offsets and counts differ from case to case. Without a line, only they tell findings apart.
            words = re.sub(r"\b\d+\b", "", what.message) if what.line else what.message
            other = what.other and (what.other.file, what.other.line)
            key = (what.kind, phrases.severity(what), what.file, what.line, what.callers, other, words)
        first = self._first.setdefault(key, case)
        return None if first == case else first


def _kind_at(finding: Finding) -> str:
    return " at ".join(filter(None, [finding.kind, place(finding.file, finding.line)]))


def _findings(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    """Those that differ only in the other party are shown as one, and so are those of one short buffer."""
    alike: dict[Hashable, list[Finding]] = {}
    for each in findings:
        key: Hashable = (each.file, each.line, each.callers, each.inside, each.message, tuple(each.all_cores))
        if each.kind == "out-of-bounds" and " buffer of line " in (each.buffer or ""):
            key = None
        alike.setdefault((each.kind, phrases.severity(each), each.buffer, each.fix, key), []).append(each)
    for first, *rest in alike.values():
        here = [each for each in rest if (each.file, each.line) == (first.file, first.line)]
        elsewhere = dict.fromkeys(place(each.file, each.line) for each in rest if each not in here)
        yield from ("", finding_detail(first, [each.other for each in here if each.other], list(elsewhere)))


def _headline(result: CaseResult, *after: str | tuple[str, str]) -> Hanging:
    label = text((f"{result.status.upper():<7} ", STATUS_STYLES[result.status]))
    return Hanging(label, text((result.name, "bold"), *after))


def brief(result: CaseResult, told: Told | None = None) -> RenderableType:
    """The status and name, with the first line of the reason, or with the earlier case that had it."""
    counts = Counter(map(phrases.severity, result.findings))
    remarks = [count_of(counts["warning"], "warning")] * bool(counts["warning"])
    remarks += [f"{counts['waived']} waived"] * bool(counts["waived"])
    if result.status == "passed":
        remarks += [f"{output.name}: {output.vendor_note}" for output in result.outputs if output.vendor_note]
    reason = result.message.partition("\n")[0]
    errors = [each for each in result.findings if each.fails_case and each.line]
    earlier = [told.earlier(each, result.name) for each in errors] if told else []
    if earlier and earlier[0]:
        more = f" (and {count_of(len(errors) - 1, 'more error')})" if errors[1:] else ""
        reason = f"{_kind_at(errors[0])}, as in {earlier[0]}{more}"
        if None in earlier:  # what is new in this case says more
            new = errors[earlier.index(None)]
            reason = f"{_kind_at(new)}: {new.message}{more}"
    parts = [
        ("  ", phrases.run_facts(result), "dim"),
        ("  ", ", ".join(remarks), "yellow"),
        ("\n", reason, ""),
    ]
    return _headline(result, *((gap + string, style) for gap, string, style in parts if string))


def full(result: CaseResult, told: Told | None = None) -> RenderableType:
    """All that is known about a case, causes before effects. What is `told` already is only named."""
    told = told or Told()
    new: list[Finding] = []
    known: dict[str, list[Finding]] = {}
    for finding in phrases.by_severity(result.findings):
        earlier = told.earlier(finding, result.name)
        (known.setdefault(earlier, []) if earlier else new).append(finding)
    causes = [each for each in new if each.fails_case and each.kind != "unwritten-output"]
    if causes or not all(output.passed for output in result.outputs):
        # A number that wrapped is only a warning, but beside a failure it is the likely cause.
        causes[:0] = [
            each for each in new if (each.kind, phrases.severity(each)) == ("truncation", "warning")
        ]
    is_old_news = not causes and any(each.fails_case for group in known.values() for each in group)
    blocks = [*_findings(causes)]
    for earlier, findings in known.items():
        listed = ", ".join(dict.fromkeys(map(_kind_at, findings)))
        blocks += ["", Hanging(text((f"as in {earlier}: ", "bold")), text(listed))]
    for output in result.outputs:
        # Beside an error, a table of cores that are all right says nothing.
        is_beside = output.passed and not output.mismatches and bool(causes)
        blocks += ["", output_detail(output, tables_too=not (is_old_news or is_beside))]
    blocks += _findings([each for each in new if each not in causes])
    if result.against:
        from ututil.reports.terminal import against  # which needs tables

        blocks += ["", against.work(result.against)] if result.against.cores else []
        blocks += ["", against.structure(result.against.structure)] if result.against.structure else []
    if result.printed:
        blocks += ["", printed(result)]
    head: list[RenderableType] = []
    if result.message and not phrases.is_explained(result):
        # Every case of a kernel that does not compile has the same long message.
        earlier = told.earlier(result.message, result.name) if "\n" in result.message else None
        head.append(text(f"the same as in {earlier}" if earlier else result.message))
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


def output_detail(output: OutputResult, *, by_core: bool = True, tables_too: bool = True) -> RenderableType:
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
    if not tables_too:
        return Group(title, Hanging(2, *lines))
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


def finding_detail(
    finding: Finding, others: Sequence[Party] = (), also: Sequence[str] = ()
) -> RenderableType:
    level = phrases.severity(finding)
    where = place(finding.file, finding.line)
    title = text((f"{level}: {finding.kind}", _SEVERITY_STYLES[level]), f"  {where}" if where else "")
    lines: list[RenderableType] = [source_line(finding.line, finding.source)] if finding.source else []
    lines.append(text(finding.message))
    lines += [
        labelled(label, text(content), width=6) for label, content in phrases.finding_rows(finding, others)
    ]
    lines += [labelled("also", text(", ".join(also)), width=6)] * bool(also)
    return Group(title, Hanging(2, *lines))
