"""Studying a case before it is varied: what its operator declares, and how its golden behaves."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ututil.cases.case import Case, NotForKernel, map_slots, specs
from ututil.cases.reference import Arrays, alike, golden_of, input_arrays, is_elementwise, precise_golden_of
from ututil.running.gradient import backward_launch
from ututil.running.job import Job
from ututil.running.launching import Target, core_count, find_target
from ututil.running.layouts import call_in_layout
from ututil.settings import Settings
from ututil.sweep.declared import Declared
from ututil.sweep.records import Dtypes, Planned, Setting, Subject, Variant
from ututil.sweep.trial import as_case, load_prepared
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.dtypes import DTYPES, parse_dtype
from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.ascendc import kernel_sources
from ututil_simulators.chips import Chip, find_chip
from ututil_simulators.host import Refusal
from ututil_simulators.host.arguments import LIKE_ND
from ututil_simulators.host.names import squash
from ututil_simulators.toolchain.source import code_only, read_source

_SAMPLES = 64
_ASKS_CORE_COUNT = re.compile(r"\b(GetBlockNum|get_block_num|block_num)\b")
_ASSERTION = re.compile(r"(?i)\b\w*assert\w*\s*\(.*")


def study(job: Job, settings: Settings) -> Subject:
    case, chip, seed = load_prepared(job, settings), find_chip(job.soc), job.seed(settings)
    target = find_target(case, settings, chip)
    # Sizes and cores matter to the kernel that runs, and dtypes to the one whose tensors the case lists.
    launched = backward_launch(case, settings) if case.gradient else case
    runs = find_target(launched, settings, chip) if case.gradient else target
    arrays = input_arrays(case, seed)
    for name in case.sweep.domain.keys() - arrays.keys():
        raise InputError(
            f"{case.file}: sweep.domain: there is no input {name!r}.{did_you_mean(name, arrays)}"
        )
    inputs, outputs = (
        tuple(Planned(spec.name, spec.dtype, spec.shape, spec.format) for spec in specs(slots))
        for slots in (case.inputs, case.outputs)
    )
    rule = case.rule if case.rule and not case.gradient else Rule("mixed")
    own = Variant(inputs, outputs, core_count(launched, runs, settings, chip), seed, rule)
    declared = Declared(target.operator, case, own) if target.operator else None
    pinned_inputs = declared.read_by_tiling() if declared else frozenset()
    pinned_sizes = frozenset(
        _integers([case.attrs, case.kernel_args, [arrays[name].tolist() for name in pinned_inputs]])
    )

    frozen = None  # why the inputs cannot change
    if not _follows_inputs(case, arrays):
        frozen = "the expected output is saved, and no function of the inputs (--golden names one)"
    dtypes, notes = _other_dtypes(case, own, target, declared, frozen)
    if not declared and not case.gradient:
        notes.append("no invalid calls: there is no host code to refuse them")
    if any(not values.size for values in arrays.values()):
        frozen = frozen or "the case has an empty input, which shows nothing of how its golden works"
    optional = []
    for name, guesses in declared.with_optional_inputs() if declared and not case.gradient else ():
        if taken := [guess for guess in guesses if not frozen and _golden_uses(case, guess)]:
            optional.append(taken)
        else:
            notes.append(f"the optional input {name} is not tried: the golden does not use it")
    together = _sets_that_could_vary(own, pinned_inputs)
    batched = together[-1] if together and declared and _is_batched(case, arrays, together[-1]) else ()
    told_sizes = bool(runs.operator) or callable(launched.tiling)
    return Subject(
        own=own,
        keys=case.sweep,
        format_rule=None if case.rule or case.gradient else Rule(case.default_rule),
        chip_cores=chip.vector_cores,
        samples={name: np.resize(values.reshape(-1)[:_SAMPLES], _SAMPLES) for name, values in arrays.items()},
        dtypes=dtypes,
        invalid=list(declared.invalid_calls()) if declared and not case.gradient else [],
        optional=optional,
        attrs=case.attrs or {},
        settings=[] if frozen else list(_settings(case, target)),
        elementwise=[names for names in together if not frozen and is_elementwise(case, arrays, names)],
        batched=batched,
        pinned_sizes=pinned_sizes,
        pinned_inputs=pinned_inputs,
        may_ask_size=not told_sizes and runs.kernel.path.suffix == ".py",
        gradient=bool(case.gradient),
        keeps_shape=frozen or _why_shape_stays(launched, own, runs, told_sizes),
        keeps_cores=_why_cores_stay(launched, runs, settings, told_sizes),
        keeps_values=frozen,
        keeps_layout=_why_layout_stays(case, target, chip),
        notes=notes,
    )


def _settings(case: Case, target: Target) -> Iterator[Setting]:
    given = case.attrs or {}
    for place, attribute in enumerate(target.operator.attrs if target.operator else ()):
        if isinstance(given, Mapping):
            name = next((each for each in given if squash(each) == squash(attribute.name)), attribute.name)
            value = np.asarray(given.get(name, attribute.default), object).tolist()
            yield Setting(name, attribute.name, attribute.type, value)
        elif place < len(given):
            yield Setting(place, attribute.name, attribute.type, np.asarray(given[place], object).tolist())


def _integers(value: Any) -> Iterator[int]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _integers(item)
    elif isinstance(value, int | np.integer):
        yield int(value)


def _follows_inputs(case: Case, arrays: Arrays) -> bool:
    """False for a golden that gives the same whatever it is given, as one read from a file does."""
    before = golden_of(case, arrays)
    changes = (np.zeros_like, np.ones_like, lambda values: np.roll(values, 1), lambda values: values + values)
    try:
        for change in changes:
            after = golden_of(case, {name: np.asarray(change(values)) for name, values in arrays.items()})
            if not all(alike(values, after[name]) for name, values in before.items()):
                return True
        # ZerosLike ignores values too, but not sizes.
        longer = golden_of(case, {name: np.resize(v, v.size + 1) for name, v in arrays.items()})
    except InputError:
        return True
    return not arrays or any(values.shape != longer[name].shape for name, values in before.items())


def _golden_uses(base: Case, variant: Variant) -> bool:
    """Whether the supplied input changes the golden's values, and not its shapes."""
    case = as_case(base, variant)
    with contextlib.suppress(InputError):
        arrays = input_arrays(case, variant.seed)
        before, after = golden_of(base, arrays), golden_of(case, arrays)
        fits = all(name in after and after[name].shape == values.shape for name, values in before.items())
        return fits and not all(alike(values, after[name]) for name, values in before.items())
    return False


def _other_dtypes(
    case: Case, own: Variant, target: Target, declared: Declared | None, saved: str | None
) -> tuple[list[Dtypes], list[str]]:
    wanted = None if case.sweep.dtypes is None else list(map(parse_dtype, case.sweep.dtypes))
    if saved:
        return [], [f"the dtype is kept: {saved}"]
    if case.template_args or "<" in (target.kernel.entry or "") or _has_dtype_macro(target):
        return [], ["the dtype is kept: the case's template arguments or macros choose it"]
    if declared is None and wanted is None:
        return [], ["the dtype is kept: there is no OpDef, and the case's `sweep` lists no `dtypes`"]
    first, notes = own.dtypes[0], []
    if declared is None:
        rows = [tuple(new if old == first else old for old in own.dtypes) for new in wanted or ()]
    else:
        names = declared.combinations()
        if unknown := sorted({name for row in names for name in row} - DTYPES.keys()):
            notes.append(f"not tried, as cases cannot hold them: {', '.join(unknown)}")
        rows = [tuple(DTYPES[name] for name in row) for row in names if set(row) <= DTYPES.keys()]
    return [row for row in rows if row != own.dtypes and (wanted is None or row[0] in wanted)], notes


def _has_dtype_macro(target: Target) -> bool:
    return any(name.startswith("DTYPE_") for name in target.kernel.defines)


def _sets_that_could_vary(own: Variant, pinned: frozenset[str]) -> list[tuple[str, ...]]:
    """All tensors, and then those that share the shape of the largest input."""
    free = [tensor for tensor in own.tensors if tensor.name not in pinned]
    largest = max((t for t in own.inputs if t.name not in pinned), key=lambda t: t.size, default=None)
    if largest is None:
        return []
    same = tuple(tensor.name for tensor in free if tensor.shape == largest.shape)
    return list(dict.fromkeys([tuple(tensor.name for tensor in free), same]))


def _is_batched(case: Case, arrays: Arrays, names: tuple[str, ...]) -> bool:
    """Whether the golden gives the same numbers when these tensors gain a leading axis."""
    outputs = map_slots(
        lambda spec: replace(spec, shape=(1, *spec.shape)) if spec.name in names else spec, case.outputs
    )
    with contextlib.suppress(InputError):
        before = precise_golden_of(case, arrays)
        deeper = {name: values[None] if name in names else values for name, values in arrays.items()}
        after = precise_golden_of(replace(case, outputs=outputs), deeper)
        return all(alike(values[None], after[name]) for name, values in before.items())
    return False


def _why_shape_stays(case: Case, own: Variant, target: Target, told_sizes: bool) -> str | None:
    if not case.sweep.shapes:
        return "the case's `sweep` says so"
    if private := sorted({tensor.format for tensor in own.tensors} - LIKE_ND):
        return f"the format {private[0]} ties it to an original shape"
    if not told_sizes and target.kernel.path.suffix != ".py":
        return "the kernel has fixed sizes, as no tiling function tells it of others"
    counts = {math.prod(tensor.shape) for tensor in own.tensors} - {0, 1}
    if counts.intersection(_integers(case.kernel_args)):
        return "the kernel has fixed sizes, which `kernel_args` gives it"
    return None


def _why_layout_stays(case: Case, target: Target, chip: Chip) -> str | None:
    if target.operator is None or case.gradient:
        return "strides reach a kernel only through an operator's aclnn function"
    if case.api:
        return "the case gives its own"
    try:
        call_in_layout(case, target.kernel, target.operator, chip, "packed")
    except (NotForKernel, InputError, Refusal) as reason:
        return str(reason)
    return None


def _why_cores_stay(case: Case, target: Target, settings: Settings, told_sizes: bool) -> str | None:
    if "block_dim" in settings.from_flags:
        return "--block-dim gives it"
    if told_sizes or case.sweep.cores is not None:
        return None
    if case.tiling is not None and (case.block_dim or isinstance(case.tiling, bytes)):
        return "the case's tiling was made for it (`cores` in the case's `sweep` lists others)"
    texts = (code_only(read_source(path)) for path in {target.kernel.path, *kernel_sources(target.kernel)})
    if not any(_ASKS_CORE_COUNT.search(_ASSERTION.sub("", text)) for text in texts):
        return "the kernel never asks how many cores there are"
    return None
