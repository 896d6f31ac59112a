"""An emulated chip's GM, and launches on it."""

import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import from_stored, stored_size, to_stored
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import MemoryUse, Printed
from ututil_simulators.device.allocation import Allocation, DeviceError, WriteTracker, forget_if_full
from ututil_simulators.emulator.checks import CHECKS, checks_with_threads
from ututil_simulators.emulator.loops.watcher import TurnWatcher
from ututil_simulators.emulator.machine.arena import FREED, Arena, fill_repeating
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.garbage import collected_afterwards
from ututil_simulators.emulator.machine.machine import Machine, Program
from ututil_simulators.emulator.machine.memory import POISON, Memory
from ututil_simulators.emulator.machine.memory_use import MemoryUseListener
from ututil_simulators.emulator.machine.trace import TraceWriter
from ututil_simulators.launch import Launch, LaunchResult, Tensor, UnsupportedKernel, flatten

MAX_BLOCKS = 65535
# Addresses, not memory. An allocation takes twice its size and a gap of 18 MiB.
ADDRESS_SPACE = 256 << 30

# A built kernel has globals and signal handlers, which all devices of a process share. Python runs one
# thread at a time anyway, so taking turns costs little.
_ONE_LAUNCH = threading.RLock()


def load_program(launch: Launch, known: dict[Hashable, Any]) -> Program:
    if not 1 <= launch.block_dim <= MAX_BLOCKS:
        raise InputError(f"block_dim is {launch.block_dim}; a launch has from 1 to {MAX_BLOCKS} blocks")
    if not launch.kernel.path.is_file():
        raise InputError(f"{launch.kernel.path}: no such kernel file")
    if launch.kernel.path.suffix.lower() == ".py":
        from ututil_simulators.emulator.python.program import PythonProgram

        return PythonProgram(launch)
    from ututil_simulators.ascendc.program import CppProgram

    return CppProgram(launch, known)


def _blaming_frees(findings: list[Finding]) -> list[Finding]:
    """To the machine, a freed allocation is one of no bytes."""
    for finding in findings:
        if finding.kind == "out-of-bounds" and (finding.buffer or "").endswith(FREED):
            finding.kind, finding.fix = "use-after-free", "Free it only after the last launch that uses it."
    return findings


class Device:
    """Any thread may call it. Pointers are real addresses, and may point into the middle of an allocation.

    Kernels run in this process, so use it in a worker where a wild kernel must not harm the caller.
    A device reads a C++ kernel once; after editing the kernel, make a new device.
    """

    def __init__(self, address_space: int = ADDRESS_SPACE, near: int = 0) -> None:
        self._arena = Arena(address_space, near)
        self.addresses = range(self._arena.pointer, self._arena.pointer + address_space)
        self._live: dict[int, Memory] = {}  # by pointer
        self._built: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def allocate(self, size: int, name: str) -> int:
        """Returns the pointer. The bytes are arbitrary, and a kernel that uses them gets a finding."""
        if size < 0:
            raise DeviceError("invalid-argument", f"{name} cannot have {size} bytes")
        with self._lock:
            memory = self._arena.carve("GM", name, "output", size)
            memory.data[:size] = POISON
            memory.unwritten = np.zeros(len(memory.data), np.uint8)
            memory.unwritten[:size] = 0xFF
            self._live[memory.pointer] = memory
            return memory.pointer

    def repeat(self, pattern: np.ndarray, size: int, name: str) -> int:
        """An allocation that holds these bytes again and again. It takes little more memory than they do."""
        with self._lock:
            memory = self._arena.carve("GM", name, "output", size)
            fill_repeating(memory.data[:size], pattern)
            memory.repeats = pattern.copy()
            self._live[memory.pointer] = memory
            return memory.pointer

    def free(self, pointer: int) -> None:
        with self._lock:
            memory, span = self._locate(pointer, 0)
            if span.start:
                message = f"cannot free byte {span.start} of {memory.name}, only its start"
                raise DeviceError("invalid-argument", message)
            self._arena.release(self._live.pop(pointer), "freed")

    def find(self, pointer: int) -> Allocation | None:
        """The allocation that a pointer is in or has strayed from. A freed one has size 0."""
        with self._lock:
            memory = self._arena.nearest(pointer)
            if memory is None or (memory.role != "freed" and memory.pointer not in self._live):
                return None
            return Allocation(
                memory.name.removesuffix(FREED), memory.pointer, memory.size, memory.role == "freed"
            )

    def copy_in(self, pointer: int, values: np.ndarray | bytes, written: np.ndarray | None = None) -> None:
        """The bytes for which `written` is False count as never written."""
        if isinstance(values, bytes):
            values = np.frombuffer(values, np.uint8)
        with self._lock:
            self._store(pointer, to_stored(values))
            if written is not None and not written.all():
                memory, span = self._locate(pointer, len(written))
                if memory.unwritten is None:
                    memory.unwritten = np.zeros(len(memory.data), np.uint8)
                memory.unwritten[span][~written] = 0xFF

    def copy_out(self, pointer: int, size: int) -> np.ndarray:
        """The bytes, in an array of their own."""
        with self._lock:
            memory, span = self._locate(pointer, size)
            return memory.data[span].copy()

    def copy(self, target: int, source: int, size: int) -> None:
        """Within the device. Copies of bytes that were never written count as never written."""
        with self._lock:
            self.copy_in(target, self.copy_out(source, size), self.written(source, size))

    def fill(self, pointer: int, size: int, byte: int) -> None:
        with self._lock:
            self._locate(pointer, size)
            self._store(pointer, np.broadcast_to(np.uint8(byte), size))

    def written(self, pointer: int, size: int) -> np.ndarray:
        """For each byte, whether the host or a kernel has written it."""
        with self._lock:
            memory, span = self._locate(pointer, size)
            return np.ones(size, bool) if memory.unwritten is None else memory.unwritten[span] == 0

    def empty(self, name: str, dtype: np.dtype, shape: tuple[int, ...]) -> Tensor:
        """A tensor in an allocation of its own."""
        return Tensor(name, dtype, shape, at=self.allocate(stored_size(dtype, math.prod(shape)), name))

    def upload(self, name: str, values: np.ndarray) -> Tensor:
        pointer = self.allocate(stored_size(values.dtype, values.size), name)
        self.copy_in(pointer, values)
        return Tensor(name, values.dtype, values.shape, at=pointer)

    def download(self, tensor: Tensor) -> np.ndarray:
        return from_stored(self.copy_out(tensor.at or 0, tensor.nbytes), tensor.dtype, tensor.shape)

    @contextmanager
    def machine(self, launch: Launch) -> Iterator[Machine]:
        """The launch, laid out and ready to run, for a caller that looks at the machine afterwards."""
        with self._lock, _ONE_LAUNCH, ExitStack() as undo:
            for tensor in flatten([*launch.inputs, *launch.outputs]):
                # A kernel may be given a freed or short allocation. It is at fault only where it uses it.
                if tensor.at is not None and not self.find(tensor.at):
                    raise DeviceError("invalid-argument", f"{tensor.name} is not in device memory")
            pointers = {tensor.name: tensor.at for tensor in flatten(launch.inputs)}
            for tensor in flatten(launch.outputs):
                if pointer := pointers.get(tensor.in_place_of or ""):
                    self._locate(pointer, tensor.nbytes)  # it is read back from there
            program = load_program(launch, self._built)
            undo.callback(program.close)
            undo.callback(self._end_launch)
            yield Machine(launch, program, self._arena)

    def launch(
        self,
        launch: Launch,
        listeners: Sequence[Callable[[Machine], Listener]] = (),
        *,
        dump_dir: Path | None = None,
        deadline: float | None = None,
    ) -> LaunchResult:
        """Run a kernel to its end, or until `time.monotonic()` passes the deadline.

        A tensor with `at` is used where it lies. Any other gets memory for this launch alone, and comes back
        in the result if it is an output. No file is written unless there is a `dump_dir`.

        A kernel that does not compile or does not fit the launch raises InputError. What goes wrong while it
        runs is a finding.
        """
        returned = [tensor for tensor in flatten(launch.outputs) if tensor.at is None]
        if launch.block_dim == 0 and not any(tensor.nbytes for tensor in flatten(launch.outputs)):
            # CANN does not start a kernel whose outputs are all empty.
            return LaunchResult({each.name: np.zeros(each.shape, each.dtype) for each in returned}, 0)
        with self._lock, _ONE_LAUNCH, collected_afterwards():
            try:
                return self._run(launch, returned, listeners, dump_dir, deadline)
            except UnsupportedKernel as error:
                return LaunchResult({}, launch.block_dim, findings=error.findings, completed=False)

    def _run(
        self,
        launch: Launch,
        returned: list[Tensor],
        listeners: Sequence[Callable[[Machine], Listener]],
        dump_dir: Path | None,
        deadline: float | None,
    ) -> LaunchResult:
        with self.machine(launch) as machine:
            checks = checks_with_threads() if machine.program.has_threads else CHECKS
            hearing: list[Callable[[Machine], Listener]] = list(checks if launch.checks else ())
            hearing += listeners
            if any(memory.unwritten is not None for memory in self._live.values()):
                hearing.append(WriteTracker)
            if launch.skip_repeats and not launch.threads:  # threads are never skipped
                hearing.append(partial(TurnWatcher, checks=checks))
            trace, memory_use = None, MemoryUseListener(machine)
            if dump_dir:
                dump_dir.mkdir(parents=True, exist_ok=True)
                trace = writer = TraceWriter(machine, dump_dir)
                hearing[:0] = [lambda _: writer, lambda _: memory_use]
            completed, gm = machine.run(hearing, deadline), machine.gm
            outputs = {tensor.name: gm.read(tensor) for tensor in returned if completed}
            return LaunchResult(
                # What lies in an allocation will change with the next launch.
                outputs={
                    name: values.copy() if gm.tensors[name].pointer in self._live else values
                    for name, values in outputs.items()
                },
                block_dim=launch.block_dim,
                addresses={name: memory.address + gm.offsets[name] for name, memory in gm.tensors.items()},
                findings=_blaming_frees(machine.findings.all()),
                printed=[Printed(core, "".join(parts)) for core, parts in machine.printed.items() if parts],
                sources=trace.sources() if trace else [],
                memory_use=memory_use.result() if trace else MemoryUse(),
                completed=completed,
                traced_until=trace.cut_at if trace else None,
            )

    def _end_launch(self) -> None:
        for memory in self._arena.in_use():
            if memory.pointer in self._live:
                memory.role = "output"  # a later kernel may reach it through a pointer that it finds in GM
                memory.repeats = None
                memory.notes.clear()
            else:
                self._arena.release(memory, "unallocated")

    def _locate(self, pointer: int, size: int) -> tuple[Memory, slice]:
        found = self.find(pointer)
        if found is None:
            raise DeviceError("invalid-argument", f"{pointer:#x} is not in device memory")
        if found.freed:
            raise DeviceError("use-after-free", f"{found.name} has been freed")
        start = pointer - found.pointer
        if not 0 <= start <= start + size <= found.size:
            message = f"bytes {start} to {start + size} are not all in {found.name}, which has {found.size}"
            raise DeviceError("out-of-bounds", message)
        return self._live[found.pointer], slice(start, start + size)

    def _store(self, pointer: int, values: np.ndarray) -> None:
        memory, span = self._locate(pointer, len(values))
        memory.data[span], memory.repeats = values, None
        if memory.unwritten is not None:
            memory.unwritten[span] = 0
            forget_if_full(memory)
