"""Walks a recording backwards from one element."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import element_type, from_stored, is_floating, is_packed
from ututil_dumps.base.explanation import Explanation, Step, Value
from ututil_simulators.emulator.explain.recording import PER_TICK, Assignment, Recording, Scalars
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Site
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Bits, Operand
from ututil_simulators.emulator.machine.tensors import Buffer
from ututil_simulators.launch import Tensor, flatten

_MOST_STEPS = 60
_SHOWN = 3  # elements of each wide operand, as of a sum
_LONGEST_CHASE = 5_000  # steps through which a NaN is followed to its origin


class Element(NamedTuple):
    """A place in a memory at a moment."""

    memory: Memory
    buffer: Buffer | None
    offset: int
    dtype: np.dtype
    moment: int
    value: Any  # None where it is not known
    bit: int | None = None

    @property
    def is_nonfinite(self) -> bool:
        return self.value is not None and is_floating(self.dtype) and not np.isfinite(float(self.value))

    @property
    def is_nan(self) -> bool:
        return self.is_nonfinite and bool(np.isnan(float(self.value)))


class Write(NamedTuple):
    record: Assignment | Scalars
    member: int  # flat in the effect's destination, or in the batch


class Derivation(NamedTuple):
    result: Element
    operands: list[Element]
    more: int = 0
    guessed: bool = False


class Tracer:
    def __init__(self, recording: Recording) -> None:
        self._recording, self._machine = recording, recording.machine
        self.lacking: set[int] = set()  # runs of effects whose values the trace needed and did not have
        launch = self._machine.launch
        self._tensors = {self._machine.gm.tensors[each.name]: each for each in flatten(launch.outputs)}
        self._tensors |= {self._machine.gm.tensors[each.name]: each for each in flatten(launch.inputs)}
        self._numbers: dict[Write, int] = {}
        self._waiting: deque[tuple[Write, np.dtype]] = deque()

    def trace(self, output: Tensor, index: int) -> Explanation:
        gm = self._machine.gm
        value, end = gm.read(output).flat[index], (self._machine.tick + 1) * PER_TICK
        offset = index * element_type(output.dtype).bits // 8
        root = Element(gm.tensors[output.name], None, offset, output.dtype, end, value)
        explanation = Explanation(
            output=output.name, index=index, value=str(value) if is_packed(output.dtype) else _text(value)
        )
        self._follow(root, explanation)
        nonfinite = root if root.is_nonfinite else None
        while self._waiting:
            write, dtype = self._waiting.popleft()
            derivation = self._derive(write, dtype)
            explanation.steps.append(self._step(write, derivation, explanation))
            nonfinite = nonfinite or next((each for each in derivation.operands if each.is_nonfinite), None)
        if nonfinite and (origin := self._chase(nonfinite)):
            if origin[0] not in self._numbers:
                self._numbers[origin[0]] = len(explanation.steps)
                explanation.steps.append(self._step(*origin, explanation))
            explanation.first_nonfinite = self._numbers[origin[0]]
        return explanation

    def _chase(self, element: Element) -> tuple[Write, Derivation] | None:
        """Follow a NaN or Inf back to the step that made it, or that read it from where nothing wrote it."""
        found = made_nan = None
        for _ in range(_LONGEST_CHASE):
            write = self._writer(element)
            if write is None:
                # An Inf that was there all along is no step's doing, but a NaN made of it is.
                return made_nan or found
            found = write, self._derive(write, element.dtype)
            carriers = [each for each in found[1].operands if each.is_nonfinite]
            if element.is_nan and not any(each.is_nan for each in carriers):
                made_nan = found
            if not carriers:
                return None if found[1].result.value is None else found
            element = carriers[0]
        return None

    def _follow(self, element: Element, explanation: Explanation) -> Value:
        """The element as a value of the trace, with the step that wrote it queued if there is room."""
        shown, write = _show(element), self._writer(element)
        memory = element.memory
        if write is None:
            given = memory.role == "argument" or (memory in self._tensors and self._tensors[memory].prefilled)
            shown.origin = "input" if given else "unwritten"
        elif write in self._numbers or len(self._numbers) < _MOST_STEPS:
            if write not in self._numbers:
                self._waiting.append((write, element.dtype))
            shown.step = self._numbers.setdefault(write, len(self._numbers))
        else:
            explanation.left_out += 1
        if write is None and element.offset >= memory.size:
            shown.origin = "out-of-bounds"
        return shown

    def _step(self, write: Write, derivation: Derivation, explanation: Explanation) -> Step:
        record, site = write.record, _site_of(write)
        if isinstance(record, Assignment):
            call, pipe, core = record.event.name, record.event.pipe, record.event.core
            constants = [_text(each) for each in record.event.arguments if np.isscalar(each)]
        else:
            call, pipe, core, constants = "a scalar store", "S", record.core, []
        return Step(
            call=call,
            pipe=pipe,
            core=core.core_id.block,
            unit=core.core_id.label.partition(".")[2],
            file=site.file,
            line=site.line,
            callers=site.callers,
            source=self._machine.findings.source_text(site),
            result=_show(derivation.result),
            constants=constants,
            operands=[self._follow(operand, explanation) for operand in derivation.operands],
            more_operands=derivation.more,
            guessed=derivation.guessed,
        )

    def _writer(self, element: Element) -> Write | None:
        writes = self._recording.writes[element.memory]
        moments, lows, highs, records, members = writes.table
        stop, reach = int(np.searchsorted(moments, element.moment)), 256
        while stop:
            start = max(stop - reach, 0)
            around = (lows[start:stop] <= element.offset) & (element.offset < highs[start:stop])
            for row in start + np.flatnonzero(around)[::-1]:
                record = writes.records[records[row]]
                index = (
                    int(members[row])
                    if isinstance(record, Scalars)
                    else _index_of(record.effect.dst, element)
                )
                if index is not None:
                    return Write(record, index)
            stop, reach = start, 4 * reach
        return None

    def _derive(self, write: Write, read_as: np.dtype) -> Derivation:
        record, index = write
        if isinstance(record, Scalars):
            result = self._scalar(record, index, read_as)
            loads = self._loads_before(record.core, result.moment, read_as)
            return Derivation(result, loads[-_SHOWN:], max(len(loads) - _SHOWN, 0), guessed=bool(loads))
        effect = record.effect
        result = _element(effect.dst, index, record.moment, record.result)
        if record.sources is None:
            self.lacking.add(record.run)
        place = np.unravel_index(index, effect.dst.shape)
        operands, more = [], 0
        for number, source in enumerate(effect.sources):
            values = None if record.sources is None else record.sources[number]
            indices = _dependencies(source.shape, effect.dst.shape, place)
            more += max(len(indices) - _SHOWN, 0)
            operands += [
                _element(source, each, record.moment, values) for each in _most_telling(indices, values)
            ]
        if effect.flow == "select" and operands and operands[0].value is not None:
            operands = [operands[0], *(operands[1:2] if operands[0].value else operands[2:])]
        scalars = [
            each
            for each in record.event.arguments
            if np.isscalar(each) and is_floating(np.asarray(each).dtype)
        ]
        loads = (
            self._loads_before(record.event.core, record.moment, result.dtype)[-_SHOWN:] if scalars else []
        )
        return Derivation(result, operands + loads, more, guessed=bool(loads))

    def _loads_before(self, core: Core, moment: int, read_as: np.dtype) -> list[Element]:
        """The last scalar loads of a core, back to a store or an instruction that came before them."""
        instructions = self._recording.instruction_moments[core]
        earlier = bisect_left(instructions, moment // PER_TICK * PER_TICK)
        loads: list[Element] = []
        for when, record, index in self._scalars_before(core, moment):
            if earlier and when < instructions[earlier - 1]:
                break
            if not record.accesses.written[index]:
                loads.append(self._scalar(record, index, read_as))
            elif loads:
                break
        return loads[::-1]

    def _scalars_before(self, core: Core, moment: int) -> Iterator[tuple[int, Scalars, int]]:
        """The last few dozen accesses, the latest first. Loads of the tiling would only be noise."""
        batches = self._recording.scalars[core]
        stop = bisect_left(batches, moment // PER_TICK + 1, key=lambda batch: batch.accesses.tick)
        found = []
        for batch in batches[max(stop - 32, 0) : stop]:
            if batch.accesses.memory.role != "argument":
                count = int(np.searchsorted(batch.moments, moment))
                found += [(int(batch.moments[at]), batch, at) for at in range(max(count - 32, 0), count)]
        return reversed(sorted(found, key=lambda each: each[0])[-32:])

    def _scalar(self, record: Scalars, index: int, read_as: np.dtype) -> Element:
        """A scalar access has only a size, so its type is taken from what else handles those bytes."""
        accesses = record.accesses
        offset, size, buffer = (
            int(each[index]) for each in (accesses.offsets, accesses.sizes, accesses.buffers)
        )
        owner = record.core.buffers[buffer] if buffer >= 0 else None
        element = Element(accesses.memory, owner, offset, read_as, int(record.moments[index]), None)
        write = None if accesses.written[index] else self._writer(element)
        tensor = self._tensors.get(accesses.memory)
        dtypes = [tensor.dtype] if tensor else []
        dtypes += [write.record.effect.dst.dtype] if write and isinstance(write.record, Assignment) else []
        dtype = next((each for each in (*dtypes, read_as) if each.itemsize == size), None)
        if dtype is None:
            dtype = np.dtype(f"i{size}") if size in (1, 2, 4, 8) else np.dtype(np.uint8)
        later = slice(index + 1, None)
        value = None
        if not (accesses.written[later] & (accesses.offsets[later] == offset)).any():
            value = record.words[index, : dtype.itemsize].view(dtype)[0]
        elif write and isinstance(write.record, Assignment) and write.record.result is not None:
            value = write.record.result.flat[write.member]
        elif not write and not accesses.written[index] and tensor and tensor.data is not None:
            value = tensor.data.flat[offset // size] if offset // size < tensor.data.size else None
        return element._replace(dtype=dtype, value=value)


def _site_of(write: Write) -> Site:
    record = write.record
    if isinstance(record, Assignment):
        return record.event.site
    return record.sites[int(record.accesses.places[write.member])]


def _index_of(dst: Operand, element: Element) -> int | None:
    """Which of an operand's elements covers this one; the last, where several do."""
    size = dst.dtype.itemsize
    if dst.contiguous:
        return (element.offset - dst.low) // size
    if isinstance(dst, Bits) and element.bit is not None:
        hits = dst.positions == 8 * (element.offset - dst.start) + element.bit
    else:
        offsets = dst.offsets()
        hits = (offsets <= element.offset) & (element.offset < offsets + size)
    return int(np.flatnonzero(hits)[-1]) if hits.any() else None


def _element(operand: Operand, index: int, moment: int, values: np.ndarray | None) -> Element:
    bit = int(operand.positions.flat[index]) % 8 if isinstance(operand, Bits) else None
    size = operand.dtype.itemsize
    offset = operand.low + index * size if operand.contiguous else int(operand.offsets().flat[index])
    value = None if values is None else values.flat[index]
    return Element(operand.memory, operand.buffer, offset, operand.dtype, moment, value, bit)


def _dependencies(source: tuple[int, ...], dst: tuple[int, ...], place: tuple[Any, ...]) -> np.ndarray:
    """The flat indices in a source on which one element of the destination depends, as Effect defines it."""
    indices = np.zeros(1, np.int64)
    for axis, length in enumerate(source, len(dst) - len(source)):
        along = [place[axis]] if axis >= 0 and dst[axis] == length else range(length)
        indices = (indices[:, None] * length + np.array(along, np.int64)).ravel()
    return indices


def _most_telling(indices: np.ndarray, values: np.ndarray | None) -> list[int]:
    """Of many terms, the NaNs and the largest."""
    if len(indices) > _SHOWN and values is not None:
        sizes = np.nan_to_num(np.abs(values.flat[indices].astype(np.complex128)), nan=np.inf, posinf=np.inf)
        indices = indices[np.argsort(-sizes, kind="stable")]
    return sorted(indices[:_SHOWN].tolist())


def _show(element: Element) -> Value:
    buffer, offset = element.buffer, element.offset
    offset -= buffer.start if buffer else 0
    is_bit = element.bit is not None
    return Value(
        place=(buffer or element.memory).name,
        index=8 * offset + (element.bit or 0) if is_bit else offset // element.dtype.itemsize,
        dtype="bit" if is_bit else element.dtype.name,
        value=_text(element.value),
    )


def _text(value: Any) -> str:
    if isinstance(value, np.generic) and is_packed(value.dtype):  # in memory, so a byte of two values
        return "({}, {})".format(*from_stored(np.frombuffer(value.tobytes(), np.uint8), value.dtype, (2,)))
    return "?" if value is None else str(int(value) if isinstance(value, np.bool_) else value)
