"""The short JSON form, for a program that edits a kernel in a loop: causes first, in a few kB."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from ututil.reports import phrases
from ututil.reports.layout import place
from ututil.results import CaseResult, OutputResult, Status, exit_status
from ututil_dumps.base.findings import Finding, Severity
from ututil_dumps.base.json_text import encode_json

MOST_BYTES = 4000
_MESSAGE_BYTES, _FIELD_BYTES, _NAME_BYTES = 1200, 200, 80
_MOST_LISTED = 3


class Cause(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One reason, merged over the cases that have it. Its details are those of the first."""

    kind: str  # a finding's kind, "wrong-values", "failed" or "error"
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    source: str | None = None
    core: int | None = None
    other: str | None = None  # the other side of a race, or the free before a use
    fix: str | None = None
    hints: list[str] = []  # what the wrong values look like
    cases: list[str]  # the first few
    case_count: int


class Brief(msgspec.Struct, kw_only=True):
    """What `--brief` prints."""

    status: Literal["passed", "failed", "nothing compared"]
    causes: list[Cause]  # the likeliest first, and warnings last
    more_causes: int  # those left out for room
    counts: dict[Status, int]  # of cases
    notes: list[str]  # the first few, such as that a task ran at a reduced size


def _cut(text: str | None, most: int = _FIELD_BYTES) -> str:
    """To about so many bytes of JSON."""
    whole = text = (text or "").strip()
    text = text[:most]
    while len(encode_json(text)) > most + 2:
        text = text[: len(text) * 9 // 10]
    return text if text == whole else f"{text}..."


def _cause(
    kind: str, message: str, file: str | None = None, line: int | None = None, source: str | None = None
) -> Cause:
    return Cause(
        kind=kind,
        severity="error",
        message=_cut(message, _MESSAGE_BYTES),
        file=place(file) or None,
        line=line,
        source=_cut(source) or None,
        cases=[],
        case_count=0,
    )


def _of_finding(finding: Finding) -> Cause:
    cause = _cause(finding.kind, finding.message, finding.file, finding.line, finding.source)
    cause.severity, cause.core, cause.fix = finding.severity, finding.core, _cut(finding.fix) or None
    if other := finding.other:
        cause.other = _cut(f"{other.what} at {place(other.file, other.line)}" if other.file else other.what)
    return cause


def _of_output(output: OutputResult) -> Cause:
    message = f"{output.name} {output.dtype} {list(output.shape)}: {'; '.join(output.reasons)}"
    if first := output.culprit or output.first_mismatch:
        actual, expected = (phrases.value(each, output.dtype) for each in (first.actual, first.expected))
        message += f"; at {list(first.position)} it is {actual}, and should be {expected}"
        cause = _cause("wrong-values", message, first.file, first.line, first.source)
        cause.core = None if output.attribution == "assumed" else first.core
    else:
        cause = _cause("wrong-values", message)
    cause.hints = [_cut(pattern.message) for pattern in output.patterns[:_MOST_LISTED]]
    return cause


def _causes(result: CaseResult) -> Iterator[tuple[int, Cause]]:
    """Each with its rank. A finding is the likelier cause of wrong values."""
    errors = [finding for finding in result.findings if finding.fails_case]
    wrong = [output for output in result.outputs if not output.passed]
    if result.status in ("failed", "error"):
        is_told = any(finding.kind in ("unsupported", "timeout", "crash") for finding in errors)
        if not (is_told if result.status == "error" else errors or wrong):
            yield 0, _cause(result.status, result.message)
        yield from ((1 + (each.kind == "unwritten-output"), _of_finding(each)) for each in errors)
        yield from ((3, _of_output(output)) for output in wrong)
    yield from ((4, _of_finding(finding)) for finding in phrases.warnings(result))


def brief(results: Sequence[CaseResult]) -> Brief:
    merged: dict[object, tuple[int, Cause]] = {}
    for result in results:
        own = {
            (cause.kind, cause.severity, cause.file, cause.line or cause.message): (rank, cause)
            for rank, cause in reversed(list(_causes(result)))
        }
        for key in reversed(own):
            cause = merged.setdefault(key, own[key])[1]
            cause.case_count += 1
            cause.cases += [_cut(result.name, _NAME_BYTES)] * (len(cause.cases) < _MOST_LISTED)
    notes = dict.fromkeys(note for result in results for note in reversed(result.notes))
    shown = Brief(
        status=("passed", "failed", "nothing compared")[exit_status(list(results))],
        causes=[],
        more_causes=len(merged),
        notes=[_cut(note) for note in list(notes)[:_MOST_LISTED]],
        counts=dict(Counter(result.status for result in results)),
    )
    for _, cause in sorted(merged.values(), key=lambda pair: pair[0]):
        if shown.causes and len(encode_json(shown)) + len(encode_json(cause)) >= MOST_BYTES:
            break
        shown.causes.append(cause)
        shown.more_causes -= 1
    return shown
