"""Running a case in a worker while its coverage is measured."""

import pickle
import uuid
from collections.abc import Callable
from typing import TypeVar

from ututil.results import CaseResult
from ututil.running import tasks
from ututil.running.job import Job
from ututil.running.launching import known_operator
from ututil.settings import Settings
from ututil.verdict.coverage import was_stopped
from ututil_dumps.base.files import replacing
from ututil_dumps.base.reach import Reach
from ututil_simulators.toolchain.coverage import measuring

_Answer = TypeVar("_Answer")


def measured(
    run: Callable[[], _Answer], result_of: Callable[[_Answer], CaseResult | None]
) -> tuple[_Answer, Reach]:
    known_operator.cache_clear()  # its host code may have been built without counters
    with measuring() as measurement:
        result = result_of(answer := run())
        return answer, measurement.reach(kernels_ended=not (result and was_stopped(result)))


def run(job: Job, settings: Settings) -> CaseResult:
    assert settings.coverage_dir
    result, reach = measured(lambda: tasks.run(job, settings), lambda result: result)
    with replacing(settings.coverage_dir / f"{uuid.uuid4()}.reach") as aside:
        aside.write_bytes(pickle.dumps(reach))
    return result
