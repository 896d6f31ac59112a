"""Reducing a failing variant to the smallest that fails in the same way."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from ututil.cases.data import cast
from ututil.results import CaseResult
from ututil.sweep.plan import Learnt, boundaries, core_counts, free_axes, in_dtypes, in_shape
from ututil.sweep.records import Subject, Trial, Variant
from ututil.sweep.survey import Attempt
from ututil_dumps.base.findings import Finding


def errors_of(result: CaseResult) -> list[Finding]:
    return [finding for finding in result.findings if finding.fails_case]


def symptom(result: CaseResult) -> Hashable:
    """Equal for failures that probably have one cause."""
    errors = errors_of(result)
    if cause := next((finding for finding in errors if finding.kind != "unwritten-output"), None):
        return cause.kind, cause.file, cause.line
    if result.outputs:
        return result.status, bool(errors), all(output.passed for output in result.outputs)
    return result.status, result.refused_by, "".join(filter(str.isalpha, result.message[:60]))


class Shrinker:
    """`best` is a failing trial at every moment, so the work can be cut short."""

    def __init__(self, trial: Trial, subject: Subject, learnt: Learnt, attempt: Attempt) -> None:
        self.best = trial
        self._symptom = symptom(trial.result)
        self._subject, self._learnt, self._attempt = subject, learnt, attempt
        self._tried = {trial.variant.key}

    async def run(self) -> None:
        if self.best.variant.expect.outcome == "refusal":
            return  # it is the case itself, but for what makes it invalid
        if self.best.variant.supplied is not None:
            return  # it is the case itself, with one more input
        await self.drop_values()
        await self._first(self._one_value())
        await self._first(self._in_own_dtype())
        before = None
        while before is not self.best:
            before = self.best
            while await self._first(self._fewer_cores()):
                pass
            if self._learnt.together:
                await self._first(self._flatter())
            if self._learnt.resizable:
                for axis in range(len(self._axes())):
                    await self._shorten(axis)

    async def drop_values(self) -> bool:
        """Whether it fails in the same way with the case's ordinary data."""
        variant = self.best.variant
        return await self._first([variant.with_values(dict.fromkeys(t.name for t in variant.inputs))])

    async def _first(self, candidates: Iterable[Variant]) -> bool:
        """Take the first candidate that fails in the same way."""
        for candidate in candidates:
            if candidate.key not in self._tried:
                self._tried.add(candidate.key)
                trial = await self._attempt(candidate)
                if trial.failed and symptom(trial.result) == self._symptom:
                    self.best = trial
                    return True
        return False

    def _in_own_dtype(self) -> Iterator[Variant]:
        """Failures in several dtypes then end as one."""
        variant, own = self.best.variant, in_dtypes(self._subject, self._learnt, self._subject.own.dtypes)
        variant = replace(variant.with_dtypes(own.dtypes), rule=own.rule, outlier_rate=own.outlier_rate)
        with np.errstate(all="ignore"):
            values = {t.name: cast(t.values, t.dtype) for t in variant.inputs if t.values is not None}
        yield variant.with_values(values)

    def _one_value(self) -> Iterator[Variant]:
        """If one element's inputs are the cause, they fail alone."""
        variant, culprit = self.best.variant, self.best.culprit
        if not culprit or not self._subject.elementwise or errors_of(self.best.result):
            return
        names = self._learnt.together or self._subject.elementwise[-1]
        alone = variant.with_values({name: culprit[name] for name in names if name in culprit})
        if self._learnt.together:
            yield in_shape(alone, names, (1,))
        if any(tensor.values is not None for tensor in variant.inputs):
            yield alone

    def _fewer_cores(self) -> Iterator[Variant]:
        variant, shape = self.best.variant, self._shape()
        anything = self._subject.keys.cores is None and not self._subject.keeps_cores
        steps = {1, 2, 3, *(variant.cores - variant.cores // part for part in (2, 4, 8)), variant.cores - 1}
        counts = steps if anything else core_counts(self._subject)
        fewer = sorted(count for count in counts if 0 < count < variant.cores)
        for cores in fewer:
            yield replace(variant, cores=cores)
            if self._learnt.together and len(shape) == 1:
                # The same work for each core, and the same excess or shortfall.
                each = round(shape[0] / variant.cores)
                if (length := shape[0] - each * (variant.cores - cores)) > 0:
                    yield replace(in_shape(variant, self._learnt.together, (length,)), cores=cores)

    def _shape(self) -> tuple[int, ...]:
        """That of the tensors that vary together, or of their result where they are broadcast."""
        outputs = self.best.variant.outputs
        return next((each.shape for each in outputs if each.name in self._learnt.together), ())

    def _flatter(self) -> Iterator[Variant]:
        variant, shape, names = self.best.variant, self._shape(), self._learnt.together
        if len(shape) != 1 or any(t.shape != shape for t in variant.tensors if t.name in names):
            yield in_shape(variant, names, (math.prod(shape),))
        for axis in range(-len(shape), 0) if len(shape) > 1 else ():
            yield self._along(axis, ())

    def _along(self, axis: int, sizes: tuple[int, ...]) -> Variant:
        """With one axis, counted from the last, dropped or resized. Where it is broadcast, it stays so."""
        variant, shapes = self.best.variant, {}
        for tensor in variant.tensors:
            if tensor.name in self._learnt.together and (at := len(tensor.shape) + axis) >= 0:
                kept = (1,) if sizes and tensor.shape[at] == 1 else sizes
                shapes[tensor.name] = (*tensor.shape[:at], *kept, *tensor.shape[at + 1 :])
        return variant.with_shapes(shapes)

    def _axes(self) -> list[int]:
        return list(self._shape()) if self._learnt.together else free_axes(self.best.variant, self._subject)

    async def _shorten(self, axis: int) -> None:
        """Try the lengths at which faults begin, from the least, and then bisect below the one that fails."""
        axes, start = self._axes(), self.best.variant
        if axis >= len(axes):
            return  # two axes have become one

        def resized(length: int) -> Variant:
            if self._learnt.together:
                return self._along(axis - len(axes), (length,))
            return start.with_axis(axes[axis], length)

        likely = {3, *(1 << power for power in range(axes[axis].bit_length()))}
        likely.update(length for length, *_ in boundaries(start, self._subject, self._learnt))
        passes, fails = 0, axes[axis]
        for length in sorted(length for length in likely if length < fails):
            if await self._first([resized(length)]):
                fails = length
                break
            passes = length
        while fails - passes > 1:
            middle = (passes + fails) // 2
            passes, fails = (passes, middle) if await self._first([resized(middle)]) else (middle, fails)
