"""A call that the plain path has served, as much as is needed to repeat it."""

import struct
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.ascendc.register_log import Logged, Request
from ututil_simulators.ascendc.wire import Decoder
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, ScalarAccesses, WithScalar
from ututil_simulators.emulator.machine.operands import UNSIGNED, Strided
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import Handle
from ututil_simulators.emulator.machine.tensors import GlobalTensor, Tensor
from ututil_simulators.emulator.machine.turns import Move, Observation, Repeats, Turn

# As in tape.h. The log has three words of a call's message, and then the pointers of some loads.
SPOT_WORDS, FREE_LOADS = 3, 5
LOGGED_WORDS = SPOT_WORDS + FREE_LOADS
ACCESS_BYTES = 24
REPLY_WORD = 6  # of an encoded step
_HEAD = struct.Struct(f"6Q32s{2 + FREE_LOADS}Q")
_ANY = (1 << 64) - 1
# Such calls may keep state and have no plan, but a block that makes the same ones gets the same effects.
_FORESEEABLE = ("copy", "rearrange", "sort", "register", "cube-load", "cube", "fixpipe", "matmul")


def free_loads(loads: Sequence[ScalarAccesses]) -> list[ScalarAccesses]:
    """The loads whose address may vary: each is the only one of its tensor."""
    return [each for each in loads if len(each.offsets) == 1][:FREE_LOADS]


def _place_of(load: ScalarAccesses) -> int:
    """Of its pointer, among the bytes of the accesses."""
    return 0 if load.positions is None else ACCESS_BYTES * int(load.positions[0])


def without_free_loads(accesses: bytes, loads: Sequence[ScalarAccesses]) -> bytes:
    """With their tensor's pointer in place of their own."""
    for load in free_loads(loads):
        place = _place_of(load)
        accesses = accesses[:place] + load.memory.pointer.to_bytes(8, "little") + accesses[place + 8 :]
    return accesses


@dataclass(eq=False, slots=True)
class Step:
    accesses: bytes  # the scalar accesses before the call, as logged but without the free loads
    message: bytes
    call: PreparedCall
    result: Any
    reply: bytes
    events: Sequence[Event]
    observed: Sequence[Observation]
    findings: Sequence[Hashable]
    varying: Any = None  # the argument that may be another each time
    spot: tuple[int, int] = (0, 0)  # its bytes in the message
    moves: Sequence[Move] = ()  # of that argument
    fixed_loads: Sequence[Move] = ()
    loads: list[tuple[Move, int]] = field(default_factory=list)  # the free ones, with their `_place_of`
    reader: Core | None = None  # of a result in a register, such as GetAccVal's, which is read anew each time
    registers: Logged | None = None  # it stands for these calls, and has no message
    effects: Sequence[Effect] = ()
    waits: int = 0  # how often other cores ran before it had its effects
    # For each move, if some follow from tensors that an object holds: the steps that gave those.
    givers: "dict[Move, list[Step]] | None" = None
    in_loops: bool = True  # or else only a whole block can repeat it
    _encoded: bytes = b""

    def complete(self, core: Core, decoder: Decoder, loads: Sequence[ScalarAccesses], held: "Held") -> bool:
        """Fill in what may vary. False for a call that no tape can repeat."""
        if loads:
            self._add_loads(core, loads)
        self.moves = [
            Move(event, operand, not number, atomic=effect.atomic and operand is effect.dst)
            for event in self.events
            for effect in event.effects
            for number, operand in enumerate((effect.dst, *effect.sources))
            if operand.memory.space == "GM"
        ]
        rules = self.call.rules
        if self.registers:
            is_fit, self.in_loops = not (loads or self.observed or self.moves), False
        elif self.call.repeatable:
            is_fit = self._add_varying(core, decoder)
        elif rules.cost in _FORESEEABLE or (rules.reusable and not self.reply) or self.call.name == "VF":
            is_fit, self.in_loops = self._add_foreseeable(core, decoder, held), False
        else:
            is_fit = self._is_bookkeeping(core) and self._add_gift(core, decoder, held)
        return (
            is_fit
            and all(each.operand.low < each.operand.high for each in self.moves)
            and (not self.observed or len(self.events) == 1)
            and not (self.findings and (self.moves or loads))  # what is found about GM depends on the place
            and not (self.waits and any(event.tick <= core.woke_at for event in self.events))
        )

    def _is_bookkeeping(self, core: Core) -> bool:
        cost = self.call.rules.cost
        if self.events or cost not in ("scalar", "sync"):
            return False
        if self.reader:
            return not self.findings and not any(isinstance(each, Tensor | Handle) for each in core.arguments)
        answers = cost != "sync" and self.result is not None and not isinstance(self.result, Tensor)
        return not answers or not any(isinstance(each, Tensor) for each in core.arguments)  # not from memory

    def _add_varying(self, core: Core, decoder: Decoder) -> bool:
        """False unless all its moves are of that argument."""
        given = None if self.call.varying is None else core.arguments[self.call.varying]
        computes = (effect.compute for event in self.events for effect in event.effects)
        if type(given) is GlobalTensor or (
            isinstance(given, int | np.generic)
            and self.call.repeatable
            and all(each is None or isinstance(each, WithScalar) for each in computes)
        ):
            self.varying, self.spot = given, decoder.spot_of(self.call)
        memory = given.memory if type(given) is GlobalTensor else None
        return all(each.operand.memory is memory for each in self.moves)

    def _add_foreseeable(self, core: Core, decoder: Decoder, held: "Held") -> bool:
        tensors = [*core.arguments, *self.call.options.values()]
        if sum(type(each) is GlobalTensor for each in tensors) > (self.call.varying is not None):
            return False
        if self.result is not None and (
            self.call.rules.cost == "register" or type(self.result) is GlobalTensor
        ):
            return False
        is_own, handle = self._add_varying(core, decoder), core.arguments and core.arguments[0]
        if not (self.moves and isinstance(handle, Handle)):
            return is_own and self._add_gift(core, decoder, held)
        self.givers = {move: held.givers(handle, self, move) for move in self.moves}
        return all(self.givers.values())

    def _add_gift(self, core: Core, decoder: Decoder, held: "Held") -> bool:
        """The call may give an object a tensor in GM to keep."""
        if not (core.arguments and isinstance(handle := core.arguments[0], Handle)):
            return True
        given = [each for each in core.arguments if type(each) is GlobalTensor]
        if given and self.call.varying is not None:
            self._add_varying(core, decoder)
            self.in_loops = False
            held.add(handle, self)
        return len(given) <= (self.varying is not None) and type(self.result) is not GlobalTensor

    def _add_loads(self, core: Core, loads: Sequence[ScalarAccesses]) -> None:
        free, self.fixed_loads = free_loads(loads), []
        for batch in loads:
            columns = batch.offsets.tolist(), batch.sizes.tolist(), batch.places.tolist()
            for offset, size, place in zip(*columns, strict=True):
                event = Event(core, batch.tick, batch.site(place), "S", "a scalar load", (), ())
                move = Move(event, Strided(batch.memory, offset, UNSIGNED[1], (size,)), False, scalar=True)
                if batch in free:
                    self.loads.append((move, _place_of(batch)))
                else:
                    self.fixed_loads.append(move)

    def add_to(self, turn: Turn) -> None:
        turn.findings += self.findings
        if self.loads or self.fixed_loads:
            turn.moves += *self.fixed_loads, *(move for move, _ in self.loads)
        turn.moves += self.moves
        if self.varying is not None and type(self.varying) is not GlobalTensor:
            turn.scalars |= dict.fromkeys(self.events, self.call.varying or 0)

    @property
    def size(self) -> int:
        """The bytes that it takes on a tape."""
        return (
            _HEAD.size
            + len(self.message)
            + len(self.accesses)
            + len(self.registers.rows if self.registers else b"") // 8
        )

    def encoded(self) -> bytes:
        """As `TapeStep` in tape.h."""
        if not self._encoded:
            (begin, end), lowest, span = self.spot, 0, _ANY
            if type(self.varying) is GlobalTensor:  # its origin tells which memory is meant
                lowest, span = self.varying.memory.pointer, self.varying.memory.size
            words = _ANY if self.registers else len(self.message) // 8  # the recorder compares those
            sizes = words, len(self.accesses) // 8, begin // 8, (end - begin) // 8
            asks = bool(self.reader or self.waits)
            places = [*(place // 8 for _, place in self.loads), *[0] * FREE_LOADS][:FREE_LOADS]
            head = _HEAD.pack(*sizes, lowest, span, self.reply, asks, len(self.loads), *places)
            self._encoded = head + self.message + self.accesses
        return self._encoded

    def as_sent(self, logged: np.ndarray) -> tuple[bytes, Request]:
        """The accesses and the message, with these words of the log in them."""
        (begin, end), accesses, words = self.spot, self.accesses, logged.tobytes()
        for number, (_, place) in enumerate(self.loads, SPOT_WORDS):
            accesses = accesses[:place] + words[8 * number : 8 * number + 8] + accesses[place + 8 :]
        return accesses, self.registers or self.message[:begin] + words[: end - begin] + self.message[end:]

    def is_like(self, other: "Step") -> bool:
        """Whether a tape would take the one for the other."""
        begin, end = self.spot
        return (
            (self.spot, self.accesses, len(self.loads)) == (other.spot, other.accesses, len(other.loads))
            and (self.message[:begin], self.message[end:]) == (other.message[:begin], other.message[end:])
            and getattr(self.varying, "memory", None) is getattr(other.varying, "memory", None)
            and [each.answer for each in self.observed] == [each.answer for each in other.observed]
        )


class Stretch(NamedTuple):
    """A turn, so many times over."""

    turn: Turn
    steps: list[Step]
    times: int
    shifts: dict[Move, list[int]]  # where a model's skipped turns had their moves; else empty

    def repeats(self, cores: Mapping[Core, Core], core_offset: int = 0) -> Repeats:
        """From the machine's present tick, and without its columns."""
        return Repeats(self.turn, next(iter(cores)).machine.tick, self.times, cores, core_offset)


class Held:
    """The tensors in GM that a model's objects hold, as a Matmul object holds A and B."""

    def __init__(self) -> None:
        self._givers: dict[Handle, dict[str, Step]] = {}

    def add(self, handle: Handle, step: Step) -> None:
        self._givers.setdefault(handle, {})[step.call.name] = step

    def givers(self, handle: Handle, step: Step, move: Move) -> list[Step]:
        """Those of whose tensors the operand may have been cut. A repeat must move them all alike."""
        operand, own = move.operand, [step] if type(step.varying) is GlobalTensor else []
        near = [
            each
            for each in (*self._givers.get(handle, {}).values(), *own)
            if each.varying.memory is operand.memory
        ]
        stored = move.written or move.atomic
        return [
            each for each in near if each.varying.start == operand.start or (stored and each is step)
        ] or near
