"""Putting the page together within its size limit."""

import base64
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from ututil.reports import coverage as coverage_words
from ututil.reports import phrases, tables
from ututil.reports.html.error_map import COARSE, FINE, error_map
from ututil.reports.html.timeline import timeline
from ututil.reports.layout import place, printable
from ututil.results import CaseResult
from ututil.verdict.coverage import CodeCoverage
from ututil.verdict.outputs import Places
from ututil.verdict.run_pairs import stored_file
from ututil.verdict.runs import open_run, ownership_of
from ututil.words import count_of
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.files import check_replaceable, writing
from ututil_dumps.base.json_text import encode_json
from ututil_dumps.store.stored import StoredRun

_HERE = Path(__file__).parent
_MARK = '<meta name="generator" content="ututil">'
# Of the page's 5 MB: what its cases may take in all, and how much of that their charts.
_CASE_BYTES, _CHART_BYTES = 4_600_000, 3_000_000
_MOST_CHARTED = 100
_MOST_SPANS = 200_000  # over all timelines
_MOST_OUTPUTS = 16
_MOST_FINE_CASES, _MOST_FINE_OUTPUTS = 5, 2
_MOST_CHARACTERS = 4000
_CONTEXT_LINES = 2
_MOST_COVERAGE_LINES = 3000  # of source, over all files


def check_target(path: Path) -> None:
    """Refuse to replace anything but such a page."""
    check_replaceable(path, _MARK)


def _as_text(value: Any) -> Any:
    """Applied to all that a template prints, before it is escaped."""
    if type(value) is not str:
        return value
    return printable(value[:_MOST_CHARACTERS]) + " ..." * (len(value) > _MOST_CHARACTERS)


def _excerpt(file: str | None, line: int | None, source: str | None) -> list[tuple[int | None, str]]:
    """The line as the run recorded it, among its neighbours if the file still has it there."""
    if not source:
        return []
    with suppress(OSError, ValueError):
        if file and line and Path(file).is_file():
            first = max(line - _CONTEXT_LINES, 1)
            with Path(file).open(encoding="utf-8-sig", errors="replace") as opened:
                lines = dict(enumerate(islice(opened, first - 1, line + _CONTEXT_LINES), first))
            if lines.get(line, "").strip() == source.strip():
                return [(number, text.rstrip()) for number, text in lines.items()]
    return [(line, source.strip())]


def _pack(chart: msgspec.Struct | None) -> str:
    return base64.b64encode(zlib.compress(encode_json(chart))).decode() if chart else ""


def _charts(result: CaseResult, store: Path, spans: int, is_early: bool) -> tuple[dict[str, str], str]:
    """The packed maps by output, and the timeline. A run whose files have gone has neither."""
    maps: dict[str, str] = {}
    if result.dump_dir is None:
        return maps, ""
    with suppress(InputError):
        run = open_run(Path(result.dump_dir))
        places = Places(run.writes, run.manifest.sources)
        outputs = {output.name: output for output in run.outputs}
        for number, judged in enumerate(sorted(result.outputs, key=lambda o: o.passed)[:_MOST_OUTPUTS]):
            if output := outputs.get(judged.name):
                grid = FINE if is_early and number < _MOST_FINE_OUTPUTS and not judged.passed else COARSE
                maps[output.name] = _pack(error_map(output, ownership_of(run, output), places, grid))
        with StoredRun(stored_file(run.dump_dir, store)) as stored:
            return maps, _pack(timeline(stored, spans))
    return maps, ""


def _anchors(results: Sequence[CaseResult]) -> list[str]:
    """From the name, chip and mode, so that a link still works on the page of a later run."""
    anchors, seen = [], Counter[str]()
    for result in results:
        words = filter(None, ["case", result.name[:120], result.soc, result.mode])
        seen[anchor := re.sub(r"[^\w.-]+", "-", "-".join(words))] += 1
        anchors.append(anchor + f"~{seen[anchor]}" * (seen[anchor] > 1))
    return anchors


def _coverage_section(environment: jinja2.Environment, coverage: CodeCoverage) -> str:
    shown, room = {}, _MOST_COVERAGE_LINES
    for file in coverage.files:
        if 0 < len(rows := list(coverage_words.excerpts(file))) <= room:
            shown[file.file], room = [(*row[:2], row[2][:200]) for row in rows], room - len(rows)
    return environment.get_template("coverage.html").render(
        coverage=coverage, shown=shown, words=coverage_words
    )


def render_page(results: Sequence[CaseResult], store: Path, coverage: CodeCoverage | None = None) -> str:
    """Failures come first, and so are the last to lose their charts and then their details."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        phrases=phrases, tables=tables, place=place, excerpt=_excerpt, count_of=count_of
    )
    template = environment.get_template("case.html")
    ordered = sorted(
        zip(results, _anchors(results), strict=True),
        key=lambda pair: (phrases.WORST_FIRST.index(pair[0].status), not phrases.warnings(pair[0])),
    )
    sections: list[str] = []
    covered = _coverage_section(environment, coverage) if coverage else ""
    room, chart_room, spans = _CASE_BYTES - len(covered.encode()), _CHART_BYTES, _MOST_SPANS
    for number, (result, anchor) in enumerate(ordered):
        maps: dict[str, str] = {}
        lanes = ""
        if is_charted := number < _MOST_CHARTED and chart_room > 0:
            maps, lanes = _charts(
                result, store, max(spans // min(len(ordered), 10), 2000), number < _MOST_FINE_CASES
            )
            spans = spans if number < 9 else 0
            chart_room -= len(lanes) + sum(map(len, maps.values()))
        # Enough is held back to give the cases still to come a line each.
        held_back = min(600 * (len(ordered) - number - 1), _CASE_BYTES // 4)
        forms: list[dict[str, Any]] = [{"maps": maps, "timeline": lanes}] * is_charted
        for form in [*forms, {"maps": {}, "uncharted": True}, {"is_line": True}]:
            section = template.render(
                case=result,
                anchor=anchor,
                warnings=phrases.warnings(result),
                is_open=number == 0 or (number < 3 and result.status != "passed"),
                most_outputs=_MOST_OUTPUTS,
                **form,
            )
            if len(section.encode()) <= room - held_back * ("is_line" not in form):
                break
        else:
            break
        sections.append(section)
        room -= len(section.encode())
    return environment.get_template("page.html").render(
        tally=phrases.tally(results),
        warned=sum(bool(phrases.warnings(result)) for result in results),
        sections=sections,
        covered=covered,
        left_out=len(ordered) - len(sections),
        written=f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
    )


def write_report(
    path: Path, results: Sequence[CaseResult], store: Path, coverage: CodeCoverage | None = None
) -> None:
    check_target(path)
    page = render_page(results, store, coverage)
    with writing(path):
        path.write_text(page, encoding="utf-8")
