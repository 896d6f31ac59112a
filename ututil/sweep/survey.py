"""The first runs of a sweep. They show what the operator can be asked, and its tile sizes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import anyio

from ututil.sweep.plan import Learnt, core_counts, free_axes, in_dtypes, in_shape, value_kinds
from ututil.sweep.records import Dtypes, Subject, Trial, Variant
from ututil.sweep.values import ORDER_SENSITIVE, PURPOSES
from ututil.verdict.compare.rules import Rule

_SURVEYED = 4  # dtype combinations; each costs a compilation, which the budget does not limit
_LONG_BYTES = 1 << 19  # more than any UB holds, so that one core must work in full tiles


class Attempt(Protocol):
    async def __call__(self, variant: Variant, measure: bool = False) -> Trial: ...


class Survey:
    def __init__(self, subject: Subject, attempt: Attempt) -> None:
        self._subject, self._attempt = subject, attempt
        self.learnt = Learnt(subject.own.rule or Rule("mixed"))
        self.trials: list[Trial] = []  # those that count as variants; a probe is only a question
        self.notes: list[str] = []

    async def run(self, passes_as_written: bool) -> None:
        subject, learnt = self._subject, self.learnt
        own = await self._own(passes_as_written)
        learnt.launched = own.result.block_dim
        await self._find_what_varies()
        await self._find_broadcasts()
        found: dict[Dtypes, list[Trial]] = {subject.own.dtypes: [own]}
        found |= {dtypes: [] for dtypes in subject.dtypes[: _SURVEYED - 1]}
        async with anyio.create_task_group() as group:
            for dtypes, trials in found.items():
                group.start_soon(self._measure, dtypes, trials)
        for dtypes, trials in found.items():
            self.trials += trials
            # A longer run has the truer tiles. The case's own shape may be too small to fill one.
            if tiles := next((trial.tiles for trial in reversed(trials) if trial.tiles), None):
                learnt.tiles[dtypes] = tiles
            outputs = [output for trial in trials if trial.passed for output in trial.result.outputs]
            if outliers := sum(output.mismatches for output in outputs):
                learnt.outlier_rates[dtypes] = outliers / sum(output.elements for output in outputs)
        for guesses in subject.optional:
            await self._supply(guesses)
        self._explain()

    async def _supply(self, guesses: Sequence[Variant]) -> None:
        """The golden may broadcast a shape that the kernel is not meant for, so one that passes will do."""
        trials = []
        for guess in guesses:
            trials.append(await self._attempt(replace(guess, rule=self.learnt.rule)))
            if trials[-1].passed:
                break
        self.trials.append(max(trials, key=lambda trial: (trial.passed, trial.failed)))

    async def _own(self, passes_as_written: bool) -> Trial:
        """The case in its own dtype and shape. One that is written to a laxer rule than `mixed` keeps it."""
        variant = self._subject.own.about("dtypes", "as declared")
        trial = await self._attempt(variant, measure=True)
        if trial.failed and passes_as_written and (rule := self._subject.format_rule):
            laxer = await self._attempt(replace(variant, rule=rule), measure=True)
            if laxer.passed:
                self.learnt.rule = rule
                self.notes.append(f"the rule is the case's, {rule.name}: the kernel does not meet mixed")
                return laxer
        return trial

    @property
    def _typed(self) -> Variant:
        return in_dtypes(self._subject, self.learnt, self._subject.own.dtypes)

    async def _passes(self, variant: Variant) -> bool:
        return (await self._attempt(variant)).passed

    async def _find_what_varies(self) -> None:
        subject, own = self._subject, self._typed
        reason = subject.keeps_shape
        if not reason and subject.may_ask_size:
            axes = free_axes(own, subject)
            if not axes or not await self._passes(own.with_axis(axes[-1], 2 * axes[-1])):
                reason = "the kernel has fixed sizes, as it fails at twice the length"
        if reason:
            self.notes.append(f"the shape is kept: {reason}")
            return
        self.learnt.resizable = True
        largest = max(own.tensors, key=lambda tensor: tensor.size).shape
        for names in subject.elementwise if all(tensor.format == "ND" for tensor in own.tensors) else ():
            # A bias or a scale is broadcast by the golden, but the kernel may take it in no other shape.
            alike = all(tensor.shape == largest for tensor in own.tensors if tensor.name in names)
            if alike or await self._passes(in_shape(own, names, largest)):
                self.learnt.together = names
                return
        self.notes.append("the operator is not elementwise, so one axis varies at a time")

    async def _find_broadcasts(self) -> None:
        subject, names = self._subject, self.learnt.together
        inputs = [tensor.name for tensor in subject.own.inputs if tensor.name in names]
        if len(inputs) < 2 or subject.keys.broadcast is False or subject.gradient:
            return
        whole = in_shape(self._typed, names, (4, 64))
        largest = max(tensor.size for tensor in subject.own.tensors)
        smaller = {tensor.name for tensor in subject.own.inputs if 1 < tensor.size < largest}
        outcomes: dict[str, list[str]] = {}
        for name in inputs:
            known = subject.keys.broadcast or name in smaller
            probe = None if known else await self._attempt(whole.with_shapes({name: (1, 64)}))
            if probe is None or probe.passed:
                self.learnt.broadcast += (name,)
            else:
                outcome = "accepted, but fails" if probe.failed else "refused by the operator or the golden"
                outcomes.setdefault(outcome, []).append(name)
        self.notes += [
            f"not broadcast: {', '.join(those)}. [1,64] against [4,64] is {outcome} "
            "(`broadcast` in the case's `sweep` insists on it)"
            for outcome, those in outcomes.items()
        ]

    async def _measure(self, dtypes: Dtypes, trials: list[Trial]) -> None:
        variant = in_dtypes(self._subject, self.learnt, dtypes)
        if not trials:
            trials.append(await self._attempt(variant.about("dtypes", "as declared"), measure=True))
        if self.learnt.together and trials[0].result.status in ("passed", "failed"):
            cores = min(core_counts(self._subject))
            length = min(cores, 8) * _LONG_BYTES // max(dtype.itemsize for dtype in dtypes)
            long = replace(in_shape(variant, self.learnt.together, (length,)), cores=cores)
            trials.append(await self._attempt(long.about("shapes", "more than UB holds"), measure=True))

    def _explain(self) -> None:
        subject = self._subject
        if subject.keeps_cores:
            self.notes.append(f"the core count is kept: {subject.keeps_cores}")
        if subject.keeps_values:
            self.notes.append(f"the values are kept: {subject.keeps_values}")
        elif subject.gradient:
            self.notes.append(
                "no special values or invalid calls: sweep the backward kernel's own case for those"
            )
        elif subject.keys.values is None and value_kinds(subject) and not subject.elementwise:
            self.notes.append(
                f"not tried, as the result may depend on the order of the steps: "
                f"{', '.join(PURPOSES[kind] for kind in ORDER_SENSITIVE)} "
                "(`values` in the case's `sweep` asks for them)"
            )
        if self.learnt.outlier_rates:
            rate = max(self.learnt.outlier_rates.values())
            self.notes.append(
                f"up to {rate:.3%} of elements are outliers that the rule allows, "
                "so small tensors may have as many as chance gives"
            )
        self.notes += subject.notes
