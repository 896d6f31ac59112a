"""Serves one program from its start to its end."""

import contextlib
import signal
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.device.device import ADDRESS_SPACE, Device
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.launch import Launch, LaunchResult, Pointer, Tensor, flatten, three_axes
from ututil_simulators.runtime.aclnn import serving
from ututil_simulators.runtime.build import Executable
from ututil_simulators.runtime.calls import CALLS, INVALID_ARGUMENT, State
from ututil_simulators.runtime.host_half import template_arguments
from ututil_simulators.runtime.launching import Footprint, Given, read_configuration, read_request
from ututil_simulators.runtime.memory import Block, Memory, Misuse
from ututil_simulators.runtime.mistakes import Mistakes
from ututil_simulators.runtime.process import Ended, HostProcess, Order, Request, Stack
from ututil_simulators.runtime.streams import Streams, Task, Use

# Far from where the system puts anything, so that the program can keep the same addresses unmapped.
_DEVICE_ADDRESSES = range(0x1240_0000_0000, 0x4000_0000_0000, ADDRESS_SPACE)
_BYTE = np.dtype(np.uint8)


@dataclass
class Launched:
    """One launch of a program."""

    launch: Launch  # with `arguments`, its outputs are the allocations that it was given
    stack: Stack
    blocks: dict[str, Block]  # by the tensor's name
    before: dict[str, np.ndarray]  # what those held that something had filled
    result: LaunchResult
    error: str | None = None  # why the kernel could not be built
    read: set[Block] = field(default_factory=set)
    written: set[Block] = field(default_factory=set)
    dtypes: dict[Block, np.dtype] = field(default_factory=dict)


class Effect(NamedTuple):
    """What a launch did, as far as the program can tell."""

    written: dict[int, Use]  # by the allocation's number
    reported: dict[str, np.ndarray]  # outputs for the runtime itself, such as shapes


@dataclass
class Ending:
    status: int | None  # the program's own, negative for a signal; None if we ended it
    stack: Stack = ()  # of its call of exit()
    timed_out: bool = False


class Observer(Protocol):
    def dump_dir(self, kernel: str) -> Path | None:
        """A launch begins."""

    def on_launch(self, launched: Launched, device: Device) -> None: ...

    def on_copy_back(self, block: Block, start: int, size: int) -> None: ...

    def on_mistakes(self, findings: list[Finding]) -> None: ...


class _Stopped(Exception):
    """A launch did not run to its end, so nothing after it would mean anything."""


class Runtime:
    """`run` it once. It runs kernels in this process, so use it in a worker."""

    def __init__(
        self,
        executable: Executable,
        observer: Observer,
        *,
        listeners: Sequence[Callable[[Machine], Listener]] = (),
        deadline: float | None = None,
        spoil: tuple[Sequence[Effect], int] | None = None,
        **launch_options: Any,
    ) -> None:
        """`launch_options` are fields of every `Launch`.

        `spoil` is an earlier run's `effects` and a byte. No kernel runs then; that fills the outputs.
        """
        self.effects: list[Effect] = []
        self._spoil = spoil and (iter(spoil[0]), spoil[1])
        self._executable, self._observer, self._listeners = executable, observer, listeners
        self._deadline, self._launch_options = deadline, launch_options
        self._device = _new_device()
        self._mistakes, self._streams = Mistakes(), Streams()
        self._exit_stack: Stack = ()

    def run(
        self, argv: Sequence[str], cwd: Path | None = None, streams: Sequence[int | None] = (None,) * 3
    ) -> Ending:
        """`streams` are the descriptors of the program's input, output and errors."""
        self._host = HostProcess(self._executable.path, argv, cwd, streams, self._deadline)
        self._memory = Memory(self._device, self._host, self._streams, self._mistakes)
        self._memory.on_copy_back = self._observer.on_copy_back
        self._state = State(self._executable.program.chip, self._host, self._memory, self._streams)
        if layer := self._executable.aclnn:
            self._executors = serving.Executors(layer, self._state, self._device, self._launch_operator)
        try:
            while True:
                self._host.order(Order.RETURN, self._serve(self._host.receive()))
        except _Stopped:
            return Ending(None)
        except Ended as ended:
            return self._ending(ended)
        finally:
            self._host.close()
            self._observer.on_mistakes(self._mistakes.take())

    def _serve(self, request: Request) -> int:
        state = self._state
        state.name, state.stack = request.name, request.stack
        try:
            if request.name == "start":
                self._start(*request.words)
            elif request.name == "exit":
                self._exit_stack = request.stack
            elif request.name == "launch":
                self._launch(request)
            elif request.name.startswith(serving.PREFIX):
                return self._executors.serve(request)
            else:
                return self._call(request)
        except DeviceError as error:
            details: dict[str, Any] = {}
            if isinstance(error, Misuse):
                details = {"buffer": error.block.name, "other": error.block.freed_by}
            state.fail(f"{state.name}: {error}")
            self._mistakes.add(error.kind, state.message, state.stack, **details)
            if error.kind in ("unsupported", "crash"):
                raise _Stopped from None
            return INVALID_ARGUMENT
        return 0

    def _call(self, request: Request) -> int:
        result = CALLS[request.name](self._state, *request.words)
        self._memory.release_awaited()
        return result or 0

    def _start(self, chip_at: int, chip_size: int) -> None:
        addresses = self._device.addresses
        if self._host.map(Order.RESERVE, addresses.start, len(addresses)) != addresses.start:
            raise InputError("the program cannot keep the device's addresses free; is there a `ulimit -v`?")
        chip = self._executable.program.chip
        short_name = "Ascend" + chip.soc.removeprefix("ascend").upper()
        # As Chip in the host's platform.h.
        numbers = [chip.npu_arch, chip.cube_cores, chip.vector_cores, chip.split_cores, chip.ub, chip.l1]
        numbers += [chip.l0a, chip.l0b, chip.l0c, chip.system_workspace]
        described = struct.pack("<32s32s10Q", chip.name.encode(), short_name.encode(), *numbers)
        assert len(described) == chip_size
        self._host.write(chip_at, described)

    def _launch(self, request: Request) -> None:
        tag, instance, parts, given = read_request(request.words, request.payload.tobytes())
        kernel, entry = self._executable.kernels[tag]
        # The innermost line is the kernel's own, where its body has become the request.
        stack = self._state.stack = request.stack[1:]
        self._state.name = f"the launch of {entry.short_name}"
        configuration = read_configuration(parts)
        task = self._streams.begin(self._state.name, stack, configuration.stream)
        blocks: dict[str, Block] = {}
        arguments = [
            self._argument(parameter.name, each, blocks)
            for parameter, each in zip(entry.parameters, given, strict=True)
        ]
        program = self._executable.program
        # What a kernel leaves in its workspace is nobody's result.
        tensors = [
            Tensor(
                name, _BYTE, (0 if _is_workspace(name) or block.freed_at else block.size,), at=block.pointer
            )
            for name, block in blocks.items()
        ]
        launch = Launch(
            replace(kernel, template_args=template_arguments(entry, instance)),
            program.chip,
            configuration.blocks,
            [],
            tensors,
            arguments=arguments,
            threads=three_axes(configuration.threads) if configuration.threads else None,
            grid=three_axes(configuration.grid) if configuration.threads else None,
            dynamic_ub=configuration.dynamic_ub
            if configuration.threads
            else configuration.dynamic_ub or None,
            **self._launch_options,
        )
        before = {
            name: self._device.copy_out(block.pointer, block.size)
            for name, block in blocks.items()
            if block.is_filled and block.freed_at is None
        }
        self._carry_out(entry.short_name, launch, blocks, before, task)

    def _launch_operator(
        self, name: str, launch: Launch, blocks: dict[str, Block], task: Task
    ) -> LaunchResult:
        """A step of an aclnn function. Its tensors have their own dtypes and shapes."""
        options: dict[str, Any] = self._launch_options | {
            "auto_sync": launch.auto_sync and self._launch_options.get("auto_sync", True)
        }
        before = {}
        for tensor in flatten(launch.inputs):
            with contextlib.suppress(DeviceError):  # the kernel gets a finding if it reads what is not there
                before[tensor.name] = (
                    tensor.data if tensor.data is not None else self._device.download(tensor)
                )
        return self._carry_out(name, replace(launch, **options), blocks, before, task)

    def _carry_out(
        self, name: str, launch: Launch, blocks: dict[str, Block], before: dict[str, np.ndarray], task: Task
    ) -> LaunchResult:
        self._observer.on_mistakes(self._mistakes.take())
        result = LaunchResult({}, launch.block_dim, completed=False)
        launched = Launched(launch, task.stack, blocks, before, result)
        self._run(launched, task, self._observer.dump_dir(name))
        self._observer.on_launch(launched, self._device)
        if not launched.result.completed:
            raise _Stopped
        return launched.result

    def _argument(self, name: str, given: Given, blocks: dict[str, Block]) -> bytes | Pointer:
        pointer = int.from_bytes(given.data, "little") if given.is_pointer else 0
        if not pointer:
            return given.data
        block = self._memory.find(pointer)
        if block is None or not block.on_device:
            # It is a mistake only if the kernel uses it, and then it must not reach our own memory.
            block = self._memory.allocate(0, f"{name} (not a device pointer)")
            pointer = block.pointer
        known = next((each for each in blocks if blocks[each] is block), name)
        blocks[known] = block
        return Pointer(known, pointer - block.pointer)

    def _run(self, launched: Launched, task: Task, dump_dir: Path | None) -> None:
        if self._spoil:
            effects, byte = self._spoil
            if effect := next(effects, None):
                self._spoil_outputs(launched, effect, byte)
            return
        footprints: list[Footprint] = []

        def follow(machine: Machine) -> Listener:
            footprints.append(Footprint(machine))
            return footprints[0]

        try:
            launched.result = self._device.launch(
                launched.launch, [*self._listeners, follow], dump_dir=dump_dir, deadline=self._deadline
            )
        except InputError as error:
            launched.error = str(error)
        reported = {
            name: each for name, each in launched.result.outputs.items() if name not in launched.blocks
        }
        self.effects.append(effect := Effect({}, reported))
        for footprint in footprints:
            for pointer, use in footprint.uses():
                if block := self._memory.find(pointer):
                    self._memory.use(task, block, use, is_exact=footprint.is_dense(pointer, use))
                    (launched.written if use.written else launched.read).add(block)
                    block.is_filled |= use.written
                    if use.written:
                        effect.written[block.number] = use
                    launched.dtypes[block] = footprint.dtypes.get(pointer, _BYTE)
        for finding in launched.result.findings:
            self._blame_host(finding, launched)

    def _spoil_outputs(self, launched: Launched, effect: Effect, byte: int) -> None:
        launched.result = LaunchResult(effect.reported, launched.launch.block_dim)
        for number, use in effect.written.items():
            for block in self._memory.allocated[number : number + 1]:
                self._device.fill(block.pointer + use.low, use.high - use.low, byte)
                block.is_filled = True
                launched.written.add(block)

    def _blame_host(self, finding: Finding, launched: Launched) -> None:
        """What a kernel runs into may be the doing of the code that made its memory."""
        for block in launched.blocks.values():
            if not (finding.buffer or "").startswith(block.name):
                continue
            if finding.kind == "use-after-free":
                finding.other = block.freed_by
            elif finding.kind == "out-of-bounds" and not block.size:
                finding.fix = "A kernel reaches only memory from aclrtMalloc. Copy the data there."
            elif finding.kind == "out-of-bounds":
                finding.fix = (
                    f"Check the size that aclrtMalloc is given, which is in bytes. {finding.fix or ''}"
                )

    def _ending(self, ended: Ended) -> Ending:
        status = None if ended.timed_out else self._host.wait()
        if status is None:
            fix = "Look for a loop that never ends, or for a wait for input."
            self._mistakes.add("timeout", "the program was still running here", ended.stack, fix=fix)
            return Ending(None, ended.stack, timed_out=True)
        if status < 0:
            killer = signal.Signals(-status) if -status in signal.Signals.__members__.values() else None
            is_fault = killer in (signal.SIGSEGV, signal.SIGBUS) and ended.signal
            if not is_fault or not self._memory.explain_fault(ended.address, ended.stack):
                cause = _CAUSES.get(
                    killer, f"the program died of {killer.name if killer else f'signal {-status}'}"
                )
                self._mistakes.add("crash", cause, ended.stack)
        return Ending(status, self._exit_stack)


_CAUSES: dict[signal.Signals | None, str] = {
    signal.SIGSEGV: "segmentation fault in host code: it used a bad pointer, or its stack overflowed",
    signal.SIGFPE: "integer division by zero in host code",
    signal.SIGABRT: "host code aborted: a failed assert, an exception that nothing caught, or a damaged heap",
}


def _new_device() -> Device:
    """An earlier program's device may not have been collected yet."""
    for start in _DEVICE_ADDRESSES:
        if (device := Device(ADDRESS_SPACE, start)).addresses.start == start:
            break
    return device


def _is_workspace(name: str) -> bool:
    return "workspace" in name.lower()
