"""Runs a case through its operator's aclnn function."""

import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ututil.cases.api_call import ApiCall, Named
from ututil.cases.case import Case, NotForKernel, map_slots, specs
from ututil.cases.data import as_tensor
from ututil.running.launching import Target
from ututil.running.layouts import call_in_layout
from ututil.running.overtime import Overtime, timeout_message
from ututil.running.tree import RunFolder
from ututil.settings import Settings
from ututil.workers import progress
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_simulators.chips import find_chip
from ututil_simulators.device.device import Device
from ututil_simulators.host import Refusal
from ututil_simulators.launch import Argument, Launch, LaunchResult, Tensor, UnsupportedKernel, flatten
from ututil_simulators.runtime.aclnn.places import operator_above
from ututil_simulators.runtime.aclnn_caller import Caller, Strided, build_caller
from ututil_simulators.runtime.build import Program
from ututil_simulators.runtime.memory import Block
from ututil_simulators.runtime.runtime import Launched


class _Observer:
    """Every launch has the checks. The dumps are those of the operator's own first launch."""

    def __init__(self, op_type: str, dump_dir: Path) -> None:
        self._op_type, self._dump_dir, self._is_own = op_type, dump_dir, False
        self.own: Launched | None = None
        self.findings: list[Finding] = []
        self.error: str | None = None

    def dump_dir(self, kernel: str) -> Path | None:
        self._is_own = kernel == self._op_type and self.own is None
        return self._dump_dir if self._is_own else None

    def on_launch(self, launched: Launched, device: Device) -> None:
        self.own = launched if self._is_own else self.own
        self.findings += launched.result.findings
        self.error = launched.error or timeout_message(launched.result.findings)

    def lack_outside_own_launch(self) -> str | None:
        """What the emulator lacks of the aclnn layer or of another operator."""
        own = self.own.result.findings if self.own else []
        lacks = (each.message for each in self.findings if each.kind == "unsupported" and each not in own)
        return next(lacks, None)

    def on_copy_back(self, block: Block, start: int, size: int) -> None:
        """The outputs are read from the device afterwards."""

    def on_mistakes(self, findings: list[Finding]) -> None:
        self.findings += findings


def _views(
    case: Case, call: ApiCall, inputs: list[Argument], operator_inputs: set[str]
) -> dict[str, Strided]:
    """By name. An output that is in place of an input is that input's view."""

    def view(tensor: Tensor) -> Strided:
        packed = Strided.packed(tensor)
        strides, offset, storage = call.strides.get(tensor.name, (None, 0, None))
        return Strided(tensor, strides or packed.strides, offset, storage or packed.storage_shape)

    views = {tensor.name: view(tensor) for tensor in flatten(inputs)}
    for spec in specs(case.outputs):
        source = spec.in_place_of or spec.name.removesuffix("_out")
        is_input = source in views and (spec.in_place_of or source in operator_inputs)
        views[spec.name] = views[source] if is_input else view(as_tensor(spec, spec.initial))
    return views


def call_api(
    case: Case, target: Target, inputs: list[Argument], folder: RunFolder, settings: Settings
) -> tuple[Launch, LaunchResult]:
    """The case's tensors as a launch, and the result of the whole call. Raises Refusal and NotForKernel."""
    manifest, kernel, operator = folder.manifest, target.kernel, target.operator
    home, chip = operator_above(kernel.path), find_chip(manifest.soc)
    if operator is None or home is None:
        raise InputError("`layout` needs an operator's host code, from which its aclnn function comes")
    if settings.cann_needed_by or settings.debugger:
        raise NotForKernel("an aclnn function runs only on the emulator, and without a debugger")
    program = Program((), chip, kernel.include_dirs, kernel.defines, kernel.libraries, (home,))
    call = case.api or call_in_layout(case, kernel, operator, chip, case.layout or "packed")
    views = _views(case, call, inputs, {each.name for each in operator.inputs})
    launch = Launch(kernel, chip, 0, inputs, map_slots(as_tensor, case.outputs))

    def resolved(argument: Any) -> Any:
        if isinstance(argument, Named):
            return views[argument.name]
        return list(map(resolved, argument)) if isinstance(argument, list) else argument

    manifest.simulator = "emulator"
    progress.note(stage=f"building {call.signature.function}")
    try:
        executable = build_caller(call.signature, program)
    except UnsupportedKernel as error:
        manifest.findings = error.findings
        return launch, LaunchResult({}, 0, completed=False)
    observer = _Observer(operator.name, folder.dump_dir)
    caller = Caller(
        executable,
        observer,
        list(zip(call.signature.parameters, map(resolved, call.arguments), strict=True)),
        listeners=[Overtime],
        deadline=progress.deadline(),
        auto_sync=settings.pick("auto_sync", case.auto_sync),
        saturate_half=settings.pick("saturate_half", case.saturate_half),
        waivers=case.waivers,
    )
    progress.note(stage=call.signature.function, grace=5)
    ending = caller.run([call.signature.function], None, [subprocess.DEVNULL] * 3)
    if case.skip_if_refused and (lack := observer.lack_outside_own_launch()):
        raise NotForKernel(f"{call.signature.function} needs more than its own kernel: {lack}")
    if caller.status and not observer.findings:
        raise Refusal(caller.refusal or "it logged nothing", "aclnn", caller.status)

    ran = replace(observer.own.result, outputs={}, addresses={}) if observer.own else LaunchResult({}, 0)
    manifest.findings, manifest.error = observer.findings, observer.error
    manifest.block_dim, manifest.printed, manifest.sources = ran.block_dim, ran.printed, ran.sources
    if caller.status != 0:
        if not observer.findings and not observer.error:
            manifest.error = f"{call.signature.function} ended its process with status {ending.status}"
        return launch, ran
    for tensor in flatten(launch.outputs):
        view = views[tensor.name]
        if view not in caller.blocks:
            raise InputError(f"{call.signature.function} has no parameter for the output {tensor.name}")
        ran.outputs[tensor.name] = np.array(view.within(caller.storage(view)))
        # Where the kernel wrote it in place, a wrong value has its core and line.
        for each in flatten(observer.own.launch.outputs if observer.own else ()):
            if observer.own and each.at == caller.blocks[view].pointer + view.offset * tensor.dtype.itemsize:
                ran.addresses[tensor.name] = observer.own.result.addresses[each.name]
    return replace(launch, outputs=[replace(each, at=0) for each in flatten(launch.outputs)]), ran
