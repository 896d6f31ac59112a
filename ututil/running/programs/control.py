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
# Large but finite in every dtype, since a test such as `fabs(a - b) > limit` accepts a NaN.
# Then zeros, for a program that takes a count or an index from its output.
_BYTES = (0x5B, 0)
_SPARE_SECONDS = 60  # beyond what the true run took, since wrong values can make a loop endless


class Control:
    """Has `run` as `ProgramRun` has, but runs no kernel and keeps nothing."""

    def __init__(self, effects: Sequence[Effect], seconds: float) -> None:
        self._effects, self._seconds = effects, seconds
        self._byte, self._is_sound = 0, True

    def notices_wrong_outputs(self, objects: Callable[[], bool]) -> bool:
        """`objects` calls `run`, and tells whether the program then reports a failure."""
        for byte in _BYTES:
            self._byte, self._is_sound = byte, True
            has_objected = objects()
            if self._is_sound:
                return has_objected
        return False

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
        runtime = kind(executable, self, deadline=deadline, spoil=(self._effects, self._byte))
        ending = runtime.run(argv, cwd, streams)
        # A crash on a wrong index compares nothing, but a failed assert does.
        if ending.status is None or ending.status < 0:
            self._is_sound = ending.status == -signal.SIGABRT
        return ending

    def dump_dir(self, kernel: str) -> None:
        pass

    def on_launch(self, launched: Launched, device: Device) -> None:
        pass

    def on_copy_back(self, block: Block, start: int, size: int) -> None:
        pass

    def on_mistakes(self, findings: list[Finding]) -> None:
        self._is_sound &= not any(
            each.kind in ("invalid-argument", "out-of-bounds", "capacity") for each in findings
        )
