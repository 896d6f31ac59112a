"""Answers executor.cpp: inference and tiling in the first half of a call, and the steps in the second."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from ututil_dumps.base.dtypes import stored_size
from ututil_dumps.base.errors import InputError
from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.device.device import Device
from ututil_simulators.host import Attribute, Operator, Parameter, Refusal, apply_tiling, infer_outputs
from ututil_simulators.host.definers import find_definers
from ututil_simulators.launch import Argument, Kernel, Launch, LaunchResult, Tensor, flatten
from ututil_simulators.runtime.aclnn.build import Layer
from ututil_simulators.runtime.aclnn.steps import Bytes, CopyStep, LaunchStep, Plan, View, copy_elements
from ututil_simulators.runtime.calls import State
from ututil_simulators.runtime.memory import Block
from ututil_simulators.runtime.process import Request
from ututil_simulators.runtime.streams import Task

PREFIX = "opdev "
_INFERENCE_FAILED, _TILING_FAILED, _NO_KERNEL = 561001, 561002, 561003
_SHAPE_WORDS = 9  # in which a kernel reports an output's shape: a rank, and up to 8 dimensions
_ELEMENTS: dict[str, Callable[[str], Any]] = {
    "int": lambda word: int(word) if word.lstrip("-").isdigit() else int(float(word)),
    "float": float,
    "bool": lambda word: bool(float(word)),
    "string": str,
}

RunLaunch = Callable[[str, Launch, dict[str, Block], Task], LaunchResult]


class Executors:
    def __init__(self, layer: Layer, state: State, device: Device, run: RunLaunch) -> None:
        """`run` is given the operator's name, the launch, and the allocation of each of its tensors."""
        self._layer, self._state, self._device, self._run = layer, state, device, run
        self.refusal = ""  # why a first half last turned its call down

    def serve(self, request: Request) -> int:
        state, payload = self._state, request.payload.tobytes().decode(errors="replace")
        state.name = "aclnn"
        match request.name.removeprefix(PREFIX):
            case "infer" | "tile" as what:
                return self._ask_host_code(what, msgspec.json.decode(payload, type=LaunchStep), request.words)
            case "run":
                self._execute(msgspec.json.decode(payload, type=Plan), *request.words)
            case "refused":
                self.refusal = state.message = msgspec.json.decode(payload)
            case "used up":
                raise DeviceError(
                    "use-after-free", "an executor runs once, unless aclSetAclOpExecutorRepeatable is called"
                )
            case "missing":
                raise DeviceError("unsupported", self._why_missing(msgspec.json.decode(payload)))
            case _:
                raise DeviceError("unsupported", msgspec.json.decode(payload))
        return 0

    def _why_missing(self, symbol: str) -> str:
        name = symbol.partition("(")[0]
        for source in find_definers([symbol], list(self._layer.unbuilt)):
            return f"{name} is not emulated, since its source does not build: {self._layer.unbuilt[source]}"
        return f"{name} is not emulated, and no operator defines it; name its repository with --library"

    def _operator(self, op_type: str) -> Operator:
        try:
            operator = self._layer.places.operator(op_type)
        except InputError as error:
            raise DeviceError("unsupported", f"the operator {op_type} cannot be built: {error}") from None
        if operator is None:
            raise DeviceError(
                "unsupported",
                f"the operator {op_type} is not emulated, and no Ascend C source of it was found",
            )
        return operator

    def _ask_host_code(self, what: str, step: LaunchStep, words: Sequence[int]) -> int:
        operator = self._operator(step.op_type)
        try:
            launch = self._launch_of(operator, step)
            if what == "infer":
                self._infer(operator, launch, step)
            elif workspace := apply_tiling(operator, launch).launch.workspace:
                self._state.give(words[0], "<Q", workspace + launch.chip.system_workspace)
        except Refusal as refusal:
            self._state.message = f"{operator.name}: {refusal}"
            if refusal.by == "OpDef":
                return refusal.code if step.is_generated and refusal.code else _NO_KERNEL
            return _INFERENCE_FAILED if what == "infer" else _TILING_FAILED
        except InputError as error:
            raise DeviceError("crash" if operator.has_tiling else "unsupported", str(error)) from None
        return 0

    def _infer(self, operator: Operator, launch: Launch, step: LaunchStep) -> None:
        for views, group in zip(step.outputs, infer_outputs(operator, launch), strict=False):
            for view, inferred in zip(views, group, strict=False):
                if inferred.shape is None:
                    cause = operator.inference_error or "no source of it was found"
                    raise DeviceError(
                        "unsupported", f"the InferShape of {operator.name} is not emulated: {cause}"
                    )
                self._set_shape(view, inferred.shape)

    def _set_shape(self, view: View, shape: Sequence[int]) -> None:
        """As a gert::Shape lies in memory."""
        self._state.host.write(view.shape_at, struct.pack(f"<{len(shape) + 1}q", len(shape), *shape))

    def _launch_of(self, operator: Operator, step: LaunchStep) -> Launch:
        places = self._layer.places
        inputs = {each.name for each in operator.inputs}
        kernel = Kernel(
            operator.kernel,
            include_dirs=tuple(places.include_dirs),
            defines=places.defines,
            libraries=tuple(places.libraries),
        )
        return Launch(
            kernel,
            places.chip,
            places.chip.vector_cores,
            _arguments(operator.inputs, step.inputs, set()),
            _arguments(operator.outputs, step.outputs, inputs),
            [_attribute(*pair) for pair in zip(operator.attrs, step.attributes, strict=False)],
        )

    def _execute(self, plan: Plan, workspace: int, size: int, stream: int) -> None:
        """Each temporary tensor gets an allocation of its own, in which the checks can see it."""
        state = self._state
        task = state.task(stream)
        if size < plan.workspace:
            raise DeviceError(
                "invalid-argument", f"the workspace has {size} bytes, and needs {plan.workspace}"
            )
        if plan.workspace:
            state.memory.reach(task, workspace, plan.workspace, "the workspace", written=True)
        temporary = {
            place: state.memory.allocate(each.size, f"temporary tensor {place}")
            for place, each in enumerate(plan.storages)
            if each.is_temporary
        }
        addresses = [
            temporary[place].pointer if place in temporary else each.address
            for place, each in enumerate(plan.storages)
        ]
        for step in plan.steps:
            if isinstance(step, CopyStep):
                self._copy(step, addresses, task)
            else:
                self._launch(step, addresses, task)
        for block in temporary.values():
            self._device.free(block.pointer)

    def _copy(self, step: CopyStep, addresses: Sequence[int], task: Task) -> None:
        def fetch(view: View, *, written: bool) -> Bytes:
            if view.host_bytes is not None and not written:
                return view.host_span(), np.ones(len(view.span), bool)
            pointer, size = addresses[view.storage] + view.span.start, len(view.span)
            is_dense = size == np.prod(view.shape) * view.dtype.itemsize
            what = f"the {'target' if written else 'source'} of {step.name}"
            self._state.memory.reach(task, pointer, size, what, written=written, is_exact=bool(is_dense))
            return self._device.copy_out(pointer, size), self._device.written(pointer, size)

        source, target = fetch(step.source, written=False), fetch(step.target, written=True)
        copy_elements(step, source, target)
        self._device.copy_in(addresses[step.target.storage] + step.target.span.start, *target)

    def _launch(self, step: LaunchStep, addresses: Sequence[int], task: Task) -> None:
        operator, memory = self._operator(step.op_type), self._state.memory
        given = self._launch_of(operator, step)
        views = {
            tensor.name: view
            for arguments, slots in ((given.inputs, step.inputs), (given.outputs, step.outputs))
            for argument, slot in zip(arguments, slots, strict=False)
            for tensor, view in zip(flatten([argument]), slot, strict=False)
        }
        launch = apply_tiling(operator, given).launch
        if not launch.block_dim:
            return
        blocks: dict[str, Block] = {}
        pointers: dict[str | None, int] = {}

        def placed(tensor: Tensor) -> Tensor:
            view = views.get(tensor.name)
            if view is None or view.host_bytes is not None:
                return tensor
            pointer = addresses[view.storage] + stored_size(tensor.dtype, view.offset)
            block = memory.find(pointer)
            if block is None or not block.on_device:  # a mistake only if the kernel uses it
                block = memory.allocate(0, f"{tensor.name} (not a device pointer)")
                pointer = block.pointer
            blocks[tensor.name], pointers[tensor.name] = block, pointer
            if tensor.data is not None and tensor.nbytes:  # its InitValue
                memory.reach(task, pointer, tensor.nbytes, tensor.name, written=True)
                self._device.copy_in(pointer, tensor.data)
            source = tensor.in_place_of if pointers.get(tensor.in_place_of) == pointer else None
            return replace(tensor, at=pointer, in_place_of=source)

        def all_placed(arguments: Sequence[Argument]) -> list[Argument]:
            return [
                list(map(placed, each)) if isinstance(each, list) else each and placed(each)
                for each in arguments
            ]

        launch = replace(launch, inputs=all_placed(launch.inputs), outputs=all_placed(launch.outputs))
        result = self._run(operator.name, launch, blocks, task)
        reported = [
            view
            for each, slot in zip(operator.outputs, step.outputs, strict=False)
            if each.computed_shape
            for view in slot
        ]
        words = result.outputs.get("output shapes", np.zeros(0)).reshape(-1, _SHAPE_WORDS)
        for view, (rank, *sizes) in zip(reported, words.tolist(), strict=False):
            if rank >> 31:  # it marks dimensions of 64 bits
                self._set_shape(view, sizes[: rank & 0xF])


def _arguments(
    parameters: Sequence[Parameter], slots: Sequence[list[View]], inputs: set[str]
) -> list[Argument]:
    def tensor(name: str, view: View) -> Tensor:
        data = None if view.host_bytes is None else view.host_span().view(view.dtype).reshape(view.shape)
        return Tensor(name, view.dtype, view.shape, data, view.format, view.ori_shape, view.ori_format)

    arguments: list[Argument] = []
    for parameter, views in zip(parameters, slots, strict=False):
        suffix = "_out" * (parameter.name in inputs)
        if parameter.kind == "dynamic":
            arguments.append([tensor(f"{parameter.name}_{i}{suffix}", view) for i, view in enumerate(views)])
        else:
            arguments.append(tensor(parameter.name + suffix, views[0]) if views else None)
    return arguments


def _attribute(attribute: Attribute, words: list[str] | bool) -> Any:
    if not isinstance(words, list):
        return None
    try:
        values = list(map(_ELEMENTS[attribute.type.replace("list_", "")], words))
    except (ValueError, OverflowError):
        raise InputError(
            f"the attribute {attribute.name} is declared {attribute.type}, and is given {words}"
        ) from None
    if attribute.type.startswith("list_"):
        return [values] if attribute.type == "list_list_int" else values
    return values[0] if values else None
