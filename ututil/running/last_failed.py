"""Which runs did not pass last time, for `--last-failed`."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ututil.results import CaseResult
from ututil.running.job import Job
from ututil_dumps.base.files import replacing
from ututil_dumps.base.json_text import decode_json, encode_json

PATH = Path(".ututil/last-failed.json")


def read_failed() -> set[str]:
    """Keys of jobs, and paths of files that did not load."""
    try:
        return decode_json(PATH.read_bytes(), set[str])
    except (OSError, msgspec.DecodeError):
        return set()


def only_failed(jobs: Iterable[Job]) -> list[Job]:
    failed = read_failed()
    return [job for job in jobs if job.key in failed or str(job.case.file) in failed]


def remember(results: Iterable[tuple[Job | None, CaseResult]]) -> None:
    """Note these results. Runs that are not among them keep their standing."""
    before = read_failed()
    failed = set(before)
    for job, result in results:
        if job and not result.only_blocks:  # the fault may be in a block that did not run
            failed -= {job.key, str(job.case.file)}
        if result.status in ("failed", "error"):
            failed.add(job.key if job else str(result.case_file))
    if failed != before:
        with contextlib.suppress(OSError):  # a convenience is no reason to lose the results
            PATH.parent.mkdir(exist_ok=True)
            with replacing(PATH) as aside:
                aside.write_bytes(encode_json(sorted(failed)))
