"""What the tensors of one line held, found by running the launch again."""

from collections import Counter
from pathlib import Path, PurePath

import numpy as np

from ututil_dumps.base.dtypes import from_stored, is_packed
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.looks import Held, Look, Question, SeenCall
from ututil_dumps.base.manifest import Manifest, digest
from ututil_simulators.device.device import Device
from ututil_simulators.device.replay import rebuild_launch
from ututil_simulators.emulator.machine.events import Effect, Event, Listener, Site
from ututil_simulators.emulator.machine.global_memory import room_for
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.launch import flatten

_MOST_LISTED = 12


def look(dump_dir: Path, manifest: Manifest, question: Question) -> Look:
    """This runs the user's kernel, so call it in a worker. It writes nothing."""
    launch = rebuild_launch(dump_dir, manifest)
    recorded = {each.name: each.file.digest for each in manifest.tensors if each.role == "output"}
    with Device(room_for(launch)).machine(launch) as machine:
        onlooker = _Onlooker(machine, question)
        # A kernel that was stopped has no outputs, but what it did until then can still be seen.
        completed = machine.run([lambda _: onlooker])
        for output in (each for each in flatten(launch.outputs) if each.name in recorded):
            now = completed and digest(machine.gm.read(output).reshape(-1).view(np.uint8))
            if now != recorded[output.name]:
                raise InputError(
                    f"the replay gives another {output.name} than the run did; run the case again"
                )
    return onlooker.answer(manifest.name)


def _listed(items: list[str]) -> str:
    return ", ".join(items[:_MOST_LISTED]) + ", ..." * (len(items) > _MOST_LISTED)


class _Onlooker(Listener):
    def __init__(self, machine: Machine, question: Question) -> None:
        super().__init__(machine)
        self._question = question
        self._is_asked: dict[Site, bool] = {}
        self._places: set[tuple[str, int]] = set()  # all that work on tensors
        self._cores: dict[str, None] = {}  # those that came to the line
        self._core: str | None = None
        self._visits = Counter[tuple[Site, str, str]]()
        self._seen: dict[tuple[Site, str, str], SeenCall] = {}
        self._open: SeenCall | None = None

    def _is_the_file(self, file: str) -> bool:
        return file == self._question.path or f"/{file}".endswith(f"/{PurePath(self._question.file)}")

    def on_instruction(self, event: Event) -> None:
        self._open, question, site, core = None, self._question, event.site, event.core.core_id
        if not event.effects:
            return
        if site not in self._is_asked:
            places = {(each.file, each.line) for each in (*site.callers, *site.inside)}
            places.add((site.file, site.line))
            self._places |= places
            self._is_asked[site] = any(
                line == question.line and self._is_the_file(file) for file, line in places
            )
        if not self._is_asked[site]:
            return
        self._cores[core.label] = None
        if self._core is None and question.core in (None, str(core.block), core.label, core.label[4:]):
            self._core = core.label
        if core.label == self._core:
            call = (site, event.name, event.pipe)
            if question.iteration in (-1, self._visits[call]):
                self._open = self._seen[call] = SeenCall(event.name, site.file, site.line, [])
                written: list[Operand] = []  # by its earlier steps, and so no input of the call
                for effect in event.effects:
                    for source in effect.sources:
                        if not any(map(source.overlaps, written)):
                            self._keep(event, source, is_result=False)
                    written.append(effect.dst)
            self._visits[call] += 1

    def on_effect(self, event: Event, effect: Effect) -> None:
        if self._open and effect.compute:
            self._keep(event, effect.dst, is_result=True)

    def _keep(self, event: Event, operand: Operand, *, is_result: bool) -> None:
        assert self._open
        names = [
            name
            for name, given in zip(event.core.prepared.names, event.arguments, strict=False)
            if isinstance(given, Tensor) and given.memory is operand.memory and given.start == operand.start
        ]
        names = [name for name in names if name.isidentifier()] or ["dst" if is_result else "src"]
        # In place, one tensor has several names.
        if not is_result and any(effect.dst.overlaps(operand) for effect in event.effects):
            names = [name for name in names if name != "dst"] or names
        taken = {each.name for each in self._open.tensors if each.role == "read"}
        name = next((each for each in names if is_result or each not in taken), names[0])
        values = np.atleast_1d(np.squeeze(operand.load()))
        home = operand.buffer.name if operand.buffer else operand.memory.name
        offset = operand.start - (operand.buffer.start if operand.buffer else 0)
        if is_packed(values.dtype):
            values, offset = (
                from_stored(values.reshape(-1).view(np.uint8), values.dtype, (2 * values.size,)),
                2 * offset,
            )
        self._open.tensors.append(
            Held(
                name=name,
                role="written" if is_result else "read",
                where=f"{home} [{offset // operand.dtype.itemsize}]",
                dtype=values.dtype.name,
                # NumPy's files cannot name types such as bfloat16, whose values all fit in a float32.
                values=np.array(values, None if values.dtype.isbuiltin == 1 else np.float32),
            )
        )

    def answer(self, case: str) -> Look:
        question = self._question
        where = f"{question.file}:{question.line}"
        if not self._cores:
            lines = {line for file, line in self._places if self._is_the_file(file)}
            if not lines:
                files = sorted({PurePath(file).name for file, _ in self._places})
                raise InputError(
                    f"no call on tensors ran in {question.file}; some ran in: {_listed(files) or 'no file'}"
                )
            near = sorted(lines, key=lambda line: abs(line - question.line))[:_MOST_LISTED]
            nearest = _listed(list(map(str, sorted(near))))
            raise InputError(f"no call on tensors ran at {where}; the nearest lines with one are {nearest}")
        if self._core is None:
            raise InputError(
                f"core {question.core} did not run {where}; these did: {_listed(list(self._cores))}"
            )
        count = max(self._visits.values())
        if not self._seen:
            raise InputError(
                f"{self._core} has iterations 0 to {count - 1} of {where}, and not {question.iteration}"
            )
        iteration = count - 1 if question.iteration < 0 else question.iteration
        return Look(case, self._core, iteration, count, list(self._seen.values()))
