"""What an OpDef allows a case's tensors to be, and calls that lie just outside that."""

from collections.abc import Iterator
from dataclasses import replace

from ututil.cases.case import Case, Expect, map_slots
from ututil.cases.data import as_tensor
from ututil.cases.sweep_keys import InvalidKind
from ututil.sweep.records import Planned, Variant
from ututil_dumps.base.dtypes import DTYPES
from ututil_simulators.host import Operator
from ututil_simulators.host.arguments import match_tensors
from ututil_simulators.launch import flatten

_UNLIKELY_DTYPES = ("int32", "float64", "int8", "bool", "complex64", "uint16", "float16")
_PRIVATE_FORMATS = ("FRACTAL_NZ", "NC1HWC0", "FRACTAL_Z")


class Declared:
    def __init__(self, operator: Operator, case: Case, own: Variant) -> None:
        matched = match_tensors(
            operator, map_slots(as_tensor, case.inputs), map_slots(as_tensor, case.outputs)
        )
        pairs = zip((*operator.inputs, *operator.outputs), (*matched.inputs, *matched.outputs), strict=True)
        by_tensor = {tensor.name: parameter for parameter, given in pairs for tensor in flatten([given])}
        self._parameters = [by_tensor[tensor.name] for tensor in own.tensors]
        self._own, self._row, self._keys = own, matched.combination, case.sweep
        self._absent = [
            (place, parameter)
            for place, (parameter, given) in enumerate(zip(operator.inputs, matched.inputs, strict=True))
            if given is None and parameter.kind == "optional"
        ]

    def with_optional_inputs(self) -> Iterator[tuple[str, list[Variant]]]:
        """For each absent input, the case with it. An OpDef gives no shapes, so these are guesses."""
        own = self._own
        known = [tensor.shape for tensor in own.tensors]
        shapes = [*(shape[-1:] for shape in known), *known, *(shape[:1] for shape in known), (1,)]
        for place, parameter in self._absent:
            dtype = DTYPES.get(parameter.dtypes[self._row]) if parameter.dtypes else own.dtypes[0]
            about = replace(own, supplied=place).about("optional", f"{parameter.name} is given")
            is_new = parameter.name not in [tensor.name for tensor in own.tensors]
            yield (
                parameter.name,
                [
                    replace(about, inputs=(*own.inputs, Planned(parameter.name, dtype, shape)))
                    for shape in dict.fromkeys(shapes)
                    if dtype is not None and is_new
                ],
            )

    def read_by_tiling(self) -> frozenset[str]:
        pairs = zip(self._own.inputs, self._parameters, strict=False)
        return frozenset(tensor.name for tensor, parameter in pairs if parameter.value_depend)

    def combinations(self) -> list[tuple[str, ...]]:
        """The dtypes of the case's tensors in each combination that has the case's formats."""

        def formats(row: int) -> list[tuple[str, ...]]:
            return [parameter.formats[row : row + 1] for parameter in self._parameters]

        pairs = list(zip(self._own.tensors, self._parameters, strict=True))
        rows = [
            tuple(parameter.dtypes[row] if parameter.dtypes else t.dtype.name for t, parameter in pairs)
            for row in range(max(len(parameter.dtypes) for parameter in self._parameters))
            if formats(row) == formats(self._row)
        ]
        return list(dict.fromkeys(rows))

    def invalid_calls(self) -> Iterator[Variant]:
        """One of each kind first, and then the same for the other tensors."""
        own = self._own
        if (limit := self._keys.max_rank) is not None:
            rank = max(len(tensor.shape) for tensor in own.tensors)
            shapes = {
                t.name: (1,) * (limit + 1 - rank) + t.shape for t in own.tensors if len(t.shape) == rank
            }
            yield self._refused(own.with_shapes(shapes), "rank", f"{limit + 1} dimensions")
        for index, (tensor, parameter) in enumerate(zip(own.tensors, self._parameters, strict=True)):

            def changed(index: int = index, **fields: object) -> Variant:
                tensors = list(own.tensors)
                tensors[index] = tensors[index]._replace(**fields)  # type: ignore[arg-type]
                return own.with_tensors(tensors)

            if parameter.kind == "required":
                yield self._refused(replace(own, missing=tensor.name), "missing", f"{tensor.name} is missing")
            if dtype := self._mixed(index):
                yield self._refused(changed(dtype=DTYPES[dtype]), "mixed", f"{tensor.name} alone is {dtype}")
            if parameter.formats:
                for name in [name for name in _PRIVATE_FORMATS if name not in parameter.formats][:1]:
                    yield self._refused(changed(format=name), "format", f"{tensor.name} is {name}")
            if index == 0 and parameter.dtypes:
                for name in [name for name in _UNLIKELY_DTYPES if name not in parameter.dtypes][:2]:
                    dtypes = tuple(DTYPES[name] if each == tensor.dtype else each for each in own.dtypes)
                    yield self._refused(own.with_dtypes(dtypes), "dtype", f"{name} is not declared")

    def _mixed(self, index: int) -> str | None:
        """A dtype that this tensor may have, but not beside the others' present ones."""
        names = [dtype.name for dtype in self._own.dtypes]
        declared = [(at, parameter) for at, parameter in enumerate(self._parameters) if parameter.dtypes]
        allowed = set(zip(*(parameter.dtypes for _, parameter in declared), strict=True))
        for name in self._parameters[index].dtypes:
            if (
                name in DTYPES
                and tuple(name if at == index else names[at] for at, _ in declared) not in allowed
            ):
                return name
        return None

    def _refused(self, variant: Variant, kind: InvalidKind, purpose: str) -> Variant:
        wanted = self._keys.refusal(kind)
        return replace(
            variant.about("invalid", purpose), expect=Expect("refusal", wanted.code, wanted.message)
        )
