"""Conversions between registers. The wider type decides the lanes, and a layout places the narrower."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ututil_dumps.base.dtypes import is_floating, is_integer, is_packed, is_small_float, limits_of
from ututil_simulators.emulator.instructions.reg.masking import (
    computed_lanes,
    destination,
    every_nth,
    masked,
    rest_zeroed,
    spared,
)
from ututil_simulators.emulator.instructions.reg.registers import VL, Register, register_instruction
from ututil_simulators.emulator.machine.control import (
    ONE_MODE_FOR_ALL,
    control_bits,
    saturates_floats,
    wraps_integers,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.operands import UNSIGNED
from ututil_simulators.emulator.numerics import small_floats
from ututil_simulators.emulator.numerics.lanewise import (
    HALF,
    Compute,
    exp_of_difference,
    with_overflow_mode,
    without_subnormals,
)
from ututil_simulators.emulator.numerics.rounding import convert
from ututil_simulators.emulator.numerics.small_floats import require_rounding, small_float_cast

_LAYOUTS = {"UNKNOWN": 0, "ZERO": 0, "ONE": 1, "TWO": 2, "THREE": 3}


def _run(
    core: Core,
    dst: Register,
    mask: Register,
    mode: str,
    sources: Sequence[Register],
    placing: str,
    compute: Compute,
) -> None:
    src = sources[0]
    count = min(dst.count, src.count)
    read_step, write_step, layout = src.count // count, dst.count // count, _LAYOUTS[placing]
    if layout >= max(read_step, write_step) > 1:
        raise Fault(
            "invalid-argument", f"{core.call} from {src.dtype} to {dst.dtype} has no RegLayout::{placing}"
        )
    # The mask is laid out for the source. ExpSub alone heeds the even bits in either layout.
    first_bit = layout % read_step * VL // src.count if core.call == "Reg::Cast" else 0
    active = computed_lanes(core, dst, mask, count, first_bit)
    operands = [every_nth(each.read(), read_step, layout)[active.on] for each in sources]
    target, merging = destination(dst, mode), mode == "MERGING"
    effects = masked(active, every_nth(target, write_step, layout), operands, compute, merging)
    if write_step > 1 and not merging:
        effects += rest_zeroed(target, range(layout, dst.count, write_step))
    core.execute("V", *effects)


def _run_packed(
    core: Core, dst: Register, mask: Register, src: Register, placing: str, rounding: str, saturates: bool
) -> None:
    """Each lane has four bytes: two wide values on one side, and on the other a byte that holds both."""
    lanes, layout, byte = VL // 4, _LAYOUTS[placing], UNSIGNED[1]
    if is_packed(dst.dtype):
        active = computed_lanes(core, dst, mask, lanes)
        pairs = [every_nth(src.read(), 2, half)[active.on] for half in (0, 1)]
        target = dst.write(byte)
        compute = partial(small_floats.pack, dtype=dst.dtype, mode=rounding, saturates=saturates)
        effects = masked(active, every_nth(target, 4, layout), pairs, compute)
        effects += rest_zeroed(target, range(layout, VL, 4))
    else:
        (src,), effects = spared(core, [src], dst)
        active = computed_lanes(core, dst, mask, lanes, layout)
        stored, target = every_nth(src.read(byte), 4, layout)[active.on], dst.write()
        for half in (0, 1):
            compute = partial(small_floats.unpack, half=half, source=src.dtype, dtype=dst.dtype)
            effects += masked(active, every_nth(target, 2, half), [stored], compute)
    core.execute("V", *effects)


def _saturates(core: Core, dtype: np.dtype, asked: str) -> bool:
    """The trait counts only once the kernel has cleared bit 60 of CTRL."""
    if not control_bits(core) & ONE_MODE_FOR_ALL:
        return asked == "SAT"
    return saturates_floats(core) if is_floating(dtype) else not wraps_integers(core)


_TARGETS = {
    "i8": "i16 i32 f16",
    "u8": "u16 u32 f16",
    "i16": "i4 u8 i32 u32 f16 f32",
    "u16": "u8 u32",
    "i32": "u8 i16 u16 i64 f32",
    "u32": "u8 i16 u16",
    "i64": "i32 f32",
    "f16": "i4 i8 u8 i16 i32 hif8 bf16 f32",
    "bf16": "i32 e2m1 e1m2 e8m0 f16 f32",
    "f32": "i16 i32 i64 hif8 e4m3 e5m2 f16 bf16",
    "i4": "i16 f16 bf16",
    "e2m1": "bf16",
    "e1m2": "bf16",
    "e8m0": "bf16",
    "e4m3": "f32",
    "e5m2": "f32",
    "hif8": "f16 f32",
}
_ONLY_ROUNDINGS = {
    "float8_e4m3fn": ["CAST_RINT"],
    "float8_e5m2": ["CAST_RINT"],
    "hifloat8": ["CAST_ROUND", "CAST_HYBRID"],
}
_PAIRS = " ".join(f"{source}>{each}" for source, targets in _TARGETS.items() for each in targets.split())


@register_instruction("Cast", types=_PAIRS, typed="src")
def cast(
    core: Core,
    dst: Register,
    mask: Register,
    mode: str,
    src: Register,
    layout: str,
    saturation: str,
    rounding: str,
) -> None:
    rounding = "CAST_NONE" if rounding == "UNKNOWN" else rounding
    require_rounding(core, dst.dtype, rounding)
    dtype, widens = dst.dtype, dst.dtype.itemsize > src.dtype.itemsize
    saturates = _saturates(core, dtype, saturation) or (widens and is_integer(src.dtype))
    if is_packed(dtype) or is_packed(src.dtype):
        _run_packed(core, dst, mask, src, layout, rounding, saturates)
        return
    if is_small_float(dtype) or is_small_float(src.dtype):
        if rounding != "CAST_NONE" and rounding not in _ONLY_ROUNDINGS.get(dtype.name, [rounding]):
            message = f"{core.chip.name} has no {core.call} to {dtype} with {rounding}"
            fix = f"Use one of the modes that it has: {', '.join(_ONLY_ROUNDINGS[dtype.name])}."
            core.report("invalid-argument", message, fix=fix)
        _run(core, dst, mask, mode, [src], layout, small_float_cast(core, dtype, rounding, saturates))
        return

    def compute(values: np.ndarray) -> np.ndarray:
        result = convert(values, dtype, rounding, wrap=not saturates)
        # From half, whose range is the smaller, a cast has no saturating form.
        if saturates and is_floating(dtype) and dtype.itemsize == 2 and src.dtype != HALF:
            largest = limits_of(dtype).max
            return np.nan_to_num(np.clip(result.astype(np.float32), -largest, largest))
        return result

    _run(core, dst, mask, mode, [src], layout, compute)


@register_instruction("ExpSub")
def subtract_and_exp(
    core: Core, dst: Register, mask: Register, mode: str, a: Register, b: Register, layout: str
) -> None:
    _run(core, dst, mask, mode, [a, b], layout, without_subnormals(exp_of_difference, dst.dtype))


@register_instruction("MulsCast")
def scale_and_cast(
    core: Core, dst: Register, mask: Register, src: Register, factor: np.generic, layout: str
) -> None:
    compute = with_overflow_mode(core, dst.dtype, lambda x: convert(x * factor, dst.dtype, "CAST_ROUND"))
    _run(core, dst, mask, "ZEROING", [src], layout, compute)
