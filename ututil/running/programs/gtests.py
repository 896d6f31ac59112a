"""Runs one TEST of an operator's gtests, in a process and a scratch folder of its own."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import msgspec

from ututil.cases.case import Case
from ututil.results import CaseResult
from ututil.running.job import Job
from ututil.running.programs.control import BLIND, Control
from ututil.running.programs.launches import ProgramRun
from ututil.running.programs.samples import failure_in, summed_up, with_output
from ututil.settings import Settings
from ututil.workers import progress
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip
from ututil_simulators.gtests.build import NoGoogleTest, TestProgram, build_tests
from ututil_simulators.gtests.runtime import Command, Failure, Report, TestRuntime
from ututil_simulators.gtests.suite import Suite
from ututil_simulators.launch import UnsupportedKernel
from ututil_simulators.runtime.build import Program
from ututil_simulators.runtime.runtime import Ending

# In the first line of a build's errors, the signs that ututil lacks something and the test is not at fault.
_OUR_LACK = re.compile(
    r"(?:'|\b(?:class|struct|defines) )(?:const )?"
    r"(?:gert|ge|fe|AscendC|ututil|platform_ascendc|testing)(?:::|')"
    r"|/ututil_simulators/|(?:No such file or directory|file not found)|ututil lacks"
)
_COMPARES = re.compile(
    r"(?:\bpython[\d.]* +|(?:^|[;&|] *)\./)[^\s;&|]*?(\w*(?:compar|verif|check)\w*\.py)\b", re.IGNORECASE
)
_SHOWN_FAILURES, _LONGEST_LINE, _LARGEST_COPIED = 5, 400, 256 << 20

# The last file's program or error, since a worker mostly runs a file's tests one after another.
_built: dict[tuple[Path, str, str], TestProgram | InputError] = {}


def run_gtest(case: Case, job: Job, settings: Settings) -> CaseResult:
    assert case.gtest
    suite, test = case.gtest
    if asked := settings.cann_needed_by or (settings.debugger and f"--{settings.debugger}"):
        return job.result("skipped", f"a gtest runs only on the emulator, and without {asked}")
    started = time.perf_counter()
    chosen = {key: settings.pick(key, getattr(case, key)) for key in ("auto_sync", "saturate_half", "strict")}
    unstored = msgspec.structs.replace(settings, keep_runs=0, **chosen)
    run = ProgramRun(job, unstored, lambda number, _: job.name + f"_launch{number}" * (number > 1))
    program, skip = _build(case, job, settings), None
    if isinstance(program, InputError):
        message = str(program) if test == suite.tests[0] else str(program).partition("\n")[0]
        if unstored.strict or not _is_excused(program, suite):
            run.last.folder.manifest.error = message
        else:
            skip = f"not built: {message}"
    else:
        try:
            skip = _run(run, program, suite, test.filter)
        except InputError as error:
            run.last.folder.manifest.error = str(error)
    if skip:
        run.discard()
        return job.result("skipped", skip)
    result = summed_up(run, job, settings)
    result.seconds = time.perf_counter() - started
    return result


def _build(case: Case, job: Job, settings: Settings) -> TestProgram | InputError:
    assert case.gtest
    key = (case.file, job.soc, job.generation)
    if key not in _built:
        progress.note(stage="building the test")
        program = Program(
            (),
            find_chip(job.soc),
            (*settings.include_dirs, *case.include_dirs),
            {**settings.defines, **case.defines},
            (*settings.libraries, *case.libraries),
        )
        _built.clear()
        try:
            _built[key] = build_tests(case.gtest[0], program)
        except InputError as error:
            _built[key] = error
    return _built[key]


def _is_excused(error: InputError, suite: Suite) -> bool:
    """Whether a build has failed for a reason that says nothing about the operator or its test."""
    if isinstance(error, NoGoogleTest | UnsupportedKernel) or suite.is_switched_off:
        return True
    first = str(error).partition("\n")[0]
    if missing := re.search(r"([\w./-]+)(?:: No such file|' file not found)", first):
        return not missing[1].startswith(".")  # a relative path is to a file of the repository
    return _OUR_LACK.search(first) is not None


@contextlib.contextmanager
def _scratch(suite: Suite) -> Iterator[Path]:
    """A copy of the repository that has only the tests' data, and the folder that its build runs tests in."""
    named = re.findall(r'"[^"\n]*?(\w[\w/]*/tests/)', suite.text)  # some borrow another operator's data
    folders = {suite.operator / "tests", *(suite.root / name for name in named)}
    with tempfile.TemporaryDirectory(prefix="ututil-gtest-") as name:
        # Deep enough that a path with too many `..` in it stays inside.
        copy = Path(name).resolve().joinpath(*"12345678", suite.root.name)
        (copy / suite.working_folder).mkdir(parents=True)
        for mark in ("CMakeLists.txt", "README.md"):  # helpers know the root by these
            (copy / mark).touch()
        for file in (file for folder in folders for file in folder.rglob("*")):
            if file.is_file() and file.stat().st_size <= _LARGEST_COPIED:
                target = copy / file.relative_to(suite.root)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
                target.chmod(0o755)
        yield copy


def _execute(
    run: ProgramRun | Control, program: TestProgram, suite: Suite, chosen: str
) -> tuple[Report, Ending, str]:
    """What the test reported, how it ended, and the end of what it printed."""
    report = Report()
    with _scratch(suite) as copy, tempfile.TemporaryFile() as output:
        cwd = copy / suite.working_folder
        # Tests look for files from where their program lies.
        executable = replace(
            program.executable, path=Path(shutil.copy(program.executable.path, cwd / "tests"))
        )
        kind = partial(TestRuntime, report=report, kernel_test=program.kernel_test, moved=(suite.root, copy))
        streams = (subprocess.DEVNULL, output.fileno(), output.fileno())
        with _environment(suite.root, copy):
            ending = run.run(
                executable, [str(executable.path), f"--gtest_filter={chosen}"], cwd, streams, kind
            )
        output.seek(max(output.seek(0, os.SEEK_END) - (1 << 16), 0))
        return report, ending, output.read().decode(errors="replace")


def _run(run: ProgramRun, program: TestProgram, suite: Suite, chosen: str) -> str | None:
    """Gives `run` its verdict, or returns why the test is skipped."""

    def objects_again() -> bool:
        spoilt, ending, _ = _execute(run.control, program, suite, chosen)
        return bool(ending.status or spoilt.failures or _objection(spoilt))

    report, ending, said = _execute(run, program, suite, chosen)
    if report.has_ended and not report.failures and not any(each.part.launch for each in run.launches):
        if not report.started:
            return "the build leaves it out, or gives it no parameters"
        if len(report.skips) >= len(report.started):
            return report.skips[0].text or "it skips itself"
    _judge(run, report, ending, program, _logged(said), objects_again)
    return None


@contextlib.contextmanager
def _environment(real: Path, copy: Path) -> Iterator[None]:
    """Without GoogleTest's own settings, and with the copy wherever a variable names the repository."""
    before = dict(os.environ)
    for name, value in before.items():
        if name.startswith("GTEST_") or name in ("XML_OUTPUT_FILE", "BUILD_PATH"):
            del os.environ[name]
        elif value.rstrip("/") == str(real):
            os.environ[name] = str(copy)
    try:
        yield
    finally:
        os.environ.update(before)


def _comparisons(report: Report) -> list[Command]:
    return [each for each in report.commands if each.is_after_launch and _COMPARES.search(each.text)]


def _objection(report: Report) -> Command | None:
    return next((each for each in _comparisons(report) if each.status or failure_in(each.output)), None)


def _judge(
    run: ProgramRun,
    report: Report,
    ending: Ending,
    program: TestProgram,
    logged: str,
    objects_again: Callable[[], bool],
) -> None:
    last, notes = run.last, run.last.part.notes
    manifest, has_launched = last.folder.manifest, last.part.launch > 0
    comparisons, wrong = _comparisons(report), _objection(report)
    broken = [each for each in report.commands if each.status and each not in comparisons]
    notes += [_described(each) for each in broken[:1]]
    # Such a script has made no data, so whatever follows says nothing about the kernel.
    lacking = next((each for each in report.commands if "ModuleNotFoundError" in each.output), None)
    if not report.has_ended and ending.status is not None and ending.status >= 0:
        at = "".join(f" at {PurePath(each.file).name}:{each.line}" for each in ending.stack[:1])
        run.fail(f"the test called exit({ending.status}){at} before its end")
    elif report.failures or wrong:
        run.fail(_failures(report.failures, len(report.started) > 1) or _described(wrong))
        if program.own_figures and not has_launched:
            notes.append(
                f"ututil's {', '.join(program.own_figures)} gives valid figures that may differ from CANN's, "
                "so a test that expects CANN's exact tiling may fail here only"
            )
    elif report.has_ended and not manifest.error:
        last.part.verdict = "not compared"
        if lacking or not (comparisons or report.assertions):
            what = "every check passed, but the test" if has_launched else "the test ran, but it"
            lack = f"{what} asserts nothing{' after its launch' * has_launched}"
        elif has_launched and not run.control.notices_wrong_outputs(objects_again):
            lack = f"every check passed, but the test {BLIND}"
        else:
            lack = ""
            run.accept("".join(f"compared by {_COMPARES.findall(each.text)[0]}" for each in comparisons[:1]))
        for kept in run.launches if lack else ():
            kept.part.message = lack
        if not any(finding.fails_case for kept in run.launches for finding in kept.folder.manifest.findings):
            return
    if logged:
        notes.append(with_output("it printed:", logged))
    if lacking:
        manifest.error = (
            f"a script of the test needs a Python package: {lacking.output.strip().splitlines()[-1]}"
        )
    elif report.unregistered:
        manifest.error = (
            f"the test looks up {report.unregistered[0]}, which this operator's host code does not register "
            f"for {program.executable.program.chip.name}"
        )


def _failures(failures: list[Failure], with_names: bool) -> str:
    lines = []
    for each in failures[:_SHOWN_FAILURES]:
        text = "\n".join(line[:_LONGEST_LINE] for line in each.text.splitlines()[:12])
        place = f"{PurePath(each.file).name}:{each.line}: " if each.line else ""
        lines.append(f"{f'{each.test}: ' * with_names}{place}{text}")
    if len(failures) > _SHOWN_FAILURES:
        lines.append(f"and {len(failures) - _SHOWN_FAILURES:,} more failures")
    return "\n".join(lines)


def _described(command: Command | None) -> str:
    assert command
    outcome = f"exited with status {command.status}" if command.status else "printed a failure"
    return with_output(f"`{command.text}` {outcome}", command.output)


def _logged(said: str) -> str:
    """The program's output, with the host code's log as text."""

    def plain(match: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            entry = json.loads(match[0])
            return f"{PurePath(entry['file']).name}:{entry['line']}: {entry['text'].strip()}"
        return match[0]

    return re.sub(r'\{"file":.*,"line":\d+,"text":.*\}', plain, said).strip()
