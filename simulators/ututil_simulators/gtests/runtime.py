"""Serves one run of a test program: GoogleTest's reports, tikicpulib's calls and shell commands."""

import contextlib
import mmap
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.emulator.machine.memory import align_up
from ututil_simulators.gtests.kernels import KernelTest
from ututil_simulators.runtime.build import Executable
from ututil_simulators.runtime.memory import Block, name_allocation
from ututil_simulators.runtime.mistakes import source_at
from ututil_simulators.runtime.process import Ended, Order, Request
from ututil_simulators.runtime.runtime import Launched, Observer, Runtime
from ututil_simulators.runtime.streams import Task

# By the value of KernelMode. MIX_MODE is also what a test gets that sets none, so the kernel decides.
_KERNEL_TYPES = {1: "KERNEL_TYPE_AIC_ONLY", 2: "KERNEL_TYPE_AIV_ONLY", 3: "KERNEL_TYPE_MIX_AIC_1_1"}
_SILENCED = re.compile(r"\s*>\s*/dev/null\s+2>&1\s*$")


class Failure(NamedTuple):
    test: str
    file: str
    line: int
    text: str


class Command(NamedTuple):
    text: str
    status: int
    output: str
    is_after_launch: bool


@dataclass
class Report:
    """What happened in one run."""

    started: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    skips: list[Failure] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    unregistered: list[str] = field(default_factory=list)  # operators that it looked up in vain
    assertions: int = 0  # since the first launch, if there is one
    has_ended: bool = False


class TestRuntime(Runtime):
    """GmAlloc's memory has one address in the test and on the device, and is copied at each launch."""

    def __init__(
        self,
        executable: Executable,
        observer: Observer,
        *,
        report: Report,
        kernel_test: KernelTest | None,
        moved: tuple[Path, Path],
        **options: Any,
    ) -> None:
        """`moved` is the user's repository, and its scratch copy."""
        super().__init__(executable, observer, **options)
        self._report, self._kernel_test, self._moved = report, kernel_test, moved
        self._shared: dict[int, Block] = {}
        self._tiling_key, self._mode, self._counter = 0, 0, 0
        self._before_launch: int | None = None  # the count of assertions

    def _call(self, request: Request) -> int:
        report, text = self._report, os.fsdecode(request.payload.tobytes())
        number = request.words[0] if request.words else 0
        match request.name:
            case "gtest_counter":
                self._counter = number
            case "gtest_start":
                report.started.append(text)
            case "gtest_failure" | "gtest_skip":
                file, _, said = request.payload.tobytes().decode(errors="replace").partition("\0")
                failure = Failure("".join(report.started[-1:]), file, number, said.strip())
                (report.skips if request.name == "gtest_skip" else report.failures).append(failure)
            case "gtest_unregistered":
                report.unregistered.append(text)
            case "gtest_end":
                report.has_ended, report.assertions = True, self._assertions() - (self._before_launch or 0)
            case "ICPU_SET_TILING_KEY":
                self._tiling_key = number
            case "SetKernelMode":
                self._mode = number
            case "GmAlloc":
                return self._allocate(number, request)
            case "GmFree":
                self._free(number, request)
            case "system":
                return self._shell(text, request)
            case _:
                return super()._call(request)
        return 0

    def _assertions(self) -> int:
        return int(self._host.read(self._counter, 8).view("<u8")[0]) if self._counter else 0

    def _allocate(self, size: int, request: Request) -> int:
        name = name_allocation(request.stack)
        variables = re.findall(r"(\w+)\s*=[^=;]*GmAlloc", "".join(map(source_at, request.stack[:1])))
        if len(variables) == 1:
            name = name.replace("the memory", variables[0], 1)
        block = self._memory.allocate(size, name)
        self._shared[block.pointer], block.is_filled = block, True
        self._host.order(Order.UNPROTECT, *_pages(block))
        return block.pointer

    def _free(self, pointer: int, request: Request) -> None:
        if not pointer:
            return
        if (block := self._shared.pop(pointer, None)) is None:
            raise DeviceError("invalid-argument", "this pointer is not from GmAlloc, or it was freed before")
        block.freed_at = request.stack
        self._device.free(pointer)
        self._host.order(Order.DISCARD, *_pages(block))

    def _launch(self, request: Request) -> None:
        if self._before_launch is None:
            self._before_launch = self._assertions()
        for block in self._shared.values():
            if block.size:
                self._device.copy_in(block.pointer, self._host.read(block.pointer, block.size))
        super()._launch(request)
        self._streams.wait_for_all()

    def _run(self, launched: Launched, task: Task, dump_dir: Path | None) -> None:
        assert self._kernel_test
        launch = launched.launch
        kernel = self._kernel_test.for_key(launch.kernel, self._tiling_key)
        if self._mode in _KERNEL_TYPES:
            kernel = replace(
                kernel, defines={"UTUTIL_KERNEL_TYPE": _KERNEL_TYPES[self._mode], **kernel.defines}
            )
        auto_sync = launch.auto_sync and self._kernel_test.operator.auto_sync
        launched.launch = replace(launch, kernel=kernel, tiling_key=self._tiling_key, auto_sync=auto_sync)
        super()._run(launched, task, dump_dir)
        if header := self._kernel_test.forced_header:  # it never meets the device's compiler
            launched.result.findings[:] = [
                each
                for each in launched.result.findings
                if each.kind != "device-compiler" or header.name not in f"{each.file} {each.message}"
            ]
        for block in launched.written if launched.result.completed else ():
            if block.pointer in self._shared:
                self._host.write(block.pointer, self._device.copy_out(block.pointer, block.size))

    def _shell(self, given: str, request: Request) -> int:
        """system(), with every path into the repository turned into one into its copy."""
        text, cwd, *variables = given.split("\0")
        real, copy = self._moved
        command = re.sub(rf"(?<![\w./-]){re.escape(str(real))}(?![\w.-])", lambda _: str(copy), text)
        environment = dict(each.partition("=")[::2] for each in variables)
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment.get('PATH', os.defpath)}"
        with tempfile.TemporaryFile() as output:
            shell = subprocess.Popen(
                _SILENCED.sub("", command),
                shell=True,
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            try:
                status = shell.wait(self._deadline and max(self._deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                raise Ended(stack=request.stack, timed_out=True) from None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
                shell.wait()
            output.seek(max(output.seek(0, os.SEEK_END) - (1 << 16), 0))
            said = output.read().decode(errors="replace").replace(f"{copy}/", "")
        is_after = self._before_launch is not None
        self._report.commands.append(Command(_SILENCED.sub("", text), status, said, is_after))
        return status << 8 if status >= 0 else -status


def _pages(block: Block) -> tuple[int, int]:
    start = block.pointer - block.pointer % mmap.PAGESIZE
    return start, align_up(block.pointer + max(block.size, 1), mmap.PAGESIZE) - start
