"""Records a core's calls, and puts a tape on where they repeat a turn of its own loop or an earlier block.

When the kernel leaves a tape, the calls since the last whole turn are served again without their effects, so
that the machine stands where it would have stood without a tape.
"""

import functools
from collections.abc import Callable, Hashable, Sequence

from ututil_simulators.ascendc.register_log import Request
from ututil_simulators.ascendc.skipping.models import Model, Part
from ututil_simulators.ascendc.skipping.replay import Models, Replay
from ututil_simulators.ascendc.skipping.steps import Held, Step, Stretch, without_free_loads
from ututil_simulators.ascendc.skipping.tape import Tape, TapeHead, Ties
from ututil_simulators.ascendc.wire import Decoder
from ututil_simulators.emulator.loops.on_chip import OnChip
from ututil_simulators.emulator.loops.periods import Periods
from ututil_simulators.emulator.loops.ties import Access, find_ties
from ututil_simulators.emulator.loops.watcher import Heard, TurnWatcher
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.turns import Turn

_LOGGED_CALLS = 1 << 13  # of a loop, before the listeners are told
_MOST_TURN_BYTES = 4 << 20


class Recorder:
    """One core's. `serve(accesses, request)` is the plain path, and returns the reply."""

    def __init__(
        self,
        core: Core,
        head: TapeHead,
        watcher: TurnWatcher,
        decoder: Decoder,
        serve: Callable[[bytes, Request], bytes],
    ) -> None:
        self.tape: Tape | None = None  # the one that plays
        self._core, self._head, self._watcher, self._decoder = core, head, watcher, decoder
        self._models, self._serve = core.machine.state(Models), serve
        self._heard = watcher.heard[core] = Heard()
        self._findings = core.machine.findings
        self._findings.journal, core.observed = [], []
        # The loop that is being watched or played: its calls as symbols, its turn, and the turns skipped.
        self._periods = Periods()
        self._guess, self._loop, self._skipped = "", Stretch(Turn(0), [], 0, {}), 0
        self._may_guess = True
        self._are_alike = functools.cache(Step.is_like)
        self._model: Model  # these two are set if `core.is_model` is
        self._part: Part
        self._replay: Replay | None = None  # while a model's tape plays
        self._on_chip: OnChip | None = None  # while its calls are served again

        cores = core.machine.running[core.core_id.block]
        self._is_first, self._is_alone = core is cores[0], len(cores) == 1
        if watcher.skips_cores:
            if self._is_first:
                self._models.begin_block(core, watcher)
            if (replay := self._models.replay) and replay.cores is cores:
                self._join(replay, cores.index(core))
            else:
                self._begin_model()

    def _join(self, replay: Replay, number: int) -> None:
        tape = None if replay.is_left else replay.model.parts[number].tape_for(self._core, self._watcher)
        if tape:
            self._replay, self.tape, tape.hand_over = replay, tape, self._hand_over
            tape.play()
        else:
            replay.restart(self._core)
            self._begin_model()

    def _hand_over(self) -> bool:
        assert self._replay
        self._core.in_effect = None
        with self._head.put_aside():
            goes_on = self._replay.hand_over(self._core)
        self._core.in_effect = "unheard"
        return goes_on

    def _begin_model(self) -> None:
        core = self._core
        core.waits = 0
        if self._is_first:
            self._models.record(core, self._watcher)
        if core.is_model and self._models.latest:
            self._model = self._models.latest
            self._part = self._model.join(core, self._head)

    def note(self, accesses: bytes, request: Request, reply: bytes) -> None:
        """The plain path has served a call."""
        core, heard = self._core, self._heard
        events, loads, observed, findings = (
            heard.events,
            heard.loads,
            core.observed or (),
            self._findings.journal or (),
        )
        regular, waits = bool(request) and core.regular, core.waits
        in_loops = regular and type(request) is bytes and (core.prepared.repeatable or not events)
        if heard.of_block or waits:
            in_loops = heard.of_block = False
            core.waits = 0
        if reads_result := core.looked_at_ub:
            core.looked_at_ub, reply, regular = False, b"", regular and bool(reply) and not events
        if loads:
            heard.loads, accesses = [], without_free_loads(accesses, loads)
        if observed:
            core.observed = []
        if findings:
            self._findings.journal = []
        if events:
            heard.events = []
            if self._on_chip:
                self._on_chip.effects_of(events)
        if not regular:
            self._break_off()
            return
        if core.is_model or (self._guess and in_loops):
            result = self._decoder.result if reply else None
            step = Step(accesses, b"", core.prepared, result, reply, events or (), observed, findings)
            step.reader, step.waits, step.in_loops = core if reads_result else None, waits, in_loops
            if isinstance(request, bytes):
                step.message = request
            else:
                step.registers = request
            if not step.complete(core, self._decoder, loads, self._model.held if core.is_model else Held()):
                self._break_off()
                return
            if core.is_model:
                self._add_to_model(step)
            else:
                step.effects = [effect for event in events for effect in event.effects]
            in_loops = step.in_loops
        if not in_loops:
            self._forget_loop()
            return
        call: Hashable = (core.prepared, *[each.answer for each in observed]) if observed else core.prepared
        symbol = self._periods.symbol((call, reply, hash(accesses)) if reply or accesses else call)
        due = self._periods.add(symbol)
        if self._guess and symbol != self._guess[len(self._loop.steps)]:
            self._end_loop()
        elif self._guess:
            due |= self._add_to_loop(step)
        if due and not self._guess and self._may_guess and (self._is_alone or not core.is_model):
            self._begin_loop()

    def _break_off(self) -> None:
        """No tape can repeat the last call."""
        self._core.regular = True
        if self._core.is_model:
            self._model.drop()
        self._forget_loop()

    def _forget_loop(self) -> None:
        if self._guess:
            self._end_loop()
        self._periods.forget()

    def _add_to_model(self, step: Step) -> None:
        step.effects = self._model.on_chip.effects_of(step.events)
        step.in_loops &= len(step.effects) == sum(len(event.effects) for event in step.events)
        turn, steps, _, _ = self._part.stretches[-1]
        steps.append(step)
        step.add_to(turn)
        self._model.grow(step.size, 1 + len(step.events))

    def _begin_loop(self) -> None:
        if guess := self._periods.guess():
            turn = self._watcher.begin_turn(self._core, self._decoder.handles)
            self._guess, self._loop, self._skipped = guess, Stretch(turn, [], 0, {}), 0

    def _add_to_loop(self, step: Step) -> bool:
        """True if it is worth guessing again at once."""
        core, watcher, (turn, steps, _, _) = self._core, self._watcher, self._loop
        steps.append(step)
        step.add_to(turn)
        if len(steps) < len(self._guess):
            return False
        ties = _ties_of(steps)
        if (
            watcher.allows(core, turn.moves)
            and watcher.is_steady(core, turn, self._decoder.handles)
            and turn.ticks
            and sum(len(step.accesses) for step in steps) <= _MOST_TURN_BYTES
            and (count := min(_LOGGED_CALLS // len(steps), self._turns_left())) > 0
        ):
            if core.is_model and not watcher.end_turn(core, self._part.stretches[-1].turn):
                self._model.drop()
            self.tape = Tape(self._head, watcher, [self._loop._replace(times=count)], ties, endless=True)
            self.tape.play()
            return False
        self._end_loop()
        return True

    def _turns_left(self) -> int:
        """Before the tick at which something else is due."""
        machine, due, turn = self._core.machine, self._core.gives_way_at or 0, self._loop.turn
        ticks = machine.ticks_left()
        if due > turn.start:  # or else the turn has no wait, since it did not give way
            ticks = min(ticks, due - machine.tick)
        return (ticks - 1) // turn.ticks

    def _end_loop(self) -> None:
        self._periods.judge(self._guess, self._skipped)
        self._guess = ""

    def catch_up(self) -> None:
        """Carry out the calls that the kernel has logged. This may end the tape."""
        head, tape = self._head, self.tape
        assert tape
        logged, self._core.in_effect = head.logged, "unheard"
        head.done = done = tape.carry_out(head.done, logged)
        self._core.in_effect = None
        if done < logged:
            self._leave(tape, done, logged)
        elif logged == head.limit:
            self._make_room(tape)

    def _make_room(self, tape: Tape) -> None:
        head = self._head
        if head.logged == len(tape.steps) and not self._replay:
            head.logged = head.done = 0
            self._announce_turns(tape, tape.stretches[0].times)
            if tape.stretches[0].times > self._turns_left():
                self._leave(tape, 0, 0)
                return
        tape.go_on()

    def _announce_turns(self, tape: Tape, count: int) -> None:
        if not count:
            return
        core, loop = self._core, self._loop
        repeats = loop._replace(times=count).repeats({core: core})
        tape.add_columns(repeats, loop.steps, 0)
        core.announce_repeats(repeats)
        self._skipped += count
        if core.is_model:
            self._model.grow(count * sum(step.size for step in loop.steps))
            for move, shifts in repeats.shifts.items():
                loop.shifts.setdefault(move, []).extend(shifts)

    def plays(self, accesses: bytes, request: Request) -> bool:
        """For a call that tape.h has not answered. If false, the machine stands before that call."""
        self.catch_up()
        if self.tape and not isinstance(request, bytes) and self.tape.pass_registers(accesses, request):
            self.catch_up()
            return True
        self._stop()
        return False

    def _stop(self) -> None:
        if self.tape:
            self._leave(self.tape, self._head.done, self._head.done)

    def finish(self, *, returned: bool) -> None:
        """The kernel has ended. `returned` if in the usual way, with nothing after its last call."""
        if self.tape:
            self.catch_up()
        if (tape := self.tape) and self._replay and returned and self._head.done == len(tape.steps):
            self._head.lift()
            if self._replay.end(self._core):
                return
            self._leave(tape, len(tape.steps), len(tape.steps))
        self._stop()
        if self._core.is_model and returned:
            self._model.end(self._part)
        elif self._core.is_model:
            self._model.drop()

    def _leave(self, tape: Tape, done: int, logged: int) -> None:
        """The calls before `done` have had their effects."""
        self._head.lift()
        self.tape = None
        if self._replay:
            self._leave_model(self._replay, tape, done, logged)
            return
        length = len(self._loop.steps)
        if done < min(logged, length):  # this may be a store to what the turn before has loaded
            self._periods.last_call = self._guess[done]
        self._announce_turns(tape, done // length)
        self._end_loop()
        if self._core.is_model:
            after = Stretch(Turn(self._core.machine.tick), [], 1, {})
            self._part.stretches += self._loop._replace(times=self._skipped), after
        for place in range(done - done % length, logged):
            self._serve_again(tape, place, has_effects=place >= done, may_guess=False)

    def _leave_model(self, replay: Replay, tape: Tape, done: int, logged: int) -> None:
        self._replay, self._on_chip, is_last = None, replay.on_chip, not replay.is_left
        replay.restart(self._core)
        self._begin_model()
        for place in range(done):
            if self.tape and not self._take(self.tape, tape, place):
                self._stop()
            if not self.tape:
                self._serve_again(tape, place, has_effects=False, may_guess=self._is_alone)
        self._stop()
        self._on_chip = None
        if is_last:  # the others have come to the calls in which they waited for it
            replay.on_chip.copy_from(replay.model.on_chip)
        for place in range(done, logged):
            self._serve_again(tape, place, has_effects=True, may_guess=False)

    def _take(self, loop: Tape, left: Tape, place: int) -> bool:
        """Play a loop's tape as the kernel would, with a call that has had its effects from another tape."""
        head = self._head
        if not self._are_alike(loop.steps[head.logged], left.steps[place]):
            return False
        loop.log[head.logged] = left.log[place]
        head.logged = head.done = head.logged + 1
        if head.logged == len(loop.steps):
            head.logged = head.done = 0
            self._announce_turns(loop, loop.stretches[0].times)
        return True

    def _serve_again(self, tape: Tape, place: int, *, has_effects: bool, may_guess: bool) -> None:
        core, step = self._core, tape.steps[place]
        accesses, request = step.as_sent(tape.log[place])
        core.recalled = None if has_effects else [each.answer for each in step.observed]
        try:
            reply = self._serve(accesses, request)
        finally:
            core.recalled = None
        self._head.set_answer(reply)  # the kernel may be waiting for it
        self._may_guess = may_guess
        self.note(accesses, request, reply)
        self._may_guess = True


def _ties_of(steps: Sequence[Step]) -> Ties:
    placed = [(place, move) for place, step in enumerate(steps) for move in step.moves]
    ties: Ties = {}
    for number, tied in find_ties([Access(move, 0) for _, move in placed]).items():
        place, move = placed[number]
        ties.setdefault(place, {})[move] = tied
    return ties
