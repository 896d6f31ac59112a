"""A call that the plain path has served, as much as is needed to repeat it."""

import struct
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.ascendc.wire import Decoder
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, ScalarAccesses, WithScalar
from ututil_simulators.emulator.machine.operands import UNSIGNED, Strided
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import Handle
from ututil_simulators.emulator.machine.tensors import GlobalTensor, Tensor
from ututil_simulators.emulator.machine.turns import Move, Observation, Turn

# As in tape.h. The log has three words of a call's message, and then the pointers of some loads.
SPOT_WORDS, FREE_LOADS = 3, 5
LOGGED_WORDS = SPOT_WORDS + FREE_LOADS
ACCESS_BYTES = 24
REPLY_WORD = 6  # of an encoded step
_HEAD = struct.Struct(f"6Q32s{2 + FREE_LOADS}Q")
_ANY = (1 << 64) - 1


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
    _encoded: bytes = b""

    def complete(self, core: Core, decoder: Decoder, loads: Sequence[ScalarAccesses]) -> bool:
        """Fill in what may vary. False for a call that a tape cannot repeat."""
        if loads:
            self._add_loads(core, loads)
        if not (self._add_effects(core, decoder) if self.call.repeatable else self._is_bookkeeping(core)):
            return False
        # What is found about GM depends on the place.
        return not (self.findings and (self.moves or loads))

    def _is_bookkeeping(self, core: Core) -> bool:
        cost = self.call.rules.cost
        if self.events or cost not in ("scalar", "sync"):
            return False
        if self.reader:
            return not self.findings and not any(isinstance(each, Tensor | Handle) for each in core.arguments)
        answers = cost != "sync" and self.result is not None and not isinstance(self.result, Tensor)
        return not answers or not any(isinstance(each, Tensor) for each in core.arguments)  # not from memory

    def _add_effects(self, core: Core, decoder: Decoder) -> bool:
        effects = [(event, effect) for event in self.events for effect in event.effects]
        self.moves = [
            Move(event, operand, operand is effect.dst)
            for event, effect in effects
            for operand in (effect.dst, *effect.sources)
            if operand.memory.space == "GM"
        ]
        given = None if self.call.varying is None else core.arguments[self.call.varying]
        if type(given) is GlobalTensor or (
            isinstance(given, int | np.generic)
            and all(effect.compute is None or isinstance(effect.compute, WithScalar) for _, effect in effects)
        ):
            self.varying, self.spot = given, decoder.spot_of(self.call)
        memory = given.memory if type(given) is GlobalTensor else None
        return (
            all(each.operand.memory is memory and each.operand.low < each.operand.high for each in self.moves)
            and not any(effect.atomic for _, effect in effects)
            and (not self.observed or len(self.events) == 1)
        )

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

    def encoded(self) -> bytes:
        """As `TapeStep` in tape.h."""
        if not self._encoded:
            (begin, end), lowest, span = self.spot, 0, _ANY
            if type(self.varying) is GlobalTensor:  # its origin tells which memory is meant
                lowest, span = self.varying.memory.pointer, self.varying.memory.size
            sizes = len(self.message) // 8, len(self.accesses) // 8, begin // 8, (end - begin) // 8
            places = [*(place // 8 for _, place in self.loads), *[0] * FREE_LOADS][:FREE_LOADS]
            head = _HEAD.pack(*sizes, lowest, span, self.reply, bool(self.reader), len(self.loads), *places)
            self._encoded = head + self.message + self.accesses
        return self._encoded

    def as_sent(self, logged: np.ndarray) -> tuple[bytes, bytes]:
        """The accesses and the message, with these words of the log in them."""
        (begin, end), accesses, words = self.spot, self.accesses, logged.tobytes()
        for number, (_, place) in enumerate(self.loads, SPOT_WORDS):
            accesses = accesses[:place] + words[8 * number : 8 * number + 8] + accesses[place + 8 :]
        return accesses, self.message[:begin] + words[: end - begin] + self.message[end:]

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
