"""An operator's `tests/assets/`: its golden, its input function and its tolerances, as TTK calls them."""

import copy
import inspect
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ututil.cases.case import Call, Case, NotForKernel, TensorSpec, map_slots, specs
from ututil.cases.data import as_tensor, make_inputs
from ututil.cases.discovery import squash
from ututil.cases.golden import NamedGolden, as_array
from ututil.cases.production.stand_ins import seed_all, tool_code
from ututil.cases.usercode import load_module
from ututil.verdict.compare.rules import Rule, parse_rule
from ututil_dumps.base.dtypes import under_vendors_name
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.files import reading
from ututil_simulators.chips import Chip
from ututil_simulators.launch import Argument, flatten

_REGISTERS = re.compile(rb"(?m)^(__(golden|input|spec)__ *[=:]|class \w+TestSpec\b)")


@dataclass(frozen=True)
class Assets:
    folder: Path
    files: tuple[Path, ...] = ()
    golden: Any = None  # a function, a class, or a library function's name
    make_inputs: Callable[..., Any] | None = None
    pre_compare: Callable[..., Any] | None = None
    compare: Callable[..., Any] | None = None
    tolerance: Mapping[str, Any] | None = None  # by dtype


def asset_files(folder: Path) -> list[Path]:
    """The files that register something."""
    found = []
    for path in sorted(folder.glob("[!_.]*.py")):
        with reading(path):
            if path.name == "golden.py" or _REGISTERS.search(path.read_bytes().removeprefix(BOM_UTF8)):
                found.append(path)
    return found


def _registered(names: Mapping[str, Any], table: Any, op_names: set[str]) -> Any:
    for name, value in table.items() if isinstance(table, Mapping) else ():
        if squash(str(name)) in op_names:
            if isinstance(value, str) and value not in names:
                raise InputError(
                    f"{names['__file__']} registers {value!r} for {name}, and does not define it"
                )
            return names[value] if isinstance(value, str) else value
    return None


def load_assets(folder: Path, op_names: Sequence[str], level: str = "kernel") -> Assets:
    """What is registered under one of these names, for the "kernel" or for an "aclnn" function."""
    wanted, files = set(map(squash, op_names)), asset_files(folder)
    found: dict[str, Any] = {}
    for path in files:
        with tool_code(folder, "the assets"):
            names = vars(load_module(path))
        classes = {name.removesuffix("TestSpec"): names[name] for name in names if name.endswith("TestSpec")}
        spec = _registered(names, names.get("__spec__"), wanted) or _registered(names, classes, wanted)
        golden, maker = (
            _registered(names, table.get(level), wanted) if isinstance(table, Mapping) else None
            for table in (names.get("__golden__"), names.get("__input__"))
        )
        if not spec and "__golden__" not in names:
            functions = {
                name.removesuffix("_golden"): names[name] for name in names if name.endswith("_golden")
            }
            golden = _registered(names, functions, wanted)
        own = {
            "golden": getattr(spec, "golden", golden),
            "make_inputs": getattr(spec, "customize_inputs", maker),
            "pre_compare": getattr(spec, "pre_compare", None),
            "compare": getattr(spec, "compare", None),
            "tolerance": getattr(spec, "tolerance", None),
        }
        found |= {key: value for key, value in own.items() if value}
    # NumPy's mod has the sign of the divisor, and the operator's that of the dividend.
    if "golden" not in found and op_names[0] != "mod" and isinstance(vars(np).get(op_names[0]), np.ufunc):
        found["golden"] = f"numpy.{op_names[0]}"
    return Assets(folder, tuple(files), **found)


def declared_rule(assets: Assets, dtype: np.dtype) -> Rule | None:
    """None where no standard is declared that one device and one golden can apply."""
    table = (assets.tolerance or {}).get(dtype.name)
    if not isinstance(table, Mapping):
        return None
    match squash(str(table.get("standard"))):
        case "binaryequal" | "binary" | "binarycomparestandard":
            return Rule("exact")
        case "statrelerr":
            return parse_rule({"name": "mere", "threshold": table.get("threshold")})
        case "quant":
            return Rule("exact", int_tolerance=1)
        case "isclose" | "close" if "rtol" in table:
            close = {"rtol": table["rtol"], "atol": table.get("atol", 1e-8), "outliers": table.get("ptol")}
            return parse_rule(close)
        case "mixtolerance" | "crosscheck":
            stated = {key: table[key] for key in ("rtol", "atol") if {"rtol", "atol"} <= table.keys()}
            ratio = table.get("required_matched_ratio")
            return parse_rule({"name": "mixed", "outliers": ratio and 1 - ratio, **stated})
    return None


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


class _Single(np.ndarray):
    """One element, which converts to a number as it did in the NumPy that goldens were written for."""

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())


def _arrays(inputs: Sequence[Argument]) -> list[Any]:
    """Copies. TTK gives a scalar one dimension."""

    def array(tensor: Any) -> np.ndarray:
        values = under_vendors_name(np.array(tensor.data, ndmin=1))
        return values.view(_Single) if values.size == 1 else values

    return [slot and (list(map(array, slot)) if isinstance(slot, list) else array(slot)) for slot in inputs]


def _per_tensor(slots: Sequence[Any], values: list[Any]) -> list[Any]:
    """The values of the tensors that exist. A function may give one for an absent tensor, or leave it out."""
    present = [each is not None for each in leaves(list(slots))]
    if len(values) > sum(present):
        values = [value for value, exists in zip(values, present, strict=False) if exists]
    return values + [None] * (sum(present) - len(values))


def in_shape(results: Sequence[Any], case: Case) -> list[Any]:
    """The tools compare the elements in order, whatever the shape."""
    return [
        each.reshape(spec.shape) if each is not None and each.size == np.prod(spec.shape) else each
        for each, spec in zip(results, specs(case.outputs), strict=True)
    ]


def call_with(function: Callable[..., Any], arrays: list[Any], keywords: dict[str, Any]) -> Any:
    """Without the keywords and the last absent inputs that the function has no place for."""
    takes = inspect.signature(function).parameters.values()
    if not any(each.kind is each.VAR_KEYWORD for each in takes):
        keywords = {each.name: keywords[each.name] for each in takes if each.name in keywords}
    places = sum(each.kind <= each.POSITIONAL_OR_KEYWORD and each.name not in keywords for each in takes)
    while len(arrays) > places and arrays[-1] is None:
        arrays = arrays[:-1]
    return function(*arrays, **keywords)


@dataclass(frozen=True)
class AssetGolden:
    assets: Assets
    chip: Chip
    input_names: tuple[str, ...]
    attrs: Mapping[str, Any]  # also those that only the golden knows
    ranges: Any = None

    def keywords(self, case: Case) -> dict[str, Any]:
        facts: dict[str, Callable[[TensorSpec], Any]] = {
            "dtypes": lambda spec: spec.dtype.name,
            "formats": lambda spec: spec.format,
            "ori_formats": lambda spec: spec.ori_format or spec.format,
            "ori_shapes": lambda spec: spec.shape if spec.ori_shape is None else spec.ori_shape,
        }
        described = {
            f"{side}_{key}": tuple(tuple(x) if isinstance(x, list) else x for x in map_slots(fact, slots))
            for side, slots in (("input", case.inputs), ("output", case.outputs))
            for key, fact in facts.items()
        }
        return {
            **copy.deepcopy(dict(self.attrs)),
            **described,
            "full_soc_version": self.chip.name,
            "short_soc_version": f"Ascend{self.chip.soc.removeprefix('ascend').upper()}",
            "testcase_name": case.name,
        }

    def _invoke(self, function: Any, arrays: list[Any], keywords: dict[str, Any]) -> Any:
        if not inspect.isclass(function):
            return call_with(function, arrays, keywords)
        # A class takes inputs and attributes by name, in either of its two methods.
        keywords = dict(zip(self.input_names, arrays, strict=False)) | keywords
        return call_with(call_with(function, [], keywords), [], keywords)

    def __call__(self, call: Call) -> list[Any]:
        golden, case = self.assets.golden, call.case
        with tool_code(self.assets.folder, "in the operator's golden"):
            if isinstance(golden, str):
                result = NamedGolden(golden, self.assets.folder)(call)
            else:
                result = self._invoke(golden, _arrays(call.inputs), self.keywords(case))
            if result is None:
                raise InputError("it returned None")
            values = _per_tensor(case.outputs, list(leaves(result)))
            results = [None if value is None else as_array(value) for value in values]
        return in_shape(results, case)

    def with_made_inputs(self, case: Case, seed: int) -> Case:
        """The case with the values that the input function makes of its random ones."""
        if self.assets.make_inputs is None:
            return case
        arrays = _arrays(make_inputs(case, seed))
        with tool_code(self.assets.folder, "the input function failed"):
            seed_all(seed)
            keywords = self.keywords(case) | {"input_ranges": self.ranges}
            result = self._invoke(self.assets.make_inputs, arrays, keywords)
            values = _per_tensor(case.inputs, list(leaves(arrays if result is None else result)))
            if any(value is None for value in values):
                raise InputError(f"it must return the {len(values)} inputs")
            made = iter([as_array(value) for value in values])

        def given(spec: TensorSpec) -> TensorSpec:
            values = next(made)
            is_same = values.size == np.prod(spec.shape)
            return replace(spec, source=values, shape=spec.shape if is_same else values.shape)

        return replace(case, inputs=map_slots(given, case.inputs))


@dataclass(frozen=True)
class Remembered:
    """A golden that has been asked once, to learn its outputs, and need not work them out again."""

    golden: Callable[[Call], list[Any]]
    inputs: Sequence[np.ndarray]
    results: Sequence[np.ndarray | None]

    def __call__(self, call: Call) -> list[Any]:
        given = [np.asarray(tensor.data) for tensor in flatten(call.inputs)]
        is_same = len(given) == len(self.inputs) and all(
            (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())
            for one, other in zip(given, self.inputs, strict=True)
        )
        return list(self.results) if is_same else self.golden(call)


def prepare(golden: AssetGolden, case: Case, seed: int) -> Case:
    """Make the inputs, and learn from the golden which outputs it gives, and their open shapes."""
    case = golden.with_made_inputs(replace(case, prepare=None), seed)
    inputs = make_inputs(case, seed)
    seed_all(seed)
    results = golden(Call(case, inputs, map_slots(as_tensor, case.outputs)))
    by_name = dict(zip((spec.name for spec in specs(case.outputs)), results, strict=True))
    if all(values is None for values in results):
        raise NotForKernel("the golden gives no output for this case")

    def shaped(spec: TensorSpec) -> TensorSpec:
        values = by_name[spec.name]
        if values is None or values.shape == spec.shape:
            return spec
        if spec.declared.get("shape_is_open"):  # the row gives the most that it may take
            return replace(spec, shape=values.shape, size=max(spec.nbytes, values.size * spec.dtype.itemsize))
        notes.append(
            f"{spec.name} has the golden's shape {list(values.shape)}, not {list(spec.shape)}, as in TTK"
        )
        return replace(spec, shape=values.shape, ori_shape=None)

    ignored = [name for name, values in by_name.items() if values is None]
    notes = [f"the golden gives no {', '.join(ignored)}, which is not compared"] * bool(ignored)
    if isinstance(golden.assets.golden, str):
        notes.append(f"the golden is {golden.assets.golden}")
    outputs = map_slots(shaped, case.outputs)
    return replace(
        case,
        outputs=outputs,
        golden=Remembered(golden, [np.asarray(tensor.data) for tensor in flatten(inputs)], results),
        ignore_outputs=ignored,
        notes=[*case.notes, *notes],
    )
