"""A call, bound once to its instruction's rules and then run as often as the kernel repeats it.

Calls that differ only in one GM offset, or in a declared scalar, are one prepared call. If the instruction
is reusable, the first run leaves a plan of its effects, and later runs follow that plan.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ututil_simulators.chips import Chip
from ututil_simulators.emulator.machine.events import Effect, Fault, WithScalar
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.modes import Mode
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.registry import Handle, Instruction, find_instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.signatures import Signature
from ututil_simulators.emulator.machine.tensors import GlobalTensor, LocalTensor

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.core import Core

REMEMBERED_CALLS = 4096  # for each core
_Fields = dict[str, Any]


@dataclass(eq=False, slots=True)
class Plan:
    """What one run of a call did."""

    arguments: tuple[Any, ...]
    steps: list[tuple[str, tuple[Effect, ...]]] = field(default_factory=list)  # each with its pipe
    # The live fields of each mode that the call looked at, and a copy of them as it found them.
    found: list[tuple[_Fields, _Fields]] = field(default_factory=list)
    left: list[tuple[_Fields, _Fields]] = field(default_factory=list)  # likewise, those that it changed
    reports: bool = False  # then it is not kept, so that the finding is counted each time

    def note(self, mode: Mode) -> None:
        if not any(fields is vars(mode) for fields, _ in self.found):
            self.found.append((vars(mode), dict(vars(mode))))


@functools.cache
def signature_of(instruction: Instruction) -> Signature:
    return Signature(instruction.function, instruction.rules.rest)


class PreparedCall:
    """`run(core, *arguments)` carries it out. It belongs to one core, whose tensors and modes it holds."""

    def __init__(
        self, instruction: Instruction, chip: Chip, arguments: tuple[Any, ...], options: Mapping[str, Any]
    ) -> None:
        self.instruction, self.chip, self.arguments, self.options = instruction, chip, arguments, options
        self.name, self.rules = instruction.name, instruction.rules
        self.sound = False  # the checks of its operands have run, and found nothing
        self.plan: Plan | None = None
        self.repeatable = False  # its last run followed from its operands and the core's modes alone
        rules, function = self.rules, instruction.function
        self._function = functools.partial(function, **options) if options else function
        self.run: Callable[..., Any] = self._function
        if rules.reusable or rules.waits or rules.leaves:
            waits = [each for each in rules.waits if not each.when or each.when(self)]
            self._first = [each for each in waits if each.before]
            self._last = [each for each in waits if not each.before]
            self._leaves = [
                (mode, {name: value(self) if callable(value) else value for name, value in fields.items()})
                for mode, fields, when in rules.leaves
                if not when or when(self)
            ]
            self.run = self._run

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return signature_of(self.instruction).names(self.name, self.arguments)

    @functools.cached_property
    def operands(self) -> dict[str, Any]:
        """All by name, with defaults and options. The one that varies is as in the first call."""
        given = dict(zip(self.names, self.arguments, strict=True))
        return signature_of(self.instruction).defaults | given | dict(self.options)

    def __getitem__(self, name: str) -> Any:
        """An operand, or None if this form of the call has no such one."""
        return self.operands.get(name)

    @functools.cached_property
    def varying(self) -> int | None:
        """The number of the argument that may change from run to run: a GM tensor's offset, or a scalar."""
        in_gm = [
            number
            for number, each in enumerate(self.arguments)
            if type(each) is GlobalTensor and each.memory.space == "GM"
        ]
        if in_gm:
            return in_gm[-1]
        name = self.rules.varying
        return self.names.index(name) if name and name in self.names and np.isscalar(self[name]) else None

    @property
    def typed(self) -> Any:
        """The tensor or register whose element type counts."""
        return next(each for each in map(self.__getitem__, self.rules.typed.split()) if not np.isscalar(each))

    def scratch_used(self, first: Effect) -> int:
        """Bytes, of the operand `scratch` or else of the stack."""
        scratch, tensor = self.rules.scratch, self["scratch"]
        if scratch is None or (
            self.chip.library_in_registers and not (scratch.always and scratch.always(self))
        ):
            return 0
        size = scratch.size(self, first)
        if scratch.least:
            least = scratch.least(self)
            if tensor and tensor.buffer:  # a tensor that is longer than its buffer has a warning of its own
                least = min(least, tensor.buffer.start + tensor.buffer.size - tensor.start)
            size = max(size, min(least, tensor.length) if tensor else least)
        return min(size, tensor.length) if tensor and scratch.shrinks else size

    def scratch_effects(self, effects: Sequence[Effect], stack: LocalTensor | None) -> tuple[Effect, ...]:
        """Its use of the operand `scratch`, or else of the stack. Its results may lie there."""
        tensor = self["scratch"] or stack
        if tensor is None or (size := self.scratch_used(effects[0])) <= 0:
            return ()
        scratch = tensor.ReinterpretCast(np.uint8)
        size = size if self["scratch"] else min(size, scratch.length)
        used: Operand = scratch.span(size)
        for result in (effect.dst for effect in effects):
            if result.overlaps(used):
                offsets = used.offsets()
                outside = offsets[(offsets < result.low) | (offsets >= result.high)]
                used = scratch.picked(outside - scratch.start)
        return (Effect(used, (), None),) if used.high > used.low else ()

    def ask(self, core: "Core") -> Any:
        """Its result alone, without its waits."""
        return self._function(core, *self.arguments)

    def _run(self, core: "Core", *arguments: Any) -> Any:
        for wait in self._first:
            _wait(core, wait)
        result = None
        if not (self.plan and self._follow(core, self.plan, arguments)):
            result = self._run_function(core, arguments)
        for mode, fields in self._leaves:
            vars(core.state(mode)).update(fields)
        for wait in self._last:
            _wait(core, wait)
        return result

    def _run_function(self, core: "Core", arguments: tuple[Any, ...]) -> Any:
        # Of two tensors in GM, a plan could not tell whose operands are to move.
        if not self.rules.reusable or sum(type(each) is GlobalTensor for each in arguments) > 1:
            return self._function(core, *arguments)
        self.plan, core.draft = None, Plan(arguments)
        try:
            result = self._function(core, *arguments)
        finally:
            plan, core.draft = core.draft, None
        self.repeatable = plan is not None and result is None
        if plan and self.repeatable and not plan.reports:
            plan.left = [(fields, dict(fields)) for fields, before in plan.found if fields != before]
            self.plan = plan
        return result

    def _follow(self, core: "Core", plan: Plan, arguments: tuple[Any, ...]) -> bool:
        """False if the plan was made under other modes."""
        for fields, before in plan.found:
            if fields != before:
                return False
        for fields, after in plan.left:
            fields.update(after)
        number = self.varying
        if number is None or (given := arguments[number]) is plan.arguments[number]:
            for pipe, effects in plan.steps:
                core.repeat(pipe, effects)
        elif type(given) is GlobalTensor:
            memory, shift = given.memory, given.start - plan.arguments[number].start
            for pipe, effects in plan.steps:
                core.repeat(pipe, [_moved(effect, memory, shift) for effect in effects])
        else:
            for pipe, effects in plan.steps:
                core.repeat(pipe, [_with_scalar(effect, given) for effect in effects])
        return True


def _wait(core: "Core", wait: Wait) -> None:
    if wait.target:
        core.imply_wait(wait.source, wait.target)
    else:
        core.barrier(wait.source)


def _moved(effect: Effect, memory: Memory, shift: int) -> Effect:
    dst = effect.dst.moved(shift) if effect.dst.memory is memory else effect.dst
    sources = [
        each if each.memory is not memory else dst if each is effect.dst else each.moved(shift)
        for each in effect.sources
    ]
    return Effect(dst, tuple(sources), effect.compute, effect.flow, effect.atomic)


def _with_scalar(effect: Effect, scalar: Any) -> Effect:
    if effect.compute is None:
        return effect
    assert isinstance(effect.compute, WithScalar), "a call with a varying scalar must use WithScalar"
    return Effect(effect.dst, effect.sources, effect.compute.given(scalar), effect.flow)


def instruction_for(name: str, arguments: Sequence[Any]) -> Instruction:
    if instruction := find_instruction(name, arguments):
        return instruction
    raise Fault("unsupported", f"{name} is not emulated")


class PythonCalls:
    """One core's prepared calls from a Python kernel. A C++ kernel's are known by their bytes instead."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._known: dict[object, PreparedCall] = {}
        self._varying: dict[object, int | None] = {}  # by instruction and the arguments' types

    def prepare(
        self, name: str, arguments: tuple[Any, ...], options: Mapping[str, Any]
    ) -> tuple[PreparedCall, tuple[Any, ...]]:
        instruction = instruction_for(name, (*arguments, *options.values()) if options else arguments)
        if options:
            arguments, options = signature_of(instruction).place(name, arguments, options)
        if instruction.rules.cost in ("scalar", "sync"):  # there is nothing to keep
            if options or not arguments or not isinstance(arguments[0], Handle):
                return PreparedCall(instruction, self._chip, arguments, options), arguments
            # Most calls are a queue's methods. No rule reads their operands, so one will do for them all.
            if instruction not in self._known:
                self._known[instruction] = PreparedCall(instruction, self._chip, (), {})
            return self._known[instruction], arguments
        form = instruction, *map(type, arguments)
        prepared = self._known.get(_call_key(instruction, arguments, options, self._varying.get(form)))
        if prepared is None:
            if len(self._known) > REMEMBERED_CALLS:
                self._known.clear()
            prepared = PreparedCall(instruction, self._chip, arguments, options)
            self._varying[form] = prepared.varying
            self._known[_call_key(instruction, arguments, options, prepared.varying)] = prepared
        return prepared, arguments


def _call_key(
    instruction: Instruction, arguments: tuple[Any, ...], options: Mapping[str, Any], varying: int | None
) -> object:
    keys = list(map(_key, arguments))
    if varying is not None:
        each = arguments[varying]
        keys[varying] = (each.memory, each.dtype) if type(each) is GlobalTensor else type(each)
    return instruction, *keys, *options, *map(_key, options.values())


def _key(value: Any) -> object:
    """Equal only for values that no instruction can tell apart."""
    kind = type(value)
    if kind is int:
        return value
    if kind is LocalTensor or kind is GlobalTensor:
        return kind, value.memory, value.start, value.dtype, value.length, value.position, value.buffer
    if isinstance(value, tuple):
        return kind, *map(_key, value)
    if isinstance(value, float | np.generic):
        return kind, np.array(value).tobytes()
    if value is None or isinstance(value, str | bool | type | np.dtype | Handle):
        return kind, value
    return object()  # a list may change after the call, so no later call is the same
