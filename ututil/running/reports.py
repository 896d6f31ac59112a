"""The report files that a run writes on request."""

import shlex
import sys
from pathlib import Path

from dumps.errors import InputError
from ututil.results import CaseResult

# Each kind's flag, and the words by which an earlier report is known.
_KINDS = {
    "junit": ("--junit", (b"<testsuite",)),
    "html": ("--html", (b"<html", b"<!doctype html")),
    "st": ("--st-report", (b'"run_cmd"',)),
}


def check_report_path(kind: str, path: Path) -> None:
    """Refuse before the run, so that `--junit test_add_impl.py` does not overwrite the case file."""
    flag, marks = _KINDS[kind]
    try:
        if path.is_dir():
            raise InputError(f"{flag}: {path} is a folder; give a file's name")
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(1024).lower()
            if head and not any(mark in head for mark in marks):
                raise InputError(f"{flag}: {path} exists and is not such a report, so it is left alone")
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{flag}: cannot write {path}: {error.strerror}") from None


def write_report(kind: str, path: Path, results: list[CaseResult]) -> None:
    try:
        if kind == "junit":
            from ututil.running.junit import write_junit

            write_junit(path, results)
        elif kind == "html":
            from ututil.render import html

            html.write_report(path, results)
        else:
            from ututil.cases.msopst import report

            report.write_report(path, results, shlex.join(["ututil", *sys.argv[1:]]))
    except OSError as error:
        raise InputError(f"{_KINDS[kind][0]}: cannot write {path}: {error.strerror}") from None
