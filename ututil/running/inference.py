"""A case and its operator's InferShape and InferDataType: they supply its outputs, or judge them."""

from dataclasses import replace

from ututil.cases.case import Case, TensorSpec, map_slots, specs
from ututil.cases.data import as_tensor, make_inputs
from ututil.running.launching import core_count, find_target
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_simulators.chips import Chip
from ututil_simulators.host import Operator, inferred_tensors
from ututil_simulators.host.inference import disagreements
from ututil_simulators.launch import Launch, Tensor


def with_outputs(case: Case, settings: Settings, chip: Chip, seed: int) -> Case:
    """The case with the outputs that the host code infers, if it lists none. Raises Refusal."""
    if case.outputs or not case.inputs:
        return case
    target = find_target(case, settings, chip)
    operator = target.operator
    if operator is None or not operator.outputs:
        if case.expect.outcome != "success":
            return case
        source = f"{operator.name} declares none" if operator else "no host code infers them"
        raise InputError(f"the case has no outputs and {source}, so there is nothing to compare")
    needs_values = any(each.value_depend for each in operator.inputs)
    inputs = make_inputs(case, seed) if needs_values else map_slots(as_tensor, case.inputs)
    launch = Launch(target.kernel, chip, core_count(case, target, settings, chip), inputs, [], case.attrs)
    taken = {spec.name for spec in specs(case.inputs)}

    def spec(tensor: Tensor) -> TensorSpec:
        name = f"{tensor.name}_out" if tensor.name in taken else tensor.name
        declared = {"name": tensor.name, "dtype": tensor.dtype.name, "shape": tensor.shape, "format": "ND"}
        return TensorSpec(name, tensor.dtype, tensor.shape, declared=declared)

    outputs = inferred_tensors(operator, launch)
    return replace(
        case,
        outputs=[
            list(map(spec, each)) if isinstance(each, list) else None if each is None else spec(each)
            for each in outputs
        ],
    )


def inference_findings(operator: Operator, launch: Launch) -> list[Finding]:
    """`launch` has the case's own tensors. Raises Refusal."""
    fix = "Correct the case, or the function: in a graph, the output is allocated as the function says."
    return [
        Finding(kind="inference", message=message, fix=fix) for message in disagreements(operator, launch)
    ]


def inference_notes(operator: Operator | None) -> list[str]:
    if operator is None or operator.inference_error is None:
        return []
    cause = operator.inference_error.partition("\n")[0]
    return [f"the outputs were not checked against InferShape, which does not build: {cause}"]
