"""Turns the rows of a TTK csv into cases."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ututil.cases.case import Case, DataFile, NotForKernel, Random, Slot, TensorSpec, map_slots, specs
from ututil.cases.discovery import squash
from ututil.cases.production import columns
from ututil.cases.production.assets import AssetGolden, Assets, declared_rule, load_assets, prepare
from ututil.cases.production.layer import combinations
from ututil.cases.production.own_compare import OwnCompare
from ututil.cases.production.selection import MOST_TO_COVER, MOST_TO_DRAW, Row, select
from ututil.cases.production.subject import Subject, chips_of, find_subject, member_name, skipped_file
from ututil.cases.production.table import Line, Shapes, read_table, spread
from ututil.cases.production.ttk_aclnn import aclnn_case
from ututil.cases.production.values import dtype_named, is_varied, source_of
from ututil.settings import Settings, resolve_path
from ututil_dumps.base.errors import InputError, located
from ututil_simulators.chips import find_chip
from ututil_simulators.host import Parameter
from ututil_simulators.runtime.aclnn.signature import Signature, find_signature

_LIKE_INPUTS = "ELEWISE"  # in place of the outputs' shapes


def load_cases(path: Path, settings: Settings) -> list[Case]:
    lines = read_table(path)
    if not lines:
        return []
    try:
        if "api_name" in lines[0].cells and not any(
            line.text("api_name").startswith("acl") for line in lines
        ):
            raise NotForKernel("its rows call a torch function, and ututil runs TTK's kernel and aclnn rows")
        subject = find_subject(path, settings)
    except NotForKernel as reason:
        return skipped_file(path, reason)

    @functools.cache
    def assets(op_name: str) -> Assets:
        return load_assets(subject.folder / "tests" / "assets", [op_name or subject.operator.name])

    @functools.cache
    def function(name: str) -> tuple[Signature, Assets]:
        if not (signature := find_signature(subject.places(settings), name)):
            raise NotForKernel(f"no operator declares the aclnn function {name}")
        return signature, load_assets(subject.folder / "tests" / "assets", [name], "aclnn")

    def completed(case: Case, line: Line) -> Case:
        if line.has_spare_cells:
            raise InputError("it has more cells than the first row; a cell with commas needs double quotes")
        if line.value("is_enabled") in (False, "False"):
            raise NotForKernel("is_enabled is off")
        case = replace(case, socs=_chips(line, subject))
        if is_aclnn:
            return aclnn_case(case, line, *function(line.text("api_name")), settings.seed)
        return _kernel_case(case, line, subject, assets(line.text("op_name")))

    is_aclnn = "api_name" in lines[0].cells
    if not is_aclnn and not any(assets(line.text("op_name")).golden for line in lines):
        names = sorted({line.text("op_name") or subject.operator.name for line in lines})
        folder = subject.folder / "tests" / "assets"
        return skipped_file(path, f"no file in {folder} registers a kernel golden for {', '.join(names)}")
    rows = []
    for line in lines:
        name = line.text("testcase_name") or f"{path.stem}_line_{line.number}"
        case = subject.case(name, path, line.number)
        try:
            rows.append(_row(completed(case, line)))
        except NotForKernel as reason:
            rows.append(Row(replace(case, skip=str(reason))))
        except InputError as error:
            rows.append(Row(replace(case, error=f"{path}:{line.number}: {error}")))
    return select([*rows, *_reduced(rows)], settings.seed)


def _reduced(rows: Sequence[Row]) -> list[Row]:
    """Where every row is huge, a smaller copy of one whose tensors all have one shape."""
    usable = [row for row in rows if not row.case.skip and not row.case.error]
    if any(row.elements <= MOST_TO_COVER for row in usable):
        return []
    for case in (row.case for row in usable if not row.case.api and not row.case.attrs):
        shapes = {spec.shape for spec in specs([*case.inputs, *case.outputs])}
        if len(shapes) == 1 and all(isinstance(spec.source, Random) for spec in specs(case.inputs)):
            shape = list(shapes.pop())
            while math.prod(shape) > MOST_TO_DRAW // 4:
                axis = next(axis for axis, size in enumerate(shape) if size > 1)
                shape[axis] //= 2
            cut = functools.partial(replace, shape=tuple(shape), ori_shape=None)
            name = f"{case.name}_reduced"
            inputs, outputs = map_slots(cut, case.inputs), map_slots(cut, case.outputs)
            return [_row(replace(case, name=name, short_name=name, inputs=inputs, outputs=outputs))]
    return []


def rows_of_other_chips(subject: Subject, assets: Assets) -> Iterator[Row]:
    """Those of them that have ordinary values, and dtypes which this chip's OpDef declares."""
    operator = subject.operator
    for path in sorted(subject.folder.glob("tests/st/**/ttk_kernel_*.csv")):
        if subject.chip in chips_of(path, subject.folder)[0]:
            continue
        for line in read_table(path):
            case = subject.case(line.text("testcase_name") or f"{path.stem}_line_{line.number}", path)
            with contextlib.suppress(InputError, NotForKernel):
                row = _row(_kernel_case(case, line, subject, assets))
                given = zip(operator.inputs, row.case.inputs, strict=False)
                dtypes = {each.name: specs([slot])[0].dtype.name for each, slot in given if slot}
                is_enabled = line.value("is_enabled") not in (False, "False")
                if is_enabled and row.is_plain and combinations(operator, dtypes):
                    yield row


def _kernel_case(case: Case, line: Line, subject: Subject, assets: Assets) -> Case:
    operator = subject.operator
    if not assets.golden:
        raise NotForKernel(f"no file in {assets.folder} registers a kernel golden for {line.text('op_name')}")
    given = columns.attributes(line)  # those named like an input are its values
    input_names = tuple(each.name for each in operator.inputs)
    inputs = _inputs(line, subject, given, case.file.parent)
    outputs = _outputs(line, subject, inputs, assets)
    attrs = {name: value for name, value in given.items() if name not in input_names}
    golden = AssetGolden(assets, subject.chip, input_names, attrs, _ranges(line, inputs))
    declared = {squash(each.name): each for each in operator.attrs}
    return replace(
        case,
        inputs=inputs,
        outputs=outputs,
        attrs={
            declared[squash(name)].name: _as_declared(value, declared[squash(name)].type)
            for name, value in attrs.items()
            if squash(name) in declared
        },
        golden=golden,
        judge=OwnCompare(assets, line.cells, attrs) if assets.compare or assets.pre_compare else None,
        prepare=functools.partial(prepare, golden),
        sources=assets.files,
    )


def _row(case: Case) -> Row:
    tensors = specs([*case.inputs, *case.outputs])
    return Row(
        case,
        sum(math.prod(spec.shape) for spec in tensors),
        tuple(spec.dtype.name for spec in tensors),
        any(map(is_varied, specs(case.inputs))) and all(math.prod(spec.shape) for spec in tensors),
    )


def _as_declared(value: Any, kind: str) -> Any:
    """TTK converts what Python would."""
    if kind == "int" and isinstance(value, bool | float) and float(value).is_integer():
        return int(value)
    return [value] if kind.startswith("list") and isinstance(value, int | float) else value


def _chips(line: Line, subject: Subject) -> tuple[str, ...]:
    text = line.text("soc_series")
    value = line.value("soc_series") if text.startswith(("(", "[", "'", '"')) else text.split(",")
    names = [str(each).strip().lower() for each in (value if isinstance(value, list | tuple) else [value])]
    wanted = {name for name in names if name and name != "none" and not name.startswith("-")}

    def fits(soc: str) -> bool:
        own = {soc.lower(), find_chip(soc).soc}
        return bool(own & wanted or not wanted) and not any(f"-{name}" in names for name in own)

    if socs := tuple(filter(fits, subject.socs)):
        return socs
    raise NotForKernel(f"soc_series is {text}; choose a chip with --soc")


def _tensors(line: Line, side: str, shapes: Shapes, parameters: Mapping[str, Parameter]) -> list[Slot]:
    names = list(parameters)
    if len(shapes) > len(names) and any(each is not None for each in shapes[len(names) :]):
        raise InputError(f"{side}_shapes has {len(shapes)} items, but the OpDef's are {', '.join(names)}")

    dtypes, formats, ori_formats = (
        columns.words(line, f"{side}_{column}", shapes) for column in ("dtypes", "formats", "ori_formats")
    )
    is_stated = line.text(f"{side}_ori_shapes") not in ("", _LIKE_INPUTS)
    originals = spread(line.shapes(f"{side}_ori_shapes") if is_stated else None, shapes, depth=1)

    def tensor(name: str, shape: tuple[int, ...], slot: int, index: int) -> TensorSpec:
        if min(shape, default=0) < 0:
            raise InputError(f"{side}_shapes: {name} has the shape {shape}, with a negative size")
        with located(f"{side}_dtypes"):
            dtype = dtype_named(dtypes[slot][index])
        layout = str(formats[slot][index] or ori_formats[slot][index] or "ND").upper()
        original = originals[slot][index]
        ori_format = str(ori_formats[slot][index] or layout).upper()
        if side == "input" and original and ori_format != layout and math.prod(original) != math.prod(shape):
            raise NotForKernel(f"an input in {layout} has padding, which ututil does not make")
        # TTK asks no OpDef, so rows name any order of axes for an operator that takes only ND.
        declared = parameters[names[slot]].formats
        if "ND" in declared and layout not in declared and set(layout) <= set("NCDHWL"):
            layout = "ND"
        return TensorSpec(name, dtype, shape, format=layout, ori_shape=original, ori_format=ori_format)

    slots: list[Slot] = []
    for slot, (name, shape) in enumerate(zip(names, shapes, strict=False)):
        if isinstance(shape, list):
            slots.append([tensor(member_name(name, i), each, slot, i) for i, each in enumerate(shape)])
        else:
            slots.append(None if shape is None else tensor(name, shape, slot, 0))
    return slots


def _grouped(shapes: Shapes, parameters: Sequence[Parameter]) -> Shapes:
    """With the tensors of the operator's one list gathered, where the row writes them out in line."""
    lists = [index for index, each in enumerate(parameters) if each.kind == "dynamic"]
    if len(lists) == 1 and len(shapes) > len(parameters) and all(isinstance(x, tuple) for x in shapes):
        start, stop = lists[0], lists[0] + len(shapes) - len(parameters) + 1
        return [*shapes[:start], [x for x in shapes[start:stop] if isinstance(x, tuple)], *shapes[stop:]]
    return [
        [shape] if index in lists and isinstance(shape, tuple) else shape
        for index, shape in enumerate(shapes)
    ]


def _ranges(line: Line, inputs: Sequence[Slot]) -> tuple[Any, ...]:
    """As an input function is given them."""
    items = spread(line.value("input_data_ranges"), map_slots(lambda spec: spec.shape, inputs), depth=1)
    return tuple(
        tuple(map(columns.bounds, own)) if isinstance(slot, list) else columns.bounds(own[0])
        for slot, own in zip(inputs, items, strict=True)
    )


def _constant(value: Any, spec: TensorSpec) -> np.ndarray:
    try:
        values = np.array(value).astype(spec.dtype)
        is_whole = values.size == math.prod(spec.shape)
        return values.reshape(spec.shape) if is_whole else np.broadcast_to(values, spec.shape)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"attributes: {value!r:.60} does not fit {spec.name} {list(spec.shape)}") from None


def _inputs(line: Line, subject: Subject, given: Mapping[str, Any], folder: Path) -> list[Slot]:
    parameters = subject.operator.inputs
    shapes = _grouped(line.shapes("input_shapes"), parameters)
    slots = _tensors(line, "input", shapes, {each.name: each for each in parameters})
    slots += [None] * (len(parameters) - len(slots))
    for index, each in enumerate(parameters):  # earlier releases list no shape for a constant
        if (
            not slots[index]
            and each.kind == "required"
            and each.dtypes
            and isinstance(given.get(each.name), list)
        ):
            slots[index] = TensorSpec(each.name, dtype_named(each.dtypes[0]), (len(given[each.name]),))
    ranges = columns.for_each(line.value("input_data_ranges"), slots, depth=1)
    files = columns.for_each(line.value("manual_input_binaries") or None, slots, depth=0)
    constants: dict[str, Any] = {}
    for parameter, slot in zip(parameters, slots, strict=True):
        if slot and (value := given.get(parameter.name)) is not None:
            members = specs([slot])
            is_each = isinstance(slot, list) and isinstance(value, list | tuple) and len(value) == len(slot)
            constants |= {spec.name: value[i] if is_each else value for i, spec in enumerate(members)}

    def filled(spec: TensorSpec) -> TensorSpec:
        bounds, file = columns.bounds(next(ranges)), next(files)
        if file:
            return replace(spec, source=DataFile(resolve_path(folder, str(file))))
        if spec.name in constants and spec.nbytes:
            return replace(spec, source=_constant(constants[spec.name], spec))
        return replace(spec, source=source_of(bounds, spec.dtype, spec.shape, ends=True))

    return map_slots(filled, slots)


def _outputs(line: Line, subject: Subject, inputs: Sequence[Slot], assets: Assets) -> list[Slot]:
    if line.value("manual_golden_binaries"):
        raise NotForKernel("ututil does not read manual_golden_binaries")
    parameters: Sequence[Parameter] = subject.operator.outputs
    in_place = columns.indexes(line, "output_inplace_indexes")
    # An operator without outputs updates its first inputs.
    parameters = parameters or subject.operator.inputs
    if line.text("output_shapes") == _LIKE_INPUTS:
        try:
            shapes: Shapes = [np.broadcast_shapes(*(spec.shape for spec in specs(inputs)))] * len(parameters)
        except ValueError:
            raise InputError(f"output_shapes is {_LIKE_INPUTS}, but the inputs do not broadcast") from None
    else:
        shapes = _grouped(line.shapes("output_shapes"), parameters)
    slots = _tensors(line, "output", shapes, {subject.output_name(each): each for each in parameters})
    rules = columns.rules(line, slots)
    open_shapes = columns.indexes(line, "output_shape_unknown_indexes")
    open_shapes += [index for index, each in enumerate(parameters) if each.computed_shape]
    is_open = {
        spec.name for index, slot in enumerate(slots) if index in open_shapes for spec in specs([slot])
    }
    sources = _sources(in_place, inputs, slots)

    def completed(spec: TensorSpec) -> TensorSpec:
        return replace(
            spec,
            rule=declared_rule(assets, spec.dtype) or rules[spec.name],
            declared={"shape_is_open": spec.name in is_open},
            in_place_of=sources(spec),
            is_given_again=True,
        )

    return map_slots(completed, slots)


def _in_line(slots: Sequence[Slot]) -> list[TensorSpec | None]:
    return [each for slot in slots for each in (slot if isinstance(slot, list) else [slot])]


def _sources(
    indexes: Sequence[int | None], inputs: Sequence[Slot], outputs: Sequence[Slot]
) -> Callable[[TensorSpec], str | None]:
    """The input whose memory an output is. The indexes count tensors, absent ones too."""
    given, results = _in_line(inputs), _in_line(outputs)
    names = {}
    for index, output in zip(indexes, results, strict=False):
        if index is not None and output:
            source = given[index] if 0 <= index < len(given) else None
            if source is None:
                raise InputError(f"output_inplace_indexes: there is no input {index}")
            names[output.name] = source.name
    return lambda spec: names.get(spec.name)
