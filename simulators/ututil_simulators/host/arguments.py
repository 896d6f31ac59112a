"""Puts a case's tensors and attributes in the OpDef's order, and refuses what the OpDef does not allow."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ututil_dumps.base.dtypes import element_type, parse_dtype
from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.host.names import squash
from ututil_simulators.host.opdef import (
    INVALID_PARAMETER,
    MISSING_TENSOR,
    Attribute,
    Operator,
    Parameter,
    Refusal,
)
from ututil_simulators.launch import Argument, Tensor, flatten

MAX_RANK = 25  # what a gert::Shape holds
# Unless an OpDef asks for strict formats, aclnn takes these for one another.
LIKE_ND = {"ND", "NCHW", "NHWC", "DHWCN", "NCDHW", "NCL"}
_ATTRIBUTE_TYPES = {
    "int": int,
    "float": float,
    "bool": bool,
    "string": str,
    "list_int": list[int],
    "list_float": list[float],
    "list_bool": list[bool],
    "list_list_int": list[list[int]],
}


class Matched(NamedTuple):
    inputs: list[Argument]
    outputs: list[Argument]
    combination: int  # which of the OpDef's dtype and format combinations they are


def match_tensors(operator: Operator, inputs: Sequence[Argument], outputs: Sequence[Argument]) -> Matched:
    parameters = (*operator.inputs, *operator.outputs)
    arguments = [*in_order(operator, "input", inputs), *in_order(operator, "output", outputs)]
    given = _given(parameters, arguments)
    rows = _combinations(operator, given)
    combination = max(
        rows, key=lambda row: sum(each.formats[row : row + 1] == (t.format,) for each, t in given)
    )

    def as_declared(parameter: Parameter, argument: Argument) -> Argument:
        if isinstance(argument, list):
            return [each for tensor in argument for each in flatten([as_declared(parameter, tensor)])]
        if argument is None or not parameter.formats or argument.format == parameter.formats[combination]:
            return argument
        return replace(
            argument, format=parameter.formats[combination], ori_format=argument.ori_format or argument.format
        )

    arguments = list(map(as_declared, parameters, arguments))
    return Matched(arguments[: len(operator.inputs)], arguments[len(operator.inputs) :], combination)


def match_inputs(operator: Operator, inputs: Sequence[Argument]) -> tuple[list[Argument], list[int]]:
    """The inputs in order, and the combinations that they leave open."""
    arguments = in_order(operator, "input", inputs)
    return arguments, _combinations(operator, _given(operator.inputs, arguments))


def _given(parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> list[tuple[Parameter, Tensor]]:
    for parameter, argument in zip(parameters, arguments, strict=True):
        if not argument and parameter.kind != "optional":
            raise Refusal(f"{parameter.name} is required, and was not given", "OpDef", MISSING_TENSOR)
        for tensor in flatten([argument]):
            if len(tensor.shape) > MAX_RANK:
                raise Refusal(f"{parameter.name} has over {MAX_RANK} dimensions", "OpDef", INVALID_PARAMETER)
    return [
        (each, tensor)
        for each, argument in zip(parameters, arguments, strict=True)
        for tensor in flatten([argument])
    ]


def in_order(operator: Operator, side: str, given: Sequence[Argument]) -> list[Argument]:
    """By name if every tensor has a declared one, and otherwise by position."""
    parameters = operator.inputs if side == "input" else operator.outputs
    groups = _by_name(parameters, flatten(given))
    if groups and len(given) == len(parameters) and None not in given and _leaves_gap(parameters, groups):
        groups = None  # one argument for each parameter, whatever its names suggest
    if groups is None:
        groups = [flatten([argument]) for argument in given]
        lists = [index for index, parameter in enumerate(parameters) if parameter.kind == "dynamic"]
        if len(lists) == 1 and (spare := len(groups) - len(parameters)) > 0:
            span = slice(lists[0], lists[0] + spare + 1)
            groups[span] = [flatten(groups[span])]
        groups += [[]] * (len(parameters) - len(groups))
    if len(groups) > len(parameters) or any(
        len(group) > 1 and parameter.kind != "dynamic"
        for parameter, group in zip(parameters, groups, strict=True)
    ):
        raise InputError(
            f"the case's {side}s ({', '.join(tensor.name for tensor in flatten(given))}) do not fit "
            f"those of {operator.name} ({', '.join(parameter.name for parameter in parameters)})"
        )
    return [
        group if parameter.kind == "dynamic" else next(iter(group), None)
        for parameter, group in zip(parameters, groups, strict=True)
    ]


def _leaves_gap(parameters: Sequence[Parameter], groups: list[list[Tensor]]) -> bool:
    return any(each.kind != "optional" and not group for each, group in zip(parameters, groups, strict=True))


def _by_name(parameters: Sequence[Parameter], tensors: list[Tensor]) -> list[list[Tensor]] | None:
    groups: dict[str, list[Tensor]] = {parameter.name: [] for parameter in parameters}
    lists = [parameter.name for parameter in parameters if parameter.kind == "dynamic"]
    for tensor in tensors:
        # An output in place of the input x is called x_out, and the tensors of the list x are x0, x1, ...
        names = [name for name in (tensor.name, tensor.name.removesuffix("_out")) if name in groups]
        names += sorted(
            (name for name in lists if re.fullmatch(rf"{re.escape(name)}_?\d+(_out)?", tensor.name)),
            key=len,
            reverse=True,
        )
        if not names:
            return None
        groups[names[0]].append(tensor)
    return list(groups.values())


def _combinations(operator: Operator, given: list[tuple[Parameter, Tensor]]) -> list[int]:
    def fits(declared: str, actual: str) -> bool:
        return declared == actual or (not operator.strict_formats and {declared, actual} <= LIKE_ND)

    for parameter, tensor in given:
        if parameter.dtypes and tensor.dtype.name not in parameter.dtypes:
            raise _not_allowed(parameter.name, f"is {tensor.dtype.name}", parameter.dtypes)
        if parameter.formats and not any(fits(declared, tensor.format) for declared in parameter.formats):
            raise _not_allowed(parameter.name, f"has format {tensor.format}", parameter.formats)
    count = (
        max((len(each.dtypes or each.formats) for each in (*operator.inputs, *operator.outputs)), default=0)
        or 1
    )
    rows = [
        row
        for row in range(count)
        if all(
            (not each.dtypes or each.dtypes[row] == tensor.dtype.name)
            and (not each.formats or fits(each.formats[row], tensor.format))
            for each, tensor in given
        )
    ]
    if not rows:
        plain = all(tensor.format == "ND" for _, tensor in given)
        call = ", ".join(f"{t.name} {t.dtype.name}{'' if plain else f' {t.format}'}" for _, t in given)
        raise Refusal(f"no declared combination has {call}", "OpDef", INVALID_PARAMETER)
    return rows


def _not_allowed(name: str, fact: str, allowed: Sequence[str]) -> Refusal:
    return Refusal(
        f"{name} {fact}, and may be {', '.join(dict.fromkeys(allowed))}", "OpDef", INVALID_PARAMETER
    )


def match_attrs(operator: Operator, given: Mapping[str, Any] | Sequence[Any]) -> list[Any]:
    """A value for each attribute, in order and of its declared type."""
    names = [attribute.name for attribute in operator.attrs]
    if not isinstance(given, Mapping):
        if len(given) > len(names):
            raise InputError(f"{operator.name} has {len(names)} attributes, but the case gives {len(given)}")
        given = dict(zip(names, given, strict=False))
    # aclnn's functions spell dst_type as dstType, and case files follow either.
    spellings = {squash(name): name for name in names}
    given = {name if name in names else spellings.get(squash(name), name): given[name] for name in given}
    for name in given:
        if name not in names:
            raise InputError(f"{operator.name} has no attribute {name!r}.{did_you_mean(name, names)}")
    return [_attribute_value(attribute, given.get(attribute.name)) for attribute in operator.attrs]


def _attribute_value(attribute: Attribute, value: Any) -> Any:
    kind: Any = _ATTRIBUTE_TYPES[attribute.type]
    if value is None:
        if attribute.required:
            raise Refusal(
                f"the attribute {attribute.name} is required, and was not given", "OpDef", MISSING_TENSOR
            )
        return kind() if attribute.default is None else attribute.default
    try:
        if attribute.type == "int" and isinstance(value, str):
            return element_type(parse_dtype(value)).cann_number
        plain = msgspec.to_builtins(value, enc_hook=lambda each: np.asarray(each).tolist())
        converted = msgspec.convert(plain, kind, strict=attribute.type != "bool")
        if attribute.type in ("int", "list_int"):
            np.array(converted, np.int64)  # refuses what does not fit
        return converted
    except (InputError, msgspec.ValidationError, OverflowError, RecursionError):
        raise InputError(
            f"the attribute {attribute.name} is declared {attribute.type}, but the case gives {value!r:.80}"
        ) from None
