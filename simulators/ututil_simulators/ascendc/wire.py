"""Decodes the calls that bridge.h sends, and encodes the replies."""

import ctypes
import functools
import os
import struct
from collections.abc import Callable, Iterator
from operator import length_hint
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import NEEDS_EN_DTYPES
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault, Site
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.prepared import REMEMBERED_CALLS, PreparedCall, instruction_for
from ututil_simulators.emulator.machine.registry import Handle, find_type
from ututil_simulators.emulator.machine.tensors import POSITIONS, SPACES, Buffer, GlobalTensor, LocalTensor

_WORD = (1 << 64) - 1
_KEYWORD = 11
_HEAD = 16  # the bytes of a message that give its call stack and name
_SPOT = struct.Struct("3q")  # the last words of a GlobalTensor: its origin, pointer and length
_REPLY = struct.Struct("4q")
_TRUE = _REPLY.pack(1, 0, 0, 0)
_POSITION_VALUES = {name: value for value, name in enumerate(POSITIONS)}


Call = tuple[Site, PreparedCall, tuple[Any, ...]]  # ends in the arguments


class Strings:
    """Reads the constants of one library by address. It stays loaded, so they never change."""

    def __init__(self) -> None:
        self.text = functools.cache(lambda address: os.fsdecode(ctypes.string_at(address)))
        self.dtype = functools.cache(lambda address: _dtype(self.text(address)))
        self.names = functools.cache(lambda address: [name.strip() for name in self.text(address).split(",")])
        self.enum = functools.cache(lambda address: _enumerators(self.names(address)))


def _dtype(name: str) -> np.dtype:
    try:
        return np.dtype(name)
    except TypeError:
        if "float" in name:
            raise Fault("unsupported", f"{name} {NEEDS_EN_DTYPES}") from None
        raise Fault("unsupported", f"tensors of {name} are not emulated") from None


def _enumerators(declarations: list[str]) -> dict[int, str]:
    """Each value's first name, from the pieces of `A, B = 4, C = B`."""
    values: dict[str, int] = {}
    value = -1
    for declaration in filter(None, declarations):
        name, _, given = (part.strip() for part in declaration.partition("="))
        value = values[name] = (values[given] if given in values else int(given, 0)) if given else value + 1
    return {value: name for name, value in reversed(values.items())}


def integer_at(message: bytes, begin: int) -> int:
    """The argument at this byte, whose tag is the word before."""
    tag, word = struct.unpack_from("2q", message, begin - 8)
    return (word, word & _WORD, bool(word))[tag]


def encode_value(result: Any) -> bytes:
    if type(result) is LocalTensor:
        buffer = result.buffer.index if result.buffer else -1
        return _REPLY.pack(_POSITION_VALUES[result.position], result.start, result.length, buffer)
    if result is True:
        return _TRUE
    if isinstance(result, GlobalTensor):
        result = result.memory.pointer + result.start
    if isinstance(result, np.generic | np.ndarray):
        return result.tobytes().ljust(_REPLY.size, b"\0")
    return (result & _WORD).to_bytes(_REPLY.size, "little")


class Decoder:
    """One core's end of the bridge."""

    def __init__(self, core: Core, strings: Strings, locate: Callable[[int], Site]) -> None:
        self._core, self._strings, self._locate = core, strings, locate
        self.handles: list[Handle | None] = [None]
        self.result: Any = None  # the last that was encoded
        self._locals: dict[tuple[int, ...], LocalTensor] = {}
        # A tile loop sends the same few messages over and over, but for one GM offset or one scalar.
        self.known: dict[bytes, Call] = {}
        self._spots: dict[bytes, tuple[int, int]] = {}  # by head: the bytes in which such messages differ
        self._known_around: dict[tuple[bytes, bytes, Memory | None], Call] = {}
        self._spot_of: dict[PreparedCall, tuple[int, int]] = {}
        self._nearest = core.machine.gm.arena.nearest
        # In the order of bridge.h's Tag.
        self._readers: list[Callable[[Iterator[int]], Any]] = [
            next,
            lambda words: next(words) & _WORD,
            lambda words: bool(next(words)),
            self._scalar,
            lambda words: ctypes.string_at(next(words)).decode(errors="replace"),
            lambda words: strings.dtype(next(words)),
            self._local,
            self._global,
            self._enum,
            self._record,
            lambda words: tuple([self._value(words) for _ in range(next(words))]),
            next,
            lambda words: self.handles[next(words)],
        ]

    def decode(self, message: bytes) -> Call:
        begin, end = self._spots.get(message[:_HEAD], (0, 0))
        memory = None
        if end - begin == _SPOT.size and end <= len(message):
            origin, pointer, length = _SPOT.unpack_from(message, begin)
            memory = self._nearest(origin)
        if end and (found := self._known_around.get((message[:begin], message[end:], memory))):
            site, prepared, arguments = found
            given: list[Any] = list(arguments)
            number = prepared.varying or 0
            first = given[number]
            if type(first) is GlobalTensor:
                given[number] = GlobalTensor(
                    first.memory, pointer - first.memory.pointer, first.dtype, length
                )
            elif isinstance(first, np.generic):
                given[number] = np.frombuffer(message, first.dtype, 1, begin)[0]
            else:
                given[number] = integer_at(message, begin)
            return site, prepared, tuple(given)
        if len(self.known) > REMEMBERED_CALLS:
            self.known.clear()
            self._known_around.clear()
            self._spot_of.clear()
        call = self.known[message] = self._parse(message)
        return call

    def spot_of(self, call: PreparedCall) -> tuple[int, int]:
        """The bytes of its messages that hold the varying argument."""
        return self._spot_of[call]

    def _parse(self, message: bytes) -> Call:
        words = iter(memoryview(message).cast("q").tolist())
        core = self._core
        site = core.site = self._locate(next(words))
        name = core.call = self._strings.text(next(words))
        arguments, options, ends = [], {}, []
        for tag in words:
            if tag == _KEYWORD:
                keyword = self._strings.text(next(words))
                options[keyword] = self._value(words)
            else:
                arguments.append(self._readers[tag](words))
                ends.append(len(message) - 8 * length_hint(words))
        prepared = PreparedCall(instruction_for(name, arguments), core.chip, tuple(arguments), options)
        call = site, prepared, prepared.arguments
        number = prepared.varying
        if number is not None:
            end = ends[number]
            memory = arguments[number].memory if type(arguments[number]) is GlobalTensor else None
            begin = end - (_SPOT.size if memory else 8)
            self._spots[message[:_HEAD]] = self._spot_of[prepared] = begin, end
            self._known_around[message[:begin], message[end:], memory] = call
        return call

    def encode(self, result: Any) -> bytes:
        self.result = result
        if isinstance(result, Handle):
            self.handles.append(result)
            result = len(self.handles) - 1
        return encode_value(result)

    def _value(self, words: Iterator[int]) -> Any:
        return self._readers[next(words)](words)

    def _scalar(self, words: Iterator[int]) -> Any:
        dtype = self._strings.dtype(next(words))
        return np.array([next(words)], np.int64).view(dtype)[0]

    def _enum(self, words: Iterator[int]) -> Any:
        names, value = self._strings.enum(next(words)), next(words)
        if value not in names:
            raise Fault(
                "invalid-argument",
                f"{self._core.call} is given {value}, which is none of {', '.join(names.values())}",
            )
        return names[value]

    def _record(self, words: Iterator[int]) -> Any:
        name, fields = self._strings.text(next(words)), self._strings.names(next(words))
        record = find_type(name)
        if record is None:
            raise Fault("unsupported", f"{self._core.call} with {name} is not emulated")
        return record(**{field: self._value(words) for field in fields})

    def _local(self, words: Iterator[int]) -> LocalTensor:
        key = next(words), next(words), next(words), next(words), next(words)
        tensor = self._locals.get(key)
        if tensor is None:
            dtype, position, start, length, buffer = key
            core = self._core
            if (
                not 0 <= position < len(POSITIONS)
                or POSITIONS[position] not in SPACES
                or buffer >= len(core.buffers)
            ):
                raise Fault(
                    "uninitialized",
                    f"{core.call} is given a LocalTensor that was never assigned any memory",
                    fix="Assign it from AllocTensor, DeQue or Get first.",
                )
            if len(self._locals) > 20_000:
                self._locals.clear()
            where = POSITIONS[position]
            memory = core.memory(SPACES[where])
            owner = core.buffers[buffer] if buffer >= 0 else None if length else self._array_at(memory, start)
            tensor = LocalTensor(memory, start, self._strings.dtype(dtype), length, where, owner)
            self._locals[key] = tensor
        return tensor

    def _array_at(self, memory: Memory, start: int) -> Buffer | None:
        """The declared array that a raw pointer is in."""
        arrays = (each for each in self._core.buffers if each.is_variable and each.memory is memory)
        return next((each for each in arrays if 0 <= start - each.start < each.size), None)

    def _global(self, words: Iterator[int]) -> GlobalTensor | int:
        dtype, origin, pointer, length = (
            self._strings.dtype(next(words)),
            next(words),
            next(words),
            next(words),
        )
        memory = self._core.machine.gm.arena.nearest(origin)
        if memory is not None:
            return GlobalTensor(memory, pointer - memory.pointer, dtype, length)
        if self._core.call == "printf":
            return pointer
        if origin == 0:
            message, fix = (
                "a null GM address",
                "Call SetGlobalBuffer first, and test optional inputs for nullptr.",
            )
        else:
            message, fix = (
                "a GM address far outside every tensor",
                "Check the offset given to SetGlobalBuffer.",
            )
        raise Fault("out-of-bounds", f"{self._core.call} is given {message}", fix=fix)
