"""What there is to know of a sample in order to build, feed, run and judge it."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ututil.cases.samples.cmake import Project, Refused, Target
from ututil.cases.samples.steps import INSTRUCTIONS, read_steps
from ututil.cases.samples.telling import SOURCE_SUFFIXES, has_main, launches
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import CHIPS, DEFAULT_CHIP, Chip, find_chip

_ARCHITECTURE = "CMAKE_ASC_ARCHITECTURES"
_DATA_SCRIPT = re.compile(r"gen\w*\.py", re.IGNORECASE)
_COMPARISON = re.compile(r"(verify|compare|check)\w*\.py", re.IGNORECASE)


@dataclass(frozen=True)
class Step:
    path: Path
    arguments: tuple[str, ...] | None  # None if the instructions give none


@dataclass(frozen=True)
class Sample:
    folder: Path
    only: Path | None  # its one source, where the user has named that
    name: str  # of its program
    sources: tuple[Path, ...]
    include_dirs: tuple[Path, ...]
    defines: Mapping[str, str]
    auto_sync: bool | None
    soc: str | None  # the chip that it is built for
    arguments: tuple[str, ...]
    data_script: Step | None
    comparison: Step | None
    log: str | None  # the file in which the comparison may look for the program's output
    works_in: Path
    described_by: tuple[Path, ...]
    operators: tuple[Path, ...] = ()  # of an aclnn example, which has no build of its own to read


def read_sample(
    folder: Path, given: Mapping[str, str], chip: Chip | None, only: Path | None = None
) -> Sample | None:
    """None if there is no program that launches a kernel. `given` and `chip` hold over its own options."""
    given = dict(given) | ({_ARCHITECTURE: f"dav-{chip.npu_arch}", "SOC_VERSION": chip.name} if chip else {})
    steps = read_steps(folder, given)
    name, target, variables, files = folder.name, Target(), {}, []
    if (folder / "CMakeLists.txt").is_file():
        try:
            project = Project(folder, (steps.cmake or {}) | given)
        except Refused as refusal:
            raise InputError(
                f"{refusal}\nGive the sample's options with -D NAME=VALUE, and its chip with --soc."
            ) from None
        programs = [each for each in project.targets if project.targets[each].is_program]
        name = next((each for each in programs if each in steps.programs), programs[0] if programs else name)
        target, variables, files = (
            project.whole(name) if programs else target,
            project.variables,
            project.files,
        )
    sources = [path for path in dict.fromkeys(target.sources) if path.suffix.lower() in SOURCE_SUFFIXES]
    if not sources or not all(map(Path.is_file, sources)):  # it is built in some way that we cannot follow
        sources = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in SOURCE_SUFFIXES]
    sources = [only] if only else sources
    if sum(map(has_main, sources)) != 1 or not any(map(launches, [*sources, *folder.glob("*.h")])):
        return None
    scripts = [
        path
        for place in (folder / "scripts", folder / "script", folder)
        for path in sorted(place.glob("*.py"))
    ]

    def step(pattern: re.Pattern[str], usual: str) -> Step | None:
        found = [path for path in scripts if pattern.fullmatch(path.name)]
        called = [path for name in steps.scripts for path in found if path.name == name]
        path = next(iter(called or [path for path in found if path.name == usual] or found), None)
        return Step(path, steps.scripts.get(path.name)) if path else None

    macros = (option[2:].partition("=") for option in target.options if option.startswith("-D"))
    defines = {macro: value if equals else "1" for macro, equals, value in macros}
    syncing = [option for option in target.options if option.startswith("--cce-auto-sync")]
    return Sample(
        folder=folder,
        only=only,
        name=name,
        sources=tuple(sources),
        include_dirs=tuple(Path(option[2:]) for option in target.options if option.startswith("-I")),
        defines=defines,
        auto_sync=not syncing[-1].endswith(("off", "false")) if syncing else None,
        soc=_chip_for(target.options, variables),
        arguments=steps.programs.get(name, ()),
        data_script=step(_DATA_SCRIPT, "gen_data.py"),
        comparison=step(_COMPARISON, "verify_result.py"),
        log=steps.log,
        works_in=folder / "build" if steps.in_build_folder else folder,
        described_by=(*files, *filter(Path.is_file, (folder / name for name in INSTRUCTIONS))),
    )


def chip_named_in(cmake_text: str) -> str | None:
    return _chip_for([], {_ARCHITECTURE: cmake_text})


def _chip_for(options: list[str], variables: Mapping[str, str]) -> str | None:
    named = re.findall(r"--npu-arch=dav-(\d+)", " ".join(options))
    for number in named or re.findall(r"dav-(\d+)", variables.get(_ARCHITECTURE, "")):
        # Of each family, the model that the vendor's samples are written for.
        usual = map(find_chip, (DEFAULT_CHIP, "950", "310P3", *CHIPS))
        return next((chip.name for chip in usual if chip.npu_arch == int(number)), None)
    with contextlib.suppress(InputError):
        return find_chip(variables.get("SOC_VERSION", "")).name
    return None
