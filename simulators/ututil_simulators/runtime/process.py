"""A running program as the device sees it: its requests, its memory and its lines. See client.cpp."""

import contextlib
import enum
import os
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.findings import Caller
from ututil_simulators.toolchain.lines import LineTable

_FRAMES = 48
_HEAD = struct.Struct(f"<3Q{8 * _FRAMES}s64s")
_ORDER = struct.Struct("<3Q")
_WORD = 2**64 - 1
_TO_ANSWER = 2.0  # seconds that a program has to say where it hangs

Stack = tuple[Caller, ...]  # the user's lines, innermost first


class Order(enum.IntEnum):
    RETURN = 0
    READ = enum.auto()
    WRITE = enum.auto()
    MAP = enum.auto()
    RESERVE = enum.auto()
    DISCARD = enum.auto()
    PROTECT = enum.auto()
    UNPROTECT = enum.auto()


class Request(NamedTuple):
    name: str
    words: tuple[int, ...]
    payload: np.ndarray
    stack: Stack


@dataclass
class Ended(Exception):
    """The program makes no more requests."""

    signal: int = 0  # that it told us of
    address: int = 0
    stack: Stack = ()
    timed_out: bool = False


class HostProcess:
    def __init__(
        self,
        path: Path,
        argv: Sequence[str],
        cwd: Path | None,
        streams: Sequence[int | None],
        deadline: float | None,
    ) -> None:
        """`streams` are the descriptors of its input, output and errors."""
        self._lines, self._deadline = LineTable(path), deadline
        self._stacks: dict[bytes, Stack] = {}
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                argv,
                executable=path,
                cwd=cwd,
                env=os.environ
                | {"UTUTIL_CHANNEL": str(theirs.fileno())}
                | ({"PWD": str(cwd)} if cwd else {}),
                pass_fds=[theirs.fileno()],
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
            )

    def receive(self) -> Request:
        """The next request. Raises Ended."""
        try:
            request = self._receive()
        except TimeoutError:
            raise Ended(stack=self._interrupt(), timed_out=True) from None
        if request.name == "signal":
            raise Ended(request.words[0], request.words[1], request.stack)
        return request

    def order(self, order: Order, address: int, size: int = 0) -> None:
        self._send(_ORDER.pack(order, address & _WORD, size))

    def read(self, address: int, size: int) -> np.ndarray:
        self.order(Order.READ, address, size)
        return self.receive().payload

    def write(self, address: int, data: bytes | np.ndarray) -> None:
        self.order(Order.WRITE, address, len(data))
        self._send(data)

    def map(self, order: Order, address: int, size: int) -> int | None:
        """Where the program has mapped new memory, if it could."""
        self.order(order, address, size)
        mapped = self.receive().words[0]
        return None if mapped == _WORD else mapped

    def wait(self) -> int | None:
        """Its exit status, negative for a signal; None if it outlives the deadline."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(self._seconds_left())
        return None

    def close(self) -> None:
        """End it, after it has had a moment to write out what it printed."""
        if self._process.poll() is None:
            self._process.send_signal(signal.SIGXCPU)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_TO_ANSWER)
            self._process.kill()
        self._process.wait()
        self._socket.close()

    def _interrupt(self) -> Stack:
        self._deadline = time.monotonic() + _TO_ANSWER
        self._process.send_signal(signal.SIGXCPU)
        with contextlib.suppress(TimeoutError, Ended):
            return self._receive().stack
        return ()

    def _seconds_left(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 1e-3)

    def _receive(self) -> Request:
        depth, count, size, frames, name = _HEAD.unpack(self._take(_HEAD.size).data)
        words = tuple(self._take(8 * count).view("<u8").tolist())
        request = Request(
            name.rstrip(b"\0").decode(), words, self._take(size), self._stack(frames[: 8 * depth])
        )
        if self._deadline and time.monotonic() > self._deadline and request.name != "signal":
            raise Ended(stack=request.stack, timed_out=True)  # it loops over runtime calls
        return request

    def _stack(self, frames: bytes) -> Stack:
        if frames not in self._stacks:
            found = (self._lines.find(address - 1, 0) for address in memoryview(frames).cast("Q"))
            self._stacks[frames] = tuple(filter(None, found))
        return self._stacks[frames]

    def _take(self, size: int) -> np.ndarray:
        data, done = np.empty(size, np.uint8), 0
        while done < size:
            self._socket.settimeout(self._seconds_left())
            try:
                received = self._socket.recv_into(data[done:].data)
            except ConnectionError:
                received = 0
            if not received:
                raise Ended
            done += received
        return data

    def _send(self, data: bytes | np.ndarray) -> None:
        # If the program has died, the next `receive` finds its last words.
        with contextlib.suppress(ConnectionError):
            self._socket.settimeout(None)
            self._socket.sendall(data if isinstance(data, bytes) else data.data)
