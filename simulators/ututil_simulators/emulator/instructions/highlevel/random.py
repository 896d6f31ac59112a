"""Random numbers, and dropout."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import is_floating
from ututil_simulators.emulator.instructions.declarations import (
    B32,
    FLOATS,
    LIBRARY,
    LIBRARY_CHIPS,
    ONE_DATA_BLOCK,
    RESETS_MASK,
    in_steps,
    takes_compare_register,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.numerics.lanewise import as_scalar, with_overflow_mode

# Philox 4x32, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_WORD = 0xFFFFFFFF
_FRACTION_BITS = 23


@api_type
class PhiloxRandomParams(NamedTuple):
    stride: int
    row: int
    column: int


@api_type
class DropOutShapeInfo(NamedTuple):
    firstAxis: int = 0
    srcLastAxis: int = 0
    maskLastAxis: int = 0


def _philox(key: Sequence[int], counter: Sequence[int], offsets: np.ndarray, rounds: int) -> np.ndarray:
    """Four words for each offset from the 128-bit counter."""
    words: list[np.ndarray] = []
    carry: np.ndarray = offsets.astype(np.uint64)
    for word in counter:
        total = carry + int(word)
        words.append(total & _WORD)
        carry = total >> 32
    for turn in range(rounds):
        keys = [int(start) + turn * step & _WORD for start, step in zip(key, _KEY_STEPS, strict=True)]
        a, b = words[0] * _MULTIPLIERS[0], words[2] * _MULTIPLIERS[1]
        words = [b >> 32 ^ words[1] ^ keys[0], b & _WORD, a >> 32 ^ words[3] ^ keys[1], a & _WORD]
    return np.stack(words, axis=-1).astype(np.uint32).ravel()


@instruction("PhiloxRandom", like=LIBRARY, types={"950": B32})
def philox_random(
    core: Core,
    dst: Tensor,
    key: Sequence[int],
    counter: Sequence[int],
    extent: int | PhiloxRandomParams,
    rounds: int = 7,
) -> None:
    """A stride skips numbers of the sequence; the rows are packed in `dst`."""
    if rounds not in (7, 10):
        raise Fault("invalid-argument", f"PhiloxRandom takes 7 or 10 rounds, not {rounds}")
    if isinstance(extent, PhiloxRandomParams):
        stride, rows, columns = extent
        if stride % 4 or columns % 4 or columns > stride:
            raise Fault(
                "invalid-argument",
                f"PhiloxRandom's column is {columns} and its stride {stride}; "
                "both must be multiples of 4, and the stride no smaller",
            )
    else:
        stride, rows, columns = 0, 1, extent
    count = rows * columns

    def compute() -> np.ndarray:
        offsets = np.arange(rows)[:, None] * (stride // 4) + np.arange(-(-columns // 4))
        words = _philox(key, counter, offsets, rounds)[:count]
        return words % 2**_FRACTION_BITS / 2**_FRACTION_BITS if is_floating(dst.dtype) else words

    core.execute("V", Effect(dst.span(count), (), compute))


def _by_bytes(call: PreparedCall) -> bool:
    _, columns, pitch = call["shape"]
    return call["dropOutMode"] in (1, 2) or (call["dropOutMode"] == 0 and pitch >= columns)


@instruction(
    "DropOut",
    like=LIBRARY,
    rest="[scratch] keepProb shape",
    types={LIBRARY_CHIPS: FLOATS, "950": f"{FLOATS} bf16"},
    scratch=ONE_DATA_BLOCK,
    leaves=(RESETS_MASK, takes_compare_register(lambda call: in_steps(call) and not _by_bytes(call))),
)
def drop_out(core: Core, dst: Tensor, src: Tensor, mask: Tensor, *rest: Any, dropOutMode: int = 0) -> None:
    """The mask has a byte for each element (modes 1, 2) or a bit."""
    *_scratch, keep, (rows, columns, pitch) = rest
    picks: Operand
    if _by_bytes(core.prepared):
        picks = mask.strided((rows, columns), (columns if dropOutMode == 2 else pitch, 1))
    else:
        bits_in_row = columns if dropOutMode == 3 else 8 * pitch
        picks = mask.bits(np.arange(rows)[:, None] * bits_in_row + np.arange(columns))
    scale, target = as_scalar(np.float32(1) / np.float32(keep), dst.dtype), dst.strided((rows, columns))
    compute = with_overflow_mode(core, dst.dtype, lambda pick, x: np.where(pick, x * scale, 0))
    effect = Effect(target, (picks, src.strided((rows, columns))), compute, "select")
    core.execute("V", effect)
