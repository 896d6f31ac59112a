"""Records a turn of a loop as a tape, from which tape.h answers the later turns, and carries those out.

Listeners hear of whole turns in bulk. When the kernel leaves the tape, the calls of the unfinished turn are
served again without their effects, so that the machine stands where it would have stood without a tape.
"""

import ctypes
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ututil_simulators.ascendc.wire import Decoder
from ututil_simulators.emulator.loops.periods import Periods
from ututil_simulators.emulator.loops.watcher import TurnWatcher
from ututil_simulators.emulator.loops.work import work_of
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, WithScalar
from ututil_simulators.emulator.machine.tensors import GlobalTensor, Tensor
from ututil_simulators.emulator.machine.turns import Move, Observation, Repeats, Turn

_WORDS = 3  # logged for each call
_LOGGED_CALLS = 1 << 14
_CALLS_AHEAD = 512  # of the machine, which notices a deadline only between two catch-ups
_MOST_ACCESS_BYTES = 1 << 22  # in one turn
_ANY = (1 << 64) - 1

# Carries out the call at this place in the log, or returns true and leaves it to the plain path.
_Task = Callable[[int], bool | None]


class TapeHead(ctypes.Structure):
    """As `Tape` in tape.h."""

    _fields_ = tuple(
        (name, ctypes.c_uint64) for name in ("next", "first", "end", "log", "logged", "done", "limit")
    )


@dataclass(slots=True)
class _Step:
    accesses: bytes  # the scalar accesses before the call, as logged
    message: bytes
    reply: bytes
    events: list[Event]
    observed: list[Observation]
    varying: Any = None  # the argument that may be another in each turn
    spot: tuple[int, int] = (0, 0)  # its bytes in the message


class Tape:
    """One core's. `serve(accesses, message)` is the plain path."""

    def __init__(
        self,
        core: Core,
        head: TapeHead,
        watcher: TurnWatcher,
        decoder: Decoder,
        serve: Callable[[bytes, bytes], object],
    ) -> None:
        self.playing = False
        self._core, self._head, self._watcher, self._decoder = core, head, watcher, decoder
        self._serve = serve
        self._periods = Periods()
        self._guess = ""  # the calls of the turn that is being watched or played
        self._turn = Turn(0)
        self._steps: list[_Step] = []
        self._tasks: list[_Task | None] = []  # for each place in the log
        self._skipped = 0
        core.observed = []

    def note(self, accesses: bytes, message: bytes, reply: bytes) -> None:
        """The plain path has served a call."""
        core, periods = self._core, self._periods
        call: Hashable = core.prepared if message else object()
        if observed := core.observed or []:
            core.observed, call = [], (call, *[each.answer for each in observed])
        symbol = periods.symbol((call, reply, hash(accesses)) if reply or accesses else call)
        due = periods.add(symbol)
        if self._guess:
            expected = symbol == self._guess[len(self._steps)]
            if not (
                expected
                and core.regular
                and self._record(_Step(accesses, message, reply, self._watcher.take_events(core), observed))
            ):
                self._give_up()
            elif len(self._steps) == len(self._guess):
                if self._watcher.end(core, self._turn, self._decoder.handles) and self._is_playable():
                    self._play()
                    return
                self._give_up()
                due = True
        if due and not self._guess and (guess := periods.guess()):
            self._guess, self._steps, self._skipped = guess, [], 0
            self._turn = self._watcher.begin(core, self._decoder.handles)

    def _record(self, step: _Step) -> bool:
        """False for a call that a tape cannot repeat."""
        core, turn = self._core, self._turn
        call = core.prepared
        self._steps.append(step)
        if step.observed and len(step.events) != 1:
            return False
        if not call.plan:
            # Only bookkeeping may go without one, and its answer must not come from memory.
            answers = bool(step.reply) and call.rules.cost != "sync"
            from_memory = answers and any(isinstance(each, Tensor) for each in core.arguments)
            return call.rules.cost in ("scalar", "sync") and not step.events and not from_memory
        effects = [(event, effect) for event in step.events for effect in event.effects]
        moves = [
            Move(event, operand, operand is effect.dst)
            for event, effect in effects
            for operand in (effect.dst, *effect.sources)
            if operand.memory.space == "GM"
        ]
        given = None if call.varying is None else core.arguments[call.varying]
        if type(given) is GlobalTensor:
            if any(
                move.operand.memory is not given.memory or move.operand.low == move.operand.high
                for move in moves
            ):
                return False
            turn.moves += moves
        elif moves:
            return False
        elif call.varying is None or not all(
            effect.compute is None or isinstance(effect.compute, WithScalar) for _, effect in effects
        ):
            return True
        else:
            turn.scalars |= dict.fromkeys(step.events, call.varying)
        step.varying, step.spot = given, self._decoder.spot_of(call)
        return not any(effect.atomic for _, effect in effects)

    def _is_playable(self) -> bool:
        return self._turn.ticks > 0 and sum(len(step.accesses) for step in self._steps) <= _MOST_ACCESS_BYTES

    def _turns_left(self) -> int:
        """Before the tick at which something else is due."""
        machine, due = self._core.machine, self._core.gives_way_at or 0
        ticks = machine.ticks_left()
        if due > self._turn.start:  # or else the turn has no wait, since it did not give way
            ticks = min(ticks, due - machine.tick)
        return (ticks - 1) // self._turn.ticks

    def _give_up(self) -> None:
        self._watcher.forget(self._core)
        self._periods.judge(self._guess, self._skipped)
        self._guess = ""

    def _play(self) -> None:
        steps, head = self._steps, self._head
        turns = min(max(_LOGGED_CALLS // len(steps), 1), self._turns_left())
        if turns < 1:
            self._give_up()
            return
        self._log = np.empty((turns, len(steps), _WORDS), np.int64)
        for move in self._turn.moves:
            if move.written:
                self._watcher.traffic[move.operand.memory].settle(move.operand)
        self._tasks = [_if_the_same(step.observed, self._task(step)) for step in steps] * turns
        self._words = np.frombuffer(b"".join(map(_encode, steps)), np.uint64)
        head.next = head.first = self._words.ctypes.data
        head.end, head.log = head.first + self._words.nbytes, self._log.ctypes.data
        head.logged, head.done, head.limit = 0, 0, min(_CALLS_AHEAD, len(self._tasks))
        self.playing = True

    def _task(self, step: _Step) -> _Task | None:
        if not step.events:
            return None
        effects = [effect for event in step.events for effect in event.effects]
        given = step.varying
        work = work_of(effects, takes_scalar=given is not None and type(given) is not GlobalTensor)
        if given is None:
            return work
        if type(given) is GlobalTensor:
            return self._guarded(step, given, work)
        if isinstance(given, np.generic):
            scalars = self._log.reshape(-1, _WORDS).view(given.dtype)[:, 0]
            return lambda place: work(scalars[place])
        return lambda place: work(self._argument(step, place))

    def _guarded(self, step: _Step, given: GlobalTensor, work: Callable[[int], None]) -> _Task:
        """Only where the listeners could have nothing to say: in bounds, and writing untouched bytes."""
        moves = [move for move in self._turn.moves if move.event in step.events]
        memory, pointers = given.memory, self._log.reshape(-1, _WORDS)[:, 1].data
        first = memory.pointer + given.start
        least = -min((move.operand.low for move in moves), default=0)
        most = memory.size - max((move.operand.high for move in moves), default=0)
        claims = [self._watcher.traffic[memory].claimer(move.operand) for move in moves if move.written]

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

    def _message(self, step: _Step, place: int) -> bytes:
        begin, end = step.spot
        logged = self._log.reshape(-1, _WORDS)[place].tobytes()
        return step.message[:begin] + logged[: end - begin] + step.message[end:]

    def _argument(self, step: _Step, place: int) -> Any:
        return self._decoder.integer(self._message(step, place), step.spot[0])

    def catch_up(self) -> None:
        """Carry out the calls that the kernel has logged. This may end the tape."""
        head, tasks = self._head, self._tasks
        place, logged = head.done, head.logged
        try:
            for place in range(head.done, logged):
                task = tasks[place]
                if task and task(place):
                    break
            else:
                place = logged
        except Exception:  # the plain path meets it again, and knows the line
            pass
        if place < logged:
            self._leave(place, logged)
            return
        head.done = logged
        if logged == head.limit:
            if logged == len(tasks):
                count, head.logged, head.done, logged = len(self._log), 0, 0, 0
                self._announce(count)
                if count > self._turns_left():
                    self._leave(0, 0)
            head.limit = min(logged + _CALLS_AHEAD, len(tasks))

    def stop(self) -> None:
        """Bring the machine to the kernel's last call."""
        self.catch_up()
        if self.playing:
            self._leave(self._head.done, self._head.done)

    def _leave(self, done: int, logged: int) -> None:
        head, core, steps, guess = self._head, self._core, self._steps, self._guess
        self.playing, head.next, head.logged, head.done = False, 0, 0, 0
        self._announce(done // len(steps))
        self._give_up()
        for place in range(done - done % len(steps), logged):
            step = steps[place % len(steps)]
            core.carries_out, core.observed = (True, []) if place >= done else (False, list(step.observed))
            try:
                self._serve(step.accesses, self._message(step, place))
            finally:
                core.carries_out, core.observed = True, []
            self._periods.add(guess[place % len(steps)])

    def _announce(self, count: int) -> None:
        if not count:
            return
        core = self._core
        repeats = Repeats(self._turn, core.machine.tick, count, {}, {})
        for number, step in enumerate(self._steps):
            if step.varying is None or not step.events:
                continue
            given, logged = step.varying, self._log[:count, number]
            if type(given) is GlobalTensor:
                shifts = logged[:, 1] - (given.memory.pointer + given.start)
                repeats.shifts |= dict.fromkeys(step.events, shifts)
            elif isinstance(given, np.generic):
                repeats.scalars |= {each: list(logged.view(given.dtype)[:, 0]) for each in step.events}
            else:
                places = range(number, count * len(self._steps), len(self._steps))
                values = [self._argument(step, each) for each in places]
                repeats.scalars |= dict.fromkeys(step.events, values)
        core.machine.tick += repeats.ticks
        self._skipped += count
        for hook in core.hooks.on_repeats:
            hook(core, repeats)


def _if_the_same(observed: list[Observation], task: _Task | None) -> _Task | None:
    if not observed or not task:
        return task
    return lambda place: any(look() != answer for look, answer in observed) or task(place)


def _encode(step: _Step) -> bytes:
    """As `TapeStep` in tape.h."""
    (begin, end), lowest, span = step.spot, 0, _ANY
    if type(step.varying) is GlobalTensor:  # its origin tells which memory is meant
        lowest, span = step.varying.memory.pointer, step.varying.memory.size
    counts = len(step.message) // 8, len(step.accesses) // 8, begin // 8, (end - begin) // 8, lowest, span
    return np.array(counts, np.uint64).tobytes() + step.reply.ljust(32, b"\0") + step.message + step.accesses
