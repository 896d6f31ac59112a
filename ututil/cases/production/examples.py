"""An operator's `examples/test_aclnn_*.cpp`, which is a case that runs as a sample does."""

from dataclasses import replace
from pathlib import Path

from ututil.cases.case import Case, NotForKernel
from ututil.cases.from_sample import with_sample
from ututil.cases.production.subject import chips_for_run, operator_folder, skipped_file
from ututil.cases.samples.sample import Sample
from ututil.settings import Settings
from ututil_simulators.toolchain.source import read_source


def load_cases(path: Path, settings: Settings) -> list[Case]:
    try:
        folder = operator_folder(path)
        chips = chips_for_run(path, folder, settings)
        if "hccl/" in read_source(path):
            raise NotForKernel("it uses HCCL, and ututil has one device")
    except NotForKernel as reason:
        return skipped_file(path, reason)
    # The same name may be in examples/ and in examples/arch35/.
    name = "_".join([path.stem, *path.relative_to(folder).parts[1:-1]])
    sample = Sample(
        folder=path.parent,
        only=path,
        name=path.stem,
        sources=(path,),
        include_dirs=(),
        defines={},
        auto_sync=None,
        soc=chips[0].name,
        arguments=(),
        data_script=None,
        comparison=None,
        log=None,
        works_in=path.parent,
        described_by=(),
        operators=(folder,),
    )
    code = [file for part in ("op_api", "op_host", "op_kernel") for file in (folder / part).rglob("*.*")]
    case = Case(name=name, short_name=name, op_type=folder.name, file=path, kernel=folder, sources=code)
    return [replace(with_sample(case, sample), socs=[chip.name for chip in chips])]
