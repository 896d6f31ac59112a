"""Writes an operator's two aclnn functions from its OpDef, as CANN's build does."""

import re
from dataclasses import dataclass

from ututil_simulators.host import Attribute, Operator, Parameter
from ututil_simulators.host.names import ge_enumerator, squash
from ututil_simulators.runtime.aclnn.places import Places

_ATTRIBUTE_TYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "string": "char*",
    "list_int": "const aclIntArray*",
    "list_float": "const aclFloatArray*",
    "list_bool": "const aclBoolArray*",
    "list_list_int": "const aclIntArray*",
}
_ARRAYS = {"float32": "aclFloatArray", "bool": "aclBoolArray"}
_SECOND_HALF = "(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream)"


@dataclass(frozen=True)
class Generated:
    function: str  # aclnnAddCustom
    operator: Operator
    version: int = 0  # aclnnXxxV2 has the inputs and attributes of Version(2) too

    @property
    def inputs(self) -> list[Parameter]:
        return [each for each in self.operator.inputs if each.version <= self.version]

    @property
    def attrs(self) -> list[Attribute]:
        return [each for each in self.operator.attrs if each.version <= self.version]

    @property
    def outputs(self) -> list[Parameter]:
        """An output that is named like an input is that input."""
        inputs = {each.name for each in self.operator.inputs}
        return [each for each in self.operator.outputs if each.name not in inputs]

    def parameters(self) -> list[tuple[str, str]]:
        """The C++ type of each, and its name in the OpDef."""
        return [
            *((f"const {_class_of(each)}*", each.name) for each in self.inputs),
            *((_ATTRIBUTE_TYPES[each.type], each.name) for each in self.attrs),
            *((f"const {_class_of(each)}*", each.name) for each in self.outputs),
        ]

    def header(self) -> str:
        return (
            '#pragma once\n#include "aclnn/acl_meta.h"\n'
            f'extern "C" {self._first_half()};\nextern "C" aclnnStatus {self.function}{_SECOND_HALF};\n'
        )

    def source(self) -> str:
        operator = self.operator
        # The OpDef's names are any text, so the variables are numbered.
        names = {name: f"argument{place}" for place, (_, name) in enumerate(self.parameters())}
        lines = [f'ututil::opdev::Generated call("{self.function}");']
        lines += [
            f'call.Require({names[each.name]}, "{_identifier(each.name)}");'
            for each in (*self.inputs, *self.outputs)
            if each.kind != "optional"
        ]
        lines += [_pass_input(each, names) for each in operator.inputs]
        lines += [f"call.Attr({names.get(each.name, 'nullptr')});" for each in operator.attrs]
        inputs = [each.name for each in operator.inputs]
        lines += [
            f"call.InPlace({inputs.index(each.name)});"
            if each.name in inputs
            else f"call.Output({names[each.name]});"
            for each in operator.outputs
        ]
        lines.append(f'return call.Finish("{operator.name}", workspaceSize, executor);')
        body = "".join(f"    {line}\n" for line in lines)
        return (
            '#include "ututil/generated.h"\n'
            f'extern "C" {self._first_half()}\n{{\n{body}}}\n'
            f'extern "C" aclnnStatus {self.function}{_SECOND_HALF}\n'
            "{\n    return CommonOpExecutorRun(workspace, size, executor, stream);\n}\n"
        )

    def _first_half(self) -> str:
        own = "".join(
            f"{kind} argument{place} /* {_identifier(name)} */, "
            for place, (kind, name) in enumerate(self.parameters())
        )
        own += "uint64_t* workspaceSize, aclOpExecutor** executor"
        return f"aclnnStatus {self.function}GetWorkspaceSize({own})"


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _class_of(parameter: Parameter) -> str:
    if parameter.given_as == "array":
        return _ARRAYS.get("".join(parameter.dtypes[:1]), "aclIntArray")
    tensors = "aclTensorList" if parameter.kind == "dynamic" else "aclTensor"
    return {"scalar": "aclScalar", "scalar_list": "aclScalarList"}.get(parameter.given_as, tensors)


def _pass_input(parameter: Parameter, names: dict[str, str]) -> str:
    name = names.get(parameter.name)
    if name is None or parameter.given_as == "tensor":
        return f"call.Input({name or 'nullptr'}, {int(parameter.takes_strides)});"
    only = set(parameter.dtypes) if parameter.given_as == "array" else set()
    dtype = parameter.to_dtype or (only.pop() if len(only) == 1 else "undefined")
    return f"call.Input({name}, ge::{ge_enumerator(dtype)}, {names.get(parameter.to_input, 'nullptr')});"


def find_generated(places: Places, name: str) -> Generated | None:
    """For a function such as aclnnAddCustom, or its header aclnn_add_custom.h. Raises InputError."""
    stem = squash(name.removesuffix(".h").removesuffix("GetWorkspaceSize"))
    parts = re.fullmatch(r"aclnn(inner)?(\w+?)(v\d+)?", stem)
    if not parts:
        return None
    prefix, suffix = "aclnnInner" if parts[1] else "aclnn", parts[3] or ""
    if operator := places.operator(parts[2] + suffix):
        return Generated(prefix + operator.name, operator)
    if suffix and (operator := places.operator(parts[2])):
        version = int(suffix[1:])
        if version in [each.version for each in operator.inputs] + [each.version for each in operator.attrs]:
            return Generated(f"{prefix}{operator.name}V{version}", operator, version)
    return None
