"""One block's run on a model's tapes, and the launch's choice of that model."""

from collections.abc import Callable

from ututil_simulators.ascendc.skipping.models import Model
from ututil_simulators.emulator.loops.on_chip import OnChip
from ututil_simulators.emulator.loops.watcher import TurnWatcher
from ututil_simulators.emulator.machine.core import Core

_TRIES = 4  # blocks in a row that repeat no other, after which fewer are recorded or put on a tape


class Replay:
    """Its cores take turns as the model's did. The listeners hear of nothing until all have ended.

    If one core leaves its tape, all serve their calls again from the start, and so wait for each other
    exactly as they would have without tapes.
    """

    def __init__(self, model: Model, cores: list[Core]) -> None:
        self.model, self.cores, self.is_left, self.is_over = model, cores, False, False
        self.on_chip = OnChip()  # of the calls that are served again
        self._offset = cores[0].machine.tick - model.start
        self._now = 0  # a position in the model's order
        self._restarted = self._ended = 0  # cores
        self._ends = sorted(range(len(cores)), key=lambda number: model.parts[number].end or 0)

    def hand_over(self, core: Core) -> bool:
        """Let the next core run. False if the tapes have been left by the time that this one goes on."""
        self._now += 1
        return self._wait(core, lambda: self.cores[self.model.order[self._now]] is core)

    def end(self, core: Core) -> bool:
        """The core has come to the end of its tape. False as in `hand_over`."""
        number, machine = self.cores.index(core), core.machine
        if self._now + 1 < len(self.model.order):
            self._now += 1
        else:
            self._announce(core)
        if not self._wait(core, lambda: self.is_over and self._ends[self._ended] == number):
            return False
        self._ended += 1
        part = self.model.parts[number]
        machine.tick = (part.end or 0) + self._offset
        machine.findings.repeat(part.last_findings, 1, core.core_id.block)
        return True

    def restart(self, core: Core) -> None:
        """Leave the tapes. It returns when the core is to begin again."""
        self.is_left = True
        self._wait(core, lambda: False)
        self._restarted += 1

    def _wait(self, core: Core, is_due: Callable[[], bool]) -> bool:
        def ready() -> bool:
            return self.cores.index(core) == self._restarted if self.is_left else is_due()

        if not ready():
            core.machine.scheduler.block(core, ready, lambda: "the other cores of its block")
        return not self.is_left

    def _announce(self, core: Core) -> None:
        parts, place = self.model.parts, 0
        cores = dict(zip(self.model.cores, self.cores, strict=True))
        for number, stretch in enumerate(parts[0].stretches):
            repeats = stretch.repeats(cores, self._offset)
            for part in parts:
                assert part.tape
                part.tape.add_columns(repeats, part.stretches[number].steps, place)
            core.announce_repeats(repeats)
            place += stretch.times * len(stretch.steps)
        self.is_over = True


class Models:
    """Those of one launch."""

    def __init__(self) -> None:
        self.replay: Replay | None = None  # of the block that began last
        self.latest: Model | None = None
        self._proven: Model | None = None
        self._tries = 0  # since a block last repeated another

    def steady_state(self) -> None:
        """It only saves work."""

    def begin_block(self, first: Core, watcher: TurnWatcher) -> None:
        if self.replay and self.replay.is_over:
            self._tries = 0
        if latest := self.latest:
            if latest.order and watcher.ended and watcher.ended[0] is latest.cores:
                self._proven = latest
                for part in latest.parts:
                    part.last_findings = watcher.ended[1][part.core]
            else:
                latest.drop()
        cores, model = first.machine.running[first.core_id.block], self._proven
        may_pay = model is latest or self._tries <= _TRIES or self._tries % _TRIES == 0
        self.latest = None
        self.replay = Replay(model, cores) if model and may_pay and model.fits(cores) else None

    def record(self, first: Core, watcher: TurnWatcher) -> None:
        """If that may pay."""
        self._tries += 1
        if first.core_id.block != first.machine.blocks[-1] and (
            self._tries <= _TRIES or self._tries.bit_count() == 1
        ):
            self.latest = Model(first, watcher)
