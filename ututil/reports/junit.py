"""Results as JUnit XML, for CI servers."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ututil.reports import phrases
from ututil.reports.layout import place, plain
from ututil.reports.terminal.verdicts import full
from ututil.results import CaseResult
from ututil_dumps.base.findings import Finding

_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _text(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return _NOT_XML.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _warning(finding: Finding) -> str:
    """As a compiler would put it, which CI servers know how to pick up."""
    head = [place(finding.file, finding.line), "warning", finding.kind, finding.message]
    rows = [f"  {label}: {content}" for label, content in phrases.finding_rows(finding)]
    return "\n".join([": ".join(filter(None, head)), *rows])


def write_junit(path: Path, results: Sequence[CaseResult]) -> None:
    counts = Counter(result.status for result in results)
    totals = {
        "tests": str(len(results)),
        "failures": str(counts["failed"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="ututil")
    for result in results:
        # Chip and mode are part of the class, since servers merge cases whose class and name agree.
        group = ".".join(filter(None, [result.op_type, result.soc, result.mode])) or "ututil"
        attributes = {"classname": group, "name": result.name, "file": result.case_file or ""}
        attributes = {key: _text(value) for key, value in attributes.items()}
        case = ElementTree.SubElement(suite, "testcase", attributes, time=f"{result.seconds:.3f}")
        if result.status in _TAGS:
            outcome = ElementTree.SubElement(case, _TAGS[result.status], message=_text(result.message))
            outcome.text = _text(plain(full(result)))
        if result.printed:
            lines = "\n".join(f"[{printed.core}] {printed.text.rstrip()}" for printed in result.printed)
            ElementTree.SubElement(case, "system-out").text = _text(lines)
        if warnings := phrases.warnings(result):
            ElementTree.SubElement(case, "system-err").text = _text("\n".join(map(_warning, warnings)))
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
