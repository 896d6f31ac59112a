"""Cases for an operator that has a golden and no rows, made from its OpDef.

An OpDef tells no shapes. They are guessed, and a guess is kept if the golden and the tiling function take it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ututil.cases.case import Call, Case, NotForKernel, Random, Slot, TensorSpec, map_slots, specs
from ututil.cases.data import as_tensor, make_inputs
from ututil.cases.production.assets import AssetGolden, Assets, declared_rule, load_assets, prepare
from ututil.cases.production.selection import Row, select
from ututil.cases.production.stand_ins import MissingPackage
from ututil.cases.production.subject import Subject, find_subject, member_name, skipped_file
from ututil.cases.production.ttk import rows_of_other_chips
from ututil.cases.ranges import widen_ranges
from ututil.settings import Settings
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.dtypes import DTYPES, is_floating, is_small_float, limits_of
from ututil_dumps.base.errors import InputError
from ututil_simulators.host import Parameter, Refusal, apply_tiling
from ututil_simulators.host.arguments import LIKE_ND
from ututil_simulators.host.inference import disagreements

Shape = tuple[int, ...]

MOST_COMBINATIONS = 32
# For a small and a larger case, in the order of trial. The first ones have a tail that fills no data block.
_SHAPES = {
    "small": ((3, 37), (2, 3, 40), (2, 3, 8, 8), (2, 3, 4, 8, 8), (4, 64), (37,)),
    "large": ((67, 1031), (3, 22, 1032), (4, 16, 32, 34), (2, 16, 8, 16, 18), (68, 1024), (69077,)),
}
_SCALAR = re.compile(r"lr|rho|eps(ilon)?|momentum|l[12]|beta[12](_power)?|alpha|scalar|value|weight_decay")
_ALONG_LAST_AXIS = re.compile(r"gamma|beta|bias")
_NOTE = "made from the OpDef, with guessed shapes and the attributes' defaults; a TTK csv can give exact ones"


def load_cases(path: Path, settings: Settings) -> list[Case]:
    try:
        subject = find_subject(path, settings)
        operator = subject.operator
        assets = load_assets(path.parent, [operator.name, subject.folder.name])
        if not assets.golden:
            raise NotForKernel(f"it registers no kernel golden for {operator.name}")
    except NotForKernel as reason:
        return skipped_file(path, reason)
    try:
        return select(_guessed(path, subject, assets), settings.seed)
    except NotForKernel as reason:
        rows = [row._replace(case=_borrowed(row.case, path)) for row in rows_of_other_chips(subject, assets)]
        return select(rows, settings.seed) or skipped_file(path, reason)


def _borrowed(case: Case, path: Path) -> Case:
    """A row's tolerances are those of its own chip's kernel."""
    return replace(
        case,
        file=path,
        outputs=map_slots(lambda spec: replace(spec, rule=rule_for_coarsest_input(case, spec)), case.outputs),
        skip_if_refused=f"it is a row of {case.file.name}, which is for another chip",
        notes=[f"a row of {case.file.name}, which is for another chip, under the default rule"],
        sources=[*case.sources, case.file],
    )


def _guessed(path: Path, subject: Subject, assets: Assets) -> list[Row]:
    _check_guessable(subject)
    operator = subject.operator
    golden = AssetGolden(assets, subject.chip, tuple(each.name for each in operator.inputs), {})
    rows: list[Row] = []
    failure = "the OpDef has no combination of plain formats and of dtypes that ututil has"
    for label, combination in _combinations(subject):
        for size, shapes in _SHAPES.items():
            case = subject.case(f"{subject.folder.name}_{label}_{size}", path)
            case = replace(case, golden=golden, sources=assets.files, notes=[_NOTE])
            failures: list[str] = []
            if found := next(_accepted(case, subject, golden, combination, shapes, failures), None):
                tensors = specs([*found.inputs, *found.outputs])
                rows.append(Row(found, tensors[0].nbytes, tuple(spec.dtype.name for spec in tensors)))
            else:
                failure = failures[0]
                break
    if not rows:
        raise NotForKernel(f"no case could be guessed from the OpDef; the last trial: {failure}")
    return rows


def _check_guessable(subject: Subject) -> None:
    """A wrong guess at an index or a size would be blamed on the kernel."""
    operator = subject.operator
    inputs = [each for each in operator.inputs if each.kind != "optional"]
    open_ones = [each.name for each in operator.attrs if each.required]
    results = [each.dtypes for each in operator.outputs]
    open_ones += [
        each.name
        for each in inputs
        if each.value_depend or (all("int" in name for name in each.dtypes) and each.dtypes not in results)
    ]
    open_ones += [
        each.name
        for each in operator.outputs
        if each.computed_shape or each.kind == "dynamic" or not each.dtypes
    ]
    if open_ones or not inputs or not operator.outputs:
        what = ", ".join(open_ones) or "its tensors"
        raise NotForKernel(f"the OpDef of {operator.name} does not tell enough of {what}; a TTK csv can")


def _combinations(subject: Subject) -> list[tuple[str, int]]:
    """A label and a row of the OpDef, for each distinct choice of dtypes."""
    operator = subject.operator
    used = [each for each in (*operator.inputs, *operator.outputs) if each.kind != "optional" and each.dtypes]
    found: dict[str, int] = {}
    for row in range(len(used[0].dtypes)):
        names = [each.dtypes[row] for each in used]
        if set(names) <= DTYPES.keys() and all(each.formats[row] in LIKE_ND for each in used if each.formats):
            found.setdefault("_".join(dict.fromkeys(names)), row)
    return list(found.items())[:MOST_COMBINATIONS]


def _tensor(parameter: Parameter, name: str, row: int, shape: Shape) -> TensorSpec:
    layout = parameter.formats[row] if parameter.formats else "ND"
    return TensorSpec(name, DTYPES[parameter.dtypes[row]], shape, format=layout)


def _inputs(subject: Subject, row: int, shape: Shape, by_name: bool) -> list[Slot]:
    slots: list[Slot] = []
    for each in subject.operator.inputs:
        if each.kind == "optional":
            slots.append(None)
        elif each.kind == "dynamic":
            slots.append([_tensor(each, member_name(each.name, index), row, shape) for index in range(2)])
        elif slots and by_name and _SCALAR.fullmatch(each.name):
            spec = _tensor(each, each.name, row, (1,))
            slots.append(
                replace(spec, source=Random(value_range=(0.1, 0.9))) if is_floating(spec.dtype) else spec
            )
        else:
            is_row = slots and by_name and _ALONG_LAST_AXIS.fullmatch(each.name)
            slots.append(_tensor(each, each.name, row, shape[-1:] if is_row else shape))
    return slots


def _accepted(
    case: Case,
    subject: Subject,
    golden: AssetGolden,
    row: int,
    shapes: tuple[Shape, ...],
    failures: list[str],
) -> Iterator[Case]:
    for by_name in (True, False):
        for shape in shapes:
            try:
                yield _tried(
                    replace(case, inputs=_inputs(subject, row, shape, by_name)), subject, golden, row
                )
            except MissingPackage:
                raise
            except (InputError, Refusal, NotForKernel) as error:
                failures.append(str(error))


def _tried(case: Case, subject: Subject, golden: AssetGolden, row: int) -> Case:
    """The case with the outputs that its golden gives. Raises if the golden or the host code refuses it."""
    operator = subject.operator
    blanks = [
        _tensor(each, subject.output_name(each), row, (0,)) if each.dtypes[row] in DTYPES else None
        for each in operator.outputs
    ]
    case = replace(case, outputs=blanks)
    trial = golden.with_made_inputs(case, 0)
    inputs = make_inputs(trial, 0)
    results = iter(golden(Call(trial, inputs, map_slots(as_tensor, blanks))))

    def shaped(spec: TensorSpec) -> TensorSpec:
        if (values := next(results)) is None:
            raise NotForKernel(f"the golden gives no {spec.name}")
        return replace(spec, shape=values.shape, rule=_rule(case, golden, spec))

    case = subject.with_inferred_shapes(replace(case, outputs=map_slots(shaped, blanks)), inputs)
    launch = subject.launch(case, inputs)
    if differences := disagreements(operator, launch):  # more likely of the guess than of the operator
        raise NotForKernel(differences[0])
    apply_tiling(operator, launch)
    return replace(case, prepare=partial(_prepare, golden))


def _rule(case: Case, golden: AssetGolden, output: TensorSpec) -> Rule | None:
    return rule_for_coarsest_input(case, output) or declared_rule(golden.assets, output.dtype)


def rule_for_coarsest_input(case: Case, output: TensorSpec) -> Rule | None:
    """For an output that is wider. A kernel may round to the inputs' dtype at other steps than its golden."""
    floats = [spec.dtype for spec in specs(case.inputs) if is_floating(spec.dtype)]
    floats = [dtype for dtype in floats if not is_small_float(dtype)]  # nothing computes in those
    coarsest = max(floats, key=lambda dtype: limits_of(dtype).eps, default=output.dtype)
    if is_floating(output.dtype) and limits_of(coarsest).eps > limits_of(output.dtype).eps:
        return Rule("mixed").with_defaults(coarsest)
    return None


def _prepare(golden: AssetGolden, case: Case, seed: int) -> Case:
    return prepare(golden, widen_ranges(case, seed), seed)
