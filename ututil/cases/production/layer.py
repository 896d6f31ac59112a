"""When a call of an aclnn function is one launch of the operator's kernel, and with which arguments."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ututil.cases.case import NotForKernel, Slot, TensorSpec
from ututil.cases.discovery import squash
from ututil.cases.production.executors import Named
from ututil.cases.production.subject import Subject, member_name
from ututil_dumps.base.dtypes import is_floating
from ututil_simulators.host import Attribute, Operator, Parameter
from ututil_simulators.toolchain.source import read_source

# These leave a contiguous tensor of a dtype that the kernel takes as it is.
_HARMLESS = {"Contiguous", "ViewCopy", "Cast", "ReFormat", "Fill"}  # Fill answers for an empty tensor
_OTHER_NAMES = {
    "axis": "dim",
    "axes": "dim",
    "dims": "dim",
    "dimension": "dim",
    "keepdims": "keepdim",
    "epsilon": "eps",
}
_FIRST = {"", "self", "input", "x", "x1"}
_SECOND = {"", "other", "y", "x2"}


class NeedsFunction(NotForKernel):
    """A call that is more than a launch of the kernel."""


@dataclass(frozen=True)
class Layer:
    function: str
    is_generated: bool  # from the OpDef, so its parameters are the inputs and then the attributes


def find_layer(subject: Subject, function: str) -> Layer:
    """Raises NeedsFunction if the function may do more than launch the kernel."""
    files = [path for path in subject.folder.rglob("op_api/**/*.cpp") if "tests" not in path.parts[-5:]]
    texts = [re.sub(r"/\*.*?\*/|//[^\n]*", "", read_source(path), flags=re.S) for path in files]
    own = next(
        (text for text in texts if re.search(rf"\b{re.escape(function)}GetWorkspaceSize\b", text)), None
    )
    if own is None:
        if squash(function) != squash(f"aclnn{subject.operator.name}"):
            raise NeedsFunction(f"{function} is not defined in {subject.folder}")
        return Layer(function, is_generated=True)
    called = set(re.findall(r"\bl0op::(\w+)\s*\(", own)) - _HARMLESS
    called = {each for each in called if not re.fullmatch(r"Is\w*Support\w*", each)}
    # A file that registers this operator alone has only functions that launch its kernel.
    launchers = [
        text for text in texts if re.findall(r"OP_TYPE_REGISTER\((\w+)", text) == [subject.operator.name]
    ]
    others = sorted(
        each
        for each in called
        if squash(each) != squash(subject.operator.name) and not any(f"{each}(" in text for text in launchers)
    )
    if others or not called:
        calls = f"calls {', '.join(others[:4])}" if others else "is written by hand"
        raise NeedsFunction(f"{function} {calls}")
    return Layer(function, is_generated=False)


def argument_key(name: str) -> str:
    """The same for an aclnn function's parameter and the OpDef's name for it."""
    key = re.sub(r"(?<=.)(optional|ref|int|double)$", "", squash(name))
    return _OTHER_NAMES.get(key, key)


def is_tensor(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list | tuple) and value else value, np.ndarray)


def _paired(layer: Layer, operator: Operator, arguments: Named) -> dict[str, int]:
    """The place of the argument for each input and attribute that has one."""
    targets: list[Parameter | Attribute] = [*operator.inputs, *operator.attrs]
    if layer.is_generated and len(arguments) == len(targets):
        return {each.name: place for place, each in enumerate(targets)}
    keys = [argument_key(name) for name, _ in arguments]
    places = {
        each.name: keys.index(argument_key(each.name)) for each in targets if argument_key(each.name) in keys
    }
    left = [place for place in range(len(arguments)) if place not in places.values()]
    tensors = [place for place in left if is_tensor(arguments[place][1])]
    values = [place for place in left if place not in tensors and arguments[place][1] is not None]
    inputs = [each.name for each in operator.inputs if each.name not in places and each.kind != "optional"]
    # Where names differ, only an order that leaves no doubt is taken.
    is_binary = len(tensors) == 2 and keys[tensors[0]] in _FIRST and keys[tensors[1]] in _SECOND
    is_backward = len(tensors) == 2 and all(
        re.match("grad|dy", name) for name in (keys[tensors[0]], *inputs[:1])
    )
    is_positional = not any(keys[place] for place in tensors)
    if len(tensors) < 2 or is_binary or is_backward or is_positional or layer.is_generated:
        places |= dict(zip(inputs, tensors, strict=False))
    rest = inputs[len(tensors) :] or [each.name for each in operator.attrs if each.name not in places]
    if len(values) == len(rest) and (len(rest) == 1 or layer.is_generated):
        places |= dict(zip(rest, values, strict=True))
    unused = [
        arguments[place][0] or "an argument" for place in tensors + values if place not in places.values()
    ]
    needed = [each.name for each in operator.inputs if each.kind != "optional"]
    needed += [each.name for each in operator.attrs if each.required]
    if odd := unused + [name for name in needed if name not in places]:
        raise NeedsFunction(
            f"the arguments of {layer.function} are not those of the kernel ({', '.join(odd)})"
        )
    return places


def combinations(operator: Operator, dtypes: dict[str, str]) -> list[int]:
    """The OpDef's combinations in which these inputs have these dtypes."""
    count = max((len(each.dtypes) for each in operator.inputs), default=0)
    given = [each for each in operator.inputs if each.name in dtypes and each.dtypes]
    return [row for row in range(count) if all(each.dtypes[row] == dtypes[each.name] for each in given)]


@dataclass(frozen=True)
class Mapped:
    inputs: list[Slot]
    attrs: dict[str, Any]
    places: Sequence[int | None]  # of the argument that each input is, where that is a tensor
    rows: Sequence[int]  # the OpDef's combinations that fit


def map_arguments(layer: Layer, operator: Operator, arguments: Named) -> Mapped:
    """Raises NotForKernel unless each argument reaches the kernel as it is."""
    places = _paired(layer, operator, arguments)
    values = {name: arguments[place][1] for name, place in places.items()}
    tensors = {name: value for name, value in values.items() if is_tensor(value)}
    members = {name: value if isinstance(value, list | tuple) else [value] for name, value in tensors.items()}
    dtypes = {name: each[0].dtype.name for name, each in members.items()}
    rows = combinations(operator, dtypes)
    if not rows:
        given = ", ".join(dict.fromkeys(dtypes.values()))
        raise NotForKernel(f"the kernel is not declared for {given} on this chip")
    if not layer.is_generated and any(0 in array.shape for each in members.values() for array in each):
        raise NotForKernel(f"{layer.function} handles an empty tensor itself")

    def slot(parameter: Parameter) -> Slot:
        name, value = parameter.name, values.get(parameter.name)
        if value is None:
            return None
        if name not in members:  # a number or a list of them, which the layer puts in a tensor
            arrays = [_as_array(value, name, [parameter.dtypes[row] for row in rows])]
        else:
            arrays = list(members[name])
        layout = parameter.formats[rows[0]] if parameter.formats else "ND"
        is_list = parameter.kind == "dynamic"
        made = [
            TensorSpec(member_name(name, index) if is_list else name, each.dtype, each.shape, each, layout)
            for index, each in enumerate(arrays)
        ]
        return made if is_list else made[0]

    attrs = {each.name: _attribute(each, values[each.name]) for each in operator.attrs if each.name in values}
    own = [places[each.name] if each.name in tensors else None for each in operator.inputs]
    return Mapped(list(map(slot, operator.inputs)), attrs, own, rows)


def _as_array(value: Any, name: str, dtypes: Sequence[str]) -> np.ndarray:
    """Raises NeedsFunction for a number that would make the layer choose a wider dtype."""
    with contextlib.suppress(TypeError, ValueError, OverflowError), np.errstate(all="ignore"):
        given = np.array(value, ndmin=1)
        values = given.astype(dtypes[0])
        if given.size and np.allclose(
            values.astype(float), given, rtol=0.01 * is_floating(values.dtype), atol=0
        ):
            return values
    raise NeedsFunction(f"the kernel's {name} is {dtypes[0]}, which does not hold this value")


def _attribute(attribute: Attribute, value: Any) -> Any:
    if attribute.type == "list_int" and type(value) is int:
        value = [value]
    is_list, is_text = isinstance(value, list | tuple), isinstance(value, str)
    if value is None or (
        is_list == attribute.type.startswith("list")
        and is_text == (attribute.type == "string")
        and not is_tensor(value)
        and not (attribute.type in ("int", "bool") and isinstance(value, float))
    ):
        return int(value) if attribute.type == "int" and value is not None else value
    raise NeedsFunction(f"the kernel's {attribute.name} is a {attribute.type}, and is given another type")
