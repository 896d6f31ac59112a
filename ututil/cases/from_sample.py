"""The case of a sample."""

from dataclasses import replace
from pathlib import Path

from ututil.cases.case import Case
from ututil.cases.samples.sample import Sample, read_sample
from ututil.cases.samples.telling import SOURCE_SUFFIXES, has_main
from ututil.settings import Settings, stated_chips
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip


def find_sample(file: Path, folder: Path, settings: Settings) -> Sample | None:
    """`file` is the case file. Raises InputError."""
    chips = stated_chips(file, settings)
    only = file if file.suffix.lower() in SOURCE_SUFFIXES else None
    return read_sample(folder, settings.defines, find_chip(chips[0]) if chips else None, only)


def with_sample(case: Case, sample: Sample) -> Case:
    scripts = [step.path for step in (sample.data_script, sample.comparison) if step]
    return replace(
        case,
        sample=sample,
        default_soc=sample.soc,
        kernel=case.kernel or next(filter(has_main, sample.sources)),
        sources=[*case.sources, *sample.sources, *sample.described_by, *scripts],
    )


def sample_case(file: Path, sample: Sample) -> Case:
    name = sample.only.stem if sample.only else sample.folder.name
    return with_sample(Case(name=name, short_name=name, op_type=name, file=file), sample)


def load_cases(path: Path, settings: Settings) -> list[Case]:
    if sample := find_sample(path, path.parent, settings):
        return [sample_case(path, sample)]
    if path.suffix.lower() in SOURCE_SUFFIXES:
        raise InputError(f"{path} has no main() that launches a kernel; give a kernel with --kernel")
    reason = (
        f"{path} builds no program with one main() that launches a kernel; `ututil exec` takes its sources"
    )
    return [Case(name=path.parent.name, short_name=path.parent.name, op_type="", file=path, skip=reason)]
