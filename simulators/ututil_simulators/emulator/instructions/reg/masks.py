"""Instructions that make a mask."""

import functools

import numpy as np

from ututil_simulators.emulator.instructions.reg.masking import copied
from ututil_simulators.emulator.instructions.reg.registers import VL, Register, register_instruction
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.modes import MaskRegister
from ututil_simulators.emulator.machine.operands import UNSIGNED, Bits


def _fill(core: Core, dst: Register, bits: np.ndarray) -> None:
    core.execute("V", Effect(dst.write().all, (), lambda: bits))
    dst.storage.fixed = True


@functools.cache
def _bits(lanes: int, chosen: range) -> np.ndarray:
    bits = np.zeros((lanes, VL // lanes), np.uint8)
    bits[chosen.start : chosen.stop : chosen.step, 0] = 1
    return bits.ravel()


@register_instruction("CreateMask")
def create_mask(core: Core, dst: Register, lanes: int, pattern: str) -> None:
    if pattern.startswith("VL"):
        chosen = range(int(pattern[2:]))
    elif pattern.startswith("M"):
        chosen = range(0, lanes, int(pattern[1:]))
    else:
        chosen = range({"ALL": lanes, "H": lanes // 2, "Q": lanes // 4, "ALLF": 0}[pattern])
    _fill(core, dst, _bits(lanes, chosen))


@register_instruction("UpdateMask")
def update_mask(core: Core, dst: Register, lanes: int, count: int) -> None:
    _fill(core, dst, _bits(lanes, range(count)))


@register_instruction("MoveMask")
def move_mask(core: Core, dst: Register, lanes: int) -> None:
    """From the mask that SetVectorMask set."""
    bits = core.state(MaskRegister).bits
    _fill(core, dst, np.repeat([bits >> lane & 1 for lane in range(lanes)], VL // lanes))


@register_instruction("MaskGenWithRegTensor")
def mask_from_register(core: Core, dst: Register, src: Register, piece: int) -> None:
    """A piece of the register has a bit for each of its lanes."""
    share = src.dtype.itemsize
    if not 0 <= piece < 8 * share:
        raise Fault("invalid-argument", f"{core.call}'s offset is {piece}; the most is {8 * share - 1}")
    bits = Bits(src.read(UNSIGNED[1]).all.memory, 0, piece * src.count + np.arange(VL) // share)
    core.execute("V", copied(dst.write().all, bits))
