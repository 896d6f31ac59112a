"""The report as one page that needs nothing else."""

from ututil.reports.html.page import check_target, write_report

__all__ = ["check_target", "write_report"]
