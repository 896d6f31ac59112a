"""The calls of a whole block, as tapes for the next blocks that make the same ones."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import accumulate

import numpy as np

from ututil_simulators.ascendc.skipping.steps import REPLY_WORD, Held, Step, Stretch
from ututil_simulators.ascendc.skipping.tape import Tape, TapeHead, Ties
from ututil_simulators.ascendc.wire import encode_value
from ututil_simulators.emulator.loops.on_chip import OnChip
from ututil_simulators.emulator.loops.ties import Access, find_ties
from ututil_simulators.emulator.loops.watcher import TurnWatcher
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import Handle
from ututil_simulators.emulator.machine.tensors import LocalTensor
from ututil_simulators.emulator.machine.turns import Turn

_MOST_BYTES = 32 << 20  # of a block's tapes
_MOST_HEARD = 60_000  # calls and instructions, without the turns that were skipped


def is_question(step: Step) -> bool:
    """Whether its answer may depend on which core asks, as GetBlockIdx's does. A queue's cannot."""
    return (
        bool(step.reply)
        and step.call.rules.cost in ("scalar", "sync")
        and not ("." in step.call.name or step.call.rules.counts)
        and not isinstance(step.result, Handle | LocalTensor)
    )


def _answer(call: PreparedCall, twin: Core) -> bytes | None:
    try:
        return encode_value(call.run(twin, *call.arguments))
    except Fault:
        return None


class Part:
    """One core's share of a model."""

    def __init__(self, core: Core, head: TapeHead, turn: Turn) -> None:
        self.core, self.head, self._twin = core, head, core.twin()
        self.stretches = [Stretch(turn, [], 1, {})]
        self.end: int | None = None  # the tick after its last call
        self.last_findings: list[Hashable] = []  # of its end
        self.ties: Ties = {}
        self.tape: Tape | None = None
        self._questions: dict[PreparedCall, np.ndarray] = {}  # each with the words of its answers

    def answers_by_core_alone(self) -> bool:
        """And not by the time, or by what the core has done so far. The twin is of its start."""
        asked = {
            (step.call, step.reply) for each in self.stretches for step in each.steps if is_question(step)
        }
        self.core.machine.tick += 1
        try:
            return all(
                call.rules.cost == "scalar" and not call.rules.waits and _answer(call, self._twin) == reply
                for call, reply in asked
            )
        finally:
            self.core.machine.tick -= 1

    def tape_for(self, core: Core, watcher: TurnWatcher) -> Tape | None:
        """None if the core cannot be asked what this one was."""
        if self.tape is None or not self.tape.is_up_to_date():
            self.tape = Tape(self.head, watcher, self.stretches, self.ties, endless=False)
            self._questions = self._questions or self._find_questions()
        twin = core.twin()
        for call, words in self._questions.items():
            if (reply := _answer(call, twin)) is None:
                return None
            self.tape.words[words] = np.frombuffer(reply, np.uint64)
        self.core.lend_effects_to(core)
        return self.tape

    def _find_questions(self) -> dict[PreparedCall, np.ndarray]:
        places: dict[PreparedCall, list[int]] = defaultdict(list)
        first = 0
        for _, steps, count, _ in self.stretches:
            *starts, length = [0, *accumulate(len(step.encoded()) // 8 for step in steps)]
            for step, start in zip(steps, starts, strict=True):
                if is_question(step):
                    places[step.call] += range(first + start, first + count * length, length)
            first += count * length
        return {call: np.array(each)[:, None] + REPLY_WORD + np.arange(4) for call, each in places.items()}

    def accesses(self) -> Iterator[tuple[int, Access]]:
        """Those to GM, each with the place of its call on the tape."""
        first = 0
        for _, steps, count, shifts in self.stretches:
            moves = [(place, move) for place, step in enumerate(steps) for move in step.moves]
            for turn in range(count if moves else 0):
                for place, move in moves:
                    yield first + turn * len(steps) + place, Access(move, shifts[move][turn] if shifts else 0)
            first += count * len(steps)


class Model:
    """It is recorded while its cores have `is_model` set. Those of a mixed block share one turn."""

    def __init__(self, first: Core, watcher: TurnWatcher) -> None:
        machine, self._watcher = first.machine, watcher
        self.cores = machine.running[first.core_id.block]
        self.start = machine.tick
        self.parts: list[Part] = []
        self.on_chip, self.held = OnChip(), Held()
        self._turn, self._bytes, self._heard, self._has_ties = Turn(machine.tick), 0, 0, False
        self._ran = machine.scheduler.order = [first]
        self.order: list[int] = []  # in which its cores ran, from wait to wait; known once it is whole
        for core in self.cores:
            core.is_model = True
        watcher.begin_model(self.cores)

    def join(self, core: Core, head: TapeHead) -> Part:
        self.parts.append(Part(core, head, self._turn))
        return self.parts[-1]

    def grow(self, size: int, heard: int = 0) -> None:
        self._bytes, self._heard = self._bytes + size, self._heard + heard
        if self._bytes > _MOST_BYTES or self._heard > _MOST_HEARD:
            self.drop()

    def drop(self) -> None:
        for core in self.cores:
            core.is_model = False
        for part in self.parts:
            part.stretches = []
        if (scheduler := self.cores[0].machine.scheduler).order is self._ran:
            scheduler.order = None
        self._watcher.drop_model(self.cores)

    def end(self, part: Part) -> None:
        """Its core has returned."""
        core, machine = part.core, part.core.machine
        part.end = machine.tick
        if machine.printed[core.core_id.label] or not part.answers_by_core_alone():
            self.drop()
        elif sum(each.end is not None for each in self.parts) == len(self.cores):
            alone = set(self._ran) == set(self.cores)
            if not (alone and self._bytes and self._watcher.end_turn(core, part.stretches[-1].turn)):
                self.drop()
                return
            machine.scheduler.order, self.order = None, list(map(self.cores.index, self._ran))
            if len(self.parts) == 1:
                part.stretches = [each for each in part.stretches if each.steps and each.times]

    def fits(self, cores: list[Core]) -> bool:
        """Whether a block starts as this one did."""
        if any(
            ours.memory("UB").data is not theirs.memory("UB").data
            for ours, theirs in zip(self.cores, cores, strict=True)
        ):
            return False
        if not self._has_ties:
            self._find_ties()
        ticks = max(part.end or 0 for part in self.parts) - self.start
        moves = [move for stretch in self.parts[0].stretches for move in stretch.turn.moves]
        return ticks + 1 < cores[0].machine.ticks_left() and self._watcher.allows(cores[0], moves)

    def _find_ties(self) -> None:
        placed = [(part, *each) for part in self.parts for each in part.accesses()]
        if len(self.parts) > 1:
            placed.sort(key=lambda each: each[2].move.event.tick)
        for number, tied in find_ties([access for _, _, access in placed]).items():
            part, place, (move, _) = placed[number]
            part.ties.setdefault(place, {})[move] = tied
        self._has_ties = True
