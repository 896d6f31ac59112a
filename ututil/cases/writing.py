"""A case as the text of a case file, which loads as the same case again."""

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ututil.cases.case import Call, Case, Random, Slot, TensorSpec, map_slots, specs
from ututil.cases.direct import SavedGolden
from ututil.cases.golden import NamedGolden, to_double
from ututil.cases.keys import plain
from ututil.cases.msopst.document import TYPE_NAMES
from ututil.cases.msopst.functions import KeywordGolden
from ututil.cases.op_ut_run import suite_of
from ututil.cases.op_ut_run.params import ParamsGolden, ParamsTiling, declared_now
from ututil.cases.usercode import load_module
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.dtypes import is_complex, is_floating, to_stored
from ututil_dumps.base.manifest import digest

_MOST_VALUES = 64  # more go to a file
_ATTR_TYPES = {bool: "bool", int: "int", float: "float", str: "string"}


class _Code(str):
    """Python text, to be written as it is."""


@dataclass(frozen=True)
class CaseWriter:
    case: Case  # whose inputs are random or arrays
    name: str
    folder: Path  # of the file that the text is for
    data_folder: Path

    def python(self) -> str:
        case, golden, tiling = self.case, self.case.golden, self.case.tiling
        inputs = map_slots(lambda spec: self._param(spec, "input"), case.inputs)
        outputs = map_slots(lambda spec: self._param(spec, "output"), case.outputs)
        orders = [each.params for each in (golden, tiling) if isinstance(each, ParamsGolden | ParamsTiling)]
        params = (
            orders[0].arrange(inputs, outputs, case.attrs) if orders else [*inputs, *outputs, *case.attrs]
        )
        keys: dict[str, Any] = {}
        if isinstance(golden, ParamsGolden):
            keys["calc_expect_func"] = self._function(golden.function, "golden")
            keys |= {"addition_params": golden.keywords} if golden.keywords else {}
        elif isinstance(golden, NamedGolden):
            keys["calc_expect_func"] = self._golden_name(golden)
        if tiling is not None:
            keys["tiling"] = (
                self._function(tiling.function, "tiling") if isinstance(tiling, ParamsTiling) else tiling
            )
        lines = [f"{suite_of(case)}.add_precision_case({_python(case.socs or 'all')}, {{"]
        lines += [f'    "case_name": "{self.name}",', '    "params": [']
        lines += [*(f"        {_python(param)}," for param in params), "    ],"]
        lines += [f'    "{key}": {_python(value)},' for key, value in (keys | self._launch_keys()).items()]
        return "\n".join([*lines, "})"])

    def toml(self) -> str:
        case, golden = self.case, self.case.golden
        outputs = case.outputs
        keys: dict[str, Any] = {"name": self.name, "op": case.op_type, "attrs": case.attrs or None}
        if isinstance(golden, NamedGolden):
            keys["golden"] = self._golden_name(golden)
        saved = golden(Call(case, (), ())) if isinstance(golden, SavedGolden) else []
        expected = {spec.name: values for spec, values in zip(specs(outputs), saved, strict=False)}
        keys["tiling"] = self._save(case.tiling) if isinstance(case.tiling, bytes) else case.tiling
        keys = {key: value for key, value in keys.items() if value is not None} | self._launch_keys()
        lines = ["[[case]]", *(f"{key} = {_toml(plain(value))}" for key, value in keys.items())]
        sides = {
            "inputs": map_slots(lambda spec: self._table(spec, spec.source), case.inputs),
            "outputs": map_slots(lambda spec: self._table(spec, expected.get(spec.name)), outputs),
        }
        for side, slots in sides.items():
            lines += [f"{side} = [", *(f"  {_toml(slot or '')}," for slot in slots), "]"]
        return "\n".join(lines)

    def json(self) -> str:
        case, golden = self.case, self.case.golden
        assert isinstance(golden, KeywordGolden) and isinstance(case.attrs, Mapping)
        keys = {
            "case_name": self.name,
            "op": case.op_type,
            "calc_expect_func_file": f"{self._path(golden.path)}:{golden.function}",
        }
        lists = {
            "input_desc": [self._desc(slot, True) for slot in case.inputs],
            "output_desc": [self._desc(slot, False) for slot in case.outputs],
            "attr": [{"name": name, "type": _attr_type(v), "value": v} for name, v in case.attrs.items()],
        }
        lines = [f'    "{key}": {json.dumps(value)}' for key, value in (keys | self._launch_keys()).items()]
        for key, items in lists.items():
            rows = ",\n".join(f"        {json.dumps(item)}" for item in items)
            lines += [f'    "{key}": [\n{rows}\n    ]'] * bool(items or key != "attr")
        return "{\n" + ",\n".join(lines) + "\n}"

    def _launch_keys(self) -> dict[str, Any]:
        """The keys that every format takes, where they say anything."""
        case, rule = self.case, self.case.rule
        keys = {
            "kernel": case.kernel and self._path(case.kernel),
            "gradient": case.gradient and self._path(case.gradient),
            "include_dirs": list(map(self._path, case.include_dirs)),
            "rule": _rule(rule),
            "ignore_outputs": list(case.ignore_outputs),
            "waive": [_present(msgspec.to_builtins(waiver)) for waiver in case.waivers],
            "expect_code": case.expect.code,
        }
        if case.expect.outcome == "refusal" and (case.expect.message or case.expect.code is None):
            keys["expect_message"] = case.expect.message or ""
        names = "entry template_args defines kernel_args workspace tiling_key auto_sync saturate_half"
        keys |= {
            name: plain(getattr(case, name))
            for name in f"{names} strict timeout block_dim threads dynamic_ub seed layout".split()
        }
        return _present(keys)

    def _path(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)

    def _save(self, data: bytes) -> str:
        """Named by content, so that no later sweep changes what a pasted case reads."""
        self.data_folder.mkdir(parents=True, exist_ok=True)
        path = self.data_folder.absolute() / f"{digest(data)[:16]}.bin"
        path.write_bytes(data)
        return self._path(path)

    def _golden_name(self, golden: NamedGolden) -> str:
        return f"{self._path(golden.file)}:{golden.name.rpartition(':')[2]}" if golden.file else golden.name

    def _function(self, function: Callable[..., Any], role: str) -> _Code:
        names = vars(load_module(self.case.file))
        name = getattr(function, "__name__", "")
        if names.get(name) is function:
            return _Code(name)
        return _Code(f"{suite_of(self.case)}.function_of({_python(self.case.name)}, {_python(role)})")

    def _param(self, spec: TensorSpec, role: str) -> dict[str, Any]:
        param = {"param_type": role, "name": spec.name} | plain(declared_now(spec))
        for key in ("data_path", "value_range", "distribution", *["size"] * (spec.size is None)):
            param.pop(key, None)
        param |= {"dtype": param["dtype"] if isinstance(param["dtype"], str) else spec.dtype.name}
        param |= {"format": spec.format} if spec.format != param.get("format", "ND") else {}
        if role == "output":
            return param | _present({"rule": _rule(spec.rule)})
        if not isinstance(spec.source, np.ndarray):
            return param | _random_keys(spec.source, "distribution")
        values = spec.source.reshape(-1)
        pattern = _period(values)
        if pattern is None:
            return param | {"data_path": self._save(to_stored(values).tobytes())}
        text, times = _python(_numbers(pattern)), -(-values.size // max(pattern.size, 1))
        text = text if times <= 1 else f"{text} * {times}"
        return param | {
            "value": _Code(f"({text})[:{values.size}]" if times * pattern.size > values.size else text)
        }

    def _table(self, spec: TensorSpec, source: object) -> dict[str, Any]:
        table: dict[str, Any] = {"name": spec.name, "dtype": spec.dtype.name, "shape": list(spec.shape)}
        table |= {"format": spec.format} if spec.format != "ND" else {}
        table |= _present({"rule": _rule(spec.rule)})
        table |= {"in_place_of": spec.in_place_of} if spec.in_place_of else {}
        if spec.initial is not None:
            table["initial"] = (
                self._save(to_stored(spec.initial).tobytes()) if spec.initial.ndim else _numbers(spec.initial)
            )
        if not isinstance(source, np.ndarray):
            return table | _random_keys(source, "distribution")
        if source.size > _MOST_VALUES or is_complex(source.dtype):
            return table | {"file": self._save(to_stored(source).tobytes())}
        return table | {"value": _numbers(source.reshape(-1))}

    def _desc(self, slot: Slot, is_input: bool) -> dict[str, Any]:
        if not isinstance(slot, TensorSpec):
            return {"format": "UNDEFINED", "type": "UNDEFINED"}
        desc: dict[str, Any] = {
            "name": slot.declared["name"],
            "format": slot.format,
            "shape": list(slot.shape),
        }
        desc["type"] = TYPE_NAMES.get(slot.dtype.name, slot.dtype.name)
        desc |= _present({"rule": _rule(slot.rule)})
        if slot.ori_shape is not None and slot.ori_format:
            desc |= {"ori_format": slot.ori_format, "ori_shape": list(slot.ori_shape)}
        if not is_input or not math.prod(slot.shape):
            return desc
        if not isinstance(slot.source, np.ndarray):
            return desc | _random_keys(slot.source, "data_distribute")
        if slot.source.size > _MOST_VALUES or is_complex(slot.dtype):
            return desc | {"value": self._save(to_stored(slot.source).tobytes())}
        return desc | {"value": _numbers(slot.source)}


def _present(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None and value not in ([], {})}


def _rule(rule: Rule | None) -> dict[str, Any] | str | None:
    if rule is None:
        return None
    return rule.to_record() if rule.parameters() else rule.name


def _random_keys(source: object, distribution_key: str) -> dict[str, Any]:
    if not isinstance(source, Random):
        return {}
    distribution = None if source.distribution == "uniform" else source.distribution
    return _present({distribution_key: distribution, "value_range": plain(source.value_range)})


def _period(values: np.ndarray) -> np.ndarray | None:
    """The shortest start of which the values are repeats, if it is short enough to spell out."""
    for length in range(min(values.size, 1), min(values.size, _MOST_VALUES) + 1):
        if values[length:].tobytes() == values[: values.size - length].tobytes():
            return values[:length]
    return None


def _numbers(values: np.ndarray) -> Any:
    """As nested lists, with the few digits that give the same values again."""
    if not is_floating(values.dtype):
        return values.tolist()
    with np.errstate(all="ignore"):
        short = np.array([float(str(value)) for value in values.flat]).reshape(values.shape)
        return np.where(short.astype(values.dtype) == values, short, to_double(values)).tolist()


def _attr_type(value: Any) -> str:
    if isinstance(value, list):
        return f"list_{_attr_type(value[0]) if value else 'int'}"
    return _ATTR_TYPES[type(value)]


def _python(value: Any) -> str:
    if isinstance(value, _Code):
        return value
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_python(key)}: {_python(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_python, value))}{',' * (len(value) == 1)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_python, value))}]"
    if isinstance(value, np.ndarray | np.generic):
        return _python(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        keys = (key if key.isascii() and key.isidentifier() else _toml(key) for key in value)
        return "{ " + ", ".join(f"{k} = {_toml(v)}" for k, v in zip(keys, value.values(), strict=True)) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    text = repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
    return text.replace("\x7f", "\\u007f")  # the one character that JSON leaves bare and TOML forbids
