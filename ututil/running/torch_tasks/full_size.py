"""Tries a task at its full size, as far as a limited effort goes. It leaves no dumps.

The extension and the tiling function see the true shapes. The last and the first block of each launch run,
or all if that is cheap, and what they store is compared with `Model`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from ututil.cases.tensors import from_torch
from ututil.running.callee import Prepared
from ututil.running.overtime import Overtime
from ututil.running.torch_tasks.npu import Npu, Stopped
from ututil.running.torch_tasks.rule import compare_result
from ututil.words import count_of, number_list
from ututil.workers import progress
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Caller, Finding
from ututil_simulators.device.effort import Effort, EffortListener
from ututil_simulators.device.stores import StoreListener, Stores
from ututil_simulators.launch import Argument, Launch, flatten
from ututil_simulators.pytorch.large import LargeTensors

EFFORT = 2_000_000  # for one launch: a few seconds
_LAUNCHES = 3  # a task may spend so many times the effort of one
_MOST_COPIED = 1 << 30  # bytes of a tensor that does not repeat, or of a workspace
_PIECE = 1 << 20  # elements that are compared at a time


@dataclass
class Trial:
    """What the full size has shown."""

    findings: list[Finding] = field(default_factory=list)
    refusal: Exception | None = None
    obstacle: str | None = None  # why it could not go on
    wrong: str | None = None  # how a result differs from Model's
    # These two confirm a failure at another size, and prove none by themselves.
    wrong_so_far: str | None = None  # in a block that had not ended, and might have stored more
    shortfall: str | None = None  # the blocks that ran stored too little for their number
    compared: int = 0  # elements
    elements: int = 0
    blocks: str = ""  # which ran, in words
    have_ended: bool = True  # the blocks that ran
    is_whole: bool = True  # every block of every launch has ended, with true inputs
    is_blind: bool = False  # Model's result or a launch's input was too costly, and was made up
    effort_for_all: float = 0  # an estimate

    @property
    def suspicion(self) -> str | None:
        return self.wrong_so_far or self.shortfall

    @property
    def has_failed(self) -> bool:
        return bool(self.wrong or self.refusal or any(each.fails_case for each in self.findings))

    @property
    def has_passed(self) -> bool:
        return (
            not self.has_failed and not self.obstacle and self.is_whole and 0 < self.compared == self.elements
        )

    def describe(self) -> str:
        if self.obstacle and not self.has_failed:
            return f"the full size was not checked: {self.obstacle}"
        said = f"at the full size, {self.blocks or 'no kernel ran'}"
        if self.compared:
            said += f", and {self.compared:,} of {count_of(self.elements, 'element')} were compared"
        elif not self.has_failed:
            said += ", with the checks but no comparison"
        return said


@dataclass(eq=False)
class _Part:
    """Some blocks of a launch."""

    stores: dict[str, Stores]
    effort: Effort
    has_ended: bool
    is_all: bool

    def effort_for_all(self, blocks: int) -> float:
        if self.has_ended:
            return self.effort.spent * (1 if self.is_all else blocks)
        shares = [each.total / max(len(each.data), 1) for each in self.stores.values()]
        return max(self.effort.spent, self.effort.limit) / max(shares) if any(shares) else math.inf


@dataclass(eq=False)
class _Origin:
    """The output of a launch, as far as it is known."""

    name: str
    values: np.ndarray  # where torch has it
    is_prefilled: bool
    blocks: int
    parts: list[_Part]


@dataclass(eq=False, kw_only=True)
class PartialNpu(Npu):
    tensors: LargeTensors
    effort: float
    runs_all: bool  # without first seeing what two blocks cost
    trial: Trial = field(default_factory=Trial)
    _spent: float = 0
    _complete: list[_Origin] = field(default_factory=list)

    def _report(self, finding: Finding) -> None:
        if finding.kind in ("unsupported", "timeout"):
            self.trial.obstacle = self.trial.obstacle or finding.message
        elif all(subject(finding) != subject(each) for each in self.trial.findings):
            self.trial.findings.append(finding)

    def _first_period(self, values: np.ndarray) -> np.ndarray:
        """The bytes that it repeats, or else all."""
        storage = self.tensors.storage_at(values.ctypes.data)
        if storage and storage.period and values.flags.c_contiguous:
            return values.reshape(-1).view(np.uint8)[: storage.period]
        if values.nbytes > _MOST_COPIED:
            raise InputError(f"a tensor of {values.nbytes:,} bytes would have to be copied")
        return np.ascontiguousarray(values).reshape(-1).view(np.uint8)

    def _is_fresh(self, values: np.ndarray) -> bool:
        return super()._is_fresh(self._first_period(values))

    def _allocation(self, pointer: int) -> tuple[int, int] | None:
        storage = self.tensors.storage_at(pointer)
        return (storage.data.ctypes.data, storage.data.size) if storage else None

    def _run(self, name: str, prepared: Prepared, at: Caller | None) -> None:
        launch, trial = prepared.launch, self.trial
        for finding in (*self._warnings, *prepared.findings):
            self._report(finding)
        self._warnings.clear()
        sources = [each.data for each in flatten([*launch.inputs, *launch.outputs]) if each.data is not None]
        unknown = [each for each in sources if self.tensors.is_made_up_at(each.ctypes.data, each.nbytes)]
        if any(each.dtype.kind in "iub" for each in unknown):  # they may be indices or counts
            raise InputError(f"an input of {name} is too costly to compute")
        if self._spent > _LAUNCHES * self.effort or (launch.workspace or 0) > _MOST_COPIED:
            raise InputError("its launches are too costly")
        parts = self._run_parts(launch)
        is_whole = parts[0].is_all and parts[0].has_ended
        trial.have_ended &= all(part.has_ended for part in parts)
        trial.is_whole &= is_whole and not unknown
        estimate = max(part.effort_for_all(launch.block_dim) for part in parts)
        trial.effort_for_all = max(trial.effort_for_all, estimate)
        trial.is_blind |= bool(unknown)
        for tensor in flatten(launch.outputs):
            target = prepared.given.get(tensor.name)
            if target is None or not target.size:
                continue
            origin = _Origin(tensor.name, target, tensor.prefilled, launch.block_dim, parts)
            is_untouched = tensor.prefilled and not any(part.stores[tensor.name].made for part in parts)
            if is_untouched and (is_whole or launch.arguments is not None):
                continue  # a direct launch has its inputs among its outputs
            if is_whole and not unknown and self._keep(origin):
                self._complete.append(origin)
            else:
                self.tensors.make_up(target, None if unknown else origin)

    def _keep(self, origin: _Origin) -> bool:
        """Give torch the output, if that is affordable."""
        target, stores = origin.values, origin.parts[0].stores[origin.name]
        if not self.tensors.afford(4 * target.size):
            return False
        if storage := self.tensors.storage_at(target.ctypes.data):
            storage.period = None
        values = stores.data.view(target.dtype).reshape(target.shape)
        if origin.is_prefilled or stores.total == target.nbytes:
            target[...] = values
        else:
            for index in _indices(stores, target.itemsize):
                target.flat[index] = values.reshape(-1)[index]
        return True

    def _run_parts(self, launch: Launch) -> list[_Part]:
        """The last block comes first, since it has the tail and the largest offsets."""
        count, parts = launch.block_dim, list[_Part]()
        if count > 2 and not self.runs_all:
            parts.append(self._run_part(launch, count - 1, self.effort))
            left = max(self.effort - parts[0].effort.spent, self.effort / 8)
            parts.append(self._run_part(launch, 0, left if parts[0].has_ended else self.effort / 8))
            is_cheap = all(each.has_ended and each.effort_for_all(count) < self.effort for each in parts)
            self.trial.blocks = f"blocks {number_list([0, count - 1])} of {count} ran"
            if self.trial.obstacle:  # they wait for other blocks
                self.trial.obstacle, parts = None, []
            elif is_cheap:
                everything = self._run_part(launch, None, 2 * self.effort)
                parts = [everything] if everything.has_ended else parts
        parts = parts or [self._run_part(launch, None, self.effort)]
        if parts[0].is_all:
            self.trial.blocks = "all blocks ran" if parts[0].has_ended else "the launch ran"
        self.trial.blocks += " in part" * (not all(part.has_ended for part in parts))
        if self.trial.obstacle:
            raise Stopped
        return parts

    def _run_part(self, launch: Launch, block: int | None, limit: float) -> _Part:
        effort, stores, pointers = Effort(limit, limit / 32), dict[str, Stores](), dict[str, int]()

        def placed(tensor: Argument) -> Any:
            if isinstance(tensor, list):
                return list(map(placed, tensor))
            if tensor is None or tensor.in_place_of:
                return tensor and replace(tensor, data=None, at=pointers.get(tensor.in_place_of or ""))
            if tensor.data is None or not tensor.nbytes:
                return tensor
            pointers[tensor.name] = self.device.repeat(
                self._first_period(tensor.data), tensor.nbytes, tensor.name
            )
            return replace(tensor, data=None, at=pointers[tensor.name])

        launch = replace(
            launch,
            inputs=list(map(placed, launch.inputs)),
            outputs=list(map(placed, launch.outputs)),
            only_blocks=None if block is None else (block,),
        )
        listeners: Any = [
            Overtime,
            partial(EffortListener, effort=effort),
            partial(StoreListener, stores=stores),
        ]
        progress.note(stage=progress.KERNEL)
        result = self.device.launch(launch, listeners, deadline=progress.deadline())
        for pointer in pointers.values():
            self.device.free(pointer)
        self._spent += effort.spent
        for finding in result.findings:
            if not (effort.has_stopped and finding.kind == "timeout"):
                self._report(finding)
        if self.trial.has_failed and not (result.completed and block is None):
            self.trial.blocks = (
                "the launch ran" if block is None else f"block {block} of {launch.block_dim} ran"
            )
            raise Stopped
        return _Part(stores, effort, result.completed, block is None)

    def judge(self, actual: list[Any], expected: list[Any]) -> None:
        trial = self.trial
        if len(actual) != len(expected) or not trial.blocks:
            return  # the reduced size says so too
        for number, (mine, golden) in enumerate(zip(actual, expected, strict=True)):
            values, wanted, name = from_torch(mine), from_torch(golden), f"result{number}"
            storage = self.tensors.storage_at(mine.data_ptr())
            origins = [storage.origin] if storage and storage.is_made_up else self._complete[::-1]
            origin = next(
                (each for each in origins if isinstance(each, _Origin) and _is_same(each.values, values)),
                None,
            )
            name = origin.name if origin else name
            trial.elements += wanted.size
            trial.is_blind |= self.tensors.is_made_up(golden)
            if values.shape != wanted.shape:
                trial.wrong = (
                    f"{name}: its shape is {list(values.shape)}, but Model's is {list(wanted.shape)}"
                )
            elif not self.tensors.is_made_up(mine):
                if not self.tensors.is_made_up(golden):
                    trial.compared += wanted.size
                    trial.wrong = _first_difference(
                        name,
                        values,
                        wanted,
                        _everything(values.size),
                        origin.parts[0].stores[name] if origin else None,
                    )
                if origin and trial.wrong:
                    trial.wrong = _gap(origin, values) or trial.wrong
            elif origin:
                self._judge_parts(origin, values, None if self.tensors.is_made_up(golden) else wanted)
            if trial.wrong:
                return

    def _judge_parts(self, origin: _Origin, like: np.ndarray, wanted: np.ndarray | None) -> None:
        trial = self.trial
        for part in origin.parts if wanted is not None else ():
            assert wanted is not None
            stores, is_whole = part.stores[origin.name], part.is_all and part.has_ended
            if not is_whole and (stores.is_atomic or (stores.is_read and not part.has_ended)):
                continue  # they are not the final values
            values = stores.data.view(like.dtype).reshape(like.shape)
            is_set = is_whole and origin.is_prefilled
            indices = _everything(like.size) if is_set else _indices(stores, like.itemsize)
            trial.compared += like.size if is_set else stores.total // like.itemsize
            difference = _first_difference(origin.name, values, wanted, indices, stores)
            if part.has_ended:
                trial.wrong = trial.wrong or difference
            else:
                trial.wrong_so_far = trial.wrong_so_far or difference
        if gap := _gap(origin, like):
            if origin.parts[0].is_all:
                trial.wrong = gap
            else:
                trial.shortfall = gap


def subject(finding: Finding) -> tuple[object, ...]:
    """What two findings at different sizes have in common."""
    return finding.kind, finding.severity, finding.file, finding.line


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    are_dense = first.flags.c_contiguous and second.flags.c_contiguous
    return are_dense and (first.ctypes.data, first.nbytes) == (second.ctypes.data, second.nbytes)


def _gap(origin: _Origin, like: np.ndarray) -> str | None:
    if origin.is_prefilled or not all(part.has_ended for part in origin.parts):
        return None
    most = max(part.stores[origin.name].total for part in origin.parts) // like.itemsize
    if origin.parts[0].is_all:
        return (
            f"{origin.name}: no core wrote {count_of(like.size - most, 'element')}"
            if most < like.size
            else None
        )
    if most * origin.blocks >= like.size:
        return None
    stored = f"the first and the last of {origin.blocks} blocks store at most {most:,} each"
    return f"{origin.name} has {like.size:,} elements, but {stored}"


def _everything(size: int) -> Iterator[slice]:
    return (slice(start, min(start + _PIECE, size)) for start in range(0, size, _PIECE))


def _indices(stores: Stores, itemsize: int) -> Iterator[slice | np.ndarray]:
    """The elements that were stored, a piece at a time."""
    starts, stops = stores.ranges()
    starts, stops = -(-starts // itemsize), stops // itemsize
    lengths = np.maximum(stops - starts, 0)
    ends = np.cumsum(lengths)
    for piece in _everything(int(lengths.sum())):
        first, last = ends.searchsorted([piece.start, piece.stop - 1], side="right")
        if first == last:
            shift = int(stops[first] - ends[first])
            yield slice(piece.start + shift, piece.stop + shift)
        else:
            counts = np.diff(ends[first:last], prepend=piece.start, append=piece.stop)
            yield np.arange(piece.start, piece.stop) + np.repeat((stops - ends)[first : last + 1], counts)


def _first_difference(
    name: str,
    values: np.ndarray,
    wanted: np.ndarray,
    indices: Iterator[slice | np.ndarray],
    stores: Stores | None,
) -> str | None:
    def flat(array: np.ndarray) -> Any:
        return array.reshape(-1) if array.flags.c_contiguous else array.flat

    for index in indices:
        mine, golden = flat(values)[index], flat(wanted)[index]
        _, found = compare_result(mine, golden)
        if not found.reasons:
            continue
        first = found.culprit if found.culprit is not None else next(iter(found.first_wrong(1)), 0)
        number = index.start + first if isinstance(index, slice) else int(index[first])
        place = ", ".join(map(str, np.unravel_index(number, values.shape)))
        message = f"{name}[{place}] is {mine[first]}, but Model gives {golden[first]}"
        if store := stores and stores.last_at(number * values.itemsize):
            message += f", on core {store.block} at {PurePath(store.site.file).name}:{store.site.line}"
        return f"{message}; around it, {found.reasons[0]}"
    return None
