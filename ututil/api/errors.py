"""How findings reach a Python program."""

from ututil.api.runs import Run
from ututil.reports.layout import plain
from ututil.reports.phrases import by_severity
from ututil.reports.terminal.verdicts import finding_detail
from ututil_dumps.base.findings import Finding


class KernelError(Exception):
    """A kernel has an error finding, such as a race, a crash or a hang."""

    def __init__(self, findings: list[Finding], run: Run | None = None) -> None:
        super().__init__(findings)
        self.findings = by_severity(findings)
        self.run = run  # with what it printed

    def __str__(self) -> str:
        return "\n\n".join(plain(finding_detail(finding)) for finding in self.findings)


class KernelWarning(UserWarning):
    """A warning finding. Python shows it at the kernel's line."""

    def __init__(self, finding: Finding | str) -> None:
        """pytest-xdist makes a warning again from its text."""
        self.finding = finding if isinstance(finding, Finding) else None
        if isinstance(finding, Finding):
            finding = f"{finding.kind}: {finding.message}" + (f" (fix: {finding.fix})" if finding.fix else "")
        super().__init__(finding)
