"""A control run: a program's own verdict counts only if wrong outputs change it."""

import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ututil.workers import progress
from ututil_dumps.base.findings import Finding
from ututil_simulators.device.device import Device
from ututil_simulators.runtime.build import Executable
from ututil_simulators.runtime.memory import Block
from ututil_simulators.runtime.runtime import Effect, Ending, Launched, Runtime

BLIND = "gives the same verdict when the kernel's outputs are wrong"
_SPARE_SECONDS = 60  # beyond what the true run took, since wrong values can make a loop endless


class Control:
    """Has `run` as `ProgramRun` has, but runs no kernel and keeps nothing."""

    def __init__(self, effects: Sequence[Effect], seconds: float) -> None:
        self._effects, self._seconds = effects, seconds
        self._errors: list[Finding] = []

    def run(
        self,
        executable: Executable,
        argv: Sequence[str],
        cwd: Path | None,
        streams: Sequence[int | None],
        kind: Callable[..., Runtime] = Runtime,
    ) -> Ending:
        progress.note(stage="the program, with wrong outputs", grace=self._seconds + _SPARE_SECONDS + 5)
        deadline = time.monotonic() + self._seconds + _SPARE_SECONDS
        return kind(executable, self, deadline=deadline, spoil=self._effects).run(argv, cwd, streams)

    def is_sound(self, ending: Ending) -> bool:
        """Whether it ended by its own decision. A crash on a wrong index compares nothing; an assert does."""
        if ending.status == -signal.SIGABRT:
            return True
        return ending.status is not None and ending.status >= 0 and not self._errors

    def dump_dir(self, kernel: str) -> None:
        pass

    def on_launch(self, launched: Launched, device: Device) -> None:
        pass

    def on_copy_back(self, block: Block, start: int, size: int) -> None:
        pass

    def on_mistakes(self, findings: list[Finding]) -> None:
        self._errors += [each for each in findings if each.kind in ("crash", "invalid-argument", "capacity")]
