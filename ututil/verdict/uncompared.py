"""Dumps that came with no tensors, as msprof's do. For a command that only shows a run, that is no error."""

import shlex

from msgspec.structs import replace

from ututil.results import CaseResult
from ututil.verdict.vendor_runs import NO_TENSORS
from ututil_dumps.store.stored import RunSummary


def lacks_tensors(result: CaseResult) -> bool:
    return result.status == "error" and result.message.startswith(NO_TENSORS)


def not_compared(result: CaseResult) -> CaseResult:
    command = f"ututil diff {shlex.quote(result.dump_dir or '.')} --actual OUTPUT --expected GOLDEN"
    message = f"the dumps come with no tensors\nTo compare an output that you saved, run: {command}"
    return replace(result, status="not compared", message=message)


def by_dumps_alone(result: CaseResult, summary: RunSummary) -> CaseResult:
    """Sound dumps are "not compared". Damaged or unfinished ones stay an error."""
    if refused := [problem for problem in summary.problems if problem.refused]:
        return replace(result, message=str(refused[0]))
    if not summary.cores:
        return replace(result, message="the dumps show no instruction, and come with no tensors")
    if unended := [core.core for core in summary.cores if not core.ended]:
        others = f" (nor do those of {len(unended) - 1:,} more)" * (len(unended) > 1)
        return replace(result, message=f"the log of {unended[0]} does not reach the kernel's end{others}")
    return not_compared(result)
