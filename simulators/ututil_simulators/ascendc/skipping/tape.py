"""Steps for tape.h to answer from, and the carrying out of those that it has logged."""

import ctypes
import functools
from array import array
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from typing import Any

import numpy as np

from ututil_simulators.ascendc.register_log import Logged
from ututil_simulators.ascendc.skipping.steps import LOGGED_WORDS, SPOT_WORDS, Step, Stretch
from ututil_simulators.ascendc.wire import encode_value, integer_at
from ututil_simulators.emulator.loops.ties import Tied
from ututil_simulators.emulator.loops.watcher import TurnWatcher
from ututil_simulators.emulator.loops.work import Work, work_of, work_with_shifts
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.tensors import GlobalTensor
from ututil_simulators.emulator.machine.turns import Move, Repeats, Unheard

_CALLS_AHEAD = 512  # of the machine, which notices a deadline only between two catch-ups
_END = b"\xff" * 8  # a step that no call matches

# Carries out the call at this place in the log, or returns true and leaves it to the plain path.
_Task = Callable[[int], bool | None]
# Takes a move's shift. It is true only where the listeners could have nothing new to say.
_Guard = Callable[[int], bool]
Ties = dict[int, dict[Move, Tied]]  # by place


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

    @contextmanager
    def put_aside(self) -> Iterator[None]:
        """While another core of the same library runs."""
        saved = bytes(self)
        self.lift()
        yield
        ctypes.memmove(ctypes.addressof(self), saved, len(saved))


class Tape:
    """The log has a place for each step of each turn of each stretch."""

    def __init__(
        self, head: TapeHead, watcher: TurnWatcher, stretches: Sequence[Stretch], ties: Ties, *, endless: bool
    ) -> None:
        """An endless tape has one stretch, with one turn's ties, and starts again when its log is full."""
        self._head, self._traffic, self.stretches = head, watcher.traffic, stretches
        self.steps = list(chain.from_iterable(steps * count for _, steps, count, _ in stretches))
        self.log = np.empty((len(self.steps), LOGGED_WORDS), np.int64)
        self._pointers = self.log.reshape(-1).data[1::LOGGED_WORDS]  # of each call's tensor in GM
        self.hand_over: Callable[[], bool]  # lets the block's other cores run; false if they left their tapes
        written = {move.operand.memory for each in stretches for move in each.turn.moves if move.written}
        self._maps = {memory: self._traffic[memory].settle() for memory in written}
        self._works: dict[Hashable, Work] = {}
        tasks: list[_Task | None] = []
        encoded = []
        for _, steps, count, _ in stretches:
            turn = [
                self._task(step, ties.get(place, {}) if endless else {}) for place, step in enumerate(steps)
            ]
            tasks += turn * count
            encoded.append(b"".join([step.encoded() for step in steps]) * (1 if endless else count))
        for place, tied in () if endless else ties.items():
            tasks[place] = self._task(self.steps[place], tied)
        self._tasks = tasks
        self._busy = list(compress(range(len(tasks)), tasks))  # most calls are bookkeeping, and have none
        self.words = np.frombuffer(bytearray().join([*encoded, b"" if endless else _END]), np.uint64)

    @functools.cached_property
    def _places(self) -> dict[Step, int]:
        return {step: place for place, step in enumerate(self.steps) if not step.in_loops}

    def is_up_to_date(self) -> bool:
        """Brings the maps of GM up to date, after which it may have to be made again."""
        return all(self._traffic[memory].settle() is cells for memory, cells in self._maps.items())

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
        tasks, busy, place = self._tasks, self._busy, first
        try:
            for place in busy[bisect_left(busy, first) : bisect_left(busy, last)]:
                if tasks[place](place):  # type: ignore[misc]
                    return place
        except (Fault, Unheard):  # the plain path meets it again, and knows the line
            return place
        return last

    def pass_registers(self, accesses: bytes, logged: Logged) -> bool:
        """As tape.h does for any other call. False if these are not what the tape expects."""
        head = self._head
        step = self.steps[head.logged] if head.logged < len(self.steps) else None
        if not (step and step.registers == logged and step.accesses == accesses):
            return False
        head.next, head.logged = head.next + len(step.encoded()), head.logged + 1
        return True

    def add_columns(self, repeats: Repeats, steps: Sequence[Step], place: int) -> None:
        """Of the turns that begin at this place in the log."""
        end = place + repeats.count * len(steps)
        for number, step in enumerate(steps, place):
            if step.moves or step.loads or step.fixed_loads or (step.varying is not None and step.events):
                self._add_columns(repeats, step, self.log[number : end : len(steps)])

    def _add_columns(self, repeats: Repeats, step: Step, logged: np.ndarray) -> None:
        given = step.varying
        for move in step.fixed_loads:
            repeats.shifts[move] = [0] * repeats.count
        for number, (move, _) in enumerate(step.loads, SPOT_WORDS):
            repeats.shifts[move] = _shifts(logged[:, number], _pointer(move))
        if step.givers:
            repeats.shifts |= {move: [self._shift_of(giver)] for move, (giver, *_) in step.givers.items()}
        elif type(given) is GlobalTensor:
            shifts = _shifts(logged[:, 1], given.memory.pointer + given.start)
            repeats.shifts |= dict.fromkeys(step.moves, shifts)
        elif given is not None:
            scalars: Any = (
                logged.view(given.dtype)[:, 0].copy()
                if isinstance(given, np.generic)
                else [_integer(step, each) for each in logged]
            )
            repeats.scalars |= dict.fromkeys(step.events, scalars)

    def _shift_of(self, giver: Step) -> int:
        return self._pointers[self._places[giver]] - giver.varying.memory.pointer - giver.varying.start

    def _task(self, step: Step, tied: Mapping[Move, Tied]) -> _Task | None:
        task = self._effects_task(step, tied) if step.effects else None
        if reader := step.reader:
            task = lambda _: self._head.set_answer(encode_value(step.call.ask(reader)))  # noqa: E731
        for look, answer in step.observed:
            task = _unless(lambda _, look=look, answer=answer: look() != answer, task)  # type: ignore[misc]
        for number, (move, _) in enumerate(step.loads, SPOT_WORDS):
            task = _unless(_strays(move, self.log[:, number].data), task)
        if step.waits:  # the kernel gets its answer from the machine
            task = _unless(lambda _: self._head.set_answer(step.reply), task)
        for _ in range(step.waits):
            task = _unless(lambda _: not self.hand_over(), task)
        return task

    def _effects_task(self, step: Step, tied: Mapping[Move, Tied]) -> _Task:
        given, log = step.varying, self.log
        guards = [self._guard(move, tied.get(move)) for move in step.moves]
        if step.givers:
            return self._of_held(step.givers, guards, work_with_shifts(step.effects))
        key, takes_scalar = tuple(step.effects), given is not None and type(given) is not GlobalTensor
        work = self._works.get(key) or self._works.setdefault(key, work_of(key, takes_scalar=takes_scalar))
        if given is None:
            return work
        if type(given) is GlobalTensor:
            return self._guarded(guards, given, work)
        if isinstance(given, np.generic):
            scalars = log.view(given.dtype)[:, 0]
            return lambda place: work(scalars[place])
        return lambda place: work(_integer(step, log[place]))

    def _guard(self, move: Move, tied: Tied | None) -> _Guard:
        operand, traffic = move.operand, self._traffic[move.operand.memory]
        if tied:
            tie, heard_shift, is_first = tied
            if not is_first:
                return lambda shift: shift - heard_shift == tie.shift
            claim = traffic.claimer(tie.ranges)

            def lead(shift: int) -> bool:
                tie.shift = shift - heard_shift
                return claim(tie.shift)

            return lead
        if operand.memory in self._maps:
            return traffic.claimer(operand.ranges(), atomic=move.atomic)
        traffic.mapped = False  # it does not know where these reads will be
        return range(-operand.low, operand.memory.size - operand.high + 1).__contains__

    def _guarded(self, guards: Sequence[_Guard], given: GlobalTensor, work: Work) -> _Task:
        pointers, first = self._pointers, given.memory.pointer + given.start

        guard = guards[0] if len(guards) == 1 else lambda shift: all(each(shift) for each in guards)

        def task(place: int) -> bool | None:
            shift = pointers[place] - first
            if not guard(shift):
                return True
            work(shift)
            return None

        return task

    def _of_held(self, givers: Mapping[Move, Sequence[Step]], guards: Sequence[_Guard], work: Work) -> _Task:
        def task(_: int) -> bool | None:
            shifts = {}
            for (move, steps), guard in zip(givers.items(), guards, strict=True):
                shift, *others = set(map(self._shift_of, steps))
                if others or not guard(shift):
                    return True
                shifts[move.operand] = shift
            work(shifts)
            return None

        return task


def _unless(refuses: _Task, task: _Task | None) -> _Task:
    return (lambda place: refuses(place) or task(place)) if task else refuses


def _strays(load: Move, pointers: memoryview) -> Callable[[int], bool]:
    """Whether the load lay out of bounds, or was not aligned as the heard one."""
    memory, low, size = load.operand.memory, load.operand.low, load.operand.high - load.operand.low
    places = range(memory.pointer + low % size, memory.pointer + memory.size - size + 1, size)
    return lambda place: pointers[place] not in places


def _pointer(move: Move) -> int:
    return move.operand.memory.pointer + move.operand.low


def _integer(step: Step, logged: np.ndarray) -> Any:
    message = step.as_sent(logged)[1]
    assert isinstance(message, bytes)
    return integer_at(message, step.spot[0])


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
