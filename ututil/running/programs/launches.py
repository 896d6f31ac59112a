"""Keeps each launch of a program as a run of its own: its dumps, its tensors and its manifest."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from ututil.results import CaseResult
from ututil.running.job import Job
from ututil.running.overtime import Overtime, timeout_message
from ututil.running.programs.control import Control
from ututil.running.removal import remove_dumps
from ututil.running.tree import RunFolder
from ututil.settings import Settings
from ututil.workers import progress
from ututil_dumps.base.dtypes import DTYPES, is_packed
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import (
    MANIFEST_NAME,
    InProgram,
    TensorFile,
    TensorRecord,
    digest,
    read_manifest,
)
from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.device.device import Device
from ututil_simulators.device.replay import describe_launch, source_digests
from ututil_simulators.emulator.machine.memory import POISON
from ututil_simulators.launch import Launch, Tensor, UnsupportedKernel, flatten
from ututil_simulators.runtime.build import Executable, Program, build_program
from ututil_simulators.runtime.memory import Block
from ututil_simulators.runtime.runtime import Ending, Launched, Runtime

_BYTE = np.dtype(np.uint8)


@dataclass(eq=False)
class Kept:
    """One launch, or the program itself where it has none."""

    folder: RunFolder
    part: InProgram
    started: float
    seconds: float = 0.0
    replay: Launch | None = None  # the same launch without the program
    outputs: dict[Block, TensorRecord] = field(default_factory=dict)

    def retype(self, block: Block, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        """Take an output as the tensor that its allocation begins with, and return that."""
        record = self.outputs[block]
        values = np.fromfile(self.folder.dump_dir / record.file.path, dtype, math.prod(shape)).reshape(shape)
        if values.nbytes == block.size:
            record.file = TensorFile(record.file.path, dtype.name, shape, record.file.digest)
        else:
            record.file = self.folder.save(f"output_{record.name}", values)
        if self.replay:
            outputs = [
                _output(record.name, block, dtype, shape, each.in_place_of)
                if each.name == record.name
                else each
                for each in self.replay.outputs
                if isinstance(each, Tensor)
            ]
            self.replay = replace(self.replay, outputs=outputs)
        return values


class CopiedBack(NamedTuple):
    """The start of an allocation, which the host has fetched."""

    writer: Kept  # the last launch that wrote to it
    block: Block
    size: int


def _output(name: str, block: Block, dtype: np.dtype, shape: tuple[int, ...], source: str | None) -> Tensor:
    poison = np.full(dtype.itemsize, POISON, np.uint8).view(dtype)
    return Tensor(name, dtype, shape, None if source else poison, size=block.size, in_place_of=source)


class ProgramRun:
    """Build, `run`, give the verdict, and `finish`."""

    def __init__(self, job: Job, settings: Settings, name_launch: Callable[[int, str], str]) -> None:
        """`name_launch` is given a launch's number and its kernel's name, or 1 and "" if there is none."""
        self._job, self._settings, self._name_launch = job, settings, name_launch
        self.launches: list[Kept] = []
        self.copied_back: list[CopiedBack] = []
        self._waiting: list[Finding] = []  # from before the first launch
        self._writers: dict[Block, Kept] = {}
        self._saved: dict[str, str] = {}  # paths by digest; weights are the same in launch after launch
        self._remove_earlier()

    def build(self, program: Program) -> Executable | None:
        """None if it cannot be built, which is then the result."""
        progress.note(stage="building the program")
        try:
            return build_program(program)
        except UnsupportedKernel as error:
            self.last.folder.manifest.findings += error.findings
        except InputError as error:
            self.last.folder.manifest.error = str(error)
        return None

    def run(
        self,
        executable: Executable,
        argv: Sequence[str],
        cwd: Path | None,
        streams: Sequence[int | None],
        kind: Callable[..., Runtime] = Runtime,
    ) -> Ending:
        """With another `kind` of runtime, the caller judges how the program has ended."""
        progress.note(stage="the program", grace=5)
        runtime = kind(
            executable,
            self,
            listeners=[Overtime],
            deadline=progress.deadline(),
            auto_sync=self._settings.auto_sync,
            saturate_half=self._settings.saturate_half,
        )
        started = time.monotonic()
        ending = runtime.run(argv, cwd, streams)
        self.control = Control(runtime.effects, time.monotonic() - started)
        progress.note(stage="judging", grace=60 + len(self.launches) // 10)
        manifest, where = self.last.folder.manifest, _at(ending)
        if ending.timed_out:
            manifest.error = (
                f"the program timed out after {progress.timeout():g} s{where}; --timeout allows more"
            )
        elif kind is not Runtime:
            pass
        elif ending.status:
            self.fail(f"the program exited with status {ending.status}{where}")
        elif not self.last.part.launch and ending.status == 0:
            manifest.error = (
                f"the program launched no kernel, so nothing was tested{where and f'; it exited{where}'}"
            )
        return ending

    @property
    def last(self) -> Kept:
        """What the program's own failures are reported with."""
        return self.launches[-1] if self.launches else self._begin(InProgram(launch=0))

    def fail(self, message: str, launch: Kept | None = None) -> None:
        part = (launch or self.last).part
        part.verdict, part.message = "failed", message

    def accept(self, message: str) -> None:
        for kept in self.launches:
            kept.part.verdict, kept.part.message = "passed", message

    def discard(self) -> None:
        """In place of `finish`, for a run that is skipped after all."""
        for kept in self.launches:
            kept.folder.discard()

    def finish(self) -> list[CaseResult]:
        digests: dict[Path, dict[str, str]] = {}
        results = []
        for kept in self.launches:
            if launch := kept.replay:
                path = launch.kernel.path
                digests[path] = digests.get(path) or source_digests(launch.kernel, launch.chip)
                kept.folder.manifest.replay = describe_launch(launch, digests[path])
            results.append(kept.folder.finish())
            results[-1].seconds = kept.seconds
        return results

    def dump_dir(self, kernel: str) -> Path:
        return self._begin(InProgram(launch=len(self.launches) + 1, kernel=kernel)).folder.dump_dir

    def on_launch(self, launched: Launched, device: Device) -> None:
        kept, result = self.launches[-1], launched.result
        progress.note(stage="the program", grace=5 if result.completed else 60)
        manifest = kept.folder.manifest
        kept.part.callers, kept.seconds = launched.stack, time.perf_counter() - kept.started
        manifest.block_dim, manifest.printed, manifest.sources = (
            result.block_dim,
            result.printed,
            result.sources,
        )
        manifest.findings += result.findings
        manifest.memory_use = result.memory_use
        manifest.error, manifest.traced_until = (
            launched.error or timeout_message(result.findings),
            result.traced_until,
        )
        if result.completed and launched.launch.arguments is None:
            self._keep_operands(kept, launched, device)
        elif result.completed:
            self._keep_tensors(kept, launched, device)

    def on_copy_back(self, block: Block, start: int, size: int) -> None:
        if start == 0 and block in self._writers:
            self.copied_back.append(CopiedBack(self._writers[block], block, size))

    def on_mistakes(self, findings: list[Finding]) -> None:
        """They go with the launch before them, or else with the first."""
        (self.launches[-1].folder.manifest.findings if self.launches else self._waiting).extend(findings)

    def _begin(self, part: InProgram) -> Kept:
        job = msgspec.structs.replace(self._job, name=self._name_launch(len(self.launches) + 1, part.kernel))
        folder = RunFolder(job, self._settings)
        with folder.locked():
            remove_dumps(folder.dump_dir)
        manifest = folder.manifest
        manifest.simulator, manifest.program, manifest.strict = "emulator", part, self._settings.strict
        manifest.findings, self._waiting = self._waiting, []
        self.launches.append(Kept(folder, part, time.perf_counter()))
        return self.launches[-1]

    def _keep_tensors(self, kept: Kept, launched: Launched, device: Device) -> None:
        """Only what the kernel touched, in the dtype in which it did so."""
        records, inputs, outputs = kept.folder.manifest.tensors, list[Tensor](), list[Tensor]()
        for name, block in launched.blocks.items():
            dtype = launched.dtypes.get(block, _BYTE)
            fits = dtype.name in DTYPES and not is_packed(dtype) and block.size % dtype.itemsize == 0
            dtype = dtype if fits else _BYTE
            shape, address = (block.size // dtype.itemsize,), launched.result.addresses[name]
            is_written, source = block in launched.written, None
            if name in launched.before and (is_written or block in launched.read):
                source = name
                file = self._save(kept, f"input{len(inputs)}", launched.before[name].view(dtype))
                records.append(TensorRecord(name=source, role="input", file=file, address=address))
                inputs.append(Tensor(source, dtype, shape))
            if is_written or not source:
                outputs.append(_output(name, block, dtype, shape, source))
            if is_written and block.freed_at is None:
                values = device.copy_out(block.pointer, block.size).view(dtype)
                file = self._save(kept, f"output{len(kept.outputs)}", values)
                kept.outputs[block] = TensorRecord(
                    name=name, role="output", file=file, address=address, prefilled=source is not None
                )
                self._writers[block] = kept
        records += kept.outputs.values()
        kept.replay = replace(launched.launch, inputs=inputs, outputs=outputs)

    def _keep_operands(self, kept: Kept, launched: Launched, device: Device) -> None:
        """Of an operator's launch, as its OpDef names them."""
        launch, manifest = launched.launch, kept.folder.manifest
        manifest.tiling_key = launch.tiling_key
        results = {}
        for tensor in flatten(launch.outputs):
            with contextlib.suppress(DeviceError):  # it is not all in its allocation
                results[tensor.name] = device.download(tensor)
        sides: dict[Literal["input", "output"], dict[str, np.ndarray]] = {
            "input": launched.before,
            "output": results,
        }
        for role, tensors in sides.items():
            for index, (name, values) in enumerate(tensors.items()):
                file = self._save(kept, f"{role}{index}", values)
                address, is_output = launched.result.addresses[name], role == "output"
                manifest.tensors.append(
                    TensorRecord(name=name, role=role, file=file, address=address, prefilled=is_output)
                )
        kept.replay = launch

    def _save(self, kept: Kept, label: str, values: np.ndarray) -> TensorFile:
        known = digest(values.reshape(-1).view(np.uint8))
        if known not in self._saved:
            self._saved[known] = kept.folder.save(label, values).path
        return TensorFile(self._saved[known], values.dtype.name, values.shape, known)

    def _remove_earlier(self) -> None:
        """The last run of this program may have had more launches."""
        job = self._job
        for path in list(job.dump_dir(self._settings).parent.glob(f"*/{MANIFEST_NAME}")):
            with contextlib.suppress(InputError, OSError):  # rmdir refuses a folder that has the user's files
                run = read_manifest(path.parent)
                if not run or not run.program or run.case_file != str(job.case.file):
                    continue
                name = self._name_launch(max(run.program.launch, 1), run.program.kernel)
                if msgspec.structs.replace(job, name=name).dump_dir(self._settings) != path.parent:
                    continue  # another chip's, or the user's copy
                for record in run.tensors:
                    for file in filter(None, (record.file, record.expected)):
                        _remove_if_ours(path.parent / file.path, file)
                remove_dumps(path.parent)
                path.parent.rmdir()


def _remove_if_ours(path: Path, file: TensorFile) -> None:
    if path.is_file() and digest(path.read_bytes()) == file.digest:
        path.unlink()


def _at(ending: Ending) -> str:
    return "".join(f" at {PurePath(place.file).name}:{place.line}" for place in ending.stack[:1])
