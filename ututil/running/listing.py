"""Cases as the parent may know them: without data and functions. This runs in a worker."""

import functools
from collections.abc import Sequence
from pathlib import Path

from ututil.cases.case import Case, DataFile, specs
from ututil.cases.discovery import find_kernel
from ututil.running.job import Listed
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError


def as_listed(path: Path, cases: Sequence[Case], settings: Settings) -> list[Listed]:
    real = functools.cache(Path.resolve)
    data_dir = settings.data_dir.resolve()

    @functools.cache
    def kernel_of(given: Path | None, op_type: str) -> Path | None:
        try:
            return (given or find_kernel(op_type, path)).resolve()
        except (InputError, OSError):  # the run reports it
            return None

    def reads(case: Case) -> frozenset[Path]:
        tensors = [spec.source.path for spec in specs(case.inputs) if isinstance(spec.source, DataFile)]
        files = map(real, [*case.sources, *tensors])
        return frozenset(
            file
            for file in files
            if file.suffix == ".py" or (file.is_relative_to(data_dir) and file.exists())
        )

    return [
        Listed(
            file=path,
            name=case.name,
            short_name=case.short_name,
            op_type=case.op_type,
            socs=None if case.socs is None else tuple(map(str, case.socs)),
            default_soc=case.default_soc,
            skip=case.skip,
            is_extra=case.is_extra,
            may_be_skipped=bool(case.skip_if_refused),
            compares=case.expect.outcome == "success"
            and not (case.custom_test or case.gtest or (case.sample and case.sample.operators)),
            spoils_worker=case.is_task,
            seed=case.seed,
            timeout=case.timeout,
            # A gtest does not take the place of inferred cases for its kernel.
            kernel=None if case.gtest else kernel_of(settings.pick("kernel", case.kernel), case.op_type),
            reads=reads(case),
        )
        for case in cases
    ]
