"""From an op_ut_run case dict to a Case, and back to the `params` that its functions are called with."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from ututil.cases.case import Call, Case, DataFile, Expect, Random, Slot, TensorSpec, specs
from ututil.cases.golden import NamedGolden, as_array
from ututil.cases.keys import (
    ByteCount,
    LaunchKeys,
    RandomKeys,
    plain,
    refuse_stray_keys,
    tensor_rule,
    unique_name,
)
from ututil.settings import convert, resolve_path
from ututil.verdict.compare.rules import precision_standard
from ututil_dumps.base.dtypes import is_bool, parse_dtype
from ututil_dumps.base.errors import InputError, located
from ututil_simulators.launch import Argument, Tensor

# "ignored" is a tensor dict without a param_type, which only the golden sees.
Role = Literal["input", "output", "attr", "ignored"]


@dataclass
class PrecisionStandard:
    rtol: float
    atol: float
    max_atol: float | None = None
    precision_type: str = "percent"


class _TensorKeys(RandomKeys):
    dtype: str
    name: str | None = None
    shape: list[int] | int | None = None
    run_shape: list[int] | None = None
    format: str | None = None
    ori_shape: list[int] | int | None = None
    ori_format: str | None = None
    size: ByteCount | None = None
    data_path: str | None = None


class Params(msgspec.Struct, frozen=True):
    """The order of a case's `params`, so that they can be rebuilt for any variant of the case."""

    roles: Sequence[Role]
    ignored: Sequence[Any]

    def build(self, call: Call) -> list[Any]:
        case = call.case
        param = partial(_slot_param, call.seen)
        return self.arrange(
            map(param, case.inputs, call.inputs), map(param, case.outputs, call.outputs), case.attrs
        )

    def arrange(self, inputs: Iterable[Any], outputs: Iterable[Any], attrs: Iterable[Any]) -> list[Any]:
        sources = {
            "input": iter(inputs),
            "output": iter(outputs),
            "attr": iter(attrs),
            "ignored": iter(self.ignored),
        }
        return [next(sources[role], None) for role in self.roles]


class _Param(dict[str, Any]):
    """A tensor's dict that tells when its value is taken, so that a golden that copies it is found out."""

    on_value: Callable[[], None] | None = None

    def __getitem__(self, key: str) -> Any:
        if key == "value" and self.on_value:
            self.on_value()
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:
        return super().__iter__()  # With this overridden, dict(param) and param.copy() use __getitem__.

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    # dict's own versions of these go around __getitem__.

    def items(self) -> Any:
        return dict(self).items()

    def values(self) -> Any:
        return dict(self).values()

    def pop(self, key: str, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def setdefault(self, key: str, default: Any = None) -> Any:
        return super().setdefault(key, self.get(key, default))


def _slot_param(seen: set[str], slot: Slot, argument: Argument) -> Any:
    if isinstance(slot, list) and isinstance(argument, list):
        return list(map(partial(_tensor_param, seen), slot, argument))
    return (
        _tensor_param(seen, slot, argument)
        if isinstance(slot, TensorSpec) and isinstance(argument, Tensor)
        else None
    )


def declared_now(spec: TensorSpec) -> dict[str, Any]:
    """The user's own dict, brought up to date where this is a variant of the case that they wrote."""
    param = dict(spec.declared)
    if _dimensions(param.get("run_shape") or param.get("shape")) != spec.shape:
        param |= {key: spec.shape for key in ("ori_shape", "run_shape") if key in param} | {
            "shape": spec.shape
        }
    if "dtype" not in param or parse_dtype(_dtype_name(param["dtype"])) != spec.dtype:
        param["dtype"] = spec.dtype.name
    return param


def _tensor_param(seen: set[str], spec: TensorSpec, tensor: Tensor) -> dict[str, Any]:
    param = _Param(declared_now(spec))
    param.on_value = partial(seen.add, spec.name)
    if tensor.data is not None:
        # op_ut_run's random bools are int8.
        as_int8 = is_bool(spec.dtype) and isinstance(spec.source, Random)
        param["value"] = tensor.data.view(np.int8) if as_int8 else tensor.data
    return param


class ParamsGolden(msgspec.Struct, frozen=True):
    function: Callable[..., Any]
    params: Params
    keywords: Mapping[str, Any]

    def __call__(self, call: Call) -> Any:
        result = self.function(*self.params.build(call), **self.keywords)
        if isinstance(result, list | tuple) and len(result) > len(specs(call.case.outputs)):
            # An absent optional output may keep its place.
            return [item for item in result if item is not None]
        return result


class ParamsTiling(msgspec.Struct, frozen=True):
    """`tiling(params, cores)`, or `tiling(x, y, z, cores)` with the params spread as for the golden."""

    function: Callable[..., Any]
    params: Params

    def __call__(self, call: Call, cores: int) -> Any:
        params = self.params.build(call)
        try:
            inspect.signature(self.function).bind(params, cores)
        except TypeError:
            return self.function(*params, cores)
        return self.function(params, cores)


def _dimensions(shape: Any) -> tuple[int, ...] | None:
    return None if shape is None else tuple(np.ravel(shape).tolist())


def _dtype_name(dtype: Any) -> Any:
    return np.dtype(dtype).name if isinstance(dtype, np.dtype | type) else dtype


def _declared_role(param: Any) -> Role | None:
    """None for a None, whose role depends on its neighbours."""
    tables = param if isinstance(param, list | tuple) and param else [param]
    if not all(isinstance(table, dict) for table in tables):
        return None if param is None else "attr"
    kind = tables[0].get("param_type")
    if kind not in ("input", "output", None):
        raise InputError(f"param_type is {kind!r}; it must be 'input' or 'output'")
    return kind or "ignored"


def _roles(params: Sequence[Any]) -> list[Role]:
    """None is an absent input before the outputs, an absent output among them, else an attribute."""
    declared = [_declared_role(param) for param in params]
    roles: list[Role] = []
    for index, role in enumerate(declared):
        before, after = declared[:index], declared[index:]
        if role is None and "output" in after and "attr" not in before:
            role = "output" if "output" in before else "input"
        roles.append(role or "attr")
    return roles


def _argument_names(function: Any) -> list[str]:
    code = getattr(function, "__code__", None)
    return list(code.co_varnames[inspect.ismethod(function) : code.co_argcount]) if code else []


def _source(table: Mapping[str, Any], keys: _TensorKeys, case_file: Path) -> Random | DataFile | np.ndarray:
    if keys.data_path:
        # op_ut_run looks in the current folder. Beside the case file, it is found from anywhere.
        places = [resolve_path(folder, keys.data_path) for folder in (Path.cwd(), case_file.parent)]
        return DataFile(next((place for place in places if place.exists()), places[0]), exact=False)
    if table.get("value") is None:
        return keys.random()
    try:
        return as_array(table["value"])
    except (InputError, ValueError):
        raise InputError("its value is not an array of numbers") from None


def _tensor(table: Mapping[str, Any], role: Role, name: str, case_file: Path) -> TensorSpec:
    refuse_stray_keys(table, _TensorKeys.__struct_fields__, is_tensor=True)
    declared = {key: value for key, value in table.items() if key != "value"}
    checked = {key: plain(value) for key, value in declared.items() if key in _TensorKeys.__struct_fields__}
    keys = convert(checked | {"dtype": _dtype_name(table.get("dtype"))}, _TensorKeys, "")
    dtype = parse_dtype(keys.dtype)
    shape = _dimensions(keys.run_shape or keys.shape)
    if shape is None and keys.size is None:
        raise InputError("it has no shape")
    if shape is None:
        shape = ((keys.size or 0) // dtype.itemsize,)
    if min(shape, default=0) < 0:
        raise InputError(f"shape {list(shape)} is dynamic; give the real one as run_shape")
    if role == "output" and keys.size and keys.size < math.prod(shape) * dtype.itemsize:
        raise InputError(f"size {keys.size} is too small for {dtype} {list(shape)}")
    ori_shape = _dimensions(keys.ori_shape)
    return TensorSpec(
        keys.name or name,
        dtype,
        shape,
        _source(table, keys, case_file) if role == "input" else Random(),
        keys.format or "ND",
        ori_shape if ori_shape is not None and min(ori_shape, default=0) >= 0 else None,
        keys.ori_format,
        keys.size if role == "output" else None,
        {key: value.copy() if isinstance(value, list) else value for key, value in declared.items()},
        rule=tensor_rule(table.get("rule"), role == "output"),
    )


def _slots(
    params: Sequence[Any], roles: Sequence[Role], names: list[str], file: Path
) -> dict[Role, list[Any]]:
    """The params by role. Tensors are named after the golden's arguments."""
    slots: dict[Role, list[Any]] = {"input": [], "output": [], "attr": [], "ignored": []}
    taken: set[str] = set()
    first_use: dict[int, str] = {}

    def tensor(table: Mapping[str, Any], role: Role, name: str, where: str) -> TensorSpec:
        with located(f"{where} ({name})"):
            spec = _tensor(table, role, name, file)
        spec = replace(spec, name=unique_name(spec.name, taken))
        twin = first_use.setdefault(id(table), spec.name)
        if twin != spec.name and isinstance(spec.source, Random):
            return replace(spec, source=replace(spec.source, same_as=twin))
        return spec

    for index, (param, role) in enumerate(zip(params, roles, strict=True)):
        named = index < len(names) and names[index].strip("_")
        name, where = names[index] if named else f"{role}{len(slots[role])}", f"params[{index}]"
        if param is None or role in ("attr", "ignored"):
            slots[role].append(param.copy() if isinstance(param, list | dict) else param)
        elif isinstance(param, dict):
            slots[role].append(tensor(param, role, name, where))
        else:
            slots[role].append(
                [tensor(item, role, f"{name}{n}", f"{where}[{n}]") for n, item in enumerate(param)]
            )
    return slots


def complete_case(case: Case, table: Mapping[str, Any]) -> Case:
    """Fill a case that has its names from the dict given to `add_precision_case`."""
    params, golden, tiling = table.get("params"), table.get("calc_expect_func"), table.get("tiling")
    if not isinstance(params, list | tuple):
        raise InputError("the case needs `params`, a list of tensors and attributes")
    refuse_stray_keys(table, ("tiling", "expect"))
    roles = _roles(params)
    slots = _slots(params, roles, _argument_names(golden), case.file)
    order = Params(roles, slots["ignored"])

    given = {key: plain(table[key]) for key in LaunchKeys.__struct_fields__ if table.get(key) is not None}
    expect = table.get("expect")
    fields = convert(given, LaunchKeys, "").fields(
        case.file.parent, expect == "failed" or inspect.isclass(expect)
    )
    if fields["expect"] == Expect("refusal"):
        fields["expect"] = Expect("refusal", needs_host=True)
    # Without any, the host code infers them. A tensor that lacks its param_type is more likely a slip.
    is_slip = slots["output"] or slots["ignored"] or not slots["input"] or golden is None
    if is_slip and not specs(slots["output"]) and fields["expect"].outcome == "success":
        raise InputError("no tensor has param_type 'output', so nothing would be compared")
    if (standard := table.get("precision_standard")) is not None and fields["rule"] is None:
        if not isinstance(standard, PrecisionStandard):
            raise InputError("precision_standard must be a precision_info.PrecisionStandard")
        fields["rule"] = precision_standard(standard.rtol, standard.atol, standard.max_atol)

    sources = []
    if isinstance(golden, str):
        golden = NamedGolden(golden, case.file.parent)
        sources = [golden.file] if golden.file else []
    elif callable(golden):
        golden = ParamsGolden(golden, order, dict(table.get("addition_params") or {}))
    elif golden is not None:
        raise InputError("calc_expect_func must be a function, or a name such as 'numpy.add'")
    return replace(
        case,
        inputs=slots["input"],
        outputs=slots["output"],
        attrs=slots["attr"],
        golden=golden,
        tiling=ParamsTiling(tiling, order) if callable(tiling) else plain(tiling),
        sources=sources,
        **fields,
    )
