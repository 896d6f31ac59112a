"""Runs a sample in a scratch folder: its data script, its program and its comparison."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from ututil.cases.case import Case
from ututil.cases.samples.sample import Sample, Step, read_sample
from ututil.cases.script import Script, Written, run_script
from ututil.results import CaseResult
from ututil.running.execute import run_case
from ututil.running.job import Job
from ututil.running.programs.control import BLIND, Control
from ututil.running.programs.goldens import attach_goldens, find_goldens
from ututil.running.programs.launches import ProgramRun
from ututil.running.tree import judge_and_store
from ututil.settings import Settings
from ututil.workers import progress
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip
from ututil_simulators.runtime.build import Executable, Program
from ututil_simulators.runtime.runtime import Ending

# What comparisons print. A count of none ("0 failed", "mismatches: 0") is no failure.
_FAILURE = re.compile(
    r"(?<![\w/.-])(?<!\b0 )(?<!\bno )"
    r"(?:fail(?:ed|ure|s)?|mismatch(?:e[sd])?|not pass(?:ed)?|incorrect|wrong|result error)\b"
    r"(?![\w ]*[:=]\s*0(?![.\d]*[1-9]))|\[\s*error\s*\]|失败|不通过|未通过",
    re.IGNORECASE,
)
_SHOWN_LINES = 12
_LARGEST_COPIED = 256 << 20
_URGENCY = ("error", "failed", "passed", "not compared")


def run_sample(case: Case, job: Job, settings: Settings) -> CaseResult:
    """A case that can also be inferred from its data script runs that way where the program cannot serve."""
    started = time.perf_counter()
    asked = settings.cann_needed_by or (settings.debugger and f"--{settings.debugger}")
    if case.prepare and (asked or settings.block_dim or settings.entry):
        return run_case(case, job, settings)
    if asked:
        return job.result("skipped", f"a sample's own program runs only on the emulator, and without {asked}")
    result, is_built = _run_program(case, job, settings)
    if not is_built and case.prepare:
        inferred = run_case(case, job, settings)
        if inferred.outputs:
            inferred.notes.append(f"the sample's own program does not build: {result.message}")
            return inferred
        result, _ = _run_program(case, job, settings)  # for the manifest to tell of the first error
    result.seconds = time.perf_counter() - started
    return result


def _run_program(case: Case, job: Job, settings: Settings) -> tuple[CaseResult, bool]:
    """The result, and whether the program was built."""
    assert case.sample
    chip, given = find_chip(job.soc), {**settings.defines, **case.defines}
    sample = case.sample
    if not sample.operators:
        sample = read_sample(sample.folder, given, chip, sample.only) or sample
    auto_sync = settings.pick("auto_sync", sample.auto_sync if case.auto_sync is None else case.auto_sync)
    chosen = {key: settings.pick(key, getattr(case, key)) for key in ("saturate_half", "strict")}
    unstored = msgspec.structs.replace(settings, keep_runs=0, auto_sync=auto_sync, **chosen)
    run = ProgramRun(
        job, unstored, lambda number, _: job.name if number == 1 else f"{job.name}_launch{number}"
    )
    folders = (*settings.include_dirs, *case.include_dirs, *sample.include_dirs)
    defines, libraries = {**given, **sample.defines}, (*case.libraries, *settings.libraries)
    program = Program(sample.sources, chip, folders, defines, libraries, sample.operators)
    if executable := run.build(program):
        try:
            with _scratch(sample, settings, job.seed(settings)) as written:
                _run_and_compare(run, executable, sample, written)
        except InputError as error:
            run.last.folder.manifest.error = str(error)
    return summed_up(run, job, settings), executable is not None


def summed_up(run: ProgramRun, job: Job, settings: Settings) -> CaseResult:
    """The first launch that did not pass, or else the last that was compared."""
    results = run.finish()
    worst = min(_URGENCY.index(result.status) for result in results)
    alike = [result for result in results if result.status == _URGENCY[worst]]
    result = alike[0] if worst < 2 else next((each for each in reversed(alike) if each.outputs), alike[-1])
    if settings.keep_runs:
        judge_and_store(Path(result.dump_dir or ""), settings)
    if results[1:]:
        others = [finding for each in results if each is not result for finding in each.findings]
        result.findings += {(each.kind, each.file, each.line): each for each in others}.values()
        result.notes.append(f"the program has {len(results):,} launches, each with a dump folder of its own")
    result.name = job.name
    return result


def _own_files(sample: Sample, settings: Settings) -> list[Path]:
    """What the steps may read. An old result must not stand in for a new one."""
    ours = {folder.resolve() for folder in (settings.model_dir, settings.data_dir)}
    made = ("build", "out", "output") if sample.data_script else ("build", "out")
    files = []
    for here, folders, names in os.walk(sample.folder):
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name not in made and not {Path(here, name).resolve()} & ours
        ]
        files += [Path(here, name) for name in names if not re.match(r"\.|out(?!.*golden).*\.bin$", name)]
    return [file for file in files if file.is_file() and file.stat().st_size <= _LARGEST_COPIED]


@contextlib.contextmanager
def _scratch(sample: Sample, settings: Settings, seed: int) -> Iterator[Written]:
    files = _own_files(sample, settings)
    if step := sample.data_script:
        progress.note(stage="the data script")
        with run_script(Script(step.path, sample.works_in, step.arguments or (), files), seed) as written:
            yield written
        return
    with tempfile.TemporaryDirectory(prefix="ututil-sample-") as name:
        written = Written(Path(name).resolve() / "mirror", {})
        for file in files:
            written.place(file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, written.place(file))
        yield written


def _execute(
    run: ProgramRun | Control, executable: Executable, sample: Sample, cwd: Path
) -> tuple[Ending, str]:
    """How the program ended, and what it printed."""
    log = cwd / (sample.log or ".output")
    with log.open("wb") as output:
        streams = (subprocess.DEVNULL, output.fileno(), output.fileno())
        ending = run.run(executable, [f"./{sample.name}", *sample.arguments], cwd, streams)
    return ending, log.read_text(errors="replace")


def _run_and_compare(run: ProgramRun, executable: Executable, sample: Sample, written: Written) -> None:
    cwd = written.place(sample.works_in)
    (cwd / "output").mkdir(parents=True, exist_ok=True)  # often left to the sample's run.sh
    goldens, earlier = find_goldens(written), set(cwd.rglob("*"))

    def objection(said: str) -> str | None:
        if line := failure_in(said):
            return with_output(f"the program exits with status 0, but it printed: {line}", said)
        if not sample.comparison:
            return None
        results = sorted(set(cwd.rglob("*.bin")) - earlier)
        return _compare(sample.comparison, written, cwd, results, list(goldens))

    def objects_again() -> bool:
        for path in sorted(set(cwd.rglob("*")) - earlier, reverse=True):
            (path.rmdir if path.is_dir() and not path.is_symlink() else path.unlink)()
        ending, said = _execute(run.control, executable, sample, cwd)
        return bool(ending.status or objection(said))

    ending, said = _execute(run, executable, sample, cwd)
    judge = None
    if ending.status != 0 or run.last.folder.manifest.error:
        failure: str | None = with_output(run.last.part.message, said) if run.last.part.message else ""
        run.last.part.notes += (
            [with_output("the program printed:", said)] if said.strip() and not failure else []
        )
    elif (failure := objection(said)) is None:
        name = sample.comparison.path.name if sample.comparison else "the program"
        if run.control.notices_wrong_outputs(objects_again):
            judge = name
            run.accept(f"compared by {name}")
        else:
            for kept in run.launches:
                kept.part.message = f"every check passed, but {name} {BLIND}"
    wrong = attach_goldens(run, goldens, judge, is_script=sample.comparison is not None)
    if failure:
        run.last.part.verdict, run.last.part.message = "not compared", ""
        run.fail(failure, wrong)


def _compare(step: Step, written: Written, cwd: Path, results: list[Path], goldens: list[Path]) -> str | None:
    """Why the sample's own comparison fails, if it does."""
    progress.note(stage="the comparison script")
    script = written.place(step.path)
    if step.arguments is None:
        step = replace(step, arguments=tuple(os.path.relpath(path, cwd) for path in (*results, *goldens)))
    assert step.arguments is not None
    done = subprocess.run(
        [sys.executable, "-B", script, *step.arguments],
        cwd=cwd,
        env=os.environ | {"PWD": str(cwd), "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    said = done.stdout.decode(errors="replace").replace(str(written.root), "")
    command = shlex.join([step.path.name, *step.arguments])
    if done.returncode:
        return with_output(f"{command} exited with status {done.returncode}", said)
    line = failure_in(said)
    return line and with_output(f"{command} exits with status 0, but it printed: {line}", said)


def failure_in(said: str) -> str | None:
    return next((line.strip() for line in said.splitlines() if _FAILURE.search(line)), None)


def with_output(message: str, said: str) -> str:
    return "\n".join([message, *(f"| {line[:200]}" for line in said.strip().splitlines()[-_SHOWN_LINES:])])
