"""One launch: the memories that cores share, the listeners, and the run from start to end."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from ututil_simulators.emulator.machine.arena import Arena
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Fault, Listener, Site
from ututil_simulators.emulator.machine.finding_log import FindingLog
from ututil_simulators.emulator.machine.global_memory import GlobalMemory
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.scheduler import Scheduler, time_is_up
from ututil_simulators.launch import Launch

MAX_INSTRUCTIONS = 50_000_000
_State = TypeVar("_State")


class Program(Protocol):
    """A kernel that is ready to run, in C++ or Python."""

    entry_site: Site
    tiling: bytes  # what the kernel finds behind its tiling pointer
    has_globals: bool  # through which its cores might reach each other unheard
    has_threads: bool  # SIMT code

    def core_ids(self, block: int) -> Sequence[CoreId]:
        """The cores of one block."""

    def run(self, core: Core) -> None: ...

    def text_at(self, core: Core, file: str, line: int, column: int) -> Sequence[tuple[bytes, int]]:
        """The compiled text near a place that the compiler names, with the place's offset, for each copy."""

    def close(self) -> None:
        """Release what it loaded, once the launch is over."""


class Hooks:
    """For each method of Listener, the bound methods that override it."""

    def __init__(self) -> None:
        self.listen([])

    def listen(self, listeners: Sequence[Listener]) -> None:
        for name in vars(Listener):
            if name.startswith("on_"):
                setattr(self, name, [])
        for listener in listeners:
            for name in _hooks_of(type(listener)):  # type: ignore[arg-type]
                getattr(self, name).append(getattr(listener, name))


@functools.cache
def _hooks_of(kind: type[Listener]) -> list[str]:
    hooks = {name: default for name, default in vars(Listener).items() if name.startswith("on_")}
    return [name for name, default in hooks.items() if getattr(kind, name) is not default]


class Machine:
    def __init__(self, launch: Launch, program: Program, arena: Arena) -> None:
        self.launch, self.program, self.entry_site = launch, program, program.entry_site
        self.core_ids = program.core_ids(0)
        self.blocks = launch.only_blocks or range(launch.block_dim)
        uses_cube = any(core_id.unit == "cube" for core_id in self.core_ids)
        self.blocks_at_once = min(
            launch.block_dim, launch.chip.cube_cores if uses_cube else launch.chip.vector_cores
        )
        self.gm = GlobalMemory(launch, program.tiling, arena)
        self.listeners: list[Listener] = []
        self.hooks: Any = Hooks()
        self.findings = FindingLog()
        self.scheduler = Scheduler(self._run_core)
        self.printed: dict[str, list[str]] = {}  # by core label
        self.finished: set[CoreId] = set()
        self.running: dict[int, list[Core]] = {}  # the cores of each block, until all of them have ended
        self.ssbufs: dict[int, Memory] = {}  # of those blocks, if they have both kinds of core
        self.tick = 0
        self.has_told_time = False  # so a value may depend on how much other cores have done
        self._last_tick = MAX_INSTRUCTIONS
        self._states: dict[type, Any] = {}

    def state(self, kind: type[_State]) -> _State:
        """The launch's one instance of a class, made on first use: a barrier, the cross-core flags."""
        if kind not in self._states:
            self._states[kind] = kind()
        return self._states[kind]

    def states(self) -> list[Any]:
        return list(self._states.values())

    def ticks_left(self) -> int:
        return self._last_tick - self.tick

    def next_tick(self) -> int:
        self.tick += 1
        if self.tick > self._last_tick:
            if self._last_tick < MAX_INSTRUCTIONS:
                raise time_is_up()
            raise Fault(
                "unsupported",
                f"the launch has run {MAX_INSTRUCTIONS:,} instructions, the emulator's limit",
                fix="Look for a loop that never ends, or test with a smaller shape.",
            )
        return self.tick

    def has_ticks(self, count: int) -> bool:
        return count <= self.ticks_left()

    def stop_at_next_tick(self) -> None:
        self.stop_after(0)

    def stop_after(self, tick: int) -> None:
        """As if the time had run out there."""
        self._last_tick = min(self._last_tick, tick)

    def run(
        self, listeners: Iterable[Callable[["Machine"], Listener]], deadline: float | None = None
    ) -> bool:
        """True if every core ran to its end. The deadline is by `time.monotonic`."""
        self.scheduler.deadline = deadline
        self.listeners = [make(self) for make in listeners]
        self.hooks.listen(self.listeners)
        try:
            self.scheduler.run(self.blocks, self.blocks_at_once, self._start_block)
            completed = True
        except Fault:
            completed = False
        for hook in self.hooks.on_finish:
            hook(completed)
        return completed

    def _start_block(self, block: int) -> list[Core]:
        cores = self.running[block] = []
        if self.launch.chip.ssbuf and len(self.core_ids) > 1:
            self.ssbufs[block] = self.gm.fresh("SSBUF")
        for core_id in self.program.core_ids(block):
            cores.append(Core(self, core_id, self.gm.fresh("UB")))
            self.printed[core_id.label] = []
        return cores

    def _run_core(self, core: Core) -> None:
        for hook in self.hooks.on_core_start:
            hook(core)
        self.program.run(core)
        self.finished.add(core.core_id)
        self.findings.take_journal()  # the program's own, which it makes for a skipped core too
        for hook in self.hooks.on_core_end:
            hook(core)
        cores = self.running[core.core_id.block]
        if all(
            each.core_id in self.finished for each in cores
        ):  # until then, its cube core may write to a UB
            # The next block takes them from the end, and its cores must get the same ones to repeat these.
            self.gm.spare["UB"] += [each.memory("UB") for each in self.running.pop(core.core_id.block)[::-1]]
            if ssbuf := self.ssbufs.pop(core.core_id.block, None):
                self.gm.spare["SSBUF"].append(ssbuf)
