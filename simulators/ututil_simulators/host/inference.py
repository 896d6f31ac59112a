"""Runs an operator's InferShape and InferDataType."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_simulators.host.arguments import LIKE_ND, in_order, match_attrs, match_inputs
from ututil_simulators.host.names import from_ge_type
from ututil_simulators.host.opdef import Operator, Parameter
from ututil_simulators.host.protocol import Output, encode_call, refusal, run_host
from ututil_simulators.launch import Argument, Launch, Tensor, flatten

_COUNT_ATTRIBUTES = ("num_split", "num", "N")  # those that say how long a list of outputs is
_UNWANTED = Tensor("unwanted", parse_dtype("float32"), ())


class Inferred(NamedTuple):
    """What the host code says of one output tensor. None where it says nothing."""

    name: str
    dtype: str | None  # from InferDataType, or else the only one that the OpDef allows with these inputs
    shape: tuple[int, ...] | None  # a size is negative where only the kernel can tell it


def infer_outputs(operator: Operator, launch: Launch) -> list[list[Inferred]]:
    """For each output of the OpDef, its tensors. Raises Refusal.

    Of the launch, only the chip, the inputs and the attributes must be set, and an input needs data only if
    the operator depends on its values. If it has outputs, they give the names and the lengths of lists.
    """
    inputs, rows = match_inputs(operator, launch.inputs)
    attrs = match_attrs(operator, launch.attrs)
    groups = []
    if flatten(launch.outputs):
        groups = [flatten([each]) for each in in_order(operator, "output", launch.outputs)]
        names = [[tensor.name for tensor in group] for group in groups]
    else:
        names = [_names(operator, each, inputs, attrs) for each in operator.outputs]
    # CANN's functions see every output that is not a list, whether or not the caller wants it.
    counts = [
        len(group) if each.kind == "dynamic" else 1
        for each, group in zip(operator.outputs, names, strict=True)
    ]
    said = []
    if operator.infers:
        # Some functions keep the dtype that an output already has.
        typed: list[Argument] = [
            [Tensor(each.name, each.dtype, ()) for each in group] or [_UNWANTED] * count
            for group, count in zip(groups, counts, strict=False)
        ]
        call = encode_call(
            operator, replace(launch, inputs=inputs, outputs=typed), attrs, None if typed else counts
        )
        answers = run_host(operator.library, "infer", call)
        if answers.status:
            raise refusal(answers, "inference")
        said = answers.outputs
    results, start = [], 0
    for parameter, group, count in zip(operator.outputs, names, counts, strict=True):
        allowed = {parameter.dtypes[row] for row in rows if parameter.dtypes}
        only = allowed.pop() if len(allowed) == 1 else None
        answered = said[start : start + count] or [Output()] * count
        results.append(
            [
                Inferred(name, from_ge_type(each.dtype) if each.dtype else only, each.shape)
                for name, each in zip(group, answered, strict=False)
            ]
        )
        start += count
    return results


def inferred_tensors(operator: Operator, launch: Launch) -> list[Argument]:
    """Outputs for a launch that has none. Raises InputError where the host code does not settle one."""
    arguments: list[Argument] = []
    for parameter, group in zip(operator.outputs, infer_outputs(operator, launch), strict=True):
        tensors = [_tensor(operator, each) for each in group]
        arguments.append(tensors if parameter.kind == "dynamic" else next(iter(tensors), None))
    return arguments


def disagreements(operator: Operator, launch: Launch) -> list[str]:
    """How the launch's outputs differ from what the host code infers. Raises Refusal."""
    if not operator.infers or not operator.outputs:
        return []
    found = []
    given = in_order(operator, "output", launch.outputs)
    for parameter, argument, group in zip(
        operator.outputs, given, infer_outputs(operator, launch), strict=True
    ):
        for tensor, inferred in zip(flatten([argument]), group, strict=True):
            if inferred.dtype not in (None, tensor.dtype.name):
                found.append(
                    f"{tensor.name} is {tensor.dtype.name}, but InferDataType gives {inferred.dtype}"
                )
            shape = tensor.shape if tensor.ori_shape is None else tensor.ori_shape
            is_comparable = tensor.ori_shape is not None or tensor.format in LIKE_ND
            if (
                inferred.shape is not None
                and is_comparable
                and not parameter.computed_shape
                and not _fits(shape, inferred.shape)
            ):
                found.append(
                    f"{tensor.name} has shape {list(shape)}, but InferShape gives {list(inferred.shape)}"
                )
    return found


def _fits(shape: Sequence[int], inferred: Sequence[int]) -> bool:
    if tuple(inferred) == (-2,):  # any rank
        return True
    if len(shape) != len(inferred):
        return (
            len(shape) + len(inferred) == 1 and math.prod((*shape, *inferred)) == 1
        )  # a scalar, or one element
    return all(wanted < 0 or size == wanted for size, wanted in zip(shape, inferred, strict=True))


def _names(
    operator: Operator, output: Parameter, inputs: Sequence[Argument], attrs: Sequence[object]
) -> list[str]:
    suffix = "_out" * any(each.name == output.name for each in operator.inputs)
    if output.kind != "dynamic":
        return [output.name + suffix]
    named = dict(zip((each.name for each in operator.attrs), attrs, strict=True))
    counts = [len(each) for each in inputs if isinstance(each, list) and each]
    counts += [count for name in _COUNT_ATTRIBUTES if isinstance(count := named.get(name), int) and count > 0]
    if not counts:
        raise InputError(
            f"nothing says how many tensors {operator.name}'s list {output.name} has; give the outputs"
        )
    return [f"{output.name}{index}{suffix}" for index in range(counts[0])]


def _tensor(operator: Operator, inferred: Inferred) -> Tensor:
    name, dtype, shape = inferred
    if shape is not None and dtype is not None and min(shape, default=0) >= 0:
        return Tensor(name, parse_dtype(dtype), shape)
    if operator.inference_error:
        cause = f"its inference does not build:\n{operator.inference_error}"
    elif shape is None:
        cause = "no InferShape sets its shape"
    elif dtype is None:
        cause = "no InferDataType sets its dtype, and the OpDef allows several"
    else:
        cause = f"InferShape leaves its shape open, as {list(shape)}"
    raise InputError(f"give the output {name} of {operator.name}, since {cause}")
