"""What one instruction of the trace costs, from its declared cost class and its operands."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ututil_dumps.base.dtypes import itemsize
from ututil_dumps.formats.emulated import TracedOperand, parse_operands
from ututil_simulators.emulator.estimate.timing import OTHER_RATE, Timing
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.registry import find_instruction
from ututil_simulators.emulator.machine.rules import Rules

REPEAT = 256  # bytes that the vector unit takes in one cycle
_LEAST_VECTOR = 3  # cycles
_LEAST_FETCH = 128  # bytes of GM
_SIDE = 16  # of the cube
_SORTED = 2  # elements a cycle
# The emulator runs a library call as one instruction. These are guesses of its passes over the data.
_USUAL_PASSES = 10
_PASSES = {"Broadcast": 1, "BroadCast": 1, "Pad": 1, "UnPad": 1, "Sigmoid": 6, "Silu": 6, "Swish": 6}


class Span(NamedTuple):
    """On chip."""

    space: str
    low: int
    high: int
    written: bool


class Reach(NamedTuple):
    """An operand in GM, without its address."""

    number: int  # among the instruction's operands in GM
    written: bool
    rows: int
    row_size: int
    is_even: bool  # its rows lie a whole number of data blocks apart

    def fetched(self, address: int, timing: Timing) -> int:
        """The bytes that cross the bus."""
        if self.rows > 1 and (address % BLOCK or not self.is_even):
            return self.rows * (self.row_size + timing.unaligned_row)
        return self.rows * align_up(self.row_size, _LEAST_FETCH)


class Work(NamedTuple):
    busy: float  # until its pipe can begin the next instruction
    latency: float = 0  # from then until its result can be used
    spans: tuple[Span, ...] = ()
    reaches: tuple[Reach, ...] = ()
    conflict: float = 0  # the part of `busy` that bank conflicts cause
    unit: str = ""  # of a register instruction: compute, load or store
    is_guess: bool = False
    depth: int = 0  # of a product
    staging: float = 0  # to bring a product's matrices from L1 to the cube


@functools.cache
def rules_of(name: str) -> Rules:
    found = find_instruction(name) or find_instruction(name.replace("_", "::", 1))
    return found.rules if found else Rules("register" if name.startswith("Reg_") else "vector")


def count_of(operand: TracedOperand) -> int:
    return math.prod(operand.shape)


def size_of(operand: TracedOperand) -> int:
    return (count_of(operand) + 7) // 8 if operand.dtype == "bit" else count_of(operand) * _width(operand)


def _width(operand: TracedOperand) -> int:
    return 1 if operand.dtype == "bit" else itemsize(operand.dtype)


def _strides(operand: TracedOperand) -> list[int] | None:
    return [int(each) for each in operand.layout.split("x")] if operand.layout[:1] not in "~" else None


def extent_of(operand: TracedOperand) -> int:
    """Bytes from its address to its end."""
    if operand.layout.startswith("~"):
        return int(operand.layout.rsplit("-", 2)[1])
    if strides := _strides(operand):
        steps = zip(operand.shape, strides, strict=True)
        return sum(max((length - 1) * stride, 0) for length, stride in steps) + _width(operand)
    return size_of(operand)


def _reach(number: int, operand: TracedOperand) -> Reach:
    size, strides = size_of(operand), _strides(operand)
    if strides is None:
        rows = 1 if extent_of(operand) <= size else operand.shape[0]
        return Reach(number, operand.written, rows, size // rows, True)
    row_size, pitches, rows = _width(operand), [], 1
    for stride, length in sorted(zip(strides, operand.shape, strict=True)):
        if stride == row_size:
            row_size *= length
        elif stride and length > 1:
            rows *= length
            pitches.append(stride)
    return Reach(number, operand.written, rows, row_size, not any(each % BLOCK for each in pitches))


def _first_blocks(operand: TracedOperand) -> set[int]:
    """The data blocks of its first repeat. Those of a masked or gathered operand are taken to be in a row."""
    strides, width = _strides(operand), _width(operand)
    blocks = set()
    for index in range(0, min(size_of(operand), REPEAT) // width, max(BLOCK // width, 1)):
        offset, rest = 0 if strides else index * width, index
        for length, stride in zip(operand.shape[::-1], (strides or [])[::-1], strict=False):
            rest, place = divmod(rest, length)
            offset += place * stride
        blocks.add((operand.address + offset) // BLOCK)
    return blocks


def _bank_turns(operands: Sequence[TracedOperand], timing: Timing) -> int:
    """The cycles that UB needs for one repeat: each group of banks serves one data block in a cycle."""
    turns = 1
    for written, groups in ((False, timing.read_groups), (True, timing.write_groups)):
        own = [each for each in operands if each.memory == "UB" and each.written == written]
        blocks = set().union(
            *(_first_blocks(each) for each in own[: 1 if written else 2] if each.dtype != "bit")
        )
        turns = max(turns, *Counter(block % groups for block in blocks).values(), 1)
    return turns


def _repeats(operand: TracedOperand) -> int:
    """A repeat takes its time however few lanes the mask leaves."""
    return max(-(-size_of(operand) // REPEAT), operand.shape[0] if len(operand.shape) > 1 else 1)


def _vector(name: str, operands: list[TracedOperand], timing: Timing) -> Work:
    cost = rules_of(name).cost
    data = [operands[0], *(each for each in operands if not each.written)]  # without scratch space
    full = max(-(-size_of(each) // REPEAT) for each in data)
    if cost == "library":
        passes = _PASSES.get(name, _USUAL_PASSES)
        return Work(passes * (full + timing.vector_latency), is_guess=True)
    busy, conflict = float(full), 0.0
    if cost in ("vector", "slow-vector", "cast"):
        repeats = max(full, _repeats(data[0]) if data[0].dtype != "bit" else 0)
        busy = repeats * (REPEAT / _width(data[0]) / timing.slow_lanes if cost == "slow-vector" else 1)
        conflict = max(repeats * _bank_turns(data, timing) - max(busy, _LEAST_VECTOR), 0)
    elif cost == "reduce":
        is_partial = "Pair" in name or ("Block" in name and _width(data[0]) == 4)
        whole = "Whole" in name or "Repeat" in name
        busy = max(full, count_of(data[0]) if whole else 0) * (1 if is_partial else timing.reduce)
    elif cost == "sort":
        busy = max(map(count_of, data)) / _SORTED
    elif name in ("Gather", "Scatter"):
        busy *= timing.gather
    return Work(max(busy, _LEAST_VECTOR) + conflict, timing.vector_latency, conflict=conflict)


def _register(name: str, operands: list[TracedOperand], timing: Timing) -> Work:
    if in_ub := [each for each in operands if each.memory == "UB"]:
        turns = _bank_turns(in_ub, timing)
        busy = timing.gather if "Gather" in name or "Scatter" in name else 1
        conflict = max(turns - busy, 0)
        return Work(busy + conflict, conflict=conflict, unit="store" if in_ub[0].written else "load")
    if not operands or "Mask" in name:
        return Work(0, unit="compute")
    if any(word in name for word in ("Exp", "Ln", "Log", "Div", "Sqrt")):
        return Work(REPEAT / _width(operands[0]) / timing.slow_lanes, unit="compute")
    return Work(timing.reduce if "Reduce" in name else 1, unit="compute")


def _product(operands: list[TracedOperand], timing: Timing) -> Work:
    """Its operands are the result (m, n, 1), the left matrix (m, 1, k) and the right one."""
    (m, n, _), left = operands[0].shape, operands[1]
    depth = timing.float_depth if left.dtype == "float32" else BLOCK // _width(left)
    staging = size_of(left) / timing.rates["L1", "L0A"] + size_of(operands[2]) / timing.rates["L1", "L0B"]
    busy = -(-m // _SIDE) * -(-n // _SIDE) * -(-left.shape[2] // depth)
    return Work(busy, timing.vector_latency, depth=left.shape[2], staging=staging)


def copy_work(route: tuple[str, str], size: int, reaches: Sequence[Reach], timing: Timing) -> Work:
    busy = size / timing.rates.get(route, OTHER_RATE)
    if not reaches:
        return Work(max(busy, _LEAST_VECTOR), timing.vector_latency)
    rows = sum(each.rows for each in reaches)
    return Work(max(busy, timing.copy_gap, rows * timing.copy_row), timing.copy_latency, (), tuple(reaches))


def work_of(name: str, pipe: str, text: str, timing: Timing) -> Work:
    """`text` has the operands, as in the dumps. The result does not depend on their addresses in GM."""
    every = parse_operands(text)
    operands = [each for each in every if count_of(each)]
    in_gm = [each for each in every if each.memory == "GM"]
    reaches = [_reach(number, each) for number, each in enumerate(in_gm) if count_of(each)]
    if rules_of(name).cost == "register":
        work = _register(name, operands, timing)
    elif not operands or pipe == "SCALAR":
        work = Work(1)
    elif pipe == "VEC":
        work = _vector(name, operands, timing)
    elif pipe == "CUBE" and len(operands) > 2 and len(operands[0].shape) == 3:
        work = _product(operands, timing)._replace(reaches=tuple(reaches), is_guess=name != "Mmad")
    else:
        target = operands[0]
        # An atomic copy also lists its destination as a source.
        source = next((each for each in operands if not each.written and each.memory != "GM"), None)
        route = (source.memory if source else "GM", target.memory)
        reaches = [each for each in reaches if each.written == (target.memory == "GM")]
        size = sum(each.rows * each.row_size for each in reaches) or size_of(target)
        work = copy_work(route, size, reaches, timing)
    on_chip = [each for each in operands if each.memory not in ("GM", "REG")]
    spans = (
        Span(each.memory, each.address, each.address + extent_of(each), each.written) for each in on_chip
    )
    return work._replace(spans=tuple(dict.fromkeys(spans)))
