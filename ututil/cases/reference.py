"""Asking a case's golden about inputs of our own making."""

import contextlib
import math
import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ututil.cases.case import Call, Case, TensorSpec, map_slots, specs
from ututil.cases.data import as_tensor, make_inputs
from ututil.cases.golden import call_golden, to_double
from ututil_dumps.base.errors import InputError
from ututil_simulators.launch import Tensor, flatten

Arrays = Mapping[str, np.ndarray]  # by tensor name


def input_arrays(case: Case, seed: int) -> dict[str, np.ndarray]:
    return {tensor.name: np.asarray(tensor.data) for tensor in flatten(make_inputs(case, seed))}


def golden_of(case: Case, arrays: Arrays) -> dict[str, np.ndarray]:
    """The golden's outputs for these inputs, whatever their shapes and dtypes. Raises InputError."""

    def given(spec: TensorSpec) -> TensorSpec:
        return replace(spec, dtype=arrays[spec.name].dtype, shape=arrays[spec.name].shape)

    def blank(spec: TensorSpec) -> Tensor:
        return as_tensor(spec, np.zeros(spec.shape, spec.dtype))

    case = replace(case, inputs=map_slots(given, case.inputs))
    # Copies, because a golden may change its inputs.
    inputs = map_slots(lambda spec: as_tensor(spec, arrays[spec.name].copy(order="K")), case.inputs)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        results = call_golden(Call(case, inputs, map_slots(blank, case.outputs)))
    pairs = zip(specs(case.outputs), results, strict=True)
    return {spec.name: values for spec, values in pairs if values is not None}


def precise_golden_of(case: Case, arrays: Arrays) -> dict[str, np.ndarray]:
    """The same, with the golden told that every floating tensor is float64."""
    outputs = map_slots(
        lambda spec: replace(spec, dtype=to_double(np.zeros(0, spec.dtype)).dtype), case.outputs
    )
    return golden_of(
        replace(case, outputs=outputs), {name: to_double(values) for name, values in arrays.items()}
    )


def golden_in_shape(case: Case, arrays: Arrays, names: tuple[str, ...], picked: np.ndarray) -> Arrays:
    """The golden's outputs where the named inputs hold their elements at the flat positions `picked`."""
    outputs = map_slots(
        lambda spec: replace(spec, shape=picked.shape) if spec.name in names else spec, case.outputs
    )
    inputs = {
        name: values.reshape(-1).take(picked, mode="wrap") if name in names else values
        for name, values in arrays.items()
    }
    return precise_golden_of(replace(case, outputs=outputs), inputs)


def alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Equal but for the last bits, which NumPy's vector and scalar loops may round apart."""
    return first.shape == second.shape and np.allclose(
        to_double(first), to_double(second), 1e-6, 0, equal_nan=True
    )


def is_elementwise(case: Case, arrays: Arrays, names: tuple[str, ...]) -> bool:
    """Whether each element of every output depends only on the same element of the named inputs."""
    shape, some = (2, 3, 5), np.array([29, 3, 17, 4, 11, 0, 22])
    # A prime step, so that the few elements come from all over the inputs.
    positions = np.arange(math.prod(shape)) * 7919
    with contextlib.suppress(InputError, IndexError):
        whole = golden_in_shape(case, arrays, names, positions.reshape(shape))
        part = golden_in_shape(case, arrays, names, positions[some])
        return bool(whole) and all(
            values.shape == shape and alike(values.reshape(-1)[some], part[name])
            for name, values in whole.items()
        )
    return False
