"""Turns a TTK row that names an aclnn function into a case. Its cells follow the function's parameters."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ututil.cases.api_call import ApiCall, Named, Strides
from ututil.cases.case import Call, Case, NotForKernel, Slot, TensorSpec, map_slots, specs
from ututil.cases.data import make_inputs
from ututil.cases.discovery import squash
from ututil.cases.golden import as_array
from ututil.cases.production import columns
from ututil.cases.production.assets import Assets, call_with, declared_rule, in_shape, leaves
from ututil.cases.production.executors import map_arrays
from ututil.cases.production.stand_ins import seed_all, to_torch, tool_code
from ututil.cases.production.table import Line, spread
from ututil.cases.production.values import dtype_named, source_of
from ututil_dumps.base.errors import InputError, located
from ututil_simulators.launch import flatten
from ututil_simulators.runtime.aclnn.signature import Signature


@dataclass(frozen=True)
class _Functions:
    """The assets' functions take every parameter of the aclnn function, with torch tensors."""

    assets: Assets
    call: ApiCall

    def _arguments(self, case: Case, arrays: Mapping[str, Any]) -> list[Any]:
        blank = {spec.name: np.zeros(spec.shape, spec.dtype) for spec in specs(case.outputs)}

        def given(argument: Any) -> Any:
            if isinstance(argument, Named):
                return to_torch((blank | dict(arrays))[argument.name])
            return (
                list(map(given, argument)) if isinstance(argument, list) else map_arrays(to_torch, argument)
            )

        return list(map(given, self.call.arguments))

    def _call(self, function: Any, case: Case, arguments: list[Any]) -> Any:
        return call_with(function, arguments, {"use_torch": True, "testcase_name": case.name})

    def golden(self, call: Call) -> list[Any]:
        case = call.case
        with tool_code(self.assets.folder, "in the operator's golden"):
            arguments = self._arguments(case, {tensor.name: tensor.data for tensor in flatten(call.inputs)})
            results = [
                as_array(each)
                for each in leaves(self._call(self.assets.golden, case, arguments))
                if each is not None
            ]
            if len(results) != len(specs(case.outputs)):
                raise InputError(
                    f"it gives {len(results)} outputs, and the row has {len(specs(case.outputs))}"
                )
        return in_shape(results, case)

    def prepare(self, case: Case, seed: int) -> Case:
        """The input function changes the tensors where they lie, or returns them."""
        arrays = {tensor.name: np.asarray(tensor.data) for tensor in flatten(make_inputs(case, seed))}
        with tool_code(self.assets.folder, "the input function failed"):
            arguments = self._arguments(case, arrays)
            seed_all(seed)
            result = self._call(self.assets.make_inputs, case, arguments)
            places = [i for i, each in enumerate(self.call.signature.parameters) if each.has_tensors]
            for place, value in zip(places, result if isinstance(result, list | tuple) else (), strict=False):
                arguments[place] = value
            for place in places:
                pairs = zip(_names(self.call.arguments[place]), leaves(arguments[place]), strict=False)
                arrays |= {name: as_array(value) for name, value in pairs}
        inputs = map_slots(lambda spec: replace(spec, source=arrays[spec.name]), case.inputs)
        return replace(case, inputs=inputs, prepare=None)


def _names(argument: Any) -> list[str]:
    return [each.name for each in (argument if isinstance(argument, list) else [argument]) if each]


def _tensors(line: Line, signature: Signature) -> list[Slot]:
    formals = [each for each in signature.parameters if each.has_tensors]
    shapes = line.shapes("tensor_view_shapes")
    if len(shapes) != len(formals):
        names = ", ".join(each.name for each in formals)
        raise InputError(
            f"tensor_view_shapes has {len(shapes)} items, but {signature.function} takes {names}"
        )
    shapes = [
        [shape] if each.type == "aclTensorList" and isinstance(shape, tuple) else shape
        for each, shape in zip(formals, shapes, strict=True)
    ]
    dtypes, formats = (columns.words(line, f"tensor_{column}", shapes) for column in ("dtypes", "formats"))
    ranges = spread(line.value("input_data_ranges"), shapes, depth=1)

    def tensor(name: str, shape: tuple[int, ...], slot: int, index: int) -> TensorSpec:
        if min(shape, default=0) < 0:
            raise InputError(f"tensor_view_shapes: {name} has the shape {shape}, with a negative size")
        with located("tensor_dtypes"):
            dtype = dtype_named(dtypes[slot][index])
        source = source_of(columns.bounds(ranges[slot][index]), dtype, shape, ends=True)
        return TensorSpec(name, dtype, shape, source, str(formats[slot][index] or "ND").upper())

    return [
        [tensor(f"{each.name}_{index}", member, slot, index) for index, member in enumerate(shape)]
        if isinstance(shape, list)
        else None
        if shape is None
        else tensor(each.name, shape, slot, 0)
        for slot, (each, shape) in enumerate(zip(formals, shapes, strict=True))
    ]


def _strides(line: Line, slots: Sequence[Slot]) -> dict[str, Strides]:
    cells = zip(
        columns.for_each(line.value("tensor_view_strides"), slots, depth=1),
        columns.for_each(line.value("tensor_view_offsets"), slots, depth=0),
        columns.for_each(line.value("tensor_storage_shapes"), slots, depth=1),
        strict=True,
    )
    found = {}
    for spec, (strides, offset, storage) in zip(specs(slots), cells, strict=True):
        try:
            found[spec.name] = Strides(
                tuple(map(int, strides or ())) or None,
                int(offset or 0),
                tuple(map(int, storage or ())) or None,
            )
        except (TypeError, ValueError):
            raise InputError(
                f"the strides, offset and storage shape of {spec.name} must be whole numbers"
            ) from None
    return found


def _scalars(line: Line, seed: int) -> Iterator[tuple[np.dtype | None, float]]:
    """For each scalar parameter in turn, its dtype and a value from its range."""
    dtypes = list(leaves(line.value("scalar_dtypes") or ()))
    ranges = spread(line.value("scalar_data_ranges"), [()] * len(dtypes), depth=1)
    generator = np.random.default_rng(seed)
    for dtype, (item,) in zip(dtypes, ranges, strict=True):
        low, high = columns.bounds(item)[:2]
        is_range = math.isfinite(high - low) and low < high
        yield dtype and dtype_named(dtype), generator.uniform(low, high) if is_range else low


def _values(line: Line, signature: Signature, slots: Sequence[Slot], seed: int) -> Iterator[Any]:
    attributes = {squash(name): value for name, value in columns.attributes(line).items()}
    tensors, scalars = iter(map_slots(lambda spec: Named(spec.name), slots)), _scalars(line, seed)
    for formal in signature.parameters:
        value = attributes.get(squash(formal.name))
        if formal.has_tensors:
            yield next(tensors)
        elif formal.type.startswith("aclScalar"):
            dtype, drawn = next(scalars, (None, None))
            value = drawn if value is None and dtype else value
            with located(formal.name), np.errstate(all="ignore"):
                made = [
                    np.array(each).astype(dtype or np.array(each).dtype)
                    for each in leaves(value)
                    if each is not None
                ]
            yield made if formal.type == "aclScalarList" else next(iter(made), None)
        elif value is None and not formal.type.startswith("acl") and formal.type != "char":
            raise InputError(f"attributes: {signature.function} needs {formal.name}")
        else:
            yield value


def aclnn_case(case: Case, line: Line, signature: Signature, assets: Assets, seed: int) -> Case:
    if not callable(assets.golden):
        raise NotForKernel(f"no file in {assets.folder} registers an aclnn golden for {signature.function}")
    slots = _tensors(line, signature)
    places = columns.indexes(line, "output_tensor_indexes") or [-1]
    updated = columns.indexes(line, "output_inplace_indexes")
    if any(each is None or not -len(slots) <= each < len(slots) for each in [*places, *updated]):
        raise InputError(f"an output's index is not one of the row's {len(slots)} tensors")
    written = [each % len(slots) for each in places if each is not None]
    names = [each.name for each in signature.parameters if each.has_tensors]
    in_place = {place for place in written if place in updated or names[place].endswith("Ref")}
    outputs = [
        map_slots(lambda spec: replace(spec, name=f"{spec.name}_out", in_place_of=spec.name), [slots[place]])[
            0
        ]
        if place in in_place
        else slots[place]
        for place in written
    ]
    rules = columns.rules(line, outputs)
    outputs = map_slots(
        lambda spec: replace(spec, rule=declared_rule(assets, spec.dtype) or rules[spec.name]), outputs
    )
    call = ApiCall(signature, tuple(_values(line, signature, slots, seed)), _strides(line, slots))
    functions = _Functions(assets, call)
    return replace(
        case,
        inputs=[slot for place, slot in enumerate(slots) if place not in written or place in in_place],
        outputs=outputs,
        api=call,
        golden=functions.golden,
        prepare=functions.prepare if assets.make_inputs else None,
        sources=assets.files,
    )
