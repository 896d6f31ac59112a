"""Runs cores one at a time, in a fixed order. A core that must wait hands over to the next.

Each living core has a thread, because a C++ kernel cannot be suspended any other way; only one is ever awake.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import set_running_core

_RETRY = 0.001  # seconds between two tries to interrupt a core
_PULSE = 0.5


class Stopped(BaseException):
    """Unwinds a waiting core when the launch has ended without it."""


@dataclass
class Interruption:
    """How to stop a running core. Past the deadline, this is called with its thread until it has stopped."""

    attempt: Callable[[int], None] = lambda thread: None


@dataclass
class Suspension:
    """What a core's program must do around each time that other cores run."""

    around: Callable[[], AbstractContextManager[None]] = nullcontext


def time_is_up() -> Fault:
    return Fault(
        "timeout",
        "the time ran out while the kernel was at this line",
        fix="Check that the loop around this line ends. If it does, allow more time or use a smaller shape.",
    )


def _held_lock() -> threading.Lock:
    lock = threading.Lock()
    lock.acquire()
    return lock


class _Runner:
    """A thread, which runs one core after another. Starting it costs as much as a small core."""

    def __init__(self, live: Callable[["_Runner"], None]) -> None:
        self.task: _Task | None = None
        self.turn = _held_lock()
        self.thread = threading.Thread(target=live, args=(self,), daemon=True)
        try:
            self.thread.start()
        except RuntimeError:
            raise MemoryError("the system allows no further thread, and each core needs one") from None


@dataclass(eq=False)
class _Task:
    core: Core
    runner: _Runner | None = None
    ready: Callable[[], bool] = lambda: True
    waiting_for: Callable[[], str] = lambda: ""
    done: bool = False


class Scheduler:
    def __init__(self, run_kernel: Callable[[Core], None]) -> None:
        self._run_kernel = run_kernel
        self.deadline: float | None = None  # by time.monotonic
        self.on_pulse: Callable[[Core], None] = lambda running: None  # twice a second, in the caller's thread
        # Before a block's cores get their turn. Blocks take turns in rounds, each in a slot of its own.
        self.on_visit: Callable[[int], None] = lambda block: None
        self._next_pulse = time.monotonic() + _PULSE
        self._tasks: dict[Core, _Task] = {}
        self._idle: list[_Runner] = []
        self._yielded = _held_lock()
        self.hand_back: Callable[[], None] = self._yielded.release  # when a core waits or ends
        self.order: list[Core] | None = None  # in which the cores have run, if anyone asks
        self._stopping = self._paused = False
        self._failure: tuple[Core, BaseException] | None = None

    def run(self, blocks: Sequence[int], at_once: int, start_block: Callable[[int], Iterable[Core]]) -> None:
        """Run the blocks, `at_once` of them alive together as on the chip.

        `start_block(block)` makes a block's cores. The first Fault is reported and raised.
        """
        waiting = deque(blocks)
        slots: list[list[_Task]] = [[] for _ in range(min(len(blocks), at_once))]
        try:
            while waiting or self._tasks:
                progressed = False
                for tasks in slots:
                    if waiting and all(task.done for task in tasks):
                        tasks[:] = [_Task(core) for core in start_block(waiting.popleft())]
                        self._tasks |= {task.core: task for task in tasks}
                    if not all(task.done for task in tasks):
                        self.on_visit(tasks[0].core.core_id.block)
                    progressed |= self._run_block(tasks)
                if not progressed:
                    self._fail(next(iter(self._tasks)), self._deadlock(len(waiting), at_once))
        except Exception:
            self._stopping = True
            for task in [task for task in self._tasks.values() if task.runner]:
                self._resume(task)
            raise
        finally:
            while self._idle:
                runner = self._idle.pop()
                runner.turn.release()
                runner.thread.join()

    def _run_block(self, tasks: Sequence[_Task]) -> bool:
        """Its cores go on until none can, or one gives way. So a block that needs no other runs by itself."""
        rounds, self._paused = 0, False
        while not self._paused and sum(map(self._run_core, tasks)):
            rounds += 1
        return rounds > 0

    def _run_core(self, task: _Task) -> bool:
        if task.done or not task.ready():
            return False
        if self.order is not None:
            self.order.append(task.core)
        self._resume(task)
        if self._failure:
            self._fail(*self._failure)
        if not task.done and not self._time_left():
            self._fail(task.core, time_is_up())
        return True

    def pause(self, core: Core) -> None:
        self._paused = True
        self.block(core, lambda: True, lambda: "its turn")

    def block(self, core: Core, ready: Callable[[], bool], waiting_for: Callable[[], str]) -> None:
        task = self._tasks[core]
        task.ready, task.waiting_for = ready, waiting_for
        assert task.runner
        with core.state(Suspension).around():
            self.hand_back()
            task.runner.turn.acquire()
            if self._stopping:
                raise Stopped
        core.waits, core.woke_at = core.waits + 1, core.machine.tick

    def can_go_on(self, block: int) -> bool:
        """False if all its cores that have not ended wait for something."""
        own = [task for task in self._tasks.values() if task.core.core_id.block == block]
        return not own or any(task.ready() for task in own)

    def _time_left(self) -> float:
        """As a lock's timeout, where -1 is for ever."""
        if self.deadline is None:
            return -1
        return min(max(self.deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)

    def _pulse(self, task: _Task) -> float:
        """Returns how long to wait for the core."""
        if (now := time.monotonic()) >= self._next_pulse:
            self._next_pulse = now + _PULSE
            self.on_pulse(task.core)
        return _PULSE if self.deadline is None else min(self._time_left(), _PULSE)

    def _resume(self, task: _Task) -> None:
        if task.runner is None:
            # Past the deadline, an idle thread may have an interruption on its way.
            task.runner = self._idle.pop() if self._idle and self._time_left() else _Runner(self._serve)
            task.runner.task = task
        runner = task.runner
        runner.turn.release()
        while not self._yielded.acquire(timeout=-1 if self._stopping else self._pulse(task) or _RETRY):
            if not self._time_left():
                task.core.state(Interruption).attempt(runner.thread.ident or 0)
        if task.done:
            runner.task = None
            self._idle.append(runner)
            del self._tasks[task.core]

    def _serve(self, runner: _Runner) -> None:
        with suppress(BaseException):  # an interruption that came too late for its core
            while runner.turn.acquire() and runner.task:
                self._live(runner.task)

    def _live(self, task: _Task) -> None:
        set_running_core(task.core)
        try:
            # Overflow and NaN are results on the chip, not warnings.
            with np.errstate(all="ignore"):
                self._run_kernel(task.core)
        except Stopped:
            pass
        except BaseException as error:
            self._failure = self._failure or (task.core, error)
        finally:
            task.done = True
            self.hand_back()

    @staticmethod
    def _fail(core: Core, error: BaseException) -> None:
        if isinstance(error, Fault):
            core.report(error.kind, error.message, stopped=True, **error.details)
        raise error

    def _deadlock(self, unstarted: int, at_once: int) -> Fault:
        groups: dict[str, list[str]] = {}
        for core, task in self._tasks.items():
            groups.setdefault(f"at line {core.site.line} for {task.waiting_for()}", []).append(
                core.core_id.label
            )
        waits = [
            f"{name_some(cores)} {'waits' if len(cores) == 1 else 'wait'} {what}"
            for what, cores in groups.items()
        ]
        if next(iter(self._tasks)).machine.launch.only_blocks:
            message = f"not all blocks run, and {'; '.join(waits)}"
            return Fault("unsupported", message, fix="Run it without --only-blocks.")
        if unstarted:
            fix = (
                f"The chip runs {at_once} blocks at a time, so launch no more when cores wait for each other."
            )
        else:
            fix = "Make every core reach each synchronisation the same number of times, idle cores included."
        return Fault("deadlock", "; ".join(waits), fix=fix)


def name_some(labels: list[str]) -> str:
    more = f" and {len(labels) - 4} more" if len(labels) > 4 else ""
    return ", ".join(labels[:4]) + more
