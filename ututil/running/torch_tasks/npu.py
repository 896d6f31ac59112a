"""Serves a task's operator calls and launches on the emulator, and keeps each as a run."""

import ctypes
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ututil.cases.discovery import squash
from ututil.cases.tensors import from_torch, is_torch
from ututil.running.callee import Callee, Prepared, run_tracked
from ututil.running.keeping import keep_launch
from ututil.running.programs.launches import Kept, ProgramRun
from ututil.settings import Settings
from ututil.workers import progress
from ututil_dumps.base.errors import InputError, describe_error
from ututil_dumps.base.findings import Caller, Finding, Kind
from ututil_dumps.base.manifest import TensorRecord
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.chips import find_chip
from ututil_simulators.device.device import Device
from ututil_simulators.device.effort import Effort, EffortListener
from ututil_simulators.device.stores import StoreListener, Stores
from ututil_simulators.emulator.machine.memory import POISON
from ututil_simulators.host import Attribute, Operator
from ututil_simulators.host.project import kernels_of
from ututil_simulators.launch import Kernel, Launch, Pointer, Tensor, flatten
from ututil_simulators.runtime.host_half import template_arguments
from ututil_simulators.runtime.launching import read_configuration

_BYTE = np.dtype(np.uint8)
# The letters of npu.h that arrive as aclnn's type for an attribute, and that type.
_PASSED_AS = {"float": ("d", "double"), "int": ("i", "int64_t"), "bool": ("i", "bool")}
_CPP_TYPES = {"f": "float", "d": "double", "i": "an integer", "s": "at::Scalar", "-": "no number"}


class Stopped(Exception):
    """The task cannot go on, and its last run says why."""


@dataclass(eq=False)
class Written:
    """An output of a launch."""

    kept: Kept
    record: TensorRecord
    values: np.ndarray


def _store(target: np.ndarray, values: np.ndarray, written: np.ndarray) -> None:
    np.copyto(target, values, where=written.reshape(target.shape))


@dataclass(eq=False)
class Npu:
    run: ProgramRun
    settings: Settings
    operators: Sequence[Path]
    kernels: Mapping[str, tuple[Kernel, Entry]] = field(default_factory=dict)
    outputs: list[Written] = field(default_factory=list)
    # C++ and torch wrap an exception that passes through them, so the first is kept as it was.
    problem: Exception | None = None
    callees: dict[Path, Callee] = field(default_factory=dict)
    device: Device = field(default_factory=Device)
    # A launch that has an error stops within this effort. So does any, if the verdict is known already.
    patience: float = math.inf
    is_judged: bool = False
    is_cut_short: bool = False
    stores_once: bool = True  # no launch has used an output for intermediate values
    _warnings: list[Finding] = field(default_factory=list)

    def callee(self, name: str | None) -> Callee | None:
        """The operator of that name, or else the only one."""
        chip = find_chip(self.settings.soc[0])
        paths = [path for folder in self.operators for path in kernels_of(folder, chip)]
        for path in paths if name or len(paths) == 1 else ():
            if path not in self.callees:
                self.callees[path] = Callee(path, self.settings)
            operator = self.callees[path].operator
            if operator and (name is None or squash(operator.name) == squash(name)):
                return self.callees[path]
        return None

    def _serve(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self.problem = self.problem or error
            raise
        progress.note(stage="the task's own code", grace=0)

    def _stop(self, kind: Kind, message: str, at: Caller | None = None, fix: str | None = None) -> NoReturn:
        place = {"file": at.file, "line": at.line} if at else {}
        self._report(Finding(kind=kind, message=message, fix=fix, **place))  # type: ignore[arg-type]
        raise Stopped

    def _report(self, finding: Finding) -> None:
        self.run.last.folder.manifest.findings.append(finding)

    def _is_fresh(self, values: np.ndarray) -> bool:
        """As `at::empty` left it."""
        return bool((np.ascontiguousarray(values).reshape(-1).view(np.uint8) == POISON).all())

    def _allocation(self, pointer: int) -> tuple[int, int] | None:
        """The start and size of one that torch's allocator has not made."""
        return None

    def _warn(self, message: str, at: Caller, fix: str) -> None:
        """It goes with the next launch."""
        self._warnings.append(
            Finding(
                kind="invalid-argument",
                severity="warning",
                message=message,
                file=at.file,
                line=at.line,
                fix=fix,
            )
        )

    def execute(self, name: str, file: bytes, line: int, kinds: str, arguments: list[Any]) -> None:
        """EXEC_NPU_CMD."""
        self._serve(lambda: self._execute(name, Caller(os.fsdecode(file), line), kinds, arguments))

    def _execute(self, name: str, at: Caller, kinds: str, arguments: list[Any]) -> None:
        callee = self.callee(name.removeprefix("aclnn"))
        if callee is None or callee.operator is None:
            self._stop(
                "unsupported", f"{name} is not an operator of this task, and CANN's are not emulated", at
            )
        operator = callee.operator
        # An output that is named like an input is that input, and aclnn takes it once.
        sources = [each.name for each in operator.inputs]
        results = [each.name for each in operator.outputs if each.name not in sources]
        names = [*sources, *(each.name for each in operator.attrs), *results]
        # Floating-point arguments travel in registers of their own, so a missing one moves no other.
        floats = [each.name for each in operator.attrs if each.type == "float"]
        places: dict[bool, list[int]] = {False: [], True: []}
        for number, kind in enumerate(kinds):
            places[kind in "fd"].append(number)
        others = [each for each in names if each not in floats]
        if len(arguments) == len(names) and len(places[False]) != len(others):
            chosen = {each: number for number, each in enumerate(names)}  # `_as_received` names the culprit
        else:
            chosen = dict(
                [*zip(others, places[False], strict=False), *zip(floats, places[True], strict=False)]
            )
        if len(arguments) != len(names):
            message = f"{name} takes ({', '.join(names)}), but is given {len(arguments)} arguments"
            if len(places[False]) != len(others):
                self._stop("invalid-argument", message, at)
            missing = ", ".join(floats[len(places[True]) :])
            self._warn(
                message + f", and reads garbage for {missing}" * bool(missing),
                at,
                "Pass each of these once, in that order.",
            )
        given = {each: arguments[chosen[each]] if each in chosen else math.nan for each in names}
        kinds = "".join(kinds[chosen[each]] if each in chosen else "d" for each in names)
        self._check_tensors(operator, given, at)
        attrs = {
            each.name: self._as_received(each, given[each.name], kinds[names.index(each.name)], at)
            for each in operator.attrs
        }
        self.call(
            callee,
            [given[each] for each in sources],
            attrs,
            [given[each.name] for each in operator.outputs],
            at,
        )

    def _as_received(self, attribute: Attribute, value: Any, kind: str, at: Caller) -> Any:
        """EXEC_NPU_CMD calls through a pointer cast to the arguments' own types, so nothing converts them."""
        letter, wanted = _PASSED_AS.get(attribute.type, (kind, ""))
        if kind == letter:
            return value
        message = (
            f"aclnn takes {attribute.name} as {wanted}, but is given {_CPP_TYPES[kind]}, and reads garbage"
        )
        fix = f"Pass a variable of type {wanted}."
        if attribute.type != "float" or kind != "f":
            self._stop("invalid-argument", message, at, fix)
        # Kernels that ignore the value are correct on a device. A float's bits make a double near 0.
        self._warn(message, at, fix)
        return 0.0

    def _check_tensors(self, operator: Operator, given: dict[str, Any], at: Caller) -> None:
        for parameter in (*operator.inputs, *operator.outputs):
            value = given[parameter.name]
            if value is not None and not all(map(is_torch, value if isinstance(value, list) else [value])):
                self._stop(
                    "invalid-argument", f"{parameter.name} is a tensor, but is given {value!r:.40}", at
                )

    def call(
        self, callee: Callee, inputs: list[Any], attrs: dict[str, Any], outputs: list[Any], at: Caller | None
    ) -> None:
        """With torch tensors, which are written in place. Raises Refusal or Stopped."""
        views: dict[int, np.ndarray] = {}

        def view(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(view, value))
            return None if value is None else views.setdefault(id(value), from_torch(value))

        assert callee.operator
        prepared = callee.as_operator(view(inputs), attrs, view(outputs))
        given = prepared.given
        # aclnn takes its outputs as they are given, and does not run InferShape.
        prepared.findings = [] if at else prepared.findings
        for name, array in given.items():
            if at and not array.flags.c_contiguous:
                message = f"{name} is not contiguous; only with AutoContiguous() is that handled"
                self._warn(message, at, f"Pass {name}.contiguous().")

        def filled(tensor: Tensor) -> Tensor:
            is_set = (
                not tensor.prefilled
                and tensor.name in given
                and at
                and not self._is_fresh(given[tensor.name])
            )
            return replace(tensor, data=given[tensor.name]) if is_set else tensor

        prepared.launch = replace(
            prepared.launch,
            outputs=[
                list(map(filled, each)) if isinstance(each, list) else each and filled(each)
                for each in prepared.launch.outputs
            ],
        )
        self._run(callee.operator.name, prepared, at)

    def runtime_call(self, name: str) -> None:
        if "Synchronize" not in name:
            self._serve(lambda: self._stop("unsupported", f"{name} is not emulated in a torch extension"))

    def launch(self, tag: str, instance: str, words: list[int], given: list[Any]) -> None:
        """`<<<...>>>`. An argument is its bytes, whether it is a pointer, and its allocation."""
        self._serve(lambda: self._launch(tag, instance, words, given))

    def _launch(self, tag: str, instance: str, words: list[int], given: list[Any]) -> None:
        kernel, entry = self.kernels[tag]
        configuration = read_configuration(tuple(words))
        names: dict[int, str] = {}
        memories: dict[str, np.ndarray] = {}
        arguments: list[bytes | Pointer] = []
        for parameter, (data, is_pointer, allocation) in zip(entry.parameters, given, strict=True):
            pointer = int.from_bytes(data, "little") if is_pointer else 0
            if not pointer:
                arguments.append(data)
                continue
            allocation = allocation or self._allocation(pointer)
            start, size = allocation or (pointer, 0)
            name = names.setdefault(start, parameter.name + " (not a tensor's memory)" * (not allocation))
            memories[name] = np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(start)), np.uint8)
            arguments.append(Pointer(name, pointer - start))
        inputs = {name: each for name, each in memories.items() if not self._is_fresh(each)}
        launch = Launch(
            replace(kernel, template_args=template_arguments(entry, instance)),
            find_chip(self.settings.soc[0]),
            configuration.blocks,
            [Tensor(name, _BYTE, each.shape, each) for name, each in inputs.items()],
            [
                Tensor(name, _BYTE, each.shape, in_place_of=name if name in inputs else None)
                for name, each in memories.items()
            ],
            arguments=arguments,
            threads=configuration.threads,
            grid=configuration.grid if configuration.threads else None,
            dynamic_ub=configuration.dynamic_ub
            if configuration.threads
            else configuration.dynamic_ub or None,
            auto_sync=self.settings.auto_sync,
            saturate_half=self.settings.saturate_half,
        )
        self._run(entry.short_name, Prepared(launch, given=memories), None)

    def _run(self, name: str, prepared: Prepared, at: Caller | None) -> None:
        dump_dir = self.run.dump_dir(name)
        kept = self.run.last
        kept.part.callers = (at,) if at else ()
        kept.folder.manifest.findings += self._warnings
        self._warnings.clear()
        effort = Effort(self.patience if self.is_judged else math.inf, self.patience / 2)
        stores: dict[str, Stores] = {}
        listeners = partial(EffortListener, effort=effort), partial(StoreListener, stores=stores)
        try:
            ran = run_tracked(self.device, prepared.launch, dump_dir, *listeners)
        except InputError as error:
            kept.folder.manifest.error = describe_error(error)
            raise Stopped from None
        if effort.has_stopped:
            self.is_cut_short = True
            ran.result.findings = [each for each in ran.result.findings if each.kind != "timeout"]
            kept.part.notes.append("the launch is slow, so it was stopped soon after its first error")
        self.stores_once &= all(each.are_final for each in stores.values() if each.made)
        records = keep_launch(kept.folder, prepared, ran)
        if not ran.result.completed:
            raise Stopped
        for tensor in flatten(prepared.launch.outputs):
            values, written = ran.result.outputs[tensor.name], ran.written[tensor.name]
            if (target := prepared.given.get(tensor.name)) is None:
                continue
            _store(target, values, written | (tensor.data is not None))
            if written.any() or not tensor.prefilled:
                self.outputs.append(Written(kept, records[tensor.name], target.copy()))
