"""Collects findings, merging the repeats that tiles and cores produce."""

import functools
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

from ututil_dumps.base.findings import Finding, Kind, Severity
from ututil_simulators.emulator.machine.events import Site

MAX_FINDINGS = 200


class FindingLog:
    def __init__(self) -> None:
        self._findings: dict[tuple[Any, ...], Finding] = {}
        self._cores: dict[tuple[Any, ...], set[int]] = {}
        self.journal: list[Hashable] | None = None  # what was added, if anyone wants to repeat it
        self._lines = functools.cache(_read_lines)

    def add(
        self,
        kind: Kind,
        message: str,
        block: int | None,
        site: Site,
        severity: Severity = "error",
        **details: Any,
    ) -> None:
        """Findings are one if kind, severity, buffer and the call stacks of both parties agree."""
        other = details.get("other")
        key = (kind, severity, site, details.get("buffer"), other and (other.file, other.line, other.callers))
        if self.journal is not None:
            self.journal.append(key)
        if finding := self._findings.get(key):
            finding.count += 1
            if details.get("stopped"):
                finding.message, finding.stopped = message, True
        elif severity == "error" or len(self._findings) < MAX_FINDINGS:
            finding = self._findings[key] = Finding(
                kind=kind,
                severity=severity,
                core=block,
                file=site.file,
                line=site.line,
                callers=site.callers,
                inside=site.inside,
                message=message,
                source=self.source_text(site),
                **details,
            )
        if finding and block is not None:
            self._cores.setdefault(key, set()).add(block)

    def take_journal(self) -> list[Hashable]:
        taken, self.journal = self.journal, None if self.journal is None else []
        return taken or []

    def repeat(self, entries: Iterable[Any], times: int, block: int) -> None:
        """Add these entries of the journal again."""
        for key in entries:
            if finding := self._findings.get(key):
                finding.count += times
                self._cores.setdefault(key, set()).add(block)

    def source_text(self, site: Site) -> str:
        lines = self._lines(site.file)
        return lines[site.line - 1].strip() if 0 < site.line <= len(lines) else ""

    def all(self) -> list[Finding]:
        """Errors first, each group in the order found. A warning that proved to be an error is left out."""
        for key, finding in self._findings.items():
            finding.cores = sorted(self._cores.get(key, ()))
        errors = [finding for finding in self._findings.values() if finding.severity == "error"]
        proved = set(map(_subject, errors))
        return errors + [finding for finding in self._findings.values() if _subject(finding) not in proved]


def _subject(finding: Finding) -> tuple[Any, ...]:
    return finding.kind, finding.file, finding.line, finding.callers, finding.inside, finding.buffer


def _read_lines(file: str) -> list[str]:
    path = Path(file)
    return path.read_text(encoding="utf-8-sig", errors="replace").split("\n") if path.is_file() else []
