"""Runs a task's candidate, and judges what it returns against `Model`."""

import ast
import copy
import importlib.util
import inspect
import math
import re
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import numpy as np
import torch
from torch.utils._pytree import tree_map

from ututil.cases.discovery import squash
from ututil.cases.tensors import from_torch
from ututil.cases.torch_task import TaskCase
from ututil.cases.usercode import seed_globals, user_code
from ututil.limits import MAX_CASE_BYTES
from ututil.results import CaseResult
from ututil.running.job import Job
from ututil.running.programs.launches import ProgramRun
from ututil.running.programs.samples import summed_up
from ututil.running.torch_tasks.full_size import EFFORT, PartialNpu, Trial, subject
from ututil.running.torch_tasks.npu import Npu, Stopped
from ututil.running.torch_tasks.rule import compare_result
from ututil.running.torch_tasks.sizes import Key, Size, TaskFile, execute, parse, tensors_in
from ututil.running.torch_tasks.unit_tests import run_unit_tests
from ututil.running.tree import judge_and_store
from ututil.settings import LAUNCH_KEYS, Settings
from ututil.verdict.origins import find_origins
from ututil.workers import progress
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import TensorRecord
from ututil_simulators.chips import find_chip
from ututil_simulators.host import Refusal
from ututil_simulators.pytorch import stand_in
from ututil_simulators.pytorch.build import build_extension
from ututil_simulators.pytorch.large import LargeTensors, small_pages
from ututil_simulators.runtime.build import Program
from ututil_simulators.toolchain.source import read_source

# Code is often written for its task's own sizes. So the next larger size is tried, up to so many elements,
# after the code has turned one down, and after it has failed at one.
_AFTER_REFUSAL, _AFTER_FAILURE = 1 << 26, 1 << 22
_TO_DECIDE = 16 * EFFORT  # all blocks run at the full size, if nothing else explains a failure
# Code that would need more effort than this at the reduced size is first tried with so few elements.
_SLOW, _TINY = 8 * EFFORT, 1 << 13
_LASTING = {"pipe-race", "queue-misuse", "use-after-free", "device-compiler"}


def run_task(case: TaskCase, job: Job, settings: Settings) -> CaseResult:
    """The worker must be replaced afterwards."""
    started = time.perf_counter()
    if asked := settings.cann_needed_by or (settings.debugger and f"--{settings.debugger}"):
        return job.result("skipped", f"a task runs only on the emulator, and without {asked}")
    if settings.only_blocks:
        return job.result("skipped", "a task's own code needs whole results, so --only-blocks does not apply")
    task = _Task(case, job, settings)
    result = task.run()
    if settings.keep_runs:
        judge_and_store(Path(result.dump_dir or ""), settings)
    result.seconds = time.perf_counter() - started
    return result


class _Task:
    def __init__(self, case: TaskCase, job: Job, settings: Settings) -> None:
        self._path, self._parts, self._job = case.file, case, job
        self._settings = msgspec.structs.replace(
            settings,
            **{key: settings.pick(key, getattr(case, key)) for key in LAUNCH_KEYS if key != "kernel"},
            soc=(job.soc,),
            kernel=None,
            keep_runs=0,
            include_dirs=(*settings.include_dirs, *case.include_dirs),
            libraries=(*case.libraries, *settings.libraries),
            defines={**case.defines, **settings.defines},
        )
        self._npu = Npu(self._new_run(), self._settings, self._parts.operators)
        self._extension: ModuleType | None = None

    def _new_run(self) -> ProgramRun:
        name = self._job.name
        return ProgramRun(self._job, self._settings, lambda n, _: name if n == 1 else f"{name}_launch{n}")

    def run(self) -> CaseResult:
        stand_in.install(self._npu)
        if self._parts.extension:
            self._load_extension()
        progress.note(stage=f"loading {self._path.name}")
        if self._parts.is_unit_test:
            return self._run_unit_tests()
        with user_code(self._path.parent, f"cannot load {self._path.name}"):
            file = TaskFile(self._path)
            sizes = file.sizes()[-1:] if self._settings.all_cases else file.sizes()
        if (sizes[0].elements or 0) * 4 > MAX_CASE_BYTES:
            raise InputError(
                f"the task has {sizes[0].elements:,} elements; the limit is {MAX_CASE_BYTES // 4:,}"
            )
        is_small = not sizes[0].changes and (sizes[0].elements or math.inf) <= _AFTER_FAILURE
        if self._settings.all_cases or is_small:
            return self._attempt(file, sizes[0], [])[0]
        return self._reduced_and_full(file, sizes)

    def _reduced_and_full(self, file: TaskFile, sizes: list[Size]) -> CaseResult:
        """The full size decides where it can. The reduced one compares every value, and leaves dumps."""
        trial = self._try_full_size(file, EFFORT)
        if trial.has_passed and max(sizes[-1].elements or math.inf, trial.elements) <= _AFTER_FAILURE:
            return self._attempt(file, sizes[-1], [])[0]  # it is cheap, and its own data tells more
        self._npu.patience, self._npu.is_judged = EFFORT, trial.has_failed or trial.has_passed
        if self._npu.is_judged and not sizes[0].changes:
            return self._result_of(trial, [])
        for_each = trial.effort_for_all / (sizes[-1].elements or 1)

        def effort_at(size: Size) -> float:
            return for_each * (size.elements or 0)

        if effort_at(sizes[0]) > _SLOW and not self._npu.is_judged:
            tiny = file.reduced(sizes[0], _TINY)
            sizes[:0] = [tiny] * (tiny.changes != sizes[0].changes)
        notes, has_tried_harder = list[str](), False
        while True:
            size = sizes.pop(0)
            result, is_refused = self._attempt(file, size, notes + [trial.describe()] * bool(size.changes))
            if not size.changes:
                return self._with_findings(result, trial)
            reduced = ", ".join(size.changes)
            if result.status == "passed":
                return self._after_pass(result, trial, f"it passes with {reduced}")
            if result.status == "failed" or is_refused:
                notes.append(f"with {reduced}, it did not pass: {result.message.splitlines()[0]}")
            elif not self._npu.is_judged:
                return result
            if not (has_tried_harder or self._npu.is_judged or self._npu.is_cut_short or trial.suspicion):
                trial, has_tried_harder = self._try_harder(file, trial), True
            if decided := self._after_failure(result, trial, notes):
                return decided
            most = _AFTER_REFUSAL if is_refused else _AFTER_FAILURE
            if not sizes or (sizes[0].elements or 0) > most:
                break
            if not is_refused and _TO_DECIDE < effort_at(sizes[0]) < math.inf:
                break
            self._begin_again()
        if is_refused and trial.compared and trial.have_ended and not trial.suspicion:
            return self._result_of(trial, notes)
        # Code seldom relies on its batch size, so that failure stands unless the full size says otherwise.
        if is_refused or not (size.is_reshaped or trial.compared):
            return result
        self._npu.run.last.folder.manifest.error = (
            "no verdict: it fails at a reduced size, which the code may not be written for, and the "
            f"full size needs --all to tell. There: {result.message}"
        )
        return summed_up(self._npu.run, self._job, self._settings)

    def _try_harder(self, file: TaskFile, trial: Trial) -> Trial:
        """With all blocks or with costlier tensors, where that may tell more."""
        runs_all = not trial.is_whole and trial.effort_for_all < _TO_DECIDE
        if trial.obstacle or not (runs_all or trial.is_blind):
            return trial
        return self._try_full_size(file, 2 * _TO_DECIDE if runs_all else EFFORT, runs_all, generosity=4)

    def _after_pass(self, result: CaseResult, trial: Trial, note: str) -> CaseResult:
        if trial.has_failed or (trial.wrong_so_far and self._npu.stores_once):
            return self._result_of(trial, [note])
        return self._with_findings(result, trial)

    def _after_failure(self, result: CaseResult, trial: Trial, notes: list[str]) -> CaseResult | None:
        """None if the reduction may have caused it."""
        errors, has_failed = [each for each in result.findings if each.fails_case], result.status == "failed"
        if has_failed and _is_confirmed(errors, trial):
            self._npu.run.last.part.notes.append("the full size shows this fault too")
            return self._with_findings(summed_up(self._npu.run, self._job, self._settings), trial)
        if trial.has_failed or trial.has_passed or (has_failed and trial.suspicion):
            return self._result_of(trial, notes)
        return result if has_failed and not trial.have_ended and _lasts(errors) else None

    def _begin_again(self) -> None:
        npu = self._npu
        npu.run, npu.outputs, npu.problem, npu.is_cut_short = self._new_run(), [], None, False

    def _with_findings(self, result: CaseResult, trial: Trial) -> CaseResult:
        """Those that only the full size has shown are added."""
        known = set(map(subject, result.findings))
        if not (further := [each for each in trial.findings if subject(each) not in known]):
            return result
        self._npu.run.last.folder.manifest.findings += _at_full_size(further)
        return summed_up(self._npu.run, self._job, self._settings)

    def _result_of(self, trial: Trial, notes: list[str]) -> CaseResult:
        self._begin_again()
        run = self._npu.run
        run.last.folder.manifest.findings += _at_full_size(trial.findings)
        run.last.part.notes += [*notes, trial.describe()]
        if isinstance(refusal := trial.refusal, Refusal):
            run.last.folder.manifest.refusal, run.last.folder.manifest.refused_by = str(refusal), refusal.by
        elif difference := trial.wrong or trial.suspicion:
            run.fail(f"at the full size, {difference}")
        else:
            run.accept("" if trial.has_passed else f"partial: {trial.describe()}")
        return summed_up(run, self._job, self._settings)

    def _try_full_size(
        self, file: TaskFile, effort: float, runs_all: bool = False, generosity: int = 1
    ) -> Trial:
        usual, tensors = self._npu, LargeTensors(generosity)
        npu = PartialNpu(
            usual.run,
            usual.settings,
            usual.operators,
            usual.kernels,
            callees=usual.callees,
            device=usual.device,
            tensors=tensors,
            effort=effort,
            runs_all=runs_all,
        )
        stand_in.serve_with(npu)
        try:
            with small_pages(), tensors:
                results = self._results(npu, file, {})
            npu.judge(*results)
        except (InputError, Refusal, Stopped) as error:
            problem = npu.problem or error
            if isinstance(problem, Refusal):
                npu.trial.refusal = problem
            elif isinstance(problem, InputError):
                npu.trial.obstacle = str(problem).splitlines()[0]
            elif not isinstance(problem, Stopped):
                raise problem from None
            npu.trial.have_ended = False
        finally:
            stand_in.serve_with(usual)
        return npu.trial

    def _run_unit_tests(self) -> CaseResult:
        npu = self._npu
        try:
            with torch.no_grad(), stand_in.OnCpu(), user_code(self._path.parent, "a test raised an error"):
                pairs, failure = self._seeded(lambda: run_unit_tests(self._path))
            # A test may name the kernel's result first or second.
            written = {each.values.tobytes() for each in npu.outputs}
            pairs = [
                pair[::-1]
                if [from_torch(each).tobytes() in written for each in pair] == [False, True]
                else pair
                for pair in pairs
            ]
            if failure:
                npu.run.fail(failure)
            elif pairs:
                self._compare([actual for actual, _ in pairs], [expected for _, expected in pairs])
            else:
                npu.run.last.folder.manifest.error = "nothing was compared: no test calls assertRtolEqual"
        except (InputError, Refusal, Stopped) as error:
            if not isinstance(problem := npu.problem or error, Stopped):
                npu.run.last.folder.manifest.error = str(problem)
        return summed_up(npu.run, self._job, self._settings)

    def _load_extension(self) -> None:
        progress.note(stage="building the torch extension")
        settings, folder = self._settings, self._path.parent
        options = settings.include_dirs, settings.defines, settings.libraries
        built = build_extension(Program(self._parts.extension, find_chip(self._job.soc), *options))
        self._npu.kernels = built.kernels
        # Its setup.py would name it. An import that nothing else satisfies must mean it.
        with user_code(folder, f"cannot load {self._path.name}"):
            nodes = [
                node for path in {self._path, self._parts.candidate} if path for node in ast.walk(parse(path))
            ]
            names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
            names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
            tops = {name.partition(".")[0] for name in names}
            missing = [name for name in tops if _is_absent_or_built(name)]
        progress.note(stage="loading the torch extension")
        self._extension = stand_in.import_extension(built, missing)

    def _seeded(self, make: Callable[[], Any]) -> Any:
        seed_globals(self._settings.seed)
        torch.manual_seed(self._settings.seed)
        return make()

    def _results(self, npu: Npu, file: TaskFile, values: dict[Key, int]) -> tuple[list[Any], list[Any]]:
        """The candidate's and Model's."""
        with torch.no_grad(), stand_in.OnCpu():
            progress.note(stage="the task's Model")
            with user_code(self._path.parent, "the task's Model failed"):
                task = file.load(values)
                arguments = self._seeded(task.get_init_inputs)
                # Both models draw their weights from the same seed, as in KernelBench.
                model = self._seeded(lambda: task.Model(*_copied(arguments)))
                inputs = task.get_inputs()  # not seeded anew, or they would equal the weights
                expected = list(tensors_in(model(*_copied(inputs))))
            progress.note(stage="the task's own code")
            return self._candidate(npu, task, model, arguments, inputs, expected), expected

    def _attempt(self, file: TaskFile, size: Size, notes: list[str]) -> tuple[CaseResult, bool]:
        """The result, and whether the code turned the size down."""
        npu, is_refused = self._npu, False
        try:
            actual, expected = self._results(npu, file, size.values)
            progress.note(stage="judging", grace=60)
            self._compare(actual, expected)
        except (InputError, Refusal, Stopped) as error:
            problem = npu.problem or error
            is_refused = isinstance(problem, Refusal) or (
                npu.problem is None and isinstance(error, InputError)
            )
            manifest = npu.run.last.folder.manifest
            if isinstance(problem, Refusal) and not size.changes:
                manifest.refusal, manifest.refused_by = str(problem), problem.by
            elif isinstance(problem, InputError | Refusal):
                manifest.error = str(problem)
            elif not isinstance(problem, Stopped):
                raise problem from None
        if size.changes:
            notes = [
                *notes,
                f"reduced to {', '.join(size.changes)}; --all runs the task at its full size",
            ]
        for kept in npu.run.launches:
            kept.part.notes += notes
        return summed_up(npu.run, self._job, self._settings), is_refused

    def _candidate(
        self,
        npu: Npu,
        task: ModuleType,
        model: Any,
        arguments: list[Any],
        inputs: list[Any],
        expected: list[Any],
    ) -> list[Any]:
        folder, candidate = self._path.parent, self._parts.candidate
        if self._extension is None:
            return self._call_operator(npu, model, arguments, inputs, expected)
        if candidate is None:
            function = self._only_function()
            with user_code(folder, "the extension failed"):
                return list(tensors_in(function(*inputs, *model.parameters())))
        with user_code(folder, "ModelNew failed"):
            module = task if candidate == self._path else execute(candidate, parse(candidate))
            return list(tensors_in(self._seeded(lambda: module.ModelNew(*arguments))(*inputs)))

    def _only_function(self) -> Callable[..., Any]:
        functions = [each for each in vars(self._extension).values() if inspect.isbuiltin(each)]
        if not functions:
            code = "\n".join(map(read_source, self._parts.extension))
            spaces = re.findall(r"TORCH_LIBRARY(?:_FRAGMENT)?\s*\(\s*(\w+)", code)
            names = re.findall(r'\.def\s*\(\s*"(\w+)', code)
            functions = [getattr(getattr(torch.ops, space), name) for space in set(spaces) for name in names]
        if len(functions) != 1:
            raise InputError(
                f"the extension has {len(functions)} functions; write a ModelNew that calls them"
            )
        return functions[0]

    def _call_operator(
        self, npu: Npu, model: Any, arguments: list[Any], inputs: list[Any], expected: list[Any]
    ) -> list[Any]:
        """With no extension to say how, tensors and attributes go by their names, and the rest in order."""
        callee = npu.callee(None) or npu.callee(self._path.stem)
        if callee is None or (operator := callee.operator) is None:
            raise InputError(
                f"no operator beside {self._path.name} is named like it; choose one with --kernel"
            )
        given = dict(inspect.signature(model.forward).bind(*inputs).arguments)
        initial = inspect.signature(type(model)).bind(*arguments)
        initial.apply_defaults()
        weights = {name: each for name, each in model.state_dict().items() if "num_batches" not in name}
        tensors = {name: each for name, each in given.items() if list(tensors_in(each))} | weights
        numbers = {name: each for name, each in (initial.arguments | given).items() if name not in tensors}
        chosen = _matched([each.name for each in operator.inputs], tensors, is_ordered=True)
        attrs = _matched([each.name for each in operator.attrs], numbers, len(numbers) == len(operator.attrs))
        if len(chosen) < len(tensors) or len(expected) != len(operator.outputs):
            raise InputError(
                f"{operator.name} has {len(operator.inputs)} inputs and {len(operator.outputs)} outputs, "
                "but Model "
                f"takes ({', '.join(tensors)}) and returns {len(expected)}; a torch extension can map them"
            )
        outputs = [torch.zeros(each.shape, dtype=each.dtype) for each in expected]
        npu.call(callee, [chosen.get(each.name) for each in operator.inputs], attrs, outputs, None)
        return outputs

    def _compare(self, actual: list[Any], expected: list[Any]) -> None:
        run = self._npu.run
        if not run.launches:
            run.last.folder.manifest.error = "the task launched no kernel, so nothing was tested"
        elif not expected:
            run.last.folder.manifest.error = "nothing was compared: Model returns no tensor"
        elif len(actual) != len(expected):
            run.fail(f"Model returns {len(expected)} tensors, but the candidate returns {len(actual)}")
        else:
            for number, pair in enumerate(zip(actual, expected, strict=True)):
                self._attach(f"result{number}", *map(from_torch, pair))

    def _attach(self, name: str, values: np.ndarray, golden: np.ndarray) -> None:
        """To the launch that wrote these values, so that a wrong one has its core and line."""
        content, outputs = values.tobytes(), self._npu.outputs
        source = next((each for each in reversed(outputs) if each.values.tobytes() == content), None)
        folder = (source.kept if source else self._npu.run.last).folder
        if source:
            record, file = source.record, source.record.file
            outputs.remove(source)
            if file.dtype == values.dtype.name and values.shape == golden.shape:
                golden = golden.reshape(file.shape)
            else:  # the launch knew it as something else, and cannot be replayed as this
                record.file = msgspec.structs.replace(file, dtype=values.dtype.name, shape=values.shape)
                folder.manifest.replay = None
        else:
            record = TensorRecord(name=name, role="output", file=folder.save(name, values))
            folder.manifest.tensors.append(record)
        record.rule = compare_result(values.reshape(-1), golden.reshape(-1))[0].to_record()
        record.expected = folder.save(f"expect_{name}", golden)
        if source and folder.manifest.replay:
            folder.manifest.origins = find_origins(folder.dump_dir, folder.manifest)


def _copied(values: Any) -> Any:
    return tree_map(
        lambda each: each.clone() if isinstance(each, torch.Tensor) else copy.deepcopy(each), values
    )


def _is_confirmed(errors: list[Finding], trial: Trial) -> bool:
    """Whether the first cause of a failure at a reduced size is one at the full size too."""
    if cause := next((each for each in errors if each.kind != "unwritten-output"), None):
        # Some warnings become errors only at the end of a launch.
        alike = (each for each in trial.findings if each.fails_case or not trial.have_ended)
        return any(
            (each.kind, each.file, each.line) == (cause.kind, cause.file, cause.line) for each in alike
        )
    return bool(trial.wrong or trial.suspicion) and not any(each.fails_case for each in trial.findings)


def _lasts(errors: list[Finding]) -> bool:
    """Whether one of them is a fault of the code at any size. An overrun can look like a race."""
    kinds = {each.kind for each in errors}
    return bool(kinds & _LASTING) and "out-of-bounds" not in kinds


def _at_full_size(findings: list[Finding]) -> list[Finding]:
    return [msgspec.structs.replace(each, message=f"at the full size, {each.message}") for each in findings]


def _is_absent_or_built(name: str) -> bool:
    """A copy that was built for the chip cannot be loaded here."""
    spec = importlib.util.find_spec(name)
    return spec is None or ((spec.origin or "").endswith(".so") and "lib-dynload" not in (spec.origin or ""))


def _matched(names: list[str], values: dict[str, Any], is_ordered: bool) -> dict[str, Any]:
    """`conv.weight` answers to `weight` and to `conv_weight`."""
    rest, found = dict(values), {}
    for name in names:
        keys = [
            key for key in rest if squash(name) in (squash(key.replace(".", "")), squash(key.split(".")[-1]))
        ]
        if keys:
            found[name] = rest.pop(keys[0])
    unnamed = [name for name in names if name not in found and is_ordered]
    return found | dict(zip(unnamed, rest.values(), strict=False))
