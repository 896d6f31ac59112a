"""Steps for tape.h to answer from, and the carrying out of those that it has logged."""

import ctypes
from array import array
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ututil_simulators.ascendc.skipping.steps import LOGGED_WORDS, SPOT_WORDS, Step, Stretch
from ututil_simulators.ascendc.wire import encode_value, integer_at
from ututil_simulators.emulator.loops.watcher import TurnWatcher
from ututil_simulators.emulator.loops.work import work_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.tensors import GlobalTensor
from ututil_simulators.emulator.machine.turns import Move, Repeats, Unheard

_CALLS_AHEAD = 512  # of the machine, which notices a deadline only between two catch-ups
_END = b"\xff" * 8  # a step that no call matches

# Carries out the call at this place in the log, or returns true and leaves it to the plain path.
_Task = Callable[[int], bool | None]


class TapeHead(ctypes.Structure):
    """As `Tape` in tape.h."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("next", "first", "end", "log", "logged", "done", "limit")),
        ("answer", ctypes.c_uint8 * 32),
    )

    def set_answer(self, reply: bytes) -> None:
        ctypes.memmove(self.answer, reply, len(reply))

    def lift(self) -> None:
        self.next = self.logged = self.done = 0


class Tape:
    """The log has a place for each step of each turn of each stretch."""

    def __init__(
        self, head: TapeHead, watcher: TurnWatcher, stretches: Sequence[Stretch], *, endless: bool
    ) -> None:
        """An endless tape has one stretch, and starts again when its log is full."""
        self._head, self._traffic, self.stretches = head, watcher.traffic, stretches
        self.steps = [step for _, steps, count in stretches for step in steps * count]
        self.log = np.empty((len(self.steps), LOGGED_WORDS), np.int64)
        for move in (move for each in stretches for move in each.turn.moves if move.written):
            self._traffic[move.operand.memory].settle(move.operand)
        self._tasks: list[_Task | None] = []
        encoded = []
        for _, steps, count in stretches:
            self._tasks += [self._task(step) for step in steps] * count
            encoded.append(b"".join([step.encoded() for step in steps]) * (1 if endless else count))
        self.words = np.frombuffer(bytearray().join([*encoded, b"" if endless else _END]), np.uint64)

    def play(self) -> None:
        head = self._head
        head.next = head.first = self.words.ctypes.data
        head.end, head.log = head.first + self.words.nbytes, self.log.ctypes.data
        head.logged = head.done = 0
        self.go_on()

    def go_on(self) -> None:
        self._head.limit = min(self._head.logged + _CALLS_AHEAD, len(self.steps))

    def carry_out(self, first: int, last: int) -> int:
        """Returns the place of the first call that it has not carried out."""
        tasks, place = self._tasks, first
        try:
            for place in range(first, last):
                task = tasks[place]
                if task and task(place):
                    return place
        except (Fault, Unheard):  # the plain path meets it again, and knows the line
            return place
        return last

    def announce(self, core: Core, stretch: Stretch, place: int = 0, core_offset: int = 0) -> None:
        """Tell the listeners of the turns that begin at this place in the log."""
        turn, steps, count = stretch
        repeats = Repeats(turn, core.machine.tick, count, core_offset)
        for number, step in enumerate(steps, place):
            if step.varying is not None or step.loads or step.fixed_loads:
                self._add_columns(repeats, step, self.log[number : place + count * len(steps) : len(steps)])
        core.machine.tick += repeats.ticks
        core.machine.findings.repeat(turn.findings, count, core.core_id.block)
        for hook in core.hooks.on_repeats:
            hook(core, repeats)

    def _add_columns(self, repeats: Repeats, step: Step, logged: np.ndarray) -> None:
        given = step.varying
        for move in step.fixed_loads:
            repeats.shifts[move] = [0] * repeats.count
        for number, (move, _) in enumerate(step.loads, SPOT_WORDS):
            repeats.shifts[move] = _shifts(logged[:, number], _pointer(move))
        if type(given) is GlobalTensor:
            shifts = _shifts(logged[:, 1], given.memory.pointer + given.start)
            repeats.shifts |= dict.fromkeys(step.moves, shifts)
        elif given is not None:
            scalars = (
                list(logged.view(given.dtype)[:, 0])
                if isinstance(given, np.generic)
                else [_integer(step, each) for each in logged]
            )
            repeats.scalars |= dict.fromkeys(step.events, scalars)

    def _task(self, step: Step) -> _Task | None:
        task = self._effects_task(step) if step.events else None
        if reader := step.reader:
            task = lambda _: self._head.set_answer(encode_value(step.call.ask(reader)))  # noqa: E731
        for look, answer in step.observed:
            task = _unless(lambda _, look=look, answer=answer: look() != answer, task)  # type: ignore[misc]
        for number, (move, _) in enumerate(step.loads, SPOT_WORDS):
            task = _unless(_strays(move, self.log[:, number].data), task)
        return task

    def _effects_task(self, step: Step) -> _Task:
        given, log = step.varying, self.log
        effects = [effect for event in step.events for effect in event.effects]
        work = work_of(effects, takes_scalar=given is not None and type(given) is not GlobalTensor)
        if given is None:
            return work
        if type(given) is GlobalTensor:
            return self._guarded(step.moves, given, work)
        if isinstance(given, np.generic):
            scalars = log.view(given.dtype)[:, 0]
            return lambda place: work(scalars[place])
        return lambda place: work(_integer(step, log[place]))

    def _guarded(self, moves: Sequence[Move], given: GlobalTensor, work: Callable[[int], None]) -> _Task:
        """Only where the listeners could have nothing to say: in bounds, and writing untouched bytes."""
        memory, pointers = given.memory, self.log[:, 1].data
        first = memory.pointer + given.start
        least = -min((move.operand.low for move in moves), default=0)
        most = memory.size - max((move.operand.high for move in moves), default=0)
        claims = [self._traffic[memory].claimer(move.operand) for move in moves if move.written]
        if moves and not claims and self._traffic[memory].mapped:
            self._traffic[memory].mapped = False  # it does not know where these reads will be

        def task(place: int) -> bool | None:
            shift = pointers[place] - first
            if not least <= shift <= most:
                return True
            for claim in claims:
                if not claim(shift):
                    return True
            work(shift)
            return None

        return task


def _unless(refuses: Callable[[int], bool], task: _Task | None) -> _Task:
    return (lambda place: refuses(place) or task(place)) if task else refuses


def _strays(load: Move, pointers: memoryview) -> Callable[[int], bool]:
    """Whether the load lay out of bounds, or was not aligned as the heard one."""
    memory, low, size = load.operand.memory, load.operand.low, load.operand.high - load.operand.low
    places = range(memory.pointer + low % size, memory.pointer + memory.size - size + 1, size)
    return lambda place: pointers[place] not in places


def _pointer(move: Move) -> int:
    return move.operand.memory.pointer + move.operand.low


def _integer(step: Step, logged: np.ndarray) -> Any:
    return integer_at(step.as_sent(logged)[1], step.spot[0])


def _shifts(pointers: np.ndarray, first: int) -> Sequence[int]:
    """A range if they are evenly spaced, so that a history of them takes no room."""
    if len(pointers) == 1:
        return [int(pointers[0]) - first]
    shifts = (pointers - first).tolist()
    if step := shifts[1] - shifts[0]:
        even = range(shifts[0], shifts[0] + step * len(shifts), step)
        if list(even) == shifts:
            return even
    return array("q", shifts)
