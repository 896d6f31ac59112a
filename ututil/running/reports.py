"""The report files that a run writes on request."""

import shlex
import sys
from pathlib import Path

from dumps.errors import InputError
from ututil.results import CaseResult

# The words by which an earlier report of ours is known. pytest's and msopst's own have the same form.
_MARKS = {"--junit": b' name="ututil"', "--st-report": b'"run_cmd": "ututil'}


def check_report_path(flag: str, path: Path) -> None:
    """Refuse before the run, so that `--junit test_add_impl.py` does not overwrite the case file."""
    try:
        if flag == "--html":
            from ututil.report import check_target

            check_target(path)
        elif path.is_dir():
            raise InputError(f"{flag}: {path} is a folder; give a file's name")
        elif path.is_file():
            with path.open("rb") as file:
                head = file.read(1024)
            if head and _MARKS[flag] not in head:
                raise InputError(
                    f"{flag}: {path} exists and is not such a report of ututil's, so it is left alone"
                )
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{flag}: cannot write {path}: {error.strerror}") from None


def write_report(flag: str, path: Path, results: list[CaseResult], store: Path) -> None:
    try:
        if flag == "--junit":
            from ututil.running.junit import write_junit

            write_junit(path, results)
        elif flag == "--html":
            from ututil.report import write_report as write_page

            write_page(path, results, store)
        else:
            from ututil.cases.msopst.report import write_report as write_st_report

            write_st_report(path, results, shlex.join(["ututil", *sys.argv[1:]]))
    except OSError as error:
        raise InputError(f"{flag}: cannot write {path}: {error.strerror}") from None
