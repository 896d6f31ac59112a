"""The report files that a run writes on request."""

import shlex
import sys
from pathlib import Path

from ututil.results import CaseResult
from ututil_dumps.base.errors import located
from ututil_dumps.base.files import check_replaceable, writing

# The words by which an earlier report of ours is known. pytest's and msopst's own have the same form.
_MARKS = {"--junit": ' name="ututil"', "--st-report": '"run_cmd": "ututil'}


def check_report_path(flag: str, path: Path) -> None:
    """Refuse before the run, so that `--junit test_add_impl.py` does not overwrite the case file."""
    with located(flag), writing(path):
        if flag == "--html":
            from ututil.reports.html import check_target

            check_target(path)
        elif path.is_file() or path.is_dir():  # A pipe or /dev/stdout has nothing to lose.
            check_replaceable(path, _MARKS[flag])


def write_report(flag: str, path: Path, results: list[CaseResult], store: Path) -> None:
    with located(flag), writing(path):
        if flag == "--junit":
            from ututil.reports.junit import write_junit

            write_junit(path, results)
        elif flag == "--html":
            from ututil.reports.html import write_report as write_page

            write_page(path, results, store)
        else:
            from ututil.reports.msopst import write_report as write_st_report

            write_st_report(path, results, shlex.join(["ututil", *sys.argv[1:]]))
