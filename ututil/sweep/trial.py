"""Running one variant in a worker. Its files go to a scratch folder, and nothing goes to the store."""

import contextlib
import math
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from ututil.cases.blind import ALL_NAN
from ututil.cases.case import Call, Case, Random, Slot, TensorSpec, map_slots, specs
from ututil.cases.data import as_tensor, cast, check_size, make_inputs
from ututil.cases.golden import NamedGolden
from ututil.cases.ranges import WIDE_FLOATS, WIDE_INTEGERS
from ututil.cases.reference import Arrays, alike, golden_of, input_arrays
from ututil.results import CaseResult
from ututil.running.covering import measured
from ututil.running.execute import prepared, run_case
from ututil.running.gradient import backward_case
from ututil.running.job import Job
from ututil.running.launching import own_tiling
from ututil.running.tasks import load_case
from ututil.settings import Settings
from ututil.sweep.expectation import (
    OutsideDomain,
    allowing_for_chance,
    check_precision,
    expect,
    fair_rule,
    undefined,
)
from ututil.sweep.plan import in_other_dtype
from ututil.sweep.records import Overrides, Planned, Trial, Variant
from ututil.workers import progress
from ututil_dumps.base.dtypes import element_type, is_floating, is_integer, is_signed, limits_of
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.reach import Reach
from ututil_dumps.formats.emulated import RETIRE_LOG, parse_operands
from ututil_simulators.chips import find_chip
from ututil_simulators.host import Refusal

_Answer = TypeVar("_Answer")
_NAMES_A_DTYPE = re.compile(r"(dst|dest|out|output|y)_?d?(ata_?)?type|dtype", re.I)
_prepared: dict[tuple[str, str], Case] = {}
_TRACE_READ = 1 << 18  # bytes of a core's log that are enough to show its tiles


def override(case: Case, overrides: Overrides) -> Case:
    golden = NamedGolden(overrides.golden, Path.cwd()) if overrides.golden else None

    def apply(case: Case) -> Case:
        return replace(case, golden=golden or case.golden, gradient=overrides.gradient or case.gradient)

    if prepare := case.prepare:
        # Before too, since default ranges follow the golden.
        return replace(case, prepare=lambda case, seed: apply(prepare(apply(case), seed)))
    return apply(case)


def load_prepared(job: Job, settings: Settings) -> Case:
    """The case to vary. Its data script, if it has one, runs once in each worker."""
    key = job.generation, job.key
    if key not in _prepared:
        case = load_case(job, settings)
        _prepared.clear()
        try:
            _prepared[key] = prepared(case, settings, find_chip(job.soc), job.seed(settings))
        except Refusal as refusal:
            raise InputError(str(refusal)) from None
    return _prepared[key]


@contextlib.contextmanager
def _scratch(settings: Settings) -> Iterator[Settings]:
    with tempfile.TemporaryDirectory() as folder:
        yield kept_in(Path(folder), settings)


def kept_in(folder: Path, settings: Settings) -> Settings:
    return msgspec.structs.replace(
        settings, model_dir=folder / "model", data_dir=folder / "data", keep_runs=0
    )


def with_reach(task: Callable[[], _Answer]) -> tuple[_Answer, Reach]:
    def result_of(answer: _Answer) -> CaseResult | None:
        return (
            answer.result if isinstance(answer, Trial) else answer if isinstance(answer, CaseResult) else None
        )

    return measured(task, result_of)


def run_as_written(job: Job, settings: Settings) -> CaseResult:
    with _scratch(settings) as aside:
        return msgspec.structs.replace(run_case(load_prepared(job, settings), job, aside), dump_dir=None)


def run_variant(job: Job, settings: Settings, variant: Variant, measure: bool) -> Trial:
    """`measure` asks for the tile sizes too."""
    base = load_prepared(job, settings)
    progress.note(stage="the golden")
    try:
        variant, case, arrays = _complete(base, variant, job, settings)
    except OutsideDomain as why:
        return Trial(variant, job.result("skipped", str(why)))
    with _scratch(settings) as aside:
        result = run_case(case, job, aside)
        tiles = _tile_sizes(job.dump_dir(aside)) if measure else ()
        # A function written by hand may mean something else by its arguments than the kernel does.
        if variant.layout and result.status != "passed" and not _passes_packed(case, job, aside):
            result = job.result("skipped", "the call does not pass through the aclnn function even if packed")
    if variant.attrs is not None and result.status == "failed" and _ignores_attrs(base, variant, result):
        result = job.result(
            "skipped", "the golden gives the same with these attributes, so it may not know them"
        )
    result.dump_dir = None
    if result.refused_by and variant.expect.outcome == "success" and not variant.promised:
        result.status = "skipped"
    if result.message.startswith(ALL_NAN):
        result.status = "skipped"
    return Trial(variant, result, tiles, _inputs_at_mismatch(result, arrays))


def _ignores_attrs(base: Case, variant: Variant, result: CaseResult) -> bool:
    """Whether only values are wrong, against a golden that the changed attributes do not move."""
    if any(each.severity == "error" and not each.waived for each in result.findings):
        return False
    case = as_case(base, variant)
    with contextlib.suppress(InputError):
        arrays = input_arrays(case, variant.seed)
        before, after = golden_of(replace(case, attrs=base.attrs), arrays), golden_of(case, arrays)
        if all(name in after and alike(values, after[name]) for name, values in before.items()):
            return True
    return False


def _passes_packed(case: Case, job: Job, settings: Settings) -> bool:
    return run_case(replace(case, layout="packed"), job, settings).status == "passed"


def _supplying(base: Case, variant: Variant) -> Case:
    """The case with the optional input that the variant adds, if it adds one."""
    if variant.supplied is None:
        return base
    new, place = variant.inputs[-1], variant.supplied
    slots = [*base.inputs, *[None] * (place + 1 - len(base.inputs))]
    declared = {"name": new.name, "dtype": new.dtype.name, "param_type": "input", "format": new.format}
    # If its place is taken, the case gives its tensors by name.
    slots[place : place + (slots[place] is None)] = [
        TensorSpec(new.name, new.dtype, new.shape, declared=declared)
    ]
    return replace(base, inputs=slots)


def _is_own_type(base: Case, variant: Variant) -> bool:
    own = tuple(spec.dtype for spec in specs([*base.inputs, *base.outputs]))
    return variant.supplied is not None or variant.dtypes == own


def as_case(base: Case, variant: Variant) -> Case:
    is_own_type, base = _is_own_type(base, variant), _supplying(base, variant)
    planned = {tensor.name: tensor for tensor in variant.tensors}

    def vary(spec: TensorSpec, is_input: bool) -> TensorSpec:
        new = planned[spec.name]
        source = _source(base, spec, new) if is_input else spec.source
        if (new.shape, new.dtype) != (spec.shape, spec.dtype):
            spec = replace(spec, size=None, ori_shape=spec.ori_shape if new.shape == spec.shape else None)
        if spec.rule and not is_own_type and not (new.dtype == spec.dtype and is_integer(new.dtype)):
            spec = replace(spec, rule=in_other_dtype(spec.rule))
        return replace(spec, dtype=new.dtype, shape=new.shape, format=new.format, source=source)

    inputs, outputs = (
        [None if getattr(slot, "name", "") == variant.missing else slot for slot in slots]
        for slots in (
            map_slots(lambda spec: vary(spec, True), base.inputs),
            map_slots(lambda spec: vary(spec, False), base.outputs),
        )
    )
    return replace(
        base,
        inputs=inputs,
        outputs=outputs,
        attrs=_naming_the_outputs(base, outputs, base.attrs if variant.attrs is None else variant.attrs),
        block_dim=variant.cores,
        seed=variant.seed,
        rule=variant.rule or base.rule,
        expect=variant.expect,
        layout=variant.layout or base.layout,
        notes=(),
    )


def _naming_the_outputs(base: Case, outputs: Sequence[Slot], attrs: Any) -> Any:
    """An attribute such as a quantiser's `dst_type` holds its output's dtype, and must change with it."""
    if not isinstance(attrs, Mapping):
        return attrs
    pairs = zip(specs(base.outputs), specs(outputs), strict=False)
    numbers = [[element_type(spec.dtype).cann_number for spec in pair] for pair in pairs]
    return {
        name: next((new for old, new in numbers if old == value), value)
        if _NAMES_A_DTYPE.fullmatch(name) and type(value) is int
        else value
        for name, value in attrs.items()
    }


def _source(base: Case, spec: TensorSpec, new: Planned) -> Random | np.ndarray:
    values = new.values
    if values is None and isinstance(spec.source, Random):
        return replace(spec.source, value_range=_range_in(spec, new.dtype), same_as=None)
    if values is None:
        values = input_arrays(replace(base, inputs=[spec]), 0)[spec.name]
    with np.errstate(all="ignore"):
        return np.resize(cast(values, new.dtype), new.shape)


def _range_in(spec: TensorSpec, dtype: np.dtype) -> tuple[float, float] | None:
    """The case's range, as far as another dtype can hold it."""
    assert isinstance(spec.source, Random)
    if dtype == spec.dtype or spec.source.value_range is None:
        return spec.source.value_range
    low, high = spec.source.value_range
    if (low, high) == WIDE_FLOATS and is_integer(dtype):
        return WIDE_INTEGERS if is_signed(dtype) else None
    if is_floating(dtype):
        largest = limits_of(dtype).max
        return max(low, -largest), min(high, largest)
    return None if is_integer(dtype) and max(abs(low), abs(high)) <= 2 else (low, high)


def _complete(base: Case, variant: Variant, job: Job, settings: Settings) -> tuple[Variant, Case, Arrays]:
    """The variant with its outputs' true shapes, the case that runs it, and that case's inputs."""
    case = as_case(base, variant)
    if variant.expect.outcome == "refusal":
        return variant, replace(case, golden=None), {}
    arrays = input_arrays(case, variant.seed)
    is_own_type = _is_own_type(base, variant)
    is_own_data = is_own_type and all(tensor.values is None for tensor in variant.inputs)
    if not is_own_data and (outside := undefined(case, arrays)) is not None:
        variant = variant.with_values(_without(outside, arrays))
        case = as_case(base, variant)
        arrays = input_arrays(case, variant.seed)
    expectation = expect(case, arrays)
    if not is_own_type:
        check_precision(case, expectation)

    variant = variant.with_shapes({name: values.shape for name, values in expectation.plain.items()})
    case = as_case(base, variant)
    try:
        check_size(case)
        if case.gradient:
            case = backward_case(case, variant.seed, settings, find_chip(job.soc))
        else:
            fair = partial(fair_rule, base, case, variant, arrays, expectation)
            outputs = map_slots(lambda spec: replace(spec, rule=fair(spec)), case.outputs)
            case = replace(case, golden=expectation, outputs=outputs)
        if callable(case.tiling) and not variant.promised:  # by raising, it refuses the call
            blank = map_slots(as_tensor, case.outputs)
            own_tiling(Call(case, make_inputs(case, variant.seed), blank), variant.cores)
    except InputError as error:
        raise OutsideDomain(str(error)) from None
    if case.is_backward and case.rule and case.outputs:
        smallest = min(specs(case.outputs), key=lambda spec: spec.nbytes)
        case = replace(case, rule=allowing_for_chance(case.rule, smallest, variant.outlier_rate))
    return variant, case, arrays


def _without(outside: np.ndarray, arrays: Arrays) -> Arrays:
    """The inputs with other elements in the places whose result is undefined."""
    if outside.all() or any(values.shape != outside.shape and values.size > 1 for values in arrays.values()):
        raise OutsideDomain("an integer output would overflow, or be undefined")
    return {name: values[~outside] for name, values in arrays.items() if values.shape == outside.shape}


def _tile_sizes(dump_dir: Path) -> tuple[int, ...]:
    elements: Counter[int] = Counter()
    for path in sorted(dump_dir.glob(f"core0[._]*{RETIRE_LOG}.dump")):
        with path.open(encoding="utf-8") as file:
            lines = file.readlines(_TRACE_READ)
        for line in (line for line in lines if " MTE" in line or " FIXP" in line):
            for operand in parse_operands(line):
                if operand.memory == "GM" and (length := math.prod(operand.shape)) > 1:
                    elements[length] += length
    # A length that moves few of the elements is only this shape's remainder.
    return tuple(length for length, moved in elements.most_common(2) if 10 * moved >= elements.total())


def _inputs_at_mismatch(result: CaseResult, arrays: Arrays) -> Arrays | None:
    for output in result.outputs:
        if not output.passed and (wrong := output.culprit or output.first_mismatch):
            with contextlib.suppress(ValueError):  # the inputs do not line up with this output
                return {
                    name: np.array([np.broadcast_to(values, output.shape).flat[wrong.index]], values.dtype)
                    for name, values in arrays.items()
                }
    return None
