"""The calls of a whole core, as a tape for the next cores that make the same ones."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate

import numpy as np

from ututil_simulators.ascendc.skipping.steps import REPLY_WORD, Step, Stretch
from ututil_simulators.ascendc.skipping.tape import Tape, TapeHead
from ututil_simulators.ascendc.wire import encode_value
from ututil_simulators.emulator.loops.watcher import TurnWatcher
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import Handle
from ututil_simulators.emulator.machine.tensors import LocalTensor


def is_question(step: Step) -> bool:
    """Whether its answer may depend on which core asks, as GetBlockIdx's does. A queue's cannot."""
    return (
        bool(step.reply) and "." not in step.call.name and not isinstance(step.result, Handle | LocalTensor)
    )


def _answer(call: PreparedCall, twin: Core) -> bytes | None:
    try:
        return encode_value(call.run(twin, *call.arguments))
    except Fault:
        return None


class Model:
    def __init__(self, core: Core, stretches: Sequence[Stretch]) -> None:
        self.core, self.stretches = core, stretches
        self.moves = [move for stretch in stretches for move in stretch.turn.moves]
        self.start, self.ticks = stretches[0].turn.start, core.machine.tick - stretches[0].turn.start
        self.last_findings: list[Hashable] | None = None  # known once it has ended, and may be repeated
        self.tape: Tape | None = None
        self._questions: dict[PreparedCall, np.ndarray] = {}  # each with the words of its answers

    def answers_by_core_alone(self, twin: Core) -> bool:
        """And not by the time, or by what the core has done so far. The twin is of its start."""
        asked = {
            (step.call, step.reply) for each in self.stretches for step in each.steps if is_question(step)
        }
        self.core.machine.tick += 1
        try:
            return all(
                call.rules.cost == "scalar" and not call.rules.waits and _answer(call, twin) == reply
                for call, reply in asked
            )
        finally:
            self.core.machine.tick -= 1

    def tape_for(self, core: Core, head: TapeHead, watcher: TurnWatcher) -> Tape | None:
        """None unless the core starts as this one did."""
        if (
            core.memory("UB").data is not self.core.memory("UB").data
            or self.ticks >= core.machine.ticks_left()
            or not watcher.allows(core, self.moves)
        ):
            return None
        if self.tape is None:
            self.tape = Tape(head, watcher, self.stretches, endless=False)
            self._questions = self._find_questions()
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
        for _, steps, count in self.stretches:
            *starts, length = [0, *accumulate(len(step.encoded()) // 8 for step in steps)]
            for step, start in zip(steps, starts, strict=True):
                if is_question(step):
                    places[step.call] += range(first + start, first + count * length, length)
            first += count * length
        return {call: np.array(each)[:, None] + REPLY_WORD + np.arange(4) for call, each in places.items()}


class Models:
    """Those of one launch."""

    def __init__(self) -> None:
        self.proven: Model | None = None
        self.latest: Model | None = None

    def best(self, watcher: TurnWatcher) -> Model | None:
        if self.latest and watcher.ended and watcher.ended[0] is self.latest.core:
            self.proven, self.latest = self.latest, None
            self.proven.last_findings = watcher.ended[1]
        return self.proven
