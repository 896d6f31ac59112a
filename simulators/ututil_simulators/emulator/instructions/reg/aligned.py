"""Aligned loads and stores in their distribution modes, and those that take an index for each lane."""

import re
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.reg.masking import (
    active_lanes,
    copied,
    every_nth,
    masked,
    on_active,
    rest_zeroed,
)
from ututil_simulators.emulator.instructions.reg.rearrange import gather_lanes
from ututil_simulators.emulator.instructions.reg.registers import (
    VL,
    Address,
    Index,
    Register,
    Row,
    numbers,
    register_instruction,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import UNSIGNED, Bits


class _Mode(NamedTuple):
    name: str
    size: int  # bytes in an element


def _mode(distribution: str, at: Address) -> _Mode:
    """DIST_BRC_B16 is BRC of 2 bytes. A mode that names no width has the pointer's."""
    name, bits = re.split("_B(?=[0-9])|$", distribution.removeprefix("DIST_"))[:2]
    return _Mode(name, int(bits) // 8 if bits else at.dtype.itemsize)


def _element(at: Address, size: int) -> np.dtype:
    return at.dtype if at.dtype.itemsize == size else UNSIGNED[size]


def require_aligned(core: Core, at: Address, unit: int) -> None:
    if at.start % unit:
        core.report(
            "misaligned",
            f"{core.call} is given byte {at.start} of UB; this form needs a multiple of {unit}",
            fix=f"Pad each row to a multiple of {unit} bytes, or use the UnAlign form.",
        )


def loaded(target: Row, lanes: Index, source: Row, taken: Index) -> list[Effect]:
    """A load has no mask, so near the end of UB it runs past it, into lanes that had better go unused."""
    whole, size = source[taken], source.all.memory.size
    if whole.high <= size or whole.low >= size:
        return [copied(target[lanes], whole)]
    inside, lanes, taken = whole.offsets() < size, numbers(lanes), numbers(taken)
    return [copied(target[lanes[inside]], source[taken[inside]]), Effect(target[lanes[~inside]], (), None)]


@register_instruction("LoadAlign", rest="[second]")
def load(core: Core, at: Address, distribution: str | int, dst: Register, *more: Register) -> None:
    if isinstance(distribution, int):
        _load_blocks(core, at, dst, np.arange(VL // BLOCK) * distribution, *more)
        return
    if dst.is_mask:
        _load_mask(core, at, distribution, dst)
        return
    name, size = _mode(distribution, at)
    if (name == "DINTLV") != bool(more):
        raise Fault(
            "invalid-argument", f"{core.call} of {1 + len(more)} registers cannot take {distribution}"
        )
    dtype, effects = _element(at, size), []
    count = dst.size // size
    lanes: Index = range(count)
    taken: Index = lanes
    unit = BLOCK
    if name in ("DS", "DINTLV"):
        taken = range(0, 2 * count, 2)
    elif name in ("UNPACK", "UNPACK4"):
        lanes = range(0, count, 2 if name == "UNPACK" else 4)
        taken = range(len(lanes))
    elif name == "BLK":
        taken = np.arange(count) % (BLOCK // size)
    elif name != "NORM":
        copies = {"BRC": count, "US": 2, "E2B": BLOCK // size}[name]
        taken, unit = np.arange(count) // copies, min(BLOCK, count // copies * size)
    require_aligned(core, at, unit)
    source, target = at.lanes(int(taken[-1]) + 1 + len(more), dtype), dst.write(dtype)
    effects = loaded(target, lanes, source, taken)
    if len(lanes) < count:
        effects += rest_zeroed(target, lanes)
    for odd in more:
        effects += loaded(odd.write(dtype), lanes, source, range(1, 2 * count, 2))
    core.execute("V", *effects)


def _bits_at(at: Address, positions: np.ndarray) -> Bits:
    place = at.lanes(int(positions[-1]) // 8 + 1, UNSIGNED[1]).all
    return Bits(place.memory, at.start, positions, place.buffer)


def _load_mask(core: Core, at: Address, distribution: str, dst: Register) -> None:
    bits = np.arange(VL)
    require_aligned(core, at, BLOCK // 2 if distribution == "DIST_US" else BLOCK)
    positions = {"DIST_US": bits // 2, "DIST_DS": bits * 2}.get(distribution, bits)
    core.execute("V", copied(dst.write().all, _bits_at(at, positions)))


def _load_blocks(core: Core, at: Address, dst: Register, blocks: np.ndarray, mask: Register) -> None:
    """Whole blocks, given by their distance from the address. One with no active lane is cleared."""
    require_aligned(core, at, BLOCK)
    width = BLOCK // dst.dtype.itemsize
    used = np.unique(numbers(active_lanes(mask, dst.count).on) // width)[:, None]
    lanes, taken = (
        (used * width + np.arange(width)).ravel(),
        (blocks[used] * width + np.arange(width)).ravel(),
    )
    target = dst.write()
    core.execute("V", copied(target[lanes], at.lanes(width, dst.dtype)[taken]), *rest_zeroed(target, lanes))


@register_instruction("StoreAlign")
def store(
    core: Core, at: Address, distribution: str | int, src: Register, other: Register | None = None
) -> None:
    """`other` is the mask, or the register of odd elements in a store that interleaves two."""
    if other is None:
        bits = src.read()[range(0, VL, 2 if distribution == "DIST_PACK" else 1)]
        require_aligned(core, at, bits.shape[0] // 8)
        core.execute("V", copied(_bits_at(at, np.arange(bits.shape[0])), bits))
        return
    name, size = _mode("DIST_NORM" if isinstance(distribution, int) else distribution, at)
    if (name == "INTLV") == other.is_mask:
        raise Fault(
            "invalid-argument", f"{core.call} of {2 - other.is_mask} registers cannot take {distribution}"
        )
    require_aligned(core, at, size if name == "FIRST_ELEMENT" else BLOCK)
    count, narrowing = src.size // size, {"PACK": 2, "PACK4": 4}.get(name, 1)
    dtype = _element(at, size // narrowing)
    source = every_nth(src.read(dtype), narrowing)
    if name == "FIRST_ELEMENT":
        core.execute("V", copied(at.lanes(1, dtype).all, source[range(1)]))
    elif name == "INTLV":
        target, pairs = at.lanes(2 * count, dtype), enumerate((source, other.read(dtype)))
        core.execute("V", *[copied(target[range(first, 2 * count, 2)], each.all) for first, each in pairs])
    else:
        active = active_lanes(other, count)
        places = active.on
        if isinstance(distribution, int):
            block, lane = np.divmod(numbers(places), BLOCK // size)
            places = block * distribution * (BLOCK // size) + lane
        target = at.lanes(int(places[-1]) + 1 if len(places) else 0, dtype)
        core.execute("V", *on_active(active, target[places], [source[active.on]], unchanged, "bits"))


def _indices(core: Core, index: Register, lanes: Index) -> np.ndarray:
    return core.read_addresses(index.read(UNSIGNED[index.dtype.itemsize])[lanes]).astype(np.int64)


@register_instruction("Gather")
def gather(
    core: Core, dst: Register, base: Address | Register, index: Register, mask: Register | None = None
) -> None:
    """Bytes are gathered into 16-bit lanes, with zero above them."""
    if isinstance(base, Register):
        gather_lanes(core, dst, base, index)
        return
    require_aligned(core, base, base.dtype.itemsize)
    widens = base.dtype.itemsize == 1
    dtype = UNSIGNED[2] if widens else dst.dtype
    active = active_lanes(mask, dst.size // dtype.itemsize)
    source = base.lanes(1, UNSIGNED[1] if widens else dtype)[_indices(core, index, active.on)]
    core.execute("V", *masked(active, dst.write(dtype), [source], unchanged))


@register_instruction("GatherB")
def gather_blocks(core: Core, dst: Register, base: Address, index: Register, mask: Register) -> None:
    """The first eight indices are byte offsets of blocks."""
    used = np.unique(numbers(active_lanes(mask, dst.count).on) * dst.dtype.itemsize // BLOCK)
    offsets = np.zeros(VL // BLOCK, np.int64)
    offsets[used] = _indices(core, index, used)
    if (offsets % BLOCK).any():
        core.report("misaligned", f"{core.call} is given an index that is no multiple of {BLOCK}")
    _load_blocks(core, base, dst, offsets // BLOCK, mask)


@register_instruction("Scatter")
def scatter(core: Core, base: Address, src: Register, index: Register, mask: Register) -> None:
    """Of bytes, only the even ones are stored."""
    require_aligned(core, base, base.dtype.itemsize)
    source = every_nth(src.read(base.dtype), 2 if base.dtype.itemsize == 1 else 1)
    active = active_lanes(mask, source.count)
    target = base.lanes(1)[_indices(core, index, active.on)]
    core.execute("V", *on_active(active, target, [source[active.on]], unchanged, "bits"))
