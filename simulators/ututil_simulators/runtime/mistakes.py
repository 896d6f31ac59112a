"""Findings about host code."""

from typing import Any

from ututil_dumps.base.findings import Caller, Finding, Kind, Party, Severity
from ututil_simulators.runtime.process import Stack
from ututil_simulators.toolchain.diagnostics import Diagnostic


def source_at(place: Caller) -> str:
    return Diagnostic(place.file, place.line, "").source


def party(what: str, stack: Stack) -> Party:
    return Party(what, None, None, stack[0].file, stack[0].line, stack[1:]) if stack else Party(what)


class Mistakes:
    """Repeats of one mistake at one place are merged."""

    def __init__(self) -> None:
        self._known: dict[tuple[Kind, Severity, Stack, str | None], Finding] = {}
        self._new: list[Finding] = []

    def add(
        self, kind: Kind, message: str, stack: Stack, severity: Severity = "error", **details: Any
    ) -> None:
        key = (kind, severity, stack, details.get("buffer"))
        if key in self._known:
            self._known[key].count += 1
            return
        finding = self._known[key] = Finding(kind=kind, severity=severity, message=message, **details)
        if stack:
            finding.file, finding.line, finding.callers = stack[0].file, stack[0].line, stack[1:]
            finding.source = source_at(stack[0])
        self._new.append(finding)

    def take(self) -> list[Finding]:
        """Those since the last time."""
        taken, self._new = self._new, []
        return taken
