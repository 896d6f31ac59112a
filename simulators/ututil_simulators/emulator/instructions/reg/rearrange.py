"""Instructions that fill registers, or move lanes within and between them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import FLOATS
from ututil_simulators.emulator.instructions.reg.arithmetic import run_lanes
from ututil_simulators.emulator.instructions.reg.masking import (
    active_lanes,
    computed_lanes,
    copied,
    destination,
    masked,
    on_active,
    rest_zeroed,
    spared,
)
from ututil_simulators.emulator.instructions.reg.registers import VL, Register, register_instruction
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, unchanged
from ututil_simulators.emulator.machine.operands import UNSIGNED
from ututil_simulators.emulator.machine.rules import Wait


@dataclass
class Squeezed:
    """The AR register: how many bytes Squeeze has kept."""

    total: int = 0
    latest: int = 0


@register_instruction("Move")
def move(
    core: Core, dst: Register, src: Register, mask: Register | None = None, mode: str = "ZEROING"
) -> None:
    fixed = mask is None and src.storage.fixed
    run_lanes(core, dst, mask, mode, (src,), unchanged, "bits")
    dst.storage.fixed = fixed


@register_instruction("Duplicate")
def duplicate(
    core: Core,
    dst: Register,
    value: Any,
    mask: Register | None = None,
    mode: str = "ZEROING",
    lane: str = "LOWEST",
) -> None:
    """`value` is a scalar, or a register of which one lane is taken."""
    active, sources = computed_lanes(core, dst, mask, dst.count), []
    if isinstance(value, Register):
        sources.append(value.read().grid((len(active.on),), (0,), 0 if lane == "LOWEST" else value.count - 1))
    compute: Any = unchanged if sources else lambda: value
    core.execute("V", *masked(active, destination(dst, mode), sources, compute, mode == "MERGING"))


@register_instruction("Arange", types=f"i8 i16 i32 i64 {FLOATS}")
def arange(core: Core, dst: Register, lowest: np.generic, order: str) -> None:
    steps = np.arange(dst.count).astype(dst.dtype)[:: 1 if order == "INCREASE_ORDER" else -1]
    core.execute("V", Effect(dst.write().all, (), lambda: steps + lowest))


@register_instruction("Pack")
def pack(core: Core, dst: Register, src: Register, part: str) -> None:
    """The low half of each element, or every other bit of a mask, goes to one half of `dst`."""
    count = src.size // dst.dtype.itemsize // 2
    source = src.read(dst.dtype)[range(0, 2 * count, 2)]
    lanes, target = range(count) if part == "LOWEST" else range(dst.count - count, dst.count), dst.write()
    core.execute("V", copied(target[lanes], source), *rest_zeroed(target, lanes))


@register_instruction("UnPack")
def unpack(core: Core, dst: Register, src: Register, part: str) -> None:
    """One half of `src` is widened."""
    dtype = UNSIGNED[2] if dst.is_mask else dst.dtype
    count = dst.size // dtype.itemsize
    source = src.read()[range(count) if part == "LOWEST" else range(src.count - count, src.count)]
    core.execute("V", Effect(dst.write(dtype).all, (source,), unchanged))


@register_instruction("Interleave", "DeInterleave")
def interleave(core: Core, dst0: Register, dst1: Register, a: Register, b: Register, share: int = 0) -> None:
    """Masks move in groups of `share` bits."""
    dtype = UNSIGNED[share] if share else a.dtype
    kept, effects = spared(core, (a, b), dst0, dst1)
    sources = [each.read(dtype) for each in kept]
    count = sources[0].count
    halves, alternate = (
        (range(count // 2), range(count // 2, count)),
        (range(0, count, 2), range(1, count, 2)),
    )
    written, read = (alternate, halves) if core.call == "Reg::Interleave" else (halves, alternate)
    for dst, taken in zip((dst0, dst1), read, strict=True):
        target = dst.write(dtype)
        effects += [
            copied(target[lanes], source[taken]) for lanes, source in zip(written, sources, strict=True)
        ]
    core.execute("V", *effects)


def gather_lanes(core: Core, dst: Register, src: Register, index: Register) -> None:
    """An index past the last lane wraps around."""
    indices = index.read(UNSIGNED[index.dtype.itemsize])[range(dst.count)]
    source = src.read()[indices.load().astype(np.int64) % src.count]
    core.regular = False
    core.execute("V", Effect(dst.write().all, (source, indices), lambda values, _: values))


@register_instruction("Squeeze")
def squeeze(core: Core, dst: Register, src: Register, mask: Register, store: str) -> None:
    active = active_lanes(mask, src.count)
    kept = range(len(active.on))
    if store == "STORE_REG":
        if active.mask is not None:
            core.read_addresses(active.mask.all)
        squeezed = core.state(Squeezed)
        squeezed.latest = len(kept) * src.dtype.itemsize
        squeezed.total += squeezed.latest
    source, target = src.read()[active.on], dst.write()
    core.execute(
        "V", *on_active(active, target[kept], [source], unchanged, "bits"), *rest_zeroed(target, kept)
    )


@register_instruction("Unsqueeze")
def unsqueeze(core: Core, dst: Register, mask: Register) -> None:
    """Each lane counts the active lanes below it."""
    lanes = np.arange(dst.count)
    below = lanes < lanes[:, None]
    # Row i holds the bits below lane i, and then the first bit again, so that it depends on no others.
    bits, target = mask.read()[lanes * below * (VL // dst.count)], dst.write().grid((dst.count, 1), (1, 1))
    core.execute("V", Effect(target, (bits,), lambda rows: ((rows != 0) & below).sum(axis=1, keepdims=True)))


# Production kernels read it with no flag, so the read itself must wait.
@register_instruction("GetSpr", waits=(Wait("V", "S"),))
def get_squeezed(core: Core) -> int:
    return core.state(Squeezed).total


@register_instruction("ClearSpr")
def clear_squeezed(core: Core) -> None:
    squeezed = core.state(Squeezed)
    squeezed.total = squeezed.latest = 0
