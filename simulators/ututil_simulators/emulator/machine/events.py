"""What the machine announces, and the listener that hears it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ututil_dumps.base.findings import Kind, Severity
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.sites import Site

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.batch import Batch
    from ututil_simulators.emulator.machine.buffers import Queue
    from ututil_simulators.emulator.machine.core import Core
    from ututil_simulators.emulator.machine.machine import Machine
    from ututil_simulators.emulator.machine.prepared import PreparedCall
    from ututil_simulators.emulator.machine.tensors import Buffer
    from ututil_simulators.emulator.machine.threads import ThreadBatch
    from ututil_simulators.emulator.machine.turns import Move, Repeats, Turn

# Spelled as in HardEvent: scalar, vector, cube, the three copy engines and fixpipe.
PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")
Flow = Literal["lanes", "bits", "shift", "select"]  # see Effect
BOUNDS_FIX = "Check the offset and the length, above all for the last tile and the last core."


class Fault(Exception):
    """The kernel cannot go on. It becomes a finding at the current line, and ends the launch."""

    def __init__(self, kind: Kind, message: str, **details: Any) -> None:
        """`details` are further fields of the Finding, such as `fix` and `buffer`."""
        super().__init__(message)
        self.kind, self.message, self.details = kind, message, details


@dataclass(eq=False, slots=True)
class Effect:
    """One array assignment: `dst = compute(*sources)`.

    Shapes tell the dataflow, as in broadcasting: an element of `dst` depends on the matching element of
    each source, and on a whole axis of a source where `dst` has length 1. So a row sum is (n, 1) from
    (n, k), and a matrix product is (m, n, 1) from (m, 1, k) and (1, n, k).
    """

    dst: Operand
    sources: tuple[Operand, ...]
    compute: Callable[..., Any] | None  # None leaves arbitrary values, as in scratch space
    # "bits": each bit depends only on the same bit of the sources, as in a copy or an And.
    # "shift": `compute` moves the bits of its one source within each element, whatever their values.
    # "select": the first source picks, lane by lane, the second (where true) or the third, if there is one.
    flow: Flow = "lanes"
    atomic: bool = False  # an update of GM that other cores' atomic updates cannot disturb


class Undefined(Effect):
    """The arbitrary result of a call whose fault was waived."""


def unchanged(values: np.ndarray) -> np.ndarray:
    """What a copy computes."""
    return values


@dataclass(eq=False, slots=True)
class WithScalar:
    """`compute(*sources, scalar)`, kept apart so that a prepared call can put in another scalar."""

    compute: Callable[..., Any]
    scalar: np.generic

    def __call__(self, *sources: np.ndarray) -> Any:
        return self.compute(*sources, self.scalar)

    def given(self, scalar: Any) -> "WithScalar":
        if type(scalar) is not type(self.scalar):
            scalar = np.array(scalar).astype(self.scalar.dtype)[()]
        return WithScalar(self.compute, scalar)


@dataclass(eq=False, slots=True)
class Event:
    """One instruction. Its effects happen one after another."""

    core: "Core"
    tick: int
    site: Site
    pipe: str
    name: str
    arguments: tuple[Any, ...]  # of the API call, as the kernel gave them
    effects: Sequence[Effect]

    def report(self, kind: Kind, message: str, severity: Severity = "error", **details: Any) -> None:
        """Record a finding at this instruction. `details` are further fields of the Finding."""
        self.core.reports += 1
        findings, block = self.core.machine.findings, self.core.core_id.block
        findings.add(kind, message, block, self.site, severity, pipe=self.pipe, **details)


@dataclass(eq=False, slots=True)
class ScalarAccesses:
    """A core's scalar loads and stores in one memory since its last API call, in program order.

    They have already happened: C++ touches memory directly, and the machine hears of it in bulk.
    """

    tick: int
    memory: Memory
    offsets: np.ndarray
    sizes: np.ndarray
    written: np.ndarray
    buffers: np.ndarray  # index into core.buffers, or -1 for a raw pointer or a tensor without a buffer
    places: np.ndarray  # the numbers of their call stacks
    site: Callable[[int], Site]  # of one value of `places`
    positions: np.ndarray | None = None  # among all of the tick's accesses, where other memories have some
    addressed: int = -1  # a bit for each buffer, by its index modulo 64, whose address the kernel has taken
    is_run: bool = False  # if set, they differ only in their offsets, and each begins where the last ends


class Signal:
    """One set of a cross-core flag. Listeners may hang notes on it weakly, so that they go when it does."""


class Listener:
    """Hears the machine. Override what you need; the rest costs nothing."""

    # Register instructions run as batches only if each listener that hears instructions has a hook for
    # batches, or says here that it does not need to hear those.
    ignores_registers = False

    def __init__(self, machine: "Machine") -> None:
        self.machine = machine

    def on_core_start(self, core: "Core") -> None: ...

    def on_core_end(self, core: "Core") -> None:
        """The core's kernel returned."""

    def on_finish(self, completed: bool) -> None:
        """The launch is over; `completed` is false if a fault ended it."""

    def on_turn(self, core: "Core", turn: "Turn") -> None:
        """A turn of a loop begins, which may come to stand for later ones."""

    def on_turn_end(self, core: "Core", turn: "Turn") -> None:
        """That turn is over, or else a stretch of calls that other cores may repeat."""

    def allows_moves(self, core: "Core", moves: "Sequence[Move]") -> bool:
        """False if it must hear such accesses even where they are as harmless as `Repeats` describes."""
        return True

    def on_repeats(self, core: "Core", repeats: "Repeats") -> None:
        """In place of all other hooks, for calls that repeated a turn.

        Nothing is skipped that a listener would have heard which lacks this and is not one of the checks.
        """

    def on_new_call(self, event: Event, call: "PreparedCall") -> None:
        """For rules about a call's operands. It is not heard again once no listener has reported anything."""

    def on_new_effects(self, event: Event, call: "PreparedCall") -> None:
        """Likewise for rules about its effects, which a mask may change. A GM offset may change unheard."""

    def on_instruction(self, event: Event) -> None:
        """Before any of its effects. Every operand lies within its memory's `data`."""

    def on_effect(self, event: Event, effect: Effect) -> None:
        """After the effect."""

    def on_batch_offered(self, core: "Core", batch: "Batch") -> bool:
        """False if the listener must hear these instructions one by one, as when it may have a finding."""
        return True

    def on_batch(self, core: "Core", batch: "Batch") -> None:
        """In place of the other hooks, after all its instructions. The machine's tick is the last one's."""

    def on_scalars(self, core: "Core", accesses: ScalarAccesses) -> None: ...

    def on_threads(self, core: "Core", batch: "ThreadBatch") -> None:
        """SIMT threads have done this, and may not have ended yet."""

    def on_thread_event(self, event: Event) -> None:
        """Each line of such a batch, as an instruction on the vector pipe that has had its effect."""

    def on_threads_end(self, core: "Core") -> None: ...

    def on_address(self, core: "Core", operand: Operand) -> None:
        """The call in progress is about to use these elements as offsets, counts or a scalar result."""

    def on_unreachable(self, core: "Core", operand: Operand) -> None:
        """The operand lies so far outside its memory that the launch is about to end."""

    def on_alloc(self, core: "Core", buffer: "Buffer") -> None:
        """AllocTensor has handed out a queue's buffer."""

    def on_queue_return(self, core: "Core", queue: "Queue", buffer: "Buffer", enqueued: bool) -> None:
        """EnQue, or else FreeTensor, is about to give a buffer to a queue."""

    def on_vector_function(self, core: "Core", mark: Literal["begin", "end", "stores done"]) -> None:
        """A vector function's bounds, and each barrier in it that orders its stores before its loads."""

    def on_set_flag(self, core: "Core", source: str, target: str, flag: int) -> None: ...

    def on_wait_flag(self, core: "Core", source: str, target: str, flag: int) -> None: ...

    def on_implied_wait(self, core: "Core", source: str, target: str) -> None:
        """The call in progress makes one pipe wait for another, with a flag of its own."""

    def on_barrier(self, core: "Core", pipe: str) -> None:
        """`pipe` may be "ALL"."""

    def on_buffer_set(self, core: "Core", buffer: "Buffer", source: str, target: str) -> None:
        """EnQue or FreeTensor (`core.call` says which) is handing a buffer from one pipe to another."""

    def on_buffer_wait(self, core: "Core", buffer: "Buffer", source: str, target: str) -> None:
        """DeQue or AllocTensor is taking it over. A buffer's first AllocTensor waits for nothing."""

    def on_cross_set(self, core: "Core", pipe: str, signal: Signal) -> None:
        """A pipe (or "ALL") signals other cores once its work so far is done. `signal` is unique."""

    def on_cross_wait(self, core: "Core", pipe: str, signals: Sequence[Signal]) -> None:
        """A pipe (or "ALL") has received these signals."""

    def on_cache_flush(self, core: "Core", memory: Memory | None, offset: int) -> None:
        """The scalar cache wrote back and dropped the line at this offset; all if `memory` is None."""
