"""From a program's `<<<...>>>` to a `Launch`, and what that launch did with the program's memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.device.device import MAX_BLOCKS
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.turns import Repeats
from ututil_simulators.runtime.streams import DEFAULT_STREAM, Use

_PART = 4  # words for each part of <<<...>>>, as in launching.h


class Given(NamedTuple):
    """One argument of a kernel."""

    data: bytes
    is_pointer: bool


@dataclass(frozen=True)
class Configuration:
    """What stands between the chevrons."""

    grid: tuple[int, int, int]
    stream: int = DEFAULT_STREAM
    threads: tuple[int, int, int] | None = None  # of each block, for a SIMT kernel
    dynamic_ub: int = 0

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)


def read_request(words: tuple[int, ...], payload: bytes) -> tuple[str, str, tuple[int, ...], list[Given]]:
    """The kernel's tag, the compiler's name for it, the words of its configuration, and its arguments."""
    kernel, instance, values = payload.split(b"\0", 2)
    arguments, start = [], 0
    for word in words[1 + words[0] :]:
        arguments.append(Given(values[start : start + (word >> 1)], bool(word & 1)))
        start += word >> 1
    return kernel.decode(), instance.decode(errors="surrogateescape"), words[1 : 1 + words[0]], arguments


def read_configuration(words: tuple[int, ...]) -> Configuration:
    """<<<blocks, dynamic UB, stream>>>, or for SIMT <<<grid, threads, dynamic UB, stream>>>."""
    if not words:
        raise DeviceError("invalid-argument", "a kernel is called like a function, without <<<...>>>")
    parts = list(zip(words[1::_PART], words[2::_PART], words[3::_PART], strict=True))
    threads = parts.pop(1) if len(parts) == 4 else None
    # Older programs give a pointer in place of the size, which is reserved.
    size = parts[1][0] if parts[1:] and not words[-_PART * (len(parts) - 1)] else 0
    configuration = Configuration(parts[0], parts[2][0] if parts[2:] else DEFAULT_STREAM, threads, size)
    if not 1 <= configuration.blocks <= MAX_BLOCKS:
        message = f"it has {configuration.blocks} blocks, and a launch has from 1 to {MAX_BLOCKS}"
        raise DeviceError("invalid-argument", message)
    return configuration


class Footprint(Listener):
    """By the pointer of each allocation, the span that a launch read and the span that it wrote."""

    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._spans: dict[tuple[int, bool], list[int]] = {}  # start, stop and the bytes moved
        self.dtypes: dict[int, np.dtype] = {}  # of the first store or else load of whole elements

    def uses(self) -> list[tuple[int, Use]]:
        return [
            (pointer, Use(low, high, written)) for (pointer, written), (low, high, _) in self._spans.items()
        ]

    def is_dense(self, pointer: int, use: Use) -> bool:
        """Whether it moved bytes enough to cover the span. Launches may share a matrix by columns."""
        return self._spans[pointer, use.written][2] >= use.high - use.low

    def on_instruction(self, event: Event) -> None:
        if event.pipe != "V":
            self.on_thread_event(event)

    def on_thread_event(self, event: Event) -> None:
        for effect in event.effects:
            for operand in (effect.dst, *effect.sources):
                self._note(operand, operand is effect.dst)

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        for move in repeats.turn.moves:
            shifts = repeats.shifts[move]
            self._note(move.operand, move.written, int(min(shifts)), int(max(shifts)), repeats.count)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if accesses.memory.space == "GM":
            for written in (False, True):
                if (chosen := accesses.written == written).any():
                    starts, sizes = accesses.offsets[chosen], accesses.sizes[chosen]
                    span = int(starts.min()), int((starts + sizes).max()), int(sizes.sum())
                    self._widen(accesses.memory.pointer, written, *span)

    def _note(self, operand: Operand, written: bool, least: int = 0, most: int = 0, times: int = 1) -> None:
        """In the turns of a loop, the operand lies from `least` to `most` bytes further on."""
        if operand.memory.space == "GM" and operand.low < operand.high:
            pointer, size = operand.memory.pointer, times * math.prod(operand.shape) * operand.dtype.itemsize
            self._widen(pointer, written, operand.low + least, operand.high + most, size)
            self.dtypes.setdefault(pointer, operand.dtype)

    def _widen(self, pointer: int, written: bool, low: int, high: int, size: int) -> None:
        span = self._spans.setdefault((pointer, written), [low, high, 0])
        span[:] = min(span[0], low), max(span[1], high), span[2] + size
