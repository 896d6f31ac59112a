"""From a case of the kernel to a call of its aclnn function, with tensors that are not packed."""

import math
from typing import Any

from ututil.cases.api_call import ApiCall, Layout, Named, Strides
from ututil.cases.case import Case, NotForKernel, Slot, map_slots, specs
from ututil.cases.data import as_tensor
from ututil.cases.production.layer import argument_key
from ututil_simulators.chips import Chip
from ututil_simulators.host import Operator
from ututil_simulators.host.arguments import LIKE_ND, in_order, match_attrs
from ututil_simulators.launch import Kernel, flatten
from ututil_simulators.runtime.aclnn.generated import Generated
from ututil_simulators.runtime.aclnn.places import Places, operator_above
from ututil_simulators.runtime.aclnn.signature import Signature, declared_in, signature_of


def _strides(layout: Layout, shape: tuple[int, ...]) -> Strides:
    count, axes = math.prod(shape), range(len(shape))
    if layout == "transposed":
        return Strides(tuple(math.prod(shape[:axis]) for axis in axes), 0, shape[::-1])
    if layout == "gapped":
        return Strides(tuple(2 * math.prod(shape[axis + 1 :]) for axis in axes), 0, (2 * count,))
    return Strides(None, 3, (count + 3,)) if layout == "offset" else Strides(None, 0, None)


def _arguments(signature: Signature, tensors: list[Any], attrs: dict[str, Any]) -> tuple[Any, ...] | None:
    """Tensors go in the OpDef's order, and the rest by name. None if the function takes other things."""
    others = [argument_key(each.name) for each in signature.parameters if not each.has_tensors]
    is_scalar = any(each.type.startswith("aclScalar") for each in signature.parameters)
    if is_scalar or len(signature.parameters) - len(others) != len(tensors) or not set(others) <= set(attrs):
        return None
    given = iter(tensors)
    return tuple(
        next(given) if each.has_tensors else attrs[argument_key(each.name)] for each in signature.parameters
    )


def call_in_layout(case: Case, kernel: Kernel, operator: Operator, chip: Chip, layout: Layout) -> ApiCall:
    """Raises NotForKernel if no function takes the case's arguments, or none of them may have strides."""

    def named(side: str, slots: list[Slot]) -> list[Any]:
        arguments = in_order(operator, side, map_slots(as_tensor, slots))
        return [
            [Named(t.name) for t in each] if isinstance(each, list) else each and Named(each.name)
            for each in arguments
        ]

    generated = Generated(f"aclnn{operator.name}", operator)
    outputs = (
        zip(operator.outputs, named("output", list(case.outputs)), strict=True) if operator.outputs else ()
    )
    tensors = [
        *named("input", list(case.inputs)),
        *(slot for each, slot in outputs if each in generated.outputs),
    ]
    values = match_attrs(operator, case.attrs)
    attrs = {argument_key(each.name): value for each, value in zip(operator.attrs, values, strict=True)}
    places = Places([*filter(None, [operator_above(kernel.path)])], chip, (), {}, ())
    written = sorted(declared_in(places.own_files), key=lambda each: each.function != generated.function)
    free = {spec.name for spec in specs([*case.inputs, *case.outputs]) if spec.format in LIKE_ND}
    if not written:
        given = zip(
            operator.inputs, in_order(operator, "input", map_slots(as_tensor, case.inputs)), strict=True
        )
        free &= {tensor.name for each, slot in given if each.takes_strides for tensor in flatten([slot])}
        if not free:
            raise NotForKernel(
                "the OpDef has no AutoContiguous input, so its aclnn function takes no strides"
            )
    for signature in written or [signature_of(generated)]:
        if (arguments := _arguments(signature, tensors, attrs)) is not None:
            shapes = {spec.name: spec.shape for spec in specs([*case.inputs, *case.outputs])}
            return ApiCall(signature, arguments, {name: _strides(layout, shapes[name]) for name in free})
    raise NotForKernel("no aclnn function of the operator takes just the tensors and attributes of its OpDef")
