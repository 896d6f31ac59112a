"""An ATK call that goes through its aclnn function, because that does more than launch the kernel."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ututil.cases import api_call
from ututil.cases.case import Case, NotForKernel, Random, Slot, TensorSpec, map_slots, specs
from ututil.cases.production.assets import leaves
from ututil.cases.production.calls import Parameter
from ututil.cases.production.declared import rule_for_coarsest_input
from ututil.cases.production.executors import Named
from ututil.cases.production.layer import argument_key, is_tensor
from ututil_dumps.base.dtypes import is_floating
from ututil_dumps.base.errors import InputError
from ututil_simulators.runtime.aclnn.signature import Formal, Signature

NO_CHIP_STATED = "ATK's files do not say which chips a call is for"
_FORMAT = "format"  # an argument for the executor, not for the function
_FORMAT_BY_RANK = {3: "NCL", 4: "NCHW", 5: "NCDHW"}  # as PyTorch hands them over
_OUTPUT = re.compile(r"(out|output|result|y)(optional)?|.+out", re.I)
_OUTPUT_GRADIENT = re.compile(r"grad_?out", re.I)  # an input, in spite of its name


def _fits(formal: Formal, value: Any) -> bool:
    if value is None:
        return formal.type.startswith("acl") or formal.type == "char"
    if formal.has_tensors or is_tensor(value):
        is_list = isinstance(value, list | tuple)
        return is_tensor(value) and formal.type == ("aclTensorList" if is_list else "aclTensor")
    if isinstance(value, list | tuple):
        return formal.type.endswith(("Array", "List"))
    return isinstance(value, str) == (formal.type == "char")


def _is_output(formal: Formal) -> bool:
    return formal.has_tensors and bool(
        _OUTPUT.fullmatch(formal.name) and not _OUTPUT_GRADIENT.match(formal.name)
    )


def places_in(signature: Signature, arguments: Named) -> list[int | None]:
    """For each parameter, its argument. ATK passes them in order, and adds the outputs. Those have None."""
    left = [place for place, (name, _) in enumerate(arguments) if name != _FORMAT]
    places: list[int | None] = []
    for number, formal in enumerate(signature.parameters):
        later = [argument_key(each.name) for each in signature.parameters[number + 1 :]]
        is_for_later = bool(left) and _is_output(formal) and argument_key(arguments[left[0]][0]) in later
        if left and _fits(formal, arguments[left[0]][1]) and not is_for_later:
            places.append(left.pop(0))
        elif formal.has_tensors:
            places.append(None)
        else:
            raise NotForKernel(f"no argument of the case fits {formal.name} of {signature.function}")
    if spare := [arguments[place][0] or "an argument" for place in left if arguments[place][1] is not None]:
        raise NotForKernel(f"{signature.function} has no parameter for {', '.join(spare)}")
    return places


def _written(signature: Signature, places: Sequence[int | None], count: int) -> list[int]:
    """The parameters that the golden's results belong to, if it gives `count` of them."""
    formals = list(enumerate(signature.parameters))
    added = [number for number, _ in formals if places[number] is None]
    updated = [number for number, each in formals if each.has_tensors and each.name.endswith("Ref")]
    given = [number for number, each in formals if _is_output(each) and number not in added]
    first = [0] * signature.function.startswith("aclnnInplace")
    needed = [number for number in added if not signature.parameters[number].name.endswith("Optional")]
    choices = [added, sorted({*added, *updated}), needed] if added else [updated or first, given[-count:]]
    for choice in choices:
        if len(choice) == count:
            return choice
    raise NotForKernel(f"the golden does not give the outputs of {signature.function} one for one")


def _value(formal: Formal, value: Any, declared: np.dtype | None) -> Any:
    def scalar(number: Any) -> np.ndarray:
        """In the dtype that the file gives, if that holds it."""
        plain = np.array(number)
        with np.errstate(all="ignore"):
            typed = plain.astype(declared or plain.dtype)
        return typed if typed.item() == number or number != number else plain

    if formal.type.endswith("Array") and not isinstance(value, list | tuple):
        return [value] if value is not None else None if formal.name.endswith("Optional") else []
    if value is None or not formal.type.startswith("aclScalar"):
        return value
    return scalar(value) if formal.type == "aclScalar" else list(map(scalar, leaves(value)))


class Routed(NamedTuple):
    case: Case  # without a golden
    places: Sequence[int | None]  # the argument that each of its inputs is
    expected: list[np.ndarray]


def through_function(
    case: Case,
    signature: Signature,
    sent: Named,
    parameters: Sequence[Parameter],
    results: Any,
    unwidened: Callable[[], Any],
    has_formats: bool,
) -> Routed:
    """`sent` are the arguments as the executors leave them, and `results` what the golden gives for them."""
    places, formals = places_in(signature, sent), signature.parameters
    is_one_list = [each.type for each, place in zip(formals, places, strict=True) if place is None] == [
        "aclTensorList"
    ]
    is_one_list |= None not in places and formals[0].type == "aclTensorList"

    def grouped(given: Any) -> list[list[Any]]:
        several = isinstance(given, list | tuple) and not is_one_list
        return [list(leaves(each)) for each in (given if several else [given])]

    groups = grouped(results)
    if not all(isinstance(each, np.ndarray) for each in leaves(groups)):
        raise NotForKernel("the golden gives something else than tensors")
    written = _written(signature, places, len(groups))
    stated = str(dict(sent).get(_FORMAT) or "").upper()
    has_formats = stated != "ND" if stated else has_formats

    def slot(formal: Formal, arrays: Sequence[np.ndarray], dtypes: Sequence[np.dtype] | None = None) -> Slot:
        """An input, unless it has `dtypes`."""
        made = [
            TensorSpec(
                f"{formal.name}_{index}" if formal.type == "aclTensorList" else formal.name,
                dtypes[index] if dtypes else each.dtype,
                each.shape,
                Random() if dtypes else each,
                _FORMAT_BY_RANK.get(each.ndim, "ND") if has_formats else "ND",
            )
            for index, each in enumerate(arrays)
        ]
        return made if formal.type == "aclTensorList" else made[0]

    slots: dict[int, Slot] = {
        number: slot(formal, list(leaves(sent[place][1])))
        for number, (formal, place) in enumerate(zip(formals, places, strict=True))
        if formal.has_tensors and place is not None and sent[place][1] is not None
    }
    case = replace(case, inputs=list(slots.values()), prepare=None)
    own_places = [places[number] for number in slots]
    dtypes = _output_dtypes(case, groups, lambda: grouped(unwidened()))
    outputs: list[Slot] = []
    for number, group, own in zip(written, groups, dtypes, strict=True):
        if number in slots:
            if [each.shape for each in group] != [spec.shape for spec in specs([slots[number]])]:
                raise NotForKernel(f"the golden's result has not the shape of {formals[number].name}")
            outputs += map_slots(_in_place, [slots[number]])
        else:
            outputs.append(slots.setdefault(number, slot(formals[number], group, own)))
    if not case.rule:
        outputs = map_slots(lambda spec: replace(spec, rule=rule_for_coarsest_input(case, spec)), outputs)

    arguments = [
        map_slots(lambda spec: api_call.Named(spec.name), [slots.get(number)])[0]
        if formal.has_tensors or place is None
        else _value(formal, sent[place][1], _declared(parameters, sent[place][0], place))
        for number, (formal, place) in enumerate(zip(formals, places, strict=True))
    ]
    call = api_call.ApiCall(signature, tuple(arguments))
    case = replace(case, outputs=outputs, api=call, skip_if_refused=NO_CHIP_STATED)
    return Routed(case, own_places, list(leaves(groups)))


def _declared(parameters: Sequence[Parameter], name: str, place: int) -> np.dtype | None:
    candidates = parameters if name else parameters[place:]
    return next((each.dtype for each in candidates if each.name == name), None)


def _in_place(spec: TensorSpec) -> TensorSpec:
    return TensorSpec(f"{spec.name}_out", spec.dtype, spec.shape, format=spec.format, in_place_of=spec.name)


def _output_dtypes(
    case: Case, groups: list[list[np.ndarray]], unwidened: Callable[[], list[list[np.ndarray]]]
) -> list[list[np.dtype]]:
    """Those that the golden gives for the inputs as they are. PyTorch lacks some functions for halves."""
    halves = [
        spec.dtype for spec in specs(case.inputs) if is_floating(spec.dtype) and spec.dtype.itemsize < 4
    ]
    if halves:
        with contextlib.suppress(InputError):
            return [[each.dtype for each in group] for group in unwidened()]
    return [
        [halves[0] if halves and each.dtype == np.float32 else each.dtype for each in group]
        for group in groups
    ]
