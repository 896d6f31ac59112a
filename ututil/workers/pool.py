"""A pool of worker processes. They are reused, and replaced after a crash, a timeout or a cancellation."""

import os
import pickle
import signal
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio

from ututil.workers import progress
from ututil.workers.spawner import LENGTH, Spawner, take_spawner
from ututil_dumps.base.errors import InputError, first_error

_Result = TypeVar("_Result")
# Runs work in an event loop, and returns the signal that cancelled it, if one did.
Loop = Callable[[Callable[[], Awaitable[None]]], signal.Signals | None]
OnNote = Callable[[dict[str, Any]], None]
_SECONDS_BETWEEN_NOTES = 0.5


class WorkerLost(Exception):
    """A call ended without an answer. Its text completes a sentence such as "the kernel ..."."""

    def __init__(self, what: str, timed_out: bool, note: dict[str, Any]) -> None:
        super().__init__(what)
        self.timed_out = timed_out
        self.note = note  # the worker's last `progress.note`


def available_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"ended its process with exit status {code}"
    if -code == signal.SIGKILL:
        return "was killed (SIGKILL), perhaps for lack of memory"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"crashed with {name} ({signal.strsignal(-code)})"


@dataclass
class _Worker:
    number: int
    connection: socket.socket
    note: int
    spawner: Spawner
    ready: bool = False

    async def send(self, message: Any) -> None:
        body = pickle.dumps(message)
        rest = memoryview(LENGTH.pack(len(body)) + body)
        while rest:
            try:
                rest = rest[self.connection.send(rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self.connection)

    async def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            try:
                piece = self.connection.recv(min(size - len(data), 1 << 20))
            except BlockingIOError:
                await anyio.wait_readable(self.connection)
                continue
            if not piece:
                raise ConnectionError
            data += piece
        return data

    async def receive(self) -> Any:
        return pickle.loads(await self._read(*LENGTH.unpack(await self._read(LENGTH.size))))

    async def _readable(self, on_note: OnNote | None) -> None:
        while on_note:
            with anyio.move_on_after(_SECONDS_BETWEEN_NOTES):
                await anyio.wait_readable(self.connection)
                return
            on_note(progress.read(self.note))
        await anyio.wait_readable(self.connection)

    async def await_reply(self, timeout: float | None, on_note: OnNote | None) -> None:
        """Raises TimeoutError. A task that ends itself on time has the grace that its note asks for."""
        granted = 0
        while True:
            with anyio.move_on_after(timeout):
                return await self._readable(on_note)
            note = progress.read(self.note)
            asked = note.get("grace", 0) + note.get("more", 0)
            if asked <= granted:
                raise TimeoutError
            timeout, granted = asked - granted, asked

    def close(self) -> None:
        self.connection.close()
        os.close(self.note)

    def stop(self) -> tuple[int, dict[str, Any]]:
        """End the process. Returns its exit code and its last note."""
        note = progress.read(self.note)
        try:
            return self.spawner.stop(self.number), note
        except OSError:
            return -signal.SIGKILL, note
        finally:
            self.close()


class Pool:
    """Use as `with Pool(jobs) as pool`. Leaving the block ends every process that it started."""

    def __init__(
        self, size: int | None = None, preload: tuple[str, ...] = (), cwd: Path | None = None
    ) -> None:
        self.size = size or available_cpus()
        self._new_spawner = partial(take_spawner, preload, cwd)
        self._spawner = self._new_spawner()
        self._idle: list[_Worker] = []
        self._slots = anyio.Semaphore(self.size)

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        while self._idle:
            self._idle.pop().close()
        self._spawner.close()

    def _take(self) -> _Worker:
        while self._idle:
            worker = self._idle.pop()
            try:
                worker.connection.recv(1)
            except BlockingIOError:
                return worker
            except ConnectionError:
                pass
            worker.stop()  # it died while idle, which is not the next case's fault
        try:
            started = self._spawner.start()
        except ConnectionError:  # something killed the spawner
            self._spawner.close()
            self._spawner = self._new_spawner()
            started = self._spawner.start()
        worker = _Worker(*started, self._spawner)
        worker.connection.setblocking(False)
        return worker

    async def call(
        self,
        task: Callable[[], _Result],
        timeout: float | None = None,
        spoils: Callable[[_Result], bool] | None = None,
        on_note: OnNote | None = None,
    ) -> _Result:
        """Run a picklable task in a worker. Raises InputError or WorkerLost. Cancelling kills the worker.

        The worker is replaced afterwards if `spoils` says so of the result. `on_note` is given its note now
        and then.
        """
        async with self._slots:
            worker = self._take()
            try:
                if not worker.ready:
                    await worker.receive()  # its start-up does not count against the timeout
                    worker.ready = True
                await worker.send((task, timeout))
                await worker.await_reply(timeout, on_note)
                reply = await worker.receive()
            except TimeoutError:
                raise WorkerLost(f"timed out after {timeout:g} s", True, worker.stop()[1]) from None
            except ConnectionError:
                code, note = worker.stop()
                if not worker.ready:
                    raise InputError("a worker process could not start") from None
                raise WorkerLost(describe_exit(code), False, note) from None
            except BaseException:
                worker.stop()
                raise
            if spoils and not isinstance(reply, Exception) and spoils(reply):
                worker.stop()
            else:
                self._idle.append(worker)
        if isinstance(reply, Exception):
            raise reply
        return reply


def work_over(pool: Pool, work: Callable[[Pool], Awaitable[None]], loop: Loop) -> signal.Signals | None:
    """Do the work and close the pool."""
    try:
        with pool:
            return loop(partial(work, pool))
    except* InputError as group:
        raise first_error(group) from None
