"""Loads and stores at any address. UB moves whole blocks, so an UnalignReg carries the part of one over."""

from dataclasses import dataclass, replace

import numpy as np

from ututil_simulators.emulator.instructions.reg.aligned import loaded, require_aligned
from ututil_simulators.emulator.instructions.reg.masking import copied
from ututil_simulators.emulator.instructions.reg.rearrange import Squeezed
from ututil_simulators.emulator.instructions.reg.registers import (
    VL,
    Address,
    Register,
    Row,
    register_instruction,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, Site
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.operands import Bits


@dataclass
class _Carried:
    """What one UnalignReg holds."""

    block: int | None = None  # the number of the block that it has read ahead
    at: Address | None = None  # where the elements that it has yet to store belong
    count: int = 0
    site: Site | None = None  # of the store that left them


class Carries(dict[object, _Carried]):
    """One core's, by the register's storage."""


def _warn_if_unstored(core: Core, carried: _Carried) -> None:
    if carried.count and carried.site:
        message = f"the last {carried.count} elements of this store stay in its UnalignReg and never reach UB"
        fix = "Call StoreUnAlignPost after the last StoreUnAlign."
        core.machine.findings.add("truncation", message, core.core_id.block, carried.site, "warning", fix=fix)


def report_unstored(core: Core) -> None:
    """At the end of a vector function, which no register outlives."""
    carries = core.state(Carries)
    while carries:
        _warn_if_unstored(core, carries.popitem()[1])


def _carried(core: Core, held: Register) -> _Carried:
    carries = core.state(Carries)
    if held.storage.stale or held.storage not in carries:
        _warn_if_unstored(core, carries.get(held.storage, _Carried()))
        carries[held.storage] = _Carried()
        held.write()
    return carries[held.storage]


@register_instruction("Load")
def load(core: Core, at: Address, dst: Register) -> None:
    require_aligned(core, at, at.dtype.itemsize)
    target = dst.write(at.dtype)
    core.execute("V", *loaded(target, range(target.count), at.lanes(target.count), range(target.count)))


@register_instruction("LoadUnAlignPre")
def prepare_load(core: Core, at: Address, held: Register) -> None:
    _carried(core, held).block = at.start // BLOCK


@register_instruction("LoadUnAlign")
def load_unaligned(core: Core, at: Address, dst: Register, held: Register, stride: int | None = None) -> None:
    carried = _carried(core, held)
    if at.start % BLOCK and carried.block != at.start // BLOCK:
        core.report(
            "uninitialized",
            f"{core.call} takes its first {-at.start % BLOCK} bytes from an UnalignReg that lacks them",
            fix="Call LoadUnAlignPre with this address first.",
        )
    load(core, at, dst)
    carried.block = (at.start + (dst.size if stride is None else stride * at.dtype.itemsize)) // BLOCK


def _counted(core: Core, at: Address, src: Register, count: int) -> Row:
    require_aligned(core, at, at.dtype.itemsize)
    source = src.read(at.dtype)
    if count > source.count:
        raise Fault(
            "invalid-argument", f"{core.call} is to store {count} elements of a register of {source.count}"
        )
    return source


@register_instruction("Store")
def store(core: Core, at: Address, src: Register, count: int) -> None:
    source = _counted(core, at, src, count)
    core.execute("V", copied(at.lanes(count).all, source[range(count)]))


def _written_back(held: Register, carried: _Carried) -> list[Effect]:
    at, count = carried.at, carried.count
    carried.at, carried.count = None, 0
    return [copied(at.lanes(count).all, held.read(at.dtype)[range(count)])] if at and count else []


def _drop_unless_followed(core: Core, carried: _Carried, at: Address) -> None:
    if (
        carried.at
        and carried.count
        and carried.at.start + carried.count * carried.at.dtype.itemsize != at.start
    ):
        core.report(
            "invalid-argument",
            f"{core.call} does not go on where the last store ended, whose final {carried.count} elements "
            "are still in the UnalignReg",
            fix="Call StoreUnAlignPost with the pointer as StoreUnAlign left it, before storing elsewhere.",
        )
        carried.at, carried.count = None, 0


@register_instruction("StoreUnAlign")
def store_unaligned(core: Core, at: Address, src: Register, held: Register, count: int | None = None) -> None:
    """Writes up to the last block boundary and holds the rest. With no count, it follows Squeeze."""
    carried, effects = _carried(core, held), []
    if src.is_mask:
        # A bit for each lane is packed into the UnalignReg's second block, and stored from there.
        bits = src.read()[range(0, VL, at.dtype.itemsize)]
        effects.append(copied(Bits(held.read().all.memory, BLOCK, np.arange(bits.shape[0])), bits))
        count = bits.shape[0] // 8 // at.dtype.itemsize
        source = Row(held.read(at.dtype).grid((count,), (1,), BLOCK // at.dtype.itemsize))
    else:
        if count is None:
            squeezed = core.state(Squeezed)
            at, count = (
                replace(at, start=at.start + squeezed.total - squeezed.latest),
                squeezed.latest // at.dtype.itemsize,
            )
        source = _counted(core, at, src, count)
    _drop_unless_followed(core, carried, at)
    size = at.dtype.itemsize
    direct = max(0, count - (at.start + count * size) % BLOCK // size)
    if direct:
        effects += [*_written_back(held, carried), copied(at.lanes(direct).all, source[range(direct)])]
    if direct < count:
        carried.at = carried.at or replace(at, start=at.start + direct * size)
        slots = range(carried.count, carried.count + count - direct)
        effects.append(copied(held.read(at.dtype)[slots], source[range(direct, count)]))
        carried.count, carried.site = slots.stop, core.site
    core.execute("V", *effects)


@register_instruction("StoreUnAlignPost")
def finish_store(core: Core, held: Register, at: Address | None = None) -> None:
    carried = _carried(core, held)
    if at:
        _drop_unless_followed(core, carried, at)
    core.execute("V", *_written_back(held, carried))
