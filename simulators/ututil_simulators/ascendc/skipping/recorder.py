"""Records a core's calls, and puts a tape on where they repeat a turn of its own loop or an earlier core.

When the kernel leaves a tape, the calls since the last whole turn are served again without their effects, so
that the machine stands where it would have stood without a tape.
"""

import functools
from collections.abc import Callable, Hashable

from ututil_simulators.ascendc.skipping.models import Model, Models
from ututil_simulators.ascendc.skipping.steps import Step, Stretch, without_free_loads
from ututil_simulators.ascendc.skipping.tape import Tape, TapeHead
from ututil_simulators.ascendc.wire import Decoder
from ututil_simulators.emulator.loops.periods import Periods
from ututil_simulators.emulator.loops.watcher import Heard, TurnWatcher
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.turns import Turn

_LOGGED_CALLS = 1 << 14  # of a loop, before the listeners are told
_MOST_MODEL_BYTES = 8 << 20  # a longer core gains little by repeating another, and much by its own loops
_MOST_MODEL_STEPS = 12_000  # that are no repeats
_MOST_TURN_BYTES = 4 << 20


class Recorder:
    """One core's. `serve(accesses, message)` is the plain path, and returns the reply."""

    def __init__(
        self,
        core: Core,
        head: TapeHead,
        watcher: TurnWatcher,
        models: Models,
        decoder: Decoder,
        serve: Callable[[bytes, bytes], bytes],
    ) -> None:
        self.tape: Tape | None = None  # the one that plays
        self._core, self._head, self._watcher, self._decoder = core, head, watcher, decoder
        self._models, self._serve = models, serve
        self._heard = watcher.heard[core] = Heard()
        self._findings = core.machine.findings
        self._findings.journal, core.observed = [], []
        # The loop that is being watched or played: its calls as symbols, its turn, and the turns skipped.
        self._periods = Periods()
        self._guess, self._loop, self._skipped = "", Stretch(Turn(0), [], 0), 0
        self._may_guess = True
        self._stretches: list[Stretch] | None = None  # all calls so far, while this core may become a model
        self._recorded = 0
        self._are_alike = functools.cache(Step.is_like)
        self._model: Model | None = None  # the one that plays

        machine = core.machine
        self._shares = len(machine.core_ids) == 1 and watcher.skips_cores
        model = models.best(watcher) if self._shares else None
        if model and (tape := model.tape_for(core, head, watcher)):
            self._model, self.tape = model, tape
            tape.play()
        else:
            self._begin_model()

    def _begin_model(self) -> None:
        core = self._core
        if self._models.proven:
            self._models.proven.tape = None  # this core may make the map of GM finer
        if self._shares and core.core_id.block != core.machine.blocks[-1]:
            self._stretches = [Stretch(Turn(core.machine.tick), [], 1)]
            self._twin = core.twin()
            self._watcher.begin_model(core)

    def _drop_model(self) -> None:
        self._stretches = None
        self._watcher.drop_model(self._core)

    def note(self, accesses: bytes, message: bytes, reply: bytes) -> None:
        """The plain path has served a call."""
        core, heard = self._core, self._heard
        events, loads, observed, findings = (
            heard.events,
            heard.loads,
            core.observed or (),
            self._findings.journal or (),
        )
        call: Hashable = core.prepared if message else None
        regular = call and core.regular and (core.prepared.repeatable or not events)
        if reads_result := core.looked_at_ub:
            core.looked_at_ub, reply, regular = False, b"", regular and reply and not events
        if loads:
            heard.loads, accesses = [], without_free_loads(accesses, loads)
        if observed:
            core.observed, call = [], (call, *[each.answer for each in observed])
        if findings:
            self._findings.journal = []
        if events:
            heard.events = []
        if not regular:
            self._break_off()
            return
        symbol = self._periods.symbol((call, reply, hash(accesses)) if reply or accesses else call)
        due = self._periods.add(symbol)
        if self._guess or self._stretches:
            result = self._decoder.result if reply else None
            step = Step(accesses, message, core.prepared, result, reply, events or (), observed, findings)
            step.reader = core if reads_result else None
            if not step.complete(core, self._decoder, loads):
                self._break_off()
                return
            if self._stretches:
                self._add_to_model(self._stretches[-1], step)
            if self._guess and symbol != self._guess[len(self._loop.steps)]:
                self._end_loop()
            elif self._guess:
                due |= self._add_to_loop(step)
        if due and not self._guess and self._may_guess and (guess := self._periods.guess()):
            turn = self._watcher.begin_turn(core, self._decoder.handles)
            self._guess, self._loop, self._skipped = guess, Stretch(turn, [], 0), 0

    def _break_off(self) -> None:
        """No tape can repeat the last call."""
        self._core.regular = True
        if self._stretches:
            self._drop_model()
        if self._guess:
            self._end_loop()
        self._periods.forget()

    def _add_to_model(self, stretch: Stretch, step: Step) -> None:
        self._recorded += 1
        if self._recorded <= _MOST_MODEL_STEPS:
            stretch.steps.append(step)
            step.add_to(stretch.turn)
        else:
            self._drop_model()

    def _add_to_loop(self, step: Step) -> bool:
        """True if it is worth guessing again at once."""
        turn, steps, _ = self._loop
        steps.append(step)
        step.add_to(turn)
        if len(steps) < len(self._guess):
            return False
        if (
            self._watcher.is_steady(self._core, turn, self._decoder.handles)
            and turn.ticks
            and sum(len(step.accesses) for step in steps) <= _MOST_TURN_BYTES
            and (count := min(_LOGGED_CALLS // len(steps), self._turns_left())) > 0
        ):
            if self._stretches and not self._watcher.end_turn(self._core, self._stretches[-1].turn):
                self._drop_model()
            self.tape = Tape(self._head, self._watcher, [Stretch(turn, steps, count)], endless=True)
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
        if head.logged == len(tape.steps) and not self._model:
            head.logged = head.done = 0
            self._announce_turns(tape, tape.stretches[0].times)
            if tape.stretches[0].times > self._turns_left():
                self._leave(tape, 0, 0)
                return
        tape.go_on()

    def _announce_turns(self, tape: Tape, count: int) -> None:
        if count:
            tape.announce(self._core, self._loop._replace(times=count))
            self._skipped += count

    def stop(self) -> None:
        """Bring the machine to the kernel's last call."""
        self.catch_up()
        if self.tape:
            self._leave(self.tape, self._head.done, self._head.done)

    def finish(self, *, returned: bool) -> None:
        """The kernel has ended. `returned` if in the usual way, with nothing after its last call."""
        core = self._core
        if self.tape:
            self.catch_up()
        if (tape := self.tape) and (model := self._model) and returned and self._head.done == len(tape.steps):
            self._head.lift()
            place, offset = 0, core.machine.tick - model.start
            for stretch in tape.stretches:
                tape.announce(core, stretch, place, offset)
                place += stretch.times * len(stretch.steps)
            self._findings.repeat(model.last_findings or (), 1, core.core_id.block)
            return
        if self.tape:
            self.stop()
        if self._stretches and returned and self._is_model(self._stretches):
            model = Model(core, [each for each in self._stretches if each.steps and each.times])
            if model.answers_by_core_alone(self._twin):
                self._models.latest = model
                return
        self._drop_model()

    def _is_model(self, stretches: list[Stretch]) -> bool:
        core = self._core
        size = sum(count * len(step.encoded()) for _, steps, count in stretches for step in steps)
        return (
            0 < size <= _MOST_MODEL_BYTES
            and len(core.memories()) == 1
            and not core.machine.printed[core.core_id.label]
            and self._watcher.end_turn(core, stretches[-1].turn)
        )

    def _leave(self, tape: Tape, done: int, logged: int) -> None:
        """The calls before `done` have had their effects."""
        self._head.lift()
        self.tape, first, from_start = None, 0, self._model is not None
        if from_start:
            self._model = None
            self._begin_model()
        else:
            first = done - done % len(self._loop.steps)
            self._announce_turns(tape, done // len(self._loop.steps))
            self._end_loop()
            if self._stretches:
                self._stretches += (
                    self._loop._replace(times=self._skipped),
                    Stretch(Turn(self._core.machine.tick), [], 1),
                )
        for place in range(first, logged):
            if self.tape and not (place < done and self._take(self.tape, tape, place)):
                self._leave(self.tape, self._head.done, self._head.done)
            if not self.tape:
                self._serve_again(
                    tape, place, has_effects=place >= done, may_guess=from_start and place < done
                )
        if self.tape:
            self._leave(self.tape, self._head.done, self._head.done)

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
        accesses, message = step.as_sent(tape.log[place])
        core.recalled = None if has_effects else [each.answer for each in step.observed]
        try:
            reply = self._serve(accesses, message)
        finally:
            core.recalled = None
        self._head.set_answer(reply)  # the kernel may be waiting for it
        self._may_guess = may_guess
        self.note(accesses, message, reply)
        self._may_guess = True
