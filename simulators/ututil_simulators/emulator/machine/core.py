"""One core: its on-chip state, and the one way in which instructions touch memory."""

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
import numpy as np

from ututil_dumps.base.findings import Finding, Kind, Severity
from ututil_dumps.base.waivers import covers
from ututil_simulators.chips import KIB
from ututil_simulators.emulator.machine.events import (
    BOUNDS_FIX,
    PIPES,
    Effect,
    Event,
    Fault,
    ScalarAccesses,
    Signal,
)
from ututil_simulators.emulator.machine.memory import POISON, Memory, local_memory
from ututil_simulators.emulator.machine.modes import Mode, StackUse
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import Plan, PreparedCall, PythonCalls
from ututil_simulators.emulator.machine.python_stacks import PythonStacks
from ututil_simulators.emulator.machine.tensors import Buffer, LocalTensor
from ututil_simulators.emulator.machine.turns import Observation, Repeats, Unheard
from ututil_simulators.emulator.machine.waived import is_reachable, undefined_results, within_reach

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.machine import Machine

_State = TypeVar("_State")
_Seen = TypeVar("_Seen", bool, bytes)
_CUBE_PIPES = ("M", "MTE1", "FIX")


def _unit_for(pipe: str, effects: Sequence[Effect]) -> str | None:
    """The kind of core that runs an instruction, where the two are separate; None if either does."""
    if pipe in _CUBE_PIPES:
        return "cube"
    operands = [operand for effect in effects for operand in (effect.dst, *effect.sources)]
    # A vector core fills TSCM for its Matmul object; the rest of L1 is the cube core's.
    spaces = {each.memory.space for each in operands if not each.buffer or each.buffer.position != "TSCM"}
    if pipe == "V" or "UB" in spaces or (pipe == "MTE3" and spaces == {"GM"}):
        return "vector"
    return "cube" if spaces - {"GM"} else None


class CoreId(msgspec.Struct, frozen=True):
    """Which core of the launch this is."""

    block: int
    label: str  # core3, or core3.veccore1 in a launch with cube cores; dump files bear it
    unit: Literal["vector", "cube"] = "vector"
    sub_block: int = 0  # among the block's vector cores
    ratio: int = 1  # cores of this unit in a block


class Core:
    def __init__(self, machine: "Machine", core_id: CoreId, ub: Memory | None) -> None:
        self.machine, self.core_id, self.chip = machine, core_id, machine.launch.chip
        self.hooks = machine.hooks
        self.buffers: list[Buffer] = []
        # The API call in progress, or else the last one.
        self.site = machine.entry_site
        self.call = ""
        self.arguments: tuple[Any, ...] = ()
        self.prepared: PreparedCall  # set by the first call
        self.draft: Plan | None = None  # of the call in progress, until it does what a plan cannot repeat
        self.running_thread: Callable[[], int | None] = lambda: None  # SIMT threads replace it
        self.reports = 0  # how many findings it and its instructions have made
        # Whoever finds that the values in memory, or another core, had a say in what happened sets this to
        # False. The loop's turn then does not stand for the next ones.
        self.regular = True
        self.looked_at_ub = False  # a call has used `read_addresses`, since someone last cleared this
        # While the listeners hear of effects that have already happened: the answers of `observe` then.
        self.recalled: list[bool | bytes] | None = None
        self.observed: list[Observation] | None = None  # in the call in progress, if anyone asks
        self.is_model = False  # its block's calls are being recorded, for later blocks to repeat
        self.client: Core | None = None  # the vector core whose call this cube core is working on
        self.waits, self.woke_at = 0, 0  # how often it has been suspended, and the tick of its last return
        self.gives_way_at: int | None = None  # a tick from which its next wait lets the other cores run
        self.in_effect: Literal["heard", "unheard"] | None = None  # while an effect computes
        self._python_calls = PythonCalls(self.chip)
        self._memories = {"UB": ub} if ub else {}
        self._states: dict[type, Any] = {}
        # Pipes whose instructions may be meant for the other kind of core.
        mixed = any(each.unit == "cube" for each in machine.core_ids)
        self._doubtful = PIPES if mixed else _CUBE_PIPES if self.chip.split_cores else ()

    def memory(self, space: str) -> Memory:
        """An on-chip memory of this core."""
        if space not in self._memories:
            chip = self.chip
            sizes = {"UB": chip.ub, "L1": chip.l1, "L0A": chip.l0a, "L0B": chip.l0b, "L0C": chip.l0c}
            sizes |= {"BT": 4 * KIB, "FB": chip.fixpipe_buffer}
            self._memories[space] = local_memory(space, sizes[space])
        return self._memories[space]

    def memories(self) -> list[Memory]:
        """Those in use."""
        return list(self._memories.values())

    def states(self) -> list[Any]:
        return list(self._states.values())

    def state(self, kind: type[_State]) -> _State:
        """The core's one instance of a class, made on first use: a mask register, an atomic mode."""
        state: Any = self._states.get(kind)
        if state is None:
            state = self._states[kind] = kind()
        if self.in_effect and not hasattr(state, "steady_state"):
            self._need_hearing()
        if self.draft:
            if isinstance(state, Mode):
                self.draft.note(state)
            else:
                self.draft = None
        return state

    def _need_hearing(self) -> None:
        """An effect looks at the core, whose state stands still while calls go unheard."""
        self.regular = False
        if self.in_effect == "unheard":
            raise Unheard

    def operand(self, name: str) -> Any:
        """Of the call in progress."""
        call = self.prepared
        varies = call.varying is not None and call.names[call.varying] == name
        return self.arguments[call.names.index(name)] if varies else call[name]

    def execute(self, pipe: str, *effects: Effect) -> None:
        """Run the current call as one instruction on a pipe."""
        if pipe in self._doubtful and not self.is_unit(_unit_for(pipe, effects)):
            return
        call, draft, reports = self.prepared, self.draft, self.reports
        assert call.rules.cost != "scalar" or pipe == "S", f"{call.name} must declare its cost"
        if call.rules.scratch:
            effects += call.scratch_effects(effects, self._shared_stack(call))
        self.draft = None  # what the listeners do is no part of it
        event = self._event(pipe, effects)
        if not call.sound:
            for hook in self.hooks.on_new_call:
                hook(event, call)
            # A call of length zero is excused from some rules, and another mask may give it a length.
            call.sound = self.reports == reports and any(each.dst.low < each.dst.high for each in effects)
        for hook in self.hooks.on_new_effects:
            hook(event, call)
        if draft and self.reports != reports:
            draft.reports = True
        self._carry_out(event)
        if draft:
            draft.steps.append((pipe, effects))
            self.draft = draft

    def _shared_stack(self, call: PreparedCall) -> LocalTensor | None:
        """The UB that TPipe has not handed out, if the call works there and the kernel has it too."""
        takes_it = call.rules.scratch and call.rules.scratch.from_stack and call["scratch"] is None
        if not takes_it or (start := self.state(StackUse).start) is None:
            return None
        ub = self.memory("UB")
        return LocalTensor(ub, start, np.dtype(np.uint8), ub.size - start, "VECCALC", None)

    def repeat(self, pipe: str, effects: Sequence[Effect]) -> None:
        """Run a step of the current call's plan."""
        self._carry_out(self._event(pipe, effects))

    def _event(self, pipe: str, effects: Sequence[Effect]) -> Event:
        for effect in effects:
            for operand in (effect.dst, *effect.sources):
                if operand.low < 0 or operand.high > operand.memory.size:
                    effects = self._reachable(effects, operand, written=operand is effect.dst)
        return Event(self, self.machine.next_tick(), self.site, pipe, self.call, self.arguments, effects)

    def _reachable(self, effects: Sequence[Effect], operand: Operand, *, written: bool) -> Sequence[Effect]:
        """The effects, of which one has this operand, or their part that a waiver lets happen."""
        try:
            self._require_reachable(operand, written=written)
        except Fault as fault:
            parts = list(map(within_reach, effects)) if self._is_waived(fault) else [None]
            if None in parts:
                raise
            self.stop_unless_waived(fault)
            return [each for part in parts for each in part or ()]
        return effects

    def _carry_out(self, event: Event) -> None:
        for hook in self.hooks.on_instruction:
            hook(event)
        for effect in event.effects if self.recalled is None else self.effects_left(event.effects):
            dst, sources, compute = effect.dst, effect.sources, effect.compute
            self.in_effect = "heard"
            if compute is None:
                dst.store(np.full(dst.dtype.itemsize, POISON, np.uint8).view(dst.dtype)[0])
            elif len(sources) == 1:  # most are copies, and a list costs as much as a small one
                dst.store(compute(sources[0].load()))
            else:
                dst.store(compute(*[source.load() for source in sources]))
            self.in_effect = None
            for hook in self.hooks.on_effect:
                hook(event, effect)

    def effects_left(self, effects: Sequence[Effect]) -> list[Effect]:
        """Those that a recalled call still needs: what a register call does depends on its masks."""
        if self.prepared.rules.cost != "register":
            return []
        return [effect for effect in effects if effect.dst.memory.space == "REG"]

    def observe(self, look: Callable[[], _Seen]) -> _Seen:
        """For a listener that looks at values before an instruction's effects. A loop's turn is then
        skipped only if the answer is the same again."""
        if self.observed is None:
            return look()
        answer: Any = self.recalled.pop(0) if self.recalled else look()
        self.observed.append(Observation(look, answer))
        return answer

    def twin(self) -> "Core":
        """Of a core that has not begun. It can be asked things without harm."""
        twin = Core(self.machine, self.core_id, self.memory("UB"))
        twin._states = {kind: copy.copy(state) for kind, state in self._states.items()}
        return twin

    def lend_effects_to(self, other: "Core") -> None:
        """This core has ended, and the other carries its effects out again, in the same bytes of UB."""
        self._states, self.in_effect = other._states, "unheard"  # they leave results among the states

    def is_unit(self, unit: str | None) -> bool:
        """Whether the current call, which needs this unit, runs here. The other kind of core skips it."""
        if unit in (None, self.core_id.unit) or not self.chip.split_cores:
            return True
        if all(core_id.unit != unit for core_id in self.machine.core_ids):
            message = f"{self.call} does nothing: it needs a {unit} core, and this launch has none"
            self.report("invalid-argument", message, "warning", fix="Declare the entry __mix__(1, 2).")
        return False

    def _require_reachable(self, operand: Operand, *, written: bool) -> None:
        memory = operand.memory
        if not is_reachable(operand):
            for hook in self.hooks.on_unreachable:
                hook(self, operand)
            raise Fault(
                "out-of-bounds",
                f"{self.call} {'writes' if written else 'reads'} bytes {operand.low} to {operand.high} "
                f"of {memory.name}, which has {memory.size}",
                buffer=memory.name,
                fix=BOUNDS_FIX,
            )

    def read_addresses(self, operand: Operand) -> np.ndarray:
        """Load elements that steer the call, as a gather's offsets do, rather than flow through it."""
        self.draft = None
        if operand.memory.space == "UB" and operand.memory is not self.memory("UB"):  # of a lent effect
            operand = copy.copy(operand)
            operand.memory, operand.buffer = (
                self.memory("UB"),
                operand.buffer and self.buffers[operand.buffer.index],
            )
        self._require_reachable(operand, written=False)
        if self.in_effect != "unheard":
            self.regular &= operand.memory.space == "UB"
            for hook in self.hooks.on_address if self.recalled is None else ():
                hook(self, operand)
            if self.prepared.rules.cost != "scalar" and (self.is_model or self.recalled):
                seen = self.observe(lambda: operand.load().tobytes())
                return np.frombuffer(seen, operand.dtype).reshape(operand.shape)
            self.looked_at_ub = True
        return operand.load()

    def imply_wait(self, source: str, target: str) -> None:
        """For a call that synchronises two pipes inside itself."""
        self.draft = None
        for hook in self.hooks.on_implied_wait:
            hook(self, source, target)

    def barrier(self, pipe: str) -> None:
        """What follows waits for the pipe's work so far; `pipe` may be "ALL"."""
        self.draft = None
        for hook in self.hooks.on_barrier:
            hook(self, pipe)

    def send_signal(self, pipe: str) -> Signal:
        """A signal that the pipe (or "ALL") gives once its work so far is done."""
        signal = Signal()
        for hook in self.hooks.on_cross_set:
            hook(self, pipe, signal)
        return signal

    def receive_signals(self, pipe: str, signals: Sequence[Signal]) -> None:
        """What follows on the pipe (or "ALL") comes after these, which must have been sent already."""
        for hook in self.hooks.on_cross_wait:
            hook(self, pipe, signals)

    def report(self, kind: Kind, message: str, severity: Severity = "error", **details: Any) -> None:
        """Record a finding at the current line and go on. `details` are further fields of the Finding."""
        if self.in_effect:
            self._need_hearing()
        if self.draft:
            self.draft.reports = True
        self.reports += 1
        details.setdefault("thread", self.running_thread())
        self.machine.findings.add(kind, message, self.core_id.block, self.site, severity, **details)

    def stop_unless_waived(self, fault: Fault) -> None:
        """For a fault after which the call still has a meaning. It returns only if the case waives it."""
        if not self._is_waived(fault):
            raise fault
        self.regular = False
        self.report(fault.kind, fault.message, **fault.details)

    def go_on_after(self, fault: Fault) -> None:
        """The current call has raised this. If that is waived, and only the call's results depend on it,
        they are arbitrary. Otherwise it is raised again."""
        is_about_operands = fault.kind in ("invalid-argument", "misaligned", "uninitialized")
        if not (is_about_operands and self._is_waived(fault) and self.prepared.rules.cost != "scalar"):
            raise fault
        if not (effects := undefined_results(self.prepared.operands)):
            raise fault
        self.draft = self.in_effect = None
        self.stop_unless_waived(fault)
        self.repeat("MTE2" if self.prepared.rules.cost == "copy" else "V", effects)

    def _is_waived(self, fault: Fault) -> bool:
        file, line, callers = self.site
        here = Finding(
            kind=fault.kind, message="", file=file, line=line, callers=callers, inside=self.site.inside
        )
        return any(covers(waiver, here) for waiver in self.machine.launch.waivers)

    def wait_until(
        self, ready: Callable[[], bool], waiting_for: Callable[[], str], *, in_block: bool = False
    ) -> None:
        """Let other cores run until `ready`. If none can, the deadlock finding quotes `waiting_for`.

        `in_block` promises that only the calls of this block's cores decide when that is.
        """
        self.regular &= in_block
        if not ready():
            self.regular &= not self.machine.findings.journal  # they would pass for another core's
            self.machine.scheduler.block(self, ready, waiting_for)

    def pause(self) -> None:
        """Give the other cores a turn, for a kernel that polls memory."""
        self.regular = False
        self.machine.scheduler.pause(self)

    def announce_scalars(self, accesses: ScalarAccesses) -> None:
        for hook in self.hooks.on_scalars:
            hook(self, accesses)

    def announce_repeats(self, repeats: Repeats) -> None:
        self.machine.tick += repeats.ticks
        self.machine.findings.repeat(repeats.turn.findings, repeats.count, self.core_id.block)
        for hook in self.hooks.on_repeats:
            hook(self, repeats)

    def call_from_python(self, name: str, *arguments: Any, **options: Any) -> Any:
        self._enter_from_python(name, arguments)
        self.prepared, self.arguments = self._python_calls.prepare(name, arguments, options)
        self.call = self.prepared.name
        try:
            return self.prepared.run(self, *self.arguments)
        except Fault as fault:
            return self.go_on_after(fault)

    def touch_scalar(self, element: Operand, *, written: bool) -> None:
        """Announce a Python kernel's GetValue or SetValue."""
        self._enter_from_python("SetValue" if written else "GetValue", ())
        self._require_reachable(element, written=written)
        site, buffer = self.site, element.buffer.index if element.buffer else -1
        offsets, sizes, buffers, places = np.array([[element.low], [element.dtype.itemsize], [buffer], [0]])
        tick = self.machine.next_tick()
        self.announce_scalars(
            ScalarAccesses(
                tick, element.memory, offsets, sizes, np.array([written]), buffers, places, lambda _: site
            )
        )

    def _enter_from_python(self, name: str, arguments: tuple[Any, ...]) -> None:
        self.site = self.machine.state(PythonStacks).current(self.machine.launch.kernel) or self.site
        self.call, self.arguments = name, arguments
