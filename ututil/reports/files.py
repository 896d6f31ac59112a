"""The report files that a run writes on request."""

import contextlib
import itertools
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from ututil.reports.coverage import LCOV_MARK, lcov
from ututil.results import CaseResult
from ututil.verdict.coverage import CodeCoverage
from ututil_dumps.base.errors import InputError, located
from ututil_dumps.base.files import check_replaceable, writing

# The words by which an earlier report of ours is known. pytest's and msopst's own have the same form.
_MARKS = {"--junit": ' name="ututil"', "--st-report": '"run_cmd": "ututil', "--lcov": LCOV_MARK}


def check_report_path(flag: str, path: Path) -> None:
    """Refuse before the run, so that `--junit test_add_impl.py` does not overwrite the case file."""
    with located(flag), writing(path):
        if flag == "--html":
            from ututil.reports.html import check_target

            check_target(path)
        elif path.is_file() or path.is_dir():  # A pipe or /dev/stdout has nothing to lose.
            check_replaceable(path, _MARKS[flag])


def write_report(
    flag: str, path: Path, results: list[CaseResult], store: Path, coverage: CodeCoverage | None = None
) -> None:
    with located(flag), writing(path):
        if flag == "--junit":
            from ututil.reports.junit import write_junit

            write_junit(path, results)
        elif flag == "--html":
            from ututil.reports.html import write_report as write_page

            write_page(path, results, store, coverage)
        elif flag == "--lcov":
            path.write_text(lcov(coverage or CodeCoverage([], [])), "utf-8", "surrogateescape")
        else:
            from ututil.reports.msopst import write_report as write_st_report

            write_st_report(path, results, shlex.join(["ututil", *sys.argv[1:]]))


def empty_report(path: Path) -> None:
    """For a checked path, before the run: if the command is killed, no earlier report may speak for it."""
    if path.is_file() and not path.is_relative_to("/dev"):
        with writing(path):
            path.write_bytes(b"")


def report_failure(arguments: Sequence[str], message: str) -> None:
    """Turn the earlier reports that a command line names into reports of its error.

    The words are read here, since the error may be that the command line did not parse.
    """
    words = [part for word in arguments for part in (word.split("=", 1) if word[:1] == "-" else [word])]
    for flag, value in itertools.pairwise(words):
        path = Path(value)
        if flag in ("-out", "--output"):
            flag, path = "--st-report", path / "st_report.json"
        with contextlib.suppress(InputError, OSError):  # the first error is the one to show
            if flag in (*_MARKS, "--html") and path.is_file() and not path.is_relative_to("/dev"):
                check_report_path(flag, path)
                write_report(flag, path, [CaseResult(name="ututil", status="error", message=message)], Path())
