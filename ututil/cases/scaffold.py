"""A first msopst case file and golden for an operator, from its OpDef."""

import json
import keyword
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ututil.cases.discovery import find_kernel, snake_case
from ututil.cases.msopst.document import TYPE_NAMES
from ututil.settings import Settings
from ututil_dumps.base.dtypes import DTYPES
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip
from ututil_simulators.host import Attribute, Operator, Parameter, find_operator

_GOLDEN = '''\
"""The expected outputs of {op}."""

import numpy as np  # noqa: F401


def calc_expect_func({parameters}):
    """Return one array for each output: [{outputs}].

    An input is a dict of "value" (a NumPy array), "shape", "dtype" and "format".
    An output is the same without "value". An attribute is its plain value.
    """
    raise NotImplementedError("write the golden of {op} here")
'''
# Every shape holds 16,384 elements, which divide evenly among cores and into 32-byte blocks.
_SHAPE = (8, 2048)
_SHAPES = {
    **dict.fromkeys(("NCHW", "NHWC", "HWCN", "CHWN"), (4, 16, 16, 16)),
    **dict.fromkeys(("FRACTAL_NZ", "FRACTAL_Z"), (8, 8, 16, 16)),
    **dict.fromkeys(("NCDHW", "NDHWC", "DHWCN", "NC1HWC0"), (2, 2, 16, 16, 16)),
}
_PLACEHOLDERS = {"int": 1, "float": 1.0, "bool": False, "string": ""}


class Scaffold(msgspec.Struct, kw_only=True):
    operator: str
    case_file: Path
    golden_file: Path
    kernel: Path | None  # for --kernel, where `ututil run` would not find it from the case file
    sub_cases: int
    todo: list[str]


class _Choice(NamedTuple):
    dtype: str
    format: str


def write_scaffold(path: Path, settings: Settings, folder: Path | None = None) -> Scaffold:
    """Write both files into `folder`, by default the operator's `tests/st/`. Nothing is overwritten."""
    root = _operator_folder(path)
    is_kernel = (
        path.is_file() and "op_kernel" in path.resolve().relative_to(root).parts and path.suffix == ".cpp"
    )
    operator = find_operator(
        path.resolve() if is_kernel else root,
        find_chip(settings.soc[0]),
        settings.include_dirs,
        settings.defines,
        settings.libraries,
    )
    if operator is None:
        raise InputError(f"{root} has no op_host/ with an OpDef beside its op_kernel/")
    return write_files(operator, folder or root / "tests/st")


def _operator_folder(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    start = path.resolve() if path.is_dir() else path.resolve().parent
    for folder in (start, *start.parents[:2]):
        if (folder / "op_host").is_dir():
            return folder
    raise InputError(f"{path} is not an operator project: it has no op_host/ folder")


def write_files(operator: Operator, folder: Path) -> Scaffold:
    case_file = folder / f"{operator.name}_case.json"
    golden_file = folder / f"{snake_case(operator.name)}_golden.py"
    groups, left_out = _combinations(operator)
    cases = [_case(operator, number, group, golden_file) for number, group in enumerate(groups, 1)]
    texts = {case_file: _json(cases), golden_file: _golden(operator)}
    for file in texts:
        if os.path.lexists(file):
            raise InputError(f"{file} already exists and is left as it is; choose another folder with --out")
    made = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            with file.open("x", encoding="utf-8") as stream:
                made.append(file)
                stream.write(text)
    except OSError as error:
        for file in made:  # Half a scaffold would stand in the way of the next try.
            file.unlink()
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None

    todo = [
        f"write the golden in {golden_file.name}",
        "check the shapes: an OpDef gives none, so all are alike",
    ]
    if names := [attr.name for attr in operator.attrs if attr.default is None]:
        todo.append(f"set the attributes that have no default: {', '.join(names)}")
    if names := [tensor.name for tensor in operator.inputs if tensor.value_depend]:
        todo.append(f"give a `value` to the inputs that the tiling function reads: {', '.join(names)}")
    if names := [tensor.name for tensor in operator.inputs if tensor.kind == "optional"]:
        todo.append(f"to pass an optional input, replace its UNDEFINED format: {', '.join(names)}")
    if left_out:
        todo.append(f"test these types another way, as case files cannot hold them: {', '.join(left_out)}")
    return Scaffold(
        operator=operator.name,
        case_file=case_file,
        golden_file=golden_file,
        kernel=None if _finds_kernel(operator, case_file) else operator.kernel,
        sub_cases=sum(map(len, groups)),
        todo=todo,
    )


def _finds_kernel(operator: Operator, case_file: Path) -> bool:
    try:
        found = find_kernel(operator.name, case_file.resolve())
    except InputError:
        return False
    return operator.kernel.resolve().is_relative_to(found)


def _combinations(operator: Operator) -> tuple[list[list[tuple[_Choice, ...]]], list[str]]:
    """The OpDef's combinations, grouped by formats because a case crosses its formats with its types."""
    tensors = [*operator.inputs, *operator.outputs]
    groups: dict[tuple[str, ...], dict[tuple[str, ...], tuple[_Choice, ...]]] = {}
    left_out: set[str] = set()
    passed = [index for index, tensor in enumerate(tensors) if not _is_absent(operator, tensor)]
    for index in range(max([1, *(len(tensor.dtypes) for tensor in tensors)])):
        row = tuple(_Choice(_at(t.dtypes, index, "float32"), _at(t.formats, index, "ND")) for t in tensors)
        types, formats = zip(*(row[place] for place in passed), strict=True)
        if unknown := set(types) - DTYPES.keys():
            left_out |= unknown
        else:
            groups.setdefault(formats, {}).setdefault(types, row)
    if not groups:
        raise InputError(f"{operator.name} takes only types that case files cannot hold: {sorted(left_out)}")
    return [list(group.values()) for group in groups.values()], sorted(left_out)


def _at(values: tuple[str, ...], index: int, default: str) -> str:
    return values[index % len(values)] if values else default


def _is_absent(operator: Operator, tensor: Parameter) -> bool:
    return tensor.kind == "optional" and any(tensor is other for other in operator.inputs)


def _keyword(tensor: Parameter) -> str:
    return f"{tensor.name}0" if tensor.kind == "dynamic" else tensor.name


def _case(operator: Operator, number: int, rows: list[tuple[_Choice, ...]], golden: Path) -> dict[str, Any]:
    descs: list[dict[str, Any]] = [
        {
            "name": _keyword(tensor),
            "format": ["UNDEFINED" if _is_absent(operator, tensor) else column[0].format],
            "type": [TYPE_NAMES.get(choice.dtype, choice.dtype) for choice in column],
            "shape": _SHAPES.get(column[0].format, _SHAPE),
        }
        for tensor, column in zip([*operator.inputs, *operator.outputs], zip(*rows, strict=True), strict=True)
    ]
    count = len(operator.inputs)
    # msopst's default range, [0.1, 1], would make every integer 0.
    data = {"data_distribute": ["uniform"], "value_range": [[1.0, 10.0]]}
    case = {
        "case_name": f"Test_{operator.name}_{number:03}",
        "op": operator.name,
        "calc_expect_func_file": f"{golden.name}:calc_expect_func",
        "input_desc": [desc | data for desc in descs[:count]],
        "output_desc": descs[count:],
    }
    return case | ({"attr": list(map(_attribute, operator.attrs))} if operator.attrs else {})


def _attribute(attr: Attribute) -> dict[str, Any]:
    value = attr.default
    if value is None:
        value = _PLACEHOLDERS[attr.type.replace("list_", "")]
        for _ in range(attr.type.count("list_")):
            value = [value]
    return {"name": attr.name, "type": attr.type, "value": value}


def _json(cases: list[dict[str, Any]]) -> str:
    """Strict JSON, which msopst reads too, with each list of plain values on one line."""
    text = json.dumps(cases, indent=4, ensure_ascii=False)
    return re.sub(r'(?<=": )\[\n[^{}]*?\](?=,?\n *["}])', _on_one_line, text) + "\n"


def _on_one_line(match: re.Match[str]) -> str:
    return re.sub(r"\n *", "", match[0].replace(",\n", ", \n"))


def _golden(operator: Operator) -> str:
    tensors = [*operator.inputs, *operator.outputs]
    required = [_keyword(tensor) for tensor in tensors if not _is_absent(operator, tensor)]
    required += [attr.name for attr in operator.attrs]
    optional = [
        tensor.name for tensor in tensors if _is_absent(operator, tensor) and tensor.name not in required
    ]
    names = list(dict.fromkeys(required + optional))
    usable = [name for name in names if name.isidentifier() and not keyword.iskeyword(name)]
    parameters = [f"{name}=None" if name in optional else name for name in usable]
    if usable != names or any(tensor.kind == "dynamic" for tensor in tensors):
        parameters.append("**others")
    outputs = ", ".join(map(_keyword, operator.outputs))
    return _GOLDEN.format(op=operator.name, parameters=", ".join(parameters), outputs=outputs)
