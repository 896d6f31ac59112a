"""Turns the calls of an ATK json into cases: of the kernel, where the aclnn function only launches it."""

import contextlib
import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ututil.cases.case import Call, Case, NotForKernel, Slot, TensorSpec, map_slots, specs
from ututil.cases.data import make_inputs
from ututil.cases.production.assets import Remembered, in_shape, leaves
from ututil.cases.production.atk_aclnn import NO_CHIP_STATED, Routed, places_in, through_function
from ututil.cases.production.calls import Entry, Parameter, parameters_of, parse_entry, read_entries
from ututil.cases.production.executors import Executors, Named, executor_files, removed_names
from ututil.cases.production.layer import Layer, Mapped, NeedsFunction, find_layer, map_arguments
from ututil.cases.production.selection import Row, select
from ututil.cases.production.subject import Subject, find_subject, member_name, skipped_file
from ututil.cases.production.values import is_varied
from ututil.limits import MAX_DIMENSIONS
from ututil.settings import Settings
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_simulators.launch import Argument, flatten
from ututil_simulators.runtime.aclnn.places import Places
from ututil_simulators.runtime.aclnn.signature import Signature, find_signature

_EXACT_STANDARDS = ("md5", "equal")


@dataclass(frozen=True)
class _Function:
    name: str
    places: Places
    layer: Layer | None  # None if it does more than launch the kernel

    @cached_property
    def _signature(self) -> Signature | None:
        return find_signature(self.places, self.name)

    def signature(self) -> Signature:
        if self._signature is None:
            raise NotForKernel(f"no operator declares the aclnn function {self.name}")
        return self._signature


def _find_function(subject: Subject, name: str, settings: Settings) -> _Function:
    name = name if name.startswith("acl") else f"aclnn{name}"
    try:
        return _Function(name, subject.places(settings), find_layer(subject, name))
    except NeedsFunction:
        return _Function(name, subject.places(settings), None)


@dataclass(frozen=True)
class _Call:
    subject: Subject
    function: "_Function"
    entry: Entry
    parameters: Sequence[Parameter]
    files: Sequence[Path]

    @property
    def is_exact(self) -> bool:
        return (self.entry.standard or {}).get("acc") in _EXACT_STANDARDS

    def arguments(self, tensors: Sequence[Any]) -> list[tuple[str, Any]]:
        pairs = zip(self.parameters, tensors, strict=True)
        return [(each.name, given if each.is_tensor else each.value) for each, given in pairs]


def load_cases(path: Path, settings: Settings) -> list[Case]:
    entries = read_entries(path)
    functions: dict[str, _Function] = {}
    try:
        subject = find_subject(path, settings)
    except NotForKernel as reason:
        return skipped_file(path, reason)
    files = executor_files(path.parent)
    removed = removed_names(files)
    stem = path.stem.removeprefix("atk_")
    rows = []
    for number, fields in enumerate(entries):
        case = subject.case(f"{stem}_{number}", path)
        try:
            entry = parse_entry(fields)
            case = subject.case(f"{stem}_{number if entry.id is None else entry.id}", path)
            function = entry.aclnn_name or stem
            if function not in functions:
                functions[function] = _find_function(subject, function, settings)
            parameters = parameters_of(entry, random.Random(f"{settings.seed} {case.name}"))
            rows.append(_row(case, _Call(subject, functions[function], entry, parameters, files), removed))
        except NotForKernel as reason:
            rows.append(Row(replace(case, skip=str(reason))))
        except InputError as error:
            rows.append(Row(replace(case, error=f"{path}: case {number + 1} of the file: {error}")))
    return select(rows, settings.seed)


def _row(case: Case, call: _Call, removed: frozenset[str]) -> Row:
    if call.entry.expected_error_msg:
        raise NotForKernel(f"it expects an error of {call.function.name}")
    slots = [each.tensors for each in call.parameters]
    tensors = specs(slots)

    def blank(spec: TensorSpec) -> np.ndarray:
        return np.empty([min(size, 1) for size in spec.shape[:MAX_DIMENSIONS]], spec.dtype)

    # A trial without data, so that the selection has only cases that can run.
    blanks = map_slots(blank, slots)
    sent = [(name, value) for name, value in call.arguments(blanks) if name not in removed]
    if _mapped(call, sent) is None:
        _require_declared(call.subject, tensors)
        signature = call.function.signature()
        if not removed:  # or else only the executors can tell which arguments are left
            places_in(signature, sent)
        case = replace(case, skip_if_refused=NO_CHIP_STATED)
    rule = Rule("exact") if call.is_exact else None
    case = replace(case, rule=rule, prepare=partial(_prepare, call), sources=call.files)
    return Row(
        case,
        sum(math.prod(spec.shape) for spec in tensors),
        tuple(spec.dtype.name for spec in tensors),
        any(map(is_varied, tensors)) and all(spec.nbytes for spec in tensors),
    )


def _mapped(call: _Call, arguments: Named) -> Mapped | None:
    """The kernel's arguments. None if the call must go through its function."""
    if layer := call.function.layer:
        with contextlib.suppress(NeedsFunction):
            return map_arguments(layer, call.subject.operator, arguments)
    return None


def _require_declared(subject: Subject, tensors: Sequence[TensorSpec]) -> None:
    """The function gives other dtypes to an AI CPU, or casts them. Neither says more about the kernel."""
    operator = subject.operator
    declared = {name for each in (*operator.inputs, *operator.outputs) for name in each.dtypes}
    if tensors and declared and tensors[0].dtype.name not in declared:
        raise NotForKernel(f"the kernel is not declared for {tensors[0].dtype.name} on this chip")


def _data(slot: Argument) -> Any:
    return slot and ([each.data for each in slot] if isinstance(slot, list) else slot.data)


@dataclass(frozen=True)
class _Golden:
    executors: Executors
    arguments: Named
    places: Sequence[int | None]  # the argument that each of the kernel's inputs stands for
    widen: bool

    def __call__(self, call: Call) -> list[Any]:
        arguments = list(self.arguments)
        for place, slot in zip(self.places, call.inputs, strict=True):
            if place is not None:
                arguments[place] = arguments[place][0], _data(slot)
        return in_shape(list(leaves(self.executors.results(arguments, self.widen))), call.case)


def _is_same(first: Any, second: Any) -> bool:
    one, other = ([np.asarray(each).tobytes() for each in leaves(side)] for side in (first, second))
    return one == other


def _prepare(call: _Call, case: Case, seed: int) -> Case:
    executors = Executors(case.file.parent, call.files, call.entry, seed)
    given = make_inputs(replace(case, inputs=[each.tensors for each in call.parameters]), seed)
    arguments = call.arguments(list(map(_data, given)))
    sent = executors.for_device(arguments)
    mapped = _mapped(call, sent)
    try:
        results = executors.results(arguments, widen=not call.is_exact)
    except InputError as error:
        if re.search(r"\bnpu\b", str(error)):
            raise NotForKernel(f"its golden needs a device: {error}") from None
        raise
    unwidened = partial(executors.results, arguments, widen=False)
    try:
        case, places, expected = _to_kernel(call, case, seed, mapped, results, unwidened)
    except NeedsFunction:
        has_formats = any(b"ACL_FORMAT_NC" in path.read_bytes() for path in call.files)
        signature = call.function.signature()
        case, places, expected = through_function(
            case, signature, sent, call.parameters, results, unwidened, has_formats
        )
    unchanged = [
        place
        if place is not None and place < len(arguments) and _is_same(arguments[place], sent[place])
        else None
        for place in places
    ]
    golden = _Golden(executors, arguments, unchanged, widen=not call.is_exact)
    arrays = [np.asarray(each.data) for each in flatten(make_inputs(case, seed))]
    return replace(case, golden=Remembered(golden, arrays, in_shape(expected, case)))


def _to_kernel(
    call: _Call, case: Case, seed: int, mapped: Mapped | None, results: Any, unwidened: Any
) -> Routed:
    layer = call.function.layer
    if mapped is None or layer is None:
        raise NeedsFunction
    outputs, expected = _outputs(call, mapped, results, unwidened)
    case = replace(case, inputs=mapped.inputs, outputs=outputs, attrs=mapped.attrs, prepare=None)
    subject, inputs = call.subject, make_inputs(case, seed)
    if subject.operator.outputs:
        case = subject.with_inferred_shapes(case, inputs)
    if not layer.is_generated and not subject.takes(case, inputs):  # its function chooses other shapes
        raise NeedsFunction
    return Routed(case, mapped.places, expected)


def _outputs(call: _Call, mapped: Mapped, results: Any, unwidened: Any) -> tuple[list[Slot], list[Any]]:
    """The outputs have the golden's shapes, and the dtypes that the OpDef gives to these inputs."""
    operator = call.subject.operator
    parameters = operator.outputs or operator.inputs[:1]

    def grouped(given: Any) -> list[list[Any]]:
        if len(parameters) == 1 and parameters[0].kind == "dynamic":
            return [list(leaves(given))]
        return [list(leaves(each)) for each in (given if isinstance(given, list | tuple) else [given])]

    groups = grouped(results)
    if len(groups) != len(parameters) or not all(isinstance(x, np.ndarray) for x in leaves(groups)):
        names = ", ".join(each.name for each in parameters)
        raise NeedsFunction(f"the golden does not give the kernel's outputs ({names}) one for one")
    rows = list(mapped.rows)
    if any(len({each.dtypes[row] for row in rows}) > 1 for each in parameters if each.dtypes):
        own = [group[0].dtype.name for group in grouped(unwidened())]
        rows.sort(
            key=lambda row: -sum(p.dtypes[row] == name for p, name in zip(parameters, own, strict=True))
        )
    slots: list[Slot] = []
    for parameter, group in zip(parameters, groups, strict=True):
        name, is_list = call.subject.output_name(parameter), parameter.kind == "dynamic"
        dtype = parse_dtype(parameter.dtypes[rows[0]]) if parameter.dtypes else group[0].dtype
        layout = parameter.formats[rows[0]] if parameter.formats else "ND"
        made = [
            TensorSpec(member_name(name, index) if is_list else name, dtype, each.shape, format=layout)
            for index, each in enumerate(group)
        ]
        slots.append(made if is_list else made[0])
    return slots, list(leaves(groups))
