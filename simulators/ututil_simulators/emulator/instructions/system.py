"""What a kernel can ask about its launch, and how it talks to the user."""

import math
import re
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import FRESH_STATE, FULL_MASK
from ututil_simulators.emulator.machine.buffers import Allocator
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.memory_use import Uncached
from ututil_simulators.emulator.machine.partners import Reached
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import GlobalTensor, Tensor
from ututil_simulators.launch import Pointer

MAX_PRINTS = 10_000  # for each core
MAX_DUMPED = 16_384  # elements; DumpTensor shows the ends of a longer tensor
_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)(?:hh|h|ll|l|z|j|t|L)?([diuxXofFeEgGscp%])")


@instruction("GetBlockIdx")
def get_block_index(core: Core) -> int:
    return core.core_id.block * core.core_id.ratio + core.core_id.sub_block


@instruction("BypassL2", shown_as="SetL2CacheHint")
def bypass_l2(core: Core, pointer: int) -> None:
    """It changes only the estimate of time."""
    if memory := core.machine.gm.arena.nearest(pointer):
        core.machine.state(Uncached).add((memory.address, memory.address + memory.size))


@instruction("GetBlockNum")
def get_block_count(core: Core) -> int:
    return core.machine.launch.block_dim


@instruction("GetSubBlockIdx")
def get_sub_block_index(core: Core) -> int:
    return core.core_id.sub_block


@instruction("GetSubBlockNum", "GetTaskRation", "GetTaskRatio")
def get_sub_block_count(core: Core) -> int:
    return core.core_id.ratio


@instruction("GetSystemCycle")
def get_system_cycle(core: Core) -> int:
    """It rises as a clock does, but counts instructions: the emulator has no time."""
    core.machine.has_told_time = True
    return core.machine.tick


@instruction("GetUserWorkspace")
def get_user_workspace(core: Core, workspace: Any = None) -> GlobalTensor:
    """The kernel's workspace pointer is already past the system's share, so the argument is ignored."""
    launch, gm = core.machine.launch, core.machine.gm
    for given in launch.arguments or ():
        # A program allocates both shares together.
        if isinstance(given, Pointer) and "workspace" in given.tensor.lower():
            memory, start = gm.tensors[given.tensor], given.offset + launch.chip.system_workspace
            return GlobalTensor(memory, start, np.dtype(np.uint8), max(memory.size - start, 0))
    memory = gm.workspace
    return GlobalTensor(memory, 0, np.dtype(np.uint8), memory.size)


@instruction("GetSysWorkSpacePtr")
def get_system_workspace(core: Core) -> GlobalTensor:
    memory = core.machine.gm.system_workspace
    return GlobalTensor(memory, 0, np.dtype(np.uint8), memory.size)


@instruction("InitSocState", leaves=FRESH_STATE)
def init_soc_state(core: Core) -> None:
    pass


def say(core: Core, text: str) -> None:
    parts = core.machine.printed[core.core_id.label]
    if len(parts) < MAX_PRINTS:
        parts.append(text)
    elif len(parts) == MAX_PRINTS:
        parts.append(f"\n[output after {MAX_PRINTS} prints is left out]\n")


def c_format(template: str, values: tuple[Any, ...]) -> str:
    remaining = list(values)

    def convert(match: re.Match[str]) -> str:
        flags, kind = match.groups()
        if kind == "%":
            return "%"
        if not remaining:
            return match[0]
        value = remaining.pop(0)
        if kind == "p":
            return hex(
                value.memory.address + value.start if isinstance(value, GlobalTensor) else int(value or 0)
            )
        try:
            number = float(value) if kind in "fFeEgG" else value if kind == "s" else int(value)
            return f"%{flags}{kind}" % number
        except (TypeError, ValueError, OverflowError):
            return str(value)

    return _CONVERSION.sub(convert, template)


@instruction("printf", "PRINTF")
def printf(core: Core, template: str, *values: Any) -> None:
    say(core, c_format(template, values))


@instruction("GetSsbufBaseAddr")
def ssbuf_address(core: Core) -> int:
    memory = core.machine.ssbufs.get(core.core_id.block)
    if memory is None:
        raise Fault("unsupported", "the SSBuffer is emulated only for blocks of cube and vector cores")
    core.regular = False
    memory.notes.setdefault(Reached, Reached())
    return memory.pointer


@instruction("DumpTensor")
def dump_tensor(core: Core, tensor: Tensor, label: int, count: int, shape: tuple[int, ...] = ()) -> None:
    """Only looks, so it is no instruction: printing a tensor must not change what the checks find."""
    room = (len(tensor.memory.data) - tensor.start) // tensor.dtype.itemsize if tensor.start >= 0 else 0
    values = tensor.span(max(0, min(count, room))).load()
    if shape and math.prod(shape) <= len(values):
        values = values[: math.prod(shape)].reshape(shape)
    say(
        core,
        f"DumpTensor: desc={label}, addr={tensor.start}, data_type={tensor.dtype.name}, "
        f"position={tensor.memory.space}, dump_size={count}\n"
        f"{np.array2string(values, separator=', ', threshold=MAX_DUMPED, max_line_width=100)}\n",
    )


class _Filled:
    """What the last fill of GM put into the free part of UB."""

    last: tuple[int, bytes] | None = None


def _fill_through_ub(core: Core, dst: Tensor, count: int, value: Any, most: int) -> None:
    """The vector unit fills up to `most` bytes of the UB that TPipe has left, and MTE3 copies them out."""
    if not core.is_unit("vector"):
        return
    ub, start = core.memory("UB"), core.state(Allocator).used.get("UB", 0)
    length = min(most, core.chip.ub - start)
    if length <= 0:
        message = f"{core.call} needs scratch space, but InitBuffer has taken all of UB"
        raise Fault(
            "capacity",
            message,
            buffer="UB",
            fix="Leave some of UB free, or call it before InitBuffer, with PipeBarrier<PIPE_ALL>() after it.",
        )
    element = np.array(value).astype(dst.dtype)
    stack = Tensor(ub, start, dst.dtype, length, "VECCALC").strided((1, length // dst.dtype.itemsize))
    filled, fill = core.state(_Filled), (start, element.tobytes())
    # To write the same bytes again cannot disturb the last call's copy.
    core.regular &= filled.last != fill
    if filled.last != fill or (stack.load() != element).any():
        core.execute("V", Effect(stack, (), lambda: element))
    filled.last = fill
    core.imply_wait("V", "MTE3")
    core.execute("MTE3", Effect(dst.strided((count, 1)), (stack,), lambda _: element))


@instruction("InitGlobalMemory", cost="copy", waits=(Wait("MTE3"),), leaves=(FULL_MASK,))
def fill_global(core: Core, dst: Tensor, count: int, value: Any) -> None:
    _fill_through_ub(core, dst, count, value, 255 * 256)


@instruction("InitOutput", cost="copy", leaves=(FULL_MASK,))
def fill_output(core: Core, dst: Tensor, count: int, value: Any = 0) -> None:
    """It ends in a copy out, and does not wait for it."""
    if not core.chip.split_cores:
        message = f"InitOutput does nothing on {core.chip.name}"
        core.report(
            "invalid-argument", message, "warning", fix="Fill a tensor with Duplicate, and copy that to GM."
        )
        return
    _fill_through_ub(core, dst, count, value, 255 * 32)


@instruction("ascendc_assert")
def kernel_assert(core: Core, holds: Any, condition: str = "", template: str = "", *values: Any) -> None:
    if not holds:
        detail = c_format(template, values).strip()
        core.stop_unless_waived(
            Fault("crash", f"assertion failed: {condition}" + (f" ({detail})" if detail else ""))
        )


@instruction("Trap")
def trap(core: Core) -> None:
    raise Fault("crash", "the kernel called Trap")
